//! When files came to be, and on which mount.

use super::fs::{Status, Time};
#[cfg(target_os = "linux")]
pub use super::linux::birth::{Pinned, mount_points_in, now};
#[cfg(not(target_os = "linux"))]
pub use elsewhere::{Pinned, mount_points_in, now};

pub struct Facts {
    pub is_directory: bool,
    /// A directory is linked from each directory in it, on file systems that count links.
    pub is_leaf: bool,
    pub inode: u64,
    pub owner: u32,
    pub mode: u32,
    /// The mount's id, which is zero before Linux 5.8, and the device.
    pub mount: (u64, u64),
    pub changed: Time,
    /// Unknown before Linux 4.11, and on some file systems.
    pub born: Option<Time>,
}

impl Facts {
    pub(super) fn from_status(status: &Status) -> Self {
        Self {
            is_directory: status.is_directory(),
            is_leaf: status.links == 2,
            inode: status.inode,
            owner: status.owner,
            mode: status.mode,
            mount: (0, status.device),
            changed: status.changed,
            born: None,
        }
    }

    /// If not, a directory that is bound from the same device looks like any other.
    pub fn knows_mount(&self) -> bool {
        self.mount.0 != 0
    }

    /// Whether it is a directory that gives its own group to new files.
    pub fn sets_group(&self) -> bool {
        self.mode & 0o2000 != 0
    }
}

/// There a container's files come through a virtual machine's share, which makes them the user's.
#[cfg(not(target_os = "linux"))]
mod elsewhere {
    use super::{Facts, Status, Time};
    use crate::sys::fs::{self, Flags, Follow, Place};
    use crate::sys::handle::HandleRef;
    use std::io;
    use std::path::{Path, PathBuf};

    pub fn now() -> Time {
        Time::now()
    }

    /// Mounts are told by their devices.
    pub fn mount_points_in(_: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    impl Facts {
        /// Of an entry of `at`, or with no name of `at` itself.
        pub fn of(at: HandleRef, name: &[u8]) -> io::Result<Self> {
            let place = Place::entry(at, if name.is_empty() { b"." } else { name });
            let facts = Self::from_status(&place.status(Follow::No)?);
            Ok(Self { born: place.birth(Follow::No), is_leaf: false, ..facts })
        }
    }

    /// One file or directory, whatever becomes of its name.
    pub struct Pinned(std::fs::File);

    impl Pinned {
        pub fn open(place: &Place) -> io::Result<Self> {
            place.open(Flags::PATH, Follow::No).map(Self)
        }

        pub fn facts(&self) -> io::Result<Facts> {
            Status::of(&self.0).map(|status| Facts::from_status(&status))
        }

        pub fn set_owner(&self, user: u32, group: Option<u32>) -> io::Result<()> {
            fs::set_owner(&self.0, Some(user), group)
        }
    }
}
