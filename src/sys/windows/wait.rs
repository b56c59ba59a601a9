//! The one way to wait: for handles to become readable or writable, with a deadline.
//!
//! Events and processes wake a wait by themselves. Pipes, sockets and the console are asked again
//! and again, at intervals that grow.

use super::handle::HandleRef;
use super::stream::Class;
use super::{modes, pipes};
use std::io;
use std::time::{Duration, Instant};
use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::Networking::WinSock::*;
use windows_sys::Win32::System::Threading::{
    INFINITE, WaitForMultipleObjects, WaitForSingleObject,
};

/// The most that one system call waits for.
const MAX_OBJECTS: usize = 64;
/// The far side often answers within this many turns, which cost no sleep.
const QUICK_TURNS: u32 = 32;
const LONGEST_INTERVAL: Duration = Duration::from_millis(20);

/// A handle with what to wait for, and after the wait what was found. The end of its far side is
/// always reported.
#[derive(Clone)]
pub struct Source<'a> {
    handle: HandleRef<'a>,
    reading: bool,
    writing: bool,
    found: Found,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Found {
    data: bool,
    room: bool,
    end: bool,
}

impl<'a> Source<'a> {
    pub fn readable(handle: HandleRef<'a>) -> Self {
        Self::new(handle, true, false)
    }

    /// A pipe may be called writable although it is full.
    pub fn writable(handle: HandleRef<'a>) -> Self {
        Self::new(handle, false, true)
    }

    /// Either, both, or with neither only the end of the far side.
    pub fn new(handle: HandleRef<'a>, reading: bool, writing: bool) -> Self {
        Self { handle, reading, writing, found: Found::default() }
    }

    /// Whether the wait found anything at all.
    pub fn is_ready(&self) -> bool {
        self.found != Found::default()
    }

    /// Whether there is room to write.
    pub fn can_write(&self) -> bool {
        self.found.room
    }

    fn look(&mut self, class: Class, has_slept: bool) {
        let handle = self.handle;
        let mut found = Found { data: self.reading, room: self.writing, end: false };
        match class {
            Class::File | Class::Device => {}
            Class::Object => {
                // SAFETY: the handle is open.
                found.data &= unsafe { WaitForSingleObject(handle.raw(), 0) } != WAIT_TIMEOUT
            }
            Class::Console => found.data = self.reading && modes::has_input(),
            Class::Pipe => {
                found.data = self.reading && !matches!(pipes::available(handle), Ok(0));
                found.room = self.writing && (has_slept || pipes::room(handle) > 0);
                found.end = pipes::has_hung_up(handle);
            }
            Class::Socket => found = self.poll_socket(),
        }
        self.found = found;
    }

    fn poll_socket(&self) -> Found {
        let wanted = |is_wanted, event| if is_wanted { event } else { 0 };
        let events = wanted(self.reading, POLLRDNORM) | wanted(self.writing, POLLWRNORM);
        let mut entry = WSAPOLLFD { fd: self.handle.socket(), events, revents: 0 };
        // SAFETY: the call updates one entry.
        let has_failed = unsafe { WSAPoll(&mut entry, 1, 0) } < 0;
        // A hang-up here is only the end of the peer's sending.
        let peer_is_done = self.reading && entry.revents & POLLHUP != 0;
        Found {
            data: peer_is_done || entry.revents & POLLRDNORM != 0,
            room: entry.revents & POLLWRNORM != 0 || (self.writing && entry.revents & POLLHUP != 0),
            end: has_failed || entry.revents & (POLLERR | POLLNVAL) != 0,
        }
    }
}

/// The index of the first source that is ready; `None` at the deadline.
pub fn first(sources: &mut [Source<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    let classes: Vec<Class> = sources.iter().map(|source| Class::of(source.handle)).collect();
    let objects: Vec<HANDLE> = (sources.iter().zip(&classes))
        .filter(|&(source, &class)| class == Class::Object && source.reading)
        .map(|(source, _)| source.handle.raw())
        .take(MAX_OBJECTS)
        .collect();
    let must_ask = objects.len() < sources.len();
    for turn in 0.. {
        for (source, &class) in sources.iter_mut().zip(&classes) {
            source.look(class, turn > QUICK_TURNS);
        }
        if let Some(index) = sources.iter().position(Source::is_ready) {
            return Ok(Some(index));
        }
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            break;
        }
        if must_ask && turn < QUICK_TURNS {
            std::thread::yield_now();
            continue;
        }
        let interval = Duration::from_millis((turn / QUICK_TURNS).into()).min(LONGEST_INTERVAL);
        sleep(&objects, left.into_iter().chain(must_ask.then_some(interval)).min());
    }
    Ok(None)
}

/// Ends early if one of the objects is set.
fn sleep(objects: &[HANDLE], time: Option<Duration>) {
    if objects.is_empty() {
        return std::thread::sleep(time.unwrap_or(Duration::MAX));
    }
    let rounded_up = |time: Duration| time.as_micros().div_ceil(1000).min(u128::from(INFINITE - 1));
    let milliseconds = time.map_or(INFINITE, |time| rounded_up(time) as u32);
    // SAFETY: the call reads that many open handles.
    unsafe { WaitForMultipleObjects(objects.len() as u32, objects.as_ptr(), 0, milliseconds) };
}

/// The index of the first handle that can be read or has ended; `None` at the deadline.
pub fn readable(handles: &[HandleRef<'_>], deadline: Option<Instant>) -> io::Result<Option<usize>> {
    let mut sources: Vec<_> = handles.iter().copied().map(Source::readable).collect();
    first(&mut sources, deadline)
}
