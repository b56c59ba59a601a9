//! An engine on another machine, through the user's own `ssh`.
//!
//! One login serves every request. It runs `docker system dial-stdio` there, as the `docker`
//! program does, and lasts until its stdin ends, which is at the latest when we do. It also
//! forwards the engine's usual socket, which saves each request a program's start on both machines
//! and is free of sshd's limit on sessions. Where that is forbidden, or leads to another engine,
//! each request gets a session of the same login.
//!
//! A round trip there may take long, so what the login learns of the engine is not asked again, and
//! each forwarded connection is opened before it is needed.

use super::socket::{Reason, Socket};
use crate::http::{Headers, Request, Response};
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::process::{Child, Spawn, find_host_program};
use crate::sys::relay::{Sink, relay};
use crate::sys::signal::{Signal, SignalSet};
use crate::sys::socket::{self, LocalStream};
use crate::sys::temp::{Temporary, is_private_directory, nameless_file};
use crate::sys::{self, lock};
use std::ffi::OsString;
use std::io::{self, BufReader, Read, Seek, Write};
use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

/// It may ask for a passphrase.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(120);

/// How often the forwarded socket is looked for during a login.
const PAUSE: Duration = Duration::from_millis(5);

const DIAL: &str = "docker system dial-stdio";
/// Says that the login is made, and keeps it.
const HOLD: &str = "echo && cat";
const USUAL_SOCKET: &str = "/var/run/docker.sock";

/// The user's configuration may ask for what would break a stream of bytes. A link that has gone
/// silent must become an error.
const OPTIONS: [&str; 6] = [
    "-T",
    "-oRemoteCommand=none",
    "-oExitOnForwardFailure=no",
    "-oConnectTimeout=30",
    "-oServerAliveInterval=15",
    "-oServerAliveCountMax=4",
];

/// Windows' own `ssh` can neither share a login nor listen on a path.
const SHARES_LOGINS: bool = !cfg!(windows);

/// A socket's path has about a hundred bytes, and `ssh` makes it longer for a moment.
const LONGEST_DIRECTORY: usize = 72;
const DIRECTORY_PREFIX: &str = "ivk-ssh-";

pub struct SshHost {
    /// `[user@]host[:port][/socket]`
    pub text: String,
    /// The words that tell `ssh` where to go.
    destination: Vec<String>,
    /// The engine's socket there, if the address names it.
    socket: Option<String>,
    login: Mutex<Option<Login>>,
}

struct Login {
    /// Closing it ends the login, once the connections that go through it have ended.
    session: Socket<'static>,
    directory: Temporary,
    forwards: bool,
    /// For the next request. It saves that one of its two round trips.
    spare: Option<Socket<'static>>,
    info: Option<Info>,
}

/// From the engine's answer to `GET /info`.
#[derive(Clone)]
pub struct Info {
    id: String,
    pub headers: Headers,
    /// The kernel's, if it is one that we have agents for.
    pub architecture: Option<String>,
}

impl std::fmt::Debug for SshHost {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

impl SshHost {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (authority, path) = text.split_at(text.find('/').unwrap_or(text.len()));
        let (user, place) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (host, port) = match place.rsplit_once(':') {
            Some((host, port)) if !place.ends_with(']') => (host, Some(port)),
            _ => (place, None),
        };
        let host = host.trim_matches(['[', ']']);
        let is_word = |word: &str, others: &str| {
            !word.starts_with('-')
                && word.chars().all(|c| c.is_alphanumeric() || others.contains(c))
        };
        if user.contains(':') {
            return Err("an ssh:// address takes no password".into());
        }
        let is_valid = !host.is_empty()
            && is_word(host, "._-:%")
            && is_word(user, "._-@+")
            && is_word(path, "._-/")
            && port.is_none_or(|port| port.parse::<u16>().is_ok());
        if !is_valid {
            return Err("it is not of the form ssh://[USER@]HOST[:PORT][/SOCKET]".into());
        }
        let mut destination = Vec::new();
        let options = [("-l", Some(user).filter(|user| !user.is_empty())), ("-p", port)];
        for (option, value) in options {
            destination.extend(value.into_iter().flat_map(|value| [option.into(), value.into()]));
        }
        destination.extend(["--".into(), host.into()]);
        let socket = (path.len() > 1).then(|| path.into());
        Ok(Self { text: text.into(), destination, socket, login: Mutex::default() })
    }

