//! Files by open directory and name, so that nothing depends on the process's directory.
//!
//! Paths are bytes, with `/` between their segments. No handle is inherited by a child.

mod by_path;
mod contents;
mod path;
mod place;
mod protection;
mod status;
mod types;
mod umask;
mod volumes;

pub use super::os::attributes::{copy_access_lists, copy_attributes};
pub use super::os::errno::Errno;
#[cfg(windows)]
pub use super::os::fs::correct_current_directory;
pub use super::os::fs::{
    close, current_directory, data_after, dates_its_directories, entries, join_device, link_to,
    lockable, path_of, split_device,
};
pub use super::os::special_files::{Wait, endless_device, null_device};
pub use by_path::{
    check_access, create_new, create_private_directories, directory_lock, exchange, status, symlink,
};
pub use contents::{copy_contents, has_holes, set_mode, set_owner, set_times};
pub use path::*;
pub(super) use place::Name;
pub use place::Place;
pub use protection::{Protection, Refuse};
pub use status::{Status, Time};
pub use types::{Access, Entry, Flags, Follow, Kind};
pub use umask::Umask;
pub use volumes::{Mount, Space, mounts, space, sync_volumes};
