//! What makes and drops text before it is assembled: macros, repetitions and conditions.

use std::rc::Rc;

use brisk_base::HashMap;
use brisk_object::{Error, is_name_byte, put};

use crate::reader::Kind;
use crate::{Assembler, Cursor, Result};

#[derive(Default)]
struct Parameter {
    name: Vec<u8>,
    default: Vec<u8>,
    is_required: bool,
    takes_the_rest: bool,
}

struct Macro {
    parameters: Vec<Parameter>,
    body: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Taken,
    /// No arm has been taken yet.
    Waiting,
    Done,
}

#[derive(Default)]
pub(crate) struct Macros {
    by_name: HashMap<Vec<u8>, Rc<Macro>>,
    /// The open conditions, each with the reader's depth where it started.
    conditions: Vec<(Arm, usize)>,
    invocations: u64,
}

impl Macros {
    pub fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|&(arm, _)| arm != Arm::Taken)
    }

    pub fn check_end(&self) -> Result {
        if self.conditions.is_empty() { Ok(()) } else { Err(Error::invalid("'.if' has no '.endif'")) }
    }

    /// Puts the values in place of each `\name` in the body.
    fn substitute(&self, mut body: &[u8], values: &[(&[u8], &[u8])], text: &mut Vec<u8>) -> Result {
        const LONGEST: usize = 16 << 20;
        while let Some(at) = memchr::memchr(b'\\', body) {
            if text.len() > LONGEST {
                break;
            }
            text.extend_from_slice(&body[..at]);
            body = &body[at + 1..];
            let length = body.iter().take_while(|&&byte| is_name_byte(byte)).count();
            let used = match (body, values.iter().find(|(name, _)| *name == &body[..length])) {
                ([b'(', b')', ..], _) => 2,
                ([b'@', ..], _) => {
                    put!(text, "{}", self.invocations);
                    1
                }
                (_, Some((_, value))) => {
                    text.extend_from_slice(value);
                    length
                }
                _ => {
                    text.push(b'\\');
                    0
                }
            };
            body = &body[used..];
        }
        text.extend_from_slice(body);
        if text.len() > LONGEST { Err(Error::invalid("the expansion is longer than 16 MiB")) } else { Ok(()) }
    }
}

/// Reads one argument and the comma after it. A space ends it too, unless it is next to an operator or in brackets.
fn argument<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let rest = cursor.rest();
    let (mut length, mut depth, mut is_quoted) = (0, 0, false);
    while let Some(&byte) = rest.get(length) {
        let is_separator = || match rest[length..].trim_ascii_start() {
            _ if b"+-*/&|^<>=!~".contains(&rest[length - 1]) || rest[length - 1].is_ascii_whitespace() => false,
            [b'-' | b'%', next, ..] => !next.is_ascii_whitespace(),
            [next, ..] => is_name_byte(*next) || b"(\"[{\\".contains(next),
            [] => true,
        };
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted && length + 1 < rest.len() => length += 1,
            _ if is_quoted => {}
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth -= 1,
            b',' if depth <= 0 => break,
            b' ' | b'\t' if depth <= 0 && is_separator() => break,
            _ => {}
        }
        length += 1;
    }
    let text = cursor.take(length).trim_ascii_end();
    cursor.eat(b',');
    text.strip_prefix(b"\"").and_then(|inside| inside.strip_suffix(b"\"")).unwrap_or(text)
}

