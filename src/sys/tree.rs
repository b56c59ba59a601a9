//! All the processes of one command, however far they have moved from their parents.

use super::process::{Child, Group, Spawn, group_of};
use super::reaper::Reaper;
use super::signal::Signal;
use super::{lock, wait};
use std::collections::HashMap;
use std::fs;
use std::io;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// A process may fork between our look at the tree and our KILL, so we look again this often.
const RESCAN: Duration = Duration::from_millis(100);
/// What outlasts KILL for this long belongs to another user, or is stuck in the kernel.
const KILL_PATIENCE: Duration = Duration::from_secs(2);
/// A tree that has not stopped forking by then is signalled as far as it is known.
const FREEZE_TIMEOUT: Duration = Duration::from_secs(1);

/// Clones share the tree. Dropping the last one leaves what still runs alone.
#[derive(Clone, Default)]
pub struct Tree(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    reapers: Vec<Arc<Reaper>>,
    killed: bool,
}

impl Tree {
    /// Starts a program whose descendants all belong to this tree.
    pub fn start(&self, spawn: &Spawn<'_>) -> io::Result<Child> {
        let mut state = lock(&self.0);
        if state.killed {
            return Err(io::Error::from_raw_os_error(libc::ECANCELED));
        }
        state.reapers.retain(|reaper| !is_empty(reaper, Some(Instant::now())));
        // With no /proc a group is our only handle, but a script on a terminal must stay in ours.
        let needs_group = spawn.group == Group::Ours
            && !has_proc()
            && !super::init::owns_namespace()
            && fs::File::open("/dev/tty").is_err();
        let (reaper, child) =
            Reaper::start(spawn, if needs_group { Group::Own } else { spawn.group })?;
        state.reapers.push(Arc::new(reaper));
        Ok(child)
    }

    /// Signals every process, except that an INT or QUIT which has reached them from the terminal
    /// is not sent again. After KILL nothing more starts.
    pub fn signal(&self, signal: Signal) {
        let mut state = lock(&self.0);
        state.killed |= signal == Signal::KILL;
        let needs_it = |reaper: &&Reaper| match signal {
            Signal::KILL => !is_empty(reaper, Some(Instant::now())),
            _ => reaper.witnessed(signal).is_some_and(|seen| {
                !(seen
                    && matches!(signal, Signal::INT | Signal::QUIT)
                    && in_our_group(reaper.program))
            }),
        };
        let reapers: Vec<_> = state.reapers.iter().map(Arc::as_ref).filter(needs_it).collect();
        if signal == Signal::KILL {
            targets(&reapers).iter().for_each(|target| _ = signal.send(target.pid));
            return;
        }
        let frozen = freeze(&reapers);
        frozen.iter().for_each(|&pid| _ = signal.send(pid));
        // Children first, so that no shell finds its job stopped.
        frozen.iter().rev().for_each(|&pid| _ = Signal::CONT.send(pid));
    }

    /// Waits until no process is left, and kills those that remain at the deadline.
    pub fn end_by(&self, deadline: Instant) {
        if self.empties_by(deadline) {
            return;
        }
        let give_up = Instant::now() + KILL_PATIENCE;
        loop {
            self.signal(Signal::KILL);
            if !has_proc() || self.empties_by(Instant::now() + RESCAN) || Instant::now() > give_up {
                return;
            }
        }
    }

    fn empties_by(&self, deadline: Instant) -> bool {
        let reapers = lock(&self.0).reapers.clone();
        reapers.iter().all(|reaper| is_empty(reaper, Some(deadline)))
    }
}

fn is_empty(reaper: &Reaper, deadline: Option<Instant>) -> bool {
    let mut hang_up =
        [rustix::event::PollFd::from_borrowed_fd(reaper.emptied(), rustix::event::PollFlags::HUP)];
    matches!(wait::any(&mut hang_up, deadline), Ok(Some(_)))
}

/// A program that has ended counts as ours: what it left behind was there when it started.
fn in_our_group(pid: i32) -> bool {
    group_of(pid).is_none_or(|group| Some(group) == group_of(0))
}

/// Whether `/proc` is mounted, and shows our own pid namespace.
fn has_proc() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| {
        fs::read_link("/proc/self")
            .is_ok_and(|pid| pid.as_os_str() == std::process::id().to_string().as_str())
    })
}

/// Stops everything beneath these reapers, and gives it as arguments to `kill`, parents first.
/// A signal then reaches a child that was being forked, and none that its handlers will start.
fn freeze(reapers: &[&Reaper]) -> Vec<i32> {
    if !has_proc() {
        return targets(reapers).iter().map(|target| target.pid).collect();
    }
    let give_up = Instant::now() + FREEZE_TIMEOUT;
    let mut frozen = Vec::new();
    let mut accepted = HashMap::new();
    let mut was_still = false;
    loop {
        let known = frozen.len();
        let mut is_still = true;
        for Target { pid, is_running } in targets(reapers) {
            let is_ours = *accepted.entry(pid).or_insert_with(|| {
                frozen.push(pid);
                Signal::STOP.send(pid).is_ok()
            });
            is_still &= !(is_ours && is_running);
        }
        // Only a scan that began when nothing could fork is complete.
        let has_grown = frozen.len() > known;
        if frozen.is_empty() || (was_still && !has_grown) || Instant::now() > give_up {
            return frozen;
        }
        was_still = is_still;
    }
}

struct Target {
    /// An argument to `kill`.
    pid: i32,
    is_running: bool,
}

/// Everything beneath these reapers, parents first.
fn targets(reapers: &[&Reaper]) -> Vec<Target> {
    let target = |pid| Target { pid, is_running: false };
    if reapers.is_empty() {
        return Vec::new();
    }
    if !has_proc() {
        let widest = |reaper: &&Reaper| match Signal::CONT.send(-reaper.program) {
            Ok(()) => target(-reaper.program),
            Err(_) => target(reaper.program),
        };
        return if super::init::owns_namespace() {
            vec![target(-1)]
        } else {
            reapers.iter().map(widest).collect()
        };
    }
    let mut children = children_by_parent();
    let mut found: Vec<_> = reapers.iter().map(|reaper| target(reaper.pid())).collect();
    let mut visited = 0;
    while let Some(parent) = found.get(visited) {
        found.extend(children.remove(&parent.pid).unwrap_or_default());
        visited += 1;
    }
    found.split_off(reapers.len())
}

fn children_by_parent() -> HashMap<i32, Vec<Target>> {
    let read = |entry: fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name in brackets can hold anything; the state and the parent follow it.
        let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        let mut fields = after_name.split_whitespace();
        let is_running = fields.next()? == "R";
        Some((fields.next()?.parse().ok()?, Target { pid, is_running }))
    };
    let mut children = HashMap::<i32, Vec<Target>>::new();
    for (parent, child) in fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read) {
        children.entry(parent).or_default().push(child);
    }
    children
}
