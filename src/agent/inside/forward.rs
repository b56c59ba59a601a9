//! The agent's end of the channels: places in the container that answer for the host's servers.

use super::Channel;
use crate::agent::channels::{Channels, End};
use crate::agent::frames::{Inbox, Link, frame};
use crate::agent::message::Forward;
use crate::sys::fs::Place;
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::lock;
use crate::sys::os_str::OsStrExt;
use crate::sys::relay::Sink;
use crate::sys::socket::{Listener, LocalListener, LocalStream};
use crate::sys::temp::Temporary;
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// Stands between the job and ivk, and keeps the channels' frames from the job.
pub struct Forwarder {
    channels: Arc<Channels>,
    /// What the job now has in place of its connection to ivk.
    pub socket: LocalStream,
}

impl Forwarder {
    /// Takes over the connection, with what has arrived on it.
    pub fn start(channel: &mut Channel) -> io::Result<Self> {
        let from = channel.from.try_clone_to_owned()?;
        let to = Mutex::new(channel.to.try_clone_to_owned()?);
        let send = Arc::new(move |kind, payload: &[u8]| {
            let _ = Sink::new(&*lock(&to)).write_all(&frame(kind, payload));
        });
        let (socket, inner) = LocalStream::pair()?;
        let job = Link::new(inner);
        let channels = Channels::new(
            End::Agent,
            {
                let send = Arc::clone(&send);
                move |kind, payload| send(kind, payload)
            },
            connect,
        );
        let output = job.clone();
        thread::Builder::new().spawn(move || {
            let mut inbox = Inbox::default();
            while let Ok(Some((kind, payload))) = inbox.receive(output.socket()) {
                send(kind, payload);
            }
        })?;
        let inbox = std::mem::take(&mut channel.inbox);
        let receiver = Arc::clone(&channels);
        thread::Builder::new().spawn(move || {
            let _ = route(inbox, &from, &receiver, &job);
            receiver.close_all();
            job.hang_up();
        })?;
        Ok(Self { channels, socket })
    }

    /// Listens until the process ends. Gives `NAME=value`, and the directory of a socket.
    pub fn listen(&self, forward: &Forward) -> io::Result<(Vec<u8>, Option<Temporary>)> {
        if !forward.is_by_path {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let port = listener.local_addr()?.port().to_string();
            // Its connections inherit this.
            rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
            self.serve(listener, forward.target)?;
            return Ok(([&forward.variable, port.as_bytes()].concat(), None));
        }
        let directory = Temporary::directory("ivk-")?;
        let path = directory.path().join("socket");
        self.serve(LocalListener::bind(&path)?, forward.target)?;
        // The script may change its user, and the servers ask for a token.
        Place::of(directory.path()).set_mode(0o711)?;
        Place::of(&path).set_mode(0o666)?;
        Ok(([&forward.variable, path.as_os_str().as_bytes()].concat(), Some(directory)))
    }

    fn serve(&self, listener: impl Listener + Send + 'static, target: u16) -> io::Result<()> {
        let channels = Arc::clone(&self.channels);
        let serve = move || {
            loop {
                match listener.next_connection() {
                    Ok(socket) => channels.open(target, socket),
                    Err(_) => thread::sleep(std::time::Duration::from_millis(50)),
                }
            }
        };
        thread::Builder::new().spawn(serve).map(drop)
    }
}

fn route(mut inbox: Inbox, from: &Handle, channels: &Arc<Channels>, job: &Link) -> io::Result<()> {
    while let Some((kind, payload)) = inbox.receive(from.as_handle())? {
        match Channels::carries(kind) {
            true => channels.receive(kind, payload)?,
            false => job.send(kind, payload),
        }
    }
    Ok(())
}

/// To a port that ivk publishes on its own machine.
fn connect(port: u16) -> io::Result<Handle> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))
        .or_else(|_| TcpStream::connect((Ipv6Addr::LOCALHOST, port)))?;
    stream.set_nodelay(true)?;
    Ok(stream.into())
}
