//! Drives a walk, on several cores where its visitor allows.
//!
//! While a core is idle, a walk gives the later half of its shallowest directory to a new thread,
//! and collects that share's output when it gets there itself. So output, warnings and the order
//! of a directory's visit and leave are those of a walk on one thread.

use super::{Links, Node, Order, Visitor, Walk};
use crate::shell::files::Files;
use crate::sys::fs::{self, Entry, Errno, Follow, Kind, Place, Status};
use crate::sys::handle::{AsHandle, Handle};
use crate::utilities::fs::report::{Deferred, Explain, Report, failure, is};
use crate::utilities::options::show;
use crate::utilities::{Job, Result};
use std::cell::Cell;
use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Once};
use std::thread::{self, Scope};
use std::time::Duration;

/// Entries visited between two attempts to share, so that a small tree starts no thread.
const SHARE_EVERY: usize = 48;
const MAX_THREADS: usize = 8;
/// Deeper directories are closed while the walk is beneath them, and found again through `..`.
const MAX_OPEN: usize = 64;

/// A directory, or a share of one, that is being walked.
struct Frame<S> {
    /// Absent while it is closed, and where it could not be opened.
    directory: Option<Arc<Handle>>,
    /// Known where the walk needs it: to find a closed directory again, or to notice a loop.
    identity: Option<(u64, u64)>,
    entries: VecDeque<Entry>,
    /// Shares of this directory that follow `entries`, the last one first.
    shares: Vec<Receiver<(Stack<S>, Deferred)>>,
    /// The policy may protect entries of this directory, so they are located by their paths.
    is_protected: bool,
    inside: Arc<S>,
    path_length: usize,
    depth: usize,
    /// How the frame beneath knows this directory. An operand and a share have none.
    origin: Option<(Entry, Option<Status>)>,
}

struct Stack<S> {
    frames: Vec<Frame<S>>,
    path: Vec<u8>,
}

struct Walker<'w, V> {
    walk: Walk,
    files: &'w Files,
    visitor: &'w V,
    device: u64,
    idle_cores: AtomicIsize,
    counted_cores: Once,
    stop: AtomicBool,
}

type Share<'s, S> = &'s dyn Fn(&mut Stack<S>);

impl Walk {
    /// Walks on this thread, so the visitor can use [`Report::job`].
    pub fn run<V: Visitor>(
        self,
        job: &mut Job<'_>,
        root: &Node<'_>,
        outer: &V::Inside,
        visitor: &V,
    ) -> Result {
        self.around(job, root, outer, visitor, |walker, stack, report| {
            walker.drive(stack, report, &|_| ())
        })
    }

    /// Walks on every core, unless the visitor `needs_job`.
    pub fn run_shared<V>(
        self,
        job: &mut Job<'_>,
        root: &Node<'_>,
        outer: &V::Inside,
        visitor: &V,
        needs_job: bool,
    ) -> Result
    where
        V: Visitor<Inside: Send + Sync> + Sync,
    {
        // A share knows nothing of the directories above it, so it could not notice a loop.
        if needs_job || self.links == Links::Always {
            return self.run(job, root, outer, visitor);
        }
        self.around(job, root, outer, visitor, |walker, stack, report| {
            thread::scope(|scope| {
                let walked = walker.drive(stack, report, &|stack| walker.share(stack, scope));
                walker.stop.store(true, Relaxed);
                walked
            })
        })
    }

    /// Visits and leaves the operand, with `inside` between the two.
    fn around<V: Visitor>(
        self,
        job: &mut Job<'_>,
        root: &Node<'_>,
        outer: &V::Inside,
        visitor: &V,
        inside: impl FnOnce(&Walker<'_, V>, &mut Stack<V::Inside>, &mut Report<'_, '_>) -> Result,
    ) -> Result {
        let walker = Walker {
            walk: self,
            files: job.files,
            visitor,
            device: root.status()?.device,
            idle_cores: AtomicIsize::new(0),
            counted_cores: Once::new(),
            stop: AtomicBool::new(false),
        };
        let report = &mut Report::Direct(job);
        let Some(frame) = walker.enter(root, outer, &[], report)? else { return Ok(()) };
        let state = frame.inside.clone();
        inside(&walker, &mut Stack { frames: vec![frame], path: root.path.to_vec() }, report)?;
        if !visitor.is_done() {
            let left = visitor.leave(root, &state, outer, report);
            report.recover(left)?;
        }
        Ok(())
    }
}

impl<V: Visitor> Walker<'_, V> {
    fn drive(
        &self,
        stack: &mut Stack<V::Inside>,
        report: &mut Report<'_, '_>,
        share: Share<'_, V::Inside>,
    ) -> Result {
        let mut steps = 0;
        while !self.visitor.is_done()
            && !report.is_full()
            && let Some(top) = stack.frames.last_mut()
        {
            if !self.walk.to_the_end {
                report.check_signals()?;
            }
            if let Some(entry) = top.entries.pop_front() {
                self.step(stack, entry, report)?;
            } else if let Some(given) = top.shares.pop() {
                self.collect(stack, &given, report)?;
            } else {
                self.ascend(stack, report)?;
            }
            steps += 1;
            if steps % SHARE_EVERY == 0 {
                if let (Report::Direct(job), SHARE_EVERY) = (&report, steps) {
                    job.shell.will_block();
                }
                share(stack);
            }
        }
        Ok(())
    }

