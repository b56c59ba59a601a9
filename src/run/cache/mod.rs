//! Keeps the outputs of a command's success under a key of its inputs, here and on a server.
//!
//! The cache only saves work. Whatever goes wrong with it ends in running the command.

mod entry;
mod key;
mod local;
mod neighbours;
mod restore;
mod save;
mod shared;
mod transcript;

pub use local::Local;
pub use restore::Hit;
pub use transcript::{Transcript, replay};

use super::Plan;
use super::inputs::{self, Digest, FileState, Files, Look, Scan, Scanner, Stop};
use super::stdin::{Stdin, Supply};
use crate::project::CacheConfig;
use crate::runtime::{ExecutionContext, ExecutionResult};
use crate::sys::fs::Umask;
use entry::Entry;
use neighbours::Neighbours;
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
    neighbours: Neighbours,
}

/// A command, with the means to find its files.
pub struct Job<'a> {
    pub plan: &'a Plan,
    /// The command's step.
    pub index: usize,
    pub context: &'a ExecutionContext,
    pub files: &'a Files,
    /// Whether its sources ran into its outputs.
    pub may_read_outputs: bool,
    pub scanner: &'a Scanner,
    pub stdin: &'a Stdin<'a>,
    pub stop: Stop,
}

impl Job<'_> {
    fn root(&self) -> &[u8] {
        inputs::bytes(&self.context.invowkfile.directory)
    }

    fn can_use(&self, entry: &Entry) -> bool {
        self.stdin.is_covered_by(self.index, entry.left_unread)
    }

    fn refusal(&self, path: &[u8], why: &str) -> io::Error {
        let path = inputs::relative(path, self.root());
        io::Error::other(format!("`{}` {why}", String::from_utf8_lossy(&path)))
    }
}

impl Cache {
    /// `None` where there is no place for it.
    pub fn new(config: &CacheConfig, plan: &Plan) -> Option<Self> {
        Some(Self {
            local: Local::of(config)?,
            shared: Shared::new(config),
            tools: Mutex::default(),
            umask: Umask::default().cleared(),
            neighbours: Neighbours::new(plan),
        })
    }

    pub fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    /// Asks no server, and changes nothing.
    pub fn has(&self, key: &Digest, job: &Job<'_>) -> bool {
        self.local.entry(key, false).is_some_and(|entry| job.can_use(&entry))
    }

    pub fn find(&self, key: &Digest, job: &Job<'_>) -> Option<Hit> {
        self.find_here(key, job, |_| true).or_else(|| self.fetch(key, job))
    }

    /// One that takes no server, and has nothing to print.
    pub fn find_silent(&self, key: &Digest, job: &Job<'_>) -> Option<Hit> {
        self.find_here(key, job, |entry| entry.transcript.is_none())
    }

    fn find_here(&self, key: &Digest, job: &Job<'_>, fits: fn(&Entry) -> bool) -> Option<Hit> {
        let entry =
            self.local.entry(key, true).filter(|entry| fits(entry) && job.can_use(entry))?;
        let paths = restore::paths_of(&entry, job)?;
        Hit::load(entry, paths, job, &self.local, |_| None)
    }

    fn fetch(&self, key: &Digest, job: &Job<'_>) -> Option<Hit> {
        let shared = self.shared.as_ref()?;
        let context = job.context;
        let (entry, encoded) =
            shared.entry(key, context).filter(|(entry, _)| job.can_use(entry))?;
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
        hit.restore(job, self, present)
    }

    /// The outputs as they lie on the disk, links as links. Fails if one of them, or of the files
    /// that are `coming`, is also another command's.
    fn own_outputs<'a>(
        &self,
        job: &Job<'_>,
        coming: impl Iterator<Item = &'a [u8]>,
    ) -> io::Result<Scan> {
        let mut scan = job.scanner.scan_keeping_links(&job.files.outputs, &job.stop);
        if let Some(error) = scan.error.take() {
            return Err(error);
        }
        let mut files: Vec<&[u8]> = scan
            .looks
            .iter()
            .filter(|look| look.is_covered && look.is_file())
            .map(|look| &look.path[..])
            .collect();
        coming.for_each(|path| files.push(path));
        if let Some((file, other)) =
            self.neighbours.contested(job.plan, job.index, files.into_iter())
        {
            let other = job.plan.steps[other].label();
            return Err(job.refusal(file, &format!("is also among the outputs of `{other}`")));
        }
        Ok(scan)
    }

    /// `before` is the outputs before the run.
    pub fn store(
        &self,
        key: &Digest,
        job: &Job<'_>,
        before: &[Look],
        transcript: Transcript,
        result: &ExecutionResult,
        left_unread: Supply,
    ) -> io::Result<()> {
        let too_long = || {
            io::Error::other(format!(
                "what it printed exceeds the limit of {} MiB",
                LARGEST_TRANSCRIPT >> 20
            ))
        };
        let transcript = transcript.finish(result).ok_or_else(too_long)?;
        let entry = Entry { left_unread, ..save::save(job, self, before, &transcript)? };
        let encoded = entry.encode(key);
        self.local.add_entry(key, &encoded, entry.blobs.iter().copied())?;
        if let Some(shared) = &self.shared {
            shared.upload(key, &entry, encoded, &self.local, job.context);
        }
        Ok(())
    }
}
