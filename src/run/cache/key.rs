//! What the cache's key holds beyond all that freshness counts.

use super::{Cache, Job};
use crate::gitignore::GitIgnore;
use crate::run::depends;
use crate::run::inputs::{self, Digest, FileState, Globs, Look, Sha256};
use crate::sys::lock;
use crate::sys::process::find_host_program;
use std::env::consts::{ARCH, OS};
use std::io;

impl Cache {
    /// Call before the command runs, as it may rewrite some of this.
    pub fn surroundings(&self, job: &Job<'_>) -> io::Result<Digest> {
        let machine = (env!("CARGO_PKG_VERSION"), OS, ARCH);
        Ok(Sha256::of((machine, self.tools(job)?, rewritten_files(job)?)))
    }

    /// Each tool that is there, by its content alone: its place differs between machines.
    fn tools(&self, job: &Job<'_>) -> io::Result<Vec<(String, Digest)>> {
        let mut digests = Vec::new();
        for name in depends::tools(job.context) {
            let Some(path) = find_host_program(name) else { continue };
            let path = std::fs::canonicalize(path)?;
            let scan = job.scanner.scan(
                &Globs::exactly([inputs::bytes(&path).into()]),
                &job.stop,
                &mut |_, _| false,
            );
            // Commands that need the same tool wait here for the one that reads it.
            let mut known = lock(&self.tools);
            for tool in inputs::states(scan.looks.iter(), &known, &job.stop)? {
                digests.push((name.into(), tool.content));
                known.retain(|other| other.path != tool.path);
                known.push(tool);
                known.sort_by(|one, other| one.path.cmp(&other.path));
            }
        }
        Ok(digests)
    }
}

/// A command whose sources include some of its outputs, as a formatter's do, may read any of them,
/// so they are all inputs. What git ignores is taken for a product that a wide glob ran into.
fn rewritten_files(job: &Job<'_>) -> io::Result<Option<Digest>> {
    if !job.may_read_outputs {
        return Ok(None);
    }
    let root = &job.context.invowkfile.directory;
    let mut git = GitIgnore::new(root);
    let mut skip = |path: &[u8], is_directory| git.ignores(inputs::as_path(path), is_directory);
    let scan = job.scanner.scan(&job.files.outputs, &job.stop, &mut skip);
    if let Some(error) = scan.error {
        return Err(error);
    }
    let files = || scan.looks.iter().filter(|look| Look::is_file(look));
    if !files().any(|look| job.files.sources.covers(&look.path)) {
        return Ok(None);
    }
    let states: Vec<FileState> = inputs::states(files(), &[], &job.stop)?;
    Ok(Some(inputs::portable_digest(&states, inputs::bytes(root))))
}
