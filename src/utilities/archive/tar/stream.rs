//! The bytes of a new archive on their way out, plain or through gzip.

use super::format::BLOCK as RECORD;
use super::sparse::Extent;
use crate::shell::utility::Stop;
use crate::sys::handle::AsHandle;
use crate::sys::{describe, fs};
use crate::utilities::archive::deflate::{BLOCK, DEFAULT_LEVEL, Deflater};
use crate::utilities::output::Sink;
use crate::utilities::{Job, Result};
use std::fs::File;
use std::io::{self, Write};

/// An archive is padded to a multiple of this.
const TAPE_BLOCK: u64 = 20 * RECORD;

pub struct Stream<'a> {
    pub block: Vec<u8>,
    written: u64,
    deflater: Option<Deflater>,
    /// Standard output if absent.
    file: Option<Sink<'a>>,
}

impl<'a> Stream<'a> {
    pub fn new(file: Option<Sink<'a>>, compresses: bool) -> Self {
        let deflater = compresses.then(|| Deflater::new(DEFAULT_LEVEL, None));
        Self { block: Vec::new(), written: 0, deflater, file }
    }

    pub fn pad(&mut self, unit: u64) {
        let length = (self.written + self.block.len() as u64).next_multiple_of(unit) - self.written;
        self.block.resize(length as usize, 0);
    }

    /// Adds just `size` bytes, as the header has promised. The inner error is the file's.
    pub fn append(&mut self, job: &mut Job<'_>, file: &File, size: u64) -> Result<io::Result<()>> {
        let mut left = size;
        let mut outcome = Ok(());
        while left > 0 {
            self.drain(job)?;
            let start = self.block.len();
            let wanted = left.min(BLOCK as u64) as usize;
            self.block.reserve_exact(wanted);
            if outcome.is_ok() {
                outcome = match crate::sys::stream::read_more(file.as_handle(), &mut self.block) {
                    Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
                    read => read.map(drop),
                };
            }
            let count = if outcome.is_ok() {
                left.min((self.block.len() - start) as u64) as usize
            } else {
                wanted
            };
            self.block.resize(start + count, 0);
            left -= count as u64;
        }
        self.pad(RECORD);
        self.drain(job).map(|()| outcome)
    }

    /// The same for the parts of a file that hold data.
    pub fn append_extents(
        &mut self,
        job: &mut Job<'_>,
        file: &File,
        extents: &[Extent],
    ) -> Result<io::Result<()>> {
        let mut outcome = Ok(());
        for extent in extents {
            let moved = crate::sys::stream::seek_to(file.as_handle(), extent.offset);
            outcome = outcome.and(moved).and(self.append(job, file, extent.length)?);
        }
        Ok(outcome)
    }

    pub fn drain(&mut self, job: &mut Job<'_>) -> Result {
        if self.block.len() < BLOCK {
            return Ok(());
        }
        job.shell.check_signals()?;
        self.written += self.block.len() as u64;
        let out: &mut dyn Write = self.file.as_mut().map_or(&mut job.out, |file| file);
        let written = match &mut self.deflater {
            Some(deflater) => deflater.push(std::mem::take(&mut self.block), out),
            None => out.write_all(&self.block),
        };
        self.block.clear();
        self.block.reserve_exact(2 * BLOCK);
        written.map_err(write_failure)
    }

    pub fn finish(mut self, job: &mut Job<'_>) -> Result {
        self.block.extend([0; 2 * RECORD as usize]);
        self.pad(TAPE_BLOCK);
        let out: &mut dyn Write = self.file.as_mut().map_or(&mut job.out, |file| file);
        let written = match self.deflater {
            Some(deflater) => deflater.finish(self.block, out),
            None => out.write_all(&self.block),
        };
        written
            .and_then(|()| self.file.map_or(Ok(()), |sink| fs::close(sink.file)))
            .map_err(write_failure)
    }
}

fn write_failure(error: io::Error) -> Stop {
    io::Error::new(error.kind(), format!("cannot write the archive: {}", describe(&error))).into()
}
