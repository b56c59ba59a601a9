//! Runs a host program on the engine's behalf: a credential helper, or a BuildKit build.

use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::process::{Exit, Spawn};
use crate::sys::relay::drain;
use crate::sys::supervise::Tree;
use crate::sys::wait;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

pub struct Call<'a> {
    pub path: PathBuf,
    pub arguments: &'a [OsString],
    /// Laid over our own environment.
    pub variables: &'a [(&'a str, OsString)],
    /// No more than a pipe holds.
    pub input: &'a str,
}

impl Call<'_> {
    pub fn run(
        &self,
        out: &mut dyn Write,
        err: &mut dyn Write,
        stop: Option<HandleRef>,
    ) -> io::Result<Exit> {
        let (stdin, mut feed) = io::pipe()?;
        feed.write_all(self.input.as_bytes())?;
        drop(feed);
        // We keep the writing ends, so that these are readable only while they hold output.
        let (output, stdout) = io::pipe()?;
        let (errors, stderr) = io::pipe()?;
        let is_kept = |name: &OsStr| !self.variables.iter().any(|(ours, _)| name == *ours);
        let words = [&[self.path.clone().into()], self.arguments].concat();
        let spawn = Spawn::new(&self.path, words)
            .env(std::env::vars_os().filter(|(name, _)| is_kept(name)))
            .env(self.variables.iter().cloned())
            .streams([stdin.as_handle(), stdout.as_handle(), stderr.as_handle()]);
        let tree = Tree::default();
        let mut child = tree.start(&spawn)?;
        loop {
            let streams = [child.descriptor()?, output.as_handle(), errors.as_handle()];
            let ready = wait::readable(&[stop.as_slice(), &streams].concat(), None)?;
            if stop.is_some() && ready == Some(0) {
                tree.end_by(Instant::now());
                return Err(io::Error::other("interrupted"));
            }
            let exit = child.try_wait()?;
            drain(&output, out)?;
            drain(&errors, err)?;
            if let Some(exit) = exit {
                return Ok(exit);
            }
        }
    }
}
