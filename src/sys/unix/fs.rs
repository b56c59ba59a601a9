//! The system calls on a name in a directory, and on an open file.

use super::backend;
pub use super::backend::{birth, entries, path_of, process_umask};
use crate::sys::fs::{Access, Flags, Follow, Kind, Name, Status, Time};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use rustix::fs::{self, AtFlags, CWD, Gid, Mode, OFlags, RawMode, RenameFlags, SeekFrom, Uid};
use rustix::io::Errno;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, IntoRawFd};

impl Name<'_> {
    pub(in crate::sys) fn at(&self) -> HandleRef<'_> {
        self.directory.unwrap_or(CWD)
    }
}

pub(in crate::sys) fn lookup(follow: Follow) -> AtFlags {
    match follow {
        Follow::Yes => AtFlags::empty(),
        Follow::No => AtFlags::SYMLINK_NOFOLLOW,
    }
}

pub(in crate::sys) fn raw_mode(mode: u32) -> Mode {
    Mode::from_raw_mode(mode as RawMode)
}

/// Whether a call failed because this kernel is too old for it, or a sandbox does not know it.
pub(in crate::sys) fn is_missing_call(error: Errno) -> bool {
    matches!(error, Errno::NOSYS | Errno::PERM)
}

/// How many bytes at the start of a path name its root: none in a relative one.
pub fn root_length(path: &[u8]) -> usize {
    usize::from(path.starts_with(b"/"))
}

pub fn status(name: Name<'_>, follow: Follow) -> io::Result<Status> {
    Ok(from_stat(&fs::statat(name.at(), name.path, lookup(follow))?))
}

pub fn status_of(file: HandleRef<'_>) -> io::Result<Status> {
    Ok(from_stat(&fs::fstat(file)?))
}

#[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
fn from_stat(stat: &fs::Stat) -> Status {
    let time = |seconds, nanoseconds| Time { seconds, nanoseconds };
    Status {
        kind: Kind::from_raw_mode(stat.st_mode as u32),
        mode: stat.st_mode as u32 & 0o7777,
        size: stat.st_size as u64,
        owner: stat.st_uid,
        group: stat.st_gid,
        device: stat.st_dev as u64,
        inode: stat.st_ino,
        links: stat.st_nlink as u64,
        blocks: stat.st_blocks as u64,
        block_size: stat.st_blksize as u64,
        special: stat.st_rdev as u64,
        accessed: time(stat.st_atime, stat.st_atime_nsec as i64),
        modified: time(stat.st_mtime, stat.st_mtime_nsec as i64),
        changed: time(stat.st_ctime, stat.st_ctime_nsec as i64),
    }
}

/// Whether this directory's file system is one that is known to change a directory's times with
/// every change to its names. Shared folders, FUSE and network file systems may not.
pub fn dates_its_directories(directory: impl AsHandle) -> bool {
    backend::dates_its_directories(directory.as_handle())
}

/// The major and the minor number of a device.
pub fn split_device(device: u64) -> (u32, u32) {
    (fs::major(device as fs::Dev), fs::minor(device as fs::Dev))
}

#[allow(clippy::unnecessary_cast, reason = "the width differs between systems")]
pub fn join_device(major: u32, minor: u32) -> u64 {
    fs::makedev(major, minor) as u64
}

pub fn is_null_device(status: &Status) -> bool {
    let numbers = if cfg!(target_os = "macos") { (3, 2) } else { (1, 3) };
    status.kind == Kind::CharacterDevice && split_device(status.special) == numbers
}

pub fn check_access(name: Name<'_>, access: Access) -> io::Result<()> {
    let access = fs::Access::from_bits_truncate(access.0 as _);
    match fs::accessat(name.at(), name.path, access, AtFlags::EACCESS) {
        // Asking for the effective user takes Linux 5.8. The real one is almost always the same.
        Err(error) if is_missing_call(error) => {
            Ok(fs::accessat(name.at(), name.path, access, AtFlags::empty())?)
        }
        answer => Ok(answer?),
    }
}

pub fn read_link(name: Name<'_>) -> io::Result<Vec<u8>> {
    Ok(fs::readlinkat(name.at(), name.path, Vec::new())?.into_bytes())
}

