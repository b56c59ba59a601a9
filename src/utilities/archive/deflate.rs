//! The gzip format. It is written in blocks that are compressed on every core, each primed with
//! the end of the one before, so the result is one ordinary member whatever the number of cores.

use crate::utilities::pool::Pool;
use flate2::{Compress, Compression, Crc, FlushCompress};
use std::io::{self, Write};

const MAGIC: [u8; 2] = [0x1f, 0x8b];
pub const DEFAULT_LEVEL: u32 = 6;
/// What is compressed, or written, at a time.
pub const BLOCK: usize = 256 << 10;
/// How far back deflate can refer.
const WINDOW: usize = 32 << 10;

pub struct Deflater {
    pool: Pool<Block, io::Result<(Vec<u8>, Crc)>>,
    level: Compression,
    /// Until it has been written.
    header: Vec<u8>,
    window: Vec<u8>,
    checksum: Crc,
}

struct Block {
    data: Vec<u8>,
    window: Vec<u8>,
    level: Compression,
    is_last: bool,
}

impl Deflater {
    /// `original` is the name and time to record.
    pub fn new(level: u32, original: Option<(&[u8], u32)>) -> Self {
        let (name, time) =
            original.map_or((Vec::new(), 0), |(name, time)| ([name, b"\0"].concat(), time));
        let deflate = 8;
        let has_name = 8;
        let unix = 3;
        let effort =
            [(9, 2), (1, 4)].into_iter().find(|known| known.0 == level).map_or(0, |known| known.1);
        let flags = if name.is_empty() { 0 } else { has_name };
        let header =
            [&MAGIC[..], &[deflate, flags], &time.to_le_bytes(), &[effort, unix], &name].concat();
        // The library's level 1 uses fixed codes, and gives far more bytes than `gzip -1`.
        let level = Compression::new(level.max(2));
        Self { pool: Pool::new(compress), level, header, window: Vec::new(), checksum: Crc::new() }
    }

    pub fn push(&mut self, data: Vec<u8>, out: &mut dyn Write) -> io::Result<()> {
        let block = self.block(data, false);
        self.pool.submit(block).map_or(Ok(()), |done| self.write(done?, out))
    }

    /// The last block is compressed on this thread, so a small input starts no other.
    pub fn finish(mut self, data: Vec<u8>, out: &mut dyn Write) -> io::Result<()> {
        let last = compress(self.block(data, true));
        while let Some(done) = self.pool.oldest() {
            self.write(done?, out)?;
        }
        self.write(last?, out)?;
        out.write_all(
            &[self.checksum.sum().to_le_bytes(), self.checksum.amount().to_le_bytes()].concat(),
        )
    }

    fn block(&mut self, data: Vec<u8>, is_last: bool) -> Block {
        let next = data[data.len().saturating_sub(WINDOW)..].to_vec();
        Block {
            window: std::mem::replace(&mut self.window, next),
            data,
            level: self.level,
            is_last,
        }
    }

    fn write(&mut self, (bytes, checksum): (Vec<u8>, Crc), out: &mut dyn Write) -> io::Result<()> {
        self.checksum.combine(&checksum);
        out.write_all(&std::mem::take(&mut self.header))?;
        out.write_all(&bytes)
    }
}

fn compress(block: Block) -> io::Result<(Vec<u8>, Crc)> {
    let mut compressor = Compress::new(block.level, false);
    if !block.window.is_empty() {
        compressor.set_dictionary(&block.window)?;
    }
    // Room for data that does not shrink, so that one call does it all.
    let mut bytes = Vec::with_capacity(block.data.len() + block.data.len() / 4 + 1024);
    let flush = if block.is_last { FlushCompress::Finish } else { FlushCompress::Sync };
    compressor.compress_vec(&block.data, &mut bytes, flush)?;
    let mut checksum = Crc::new();
    checksum.update(&block.data);
    Ok((bytes, checksum))
}
