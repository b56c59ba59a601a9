//! Kinds of file, and ways of using one, in the same terms on every system.

use std::ops::{BitAnd, BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    RegularFile,
    Directory,
    Symlink,
    Fifo,
    Socket,
    CharacterDevice,
    BlockDevice,
    Unknown,
}

impl Kind {
    pub fn is_dir(self) -> bool {
        self == Self::Directory
    }

    pub fn is_file(self) -> bool {
        self == Self::RegularFile
    }

    pub fn is_symlink(self) -> bool {
        self == Self::Symlink
    }

    /// From the upper bits of a mode, which are the same on every Unix and in archives.
    pub fn from_raw_mode(mode: u32) -> Self {
        match mode & 0o170_000 {
            0o100_000 => Self::RegularFile,
            0o040_000 => Self::Directory,
            0o120_000 => Self::Symlink,
            0o010_000 => Self::Fifo,
            0o140_000 => Self::Socket,
            0o020_000 => Self::CharacterDevice,
            0o060_000 => Self::BlockDevice,
            _ => Self::Unknown,
        }
    }

    pub fn as_raw_mode(self) -> u32 {
        match self {
            Self::RegularFile => 0o100_000,
            Self::Directory => 0o040_000,
            Self::Symlink => 0o120_000,
            Self::Fifo => 0o010_000,
            Self::Socket => 0o140_000,
            Self::CharacterDevice => 0o020_000,
            Self::BlockDevice => 0o060_000,
            Self::Unknown => 0o170_000,
        }
    }
}

/// Whether a symbolic link in the last segment stands for its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    Yes,
    No,
}

/// A name in a directory's listing.
pub struct Entry {
    pub name: Vec<u8>,
    /// `Unknown` on file systems that do not say.
    pub kind: Kind,
    pub inode: u64,
}

/// How to open a file, in POSIX's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(u16);

impl Flags {
    pub const RDONLY: Self = Self(0);
    pub const WRONLY: Self = Self(1);
    pub const RDWR: Self = Self(1 << 1);
    /// The bits that choose among the three above.
    pub const ACCMODE: Self = Self(3);
    pub const APPEND: Self = Self(1 << 2);
    pub const CREATE: Self = Self(1 << 3);
    pub const EXCL: Self = Self(1 << 4);
    pub const TRUNC: Self = Self(1 << 5);
    pub const NONBLOCK: Self = Self(1 << 6);
    pub const DIRECTORY: Self = Self(1 << 7);
    /// Only to stand for the file: a directory need not be readable, where the system allows.
    pub const PATH: Self = Self(1 << 8);

    pub fn contains(self, other: Self) -> bool {
        self & other == other
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// Permissions to ask about, with the values that they have in a mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access(pub(in crate::sys) u32);

impl Access {
    pub const READ_OK: Self = Self(4);
    pub const WRITE_OK: Self = Self(2);
    pub const EXEC_OK: Self = Self(1);
}

impl BitOr for Access {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
