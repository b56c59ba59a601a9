//! What Windows knows about a file, in POSIX's terms.

use crate::sys::fs::{Entry, Kind, Status, Time};
use crate::sys::handle::HandleRef;
use crate::sys::os::errno::checked;
use crate::sys::os::names::{final_path, has_program_extension};
use crate::sys::os::resources::USER;
use crate::sys::os::stream::Class;
use std::io;
use windows_sys::Win32::Foundation::ERROR_NO_MORE_FILES;
use windows_sys::Win32::Storage::FileSystem::*;

/// Windows counts tenths of a microsecond from 1601.
const TICKS_IN_SECOND: i64 = 10_000_000;
const SECONDS_TO_1970: i64 = 11_644_473_600;
/// In a reparse point's tag: it stands for another name, as a link or a junction does.
const NAME_SURROGATE: u32 = 0x2000_0000;

fn time(ticks: i64) -> Time {
    Time {
        seconds: ticks / TICKS_IN_SECOND - SECONDS_TO_1970,
        nanoseconds: ticks % TICKS_IN_SECOND * 100,
    }
}

/// Zero leaves a time as it is.
pub fn ticks(time: Time) -> i64 {
    let time = match time {
        Time::KEEP => return 0,
        Time::NOW => Time::now(),
        _ => time,
    };
    (time.seconds + SECONDS_TO_1970) * TICKS_IN_SECOND + time.nanoseconds / 100
}

fn kind(attributes: u32, tag: impl FnOnce() -> u32) -> Kind {
    if attributes & FILE_ATTRIBUTE_REPARSE_POINT != 0 && tag() & NAME_SURROGATE != 0 {
        Kind::Symlink
    } else if attributes & FILE_ATTRIBUTE_DIRECTORY != 0 {
        Kind::Directory
    } else {
        Kind::RegularFile
    }
}

/// # Safety
/// `T` must be the record of this class.
unsafe fn query<T: Default>(
    file: HandleRef<'_>,
    class: FILE_INFO_BY_HANDLE_CLASS,
) -> io::Result<T> {
    let mut record = T::default();
    let into = (&raw mut record).cast();
    // SAFETY: the call writes at most one record.
    checked(unsafe {
        GetFileInformationByHandleEx(file.raw(), class, into, size_of::<T>() as u32)
    })?;
    Ok(record)
}

pub fn basic_info(file: HandleRef<'_>) -> io::Result<FILE_BASIC_INFO> {
    // SAFETY: the record of this class.
    unsafe { query(file, FileBasicInfo) }
}

pub fn birth_of(file: HandleRef<'_>) -> Option<Time> {
    basic_info(file).ok().map(|basic| time(basic.CreationTime))
}

pub fn of_stream(kind: Kind) -> Status {
    Status {
        kind,
        mode: 0o666,
        size: 0,
        owner: USER,
        group: USER,
        device: 0,
        inode: 0,
        links: 1,
        blocks: 0,
        block_size: 4096,
        special: 0,
        accessed: Time::default(),
        modified: Time::default(),
        changed: Time::default(),
    }
}

/// Every file is the user's. Its mode says only whether it is read-only, and named as a program.
pub fn status_of(file: HandleRef<'_>) -> io::Result<Status> {
    match Class::of(file) {
        Class::Pipe => return Ok(of_stream(Kind::Fifo)),
        Class::Socket => return Ok(of_stream(Kind::Socket)),
        Class::Device => return Ok(of_stream(Kind::CharacterDevice)),
        Class::Console => return Ok(Status { special: 1, ..of_stream(Kind::CharacterDevice) }),
        Class::File | Class::Object => {}
    }
    let mut info = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the call writes one record.
    checked(unsafe { GetFileInformationByHandle(file.raw(), &mut info) })?;
    let basic = basic_info(file)?;
    // SAFETY: the record of this class.
    let tag = || unsafe { query::<FILE_ATTRIBUTE_TAG_INFO>(file, FileAttributeTagInfo) };
    let kind = kind(info.dwFileAttributes, || tag().map_or(0, |info| info.ReparseTag));
    let mode = match kind {
        Kind::RegularFile => {
            let is_program = final_path(file).is_ok_and(|path| has_program_extension(&path));
            let is_writable = info.dwFileAttributes & FILE_ATTRIBUTE_READONLY == 0;
            0o444 | if is_writable { 0o200 } else { 0 } | if is_program { 0o111 } else { 0 }
        }
        _ => 0o755,
    };
    let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let size = joined(info.nFileSizeHigh, info.nFileSizeLow);
    Ok(Status {
        mode,
        size,
        device: info.dwVolumeSerialNumber.into(),
        inode: joined(info.nFileIndexHigh, info.nFileIndexLow),
        links: info.nNumberOfLinks.into(),
        blocks: size.div_ceil(512),
        accessed: time(basic.LastAccessTime),
        modified: time(basic.LastWriteTime),
        changed: time(basic.ChangeTime),
        ..of_stream(kind)
    })
}

/// All of an open directory but `.` and `..`, in its own order.
pub fn entries(directory: HandleRef<'_>) -> io::Result<Vec<Entry>> {
    let mut buffer = vec![0u64; 4096];
    let size = size_of_val(&buffer[..]) as u32;
    let mut class = FileIdBothDirectoryRestartInfo;
    let mut entries = Vec::new();
    loop {
        // SAFETY: the call writes at most `size` bytes.
        match checked(unsafe {
            GetFileInformationByHandleEx(directory.raw(), class, buffer.as_mut_ptr().cast(), size)
        }) {
            Err(error) if error.raw_os_error() == Some(ERROR_NO_MORE_FILES as i32) => {
                return Ok(entries);
            }
            listed => listed?,
        }
        class = FileIdBothDirectoryInfo;
        let mut next = buffer.as_ptr().cast::<FILE_ID_BOTH_DIR_INFO>();
        loop {
            // SAFETY: each record lies in the buffer with its name, and gives the way to the next.
            let (record, name) = unsafe {
                let record = next.read_unaligned();
                let units = (&raw const (*next).FileName).cast::<u16>();
                next = next.byte_add(record.NextEntryOffset as usize);
                (
                    record,
                    String::from_utf16_lossy(std::slice::from_raw_parts(
                        units,
                        record.FileNameLength as usize / 2,
                    )),
                )
            };
            if name != "." && name != ".." {
                // For a reparse point this field holds the tag.
                let kind = kind(record.FileAttributes, || record.EaSize);
                entries.push(Entry { name: name.into(), kind, inode: record.FileId as u64 });
            }
            if record.NextEntryOffset == 0 {
                break;
            }
        }
    }
}
