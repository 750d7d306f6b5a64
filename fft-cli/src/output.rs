//! Output files, which appear whole or not at all.

use anyhow::{Context, Result};
use std::io::{BufWriter, Write};
use std::{fs, path::Path};

/// Writes a file beside `path` and then renames it, so that a failure leaves what was there before.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A pipe or a device must not be replaced.
            return buffered(&fs::File::options().write(true).open(path)?, write);
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::metadata(folder).with_context(|| format!("folder {}", folder.display()))?;
        let draft = tempfile::Builder::new().prefix(".ptxfft").make_in(folder, |path| fs::File::create_new(path))?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        buffered(draft.as_file(), write)?;
        draft.persist(target).map_err(|failure| failure.error)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn buffered(file: &fs::File, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::new(file);
    write(&mut writer)?;
    Ok(writer.flush()?)
}

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}
