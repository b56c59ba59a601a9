//! The files that a plain `open` does not serve: a FIFO, and a device that is not there.

use crate::sys::fs::{Flags, Follow, Place};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

/// Waits until a descriptor can be read, and fails if the wait is cancelled.
pub type Wait<'a> = &'a dyn Fn(BorrowedFd<'_>) -> io::Result<()>;

impl Place<'_> {
    /// Opening a FIFO blocks until its other end is opened, and nothing can poll for that.
    /// So a thread opens it, and a cancelled wait frees the thread by being the other end.
    pub fn open_fifo(&self, flags: Flags, wait: Wait<'_>) -> io::Result<File> {
        let (done, running) = io::pipe()?;
        let place = self.to_owned()?;
        let opener = std::thread::Builder::new().spawn(move || {
            let _running = running;
            place.open(flags, Follow::Yes)
        })?;
        if let Err(cancelled) = wait(done.as_fd()) {
            if let Ok(_both_ends) = self.open(Flags::RDWR | Flags::NONBLOCK, Follow::Yes) {
                let _ = opener.join();
            }
            return Err(cancelled);
        }
        opener.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// `/dev/null`, or on a machine without it a socket that reads as empty and is drained.
pub fn null_device(flags: Flags) -> io::Result<File> {
    match Place::absolute(b"/dev/null").open(flags & Flags::ACCMODE, Follow::Yes) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        opened => return opened,
    }
    let (ours, mut drain) = UnixStream::pair()?;
    drain.shutdown(std::net::Shutdown::Write)?;
    if flags & Flags::ACCMODE != Flags::RDONLY {
        std::thread::Builder::new().spawn(move || io::copy(&mut drain, &mut io::sink()))?;
    }
    Ok(OwnedFd::from(ours).into())
}

/// For a missing `/dev/zero` or `/dev/urandom`: a socket that a thread keeps full.
pub fn endless_device(fill: fn(&mut [u8]) -> io::Result<()>) -> io::Result<File> {
    let (ours, mut source) = UnixStream::pair()?;
    source.shutdown(std::net::Shutdown::Read)?;
    std::thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 32 << 10];
        while fill(&mut buffer).and_then(|()| io::Write::write_all(&mut source, &buffer)).is_ok() {}
    })?;
    Ok(OwnedFd::from(ours).into())
}
