//! What our binary does inside a container. Each role owns its process.
//!
//! A job runs one script and speaks `frames` with ivk. In a fresh container it is the entrypoint.
//! In a persistent one the agent keeps a job waiting, or the engine's exec starts one.

mod agent;
mod copy;
mod forward;
mod job;
mod launch;
mod memory;
mod pod;
mod port;
pub mod stand_in;
mod storing;

pub use agent::agent;
pub use pod::{hosts, install, pod};
pub use port::await_port;

use super::frames::{Inbox, Kind, Outbox, malformed};
use super::message::{self, Fingerprint, Found, Hello, PROTOCOL, Request, Streams, encode_exit};
use super::ownership::{Handover, Owner};
use super::{misused_role, places};
use crate::error::{Context, Result};
use crate::sys::fs::{Access, check_access};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::peer;
use crate::sys::process::Exit;
use crate::sys::signal::{self, Disposition, Signal};
use crate::sys::socket::LocalStream;
use crate::sys::stream::{stdin, stdout};
use forward::Forwarder;
use job::Job;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;

/// How the job came to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    /// In a container that ends with the script.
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
    let user = Owner::caller().user;
    let outer_user = outer_user(user).unwrap_or(user);
    let (socket, life) = match arguments.first().and_then(|word| word.to_str()) {
        Some("entry") => (enter(), Life::Fresh),
        Some("once") => (None, Life::Fresh),
        Some("exec") => (None, Life::Persistent),
        Some("accept") => (Some(accept().context(|| "cannot take a connection")?), Life::Warm),
        _ => return Err(misused_role()),
    };
    let channel = socket.as_ref().map_or_else(Channel::standard, |it| Channel::on(it.as_handle()));
    let workspace = Fingerprint::of(places::WORKSPACE.as_ref()).unwrap_or_default();
    let hello = Hello { protocol: PROTOCOL, stamp, user, outer_user, workspace };
    let served = serve(channel, &hello, life);
    served.map(|()| 0).context(|| "ivk's helper in the container failed")
}

/// The role `container-reclaim`, run as root where the script's user may not give files away.
pub fn reclaim(_arguments: &[OsString]) -> Result<u8> {
    let mut input = Vec::new();
    let read = io::stdin().read_to_end(&mut input);
    let handover =
        read.and_then(|_| message::decode_handover(&input)).map_err(|_| misused_role())?;
    handover.chown_new_files(places::WORKSPACE.as_ref());
    Ok(0)
}

/// Each line of the map has the first id inside, the first outside, and how many follow.
fn outer_user(user: u32) -> Option<u32> {
    std::fs::read_to_string("/proc/self/uid_map").ok()?.lines().find_map(|line| {
        let mut numbers = line.split_whitespace().map(|word| word.parse::<u32>().ok());
        let offset = user.checked_sub(numbers.next()??)?;
        let outer = numbers.next()??.checked_add(offset)?;
        (offset < numbers.next()??).then_some(outer)
    })
}

/// Takes up the duties of an entrypoint, and connects to ivk's socket if that is within reach.
fn enter() -> Option<LocalStream> {
    crate::sys::init::leave_init_behind();
    // What the engine sends to the container is for the script.
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::USR1, Signal::USR2] {
        signal::route(signal, Disposition::Catch);
    }
    LocalStream::connect(Path::new(places::SOCKETS).join(places::JOB_SOCKET)).ok()
}

/// Takes one connection from the agent's socket, which is our stdin, and tells the agent.
fn accept() -> io::Result<LocalStream> {
    loop {
        let socket = rustix::net::accept_with(stdin(), rustix::net::SocketFlags::CLOEXEC)?;
        // Otherwise any user in the container could act as the agent's.
        if matches!(peer::credentials(&socket), Some((0, _))) {
            agent::report();
            return Ok(socket.into());
        }
    }
}

/// The connection to ivk.
struct Channel<'a> {
    from: HandleRef<'a>,
    to: HandleRef<'a>,
    inbox: Inbox,
    outbox: Outbox,
}

