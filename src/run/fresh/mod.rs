//! Skips a command whose inputs and outputs are as at its last success.
//!
//! Every doubt, from a damaged record to an unreadable file, ends in running the command.

mod baselines;
mod cached;
mod calls;
mod claim;
mod forecast;
mod foundations;
mod needs;
mod record;
mod stat_cache;
mod store;
mod used;

pub use claim::{Observer, Progress};
pub use forecast::{Action, Forecast, forecast};

use super::cache::Cache;
use super::inputs::{self, Digest, FileState, Files, Look, Scan, Scanner, Sha256, Stop};
use super::rechecks::Rechecks;
use super::stdin::Stdin;
use super::{Plan, Runner};
use crate::error::Error;
use crate::runtime::{Cancel, ExecutionContext};
use crate::sys::{describe, dirs};
use baselines::Baselines;
use foundations::Foundations;
use needs::Needs;
use record::{Fingerprint, Record, Stored};
use std::io;
use std::sync::OnceLock;
use std::time::Instant;
use store::{RecordName, Store};
use used::UsedFiles;

pub enum Verdict {
    /// It has only needs.
    NothingToRun,
    Fresh,
    Stale(Stale),
}

pub struct Stale {
    /// Why the command runs.
    pub reason: String,
    /// What it was judged on. `None` where this run cannot be recorded.
    start: Option<Box<Start>>,
    /// Its timeout, if that passed while it was being judged.
    missed_deadline: Option<Instant>,
}

struct Start {
    index: usize,
    record: Record,
    name: RecordName,
    files: Files,
    /// Whether the scan of its sources ran into its outputs.
    may_read_outputs: bool,
    /// Its sources that name one file, which is absent.
    absent: Vec<String>,
    /// The record's file, which another process may replace before our turn comes.
    stored: Vec<u8>,
    /// [`Needs::revision`] before it was judged.
    revision: u64,
}

/// Why a command can be neither skipped nor recorded.
type Doubt = String;

/// Judges the steps of one run of a plan, each after its needs.
pub struct Freshness<'a> {
    plan: &'a Plan,
    runner: &'a Runner<'a>,
    stdin: &'a Stdin<'a>,
    /// Write nothing.
    is_dry: bool,
    cancel: Cancel,
    observer: Option<Observer<'a>>,
    /// `None` where records cannot be kept.
    store: OnceLock<Option<Store>>,
    scanner: Scanner,
    needs: Needs,
    used: UsedFiles,
    baselines: Baselines,
    foundations: Foundations,
    cache: OnceLock<Result<Option<Cache>, Error>>,
}

impl<'a> Freshness<'a> {
    /// `cancel` stops the reading of files.
    pub fn new(
        runner: &'a Runner<'a>,
        plan: &'a Plan,
        stdin: &'a Stdin<'a>,
        cancel: Cancel,
    ) -> Self {
        Self {
            plan,
            runner,
            stdin,
            is_dry: false,
            cancel,
            observer: None,
            store: OnceLock::new(),
            scanner: Scanner::default(),
            needs: Needs::new(plan),
            used: UsedFiles::default(),
            baselines: Baselines::default(),
            foundations: Foundations::default(),
            cache: OnceLock::new(),
        }
    }

    pub fn observed_by(self, observer: Option<Observer<'a>>) -> Self {
        Self { observer, ..self }
    }

    pub fn rechecking(self, rechecks: &Rechecks) -> Self {
        let foundations = Foundations::new(&self.plan.steps, rechecks);
        let steps = rechecks.candidates().chain(foundations.all_with_files(&self.plan.steps));
        Self { baselines: Baselines::new(steps), foundations, ..self }
    }

    pub fn judge(&self, index: usize) -> Verdict {
        self.gather_needs(index);
        let Some(context) = self.plan.steps[index].context.as_deref() else {
            return Verdict::NothingToRun;
        };
        let stale = |reason, missed_deadline| {
            Verdict::Stale(Stale { reason, start: None, missed_deadline })
        };
        if context.command.service.is_some() {
            return stale("it is a service".into(), None);
        }
        if context.command.sources.is_empty() {
            return stale("it has no sources".into(), None);
        }
        let stop = self.stop(context);
        self.compare(index, context, &stop)
            .unwrap_or_else(|reason| stale(reason, stop.deadline.filter(|_| stop.is_late())))
    }