impl Assembler<'_> {
    /// Returns whether the directive is a part of a condition, which counts even in text that is skipped.
    pub(crate) fn conditional(&mut self, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        let arm_if = |holds| if holds { Arm::Taken } else { Arm::Waiting };
        if let Some(test) = name.strip_prefix(b".if") {
            let arm = if self.macros.is_skipping() { Arm::Done } else { arm_if(self.test(test, cursor)?) };
            self.macros.conditions.push((arm, self.reader.depth()));
        } else if let b".else" | b".elseif" | b".endif" = name {
            let (arm, depth) = self.macros.conditions.pop().ok_or_else(|| Error::invalid("there is no '.if'"))?;
            let arm = match (name, arm) {
                (b".endif", _) => return Ok(true),
                (b".else", Arm::Waiting) => Arm::Taken,
                (_, Arm::Waiting) => arm_if(self.constant(cursor)? != 0),
                _ => {
                    cursor.take_rest();
                    Arm::Done
                }
            };
            self.macros.conditions.push((arm, depth));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn test(&mut self, test: &[u8], cursor: &mut Cursor) -> Result<bool> {
        Ok(match test {
            b"" | b"ne" => self.constant(cursor)? != 0,
            b"eq" => self.constant(cursor)? == 0,
            b"lt" => self.constant(cursor)? < 0,
            b"le" => self.constant(cursor)? <= 0,
            b"gt" => self.constant(cursor)? > 0,
            b"ge" => self.constant(cursor)? >= 0,
            b"def" | b"ndef" | b"notdef" => self.is_defined(&cursor.expect_name()?) == (test == b"def"),
            b"b" | b"nb" => cursor.take_rest().is_empty() == (test == b"b"),
            b"c" | b"nc" => {
                let first = cursor.take_while(|byte| byte != b',').trim_ascii_end();
                cursor.expect(b',')?;
                (first == cursor.take_rest()) == (test == b"c")
            }
            b"eqs" | b"nes" => {
                let first = cursor.string()?;
                cursor.expect(b',')?;
                (first == cursor.string()?) == (test == b"eqs")
            }
            _ => return Err(Error::unknown("unknown directive")),
        })
    }

    /// Returns whether the directive is one that defines or repeats text.
    pub(crate) fn macro_directive(&mut self, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        const REPETITIONS: &[&str] = &[".rept", ".rep", ".irp", ".irpc"];
        match name {
            b".macro" => self.define_macro(cursor)?,
            b".purgem" => _ = self.macros.by_name.remove(&cursor.word().to_ascii_lowercase()),
            b".exitm" => {
                let depth = self.reader.leave_macro().ok_or_else(|| Error::invalid("there is no macro to leave"))?;
                self.macros.conditions.retain(|condition| condition.1 <= depth);
            }
            b".rept" | b".rep" => {
                let (count, body) = (self.constant(cursor)?, self.read_body(REPETITIONS, ".endr")?);
                if count.saturating_mul(body.len() as i64) > i32::MAX.into() {
                    return Err(Error::invalid("too many repetitions"));
                } else if count > 0 && !body.is_empty() {
                    self.reader.push(body, Kind::Repeated(count as u64 - 1))?;
                }
            }
            b".irp" | b".irpc" => {
                let parameter = cursor.word();
                cursor.eat(b',');
                let mut values: Vec<_> =
                    std::iter::from_fn(|| (!cursor.is_at_end()).then(|| argument(cursor))).collect();
                if name == b".irpc" {
                    values = values.iter().flat_map(|value| value.chunks(1)).collect();
                }
                values.resize(values.len().max(1), b"");
                let (body, mut text) = (self.read_body(REPETITIONS, ".endr")?, Vec::new());
                values.iter().try_for_each(|value| self.macros.substitute(&body, &[(parameter, value)], &mut text))?;
                self.reader.push(text, Kind::Repeated(0))?;
            }
            b".endm" | b".endr" => return Err(Error::invalid("there is nothing to end")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads the statements up to the `closer` that is not for one of the `openers` among them.
    fn read_body(&mut self, openers: &[&str], closer: &str) -> Result<Vec<u8>> {
        let (mut body, mut statement, mut depth, line) = (Vec::new(), Vec::new(), 0, self.reader.line);
        while self.reader.next(&mut statement)? {
            let (mut cursor, mut ahead) = (Cursor::new(&statement), Cursor::new(&statement));
            while !ahead.word().is_empty() && ahead.eat(b':') {
                cursor = ahead;
            }
            let labels = statement.len() - cursor.remaining();
            if openers.iter().any(|opener| cursor.eat_word(opener)) {
                depth += 1;
            } else if cursor.eat_word(closer) {
                if depth == 0 {
                    body.extend_from_slice(&statement[..labels]);
                    return Ok(body);
                }
                depth -= 1;
            }
            body.extend_from_slice(&statement);
            body.push(b'\n');
        }
        self.reader.line = line;
        Err(Error::invalid(format!("'{closer}' is missing")))
    }

    fn define_macro(&mut self, cursor: &mut Cursor) -> Result {
        let name = cursor.expect_name()?.to_ascii_lowercase();
        let mut parameters = Vec::new();
        cursor.eat(b',');
        while !cursor.is_at_end() {
            let mut parameter = Parameter { name: cursor.expect_name()?.into_owned(), ..Parameter::default() };
            if cursor.eat(b':') {
                (parameter.is_required, parameter.takes_the_rest) = (cursor.eat_word("req"), cursor.eat_word("vararg"));
            }
            if cursor.eat(b'=') {
                parameter.default = argument(cursor).to_vec();
            }
            cursor.eat(b',');
            parameters.push(parameter);
        }
        let body = self.read_body(&[".macro"], ".endm")?;
        match self.macros.by_name.insert(name, Rc::new(Macro { parameters, body })) {
            Some(_) => Err(Error::invalid("the macro is already defined")),
            None => Ok(()),
        }
    }

    /// Returns whether there is such a macro.
    pub(crate) fn invoke_macro(&mut self, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        if self.macros.by_name.is_empty() {
            return Ok(false);
        }
        let Some(invoked) = self.macros.by_name.get(&name.to_ascii_lowercase()).cloned() else { return Ok(false) };
        let parameters = &invoked.parameters;
        let mut values: Vec<_> =
            parameters.iter().map(|parameter| (&parameter.name[..], &parameter.default[..])).collect();
        let mut positions = 0..parameters.len();
        while !cursor.is_at_end() {
            let mut ahead = *cursor;
            let word = ahead.word();
            let named = parameters.iter().position(|parameter| parameter.name == word);
            let named = named.filter(|_| ahead.eat(b'=') && ahead.peek() != Some(b'=')).inspect(|_| *cursor = ahead);
            let at =
                named.or_else(|| positions.next()).ok_or_else(|| Error::invalid("too many arguments for the macro"))?;
            let value = if parameters[at].takes_the_rest { cursor.take_rest() } else { argument(cursor) };
            if !value.is_empty() {
                values[at].1 = value;
            }
        }
        if let Some((missing, _)) =
            parameters.iter().zip(&values).find(|(parameter, value)| parameter.is_required && value.1.is_empty())
        {
            return Err(Error::invalid(format!("the macro needs a value for '{}'", missing.name.escape_ascii())));
        }
        let mut text = Vec::with_capacity(invoked.body.len());
        self.macros.substitute(&invoked.body, &values, &mut text)?;
        self.macros.invocations += 1;
        self.reader.push(text, Kind::Macro).map(|()| true)
    }
}