impl<'a> Channel<'a> {
    fn on(socket: HandleRef<'a>) -> Self {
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

    /// Answers what ivk asks before it.
    fn await_request(&mut self) -> io::Result<Request> {
        loop {
            let paths = match self.inbox.receive(self.from)? {
                Some((Kind::Request, request)) => return Request::decode(request),
                Some((Kind::LookUp, paths)) => message::decode_paths(paths)?,
                Some((kind, payload)) if copy::is_request(kind) => {
                    let payload = payload.to_vec();
                    copy::answer(self, kind, &payload)?;
                    continue;
                }
                Some(_) => return Err(malformed()),
                None => return Err(io::ErrorKind::UnexpectedEof.into()),
            };
            let found: Vec<_> = paths.iter().map(|path| Found::at(path)).collect();
            self.send(Kind::LookUp, &message::encode_found(&found))?;
        }
    }
}

fn serve(mut channel: Channel, hello: &Hello, life: Life) -> io::Result<()> {
    channel.send(Kind::Hello, &hello.encode())?;
    let mut request = channel.await_request()?;
    if !request.has_channels {
        return run(channel, &request, hello, life);
    }
    let forwarder = Forwarder::start(&mut channel)?;
    let mut channel = Channel::on(forwarder.socket.as_handle());
    let mut directories = Vec::new();
    for forward in &request.forwards {
        match forwarder.listen(forward).context(|| "cannot listen in the container") {
            Ok((variable, directory)) => {
                request.variables.push(variable);
                directories.push(directory);
            }
            Err(error) => {
                return conclude(&mut channel, Kind::Failed, error.to_string().as_bytes());
            }
        }
    }
    run(channel, &request, hello, life)
}

fn run(mut channel: Channel, request: &Request, hello: &Hello, life: Life) -> io::Result<()> {
    let streams = Streams::decode(channel.expect(Kind::Start)?)?;
    let root = Path::new(places::WORKSPACE);
    let begin = |owner| Handover::begin(root, owner, hello.user, request.excluded.clone());
    let handover = request.owner.map(begin);
    let earlier_kills = memory::kills();
    let mut job = match launch::start(request, streams) {
        Ok(script) => Job::new(script, &mut channel),
        Err(error) => return conclude(&mut channel, Kind::Failed, error.to_string().as_bytes()),
    };
    if life == Life::Warm {
        agent::report();
    }
    let exit = job.run(life);
    let has_failed = job.has_complained && matches!(exit, Ok(Exit::Code(1..)));
    let leftovers = job.into_outputs();
    let mut remarks = handover.map(|it| it.chown_new_files(root).warnings()).unwrap_or_default();
    if has_failed && request.explains_access && is_closed_to_us(root) {
        remarks += &format!(
            "note: the container's user ({}) cannot write the workspace; `user: \"caller\"` runs \
             the script as you\n",
            hello.user
        );
    }
    if !matches!(exit, Ok(Exit::Code(0))) && memory::kills() > earlier_kills {
        remarks += "note: the container ran out of memory, and the kernel killed a process (OOM)\n";
    }
    if !remarks.is_empty() {
        // The user's terminal is raw.
        let ending = if matches!(streams, Streams::Terminal(_)) { "\r\n" } else { "\n" };
        channel.outbox.push(Kind::Stderr, remarks.replace('\n', ending).as_bytes());
    }
    let concluded = conclude(&mut channel, Kind::Exit, &encode_exit(exit?));
    // A daemon that the script left must not die of writing to a closed pipe.
    job::discard(leftovers).and(concluded)
}

fn is_closed_to_us(directory: &Path) -> bool {
    let checked = check_access(directory, Access::WRITE_OK);
    checked.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Stays until ivk hangs up, so that the engine cannot end the stream ahead of its last frame.
fn conclude(channel: &mut Channel, kind: Kind, payload: &[u8]) -> io::Result<()> {
    channel.send(kind, payload)?;
    rustix::io::ioctl_fionbio(channel.from, false)?;
    while let Some((kind, payload)) = channel.inbox.receive(channel.from)? {
        if copy::is_request(kind) {
            let payload = payload.to_vec();
            copy::answer(channel, kind, &payload)?;
        }
    }
    Ok(())
}
