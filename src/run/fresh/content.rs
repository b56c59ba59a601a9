//! The content of files and of a command's definition, as digests.

use super::record::{Digest, FileState};
use super::scan::Found;
use super::stamp::{Moment, NO_STAMP, stamp_of};
use crate::error::Result;
use crate::runtime::{Cancel, ExecutionContext, environment};
use crate::sys::fs::{Flags, Follow, Place, Status};
use ring::digest::{Context, SHA256};
use std::hash::{Hash, Hasher};
use std::io::{self, Read};

/// The states of these files, reading only those whose stamp is not among the `known`.
pub fn states(
    mut found: Vec<Found>,
    known: &[FileState],
    cancel: &Cancel,
) -> io::Result<Vec<FileState>> {
    found.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    found.dedup_by(|one, other| one.path == other.path);
    let now = Moment::now();
    let (mut known, mut buffer) = (known.iter().peekable(), Vec::new());
    let state = |Found { path, status }| {
        let stamp = stamp_of(&status);
        while known.next_if(|known| known.path < path).is_some() {}
        if let Some(same) = known.next_if(|known| known.stamp == stamp && known.path == path) {
            return Ok(FileState { path, stamp, content: same.content });
        }
        let content = read(&path, &status, &mut buffer, cancel)?;
        Ok(FileState {
            path,
            stamp: if now.finds_settled(&status) { stamp } else { NO_STAMP },
            content,
        })
    };
    found.into_iter().map(state).collect()
}

fn read(path: &[u8], status: &Status, buffer: &mut Vec<u8>, cancel: &Cancel) -> io::Result<Digest> {
    let (place, mut content) = (Place::absolute(path), Context::new(&SHA256));
    content.update(&[
        status.is_file().into(),
        status.is_directory().into(),
        (status.mode & 0o111 != 0).into(),
    ]);
    if status.is_symlink() {
        content.update(&place.read_link()?);
    } else if status.is_file() {
        let mut file = place.open(Flags::RDONLY | Flags::NONBLOCK, Follow::Yes)?;
        buffer.resize(64 << 10, 0);
        while let count @ 1.. = file.read(buffer)? {
            content.update(&buffer[..count]);
            if cancel.is_cancelled() {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
    }
    Ok(to_digest(content.finish()))
}

fn to_digest(digest: ring::digest::Digest) -> Digest {
    digest.as_ref().try_into().unwrap_or_default()
}

/// Feeds anything that is `Hash` to SHA-256.
pub struct Sha256(Context);

impl Sha256 {
    pub fn of(value: impl Hash) -> Digest {
        let mut hasher = Self(Context::new(&SHA256));
        value.hash(&mut hasher);
        to_digest(hasher.0.finish())
    }
}

impl Hasher for Sha256 {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(*to_digest(self.0.clone().finish()).first_chunk().unwrap_or(&[0; 8]))
    }
}

/// Covers all that decides what a run does, other than its sources and the host.
pub fn definition(context: &ExecutionContext) -> Result<Digest> {
    let script = context.script()?;
    let (file, runtime, container) =
        (&context.invowkfile, &context.runtime, &context.runtime.container);
    let containerfile =
        container.containerfile.as_ref().map(|name| std::fs::read(file.directory.join(name)).ok());
    Ok(Sha256::of((
        (
            &script.text,
            script.strictness,
            script.interpreter().map(ToString::to_string),
            &file.default_shell,
        ),
        (
            &runtime.name,
            runtime.env_inherit_mode,
            &runtime.env_inherit_allow,
            &runtime.env_inherit_deny,
        ),
        (&container.image, containerfile, &container.volumes, &context.container_name),
        (context.effective_workdir(), &context.args, environment::significant(context)?),
        (&context.command.sources, &context.command.outputs),
    )))
}
