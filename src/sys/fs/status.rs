//! What the system knows about a file, in the same types on every architecture.

use super::Kind;
use crate::sys::handle::AsHandle;
use crate::sys::os;
use std::io;
use std::time::SystemTime;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub seconds: i64,
    pub nanoseconds: i64,
}

impl Time {
    /// When setting times: the present, which needs only write permission.
    pub const NOW: Self = Self { seconds: 0, nanoseconds: i64::MAX };
    /// When setting times: leave this one as it is.
    pub const KEEP: Self = Self { seconds: 0, nanoseconds: i64::MAX - 1 };

    pub fn at(seconds: i64) -> Self {
        Self { seconds, nanoseconds: 0 }
    }

    pub fn now() -> Self {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { seconds: since.as_secs() as i64, nanoseconds: since.subsec_nanos().into() }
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
    pub fn of(descriptor: impl AsHandle) -> io::Result<Self> {
        os::fs::status_of(descriptor.as_handle())
    }

    /// The mode for a copy on Linux. Windows has no bit for it, and a script has to be able to run.
    pub fn mode_for_linux(&self) -> u32 {
        if cfg!(windows) { self.mode | 0o111 } else { self.mode }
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
        os::fs::is_null_device(self)
    }

    /// Equal for two names of one file.
    pub fn identity(&self) -> (u64, u64) {
        (self.device, self.inode)
    }
}
