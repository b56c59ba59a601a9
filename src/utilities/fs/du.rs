//! `du`.

use super::report::{Explain, Report};
use super::units::Unit;
use super::walk::{Links, Node, Visitor, Walk};
use crate::shell::pattern::{self, Pattern};
use crate::sys::fs::{Errno, Kind, trim_slashes};
use crate::sys::lock;
use crate::utilities::options::{invalid, number, usage};
use crate::utilities::{Job, Result};
use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SYNTAX: &str = "a|all s|summarize c|total d|max-depth= h|human-readable si k m b|bytes \
    B|block-size= apparent-size x|one-file-system L|dereference H|D|dereference-args \
    P|no-dereference l|count-links 0|null exclude=";

struct Usage<'a> {
    unit: Unit<'a>,
    is_apparent: bool,
    follows_links: bool,
    lists_files: bool,
    max_depth: usize,
    line_end: u8,
    exclusions: Vec<Pattern>,
    /// What has been counted of the files that may be met again. `None` counts each meeting.
    seen: Option<Mutex<HashSet<(u64, u64)>>>,
    /// Operands or links may lead to the same file, even one with a single name.
    all_may_recur: bool,
    /// The operand's, under `-x`.
    device: Option<u64>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    let depth = args.value("d").map(|word| number(word).ok_or_else(|| invalid("depth", word)));
    let max_depth = match (args.has("s"), depth.transpose()?) {
        (true, None | Some(0)) if !args.has("a") => 0,
        (true, _) => return Err(usage("-s excludes -a and -d")),
        (false, depth) => depth.unwrap_or(usize::MAX),
    };
    let links = match args.last_of(&["L", "H", "P"]) {
        Some("L") => Links::Always,
        Some("H") => Links::Operands,
        _ => Links::Never,
    };
    let options = pattern::Options { utf8: job.is_utf8()?, ..Default::default() };
    let mut counter = Usage {
        unit: Unit::chosen(job, &args, "DU_BLOCK_SIZE")?,
        is_apparent: args.has("b") || args.has("apparent-size"),
        follows_links: links == Links::Always,
        lists_files: args.has("a"),
        max_depth,
        line_end: if args.has("0") { 0 } else { b'\n' },
        exclusions: args.values("exclude").map(|text| Pattern::new(text, options)).collect(),
        seen: (!args.has("l")).then(Mutex::default),
        all_may_recur: args.operands.len() > 1 || links == Links::Always,
        device: None,
    };
    let total = AtomicU64::new(0);
    let operands: &[&[u8]] = if args.operands.is_empty() { &[b"."] } else { &args.operands };
    job.each_operand(operands, |job, path| {
        // One final slash is kept.
        let path = &path[..path.len().min(trim_slashes(path).len() + 1)];
        let root = Node::operand(job.files, path, links).cannot("access", path)?;
        counter.device = args.has("x").then_some(root.status()?.device);
        // Which directory a hard link counts for hangs on the order, but the sum does not.
        Walk { links, ..Walk::default() }.run_shared(job, &root, &total, &counter, max_depth > 0)
    })?;
    if args.has("c") {
        counter.print(total.into_inner(), b"total", &mut Report::Direct(job))?;
    }
    Ok(())
}

impl Usage<'_> {
    fn print(&self, bytes: u64, path: &[u8], report: &mut Report<'_, '_>) -> Result {
        report.print(&[self.unit.spell(bytes).as_bytes(), b"\t", path, &[self.line_end]])
    }

    /// A pattern may match from the start of any segment.
    fn excludes(&self, path: &[u8]) -> bool {
        self.exclusions.iter().any(|pattern| {
            let mut tails = memchr::memchr_iter(b'/', path).map(|slash| &path[slash + 1..]);
            pattern.matches(path) || tails.any(|tail| pattern.matches(tail))
        })
    }
}

impl Visitor for Usage<'_> {
    /// The bytes so far.
    type Inside = AtomicU64;

    fn visit(
        &self,
        node: &Node<'_>,
        outer: &AtomicU64,
        report: &mut Report<'_, '_>,
    ) -> Result<Option<AtomicU64>> {
        if self.excludes(node.path) {
            return Ok(None);
        }
        if self.follows_links && node.kind == Kind::Symlink {
            return Err(Errno::NOENT.into()).cannot("access", node.path);
        }
        let status = node.status()?;
        let may_recur = self.all_may_recur || (status.links > 1 && !node.is_directory());
        let seen = self.seen.as_ref().filter(|_| may_recur);
        if self.device.is_some_and(|device| device != status.device)
            || seen.is_some_and(|seen| !lock(seen).insert(status.identity()))
        {
            return Ok(None);
        }
        let bytes = if self.is_apparent { status.size } else { status.blocks * 512 };
        if node.is_directory() {
            return Ok(Some(bytes.into()));
        }
        outer.fetch_add(bytes, Relaxed);
        if node.depth == 0 || (self.lists_files && node.depth <= self.max_depth) {
            self.print(bytes, node.path, report)?;
        }
        Ok(None)
    }

    fn leave(
        &self,
        node: &Node<'_>,
        inside: &AtomicU64,
        outer: &AtomicU64,
        report: &mut Report<'_, '_>,
    ) -> Result {
        let bytes = inside.load(Relaxed);
        outer.fetch_add(bytes, Relaxed);
        if node.depth <= self.max_depth { self.print(bytes, node.path, report) } else { Ok(()) }
    }
}
