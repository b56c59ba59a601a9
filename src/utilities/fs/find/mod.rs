//! `find`: applies an expression to each file of a walk.

mod parse;
mod printf;
mod test;

use super::report::{Explain, Report};
use super::walk::{Node, Visitor, Walk};
use crate::shell::files::Files;
use crate::shell::utility::Program;
use crate::sys::fs;
use crate::sys::users::Accounts;
use crate::utilities::options::show;
use crate::utilities::process::{COMMAND_SIZE, replace};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

enum Expression {
    All(Vec<Self>),
    Any(Vec<Self>),
    /// The comma: all run, and the last one counts.
    Each(Vec<Self>),
    Not(Box<Self>),
    Test(test::Test),
    Print(&'static [u8]),
    Printf(Vec<printf::Piece>),
    Delete,
    Prune,
    Quit,
    /// An index into [`Settings::commands`].
    Execute(usize),
}

impl Expression {
    /// Whether `-delete` is reached with no test before it.
    fn always_deletes(&self) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) | Self::Each(parts) => {
                parts.iter().find(|part| !part.is_always_true()).is_some_and(Self::always_deletes)
            }
            other => matches!(other, Self::Delete),
        }
    }

    fn is_always_true(&self) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(Self::is_always_true),
            other => matches!(
                other,
                Self::Print(_) | Self::Printf(_) | Self::Test(test::Test::Constant(true))
            ),
        }
    }
}

/// `-exec`, `-execdir` or `-ok`.
struct Command {
    words: Vec<Vec<u8>>,
    in_directory: bool,
    asks: bool,
    /// For the `{} +` form.
    waiting: Option<Mutex<Waiting>>,
}

#[derive(Default)]
struct Waiting {
    paths: Vec<Vec<u8>>,
    size: usize,
    directory: Option<Vec<u8>>,
}

/// What the expression says about the search as a whole.
struct Settings<'a> {
    files: &'a Files,
    walk: Walk,
    min_depth: usize,
    max_depth: usize,
    contents_first: bool,
    /// The expression starts programs or ends the search, so files are taken in turn.
    is_ordered: bool,
    needs_status: bool,
    commands: Vec<Command>,
    users: Accounts,
    groups: Accounts,
    clock: Clock<'a>,
}

struct Search<'a> {
    settings: Settings<'a>,
    expression: Expression,
    has_quit: AtomicBool,
}

/// One file under the expression.
struct Subject<'s> {
    node: &'s Node<'s>,
    /// The length of the operand that its path begins with.
    start: usize,
    is_pruned: Cell<bool>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let (starts, settings, expression) = parse::command_line(job)?;
    let search = Search { settings, expression, has_quit: false.into() };
    let Settings { walk, is_ordered, ref commands, .. } = search.settings;
    job.each_operand(starts, |job, path| {
        if search.is_done() {
            return Ok(());
        }
        let root = Node::operand(job.files, path, walk.links).cannot("search", path)?;
        if path != b"." && search.settings.min_depth == 0 && search.expression.always_deletes() {
            // This is `rm -r`, so a protected directory is refused before its content has gone.
            root.place.check(fs::Refuse::Removing).cannot("delete", path)?;
        }
        walk.run_shared(job, &root, &path.len(), &search, is_ordered)
    })?;
    for command in commands {
        command
            .waiting
            .iter()
            .try_for_each(|waiting| command.flush(job, &mut crate::sys::lock(waiting)))?;
    }
    Ok(())
}

impl Visitor for Search<'_> {
    /// The length of the operand.
    type Inside = usize;

    fn visit(
        &self,
        node: &Node<'_>,
        &start: &usize,
        report: &mut Report<'_, '_>,
    ) -> Result<Option<usize>> {
        let enters = node.is_directory() && node.depth < self.settings.max_depth;
        if enters && self.settings.contents_first {
            // Before what happens inside can change its times.
            if self.settings.needs_status {
                node.status()?;
            }
            return Ok(Some(start));
        }
        Ok((!self.apply(node, start, report)? && enters).then_some(start))
    }

    fn leave(
        &self,
        node: &Node<'_>,
        &start: &usize,
        _: &usize,
        report: &mut Report<'_, '_>,
    ) -> Result {
        if self.settings.contents_first {
            self.apply(node, start, report).map(drop)
        } else {
            Ok(())
        }
    }

    fn is_done(&self) -> bool {
        self.has_quit.load(Relaxed)
    }
}

