//! Refuses a module's command that may use a part of the module that is not fetched.
//!
//! Submodules, the content of LFS files and links out of the module are left out, as invowk's hash
//! demands. A loop over such a directory would end in success with less done, yet a module with a
//! logo in LFS must still serve. The command's text is all there is to go by, so where a part is
//! simply absent, a program that reads by its own rules is refused too.

mod mentions;
mod programs;

use super::Step;
use crate::error::{Error, Result};
use crate::project::module::left_out::{Kind, LeftOut};
use crate::project::module::tree::{self, History};
use crate::project::{INVOWKFILE, Project, module};
use crate::runtime::{ExecutionContext, Registry, Runtime};
use crate::shell::outline::{Command, LONGEST_SCRIPT};
use crate::sys::fs::{Access, check_access};
use mentions::is_documentation;
use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

/// Looks at each module once.
#[derive(Default)]
pub struct Unfetched(HashMap<String, Contents>);

struct Contents {
    lacking: Vec<LeftOut>,
    /// One of them whose lack no program would notice, since no link to nothing stands for it.
    unnoticed: Option<LeftOut>,
    /// Those that a script may run or read.
    files: Vec<String>,
}

impl Unfetched {
    pub fn check(&mut self, project: &Project, registry: &Registry, step: &Step) -> Result<()> {
        let file = &step.invowkfile;
        let locked = project.locked(file).filter(|locked| !locked.left_out.is_empty());
        let (Some(locked), Some(context)) = (locked, step.any_context()) else {
            return Ok(());
        };
        let contents = match self.0.entry(file.source.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(contents(&file.directory, &locked.left_out)?),
        };
        // A runtime that is not there is another check's to name.
        match registry.get(&context.runtime.kind) {
            Ok(runtime) if !contents.lacking.is_empty() => check_text(runtime, context, contents),
            _ => Ok(()),
        }
    }
}

fn contents(directory: &Path, left_out: &[LeftOut]) -> Result<Contents> {
    let files = tree::files(directory, History::Excluded)?;
    let mut files: Vec<_> =
        files.iter().map(|it| it.to_string_lossy().replace('\\', "/")).collect();
    let mut lacking = left_out.to_vec();
    lacking.retain(|part| part.kind == Kind::Lfs || !directory.join(&part.path).exists());
    files.retain(|file| {
        let declarations =
            [INVOWKFILE, module::MANIFEST, ".gitmodules", ".gitattributes", ".gitignore"];
        !is_documentation(file) && !declarations.contains(&&**file)
    });
    let is_unnoticed = |part: &&LeftOut| {
        part.kind == Kind::Submodule
            || !directory.join(&part.path).is_symlink() && !is_documentation(&part.path)
    };
    let unnoticed = lacking.iter().find(is_unnoticed).cloned();
    add_linked_names(directory, left_out, &mut lacking, &mut files);
    Ok(Contents { lacking, unnoticed, files })
}

fn check_text(
    runtime: &dyn Runtime,
    context: &ExecutionContext,
    contents: &Contents,
) -> Result<()> {
    let directory = &context.invowkfile.directory;
    let parts = &contents.lacking;
    let mut files = contents.files.clone();
    let workdir = context.effective_workdir();
    let starts_inside = workdir.starts_with(directory) && !workdir.to_string_lossy().contains('$');
    let mut pending: Vec<_> =
        own_texts(context).into_iter().map(|it| ("its text".into(), it, true)).collect();
    if let Some(part) = parts.iter().find(|part| is_at_hand(context, part)) {
        return Err(refusal(context, part, "it runs there"));
    }
    let named = runtime.programs_named(context);
    let is_shell = named.is_none();
    let mut program = programs::of_runtime(named, context, starts_inside);
    let is_on_host = runtime.layout(&context.runtime).is_none();
    let (mut enters_directories, mut by_mere_word) = (false, None);
    while let Some((place, text, is_script)) = pending.pop() {
        let mut on_inside = |command: &Command, script: &[Command]| {
            enters_directories |= mentions::enters_directories(command);
            if is_shell && is_script && program.is_none() {
                program = programs::started_by(command, script, is_on_host);
            }
        };
        let mentions = mentions::in_text(&text, starts_inside, &mut on_inside);
        for part in parts {
            for mention in mentions.iter().filter(|mention| mention.may_reach(&part.path)) {
                let evidence = format!("{place} may reach it by `{}`", mention.word);
                if !mention.is_mere_word_for(&part.path) {
                    return Err(refusal(context, part, &evidence));
                }
                by_mere_word = Some((part, evidence));
            }
        }
        let is_reached = |file: &mut String| mentions.iter().any(|it| it.may_reach(file));
        for file in files.extract_if(.., is_reached) {
            let text = crate::sys::read_file_within(&directory.join(&file), LONGEST_SCRIPT);
            let is_named = is_script && mentions.iter().any(|mention| mention.names(&file));
            let is_program = match &text {
                Ok(text) => programs::is_one(&file, text),
                Err(_) => check_access(&directory.join(&file), Access::EXEC_OK).is_ok(),
            };
            if is_named && is_program {
                program.get_or_insert(file.clone());
            }
            if let Some(text) = text.ok().filter(|text| !text.contains(&0)) {
                let is_script = !is_program && (text.starts_with(b"#!") || file.ends_with("sh"));
                pending.push((file, text, is_script));
            }
        }
    }
    if let Some((part, evidence)) = by_mere_word.filter(|_| enters_directories || program.is_some())
    {
        return Err(refusal(context, part, &evidence));
    }
    match contents.unnoticed.as_ref().zip(program) {
        Some((part, program)) => {
            Err(refusal(context, part, &format!("`{program}` finds its files by itself")))
        }
        None => Ok(()),
    }
}

