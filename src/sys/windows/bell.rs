//! An event.

use super::handle::{AsHandle, Handle, HandleRef};
use std::io;
use std::ptr::null;
use windows_sys::Win32::System::Threading::{CreateEventW, ResetEvent, SetEvent};

/// Readable from a ring until it is cleared.
#[derive(Debug)]
pub struct Bell(Handle);

impl Bell {
    pub fn new() -> io::Result<Self> {
        // SAFETY: takes no pointer, and gives a new handle.
        unsafe { Handle::returned(CreateEventW(null(), 1, 0, null())).map(Self) }
    }

    pub fn ring(&self) {
        // SAFETY: the handle is open.
        unsafe { SetEvent(self.0.raw()) };
    }

    pub fn clear(&self) {
        // SAFETY: the handle is open.
        unsafe { ResetEvent(self.0.raw()) };
    }

    pub fn handle(&self) -> HandleRef<'_> {
        self.0.as_handle()
    }
}
