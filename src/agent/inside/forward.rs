//! Answers on a port of the container's loopback for a unix socket of the host.

use crate::sys::handle::AsHandle;
use crate::sys::relay::{relay, without_delay};
use crate::sys::socket::{LocalStream, shutdown};
use std::io::{self, Write};
use std::net::Shutdown;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::thread;

/// Gives the port, which is served until the process ends.
pub fn listen(socket: PathBuf) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    thread::Builder::new().spawn(move || {
        for client in listener.incoming().flatten() {
            if let Ok(server) = LocalStream::connect(&socket) {
                let _ = thread::Builder::new().spawn(move || join(&client, &server));
            }
        }
    })?;
    Ok(port)
}

fn join(client: &TcpStream, server: &LocalStream) -> io::Result<()> {
    without_delay(client)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || pass(server, client))?;
        pass(client, Acknowledging { client, server });
        Ok(())
    })
}

fn pass(from: impl AsHandle, mut to: impl Write + AsHandle) {
    if relay(from.as_handle(), &mut to, None).is_err() {
        let _ = shutdown(from.as_handle(), Shutdown::Both);
    }
    let _ = shutdown(to.as_handle(), Shutdown::Write);
}

/// The server's end. A client that sends two small packets holds the second back until the first
/// is acknowledged, which the kernel would delay by 40 ms.
struct Acknowledging<'a> {
    client: &'a TcpStream,
    server: &'a LocalStream,
}

impl Write for Acknowledging<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = without_delay(self.client);
        self.server.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsHandle for Acknowledging<'_> {
    fn as_handle(&self) -> crate::sys::handle::HandleRef<'_> {
        self.server.as_handle()
    }
}
