//! What the commands of one run have read for their environments, so that they all see the same.

use super::{Environment, dotenv};
use crate::error::{Context, Error, Result};
use crate::project::Script;
use crate::runtime::Cancel;
use crate::runtime::interruptible::interruptible;
use crate::sys::{lock, read_file_within};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

type Variables = Arc<[(OsString, OsString)]>;

/// Clones share one state. The default keeps nothing, for a command that is run on its own.
#[derive(Debug, Clone, Default)]
pub struct EnvCache(Option<Arc<Mutex<Kept>>>);

#[derive(Debug, Default)]
struct Kept {
    files: BTreeMap<PathBuf, Variables>,
    /// Pipes and FIFOs, which give their content only once.
    streams: BTreeMap<PathBuf, Variables>,
    /// What the scripts of variables printed.
    computed: Vec<(Computation, Arc<OnceLock<Result<OsString>>>)>,
    has_run: bool,
    /// No script may run.
    is_dry: bool,
}

/// All that decides what a variable's script prints.
#[derive(Debug, PartialEq)]
pub struct Computation {
    pub file: PathBuf,
    pub name: String,
    pub script: Script,
    /// Empty for a variable of the root, which is the same for every command.
    pub variables: Environment,
}

impl EnvCache {
    pub fn shared(is_dry: bool) -> Self {
        Self(Some(Arc::new(Mutex::new(Kept { is_dry, ..Kept::default() }))))
    }

    pub fn is_shared(&self) -> bool {
        self.0.is_some()
    }

    /// The first run of a plan keeps what planning has read. A later one starts afresh.
    pub fn begin_run(&self) {
        let Some(mut kept) = self.0.as_deref().map(lock) else { return };
        if std::mem::replace(&mut kept.has_run, true) {
            kept.files.clear();
            kept.computed.clear();
        }
    }

    /// Whether a value holds a stand-in for what a script would have printed.
    pub fn stands_in(&self, value: &OsStr) -> bool {
        self.0.as_ref().is_some_and(|kept| lock(kept).is_dry)
            && value.to_string_lossy().contains("$(")
    }

    /// The value of a variable, from `run` if it is not known yet.
    pub fn compute(
        &self,
        key: Computation,
        run: impl FnOnce() -> Result<OsString>,
    ) -> Result<OsString> {
        let Some(kept) = &self.0 else { return run() };
        let mut kept = lock(kept);
        if kept.is_dry {
            return Ok(format!("$({})", key.name).into());
        }
        let known = kept.computed.iter().position(|(other, _)| *other == key);
        let position = known.unwrap_or_else(|| {
            kept.computed.push((key, Arc::default()));
            kept.computed.len() - 1
        });
        let value = Arc::clone(&kept.computed[position].1);
        drop(kept);
        // Commands that start together wait here for the one that runs it.
        value.get_or_init(run).clone()
    }

    /// Call when a script has run, as it may have written a file for the commands that need it.
    pub fn forget_files(&self) {
        if let Some(kept) = &self.0 {
            lock(kept).files.clear();
        }
    }

    /// Takes over what an earlier run has read from pipes, which have nothing more to give.
    pub fn keep_streams_of(&self, earlier: &Self) {
        if let (Some(kept), Some(earlier)) = (&self.0, &earlier.0) {
            let streams = lock(earlier).streams.clone();
            lock(kept).streams.extend(streams);
        }
    }

    /// The variables of a dotenv file, or `None` if there is no such file.
    pub fn read(&self, path: &Path, cancel: &Cancel) -> Result<Option<Variables>> {
        let unshared = Mutex::default();
        let mut kept = lock(self.0.as_deref().unwrap_or(&unshared));
        if let Some(variables) = kept.files.get(path).or(kept.streams.get(path)) {
            return Ok(Some(Arc::clone(variables)));
        }
        let action = || format!("failed to read env file {}", path.display());
        let status = match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            status => status.context(action)?,
        };
        let owned = path.to_owned();
        let read = move || read_file_within(&owned, dotenv::SIZE_LIMIT);
        let text = match status.is_file() {
            true => read(),
            false => interruptible(cancel, None, read).flatten(),
        };
        // The line itself is not shown: it may hold a secret.
        let variables = dotenv::parse(&text.context(action)?)
            .map_err(|(line, why)| Error::new(format!("{}:{line}: {why}", path.display())))?;
        let variables = Variables::from(variables);
        let place = if status.is_file() { &mut kept.files } else { &mut kept.streams };
        place.insert(path.into(), Arc::clone(&variables));
        Ok(Some(variables))
    }
}
