//! The one option parser of the utilities, in the manner of GNU's `getopt_long`.
//!
//! Values and operands are borrowed from the call. lexopt would copy every word, and it knows
//! neither abbreviated long options nor `-NUM`.
//!
//! A syntax is a string of words, one for each option: `"q|quiet|silent n|lines= color=? #"`.
//! A word gives the option's spellings, of which the first is the name that it is reported under.
//! `=` marks a value and `=?` a value that may be attached. `#` stands for `-NUM`. A leading `+`
//! ends the options at the first operand.

use super::Result;
use crate::shell::utility::Stop;

/// A command line, sorted into options and operands.
pub struct Arguments<'a> {
    /// Names and values in the order typed. An option without a value has an empty one.
    pub options: Vec<(&'static str, &'a [u8])>,
    pub operands: Vec<&'a [u8]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    Value,
    AttachedValue,
}

/// One word of a syntax.
#[derive(Clone, Copy, PartialEq)]
struct Declared {
    name: &'static str,
    takes: Takes,
}

type Words<'w, 'a> = std::slice::Iter<'w, &'a [u8]>;

impl<'a> Arguments<'a> {
    pub fn parse(words: &[&'a [u8]], syntax: &'static str) -> Result<Self> {
        let mut parsed = Self { options: Vec::new(), operands: Vec::new() };
        let mut words = words.iter();
        while let Some(&word) = words.next() {
            match word {
                b"--" => break,
                [b'-', b'-', long @ ..] => parsed.long(long, &mut words, syntax)?,
                [b'-', _, ..] => parsed.shorts(&word[1..], &mut words, syntax)?,
                _ => {
                    parsed.operands.push(word);
                    if syntax.starts_with('+') {
                        break;
                    }
                }
            }
        }
        parsed.operands.extend(words);
        Ok(parsed)
    }

    /// Puts each operand among the options under the name `operand`, for a utility to which their
    /// order matters. The syntax must begin with `+`.
    pub fn parse_in_order(
        mut words: &[&'a [u8]],
        syntax: &'static str,
        operand: &'static str,
    ) -> Result<Self> {
        let mut options = Vec::new();
        while !words.is_empty() {
            let parsed = Self::parse(words, syntax)?;
            let (taken, rest) = words.split_at(words.len() - parsed.operands.len());
            let is_operand =
                |word: &&&[u8]| taken.last() == Some(&&b"--"[..]) || !matches!(word, [b'-', _, ..]);
            let operands;
            (operands, words) = rest.split_at(rest.iter().take_while(is_operand).count());
            options.extend(parsed.options);
            options.extend(operands.iter().map(|word| (operand, *word)));
        }
        Ok(Self { options, operands: Vec::new() })
    }

    fn shorts(
        &mut self,
        mut rest: &'a [u8],
        words: &mut Words<'_, 'a>,
        syntax: &'static str,
    ) -> Result {
        while let [letter, after @ ..] = rest {
            if letter.is_ascii_digit() && syntax.contains('#') {
                let digits;
                (digits, rest) =
                    rest.split_at(rest.iter().take_while(|c| c.is_ascii_digit()).count());
                self.options.push(("#", digits));
                continue;
            }
            let typed = || format!("-{}", letter.escape_ascii());
            let option = find_short(syntax, *letter).ok_or_else(|| unknown(&typed()))?;
            let value = match option.takes {
                Takes::Nothing => {
                    self.options.push((option.name, b""));
                    rest = after;
                    continue;
                }
                Takes::Value if after.is_empty() => {
                    words.next().ok_or_else(|| lacks_value(&typed()))?
                }
                Takes::Value | Takes::AttachedValue => after,
            };
            self.options.push((option.name, value));
            break;
        }
        Ok(())
    }

    fn long(&mut self, word: &'a [u8], words: &mut Words<'_, 'a>, syntax: &'static str) -> Result {
        let (name, attached) = match word.iter().position(|&byte| byte == b'=') {
            Some(equals) => (&word[..equals], Some(&word[equals + 1..])),
            None => (word, None),
        };
        let typed = || format!("--{}", name.escape_ascii());
        let option = find_long(syntax, name).ok_or_else(|| unknown(&typed()))?;
        let value = match (option.takes, attached) {
            (Takes::Nothing, Some(_)) => {
                return Err(unknown(&format!("--{}", word.escape_ascii())));
            }
            (Takes::Value, None) => words.next().ok_or_else(|| lacks_value(&typed()))?,
            (_, attached) => attached.unwrap_or_default(),
        };
        self.options.push((option.name, value));
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    /// The last value of an option.
    pub fn value(&self, name: &str) -> Option<&'a [u8]> {
        self.options.iter().rev().find(|option| option.0 == name).map(|option| option.1)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.options.iter().filter(move |option| option.0 == name).map(|option| option.1)
    }

    /// Which of these options, that override each other, came last.
    pub fn last_of(&self, names: &[&str]) -> Option<&'static str> {
        self.options.iter().rev().map(|option| option.0).find(|name| names.contains(name))
    }

    /// The operands, or `-` where there are none.
    pub fn inputs(&self) -> &[&'a [u8]] {
        if self.operands.is_empty() { &[b"-"] } else { &self.operands }
    }

    /// The byte that ends a line: NUL under `-z`.
    pub fn line_end(&self) -> u8 {
        if self.has("z") { 0 } else { b'\n' }
    }

    /// The last value of an option, read by [`size`]. `what` names it in the complaint.
    pub fn size(&self, name: &str, what: &str) -> Result<Option<u64>> {
        let read = |value| size(value).ok_or_else(|| invalid(what, value));
        self.value(name).map(read).transpose()
    }

    /// Fails unless there are from `least` to `most` operands.
    pub fn expect_operands(&self, least: usize, most: usize) -> Result {
        match self.operands.get(most) {
            Some(extra) => Err(usage(format!("extra operand '{}'", show(extra)))),
            None if self.operands.len() < least => Err(usage("missing operand")),
            None => Ok(()),
        }
    }
}

fn declare(word: &'static str) -> Declared {
    let takes = match word.as_bytes().last() {
        Some(b'=') => Takes::Value,
        Some(b'?') => Takes::AttachedValue,
        _ => Takes::Nothing,
    };
    let end = word.bytes().position(|byte| matches!(byte, b'|' | b'=')).unwrap_or(word.len());
    Declared { name: &word[..end], takes }
}

fn find_short(syntax: &'static str, letter: u8) -> Option<Declared> {
    let bytes = syntax.as_bytes();
    let ends_spelling =
        |at: usize| bytes.get(at).is_none_or(|byte| matches!(byte, b' ' | b'|' | b'='));
    let stands_alone = |&at: &usize| ends_spelling(at + 1) && ends_spelling(at.wrapping_sub(1));
    let at = memchr::memchr_iter(letter, bytes).find(stands_alone)?;
    let start = bytes[..at].iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1);
    let end =
        bytes[at..].iter().position(|&byte| byte == b' ').map_or(bytes.len(), |size| at + size);
    letter.is_ascii_alphanumeric().then(|| declare(&syntax[start..end]))
}

