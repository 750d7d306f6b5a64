//! Joins linked kernels and users' PTX, as text: our transforms go into their kernels, and their hooks into ours.
//!
//! Both ways, values change hands in registers with agreed names, and code is copied in place of a marker. `ptxas` then
//! sees one function, and the copies vanish. `fft-kernels/src/arch/user.rs` writes the users' side.

use crate::error::{Error, Result};
use fft_common::Region;
use std::fmt::Write;

const MARK: &str = "ptxfft_";
const REGISTERS: &str = ".reg .b32 %ptxfft_s<256>;\n.reg .b64 %ptxfft_d<256>;\n";
const TOP: &str = ".address_size 64\n";

fn bad(cause: impl Into<String>) -> Error {
    Error::BadPtx { cause: cause.into() }
}

/// A module as what comes before each function, that function's header and its body, and then what is left.
fn functions(ptx: &str) -> (Vec<[&str; 3]>, &str) {
    let (mut found, mut rest) = (Vec::new(), ptx);
    while let Some((before, (body, after))) =
        rest.split_once("\n{\n").and_then(|(a, b)| Some((a, b.split_once("\n}\n")?)))
    {
        let keyword = before.rfind(".func ").max(before.rfind(".entry ")).unwrap_or(0);
        let (declarations, header) = before.split_at(before[..keyword].rfind('\n').map_or(0, |at| at + 1));
        found.push([declarations, header, body]);
        rest = after;
    }
    (found, rest)
}

/// The header and the body of a linked kernel, with names that no other code has, and what comes before them.
fn own(linked: &str) -> Result<[String; 3]> {
    let parts = functions(linked).0.pop().ok_or_else(|| Error::Internal("a linked kernel has no body".into()))?;
    Ok(parts.map(|part| part.replace("%r", "%xr").replace("%p", "%xp").replace("$L", "$X")))
}

/// A transform's code, for one slot of a user's module.
pub struct Insert {
    /// The linked kernel.
    pub linked: String,
    /// Its tables, unless they are in the workspace.
    pub tables: Option<Vec<u8>>,
    /// By their numbers in [`fft_kernels::device::Trait`].
    pub traits: [u32; 8],
    pub real_bytes: u32,
    pub storage: usize,
}

impl Insert {
    /// The kernel's body as a block of statements. Its streaming accesses are to the thread's own array.
    fn block(&self, slot: usize, [lane, shared, workspace]: [&str; 3]) -> Result<String> {
        let (bits, class) = if self.real_bytes == 4 { (32, 's') } else { (64, 'd') };
        let table = if self.tables.is_some() { format!("ptxfft_table_{slot}") } else { workspace.into() };
        let mut text = String::from("{\n");
        for line in own(&self.linked)?[2].lines().filter(|&line| line != "ret;") {
            let words: Vec<_> =
                line.split([' ', ',', '{', '}', '[', ']', '+', ';']).filter(|word| !word.is_empty()).collect();
            let held = |offset: &str| {
                let first = offset.parse::<u32>().map_err(|_| Error::Internal(format!("cannot splice `{line}`")))?
                    / self.real_bytes;
                Ok([first, first + 1].map(|index| format!("%ptxfft_{class}{index}")))
            };
            text += &match words[..] {
                ["ld.param.b64", to, _, offset] if offset.parse() == Ok(8 * Region::Table as usize) => {
                    format!("mov.u64 {to}, {table};")
                }
                ["ld.param.b64", ..] => continue,
                [opcode, re, im, _, offset] if opcode.starts_with("ld.global.cs") => {
                    held(offset).map(|[a, b]| format!("mov.b{bits} {re}, {a};\nmov.b{bits} {im}, {b};"))?
                }
                [opcode, _, offset, re, im] if opcode.starts_with("st.global.cs") => {
                    held(offset).map(|[a, b]| format!("mov.b{bits} {a}, {re};\nmov.b{bits} {b}, {im};"))?
                }
                [_, to, "%tid.x"] => format!("mov.u32 {to}, {lane};"),
                [_, to, "shared_memory"] => format!("mov.u32 {to}, ptxfft_shared;\nadd.u32 {to}, {to}, {shared};"),
                ["bar.sync", _] => "barrier.sync 0;".into(),
                _ => line.into(),
            };
            text.push('\n');
        }
        Ok(text + "}")
    }
}

