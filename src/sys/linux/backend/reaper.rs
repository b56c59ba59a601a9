//! A small process between us and a program, which adopts the program's orphans.
//!
//! Everything that the program starts stays beneath its reaper, whatever session it moves to, so
//! one command's tree can be told from another's. The reaper shares our memory and executes
//! nothing: it costs one `clone`, and works for a library caller too. Like the code in `vfork`, it
//! may not allocate, lock or unwind.

use super::raw::{self, checked, syscall};
use super::stacks::Stack;
use super::vfork::Vfork;
use crate::sys::process::{Child, Group, Spawn};
use crate::sys::signal::{Signal, SignalSet};
use crate::sys::supervise::STOPPING;
use crate::sys::unix::child::reap;
use std::fs::File;
use std::io::{self, Read};
use std::mem::{size_of_val, zeroed};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;

/// Where each descriptor must be closed by itself, a limit of a billion would take minutes.
const MAX_CLOSED: u64 = 16 << 10;

/// Dropping it lets go of whatever still runs beneath it.
pub(super) struct Reaper {
    pid: i32,
    /// The program that it started.
    pub program: i32,
    /// Ends when the reaper has no descendant left.
    line: UnixStream,
    /// A reaper that is a copy of the process has its own.
    _stack: Option<Stack>,
}

/// What a reaper is told, besides how to start its program.
#[derive(Clone, Copy)]
struct Orders {
    /// Takes the program's pid or minus an `errno`, and later its wait status.
    reports: RawFd,
    line: RawFd,
    /// Gets what the program sends to its parent. Zero where that would be a library's caller.
    forward_to: i32,
    is_tied: bool,
    /// Takes the reaper out of our process group, so that it outlives a KILL to the group.
    leaves_group: bool,
}

/// The two channels to a reaper that is about to start.
struct Channels {
    reports: (io::PipeReader, io::PipeWriter),
    line: (UnixStream, UnixStream),
}

impl Channels {
    fn new() -> io::Result<Self> {
        Ok(Self { reports: io::pipe()?, line: UnixStream::pair()? })
    }

    fn orders(&self) -> Orders {
        Orders {
            reports: self.reports.1.as_raw_fd(),
            line: self.line.1.as_raw_fd(),
            forward_to: if crate::sys::owns_process() { std::process::id() as i32 } else { 0 },
            is_tied: false,
            leaves_group: false,
        }
    }

    /// Waits until the reaper says what it has started.
    fn connect(self, pid: i32, stack: Option<Stack>) -> io::Result<(Reaper, Child)> {
        let Self { reports: (reports, tforward_to_reports), line: (line, tforward_to_line) } = self;
        let mut reaper = Reaper { pid, program: 0, line, _stack: stack };
        drop((tforward_to_reports, tforward_to_line));
        let mut reports = File::from(std::os::fd::OwnedFd::from(reports));
        let mut started = [0; 4];
        reports.read_exact(&mut started)?;
        reaper.program = checked(i32::from_ne_bytes(started) as isize)?;
        let child = Child::of_reaper(reaper.program, reports);
        Ok((reaper, child))
    }
}

impl Reaper {
    pub fn start(spawn: &Spawn<'_>, group: Group) -> io::Result<(Self, Child)> {
        let vfork = Vfork::new(spawn, group)?;
        let channels = Channels::new()?;
        let orders = Orders {
            is_tied: spawn.is_tied,
            leaves_group: spawn.is_tied && matches!(group, Group::Detached | Group::OnTerminal),
            ..channels.orders()
        };
        let task = (orders, &vfork);
        let stack = Stack::new()?;
        let mask = raw::block_signals(!0);
        // With no exit signal, a caller's own `wait` and SIGCHLD handler never meet the reaper.
        // Emulators know only threads and forks, and a fork does as well.
        // SAFETY: the task outlives the first report, and the stack outlives the process.
        let pid = unsafe {
            match raw::clone(libc::CLONE_VM, stack.top(), serve_program, &task) {
                refused if refused == -libc::EINVAL as isize => {
                    raw::clone(libc::SIGCHLD, stack.top(), serve_program, &task)
                }
                pid => pid,
            }
        };
        raw::block_signals(mask);
        channels.connect(checked(pid)?, Some(stack))
    }

