//! Changes to files and in directories, from inotify.

use crate::sys::handle::HandleRef;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

/// The same for every name of one file or directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WatchId(i32);

pub enum Event {
    /// The name is empty for the watched thing itself.
    Change { watch: WatchId, name: Vec<u8>, is_write: bool },
    /// The kernel's queue overflowed, or a file system went away: anything may have changed.
    Lost,
}

pub struct Notifier(OwnedFd);

fn limit(setting: &str) -> io::Error {
    let message = format!(
        "the kernel's limit is reached; raise it with `sysctl fs.inotify.{setting}=N`, or watch less"
    );
    io::Error::new(io::ErrorKind::QuotaExceeded, message)
}

impl Notifier {
    pub fn new() -> io::Result<Self> {
        match inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK) {
            Err(Errno::MFILE) => Err(limit("max_user_instances")),
            queue => Ok(Self(queue?)),
        }
    }

    /// Reports on a file, or on a directory's entries, from now on. Links are followed. At the
    /// kernel's limit the error is of the kind `QuotaExceeded`.
    pub fn watch(&self, path: &[u8]) -> io::Result<WatchId> {
        let changes = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ATTRIB;
        match inotify::add_watch(&self.0, path, changes | WatchFlags::EXCL_UNLINK) {
            Err(Errno::NOSPC) => Err(limit("max_user_watches")),
            watch => Ok(WatchId(watch?)),
        }
    }

    pub fn forget(&self, watch: WatchId) {
        // The kernel has already dropped the watch of a file that was removed.
        let _ = inotify::remove_watch(&self.0, watch.0);
    }

    /// Some of what has happened so far, without waiting.
    pub fn events(&self) -> io::Result<Vec<Event>> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = Reader::new(&self.0, &mut buffer);
        let mut events = Vec::new();
        while events.is_empty() || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Err(Errno::AGAIN) => break,
                event => event?,
            };
            let flags = event.events();
            events.push(if flags.intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) {
                Event::Lost
            } else {
                Event::Change {
                    watch: WatchId(event.wd()),
                    name: event.file_name().map_or(Vec::new(), |name| name.to_bytes().into()),
                    is_write: flags.intersects(ReadFlags::MODIFY | ReadFlags::CLOSE_WRITE),
                }
            });
        }
        Ok(events)
    }
}

impl AsFd for Notifier {
    fn as_fd(&self) -> HandleRef<'_> {
        self.0.as_fd()
    }
}
