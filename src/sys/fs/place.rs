//! A name in a directory, and the system calls on it.

use super::{
    Access, Errno, Flags, Follow, Kind, Protection, Refuse, Status, Time, Umask, base_name, parent,
    trim_slashes,
};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::os::fs;
use crate::sys::os_str::OsStrExt;
use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::Path;

/// What a system call is given: a path from an open directory, or from the process's own.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub directory: Option<HandleRef<'a>>,
    pub path: &'a [u8],
}

enum Directory<'a> {
    Borrowed(Option<HandleRef<'a>>),
    Owned(Handle),
}

/// Where a file is or will be.
pub struct Place<'a> {
    directory: Directory<'a>,
    name: Cow<'a, [u8]>,
    /// The name is one segment whose links were followed and checked. A link found there now was
    /// put there since, and is never followed.
    pinned: bool,
    protection: Option<Protection>,
}

impl<'a> Place<'a> {
    /// `path` from `directory`, or from the process's own.
    pub fn new(directory: Option<HandleRef<'a>>, path: impl Into<Cow<'a, [u8]>>) -> Self {
        let directory = Directory::Borrowed(directory);
        Self { directory, name: path.into(), pinned: false, protection: None }
    }

    pub fn absolute(path: &'a [u8]) -> Self {
        Self::new(None, path)
    }

    pub fn of(path: &'a Path) -> Self {
        Self::new(None, path.as_os_str().as_bytes())
    }

    /// One entry of an open directory. No call on it follows a link.
    pub fn entry(directory: HandleRef<'a>, name: &'a [u8]) -> Self {
        Self {
            directory: Directory::Borrowed(Some(directory)),
            name: name.into(),
            pinned: true,
            protection: None,
        }
    }

    /// Like `new`, but fails if a link lies on the way, and no call on it follows one.
    pub fn pinned(directory: Option<HandleRef<'a>>, path: &[u8]) -> io::Result<Self> {
        let open = |path| fs::open_without_links(Name { directory, path }).map(Directory::Owned);
        let (directory, name) = match parent(path) {
            b"" => (Directory::Borrowed(directory), path),
            above if base_name(path).is_empty() => (open(above)?, &b"."[..]),
            above => (open(above)?, &path[above.len()..]),
        };
        Ok(Self { directory, name: name.to_vec().into(), pinned: true, protection: None })
    }

    pub fn protected(self, protection: Option<Protection>) -> Self {
        Self { protection, ..self }
    }

    /// If so, the names beneath it may be too, and `entry` would not know.
    pub fn is_protected(&self) -> bool {
        self.protection.is_some()
    }

    /// Fails if the protection refuses this kind of change. Every call that makes one asks.
    pub fn check(&self, change: Refuse) -> io::Result<()> {
        self.protection.map_or(Ok(()), |protection| protection.check(change))
    }

    /// The same name, which must now be a directory's.
    pub fn with_slash(mut self) -> Self {
        self.name.to_mut().push(b'/');
        self
    }