    /// A reaper that is a copy of this process, so that its program can be one too.
    pub fn fork(start: impl FnOnce() -> io::Result<i32>) -> io::Result<(Self, Child)> {
        let channels = Channels::new()?;
        let orders = Orders { is_tied: true, ..channels.orders() };
        let errno = |error: io::Error| -error.raw_os_error().unwrap_or(libc::EINVAL);
        match crate::sys::fork::split(Group::Ours)? {
            // SAFETY: this is a new process, with every signal blocked.
            0 => unsafe { serve(orders, || start().unwrap_or_else(errno)) },
            pid => channels.connect(pid, None),
        }
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Readable once nothing is left beneath the reaper.
    pub fn emptied(&self) -> BorrowedFd<'_> {
        self.line.as_fd()
    }

    /// Whether this signal reached the reaper too since we last asked. It is in our process
    /// group, so the signal was then sent to the whole group, as a terminal sends Ctrl-C.
    pub fn witnessed(&self, signal: Signal) -> Option<bool> {
        // `kill -STOP 0` in the script would leave us waiting for the answer.
        Signal::CONT.send(self.pid).ok()?;
        let mut answer = [0];
        let question = [signal.number() as u8];
        rustix::net::send(&self.line, &question, rustix::net::SendFlags::NOSIGNAL).ok()?;
        (&self.line).read_exact(&mut answer).ok()?;
        Some(answer != [0])
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // Once it has hung up it is about to exit, but may not have written the status yet.
        let mut line = [rustix::event::PollFd::new(&self.line, rustix::event::PollFlags::empty())];
        let has_hung_up = rustix::event::poll(&mut line, Some(&Default::default())) == Ok(1);
        let _ = if has_hung_up { Signal::CONT } else { Signal::KILL }.send(self.pid);
        let _ = reap(self.pid, true);
    }
}

