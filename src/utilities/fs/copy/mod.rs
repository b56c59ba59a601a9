//! Copies files and trees, for `cp` and for `mv` between file systems.

mod file;

use super::describe::quoted;
use super::destination::{Overwrite, same_file};
use super::report::{Explain, Report, failure};
use super::walk::{Links, Node, Order, Visitor, Walk};
use crate::shell::files::Files;
use crate::sys::fs::{self, Errno, Follow, Kind, Place, Status};
use crate::sys::handle::{AsHandle, Handle};
use crate::utilities::options::show;
use crate::utilities::{Job, Result};
use std::collections::HashMap;
use std::io;
use std::sync::{Mutex, OnceLock};

#[derive(Clone, Copy, Default)]
pub struct Preserve {
    pub mode: bool,
    pub owner: bool,
    pub times: bool,
    pub hard_links: bool,
    pub attributes: bool,
    /// They were asked for by name, so it is a failure if one cannot be kept.
    pub needs_attributes: bool,
    /// It is no failure if the file system, such as FAT, cannot hold a mode or a time.
    pub if_possible: bool,
}

impl Preserve {
    pub const ALL: Self = Self {
        mode: true,
        owner: true,
        times: true,
        hard_links: true,
        attributes: true,
        needs_attributes: false,
        if_possible: true,
    };

    /// Gives an open copy what is to be kept of `status`, and of the `source` that has it.
    pub fn apply(
        self,
        copy: impl AsHandle,
        status: &Status,
        source: Option<&dyn AsHandle>,
    ) -> io::Result<()> {
        let copy = copy.as_handle();
        let mut mode = status.mode;
        let chown = |owner| crate::sys::fs::set_owner(copy, owner, Some(status.group));
        if self.owner && chown(Some(status.owner)).is_err() {
            let _ = chown(None);
            // These bits would lend the rights of the wrong user.
            mode &= !0o6000;
        }
        let excuse = |error: io::Error| match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported if self.if_possible => {
                Ok(())
            }
            _ => Err(error),
        };
        // After the change of owner, which drops capabilities, and while the copy can be written.
        if let Some(source) = source.filter(|_| self.attributes) {
            let copied = fs::copy_attributes(source.as_handle(), copy);
            if self.needs_attributes {
                copied?;
            }
        }
        if let Some(source) = source.filter(|_| self.mode)
            && let Err(error) =
                fs::copy_access_lists(source.as_handle(), copy, status.is_directory())
        {
            // These bits were the list's mask, which the file's group may have no right to.
            mode &= !0o070;
            excuse(error)?;
        }
        if self.mode {
            fs::set_mode(copy, mode).or_else(excuse)?;
        }
        if self.times {
            fs::set_times(copy, status.accessed, status.modified).or_else(excuse)?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Make {
    #[default]
    Copy,
    HardLink,
    Symlink,
}

#[derive(Default)]
pub struct Copier {
    pub recursive: bool,
    pub links: Links,
    pub one_device: bool,
    pub make: Make,
    pub preserve: Preserve,
    /// New files get the usual mode rather than their source's.
    pub default_mode: bool,
    pub overwrite: Overwrite,
    /// Removes a destination that cannot be opened.
    pub force: bool,
    pub remove_first: bool,
    pub verbose: bool,
    /// Where each file with several names was copied first.
    pub copied: Mutex<HashMap<(u64, u64), Vec<u8>>>,
}

/// The copy of one operand.
struct Copy<'c> {
    how: &'c Copier,
    files: &'c Files,
    source: &'c [u8],
    destination: &'c [u8],
    /// The directory at `destination`, which may lie inside the source.
    top: OnceLock<(u64, u64)>,
}

/// A directory that is being filled.
#[derive(Default)]
struct Filling {
    /// The policy may protect entries of it, so they are located by their paths.
    is_protected: bool,
    directory: Option<Handle>,
    is_new: bool,
    /// Bits that we gave ourselves in order to fill it.
    borrowed: u32,
}

/// Where one file goes.
struct Target<'t> {
    place: Place<'t>,
    path: &'t [u8],
}

impl Copier {
    pub fn copy(&self, job: &mut Job<'_>, source: &[u8], destination: &[u8]) -> Result {
        let files = job.files;
        if !self.recursive
            && self.make == Make::Copy
            && (is_stream(job, source) || is_stream(job, destination))
        {
            return copy_stream(job, source, destination);
        }
        let root = Node::operand(files, source, self.links).cannot("stat", source)?;
        let copy = Copy { how: self, files, source, destination, top: OnceLock::new() };
        let walk = Walk {
            links: self.links,
            order: Order::ByInode,
            one_device: self.one_device,
            ..Walk::default()
        };
        walk.run_shared(job, &root, &Filling::default(), &copy, self.overwrite.asks)
    }
}

fn is_stream(job: &Job<'_>, path: &[u8]) -> bool {
    path == b"/dev/null" || job.files.descriptor_behind(path).is_some()
}

/// Copies from or to what may block: a pipe, a device or one of the shell's descriptors.
fn copy_stream(job: &mut Job<'_>, source: &[u8], destination: &[u8]) -> Result {
    let mut input =
        job.open(if source == b"-" { b"./-" } else { source }).cannot("open", source)?;
    let mut output = job.create(destination, false).cannot("create", destination)?;
    pump(&mut input, &mut output)
        .and_then(|()| fs::close(output.file))
        .cannot("copy to", destination)
}

