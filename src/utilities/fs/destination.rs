//! Where `cp`, `mv`, `ln` and `install` put each source, and whether they may replace a file.

use super::report::{Explain, Report, failure};
use crate::shell::files::Files;
use crate::sys::fs::{self, Errno, Follow, Status};
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use std::collections::HashMap;

/// Runs `work` on each source and its destination. `-t` and `-T` are read here.
/// `follow` says whether a link to a directory counts as one.
pub fn each_pair(
    job: &mut Job<'_>,
    args: &Arguments<'_>,
    follow: Follow,
    mut work: impl FnMut(&mut Job<'_>, &[u8], &[u8]) -> Result,
) -> Result {
    let (sources, directory) = match (args.value("t"), &args.operands[..]) {
        (Some(_), _) if args.has("T") => return Err(usage("cannot combine -t and -T")),
        (_, []) => return Err(usage("missing file operand")),
        (Some(directory), sources) => (sources, directory),
        (None, [only]) => {
            return Err(usage(format!("missing file operand after '{}'", show(only))));
        }
        (None, [source, last])
            if args.has("T") || require_directory(job.files, last, follow).is_err() =>
        {
            return work(job, source, last);
        }
        (None, _) if args.has("T") => return args.expect_operands(2, 2),
        (None, [sources @ .., last]) => (sources, *last),
    };
    if args.operands.len() != 2 || args.has("t") {
        require_directory(job.files, directory, Follow::Yes)?;
    }
    let mut filled = HashMap::new();
    for &source in sources {
        job.shell.check_signals()?;
        let destination = match fs::base_name(source) {
            _ if args.has("parents") => [fs::trim_slashes(directory), b"/", source].concat(),
            b".." => fs::join(directory, b"."),
            name => fs::join(directory, name),
        };
        let done = match filled.get(&destination) {
            Some(&first)
                if first != source && !args.has("n") && is_file(job.files, &destination) =>
            {
                let destination = show(&destination);
                let source = show(source);
                Err(failure(format!(
                    "will not overwrite just-created '{destination}' with '{source}'"
                )))
            }
            _ => work(job, source, &destination),
        };
        if job.recover(done)?.is_some() && sources.len() > 1 {
            filled.insert(destination, source);
        }
    }
    Ok(())
}

fn is_file(files: &Files, path: &[u8]) -> bool {
    files.status(path, Follow::No).is_ok_and(|status| !status.is_directory())
}

fn require_directory(files: &Files, path: &[u8], follow: Follow) -> Result {
    let found = files.status(path, follow);
    let checked = found
        .and_then(|status| if status.is_directory() { Ok(()) } else { Err(Errno::NOTDIR.into()) });
    checked.cannot("use the directory", path)
}

/// What `-i`, `-n` and `-u` say about a destination that exists.
#[derive(Clone, Copy, Default)]
pub struct Overwrite {
    pub asks: bool,
    pub never: bool,
    pub only_older: bool,
}

impl Overwrite {
    /// `overriding` are the options of which the last one counts.
    pub fn new(args: &Arguments<'_>, overriding: &[&str]) -> Self {
        let last = args.last_of(overriding);
        Self { asks: last == Some("i"), never: last == Some("n"), only_older: args.has("u") }
    }

    pub fn permits(
        self,
        source: &Status,
        old: &Status,
        path: &[u8],
        report: &mut Report<'_, '_>,
    ) -> Result<bool> {
        if self.never
            || (self.only_older && !source.is_directory() && old.modified >= source.modified)
        {
            return Ok(false);
        }
        Ok(!self.asks || report.job().confirm(&format!("overwrite '{}'", show(path)))?)
    }
}

pub fn same_file(source: &[u8], destination: &[u8]) -> crate::shell::utility::Stop {
    failure(format!("'{}' and '{}' are the same file", show(source), show(destination)))
}

/// Fails if replacing the name `destination` would lose the file that `source` leads to.
pub fn keep_source(files: &Files, source: &[u8], destination: &[u8], old: &Status) -> Result {
    let leads_there = |follow| {
        let resolved = |path, follow| files.resolve(path, follow).ok().map(|found| found.path);
        files.status(source, follow).is_ok_and(|status| status.identity() == old.identity())
            && resolved(source, follow) == resolved(destination, Follow::No)
    };
    if leads_there(Follow::No) || leads_there(Follow::Yes) {
        Err(same_file(source, destination))
    } else {
        Ok(())
    }
}
