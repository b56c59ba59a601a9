//! Which sub-projects depend on which, and so what `@^ name` means.

use super::{CommandId, Project};
use crate::error::{Error, Result};
use crate::project::{Command, Invowkfile, Step};
use std::collections::BTreeSet;
use std::path::Path;

impl Project {
    /// The command of each project that the file uses. One that lacks it stands for those that it
    /// uses itself.
    pub(super) fn find_in_used(&self, from: &Invowkfile, name: &str) -> Result<Vec<CommandId>> {
        if from.depth() == 0 && from.uses.is_empty() {
            return Err(Error::new(format!(
                "`@^ {name}` means nothing here: the root has no `uses`"
            ))
            .hint(format!("for every sub-project, write `@* {name}`")));
        }
        let found: Vec<_> = self.reach_used(from, name).into_iter().filter_map(|it| it.1).collect();
        // A project may well use none that has the command, but a name that none has is a slip.
        if found.is_empty()
            && from.index_of(name).filter(|_| from.depth() > 0).is_none()
            && self.find_in_projects(name).next().is_none()
        {
            return Err(self.not_in_projects(name));
        }
        Ok(found)
    }

    /// Each project that `@^ name` comes to, with its command of that name.
    fn reach_used(&self, from: &Invowkfile, name: &str) -> Vec<(usize, Option<CommandId>)> {
        let mut reached = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending: Vec<_> = from.uses.iter().rev().collect();
        while let Some(used) = pending.pop() {
            let Some(&source) = self.projects.get(used).filter(|&&it| seen.insert(it)) else {
                continue;
            };
            let found = self.find_in(source, name);
            if found.is_none() {
                pending.extend(self.sources[source].uses.iter().rev());
            }
            reached.push((source, found));
        }
        reached
    }

    /// The directories of the projects that the command's `@^` entries come to, and where no command
    /// says which files matter.
    pub(crate) fn used_as_a_whole(&self, from: &Invowkfile, command: &Command) -> BTreeSet<&Path> {
        let calls = command.needs.iter().chain(&command.steps);
        let names = calls.filter_map(|call| call.cmd.strip_prefix("@^ "));
        names
            .flat_map(|name| self.reach_used(from, name))
            .filter(|(_, found)| !found.is_some_and(|id| self.command(id).has_files()))
            .map(|(source, _)| self.sources[source].directory.as_path())
            .collect()
    }

    pub(super) fn faults_of_uses(&self) -> Vec<Error> {
        let mut faults = Vec::new();
        for file in &self.sources {
            for (position, name) in file.uses.iter().enumerate() {
                let error = if file.is_module {
                    Error::new("a module cannot have `uses`")
                } else if !self.projects.contains_key(name) {
                    Error::new(format!("`uses` names `{name}`, which is no sub-project"))
                        .suggest(name, self.projects.keys().map(String::as_str))
                } else {
                    continue;
                };
                faults.push(at_entry(file, position, error));
            }
        }
        if faults.is_empty() && self.sources.iter().any(|file| !file.uses.is_empty()) {
            faults.extend(self.cycle_of_uses());
        }
        faults
    }

    fn cycle_of_uses(&self) -> Option<Error> {
        let mut is_entered = vec![false; self.sources.len()];
        let mut is_left = is_entered.clone();
        for &start in self.projects.values() {
            // Each project with the position in its `uses` that is looked at next.
            let mut path = vec![(start, 0)];
            while let Some(&(source, position)) = path.last() {
                let file = &self.sources[source];
                is_entered[source] = true;
                let Some(used) = file.uses.get(position).map(|name| self.projects[name]) else {
                    is_left[source] = true;
                    path.pop();
                    continue;
                };
                if is_left[used] {
                    path.last_mut()?.1 += 1;
                } else if is_entered[used] {
                    let ring = path.iter().map(|it| it.0).skip_while(|&it| it != used);
                    let names: Vec<_> =
                        ring.chain([used]).map(|it| self.sources[it].source.as_str()).collect();
                    let error = Error::new(format!("`uses` form a cycle: {}", names.join(" -> ")));
                    return Some(at_entry(file, position, error));
                } else {
                    path.push((used, 0));
                }
            }
        }
        None
    }
}

fn at_entry(file: &Invowkfile, position: usize, error: Error) -> Error {
    file.at_root(&[Step::Field("uses"), Step::Item(position)], error)
}
