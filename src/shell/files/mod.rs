//! A shell's view of the file system: its directory, its umask and its policy.
//!
//! Every file access of the shell and its utilities gets its [`Place`] from [`Files::locate`],
//! and every program is found by [`Files::find_program`]. Those two apply the policy.

pub mod absent;
mod anchors;
mod directory;
mod export;
mod mode;
mod open;
mod own_paths;
mod programs;

pub use mode::ModeChange;
pub use open::{Open, Opened};
pub use own_paths::{OpenFiles, Reached, descriptor_named};
pub use programs::{DEFAULT_PATH, Lookup, STAND_IN_DIRECTORIES, usual_path};

use super::policy::{self, Policy, Roots};
use crate::sys::fs::{self, Access, Entry, Follow, Kind, Place, Refuse, Status, Umask};
use crate::sys::handle::AsHandle;
use directory::Directory;
use std::borrow::Cow;
use std::io;
use std::sync::{Arc, Weak};

const NULL_DEVICE: &[u8] = b"/dev/null";

#[derive(Clone)]
pub struct Files {
    directory: Arc<Directory>,
    pub umask: Umask,
    policy: Option<Arc<Policy>>,
    /// Weak, so that a thread which outlives its utility keeps no pipe open.
    open_files: Option<Weak<dyn OpenFiles>>,
    /// The process was started under a utility's name.
    pub(super) is_linked_program: bool,
}

/// What may be reached outside the roots.
#[derive(Clone, Copy)]
enum Exception {
    None,
    NullDevice,
    /// A root that does not exist yet may need its parents made.
    AboveRoot,
}

impl Files {
    /// Starts in `directory`, an absolute path.
    pub fn new(directory: &[u8], policy: Option<Policy>) -> io::Result<Self> {
        Ok(Self::starting_in(Directory::open(&Place::absolute(directory), directory)?, policy))
    }

    /// Starts in the process's directory, for code that owns the process.
    /// `pwd` is the inherited `PWD`, which is kept if it names that directory.
    pub fn current(pwd: Option<&[u8]>, policy: Option<Policy>) -> Self {
        Self::starting_in(Directory::of_process(pwd), policy)
    }

    fn starting_in(directory: Directory, policy: Option<Policy>) -> Self {
        Self {
            directory: directory.into(),
            umask: Umask::default(),
            open_files: None,
            is_linked_program: false,
            policy: policy.map(Arc::new),
        }
    }

    pub fn policy(&self) -> Option<&Policy> {
        self.policy.as_deref()
    }

    fn roots(&self) -> Option<&Roots> {
        self.policy()?.roots.as_ref()
    }

    /// Where `path` leads, if the policy admits that. Calls on the place take the same `follow`.
    pub fn locate<'a>(&'a self, path: &'a [u8], follow: Follow) -> io::Result<Place<'a>> {
        self.locate_with(path, follow, Exception::None)
    }

