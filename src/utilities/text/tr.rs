//! `tr`. As in GNU's, a character is a byte in every locale.

use crate::shell::characters;
use crate::utilities::options::{invalid, show, usage};
use crate::utilities::parallel::{self, GO_ON, Stateless};
use crate::utilities::regex::enclosed;
use crate::utilities::{Job, Result};

type Members = [bool; 256];

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("+ d|delete s|squeeze-repeats c|C|complement t|truncate-set1")?;
    let deletes = args.has("d");
    let squeezes = args.has("s");
    args.expect_operands(
        if deletes == squeezes { 2 } else { 1 },
        if deletes && !squeezes { 1 } else { 2 },
    )?;
    let mut from = expand(args.operands[0], None)?;
    if args.has("c") {
        let listed = members(&from);
        from = (0..=255).filter(|&byte| !listed[byte as usize]).collect();
    }
    let to = args.operands.get(1).map(|set| expand(set, Some(from.len()))).transpose()?;
    let change = match &to {
        _ if deletes => Change::delete(&from),
        Some(to) if args.has("t") => Change::translate(&from[..from.len().min(to.len())], to)?,
        Some(to) => Change::translate(&from, to)?,
        None => Change::Shift(Vec::new()),
    };
    let mut source = job.stdin()?;
    if !squeezes {
        return Ok(parallel::filter(&mut source, &mut job.out, None, &|block, out| {
            change.apply(block, out)
        })?);
    }
    let squeezed = members(to.as_ref().unwrap_or(&from));
    let mut last = None;
    let work = |block: &[u8], made: &mut Vec<u8>| {
        made.clear();
        change.apply(block, made);
        let mut before = made.first().map_or(0, |first| !first);
        keep(made, |byte| {
            (std::mem::replace(&mut before, byte) != byte) | !squeezed[byte as usize]
        });
    };
    Ok(parallel::scan(
        &mut source,
        &mut job.out,
        None,
        &mut Stateless(&work),
        &mut |_, made, out| {
            let repeats =
                made.first().is_some_and(|&first| Some(first) == last && squeezed[first as usize]);
            last = made.last().copied().or(last);
            out.put(&made[usize::from(repeats)..]).and(GO_ON)
        },
    )?)
}

enum Change {
    /// Few ranges move, each as a whole, which vector instructions can do.
    Shift(Vec<Shift>),
    Map(Box<[u8; 256]>),
    DeleteOne(u8),
    Delete(Box<Members>),
}

#[derive(Clone, Copy)]
struct Shift {
    low: u8,
    extent: u8,
    by: u8,
}

impl Change {
    fn delete(set: &[u8]) -> Self {
        match set {
            &[byte] => Self::DeleteOne(byte),
            _ => Self::Delete(members(set).into()),
        }
    }

    fn translate(from: &[u8], to: &[u8]) -> Result<Self> {
        if to.is_empty() && !from.is_empty() {
            return Err(usage("when not truncating set1, string2 must be non-empty"));
        }
        let mut map = std::array::from_fn(|byte| byte as u8);
        for (index, &byte) in from.iter().enumerate() {
            map[byte as usize] = to[index.min(to.len() - 1)];
        }
        let mut shifts = Vec::<Shift>::new();
        for (byte, to) in (0..=255u8).zip(map).filter(|(byte, to)| byte != to) {
            let by = to.wrapping_sub(byte);
            match &mut shifts[..] {
                [.., last] if last.by == by && last.low + last.extent + 1 == byte => {
                    last.extent += 1
                }
                [_, _, _, _] => return Ok(Self::Map(map.into())),
                _ => shifts.push(Shift { low: byte, extent: 0, by }),
            }
        }
        Ok(Self::Shift(shifts))
    }

    /// `out` is empty.
    fn apply(&self, block: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Shift(shifts) => {
                out.extend_from_slice(block);
                for &Shift { low, extent, by } in shifts {
                    for (made, byte) in out.iter_mut().zip(block) {
                        *made = made.wrapping_add(if byte.wrapping_sub(low) <= extent {
                            by
                        } else {
                            0
                        });
                    }
                }
            }
            Self::Map(map) => out.extend(block.iter().map(|&byte| map[byte as usize])),
            Self::DeleteOne(byte) if super::count_of(*byte, block) < block.len() as u64 / 16 => {
                crate::utilities::input::lines(block, *byte)
                    .for_each(|part| out.extend_from_slice(part));
            }
            Self::DeleteOne(deleted) => {
                out.extend_from_slice(block);
                keep(out, |byte| byte != *deleted);
            }
            Self::Delete(deleted) => {
                out.extend_from_slice(block);
                keep(out, |byte| !deleted[byte as usize]);
            }
        }
    }
}

