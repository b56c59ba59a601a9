//! A name in a directory, and the system calls on it.

use super::{
    Access, Errno, Flags, Kind, Protection, Refuse, Status, Time, Umask, base_name, parent,
    trim_slashes,
};
use rustix::fs::{self, AtFlags, CWD, Gid, Mode, RenameFlags, ResolveFlags, Uid};
use rustix::path::Arg;
use std::borrow::Cow;
use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

/// Whether a symbolic link in the last segment stands for its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    Yes,
    No,
}

enum Directory<'a> {
    Borrowed(BorrowedFd<'a>),
    Owned(OwnedFd),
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
    pub fn new(directory: Option<BorrowedFd<'a>>, path: impl Into<Cow<'a, [u8]>>) -> Self {
        let directory = Directory::Borrowed(directory.unwrap_or(CWD));
        Self { directory, name: path.into(), pinned: false, protection: None }
    }

    pub fn absolute(path: &'a [u8]) -> Self {
        Self::new(None, path)
    }

    /// One entry of an open directory. No call on it follows a link.
    pub fn entry(directory: BorrowedFd<'a>, name: &'a [u8]) -> Self {
        Self {
            directory: Directory::Borrowed(directory),
            name: name.into(),
            pinned: true,
            protection: None,
        }
    }

    /// Like `new`, but fails if a link lies on the way, and no call on it follows one.
    pub fn pinned(directory: Option<BorrowedFd<'a>>, path: &[u8]) -> io::Result<Self> {
        let start = directory.unwrap_or(CWD);
        let (directory, name) = match parent(path) {
            b"" => (Directory::Borrowed(start), path),
            above if base_name(path).is_empty() => (open_without_links(start, above)?, &b"."[..]),
            above => (open_without_links(start, above)?, &path[above.len()..]),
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
            at if at.as_raw_fd() == CWD.as_raw_fd() => Directory::Borrowed(CWD),
            at => Directory::Owned(at.try_clone_to_owned()?),
        };
        Ok(Place {
            directory,
            name: self.name.to_vec().into(),
            pinned: self.pinned,
            protection: self.protection,
        })
    }

    fn at(&self) -> BorrowedFd<'_> {
        self.directory.as_fd()
    }

    /// The name for a call that can follow a link, which a final slash would force it to do.
    fn target(&self) -> &[u8] {
        if self.pinned { trim_slashes(&self.name) } else { &self.name }
    }

    fn lost_its_slash(&self) -> bool {
        self.target().len() < self.name.len()
    }

    fn lookup(&self, follow: Follow) -> AtFlags {
        if self.pinned || follow == Follow::No {
            AtFlags::SYMLINK_NOFOLLOW
        } else {
            AtFlags::empty()
        }
    }

    pub fn status(&self, follow: Follow) -> io::Result<Status> {
        let status = Status::from(fs::statat(self.at(), self.target(), self.lookup(follow))?);
        if self.lost_its_slash() && !status.is_directory() {
            return Err(Errno::NOTDIR.into());
        }
        Ok(status)
    }

    /// When the file was made, if its file system records that.
    pub fn birth(&self, follow: Follow) -> Option<Time> {
        let wanted = fs::StatxFlags::BTIME;
        let found = fs::statx(self.at(), self.target(), self.lookup(follow), wanted).ok()?;
        let time =
            Time { seconds: found.stx_btime.tv_sec, nanoseconds: found.stx_btime.tv_nsec.into() };
        (found.stx_mask & wanted.bits() != 0).then_some(time)
    }

    /// Whether the effective user may use the file so.
    pub fn allows(&self, access: Access) -> bool {
        fs::accessat(self.at(), &*self.name, access, AtFlags::EACCESS).is_ok()
    }

    pub fn read_link(&self) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(self.at(), self.target(), Vec::new())?.into_bytes())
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
        if !self.lookup(follow).is_empty() {
            flags |= Flags::NOFOLLOW;
        }
        flags |= Flags::CLOEXEC | Flags::NOCTTY;
        let open = || fs::openat(self.at(), self.target(), flags, Mode::from_raw_mode(mode));
        Ok(rustix::io::retry_on_intr(open)?.into())
    }

    /// Opens a directory for `entries`.
    pub fn open_directory(&self, follow: Follow) -> io::Result<OwnedFd> {
        Ok(self.open(Flags::RDONLY | Flags::DIRECTORY, follow)?.into())
    }

    /// Opens a file, which gets `mode` less the umask if this creates it.
    pub fn create(&self, flags: Flags, mode: u32, umask: &Umask) -> io::Result<File> {
        let (mode, reduced) = umask.apply(mode);
        let is_new = reduced && (flags.contains(Flags::EXCL) || self.status(Follow::Yes).is_err());
        let file = self.open_with_mode(flags | Flags::CREATE, Follow::Yes, mode)?;
        if is_new {
            fs::fchmod(&file, Mode::from_raw_mode(mode))?;
        }
        Ok(file)
    }

    pub fn make_directory(&self, mode: u32, umask: &Umask) -> io::Result<()> {
        if self.check(Refuse::Writing).is_err() && self.status(Follow::No).is_err() {
            return self.check(Refuse::Writing);
        }
        let (mode, reduced) = umask.apply(mode);
        fs::mkdirat(self.at(), &*self.name, Mode::from_raw_mode(mode))?;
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
        fs::mknodat(self.at(), &*self.name, kind, Mode::from_raw_mode(mode), device)?;
        if reduced { self.set_mode(mode) } else { Ok(()) }
    }

    pub fn make_symlink(&self, target: &[u8]) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        Ok(fs::symlinkat(target, self.at(), &*self.name)?)
    }

    pub fn make_hard_link(&self, original: &Place<'_>, follow: Follow) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        original.check(Refuse::Writing)?;
        let follows = original.lookup(follow).is_empty();
        let flags = if follows { AtFlags::SYMLINK_FOLLOW } else { AtFlags::empty() };
        Ok(fs::linkat(original.at(), original.target(), self.at(), &*self.name, flags)?)
    }

    pub fn rename(&self, to: &Place<'_>) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        to.check(Refuse::Redirecting)?;
        Ok(fs::renameat(self.at(), &*self.name, to.at(), &*to.name)?)
    }

    /// Renames only if nothing is at `to`. Some file systems refuse this with `EINVAL`.
    pub fn rename_to_new(&self, to: &Place<'_>) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        to.check(Refuse::Redirecting)?;
        Ok(fs::renameat_with(self.at(), &*self.name, to.at(), &*to.name, RenameFlags::NOREPLACE)?)
    }

    pub fn remove_file(&self) -> io::Result<()> {
        self.check(Refuse::Redirecting)?;
        Ok(fs::unlinkat(self.at(), &*self.name, AtFlags::empty())?)
    }

    pub fn remove_directory(&self) -> io::Result<()> {
        self.check(Refuse::Removing)?;
        Ok(fs::unlinkat(self.at(), &*self.name, AtFlags::REMOVEDIR)?)
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        self.check(Refuse::Writing)?;
        let mode = Mode::from_raw_mode(mode);
        if self.pinned {
            match self
                .target()
                .into_with_c_str(|name| chmod_without_following(self.at(), name, mode))
            {
                Err(Errno::NOSYS | Errno::PERM) => {}
                changed => return Ok(changed?),
            }
            // Before Linux 6.6 only a descriptor is proof against a link, where one can be had.
            match self.status(Follow::No)?.kind {
                Kind::Symlink => return Err(Errno::LOOP.into()),
                Kind::RegularFile | Kind::Directory => {
                    match self.open(Flags::RDONLY | Flags::NONBLOCK, Follow::No) {
                        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                        file => return Ok(fs::fchmod(file?, mode)?),
                    }
                }
                _ => {}
            }
        }
        Ok(fs::chmodat(self.at(), self.target(), mode, AtFlags::empty())?)
    }

    pub fn set_owner(&self, owner: Option<u32>, group: Option<u32>) -> io::Result<()> {
        self.check(Refuse::Writing)?;
        let known = |id: Option<u32>| id.filter(|&id| id != u32::MAX);
        let (owner, group) = (known(owner).map(Uid::from_raw), known(group).map(Gid::from_raw));
        Ok(fs::chownat(self.at(), self.target(), owner, group, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub fn set_times(&self, accessed: Time, modified: Time, follow: Follow) -> io::Result<()> {
        self.check(Refuse::Writing)?;
        let times = Time::pair(accessed, modified);
        Ok(fs::utimensat(self.at(), self.target(), &times, self.lookup(follow))?)
    }
}

impl AsFd for Directory<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Borrowed(descriptor) => *descriptor,
            Self::Owned(descriptor) => descriptor.as_fd(),
        }
    }
}

