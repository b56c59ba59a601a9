//! The commands that clients start: as our user, in our directory, with our own environment.

use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::os_str::OsStrExt;
use crate::sys::process::{Child, Group, Spawn};
use crate::sys::pty::{self, Pty};
use crate::sys::relay::DRAIN_LIMIT;
use crate::sys::signal::Signal;
use crate::sys::stream;
use crate::sys::supervise::Tree;
use crate::sys::terminal::Size;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

const SHELL: &str = "/bin/sh";

/// Of the variables that a client sends for one command.
const MAX_VARIABLE_BYTES: usize = 1 << 20;

/// What a client asks for ahead of its command.
#[derive(Default)]
pub struct Setup {
    pub pty: Option<Pty>,
    variables: Vec<(OsString, OsString)>,
    variable_bytes: usize,
}

impl Setup {
    /// False for a variable that no process could have, or one too many.
    pub fn set(&mut self, name: &[u8], value: &[u8]) -> bool {
        self.variable_bytes += name.len() + value.len();
        let is_name = !name.is_empty() && !name.contains(&b'=') && !name.contains(&0);
        let fits = is_name && !value.contains(&0) && self.variable_bytes <= MAX_VARIABLE_BYTES;
        if fits {
            self.variables.push((OsStr::from_bytes(name).into(), OsStr::from_bytes(value).into()));
        }
        fits
    }
}

/// A running command. None of its descriptors block, and dropping it early sends it TERM.
pub struct Command {
    child: Child,
    input: Option<Handle>,
    /// stdout and stderr, each until its end.
    outputs: [Option<Handle>; 2],
    terminal: Option<Handle>,
    status: Option<u8>,
    read_since_end: usize,
    /// A byte of each output that was read only to learn whether there is any more.
    read_ahead: [Option<u8>; 2],
}

impl Command {
    /// With no `line`, the shell reads its commands from stdin.
    pub fn start(tree: &Tree, setup: Setup, line: Option<&[u8]>) -> io::Result<Self> {
        let variables: BTreeMap<_, _> = std::env::vars_os().chain(setup.variables).collect();
        let arguments = line.into_iter().flat_map(|line| [b"-c", &b"--"[..], line]);
        let words = ["sh".as_ref()].into_iter().chain(arguments.map(OsStr::from_bytes));
        let has_shell = cfg!(unix) && Path::new(SHELL).exists();
        let shell = if has_shell { SHELL.into() } else { crate::sys::own_binary()? };
        let spawn = Spawn::new(shell, words).env(variables).tied_to_us();
        match setup.pty {
            Some(pty) => Self::on_terminal(tree, spawn, pty),
            None => Self::on_pipes(tree, spawn),
        }
    }

    fn on_terminal(tree: &Tree, spawn: Spawn, Pty { master, slave }: Pty) -> io::Result<Self> {
        let input = master.try_clone()?;
        let outputs = [Some(master.try_clone()?), None];
        let child = tree.start(&spawn.streams([slave.as_handle(); 3]).group(Group::OnTerminal))?;
        Ok(Self::new(child, input, outputs, Some(master)))
    }

    fn on_pipes(tree: &Tree, spawn: Spawn) -> io::Result<Self> {
        let (stdin, input) = io::pipe()?;
        let (output, stdout) = io::pipe()?;
        let (errors, stderr) = io::pipe()?;
        for ours in [input.as_handle(), output.as_handle(), errors.as_handle()] {
            stream::never_block(ours)?;
        }
        let streams = [stdin.as_handle(), stdout.as_handle(), stderr.as_handle()];
        let child = tree.start(&spawn.streams(streams).group(Group::Detached))?;
        Ok(Self::new(child, input.into(), [Some(output.into()), Some(errors.into())], None))
    }

    fn new(
        child: Child,
        input: Handle,
        outputs: [Option<Handle>; 2],
        terminal: Option<Handle>,
    ) -> Self {
        Self {
            child,
            input: Some(input),
            outputs,
            terminal,
            status: None,
            read_since_end: 0,
            read_ahead: [None; 2],
        }
    }

