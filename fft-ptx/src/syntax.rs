//! Cuts any PTX into functions and statements, without knowing what they mean.

use std::fmt;

/// A function that has a body.
pub struct Definition<'a> {
    /// All that lies between the definition before and this one.
    pub preamble: &'a str,
    pub header: &'a str,
    /// Without its braces.
    pub body: &'a str,
}

/// A module's definitions, and what follows the last.
pub fn definitions(ptx: &str) -> Result<(Vec<Definition<'_>>, &str), String> {
    let mut found = Vec::new();
    let mut preamble = 0;
    let mut header = None;
    let mut at = 0;
    while let Some(next) = find(ptx, at, |byte| b".;{".contains(&byte)) {
        at = next + 1;
        match (ptx.as_bytes()[next], header) {
            (b'.', _) if matches!(words(&ptx[next..]).next(), Some(".func" | ".entry")) => {
                header = Some(ptx[..next].rfind(['\n', ';', '}']).map_or(0, |end| end + 1));
            }
            (b';', _) => header = None,
            (b'{', Some(start)) => {
                let end = closing_brace(ptx, next).ok_or("a function has no end")?;
                found.push(Definition {
                    preamble: &ptx[preamble..start],
                    header: &ptx[start..next],
                    body: &ptx[at..end],
                });
                at = end + 1;
                preamble = at;
                header = None;
            }
            _ => {}
        }
    }
    Ok((found, &ptx[preamble..]))
}

/// The first byte from `at` on that is wanted, outside comments and strings.
fn find(text: &str, mut at: usize, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let bytes = text.as_bytes();
    loop {
        let (opening, closing) = match bytes.get(at..)? {
            [b'/', b'/', ..] => (2, "\n"),
            [b'/', b'*', ..] => (2, "*/"),
            [b'"', ..] => (1, "\""),
            [byte, ..] if is_wanted(*byte) => return Some(at),
            _ => {
                at += 1;
                continue;
            }
        };
        at += opening + text[at + opening..].find(closing)? + closing.len();
    }
}

fn closing_brace(text: &str, mut at: usize) -> Option<usize> {
    let mut depth = 1;
    while depth > 0 {
        at = find(text, at + 1, |byte| b"{}".contains(&byte))?;
        depth += if text.as_bytes()[at] == b'{' { 1 } else { -1 };
    }
    Some(at)
}

/// The opcodes, operands and names in some text. An address is one word, with its brackets.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| c.is_ascii_whitespace() || matches!(c, ',' | '(' | ')' | '{' | '}'))
        .filter(|word| !word.is_empty())
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '%')
}

/// The text, with each name that `rename` has another for replaced.
pub fn renamed(text: &str, rename: impl Fn(&str) -> Option<String>) -> String {
    let mut result = String::new();
    for piece in text.split_inclusive(|c: char| !is_in_name(c)) {
        let name = piece.trim_end_matches(|c: char| !is_in_name(c));
        result += rename(name).as_deref().unwrap_or(name);
        result += &piece[name.len()..];
    }
    result
}

