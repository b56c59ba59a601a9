//! When a run is signalled, timed out and killed: the rules that every runtime shares.

use super::capture::Captures;
use super::handle::HandleRef;
use super::lock;
pub use super::os::tree::Tree;
use super::process::{Child, Exit};
use super::signal::{self, Disposition, Mailbox, Signal, SignalSet};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The time between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(5);

/// These ask a run to stop, and the last two insist.
pub const STOPPING: [Signal; 4] = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];

/// Stops runs from another thread. Clones share one state, and one can serve many runs.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<Mutex<Listeners>>);

#[derive(Debug, Default)]
struct Listeners {
    mailboxes: Vec<Mailbox>,
    sent: SignalSet,
    is_process: bool,
}

impl Cancel {
    /// A handle that has stopped nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends TERM to every process of the scripts that are running, and KILL five seconds later. A
    /// run that starts afterwards ends at once. A `finally` still runs, until a second call.
    pub fn cancel(&self) {
        self.send(Signal::TERM);
    }

    /// Whether [`Self::cancel`] was called, or a signal has asked for the same.
    pub fn is_cancelled(&self) -> bool {
        self.stopped_by().is_some()
    }

    /// Blocks until it is cancelled or the deadline has come, and says whether it is cancelled.
    pub fn wait(&self, deadline: Option<Instant>) -> io::Result<bool> {
        let mailbox = self.listen();
        while !self.is_cancelled() {
            if super::wait::readable(&[mailbox.descriptor()?], deadline)?.is_none() {
                return Ok(false);
            }
            mailbox.take();
        }
        Ok(true)
    }

    /// Catches the process's signals, which then reach one run at a time.
    pub(crate) fn by_process_signals() -> Self {
        for signal in STOPPING.into_iter().chain([Signal::USR1, Signal::USR2]) {
            signal::route(signal, Disposition::Catch);
        }
        Self(Arc::new(Mutex::new(Listeners { is_process: true, ..Listeners::default() })))
    }

    pub(crate) fn send(&self, signal: Signal) {
        let mut listeners = lock(&self.0);
        listeners.sent = listeners.sent.with(signal);
        if listeners.is_process {
            signal::process_mailbox().post(signal);
        }
        listeners.mailboxes.iter().for_each(|mailbox| mailbox.post(signal));
    }

    /// The signal that asked us to stop, if one has.
    pub(crate) fn stopped_by(&self) -> Option<Signal> {
        let listeners = lock(&self.0);
        let caught = if listeners.is_process { signal::received().0 } else { 0 };
        STOPPING.into_iter().find(|&signal| SignalSet(listeners.sent.0 | caught).contains(signal))
    }

    /// Gets every later signal, and any earlier one that asked to stop.
    pub(crate) fn listen(&self) -> Mailbox {
        let mut listeners = lock(&self.0);
        if listeners.is_process {
            return signal::process_mailbox().clone();
        }
        let mailbox = Mailbox::default();
        let missed = STOPPING.into_iter().filter(|&signal| listeners.sent.contains(signal));
        missed.for_each(|signal| mailbox.post(signal));
        listeners.mailboxes.retain(Mailbox::is_shared);
        listeners.mailboxes.push(mailbox.clone());
        mailbox
    }
}

/// Ends what a script has left running.
pub fn end_leftovers(tree: &Tree) {
    tree.signal(Signal::TERM);
    tree.end_by(Instant::now() + GRACE);
}

/// USR1 and USR2 are for the script's own process, and any other signal for all that it started.
pub fn deliver(signal: Signal, tree: &Tree, script: &Child) {
    match signal {
        Signal::USR1 | Signal::USR2 => script.signal(signal),
        _ => tree.signal(signal),
    }
}

/// Why we ended a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    TimedOut,
    /// TERM or HUP, or where the supervisor ends on those, INT or QUIT.
    By(Signal),
}

/// Turns a run's signals and its deadline into the signals that its processes should get.
pub struct Supervisor {
    mailbox: Mailbox,
    /// The timeout; once the run is being ended, the time for KILL.
    deadline: Option<Instant>,
    ended: Option<Ended>,
    captures: Captures,
    /// Whether what the script leaves running is ended too.
    leaves_nothing: bool,
    /// Whether INT and QUIT start the grace too, rather than being the script's to answer.
    ends_on_interrupt: bool,
}

