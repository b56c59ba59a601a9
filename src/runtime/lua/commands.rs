//! `invowk.cmd` and `invowk.capture`: one utility or program, found and run by the embedded shell.

use super::host::Host;
use crate::shell::{CommandOutcome, Invocation, Options};
use crate::sys::capture::Captures;
use crate::sys::handle::{AsHandle, HandleRef};
use crate::sys::os_str::{OsStrExt, OsStringExt};
use crate::sys::signal::{Disposition, Mailbox, die_by, process_mailbox, route, stop_catching};
use crate::sys::supervise::{STOPPING, Tree};
use crate::utilities;
use std::ffi::OsString;
use std::io;

/// Holds the path of the last host program.
const PROGRAM_VARIABLE: &str = "INVOWK_STATE_BIN_PATH";

pub fn stream(host: &Host, words: &[&[u8]]) -> io::Result<CommandOutcome> {
    let stdout = host.streams[1].borrow();
    let stderr = host.streams[2].borrow();
    run(host, words, stdout.handle()?, stderr.handle()?)
}

/// Also gives its stdout and stderr.
pub fn capture(host: &Host, words: &[&[u8]]) -> io::Result<(CommandOutcome, Vec<Vec<u8>>)> {
    let captures = Captures::default();
    let stdout = captures.add()?;
    let stderr = captures.add()?;
    let outcome =
        captures.read_during(|| run(host, words, stdout.as_handle(), stderr.as_handle()))??;
    Ok((outcome, captures.finish().collect::<io::Result<_>>()?))
}

fn run(
    host: &Host,
    words: &[&[u8]],
    stdout: HandleRef<'_>,
    stderr: HandleRef<'_>,
) -> io::Result<CommandOutcome> {
    host.streams[0].borrow_mut().put_back()?;
    let stdin = host.streams[0].borrow();
    let mut environment = host.environment.borrow_mut();
    let invoke = |mailbox: &Mailbox, tree: Option<&Tree>| {
        let invocation = Invocation {
            name: b"lua",
            arguments: Vec::new(),
            options: Options::default(),
            environment: environment
                .iter()
                .map(|(name, value)| (name.as_bytes().into(), value.as_bytes().into()))
                .collect(),
            files: host.files.clone(),
            streams: [stdin.handle()?, stdout, stderr].map(Some),
            userland: utilities::userland(),
            utilities: host.utilities,
            mailbox,
            tree,
            on_lingering: Box::new(|| None),
            sent_to_self: Default::default(),
            pid: Default::default(),
        };
        invocation.run_command(words, PROGRAM_VARIABLE.as_bytes())
    };
    let outcome = match &host.in_place {
        Some(in_place) => in_place.run_command(|mailbox, tree| invoke(mailbox, Some(tree))),
        None => in_own_process(|| invoke(process_mailbox(), None)),
    }?;
    if let Some(program) = &outcome.program {
        environment.insert(PROGRAM_VARIABLE.into(), OsString::from_vec(program.clone()));
    }
    Ok(outcome)
}

/// A signal ends the script only once the command has had its chance to tidy up.
fn in_own_process(run: impl FnOnce() -> io::Result<CommandOutcome>) -> io::Result<CommandOutcome> {
    for signal in STOPPING {
        route(signal, Disposition::Catch);
    }
    let outcome = run();
    stop_catching(STOPPING);
    let outcome = outcome?;
    match outcome.stopped_by.or_else(|| process_mailbox().take()) {
        Some(signal) => die_by(signal),
        None => Ok(outcome),
    }
}