    pub fn input(&self) -> Option<&Handle> {
        self.input.as_ref()
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Handle> {
        self.outputs.iter().flatten()
    }

    /// Readable once the process has ended; `None` after `notice_end` has seen that.
    pub fn end(&self) -> Option<HandleRef<'_>> {
        self.child.descriptor().ok().filter(|_| self.status.is_none())
    }

    /// Call it before reading, so that an empty pipe then means that all output has been read.
    pub fn notice_end(&mut self) {
        self.status = self.child.try_wait().ok().flatten().map(|exit| exit.status());
    }

    /// The exit code, or 128 plus the signal, once there is no output left either.
    pub fn status(&self) -> Option<u8> {
        self.status.filter(|_| self.outputs().next().is_none())
    }

    /// Gives how many bytes are done with, which is all of them if the command reads no more.
    pub fn write(&mut self, bytes: &[u8]) -> usize {
        match self
            .input
            .as_ref()
            .map(|input| stream::write(input.as_handle(), bytes).map_err(|error| error.kind()))
        {
            Some(Ok(count)) => count,
            // A terminal that nobody has open never gets room again.
            Some(Err(io::ErrorKind::WouldBlock))
                if self.terminal.is_none() || self.outputs[0].is_some() =>
            {
                0
            }
            _ => {
                self.close_input();
                bytes.len()
            }
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// What is ready. With an empty buffer it still notices the end of an ended command's output,
    /// so that the status does not wait for a window that the client has no reason to widen.
    pub fn read<'a>(&mut self, is_stderr: bool, buffer: &'a mut [u8]) -> &'a [u8] {
        let index = usize::from(is_stderr);
        match (self.read_ahead[index], buffer.first_mut()) {
            (Some(byte), Some(first)) => {
                *first = byte;
                self.read_ahead[index] = None;
                &buffer[..1]
            }
            (None, None) if self.status.is_some() => {
                self.read_ahead[index] = self.read_output(is_stderr, &mut [0]).first().copied();
                &[]
            }
            _ => self.read_output(is_stderr, buffer),
        }
    }

    /// A background process may hold the pipe open, and is not waited for.
    fn read_output<'a>(&mut self, is_stderr: bool, buffer: &'a mut [u8]) -> &'a [u8] {
        let slot = &mut self.outputs[usize::from(is_stderr)];
        let Some(output) = slot.as_ref().filter(|_| !buffer.is_empty()) else { return &[] };
        match (stream::read(output.as_handle(), buffer).map_err(|error| error.kind()), self.status)
        {
            (Ok(count @ 1..), None) => return &buffer[..count],
            (Ok(count @ 1..), Some(_)) if self.read_since_end < 2 * DRAIN_LIMIT => {
                self.read_since_end += count;
                return &buffer[..count];
            }
            (Err(io::ErrorKind::WouldBlock), None) => {}
            _ => *slot = None,
        }
        &[]
    }

    pub fn resize(&self, size: Size) -> bool {
        self.terminal.as_ref().is_some_and(|master| pty::resize(master, size).is_ok())
    }

    /// Signals the command's process group, unless the command has ended.
    pub fn signal(&self, signal: Signal) -> bool {
        self.status.is_none() && signal.send(-self.child.pid()).is_ok()
    }
}

impl Drop for Command {
    fn drop(&mut self) {
        self.notice_end();
        self.signal(Signal::TERM);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Real clients widen the window before it closes.
    #[test]
    fn the_status_needs_no_room_and_the_output_loses_no_byte() {
        let tree = Tree::default();
        let mut command =
            Command::start(&tree, Setup::default(), Some(b"printf ab; exit 3")).unwrap();
        crate::sys::wait::readable(&[command.end().unwrap()], None).unwrap();
        command.notice_end();
        for expected in [b"a", b"b"] {
            assert_eq!(command.read(false, &mut []), b"");
            assert_eq!(command.status(), None);
            assert_eq!(command.read(false, &mut [0]), expected);
        }
        command.read(false, &mut []);
        command.read(true, &mut []);
        assert_eq!(command.status(), Some(3));
    }
}
