//! Where a download goes, and what a response says about that.

use super::transfer::{Cause, Failure, Outcome};
use crate::http;
use crate::sys::describe;
use crate::sys::fs::{self, Follow, Time};
use crate::utilities::Job;
use crate::utilities::fs::mkdir::make_with_parents;
use crate::utilities::options::show;
use crate::utilities::output::Sink;
use crate::web::{Head, url};
use std::io::{self, Write};

/// A file, or for `-` standard output. An old file stays as it is until there is something for it.
pub struct Destination<'a> {
    pub path: Vec<u8>,
    pub appends: bool,
    /// The mode of the directories on the way, if they are to be made.
    pub directory_mode: Option<u32>,
    pub written: u64,
    file: Option<Sink<'a>>,
}

impl<'a> Destination<'a> {
    pub fn new(path: Vec<u8>) -> Self {
        Self { path, appends: false, directory_mode: None, written: 0, file: None }
    }

    pub fn is_stdout(&self) -> bool {
        self.path == b"-"
    }

    /// Its length, if it is a regular file. Only such a one can be begun again.
    pub fn file_length(&self, job: &Job<'_>) -> Option<u64> {
        if self.is_stdout() || crate::shell::files::descriptor_named(&self.path).is_some() {
            return None;
        }
        let status = job.files.status(&self.path, Follow::Yes).ok();
        status.filter(|status| status.is_file()).map(|status| status.size)
    }

    pub fn write(&mut self, job: &mut Job<'a>, bytes: &[u8]) -> Outcome<()> {
        self.written += bytes.len() as u64;
        let written = match self.is_stdout() {
            true => job.out.put(bytes).and_then(|()| job.out.flush()),
            false => self.open(job).and_then(|file| file.write_all(bytes)),
        };
        self.judge(job, written)
    }

    /// Closes the file if it was opened, and gives it this time if it is a regular one.
    pub fn close(&mut self, job: &Job<'_>, time: Option<Time>) -> Outcome<()> {
        let Some(Sink { file, .. }) = self.file.take() else { return Ok(Ok(())) };
        if let Some(time) = time.filter(|_| self.file_length(job).is_some()) {
            // As with our namesakes, the download counts even where times cannot be set.
            let _ = fs::set_times(&file, Time::KEEP, time);
        }
        self.judge(job, fs::close(file))
    }

    fn open(&mut self, job: &Job<'a>) -> io::Result<&mut Sink<'a>> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                let parent = fs::parent(&self.path);
                if let Some(mode) = self.directory_mode.filter(|_| !parent.is_empty()) {
                    // If this fails, so does the file, with the reason.
                    let _ = make_with_parents(job.files, parent, mode, &mut Vec::new());
                }
                job.create(&self.path, self.appends)?
            }
        };
        Ok(self.file.insert(file))
    }

    fn judge(&self, job: &Job<'_>, result: io::Result<()>) -> Outcome<()> {
        job.shell.check_signals()?;
        match result {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(error.into()),
            result => Ok(result.map_err(|error| {
                let message = format!("cannot write '{}': {}", show(&self.path), describe(&error));
                Failure::new(Cause::Write, message)
            })),
        }
    }
}

/// The last segment of a URL's path, as it is written there.
pub fn remote_name(address: &str) -> &str {
    let path = &address[url::origin(address).len()..];
    path.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}

/// The name in `Content-Disposition`, without any directory. Only wget reads the `encoded` form.
pub fn suggested_name(head: &Head, encoded: bool) -> Option<Vec<u8>> {
    let fields = http::parameters(head.headers.get("Content-Disposition")?, ';');
    let field = |name: &str| fields.iter().find(|field| field.0 == name).map(|field| &field.1);
    let name =
        match field("filename*").filter(|_| encoded).and_then(|value| value.splitn(3, '\'').nth(2))
        {
            Some(value) => url::decode(value, |_| true),
            None => field("filename")?.clone().into(),
        };
    let name = name.rsplit(|byte| b"/\\".contains(byte)).next()?;
    let is_fit = !matches!(name, b"" | b"." | b"..") && !name.iter().any(u8::is_ascii_control);
    is_fit.then(|| name.to_vec())
}

pub fn modified(head: &Head) -> Option<Time> {
    Some(Time::at(http::parse_date(head.headers.get("Last-Modified")?)?.as_second()))
}

pub fn announced_length(head: &Head) -> Option<u64> {
    head.headers.get("Content-Length")?.parse().ok()
}

/// Whether the response is the rest of the document from this offset.
pub fn continues_at(head: &Head, offset: u64) -> bool {
    let range = head
        .headers
        .get("Content-Range")
        .map(|range| range.trim_start_matches(|c: char| !c.is_ascii_digit()));
    head.status == 206 && range.is_some_and(|range| range.starts_with(&format!("{offset}-")))
}
