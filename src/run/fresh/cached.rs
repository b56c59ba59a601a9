//! A stale command with `cache: true` is restored if it can be, and stored after it has run.

use super::claim::{Claim, Progress};
use super::record::{Fingerprint, Record};
use super::{Freshness, Stale, Start, output_states};
use crate::error::{Context, Result};
use crate::project::{CacheConfig, Script};
use crate::run::cache::{Cache, Hit, Job, Transcript, replay};
use crate::run::inputs::{self, Digest, Look, Sha256, Stop};
use crate::run::stdin::Supply;
use crate::runtime::{ExecutionContext, ExecutionResult, Input, IoContext};
use crate::sys::describe;
use std::io;
use std::time::Instant;

/// What storing needs to know from before the run.
pub struct Recording {
    surroundings: Digest,
    outputs: Vec<Look>,
    transcript: Transcript,
}

impl Freshness<'_> {
    pub(super) fn cache_config(&self) -> Result<CacheConfig> {
        let configured = || self.runner.project.config.cache.clone().with_environment();
        self.runner.cache.clone().map_or_else(configured, Ok)
    }

    fn cache(&self) -> Result<Option<&Cache>> {
        let open = || self.cache_config().map(|config| Cache::new(&config, self.plan));
        self.cache.get_or_init(open).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// Only signals stop the cache's work: the command's timeout is for its script.
    fn job<'a>(&'a self, context: &'a ExecutionContext, start: &'a Start) -> Job<'a> {
        Job {
            plan: self.plan,
            index: start.index,
            context,
            files: &start.files,
            may_read_outputs: start.may_read_outputs,
            scanner: &self.scanner,
            stdin: self.stdin,
            stop: self.stop_on_signal(),
        }
    }

    /// Restores a command that printed nothing, if that needs no waiting. It then takes no turn
    /// and no pipes, which cost more than a few files do. Gives back what it could not restore.
    pub fn restore_at_once(&self, index: usize, stale: Stale) -> Option<Stale> {
        let restore = || {
            let context = self.plan.steps[index].context.as_deref()?;
            let command = &context.command;
            if !command.cache || command.skip_if.is_some() || self.is_forced(context) {
                return None;
            }
            let start = stale.start.as_deref()?;
            let cache = self.cache().ok()??;
            let claim = self.claim_if_free(index, context, start)?;
            let job = self.job(context, start);
            let key =
                key(context, &start.record.fingerprint, start, &cache.surroundings(&job).ok()?)?;
            claim.apply(cache, &cache.find_silent(&key, &job)?, &job, start).ok()
        };
        restore().is_none().then_some(stale)
    }

    /// For the dry run: whether the local cache has the command, and whether there is a shared one.
    pub(super) fn peek(&self, context: &ExecutionContext, start: &Start) -> Option<(bool, bool)> {
        let cache = self.cache().ok()??;
        let job = self.job(context, start);
        let surroundings = cache.surroundings(&job).ok()?;
        let key = key(context, &start.record.fingerprint, start, &surroundings)?;
        Some((cache.has(&key, &job), cache.is_shared()))
    }
}

