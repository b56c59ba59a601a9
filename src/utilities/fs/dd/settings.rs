//! The operands of `dd`.

use crate::shell::utility::Stop;
use crate::utilities::Result;
use crate::utilities::options::{invalid, show, size, usage};

const CONVERSIONS: &str = "notrunc nocreat excl sync fsync fdatasync lcase ucase noerror";
const INPUT_FLAGS: &str = "fullblock count_bytes skip_bytes";
const OUTPUT_FLAGS: &str = "append seek_bytes sync dsync";

/// A number of blocks, or of bytes.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub number: u64,
    pub is_bytes: bool,
}

#[derive(Default)]
pub struct Settings<'a> {
    pub input: Option<&'a [u8]>,
    pub output: Option<&'a [u8]>,
    pub input_block: u64,
    pub output_block: u64,
    /// What is read is gathered into whole blocks of output.
    pub reblocks: bool,
    pub count: Option<Amount>,
    pub skip: Amount,
    pub seek: Amount,
    pub status: &'a [u8],
    /// The words of `conv`, `iflag` and `oflag`, each with that key.
    words: Vec<(&'a [u8], &'a [u8])>,
}

impl Amount {
    /// Factors with `x` between them. A `B` in it makes it count bytes.
    fn parse(word: &[u8]) -> Result<Self> {
        let factor = |text: &[u8]| match text.trim_ascii_start() {
            [digits @ .., b'0'..=b'9', b'c' | b'B'] => {
                size(&text.trim_ascii_start()[..=digits.len()])
            }
            [digits @ .., b'w'] => size(digits)?.checked_mul(2),
            text => size(text),
        };
        let mut factors = word.split(|&byte| byte == b'x');
        let product = factors.try_fold(1, |product: u64, text| product.checked_mul(factor(text)?));
        let number = product.filter(|&product| i64::try_from(product).is_ok());
        let number = number.ok_or_else(|| invalid("number", word))?;
        Ok(Self { number, is_bytes: word.contains(&b'B') })
    }

    pub fn bytes(self, block: u64) -> u64 {
        if self.is_bytes { self.number } else { self.number.saturating_mul(block) }
    }
}

impl<'a> Settings<'a> {
    pub fn parse(operands: &[&'a [u8]]) -> Result<Self> {
        let mut settings = Self { input_block: 512, output_block: 512, ..Self::default() };
        let mut both_blocks = None;
        for operand in operands {
            let equals =
                memchr::memchr(b'=', operand).ok_or_else(|| invalid("operand", operand))?;
            let key = &operand[..equals];
            let value = &operand[equals + 1..];
            match key {
                b"if" => settings.input = Some(value),
                b"of" => settings.output = Some(value),
                b"bs" => both_blocks = Some(block_size(value)?),
                b"ibs" => settings.input_block = block_size(value)?,
                b"obs" => settings.output_block = block_size(value)?,
                b"count" => settings.count = Some(Amount::parse(value)?),
                b"skip" | b"iseek" => settings.skip = Amount::parse(value)?,
                b"seek" | b"oseek" => settings.seek = Amount::parse(value)?,
                b"status" if matches!(value, b"none" | b"noxfer" | b"progress") => {
                    settings.status = value;
                }
                b"conv" => settings.add_words(key, value, CONVERSIONS)?,
                b"iflag" => settings.add_words(key, value, INPUT_FLAGS)?,
                b"oflag" => settings.add_words(key, value, OUTPUT_FLAGS)?,
                b"cbs" => return Err(Stop::Unsupported("operand cbs".into())),
                _ => return Err(invalid("operand", operand)),
            }
        }
        if let Some(block) = both_blocks {
            settings.input_block = block;
            settings.output_block = block;
        }
        settings.reblocks =
            both_blocks.is_none() || settings.has("conv", "lcase") || settings.has("conv", "ucase");
        settings.skip.is_bytes |= settings.has("iflag", "skip_bytes");
        settings.seek.is_bytes |= settings.has("oflag", "seek_bytes");
        let counts_bytes = settings.has("iflag", "count_bytes");
        settings.count.iter_mut().for_each(|count| count.is_bytes |= counts_bytes);
        for [one, other] in [["lcase", "ucase"], ["excl", "nocreat"]] {
            if settings.has("conv", one) && settings.has("conv", other) {
                return Err(usage(format!("{one} and {other} exclude each other")));
            }
        }
        Ok(settings)
    }

    fn add_words(&mut self, key: &'a [u8], list: &'a [u8], known: &str) -> Result {
        for word in list.split(|&byte| byte == b',') {
            if !known.split(' ').any(|name| name.as_bytes() == word) {
                return Err(Stop::Unsupported(format!("operand {}={}", show(key), show(word))));
            }
            self.words.push((key, word));
        }
        Ok(())
    }

    pub fn has(&self, key: &str, word: &str) -> bool {
        self.words.contains(&(key.as_bytes(), word.as_bytes()))
    }
}

fn block_size(word: &[u8]) -> Result<u64> {
    Some(Amount::parse(word)?.number).filter(|&size| size > 0).ok_or_else(|| invalid("size", word))
}
