//! `flock`.

use super::sleep::duration;
use crate::shell::utility::{Program, Stop};
use crate::sys::fs::{Flags, Follow, lockable};
use crate::sys::handle::AsHandle;
use crate::utilities::job::reason;
use crate::utilities::options::{Arguments, invalid, number, show, usage};
use crate::utilities::{Job, Result};
use std::fs::{File, TryLockError};
use std::io;
use std::time::{Duration, Instant};

const SYNTAX: &str = "+ s|shared x|e|exclusive u|unlock n|nb|nonblock|nonblocking w|wait|timeout= \
    E|conflict-exit-code= o|close";

// The statuses of util-linux's, which are those of `sysexits.h`.
const BAD_DATA: u8 = 65;
const NO_INPUT: u8 = 66;
const UNAVAILABLE: u8 = 69;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    args.expect_operands(1, usize::MAX)?;
    let conflict = args.value("E").unwrap_or(b"1");
    let conflict = number(conflict).ok_or_else(|| invalid("exit code", conflict))?;
    let patience = args.value("w").map(duration).transpose()?;
    let patience = if args.has("n") { Some(Duration::ZERO) } else { patience };
    let target = args.operands[0];
    let shell = job.shell.variable("SHELL").filter(|shell| !shell.is_empty()).unwrap_or(b"sh");
    let words = match args.operands[1..] {
        [b"-c" | b"--command", script] => vec![shell, b"-c", script],
        [b"-c" | b"--command", ..] => return Err(usage("-c takes exactly one command")),
        ref words => words.to_vec(),
    };
    let failed = |status, error: io::Error| {
        Stop::Failed(status, format!("{}: {}", show(target), reason(&error)))
    };
    let file = if words.is_empty() {
        let number = number(target).ok_or_else(|| invalid("descriptor", target))?;
        job.shell.descriptor(number).map_err(|error| failed(BAD_DATA, error))?.into()
    } else {
        open(job, target).and_then(lockable).map_err(|error| failed(NO_INPUT, error))?
    };
    let locked = lock(job, &args, &file, patience);
    job.shell.check_signals()?;
    if !locked.map_err(|error| failed(BAD_DATA, error))? {
        job.status = conflict;
    } else if !words.is_empty() {
        // What the command leaves running holds the lock too.
        let inherited = (!args.has("o")).then(|| (None, file.as_handle()));
        let program =
            Program { words: &words, descriptors: inherited.as_slice(), ..Program::default() };
        job.status = match job.shell.run(&program)? {
            126 | 127 if words.get(1) != Some(&&b"-c"[..]) && !job.can_run(words[0]) => UNAVAILABLE,
            status => status,
        };
    }
    Ok(())
}

fn open(job: &Job<'_>, path: &[u8]) -> io::Result<File> {
    let place = job.files.locate(path, Follow::Yes)?;
    let flags = Flags::RDONLY | Flags::NONBLOCK;
    place.open(flags, Follow::Yes).or_else(|_| place.create(flags, 0o666, &job.files.umask))
}

/// It asks again and again, as a call that waits in the kernel would hear no signal.
fn lock(
    job: &Job<'_>,
    args: &Arguments<'_>,
    file: &File,
    patience: Option<Duration>,
) -> io::Result<bool> {
    const LONGEST_PAUSE: Duration = Duration::from_millis(20);
    let started = Instant::now();
    let mut pause = Duration::from_micros(200);
    if cfg!(windows) && args.last_of(&["s", "x", "u"]) != Some("u") {
        // There a handle's own lock would stand in the way of its next.
        let _ = file.unlock();
    }
    loop {
        let tried = match args.last_of(&["s", "x", "u"]) {
            Some("u") => return file.unlock().map(|()| true),
            Some("s") => file.try_lock_shared(),
            _ => file.try_lock(),
        };
        match tried {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(_) if patience.is_some_and(|limit| started.elapsed() >= limit) => return Ok(false),
            Err(_) => job.shell.sleep(pause)?,
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