impl Supervisor {
    pub fn new(cancel: &Cancel, deadline: Option<Instant>) -> Self {
        Self {
            mailbox: cancel.listen(),
            deadline,
            ended: None,
            captures: Captures::default(),
            leaves_nothing: false,
            ends_on_interrupt: false,
        }
    }

    pub fn leaves_nothing(&self) -> bool {
        self.leaves_nothing
    }

    pub fn leaving_nothing(self, leaves_nothing: bool) -> Self {
        Self { leaves_nothing, ..self }
    }

    pub fn ending_on_interrupt(self) -> Self {
        Self { ends_on_interrupt: true, ..self }
    }

    /// Empties these whenever it waits.
    pub fn reading(self, captures: &Captures) -> Self {
        Self { captures: captures.clone(), ..self }
    }

    /// The signal that asked the run to stop before it began. Then it should not begin.
    pub fn early_stop(&self) -> Option<Signal> {
        STOPPING.into_iter().find(|&signal| self.mailbox.pending().contains(signal))
    }

    /// Waits until one of the descriptors is readable, and gives its index. Meanwhile `deliver`
    /// gets TERM or HUP once and KILL after the grace, and any other signal as it comes.
    pub fn wait(
        &mut self,
        descriptors: &[HandleRef<'_>],
        mut deliver: impl FnMut(Signal),
    ) -> io::Result<usize> {
        loop {
            if let Some(index) = self.wait_until(descriptors, None, &mut deliver)? {
                return Ok(index);
            }
        }
    }

    /// The same for a caller with work of its own at `alarm`, when this gives `None`.
    pub fn wait_until(
        &mut self,
        descriptors: &[HandleRef<'_>],
        alarm: Option<Instant>,
        mut deliver: impl FnMut(Signal),
    ) -> io::Result<Option<usize>> {
        let mailbox = self.mailbox.clone();
        let watched = [&[mailbox.descriptor()?], descriptors].concat();
        loop {
            let until = self.deadline.into_iter().chain(alarm).min();
            let signal = match self.captures.read_until(&watched, until)? {
                Some(0) => mailbox.take().and_then(|signal| self.on_signal(signal)),
                Some(index) => return Ok(Some(index - 1)),
                None if until != self.deadline => return Ok(None),
                None => Some(self.on_deadline()),
            };
            signal.map(&mut deliver);
        }
    }

    /// Waits for a script's process, and if the run is being ended, for the rest of its tree.
    pub fn wait_for(&mut self, tree: &Tree, child: &mut Child) -> io::Result<Exit> {
        let waited = child
            .descriptor()
            .and_then(|ended| self.wait(&[ended], |signal| deliver(signal, tree, child)));
        if waited.is_err() {
            tree.end_by(Instant::now());
        }
        let exit = waited.and_then(|_| child.wait());
        self.finish(tree);
        exit
    }

    /// Call when the script has ended. If we ended it, this gives the rest of the tree what is
    /// left of the grace and then kills it; otherwise its daemons live on.
    pub fn finish(&mut self, tree: &Tree) {
        if self.ended.is_some() {
            tree.end_by(self.deadline.unwrap_or_else(Instant::now));
        } else if self.leaves_nothing {
            end_leftovers(tree);
        }
    }

    pub fn ended(&self) -> Option<Ended> {
        self.ended
    }

    fn on_signal(&mut self, signal: Signal) -> Option<Signal> {
        match signal {
            Signal::TERM | Signal::HUP if self.is_terminated() => return None,
            Signal::TERM | Signal::HUP if self.ended.is_some() => {}
            Signal::TERM | Signal::HUP => self.start_grace(Ended::By(signal)),
            _ if self.ends_on_interrupt && self.ended.is_none() && STOPPING.contains(&signal) => {
                self.start_grace(Ended::By(signal));
            }
            _ => {}
        }
        Some(signal)
    }

    fn is_terminated(&self) -> bool {
        matches!(self.ended, Some(Ended::TimedOut | Ended::By(Signal::TERM | Signal::HUP)))
    }

    fn on_deadline(&mut self) -> Signal {
        if self.ended.is_some() {
            self.deadline = None;
            return Signal::KILL;
        }
        self.start_grace(Ended::TimedOut);
        Signal::TERM
    }

    fn start_grace(&mut self, reason: Ended) {
        self.ended = Some(reason);
        self.deadline = Some(Instant::now() + GRACE);
    }
}
