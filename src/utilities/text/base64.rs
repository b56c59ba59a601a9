//! `base64`.

use crate::utilities::input::Source;
use crate::utilities::output::Printer;
use crate::utilities::{Job, Result};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use std::io;

const CODEC: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("d|decode w|wrap= i|ignore-garbage")?;
    args.expect_operands(0, 1)?;
    let width = args.size("w", "wrap size")?.unwrap_or(76) as usize;
    job.each_input(args.inputs(), |job, _, source| match args.has("d") {
        true => decode(source, &mut job.out, args.has("i")),
        false => encode(source, &mut job.out, width),
    })
}

fn encode(source: &mut Source<'_>, out: &mut Printer<'_>, width: usize) -> io::Result<()> {
    let mut held = Vec::new();
    let mut text = String::new();
    let mut column = 0;
    let mut print = |bytes: &[u8], out: &mut Vec<u8>| {
        text.clear();
        CODEC.encode_string(bytes, &mut text);
        let mut rest = text.as_bytes();
        while width > 0
            && let Some(line) = rest.split_off(..width - column)
        {
            out.extend_from_slice(line);
            out.push(b'\n');
            column = 0;
        }
        out.extend_from_slice(rest);
        column += rest.len();
    };
    source.each_chunk(out, |chunk, out| {
        // Pieces this small stay in the nearest cache from one copy to the next.
        for piece in chunk.chunks(6 << 10) {
            held.extend_from_slice(piece);
            let whole = held.len() / 3 * 3;
            print(&held[..whole], &mut out.buffer);
            held.drain(..whole);
        }
        Ok(())
    })?;
    print(&held, &mut out.buffer);
    out.put(if width > 0 && column > 0 { b"\n" } else { b"" })
}

fn decode(source: &mut Source<'_>, out: &mut Printer<'_>, ignores_garbage: bool) -> io::Result<()> {
    let mut held = Vec::new();
    source.each_chunk(out, |chunk, out| {
        match ignores_garbage {
            true => held.extend(chunk.iter().filter(|&&byte| is_digit(byte) || byte == b'=')),
            false => crate::utilities::input::lines(chunk, b'\n')
                .for_each(|line| held.extend_from_slice(line)),
        }
        let whole = held.len() / 4 * 4;
        decode_groups(&held[..whole], &mut out.buffer)?;
        held.drain(..whole);
        Ok(())
    })?;
    decode_groups(&held, &mut out.buffer)
}

/// Padding may end any group, as where encoded texts are joined. What precedes a fault is kept.
fn decode_groups(mut text: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    while !text.is_empty() {
        let length =
            memchr::memchr(b'=', text).map_or(text.len(), |at| text.len().min(at / 4 * 4 + 4));
        let before = out.len();
        if !length.is_multiple_of(4) || CODEC.decode_vec(&text[..length], out).is_err() {
            out.truncate(before);
            let good = text.iter().take_while(|&&byte| is_digit(byte)).count();
            let _ = CODEC.decode_vec(&text[..good - usize::from(good % 4 == 1)], out);
            let hint = if text.get(good) == Some(&b'\r') {
                ": a carriage return (-i skips it)"
            } else {
                ""
            };
            return Err(io::Error::other(format!("invalid input{hint}")));
        }
        text = &text[length..];
    }
    Ok(())
}

fn is_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')
}
