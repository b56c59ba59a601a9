//! The tokens of a program, one at a time. Only the parser knows where a slash begins a pattern.

use super::number;
use super::problem::Problem;

const KEYWORDS: [&str; 20] = [
    "BEGIN", "END", "break", "continue", "delete", "do", "else", "exit", "for", "func", "function",
    "getline", "if", "in", "next", "nextfile", "print", "printf", "return", "while",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'s> {
    Number(f64),
    /// As it stands between the quotes.
    String(&'s [u8]),
    Name(&'s [u8]),
    /// A keyword, an operator, or the end of a line.
    Symbol(&'s [u8]),
    End,
}

#[derive(Clone, Copy)]
pub struct Lexer<'s> {
    source: &'s [u8],
    pub token: Token<'s>,
    /// Where the token begins and ends.
    pub start: usize,
    end: usize,
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s [u8]) -> Self {
        Self { source, token: Token::End, start: 0, end: 0 }
    }

    /// The token as it was typed.
    pub fn text(&self) -> &'s [u8] {
        &self.source[self.start..self.end]
    }

    /// Whether a parenthesis follows with no space between.
    pub fn touches_parenthesis(&self) -> bool {
        self.source.get(self.end) == Some(&b'(')
    }

    pub fn advance(&mut self) -> Result<(), Problem> {
        self.start = self.end + space_length(&self.source[self.end..]);
        let rest = &self.source[self.start..];
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [b'0', b'x' | b'X', first, ..] if first.is_ascii_hexdigit() => hexadecimal(&rest[2..]),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let (number, length) = number::leading(rest);
                (Token::Number(number), length)
            }
            [b'"', inside @ ..] => {
                let length = string_length(inside)
                    .ok_or_else(|| Problem::new(self.start, "unterminated string"))?;
                (Token::String(&inside[..length]), length + 2)
            }
            _ if let length @ 1.. = name_length(rest) => {
                let name = &rest[..length];
                let is_keyword = KEYWORDS.iter().any(|keyword| keyword.as_bytes() == name);
                (if is_keyword { Token::Symbol(name) } else { Token::Name(name) }, length)
            }
            _ => {
                let length = operator_length(rest);
                (Token::Symbol(&rest[..length]), length)
            }
        };
        self.token = token;
        self.end = self.start + length;
        Ok(())
    }

    /// Reads the token, which begins with a slash, again as a pattern.
    pub fn pattern(&mut self) -> Result<Vec<u8>, Problem> {
        let mut rest = &self.source[self.start + 1..];
        let mut pattern = Vec::new();
        let mut in_brackets = false;
        loop {
            let length = match rest {
                [] | [b'\n', ..] => return Err(Problem::new(self.start, "unterminated pattern")),
                [b'/', ..] if !in_brackets => break,
                [b'\\', b'\n', after @ ..] => {
                    rest = after;
                    continue;
                }
                [b'\\', _, ..] => 2,
                [b'[', b':', name @ ..] if in_brackets => match &name[name_length(name)..] {
                    [b':', b']', after @ ..] => rest.len() - after.len(),
                    _ => 1,
                },
                [b'[', inside @ ..] if !in_brackets => {
                    in_brackets = true;
                    let inside = inside.strip_prefix(b"^").unwrap_or(inside);
                    rest.len() - inside.strip_prefix(b"]").unwrap_or(inside).len()
                }
                [byte, ..] => {
                    in_brackets &= *byte != b']';
                    1
                }
            };
            pattern.extend_from_slice(&rest[..length]);
            rest = &rest[length..];
        }
        self.end = self.source.len() - rest.len() + 1;
        Ok(pattern)
    }
}

fn space_length(text: &[u8]) -> usize {
    let mut rest = text;
    loop {
        rest = match rest {
            [b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c', after @ ..]
            | [b'\\', b'\n', after @ ..]
            | [b'\\', b'\r', b'\n', after @ ..] => after,
            [b'#', ..] => &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..],
            _ => return text.len() - rest.len(),
        }
    }
}

pub fn name_length(text: &[u8]) -> usize {
    match text.first() {
        Some(b'0'..=b'9') => 0,
        _ => text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count(),
    }
}

fn operator_length(text: &[u8]) -> usize {
    match text {
        [b'*', b'*', b'=', ..] => 3,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'=' | b'!' | b'<' | b'>', b'=', ..] => 2,
        [first @ (b'+' | b'-' | b'*' | b'&' | b'|' | b'>'), second, ..] if first == second => 2,
        [b'!', b'~', ..] | [b'|', b'&', ..] => 2,
        _ => crate::shell::characters::first(text, true).1,
    }
}

fn hexadecimal(text: &[u8]) -> (Token<'static>, usize) {
    let digits = text.iter().map_while(|&digit| char::from(digit).to_digit(16));
    let number = digits.clone().fold(0.0, |sum, digit| sum * 16.0 + f64::from(digit));
    (Token::Number(number), 2 + digits.count())
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += match text.get(at..)? {
            [] | [b'\n', ..] => return None,
            [b'"', ..] => return Some(at),
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
}

/// Takes what follows a backslash, if that stands for a byte.
pub fn escape(rest: &mut &[u8]) -> Option<u8> {
    let (digits, radix, most) = match *rest {
        [b'0'..=b'7', ..] => (*rest, 8, 3),
        [b'x', first, ..] if first.is_ascii_hexdigit() => (&rest[1..], 16, 2),
        _ => {
            let place = b"abfnrtv\\\"/".iter().position(|letter| Some(letter) == rest.first())?;
            *rest = &rest[1..];
            return Some(b"\x07\x08\x0c\n\r\t\x0b\\\"/"[place]);
        }
    };
    let values = digits.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    *rest = &digits[values.clone().count()..];
    Some(values.fold(0, |sum, digit| sum * radix + digit) as u8)
}

/// The text that a string or a command line's value stands for. An unknown escape keeps its
/// backslash, so that `"\."` works as a pattern.
pub fn unescape(mut typed: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(typed.len());
    while let Some(&byte) = typed.split_off_first() {
        match (byte, typed) {
            (b'\\', [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..]) => typed = rest,
            (b'\\', _) => text.push(escape(&mut typed).unwrap_or(byte)),
            _ => text.push(byte),
        }
    }
    text
}
