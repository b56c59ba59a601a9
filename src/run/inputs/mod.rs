//! What a command reads and writes. Freshness, the cache and watch all ask here, so they agree.

mod callees;
mod content;
mod declared;
mod definition;
mod globs;
mod scan;
mod segment;
mod stamp;

pub use callees::{callees, may_call_elsewhere};
pub use content::{Digest, FileState, Sha256, difference, in_order, portable_digest, states};
pub use declared::Declared;
pub use definition::{definition, definition_files};
pub use globs::Globs;
pub use scan::{Look, Scan, Scanner, Stop, status_of};
pub use segment::Hidden;
pub use stamp::{Moment, NO_STAMP, stamp_of};

use crate::error::Result;
use crate::runtime::ExecutionContext;
use crate::runtime::environment::{self, expand};
use crate::sys::fs::{is_within, parent, trim_slashes};
use crate::sys::os_str::OsStrExt;
use std::borrow::Cow;
use std::path::Path;

#[derive(Default)]
pub struct Files {
    pub sources: Globs,
    pub outputs: Globs,
}

impl Files {
    pub fn of(context: &ExecutionContext) -> Result<Self> {
        Ok(Self {
            sources: globs(context, &context.command.sources, Hidden::EditorFiles)?,
            outputs: globs(context, &context.command.outputs, Hidden::Git)?,
        })
    }

    /// What the command writes is judged as an output, or it would never be fresh.
    pub fn scan_sources(&self, scanner: &Scanner, stop: &Stop) -> Scan {
        scanner.scan(&self.sources, stop, &mut |path, is_directory| {
            self.outputs.covers_whole(path, is_directory)
        })
    }

    pub fn scan_outputs(&self, scanner: &Scanner, stop: &Stop) -> Scan {
        scanner.scan(&self.outputs, stop, &mut |_, _| false)
    }
}

/// A list of globs from the command's workdir.
pub fn globs(context: &ExecutionContext, texts: &[String], hidden: Hidden) -> Result<Globs> {
    Globs::new(bytes(&context.effective_workdir()), &expanded(context, texts)?, hidden)
}

/// All in a directory, but for installed packages and editors' files.
pub fn all_in(directory: &Path) -> Result<Globs> {
    Globs::new(bytes(directory), &["**/*"], Hidden::Tools)
}

/// With each `${NAME}` replaced.
pub fn expanded<'a>(context: &ExecutionContext, texts: &'a [String]) -> Result<Cow<'a, [String]>> {
    if !texts.iter().any(|text| expand::has_references(text)) {
        return Ok(texts.into());
    }
    // The files are the host's, so `${PWD}` must be too.
    let mut on_host = context.clone();
    on_host.layout = None;
    let expand = |text: &String| match environment::expand_field(&on_host, text) {
        Ok(value) => Ok(value.to_string_lossy().into_owned()),
        Err(error) => Err(error.prefixed(format_args!("glob `{text}`: "))),
    };
    texts.iter().map(expand).collect()
}

/// What the user should know about a command's globs, as things stand on the disk.
pub fn remarks(context: &ExecutionContext) -> Vec<String> {
    let command = &context.command;
    let mut remarks = Vec::new();
    if command.sources.is_empty() && !command.outputs.is_empty() {
        remarks.push("it has `outputs` but no `sources`, so it is never skipped".into());
    }
    let patterns = command.watch.as_ref().map_or(&[][..], |watch| &watch.patterns);
    let scanner = Scanner::default();
    let stop = Stop::default();
    for (field, texts, hidden) in [
        ("sources", &command.sources[..], Hidden::EditorFiles),
        ("watch.patterns", patterns, Hidden::Tools),
    ] {
        match globs(context, texts, hidden) {
            Ok(globs) => {
                let unmatched = scanner.scan(&globs, &stop, &mut |_, _| false).unmatched;
                remarks.extend(
                    unmatched.iter().map(|glob| format!("`{glob}` in `{field}` matches nothing")),
                );
            }
            Err(error) => remarks.push(error.to_string()),
        }
    }
    remarks
        .extend(globs(context, &command.outputs, Hidden::Git).err().map(|error| error.to_string()));
    remarks
}

pub fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(std::ffi::OsStr::from_bytes(bytes))
}

/// The way to `path` from `directory`. Both are absolute and clean.
pub fn relative<'a>(path: &'a [u8], mut directory: &[u8]) -> Cow<'a, [u8]> {
    let mut steps_up = 0;
    while !is_within(path, directory) && !parent(directory).is_empty() {
        directory = trim_slashes(parent(directory));
        steps_up += 1;
    }
    let rest = path.strip_prefix(directory).unwrap_or(path);
    let rest = rest.strip_prefix(b"/").unwrap_or(rest);
    if steps_up == 0 { rest.into() } else { [&b"../".repeat(steps_up), rest].concat().into() }
}
