//! The central directory of a zip file, after PKWARE's APPNOTE.
//!
//! The zip crate keeps one member of each name, refuses extra fields that others skip, and takes
//! an archive stored inside a cut one for the whole. Each would lose members, so this reads its own.

use crate::compact_sort::CompactSort;
use std::io::{self, Read, Seek, SeekFrom};

const END: &[u8] = b"PK\x05\x06";
const END_LENGTH: usize = 22;
const LOCATOR: &[u8] = b"PK\x06\x07";
const LOCATOR_LENGTH: usize = 20;
const END_64: &[u8] = b"PK\x06\x06";
const END_64_LENGTH: usize = 56;
const ENTRY: &[u8] = b"PK\x01\x02";
pub const LOCAL_HEADER: &[u8] = b"PK\x03\x04";

const UNIX: u8 = 3;
const DOS_READ_ONLY: u64 = 1;

pub struct Directory {
    pub entries: Vec<Entry>,
    /// How many bytes stand before the archive, of which its offsets know nothing.
    pub prefix: u64,
    pub comment: Vec<u8>,
}

pub struct Entry {
    pub name: Vec<u8>,
    pub size: u64,
    pub stored_size: u64,
    pub checksum: u32,
    pub method: u16,
    pub is_encrypted: bool,
    /// With the bits of its kind, if it was made on Unix.
    pub mode: Option<u32>,
    pub is_read_only: bool,
    /// Where its local header is.
    pub start: u64,
    /// Where the next member or the directory begins.
    pub limit: u64,
    pub unix_time: Option<i64>,
    /// The local date, and in the lower half the time, as MS-DOS packs them.
    pub dos_time: u32,
}

