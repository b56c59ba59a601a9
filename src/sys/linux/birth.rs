//! When files came to be, and on which mount.

use crate::sys::birth::Facts;
use crate::sys::fs::{Flags, Follow, Kind, Place, Status, Time};
use rustix::fs::{AtFlags, Gid, MemfdFlags, Mode, StatxFlags, StatxTimestamp, Uid};
use rustix::time::{ClockId, clock_gettime};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// No later file is stamped earlier than this.
///
/// The clock that stamps files advances in ticks of some milliseconds. Since Linux 6.13, touching a
/// file that was just examined advances it at once, which sets the earlier files of this tick apart.
pub fn now() -> Time {
    let touched = || {
        let file = rustix::fs::memfd_create("clock", MemfdFlags::CLOEXEC)?;
        Status::of(&file)?;
        rustix::fs::fchmod(&file, Mode::empty())?;
        Status::of(&file).map(|status| status.changed)
    };
    touched().unwrap_or_else(|_| {
        let now = clock_gettime(ClockId::RealtimeCoarse);
        Time { seconds: now.tv_sec, nanoseconds: now.tv_nsec }
    })
}

impl Facts {
    /// Of an entry of `at`, or with no name of `at` itself.
    pub fn of(at: BorrowedFd, name: &[u8]) -> io::Result<Self> {
        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME | StatxFlags::MNT_ID;
        let flags = AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT;
        let Ok(status) = rustix::fs::statx(at, name, flags, wanted) else {
            let status = if name.is_empty() {
                Status::of(at)
            } else {
                Place::entry(at, name).status(Follow::No)
            };
            return status.map(|status| Self::from_status(&status));
        };
        let time = |at: StatxTimestamp| Time { seconds: at.tv_sec, nanoseconds: at.tv_nsec.into() };
        let device = rustix::fs::makedev(status.stx_dev_major, status.stx_dev_minor);
        let has_birth = status.stx_mask & StatxFlags::BTIME.bits() != 0;
        Ok(Self {
            is_directory: Kind::from_raw_mode(status.stx_mode.into()) == Kind::Directory,
            is_leaf: status.stx_nlink == 2,
            inode: status.stx_ino,
            owner: status.stx_uid,
            mode: status.stx_mode.into(),
            mount: (status.stx_mnt_id, device),
            changed: time(status.stx_ctime),
            born: has_birth.then(|| time(status.stx_btime)),
        })
    }
}

/// One file, link or directory, whatever becomes of its name.
pub struct Pinned(File);

impl Pinned {
    pub fn open(place: &Place) -> io::Result<Self> {
        place.open(Flags::PATH, Follow::No).map(Self)
    }

    pub fn facts(&self) -> io::Result<Facts> {
        Facts::of(self.0.as_fd(), b"")
    }

    pub fn set_owner(&self, user: u32, group: Option<u32>) -> io::Result<()> {
        let user = Some(Uid::from_raw(user));
        Ok(rustix::fs::chownat(&self.0, "", user, group.map(Gid::from_raw), AtFlags::EMPTY_PATH)?)
    }
}

/// What is mounted beneath a directory, relative to it.
pub fn mount_points_in(directory: &Path) -> Vec<PathBuf> {
    let table = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
    let directory = directory.canonicalize().unwrap_or_else(|_| directory.into());
    let point = |line: &[u8]| {
        let mut pieces = line.split(|&byte| byte == b' ').nth(4)?.split(|&byte| byte == b'\\');
        let mut path = pieces.next()?.to_vec();
        for piece in pieces {
            let (octal, rest) = piece.split_at_checked(3)?;
            path.push(u8::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?);
            path.extend(rest);
        }
        Some(Path::new(&OsString::from_vec(path)).strip_prefix(&directory).ok()?.into())
    };
    table.split(|&byte| byte == b'\n').filter_map(point).collect()
}
