//! `cksum`, with the checksum of POSIX.

use crate::sys::bits::reverse_each;
use crate::utilities::parallel::{self, GO_ON, Worker};
use crate::utilities::{Job, Result};
use flate2::Crc;
use std::io::{self, Write};

/// POSIX's checksum is gzip's with the bits of each byte and of the result in reverse, and with
/// another start. So gzip's code, which uses the processor's instructions, computes it.
#[derive(Clone, Default)]
struct Summer {
    reversed: Vec<u8>,
}

impl Worker for Summer {
    type Output = Crc;

    fn work(&mut self, block: &[u8], sum: &mut Crc) -> io::Result<()> {
        sum.reset();
        for piece in block.chunks(16 << 10) {
            self.reversed.resize(piece.len(), 0);
            reverse_each(piece, &mut self.reversed);
            sum.update(&self.reversed);
        }
        Ok(())
    }
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("")?;
    let mut summer = Summer::default();
    job.each_input(args.inputs(), |job, path, source| {
        let mut sum = Crc::new();
        // These clear the ones that gzip's starts with.
        sum.update(&[0xff; 4]);
        let mut length = 0u64;
        parallel::scan(source, &mut job.out, None, &mut summer, &mut |_, part, _| {
            sum.combine(part);
            length += u64::from(part.amount());
            GO_ON
        })?;
        let significant = 8 - length.leading_zeros() as usize / 8;
        sum.update(&length.to_le_bytes().map(u8::reverse_bits)[..significant]);
        write!(job.out, "{} {length}", sum.sum().reverse_bits())?;
        if !args.operands.is_empty() {
            job.out.put(&[b" ", path].concat())?;
        }
        job.out.put(b"\n")
    })
}
