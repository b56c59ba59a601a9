//! `rm`, which follows no link.

use super::describe::{kind_name, quoted};
use super::report::{Explain, Report, failure, is};
use super::walk::{Links, Node, Visitor, Walk};
use crate::sys::fs::{self, Access, Errno, Follow, Kind, Refuse};
use crate::sys::resources;
use crate::utilities::options::{show, usage};
use crate::utilities::{Job, Result};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const SYNTAX: &str = "r|R|recursive f|force i d|dir v|verbose preserve-root one-file-system";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ask {
    #[default]
    Never,
    IfProtected,
    Always,
}

#[derive(Default)]
pub struct Remover {
    pub recursive: bool,
    pub empty_directories: bool,
    pub force: bool,
    pub ask: Ask,
    pub verbose: bool,
    pub one_device: bool,
    pub to_the_end: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let ask = match args.last_of(&["f", "i"]) {
        Some("i") => Ask::Always,
        None if !resources::is_root() && job.stdin_is_terminal() => Ask::IfProtected,
        _ => Ask::Never,
    };
    let remover = Remover {
        recursive: args.has("r"),
        empty_directories: args.has("d"),
        force: args.has("f") && ask == Ask::Never,
        ask,
        verbose: args.has("v"),
        one_device: args.has("one-file-system"),
        to_the_end: false,
    };
    if args.operands.is_empty() && !remover.force {
        return Err(usage("missing operand"));
    }
    if job.files.policy().is_some() && args.operands.len() > 1 {
        args.operands.iter().try_for_each(|path| check_unprotected(job, path, &remover))?;
    }
    job.each_operand(&args.operands, |job, path| remover.remove(job, path))
}

/// One protected operand shows that the list is not what was meant, so nothing of it is removed.
fn check_unprotected(job: &Job<'_>, path: &[u8], remover: &Remover) -> Result {
    let place = job.files.locate_name(path).ok().filter(|place| place.is_protected());
    let Some(place) = place else { return Ok(()) };
    let change = match place.status(Follow::No) {
        Ok(status) if !status.is_directory() => Refuse::Unlinking,
        Ok(_) if remover.recursive => Refuse::Removing,
        _ => return Ok(()),
    };
    place.check(change).cannot("remove", path)
}

impl Remover {
    pub fn remove(&self, job: &mut Job<'_>, path: &[u8]) -> Result {
        let files = job.files;
        if self.ask == Ask::Never {
            // Most operands are files, which need no look first.
            match files.locate_name(path).and_then(|place| place.remove_file()) {
                Ok(()) => return self.announce(&mut Report::Direct(job), "", path),
                Err(error) if self.excuses(&error) => return Ok(()),
                Err(_) => {}
            }
        }
        let root = match Node::operand(files, fs::trim_slashes(path), Links::Never) {
            Err(error) if self.excuses(&error) => return Ok(()),
            Ok(root) if !root.is_directory() && path.ends_with(b"/") => Err(Errno::NOTDIR.into()),
            root => root,
        };
        let mut root = root.cannot("remove", path)?;
        root.path = path;
        if root.is_directory() && self.recursive {
            // Before anything inside has gone.
            root.place.check(Refuse::Removing).cannot("remove", path)?;
            let is_top = files.status(b"/", Follow::Yes).ok().map(|top| top.identity())
                == Some(root.status()?.identity());
            if is_top || matches!(fs::base_name(path), b"." | b"..") {
                return Err(failure(format!("refusing to remove '{}'", show(path))));
            }
        }
        let walk = Walk {
            one_device: self.one_device,
            to_the_end: self.to_the_end,
            removes: true,
            ..Walk::default()
        };
        walk.run_shared(
            job,
            &root,
            &AtomicBool::new(false),
            self,
            self.ask != Ask::Never || self.to_the_end,
        )
    }

    fn excuses(&self, error: &io::Error) -> bool {
        self.force && (is(error, Errno::NOENT) || is(error, Errno::NOTDIR))
    }

    fn agreed(&self, action: &str, node: &Node<'_>, report: &mut Report<'_, '_>) -> Result<bool> {
        let is_protected = || node.kind != Kind::Symlink && !node.place.allows(Access::WRITE_OK);
        if self.ask == Ask::Never || (self.ask == Ask::IfProtected && !is_protected()) {
            return Ok(true);
        }
        let protected = if is_protected() { "write-protected " } else { "" };
        let kind = kind_name(&node.status()?);
        report.job().confirm(&format!("{action} {protected}{kind} '{}'", show(node.path)))
    }

    /// Notes in `kept` if the node stays.
    fn remove_node(
        &self,
        node: &Node<'_>,
        kept: &AtomicBool,
        report: &mut Report<'_, '_>,
    ) -> Result {
        if !self.agreed("remove", node, report)? {
            return Ok(());
        }
        let (removed, label) = match node.is_directory() {
            true => (node.place.remove_directory(), "directory "),
            false => (node.place.remove_file(), ""),
        };
        match removed {
            Ok(()) => self.announce(report, label, node.path),
            Err(error) if self.excuses(&error) => Ok(()),
            failed => {
                kept.store(true, Relaxed);
                failed.cannot("remove", node.path)
            }
        }
    }

    fn announce(&self, report: &mut Report<'_, '_>, label: &str, path: &[u8]) -> Result {
        if self.verbose {
            report.print(&[b"removed ", label.as_bytes(), &quoted(path), b"\n"])
        } else {
            Ok(())
        }
    }
}

impl Visitor for Remover {
    /// Whether something in the directory could not be removed.
    type Inside = AtomicBool;

    fn visit(
        &self,
        node: &Node<'_>,
        outer: &AtomicBool,
        report: &mut Report<'_, '_>,
    ) -> Result<Option<AtomicBool>> {
        if node.is_directory() && self.recursive {
            let enters = self.agreed("descend into", node, report)?;
            outer.fetch_or(!enters, Relaxed);
            return Ok(enters.then(AtomicBool::default));
        }
        if node.is_directory() && !self.empty_directories {
            return Err(Errno::ISDIR.into()).cannot("remove", node.path);
        }
        self.remove_node(node, outer, report).map(|()| None)
    }

    fn leave(
        &self,
        node: &Node<'_>,
        inside: &AtomicBool,
        outer: &AtomicBool,
        report: &mut Report<'_, '_>,
    ) -> Result {
        if inside.load(Relaxed) {
            outer.store(true, Relaxed);
            return Ok(());
        }
        self.remove_node(node, outer, report)
    }
}
