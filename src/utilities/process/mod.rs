//! The utilities that start programs, or tell about the process and the machine.

mod batch_runner;
pub mod env;
pub mod flock;
pub mod getconf;
pub mod identity;
pub mod nohup;
pub mod sleep;
mod split_string;
pub mod timeout;
pub mod tput;
pub mod which;
pub mod xargs;

use super::input::Source;
use super::{Job, Result};
use crate::shell::files::Opened;
use crate::shell::utility::{Pipe, Program};
use crate::sys::fs::Kind;
use crate::sys::stream;
use std::io::Read;

/// The most that the words of one command take up, as in GNU's `xargs` and `find`.
pub const COMMAND_SIZE: usize = 128 << 10;

impl Job<'_> {
    /// Runs a command under the policy, after the output so far.
    pub fn start(&mut self, words: &[Vec<u8>], how: Program<'_>) -> Result<u8> {
        self.out.flush()?;
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        Ok(self.shell.run(&Program { words: &words, ..how })?)
    }

    /// Runs a script under the policy, and gives its status and all that it has printed.
    pub fn output_of(&mut self, script: &[u8]) -> Result<(u8, Vec<u8>)> {
        self.out.flush()?;
        let (reader, writer) = stream::pipe()?;
        let running = self.shell.start_script(script, Some(Pipe::Stdout(writer)))?;
        let mut output = Vec::new();
        let pipe = Opened { file: reader.into(), kind: Kind::Fifo, size: 0 };
        let read = Source::file(pipe, self.shell).read_to_end(&mut output);
        let status = self.shell.wait_for_script(running)?;
        Ok(read.map(|_| (status, output))?)
    }

    /// Tells a command that could not be started from one that has itself exited with 126 or 127.
    fn can_run(&self, name: &[u8]) -> bool {
        super::find(name).is_some_and(|it| !it.needs_admission || self.files.admits_utility(name))
            || self.files.find_program(name, self.shell.variable("PATH")).found().is_some()
    }

    /// Whether `Stop::Unsupported` would lead to the host's program rather than to an error.
    pub fn can_defer_to_host(&self) -> bool {
        self.files.host_program(self.name, self.shell.variable("PATH")).is_some()
    }
}

/// `word` with `value` wherever it has `marker`.
pub fn replace(word: &[u8], marker: &[u8], value: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::new();
    let mut copied = 0;
    for at in memchr::memmem::find_iter(word, marker) {
        replaced.extend([&word[copied..at], value].concat());
        copied = at + marker.len();
    }
    replaced.extend(&word[copied..]);
    replaced
}
