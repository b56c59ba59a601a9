//! The system's reasons for a failure, by POSIX's names.

use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(i32);

impl Errno {
    pub const ACCESS: Self = Self(libc::EACCES);
    pub const AGAIN: Self = Self(libc::EAGAIN);
    pub const BADF: Self = Self(libc::EBADF);
    pub const CANCELED: Self = Self(libc::ECANCELED);
    pub const EXIST: Self = Self(libc::EEXIST);
    pub const INVAL: Self = Self(libc::EINVAL);
    pub const ISDIR: Self = Self(libc::EISDIR);
    pub const LOOP: Self = Self(libc::ELOOP);
    pub const MFILE: Self = Self(libc::EMFILE);
    pub const NFILE: Self = Self(libc::ENFILE);
    pub const NOENT: Self = Self(libc::ENOENT);
    pub const NOEXEC: Self = Self(libc::ENOEXEC);
    pub const NOMEM: Self = Self(libc::ENOMEM);
    pub const NOTDIR: Self = Self(libc::ENOTDIR);
    pub const NOTEMPTY: Self = Self(libc::ENOTEMPTY);
    pub const PERM: Self = Self(libc::EPERM);
    pub const PIPE: Self = Self(libc::EPIPE);
    pub const SRCH: Self = Self(libc::ESRCH);
    pub const XDEV: Self = Self(libc::EXDEV);

    /// `None` for an error that is not the system's.
    pub fn from_io_error(error: &io::Error) -> Option<Self> {
        error.raw_os_error().map(Self)
    }
}

impl From<Errno> for io::Error {
    fn from(errno: Errno) -> Self {
        Self::from_raw_os_error(errno.0)
    }
}

/// An error in the system's own words, without Rust's ` (os error N)`.
pub fn describe(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error ").unwrap_or(text.len()));
    text
}