pub fn malformed(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

/// A little-endian number of any length.
pub fn little(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

pub fn read(file: &mut (impl Read + Seek)) -> io::Result<Directory> {
    let damaged = || malformed("its directory is damaged");
    let end = End::find(file)?;
    let start = end.position.checked_sub(end.directory_size).ok_or_else(damaged)?;
    let prefix = start.checked_sub(end.directory_offset).ok_or_else(damaged)?;
    if prefix > 0 && read_at(file, 0, LOCAL_HEADER.len())? == LOCAL_HEADER {
        return Err(malformed("it is cut short: the directory found is of an archive inside it"));
    }
    file.seek(SeekFrom::Start(start))?;
    let mut records = file.take(end.directory_size);
    let mut entries = Vec::new();
    while records.limit() > 0 {
        entries.push(Entry::read(&mut records, prefix).map_err(|_| damaged())?);
    }
    // Some writers let a count of 16 bits run over.
    if entries.len() as u64 % 0x1_0000 != end.count % 0x1_0000 {
        return Err(damaged());
    }
    let mut by_place: Vec<_> = entries.iter_mut().collect();
    by_place.compact_sort_by_key(|entry| entry.start);
    let mut limit = start;
    for entry in by_place.into_iter().rev() {
        entry.limit = limit;
        // That is how a small archive is made to fill a disk.
        if entry.start.saturating_add(entry.stored_size) >= limit {
            return Err(malformed("its members overlap"));
        }
        limit = entry.start;
    }
    Ok(Directory { entries, prefix, comment: end.comment })
}

fn read_at(file: &mut (impl Read + Seek), offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// The record that follows the directory and says where that is.
struct End {
    position: u64,
    count: u64,
    directory_size: u64,
    directory_offset: u64,
    comment: Vec<u8>,
}

impl End {
    fn find(file: &mut (impl Read + Seek)) -> io::Result<Self> {
        const FURTHEST: usize = END_64_LENGTH + LOCATOR_LENGTH + END_LENGTH + u16::MAX as usize;
        let length = file.seek(SeekFrom::End(0))?;
        let base = length.saturating_sub(FURTHEST as u64);
        let tail = read_at(file, base, (length - base) as usize)?;
        let whole =
            || memchr::memmem::rfind_iter(&tail, END).filter(|at| at + END_LENGTH <= tail.len());
        // A comment may hold the signature, but hardly with the length that reaches the end.
        let is_last =
            |&at: &usize| (tail.len() - at - END_LENGTH) as u64 == little(&tail[at + 20..at + 22]);
        let at = whole().find(is_last).or_else(|| whole().next());
        let at = at.ok_or_else(|| malformed("it is not a zip file, or is cut short"))?;
        let record = &tail[at..];
        if !matches!(little(&record[4..6]), 0 | 0xffff) {
            return Err(malformed("it is one part of a split archive"));
        }
        let large = at.checked_sub(LOCATOR_LENGTH + END_64_LENGTH).filter(|&start| {
            tail[start..].starts_with(END_64) && tail[at - LOCATOR_LENGTH..].starts_with(LOCATOR)
        });
        let comment =
            record[END_LENGTH..].iter().take(little(&record[20..22]) as usize).copied().collect();
        Ok(match large {
            Some(at) => Self {
                position: base + at as u64,
                count: little(&tail[at + 32..at + 40]),
                directory_size: little(&tail[at + 40..at + 48]),
                directory_offset: little(&tail[at + 48..at + 56]),
                comment,
            },
            None => Self {
                position: base + at as u64,
                count: little(&record[10..12]),
                directory_size: little(&record[12..16]),
                directory_offset: little(&record[16..20]),
                comment,
            },
        })
    }
}

impl Entry {
    fn read(records: &mut impl Read, prefix: u64) -> io::Result<Self> {
        let mut fixed = [0; 46];
        records.read_exact(&mut fixed)?;
        if !fixed.starts_with(ENTRY) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let field = |at: usize, length: usize| little(&fixed[at..at + length]);
        let mut text = |at| {
            let mut text = vec![0; field(at, 2) as usize];
            records.read_exact(&mut text).map(|()| text)
        };
        let name = text(28)?;
        let extra = text(30)?;
        let _comment = text(32)?;
        let is_unix = fixed[5] == UNIX;
        let mut entry = Self {
            name,
            size: field(24, 4),
            stored_size: field(20, 4),
            checksum: field(16, 4) as u32,
            method: field(10, 2) as u16,
            is_encrypted: field(8, 2) & 1 != 0,
            mode: Some(field(40, 2) as u32).filter(|&mode| is_unix && mode != 0),
            is_read_only: field(38, 1) & DOS_READ_ONLY != 0,
            start: field(42, 4),
            limit: 0,
            unix_time: None,
            dos_time: field(12, 4) as u32,
        };
        entry.read_extra(&extra);
        entry.start = entry.start.saturating_add(prefix);
        for byte in entry.name.iter_mut().filter(|byte| !is_unix && **byte == b'\\') {
            *byte = b'/';
        }
        Ok(entry)
    }

    /// A field that is unknown or cannot be read is skipped.
    fn read_extra(&mut self, mut extra: &[u8]) {
        while let Some(head) = extra.split_off(..4)
            && let Some(mut data) = extra.split_off(..little(&head[2..]) as usize)
        {
            match (&head[..2], data) {
                // Zip64 holds those of these that did not fit.
                ([1, 0], _) => {
                    for value in [&mut self.size, &mut self.stored_size, &mut self.start] {
                        if *value == u64::from(u32::MAX)
                            && let Some(wide) = data.split_off(..8)
                        {
                            *value = little(wide);
                        }
                    }
                }
                (b"UT", [flags, time @ ..]) if flags & 1 != 0 && time.len() >= 4 => {
                    self.unix_time = Some(little(&time[..4]) as i64);
                }
                (b"UX", _) if data.len() >= 8 => {
                    self.unix_time.get_or_insert(little(&data[4..8]) as i64);
                }
                // A name in UTF-8, with the checksum of the one that it stands for.
                (b"up", [1, rest @ ..]) if rest.len() > 4 => {
                    let mut checksum = flate2::Crc::new();
                    checksum.update(&self.name);
                    if u64::from(checksum.sum()) == little(&rest[..4]) {
                        self.name = rest[4..].to_vec();
                    }
                }
                _ => {}
            }
        }
    }

    pub fn is_symlink(&self) -> bool {
        self.mode.is_some_and(|mode| mode & 0o170_000 == 0o120_000)
    }
}
