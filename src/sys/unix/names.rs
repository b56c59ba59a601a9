//! What a path's bytes mean.

use super::fs::{open, path_of, status};
use crate::sys::fs::{Flags, Follow, Name};
use std::os::fd::AsFd;

pub const SEARCH_PATH_SEPARATOR: &str = ":";

pub fn is_separator(byte: u8) -> bool {
    byte == b'/'
}

/// A path has only one spelling here.
pub fn normal(path: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    path.into()
}

/// Every relative path can be a file's here.
pub fn storable(path: &[u8]) -> std::borrow::Cow<'_, [u8]> {
    path.into()
}

/// The directories of a `PATH`.
pub fn split_search_path(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b':')
}

/// A program's name needs no extension.
pub fn program_named(_: Name<'_>) -> Option<Vec<u8>> {
    None
}

/// Gives the last name of an absolute path the letter case that it has on disk.
pub fn correct_name(path: &mut Vec<u8>) {
    // Only there do the usual file systems ignore case.
    if cfg!(target_os = "macos")
        && let name = (Name { directory: None, path })
        && status(name, Follow::No)
            .is_ok_and(|found| (found.is_file() && found.links == 1) || found.is_directory())
        && let Ok(file) = open(name, Flags::PATH, Follow::No, 0)
        && let Some(real) = path_of(file.as_fd())
    {
        path.truncate(crate::sys::fs::parent(path).len());
        path.extend(crate::sys::fs::base_name(&real));
    }
}
