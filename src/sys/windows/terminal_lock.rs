//! Lets the processes of one console take turns on it, by a mutex that is named after its window.
//!
//! The system releases the mutex however its holder ends.

use super::handle::Handle;
use super::os_str::wide;
use std::marker::PhantomData;
use windows_sys::Win32::System::Console::GetConsoleWindow;
use windows_sys::Win32::System::Threading::{
    CreateMutexW, INFINITE, ReleaseMutex, WaitForSingleObject,
};

/// Without a console it does nothing.
pub struct TerminalLock(Option<Handle>);

/// Other processes wait until this is dropped, which the same thread must do.
pub struct TerminalTurn<'a>(&'a TerminalLock, PhantomData<*const ()>);

impl TerminalLock {
    pub fn open() -> Self {
        // SAFETY: takes no pointer.
        let window = unsafe { GetConsoleWindow() };
        let name = wide(format!(r"Local\ivk-console-{window:p}").as_ref())
            .ok()
            .filter(|_| !window.is_null());
        Self(name.and_then(|name| {
            // SAFETY: the call reads the name, and gives a new handle.
            unsafe { Handle::returned(CreateMutexW(std::ptr::null(), 0, name.as_ptr())) }.ok()
        }))
    }

    pub fn acquire(&self) -> TerminalTurn<'_> {
        // SAFETY: the handle is open.
        self.0.as_ref().map(|mutex| unsafe { WaitForSingleObject(mutex.raw(), INFINITE) });
        TerminalTurn(self, PhantomData)
    }
}

impl Drop for TerminalTurn<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is open.
        self.0.0.as_ref().map(|mutex| unsafe { ReleaseMutex(mutex.raw()) });
    }
}
