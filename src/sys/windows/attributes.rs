//! Access control lists. Files have no extended attributes here.

use super::fs::open_for;
use super::names::final_path;
use crate::sys::fs::Follow;
use crate::sys::handle::{AsHandle, HandleRef};
use std::fs::File;
use std::io;
use std::ptr::{null, null_mut};
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Security::Authorization::*;
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::{READ_CONTROL, WRITE_DAC};

/// Gives `to` the entries that are `from`'s own. Inherited ones come from its own directory.
pub fn copy_access_lists(from: impl AsHandle, to: impl AsHandle, _: bool) -> io::Result<()> {
    let Some(list) = AccessList::of(from.as_handle())? else { return Ok(()) };
    let inheritance = match list.is_protected() {
        true => PROTECTED_DACL_SECURITY_INFORMATION,
        false if list.has_own_entries() => UNPROTECTED_DACL_SECURITY_INFORMATION,
        false => return Ok(()),
    };
    let to = reopen(to.as_handle(), READ_CONTROL | WRITE_DAC)?;
    let parts = DACL_SECURITY_INFORMATION | inheritance;
    let none = null_mut();
    // SAFETY: the call only reads the list, which lives as long as its descriptor.
    succeeded(unsafe {
        SetSecurityInfo(to.as_handle().raw(), SE_FILE_OBJECT, parts, none, none, list.list, null())
    })
}

pub fn copy_attributes(_: impl AsHandle, _: impl AsHandle) -> io::Result<()> {
    Ok(())
}

fn reopen(file: HandleRef<'_>, access: u32) -> io::Result<File> {
    open_for(access, &final_path(file)?, Follow::No)
}

fn succeeded(code: WIN32_ERROR) -> io::Result<()> {
    if code == ERROR_SUCCESS { Ok(()) } else { Err(io::Error::from_raw_os_error(code as i32)) }
}

struct AccessList {
    descriptor: PSECURITY_DESCRIPTOR,
    /// It lies inside the descriptor.
    list: *mut ACL,
}

impl AccessList {
    /// `None` where the file system has none, as FAT has not.
    fn of(file: HandleRef<'_>) -> io::Result<Option<Self>> {
        let file = reopen(file, READ_CONTROL)?;
        let mut found = Self { descriptor: null_mut(), list: null_mut() };
        // SAFETY: the call writes two pointers.
        let code = unsafe {
            GetSecurityInfo(
                file.as_handle().raw(),
                SE_FILE_OBJECT,
                DACL_SECURITY_INFORMATION,
                null_mut(),
                null_mut(),
                &mut found.list,
                null_mut(),
                &mut found.descriptor,
            )
        };
        match code {
            ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION => Ok(None),
            _ => succeeded(code).map(|()| Some(found).filter(|it| !it.list.is_null())),
        }
    }

    /// Whether it takes nothing from the directory's.
    fn is_protected(&self) -> bool {
        let mut control = 0;
        // SAFETY: the call writes two integers.
        unsafe { GetSecurityDescriptorControl(self.descriptor, &mut control, &mut 0) };
        control & SE_DACL_PROTECTED != 0
    }

    fn has_own_entries(&self) -> bool {
        // SAFETY: the list has that many entries, and each begins with a header.
        unsafe {
            (0..(*self.list).AceCount.into()).any(|index| {
                let mut entry = null_mut();
                GetAce(self.list, index, &mut entry) != 0
                    && u32::from((*entry.cast::<ACE_HEADER>()).AceFlags) & INHERITED_ACE == 0
            })
        }
    }
}

impl Drop for AccessList {
    fn drop(&mut self) {
        // SAFETY: the descriptor is null, or was allocated for us.
        unsafe { LocalFree(self.descriptor) };
    }
}