fn chmod_without_following(
    directory: BorrowedFd<'_>,
    name: &CStr,
    mode: Mode,
) -> Result<(), Errno> {
    /// `fchmodat2`, on every architecture.
    const NUMBER: libc::c_long = 452;
    // SAFETY: the call only reads the name, which outlives it.
    match unsafe {
        libc::syscall(
            NUMBER,
            directory.as_raw_fd(),
            name.as_ptr(),
            mode.bits(),
            libc::AT_SYMLINK_NOFOLLOW,
        )
    } {
        0 => Ok(()),
        _ => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
    }
}

fn open_without_links<'a>(start: BorrowedFd<'a>, path: &[u8]) -> io::Result<Directory<'a>> {
    let flags = Flags::PATH | Flags::DIRECTORY | Flags::CLOEXEC;
    match fs::openat2(start, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        // Kernels before 5.6 lack the call, and some system call filters refuse it.
        Err(Errno::NOSYS | Errno::PERM) => {}
        opened => return Ok(Directory::Owned(opened?)),
    }
    let mut directory = Directory::Borrowed(start);
    let root = path.starts_with(b"/").then_some(&b"/"[..]);
    for name in root.into_iter().chain(path.split(|&byte| byte == b'/')) {
        if !name.is_empty() {
            let next = fs::openat(&directory, name, flags | Flags::NOFOLLOW, Mode::empty())?;
            directory = Directory::Owned(next);
        }
    }
    Ok(directory)
}

