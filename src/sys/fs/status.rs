//! What the system knows about a file, in the same types on every architecture.

use super::Kind;
use std::io;
use std::os::fd::AsFd;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl Time {
    /// When setting times: the present, which needs only write permission.
    pub const NOW: Self = Self { seconds: 0, nanoseconds: rustix::fs::UTIME_NOW };
    /// When setting times: leave this one as it is.
    pub const KEEP: Self = Self { seconds: 0, nanoseconds: rustix::fs::UTIME_OMIT };

    pub fn at(seconds: i64) -> Self {
        Self { seconds, nanoseconds: 0 }
    }

    pub fn now() -> Self {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::Realtime);
        Self { seconds: now.tv_sec, nanoseconds: now.tv_nsec }
    }

    pub(super) fn pair(accessed: Self, modified: Self) -> rustix::fs::Timestamps {
        let spec =
            |time: Self| rustix::fs::Timespec { tv_sec: time.seconds, tv_nsec: time.nanoseconds };
        rustix::fs::Timestamps { last_access: spec(accessed), last_modification: spec(modified) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub kind: Kind,
    /// The permissions with the set-id and sticky bits.
    pub mode: u32,
    pub size: u64,
    pub owner: u32,
    pub group: u32,
    pub device: u64,
    pub inode: u64,
    pub links: u64,
    /// In units of 512 bytes.
    pub blocks: u64,
    pub block_size: u64,
    /// The device that a special file stands for.
    pub special: u64,
    pub accessed: Time,
    pub modified: Time,
    pub changed: Time,
}

impl Status {
    pub fn of(descriptor: impl AsFd) -> io::Result<Self> {
        Ok(rustix::fs::fstat(descriptor)?.into())
    }

    pub fn is_directory(&self) -> bool {
        self.kind == Kind::Directory
    }

    pub fn is_file(&self) -> bool {
        self.kind == Kind::RegularFile
    }

    pub fn is_symlink(&self) -> bool {
        self.kind == Kind::Symlink
    }

    pub fn is_null_device(&self) -> bool {
        self.kind == Kind::CharacterDevice && self.special == join_device(1, 3)
    }

    /// Equal for two names of one file.
    pub fn identity(&self) -> (u64, u64) {
        (self.device, self.inode)
    }
}

impl From<rustix::fs::Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the widths differ between architectures")]
    fn from(stat: rustix::fs::Stat) -> Self {
        let time = |seconds, nanoseconds| Time { seconds, nanoseconds };
        Self {
            kind: Kind::from_raw_mode(stat.st_mode),
            mode: stat.st_mode & 0o7777,
            size: stat.st_size as u64,
            owner: stat.st_uid,
            group: stat.st_gid,
            device: stat.st_dev,
            inode: stat.st_ino,
            links: stat.st_nlink as u64,
            blocks: stat.st_blocks as u64,
            block_size: stat.st_blksize as u64,
            special: stat.st_rdev,
            accessed: time(stat.st_atime, stat.st_atime_nsec as i64),
            modified: time(stat.st_mtime, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime, stat.st_ctime_nsec as i64),
        }
    }
}

/// Whether this directory's file system is one that is known to change a directory's times with
/// every change to its names. Shared folders, FUSE and network file systems may not.
pub fn dates_its_directories(directory: impl AsFd) -> bool {
    const ZFS: u32 = 0x2fc1_2fc1;
    const KNOWN: [u32; 7] = [
        libc::EXT4_SUPER_MAGIC as u32,
        libc::XFS_SUPER_MAGIC as u32,
        libc::BTRFS_SUPER_MAGIC as u32,
        libc::F2FS_SUPER_MAGIC as u32,
        libc::TMPFS_MAGIC as u32,
        libc::OVERLAYFS_SUPER_MAGIC as u32,
        ZFS,
    ];
    rustix::fs::fstatfs(directory).is_ok_and(|system| KNOWN.contains(&(system.f_type as u32)))
}

/// The major and the minor number of a device.
pub fn split_device(device: u64) -> (u32, u32) {
    (rustix::fs::major(device), rustix::fs::minor(device))
}

pub fn join_device(major: u32, minor: u32) -> u64 {
    rustix::fs::makedev(major, minor)
}
