//! The directory in the user's cache that has one file for each command's record.

use super::content::Sha256;
use crate::runtime::ExecutionContext;
use crate::sys::fs::{Access, Errno, Flags, Follow, Place};
use crate::sys::temp::{Durability, hex, replace_file};
use crate::sys::{dirs, stream};
use std::fs::{self, DirBuilder, File};
use std::os::fd::AsFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

pub struct Store {
    path: PathBuf,
    /// `None` in a dry run before any real one.
    directory: Option<File>,
}

impl Store {
    /// Gives none where we cannot write: a record that outlived a failure must not be believed.
    pub fn open(may_create: bool) -> Option<Self> {
        let path = dirs::cache()?.join("ivk/records");
        if may_create {
            DirBuilder::new().recursive(true).mode(0o700).create(&path).ok()?;
        }
        let access = crate::sys::fs::check_access(&path, Access::WRITE_OK)
            .map_err(|error| Errno::from_io_error(&error));
        matches!(access, Ok(()) | Err(Some(Errno::NOENT)))
            .then(|| Self { directory: File::open(&path).ok(), path })
    }

    pub fn read(&self, context: &ExecutionContext) -> Option<Vec<u8>> {
        let place = Place::new(Some(self.directory.as_ref()?.as_fd()), name(context).into_bytes());
        let file = place.open(Flags::RDONLY | Flags::NONBLOCK, Follow::Yes).ok()?;
        let mut bytes = Vec::new();
        // Room left over means the end. If it was not, the checksum fails.
        while bytes.len() == bytes.capacity() {
            bytes.reserve(16 << 10);
            stream::read_more(file.as_fd(), &mut bytes).ok()?;
        }
        Some(bytes)
    }

    pub fn write(&self, context: &ExecutionContext, bytes: &[u8]) {
        let _ = replace_file(&self.path.join(name(context)), bytes, Durability::Cache);
    }

    pub fn remove(&self, context: &ExecutionContext) {
        let _ = fs::remove_file(self.path.join(name(context)));
    }
}

fn name(context: &ExecutionContext) -> String {
    hex(&Sha256::of((context.invowkfile.path.as_os_str(), &context.command.name))[..16])
}