    fn step(
        &self,
        stack: &mut Stack<V::Inside>,
        entry: Entry,
        report: &mut Report<'_, '_>,
    ) -> Result {
        let Stack { frames, path } = stack;
        let [.., top] = &frames[..] else { return Ok(()) };
        path.truncate(top.path_length);
        if !path.ends_with(b"/") {
            path.push(b'/');
        }
        path.extend_from_slice(&entry.name);
        let Some(node) = report.recover(self.node(top, &entry, path))? else { return Ok(()) };
        let Some(mut frame) = self.enter(&node, &top.inside, frames, report)? else {
            return Ok(());
        };
        let status = node.status.get();
        let can_return = node.follow == Follow::No;
        drop(node);
        if frame.depth > MAX_OPEN
            && can_return
            && !frame.entries.is_empty()
            && let [.., top] = &mut frames[..]
        {
            top.identity =
                top.directory.take().and_then(|open| Some(Status::of(open).ok()?.identity()));
        }
        frame.origin = Some((entry, status));
        frames.push(frame);
        Ok(())
    }

    fn node<'n>(
        &'n self,
        frame: &'n Frame<V::Inside>,
        entry: &'n Entry,
        path: &'n [u8],
    ) -> Result<Node<'n>> {
        let directory =
            frame.directory.as_ref().ok_or(Errno::NOENT.into()).cannot("access", path)?;
        let place = match frame.is_protected {
            true => self.files.locate(path, Follow::No).cannot("access", path)?,
            false => Place::entry(directory.as_handle(), &entry.name),
        };
        let kind = entry.kind;
        let depth = frame.depth + 1;
        let mut node =
            Node { place, follow: Follow::No, path, kind, depth, status: Cell::new(None) };
        if kind == Kind::Unknown {
            node.kind = node.status()?.kind;
        }
        if node.kind == Kind::Symlink && self.walk.links == Links::Always {
            // By its whole path, so that the policy sees where the link leads.
            node = Node {
                depth,
                ..Node::operand(self.files, path, Links::Always).cannot("access", path)?
            };
        }
        Ok(node)
    }

    /// Visits a node, and reads it if it is to be entered.
    fn enter(
        &self,
        node: &Node<'_>,
        outer: &V::Inside,
        above: &[Frame<V::Inside>],
        report: &mut Report<'_, '_>,
    ) -> Result<Option<Frame<V::Inside>>> {
        let visited = self.identify(node, above).and_then(|identity| {
            Ok(self.visitor.visit(node, outer, report)?.map(|inside| (identity, inside)))
        });
        let Some((identity, inside)) =
            report.recover(visited)?.flatten().filter(|_| node.is_directory())
        else {
            return Ok(None);
        };
        let (directory, entries) = report.recover(self.read(node))?.flatten().unzip();
        Ok(Some(Frame {
            directory,
            identity,
            entries: entries.unwrap_or_default().into(),
            shares: Vec::new(),
            is_protected: node.place.is_protected(),
            inside: Arc::new(inside),
            path_length: node.path.len(),
            depth: node.depth,
            origin: None,
        }))
    }

    fn identify(&self, node: &Node<'_>, above: &[Frame<V::Inside>]) -> Result<Option<(u64, u64)>> {
        if self.walk.links != Links::Always || !node.is_directory() {
            return Ok(None);
        }
        let identity = Some(node.status()?.identity());
        if above.iter().any(|frame| frame.identity == identity) {
            return Err(failure(format!("'{}' is part of a file system loop", show(node.path))));
        }
        Ok(identity)
    }

    fn read(&self, node: &Node<'_>) -> Result<Option<(Arc<Handle>, Vec<Entry>)>> {
        if self.walk.one_device && node.status()?.device != self.device {
            return Ok(None);
        }
        // Another process may be removing the same tree.
        let is_gone = |error: &io::Error| self.walk.removes && is(error, Errno::NOENT);
        let directory = match node.place.open_directory(node.follow) {
            Err(error) if is_gone(&error) => return Ok(None),
            opened => opened.cannot("open directory", node.path)?,
        };
        let mut entries = match fs::entries(directory.as_handle()) {
            Err(error) if is_gone(&error) => return Ok(None),
            read => read.cannot("read directory", node.path)?,
        };
        self.walk.order.arrange(&mut entries);
        Ok(Some((directory.into(), entries)))
    }

    fn ascend(&self, stack: &mut Stack<V::Inside>, report: &mut Report<'_, '_>) -> Result {
        let (Some(left), Some(outer)) = (stack.frames.pop(), stack.frames.last_mut()) else {
            return Ok(());
        };
        let Some((entry, status)) = &left.origin else { return Ok(()) };
        if outer.directory.is_none() {
            outer.directory = left.directory.and_then(|inner| {
                let above =
                    Place::entry(inner.as_handle(), b"..").open_directory(Follow::No).ok()?;
                (Some(Status::of(&above).ok()?.identity()) == outer.identity).then(|| above.into())
            });
        }
        let done = self.node(outer, entry, &stack.path[..left.path_length]).and_then(|node| {
            node.status.set(*status);
            self.visitor.leave(&node, &left.inside, &outer.inside, report)
        });
        report.recover(done).map(drop)
    }

    /// Waits for a share, and takes over what its thread has left undone.
    fn collect(
        &self,
        stack: &mut Stack<V::Inside>,
        given: &Receiver<(Stack<V::Inside>, Deferred)>,
        report: &mut Report<'_, '_>,
    ) -> Result {
        self.idle_cores.fetch_add(1, Relaxed);
        let (rest, deferred) = loop {
            match given.recv_timeout(Duration::from_millis(20)) {
                Err(RecvTimeoutError::Timeout) => report.check_signals()?,
                received => break received.map_err(io::Error::other)?,
            }
        };
        self.idle_cores.fetch_sub(1, Relaxed);
        stack.path = rest.path;
        stack.frames.extend(rest.frames);
        report.replay(deferred)
    }
}

