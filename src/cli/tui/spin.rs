//! `ivk tui spin`: runs a program behind a spinner, and holds its output until the spinner is gone.

use crate::sys::handle::{AsHandle, Handle};
use crate::sys::os_str::OsStrExt;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::time::Instant;

use super::color_scheme;
use crate::cli::arguments::Arguments;
use crate::cli::output;
use crate::error::{Context, Error, Result};
use crate::shell::{files::Files, record_script};
use crate::sys::process::{Child, Spawn, find_host_program};
use crate::sys::signal::Signal;
use crate::sys::supervise::{Cancel, Supervisor, Tree};
use crate::sys::{relay, stream};
use crate::tui::Spinner;
use crate::utilities::userland;

/// With more output than this the spinner stops, and the output flows as it comes.
const MAX_HELD: usize = 16 << 20;

pub fn run(arguments: &Arguments) -> Result<u8> {
    let words = &arguments.operands;
    let missing = || Error::new("no command specified").hint("as in `ivk tui spin -- make all`");
    let name = words.first().ok_or_else(missing)?;
    let kind = arguments.text("type").unwrap_or("line".into());
    let title = arguments.text("title").unwrap_or("Loading...".into());
    let cancel = Cancel::by_process_signals();
    let spinner = Spinner::start(&kind, &title, color_scheme(arguments))?;
    let mut screen = Screen { spinner, held: Vec::new(), bytes: 0 };
    let status = supervise(words, &cancel, &mut screen);
    screen.release()?;
    status.context(|| format!("cannot run `{}`", name.display()))
}

/// What starts the program, and its descriptor 3 if that is the embedded shell. The shell enforces
/// a script's policy, and stands in for a `sleep` or `tar` that the machine lacks.
fn launcher<'a>(words: &[OsString]) -> io::Result<(Spawn<'a>, Option<Handle>)> {
    let files = Files::with_exported_policy()?;
    let name = words[0].as_bytes();
    let is_ours = matches!(name, b"ivk" | b"invowk") || userland().utility(name).is_some();
    if files.policy().is_none() {
        match find_host_program(&words[0]) {
            Some(program) => return Ok((Spawn::new(&program, words), None)),
            None if !is_ours => return Err(io::Error::other("command not found")),
            None => {}
        }
    }
    let words: Vec<_> = words.iter().map(|word| word.as_bytes()).collect();
    let record = record_script(b"ivk", &words, &files, true, Default::default(), b"\"$@\"");
    Ok((Spawn::helper("subshell")?.arg("3").arg("3"), Some(stream::holding(&record)?)))
}

fn supervise(words: &[OsString], cancel: &Cancel, screen: &mut Screen) -> io::Result<u8> {
    let (spawn, shell_input) = launcher(words)?;
    let no_input = io::pipe()?.0;
    let (stdout, stdout_end) = io::pipe()?;
    let (stderr, stderr_end) = io::pipe()?;
    let mut spawn = spawn.env(std::env::vars_os()).descriptor(0, Some(no_input.as_handle()));
    if let Some(input) = &shell_input {
        spawn = spawn.descriptor(3, Some(input.as_handle()));
    }
    if screen.spinner.is_some() {
        spawn =
            spawn.streams([no_input.as_handle(), stdout_end.as_handle(), stderr_end.as_handle()]);
    }
    let tree = Tree::default();
    let mut child = tree.start(&spawn)?;
    let outputs = [(Stream::Stdout, stdout), (Stream::Stderr, stderr)];
    let mut supervisor = Supervisor::new(cancel, None).ending_on_interrupt();
    watch(&mut supervisor, &tree, &child, &outputs, screen)
        .inspect_err(|_| tree.end_by(Instant::now()))?;
    let stopped_by = cancel.stopped_by();
    if supervisor.ended().is_some() {
        // What a shell has put in the background ignores INT.
        tree.signal(Signal::TERM);
    }
    supervisor.leaving_nothing(stopped_by.is_some()).finish(&tree);
    let status = child.wait()?.status();
    for (stream, pipe) in outputs {
        relay::drain(pipe, &mut Onto(screen, stream))?;
    }
    Ok(stopped_by.map_or(status, Signal::status))
}

/// Waits for the program to end. We hold the pipes' other ends too, so they are readable only with
/// data.
fn watch(
    supervisor: &mut Supervisor,
    tree: &Tree,
    child: &Child,
    outputs: &[(Stream, io::PipeReader); 2],
    screen: &mut Screen,
) -> io::Result<()> {
    let watched = [child.descriptor()?, outputs[0].1.as_handle(), outputs[1].1.as_handle()];
    let mut buffer = vec![0; 64 << 10];
    loop {
        let next_picture = screen.spinner.as_mut().and_then(|spinner| spinner.advance().ok());
        match supervisor.wait_until(&watched, next_picture, |signal| tree.signal(signal))? {
            None => {}
            Some(0) => return Ok(()),
            Some(index) => {
                let (stream, pipe) = &outputs[index - 1];
                let count = Read::read(&mut &*pipe, &mut buffer)?;
                Onto(screen, *stream).write_all(&buffer[..count])?;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stream {
    Stdout,
    Stderr,
}

/// The spinner, and the output that waits for it to go, in the order that it came.
struct Screen {
    spinner: Option<Spinner>,
    held: Vec<(Stream, Vec<u8>)>,
    bytes: usize,
}

impl Screen {
    fn release(&mut self) -> Result<()> {
        self.spinner = None;
        for (stream, bytes) in self.held.drain(..) {
            match stream {
                Stream::Stdout => output::print(bytes)?,
                Stream::Stderr => output::eprint(bytes),
            }
        }
        Ok(())
    }
}

struct Onto<'a>(&'a mut Screen, Stream);

impl Write for Onto<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Self(screen, stream) = self;
        match screen.held.last_mut() {
            Some((last, held)) if last == stream => held.extend_from_slice(bytes),
            _ => screen.held.push((*stream, bytes.into())),
        }
        screen.bytes += bytes.len();
        if screen.bytes > MAX_HELD {
            screen.release().map_err(io::Error::other)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
