//! Members with holes, of which the archive stores a map and only the data.

use super::format::{BLOCK, bad_number, cut_short, malformed};
use super::pax::Records;
use crate::sys::fs::{self, Status};
use crate::utilities::options::number;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, Read};
use tar::{EntryType, GnuExtSparseHeader, GnuSparseHeader, Header};

/// The most that one member's map may take in the archive.
pub const MAX_MAP: u64 = 64 << 20;

/// A stretch of a file that holds data.
pub struct Extent {
    pub offset: u64,
    pub length: u64,
}

pub fn too_large() -> io::Error {
    malformed("the map of a sparse member exceeds the limit of 64 MiB")
}

/// Those of a file with holes, where its file system tells them. An empty one marks the end.
pub fn extents(file: &File, status: &Status) -> Option<Vec<Extent>> {
    let mut extents = Vec::new();
    let mut hole = fs::has_holes(status).then_some(0)?;
    while let Some(data) = fs::data_after(file, hole).ok()?.filter(|data| data.start < status.size)
    {
        hole = data.end.min(status.size);
        extents.push(Extent { offset: data.start, length: hole - data.start });
    }
    extents.push(Extent { offset: status.size, length: 0 });
    Some(extents)
}

/// Makes it a sparse member's header in GNU's format. Gives the blocks for the rest of the map.
pub fn describe(header: &mut Header, size: u64, mut extents: &[Extent]) -> Vec<u8> {
    header.set_entry_type(EntryType::GNUSparse);
    header.set_size(extents.iter().map(|extent| extent.length).sum());
    // Says whether any are left.
    let mut fill = |slots: &mut [GnuSparseHeader]| {
        let taken = extents.split_off(..slots.len().min(extents.len())).unwrap_or_default();
        for (slot, extent) in slots.iter_mut().zip(taken) {
            slot.set_offset(extent.offset);
            slot.set_length(extent.length);
        }
        !extents.is_empty()
    };
    let mut blocks = Vec::new();
    let Some(fields) = header.as_gnu_mut() else { return blocks };
    let mut has_more = fill(&mut fields.sparse);
    fields.set_is_extended(has_more);
    fields.set_real_size(size);
    while has_more {
        let mut block = GnuExtSparseHeader::new();
        has_more = fill(block.sparse_mut());
        block.set_is_extended(has_more);
        blocks.extend(block.as_bytes());
    }
    blocks
}

/// The real size and the extents, in any of GNU's three forms for pax. In the newest, the map
/// stands before the data.
pub fn pax_map(
    records: &Records,
    data: &mut impl BufRead,
) -> io::Result<Option<(u64, Vec<Extent>)>> {
    let size = records.number("GNU.sparse.realsize")?.or(records.number("GNU.sparse.size")?);
    let Some(size) = size else { return Ok(None) };
    let extent = |offset, length| {
        let (offset, length) = number(offset).zip(number(length)).ok_or_else(bad_number)?;
        Ok(Extent { offset, length })
    };
    let extents: io::Result<_> =
        match (records.number("GNU.sparse.major")?, records.get("GNU.sparse.map")) {
            (Some(1), _) => leading_map(data),
            (Some(2..), _) => Err(malformed("a sparse member has an unknown format")),
            (_, Some(map)) => {
                let words: Vec<_> = map.split(|&byte| byte == b',').collect();
                words.chunks_exact(2).map(|pair| extent(pair[0], pair[1])).collect()
            }
            (_, None) => {
                let pairs =
                    records.all("GNU.sparse.offset").zip(records.all("GNU.sparse.numbytes"));
                pairs.map(|(offset, length)| extent(offset, length)).collect()
            }
        };
    Ok(Some((size, extents?)))
}

/// A count and then pairs, a number to a line, up to the end of a block.
fn leading_map(data: &mut impl BufRead) -> io::Result<Vec<Extent>> {
    let mut map = data.take(MAX_MAP);
    let mut next = || {
        let mut line = Vec::new();
        map.read_until(b'\n', &mut line)?;
        let failure = if map.limit() == 0 { too_large } else { bad_number };
        line.strip_suffix(b"\n").and_then(number::<u64>).ok_or_else(failure)
    };
    let count = next()?;
    let extents = (0..count).map(|_| Ok(Extent { offset: next()?, length: next()? }));
    let extents = extents.collect::<io::Result<_>>()?;
    let padding = map.limit() % BLOCK;
    io::copy(&mut map.take(padding), &mut io::sink())?;
    Ok(extents)
}

/// Gives a member's whole content from its stored data. A member without holes is one extent.
#[derive(Default)]
pub struct Expansion {
    size: u64,
    position: u64,
    extents: VecDeque<Extent>,
}

impl Expansion {
    pub fn new(size: u64, extents: Vec<Extent>, stored: u64) -> io::Result<Self> {
        let end = extents.iter().try_fold(0, |end, extent| {
            extent.offset.checked_add(extent.length).filter(|_| extent.offset >= end)
        });
        if end.is_none_or(|end| end > size)
            || extents.iter().map(|extent| extent.length).sum::<u64>() != stored
        {
            return Err(malformed("the map of a sparse member does not fit its data"));
        }
        Ok(Self { size, position: 0, extents: extents.into() })
    }

    pub fn read(&mut self, data: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
        while self.extents.front().is_some_and(|next| next.offset + next.length <= self.position) {
            self.extents.pop_front();
        }
        let (is_data, end) = match self.extents.front() {
            Some(next) if next.offset <= self.position => (true, next.offset + next.length),
            Some(next) => (false, next.offset),
            None => (false, self.size),
        };
        let mut count = (end - self.position).min(buffer.len() as u64) as usize;
        if is_data && count > 0 {
            count = data.read(&mut buffer[..count])?;
            if count == 0 {
                return Err(cut_short());
            }
        } else {
            buffer[..count].fill(0);
        }
        self.position += count as u64;
        Ok(count)
    }
}