impl<V: Visitor<Inside: Send + Sync> + Sync> Walker<'_, V> {
    fn share<'s>(&'s self, stack: &mut Stack<V::Inside>, scope: &'s Scope<'s, '_>) {
        self.counted_cores.call_once(|| {
            let threads = crate::sys::machine::cores() * if self.walk.removes { 2 } else { 1 };
            self.idle_cores.store(threads.min(MAX_THREADS) as isize - 1, Relaxed);
        });
        if self.idle_cores.load(Relaxed) <= 0 {
            return;
        }
        let mut open =
            stack.frames.iter_mut().take(MAX_OPEN).filter(|frame| frame.directory.is_some());
        let Some(frame) = open.find(|frame| frame.is_worth_sharing()) else { return };
        // The share is cut only once its thread exists.
        let (give, given) = mpsc::channel::<Stack<V::Inside>>();
        let (answer, answered) = mpsc::channel();
        let helper = thread::Builder::new().spawn_scoped(scope, move || {
            let (Ok(mut stack), mut deferred) = (given.recv(), Deferred::default()) else {
                return;
            };
            let report = &mut Report::Deferred(&mut deferred, &self.stop);
            if self.drive(&mut stack, report, &|stack| self.share(stack, scope)).is_ok() {
                self.idle_cores.fetch_add(1, Relaxed);
                let _ = answer.send((stack, deferred));
            }
        });
        self.idle_cores.fetch_sub(1, Relaxed);
        if helper.is_ok() {
            let path = stack.path[..frame.path_length].to_vec();
            let _ = give.send(Stack { frames: vec![frame.later_half()], path });
            frame.shares.push(answered);
        }
    }
}

impl Order {
    fn arrange(self, entries: &mut [Entry]) {
        let compare: fn(&Entry, &Entry) -> std::cmp::Ordering = match self {
            Self::AsFound => return,
            Self::ByInode => |a, b| a.inode.cmp(&b.inode),
            Self::ByName => |a, b| a.name.cmp(&b.name),
        };
        entries.sort_unstable_by(compare);
    }
}

impl<S> Frame<S> {
    fn is_worth_sharing(&self) -> bool {
        let mut half = self.entries.range(self.entries.len() / 2..);
        half.len() >= SHARE_EVERY / 2 || half.any(|entry| entry.kind == Kind::Directory)
    }

    fn later_half(&mut self) -> Self {
        Self {
            directory: self.directory.clone(),
            entries: self.entries.split_off(self.entries.len() / 2),
            shares: Vec::new(),
            inside: self.inside.clone(),
            origin: None,
            ..*self
        }
    }
}