/// Like `retain`, but without a branch that text would mispredict.
#[inline]
fn keep(bytes: &mut Vec<u8>, mut is_kept: impl FnMut(u8) -> bool) {
    let mut kept = 0;
    let slice = &mut bytes[..];
    for index in 0..slice.len() {
        let byte = slice[index];
        slice[kept] = byte;
        kept += usize::from(is_kept(byte));
    }
    bytes.truncate(kept);
}

fn members(set: &[u8]) -> Members {
    let mut members = [false; 256];
    set.iter().for_each(|&byte| members[byte as usize] = true);
    members
}

/// The bytes of a set in order. `[c*]` fills the second set up to the length of the first.
fn expand(mut rest: &[u8], fill_to: Option<usize>) -> Result<Vec<u8>> {
    let mut set = Vec::new();
    let mut filler = None;
    while !rest.is_empty() {
        if let Some(name) = enclosed(&mut rest, b':').ok().flatten() {
            let test = characters::class(name).ok_or_else(|| invalid("character class", name))?;
            set.extend((0..128u8).filter(|&byte| test(byte.into())));
        } else if let Some(mut name) = enclosed(&mut rest, b'=').ok().flatten() {
            set.extend(take_byte(&mut name));
        } else if let Some((byte, count)) = take_repeat(&mut rest)? {
            match count {
                0 if fill_to.is_none() => {
                    return Err(usage("the [c*] repeat construct may not appear in string1"));
                }
                0 => filler = Some((set.len(), byte)),
                // No more of the second set than that can be used.
                _ => set.resize(set.len() + count.min(fill_to.unwrap_or(1 << 16)).max(1), byte),
            }
        } else {
            let range = rest;
            let low = take_byte(&mut rest).unwrap_or_default();
            let mut high = low;
            if let [b'-', _, ..] = rest {
                rest = &rest[1..];
                high = take_byte(&mut rest).unwrap_or_default();
            }
            if high < low {
                let range = show(&range[..range.len() - rest.len()]);
                return Err(usage(format!(
                    "range-endpoints of '{range}' are in reverse collating sequence order"
                )));
            }
            set.extend(low..=high);
        }
    }
    if let (Some((at, byte)), Some(length)) = (filler, fill_to) {
        set.splice(at..at, std::iter::repeat_n(byte, length.saturating_sub(set.len())));
    }
    Ok(set)
}

fn take_byte(rest: &mut &[u8]) -> Option<u8> {
    let byte = *rest.split_off_first()?;
    if byte != b'\\' || rest.is_empty() {
        return Some(byte);
    }
    let most = if rest[0] < b'4' { 3 } else { 2 };
    let length = rest.iter().take(most).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
    match rest.split_off(..length.max(1))? {
        &[letter] if length == 0 => super::control(letter).or(Some(letter)),
        digits => Some(digits.iter().fold(0, |value, digit| value * 8 + (digit - b'0'))),
    }
}

/// Takes `[c*N]`, in which a count with a leading zero is octal.
fn take_repeat(rest: &mut &[u8]) -> Result<Option<(u8, usize)>> {
    let Some(mut inside) = rest.strip_prefix(b"[") else { return Ok(None) };
    let (Some(byte), [b'*', inside @ ..]) = (take_byte(&mut inside), inside) else {
        return Ok(None);
    };
    let Some(length) = inside.iter().position(|&byte| byte == b']') else { return Ok(None) };
    let digits = &inside[..length];
    let radix = if digits.starts_with(b"0") { 8 } else { 10 };
    let count = usize::from_str_radix(&format!("0{}", show(digits)), radix)
        .map_err(|_| invalid("repeat count", digits))?;
    *rest = &inside[length + 1..];
    Ok(Some((byte, count)))
}
