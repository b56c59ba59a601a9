//! Pathname expansion.

use super::Fields;
use crate::shell::files::Files;
use crate::shell::pattern::{self, Pattern};
use crate::shell::state::options::Options;
use crate::shell::state::signals::InterruptedBy;
use crate::shell::state::{Flow, Shell, show};
use crate::sys::fs::{Follow, Kind};
use std::borrow::Cow;

/// What lies between two slashes of a glob.
enum Segment {
    Name(Vec<u8>),
    Wild {
        pattern: Pattern,
        sees_hidden: bool,
        names_dot: bool,
    },
    /// `**` under `globstar`.
    AnyDepth,
}

impl Shell {
    /// Replaces each field that is a pattern by the paths that match it.
    pub(super) fn expand_globs(&mut self, fields: &mut Fields) -> Flow {
        let mut globs = std::mem::take(&mut fields.globs).into_iter().peekable();
        let options = self.state.options;
        let Some(&(first, _)) = globs.peek().filter(|_| !options.has(Options::NOGLOB)) else {
            return Ok(());
        };
        for (index, field) in (first..).zip(fields.split_off(first)) {
            let glob = globs.next_if(|(at, _)| *at == index);
            match glob.and_then(|(_, glob)| self.paths_matching(&glob)) {
                Some(paths) if paths.is_empty() && options.has(Options::FAILGLOB) => {
                    return self.discard(format!("no match: {}", show(&field)));
                }
                Some(paths) if !paths.is_empty() || options.has(Options::NULLGLOB) => {
                    paths.iter().for_each(|path| fields.push(path));
                }
                _ => fields.push(&field),
            }
        }
        self.handle_signals()
    }

    /// `None` if the glob turns out to have no wildcard.
    pub fn paths_matching(&self, glob: &[u8]) -> Option<Vec<Vec<u8>>> {
        let segments: Vec<_> =
            glob.split(|&byte| byte == b'/').map(|text| self.segment(text)).collect();
        if segments.iter().all(|segment| matches!(segment, Segment::Name(_))) {
            return None;
        }
        self.linger();
        let files = self.files();
        let mut paths = vec![Vec::new()];
        for (index, segment) in segments.iter().enumerate() {
            let last = index + 1 == segments.len();
            let mut next = Vec::new();
            for path in
                paths.iter().take_while(|_| self.check_interruption(InterruptedBy::Fatal).is_ok())
            {
                self.extend_path(files, path, segment, last, &mut next);
            }
            paths = next;
        }
        if let Some(ignored) = self.ignored_globs() {
            paths.retain(|path| !self.is_ignored(path, &ignored));
        }
        paths.sort_unstable();
        paths.dedup();
        Some(paths)
    }

