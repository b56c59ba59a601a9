//! `echo` and `printf`.

use super::declare::target_named;
use super::flags::Flags;
use super::format::Directive;
use super::{Outcome, Words, failed, misused};
use crate::shell::characters;
use crate::shell::expand::{Purpose, quote};
use crate::shell::state::options::Options;
use crate::shell::state::value::{MAX_LENGTH, plain_integer};
use crate::shell::state::{Shell, show};
use crate::shell::syntax::escapes::{self, Dialect};

pub fn echo(shell: &mut Shell, mut words: Words<'_>) -> Outcome {
    let mut newline = true;
    let mut decodes = shell.state.options.has(Options::XPG_ECHO);
    while let [[b'-', letters @ ..], rest @ ..] = words
        && !letters.is_empty()
        && letters.iter().all(|letter| b"neE".contains(letter))
    {
        newline &= !letters.contains(&b'n');
        decodes = letters
            .iter()
            .rfind(|&&letter| letter != b'n')
            .map_or(decodes, |&letter| letter == b'e');
        words = rest;
    }
    let mut line = shell.buffer(Purpose::Text);
    for (index, word) in words.iter().enumerate() {
        if index > 0 {
            line.bytes.push(b' ');
        }
        if !decodes {
            line.bytes.extend_from_slice(word);
        } else if !escapes::decode(word, Dialect::Echo, &mut line.bytes) {
            newline = false;
            break;
        }
    }
    if newline {
        line.bytes.push(b'\n');
    }
    shell.write(1, &line.bytes)?;
    shell.recycle(line);
    Ok(0)
}

pub fn printf(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "v:")?;
    let [format, arguments @ ..] = flags.operands else { return misused("it needs a format") };
    let mut text = shell.buffer(Purpose::Text);
    let mut printer = Printer { shell, arguments, out: &mut text.bytes, status: 0 };
    let printed = printer.print_all(format);
    let status = printer.status;
    match flags.value(b'v') {
        Some(name) => {
            let target = target_named(shell, name)
                .or_else(|_| misused(format!("`{}` is not a valid name", show(name))))?;
            let length = memchr::memchr(0, &text.bytes).unwrap_or(text.bytes.len());
            shell.set_target(target, &text.bytes[..length])?;
        }
        None => shell.write(1, &text.bytes)?,
    }
    shell.recycle(text);
    printed.map(|()| status)
}

struct Printer<'a> {
    shell: &'a Shell,
    arguments: Words<'a>,
    out: &'a mut Vec<u8>,
    status: u8,
}

impl<'a> Printer<'a> {
    /// The format is used again as long as it takes arguments and some are left.
    fn print_all(&mut self, format: &[u8]) -> Outcome<()> {
        loop {
            let left = self.arguments.len();
            if !self.print(format)? || self.arguments.is_empty() || self.arguments.len() == left {
                return Ok(());
            }
        }
    }

    /// Gives `false` if `\c` has ended all output.
    fn print(&mut self, mut format: &[u8]) -> Outcome<bool> {
        while let Some(&byte) = format.split_off_first() {
            match byte {
                b'\\' => format = escapes::decode_one(format, Dialect::Format, self.out),
                b'%' => {
                    let directive = Directive::parse(&mut format, || self.signed());
                    if self.out.len() + directive.width.max(directive.precision.unwrap_or(0))
                        > MAX_LENGTH
                    {
                        return failed(format!(
                            "its output exceeds the limit of {MAX_LENGTH} bytes"
                        ));
                    } else if !self.convert(&directive, &mut format)? {
                        return Ok(false);
                    }
                }
                _ => self.out.push(byte),
            }
        }
        Ok(true)
    }

