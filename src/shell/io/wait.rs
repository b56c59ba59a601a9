//! The one place where the shell blocks.

use crate::shell::state::Shell;
use crate::shell::state::signals::InterruptedBy;
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::signal::Signal;
use crate::sys::supervise::Tree;
use crate::sys::wait::Source;
use crate::sys::{lock, wait};
use std::io;
use std::time::{Duration, Instant};

impl Shell {
    /// Gives the index of a source that is ready, or `None` at the deadline. Meanwhile the rest of
    /// each pipeline runs, each `$( )` takes in what programs write to it, and zombies are reaped.
    pub fn wait_for(
        &self,
        sources: &[Source<'_>],
        deadline: Option<Instant>,
        interrupted_by: InterruptedBy,
    ) -> io::Result<Option<usize>> {
        self.wait_until(sources, deadline, interrupted_by, &|| false)
    }

    /// The same, but it also gives `None` once a signal has made `is_done` true.
    pub fn wait_until(
        &self,
        sources: &[Source<'_>],
        deadline: Option<Instant>,
        interrupted_by: InterruptedBy,
        is_done: &dyn Fn() -> bool,
    ) -> io::Result<Option<usize>> {
        self.let_others_run();
        let bell = self.mailbox.descriptor()?;
        loop {
            if self.interruption(interrupted_by).is_some() {
                return self.check_interruption(interrupted_by).map(|()| None);
            } else if is_done() {
                return Ok(None);
            }
            let readers: Vec<_> =
                self.captures.iter().filter_map(|capture| capture.reader()).collect();
            let families = self.run.tree.as_ref().map(Tree::families).unwrap_or_default();
            let mut all = sources.to_vec();
            all.extend(families.iter().filter_map(|family| family.end()));
            let first_reader = all.len();
            all.extend(readers.iter().map(|reader| Source::readable(reader.as_handle())));
            // KILL stays in the mailbox, and would ring for ever.
            if !self.signals.get().contains(Signal::KILL) {
                all.push(Source::readable(bell));
            }
            match wait::first(&mut all, deadline)? {
                Some(index) if index >= first_reader => {}
                Some(index) if index >= sources.len() => self.run.tree.iter().for_each(Tree::tidy),
                outcome => return Ok(outcome),
            }
            self.captures.iter().for_each(|capture| capture.drain());
        }
    }

    pub fn wait_readable(
        &self,
        handle: HandleRef<'_>,
        interrupted_by: InterruptedBy,
    ) -> io::Result<()> {
        self.wait_for(&[Source::readable(handle)], None, interrupted_by).map(drop)
    }

    pub fn sleep(&self, duration: Duration, interrupted_by: InterruptedBy) -> io::Result<()> {
        self.wait_for(&[], Instant::now().checked_add(duration), interrupted_by).map(drop)
    }

    /// Call before anything slow, so that nobody waits for this thread meanwhile.
    pub fn let_others_run(&self) {
        self.linger();
        self.flush();
        self.start_pending_stages();
    }

    /// Call before anything that only a signal might end.
    pub fn linger(&self) {
        let mut pending = lock(&self.run.on_lingering);
        if let Some(line) = pending.take().and_then(|notify| notify()) {
            let _ = self.run.line_to_script.set(line);
        }
    }
}
