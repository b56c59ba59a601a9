//! The working directory of a shell: a descriptor, and the path by which it was reached.

use super::{Files, has_dot_dot};
use crate::sys::fs::{self, Access, Errno, Flags, Follow, Place};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use std::io;
use std::sync::OnceLock;

pub(super) struct Directory {
    /// `None` is the process's own.
    descriptor: Option<Handle>,
    logical: Vec<u8>,
    first_physical: OnceLock<Option<Vec<u8>>>,
}

impl Directory {
    pub(super) fn open(place: &Place<'_>, logical: &[u8]) -> io::Result<Self> {
        let descriptor = place.open(Flags::PATH | Flags::DIRECTORY, Follow::Yes)?.into();
        Ok(Self {
            descriptor: Some(descriptor),
            logical: logical.into(),
            first_physical: OnceLock::new(),
        })
    }

    pub(super) fn of_process(pwd: Option<&[u8]>) -> Self {
        let physical = fs::current_directory().unwrap_or_default();
        let identity = |path| Place::absolute(path).status(Follow::Yes).ok().map(|s| s.identity());
        let is_another_name = |pwd| {
            pwd != physical
                && fs::clean(pwd) == pwd
                && (physical.is_empty() || identity(pwd) == identity(b"."))
        };
        let logical = pwd.filter(|&pwd| is_another_name(pwd)).map(Vec::from).unwrap_or(physical);
        Self { descriptor: None, logical, first_physical: OnceLock::new() }
    }

    fn physical(&self) -> io::Result<Vec<u8>> {
        let Some(descriptor) = &self.descriptor else { return fs::current_directory() };
        if let Some(path) = fs::path_of(descriptor.as_handle()) {
            return Ok(path);
        }
        let path = fs::resolve(b"/", &self.logical, Follow::Yes).path;
        let found = Place::absolute(&path).status(Follow::Yes)?;
        if found.identity() != fs::Status::of(descriptor)?.identity() {
            return Err(Errno::NOENT.into());
        }
        Ok(path)
    }

    /// A removed directory holds nothing, but its `..` still leads to where it was.
    pub(super) fn resolve_after_removal(&self, path: &[u8], follow: Follow) -> fs::Resolved {
        let by_name = || fs::resolve(b"/", &self.logical, Follow::Yes).path;
        let former = self.first_physical().map_or_else(by_name, Vec::from);
        let mut segments =
            path.split(|&byte| fs::is_separator(byte)).skip_while(|it| matches!(*it, b"" | b"."));
        if self.logical.is_empty() || segments.next() != Some(b"..") {
            return fs::Resolved {
                path: fs::clean(&fs::join(&former, path)),
                obstacle: Some(Errno::NOENT),
            };
        }
        let rest = [&b"."[..]].into_iter().chain(segments).collect::<Vec<_>>().join(&b'/');
        fs::resolve(&fs::clean(&fs::join(&former, b"..")), &rest, follow)
    }

    /// Where it was when first asked. That serves the policy, since a script can move a directory
    /// neither out of the roots nor to or from a protected place.
    pub(super) fn first_physical(&self) -> Option<&[u8]> {
        crate::sys::fork::get_or_init(&self.first_physical, || self.physical().ok()).as_deref()
    }
}

impl Files {
    /// The logical path: `$PWD`. Empty if the shell started in a deleted directory.
    pub fn directory(&self) -> &[u8] {
        &self.directory.logical
    }

    /// The path without links: `pwd -P`.
    pub fn physical_directory(&self) -> io::Result<Vec<u8>> {
        self.directory.physical()
    }

    /// The directory for a child to start in. `None` is the process's own.
    pub fn directory_descriptor(&self) -> Option<HandleRef<'_>> {
        self.directory.descriptor.as_ref().map(AsHandle::as_handle)
    }

    /// `cd -L`: `..` undoes the last segment of the logical path.
    pub fn change_directory(&mut self, path: &[u8]) -> io::Result<()> {
        let absolute = fs::join(self.directory(), &self.expand(path)?);
        if !fs::is_absolute(&absolute) {
            return self.change_directory_physically(path);
        }
        if has_dot_dot(path) {
            self.check_undone_segments(path)?;
        }
        let logical = fs::clean(&absolute);
        match self.enter(&logical, &logical) {
            // The logical path is stale if a directory on it was renamed or cannot be searched.
            Err(error) if !fs::is_absolute(path) => {
                self.change_directory_physically(path).map_err(|_| error)
            }
            entered => entered,
        }
    }

    /// A segment that `..` undoes must be a directory all the same.
    fn check_undone_segments(&self, path: &[u8]) -> io::Result<()> {
        let path = self.expand(path)?;
        let mut reached = fs::join(self.directory(), &path[..fs::root_length(&path)]);
        let mut descended = false;
        for segment in path[fs::root_length(&path)..]
            .split(|&byte| fs::is_separator(byte))
            .filter(|s| !matches!(*s, b"" | b"."))
        {
            if segment == b".." && descended && !self.status(&reached, Follow::Yes)?.is_directory()
            {
                return Err(Errno::NOTDIR.into());
            }
            descended = segment != b"..";
            reached = fs::clean(&fs::join(&reached, segment));
        }
        Ok(())
    }

    /// `cd -P`.
    pub fn change_directory_physically(&mut self, path: &[u8]) -> io::Result<()> {
        let resolved = self.resolve(path, Follow::Yes)?.path;
        self.enter(path, &resolved)
    }

    fn enter(&mut self, path: &[u8], logical: &[u8]) -> io::Result<()> {
        let directory =
            Directory::open(&self.locate_quickly(path, super::Exception::None)?, logical)?;
        if !Place::new(directory.descriptor.as_ref().map(AsHandle::as_handle), b".")
            .allows(Access::EXEC_OK)
        {
            return Err(Errno::ACCESS.into());
        }
        self.directory = directory.into();
        Ok(())
    }
}
