//! Goes through the operands and their trees. Many small files are read on all cores.

use super::report::Report;
use super::select::{Selection, Selector};
use super::{Binary, Directories, Mode, Settings};
use crate::shell::files::{Files, descriptor_named};
use crate::shell::pattern::Pattern;
use crate::sys::fs::{self, Access, Flags, Follow, Kind, Status};
use crate::sys::handle::AsHandle;
use crate::utilities::fs::report::Report as WalkReport;
use crate::utilities::fs::walk::{Links, Node, Visitor, Walk};
use crate::utilities::input::{LARGE_FILE, Source};
use crate::utilities::options::show;
use crate::utilities::output::Printer;
use crate::utilities::parallel::Worker;
use crate::utilities::regex::Regex;
use crate::utilities::{Job, Result, parallel};
use std::cell::RefCell;
use std::io;
use std::ops::ControlFlow;

/// How many files are listed before they are searched, and how many make one task.
const BATCH: usize = 8192;
const TASK: usize = 16;

struct Search<'s> {
    settings: &'s Settings<'s>,
    selector: Selector<'s>,
    report: Report<'s>,
    shows_names: bool,
    /// The file that lines are printed to, which must not be searched as it grows.
    output: Option<(u64, u64)>,
    has_selected: bool,
    listed: Vec<Listed>,
}

struct Listed {
    path: Vec<u8>,
    is_in_tree: bool,
}

/// Says whether any line was selected.
pub fn run(
    job: &mut Job<'_>,
    settings: &Settings<'_>,
    regex: &Regex,
    operands: &[&[u8]],
) -> Result<bool> {
    let output = job.out.descriptor().and_then(|descriptor| Status::of(descriptor).ok());
    let is_null = |status: Status| status.is_null_device();
    // Where nobody sees the lines, the first one settles a file. A pipe's writer is not cut off.
    let is_unseen = job.out.is_dropped() || output.is_some_and(is_null);
    let mode = if is_unseen && reads_only_files(job, settings, operands) {
        Mode::Quiet
    } else {
        settings.mode
    };
    let mut search = Search {
        settings,
        selector: Selector { settings, matcher: regex.matcher(), mode },
        report: Report::new(settings, regex.matcher(), mode),
        shows_names: settings.shows_names.unwrap_or(operands.len() > 1),
        output: output
            .filter(|status| status.is_file() && settings.mode == Mode::Lines && settings.most > 1)
            .map(|status| status.identity()),
        has_selected: false,
        listed: Vec::new(),
    };
    match operands {
        [] if settings.recurses() => search.tree(job, b".", 2)?,
        [] => search.file(job, b"-", false)?,
        _ => operands.iter().try_for_each(|operand| search.operand(job, operand))?,
    }
    search.search_listed(job)?;
    Ok(search.has_selected)
}

fn reads_only_files(job: &Job<'_>, settings: &Settings<'_>, operands: &[&[u8]]) -> bool {
    let is_stored = |status: Status| status.is_file() || status.is_directory();
    match operands {
        [] => settings.recurses() || job.stdin().is_ok_and(|source| source.regular().is_some()),
        _ => operands.iter().all(|path| job.files.status(path, Follow::Yes).is_ok_and(is_stored)),
    }
}

impl Settings<'_> {
    fn recurses(&self) -> bool {
        matches!(self.directories, Directories::Recurse | Directories::RecurseThroughLinks)
    }

    /// The last glob that matches decides. If none does, a leading `--include` excludes.
    fn includes_file(&self, path: &[u8]) -> bool {
        match self.file_rules.iter().rfind(|rule| matches_tail(&rule.0, path)) {
            Some(rule) => rule.1,
            None => self.file_rules.first().is_none_or(|rule| !rule.1),
        }
    }

    fn includes_directory(&self, path: &[u8]) -> bool {
        !self.excluded_directories.iter().any(|glob| matches_tail(glob, path))
    }
}

/// Whether a glob matches the path, or what follows any slash in it.
fn matches_tail(glob: &Pattern, path: &[u8]) -> bool {
    glob.matches(path)
        || memchr::memchr_iter(b'/', path).any(|slash| glob.matches(&path[slash + 1..]))
}

