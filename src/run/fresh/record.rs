//! What a command's last success saw and left, and the file that keeps it.
//!
//! The file is a cache: anything but a whole, unchanged record reads as none.

use crate::record::{Reader, Writer};
use crate::run::inputs::{Digest, FileState};
use crate::run::stdin::Supply;

/// Names the layout too, so that another one reads as no record.
const MAGIC: &[u8] = b"ivk record 5\n";

/// All of a command's inputs but its sources.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// Of the script, its settings, its arguments and its environment.
    pub definition: Digest,
    /// `None` where the runtime cannot say yet, as for an image that is still to be pulled.
    pub runtime: Option<Digest>,
    /// Of what its needs have made.
    pub needs: Digest,
    pub calls: Calls,
}

/// Digests for the commands that its script calls through `ivk`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Calls {
    pub inputs: Digest,
    /// Unlike the rest of a fingerprint, these change while the script runs.
    pub outputs: Digest,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record {
    pub fingerprint: Fingerprint,
    /// What stdin had for the script, which took none of it.
    pub left_unread: Supply,
    /// Of a later scan that found the files below unchanged, or empty.
    pub stat_cache: Vec<u8>,
    /// Both are in the order of their paths.
    pub sources: Vec<FileState>,
    pub outputs: Vec<FileState>,
}

impl Record {
    pub fn to_bytes(&self) -> Vec<u8> {
        let Fingerprint { definition, runtime, needs, calls } = &self.fingerprint;
        let mut out = Writer(MAGIC.into());
        out.fixed(definition).fixed(&runtime.unwrap_or_default()).fixed(needs);
        out.fixed(&calls.inputs).fixed(&calls.outputs);
        out.fixed(&[self.left_unread as u8]).text(&self.stat_cache);
        // With a sum of its own, the start can be read without the rest.
        out.fixed(&checksum(&out.0));
        for files in [&self.sources, &self.outputs] {
            out.each(files, |out, file| {
                out.text(&file.path).fixed(&file.stamp);
                out.fixed(&[file.is_settled.into()]).fixed(&file.content)
            });
        }
        out.fixed(&checksum(&out.0));
        out.0
    }
}

/// A record as it lies in its file. Most often only its start is needed.
pub struct Stored<'a> {
    pub fingerprint: Fingerprint,
    pub left_unread: Supply,
    pub stat_cache: &'a [u8],
    bytes: &'a [u8],
    files: Reader<'a>,
}

impl<'a> Stored<'a> {
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let mut fields = Reader(bytes.strip_prefix(MAGIC)?);
        let fingerprint = Fingerprint {
            definition: fields.fixed()?,
            runtime: Some(fields.fixed()?),
            needs: fields.fixed()?,
            calls: Calls { inputs: fields.fixed()?, outputs: fields.fixed()? },
        };
        let left_unread = Supply::from_byte(u8::from_le_bytes(fields.fixed()?))?;
        let stat_cache = fields.text()?;
        let sum = checksum(&bytes[..bytes.len() - fields.0.len()]);
        (fields.fixed()? == sum).then_some(Self {
            fingerprint,
            left_unread,
            stat_cache,
            bytes,
            files: fields,
        })
    }

    pub fn whole(mut self) -> Option<Record> {
        self.bytes.split_last_chunk().filter(|(body, sum)| checksum(body) == **sum)?;
        let file = |it: &mut Reader<'_>| {
            Some(FileState {
                path: it.text()?.into(),
                stamp: it.fixed()?,
                is_settled: it.fixed()? == [1],
                content: it.fixed()?,
            })
        };
        Some(Record {
            fingerprint: self.fingerprint,
            left_unread: self.left_unread,
            stat_cache: self.stat_cache.into(),
            sources: self.files.each(file)?,
            outputs: self.files.each(file)?,
        })
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut sum = flate2::Crc::new();
    sum.update(bytes);
    sum.sum().to_le_bytes()
}
