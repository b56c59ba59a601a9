//! The watched files as the last run saw or left them. Only a difference from that is a change.

use super::own_output::is_transcript;
use super::scope::Scope;
use crate::compact_sort::CompactSort;
use crate::run::fresh::Progress;
use crate::run::inputs::{self, FileState, Look, Moment, Sha256, Stop, stamp_of};
use std::collections::BTreeSet;

/// A larger file is not read: any write to it is a change.
const LARGEST_READ: u64 = 32 << 20;

#[derive(Default)]
pub struct Baseline {
    /// In the order of their paths.
    files: Vec<FileState>,
    /// The steps that may be writing their outputs.
    running: BTreeSet<usize>,
    /// A command's input was written to while it ran.
    was_disturbed: bool,
}

#[derive(Default, Clone, Copy)]
pub struct Changes {
    pub count: usize,
    /// How many of them the run itself may have caused.
    pub doubtful: usize,
}

impl Baseline {
    /// For a run that is about to start. The definitions stay as they were before they were loaded.
    pub fn restart(&mut self, scope: &Scope, looks: &[Look], stop: &Stop) {
        let mut files = self.states(looks.iter(), stop);
        for file in files.iter_mut().filter(|file| scope.definitions.covers(&file.path)) {
            if let Ok(index) = self.files.binary_search_by(|old| old.path.cmp(&file.path)) {
                file.clone_from(&self.files[index]);
            }
        }
        *self = Self { files, ..Self::default() };
    }

    /// What a command leaves in its outputs is no change.
    pub fn note(&mut self, scope: &Scope, index: usize, progress: Progress, stop: &Stop) {
        let outputs = scope.outputs(index);
        let Progress::Ended { was_disturbed } = progress else {
            self.running.insert(index);
            return;
        };
        self.running.remove(&index);
        self.was_disturbed |= was_disturbed;
        if !outputs.is_empty() {
            let looks = scope.scan_after(index, stop);
            let left = self.states(looks.iter().filter(|look| outputs.covers(&look.path)), stop);
            self.files.retain(|file| !outputs.covers(&file.path));
            self.files.extend(left);
            self.files.compact_sort_by(|one, other| one.path.cmp(&other.path));
        }
    }

    pub fn is_being_written(&self, scope: &Scope, path: &[u8]) -> bool {
        self.running.iter().any(|&index| scope.outputs(index).covers(path))
    }

    /// Compares, and with `accept` saying so, makes the present the baseline.
    pub fn compare(
        &mut self,
        scope: &Scope,
        looks: &[Look],
        stop: &Stop,
        accept: impl FnOnce(Changes) -> bool,
    ) -> Changes {
        let now = self.states(looks.iter(), stop);
        let mut changes = Changes::default();
        for (path, _) in inputs::difference(&self.files, &now, FileState::has_same_content) {
            if !self.is_being_written(scope, path) && !is_transcript(path) {
                changes.count += 1;
                changes.doubtful += usize::from(scope.is_only_output(path));
            }
        }
        if changes.count == 0 && self.was_disturbed {
            changes = Changes { count: 1, doubtful: 1 };
        }
        if accept(changes) {
            self.files = now;
            self.was_disturbed = false;
        }
        changes
    }

    fn states<'a>(&self, looks: impl Iterator<Item = &'a Look>, stop: &Stop) -> Vec<FileState> {
        let now = Moment::now();
        let state = |look: &Look| {
            let status = look.status?;
            let read =
                (status.size <= LARGEST_READ).then(|| FileState::of(look, &self.files, now, stop));
            read.and_then(Result::ok).or_else(|| {
                let stamp = stamp_of(&status);
                let content = Sha256::of(stamp);
                Some(FileState { path: look.path.clone(), stamp, is_settled: false, content })
            })
        };
        inputs::in_order(looks.filter(|look| look.is_file()))
            .into_iter()
            .filter_map(state)
            .collect()
    }
}
