//! Stands in for Docker Desktop under Wine: a named pipe that leads to an engine on a TCP port.
//!
//! As Desktop does, it can turn the paths of a drive into the engine's own. Wine's `Z:` is the root.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::ptr::{null, null_mut};
use std::thread;
use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;
use windows_sys::Win32::Storage::FileSystem::PIPE_ACCESS_DUPLEX;
use windows_sys::Win32::System::Pipes::*;

/// Serves until the process ends, and gives the pipe's address.
pub fn serve(name: &str, engine: &str, knows_drives: bool) -> String {
    let path = format!(r"\\.\pipe\{name}");
    let mut next = instance(&path);
    let engine = engine.to_owned();
    thread::spawn(move || {
        loop {
            // SAFETY: the handle is open. A client that came first makes it fail, to the same effect.
            unsafe { ConnectNamedPipe(next.as_raw_handle(), null_mut()) };
            let pipe = std::mem::replace(&mut next, instance(&path));
            let socket = TcpStream::connect(&engine).unwrap();
            thread::spawn(move || relay(&pipe, &socket, knows_drives));
        }
    });
    format!("npipe:////./pipe/{name}")
}

/// It carries messages, so that an empty one can end a direction.
fn instance(path: &str) -> File {
    let name: Vec<_> = path.encode_utf16().chain([0]).collect();
    let (access, count, size) = (PIPE_ACCESS_DUPLEX, PIPE_UNLIMITED_INSTANCES, 64 << 10);
    // SAFETY: the name ends in NUL, and the new handle is ours.
    unsafe {
        let pipe = CreateNamedPipeW(
            name.as_ptr(),
            access,
            PIPE_TYPE_MESSAGE,
            count,
            size,
            size,
            0,
            null(),
        );
        assert_ne!(pipe, INVALID_HANDLE_VALUE, "{}", io::Error::last_os_error());
        File::from_raw_handle(pipe)
    }
}

/// Only under Wine does a write pass a read that waits on the same handle.
fn relay(mut pipe: &File, mut socket: &TcpStream, knows_drives: bool) {
    thread::scope(|scope| {
        scope.spawn(move || {
            let _ = io::copy(&mut socket, &mut pipe);
            let _ = pipe.write(&[]);
        });
        let mut buffer = vec![0; 64 << 10];
        let mut translates = false;
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            let bytes = &mut buffer[..count];
            translates |=
                knows_drives && memchr::memmem::find(bytes, b"/containers/create").is_some();
            // Of the same length, so that the request's own stays true.
            while let Some(at) = memchr::memmem::find(bytes, b"\"Z:/").filter(|_| translates) {
                bytes[at..at + 3].copy_from_slice(b"\"/.");
            }
            if socket.write_all(bytes).is_err() {
                break;
            }
        }
        let _ = socket.shutdown(Shutdown::Write);
    });
}