/// Like `io::copy`, without a second buffer.
pub fn pump(input: &mut dyn io::BufRead, output: &mut dyn io::Write) -> io::Result<()> {
    while let chunk @ [_, ..] = input.fill_buf()? {
        let length = chunk.len();
        output.write_all(chunk)?;
        input.consume(length);
    }
    Ok(())
}

impl Visitor for Copy<'_> {
    type Inside = Filling;

    fn visit(
        &self,
        node: &Node<'_>,
        outer: &Filling,
        report: &mut Report<'_, '_>,
    ) -> Result<Option<Filling>> {
        let path = self.path_for(node);
        let place = match &outer.directory {
            Some(directory) if !outer.is_protected => {
                Place::entry(directory.as_handle(), fs::base_name(node.path))
            }
            _ => self.files.locate(&path, Follow::No).cannot("create", &path)?,
        };
        let target = Target { place, path: &path };
        let old = if outer.is_new { None } else { target.place.status(Follow::No).ok() };
        if node.is_directory() {
            target.place.check(fs::Refuse::Writing).cannot("create", &path)?;
            let filling = self.begin_directory(node, &target, old, report)?;
            return Ok(Some(Filling { is_protected: target.place.is_protected(), ..filling }));
        }
        if node.kind == Kind::Symlink && self.how.follows(node) {
            return Err(Errno::NOENT.into()).cannot("stat", node.path);
        }
        if matches!(node.kind, Kind::BlockDevice | Kind::CharacterDevice) && self.how.recursive {
            self.files.admit_new(&path, node.kind).cannot("create", &path)?;
        }
        match old {
            Some(old) => self.replace(node, &target, old, report)?,
            None => self.create(node, &target, report)?,
        }
        Ok(None)
    }

    fn leave(
        &self,
        node: &Node<'_>,
        inside: &Filling,
        _: &Filling,
        _: &mut Report<'_, '_>,
    ) -> Result {
        let Some(directory) = &inside.directory else { return Ok(()) };
        let status = node.status()?;
        let finish = || {
            if inside.borrowed != 0 && !self.how.preserve.mode {
                fs::set_mode(directory, Status::of(directory)?.mode & !inside.borrowed)?;
            }
            let preserve = self.how.preserve;
            let source = (preserve.mode || preserve.attributes)
                .then(|| node.place.open_directory(node.follow))
                .transpose()?;
            preserve.apply(directory, &status, source.as_ref().map(|source| source as _))
        };
        finish().cannot("set the attributes of", &self.path_for(node))
    }
}

impl Copier {
    fn follows(&self, node: &Node<'_>) -> bool {
        self.links == Links::Always || (self.links == Links::Operands && node.depth == 0)
    }
}

impl Copy<'_> {
    fn path_for(&self, node: &Node<'_>) -> Vec<u8> {
        match &node.path[self.source.len()..] {
            [] => self.destination.to_vec(),
            [b'/', beneath @ ..] | beneath => fs::join(self.destination, beneath),
        }
    }

    fn announce(
        &self,
        node: &Node<'_>,
        target: &Target<'_>,
        report: &mut Report<'_, '_>,
    ) -> Result {
        if !self.how.verbose {
            return Ok(());
        }
        report.print(&[&quoted(node.path), b" -> ", &quoted(target.path), b"\n"])
    }

    fn begin_directory(
        &self,
        node: &Node<'_>,
        target: &Target<'_>,
        old: Option<Status>,
        report: &mut Report<'_, '_>,
    ) -> Result<Filling> {
        if !self.how.recursive {
            return Err(failure(format!(
                "-r not specified; omitting directory '{}'",
                show(node.path)
            )));
        }
        let status = node.status()?;
        if self.top.get() == Some(&status.identity()) {
            let source = show(self.source);
            let destination = show(self.destination);
            return Err(failure(format!(
                "cannot copy a directory, '{source}', into itself, '{destination}'"
            )));
        }
        let mode = if self.how.default_mode { 0o777 } else { status.mode & 0o1777 };
        match old {
            Some(old) if old.identity() == status.identity() => {
                return Err(same_file(node.path, target.path));
            }
            Some(old) if old.is_directory() => {}
            Some(_) => return Err(mismatch("non-directory", target.path, "directory", node.path)),
            None => {
                let early = if self.how.preserve.mode { 0o700 } else { mode | 0o700 };
                target
                    .place
                    .make_directory(early, &self.files.umask)
                    .cannot("create directory", target.path)?;
                self.announce(node, target, report)?;
            }
        }
        let directory = target.place.open_directory(Follow::No).cannot("open", target.path)?;
        if node.depth == 0 {
            let _ = self.top.set(Status::of(&directory)?.identity());
        }
        let is_new = old.is_none();
        Ok(Filling {
            is_protected: false,
            directory: Some(directory),
            is_new,
            borrowed: if is_new { !mode & 0o700 } else { 0 },
        })
    }
}

pub fn mismatch(
    old: &str,
    destination: &[u8],
    new: &str,
    source: &[u8],
) -> crate::shell::utility::Stop {
    failure(format!("cannot overwrite {old} '{}' with {new} '{}'", show(destination), show(source)))
}
