//! `tail -f` and `-F`: prints what is added to files.

use super::headers::Headers;
use crate::sys::fs::{Errno, Follow, Status};
use crate::sys::{signal, stream};
use crate::utilities::fs::report::is;
use crate::utilities::input::Source;
use crate::utilities::options::{Arguments, invalid, number, show, usage};
use crate::utilities::{Job, Result};
use std::time::Duration;

pub struct Follower<'a> {
    files: Vec<Followed<'a>>,
    /// When another file takes the name, that one is followed.
    by_name: bool,
    /// A name is waited for while it leads nowhere.
    retries: bool,
    /// The process whose end is also ours.
    pid: Option<i32>,
    pause: Duration,
}

struct Followed<'a> {
    path: &'a [u8],
    source: Option<Source<'a>>,
}

impl<'a> Follower<'a> {
    /// `None` if the options ask for no following.
    pub fn chosen(args: &Arguments<'_>) -> Result<Option<Self>> {
        let pause = args.value("s").unwrap_or(b"0.1");
        let seconds = number(pause).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let pause = seconds.ok_or_else(|| invalid("number of seconds", pause))?;
        let by_name = match (args.last_of(&["f", "F", "follow"]), args.value("follow")) {
            (None, _) if args.has("pid") || args.has("retry") => {
                return Err(usage("--pid and --retry need -f"));
            }
            (None, _) => return Ok(None),
            (Some("F"), _) | (Some("follow"), Some(b"name")) => true,
            (Some("f"), _) | (_, None | Some(b"" | b"descriptor")) => false,
            (_, Some(other)) => return Err(invalid("way to follow", other)),
        };
        if by_name && args.inputs().contains(&&b"-"[..]) {
            return Err(usage("cannot follow '-' by name"));
        }
        let pid = args.value("pid").map(|word| {
            number(word).filter(|&pid: &i32| pid >= 0).ok_or_else(|| invalid("pid", word))
        });
        Ok(Some(Self {
            files: Vec::new(),
            by_name,
            retries: args.has("F") || args.has("retry"),
            pid: pid.transpose()?.filter(|&pid| pid > 0),
            pause,
        }))
    }

    /// `source` has been read to its end, or could not be opened.
    pub fn add(&mut self, path: &'a [u8], source: Option<Source<'a>>) {
        let may_grow = |source: &Source<'_>| path != b"-" || source.regular().is_some();
        if source.as_ref().map_or(self.retries, may_grow) {
            self.files.push(Followed { path, source });
        }
    }

    /// Goes on until a signal comes, the reader goes, or nothing is left to wait for.
    pub fn run(mut self, job: &mut Job<'a>, mut headers: Headers<'a>) -> Result {
        let has_gone = |pid| signal::probe(pid).is_err_and(|error| is(&error, Errno::SRCH));
        while !self.files.is_empty() {
            job.out.flush()?;
            // What it wrote before its end is still printed.
            let is_last = self.pid.is_some_and(has_gone);
            job.shell.sleep(if is_last { Duration::ZERO } else { self.pause })?;
            job.out.check_reader()?;
            // The file that was printed last goes on first, which spares a header.
            let first = self.files.iter().position(|file| headers.is_last(file.path)).unwrap_or(0);
            for index in (first..self.files.len()).chain(0..first) {
                let file = &mut self.files[index];
                file.print_new(job, &mut headers)?;
                if (self.by_name || file.source.is_none()) && file.reopen(job)? {
                    file.print_new(job, &mut headers)?;
                }
            }
            self.files.retain(|file| self.retries || file.source.is_some());
            if is_last {
                break;
            } else if self.files.is_empty() {
                return Err(usage("no files remaining"));
            }
        }
        Ok(())
    }
}

impl<'a> Followed<'a> {
    fn print_new(&mut self, job: &mut Job<'a>, headers: &mut Headers<'a>) -> Result {
        let Some(source) = &mut self.source else { return Ok(()) };
        if let Some((file, _)) = source.regular()
            && Status::of(file)?.size < stream::position(file)?
        {
            job.note(format_args!("{}: file truncated", show(self.path)))?;
            stream::seek_to(file, 0)?;
        }
        Ok(source.each_chunk(&mut job.out, |chunk, out| {
            if !headers.is_last(self.path) {
                headers.print(self.path, out)?;
            }
            out.put(chunk)
        })?)
    }

    /// Moves on to the file that has the name now. Says whether that is another.
    fn reopen(&mut self, job: &mut Job<'a>) -> Result<bool> {
        let open = self.source.as_ref().and_then(Source::descriptor).map(Status::of).transpose()?;
        let named = job.files.status(self.path, Follow::Yes).ok().filter(|it| !it.is_directory());
        if open.map(|status| status.identity()) == named.map(|status| status.identity()) {
            return Ok(false);
        }
        self.source = named.and_then(|_| job.open(self.path).ok());
        let event = match (open, &self.source) {
            (None, None) => return Ok(false),
            (Some(_), None) => "has become inaccessible",
            (None, Some(_)) => "has appeared; following the new file",
            (Some(_), Some(_)) => "has been replaced; following the new file",
        };
        job.note(format_args!("'{}' {event}", show(self.path)))?;
        Ok(self.source.is_some())
    }
}
