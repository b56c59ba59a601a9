//! What our binary does inside a container. Each role owns its process.
//!
//! A job runs one script and speaks `frames` with ivk. In a fresh container it is the entrypoint.
//! In a persistent one the agent keeps a job waiting, or the engine's exec starts one.

mod agent;
mod forward;
mod job;
mod launch;

pub use agent::agent;

use super::frames::{Inbox, Kind, Outbox};
use super::message::{Fingerprint, Hello, PROTOCOL, Request, Streams, encode_exit};
use super::ownership::{self, Owner};
use super::{misused_role, places};
use crate::error::{Context, Result};
use crate::sys::fs::Time;
use crate::sys::signal::{self, Disposition, Signal};
use crate::sys::{birth, peer};
use job::Job;
use rustix::stdio::{stdin, stdout};
use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

/// How the job came to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    /// As the entrypoint of a container that ends with the script.
    Fresh,
    /// By the engine's exec.
    Persistent,
    /// By the agent.
    Warm,
}

/// The role `container-job`, whose argument says where ivk is to be found.
pub fn job(arguments: &[OsString]) -> Result<u8> {
    signal::route(Signal::PIPE, Disposition::Ignore);
    // Read now, so that a job that waited through an upgrade is known for an old one.
    let stamp = std::fs::read(places::STAMP).unwrap_or_default();
    let (socket, life) = match arguments.first().and_then(|word| word.to_str()) {
        Some("entry") => (enter(), Life::Fresh),
        Some("exec") => (None, Life::Persistent),
        Some("accept") => (Some(accept().context(|| "cannot take a connection")?), Life::Warm),
        _ => return Err(misused_role()),
    };
    let channel = socket.as_ref().map_or_else(Channel::standard, |it| Channel::on(it.as_fd()));
    let served = serve(channel, stamp, life);
    served.map(|()| 0).context(|| "ivk's helper in the container failed")
}

/// The role `container-reclaim`, run as root where the script's user may not give files away.
pub fn reclaim(arguments: &[OsString]) -> Result<u8> {
    let numbers: Vec<i64> = arguments.iter().filter_map(|it| it.to_str()?.parse().ok()).collect();
    let [seconds, nanoseconds, user, group] = numbers[..] else {
        return Err(misused_role());
    };
    let heir = Owner { user: user as u32, group: group as u32 };
    let refused =
        ownership::hand_over(places::WORKSPACE.as_ref(), Time { seconds, nanoseconds }, heir);
    Ok(u8::from(!refused.is_empty()))
}

/// Takes up the duties of an entrypoint, and connects to ivk's socket if that is within reach.
fn enter() -> Option<UnixStream> {
    crate::sys::init::leave_init_behind();
    // What the engine sends to the container is for the script.
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::USR1, Signal::USR2] {
        signal::route(signal, Disposition::Catch);
    }
    UnixStream::connect(Path::new(places::SOCKETS).join(places::JOB_SOCKET)).ok()
}

/// Takes one connection from the agent's socket, which is our stdin, and tells the agent.
fn accept() -> io::Result<UnixStream> {
    loop {
        let socket = rustix::net::accept_with(stdin(), rustix::net::SocketFlags::CLOEXEC)?;
        // Otherwise any user in the container could act as the agent's.
        if peer::is_outside_namespace(&socket) {
            agent::report();
            return Ok(socket.into());
        }
    }
}

/// The connection to ivk.
struct Channel<'a> {
    from: BorrowedFd<'a>,
    to: BorrowedFd<'a>,
    inbox: Inbox,
    outbox: Outbox,
}

impl<'a> Channel<'a> {
    fn on(socket: BorrowedFd<'a>) -> Self {
        Self { from: socket, to: socket, inbox: Inbox::default(), outbox: Outbox::default() }
    }

    fn standard() -> Self {
        Self { to: stdout(), ..Self::on(stdin()) }
    }

    fn send(&mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        self.outbox.push(kind, payload);
        self.outbox.send_all(self.to)
    }

    fn expect(&mut self, kind: Kind) -> io::Result<&[u8]> {
        self.inbox.expect(self.from, kind)
    }
}

fn serve(mut channel: Channel, stamp: Vec<u8>, life: Life) -> io::Result<()> {
    let workspace = crate::sys::fs::status(places::WORKSPACE.as_ref(), crate::sys::fs::Follow::Yes)
        .map(|it| Fingerprint::of(&it));
    let (user, workspace) = (Owner::caller().user, workspace.unwrap_or_default());
    channel.send(Kind::Hello, &Hello { protocol: PROTOCOL, stamp, user, workspace }.encode())?;
    let request = Request::decode(channel.expect(Kind::Request)?)?;
    let streams = Streams::decode(channel.expect(Kind::Start)?)?;
    let handover = request.heir.map(|heir| (heir, birth::now()));
    let mut job = match launch::start(&request, streams) {
        Ok(script) => Job::new(script, &mut channel),
        Err(error) => return conclude(&mut channel, Kind::Failed, error.to_string().as_bytes()),
    };
    if life == Life::Warm {
        agent::report();
    }
    let exit = job.run(life);
    let leftovers = job.into_outputs();
    if let Some((heir, began)) = handover {
        let refused = ownership::hand_over(places::WORKSPACE.as_ref(), began, heir);
        if let Some(warning) = ownership::warning(&refused) {
            // The user's terminal is raw.
            let ending = if matches!(streams, Streams::Terminal(_)) { "\r\n" } else { "\n" };
            channel.outbox.push(Kind::Stderr, warning.replace('\n', ending).as_bytes());
        }
    }
    let concluded = conclude(&mut channel, Kind::Exit, &encode_exit(exit?));
    // A daemon that the script left must not die of writing to a closed pipe.
    job::discard(leftovers).and(concluded)
}

/// Stays until ivk hangs up, so that the engine cannot end the stream ahead of its last frame.
fn conclude(channel: &mut Channel, kind: Kind, payload: &[u8]) -> io::Result<()> {
    channel.send(kind, payload)?;
    crate::sys::relay::relay(channel.from, &mut io::sink(), None).map(drop)
}
