//! The files that git ignores, and what a script may do to them.
//!
//! A script that never got a file cannot add to it: `echo x >>log` makes one of a single line. So
//! what containers have made goes out again, and any other ignored file is replaced only in a
//! directory that a tool fills, such as `target` or `node_modules`. Those are too large to send.

use super::manifest::Store;
use crate::agent::files::{Entry, Form, stamp};
use crate::engine::sha256_hex;
use crate::gitignore::GitIgnore;
use crate::record::{Reader, Writer};
use crate::runtime::ExecutionContext;
use crate::sys::fs::{self, Follow, Status, Time, outermost_first, parent, trim_slashes};
use crate::sys::os_str::OsStrExt;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

const VERSION: i64 = 2;

/// The ignored files that have come from containers, each with the `content_stamp` that it arrived with.
#[derive(Default)]
pub struct Products(BTreeMap<Vec<u8>, u64>);

impl Products {
    pub fn of(workspace: &Path, state: Option<&Path>) -> Self {
        let bytes = state.and_then(|state| store(workspace, state).read());
        bytes.and_then(|bytes| Self::decode(&bytes)).unwrap_or_default()
    }

    /// One that has been changed here since is the user's.
    pub fn has(&self, workspace: &Path, path: &[u8]) -> bool {
        let has_content = |known| status(workspace, path).map(content_stamp) == Some(known);
        self.0.get(path).copied().is_some_and(has_content)
    }

    /// Those that are still here, and have been changed.
    pub fn changed<'a>(&'a self, workspace: &'a Path) -> impl Iterator<Item = &'a [u8]> {
        let is_changed = |(path, known): &(&Vec<u8>, &u64)| {
            status(workspace, path).is_some_and(|it| content_stamp(it) != **known)
        };
        self.0.iter().filter(is_changed).map(|(path, _)| &path[..])
    }

    pub fn has_any_inside(&self, directory: &[u8]) -> bool {
        let prefix = [directory, b"/"].concat();
        self.0.range(prefix.clone()..).next().is_some_and(|(path, _)| path.starts_with(&prefix))
    }

    /// Takes note of those that git ignores.
    pub fn add(
        workspace: &Path,
        state: &Path,
        git: &mut GitIgnore,
        mut arrived: Vec<(&Entry, u64)>,
        check: &dyn Fn() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut tools = ToolDirectories::new(workspace);
        arrived.retain(|(Entry { path, form, .. }, _)| {
            let is_directory = *form == Form::Directory;
            if !git.ignores(&in_workspace(workspace, path), is_directory) {
                return false;
            }
            let directory = if is_directory { path } else { trim_slashes(parent(path)) };
            // Inside another product it is a part of that, which has to go out whole.
            let apart =
                tools.around(directory).map(|(it, _)| it).or_else(|| repository_around(path));
            let above = apart.map(|it| in_workspace(workspace, trim_slashes(parent(it))));
            above.is_none_or(|above| git.ignores(&above, true))
        });
        if arrived.is_empty() {
            return Ok(());
        }
        let store = store(workspace, state);
        store.make_directory()?;
        let _turn = store.lock(check)?;
        let Self(mut files) = Self::of(workspace, Some(state));
        files.retain(|path, _| status(workspace, path).is_some());
        for (Entry { path, .. }, known) in arrived {
            let status = status(workspace, path).filter(|it| stamp(it) == known);
            files.extend(status.map(|it| (path.clone(), content_stamp(it))));
        }
        store.write(&Self(files).encode())
    }

    fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(VERSION).number(self.0.len() as i64);
        for (path, stamp) in &self.0 {
            out.text(path).number(*stamp as i64);
        }
        out.0
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut fields = Reader(bytes);
        fields.number().filter(|&version| version == VERSION)?;
        let files = fields.each(|it| Some((it.text()?.to_vec(), it.number()? as u64)))?;
        Some(Self(files.into_iter().collect()))
    }
}

/// What the cache has restored for a container command counts as made by a container.
pub fn note_restored(context: &ExecutionContext, state: &Path, paths: &[&Path]) -> io::Result<()> {
    let workspace = context.invowkfile.workspace();
    let entry = |path: &&Path| {
        let path = context.invowkfile.directory.join(path);
        let relative = fs::normal(path.strip_prefix(workspace).ok()?.as_os_str().as_bytes());
        Some(Entry::of(&relative, &fs::status(&path, Follow::No).ok()?))
    };
    let entries: Vec<_> = paths.iter().filter_map(entry).collect();
    let check = || match context.cancel.is_cancelled() {
        true => Err(io::Error::other("interrupted")),
        false => Ok(()),
    };
    let arrived = entries.iter().map(|it| (it, it.stamp)).collect();
    Products::add(workspace, state, &mut GitIgnore::new(workspace), arrived, &check)
}

fn store(workspace: &Path, state: &Path) -> Store {
    Store::new(state, &format!("made-{}", &sha256_hex(&[workspace.as_os_str().as_bytes()])[..24]))
}

pub fn is_unchanged(workspace: &Path, path: &[u8], known: u64) -> bool {
    status(workspace, path).is_some_and(|it| stamp(&it) == known)
}

/// It stays the same when a file gets another mode or a second name.
fn content_stamp(status: Status) -> u64 {
    stamp(&Status { mode: 0, changed: Time::default(), ..status })
}

fn status(workspace: &Path, path: &[u8]) -> Option<Status> {
    fs::status(&in_workspace(workspace, path), Follow::No).ok()
}

pub fn in_workspace(workspace: &Path, path: &[u8]) -> PathBuf {
    workspace.join(OsStr::from_bytes(path))
}

pub fn repository_around(path: &[u8]) -> Option<&[u8]> {
    outermost_first(path).find(|it| fs::base_name(it) == b".git")
}

/// What a tool keeps in a directory that it fills.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// Its maker says that all of it can be made again.
    Cache,
    /// People do patch these.
    Packages,
}

/// Looks at each directory once.
pub struct ToolDirectories {
    workspace: PathBuf,
    seen: HashMap<Vec<u8>, bool>,
}

impl ToolDirectories {
    pub fn new(workspace: &Path) -> Self {
        Self { workspace: workspace.into(), seen: HashMap::new() }
    }

    /// The outermost one that is this path or holds it.
    pub fn around<'a>(&mut self, path: &'a [u8]) -> Option<(&'a [u8], Holds)> {
        outermost_first(path).find_map(|directory| match fs::base_name(directory) {
            b"node_modules" => Some((directory, Holds::Packages)),
            b"__pycache__" => Some((directory, Holds::Cache)),
            _ => self.is_tagged(directory).then_some((directory, Holds::Cache)),
        })
    }

    /// As the Cache Directory Tagging Specification has it, which cargo, pytest and others follow.
    fn is_tagged(&mut self, directory: &[u8]) -> bool {
        *self.seen.entry(directory.into()).or_insert_with(|| {
            let tag = in_workspace(&self.workspace, directory).join("CACHEDIR.TAG");
            let text = tag.is_file().then(|| crate::sys::read_file_within(&tag, 4096).ok());
            let signature = b"Signature: 8a477f597d28d172789f06886806bc55";
            text.flatten().is_some_and(|text| text.starts_with(signature))
        })
    }
}
