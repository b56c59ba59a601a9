//! All that the invowkfile, the caller and the environment decide about a run.

use super::callees::calls_ivk;
use super::{Digest, Sha256, bytes, expanded, relative};
use crate::error::Result;
use crate::project::{Os, RuntimeConfig};
use crate::runtime::{ExecutionContext, environment};
use crate::sys::os_str::OsStrExt;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;

/// The same in another copy of the project.
pub fn definition(context: &ExecutionContext) -> Result<Digest> {
    let file = &context.invowkfile;
    let command = &context.command;
    let root = bytes(file.workspace());
    let mut all = Buffer(Vec::with_capacity(1024));
    let mut add_script = |context: &ExecutionContext| {
        let script = context.script()?;
        (&script.text, script.strictness, script.interpreter().map(ToString::to_string))
            .hash(&mut all);
        if memchr::memmem::find(&script.text, b"IVK_CALLER_DIR").is_some() {
            let directory = context.env.caller_directory.as_deref();
            directory.map(|directory| relative(bytes(directory), root)).hash(&mut all);
        }
        // Which commands it calls is not known until it runs.
        if calls_ivk(&script.text) {
            file.defining_files().for_each(|path| std::fs::read(path).ok().hash(&mut all));
        }
        // A path into the project counts as relative.
        for (name, value) in environment::significant(context)? {
            name.hash(&mut all);
            split(value.as_bytes(), root).for_each(|piece| piece.hash(&mut all));
            all.write_u8(0xff);
        }
        Ok::<_, crate::Error>(())
    };
    add_script(context)?;
    if let Some(finally) = &command.finally {
        add_script(&context.with_script(finally.clone()))?;
    }
    let runtime = &context.runtime;
    let filesystem = context.implementation.platform(Os::HOST).map(|it| &it.filesystem);
    (&runtime.name, settings(runtime, &RuntimeConfig::named(&runtime.name))).hash(&mut all);
    filesystem.map(|filesystem| settings(filesystem, &Default::default())).hash(&mut all);
    runtime.files().for_each(|name| std::fs::read(file.directory.join(name)).ok().hash(&mut all));
    let caller = &context.env;
    (caller.inherit_mode, &caller.inherit_allow, &caller.inherit_deny).hash(&mut all);
    (&file.default_shell, &context.container_name, &context.args).hash(&mut all);
    relative(bytes(&context.effective_workdir()), root).hash(&mut all);
    for globs in [&command.sources, &command.outputs] {
        for glob in expanded(context, globs)?.iter() {
            split(glob.as_bytes(), root).for_each(|piece| piece.hash(&mut all));
            all.write_u8(0xff);
        }
        all.write_u8(0xfe);
    }
    command.cache.hash(&mut all);
    Ok(Sha256::of_bytes(&all.0))
}

/// Every field counts, also one that is added later.
fn settings<T: Debug + PartialEq>(settings: &T, default: &T) -> Option<String> {
    (settings != default).then(|| format!("{settings:?}"))
}

fn split<'a>(text: &'a [u8], separator: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let found = text.windows(separator.len().max(1)).position(|window| window == separator);
        rest = found.map(|at| &text[at + separator.len()..]);
        Some(&text[..found.unwrap_or(text.len())])
    })
}

/// Collects many small fields, which SHA-256 takes much faster in one piece.
struct Buffer(Vec<u8>);

impl Hasher for Buffer {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn write_usize(&mut self, length: usize) {
        self.write_u32(length as u32);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

/// The files that [`definition`] reads, or would if they were there.
pub fn definition_files(context: &ExecutionContext) -> Vec<PathBuf> {
    let directory = &context.invowkfile.directory;
    let mut files: Vec<_> = context.invowkfile.defining_files().map(PathBuf::from).collect();
    let scripts = context.command.finally.iter().chain([&context.implementation.script]);
    files.extend(scripts.filter_map(|script| script.file(&context.invowkfile)));
    files.extend(context.runtime.files().map(|name| directory.join(name)));
    for written in context.env_levels().iter().flat_map(|level| &level.files) {
        let name = environment::expand_field(context, written.trim_end_matches('?'));
        files.extend(name.map(|name| directory.join(name)));
    }
    let caller = context.env.caller_directory.as_ref().unwrap_or(directory);
    for written in &context.env.files {
        files.push(caller.join(written.to_string_lossy().trim_end_matches('?')));
    }
    files
}
