//! Parses words against rows of the flag table. It does no I/O.

use super::table::{Flag, Takes};
use crate::error::{Error, Result};
use crate::runtime::parse_bool;
use lexopt::{Arg, Parser};
use std::ffi::{OsStr, OsString};
use std::str::FromStr;

/// These mean the `--ivk-` flag of that name, unless the command has one of its own.
const PLAIN_SPELLINGS: [&str; 6] = ["dry-run", "force", "watch", "jobs", "yes", "keep-going"];

/// What the user gave to a subcommand.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Arguments {
    /// By long name, in the order given. A switch's value is `true` or `false`.
    pub flags: Vec<(String, OsString)>,
    pub operands: Vec<OsString>,
    /// How many of the operands came before `--`, if there was one.
    pub dashes_at: Option<usize>,
}

impl Arguments {
    pub fn values(&self, long: &str) -> impl DoubleEndedIterator<Item = &OsStr> {
        self.flags.iter().filter(move |(name, _)| name == long).map(|(_, value)| value.as_os_str())
    }

    /// The last value given.
    pub fn value(&self, long: &str) -> Option<&OsStr> {
        self.values(long).next_back()
    }

    pub fn text(&self, long: &str) -> Option<String> {
        self.value(long).map(|value| value.to_string_lossy().into())
    }

    /// `expected` completes "expected …", such as `a whole number`.
    pub fn parsed<T: FromStr>(&self, long: &str, expected: &str) -> Result<Option<T>> {
        let parse = |value: &OsStr| {
            value
                .to_str()
                .and_then(|text| text.parse().ok())
                .ok_or_else(|| invalid(long, value, expected))
        };
        self.value(long).map(parse).transpose()
    }

    pub fn switch(&self, long: &str) -> Option<bool> {
        self.value(long).map(|value| value == "true")
    }

    pub fn is_on(&self, long: &str) -> bool {
        self.switch(long) == Some(true)
    }
}

fn invalid(long: &str, value: &OsStr, expected: &str) -> Error {
    Error::new(format!(
        "invalid value `{}` for flag `--{long}`: expected {expected}",
        value.display()
    ))
}

/// What to make of a flag that is in no row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unknown {
    Refuse,
    SkipAsSwitch,
    SkipWithValue,
    /// Read no further than it, or than any other fault.
    Stop,
}

pub struct Reader {
    parser: Parser,
    pub arguments: Arguments,
}

impl Reader {
    /// Adds to `arguments`, which holds what came before these words.
    pub fn new(words: impl IntoIterator<Item = OsString>, arguments: Arguments) -> Self {
        Self { parser: Parser::from_args(words), arguments }
    }

    /// Reads the operands of a subcommand that got its words untouched.
    pub fn over(given: &Arguments) -> Self {
        let before = Arguments { flags: given.flags.clone(), ..Arguments::default() };
        Self::new(given.operands.clone(), before)
    }

    /// The word after an operand.
    pub fn peek(&mut self) -> Option<OsString> {
        Some(self.parser.try_raw_args()?.peek()?.into())
    }

    /// All the words after an operand. They stay unread.
    pub fn remaining(&mut self) -> Vec<OsString> {
        self.parser.try_raw_args().map_or(Vec::new(), |rest| rest.as_slice().into())
    }

    /// Reads flags up to the next operand, and gives that. The first row that fits a flag wins.
    pub fn next_operand(
        &mut self,
        rows: &[&[Flag<'_>]],
        unknown: Unknown,
    ) -> Result<Option<OsString>> {
        let flags = || rows.iter().copied().flatten();
        let mut after_switch = false;
        loop {
            if self.parser.try_raw_args().is_some_and(|rest| rest.peek() == Some("--".as_ref())) {
                self.arguments.dashes_at.get_or_insert(self.arguments.operands.len());
            }
            let found = match self.parser.next() {
                Ok(None) => return Ok(None),
                Ok(Some(Arg::Value(operand))) => return Ok(Some(operand)),
                Ok(Some(Arg::Long(long))) => {
                    // Only some readings of a line take it for ours before the command is known.
                    let may_be_ours = matches!(unknown, Unknown::Refuse | Unknown::SkipWithValue)
                        && PLAIN_SPELLINGS.contains(&long);
                    let ours = || flags().find(|flag| flag.long.strip_prefix("ivk-") == Some(long));
                    let named = flags().find(|flag| flag.long == long);
                    named
                        .or_else(|| ours().filter(|_| may_be_ours))
                        .ok_or_else(|| format!("--{long}"))
                }
                Ok(Some(Arg::Short(letter))) => flags()
                    .find(|flag| flag.short == Some(letter))
                    .ok_or_else(|| format!("-{letter}")),
                Err(lexopt::Error::UnexpectedValue { value, .. }) => {
                    if after_switch {
                        self.set_switch(&value)?;
                    }
                    continue;
                }
                Err(error) => return Err(Error::new(error.to_string())),
            };
            after_switch = found.as_ref().is_ok_and(|flag| flag.takes == Takes::Nothing);
            match (found, unknown) {
                (Ok(flag), _) => self.read_value(flag)?,
                (Err(_), Unknown::SkipAsSwitch) => {}
                (Err(_), Unknown::SkipWithValue) => drop(self.parser.value()),
                (Err(typed), Unknown::Refuse | Unknown::Stop) => {
                    return Err(unknown_flag(&typed, flags()));
                }
            }
        }
    }

    pub fn finish(mut self, rows: &[&[Flag<'_>]], unknown: Unknown) -> Result<Arguments> {
        loop {
            match self.next_operand(rows, unknown) {
                Ok(Some(operand)) => self.arguments.operands.push(operand),
                Err(error) if unknown != Unknown::Stop => return Err(error),
                _ => return Ok(self.arguments),
            }
        }
    }

    /// Takes the remaining words as operands, untouched.
    pub fn finish_raw(mut self) -> Arguments {
        self.arguments.operands.extend(self.parser.try_raw_args().into_iter().flatten());
        self.arguments
    }

    fn read_value(&mut self, flag: &Flag<'_>) -> Result<()> {
        let missing = |_| Error::new(format!("flag `--{}` needs a value", flag.long));
        let value = match flag.takes {
            Takes::Nothing => "true".into(),
            _ => self.parser.value().map_err(missing)?,
        };
        if let Takes::OneOf(_, choices) = flag.takes
            && !choices.iter().any(|choice| value == *choice)
        {
            let error = invalid(flag.long, &value, &format!("one of {}", choices.join(", ")));
            return Err(error.suggest(&value.to_string_lossy(), choices.iter().copied()));
        }
        self.arguments.flags.push((flag.long.into(), value));
        Ok(())
    }

    fn set_switch(&mut self, value: &OsStr) -> Result<()> {
        if let Some((long, setting)) = self.arguments.flags.last_mut() {
            *setting = parse_bool(value)
                .ok_or_else(|| invalid(long, value, "true or false"))?
                .to_string()
                .into();
        }
        Ok(())
    }
}

fn unknown_flag<'a>(typed: &str, known: impl Iterator<Item = &'a Flag<'a>>) -> Error {
    let error = Error::new(format!("unknown flag `{typed}`"));
    if typed.as_bytes().get(1).is_some_and(u8::is_ascii_digit) {
        return error.hint("put `--` before a negative number");
    }
    let longs: Vec<_> = known.map(|flag| format!("--{}", flag.long)).collect();
    let prefixed = typed.replacen("--", "--ivk-", 1);
    let typed = if longs.contains(&prefixed) { &prefixed } else { typed };
    error.suggest(typed, longs.iter().map(String::as_str))
}
