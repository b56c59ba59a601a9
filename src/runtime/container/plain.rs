//! Runs a script in a container that has no helper of ours, by the engine's exec and `/bin/sh`.
//!
//! It plays the helper's part on a local socket, so the rest of the runtime sees no difference.

use crate::agent::frames::{Inbox, Kind, Link, WINDOW, malformed};
use crate::agent::message::{
    self, Found, Request, Streams, decode_size, encode_count, encode_exit,
};
use crate::engine::{Attached, Client, Exec, Failure, Stream};
use crate::error::{Context, Error, Result};
use crate::runtime::script::SCRIPT_NAME;
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::process::Exit;
use crate::sys::relay::Sink;
use crate::sys::signal::Signal;
use crate::sys::socket::{LocalStream, shutdown};
use crate::sys::temp::random_hex;
use std::io::{self, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

/// Takes the directory, a file to write or nothing, and the command. The file's text comes in a
/// variable, as every user can read a command line. No call of the engine signals an exec, so it
/// prints its pid, which also proves that the script has started.
const LAUNCHER: &str = r#"
case $1/ in /workspace/*) ;; *) mkdir -p "$1" ;; esac
cd "$1" 2>/dev/null || { echo "invalid working directory $1" >&2; exit 1; }
command -v "$3" >/dev/null || { echo "interpreter '$3' not found in the container" >&2; exit 1; }
file=$2
[ -z "$file" ] || (umask 077; printf %s "$IVK_SCRIPT_TEXT" >"$file") || exit
unset IVK_SCRIPT_TEXT
shift 2
echo $$
[ -n "$file" ] || exec "$@"
trap : HUP INT QUIT TERM
trap 'rm -f "$file"' EXIT
"$@"
"#;

/// Gives the link on which to send the request.
pub fn serve(client: Client<'static>, container: &str) -> io::Result<Link> {
    let (ours, theirs) = LocalStream::pair()?;
    let container = container.to_owned();
    let link = Link::new(theirs);
    thread::Builder::new().spawn(move || {
        if let Err(error) = start(client, container, link.clone()) {
            link.send(Kind::Failed, error.to_string().as_bytes());
        }
    })?;
    Ok(Link::new(ours))
}

fn start(client: Client<'static>, container: String, link: Link) -> Result<()> {
    let action = || "cannot start the script";
    let mut inbox = Inbox::default();
    let request = loop {
        match inbox.receive(link.socket()).context(action)? {
            Some((Kind::Request, request)) => break Request::decode(request).context(action)?,
            Some((Kind::LookUp, paths)) => {
                let found = look_up(&client, &container, paths).context(action)?;
                link.send(Kind::LookUp, &message::encode_found(&found));
            }
            _ => return Err(malformed()).context(action),
        }
    };
    let streams =
        inbox.expect(link.socket(), Kind::Start).and_then(Streams::decode).context(action)?;
    let started = client.exec(&container, &command(&request, streams)?);
    let (exec, mut output) = started.map_err(|failure| failure.while_trying("start the script"))?;
    if let Streams::Terminal(size) = streams {
        let _ = client.resize(&exec, size);
    }
    let (pid, early) = await_pid(&mut output).context(action)?;
    let script = Script {
        client,
        container,
        exec,
        pid,
        link,
        stop_signal: request.stop_signal(),
        is_stopped: false.into(),
        has_ended: false.into(),
    };
    Arc::new(script).serve(inbox, output, &early).context(action)
}

fn look_up(client: &Client, container: &str, paths: &[u8]) -> io::Result<Vec<Found>> {
    let mut command = shell(r#"for path; do stat -L -c '%d %i' "$path" || echo; done"#);
    command.push("sh".into());
    command.extend(message::decode_paths(paths)?.iter().map(|path| path.display().to_string()));
    let said = run(client, container, &Exec { command, ..Exec::default() }, b"");
    let identity = |line: &str| {
        let (device, inode) = line.split_once(' ')?;
        Some((device.parse().ok()?, inode.parse().ok()?))
    };
    let said = said.map_err(|failure| io::Error::other(failure.message))?;
    Ok(said.lines().map(|line| identity(line).map_or(Found::Unknown, Found::File)).collect())
}

/// Runs a command of our own with this input, and gives its stdout.
pub fn run(client: &Client, container: &str, exec: &Exec, input: &[u8]) -> Result<String, Failure> {
    let mut output = Vec::new();
    let (id, mut streams) = client.exec(container, exec)?;
    let writer = streams.as_handle().try_clone_to_owned()?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = Sink::new(&writer).write_all(input);
            shutdown(writer.as_handle(), Shutdown::Write)
        })?;
        while let Some((stream, bytes)) = streams.next()? {
            if stream == Stream::Stdout && output.len() < WINDOW {
                output.extend(bytes);
            }
        }
        io::Result::Ok(())
    })?;
    client.exit_code(&id).map(|_| String::from_utf8_lossy(&output).into())
}

pub fn shell(script: &str) -> Vec<String> {
    ["/bin/sh", "-c", script].map(String::from).into()
}

fn command(request: &Request, streams: Streams) -> Result<Exec> {
    let text = |bytes: &Vec<u8>| {
        String::from_utf8(bytes.clone()).map_err(|_| {
            Error::new("only UTF-8 text can be passed to a container that ivk has not provisioned")
        })
    };
    let all = |list: &[Vec<u8>]| list.iter().map(text).collect::<Result<Vec<_>>>();
    let script = text(&request.text)?;
    let mut environment = all(&request.variables)?;
    let mut written = String::new();
    let program = if !request.program.is_empty() {
        all(&request.program)?
    } else if request.interpreter.is_empty() {
        // The blank keeps a leading dash from being an option.
        [shell(&format!(" {script}")), vec![SCRIPT_NAME.into()]].concat()
    } else if request.file.is_empty() {
        let name = random_hex::<6>().context(|| "cannot name the script's file")?;
        written = format!("/dev/shm/invowk-script-{name}{}", text(&request.suffix)?);
        environment.push(format!("IVK_SCRIPT_TEXT={script}"));
        [all(&request.interpreter)?, vec![written.clone()]].concat()
    } else {
        [all(&request.interpreter)?, vec![text(&request.file)?]].concat()
    };
    let setting = vec!["invowk".into(), text(&request.directory)?];
    Ok(Exec {
        command: [shell(LAUNCHER), setting, vec![written], program, all(&request.arguments)?]
            .concat(),
        environment,
        terminal: matches!(streams, Streams::Terminal(_)),
        as_root: false,
    })
}

/// The pid, and the stdout and stderr that arrived with it. Anything else is why it did not start.
fn await_pid(output: &mut Attached) -> io::Result<(u32, [Vec<u8>; 2])> {
    let mut early = [Vec::new(), Vec::new()];
    while early.iter().all(|bytes| bytes.len() < WINDOW)
        && let Some((stream, bytes)) = output.next()?
    {
        early[usize::from(stream == Stream::Stderr)].extend(bytes);
        if let Some(end) = memchr::memchr(b'\n', &early[0])
            && let Ok(pid) = String::from_utf8_lossy(&early[0][..end]).trim().parse()
        {
            early[0].drain(..=end);
            return Ok((pid, early));
        }
    }
    Err(io::Error::other(String::from_utf8_lossy(&early.concat()).trim().to_owned()))
}

struct Script {
    client: Client<'static>,
    container: String,
    exec: String,
    /// Also that of its process group.
    pid: u32,
    link: Link,
    /// Set for an image's own command.
    stop_signal: Option<Signal>,
    is_stopped: AtomicBool,
    has_ended: AtomicBool,
}

impl Script {
    fn serve(
        self: Arc<Self>,
        inbox: Inbox,
        output: Attached,
        early: &[Vec<u8>; 2],
    ) -> io::Result<()> {
        let input = output.as_handle().try_clone_to_owned()?;
        let stream = output.as_handle().try_clone_to_owned()?;
        let feeder = Arc::clone(&self);
        let listener = Arc::clone(&self);
        let (queue, queued) = mpsc::channel();
        thread::Builder::new().spawn(move || feeder.feed(&queued, &input))?;
        thread::Builder::new().spawn(move || {
            let _ = listener.obey(inbox, &queue);
            listener.signal(Signal::KILL);
            shutdown(stream.as_handle(), Shutdown::Both)
        })?;
        if let Ok(exit) = self.pass_output(output, early) {
            self.link.send(Kind::Exit, &encode_exit(exit));
        }
        self.link.hang_up();
        Ok(())
    }

    fn pass_output(&self, mut output: Attached, early: &[Vec<u8>; 2]) -> Result<Exit, Failure> {
        self.link.send(Kind::Stdout, &early[0]);
        self.link.send(Kind::Stderr, &early[1]);
        while let Some((stream, bytes)) = output.next()? {
            self.link
                .send(if stream == Stream::Stdout { Kind::Stdout } else { Kind::Stderr }, bytes);
        }
        let code = self.client.exit_code(&self.exec)?;
        let is_stopped = self.is_stopped.load(Ordering::Relaxed);
        if is_stopped {
            self.signal(Signal::KILL);
        }
        self.has_ended.store(true, Ordering::SeqCst);
        let signal = Signal::from_linux_number(code.saturating_sub(128)).filter(|_| is_stopped);
        Ok(signal.map_or(Exit::Code(code), Exit::Signal))
    }

    fn feed(&self, queued: &mpsc::Receiver<Vec<u8>>, input: &Handle) -> io::Result<()> {
        for bytes in queued.iter().take_while(|bytes| !bytes.is_empty()) {
            Sink::new(input).write_all(&bytes)?;
            self.link.send(Kind::Consumed, &encode_count(bytes.len()));
        }
        shutdown(input.as_handle(), Shutdown::Write)
    }

    fn obey(&self, mut inbox: Inbox, input: &mpsc::Sender<Vec<u8>>) -> io::Result<()> {
        while let Some(frame) = inbox.receive(self.link.socket())? {
            match frame {
                (Kind::Stdin, bytes) => _ = input.send(bytes.to_vec()),
                (Kind::Resize, size) => _ = self.client.resize(&self.exec, decode_size(size)?),
                (Kind::Signal, &[number]) => {
                    _ = Signal::from_linux_number(number).map(|it| self.signal(it))
                }
                (kind @ (Kind::Flush | Kind::Drained), _) => self.link.send(kind, &[]),
                (Kind::Suspend, _) => {
                    self.signal(Signal::STOP);
                    self.link.send(Kind::Suspend, &[]);
                }
                (Kind::Close, _) => self.signal(Signal::PIPE),
                _ => {}
            }
        }
        Ok(())
    }

    fn signal(&self, signal: Signal) {
        if !self.has_ended.load(Ordering::SeqCst) {
            self.is_stopped
                .fetch_or([Signal::TERM, Signal::HUP].contains(&signal), Ordering::Relaxed);
            let number = self
                .stop_signal
                .filter(|_| signal == Signal::TERM)
                .unwrap_or(signal)
                .linux_number();
            let pid = self.pid;
            let command = shell(&format!("kill -{number} -{pid} || kill -{number} {pid}"));
            let _ = run(&self.client, &self.container, &Exec { command, ..Exec::default() }, b"");
        }
    }
}
