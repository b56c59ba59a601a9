//! Keeps the outputs of a command's success under a key of its inputs, here and on a server.
//!
//! The cache only saves work. Whatever goes wrong with it ends in running the command.

mod entry;
mod key;
mod local;
mod restore;
mod save;
mod shared;
mod transcript;

pub use local::Local;
pub use restore::Hit;
pub use transcript::{Transcript, replay};

use super::inputs::{self, Digest, FileState, Files, Look, Scanner, Stop};
use crate::project::CacheConfig;
use crate::runtime::{ExecutionContext, ExecutionResult};
use crate::sys::fs::Umask;
use shared::Shared;
use std::io;
use std::sync::Mutex;
use transcript::LARGEST_TRANSCRIPT;

/// Serves one run of a plan.
pub struct Cache {
    local: Local,
    shared: Option<Shared>,
    /// The programs that have been read for keys, in the order of their paths.
    tools: Mutex<Vec<FileState>>,
    umask: Umask,
}

/// A command, with the means to find its files.
pub struct Job<'a> {
    pub context: &'a ExecutionContext,
    pub files: &'a Files,
    /// Whether its sources ran into its outputs.
    pub may_read_outputs: bool,
    pub scanner: &'a Scanner,
    pub stop: Stop,
}

impl Job<'_> {
    fn root(&self) -> &[u8] {
        inputs::bytes(&self.context.invowkfile.directory)
    }
}

impl Cache {
    /// `None` where there is no place for it.
    pub fn new(config: &CacheConfig) -> Option<Self> {
        Some(Self {
            local: Local::of(config)?,
            shared: Shared::new(config),
            tools: Mutex::default(),
            umask: Umask::default().cleared(),
        })
    }

    pub fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    /// Asks no server, and changes nothing.
    pub fn has(&self, key: &Digest) -> bool {
        self.local.entry(key, false).is_some()
    }

    pub fn find(&self, key: &Digest, job: &Job<'_>) -> Option<Hit> {
        self.find_here(key, job).or_else(|| self.fetch(key, job))
    }

    fn find_here(&self, key: &Digest, job: &Job<'_>) -> Option<Hit> {
        let entry = self.local.entry(key, true)?;
        let paths = restore::paths_of(&entry, job)?;
        Hit::load(entry, paths, job, &self.local, |_| None)
    }

    fn fetch(&self, key: &Digest, job: &Job<'_>) -> Option<Hit> {
        let shared = self.shared.as_ref()?;
        let context = job.context;
        let (entry, encoded) = shared.entry(key, context)?;
        let is_printable = entry
            .transcript
            .is_none_or(|index| entry.blobs[index].size <= LARGEST_TRANSCRIPT as u64);
        let paths = restore::paths_of(&entry, job)
            .filter(|_| is_printable)
            .or_else(|| shared.warn_of_damage(context))?;
        if entry.size() > self.local.limit {
            return None;
        }
        let mut added = Vec::new();
        let hit = Hit::load(entry, paths, job, &self.local, |blob| {
            shared.download(*blob, &self.local, context).map(|()| added.push(*blob))
        });
        // Also for half of it, so that the blobs are counted, and dropped in their turn.
        let _ = self.local.add_entry(key, &encoded, added.into_iter());
        hit
    }

    /// See [`Hit::restore`].
    pub fn restore(
        &self,
        hit: &Hit,
        job: &Job<'_>,
        present: &[FileState],
    ) -> io::Result<Option<Vec<FileState>>> {
        hit.restore(job, &self.local, &self.umask, present)
    }

    /// `before` is the outputs before the run.
    pub fn store(
        &self,
        key: &Digest,
        job: &Job<'_>,
        before: &[Look],
        transcript: Transcript,
        result: &ExecutionResult,
    ) -> io::Result<()> {
        let too_long = || {
            io::Error::other(format!(
                "what it printed exceeds the limit of {} MiB",
                LARGEST_TRANSCRIPT >> 20
            ))
        };
        let transcript = transcript.finish(result).ok_or_else(too_long)?;
        let entry = save::save(job, &self.local, before, &transcript)?;
        let encoded = entry.encode(key);
        self.local.add_entry(key, &encoded, entry.blobs.iter().copied())?;
        if let Some(shared) = &self.shared {
            shared.upload(key, &entry, encoded, &self.local, job.context);
        }
        Ok(())
    }
}