/// Lists the files of a tree for a search.
struct Lister<'l, 's> {
    search: RefCell<&'l mut Search<'s>>,
    /// How much of each path is left out: the `./` of a search without operands.
    hidden: usize,
}

impl Visitor for Lister<'_, '_> {
    type Inside = ();

    fn visit(
        &self,
        node: &Node<'_>,
        _: &(),
        report: &mut WalkReport<'_, '_>,
    ) -> Result<Option<()>> {
        let mut search = self.search.borrow_mut();
        let job = report.job();
        let settings = search.settings;
        let name = fs::base_name(node.path);
        match node.kind {
            Kind::Directory if settings.hides_errors && !node.place.allows(Access::READ_OK) => {
                job.status = job.trouble
            }
            Kind::Directory => {
                return Ok((node.depth == 0 || settings.includes_directory(name)).then_some(()));
            }
            Kind::Symlink if settings.directories != Directories::RecurseThroughLinks => {}
            Kind::RegularFile | Kind::Symlink if settings.includes_file(name) => {
                let shown = &node.path[self.hidden..];
                let path =
                    if self.hidden > 0 { job.files.literal_path(shown) } else { shown.into() };
                search.list(job, &path, true)?
            }
            _ => {}
        }
        Ok(None)
    }

    fn is_done(&self) -> bool {
        self.search.borrow().is_settled()
    }
}