    fn compare(
        &self,
        index: usize,
        context: &ExecutionContext,
        stop: &Stop,
    ) -> Result<Verdict, Doubt> {
        let store = self.store().ok_or("there is no cache to keep its record in")?;
        let revision = self.needs.revision();
        let fingerprint = self.fingerprint(index, context)?;
        let name = store.name(context).map_err(|error| error.to_string())?;
        let bytes = store.read(&name);
        let is_forced = self.is_forced(context);
        let stored = Stored::open(&bytes);
        let holds = |last: &Stored| {
            last.fingerprint == fingerprint
                && stat_cache::holds(last.stat_cache)
                && self.stdin.is_covered_by(index, last.left_unread)
        };
        if !is_forced && stored.as_ref().is_some_and(holds) {
            self.leave_for_dependants(index, || stored?.whole());
            return Ok(Verdict::Fresh);
        }
        let last = stored.and_then(Stored::whole);
        let files = Files::of(context).map_err(|error| error.to_string())?;
        let sources = files.scan_sources(&self.scanner, stop);
        let mut now = Record { fingerprint, ..Record::default() };
        now.sources =
            source_states(&sources, last.as_ref().map_or(&[], |last| &last.sources), stop)?;
        if sources.unmatched.len() == files.sources.len() && !sources.has_skipped {
            return Err("no file matches its sources".into());
        }
        let may_read_outputs = sources.has_skipped;
        let is_name = |glob: &&String| !may_read_outputs && !glob.contains(['*', '?', '{']);
        let absent = sources.unmatched.iter().filter(is_name).cloned().collect();
        let reason = match &last {
            _ if is_forced => "it is forced".into(),
            None => "it has no recorded success".into(),
            Some(last) => {
                let outputs = files.scan_outputs(&self.scanner, stop);
                now.outputs = output_states(&outputs, &last.outputs, stop)?;
                let missing =
                    outputs.unmatched.first().map(|glob| format!("output `{glob}` is missing"));
                let may_read = || {
                    let is_covered = self.stdin.is_covered_by(index, last.left_unread);
                    (!is_covered).then(|| "it may read stdin, which its last run lacked".into())
                };
                let changed = missing.or_else(|| change(context, last, &now));
                let Some(reason) = changed.or_else(may_read) else {
                    now.left_unread = last.left_unread;
                    // New stamps save reading the files and directories again.
                    now.stat_cache = stat_cache::of(&[sources, outputs]);
                    if now != *last && !self.is_dry {
                        store.refresh(&name, &bytes, &now.to_bytes());
                    }
                    self.leave_for_dependants(index, || Some(now));
                    return Ok(Verdict::Fresh);
                };
                reason
            }
        };
        let start = Start {
            index,
            record: now,
            name,
            files,
            may_read_outputs,
            absent,
            stored: bytes.clone(),
            revision,
        };
        Ok(Verdict::Stale(Stale { reason, start: Some(start.into()), missed_deadline: None }))
    }

    fn fingerprint(&self, index: usize, context: &ExecutionContext) -> Result<Fingerprint, Doubt> {
        Ok(Fingerprint {
            definition: self.definition(context)?,
            runtime: self.runtime_fingerprint(context),
            needs: self.digest_of_needs(index)?,
            calls: self.digest_of_calls(context)?,
        })
    }

    /// A fetched module's script may use any of the module's files, so its locked content counts.
    /// Only the commit stands for its links and modes.
    fn definition(&self, context: &ExecutionContext) -> Result<Digest, Doubt> {
        let definition = inputs::definition(context).map_err(|error| error.to_string())?;
        let locked = self.runner.project.locked(&context.invowkfile);
        Ok(match locked {
            Some(entry) => Sha256::of((definition, &entry.content_hash, &entry.git_commit)),
            None => definition,
        })
    }

    fn runtime_fingerprint(&self, context: &ExecutionContext) -> Option<Digest> {
        let bytes =
            self.runner.registry.get_for_context(context).ok()?.fingerprint(context).ok()?;
        Some(if bytes.is_empty() { Digest::default() } else { Sha256::of_bytes(&bytes) })
    }

    fn is_forced(&self, context: &ExecutionContext) -> bool {
        self.runner.force || context.force_rebuild
    }

    fn stop(&self, context: &ExecutionContext) -> Stop {
        Stop { cancel: self.cancel.clone(), deadline: context.effective_deadline() }
    }

    fn store(&self) -> Option<&Store> {
        let open = |home| Store::open(home, self.plan, !self.is_dry);
        let in_cache = || open(self.cache_config().ok()?.directory?);
        let find = || dirs::cache().and_then(|cache| open(cache.join("ivk"))).or_else(in_cache);
        self.store.get_or_init(find).as_ref()
    }
}

fn source_states(scan: &Scan, known: &[FileState], stop: &Stop) -> Result<Vec<FileState>, Doubt> {
    states(scan, &Look::is_file, known, stop)
}

/// An empty directory is an output too.
fn output_states(scan: &Scan, known: &[FileState], stop: &Stop) -> Result<Vec<FileState>, Doubt> {
    states(scan, &|look| look.is_covered, known, stop)
}

fn states(
    scan: &Scan,
    counts: &dyn Fn(&Look) -> bool,
    known: &[FileState],
    stop: &Stop,
) -> Result<Vec<FileState>, Doubt> {
    let unreadable =
        |error: &io::Error| format!("one of its files cannot be read: {}", describe(error));
    if let Some(error) = &scan.error {
        return Err(unreadable(error));
    }
    let looks = scan.looks.iter().filter(|look| counts(look));
    inputs::states(looks, known, stop).map_err(|error| unreadable(&error))
}

fn change(context: &ExecutionContext, last: &Record, now: &Record) -> Option<String> {
    if last.fingerprint.definition != now.fingerprint.definition {
        return Some("its script, settings, arguments or environment changed".into());
    }
    if last.fingerprint.runtime != now.fingerprint.runtime {
        return Some("its runtime or image changed".into());
    }
    let first = |role, before, after| {
        let (path, what) = inputs::difference(before, after, FileState::has_same_content).next()?;
        let workdir = context.effective_workdir();
        let path = inputs::relative(path, inputs::bytes(&workdir));
        Some(format!("{role} `{}` {what}", String::from_utf8_lossy(&path)))
    };
    let needs_changed = last.fingerprint.needs != now.fingerprint.needs;
    let calls_changed = last.fingerprint.calls != now.fingerprint.calls;
    first("source", &last.sources, &now.sources)
        .or_else(|| first("output", &last.outputs, &now.outputs))
        .or_else(|| needs_changed.then(|| "what its needs make has changed".into()))
        .or_else(|| calls_changed.then(|| "a command that it calls has changed".into()))
}