pub fn open(name: Name<'_>, flags: Flags, follow: Follow, mode: u32) -> io::Result<File> {
    let mut native = OFlags::CLOEXEC | OFlags::NOCTTY;
    for (flag, meaning) in [
        (Flags::WRONLY, OFlags::WRONLY),
        (Flags::RDWR, OFlags::RDWR),
        (Flags::APPEND, OFlags::APPEND),
        (Flags::CREATE, OFlags::CREATE),
        (Flags::EXCL, OFlags::EXCL),
        (Flags::TRUNC, OFlags::TRUNC),
        (Flags::NONBLOCK, OFlags::NONBLOCK),
        (Flags::DIRECTORY, OFlags::DIRECTORY),
        (Flags::PATH, backend::OPEN_PATH),
    ] {
        if flags.contains(flag) {
            native |= meaning;
        }
    }
    native.set(OFlags::NOFOLLOW, follow == Follow::No);
    let open = || fs::openat(name.at(), name.path, native, raw_mode(mode));
    Ok(rustix::io::retry_on_intr(open)?.into())
}

/// Opens a directory, and fails if a link lies on the way.
pub fn open_without_links(name: Name<'_>) -> io::Result<Handle> {
    match backend::open_without_links(name) {
        Err(error) if is_missing_call(error) => {}
        opened => return Ok(opened?),
    }
    let step = |directory: Option<HandleRef<'_>>, path: &[u8]| {
        open(Name { directory, path }, Flags::PATH | Flags::DIRECTORY, Follow::No, 0)
    };
    let mut directory =
        step(name.directory, if name.path.starts_with(b"/") { b"/" } else { b"." })?;
    for segment in name.path.split(|&byte| byte == b'/').filter(|segment| !segment.is_empty()) {
        directory = step(Some(directory.as_fd()), segment)?;
    }
    Ok(directory.into())
}

/// What to lock in order to lock this file or directory. Here that is itself.
pub fn lockable(file: File) -> io::Result<File> {
    Ok(file)
}

pub fn make_directory(name: Name<'_>, mode: u32) -> io::Result<()> {
    Ok(fs::mkdirat(name.at(), name.path, raw_mode(mode))?)
}

pub fn make_special(name: Name<'_>, kind: Kind, device: u64, mode: u32) -> io::Result<()> {
    backend::make_special(name, kind.as_raw_mode() | mode, device)
}

pub fn make_symlink(target: &[u8], name: Name<'_>) -> io::Result<()> {
    Ok(fs::symlinkat(target, name.at(), name.path)?)
}

pub fn make_hard_link(original: Name<'_>, follow: Follow, name: Name<'_>) -> io::Result<()> {
    let flags = if follow == Follow::Yes { AtFlags::SYMLINK_FOLLOW } else { AtFlags::empty() };
    Ok(fs::linkat(original.at(), original.path, name.at(), name.path, flags)?)
}

pub fn rename(from: Name<'_>, to: Name<'_>) -> io::Result<()> {
    Ok(fs::renameat(from.at(), from.path, to.at(), to.path)?)
}

/// Renames only if nothing is at `to`. Where that cannot be had, it fails with `INVAL`.
pub fn rename_to_new(from: Name<'_>, to: Name<'_>) -> io::Result<()> {
    rename_with(from, to, RenameFlags::NOREPLACE)
}

/// Swaps two names in one step. Where that cannot be had, it fails with `INVAL`.
pub fn exchange(one: Name<'_>, other: Name<'_>) -> io::Result<()> {
    rename_with(one, other, RenameFlags::EXCHANGE)
}

fn rename_with(from: Name<'_>, to: Name<'_>, flags: RenameFlags) -> io::Result<()> {
    match fs::renameat_with(from.at(), from.path, to.at(), to.path, flags) {
        Err(error) if is_missing_call(error) || error == Errno::NOTSUP => Err(Errno::INVAL.into()),
        renamed => Ok(renamed?),
    }
}