/// Fills in a user's module. Slot i gets `inserts[i]`.
pub fn transforms(ptx: &str, inserts: &[Insert]) -> Result<String> {
    let (top, ptx) = ptx.split_once(TOP).ok_or_else(|| bad("it has no line `.address_size 64`"))?;
    let mut text = format!("{top}{TOP}.extern .shared .align 16 .b8 ptxfft_shared[];\n");
    for (slot, tables) in inserts.iter().enumerate().filter_map(|(slot, insert)| Some((slot, insert.tables.as_ref()?)))
    {
        let words: Vec<_> =
            tables.as_chunks().0.iter().map(|&word| format!("{:#x}", u64::from_le_bytes(word))).collect();
        if !words.is_empty() {
            let _ = writeln!(
                text,
                ".global .align 16 .b64 ptxfft_table_{slot}[{}] = {{{}}};",
                words.len(),
                words.join(",")
            );
        }
    }
    let (functions, rest) = functions(ptx);
    for [declarations, header, body] in functions {
        text += declarations;
        // A hook means something only inside one of our kernels.
        if !(header.contains(".visible .func") && body.contains("%ptxfft_d0")) {
            let lines =
                body.lines().map(|line| if line.contains(MARK) { fill(line, inserts) } else { Ok(line.into()) });
            let _ = write!(text, "{header}\n{{\n{REGISTERS}{}\n}}\n", lines.collect::<Result<Vec<_>>>()?.join("\n"));
        }
    }
    Ok(text + rest)
}

/// A line of a user's function, with its marker replaced if it has one.
fn fill(line: &str, inserts: &[Insert]) -> Result<String> {
    let Some((before, arguments)) = line.split_once("ptxfft_trait(").or_else(|| line.split_once("ptxfft_execute("))
    else {
        return Ok(line.into());
    };
    let arguments: Vec<_> = arguments.trim_end_matches([')', ';']).split(", ").collect();
    let malformed = || bad(format!("`{}` is no call of the device API", line.trim()));
    let number = |at: usize| arguments.get(at).and_then(|word| word.parse::<usize>().ok()).ok_or_else(malformed);
    let slot = number(0)?;
    let insert = inserts.get(slot).ok_or(Error::WrongCount {
        what: "transforms",
        given: inserts.len(),
        needed: slot.saturating_add(1),
    })?;
    let [_, _, _, lane, shared, workspace] = arguments[..] else {
        return Ok(format!("{before}{};", insert.traits.get(number(1)?).ok_or_else(malformed)?));
    };
    if number(1)? != insert.real_bytes as usize {
        return Err(bad(format!(
            "slot {slot} has reals of {} bytes, and its transform has {}",
            number(1)?,
            insert.real_bytes
        )));
    }
    if number(2)? < insert.storage {
        return Err(Error::WrongLength {
            what: "kernel's storage",
            given: number(2)? as u64,
            needed: insert.storage as u64,
        });
    }
    insert.block(slot, [lane, shared, workspace])
}

/// What a linked kernel needs of a user's module in order to call its hooks.
#[derive(Hash)]
pub struct HookCode {
    /// Constants, and the functions that the hooks may call.
    prelude: String,
    /// For the input and the output.
    bodies: [String; 2],
}

impl HookCode {
    pub fn new(ptx: &str, names: [Option<&str>; 2]) -> Result<Self> {
        let ((functions, rest), mut prelude) =
            (functions(ptx.split_once(TOP).map_or("", |parts| parts.1)), String::new());
        for [declarations, header, body] in &functions {
            prelude += declarations;
            if !header.contains(".entry ") && !body.contains(MARK) {
                let _ = write!(prelude, "{header}\n{{\n{body}\n}}\n");
            }
        }
        let body = |name: Option<&str>| {
            let Some(name) = name else { return Ok(String::new()) };
            let found = functions.iter().find(|function| function[1].contains(&format!(".func {name}(")));
            found
                .map(|function| function[2].to_owned())
                .ok_or_else(|| Error::NoSymbol { what: "hook", name: name.into() })
        };
        Ok(Self { prelude: prelude + rest, bodies: [body(names[0])?, body(names[1])?] })
    }

    /// A linked kernel with the hooks in place.
    pub fn splice(&self, linked: &str) -> Result<String> {
        let [top, header, body] = own(linked)?;
        let mut text = format!("{top}{}\n{header}\n{{\n{REGISTERS}", self.prelude);
        for (number, line) in body.lines().enumerate() {
            let Some((guard, operands)) = line.split_once("hook.b64 ") else {
                let _ = writeln!(text, "{line}");
                continue;
            };
            let operands: Vec<_> = operands.trim_end_matches(';').split(", ").collect();
            if let Some(guard) = guard.strip_prefix('@') {
                let _ = writeln!(
                    text,
                    "@{}bra $S{number};",
                    guard.strip_prefix('!').map_or(format!("!{guard}"), str::to_owned)
                );
            }
            (0..3).for_each(|index| text += &format!("mov.b64 %ptxfft_d{index}, {};\n", operands[4 + index]));
            let hook = self.bodies[usize::from(operands[3] == "1")].replace("\tret;", &format!("\tbra $R{number};"));
            let _ = writeln!(text, "{{\n{hook}\n}}\n$R{number}:");
            (0..3).for_each(|index| text += &format!("mov.b64 {}, %ptxfft_d{index};\n", operands[index]));
            let _ = writeln!(text, "$S{number}:");
        }
        Ok(text + "}\n")
    }
}
