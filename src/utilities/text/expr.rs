//! `expr`. Integers have 128 bits; a larger one is handed over.

use crate::shell::characters;
use crate::shell::utility::Stop;
use crate::utilities::options::{number, show, usage};
use crate::utilities::regex::{Flags, Regex};
use crate::utilities::{Job, Result};

const MAX_DEPTH: usize = 200;

/// From the loosest binding to the tightest.
const LEVELS: [&str; 6] = ["|", "&", "< <= = == != >= >", "+ -", "* / %", ":"];

type Value = Vec<u8>;

pub fn run(job: &mut Job<'_>) -> Result {
    let words = match job.args {
        [] | [b"--"] => return Err(usage("missing operand")),
        [option @ (b"--help" | b"--version")] => {
            return Err(Stop::Unsupported(format!("option {}", show(option))));
        }
        [b"--", words @ ..] | words => words,
    };
    let mut evaluator = Evaluator { job, rest: words, depth: 0, is_live: true };
    let value = evaluator.binary(0)?;
    if let Some(extra) = evaluator.rest.first() {
        return Err(usage(format!("syntax error: unexpected argument '{}'", show(extra))));
    }
    job.status = is_null(&value).into();
    Ok(job.out.line(&value, b'\n')?)
}

fn is_null(value: &[u8]) -> bool {
    value.is_empty() || is_integer(value) && value.iter().all(|byte| b"-0".contains(byte))
}

fn is_integer(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

fn integer(value: &[u8]) -> Result<i128> {
    if is_integer(value) {
        number(value).ok_or_else(too_large)
    } else {
        Err(usage("non-integer argument"))
    }
}

fn too_large() -> Stop {
    Stop::Unsupported("integer of more than 128 bits".into())
}

fn text(number: impl ToString) -> Value {
    number.to_string().into_bytes()
}

struct Evaluator<'j, 'a> {
    job: &'j Job<'a>,
    rest: &'a [&'a [u8]],
    depth: usize,
    /// False on a side of `|` or `&` that cannot matter: it is read but not computed.
    is_live: bool,
}

impl<'a> Evaluator<'_, 'a> {
    /// Reads operands joined by operators that bind at least as tightly as `LEVELS[least]`.
    fn binary(&mut self, least: usize) -> Result<Value> {
        let mut left = self.operand()?;
        while let [operator, rest @ ..] = self.rest
            && let Some(level) = (least..LEVELS.len())
                .find(|&level| LEVELS[level].split(' ').any(|known| known.as_bytes() == *operator))
        {
            let was_live = self.is_live;
            self.rest = rest;
            self.is_live &= level > 1 || is_null(&left) == (level == 0);
            let right = self.binary(level + 1)?;
            self.is_live = was_live;
            left = match level {
                _ if !was_live => left,
                0 => [left, right].into_iter().find(|value| !is_null(value)).unwrap_or(text(0)),
                1 if is_null(&left) || is_null(&right) => text(0),
                1 => left,
                2 => text(u8::from(self.compare(&left, operator, &right)?)),
                3 | 4 => text(compute(integer(&left)?, operator[0], integer(&right)?)?),
                _ => self.matched(&left, &right)?,
            };
        }
        Ok(left)
    }

    fn word(&mut self) -> Result<&'a [u8]> {
        let last = || show(self.job.args.last().copied().unwrap_or_default());
        self.rest
            .split_off_first()
            .copied()
            .ok_or_else(|| usage(format!("syntax error: missing argument after '{}'", last())))
    }

    fn operand(&mut self) -> Result<Value> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(usage(format!(
                "the expression is nested deeper than the limit of {MAX_DEPTH}"
            )));
        }
        let value = match self.word()? {
            b"+" => self.word()?.into(),
            b"(" => match (self.binary(0)?, self.rest.split_off_first()) {
                (value, Some(&b")")) => value,
                _ => return Err(usage("syntax error: expecting ')'")),
            },
            b")" => return Err(usage("syntax error: unexpected ')'")),
            b"length" => text(characters::count(&self.operand()?, self.job.is_utf8()?)),
            b"match" => {
                let subject = self.operand()?;
                let pattern = self.operand()?;
                if self.is_live { self.matched(&subject, &pattern)? } else { subject }
            }
            b"index" => {
                let subject = self.operand()?;
                let wanted = self.operand()?;
                let utf8 = self.job.is_utf8()?;
                let is_wanted =
                    |character| characters::split(&wanted, utf8).any(|one| one == character);
                text(
                    characters::split(&subject, utf8)
                        .position(is_wanted)
                        .map_or(0, |index| index + 1),
                )
            }
            b"substr" => {
                let subject = self.operand()?;
                let [start, length] =
                    [self.operand()?, self.operand()?].map(|word| number::<usize>(&word));
                let skipped = start.and_then(|start| start.checked_sub(1)).unwrap_or(usize::MAX);
                let taken = characters::split(&subject, self.job.is_utf8()?)
                    .skip(skipped)
                    .take(length.unwrap_or(0));
                taken.flatten().copied().collect()
            }
            word => word.into(),
        };
        self.depth -= 1;
        Ok(value)
    }

    fn compare(&self, left: &[u8], operator: &[u8], right: &[u8]) -> Result<bool> {
        let order = if is_integer(left) && is_integer(right) {
            integer(left)?.cmp(&integer(right)?)
        } else {
            if b"<>".contains(&operator[0]) {
                self.job.require_c_locale("LC_COLLATE")?;
            }
            left.cmp(right)
        };
        Ok(match operator {
            b"<" => order.is_lt(),
            b"<=" => order.is_le(),
            b"!=" => order.is_ne(),
            b">=" => order.is_ge(),
            b">" => order.is_gt(),
            _ => order.is_eq(),
        })
    }

    /// What the first group matches, or else the length of the match.
    fn matched(&self, subject: &[u8], pattern: &[u8]) -> Result<Value> {
        let utf8 = self.job.is_utf8()?;
        let regex = Regex::new(pattern, Flags { utf8, ..Flags::default() }).map_err(usage)?;
        let mut matcher = regex.matcher();
        let found = matcher.find(subject, 0)?.filter(|found| found.start == 0);
        Ok(match regex.groups() {
            0 => text(found.map_or(0, |found| characters::count(&subject[found], utf8))),
            _ => subject[found.and(matcher.group(1)).unwrap_or_default()].into(),
        })
    }
}

fn compute(left: i128, operator: u8, right: i128) -> Result<i128> {
    let result = match operator {
        b'+' => left.checked_add(right),
        b'-' => left.checked_sub(right),
        b'*' => left.checked_mul(right),
        _ if right == 0 => return Err(usage("division by zero")),
        b'/' => left.checked_div(right),
        _ => left.checked_rem(right),
    };
    result.ok_or_else(too_large)
}
