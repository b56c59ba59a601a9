//! Changes in directories, from inotify.

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;
use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum What {
    /// It was made, and nothing had its name before.
    Created,
    MovedIn,
    Modified,
    Removed,
    MovedOut,
}

pub enum Event {
    Entry {
        path: Vec<u8>,
        what: What,
        is_directory: bool,
    },
    /// The kernel's queue overflowed, so anything may have changed.
    Lost,
}

pub struct Notifier {
    queue: OwnedFd,
    directories: HashMap<i32, Vec<u8>>,
}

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
            queue => Ok(Self { queue: queue?, directories: HashMap::new() }),
        }
    }

    /// Reports on the directory's entries from now on. At the kernel's limit the error is of the
    /// kind `QuotaExceeded`.
    pub fn watch(&mut self, directory: &[u8]) -> io::Result<()> {
        let changes = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::MODIFY
            | WatchFlags::ATTRIB;
        match inotify::add_watch(
            &self.queue,
            directory,
            changes | WatchFlags::ONLYDIR | WatchFlags::EXCL_UNLINK,
        ) {
            Err(Errno::NOSPC) => return Err(limit("max_user_watches")),
            watch => self.directories.insert(watch?, directory.into()),
        };
        Ok(())
    }

    /// Stops watching the directories that fit, and says whether there were any.
    pub fn forget(&mut self, fits: impl Fn(&[u8]) -> bool) -> bool {
        let before = self.directories.len();
        for (watch, _) in self.directories.extract_if(|_, directory| fits(directory)) {
            // The kernel has already dropped the watch of a directory that was removed.
            let _ = inotify::remove_watch(&self.queue, watch);
        }
        self.directories.len() < before
    }

    /// What has happened so far, without waiting.
    pub fn events(&mut self) -> io::Result<Vec<Event>> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let (mut reader, mut events) = (Reader::new(&self.queue, &mut buffer), Vec::new());
        while events.is_empty() || !reader.is_buffer_empty() {
            let event = match reader.next() {
                Err(Errno::AGAIN) => break,
                event => event?,
            };
            let flags = event.events();
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                events.push(Event::Lost);
            } else if flags.contains(ReadFlags::IGNORED) {
                self.directories.remove(&event.wd());
            } else if let (Some(directory), Some(name)) =
                (self.directories.get(&event.wd()), event.file_name())
            {
                let path = crate::sys::fs::join(directory, name.to_bytes());
                events.push(Event::Entry {
                    path,
                    what: what(flags),
                    is_directory: flags.contains(ReadFlags::ISDIR),
                });
            }
        }
        Ok(events)
    }
}

fn what(flags: ReadFlags) -> What {
    let kinds = [
        (ReadFlags::CREATE, What::Created),
        (ReadFlags::MOVED_TO, What::MovedIn),
        (ReadFlags::DELETE, What::Removed),
        (ReadFlags::MOVED_FROM, What::MovedOut),
    ];
    kinds
        .into_iter()
        .find(|&(flag, _)| flags.contains(flag))
        .map_or(What::Modified, |(_, what)| what)
}

impl AsFd for Notifier {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}
