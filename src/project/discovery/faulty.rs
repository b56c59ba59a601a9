//! Modules that were left out for a fault. Each keeps its id and its commands' names, so that
//! nothing else runs in their place.

use std::fs::File;
use std::path::Path;

use super::Project;
use crate::error::{Error, Result};
use crate::project::Invowkfile;
use crate::project::invowkfile::INVOWKFILE;
use crate::project::module::SUFFIX;

/// How much of an invalid invowkfile is searched for names.
const SEARCH_LIMIT: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub(super) struct Faulty {
    source_id: String,
    /// `None` where there is no copy to tell.
    names: Option<Vec<String>>,
    fault: Error,
}

impl Faulty {
    fn error(&self, message: String, hint: &str) -> Error {
        let error = Error::new(message).hint(hint);
        Error::all([self.fault.clone(), error.clone()]).err().unwrap_or(error)
    }
}

impl Project {
    /// Notes that the latest diagnostic has left out this module, unless its id is another's.
    pub(super) fn keep_faulty(&mut self, source_id: &str, directory: &Path) {
        if let Some(diagnostic) = self.diagnostics.last() {
            self.keep_with_fault(source_id, Some(directory), diagnostic.error.clone());
        }
    }

    pub(super) fn keep_with_fault(&mut self, source_id: &str, copy: Option<&Path>, fault: Error) {
        if self.member(source_id).is_none() && self.faulty_source(source_id).is_none() {
            let names = copy.map(|copy| names_in(&copy.join(INVOWKFILE)));
            self.faulty.push(Faulty { source_id: source_id.into(), names, fault });
        }
    }

    fn faulty_source(&self, source_id: &str) -> Option<&Faulty> {
        self.faulty.iter().find(|faulty| faulty.source_id == source_id)
    }

    /// Fails, with its fault, if this names a module that was left out.
    pub(crate) fn check_source(&self, name: &str) -> Result<()> {
        let Some(faulty) = self.faulty_source(name.strip_suffix(SUFFIX).unwrap_or(name)) else {
            return Ok(());
        };
        let message = format!("the module `{}` is left out for that fault", faulty.source_id);
        Err(faulty.error(message, "`ivk validate` lists every fault"))
    }

    /// Fails, with its fault, if a module that was left out has a command of this name.
    pub(crate) fn check_name(&self, name: &str) -> Result<()> {
        let is_it = |own: &String| own.split_ascii_whitespace().eq(name.split(' '));
        let has_it = |faulty: &&Faulty| faulty.names.iter().flatten().any(is_it);
        let Some(faulty) = self.faulty.iter().find(has_it) else {
            return self.check_is_no_stand_in(name);
        };
        let id = &faulty.source_id;
        let message =
            format!("`{name}` belongs to the module `{id}`, which is left out for that fault");
        Err(faulty.error(message, "mend the module, or name another source: `ivk cmd @SOURCE …`"))
    }

    /// A module that the project lacks may have any name. The project's other commands were
    /// written beside it, but one from elsewhere on this machine could run in its place.
    fn check_is_no_stand_in(&self, name: &str) -> Result<()> {
        if let Some(faulty) = self.faulty[..self.own_faulty].iter().find(|it| it.names.is_none())
            && let Some(other) = self.find(name).find(|id| id.source >= self.own_sources)
        {
            let (id, other) = (&faulty.source_id, &self.sources[other.source].source);
            let message = format!("`{name}` may belong to the module `{id}`, which is missing");
            let hint = format!("for the one in `{other}`, run `ivk cmd @{other} {name}`");
            return Err(faulty.error(message, &hint));
        }
        Ok(())
    }
}

fn names_in(path: &Path) -> Vec<String> {
    if !path.is_file() {
        return Vec::new();
    }
    if let Ok(file) = Invowkfile::read(path, true) {
        return file.names().map(String::from).collect();
    }
    let text = File::open(path).and_then(|file| crate::sys::read_within(file, SEARCH_LIMIT));
    written_names(&String::from_utf8_lossy(&text.unwrap_or_default()))
}

/// Each `name: "…"` of a text that does not load. Flags, arguments and runtimes are in a list
/// within the list of commands, which tells them apart as long as the brackets match.
fn written_names(text: &str) -> Vec<String> {
    let opened =
        |text: &str| text.matches('[').count() as isize - text.matches(']').count() as isize;
    let is_balanced = opened(text) == 0;
    let mut names = Vec::new();
    let mut depth = 0;
    let mut counted = 0;
    for (at, key) in text.match_indices("name") {
        depth += opened(&text[counted..at]);
        counted = at;
        let value = text[at + key.len()..].trim_start_matches('"').trim_start().strip_prefix(':');
        let name = value.and_then(|value| value.trim_start().strip_prefix('"')?.split_once('"'));
        names.extend(name.filter(|_| depth <= 1 || !is_balanced).map(|(name, _)| name.to_owned()));
    }
    names
}

#[cfg(test)]
mod tests {
    use super::written_names;

    #[test]
    fn names_are_found_in_a_text_that_does_not_load() {
        let text = r#"cmds: [{name: "a", flags: [{name: "f"}] !}, {"name" : "rename b"}]"#;
        assert_eq!(written_names(text), ["a", "rename b"]);
        assert_eq!(written_names(r#"cmds: [{name: "a", needs: [}, {name: "b"}]"#), ["a", "b"]);
    }
}
