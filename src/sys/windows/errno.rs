//! The system's reasons for a failure, by POSIX's names and in POSIX's words.

use std::io;
use windows_sys::Win32::Foundation::*;

/// Holds the first of the Windows codes that have this meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(u32);

macro_rules! reasons {
    ($($name:ident $words:literal $first:ident $($other:ident)*;)*) => {
        impl Errno {
            $(pub const $name: Self = Self($first);)*

            /// `None` for an error that is not the system's.
            pub fn from_io_error(error: &io::Error) -> Option<Self> {
                Some(match error.raw_os_error()? as u32 {
                    $($first $(| $other)* => Self::$name,)*
                    other => Self(other),
                })
            }

            fn words(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => Some($words),)*
                    _ => None,
                }
            }
        }
    };
}

const WOULD_BLOCK: u32 = windows_sys::Win32::Networking::WinSock::WSAEWOULDBLOCK as u32;

reasons! {
    ACCESS "Permission denied" ERROR_ACCESS_DENIED;
    AGAIN "Resource temporarily unavailable" WOULD_BLOCK;
    BADF "Bad file descriptor" ERROR_INVALID_HANDLE;
    CANCELED "Operation canceled" ERROR_CANCELLED;
    EXIST "File exists" ERROR_ALREADY_EXISTS ERROR_FILE_EXISTS;
    INVAL "Invalid argument" ERROR_INVALID_PARAMETER ERROR_NOT_A_REPARSE_POINT;
    ISDIR "Is a directory" ERROR_DIRECTORY_NOT_SUPPORTED;
    LOOP "Too many levels of symbolic links" ERROR_CANT_RESOLVE_FILENAME;
    MFILE "Too many open files" ERROR_TOO_MANY_OPEN_FILES;
    NFILE "Too many open files in system" ERROR_NO_SYSTEM_RESOURCES;
    NOMEM "Cannot allocate memory" ERROR_NOT_ENOUGH_MEMORY ERROR_OUTOFMEMORY;
    NOENT "No such file or directory" ERROR_FILE_NOT_FOUND ERROR_PATH_NOT_FOUND ERROR_INVALID_NAME;
    NOEXEC "Exec format error" ERROR_BAD_EXE_FORMAT ERROR_EXE_MACHINE_TYPE_MISMATCH;
    NOTDIR "Not a directory" ERROR_DIRECTORY;
    NOTEMPTY "Directory not empty" ERROR_DIR_NOT_EMPTY;
    PERM "Operation not permitted" ERROR_PRIVILEGE_NOT_HELD;
    PIPE "Broken pipe" ERROR_BROKEN_PIPE ERROR_NO_DATA ERROR_PIPE_NOT_CONNECTED;
    SRCH "No such process" ERROR_NOT_FOUND;
    XDEV "Invalid cross-device link" ERROR_NOT_SAME_DEVICE;
}

impl From<Errno> for io::Error {
    fn from(errno: Errno) -> Self {
        Self::from_raw_os_error(errno.0 as i32)
    }
}

/// An error in the words that scripts know from Unix, or else in the system's own.
pub fn describe(error: &io::Error) -> String {
    if let Some(words) = Errno::from_io_error(error).and_then(Errno::words) {
        return words.into();
    }
    let mut text = error.to_string();
    text.truncate(text.find(" (os error ").unwrap_or(text.len()));
    text
}

/// The result of a call that answers zero for a failure.
pub(in crate::sys) fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The error for what Windows has no counterpart of.
pub(in crate::sys) fn lacks(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, format!("Windows has no {what}"))
}
