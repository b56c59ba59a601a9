//! Traps, and what a signal means to a shell whose subshells and utilities are not processes.
//!
//! A terminal or a timeout signals every process of a script. So when INT, QUIT, TERM or HUP goes
//! to the whole group, each subshell and the running utility get it too, and each acts on it as
//! its own traps say. Any other signal is for the outermost shell, unless it kills that.

use super::{Flow, Shell, Unwind};
use crate::sys::fs::Errno;
use crate::sys::process::reap_abandoned;
use crate::sys::signal::{Signal, SignalSet};
use crate::sys::witness::Witness;
use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub const FOR_EVERYONE: SignalSet =
    SignalSet(0).with(Signal::INT).with(Signal::QUIT).with(Signal::TERM).with(Signal::HUP);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Exit,
    Signal(Signal),
    Debug,
    Error,
    Return,
}

#[derive(Clone)]
pub struct Trap {
    pub event: Event,
    /// Empty to ignore the event.
    pub action: Arc<[u8]>,
    /// The subshell that set it. Deeper ones list it but do not run it.
    pub level: u32,
}

#[derive(Clone, Default)]
pub struct Traps(pub Vec<Trap>);

/// Which signals end a wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InterruptedBy {
    Nothing,
    /// The program has had INT too, and is given the time to act on it.
    FatalButInt,
    /// Those that end the shell.
    Fatal,
    /// Also a trapped one that would have reached a utility, were it a process.
    FatalOrWidespread,
    /// Also any that has a trap.
    FatalOrTrapped,
}

enum Reaction<'a> {
    Nothing,
    Run(&'a Trap),
    Die,
}

impl super::State {
    pub fn trap(&self, event: Event) -> Option<&Trap> {
        self.traps.as_ref()?.0.iter().find(|trap| trap.event == event)
    }

    /// The trap that this very shell or subshell would run.
    pub fn own_trap(&self, event: Event) -> Option<&Trap> {
        self.trap(event).filter(|trap| trap.level == self.level && !trap.action.is_empty())
    }

    pub fn has_own_traps(&self) -> bool {
        self.traps.iter().flat_map(|traps| &traps.0).any(|trap| !trap.action.is_empty())
    }

    pub fn set_trap(&mut self, event: Event, action: Option<&[u8]>) {
        let level = self.level;
        let traps = &mut Arc::make_mut(self.traps.get_or_insert_default()).0;
        let inherited =
            |trap: &Trap| trap.action.is_empty() || trap.event > Event::Signal(Signal::LAST);
        traps.retain(|trap| trap.event != event && (trap.level == level || inherited(trap)));
        if let Some(action) = action {
            self.insert_trap(Trap { event, action: action.into(), level });
        }
    }

    pub fn insert_trap(&mut self, trap: Trap) {
        let traps = &mut Arc::make_mut(self.traps.get_or_insert_default()).0;
        traps.insert(traps.partition_point(|other| other.event < trap.event), trap);
    }

    pub fn remove_trap(&mut self, event: Event) {
        Arc::make_mut(self.traps.get_or_insert_default()).0.retain(|trap| trap.event != event);
    }

    /// Whether there is a `DEBUG`, `ERR` or `RETURN` trap, which sort last.
    #[inline]
    pub fn has_command_traps(&self) -> bool {
        let last = self.traps.as_ref().and_then(|traps| traps.0.last());
        last.is_some_and(|trap| matches!(trap.event, Event::Debug | Event::Error | Event::Return))
    }

    pub fn ignored_signals(&self) -> SignalSet {
        let traps = self.traps.iter().flat_map(|traps| &traps.0);
        traps.fold(SignalSet::default(), |set, trap| match trap.event {
            Event::Signal(signal) if trap.action.is_empty() => set.with(signal),
            _ => set,
        })
    }

    fn reaction(&self, signal: Signal) -> Reaction<'_> {
        match self.own_trap(Event::Signal(signal)) {
            _ if signal == Signal::KILL => Reaction::Die,
            Some(trap) => Reaction::Run(trap),
            None if self.ignored_signals().contains(signal) || !signal.kills() => Reaction::Nothing,
            None => Reaction::Die,
        }
    }

    pub fn dies_of(&self, signal: Signal) -> bool {
        matches!(self.reaction(signal), Reaction::Die)
    }
}

impl Shell {
    /// Runs the traps of the signals that have come, or ends the shell.
    #[inline]
    pub fn handle_signals(&mut self) -> Flow {
        if self.has_signals() { self.act_on_signals() } else { Ok(()) }
    }

    #[inline]
    fn has_signals(&self) -> bool {
        self.mailbox.has_mail() || self.signals.get().0 != 0
    }