    /// Another name in the same directory.
    pub fn sibling(&self, name: &[u8]) -> Place<'_> {
        let name = [parent(&self.name), name].concat().into();
        let protection = self.protection.filter(|it| it.refuses == Refuse::Writing);
        Place { directory: Directory::Borrowed(self.at()), name, pinned: self.pinned, protection }
    }

    pub fn to_owned(&self) -> io::Result<Place<'static>> {
        let directory = match self.at() {
            None => Directory::Borrowed(None),
            Some(at) => Directory::Owned(at.try_clone_to_owned()?),
        };
        Ok(Place {
            directory,
            name: self.name.to_vec().into(),
            pinned: self.pinned,
            protection: self.protection,
        })
    }

    fn at(&self) -> Option<HandleRef<'_>> {
        match &self.directory {
            Directory::Borrowed(handle) => *handle,
            Directory::Owned(handle) => Some(handle.as_handle()),
        }
    }

    fn name(&self) -> Name<'_> {
        Name { directory: self.at(), path: &self.name }
    }

    /// The name for a call that can follow a link, which a final slash would force it to do.
    fn target(&self) -> Name<'_> {
        let path = if self.pinned { trim_slashes(&self.name) } else { &self.name };
        Name { directory: self.at(), path }
    }

    fn lost_its_slash(&self) -> bool {
        self.target().path.len() < self.name.len()
    }

    fn lookup(&self, follow: Follow) -> Follow {
        if self.pinned { Follow::No } else { follow }
    }

    pub fn status(&self, follow: Follow) -> io::Result<Status> {
        let status = fs::status(self.target(), self.lookup(follow))?;
        if self.lost_its_slash() && !status.is_directory() {
            return Err(Errno::NOTDIR.into());
        }
        Ok(status)
    }

    /// When the file was made, if its file system records that.
    pub fn birth(&self, follow: Follow) -> Option<Time> {
        fs::birth(self.target(), self.lookup(follow))
    }

    /// Whether the effective user may use the file so.
    pub fn allows(&self, access: Access) -> bool {
        fs::check_access(self.name(), access).is_ok()
    }

    /// The path with the extension that running it would add, as on Windows.
    pub fn program_name(&self) -> Option<Vec<u8>> {
        crate::sys::os::names::program_named(self.name())
    }

    pub fn read_link(&self) -> io::Result<Vec<u8>> {
        fs::read_link(self.target())
    }

    /// Opens a file that exists.
    pub fn open(&self, flags: Flags, follow: Follow) -> io::Result<File> {
        self.open_with_mode(flags, follow, 0)
    }

    fn open_with_mode(&self, mut flags: Flags, follow: Follow, mode: u32) -> io::Result<File> {
        if flags.intersects(Flags::WRONLY | Flags::RDWR | Flags::CREATE) {
            self.check(Refuse::Writing)?;
        }
        if self.lost_its_slash() {
            if flags.contains(Flags::CREATE) {
                return Err(Errno::ISDIR.into());
            }
            flags |= Flags::DIRECTORY;
        }
        fs::open(self.target(), flags, self.lookup(follow), mode)
    }

    /// Opens a directory for `entries`.
    pub fn open_directory(&self, follow: Follow) -> io::Result<Handle> {
        Ok(self.open(Flags::RDONLY | Flags::DIRECTORY, follow)?.into())
    }

    /// Opens a file, which gets `mode` less the umask if this creates it.
    pub fn create(&self, flags: Flags, mode: u32, umask: &Umask) -> io::Result<File> {
        let (mode, reduced) = umask.apply(mode);
        let is_new = reduced && (flags.contains(Flags::EXCL) || self.status(Follow::Yes).is_err());
        let file = self.open_with_mode(flags | Flags::CREATE, Follow::Yes, mode)?;
        if is_new {
            super::set_mode(&file, mode)?;
        }
        Ok(file)
    }

    pub fn make_directory(&self, mode: u32, umask: &Umask) -> io::Result<()> {
        if self.check(Refuse::Writing).is_err() && self.status(Follow::No).is_err() {
            return self.check(Refuse::Writing);
        }
        let (mode, reduced) = umask.apply(mode);
        fs::make_directory(self.name(), mode)?;
        if reduced {
            self.set_mode(self.status(Follow::No)?.mode | mode)?;
        }
        Ok(())
    }

    /// Makes a FIFO, socket or device.
    pub fn make_special(
        &self,
        kind: Kind,
        device: u64,
        mode: u32,
        umask: &Umask,
    ) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        let (mode, reduced) = umask.apply(mode);
        fs::make_special(self.name(), kind, device, mode)?;
        if reduced { self.set_mode(mode) } else { Ok(()) }
    }

    pub fn make_symlink(&self, target: &[u8]) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        fs::make_symlink(target, self.name())
    }

    pub fn make_hard_link(&self, original: &Place<'_>, follow: Follow) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        original.check(Refuse::Writing)?;
        fs::make_hard_link(original.target(), original.lookup(follow), self.name())
    }

    pub fn rename(&self, to: &Place<'_>) -> io::Result<()> {
        self.check(Refuse::Unlinking)?;
        to.check(Refuse::Redirecting)?;
        fs::rename(self.name(), to.name())
    }

    /// Renames only if nothing is at `to`. Some file systems refuse this with `EINVAL`.
    pub fn rename_to_new(&self, to: &Place<'_>) -> io::Result<()> {
        self.check(Refuse::Unlinking)?;
        to.check(Refuse::Redirecting)?;
        fs::rename_to_new(self.name(), to.name())
    }

    pub fn remove_file(&self) -> io::Result<()> {
        self.check(Refuse::Unlinking)?;
        fs::remove_file(self.name())
    }

    pub fn remove_directory(&self) -> io::Result<()> {
        self.check(Refuse::Removing)?;
        fs::remove_directory(self.name())
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        self.check(Refuse::Writing)?;
        fs::set_mode(self.target(), mode, self.lookup(Follow::Yes))
    }

    pub fn set_owner(&self, owner: Option<u32>, group: Option<u32>) -> io::Result<()> {
        self.set_owner_through(owner, group, Follow::No)
    }

    pub fn set_owner_through(
        &self,
        owner: Option<u32>,
        group: Option<u32>,
        follow: Follow,
    ) -> io::Result<()> {
        self.check(Refuse::Writing)?;
        fs::set_owner(self.target(), owner, group, self.lookup(follow))
    }

    pub fn set_times(&self, accessed: Time, modified: Time, follow: Follow) -> io::Result<()> {
        self.check(Refuse::Writing)?;
        fs::set_times(self.target(), [accessed, modified], self.lookup(follow))
    }
}
