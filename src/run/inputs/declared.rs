//! The `sources` and `outputs` of a whole graph, for a runtime that works on a copy of the project.

use super::{Files, Globs};
use crate::runtime::{ExecutionContext, GraphFiles};
use std::fmt;
use std::sync::OnceLock;

pub struct Declared {
    contexts: Vec<ExecutionContext>,
    /// Most runs copy nothing, and never ask.
    globs: OnceLock<Vec<Globs>>,
}

impl Declared {
    /// `None` if the commands declare no file.
    pub fn by<'a>(contexts: impl Iterator<Item = &'a ExecutionContext>) -> Option<Self> {
        let declares =
            |it: &&ExecutionContext| it.command.sources.len() + it.command.outputs.len() > 0;
        let contexts: Vec<_> = contexts.filter(declares).cloned().collect();
        (!contexts.is_empty()).then(|| Self { contexts, globs: OnceLock::new() })
    }

    /// A glob that is invalid fails its own command.
    fn globs(&self) -> &[Globs] {
        self.globs.get_or_init(|| {
            let files = self.contexts.iter().flat_map(Files::of);
            files.flat_map(|files| [files.sources, files.outputs]).collect()
        })
    }
}

impl GraphFiles for Declared {
    fn covers(&self, path: &[u8]) -> bool {
        self.globs().iter().any(|globs| globs.covers(path))
    }

    fn may_cover_inside(&self, directory: &[u8]) -> bool {
        self.globs().iter().any(|globs| globs.may_cover_inside(directory))
    }
}

impl fmt::Debug for Declared {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Declared").finish_non_exhaustive()
    }
}
