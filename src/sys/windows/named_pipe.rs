//! The client's end of a named pipe, such as Docker's, as a socket.
//!
//! Two threads copy between the two. The pipe is overlapped, since on a plain handle a write waits
//! for a read that is in progress.

use super::bell::Bell;
use super::errno::checked;
use super::handle::{AsHandle, Handle};
use super::socket::LocalStream;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::{Duration, Instant};
use windows_sys::Win32::Foundation::{ERROR_IO_PENDING, ERROR_PIPE_BUSY};
use windows_sys::Win32::Storage::FileSystem::*;
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};

const BUSY_TIMEOUT: Duration = Duration::from_secs(3);

/// `None` if the path does not name a pipe.
pub fn connect(path: &Path) -> Option<io::Result<Handle>> {
    let name = path.to_str()?.replace('/', "\\");
    name.to_ascii_lowercase().starts_with(r"\\.\pipe\").then(|| relay(open(&name)?))
}

fn open(name: &str) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED);
    // The server may learn who we are, but not act as us.
    options.security_qos_flags(SECURITY_IDENTIFICATION);
    let give_up = Instant::now() + BUSY_TIMEOUT;
    loop {
        match options.open(name) {
            Err(error)
                if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32)
                    && Instant::now() < give_up =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            opened => return opened,
        }
    }
}

fn relay(pipe: File) -> io::Result<Handle> {
    let (ours, relayed) = LocalStream::pair()?;
    let mut to_socket = relayed.try_clone()?;
    let pipe = Arc::new(pipe);
    let mut reader = Overlapped { pipe: Arc::clone(&pipe), done: Bell::new()? };
    let mut writer = Overlapped { pipe, done: Bell::new()? };
    std::thread::Builder::new().spawn(move || {
        let _ = io::copy(&mut reader, &mut to_socket);
        let _ = to_socket.shutdown(Shutdown::Both);
    })?;
    std::thread::Builder::new().spawn(move || match io::copy(&mut &relayed, &mut writer) {
        // An empty message is how an engine's pipe is half closed.
        Ok(_) => drop(writer.write(&[])),
        // SAFETY: the handle is open.
        Err(_) => _ = unsafe { CancelIoEx(writer.pipe.as_handle().raw(), null()) },
    })?;
    Ok(ours.into())
}

struct Overlapped {
    pipe: Arc<File>,
    done: Bell,
}

impl Overlapped {
    /// Starts a transfer, and returns only once the system is done with it.
    fn complete(&self, start: impl FnOnce(*mut OVERLAPPED) -> i32) -> io::Result<usize> {
        let mut state = OVERLAPPED { hEvent: self.done.handle().raw(), ..Default::default() };
        match checked(start(&mut state)) {
            Err(error) if error.raw_os_error() != Some(ERROR_IO_PENDING as i32) => {
                return Err(error);
            }
            _ => {}
        }
        let mut count = 0;
        // SAFETY: the state is that of the transfer, and the call writes one integer.
        checked(unsafe {
            GetOverlappedResult(self.pipe.as_handle().raw(), &state, &mut count, 1)
        })?;
        Ok(count as usize)
    }
}

impl Read for Overlapped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let pipe = self.pipe.as_handle().raw();
        // SAFETY: the buffer outlives the transfer.
        self.complete(|state| unsafe {
            ReadFile(pipe, buffer.as_mut_ptr(), buffer.len() as u32, null_mut(), state)
        })
    }
}

impl Write for Overlapped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let pipe = self.pipe.as_handle().raw();
        // SAFETY: the bytes outlive the transfer.
        self.complete(|state| unsafe {
            WriteFile(pipe, bytes.as_ptr(), bytes.len() as u32, null_mut(), state)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