    fn ignored_globs(&self) -> Option<Cow<'_, [u8]>> {
        self.named_text("GLOBIGNORE").filter(|text| !text.is_empty())
    }

    fn is_ignored(&self, path: &[u8], ignored: &[u8]) -> bool {
        let names = || path.split(|&byte| byte == b'/');
        let options = pattern::Options {
            extglob: self.state.options.has(Options::EXTGLOB),
            fold_case: self.state.options.has(Options::NOCASEGLOB),
            utf8: self.variables.is_utf8(),
        };
        // The colons of `[:alpha:]` separate nothing.
        let mut brackets = 0usize;
        let mut globs = ignored.split(|&byte| {
            brackets = (brackets + usize::from(byte == b'[')).saturating_sub((byte == b']').into());
            byte == b':' && brackets == 0
        });
        matches!(names().next_back(), Some(b"." | b".."))
            || globs.any(|glob| {
                let segments = || glob.split(|&byte| byte == b'/');
                segments().count() == names().count()
                    && segments()
                        .zip(names())
                        .all(|(segment, name)| Pattern::new(segment, options).matches(name))
            })
    }

    fn globs_hidden_files(&self) -> bool {
        self.state.options.has(Options::DOTGLOB) || self.ignored_globs().is_some()
    }

    fn segment(&self, text: &[u8]) -> Segment {
        let options = self.state.options;
        if text == b"**" && options.has(Options::GLOBSTAR) {
            return Segment::AnyDepth;
        }
        let exact = pattern::Options {
            extglob: options.has(Options::EXTGLOB),
            fold_case: false,
            utf8: self.variables.is_utf8(),
        };
        let pattern = Pattern::new(text, exact);
        if let Some(name) = pattern.literal() {
            return Segment::Name(name.to_vec());
        }
        let names_dot = text.starts_with(b".") || text.starts_with(b"\\.");
        let in_group = exact.extglob
            && text.windows(2).any(|pair| pair == b"(." || pair == b"|.")
            && text[0] != b'!';
        let folded = || Pattern::new(text, pattern::Options { fold_case: true, ..exact });
        let pattern = if options.has(Options::NOCASEGLOB) { folded() } else { pattern };
        Segment::Wild {
            pattern,
            sees_hidden: names_dot || in_group || self.globs_hidden_files(),
            names_dot,
        }
    }

    /// `path` is empty or ends in a slash. So does each result, except after the last segment.
    fn extend_path(
        &self,
        files: &Files,
        path: &[u8],
        segment: &Segment,
        last: bool,
        found: &mut Vec<Vec<u8>>,
    ) {
        let joined = |name: &[u8]| [path, name, if last { b"" } else { b"/" }].concat();
        match segment {
            Segment::Name(name) => {
                found.extend(
                    Some(joined(name))
                        .filter(|path| !last || files.status(path, Follow::No).is_ok()),
                );
            }
            Segment::Wild { pattern, sees_hidden, names_dot } => {
                let mut names = entries(files, path, *sees_hidden);
                names.retain(|(_, kind)| {
                    last || matches!(kind, Kind::Directory | Kind::Symlink | Kind::Unknown)
                });
                if *names_dot && !self.state.options.has(Options::GLOBSKIPDOTS) {
                    names.extend([
                        (b".".to_vec(), Kind::Directory),
                        (b"..".to_vec(), Kind::Directory),
                    ]);
                }
                found.extend(
                    names
                        .iter()
                        .filter(|(name, _)| pattern.matches(name))
                        .map(|(name, _)| joined(&as_segment(files, path, name))),
                );
            }
            Segment::AnyDepth => self.descend(files, path, last, found),
        }
    }

    /// Adds the directories below `path`, or everything there if `last`. It follows no link.
    fn descend(&self, files: &Files, path: &[u8], last: bool, found: &mut Vec<Vec<u8>>) {
        if !last || files.status(path, Follow::Yes).is_ok() {
            found.push(path.to_vec());
        }
        let mut pending = vec![path.to_vec()];
        while let Some(directory) =
            pending.pop().filter(|_| self.check_interruption(InterruptedBy::Fatal).is_ok())
        {
            for (name, kind) in entries(files, &directory, self.globs_hidden_files()) {
                let inside = [&directory, &*as_segment(files, &directory, &name), b"/"].concat();
                if last || kind == Kind::Directory {
                    found.push(inside[..inside.len() - usize::from(last)].to_vec());
                }
                if kind == Kind::Directory {
                    pending.push(inside);
                }
            }
        }
    }
}

/// A name that was found in `directory`. As a first segment it must not read as an anchor.
fn as_segment<'a>(files: &Files, directory: &[u8], name: &'a [u8]) -> Cow<'a, [u8]> {
    if directory.is_empty() { files.literal_path(name) } else { name.into() }
}

fn entries(files: &Files, directory: &[u8], with_hidden: bool) -> Vec<(Vec<u8>, Kind)> {
    let entries = files
        .read_directory(if directory.is_empty() { b"." } else { directory })
        .unwrap_or_default();
    let shown = entries.into_iter().filter(|entry| with_hidden || !entry.name.starts_with(b"."));
    shown.map(|entry| (entry.name, entry.kind)).collect()
}
