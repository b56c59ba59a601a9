//! First segments that stand for a directory, and the files that happen to have their names.

use super::Files;
use crate::shell::policy::{refusal, split_first_segment};
use crate::sys::fs::{Follow, Place, Status};
use std::borrow::Cow;
use std::io;

impl Files {
    /// Replaces a first segment that is an anchor or a named path.
    pub fn expand<'a>(&self, path: &'a [u8]) -> io::Result<Cow<'a, [u8]>> {
        let Some(policy) = self.policy() else { return Ok(path.into()) };
        let (first, rest) = split_first_segment(path);
        match policy.named(first) {
            // The name may have come from `ls` or `find`, and nothing tells which was meant.
            Some(directory) if self.has_other_file(first, directory) => {
                let name = String::from_utf8_lossy(first);
                let why = format!(
                    "virtual path denied: `{name}` is ambiguous: write `./{name}` for the file \
                     here, or else"
                );
                Err(refusal(&why, directory))
            }
            Some(directory) => Ok([directory, rest].concat().into()),
            None if first.starts_with(b"@") && self.entry_here(first).is_none() => {
                Err(refusal("unknown virtual path anchor", first))
            }
            None => Ok(path.into()),
        }
    }

    /// How to write a path that was found beneath the shell's directory, so that its first
    /// segment is not taken for an anchor.
    pub fn literal_path<'a>(&self, path: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(policy) = self.policy() else { return path.into() };
        let (first, _) = split_first_segment(path);
        match policy.named(first) {
            Some(directory) if self.has_other_file(first, directory) => {
                [b"./", path].concat().into()
            }
            _ => path.into(),
        }
    }

    fn entry_here(&self, name: &[u8]) -> Option<Status> {
        Place::new(self.directory_descriptor(), name).status(Follow::No).ok()
    }

    fn has_other_file(&self, name: &[u8], directory: &[u8]) -> bool {
        self.entry_here(name).is_some_and(|here| {
            let named = Place::absolute(directory).status(Follow::Yes);
            !named.is_ok_and(|named| named.identity() == here.identity())
        })
    }
}