unsafe extern "C" fn serve_program(task: *const (Orders, &Vfork<'_>)) -> ! {
    // SAFETY: the task lasts until our first report, and is not used after it.
    unsafe {
        let (orders, vfork) = *task;
        serve(orders, || {
            let program = vfork.start();
            if program > 0 && vfork.failure() < 0 {
                syscall!(SYS_wait4, program);
            }
            (if vfork.failure() < 0 { vfork.failure() } else { program }) as i32
        })
    }
}

/// Makes this process the reaper. `start` gives the program's pid, or minus an `errno`.
unsafe fn serve(orders: Orders, start: impl FnOnce() -> i32) -> ! {
    let Orders { reports, line, forward_to, is_tied, leaves_group } = orders;
    // SAFETY: the calls take pointers to our own locals, with tforward_to sizes.
    unsafe {
        if leaves_group {
            syscall!(SYS_setsid);
        }
        syscall!(SYS_prctl, libc::PR_SET_CHILD_SUBREAPER, 1);
        raw::set_ignored(libc::SIGCHLD, false);
        let all = !0u64;
        let signals =
            syscall!(SYS_signalfd4, -1i32, &raw const all, 8, libc::O_CLOEXEC | libc::O_NONBLOCK);
        let started = if signals < 0 { signals as i32 } else { start() };
        syscall!(SYS_write, reports, &raw const started, 4);
        if started < 0 {
            raw::exit(0);
        }
        close_all_but(&mut [reports, line, signals as RawFd]);
        let seen = SignalSet::default();
        Watch {
            program: started,
            reports,
            line,
            signals: signals as RawFd,
            forward_to,
            is_tied,
            seen,
            status: None,
            is_empty: false,
        }
        .run()
    }
}

/// A copy of a pipe held here would keep its reader from ever seeing the end.
pub unsafe fn close_all_but(kept: &mut [RawFd]) {
    kept.sort_unstable();
    let mut first = 0;
    for next in kept.iter().copied().chain([RawFd::MAX]) {
        // SAFETY: this process has its own table of descriptors and needs only those kept.
        unsafe {
            if first < next && syscall!(SYS_close_range, first, next - 1, 0) < 0 {
                // Linux before 5.9.
                let mut limits = [0u64; 2];
                syscall!(SYS_prlimit64, 0, libc::RLIMIT_NOFILE, 0, limits.as_mut_ptr());
                for fd in first..next.min(limits[0].clamp(1 << 10, MAX_CLOSED) as RawFd) {
                    syscall!(SYS_close, fd);
                }
            }
        }
        first = next.saturating_add(1);
    }
}

struct Watch {
    program: i32,
    reports: RawFd,
    line: RawFd,
    signals: RawFd,
    forward_to: i32,
    is_tied: bool,
    seen: SignalSet,
    /// The program's wait status, until it is reported.
    status: Option<i32>,
    is_empty: bool,
}

impl Watch {
    fn run(mut self) -> ! {
        loop {
            let mut waits = [self.signals, self.line].map(|fd| libc::pollfd {
                fd,
                events: libc::POLLIN,
                revents: 0,
            });
            let mut hold_time = [1i64, 0];
            let timeout =
                if self.status.is_some() { hold_time.as_mut_ptr() } else { std::ptr::null_mut() };
            // SAFETY: the kernel updates two entries, and the time if there is one.
            let is_late = unsafe { syscall!(SYS_ppoll, waits.as_mut_ptr(), 2, timeout) } == 0;
            self.read_signals();
            while self.reap_child() {
                self.read_signals();
            }
            if waits[1].revents != 0 {
                self.answer();
            }
            // A program can die of Ctrl-C before ivk has noticed its own. Held back until ivk
            // asks about the signal, the status cannot let a script or a graph go on.
            let is_held =
                self.forward_to != 0 && STOPPING.iter().any(|&signal| self.seen.contains(signal));
            if let Some(status) = self.status.take_if(|_| is_late || !is_held) {
                // SAFETY: the kernel reads one integer, and the line is not used again.
                unsafe {
                    // Whoever gets the status can then tell that it may reap us too.
                    if self.is_empty {
                        syscall!(SYS_close, self.line);
                    }
                    syscall!(SYS_write, self.reports, &raw const status, 4);
                }
            }
            if self.is_empty && self.status.is_none() {
                raw::exit(0);
            }
        }
    }

    fn read_signals(&mut self) {
        // SAFETY: all zeros is a valid record, and the kernel writes one at a time.
        unsafe {
            let mut info: libc::signalfd_siginfo = zeroed();
            while syscall!(SYS_read, self.signals, &raw mut info, size_of_val(&info)) > 0 {
                let from_program =
                    info.ssi_code == libc::SI_USER && info.ssi_pid as i32 == self.program;
                if from_program && self.forward_to != 0 {
                    syscall!(SYS_kill, self.forward_to, info.ssi_signo);
                } else if let Some(signal) = Signal::from_number(info.ssi_signo as i32) {
                    self.seen = self.seen.with(signal);
                }
            }
        }
    }

    fn reap_child(&mut self) -> bool {
        let mut status = 0i32;
        // SAFETY: the kernel writes one integer.
        let pid =
            unsafe { syscall!(SYS_wait4, -1i32, &raw mut status, libc::WNOHANG | libc::__WALL) }
                as i32;
        if pid == self.program {
            self.status = Some(status);
        }
        self.is_empty = pid < 0;
        pid > 0
    }

    /// Kills our children, and then the orphans that this hands us, until none is left.
    fn kill_descendants(&mut self) {
        let mut list = [0u8; 4096];
        // SAFETY: the calls take a C string, and a buffer with its size.
        unsafe {
            // Without /proc the program's group is all that we can reach.
            if syscall!(SYS_wait4, self.program, 0, libc::WNOHANG | libc::__WALL) == 0 {
                syscall!(SYS_kill, -self.program, libc::SIGKILL);
            }
            loop {
                let path = c"/proc/thread-self/children".as_ptr();
                let file = syscall!(SYS_openat, libc::AT_FDCWD, path, libc::O_RDONLY);
                let length = syscall!(SYS_read, file, list.as_mut_ptr(), list.len()).max(0);
                syscall!(SYS_close, file);
                let words =
                    list.get(..length as usize).unwrap_or_default().split(|&byte| byte == b' ');
                let mut has_moved = false;
                for pid in words.filter_map(|word| str::from_utf8(word).ok()?.parse::<i32>().ok()) {
                    // The wait also proves that the number is a child's: /proc may be another namespace's.
                    let waited = syscall!(SYS_wait4, pid, 0, libc::WNOHANG | libc::__WALL);
                    let is_killed = waited == 0 && syscall!(SYS_kill, pid, libc::SIGKILL) == 0;
                    if is_killed {
                        syscall!(SYS_wait4, pid, 0, libc::__WALL);
                    }
                    has_moved |= is_killed || waited > 0;
                }
                if !has_moved {
                    return;
                }
            }
        }
    }

    fn answer(&mut self) {
        let mut byte = 0u8;
        // SAFETY: both calls take the address of one byte.
        unsafe {
            if syscall!(SYS_read, self.line, &raw mut byte, 1) <= 0 && self.is_tied {
                self.kill_descendants();
            }
            let Some(signal) = Signal::from_number(byte.into()) else { raw::exit(0) };
            byte = self.seen.contains(signal).into();
            self.seen = self.seen.without(signal);
            syscall!(SYS_write, self.line, &raw const byte, 1);
        }
    }
}
