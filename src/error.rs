//! Errors as data: what went wrong, where, and what to try.

use crate::redact::{hide_bare_logins, hide_passwords};
use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

/// The result of any call into ivk.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One or more reasons why ivk itself could not go on. A script's non-zero exit is not one.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    problems: Vec<Problem>,
}

/// What sort of thing went wrong, for a caller that acts on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no command, source or runtime of that name.
    NotFound,
    /// An invowkfile, a module or the configuration breaks a rule.
    InvalidFile,
    /// The arguments, the flags or the runtime asked for do not suit the command.
    InvalidRequest,
    /// Something in `depends_on` does not hold, or a variable that the command expands is not set.
    MissingDependency,
    /// The command or its runtime cannot run on this machine, as when the engine is down.
    Unavailable,
    /// The system refused an operation.
    Io,
    /// `Cancel` or a signal stopped it.
    Cancelled,
    /// The answer to a command's `confirm` was no.
    Declined,
    /// Anything else.
    Other,
}

/// One reason of an [`Error`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Problem {
    /// What is wrong.
    pub message: String,
    /// Where, if that is in a file.
    pub location: Option<Location>,
    /// What to try.
    pub hint: Option<String>,
}

/// A position in a file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Location {
    /// The file.
    pub path: PathBuf,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// The source line, cut to the part around the column where it is long.
    pub excerpt: String,
    /// Blanks that reach from the start of the excerpt to the column.
    pub(crate) indent: String,
}

/// Characters of a source line that are shown on each side of the column.
const EXCERPT_REACH: usize = 100;

impl Location {
    fn new(path: &Path, source: &[u8], offset: usize) -> Self {
        let (before, after) = source.split_at(offset.min(source.len()));
        let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let end = memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
        let left = String::from_utf8_lossy(&before[start..]);
        let left = left.trim_start_matches('\u{feff}');
        let column = left.chars().count() + 1;
        let printable = |c: char| if c.is_control() && c != '\t' { '?' } else { c };
        let hidden = column.saturating_sub(EXCERPT_REACH);
        let mut excerpt: String = left.chars().skip(hidden).map(printable).collect();
        let blank = |c| match unicode_width::UnicodeWidthChar::width(c) {
            _ if c == '\t' => "\t",
            Some(0) => "",
            Some(2) => "  ",
            _ => " ",
        };
        let indent = excerpt.chars().map(blank).collect();
        let right = String::from_utf8_lossy(&after[..end]);
        excerpt.extend(right.chars().take(EXCERPT_REACH).map(printable));
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Self { path: path.into(), line, column, excerpt: hide_passwords(excerpt), indent }
    }
}

impl Error {
    /// An error with this message, which names the thing at fault.
    pub fn new(message: impl Into<String>) -> Self {
        let problem =
            Problem { message: hide_passwords(message.into()), location: None, hint: None };
        Self { kind: ErrorKind::Other, problems: vec![problem] }
    }

    /// Sets the kind, which is [`ErrorKind::Other`] at first.
    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// What sort of thing went wrong. With several problems, it is the last one's.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Adds what the user can try.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        self.with_last(|problem| problem.hint = Some(hide_passwords(hint.into())))
    }

    /// Points at a byte offset of a file's text.
    pub(crate) fn at(self, path: &Path, source: impl AsRef<[u8]>, offset: usize) -> Self {
        let location = Location::new(path, source.as_ref(), offset);
        self.with_kind(ErrorKind::InvalidFile)
            .with_last(|problem| problem.location = Some(location))
    }

    /// Hints at the known name nearest to a misspelt one, if any is near.
    pub(crate) fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(typed, known) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Starts each message with this text.
    pub(crate) fn prefixed(mut self, prefix: impl Display) -> Self {
        for problem in &mut self.problems {
            problem.message = hide_passwords(format!("{prefix}{}", problem.message));
        }
        self
    }

    pub(crate) fn replacing(mut self, text: &str, with: &str) -> Self {
        for problem in &mut self.problems {
            problem.message = problem.message.replace(text, with);
        }
        self
    }

    /// For an error that may quote a repository's URL which has lost its scheme.
    pub(crate) fn hiding_logins(mut self) -> Self {
        for problem in &mut self.problems {
            problem.message = hide_bare_logins(&problem.message);
            if let Some(location) = &mut problem.location {
                location.excerpt = hide_bare_logins(&location.excerpt);
            }
        }
        self
    }

    /// Ends the last message with this text.
    pub(crate) fn suffixed(self, suffix: &str) -> Self {
        self.with_last(|problem| problem.message += suffix)
    }

    /// Fails with all of these errors together, if there are any.
    pub(crate) fn all(errors: impl IntoIterator<Item = Self>) -> Result<()> {
        let joined = errors.into_iter().reduce(|mut all, next| {
            all.problems.extend(next.problems);
            all.with_kind(next.kind)
        });
        joined.map_or(Ok(()), Err)
    }

    /// Each thing that is wrong. There is at least one.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    fn with_last(mut self, change: impl FnOnce(&mut Problem)) -> Self {
        self.problems.last_mut().map(change);
        self
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.problems.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            if let Some(location) = &problem.location {
                write!(out, "{location}: ")?;
            }
            write!(out, "{}", problem.message)?;
            if let Some(hint) = &problem.hint {
                write!(out, " ({hint})")?;
            }
        }
        Ok(())
    }
}

impl Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.path.display(), self.line, self.column)
    }
}

impl std::error::Error for Error {}

/// For `?` in a caller's runtime. Our own errors name the action too.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(crate::sys::describe(&error)).with_kind(ErrorKind::Io)
    }
}

/// Turns a failed system call into an error that names the action.
pub(crate) trait Context<T> {
    fn context<S: Display>(self, action: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn context<S: Display>(self, action: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|error| {
            Error::new(format!("{}: {}", action(), crate::sys::describe(&error.into())))
                .with_kind(ErrorKind::Io)
        })
    }
}

/// The known name within a third of `typed`'s length in edits, ignoring case.
pub(crate) fn nearest<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let reach = (typed.len() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= reach)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= reach)
        .min()
        .map(|(_, name)| name)
}
