//! When files came to be, and on which mount.

use crate::sys::fs::{Kind, Status, Time};
use rustix::fs::{AtFlags, MemfdFlags, Mode, StatxFlags, StatxTimestamp};
use rustix::time::{ClockId, clock_gettime};
use std::io;
use std::os::fd::BorrowedFd;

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

pub struct Facts {
    pub is_directory: bool,
    /// A directory is linked from each directory in it, on file systems that count links.
    pub is_leaf: bool,
    pub owner: u32,
    /// A directory that gives its own group to new files.
    pub sets_group: bool,
    pub mount: (u64, u32, u32),
    pub changed: Time,
    /// Where the file system does not record it, the last change of a file with a single name.
    pub born: Option<Time>,
}

impl Facts {
    /// Of an entry of `at`, or with no name of `at` itself.
    pub fn of(at: BorrowedFd, name: &[u8]) -> io::Result<Self> {
        let wanted = StatxFlags::BASIC_STATS | StatxFlags::BTIME | StatxFlags::MNT_ID;
        let flags = AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT;
        let status = rustix::fs::statx(at, name, flags, wanted)?;
        let time = |at: StatxTimestamp| Time { seconds: at.tv_sec, nanoseconds: at.tv_nsec.into() };
        let is_directory = Kind::from_raw_mode(status.stx_mode.into()) == Kind::Directory;
        let changed = time(status.stx_ctime);
        let born = match status.stx_mask & StatxFlags::BTIME.bits() {
            0 => (is_directory || status.stx_nlink == 1).then_some(changed),
            _ => Some(time(status.stx_btime)),
        };
        Ok(Self {
            is_directory,
            is_leaf: status.stx_nlink == 2,
            owner: status.stx_uid,
            sets_group: Mode::from_raw_mode(status.stx_mode.into()).contains(Mode::SGID),
            mount: (status.stx_mnt_id, status.stx_dev_major, status.stx_dev_minor),
            changed,
            born,
        })
    }
}
