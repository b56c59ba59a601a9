//! `nohup`.

use crate::shell::utility::Program;
use crate::sys::fs::{self, Flags, Follow};
use crate::sys::handle::AsHandle;
use crate::sys::signal::{Signal, SignalSet};
use crate::sys::terminal::is_terminal;
use crate::utilities::options::show;
use crate::utilities::{Job, Result};
use std::fs::File;

const OUTPUT: &[u8] = b"nohup.out";

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("+")?;
    args.expect_operands(1, usize::MAX)?;
    let empty_stdin = job.stdin_is_terminal();
    let moves_stdout = job.out.descriptor().is_some_and(is_terminal);
    let moves_stderr = job.stderr.descriptor().is_some_and(is_terminal);
    let mut notes = Vec::from_iter(empty_stdin.then(|| "ignoring input".to_string()));
    let mut output = None;
    if moves_stdout {
        let (path, file) = open_output(job)?;
        notes.push(format!("appending output to '{}'", show(&path)));
        output = Some(file.into());
    } else if moves_stderr {
        notes.push("redirecting stderr to stdout".into());
        output = Some(job.shell.descriptor(1)?);
    }
    if !notes.is_empty() {
        job.note(notes.join(" and "))?;
    }
    let moved = [(1, moves_stdout), (2, moves_stderr)].into_iter().filter(|stream| stream.1);
    let descriptors: Vec<_> = moved
        .filter_map(|(number, _)| Some((Some(number), output.as_ref()?.as_handle())))
        .collect();
    job.status = job.shell.run(&Program {
        words: &args.operands,
        empty_stdin,
        descriptors: &descriptors,
        ignores: SignalSet::default().with(Signal::HUP),
        is_last: true,
        ..Program::default()
    })?;
    Ok(())
}

/// Here, or else in the home directory. Only its owner may read it.
fn open_output(job: &Job<'_>) -> Result<(Vec<u8>, File)> {
    let open = |path: Vec<u8>| {
        let place = job.files.locate(&path, Follow::Yes)?;
        let file =
            place.create(Flags::WRONLY | Flags::APPEND, 0o600, &job.files.umask.cleared())?;
        drop(place);
        Ok((path, file))
    };
    let in_home = |error| match job.shell.variable("HOME") {
        Some(home) => open(fs::join(home, OUTPUT)),
        None => Err(error),
    };
    job.require(OUTPUT, open(OUTPUT.into()).or_else(in_home))
}
