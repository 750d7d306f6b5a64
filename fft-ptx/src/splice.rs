//! Joins specialised kernels and users' PTX: our transforms go into their kernels, and their hooks into ours.
//!
//! Both ways, values change hands in registers with agreed names, and code is copied in place of a marker. `ptxas` then
//! sees one function, and the copies vanish. `fft-kernels/src/arch/user.rs` writes the users' side.

use crate::syntax::{self, Command, Definition, Statement, words};
use crate::{Error, Result};
use fft_common::Slot;

const MARK: &str = "ptxfft_";
const REGISTERS: &str = ".reg .b32 %ptxfft_s<256>;\n.reg .b64 %ptxfft_d<256>;\n";
const LAST_OPENING_DIRECTIVE: &str = ".address_size 64";

/// A user's module: its opening directives, its definitions and what follows them.
fn read(ptx: &str) -> Result<(&str, Vec<Definition<'_>>, &str)> {
    let missing = || Error::BadPtx(format!("it has no line `{LAST_OPENING_DIRECTIVE}`"));
    let (opening, rest) =
        ptx.split_at(ptx.find(LAST_OPENING_DIRECTIVE).ok_or_else(missing)? + LAST_OPENING_DIRECTIVE.len());
    let (definitions, ending) = syntax::definitions(rest).map_err(Error::BadPtx)?;
    Ok((opening, definitions, ending))
}

/// A specialised kernel, with registers and labels that no other code has.
fn with_own_names(kernel: &str) -> String {
    syntax::renamed(kernel, |name| match name.split_at_checked(1)? {
        ("%", register) if register.starts_with(['r', 'p']) => Some(format!("%x{register}")),
        ("$", label) => Some(format!("$X{label}")),
        _ => None,
    })
}

fn entry(kernel: &str) -> Result<Definition<'_>> {
    let (mut definitions, _) = syntax::definitions(kernel).map_err(Error::Internal)?;
    definitions.pop().ok_or_else(|| Error::Internal("a specialised kernel has no body".into()))
}

/// Whether a function has a register or a marker whose name starts so.
fn mentions(function: &Definition, start: &str) -> bool {
    function.statements().any(|statement| match statement {
        Statement::Command(Command { opcode, operands, .. }) => {
            words(operands).chain([opcode]).any(|word| word.trim_start_matches('%').starts_with(start))
        }
        _ => false,
    })
}

/// A transform's code, for one slot of a user's module.
pub struct Insert {
    /// The specialised kernel.
    pub kernel: String,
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
        for statement in entry(&with_own_names(&self.kernel))?.statements() {
            let Statement::Command(Command { opcode, operands, .. }) = statement else {
                text += &statement.to_string();
                continue;
            };
            let offset = |address: &str| match syntax::address(address) {
                Some((_, offset)) => Ok(offset),
                None => Err(Error::Internal(format!("cannot splice `{statement}`"))),
            };
            let held = |address: &str| {
                let first = offset(address)? / i64::from(self.real_bytes);
                Ok([first, first + 1].map(|index| format!("%ptxfft_{class}{index}")))
            };
            text += &match (opcode, &words(operands).collect::<Vec<_>>()[..]) {
                ("ld.param.b64", [to, from]) if offset(from)? == 8 * Slot::TABLES[0].0 as i64 => {
                    format!("mov.u64 {to}, {table};\n")
                }
                ("ld.param.b64" | "ret", _) => continue,
                (_, [re, im, from]) if opcode.starts_with("ld.global.cs") => {
                    held(from).map(|[a, b]| format!("mov.b{bits} {re}, {a};\nmov.b{bits} {im}, {b};\n"))?
                }
                (_, [to, re, im]) if opcode.starts_with("st.global.cs") => {
                    held(to).map(|[a, b]| format!("mov.b{bits} {a}, {re};\nmov.b{bits} {b}, {im};\n"))?
                }
                (_, [to, "%tid.x"]) => format!("mov.u32 {to}, {lane};\n"),
                (_, [to, "shared_memory"]) => format!("mov.u32 {to}, ptxfft_shared;\nadd.u32 {to}, {to}, {shared};\n"),
                ("bar.sync", _) => "barrier.sync 0;\n".into(),
                _ => statement.to_string(),
            };
        }
        Ok(text + "}\n")
    }
}

/// Fills in a user's module. Slot i gets `inserts[i]`.
pub fn transforms(ptx: &str, inserts: &[Insert]) -> Result<String> {
    let (opening, functions, ending) = read(ptx)?;
    let mut text = format!("{opening}\n.extern .shared .align 16 .b8 ptxfft_shared[];\n");
    for (slot, insert) in inserts.iter().enumerate() {
        let (words, _) = insert.tables.as_deref().unwrap_or_default().as_chunks();
        let words: Vec<_> = words.iter().map(|&word| format!("{:#x}", u64::from_le_bytes(word))).collect();
        if !words.is_empty() {
            text +=
                &format!(".global .align 16 .b64 ptxfft_table_{slot}[{}] = {{{}}};\n", words.len(), words.join(","));
        }
    }
    for function in functions {
        text += function.preamble;
        // A hook means something only inside one of our kernels.
        if !(function.is(".visible") && function.is(".func") && mentions(&function, "ptxfft_d0")) {
            let body = function.statements().map(|statement| fill(statement, inserts)).collect::<Result<String>>()?;
            text += &format!("{}{{\n{REGISTERS}{body}}}", function.header);
        }
    }
    Ok(text + ending)
}