impl<'a> Definition<'a> {
    pub fn name(&self) -> &'a str {
        let is_name =
            |word: &&str| !word.starts_with(|c: char| c == '.' || c.is_ascii_digit()) && !word.contains("retval");
        words(self.header).find(is_name).unwrap_or_default()
    }

    /// Whether its header has a directive such as `.entry` or `.visible`.
    pub fn is(&self, directive: &str) -> bool {
        words(self.header).any(|word| word == directive)
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement<'a>> + use<'a> {
        statements(self.body)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statement<'a> {
    /// The opening or the end of a scope.
    Brace(char),
    Label(&'a str),
    /// A directive that ends with its line.
    Location(&'a str),
    /// An instruction, or any other directive.
    Command(Command<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Command<'a> {
    /// A predicate, and the value for which the command runs.
    pub guard: Option<(&'a str, bool)>,
    /// With all its modifiers.
    pub opcode: &'a str,
    pub operands: &'a str,
}

pub fn statements(mut body: &str) -> impl Iterator<Item = Statement<'_>> {
    std::iter::from_fn(move || {
        body = &body[find(body, 0, |byte| !byte.is_ascii_whitespace())?..];
        let (name, after_name) = body.split_at(body.find(|c: char| !is_in_name(c)).unwrap_or(body.len()));
        let (statement, len) = if let Some(brace @ ('{' | '}')) = body.chars().next() {
            (Statement::Brace(brace), 1)
        } else if after_name.starts_with(':') {
            (Statement::Label(name), name.len() + 1)
        } else if body.starts_with(".loc") && !body.starts_with(".local") {
            let line = body.lines().next()?;
            (Statement::Location(line), line.len())
        } else {
            let end = find(body, 0, |byte| byte == b';').unwrap_or(body.len());
            (Statement::Command(Command::new(&body[..end])), end + 1)
        };
        body = body.get(len..).unwrap_or_default();
        Some(statement)
    })
}

impl<'a> Command<'a> {
    fn new(text: &'a str) -> Self {
        let first_word = |text: &'a str| {
            let (word, rest) =
                text.split_at(text.find(|c: char| c.is_ascii_whitespace() || c == '(').unwrap_or(text.len()));
            (word, rest.trim_ascii_start())
        };
        let (first, rest) = first_word(text);
        let Some(predicate) = first.strip_prefix('@') else {
            return Self { guard: None, opcode: first, operands: rest };
        };
        let (opcode, operands) = first_word(rest);
        Self { guard: Some((predicate.trim_start_matches('!'), !predicate.starts_with('!'))), opcode, operands }
    }
}

/// The base and the displacement of an operand such as `[%rd1+8]`.
pub fn address(word: &str) -> Option<(&str, i64)> {
    let inside = word.strip_prefix('[')?.strip_suffix(']')?;
    let (base, displacement) = inside.split_once('+').unwrap_or((inside, "0"));
    Some((base, displacement.parse().ok()?))
}

impl fmt::Display for Statement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Brace(brace) => writeln!(f, "{brace}"),
            Self::Label(name) => writeln!(f, "{name}:"),
            Self::Location(line) => writeln!(f, "{line}"),
            Self::Command(Command { guard, opcode, operands }) => {
                if let Some((predicate, wanted)) = guard {
                    write!(f, "@{}{predicate} ", if *wanted { "" } else { "!" })?;
                }
                writeln!(f, "{opcode}{}{operands};", if operands.is_empty() { "" } else { " " })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = ".version 7.4 // no .func {\r\n.extern .func far();\r\n.global .b8 a[2] = {1, 2};\r\n\
        .visible .entry first(.param .b64 p) { /* } */ .loc 1 2 3\r\n$L1: @!%p1 bra $L1; { ld.shared::cluster.v2.b32 \
        {%r1, %r2}, [%r3+-8]; } .pragma \"a;}\"; }\r\n.func (.param .b32 func_retval0) second() {ret;}\r\n// end";

    #[test]
    fn layout_comments_and_strings_do_not_mislead() {
        let (found, rest) = definitions(MODULE).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(Definition::name)), ["first", "second"]);
        assert!(found[0].preamble.ends_with("{1, 2};\r\n") && found[0].is(".entry") && !found[1].is(".visible"));
        assert_eq!(rest, "\r\n// end");
        let printed: String = found[0].statements().map(|statement| statement.to_string()).collect();
        let wanted = ".loc 1 2 3\n$L1:\n@!%p1 bra $L1;\n{\nld.shared::cluster.v2.b32 {%r1, %r2}, [%r3+-8];\n}\n\
            .pragma \"a;}\";\n";
        assert_eq!(printed, wanted);
    }

    #[test]
    fn any_piece_of_a_module_is_read_or_refused() {
        let text = MODULE.replace("far", "f\u{e4}r").replace("bra", "br\u{e4}");
        let cuts = || text.char_indices().map(|(at, _)| at);
        let pieces = cuts().map(|at| &text[..at]).chain(cuts().map(|at| &text[at..]));
        let refused = pieces.filter(|piece| statements(piece).count() > 0 && definitions(piece).is_err());
        assert!(refused.count() > 0);
    }

    #[test]
    fn only_whole_names_are_renamed() {
        let rename = |name: &str| (name == "%r1").then(|| "%x".to_owned());
        assert_eq!(renamed("add %r1, %r12, [%r1+4]", rename), "add %x, %r12, [%x+4]");
    }
}
