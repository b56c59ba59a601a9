//! What the commands of one run have read for their environments, so that they all see the same.

use super::computed::Keeping;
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
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

type Variables = Arc<[(OsString, OsString)]>;

/// Clones share one state. The default keeps nothing, for a command that is run on its own.
#[derive(Debug, Clone, Default)]
pub struct EnvCache {
    kept: Option<Arc<Mutex<Kept>>>,
    /// One command's own: a value that was computed earlier is too old for it.
    not_before: Arc<AtomicU64>,
}

/// Counts the scripts of a run that have done their work.
pub type Moment = u64;

/// What a variable's script printed each time, with the moment at which it began.
type Values = Vec<(Moment, Arc<OnceLock<Result<OsString>>>)>;

#[derive(Debug, Default)]
struct Kept {
    files: BTreeMap<PathBuf, Variables>,
    /// Pipes and FIFOs, which give their content only once.
    streams: BTreeMap<PathBuf, Variables>,
    /// What the scripts of variables printed.
    computed: Vec<(Computation, Values)>,
    now: Moment,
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
        let kept = Kept { is_dry, ..Kept::default() };
        Self { kept: Some(Arc::new(Mutex::new(kept))), ..Self::default() }
    }

    /// The same cache, for a command that has its own turn.
    pub fn for_command(&self) -> Self {
        Self { kept: self.kept.clone(), ..Self::default() }
    }

    pub fn now(&self) -> Moment {
        self.kept.as_deref().map_or(0, |kept| lock(kept).now)
    }

    /// From now on the command gets only values that were computed at this moment or later.
    pub fn require_values_from(&self, moment: Moment) {
        self.not_before.store(moment, Ordering::Relaxed);
    }

    pub fn is_shared(&self) -> bool {
        self.kept.is_some()
    }

    /// The first run of a plan keeps what planning has read. A later one starts afresh.
    pub fn begin_run(&self) {
        let Some(mut kept) = self.kept.as_deref().map(lock) else { return };
        if std::mem::replace(&mut kept.has_run, true) {
            kept.files.clear();
            kept.computed.clear();
        }
    }

    /// Whether a value holds a stand-in for what a script would have printed.
    pub fn stands_in(&self, value: &OsStr) -> bool {
        self.kept.as_ref().is_some_and(|kept| lock(kept).is_dry)
            && value.to_string_lossy().contains("$(")
    }

    /// The value of a variable, from `run` if none is recent enough. A command always gets the same.
    pub fn compute(
        &self,
        key: Computation,
        keeping: Keeping,
        run: impl FnOnce() -> Result<OsString>,
    ) -> Result<OsString> {
        let Some(kept) = &self.kept else { return run() };
        let mut kept = lock(kept);
        if kept.is_dry {
            return Ok(format!("$({})", key.name).into());
        }
        let known = kept.computed.iter().position(|(other, _)| *other == key);
        let position = known.unwrap_or_else(|| {
            kept.computed.push((key, Vec::new()));
            kept.computed.len() - 1
        });
        let now = kept.now;
        let is_once = keeping == Keeping::First;
        let not_before = if is_once { 0 } else { self.not_before.load(Ordering::Relaxed) };
        let values = &mut kept.computed[position].1;
        let first_recent = values.partition_point(|(moment, _)| *moment < not_before);
        if first_recent == values.len() {
            values.push((now, Arc::default()));
        }
        let value = Arc::clone(&values[first_recent].1);
        let first = Arc::clone(&values[0].1);
        drop(kept);
        // Commands that start together wait here for the one that runs it.
        let value = value.get_or_init(run).clone()?;
        if keeping == Keeping::Undecided && first.wait().as_ref().is_ok_and(|it| *it != value) {
            return Err(Error::new(
                "its script gave another value the second time, perhaps only by the clock or by \
                 chance; add `once: true` to keep the first, or `once: false` to take the new one",
            ));
        }
        Ok(value)
    }

    /// Call when a script has run, as it may have written a file for the commands that need it.
    pub fn advance(&self) {
        if let Some(mut kept) = self.kept.as_deref().map(lock) {
            kept.files.clear();
            kept.now += 1;
        }
    }

    /// Takes over what an earlier run has read from pipes, which have nothing more to give.
    pub fn keep_streams_of(&self, earlier: &Self) {
        if let (Some(kept), Some(earlier)) = (&self.kept, &earlier.kept) {
            let streams = lock(earlier).streams.clone();
            lock(kept).streams.extend(streams);
        }
    }

    /// The variables of a dotenv file, or `None` if there is no such file.
    pub fn read(&self, path: &Path, cancel: &Cancel) -> Result<Option<Variables>> {
        let unshared = Mutex::default();
        let mut kept = lock(self.kept.as_deref().unwrap_or(&unshared));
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