pub fn remove_file(name: Name<'_>) -> io::Result<()> {
    match fs::unlinkat(name.at(), name.path, AtFlags::empty()) {
        // POSIX's answer for a directory, where Linux has a clearer one.
        Err(Errno::PERM) if status(name, Follow::No)?.is_directory() => Err(Errno::ISDIR.into()),
        removed => Ok(removed?),
    }
}

pub fn remove_directory(name: Name<'_>) -> io::Result<()> {
    Ok(fs::unlinkat(name.at(), name.path, AtFlags::REMOVEDIR)?)
}

pub fn set_mode(name: Name<'_>, mode: u32, follow: Follow) -> io::Result<()> {
    if follow == Follow::No {
        match backend::set_mode_of_name(name, mode) {
            Err(error) if is_missing_call(error) => {}
            changed => return Ok(changed?),
        }
        // Only a descriptor is proof against a link then, where one can be had.
        match status(name, Follow::No)?.kind {
            Kind::Symlink => return Err(Errno::LOOP.into()),
            Kind::RegularFile | Kind::Directory => match open(name, Flags::NONBLOCK, follow, 0) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                file => return set_mode_of(file?.as_fd(), mode),
            },
            _ => {}
        }
    }
    Ok(fs::chmodat(name.at(), name.path, raw_mode(mode), AtFlags::empty())?)
}

pub fn set_mode_of(file: HandleRef<'_>, mode: u32) -> io::Result<()> {
    Ok(fs::fchmod(file, raw_mode(mode))?)
}

pub fn set_owner(
    name: Name<'_>,
    owner: Option<u32>,
    group: Option<u32>,
    follow: Follow,
) -> io::Result<()> {
    let known = |id: Option<u32>| id.filter(|&id| id != u32::MAX);
    let owner = known(owner).map(Uid::from_raw);
    let group = known(group).map(Gid::from_raw);
    Ok(fs::chownat(name.at(), name.path, owner, group, lookup(follow))?)
}

pub fn set_owner_of(file: HandleRef<'_>, owner: Option<u32>, group: Option<u32>) -> io::Result<()> {
    std::os::unix::fs::fchown(file, owner, group)
}

pub fn set_times(name: Name<'_>, times: [Time; 2], follow: Follow) -> io::Result<()> {
    Ok(fs::utimensat(name.at(), name.path, &timestamps(times), lookup(follow))?)
}

pub fn set_times_of(file: HandleRef<'_>, times: [Time; 2]) -> io::Result<()> {
    Ok(fs::futimens(file, &timestamps(times))?)
}

fn timestamps(times: [Time; 2]) -> fs::Timestamps {
    let [last_access, last_modification] = times.map(|time| {
        let tv_nsec = match time {
            Time::NOW => fs::UTIME_NOW,
            Time::KEEP => fs::UTIME_OMIT,
            _ => time.nanoseconds,
        };
        fs::Timespec { tv_sec: time.seconds, tv_nsec }
    });
    fs::Timestamps { last_access, last_modification }
}

pub fn current_directory() -> io::Result<Vec<u8>> {
    let path = rustix::process::getcwd(Vec::new())?.into_bytes();
    if path.starts_with(b"/") { Ok(path) } else { Err(Errno::NOENT.into()) }
}

/// The next stretch of data in a file with holes; `None` if only a hole is left.
pub fn data_after(file: &File, offset: u64) -> io::Result<Option<std::ops::Range<u64>>> {
    match fs::seek(file, SeekFrom::Data(offset)) {
        Err(Errno::NXIO) => Ok(None),
        start => Ok(Some(start?..fs::seek(file, SeekFrom::Hole(start?))?)),
    }
}

/// Has the kernel copy a range to the same offset of another file. Zero where it cannot.
pub fn copy_range(from: &File, to: &File, offset: u64, length: usize) -> usize {
    backend::copy_in_kernel(from.as_fd(), to.as_fd(), Some(offset), length)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

/// Closes a file that was written. NFS reports a full disk only now.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor was ours alone, and is not used again.
    if unsafe { libc::close(file.into_raw_fd()) } == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// The system's own path to one of this process's handles.
pub fn link_to(handle: HandleRef<'_>) -> Vec<u8> {
    let directory = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    format!("{directory}/{}", std::os::fd::AsRawFd::as_raw_fd(&handle)).into()
}
