//! Files, where Linux's own calls are missing.

use crate::sys::fs::{Entry, Follow, Kind, Name, Time};
use crate::sys::handle::{Handle, HandleRef};
use rustix::fs::{self, OFlags};
use rustix::io::Errno;
use std::ffi::CString;
use std::io;

/// So a directory must be readable to be entered.
pub const OPEN_PATH: OFlags = OFlags::NONBLOCK;

#[cfg(target_os = "macos")]
pub fn birth(name: Name<'_>, follow: Follow) -> Option<Time> {
    let stat = fs::statat(name.at(), name.path, crate::sys::unix::fs::lookup(follow)).ok()?;
    Some(Time { seconds: stat.st_birthtime, nanoseconds: stat.st_birthtime_nsec })
}

#[cfg(not(target_os = "macos"))]
pub fn birth(_: Name<'_>, _: Follow) -> Option<Time> {
    None
}

pub fn open_without_links(_: Name<'_>) -> Result<Handle, Errno> {
    Err(Errno::NOSYS)
}

pub fn set_mode_of_name(_: Name<'_>, _: u32) -> Result<(), Errno> {
    Err(Errno::NOSYS)
}

/// `mode` includes the kind. macOS takes a directory for this only since version 13.
pub fn make_special(name: Name<'_>, mode: u32, device: u64) -> io::Result<()> {
    let directory = name.directory.map_or(Some(Vec::new()), path_of).ok_or(Errno::NOENT)?;
    let path = CString::new(crate::sys::fs::join(&directory, name.path))?;
    // SAFETY: either call only reads the path.
    let made = unsafe {
        match Kind::from_raw_mode(mode) {
            Kind::Fifo => libc::mkfifo(path.as_ptr(), (mode & 0o7777) as libc::mode_t),
            _ => libc::mknod(path.as_ptr(), mode as libc::mode_t, device as libc::dev_t),
        }
    };
    if made == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// All of an open directory but `.` and `..`, in its own order.
pub fn entries(directory: HandleRef<'_>) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::Dir::new(directory.try_clone_to_owned()?)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            let kind = Kind::from_raw_mode(entry.file_type().as_raw_mode() as _);
            entries.push(Entry { name: name.to_vec(), kind, inode: entry.ino() });
        }
    }
    Ok(entries)
}

/// Where an open directory is now.
#[cfg(target_os = "macos")]
pub fn path_of(directory: HandleRef<'_>) -> Option<Vec<u8>> {
    fs::getpath(directory).ok().map(CString::into_bytes)
}

#[cfg(not(target_os = "macos"))]
pub fn path_of(directory: HandleRef<'_>) -> Option<Vec<u8>> {
    let link = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&directory));
    fs::readlink(link, Vec::new()).ok().map(CString::into_bytes)
}

/// No file system is known to change a directory's times with every change to its names.
pub fn dates_its_directories(_: HandleRef<'_>) -> bool {
    false
}

/// The kernel copies nothing.
pub fn copy_in_kernel(_: HandleRef<'_>, _: HandleRef<'_>, _: Option<u64>, _: usize) -> usize {
    0
}

pub fn process_umask() -> Option<u32> {
    // SAFETY: the child makes only system calls, and never returns.
    crate::sys::unix::child::umask_of_copy(|| unsafe { libc::fork() })
}
