//! `ls`: which files are listed, and in what order.

mod layout;

use super::report::Explain;
use crate::shell::pattern::{self, Pattern};
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Follow, Kind, Place, Status, Time};
use crate::sys::handle::AsHandle;
use crate::utilities::options::{Arguments, show};
use crate::utilities::{Job, Result};
use layout::{Format, Layout};
use std::cmp::Ordering;

const SYNTAX: &str = "a|all A|almost-all d|directory l n|numeric-uid-gid g o G|no-group \
    h|human-readable i|inode s|size k|kibibytes p F|classify Q|quote-name N|literal \
    q|hide-control-chars b|escape R|recursive S t X U f r|reverse c u 1 C x m w|width= \
    L|dereference H|dereference-command-line I|ignore= sort= color=? time-style= full-time group-directories-first";

struct Item {
    name: Vec<u8>,
    kind: Kind,
    /// Read only if the listing needs it.
    status: Option<Status>,
    /// For a long listing: a link's text, and the status of what it leads to.
    link: Option<(Vec<u8>, Option<Status>)>,
}

struct Lister<'l> {
    args: &'l Arguments<'l>,
    layout: Layout<'l>,
    sort: Option<&'static str>,
    ignored: Vec<Pattern>,
    has_printed: bool,
    has_headings: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let mut args = job.parse(SYNTAX)?;
    for (option, value) in args.options.iter_mut().filter(|(option, _)| *option == "sort") {
        *option = match *value {
            b"size" => "S",
            b"time" => "t",
            b"extension" => "X",
            b"none" => "U",
            order => return Err(Stop::Unsupported(format!("order '{}'", show(order)))),
        };
    }
    if let Some(name) = ["BLOCK_SIZE", "LS_BLOCK_SIZE", "QUOTING_STYLE"]
        .iter()
        .find(|name| job.shell.variable(name).is_some())
    {
        return Err(Stop::Unsupported(format!("variable {name}")));
    }
    let layout = Layout::new(job, &args)?;
    if layout.format == Format::Long && !args.has("n") {
        job.defer_to_name_service()?;
    }
    let by_other_time = layout.format != Format::Long && args.last_of(&["c", "u"]).is_some();
    let sort = args.last_of(&["S", "t", "X", "U", "f"]).or(by_other_time.then_some("t"));
    if !matches!(sort, Some("U" | "f")) {
        job.require_c_locale("LC_COLLATE")?;
    }
    let has_headings = args.operands.len() > 1 || args.has("R");
    let mut ignored = Vec::new();
    for text in args.values("I") {
        ignored.push(Pattern::new(
            text,
            pattern::Options { utf8: job.is_utf8()?, ..Default::default() },
        ));
    }
    let mut lister =
        Lister { args: &args, layout, sort, ignored, has_printed: false, has_headings };
    let mut items = Vec::new();
    let operands = if args.operands.is_empty() { &[&b"."[..]] } else { &args.operands[..] };
    job.each_operand(operands, |job, path| lister.operand(job, path).map(|item| items.push(item)))?;
    lister.sort(&mut items);
    let is_entered = |item: &Item| item.kind == Kind::Directory && !args.has("d");
    if !items.iter().all(is_entered) {
        lister.layout.print(job, &items, &|item| !is_entered(item))?;
        lister.has_printed = true;
    }
    items.into_iter().filter(is_entered).try_for_each(|item| lister.tree(job, item.name))
}

