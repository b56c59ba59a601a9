//! Copies what is not a directory, to a new name or over an old file.

use super::{Copier, Copy, Make, Preserve, Target, copy_stream, mismatch};
use crate::sys::fs::{self, Errno, Flags, Follow, Kind, Place, Status};
use crate::utilities::Result;
use crate::utilities::fs::destination::{keep_source, same_file};
use crate::utilities::fs::report::{Explain, Report, failure, is};
use crate::utilities::fs::walk::Node;
use crate::utilities::options::show;
use std::fs::File;
use std::io;

impl Copy<'_> {
    /// Whether the copy is made by reading the file, and so can be written into an old one.
    fn copies_contents(&self, node: &Node<'_>) -> bool {
        let is_read =
            node.kind == Kind::RegularFile || (!self.how.recursive && node.kind != Kind::Symlink);
        is_read && self.how.make == Make::Copy
    }

    pub(super) fn replace(
        &self,
        node: &Node<'_>,
        target: &Target<'_>,
        old: Status,
        report: &mut Report<'_, '_>,
    ) -> Result {
        let status = node.status()?;
        let has_other_names = self.how.preserve.hard_links && status.links > 1;
        let in_place = self.copies_contents(node) && !self.how.remove_first && !has_other_names;
        let followed;
        let (place, old) = if old.is_symlink() && in_place {
            followed = self.files.locate(target.path, Follow::Yes).cannot("create", target.path)?;
            (&followed, followed.status(Follow::Yes).cannot("write through the link", target.path)?)
        } else {
            (&target.place, old)
        };
        if old.identity() == status.identity()
            && !self.how.overwrite.never
            && !self.how.remove_first
        {
            return if self.how.make == Make::HardLink {
                Ok(())
            } else {
                Err(same_file(node.path, target.path))
            };
        }
        if !self.how.overwrite.permits(&status, &old, target.path, report)? {
            return Ok(());
        }
        if old.is_directory() {
            return Err(mismatch("directory", target.path, "non-directory", node.path));
        }
        if in_place {
            match self.overwrite(node, (place, &old), target, report)? {
                Err(_) if self.how.force => {}
                opened => return opened.cannot("create regular file", target.path),
            }
        } else if self.how.make != Make::Copy && !self.how.force && !self.how.remove_first {
            return Err(Errno::EXIST.into()).cannot("create link", target.path);
        }
        keep_source(self.files, node.path, target.path, &old)?;
        target.place.remove_file().cannot("remove", target.path)?;
        self.create(node, target, report)
    }

    /// The inner error is that the old file cannot be opened.
    fn overwrite(
        &self,
        node: &Node<'_>,
        (place, old): (&Place<'_>, &Status),
        target: &Target<'_>,
        report: &mut Report<'_, '_>,
    ) -> Result<io::Result<()>> {
        if node.kind != Kind::RegularFile || !old.is_file() {
            return self.stream(node, target, report).map(Ok);
        }
        let source = open_source(node)?;
        let status = node.status()?;
        // Writing over the old blocks is far cheaper than freeing them, after which ext4 also
        // starts writing the file out as it is closed.
        let empties = status.size == 0 || fs::has_holes(&status);
        let flags = if empties { Flags::WRONLY | Flags::TRUNC } else { Flags::WRONLY };
        let copy = match place.open(flags, Follow::Yes) {
            Ok(copy) => copy,
            Err(error) => return Ok(Err(error)),
        };
        self.announce(node, target, report)?;
        let old_size = if empties { 0 } else { old.size };
        self.fill((&source, &status), (copy, old_size), report)
            .cannot("copy to", target.path)
            .map(Ok)
    }

    fn stream(&self, node: &Node<'_>, target: &Target<'_>, report: &mut Report<'_, '_>) -> Result {
        self.announce(node, target, report)?;
        match report {
            Report::Direct(job) => copy_stream(job, node.path, target.path),
            Report::Deferred(..) => {
                Err(failure(format!("'{}' is not a regular file", show(target.path))))
            }
        }
    }

    pub(super) fn create(
        &self,
        node: &Node<'_>,
        target: &Target<'_>,
        report: &mut Report<'_, '_>,
    ) -> Result {
        if !self.how.preserve.hard_links || node.status()?.links == 1 {
            return self.create_first(node, target, report);
        }
        // The lock is held until the first name exists.
        let mut copied = crate::sys::lock(&self.how.copied);
        let identity = node.status()?.identity();
        let Some(first) = copied.get(&identity) else {
            self.create_first(node, target, report)?;
            copied.insert(identity, target.path.to_vec());
            return Ok(());
        };
        self.announce(node, target, report)?;
        let first = self.files.locate(first, Follow::No);
        first
            .and_then(|first| target.place.make_hard_link(&first, Follow::No))
            .cannot("create hard link", target.path)
    }

    fn create_first(
        &self,
        node: &Node<'_>,
        target: &Target<'_>,
        report: &mut Report<'_, '_>,
    ) -> Result {
        let place = &target.place;
        let made = match (self.how.make, node.kind) {
            (Make::HardLink, _) => place.make_hard_link(&node.place, node.follow),
            (Make::Symlink, _)
                if !fs::is_absolute(node.path)
                    && !matches!(fs::parent(target.path), b"" | b"./") =>
            {
                Err(io::Error::other("a relative link can be made only in the current directory"))
            }
            (Make::Symlink, _) => place.make_symlink(node.path),
            (Make::Copy, Kind::RegularFile) => return self.create_file(node, target, report),
            (Make::Copy, _) if self.copies_contents(node) => {
                return self.stream(node, target, report);
            }
            (Make::Copy, _) => self.create_special(node, &node.status()?, place),
        };
        made.cannot("create", target.path)?;
        self.announce(node, target, report)
    }

    fn create_file(
        &self,
        node: &Node<'_>,
        target: &Target<'_>,
        report: &mut Report<'_, '_>,
    ) -> Result {
        let source = open_source(node)?;
        let status = node.known_status().map_or_else(|| Status::of(&source), Ok)?;
        let mode = match self.how {
            Copier { default_mode: true, .. } => 0o666,
            Copier { preserve: Preserve { mode: true, .. }, .. } => 0o600,
            _ => status.mode & 0o777,
        };
        let created = target.place.create(Flags::WRONLY | Flags::EXCL, mode, &self.files.umask);
        let copy = match created {
            Err(error) if is(&error, Errno::EXIST) && self.how.overwrite.never => return Ok(()),
            created => created.cannot("create regular file", target.path)?,
        };
        self.announce(node, target, report)?;
        self.fill((&source, &status), (copy, 0), report).cannot("copy to", target.path)
    }

    fn fill(
        &self,
        source: (&File, &Status),
        (copy, old_size): (File, u64),
        report: &Report<'_, '_>,
    ) -> io::Result<()> {
        if let (Report::Direct(job), 0x100000..) = (report, source.1.size) {
            job.shell.will_block();
        }
        fs::copy_contents(source, (&copy, old_size), &|| report.check_signals())?;
        self.how.preserve.apply(&copy, source.1, Some(source.0))?;
        fs::close(copy)
    }

    fn create_special(
        &self,
        node: &Node<'_>,
        status: &Status,
        place: &Place<'_>,
    ) -> io::Result<()> {
        let preserve = self.how.preserve;
        match node.kind {
            Kind::Symlink => place.make_symlink(&node.place.read_link()?)?,
            kind => {
                let umask =
                    if preserve.mode { &self.files.umask.cleared() } else { &self.files.umask };
                place.make_special(kind, status.special, status.mode & 0o777, umask)?;
            }
        }
        if preserve.owner {
            let _ = place.set_owner(Some(status.owner), Some(status.group));
        }
        if preserve.times {
            place.set_times(status.accessed, status.modified, Follow::No)
        } else {
            Ok(())
        }
    }
}

fn open_source(node: &Node<'_>) -> Result<File> {
    node.place.open(Flags::RDONLY | Flags::NONBLOCK, node.follow).cannot("open", node.path)
}
