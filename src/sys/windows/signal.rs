//! Signals, which Windows lacks.
//!
//! Ctrl-C is INT, Ctrl-Break is QUIT, and the closing of the console is HUP. An ivk that catches or
//! ignores a signal keeps a named event for it, which a sender sets. Any other process is ended,
//! with the status that a shell would report for the signal.

use super::errno::{Errno, checked};
use super::handle::Handle;
use super::os_str::wide;
use crate::sys::lock;
pub use crate::sys::signal::LINUX_NAMES as NAMES;
use crate::sys::signal::{Disposition, Signal, SignalSet, note_received};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::io;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once};
use windows_sys::Win32::Foundation::{STATUS_CONTROL_C_EXIT, WAIT_TIMEOUT};
use windows_sys::Win32::System::Console::*;
use windows_sys::Win32::System::Threading::*;

/// The highest number.
pub const LAST: u8 = 64;

static DISPOSITIONS: Mutex<BTreeMap<Signal, Disposition>> = Mutex::new(BTreeMap::new());
static TYPED: AtomicU64 = AtomicU64::new(0);

fn event_name(pid: u32, signal: Signal) -> io::Result<Vec<u16>> {
    wide(format!(r"Local\ivk-signal-{pid}-{}", signal.number()).as_ref())
}

/// Sends to a process; a negative `pid` means the same one. Zero only asks whether it could.
pub fn send(number: i32, pid: i32) -> io::Result<()> {
    let pid = if pid == 0 { std::process::id() } else { pid.unsigned_abs() };
    let access = PROCESS_TERMINATE | PROCESS_SYNCHRONIZE;
    // SAFETY: the calls give new handles, and read one name.
    unsafe {
        let process = Handle::returned(OpenProcess(access, 0, pid)).map_err(|error| {
            if error.kind() == io::ErrorKind::PermissionDenied { Errno::PERM } else { Errno::SRCH }
        })?;
        if WaitForSingleObject(process.raw(), 0) != WAIT_TIMEOUT {
            return Err(Errno::SRCH.into());
        }
        let Some(signal) = Signal::from_number(number) else { return Ok(()) };
        if pid == std::process::id() {
            raise(signal);
            return Ok(());
        }
        let name = event_name(pid, signal)?;
        match Handle::returned(OpenEventW(EVENT_MODIFY_STATE, 0, name.as_ptr())) {
            Ok(event) => checked(SetEvent(event.raw())),
            Err(_) if signal.kills() => {
                checked(TerminateProcess(process.raw(), signal.status().into()))
            }
            Err(_) if signal == Signal::STOP => Err(super::errno::lacks("way to stop a process")),
            Err(_) => Ok(()),
        }
    }
}

/// Acts on a signal to this process.
pub(super) fn raise(signal: Signal) {
    let disposition = lock(&DISPOSITIONS).get(&signal).copied();
    match disposition.unwrap_or(Disposition::Default) {
        Disposition::Catch => note_received(signal),
        Disposition::Default if signal.kills() => die_by(signal),
        _ => {}
    }
}

unsafe extern "system" fn on_console_event(event: u32) -> i32 {
    let signal = match event {
        CTRL_C_EVENT => Signal::INT,
        CTRL_BREAK_EVENT => Signal::QUIT,
        _ => Signal::HUP,
    };
    TYPED.fetch_or(SignalSet::default().with(signal).0, Ordering::SeqCst);
    raise(signal);
    if signal == Signal::HUP {
        // The process ends when this returns, so that is left to the system's own time limit.
        std::thread::sleep(std::time::Duration::MAX);
    }
    1
}

unsafe extern "system" fn on_named_event(number: *mut c_void, _: bool) {
    if let Some(signal) = Signal::from_number(number as i32) {
        raise(signal);
    }
}

/// The signals that have come from the console, and so reached every process on it.
pub fn typed_signals() -> SignalSet {
    SignalSet(TYPED.load(Ordering::SeqCst))
}

pub fn set_disposition(signal: Signal, disposition: Disposition) -> bool {
    static HANDLER: Once = Once::new();
    if matches!(signal, Signal::KILL | Signal::STOP) {
        return false;
    }
    // SAFETY: the handler may run on any thread at any time.
    HANDLER.call_once(|| _ = unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) });
    lock(&DISPOSITIONS).insert(signal, disposition).is_some() || listen(signal).is_ok()
}

fn listen(signal: Signal) -> io::Result<()> {
    let name = event_name(std::process::id(), signal)?;
    // SAFETY: the event is never closed, and its handler may run on any thread at any time.
    unsafe {
        let event = std::mem::ManuallyDrop::new(Handle::returned(CreateEventW(
            null(),
            0,
            0,
            name.as_ptr(),
        ))?);
        let number = signal.number() as *const c_void;
        checked(RegisterWaitForSingleObject(
            &mut null_mut(),
            event.raw(),
            Some(on_named_event),
            number,
            INFINITE,
            0,
        ))
    }
}

/// No process starts with an ignored signal.
pub fn is_ignored(_: Signal) -> bool {
    false
}

/// Ends the process with the status that tells its parent of the signal.
pub fn die_by(signal: Signal) -> ! {
    std::process::exit(if signal == Signal::INT {
        STATUS_CONTROL_C_EXIT
    } else {
        signal.status().into()
    })
}

pub fn exit_at_once(status: u8) -> ! {
    std::process::exit(status.into())
}