/// A statement of a user's function, with its marker replaced if it has one.
fn fill(statement: Statement, inserts: &[Insert]) -> Result<String> {
    let Statement::Command(command) = statement else { return Ok(statement.to_string()) };
    let malformed = || Error::BadPtx(format!("`{}` is no call of the device API", statement.to_string().trim()));
    let number = |word: &str| word.parse::<usize>().map_err(|_| malformed());
    let insert = |slot: usize| {
        inserts.get(slot).ok_or(Error::TooFewTransforms { given: inserts.len(), needed: slot.saturating_add(1) })
    };
    match (command.opcode, &words(command.operands).collect::<Vec<_>>()[..]) {
        (_, [to, "ptxfft_trait", slot, which]) => {
            let value = insert(number(slot)?)?.traits.get(number(which)?).ok_or_else(malformed)?;
            Ok(Statement::Command(Command { operands: &format!("{to}, {value}"), ..command }).to_string())
        }
        ("ptxfft_execute", &[slot, real_bytes, storage, lane, shared, workspace]) => {
            let slot = number(slot)?;
            let insert = insert(slot)?;
            if number(real_bytes)? != insert.real_bytes as usize {
                let own = insert.real_bytes;
                let cause = format!("slot {slot} has reals of {real_bytes} bytes, and its transform has {own}");
                return Err(Error::BadPtx(cause));
            }
            if number(storage)? < insert.storage {
                return Err(Error::ShortStorage { given: number(storage)?, needed: insert.storage });
            }
            insert.block(slot, [lane, shared, workspace])
        }
        ("ptxfft_execute", _) | (_, [_, "ptxfft_trait", ..]) => Err(malformed()),
        _ => Ok(statement.to_string()),
    }
}

/// What a specialised kernel needs of a user's module in order to call its hooks.
#[derive(Hash)]
pub struct HookCode {
    /// Constants, and the functions that the hooks may call.
    prelude: String,
    /// For the input and the output.
    bodies: [String; 2],
}

impl HookCode {
    pub fn new(ptx: &str, names: [Option<&str>; 2]) -> Result<Self> {
        let (_, functions, ending) = read(ptx).unwrap_or_default();
        let mut prelude = String::new();
        for function in &functions {
            prelude += function.preamble;
            if !function.is(".entry") && !mentions(function, MARK) {
                prelude += &format!("{}{{{}}}", function.header, function.body);
            }
        }
        let body = |name: Option<&str>| {
            let Some(name) = name else { return Ok(String::new()) };
            let found = functions.iter().find(|function| function.is(".func") && function.name() == name);
            found.map(|function| function.body.to_owned()).ok_or_else(|| Error::NoHook(name.into()))
        };
        Ok(Self { prelude: prelude + ending, bodies: [body(names[0])?, body(names[1])?] })
    }

    /// A specialised kernel with the hooks in place.
    pub(crate) fn splice(&self, kernel: &str) -> Result<String> {
        let kernel = with_own_names(kernel);
        let kernel = entry(&kernel)?;
        let mut text = format!("{}{}\n{}{{\n{REGISTERS}", kernel.preamble, self.prelude, kernel.header);
        for (number, statement) in kernel.statements().enumerate() {
            text += &match statement {
                Statement::Command(call @ Command { opcode: "hook.b64", .. }) => self.expand(call, number),
                _ => statement.to_string(),
            };
        }
        Ok(text + "}\n")
    }

    /// What stands for one call of a hook, which has three results, the side and three arguments.
    fn expand(&self, call: Command, number: usize) -> String {
        let jump =
            |guard, label: &str| Statement::Command(Command { guard, opcode: "bra", operands: label }).to_string();
        let operands: Vec<_> = words(call.operands).collect();
        let [returned, skipped] = ['R', 'S'].map(|letter| format!("${letter}{number}"));
        let mut text =
            call.guard.map_or(String::new(), |(predicate, wanted)| jump(Some((predicate, !wanted)), &skipped));
        (0..3).for_each(|index| text += &format!("mov.b64 %ptxfft_d{index}, {};\n", operands[4 + index]));
        text += "{\n";
        for statement in syntax::statements(&self.bodies[usize::from(operands[3] == "1")]) {
            text += &match statement {
                Statement::Command(Command { guard, opcode: "ret", .. }) => jump(guard, &returned),
                _ => statement.to_string(),
            };
        }
        text += &format!("}}\n{returned}:\n");
        (0..3).for_each(|index| text += &format!("mov.b64 {}, %ptxfft_d{index};\n", operands[index]));
        text + &format!("{skipped}:\n")
    }
}
