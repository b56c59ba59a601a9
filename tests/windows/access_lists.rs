//! A file's own access list outlasts an edit and a copy.
#![allow(unsafe_code)]

use crate::Project;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use windows_sys::Win32::Security::Authorization::*;
use windows_sys::Win32::Security::*;

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

fn open_to_everyone(path: &Path) {
    let text = windows_sys::w!("D:P(A;;FA;;;WD)");
    let mut made = null_mut();
    // SAFETY: both texts end in NUL, and the first call makes the descriptor.
    unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(text, 1, &mut made, null_mut());
        assert_ne!(SetFileSecurityW(wide(path).as_ptr(), DACL_SECURITY_INFORMATION, made), 0);
    }
}

/// In SDDL, without the list's flags.
fn entries(path: &Path) -> String {
    let parts = DACL_SECURITY_INFORMATION;
    let mut buffer = [0u32; 1024];
    let found = buffer.as_mut_ptr().cast();
    let (mut text, mut length) = (null_mut(), 0);
    // SAFETY: the first call writes at most the buffer, and the second makes a text of that length.
    let text = unsafe {
        assert_ne!(GetFileSecurityW(wide(path).as_ptr(), parts, found, 4096, &mut 0), 0);
        ConvertSecurityDescriptorToStringSecurityDescriptorW(
            found,
            1,
            parts,
            &mut text,
            &mut length,
        );
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    };
    text[text.find('(').unwrap()..=text.rfind(')').unwrap()].into()
}

#[test]
fn sed_in_place_and_cp_a_keep_it_and_a_plain_copy_does_not() {
    let project = Project::new("");
    project.write("file", "a\n");
    open_to_everyone(&project.path("file"));
    let own = entries(&project.path("file"));
    project.sh("sed -i s/a/b/ file && cp -a file kept && cp file plain && cat kept").prints("b\n");
    assert_eq!(entries(&project.path("file")), own);
    assert_eq!(entries(&project.path("kept")), own);
    assert_ne!(entries(&project.path("plain")), own);
}
