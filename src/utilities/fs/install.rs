//! `install`. The new file replaces the old one in a single step, so a running program is safe.

use super::Staged;
use super::chmod::parse_mode;
use super::describe::quoted;
use super::destination::{each_pair, keep_source};
use super::mkdir::{make_with_parents, set_directory_mode};
use super::report::{Explain, failure};
use crate::sys::fs::{self, Follow, Status};
use crate::sys::users::Accounts;
use crate::utilities::options::{Arguments, show};
use crate::utilities::{Job, Result};
use std::io;

const SYNTAX: &str = "c d|directory D m|mode= o|owner= g|group= p|preserve-timestamps v|verbose \
    t|target-directory= T|no-target-directory";

struct Install<'i> {
    args: &'i Arguments<'i>,
    mode: u32,
    owner: Option<u32>,
    group: Option<u32>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let id = |option, accounts: Accounts| {
        args.value(option).map(|word| job.account_id(&accounts, word)).transpose()
    };
    let install = Install {
        mode: parse_mode(args.value("m").unwrap_or(b"755"))?.apply(0, args.has("d"), 0),
        owner: id("o", Accounts::users())?,
        group: id("g", Accounts::groups())?,
        args: &args,
    };
    if args.has("d") {
        args.expect_operands(1, usize::MAX)?;
        return job.each_operand(&args.operands, |job, path| install.directory(job, path));
    }
    match (args.has("D"), args.value("t"), &args.operands[..]) {
        (true, Some(directory), [_, ..]) => install.make_path(job, directory)?,
        (true, None, [_, file]) if !fs::parent(file).is_empty() => {
            install.make_path(job, fs::trim_slashes(fs::parent(file)))?
        }
        _ => {}
    }
    each_pair(job, &args, Follow::Yes, |job, source, destination| {
        install.file(job, source, destination)
    })
}

impl Install<'_> {
    fn make_path(&self, job: &mut Job<'_>, path: &[u8]) -> Result {
        let mut files = job.files.clone();
        files.umask.set(0o022);
        let mut made = Vec::new();
        make_with_parents(&files, path, 0o755, &mut made).cannot("create directory", path)?;
        for path in made.iter().filter(|_| self.args.has("v")) {
            job.out.line(&[b"install: creating directory ", &quoted(path)[..]].concat(), b'\n')?;
        }
        Ok(())
    }

    fn directory(&self, job: &mut Job<'_>, path: &[u8]) -> Result {
        self.make_path(job, path)?;
        let inside = fs::join(path, b".");
        let owned = job
            .files
            .locate(&inside, Follow::Yes)
            .and_then(|place| place.set_owner(self.owner, self.group));
        owned.and_then(|()| set_directory_mode(job.files, path, self.mode)).cannot("change", path)
    }

    fn file(&self, job: &mut Job<'_>, source: &[u8], destination: &[u8]) -> Result {
        let files = job.files;
        let status = files.status(source, Follow::Yes).ok();
        if status.is_some_and(|status| status.is_directory()) {
            return Err(failure(format!("omitting directory '{}'", show(source))));
        }
        let place = files.locate_name(destination).cannot("create", destination)?;
        if let Ok(old) = place.status(Follow::No) {
            keep_source(files, source, destination, &old)?;
        }
        let mut input =
            job.open(if source == b"-" { b"./-" } else { source }).cannot("open", source)?;
        let written = Staged::create(&place).and_then(|(staged, mut file)| {
            super::pump(&mut input, &mut file)?;
            self.finish(&file, status)?;
            staged.commit(file)
        });
        written.cannot("install", destination)?;
        if self.args.has("v") {
            job.out.line(&[&quoted(source)[..], b" -> ", &quoted(destination)].concat(), b'\n')?;
        }
        Ok(())
    }

    fn finish(&self, file: &std::fs::File, source: Option<Status>) -> io::Result<()> {
        if self.owner.is_some() || self.group.is_some() {
            crate::sys::fs::set_owner(file, self.owner, self.group)?;
        }
        if let Some(source) = source.filter(|_| self.args.has("p")) {
            fs::set_times(file, source.accessed, source.modified)?;
        }
        fs::set_mode(file, self.mode)
    }
}