impl Search<'_> {
    fn is_settled(&self) -> bool {
        self.has_selected && self.settings.mode == Mode::Quiet
    }

    fn operand(&mut self, job: &mut Job<'_>, path: &[u8]) -> Result {
        let settings = self.settings;
        let is_directory =
            || job.files.status(path, Follow::Yes).is_ok_and(|status| status.is_directory());
        if path != b"-" && settings.directories != Directories::Read && is_directory() {
            if settings.recurses() && settings.includes_directory(fs::trim_slashes(path)) {
                self.tree(job, path, 0)?;
            }
        } else if path == b"-" || settings.includes_file(path) {
            self.list(job, path, false)?;
        }
        Ok(())
    }

    fn tree(&mut self, job: &mut Job<'_>, path: &[u8], hidden: usize) -> Result {
        let follows = self.settings.directories == Directories::RecurseThroughLinks;
        let links = if follows { Links::Always } else { Links::Operands };
        let root = Node::operand(job.files, path, links);
        let Some(root) = self.attempt(job, path, root)? else { return Ok(()) };
        Walk { links, ..Walk::default() }.run(
            job,
            &root,
            &(),
            &Lister { search: self.into(), hidden },
        )
    }

    fn attempt<T>(
        &self,
        job: &mut Job<'_>,
        path: &[u8],
        result: io::Result<T>,
    ) -> Result<Option<T>> {
        if result.is_err() && self.settings.hides_errors && !job.out.has_failed() {
            job.shell.check_signals()?;
            job.status = job.trouble;
            return Ok(None);
        }
        job.attempt(path, result)
    }

    fn list(&mut self, job: &mut Job<'_>, path: &[u8], is_in_tree: bool) -> Result {
        self.listed.push(Listed { path: path.into(), is_in_tree });
        if self.listed.len() < BATCH { Ok(()) } else { self.search_listed(job) }
    }

    fn search_listed(&mut self, job: &mut Job<'_>) -> Result {
        let listed = std::mem::take(&mut self.listed);
        if listed.len() <= TASK {
            return listed.iter().try_for_each(|file| self.file(job, &file.path, file.is_in_tree));
        }
        let tasks = &listed.chunks(TASK).collect::<Vec<_>>();
        let mut loader = Loader {
            files: job.files,
            selector: self.selector.clone(),
            output: self.output,
            text: Vec::new(),
        };
        let work = move |index: usize, loaded: &mut Vec<Option<Loaded>>| {
            loaded.clear();
            loaded.extend(tasks[index].iter().map(|file| loader.load(file)));
        };
        parallel::ordered(tasks.len(), parallel::MAX_THREADS, work, |index, loaded| {
            job.shell.check_signals()?;
            for (file, loaded) in tasks[index].iter().zip(loaded.drain(..)) {
                match loaded {
                    _ if self.is_settled() => return Ok(ControlFlow::Break(())),
                    Some(Loaded { text, selection }) => {
                        self.begin(&file.path, file.is_in_tree);
                        let reported = self.report.block(&text, &selection, &mut job.out);
                        self.end(job, &file.path, reported.map(drop))?;
                    }
                    None => self.file(job, &file.path, file.is_in_tree)?,
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    fn file(&mut self, job: &mut Job<'_>, path: &[u8], is_in_tree: bool) -> Result {
        if self.is_settled() {
            return Ok(());
        }
        let opened = job.open_next(if is_in_tree && path == b"-" { b"./-" } else { path });
        let name = if path == b"-" && !is_in_tree { self.settings.label } else { path };
        let Some(mut source) = self.attempt(job, name, opened)? else { return Ok(()) };
        self.begin(name, is_in_tree);
        let scanned = self.scan(&mut source, &mut job.out);
        self.end(job, name, scanned)
    }

    fn scan(&mut self, source: &mut Source<'_>, out: &mut Printer<'_>) -> io::Result<()> {
        let Self { settings, selector, report, output, .. } = self;
        if let Some(output) = *output
            && let Some((input, _)) = source.regular()
            && Status::of(input)?.identity() == output
        {
            return Err(io::Error::other("input file is also the output"));
        }
        if source.large_span().is_none() {
            // A last line without an end is a block of its own, but its NUL counts from the start.
            match source.fill(out)? {
                [] => return Ok(()),
                start => {
                    report.file.is_binary =
                        start.last() != Some(&settings.end) && settings.sees_binary(start)
                }
            }
        }
        parallel::scan(source, out, Some(settings.end), selector, &mut |block, selection, out| {
            report.block(block, selection, out)
        })
    }

    fn begin(&mut self, name: &[u8], is_in_tree: bool) {
        self.report
            .begin(name, self.shows_names || is_in_tree && self.settings.shows_names.is_none());
    }

    fn end(&mut self, job: &mut Job<'_>, name: &[u8], result: io::Result<()>) -> Result {
        self.attempt(job, name, result)?;
        self.has_selected |= self.report.file.selected > 0;
        if self.report.file.has_withheld && self.settings.binary == Binary::Announce {
            job.note(format_args!("{}: binary file matches", show(name)))?;
        }
        Ok(self.report.end(&mut job.out)?)
    }
}

/// Reads and searches whole files on any thread.
#[derive(Clone)]
struct Loader<'s> {
    files: &'s Files,
    selector: Selector<'s>,
    output: Option<(u64, u64)>,
    text: Vec<u8>,
}

struct Loaded {
    /// Empty if nothing is selected.
    text: Vec<u8>,
    selection: Selection,
}

impl Loader<'_> {
    /// Gives nothing for a file that is large, odd or at fault. The plain way deals with those.
    fn load(&mut self, Listed { path, is_in_tree }: &Listed) -> Option<Loaded> {
        let (place, status) = self.files.locate_with_status(path).ok()?;
        let is_stream = !is_in_tree && (path == b"-" || descriptor_named(path).is_some());
        if !status.is_file() || is_stream || Some(status.identity()) == self.output {
            return None;
        }
        let file = place.open(Flags::RDONLY | Flags::NONBLOCK, Follow::Yes).ok()?;
        self.text.clear();
        self.text.reserve_exact(LARGE_FILE as usize / 4);
        while crate::sys::stream::read_more(file.as_handle(), &mut self.text).ok()? > 0 {
            if self.text.len() == self.text.capacity() {
                return None;
            } else if self.text.len() as u64 == status.size {
                break;
            }
        }
        let mut selection = Selection::default();
        self.selector.work(&self.text, &mut selection).ok()?;
        Some(Loaded {
            text: if selection.spans.is_empty() { Vec::new() } else { self.text.clone() },
            selection,
        })
    }
}