impl Claim<'_> {
    /// Gives the result if the cache had one. Otherwise the context is set to keep what the script
    /// prints.
    pub fn restore(&mut self, context: &mut ExecutionContext) -> Result<Option<ExecutionResult>> {
        let freshness = self.freshness;
        if !context.command.cache {
            return Ok(None);
        }
        let Some(cache) = freshness.cache()? else { return Ok(None) };
        let is_forced = freshness.is_forced(context);
        if let Some(start) = &mut self.start
            && start.record.fingerprint.runtime.is_none()
            && !is_forced
        {
            start.record.fingerprint.runtime = prepare_runtime(freshness, context);
        }
        let time_left = context.deadline.map(|at| at.saturating_duration_since(Instant::now()));
        let Some(start) = self.start.as_deref() else { return Ok(None) };
        let job = freshness.job(context, start);
        let surroundings = match cache.surroundings(&job) {
            Ok(surroundings) => surroundings,
            Err(error) => return Ok(warn(context, "cannot be cached", &error)),
        };
        let key = key(context, &start.record.fingerprint, start, &surroundings);
        if let Some(hit) = key.filter(|_| !is_forced).and_then(|key| cache.find(&key, &job)) {
            let is_captured = freshness.runner.is_capturing();
            let streams = if is_captured { &IoContext::capture() } else { &context.io };
            return match self.apply(cache, &hit, &job, start) {
                Ok(()) => replay(hit.transcript(), streams, &freshness.stop(context))
                    .map(Some)
                    .context(|| format!("cannot print the output of `{}`", context.command.name)),
                // The script now runs among other outputs than the key saw, so nothing is stored.
                Err(error) => Ok(warn(context, "cannot be restored", &error)),
            };
        }
        let outputs = start.files.scan_outputs(job.scanner, &job.stop).looks;
        let transcript = Transcript::default();
        context.deadline = time_left.map(|left| Instant::now() + left);
        let stop = Stop { cancel: context.cancel.clone(), deadline: context.deadline };
        context.io = transcript.tee(&context.io, &stop);
        self.recording = Some(Recording { surroundings, outputs, transcript });
        Ok(None)
    }

    fn apply(&self, cache: &Cache, hit: &Hit, job: &Job<'_>, start: &Start) -> io::Result<()> {
        self.begin();
        let restored = cache.restore(hit, job, &start.record.outputs);
        job.scanner.forget();
        job.context.env_cache.advance();
        let read =
            || output_states(&job.files.scan_outputs(job.scanner, &job.stop), &[], &job.stop).ok();
        if let Some(outputs) = restored?.or_else(read) {
            if let Ok(runtime) = self.freshness.runner.registry.get_for_context(job.context) {
                let paths: Vec<_> = outputs.iter().map(|it| inputs::as_path(&it.path)).collect();
                runtime.outputs_restored(job.context, &paths);
            }
            let record = Record {
                fingerprint: start.record.fingerprint,
                left_unread: hit.left_unread(),
                stat_cache: Vec::new(),
                sources: start.record.sources.clone(),
                outputs,
            };
            self.keep(start, record);
        }
        self.freshness.tell(self.index, Progress::Ended { was_disturbed: false });
        Ok(())
    }

    /// Call after a success during which no input was written to.
    pub(super) fn store(
        &mut self,
        context: &ExecutionContext,
        start: &Start,
        fingerprint: &Fingerprint,
        result: &ExecutionResult,
        left_unread: Supply,
    ) {
        if let Some(Recording { surroundings, outputs, transcript }) = self.recording.take()
            && let Ok(Some(cache)) = self.freshness.cache()
            && let Some(key) = key(context, fingerprint, start, &surroundings)
            && let Err(error) = cache.store(
                &key,
                &self.freshness.job(context, start),
                &outputs,
                transcript,
                result,
                left_unread,
            )
        {
            warn::<()>(context, "cannot be cached", &error);
        }
    }
}

/// `None` while the runtime has no fingerprint.
fn key(
    context: &ExecutionContext,
    fingerprint: &Fingerprint,
    start: &Start,
    surroundings: &Digest,
) -> Option<Digest> {
    let sources = inputs::portable_digest(
        &start.record.sources,
        inputs::bytes(&context.invowkfile.directory),
    );
    fingerprint.runtime.map(|_| Sha256::of((fingerprint, sources, surroundings)))
}

/// Runs an empty script, for which a new machine pulls the image whose id the key needs. If that
/// fails, so will the command's own, and say why.
fn prepare_runtime(freshness: &Freshness<'_>, context: &ExecutionContext) -> Option<Digest> {
    let mut empty = context.with_script(Script::inline(":"));
    empty.probe = true;
    empty.args.clear();
    empty.io.stdin = Input::Empty;
    freshness.runner.registry.execute(&empty).ok()?;
    freshness.runtime_fingerprint(context)
}

fn warn<T>(context: &ExecutionContext, what: &str, error: &io::Error) -> Option<T> {
    if !context.cancel.is_cancelled() {
        context.warn(format_args!("`{}` {what}: {}", context.command.name, describe(error)));
    }
    None
}
