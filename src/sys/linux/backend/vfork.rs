//! Starts a program in a child that borrows our memory instead of copying it.

use super::raw::{self, checked, syscall};
use super::stacks::Stack;
use crate::sys::process::{Directory, Group, Spawn};
use crate::sys::unix::child::reap;
use crate::sys::unix::exec::Plan;
use crate::sys::unix::resources::native;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicIsize, Ordering};

/// A program to start, with the child's stack and a place for its failure.
pub struct Vfork<'a> {
    plan: Plan<'a>,
    stack: Stack,
    failure: AtomicIsize,
}

impl<'a> Vfork<'a> {
    pub fn new(spawn: &'a Spawn<'a>, group: Group) -> io::Result<Self> {
        Ok(Self { plan: Plan::new(spawn, group)?, stack: Stack::new()?, failure: 0.into() })
    }

    /// Gives the child's pid once it has become the program or failed to.
    ///
    /// # Safety
    /// Every signal must be blocked, or a handler could run in the child on our memory.
    pub unsafe fn start(&self) -> isize {
        unsafe extern "C" fn child(vfork: *const Vfork<'_>) -> ! {
            // SAFETY: the parent is suspended in `start`, which borrows this.
            let vfork = unsafe { &*vfork };
            let failure = become_program(&vfork.plan);
            vfork.failure.store(failure, Ordering::SeqCst);
            // An emulator turns this into a full fork, and then only the status gets back.
            raw::exit(if failure == -libc::ENOENT as isize { 127 } else { 126 })
        }
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: with `CLONE_VFORK` we resume only when the child is done with our memory.
        unsafe { raw::clone(flags, self.stack.top(), child, self) }
    }

    /// Zero, or minus the `errno` that kept the child from starting.
    pub fn failure(&self) -> isize {
        self.failure.load(Ordering::SeqCst)
    }
}

pub fn start(spawn: &Spawn<'_>, group: Group) -> io::Result<i32> {
    let vfork = Vfork::new(spawn, group)?;
    let mask = raw::block_signals(!0);
    // SAFETY: every signal is blocked.
    let pid = unsafe { vfork.start() };
    raw::block_signals(mask);
    let pid = checked(pid)?;
    checked(vfork.failure()).inspect_err(|_| drop(reap(pid, true)))?;
    Ok(pid)
}

/// Returns only if the process could not become the program.
pub fn exec(plan: &Plan<'_>) -> io::Error {
    io::Error::from_raw_os_error(-become_program(plan) as i32)
}

fn become_program(plan: &Plan<'_>) -> isize {
    if let Err(failure) = arrange(plan) {
        return failure;
    }
    plan.reset_signals(
        |signal| raw::handler_of(signal.number()),
        |signal, ignored| raw::set_ignored(signal.number(), ignored),
    );
    raw::block_signals(0);
    let words = plan.words.as_ptr();
    // SAFETY: the strings end in NUL and the arrays in a null pointer.
    unsafe { syscall!(SYS_execve, plan.program.as_ptr(), words, plan.environment.as_ptr()) }
}

fn arrange(plan: &Plan<'_>) -> Result<(), isize> {
    let must = |result: isize| if result < 0 { Err(result) } else { Ok(()) };
    // SAFETY: each pointer is to a NUL-terminated path or a pair of limits that we hold, and
    // the descriptors replaced are those of a process that is about to become another.
    unsafe {
        if let Some(path) = &plan.directory {
            must(syscall!(SYS_chdir, path.as_ptr()))?;
        } else if let Directory::Open(directory) = plan.spawn.directory {
            must(syscall!(SYS_fchdir, directory.as_raw_fd()))?;
        }
        for &(target, source) in &plan.descriptors {
            match source {
                Some(same) if same == target => syscall!(SYS_fcntl, same, libc::F_SETFD, 0),
                Some(source) => must(syscall!(SYS_dup3, source, target, 0)).map(|()| 0)?,
                None => syscall!(SYS_close, target),
            };
        }
        match plan.group {
            Group::Ours => {}
            Group::Of(leader) if syscall!(SYS_setpgid, 0, leader) == 0 => {}
            Group::Own | Group::Of(_) => must(syscall!(SYS_setpgid, 0, 0))?,
            Group::Detached | Group::OnTerminal => must(syscall!(SYS_setsid))?,
        }
        if plan.group == Group::OnTerminal {
            must(syscall!(SYS_ioctl, 0, libc::TIOCSCTTY, 0))?;
        }
        if let Some(umask) = plan.spawn.umask {
            syscall!(SYS_umask, umask);
        }
        for &(resource, limit) in &plan.spawn.limits {
            let pair = [limit.current, limit.maximum].map(|value| value.unwrap_or(u64::MAX));
            must(syscall!(SYS_prlimit64, 0, native(resource), pair.as_ptr(), 0))?;
        }
    }
    Ok(())
}
