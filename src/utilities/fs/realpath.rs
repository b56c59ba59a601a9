//! `realpath` and `readlink`.

use super::report::{Explain, is};
use crate::shell::files::Files;
use crate::sys::fs::{self, Errno, Follow};
use crate::utilities::{Job, Result};
use std::io;

/// How much of a path must exist.
#[derive(Clone, Copy, PartialEq)]
enum Exists {
    All,
    AllButLast,
    Nothing,
}

impl Exists {
    fn of(option: Option<&str>) -> Self {
        match option {
            Some("e") => Self::All,
            Some("m") => Self::Nothing,
            _ => Self::AllButLast,
        }
    }

    fn check(self, files: &Files, path: &[u8]) -> io::Result<()> {
        match files.status(path, Follow::Yes) {
            Err(error)
                if self == Self::All || (self == Self::AllButLast && !is(&error, Errno::NOENT)) =>
            {
                Err(error)
            }
            _ if path.is_empty() => Err(Errno::NOENT.into()),
            _ => Ok(()),
        }
    }
}

fn canonical(files: &Files, path: &[u8], exists: Exists) -> io::Result<Vec<u8>> {
    exists.check(files, path)?;
    let resolved = files.resolve(path, Follow::Yes)?;
    match resolved.obstacle {
        Some(obstacle) if exists != Exists::Nothing || !fs::is_absolute(&resolved.path) => {
            Err(obstacle.into())
        }
        _ => Ok(resolved.path),
    }
}

pub fn realpath(job: &mut Job<'_>) -> Result {
    let args = job.parse(
        "e|canonicalize-existing m|canonicalize-missing s|strip|no-symlinks P|physical L|logical q|quiet \
         z|zero relative-to= relative-base=",
    )?;
    args.expect_operands(1, usize::MAX)?;
    let files = job.files;
    let exists = Exists::of(args.last_of(&["e", "m"]));
    let by_text = |path: &[u8]| {
        exists.check(files, path)?;
        Ok(fs::clean(&fs::join(&files.physical_directory()?, &files.expand(path)?)))
    };
    let resolve = |path: &[u8]| match args.last_of(&["s", "P", "L"]) {
        Some("s") => by_text(path),
        Some("L") => by_text(path).and_then(|path| canonical(files, &path, exists)),
        _ => canonical(files, path, exists),
    };
    let option = |name| args.value(name).map(|path| resolve(path).about(path)).transpose();
    let base = option("relative-base")?;
    let from = option("relative-to")?.or_else(|| base.clone());
    let is_in_base = |path: &[u8]| base.as_ref().is_none_or(|base| fs::is_within(path, base));
    let end = if args.has("z") { 0 } else { b'\n' };
    job.each_operand(&args.operands, |job, path| {
        match (resolve(path), &from) {
            (Err(_), _) if args.has("q") => job.status = 1,
            (Ok(found), Some(from)) if is_in_base(&found) && is_in_base(from) => {
                job.out.line(&relative_to(&found, from), end)?
            }
            (found, _) => job.out.line(&found.about(path)?, end)?,
        }
        Ok(())
    })
}

pub fn readlink(job: &mut Job<'_>) -> Result {
    let args = job.parse(
        "f|canonicalize e|canonicalize-existing m|canonicalize-missing n|no-newline \
         q|quiet|s|silent v|verbose z|zero",
    )?;
    args.expect_operands(1, usize::MAX)?;
    let end: &[u8] = match (args.has("n") && args.operands.len() == 1, args.has("z")) {
        (true, _) => b"",
        (false, true) => b"\0",
        (false, false) => b"\n",
    };
    job.each_operand(&args.operands, |job, path| {
        let found = match args.last_of(&["f", "e", "m"]) {
            None => job.files.locate(path, Follow::No).and_then(|place| place.read_link()),
            option => canonical(job.files, path, Exists::of(option)),
        };
        match found {
            // The policy's refusals have no number, and are always told.
            Err(error)
                if error.raw_os_error().is_some() && args.last_of(&["q", "v"]) != Some("v") =>
            {
                job.status = 1
            }
            found => job.out.put(&[&found.about(path)?, end].concat())?,
        }
        Ok(())
    })
}

/// The way from `directory` to `path`. Both are absolute and clean.
pub fn relative_to(path: &[u8], directory: &[u8]) -> Vec<u8> {
    let [to, from] = [path, directory]
        .map(|path| path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()));
    let shared = to.clone().zip(from.clone()).take_while(|(a, b)| a == b).count();
    let steps: Vec<_> = from.skip(shared).map(|_| &b".."[..]).chain(to.skip(shared)).collect();
    if steps.is_empty() { b".".to_vec() } else { steps.join(&b'/') }
}
