//! Files by directory descriptor and name, so that nothing depends on the process's directory.
//!
//! Paths are bytes. Every descriptor is opened close-on-exec.

mod attributes;
mod contents;
mod path;
mod place;
mod protection;
mod status;
mod streams;
mod umask;

pub use attributes::{copy_access_lists, copy_attributes};
pub use contents::{close, copy_contents, has_holes, set_mode, set_times};
pub use path::{Resolved, base_name, clean, is_within, join, parent, resolve, trim_slashes};
pub use place::{Entry, Follow, Place, current_directory, entries, path_of};
pub use protection::{Protection, Refuse};
pub use rustix::fs::{Access, FileType as Kind, OFlags as Flags};
pub use rustix::io::Errno;
pub use status::{Status, Time, dates_its_directories};
pub use streams::{Wait, null_device};
pub use umask::Umask;