pub struct Entry {
    pub name: Vec<u8>,
    /// `Unknown` on file systems that do not say.
    pub kind: Kind,
    pub inode: u64,
}

/// All of an open directory but `.` and `..`, in its own order.
pub fn entries(directory: BorrowedFd<'_>) -> io::Result<Vec<Entry>> {
    // On the stack, every page of it would be touched, however small the directory.
    let mut buffer = Vec::<u8>::with_capacity(32 * 1024);
    let mut reader = fs::RawDir::new(directory, buffer.spare_capacity_mut());
    let mut entries = Vec::new();
    while let Some(entry) = reader.next() {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        if name != b"." && name != b".." {
            entries.push(Entry {
                name: name.to_vec(),
                kind: entry.file_type(),
                inode: entry.ino(),
            });
        }
    }
    Ok(entries)
}

pub fn current_directory() -> io::Result<Vec<u8>> {
    let path = rustix::process::getcwd(Vec::new())?.into_bytes();
    if path.starts_with(b"/") { Ok(path) } else { Err(Errno::NOENT.into()) }
}

/// Where an open directory is now, if `/proc` is there to say.
pub fn path_of(directory: BorrowedFd<'_>) -> Option<Vec<u8>> {
    let link = format!("/proc/self/fd/{}", directory.as_raw_fd());
    let path = fs::readlink(link, Vec::new()).ok()?.into_bytes();
    (path.starts_with(b"/") && !path.ends_with(b" (deleted)")).then_some(path)
}
