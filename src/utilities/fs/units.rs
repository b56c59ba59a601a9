//! How `ls`, `du` and `df` write a number of bytes. It is always rounded up.

use crate::shell::utility::Stop;
use crate::utilities::options::{Arguments, invalid, size};
use crate::utilities::{Job, Result};

#[derive(Clone, Copy)]
pub enum Unit<'a> {
    /// Whichever power of this base is shortest.
    Human(u64),
    /// The size of one, and what follows each number.
    Blocks(u64, &'a [u8]),
}

impl<'a> Unit<'a> {
    /// From the last of the options that choose one, of which `si` is the one for powers of 1000.
    pub fn chosen(job: &Job<'_>, args: &Arguments<'a>, own_variable: &str) -> Result<Self> {
        Ok(match args.last_of(&["h", "si", "k", "m", "b", "B"]) {
            Some("h") => Self::Human(1024),
            Some("si") => Self::Human(1000),
            Some("k") => Self::Blocks(1024, b""),
            Some("m") => Self::Blocks(1 << 20, b""),
            Some("b") => Self::Blocks(1, b""),
            Some(option) => Self::parse(args.value(option).unwrap_or_default())?,
            None => {
                let variables = [own_variable, "BLOCK_SIZE", "BLOCKSIZE", "POSIXLY_CORRECT"];
                match variables.iter().find(|name| job.shell.variable(name).is_some()) {
                    Some(name) => return Err(Stop::Unsupported(format!("variable {name}"))),
                    None => Self::Blocks(1024, b""),
                }
            }
        })
    }

    /// A unit without a count, as in `-BM`, is also shown.
    fn parse(word: &'a [u8]) -> Result<Self> {
        let unit = match word {
            [b'0'..=b'9', ..] => size(word).map(|size| Self::Blocks(size, b"")),
            [b'K' | b'M' | b'G' | b'T' | b'P'] => {
                size(&[b"1", word].concat()).map(|size| Self::Blocks(size, word))
            }
            _ => return Err(Stop::Unsupported(format!("block size '{}'", word.escape_ascii()))),
        };
        unit.filter(|unit| !matches!(unit, Self::Blocks(0, _)))
            .ok_or_else(|| invalid("block size", word))
    }

    pub fn spell(self, bytes: u64) -> String {
        match self {
            Self::Human(base) => human(bytes, base),
            Self::Blocks(size, name) => format!("{}{}", bytes.div_ceil(size), name.escape_ascii()),
        }
    }
}

pub fn human(bytes: u64, base: u64) -> String {
    let power = (0..6).find(|&power| bytes.div_ceil(base.pow(power)) < base).unwrap_or(6);
    let letters = if base == 1000 { b"kMGTPE" } else { b"KMGTPE" };
    let Some(unit) = (power as usize).checked_sub(1).map(|at| char::from(letters[at])) else {
        return bytes.to_string();
    };
    match (u128::from(bytes) * 10).div_ceil(base.pow(power).into()) {
        tenths @ ..100 => format!("{}.{}{unit}", tenths / 10, tenths % 10),
        tenths => format!("{}{unit}", tenths.div_ceil(10)),
    }
}