    pub fn connect<'a>(&self, stop: Option<HandleRef<'a>>) -> io::Result<Socket<'a>> {
        if !SHARES_LOGINS {
            let own = |socket| format!("docker --host unix://{socket} system dial-stdio");
            return self.session(&[], &self.socket.as_ref().map_or(DIAL.into(), own), stop);
        }
        let mut login = lock(&self.login);
        let login = self.ensure_login(&mut login, stop)?;
        let directory = login.directory.path();
        if login.forwards {
            let open = || Socket::forwarded(&forwarded_socket(directory), None);
            let mut socket = login.spare.take().filter(is_idle).map_or_else(open, Ok)?;
            login.spare = open().ok();
            socket.stop = stop;
            return Ok(socket);
        }
        let options = ["-oControlMaster=no".into(), "-S".into(), control_socket(directory).into()];
        self.session(&options, DIAL, stop)
    }

    /// Logs in, and gives what the engine said of itself then, if it was asked.
    pub fn info(&self, stop: Option<HandleRef>) -> io::Result<Option<Info>> {
        if !SHARES_LOGINS {
            return Ok(None);
        }
        Ok(self.ensure_login(&mut lock(&self.login), stop)?.info.clone())
    }

    fn ensure_login<'a>(
        &self,
        login: &'a mut Option<Login>,
        stop: Option<HandleRef>,
    ) -> io::Result<&'a mut Login> {
        Ok(match login.take().filter(|login| is_idle(&login.session)) {
            Some(alive) => login.insert(alive),
            None => login.insert(self.log_in(stop)?),
        })
    }

    fn log_in(&self, stop: Option<HandleRef>) -> io::Result<Login> {
        let directory = socket_directory()?;
        directory.path().parent().map(remove_abandoned);
        let near = forwarded_socket(directory.path());
        let far = self.socket.as_deref().unwrap_or(USUAL_SOCKET);
        let options = [
            "-oControlMaster=yes".into(),
            "-oControlPersist=no".into(),
            "-S".into(),
            control_socket(directory.path()).into(),
            "-L".into(),
            format!("{}:{far}", near.display()).into(),
        ];
        let command = if self.socket.is_some() { HOLD } else { DIAL };
        let mut session = self.session(&options, command, stop)?;
        session.timeout = Some(LOGIN_TIMEOUT);
        if self.socket.is_some() {
            session.read_exact(&mut [0])?;
            let session = session.unbounded();
            return Ok(Login { session, directory, forwards: true, spare: None, info: None });
        }
        ask_for_info(&mut session)?;
        // The forwarded socket is asked while `docker` starts there.
        let mut forwarded = connect_when_made(&near, &session)?;
        forwarded.take_if(|socket| ask_for_info(socket).is_err());
        let spare = forwarded.as_ref().and_then(|_| Socket::forwarded(&near, None).ok());
        let info = read_info(&mut session)?;
        let other = forwarded.and_then(|mut socket| read_info(&mut socket).ok()?);
        let forwards = info.as_ref().zip(other).is_some_and(|(one, other)| one.id == other.id);
        let spare = spare.filter(|_| forwards);
        Ok(Login { session: session.unbounded(), directory, forwards, spare, info })
    }

    /// Runs a command there. The result is its stdin and stdout, and ends with what `ssh` said.
    fn session<'a>(
        &self,
        options: &[OsString],
        command: &str,
        stop: Option<HandleRef<'a>>,
    ) -> io::Result<Socket<'a>> {
        let program = find_host_program("ssh");
        let program = program.ok_or_else(|| io::Error::other("there is no `ssh` program"))?;
        let mut words: Vec<OsString> = vec![program.clone().into()];
        words.extend(OPTIONS.map(OsString::from));
        words.extend_from_slice(options);
        words.extend(self.destination.iter().map(OsString::from));
        words.push(command.into());
        let (stdin, input) = io::pipe()?;
        let (output, stdout) = io::pipe()?;
        let mut errors = nameless_file()?;
        // It stays in our group, to ask on the terminal, and has to outlast a Ctrl-C there.
        let ignored = [Signal::INT, Signal::QUIT, Signal::HUP, Signal::TERM];
        let child = Spawn::new(program, words)
            .env(std::env::vars_os())
            .streams([stdin.as_handle(), stdout.as_handle(), errors.as_handle()])
            .ignoring(ignored.into_iter().fold(SignalSet::default(), SignalSet::with))
            .start()?;
        let (ours, theirs) = LocalStream::pair()?;
        let reason = Reason::default();
        let mut socket = Socket::carried(ours, Arc::clone(&reason), stop)?;
        socket.timeout = Some(LOGIN_TIMEOUT);
        let from_us = theirs.try_clone()?;
        let (input_ended, feeding) = sys::Flag::guarded()?;
        thread::Builder::new().spawn(move || {
            let _feeding = feeding;
            relay(from_us, &mut Sink::new(&input), None)
        })?;
        thread::Builder::new().spawn(move || {
            if !pass_output(child, output.as_handle(), &theirs, input_ended.as_handle()) {
                let _ = reason.set(last_words(&mut errors));
            }
            theirs.shutdown(Shutdown::Both)
        })?;
        Ok(socket)
    }
}