    fn convert(&mut self, directive: &Directive, format: &mut &[u8]) -> Outcome<bool> {
        match directive.conversion {
            b's' => directive.text(self.next(), self.out),
            b'd' | b'i' => directive.signed(self.signed(), self.out),
            b'o' | b'u' | b'x' | b'X' => directive.unsigned(self.unsigned(), self.out),
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => directive.float(self.float(), self.out),
            b'c' => directive.text(&[self.next().first().copied().unwrap_or(0)], self.out),
            b'q' => directive.text(&quote::with_backslashes(self.next()), self.out),
            b'%' if directive.is_bare() => self.out.push(b'%'),
            b'b' => {
                let mut decoded = Vec::new();
                let goes_on = escapes::decode(self.next(), Dialect::Argument, &mut decoded);
                directive.text(&decoded, self.out);
                return Ok(goes_on);
            }
            b'(' if let Some(end) = format.windows(2).position(|pair| pair == b")T") => {
                let seconds = if self.arguments.is_empty() { -1 } else { self.signed() };
                let zone = self.shell.exported_text(b"TZ");
                let time = self.shell.run.userland.time(
                    &format[..end],
                    Some(seconds).filter(|seconds| !matches!(seconds, -1 | -2)),
                    zone.as_deref(),
                );
                directive.text(&time, self.out);
                *format = &format[end + 2..];
            }
            0 => return failed("the format ends in the middle of a directive"),
            other => return failed(format!("`%{}` is not a directive", other.escape_ascii())),
        }
        Ok(true)
    }

    fn next(&mut self) -> &'a [u8] {
        self.arguments.split_off_first().copied().unwrap_or_default()
    }

    fn complain(&mut self, word: &[u8], problem: &str) {
        self.shell.warn(format_args!("printf: `{}` {problem}", show(word)));
        self.status = 1;
    }

    fn signed(&mut self) -> i64 {
        let word = self.next();
        plain_integer(word)
            .unwrap_or_else(|| self.integer(word, i64::MIN.into(), i64::MAX.into()) as i64)
    }

    fn unsigned(&mut self) -> u64 {
        let word = self.next();
        self.integer(word, -i128::from(u64::MAX), u64::MAX.into()) as u64
    }

    /// As C reads it, or the code of the character after a quote.
    fn integer(&mut self, word: &[u8], lowest: i128, highest: i128) -> i128 {
        let (negative, unsigned) = match word.trim_ascii_start() {
            [] => return 0,
            [b'\'' | b'"'] => return 0,
            [b'\'' | b'"', rest @ ..] => {
                let (code, length) = characters::first(rest, self.shell.variables.is_utf8());
                return if length == 1 { rest[0].into() } else { code.into() };
            }
            [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
            rest => (false, rest),
        };
        let (radix, digits) = match unsigned {
            [b'0', b'x' | b'X', digits @ ..] => (16, digits),
            [b'0', ..] => (8, unsigned),
            _ => (10, unsigned),
        };
        let values = digits.iter().map_while(|&digit| char::from(digit).to_digit(radix));
        let (size, count) = values.fold((0i128, 0), |(sum, count), digit| {
            (sum.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
        });
        let value = if negative { -size } else { size };
        if count == 0 || count < digits.len() {
            self.complain(word, "is not a number");
        } else if !(lowest..=highest).contains(&value) {
            self.complain(word, "is out of range");
        }
        if value < lowest && lowest < i64::MIN.into() {
            highest
        } else {
            value.clamp(lowest, highest)
        }
    }

    fn float(&mut self) -> f64 {
        let word = self.next();
        let parse = |text: &[u8]| str::from_utf8(text.trim_ascii_start()).ok()?.parse().ok();
        if let Some(value) = parse(word) {
            return value;
        } else if matches!(word, [] | [b'\'' | b'"', ..] | [b'0', b'x' | b'X', ..]) {
            return self.integer(word, -i128::MAX, i128::MAX) as f64;
        }
        self.complain(word, "is not a number");
        (1..word.len().min(64)).rev().find_map(|length| parse(&word[..length])).unwrap_or(0.0)
    }
}