    #[cold]
    fn act_on_signals(&mut self) -> Flow {
        self.collect_signals();
        while let Some(signal) = self.next_signal() {
            self.signals.set(self.signals.get().without(signal));
            if self.checkpoints.is_empty() {
                self.widespread.set(self.widespread.get().without(signal));
            }
            match self.state.reaction(signal) {
                Reaction::Nothing => {}
                Reaction::Run(trap) => self.run_trap(&trap.action.clone())?,
                Reaction::Die => return self.killed_by(signal),
            }
        }
        Ok(())
    }

    fn next_signal(&self) -> Option<Signal> {
        let pending = self.signals.get();
        pending.contains(Signal::KILL).then_some(Signal::KILL).or_else(|| pending.iter().next())
    }

    pub fn killed_by<T>(&mut self, signal: Signal) -> Flow<T> {
        self.status = signal.status();
        Err(Unwind::Killed)
    }

    /// Marks a signal as pending for the current shell or subshell alone.
    pub fn raise(&self, signal: Signal) {
        add(&self.signals, signal);
    }

    /// `kill $$`
    pub fn signal_script(&self, signal: Signal) {
        self.run.sent_to_self.fetch_or(SignalSet::default().with(signal).0, Ordering::SeqCst);
        self.run.mailbox.post(signal);
    }

    /// Empties the mailbox, passing each signal to those that it is for.
    fn collect_signals(&self) {
        let (outermost, its_signals) = match self.checkpoints.first() {
            Some(checkpoint) => (&checkpoint.state, &checkpoint.signals),
            None => (&self.state, &self.signals),
        };
        let (arrived, witnessed) = self.take_mail();
        if arrived.0 == 0 {
            return;
        }
        for signal in arrived.iter() {
            let others = SignalSet(u64::MAX).without(signal).0;
            let sent_by_script = || {
                SignalSet(self.run.sent_to_self.fetch_and(others, Ordering::SeqCst))
                    .contains(signal)
            };
            if signal == Signal::CHLD {
                self.jobs.reap();
                reap_abandoned();
                self.tell_workers(signal);
            }
            if self.is_worker && signal.kills()
                || !sent_by_script() && witnessed.is_none() && FOR_EVERYONE.contains(signal)
                || outermost.dies_of(signal)
            {
                self.spread(signal);
            } else if outermost.own_trap(Event::Signal(signal)).is_some() {
                add(its_signals, signal);
            } else if witnessed.is_some_and(|witnessed| witnessed.contains(signal)) {
                self.spread(signal);
            }
        }
        // The witness may get a signal later than we do, or alone.
        let for_everyone =
            witnessed.unwrap_or_default().0 & its_signals.get().0 & !self.widespread.get().0;
        SignalSet(for_everyone).iter().for_each(|signal| self.spread(signal));
    }

    /// The signals that have come, and if there is a witness, those that it has seen.
    fn take_mail(&self) -> (SignalSet, Option<SignalSet>) {
        let mut arrived = SignalSet::default();
        let mut witnessed = self.witness.as_ref().map(|_| SignalSet::default());
        while !arrived.contains(Signal::KILL)
            && let Some(signal) = self.mailbox.take()
        {
            arrived = arrived.with(signal);
            if FOR_EVERYONE.with(Witness::NEWS).contains(signal) {
                let seen = self.witness.as_ref().and_then(Witness::seen);
                witnessed = witnessed.zip(seen).map(|(before, now)| SignalSet(before.0 | now.0));
            }
        }
        (arrived, witnessed)
    }

    /// Gives a signal to every subshell, on any thread, and to the running utility.
    fn spread(&self, signal: Signal) {
        self.raise(signal);
        add(&self.widespread, signal);
        self.checkpoints.iter().for_each(|checkpoint| add(&checkpoint.signals, signal));
        self.tell_workers(signal);
    }

    fn tell_workers(&self, signal: Signal) {
        self.workers.borrow().iter().for_each(|(_, mailbox)| mailbox.post(signal));
    }

    /// The signal that ends a wait, if one has come. It stays pending.
    pub fn interruption(&self, interrupted_by: InterruptedBy) -> Option<Signal> {
        self.collect_signals();
        self.signals.get().iter().find(|&signal| {
            match (self.state.reaction(signal), interrupted_by) {
                (_, InterruptedBy::Nothing) => false,
                (Reaction::Die, _) => {
                    interrupted_by != InterruptedBy::FatalButInt || signal != Signal::INT
                }
                (Reaction::Run(_), InterruptedBy::FatalOrWidespread) => {
                    FOR_EVERYONE.contains(signal) && self.widespread.get().contains(signal)
                }
                (Reaction::Run(_), InterruptedBy::FatalOrTrapped) => true,
                _ => false,
            }
        })
    }

    #[inline]
    pub fn check_interruption(&self, interrupted_by: InterruptedBy) -> io::Result<()> {
        if self.has_signals() && self.interruption(interrupted_by).is_some() {
            return Err(Errno::CANCELED.into());
        }
        Ok(())
    }
}

fn add(signals: &Cell<SignalSet>, signal: Signal) {
    signals.set(signals.get().with(signal));
}

pub fn is_interruption(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::CANCELED)
}