/// Of a connection on which nothing is due but the end.
fn is_idle(socket: &Socket) -> bool {
    matches!(sys::wait::readable(&[socket.as_handle()], Some(Instant::now())), Ok(None))
}

/// `ssh` listens once it has logged in, and before the session speaks. `None` if it does not.
fn connect_when_made<'a>(path: &Path, session: &Socket<'a>) -> io::Result<Option<Socket<'a>>> {
    let deadline = Instant::now() + LOGIN_TIMEOUT;
    let ends: Vec<_> = [session.as_handle()].into_iter().chain(session.stop).collect();
    while Instant::now() < deadline {
        let is_last = sys::wait::readable(&ends, Some(Instant::now() + PAUSE))?.is_some();
        let socket = Socket::forwarded(path, session.stop).ok();
        if socket.is_some() || is_last {
            return Ok(socket);
        }
    }
    Err(io::Error::other(format!("no login within {} s", LOGIN_TIMEOUT.as_secs())))
}

/// Whether `ssh` succeeded. One that we have given up on before its first byte may be at a prompt.
fn pass_output(mut ssh: Child, output: HandleRef, to: &LocalStream, given_up: HandleRef) -> bool {
    hasten_login(&ssh, &[output, given_up]);
    let has_spoken = matches!(sys::wait::readable(&[output, given_up], None), Ok(Some(0)));
    if !has_spoken || relay(output, &mut Quietly(to), None).is_err() {
        ssh.signal(Signal::KILL);
    }
    ssh.wait().is_ok_and(|exit| exit.status() == 0)
}

/// `ssh` turns off Nagle's algorithm only once it has logged in, and has no option for it. Until
/// then one of its packets waits 40 ms for a delayed acknowledgement.
fn hasten_login(ssh: &Child, ends: &[HandleRef]) {
    let deadline = Instant::now() + Duration::from_secs(1);
    while matches!(sys::wait::readable(ends, Some(Instant::now() + PAUSE)), Ok(None))
        && socket::send_at_once_in(ssh.pid())
        && Instant::now() < deadline
    {}
}

/// Raises no SIGPIPE.
struct Quietly<'a>(&'a LocalStream);

impl Write for Quietly<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        socket::send(self.0.as_handle(), bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn last_words(errors: &mut std::fs::File) -> String {
    let said = errors.rewind().and_then(|()| sys::read_within(errors, 1 << 20));
    let said = said.unwrap_or_default();
    let said = String::from_utf8_lossy(&said);
    let last = said.lines().rfind(|line| !line.trim().is_empty());
    format!(
        "ssh failed: {}",
        last.unwrap_or("the connection was cut").replace(char::is_control, " ")
    )
}

fn ask_for_info(socket: &mut Socket) -> io::Result<()> {
    Request::new("GET", "/info").send(socket, b"")
}

/// `None` if the engine does not tell. It leaves the connection open.
fn read_info(socket: &mut Socket) -> io::Result<Option<Info>> {
    let mut stream = BufReader::new(socket);
    let head = Response::read(&mut stream)?;
    let body = head.body(stream)?.read_all(super::client::MAX_REPLY)?;
    let info: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let architecture =
        info["Architecture"].as_str().filter(|it| ["x86_64", "aarch64"].contains(it));
    Ok(info["ID"].as_str().filter(|id| !id.is_empty()).map(|id| Info {
        id: id.into(),
        headers: head.headers,
        architecture: architecture.map(String::from),
    }))
}

/// `ssh` gives a meaning to colons, `%` and more in the paths of its sockets.
fn socket_directory() -> io::Result<Temporary> {
    let fits = |made: &Temporary| {
        let path = made.path().as_os_str().as_encoded_bytes();
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
        path.len() <= LONGEST_DIRECTORY && path.iter().all(is_plain)
    };
    match Temporary::directory(DIRECTORY_PREFIX) {
        Ok(made) if fits(&made) => Ok(made),
        _ => Temporary::directory_in("/tmp".as_ref(), DIRECTORY_PREFIX),
    }
}

/// The directories of killed runs. Their `ssh` has removed one of its sockets, and left the other.
fn remove_abandoned(parent: &Path) {
    let is_dead = |socket: &Path| {
        LocalStream::connect(socket).is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
    };
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let directory = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(DIRECTORY_PREFIX.as_bytes())
            && is_private_directory(&directory).unwrap_or(false)
            && !control_socket(&directory).exists()
            && is_dead(&forwarded_socket(&directory))
        {
            let _ = std::fs::remove_dir_all(directory);
        }
    }
}

fn control_socket(directory: &Path) -> PathBuf {
    directory.join("control")
}

fn forwarded_socket(directory: &Path) -> PathBuf {
    directory.join("engine")
}
