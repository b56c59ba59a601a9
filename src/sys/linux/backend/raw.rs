//! System calls that touch neither `errno` nor any other thread-local.
//!
//! A reaper shares our memory, thread pointer included, while we go on running. Anything in libc
//! could write to a thread that is using that state, or has ended.

use std::arch::asm;
use std::ffi::c_long;
use std::io;

/// Calls the kernel with up to six arguments. An error is a negative `errno`.
macro_rules! syscall {
    ($number:ident $(, $argument:expr)*) => {
        $crate::sys::linux::backend::raw::call(libc::$number, &[$($argument as usize),*])
    };
}
pub(super) use syscall;

pub(super) unsafe fn call(number: c_long, given: &[usize]) -> isize {
    let at = |index: usize| given.get(index).copied().unwrap_or(0);
    let result;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller vouches for the call; these are the registers of the kernel's ABI.
    unsafe {
        asm!("syscall", inlateout("rax") number as isize => result,
            in("rdi") at(0), in("rsi") at(1), in("rdx") at(2),
            in("r10") at(3), in("r8") at(4), in("r9") at(5),
            lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        asm!("svc 0", in("x8") number, inlateout("x0") at(0) => result,
            in("x1") at(1), in("x2") at(2), in("x3") at(3), in("x4") at(4), in("x5") at(5),
            options(nostack));
    }
    result
}

pub(super) fn exit(status: i32) -> ! {
    loop {
        // SAFETY: ends the process and takes no pointer.
        unsafe { syscall!(SYS_exit_group, status) };
    }
}

/// Starts a process that runs `entry(argument)` on the stack below `top`, and gives its pid.
///
/// With `CLONE_VM`, the stack and the argument must outlive the new process's use of them.
pub(super) unsafe fn clone<T>(
    flags: i32,
    top: *mut u8,
    entry: unsafe extern "C" fn(*const T) -> !,
    argument: *const T,
) -> isize {
    let top = top as usize & !15;
    let result;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: only the parent leaves the block; the child calls `entry` on an aligned stack.
    unsafe {
        asm!("syscall", "test rax, rax", "jnz 2f", "xor ebp, ebp", "mov rdi, r13", "call r12", "2:",
            inlateout("rax") libc::SYS_clone as isize => result,
            in("rdi") flags as usize, in("rsi") top, in("r12") entry, in("r13") argument,
            lateout("rcx") _, lateout("r11") _);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        asm!("svc 0", "cbnz x0, 2f", "mov x29, xzr", "mov x0, x10", "blr x9", "2:",
            in("x8") libc::SYS_clone, inlateout("x0") flags as usize => result,
            in("x1") top, in("x9") entry, in("x10") argument);
    }
    result
}

/// Sets this thread's blocked signals and gives the earlier ones.
pub(super) fn block_signals(mask: u64) -> u64 {
    let mut before = 0u64;
    // SAFETY: both pointers are to eight-byte sets.
    unsafe { syscall!(SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const mask, &raw mut before, 8) };
    before
}

/// The kernel's `sigaction`: the handler, then flags, restorer and mask.
type Action = [usize; 4];

pub(super) fn handler_of(signal: i32) -> usize {
    let mut action = Action::default();
    // SAFETY: the kernel writes one action.
    unsafe { syscall!(SYS_rt_sigaction, signal, 0, &raw mut action, 8) };
    action[0]
}

pub(super) fn set_ignored(signal: i32, ignored: bool) {
    let action: Action = [if ignored { libc::SIG_IGN } else { libc::SIG_DFL }, 0, 0, 0];
    // SAFETY: the kernel reads one action, which names no function.
    unsafe { syscall!(SYS_rt_sigaction, signal, &raw const action, 0, 8) };
}

pub(super) fn checked(result: isize) -> io::Result<i32> {
    if result < 0 { Err(io::Error::from_raw_os_error(-result as i32)) } else { Ok(result as i32) }
}