/// The option of this name, or else the only one that begins so.
fn find_long(syntax: &'static str, typed: &[u8]) -> Option<Declared> {
    let mut found = None;
    let mut ambiguous = false;
    for word in syntax.split_ascii_whitespace() {
        for spelling in word.split(['|', '=']).filter(|spelling| spelling.len() > 1) {
            if spelling.as_bytes() == typed {
                return Some(declare(word));
            } else if spelling.as_bytes().starts_with(typed) {
                ambiguous |= found.replace(word).is_some_and(|other| other != word);
            }
        }
    }
    // Every utility has these two, so they are short for nothing else.
    found.filter(|_| !ambiguous && !matches!(typed, b"version" | b"help")).map(declare)
}

fn unknown(option: &str) -> Stop {
    Stop::Unsupported(format!("option {option}"))
}

fn lacks_value(option: &str) -> Stop {
    usage(format!("option {option} requires an argument"))
}

/// A failure that ends the utility with its status for trouble, which is 1 for most.
pub fn usage(message: impl Into<String>) -> Stop {
    Stop::Io(std::io::Error::other(message.into()))
}

pub fn invalid(what: &str, word: &[u8]) -> Stop {
    usage(format!("invalid {what}: '{}'", show(word)))
}

/// A word of the command line, for a message.
pub fn show(word: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(word)
}

/// A whole word as a number of any type.
pub fn number<T: std::str::FromStr>(word: &[u8]) -> Option<T> {
    std::str::from_utf8(word).ok()?.parse().ok()
}

/// A count with an optional unit: `b` is 512, `K` and `KiB` are 1024, `KB` is 1000, and so on.
/// One too large for the type is the largest that it holds.
pub fn size(mut word: &[u8]) -> Option<u64> {
    let count = take_number(&mut word)?;
    let (prefix, base) = match word {
        [] => (0, 1),
        [b'b'] => (0, 512),
        [prefix] | [prefix, b'i', b'B'] => (*prefix, 1024),
        [prefix, b'B'] => (*prefix, 1000),
        _ => return None,
    };
    let power = match prefix {
        0 | b'k' => 1,
        b'm' => 2,
        _ => 1 + b"KMGTPEZY".iter().position(|&known| known == prefix)? as u32,
    };
    Some(count.saturating_mul(u64::saturating_pow(base, power)))
}

/// Takes the decimal number at the start of `rest`. One too large is the largest that fits.
pub fn take_number(rest: &mut &[u8]) -> Option<u64> {
    let digits = rest.split_off(..rest.iter().take_while(|byte| byte.is_ascii_digit()).count())?;
    let add = |sum: u64, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    (!digits.is_empty()).then(|| digits.iter().fold(0, add))
}
