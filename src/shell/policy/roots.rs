//! Where a script may read and write, and what it may not change even there.

use crate::record::{Reader, Writer};
use crate::sys::fs::{self, Follow, Protection, Refuse, is_within};
use std::collections::BTreeMap;
use std::sync::OnceLock;

const OWN: Protection = Protection {
    refuses: Refuse::Writing,
    message: "virtual path denied: ivk's own files are read-only",
};
const KEPT: Protection = Protection {
    refuses: Refuse::Removing,
    message: "virtual path denied: the project's directory, or the temporary one, cannot itself be removed or moved",
};
const DECLARATION: Protection = Protection {
    refuses: Refuse::Unlinking,
    message: "virtual path denied: the file that declares the project cannot be removed or moved",
};
const HISTORY: Protection = Protection {
    refuses: Refuse::Removing,
    message: "virtual path denied: the project's history cannot be removed or moved",
};
const ANCHORED: Protection = Protection {
    refuses: Refuse::Redirecting,
    message: "virtual path denied: an anchor, or a directory above one, cannot be moved or replaced",
};

/// Absolute paths, which need not exist.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    /// A script may read and write beneath these.
    pub roots: Vec<Vec<u8>>,
    /// Not to be removed or renamed, nor is any directory above them.
    pub kept: Vec<Vec<u8>>,
    /// Files in a kept directory, not to be removed or renamed.
    pub declarations: Vec<Vec<u8>>,
    /// Each `.git` of a kept directory. Only hooks and lock files may be removed from it, unless
    /// it is a root itself.
    pub histories: Vec<Vec<u8>>,
    /// Later runs take these for roots, so they must not come to lead elsewhere.
    pub anchors: Vec<Vec<u8>>,
    /// Read-only, except beneath a root that lies inside. A final `*` matches the rest of a name.
    pub own: Vec<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Roots {
    given: Paths,
    /// Filled before the script's first access, so that no link of its making moves a root.
    resolved: OnceLock<Paths>,
}

impl Roots {
    pub fn new(given: Paths) -> Self {
        Self { given, resolved: OnceLock::new() }
    }

    fn resolved(&self) -> &Paths {
        crate::sys::fork::get_or_init(&self.resolved, || {
            let Paths { roots, kept, declarations, histories, anchors, own } = &self.given;
            let mut resolver = Resolver::default();
            let kept = resolver.resolve_all(kept);
            let declarations = resolver.resolve_parents(declarations);
            let histories = resolver.resolve_parents(histories);
            let own = resolver.resolve_all(own);
            let mut anchors = resolver.resolve_all(anchors);
            // Replacing a link on the way to one of those would move it.
            anchors.extend(resolver.links());
            Paths {
                roots: resolver.resolve_all(roots),
                kept,
                declarations,
                histories,
                anchors,
                own,
            }
        })
    }

    pub fn contain(&self, path: &[u8]) -> bool {
        self.resolved().roots.iter().any(|root| is_within(path, root))
    }

    pub fn any_beneath(&self, path: &[u8]) -> bool {
        is_above_any(path, &self.resolved().roots)
    }

    /// What may not be done to this resolved path. Every directory above a protected one has a
    /// protection too, so a walk need not ask again beneath a directory that has none.
    pub fn protection(&self, path: &[u8]) -> Option<Protection> {
        let Paths { roots, kept, declarations, histories, anchors, own } = self.resolved();
        let is_read_only = |own: &Vec<u8>| {
            covers(own, path)
                && !roots.iter().any(|root| covers(own, root) && is_within(path, root))
        };
        let is_history = |git: &Vec<u8>| {
            is_within(path, git)
                && !path.ends_with(b".lock")
                && !path[git.len()..].starts_with(b"/hooks")
                && !roots.iter().any(|root| is_within(root, git) && is_within(path, root))
        };
        if own.iter().any(is_read_only) {
            Some(OWN)
        } else if is_above_any(path, kept) {
            Some(KEPT)
        } else if histories.iter().any(is_history) {
            Some(HISTORY)
        } else if declarations.iter().any(|file| file == path) {
            Some(DECLARATION)
        } else if is_above_any(path, anchors) || is_above_any(path, own) {
            Some(ANCHORED)
        } else {
            None
        }
    }

    /// The paths go resolved, as this script has come to know them.
    pub(super) fn write(&self, record: &mut Writer) {
        let Paths { roots, kept, declarations, histories, anchors, own } = self.resolved();
        record.list(roots).list(kept).list(declarations).list(histories).list(anchors).list(own);
    }

    pub(super) fn read(record: &mut Reader<'_>) -> Option<Self> {
        let paths = Paths {
            roots: record.list()?,
            kept: record.list()?,
            declarations: record.list()?,
            histories: record.list()?,
            anchors: record.list()?,
            own: record.list()?,
        };
        Some(Self { given: Paths::default(), resolved: paths.into() })
    }
}

/// Follows links, and asks the system once about each name, as the paths have much in common.
#[derive(Default)]
struct Resolver {
    /// Where each name leads. Its directory is resolved already.
    known: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl Resolver {
    fn resolve_all(&mut self, paths: &[Vec<u8>]) -> Vec<Vec<u8>> {
        paths.iter().map(|path| self.resolve(path)).collect()
    }

    /// The last segments stay as they are, even where they are links.
    fn resolve_parents(&mut self, paths: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let resolve = |path: &Vec<u8>| {
            let path = fs::normal(path);
            fs::join(&self.resolve(fs::parent(&path)), fs::base_name(&path))
        };
        paths.iter().map(resolve).collect()
    }

    fn resolve(&mut self, path: &[u8]) -> Vec<u8> {
        let path = fs::normal(path);
        let (root, rest) = path.split_at(fs::root_length(&path));
        let mut reached = fs::clean(root);
        for segment in rest.split(|&byte| byte == b'/').filter(|segment| !segment.is_empty()) {
            let name = fs::clean(&fs::join(&reached, segment));
            let follow = || fs::resolve(&reached, segment, Follow::Yes).path;
            reached = self.known.entry(name).or_insert_with(follow).clone();
        }
        reached
    }

    fn links(&self) -> impl Iterator<Item = Vec<u8>> {
        self.known.iter().filter(|(name, target)| name != target).map(|(name, _)| name.clone())
    }
}

/// Whether `directory` is one of the paths, or holds one.
fn is_above_any(directory: &[u8], paths: &[Vec<u8>]) -> bool {
    paths.iter().any(|path| is_within(path, directory))
}

fn covers(own: &[u8], path: &[u8]) -> bool {
    own.strip_suffix(b"*").map_or_else(|| is_within(path, own), |start| path.starts_with(start))
}
