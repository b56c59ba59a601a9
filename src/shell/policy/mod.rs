//! What a confined script may run and touch. `Files` applies it.

mod roots;

pub use roots::{Paths, Roots};

use crate::record::{Reader, Writer};
use crate::sys::fs::{self, Follow};
use std::io;

/// The `PATH` of `binary_lookup_mode: "strict"`.
pub const STRICT_PATH: &[u8] = b"/usr/local/bin:/usr/bin:/bin";

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The host's programs that may run: `*`, names to search for, and clean absolute paths.
    pub programs: Vec<Vec<u8>>,
    /// Names that admit what is built into ivk, and no program of the host.
    pub utilities: Vec<Vec<u8>>,
    /// Where programs are sought, whatever the script makes of `PATH`. See [`search_directories`].
    pub search: Vec<Vec<u8>>,
    /// `None` is full access.
    pub roots: Option<Roots>,
    /// What a first segment may stand for: `@tmp` or `OUT`, and its absolute path.
    pub names: Vec<(Vec<u8>, Vec<u8>)>,
}

/// The directories of a `PATH`. Relative ones are fixed now, so that `cd` cannot move them.
pub fn search_directories(path: &[u8], workdir: &[u8]) -> Vec<Vec<u8>> {
    let directories =
        crate::sys::fs::split_search_path(path).filter(|directory| !directory.is_empty());
    directories.map(|directory| fs::join(workdir, directory)).collect()
}

/// The first segment of a path, and the rest with its slash.
pub fn split_first_segment(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.iter().position(|&byte| byte == b'/').unwrap_or(path.len()))
}

impl Policy {
    /// What this first segment stands for, if it is an anchor or a named path.
    pub fn named(&self, segment: &[u8]) -> Option<&[u8]> {
        self.names.iter().find(|(name, _)| name == segment).map(|(_, path)| &path[..])
    }

    fn lists(&self, entry: &[u8]) -> bool {
        self.programs.iter().any(|listed| listed == b"*" || listed == entry)
    }

    pub(super) fn admits_utility(&self, name: &[u8]) -> bool {
        self.lists(name) || self.utilities.iter().any(|listed| listed == name)
    }

    /// The path to execute for `word`, which led to `program` from `directory`.
    pub(super) fn admit_program(
        &self,
        word: &[u8],
        program: Vec<u8>,
        directory: &[u8],
    ) -> io::Result<Vec<u8>> {
        if self.lists(word) {
            return Ok(program);
        }
        // The listed path is what runs: `link/../tool` may be another file than it reads as.
        let absolute = fs::join(directory, &program);
        let cleaned = fs::clean(&absolute);
        let resolve = |path: &[u8]| fs::resolve(b"/", path, Follow::No).path;
        let paths = || self.programs.iter().filter(|listed| fs::is_absolute(listed));
        let listed = paths().find(|listed| **listed == cleaned);
        let listed = listed.or_else(|| paths().find(|path| resolve(path) == resolve(&absolute)));
        listed.cloned().ok_or_else(|| program_denied(word))
    }

    /// For another process of ours.
    pub fn to_bytes(&self) -> Vec<u8> {
        let names: Vec<_> =
            self.names.iter().flat_map(|(name, path)| [name.clone(), path.clone()]).collect();
        let mut record = Writer::default();
        record.list(&self.programs).list(&self.utilities).list(&self.search).list(&names);
        record.number(self.roots.is_some());
        if let Some(roots) = &self.roots {
            roots.write(&mut record);
        }
        record.0
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut record = Reader(bytes);
        let pair = |pair: &[Vec<u8>]| (pair[0].clone(), pair[1].clone());
        Some(Self {
            programs: record.list()?,
            utilities: record.list()?,
            search: record.list()?,
            names: record.list()?.chunks_exact(2).map(pair).collect(),
            roots: if record.number()? == 0 { None } else { Some(Roots::read(&mut record)?) },
        })
    }
}

pub fn program_denied(name: &[u8]) -> io::Error {
    refusal("virtual host binary denied", name)
}

pub(super) fn path_denied(path: &[u8]) -> io::Error {
    refusal("virtual path denied", path)
}

pub(super) fn refusal(what: &str, subject: &[u8]) -> io::Error {
    let message = format!("{what}: {}", String::from_utf8_lossy(subject));
    io::Error::new(io::ErrorKind::PermissionDenied, message)
}

/// Whether the policy gave this error, rather than the system.
pub fn is_refusal(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}
