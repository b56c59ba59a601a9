//! Reads the members of an archive: POSIX's ustar and pax, and GNU's additions.
//!
//! The tar crate splits pax records at newlines, forgets global ones and takes a directory's size
//! for data, each of which drops or renames members in silence. So only its header's layout is used.

use super::format::{BLOCK, MAX_HEADERS, bad_number, cut_short, malformed};
use super::pax::{self, Records};
use super::sparse::{self, Extent};
use crate::sys::fs::{self, Kind, Time};
use crate::utilities::archive::member::Content;
use std::io::{self, BufRead, Read};
use tar::Header;

pub struct Member {
    pub name: Vec<u8>,
    pub content: Content,
    pub mode: u32,
    pub user: Owner,
    pub group: Owner,
    pub modified: Time,
    pub is_sparse: bool,
}

pub struct Owner {
    pub name: Vec<u8>,
    pub id: u32,
}

/// As a reader, it gives the content of the last member.
pub struct Members<R> {
    input: io::Take<R>,
    /// What fills the last block of the member's data.
    padding: u64,
    globals: Records,
    content: sparse::Expansion,
    /// Blocks of zeros do not end the archive.
    pub ignores_zeros: bool,
}

impl<R: BufRead> Members<R> {
    pub fn new(input: R) -> Self {
        Self {
            input: input.take(0),
            padding: 0,
            globals: Records::default(),
            content: sparse::Expansion::default(),
            ignores_zeros: false,
        }
    }

    pub fn next(&mut self) -> io::Result<Option<Member>> {
        let mut records = Records::default();
        let mut long_name = None;
        let mut long_link = None;
        let mut budget = MAX_HEADERS;
        loop {
            let Some(header) = self.header()? else {
                return if budget == MAX_HEADERS { Ok(None) } else { Err(cut_short()) };
            };
            let size = unsigned(&header.as_old().size)?;
            match header.as_old().linkflag[0] {
                b'x' | b'X' => records.extend(&self.extension(size, &mut budget)?)?,
                b'g' => {
                    let text = self.extension(size, &mut { budget })?;
                    self.globals.extend_globals(&text)?;
                }
                b'L' => long_name = Some(text(&self.extension(size, &mut budget)?).to_vec()),
                b'K' => long_link = Some(text(&self.extension(size, &mut budget)?).to_vec()),
                // The label of a volume.
                b'V' => self.begin_data(size),
                b'M' => return Err(malformed("it continues a member of another volume")),
                _ => {
                    records.inherit(&self.globals);
                    return self.member(&header, &records, long_name, long_link).map(Some);
                }
            }
        }
    }

    /// Passes over what is left of the data, and reads a header. `None` at the end.
    fn header(&mut self) -> io::Result<Option<Header>> {
        let padding = std::mem::take(&mut self.padding);
        self.input.set_limit(self.input.limit().saturating_add(padding));
        while let length @ 1.. = self.input.fill_buf()?.len() {
            self.input.consume(length);
        }
        if self.input.limit() > 0 {
            return Err(cut_short());
        }
        let mut header = Header::new_old();
        loop {
            if self.input.get_mut().fill_buf()?.is_empty() {
                return Ok(None);
            }
            self.block(header.as_mut_bytes())?;
            if header.as_bytes().iter().any(|&byte| byte != 0) {
                break;
            } else if !self.ignores_zeros {
                return Ok(None);
            }
        }
        match is_header(header.as_bytes()) {
            true => Ok(Some(header)),
            false => {
                Err(malformed("this does not look like a tar archive, or a header is damaged"))
            }
        }
    }