impl Search<'_> {
    /// Says whether the file was pruned.
    fn apply(&self, node: &Node<'_>, start: usize, report: &mut Report<'_, '_>) -> Result<bool> {
        let subject = Subject { node, start, is_pruned: Cell::new(false) };
        if node.depth >= self.settings.min_depth {
            let value = self.evaluate(&self.expression, &subject, report);
            report.recover(value)?;
        }
        Ok(subject.is_pruned.get())
    }

    fn evaluate(
        &self,
        expression: &Expression,
        subject: &Subject<'_>,
        report: &mut Report<'_, '_>,
    ) -> Result<bool> {
        let node = subject.node;
        match expression {
            Expression::All(parts) | Expression::Any(parts) | Expression::Each(parts) => {
                let mut value = true;
                for part in parts.iter().take_while(|_| !self.is_done()) {
                    value = self.evaluate(part, subject, report)?;
                    if matches!(
                        (expression, value),
                        (Expression::All(_), false) | (Expression::Any(_), true)
                    ) {
                        break;
                    }
                }
                return Ok(value);
            }
            Expression::Not(inner) => return Ok(!self.evaluate(inner, subject, report)?),
            Expression::Test(test) => return test.holds(node, &self.settings),
            Expression::Execute(index) => {
                return self.settings.commands[*index].take(report.job(), node.path);
            }
            Expression::Delete => return Ok(report.recover(self.delete(node))?.is_some()),
            Expression::Print(end) => report.print(&[node.path, end])?,
            Expression::Printf(format) => {
                report.print(&[&printf::render(format, subject, &self.settings)?])?
            }
            Expression::Prune => subject.is_pruned.set(true),
            Expression::Quit => self.has_quit.store(true, Relaxed),
        }
        Ok(true)
    }

    fn delete(&self, node: &Node<'_>) -> Result {
        let remove = |place: &fs::Place<'_>, is_directory| {
            if is_directory { place.remove_directory() } else { place.remove_file() }
        };
        let removed = match node.follow {
            _ if node.path == b"." => Ok(()),
            fs::Follow::No => remove(&node.place, node.is_directory()),
            // The name goes, not what it leads to.
            fs::Follow::Yes => (self.settings.files.locate_name(node.path))
                .and_then(|place| remove(&place, place.status(fs::Follow::No)?.is_directory())),
        };
        removed.cannot("delete", node.path)
    }
}

impl Command {
    fn take(&self, job: &mut Job<'_>, path: &[u8]) -> Result<bool> {
        let (directory, path) = match (self.in_directory, fs::parent(path)) {
            (false, _) => (None, path.to_vec()),
            (true, parent) => {
                (Some(fs::join(parent, b".")), [b"./", &path[parent.len()..]].concat())
            }
        };
        if let Some(waiting) = &self.waiting {
            let waiting = &mut *crate::sys::lock(waiting);
            if waiting.directory != directory || waiting.size + path.len() >= COMMAND_SIZE {
                self.flush(job, waiting)?;
            }
            waiting.size = waiting.size + path.len() + 1;
            waiting.directory = directory;
            waiting.paths.push(path);
            return Ok(true);
        }
        if self.asks
            && !job.confirm(&format!("< {} ... {} > ", show(&self.words[0]), show(&path)))?
        {
            return Ok(false);
        }
        let words: Vec<_> = self.words.iter().map(|word| replace(word, b"{}", &path)).collect();
        let how = Program {
            directory: directory.as_deref(),
            empty_stdin: self.asks,
            ..Program::default()
        };
        Ok(job.start(&words, how)? == 0)
    }

    fn flush(&self, job: &mut Job<'_>, waiting: &mut Waiting) -> Result {
        let Waiting { paths, directory, .. } = std::mem::take(waiting);
        if !paths.is_empty() {
            let words: Vec<_> = self.words.iter().cloned().chain(paths).collect();
            let status = job
                .start(&words, Program { directory: directory.as_deref(), ..Program::default() })?;
            job.status |= u8::from(status != 0);
        }
        Ok(())
    }
}
