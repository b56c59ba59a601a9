//! `mktemp`.

use super::report::{Explain, is};
use crate::shell::files::Files;
use crate::sys::fs::{self, Errno, Flags, Follow};
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use std::io;
use std::ops::Range;

const LETTERS: &[u8; 62] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const ATTEMPTS: usize = 10_000;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("d|directory u|dry-run q|quiet t p= tmpdir=? suffix=")?;
    args.expect_operands(0, 1)?;
    let (template, random) = template(job, &args)?;
    match create(job.files, &args, template.clone(), random) {
        Err(_) if args.has("q") => job.status = 1,
        created => job.out.line(&created.cannot("create", &template)?, b'\n')?,
    }
    Ok(())
}

/// The whole path, and the part of it to replace.
fn template(job: &Job<'_>, args: &Arguments<'_>) -> Result<(Vec<u8>, Range<usize>)> {
    let name = args.operands.first().copied().unwrap_or(b"tmp.XXXXXXXXXX");
    let invalid = |why| usage(format!("invalid template '{}': {why}", show(name)));
    let end = name.iter().rposition(|&byte| byte == b'X').map_or(0, |last| last + 1);
    let count = name[..end].iter().rev().take_while(|&&byte| byte == b'X').count();
    let suffix = match args.value("suffix") {
        Some(_) if end < name.len() => return Err(invalid("with --suffix it must end in X")),
        given => given.unwrap_or(&name[end..]),
    };
    if count < 3 || suffix.contains(&b'/') {
        return Err(invalid("its last segment needs three X's or more"));
    }
    let option = args.last_of(&["p", "tmpdir"]).and_then(|name| args.value(name));
    let given = option.filter(|path| !path.is_empty());
    let variable = job.shell.variable("TMPDIR").filter(|path| !path.is_empty());
    let directory = match (args.has("t"), option.is_some() || args.operands.is_empty()) {
        (true, _) if name.contains(&b'/') => return Err(invalid("with -t it can have no slash")),
        (true, _) => variable.or(given).unwrap_or_else(|| default_directory(job)),
        (false, true) if crate::sys::fs::is_absolute(name) => {
            return Err(invalid("it cannot be absolute here"));
        }
        (false, true) => given.or(variable).unwrap_or_else(|| default_directory(job)),
        (false, false) => b"",
    };
    let stem = fs::join(directory, &name[..end]);
    Ok(([&stem, suffix].concat(), stem.len() - count..stem.len()))
}

/// `/tmp`, unless it is missing and cannot be made.
fn default_directory<'a>(job: &Job<'a>) -> &'a [u8] {
    const USUAL: &[u8] = b"/tmp";
    if !job.files.status(USUAL, Follow::Yes).is_err_and(|error| is(&error, Errno::NOENT)) {
        return USUAL;
    }
    let others = [
        job.shell.variable("XDG_RUNTIME_DIR"),
        Some(b"/var/tmp"),
        Some(b"/dev/shm"),
        job.shell.variable("HOME"),
        Some(job.files.directory()),
    ];
    let is_writable = |path: &&[u8]| job.files.allows(path, fs::Access::WRITE_OK);
    others.into_iter().flatten().find(is_writable).unwrap_or(USUAL)
}

fn create(
    files: &Files,
    args: &Arguments<'_>,
    mut path: Vec<u8>,
    random: Range<usize>,
) -> io::Result<Vec<u8>> {
    for _ in 0..ATTEMPTS {
        let letters = &mut path[random.clone()];
        crate::sys::temp::fill_random(letters)?;
        letters.iter_mut().for_each(|byte| *byte = LETTERS[usize::from(*byte) % LETTERS.len()]);
        let made = files.locate(&path, Follow::No).and_then(|place| {
            match (args.has("u"), args.has("d")) {
                (true, _) => place.status(Follow::No).map_or(Ok(()), |_| Err(Errno::EXIST.into())),
                (false, true) => place.make_directory(0o700, &files.umask),
                (false, false) => {
                    place.create(Flags::WRONLY | Flags::EXCL, 0o600, &files.umask).map(drop)
                }
            }
        });
        match made {
            Err(error) if is(&error, Errno::EXIST) => {}
            made => return made.map(|()| path),
        }
    }
    Err(Errno::EXIST.into())
}