    fn block(&mut self, block: &mut [u8; BLOCK as usize]) -> io::Result<()> {
        self.input.get_mut().read_exact(block).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => cut_short(),
            _ => error,
        })
    }

    fn begin_data(&mut self, size: u64) {
        self.input.set_limit(size);
        self.padding = size.wrapping_neg() % BLOCK;
    }

    fn extension(&mut self, size: u64, budget: &mut u64) -> io::Result<Vec<u8>> {
        spend(budget, size.saturating_add(BLOCK))?;
        self.begin_data(size);
        let mut text = Vec::new();
        self.input.read_to_end(&mut text)?;
        if self.input.limit() > 0 { Err(cut_short()) } else { Ok(text) }
    }

    fn member(
        &mut self,
        header: &Header,
        records: &Records,
        long_name: Option<Vec<u8>>,
        long_link: Option<Vec<u8>>,
    ) -> io::Result<Member> {
        let fields = header.as_old();
        let flag = fields.linkflag[0];
        let named = |key| records.get(key).map(|value| text(value).to_vec());
        let name = named("GNU.sparse.name").or(named("path")).or(long_name);
        let name = name.unwrap_or_else(|| short_name(header));
        let link = named("linkpath").or(long_link).unwrap_or_else(|| text(&fields.linkname).into());
        let number = |key, field| records.number(key)?.map_or_else(|| unsigned(field), Ok);
        // No data follows a link, a device, a directory or a FIFO, whatever its size says.
        let has_data = !matches!(flag, b'1'..=b'6');
        let stored = if has_data { number("size", &fields.size)? } else { 0 };
        let old_map = (flag == b'S').then(|| self.old_sparse_map(header)).transpose()?;
        self.begin_data(stored);
        let map = match old_map {
            None if has_data => sparse::pax_map(records, &mut self.input)?,
            map => map,
        };
        let is_sparse = map.is_some();
        let (size, extents) = map.unwrap_or((stored, vec![Extent { offset: 0, length: stored }]));
        self.content = sparse::Expansion::new(size, extents, self.input.limit())?;
        let bytes = header.as_bytes();
        let device = || {
            io::Result::Ok(fs::join_device(
                small(unsigned(&bytes[329..337])?)?,
                small(unsigned(&bytes[337..345])?)?,
            ))
        };
        let content = match flag {
            b'1' => Content::HardLink(link),
            b'2' => Content::Symlink(link),
            b'3' => Content::Special(Kind::CharacterDevice, device()?),
            b'4' => Content::Special(Kind::BlockDevice, device()?),
            b'5' | b'D' => Content::Directory,
            b'6' => Content::Special(Kind::Fifo, 0),
            _ if name.ends_with(b"/") => Content::Directory,
            _ => Content::File(size),
        };
        let owner = |key, field: Option<&[u8]>, id| {
            let name = named(key).unwrap_or_else(|| field.unwrap_or_default().to_vec());
            io::Result::Ok(Owner { name, id: small(id)? })
        };
        Ok(Member {
            name,
            content,
            mode: (unsigned(&fields.mode)? & 0o7777) as u32,
            user: owner("uname", header.username_bytes(), number("uid", &fields.uid)?)?,
            group: owner("gname", header.groupname_bytes(), number("gid", &fields.gid)?)?,
            modified: match records.get("mtime") {
                Some(value) => pax::time(value)?,
                None => Time::at(signed(&fields.mtime)?),
            },
            is_sparse,
        })
    }

    /// GNU's own format keeps the map in the header, and in blocks that follow it.
    fn old_sparse_map(&mut self, header: &Header) -> io::Result<(u64, Vec<Extent>)> {
        let mut extents = Vec::new();
        let mut add = |table: &[u8]| {
            for entry in table.chunks_exact(24).take_while(|entry| entry[12] != 0) {
                extents.push(Extent {
                    offset: unsigned(&entry[..12])?,
                    length: unsigned(&entry[12..])?,
                });
            }
            io::Result::Ok(table[table.len() - 1] != 0)
        };
        let mut goes_on = add(&header.as_bytes()[386..483])?;
        let mut budget = sparse::MAX_MAP;
        while goes_on {
            let mut block = [0; BLOCK as usize];
            budget = budget.checked_sub(BLOCK).ok_or_else(sparse::too_large)?;
            self.block(&mut block)?;
            goes_on = add(&block[..505])?;
        }
        Ok((unsigned(&header.as_bytes()[483..495])?, extents))
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.content.read(&mut self.input, buffer)
    }
}

fn spend(budget: &mut u64, amount: u64) -> io::Result<()> {
    let too_long = || malformed("the headers of a member exceed the limit of 1 MiB");
    *budget = budget.checked_sub(amount).ok_or_else(too_long)?;
    Ok(())
}

/// Whether a block has its checksum. Some old programs added the bytes as signed ones.
pub fn is_header(block: &[u8]) -> bool {
    let Some(block) = block.first_chunk::<{ BLOCK as usize }>() else { return false };
    let Ok(recorded) = signed(&block[148..156]) else { return false };
    let sum = |value: fn(u8) -> i32| {
        let total = |bytes: &[u8]| bytes.iter().map(|&byte| value(byte)).sum::<i32>();
        i64::from(total(&block[..148]) + total(&[b' '; 8]) + total(&block[156..]))
    };
    recorded == sum(i32::from) || recorded == sum(|byte| byte.cast_signed().into())
}

fn short_name(header: &Header) -> Vec<u8> {
    let bytes = header.as_bytes();
    let name = text(&bytes[..100]);
    match text(&bytes[345..500]) {
        prefix @ [_, ..] if &bytes[257..263] == b"ustar\0" => [prefix, b"/", name].concat(),
        _ => name.to_vec(),
    }
}

fn text(field: &[u8]) -> &[u8] {
    &field[..memchr::memchr(0, field).unwrap_or(field.len())]
}

/// A field in octal, which may be blank, or in GNU's base 256.
fn signed(field: &[u8]) -> io::Result<i64> {
    let value = match field {
        [first @ (0x80 | 0xff), rest @ ..] => {
            let start = if *first == 0xff { -1 } else { 0 };
            rest.iter()
                .try_fold(start, |sum: i64, &byte| sum.checked_mul(256)?.checked_add(byte.into()))
        }
        _ => text(field.strip_prefix(b"\0").unwrap_or(field)).trim_ascii().iter().try_fold(
            0,
            |sum: i64, digit| {
                matches!(digit, b'0'..=b'7').then(|| sum * 8 + i64::from(digit - b'0'))
            },
        ),
    };
    value.ok_or_else(bad_number)
}

fn unsigned(field: &[u8]) -> io::Result<u64> {
    signed(field)?.try_into().map_err(|_| bad_number())
}

fn small(number: u64) -> io::Result<u32> {
    number.try_into().map_err(|_| bad_number())
}

/// Reads every member. Each must give as many bytes as it says, or fail.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    // With their checksums mended, changed headers reach the code behind that test.
    let mut mended = bytes.to_vec();
    for block in mended.chunks_exact_mut(BLOCK as usize).filter(|block| block[257] == b'u') {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().map(|&byte| u32::from(byte)).sum();
        block[148..156].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
    }
    let mut members = Members::new(&mended[..]);
    while let Ok(Some(member)) = members.next() {
        if let Content::File(size) = member.content
            && let Ok(read) = io::copy(&mut members.by_ref().take(1 << 20), &mut io::sink())
        {
            assert_eq!(read, size.min(1 << 20));
        }
    }
}
