//! `timeout`.

use super::sleep::duration;
use crate::shell::utility::Program;
use crate::sys::process::{Child, Exit, Group};
use crate::sys::signal::{Signal, SignalSet};
use crate::sys::wait::{self, Source};
use crate::utilities::options::{invalid, number, show};
use crate::utilities::{Job, Result};
use std::time::{Duration, Instant};

const SYNTAX: &str = "+ s|signal= k|kill-after= preserve-status foreground v|verbose";
const TIMED_OUT: u8 = 124;

struct Watched {
    child: Child,
    group: Group,
    /// The signal of the shell's that has been passed on to it.
    forwarded: Option<Signal>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    args.expect_operands(2, usize::MAX)?;
    let limit = duration(args.operands[0])?;
    let grace = args.value("k").map(duration).transpose()?.unwrap_or_default();
    let signal = args.value("s").map_or(Ok(Signal::TERM), signal_named)?;
    let words = &args.operands[1..];
    let group = if args.has("foreground") { Group::Ours } else { Group::Own };
    let program = Program { words, obeys: SignalSet::default().with(signal), ..Program::default() };
    let mut watched = Watched { child: job.shell.start(&program, group)?, group, forwarded: None };
    let mut timed_out = false;
    for (wait, signal) in [(limit, signal), (grace, Signal::KILL)] {
        if watched.ends_within(job, wait)? {
            break;
        }
        timed_out = true;
        if args.has("v") {
            let name = signal.name().map_or_else(|| signal.number().to_string(), String::from);
            job.note(format_args!("sending signal {name} to command '{}'", show(words[0])))?;
        }
        watched.signal(signal);
    }
    watched.ends_within(job, Duration::ZERO)?;
    let exit = watched.child.wait()?;
    job.shell.check_signals()?;
    let keeps_status = args.has("preserve-status") || exit == Exit::Signal(Signal::KILL);
    job.status = if timed_out && !keeps_status { TIMED_OUT } else { exit.status() };
    Ok(())
}

fn signal_named(word: &[u8]) -> Result<Signal> {
    let name = word.to_ascii_uppercase();
    let signal = match number(word) {
        Some(number) => Signal::from_number(number),
        None => Signal::from_name(name.strip_prefix(b"SIG").unwrap_or(&name)),
    };
    signal.ok_or_else(|| invalid("signal", word))
}

impl Watched {
    /// A time of zero is no limit.
    fn ends_within(&mut self, job: &Job<'_>, time: Duration) -> Result<bool> {
        let deadline = (!time.is_zero()).then(|| Instant::now() + time);
        let end = self.child.descriptor()?;
        if self.forwarded.is_none() {
            let waited = job.shell.wait(&[Source::readable(end)], deadline);
            match (waited, job.shell.interruption()) {
                (Err(_), Some(signal)) => {
                    self.signal(signal);
                    self.forwarded = Some(signal);
                }
                (waited, _) => return Ok(waited?.is_some()),
            }
        }
        // The shell's wait would end at once, as the signal is still pending there.
        Ok(wait::readable(&[end], deadline)?.is_some())
    }

    /// One that is stopped must go on, to act on it.
    fn signal(&self, signal: Signal) {
        let wakes = self.group == Group::Own && signal.kills();
        for signal in [Some(signal), wakes.then_some(Signal::CONT)].into_iter().flatten() {
            if self.group == Group::Ours || signal.send(-self.child.pid()).is_err() {
                self.child.signal(signal);
            }
        }
    }
}