impl Lister<'_> {
    fn operand(&self, job: &Job<'_>, path: &[u8]) -> Result<Item> {
        let always = self.args.has("L") || self.args.has("H");
        let shows_links =
            self.layout.format == Format::Long || self.args.has("d") || self.args.has("F");
        let mut status = job
            .files
            .status(path, if always { Follow::Yes } else { Follow::No })
            .cannot("access", path)?;
        if status.is_symlink() && !shows_links {
            status = job
                .files
                .status(path, Follow::Yes)
                .ok()
                .filter(Status::is_directory)
                .unwrap_or(status);
        }
        let link = status
            .is_symlink()
            .then(|| self.link(job, &job.files.locate(path, Follow::No).ok()?, path));
        Ok(Item {
            name: path.to_vec(),
            kind: status.kind,
            status: Some(status),
            link: link.flatten(),
        })
    }

    fn link(
        &self,
        job: &Job<'_>,
        place: &Place<'_>,
        path: &[u8],
    ) -> Option<(Vec<u8>, Option<Status>)> {
        let is_needed =
            self.layout.format == Format::Long || self.args.has("group-directories-first");
        is_needed
            .then(|| Some((place.read_link().ok()?, job.files.status(path, Follow::Yes).ok())))?
    }

    fn tree(&mut self, job: &mut Job<'_>, top: Vec<u8>) -> Result {
        let mut pending = vec![(top, 0)];
        let mut ancestors = Vec::new();
        while let Some((path, depth)) = pending.pop() {
            ancestors.truncate(depth);
            let earlier = job.status;
            let listed = self.directory(job, &path, &mut ancestors);
            let Some(items) = job.recover(listed)? else {
                // Trouble beneath an operand is minor.
                job.status = if depth == 0 || ancestors.len() > depth { 2 } else { earlier.max(1) };
                continue;
            };
            let is_entered = |item: &&Item| {
                item.kind == Kind::Directory && !matches!(&item.name[..], b"." | b"..")
            };
            if self.args.has("R") {
                pending.extend(
                    items
                        .iter()
                        .rev()
                        .filter(is_entered)
                        .map(|item| (fs::join(&path, &item.name), depth + 1)),
                );
            }
        }
        Ok(())
    }

    fn directory(
        &mut self,
        job: &mut Job<'_>,
        path: &[u8],
        ancestors: &mut Vec<(u64, u64)>,
    ) -> Result<Vec<Item>> {
        let opened =
            job.files.locate(path, Follow::Yes).and_then(|place| place.open_directory(Follow::Yes));
        let directory = opened.cannot("open directory", path)?;
        if self.args.has("R") {
            let identity = Status::of(&directory)?.identity();
            ancestors.push(identity);
            if ancestors[..ancestors.len() - 1].contains(&identity) {
                return Err(super::report::failure(format!(
                    "{}: not listing already-listed directory",
                    show(path)
                )));
            }
        }
        let mut entries = fs::entries(directory.as_handle()).cannot("read directory", path)?;
        match self.args.last_of(&["a", "A", "f"]) {
            Some("A") => {}
            Some(_) => drop(entries.splice(
                ..0,
                [".", ".."].map(|name| fs::Entry {
                    name: name.into(),
                    kind: Kind::Directory,
                    inode: 0,
                }),
            )),
            None => entries.retain(|entry| !entry.name.starts_with(b".")),
        }
        for (pattern, text) in self.ignored.iter().zip(self.args.values("I")) {
            // As in a glob, only a dot matches a leading dot.
            let is_spared = |name: &[u8]| name.starts_with(b".") && !text.starts_with(b".");
            entries.retain(|entry| is_spared(&entry.name) || !pattern.matches(&entry.name));
        }
        let needs_status = self.layout.needs_status() || matches!(self.sort, Some("S" | "t"));
        let mut items = Vec::with_capacity(entries.len());
        for entry in entries {
            let mut item = Item { name: entry.name, kind: entry.kind, status: None, link: None };
            let is_followed = item.kind == Kind::Symlink
                && (self.args.has("L") || self.args.has("group-directories-first"));
            if needs_status || item.kind == Kind::Unknown || is_followed {
                self.examine(job, directory.as_handle(), path, &mut item)?;
            }
            items.push(item);
        }
        self.sort(&mut items);
        self.layout.print_heading(
            job,
            std::mem::replace(&mut self.has_printed, true),
            self.has_headings.then_some(path),
            &items,
        )?;
        self.layout.print(job, &items, &|_| true)?;
        Ok(items)
    }

    fn examine(
        &self,
        job: &mut Job<'_>,
        directory: crate::sys::handle::HandleRef<'_>,
        parent: &[u8],
        item: &mut Item,
    ) -> Result {
        job.shell.check_signals()?;
        let place = Place::entry(directory, &item.name);
        let path = fs::join(parent, &item.name);
        let mut status = place.status(Follow::No);
        if self.args.has("L") && status.as_ref().is_ok_and(Status::is_symlink) {
            status = job.files.status(&path, Follow::Yes);
        }
        if status.is_err() && !self.layout.needs_status() && !self.args.has("R") {
            return Ok(());
        }
        let earlier = job.status;
        item.status = job.recover(status.cannot("access", &path))?;
        job.status = earlier.max(item.status.is_none().into());
        item.kind = item.status.map_or(item.kind, |status| status.kind);
        if item.status.is_some_and(|status| status.is_symlink()) {
            item.link = self.link(job, &place, &path);
        }
        Ok(())
    }

    fn sort(&self, items: &mut [Item]) {
        if matches!(self.sort, Some("U" | "f")) {
            return;
        }
        sort_by(items, &|a, b| a.name.cmp(&b.name));
        let number = |item: &Item| match (self.sort, &item.status) {
            (Some("S"), Some(status)) => Time::at(status.size as i64),
            (Some("t"), Some(status)) => self.layout.time(status),
            _ => Time::default(),
        };
        fn extension(item: &Item) -> &[u8] {
            memchr::memrchr(b'.', &item.name).map_or(b"", |dot| &item.name[dot..])
        }
        match self.sort {
            Some("X") => sort_by(items, &|a, b| extension(a).cmp(extension(b))),
            Some(_) => sort_by(items, &|a, b| number(b).cmp(&number(a))),
            None => {}
        }
        if self.args.has("r") {
            items.reverse();
        }
        if self.args.has("group-directories-first") {
            let leads_to = |item: &Item| {
                item.link.as_ref().and_then(|link| link.1).map_or(item.kind, |status| status.kind)
            };
            let is_directory = |item: &Item| leads_to(item) == Kind::Directory;
            sort_by(items, &|a, b| is_directory(b).cmp(&is_directory(a)));
        }
    }
}

/// One copy of the sorting code serves every order.
fn sort_by(items: &mut [Item], compare: &dyn Fn(&Item, &Item) -> Ordering) {
    items.sort_by(compare);
}
