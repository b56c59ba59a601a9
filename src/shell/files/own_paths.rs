//! Paths that mean something else to each process: `/dev/fd/3`, `/dev/stdout`, `/proc/self/cwd`.
//!
//! The kernel would answer for our process, whose descriptors and directory are not the shell's.
//! So such a path, or a link to one, becomes the path of the handle that the shell really has.

use super::Files;
use crate::sys::fs::{self, Errno, Follow, Place, Status};
use crate::sys::handle::HandleRef;
use std::borrow::Cow;
use std::io;
use std::sync::Weak;

/// The kernel's own limit on links in one lookup.
const MAX_LINKS: usize = 40;

/// A shell's descriptors.
pub trait OpenFiles: Send + Sync {
    fn handle(&self, number: u32) -> io::Result<HandleRef<'_>>;
}

/// What a path leads to.
pub enum Reached<T> {
    File(T),
    /// One of the shell's descriptors. Those are always allowed, and need no `/dev`.
    Descriptor(u32),
}

struct OwnPath {
    /// `None` is the working directory.
    descriptor: Option<u32>,
    /// What follows, with its first slash.
    rest: Vec<u8>,
}

impl OwnPath {
    /// Goes by the text alone.
    fn parse(path: &[u8], follow: Follow) -> Option<Self> {
        let mut segments = path.strip_prefix(b"/")?.split(|&byte| byte == b'/');
        let mut next = || segments.find(|segment| !matches!(*segment, b"" | b"."));
        let mut is_link_to_one = false;
        let descriptor = match (next()?, next()?) {
            (b"dev", b"fd") => Some(number(next()?)?),
            (b"dev", name) => {
                is_link_to_one = true;
                Some(standard_stream(name)?)
            }
            (b"proc", process) if is_this_process(process) => match next()? {
                b"fd" => Some(number(next()?)?),
                b"cwd" => None,
                _ => return None,
            },
            _ => return None,
        };
        let rest: Vec<_> = segments.flat_map(|segment| [b"/", segment].concat()).collect();
        let is_the_link_itself = is_link_to_one && follow == Follow::No && rest.is_empty();
        (!is_the_link_itself).then_some(Self { descriptor, rest })
    }

    fn bare_descriptor(&self) -> Option<u32> {
        self.descriptor.filter(|_| self.rest.is_empty())
    }
}

fn number(digits: &[u8]) -> Option<u32> {
    str::from_utf8(digits).ok().filter(|text| !text.starts_with('+'))?.parse().ok()
}

fn standard_stream(name: &[u8]) -> Option<u32> {
    (0..)
        .zip([&b"stdin"[..], b"stdout", b"stderr"])
        .find_map(|(at, known)| (known == name).then_some(at))
}

fn is_this_process(name: &[u8]) -> bool {
    matches!(name, b"self" | b"thread-self") || number(name) == Some(std::process::id())
}

/// The shell's descriptor that this text names, as `/dev/stdin` and `/dev/fd/3` do.
pub fn descriptor_named(path: &[u8]) -> Option<u32> {
    OwnPath::parse(path, Follow::Yes)?.bare_descriptor()
}

impl Files {
    /// For a utility. Without this, a descriptor's path is left as it is.
    #[must_use]
    pub fn with_open_files(self, open_files: Weak<dyn OpenFiles>) -> Self {
        Self { open_files: Some(open_files), ..self }
    }

    /// As [`descriptor_named`], and through links.
    pub fn descriptor_behind(&self, path: &[u8]) -> Option<u32> {
        self.own_path(&self.expand(path).ok()?, Follow::Yes)?.bare_descriptor()
    }

    /// What `test` sees.
    pub fn status_or_descriptor(&self, path: &[u8]) -> io::Result<Reached<Status>> {
        match self.locate_ordinary(path) {
            Some((_, status)) => status.map(Reached::File),
            None if let Some(number) = self.descriptor_behind(path) => {
                Ok(Reached::Descriptor(number))
            }
            None => self.status(path, Follow::Yes).map(Reached::File),
        }
    }

    /// A path that is no link, and that a policy plainly admits, with its status. The status
    /// itself tells that it is no link, which spares the calls that would ask.
    pub(super) fn locate_ordinary<'a>(
        &'a self,
        path: &'a [u8],
    ) -> Option<(Place<'a>, io::Result<Status>)> {
        let Ok(Cow::Borrowed(path)) = self.expand(path) else { return None };
        if OwnPath::parse(path, Follow::Yes).is_some() {
            return None;
        }
        self.provide_temporary_directory(path);
        let place = match self.roots() {
            None => Place::new(self.directory_descriptor(), path),
            Some(_) if path.is_empty() || path.ends_with(b"/") => return None,
            Some(roots) => self.plainly_within(roots, path, Follow::No)?,
        };
        let status = place.status(Follow::No);
        (!status.as_ref().is_ok_and(Status::is_symlink)).then_some((place, status))
    }

    /// The path to give to the kernel. With `Follow::Yes` that costs a system call.
    pub(super) fn translate<'a>(
        &self,
        path: Cow<'a, [u8]>,
        follow: Follow,
    ) -> io::Result<Cow<'a, [u8]>> {
        let Some(OwnPath { descriptor, rest }) = self.own_path(&path, follow) else {
            return Ok(path);
        };
        let start = match (descriptor, self.open_files.as_ref().and_then(Weak::upgrade)) {
            (Some(number), Some(open)) => {
                Some(fs::link_to(open.handle(number).map_err(|_| Errno::NOENT)?))
            }
            (Some(_), None) => None,
            (None, _) => self.directory_descriptor().map(fs::link_to),
        };
        Ok(start.map_or(path, |start| [start, rest].concat().into()))
    }

    fn own_path(&self, path: &[u8], follow: Follow) -> Option<OwnPath> {
        let named = OwnPath::parse(path, follow);
        if named.is_some() || follow == Follow::No {
            return named;
        }
        let mut path = Cow::Borrowed(fs::trim_slashes(path));
        for turn in 0..MAX_LINKS {
            let target = Place::new(self.directory_descriptor(), &*path).read_link().ok();
            // It may be one of them under another spelling, such as `../dev/stdout`.
            let name = fs::base_name(&path);
            let has_such_a_name =
                name == b"cwd" || number(name).or(standard_stream(name)).is_some();
            if has_such_a_name
                && (target.is_some() || turn > 0)
                && let Some(own) =
                    OwnPath::parse(&self.resolve_unchecked(&path, Follow::No).path, follow)
            {
                return Some(own);
            }
            path = fs::join(fs::parent(&path), &target?).into();
            if let Some(own) = OwnPath::parse(&path, follow) {
                return Some(own);
            }
        }
        None
    }
}