    /// The same through links, for a caller that needs the status too.
    pub fn locate_with_status<'a>(&'a self, path: &'a [u8]) -> io::Result<(Place<'a>, Status)> {
        if let Some((place, status)) = self.locate_ordinary(path) {
            return Ok((place, status?));
        }
        let place = self.locate(path, Follow::Yes)?;
        place.status(Follow::Yes).map(|status| (place, status))
    }

    /// For renaming, removing or making the name itself, where a final slash follows no link.
    pub fn locate_name<'a>(&'a self, path: &'a [u8]) -> io::Result<Place<'a>> {
        let name = fs::trim_slashes(path);
        let place = self.locate(name, Follow::No)?;
        Ok(if name.len() < path.len() { place.with_slash() } else { place })
    }

    fn locate_with<'a>(
        &'a self,
        path: &'a [u8],
        follow: Follow,
        exception: Exception,
    ) -> io::Result<Place<'a>> {
        self.place_of(self.translate(self.expand(path)?, follow)?, follow, exception)
    }

    /// Spares a system call where a link to one of the shell's descriptors would make no sense.
    fn locate_quickly<'a>(&'a self, path: &'a [u8], exception: Exception) -> io::Result<Place<'a>> {
        self.place_of(self.translate(self.expand(path)?, Follow::No)?, Follow::Yes, exception)
    }

    fn place_of<'a>(
        &'a self,
        path: Cow<'a, [u8]>,
        follow: Follow,
        exception: Exception,
    ) -> io::Result<Place<'a>> {
        // A script may make `/tmp` itself.
        if !matches!(exception, Exception::AboveRoot) || fs::parent(&path).len() > 1 {
            self.provide_temporary_directory(&path);
        }
        match self.roots() {
            Some(roots) if !path.is_empty() => self.confine(roots, &path, follow, exception),
            _ => Ok(Place::new(self.directory_descriptor(), path)),
        }
    }

    /// Fails if a file of this kind may not be put at `path`, whose parents need not exist yet.
    /// For code that makes its own places beneath a directory that it has located.
    pub fn admit_new(&self, path: &[u8], kind: Kind) -> io::Result<()> {
        let Some(roots) = self.roots() else { return Ok(()) };
        if matches!(kind, Kind::BlockDevice | Kind::CharacterDevice) {
            return Err(policy::refusal("virtual path denied: a device leads outside", path));
        }
        let change = if kind == Kind::Directory { Refuse::Writing } else { Refuse::Redirecting };
        let resolved = self.resolve_unchecked(&self.expand(path)?, Follow::No).path;
        roots.protection(&resolved).map_or(Ok(()), |protection| protection.check(change))
    }

    fn confine(
        &self,
        roots: &Roots,
        path: &[u8],
        follow: Follow,
        exception: Exception,
    ) -> io::Result<Place<'_>> {
        let wants_directory = path.ends_with(b"/");
        let follow = if wants_directory { Follow::Yes } else { follow };
        if let Some(place) = self.plainly_within(roots, path, follow) {
            return Ok(place);
        }
        let fs::Resolved { path: mut resolved, obstacle } = self.resolve_unchecked(path, follow);
        let excepted = match exception {
            Exception::None => false,
            Exception::NullDevice => resolved == NULL_DEVICE,
            Exception::AboveRoot => roots.any_beneath(&resolved),
        };
        if !excepted && !roots.contain(&resolved) {
            return Err(policy::path_denied(&resolved));
        }
        if let Some(obstacle) = obstacle {
            return Err(obstacle.into());
        }
        let protection = roots.protection(&resolved);
        if wants_directory {
            resolved.push(b'/');
        }
        Ok(Place::pinned(None, &resolved)?.protected(protection))
    }

    /// The usual case needs no resolving: a path that only goes down from a root, through no link.
    fn plainly_within(&self, roots: &Roots, path: &[u8], follow: Follow) -> Option<Place<'_>> {
        let start = if fs::is_absolute(path) { path } else { self.directory.first_physical()? };
        if fs::IGNORES_CASE || !roots.contain(start) || has_dot_dot(path) {
            return None;
        }
        let protection = roots.protection(&fs::clean(&fs::join(start, path)));
        let place = Place::pinned(self.directory_descriptor(), path).ok()?.protected(protection);
        (follow == Follow::No || place.read_link().is_err()).then_some(place)
    }

    fn resolve_unchecked(&self, path: &[u8], follow: Follow) -> fs::Resolved {
        let start = if fs::is_absolute(path) { Ok(Vec::new()) } else { self.physical_directory() };
        match start {
            Ok(start) => fs::resolve(&start, path, follow),
            Err(_) => self.directory.resolve_after_removal(path, follow),
        }
    }

    /// The absolute path without links, as far as it exists.
    pub fn resolve(&self, path: &[u8], follow: Follow) -> io::Result<fs::Resolved> {
        let resolved = self.resolve_unchecked(&self.translate(self.expand(path)?, follow)?, follow);
        match self.roots() {
            Some(roots) if !roots.contain(&resolved.path) && resolved.path != NULL_DEVICE => {
                Err(policy::path_denied(&resolved.path))
            }
            _ => Ok(resolved),
        }
    }

    pub fn status(&self, path: &[u8], follow: Follow) -> io::Result<Status> {
        match (follow == Follow::Yes).then(|| self.locate_ordinary(path)).flatten() {
            Some((_, status)) => status,
            None => self.locate_with(path, follow, Exception::NullDevice)?.status(follow),
        }
    }

    /// Whether the file is there and the effective user may use it so.
    pub fn allows(&self, path: &[u8], access: Access) -> bool {
        self.locate_quickly(path, Exception::NullDevice).is_ok_and(|place| place.allows(access))
    }

    /// All but `.` and `..`, unsorted.
    pub fn read_directory(&self, path: &[u8]) -> io::Result<Vec<Entry>> {
        fs::entries(
            self.locate_quickly(path, Exception::None)?.open_directory(Follow::Yes)?.as_handle(),
        )
    }

    pub fn make_directory(&self, path: &[u8], mode: u32) -> io::Result<()> {
        self.locate_with(fs::trim_slashes(path), Follow::No, Exception::AboveRoot)?
            .make_directory(mode, &self.umask)
    }
}

fn has_dot_dot(path: &[u8]) -> bool {
    path.split(|&byte| fs::is_separator(byte)).any(|segment| segment == b"..")
}
