//! Extended attributes, among which the system keeps access control lists.

use crate::sys::handle::AsHandle;
use rustix::fs;
use rustix::io::Errno;
use std::io;

const ACCESS_LIST: &[u8] = b"system.posix_acl_access";
const DEFAULT_LIST: &[u8] = b"system.posix_acl_default";
/// The kernel's limit for one value, and for the list of names.
const MAX_SIZE: usize = 64 << 10;

#[cfg(target_os = "macos")]
const ABSENT: Errno = Errno::NOATTR;
#[cfg(not(target_os = "macos"))]
const ABSENT: Errno = Errno::NODATA;

/// Gives `to` the entries that are `from`'s own. macOS does not show them as attributes.
#[cfg(target_os = "macos")]
pub fn copy_access_lists(from: impl AsHandle, to: impl AsHandle, _: bool) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let [from, to] = [from.as_handle(), to.as_handle()].map(|file| file.as_raw_fd());
    // SAFETY: both descriptors are open, and the call needs no state.
    if unsafe { libc::fcopyfile(from, to, std::ptr::null_mut(), libc::COPYFILE_ACL) } == 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    if Errno::from_io_error(&error) == Some(Errno::NOTSUP) { Ok(()) } else { Err(error) }
}

/// Gives `to` the access control lists of `from`, and none that it had or inherited.
#[cfg(not(target_os = "macos"))]
pub fn copy_access_lists(
    from: impl AsHandle,
    to: impl AsHandle,
    is_directory: bool,
) -> io::Result<()> {
    for name in [ACCESS_LIST].into_iter().chain(is_directory.then_some(DEFAULT_LIST)) {
        match read(|buffer| fs::fgetxattr(from.as_handle(), name, buffer))? {
            Some(list) => fs::fsetxattr(to.as_handle(), name, &list, fs::XattrFlags::empty())?,
            // Most files have none to remove, and some file systems never do.
            None => drop(fs::fremovexattr(to.as_handle(), name)),
        }
    }
    Ok(())
}

/// Copies all other attributes that it can, and gives the first failure.
pub fn copy_attributes(from: impl AsHandle, to: impl AsHandle) -> io::Result<()> {
    let names = read(|buffer| fs::flistxattr(from.as_handle(), buffer))?.unwrap_or_default();
    let mut outcome = Ok(());
    for name in names.split(|&byte| byte == 0) {
        if !matches!(name, b"" | ACCESS_LIST | DEFAULT_LIST)
            && let Some(value) = read(|buffer| fs::fgetxattr(from.as_handle(), name, buffer))?
        {
            outcome =
                outcome.and(fs::fsetxattr(to.as_handle(), name, &value, fs::XattrFlags::empty()));
        }
    }
    Ok(outcome?)
}

/// `None` if there is no such attribute, or the file system has none at all.
fn read(call: impl Fn(&mut [u8]) -> Result<usize, Errno>) -> io::Result<Option<Vec<u8>>> {
    let mut buffer = vec![0; 256];
    loop {
        match call(&mut buffer) {
            Ok(length) => return Ok(Some(buffer[..length].to_vec())),
            Err(Errno::RANGE) if buffer.len() < MAX_SIZE => buffer.resize(MAX_SIZE, 0),
            Err(ABSENT | Errno::NOTSUP | Errno::NOSYS) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
    }
}