/// A link gives other names to all that it leads to.
fn add_linked_names(
    module: &Path,
    links: &[LeftOut],
    parts: &mut Vec<LeftOut>,
    files: &mut Vec<String>,
) {
    let real = |link: &LeftOut| {
        let real = module.join(&link.path).canonicalize().ok()?;
        Some(real.strip_prefix(module.canonicalize().ok()?).ok()?.to_owned())
    };
    let (own_parts, own_files) = (parts.clone(), files.clone());
    for (link, real) in links.iter().filter_map(|link| Some((link, real(link)?))) {
        let alias = |path: &str| {
            let rest = Path::new(path).strip_prefix(&real).ok()?.to_str()?;
            Some(format!("{}/{rest}", link.path).trim_end_matches('/').to_owned())
        };
        parts.extend(
            own_parts
                .iter()
                .filter_map(|it| Some(LeftOut { path: alias(&it.path)?, ..it.clone() })),
        );
        files.extend(own_files.iter().filter_map(|file| alias(file)));
    }
}

/// Whether it is the script's file, or lies in a `workdir` beneath the module's.
fn is_at_hand(context: &ExecutionContext, part: &LeftOut) -> bool {
    let (directory, workdir) = (&context.invowkfile.directory, context.effective_workdir());
    let path = directory.join(&part.path);
    context.script().is_ok_and(|script| script.file.is_some_and(|it| it.ends_with(&part.path)))
        || workdir.starts_with(directory)
            && workdir != *directory
            && path.starts_with(workdir)
            && !is_documentation(&part.path)
}

fn refusal(context: &ExecutionContext, part: &LeftOut, evidence: &str) -> Error {
    let (name, module) = (&context.command.name, &context.invowkfile.source);
    let checkout = "its author can commit plain files; or `ivk module remove` it, and name a full \
        checkout, with copies in place of links, in the configuration's `includes`";
    let (why, hint) = match part.kind {
        Kind::Link(None) => (
            "that the lock file does not hold",
            "`ivk module sync` adds each link whose name is plain text",
        ),
        Kind::Link(Some(_)) => (
            "that leads to nothing in the module, or the cache of modules cannot be written",
            checkout,
        ),
        _ => ("and is not fetched", checkout),
    };
    Error::new(format!(
        "command `{name}` may need what module `{module}` lacks ({evidence}): {part}, {why}"
    ))
    .hint(hint)
}

/// The command's scripts, and the values that may be paths for them.
fn own_texts(context: &ExecutionContext) -> Vec<Vec<u8>> {
    let command = &context.command;
    let mut scripts: Vec<_> = command.skip_if.iter().chain(&command.finally).collect();
    let mut values: Vec<_> = context.args.iter().filter_map(|word| word.to_str()).collect();
    values.extend(command.flags.iter().filter_map(|flag| flag.default_value.as_deref()));
    for env in context.env_levels() {
        scripts.extend(env.scripts.iter().map(|(_, script)| script));
        values.extend(env.files.iter().map(|file| file.trim_end_matches('?')));
        values.extend(env.vars.iter().map(|(_, value)| value.as_str()));
    }
    let loaded = scripts.iter().filter_map(|script| script.load(&context.invowkfile).ok());
    let values = values.iter().map(|value| format!(": {value}").into_bytes());
    loaded.map(|script| script.text).chain(values).chain(context.script_text()).collect()
}
