//! The formats of compressed streams: how each is recognised, and the library that reads it.

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};
use std::io::{self, BufRead, Chain, Cursor, Read, Write};

/// How many bytes tell the formats apart.
pub const MAGIC_LENGTH: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Gzip,
    Bzip2,
    Xz,
    Lzma,
    Lzip,
    Zstd,
    /// One that is recognised only to be named.
    Foreign(&'static str),
}

impl Format {
    pub fn of(start: &[u8]) -> Option<Self> {
        Some(match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x5d, 0, 0, ..] => Self::Lzma,
            [b'L', b'Z', b'I', b'P', ..] => Self::Lzip,
            // The second is a frame to be skipped, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0x1f, 0x9d | 0x9e | 0x1e | 0xa0, ..] => Self::Foreign("compress"),
            [b'P', b'K', 3, 4, ..] => Self::Foreign("zip"),
            [0x04, 0x22, 0x4d, 0x18, ..] => Self::Foreign("lz4"),
            [0x89, b'L', b'Z', b'O', ..] => Self::Foreign("lzop"),
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Lzma => "lzma",
            Self::Lzip => "lzip",
            Self::Zstd => "zstd",
            Self::Foreign(name) => name,
        }
    }
}

/// A stream whose first bytes have been looked at, and are still to be read.
pub type Peeked<R> = Chain<Cursor<Vec<u8>>, R>;

/// The first `count` bytes, or all if there are fewer, however slowly a pipe gives them.
pub fn peek<R: BufRead>(mut input: R, count: usize) -> io::Result<(Vec<u8>, Peeked<R>)> {
    let mut start = Vec::with_capacity(count);
    while start.len() < count
        && let chunk @ [_, ..] = input.fill_buf()?
    {
        let length = chunk.len().min(count - start.len());
        start.extend_from_slice(&chunk[..length]);
        input.consume(length);
    }
    Ok((start.clone(), Cursor::new(start).chain(input)))
}

/// Reads streams that follow each other as one. A cut or damaged one is an error.
pub struct Decoder<R> {
    stream: Option<Library<R>>,
    /// Something other than padding came after the last stream of gzip or bzip2.
    pub has_garbage: bool,
}

enum Library<R> {
    Gzip(Box<GzDecoder<R>>),
    Bzip2(BzDecoder<R>),
    Xz(XzDecoder<R>),
    Zstd(zstd::stream::read::Decoder<'static, R>),
}

impl<R: BufRead> Decoder<R> {
    pub fn new(format: Format, input: R) -> io::Result<Self> {
        let stream = match format {
            Format::Gzip => Library::Gzip(GzDecoder::new(input).into()),
            Format::Bzip2 => Library::Bzip2(BzDecoder::new(input)),
            Format::Xz | Format::Lzma | Format::Lzip => {
                let stream = Stream::new_auto_decoder(u64::MAX, CONCATENATED)?;
                Library::Xz(XzDecoder::new_stream(input, stream))
            }
            Format::Zstd => Library::Zstd(zstd::stream::read::Decoder::with_buffer(input)?),
            Format::Foreign(name) => {
                return Err(io::Error::other(format!("the {name} format is not supported")));
            }
        };
        Ok(Self { stream: Some(stream), has_garbage: false })
    }

    /// Lets zstd use a window of up to `2^bits` bytes, rather than 128 MiB.
    pub fn allow_window(&mut self, bits: u32) -> io::Result<()> {
        match &mut self.stream {
            Some(Library::Zstd(decoder)) => decoder.window_log_max(bits),
            _ => Ok(()),
        }
    }

    /// `check` is asked between writes, as a little input can give a great deal.
    pub fn copy_to(
        &mut self,
        out: &mut dyn Write,
        check: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        // A small input should not pay for a large buffer.
        let mut buffer = vec![0; 4096];
        while let count @ 1.. = self.read(&mut buffer)? {
            check()?;
            out.write_all(&buffer[..count])?;
            if count == buffer.len() {
                buffer.resize(128 << 10, 0);
            }
        }
        Ok(())
    }

    /// Begins the next stream, for the libraries that read only one.
    fn go_on(&mut self) -> io::Result<()> {
        let (mut input, format, magic): (_, _, &[u8]) = match self.stream.take() {
            Some(Library::Gzip(ended)) => (ended.into_inner(), Format::Gzip, b"\x1f\x8b"),
            Some(Library::Bzip2(ended)) => (ended.into_inner(), Format::Bzip2, b"BZh"),
            _ => return Ok(()),
        };
        // A pipe may have given only a part of the magic so far.
        let next = input.fill_buf()?;
        if !next.is_empty() && next.iter().zip(magic).all(|(byte, wanted)| byte == wanted) {
            *self = Self::new(format, input)?;
            return Ok(());
        }
        while !self.has_garbage
            && let rest @ [_, ..] = input.fill_buf()?
        {
            let length = rest.len();
            self.has_garbage = rest.iter().any(|&byte| byte != 0);
            input.consume(length);
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.stream {
            let count = match stream {
                Library::Gzip(decoder) => decoder.read(buffer),
                Library::Bzip2(decoder) => decoder.read(buffer),
                Library::Xz(decoder) => decoder.read(buffer),
                Library::Zstd(decoder) => decoder.read(buffer),
            }?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            self.go_on()?;
        }
        Ok(0)
    }
}
