//! The client behind `ivk host`, on libssh2.
//!
//! The server's key is new for each run, so there is nothing to check it against. What we trust
//! is the way there: the container's own loopback, and a socket that only this run was given.

use super::{HOST_VARIABLE, PORT_VARIABLE, TOKEN_VARIABLE, USER, USER_VARIABLE};
use crate::error::{Context, Error, Result};
use crate::sys::fs::Errno;
use crate::sys::fs::{Kind, Status};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::relay::{Sink, without_delay};
use crate::sys::signal::Signal;
use crate::sys::stream;
use crate::sys::wait::{self, Source};
use ssh2::{BlockDirections, Channel, Session};
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::ops::Range;
use std::time::Instant;

/// libssh2 sends a request as one packet, of at most 35,000 bytes.
const MAX_COMMAND: usize = 32 << 10;

const LOGIN_TIME_MS: u32 = 30_000;
const BUFFER_SIZE: usize = 128 << 10;

/// Runs a line of shell on the host with our standard streams, and gives its status.
pub fn run_on_host(line: &[u8], variables: &[(String, OsString)]) -> Result<u8> {
    let line = as_text(line);
    if line.len() > MAX_COMMAND {
        let message = format!("the command is over the limit of {MAX_COMMAND} bytes");
        return Err(Error::new(message).hint("pipe it in: `ivk host sh <FILE`"));
    }
    let token = variable(TOKEN_VARIABLE)?;
    let socket = connect()?;
    let session = log_in(&socket, &token)?;
    let mut channel = session.channel_session().context(|| "the host refused a session")?;
    for (name, value) in variables {
        let refused = |why: &str| Error::new(format!("cannot pass {name} to the host: {why}"));
        let value = value.to_str().ok_or_else(|| refused("it is not UTF-8"))?;
        channel.setenv(name, value).map_err(|error| refused(error.message()))?;
    }
    channel.exec(&line).map_err(|_| Error::new("the host could not start the command"))?;
    session.set_blocking(false);
    let call = Call { socket, session, channel, input: vec![0; BUFFER_SIZE], stdin: Stdin::Empty };
    call.finish()
}

/// ssh2 takes only UTF-8, so the host's shell rebuilds any other line from escapes.
fn as_text(line: &[u8]) -> String {
    String::from_utf8(line.to_vec()).unwrap_or_else(|_| {
        let escaped: String = line.iter().map(|byte| format!("\\{byte:03o}")).collect();
        format!(r#"eval "$(printf '{escaped}')""#)
    })
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty()).ok_or_else(|| {
        Error::new(format!("there is no host to call: {name} is not set"))
            .hint("`ivk host` works in a container whose runtime has `enable_host_ssh: true`")
    })
}

fn connect() -> Result<TcpStream> {
    let host = variable(HOST_VARIABLE)?;
    let port = variable(PORT_VARIABLE)?;
    let not_a_port = |_| Error::new(format!("{PORT_VARIABLE} is not a port: `{port}`"));
    let address = (host.as_str(), port.parse().map_err(not_a_port)?);
    TcpStream::connect(address)
        .and_then(|socket| without_delay(&socket).map(|()| socket))
        .context(|| format!("cannot reach the host at {host}:{port}"))
}

fn log_in(socket: &TcpStream, token: &str) -> Result<Session> {
    let handshake = || -> io::Result<Session> {
        let mut session = Session::new()?;
        session.set_tcp_stream(socket.try_clone()?);
        session.set_timeout(LOGIN_TIME_MS);
        session.handshake()?;
        Ok(session)
    };
    let session = handshake().context(|| "the host did not take the call").map_err(|error| {
        let limit = super::server::MAX_CONNECTIONS;
        error.hint(format!("its run may have ended, or be at the limit of {limit} connections"))
    })?;
    let user = variable(USER_VARIABLE).unwrap_or_else(|_| USER.into());
    session.userauth_password(&user, token).map_err(|_| {
        Error::new(format!("the host refused {TOKEN_VARIABLE}"))
            .hint("a token is good only during the run that was given it")
    })?;
    Ok(session)
}

struct Call {
    socket: TcpStream,
    session: Session,
    channel: Channel,
    input: Vec<u8>,
    stdin: Stdin,
}

#[derive(PartialEq)]
enum Stdin {
    Empty,
    /// This part of `input` is still to be sent.
    Unsent(Range<usize>),
    EndUnsent,
    Ended,
}

impl Call {
    fn finish(mut self) -> Result<u8> {
        let lost = || "the connection to the host was lost";
        let mut buffer = vec![0; BUFFER_SIZE];
        // Reading comes before the first wait: the reply to `exec` may have brought more with it.
        loop {
            self.send().context(lost)?;
            for (id, out) in [(0, stream::stdout()), (ssh2::EXTENDED_DATA_STDERR, stream::stderr())]
            {
                let count = unless_blocked(self.channel.stream(id).read(&mut buffer));
                match Sink::new(&out).write_all(&buffer[..count.context(lost)?.unwrap_or(0)]) {
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                        return Ok(Signal::PIPE.status());
                    }
                    written => written.context(|| "cannot write the command's output")?,
                }
            }
            // Our server sends the status ahead of the end of the output.
            if self.channel.eof() {
                return Ok(self.channel.exit_status().context(lost)? as u8);
            }
            self.wait().context(|| "cannot read standard input")?;
        }
    }

    /// Waits until something can move, and reads stdin if that is what can.
    fn wait(&mut self) -> io::Result<()> {
        let stdin = stream::stdin();
        let half_sent = matches!(
            self.session.block_directions(),
            BlockDirections::Outbound | BlockDirections::Both
        );
        let mut watched = vec![Source::new(self.socket.as_handle(), true, half_sent)];
        if self.stdin == Stdin::Empty {
            watched.push(Source::readable(stdin.as_handle()));
        }
        wait::first(&mut watched, (self.has_work() && !half_sent).then(Instant::now))?;
        if watched.get(1).is_some_and(|entry| entry.is_ready()) {
            self.stdin = match stream::read(stdin, &mut self.input) {
                Ok(0) => Stdin::EndUnsent,
                Err(error)
                    if Errno::from_io_error(&error) == Some(Errno::BADF) && is_withheld(stdin) =>
                {
                    Stdin::EndUnsent
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => Stdin::Empty,
                count => Stdin::Unsent(0..count?),
            };
        }
        Ok(())
    }

    /// Any call into libssh2 may empty the socket into its own queues, unseen by a poll.
    fn has_work(&self) -> bool {
        let can_send = match self.stdin {
            Stdin::Unsent(_) => self.channel.write_window().remaining > 0,
            Stdin::EndUnsent => true,
            Stdin::Empty | Stdin::Ended => false,
        };
        can_send || self.channel.read_window().available > 0
    }

    fn send(&mut self) -> io::Result<()> {
        while let Stdin::Unsent(part) = &mut self.stdin
            && let Some(count @ 1..) =
                unless_blocked(self.channel.write(&self.input[part.clone()]))?
        {
            part.start += count;
            if part.start == part.end {
                self.stdin = Stdin::Empty;
            }
        }
        if self.stdin == Stdin::EndUnsent
            && unless_blocked(self.channel.send_eof().map_err(io::Error::from))?.is_some()
        {
            self.stdin = Stdin::Ended;
        }
        Ok(())
    }
}

/// Whether an input that cannot be read was meant to give nothing: it is closed, or `nohup` has
/// put the null device there, open for writing.
fn is_withheld(stdin: HandleRef<'_>) -> bool {
    Status::of(stdin).ok().is_none_or(|status| status.kind == Kind::CharacterDevice)
}

fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}
