//! The content of one member of a zip file.

use super::directory::{Entry, LOCAL_HEADER, little, malformed};
use crate::utilities::archive::compression::{Decoder, Format};
use flate2::CrcReader;
use std::io::{self, BufRead, Read, Seek};

pub const STORED: u16 = 0;
const DEFLATE: u16 = 8;
const DEFLATE_64: u16 = 9;
const BZIP2: u16 = 12;
const LZMA: u16 = 14;
const ZSTD: u16 = 93;
const XZ: u16 = 95;

/// Fails at the end unless the checksum is right.
pub struct Checked<'c> {
    content: CrcReader<Box<dyn Read + 'c>>,
    checksum: u32,
}

pub fn is_supported(entry: &Entry) -> bool {
    matches!(entry.method, STORED | DEFLATE | DEFLATE_64 | BZIP2 | LZMA | ZSTD | XZ)
}

pub fn open<'c>(file: &'c mut (impl BufRead + Seek), entry: &Entry) -> io::Result<Checked<'c>> {
    // Relative, so that what is buffered stays.
    let here = file.stream_position()?;
    file.seek_relative(entry.start.wrapping_sub(here).cast_signed())?;
    let mut header = [0; 30];
    file.read_exact(&mut header)?;
    let skipped = little(&header[26..28]) + little(&header[28..30]);
    let end = entry.start + header.len() as u64 + skipped + entry.stored_size;
    if !header.starts_with(LOCAL_HEADER) || end > entry.limit {
        return Err(malformed("its header is damaged, or it overlaps the next member"));
    }
    file.seek_relative(skipped.cast_signed())?;
    let mut stored = file.take(entry.stored_size);
    let content: Box<dyn Read> = match entry.method {
        _ if entry.stored_size == 0 => Box::new(stored),
        STORED => Box::new(stored),
        DEFLATE => Box::new(flate2::bufread::DeflateDecoder::new(stored)),
        DEFLATE_64 => Box::new(deflate64::Deflate64Decoder::with_buffer(stored)),
        BZIP2 => Box::new(Decoder::new(Format::Bzip2, stored)?),
        ZSTD => Box::new(Decoder::new(Format::Zstd, stored)?),
        XZ => Box::new(Decoder::new(Format::Xz, stored)?),
        LZMA => {
            // A version and a length come before the properties. The .lzma format has the size after them.
            let mut head = [0; 9];
            stored.read_exact(&mut head)?;
            let head = io::Cursor::new([&head[4..], &entry.size.to_le_bytes()].concat());
            let stream = liblzma::stream::Stream::new_lzma_decoder(u64::MAX)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(head.chain(stored), stream))
        }
        _ => return Err(malformed("its compression is not supported")),
    };
    Ok(Checked { content: CrcReader::new(content), checksum: entry.checksum })
}

impl Read for Checked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.content.read(buffer)? {
            0 if !buffer.is_empty() && self.content.crc().sum() != self.checksum => {
                Err(malformed("its checksum is wrong"))
            }
            count => Ok(count),
        }
    }
}

/// Reads the directory, and the start of every member.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    let mut file = io::Cursor::new(bytes);
    let Ok(directory) = super::directory::read(&mut file) else { return };
    for entry in &directory.entries {
        assert!(entry.start < entry.limit && entry.limit <= bytes.len() as u64);
        // The libraries of the other methods reserve whatever window a header names.
        if matches!(entry.method, STORED | DEFLATE | DEFLATE_64 | BZIP2)
            && let Ok(content) = open(&mut file, entry)
        {
            let _ = io::copy(&mut content.take(1 << 20), &mut io::sink());
        }
    }
}
