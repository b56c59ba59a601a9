//! The utilities that act on files and directories, and what they share.

pub mod chmod;
pub mod chown;
mod copy;
pub mod cp;
pub mod dd;
pub mod describe;
mod destination;
pub mod df;
pub mod du;
pub mod find;
pub mod install;
pub mod ln;
pub mod ls;
pub mod mkdir;
pub mod mkfifo;
pub mod mktemp;
pub mod mv;
pub mod realpath;
pub mod report;
pub mod rm;
mod staged;
pub mod stat;
pub mod sync;
pub mod touch;
pub mod truncate;
mod units;
pub mod walk;

pub use copy::{Preserve, pump};
pub use staged::{Staged, replace_with_link};
