//! Refuses a module's command that may use a part of the module that is not fetched.
//!
//! Submodules, the content of LFS files and links out of the module are left out, as invowk's hash
//! demands. A loop over such a directory would end in success with less done, yet a module with a
//! logo in LFS must still serve. The command's text is all there is to go by.

mod mentions;

use super::Step;
use crate::error::{Error, Result};
use crate::project::module::left_out::{self, Kind, LeftOut};
use crate::project::module::tree::{self, History};
use crate::project::{INVOWKFILE, Project, module};
use crate::runtime::ExecutionContext;
use crate::shell::outline::LONGEST_SCRIPT;
use mentions::is_documentation;
use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

/// Looks at each module once.
#[derive(Default)]
pub struct Unfetched(HashMap<String, Contents>);

struct Contents {
    lacking: Vec<LeftOut>,
    /// Those that a script may run or read.
    files: Vec<String>,
}

impl Unfetched {
    pub fn check(&mut self, project: &Project, step: &Step) -> Result<()> {
        let file = &step.invowkfile;
        let (Some(locked), Some(context)) = (project.locked(file), step.any_context()) else {
            return Ok(());
        };
        let contents = match self.0.entry(file.source.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(contents(&file.directory, &locked.left_out)?),
        };
        if contents.lacking.is_empty() { Ok(()) } else { check_text(context, contents) }
    }
}

fn contents(directory: &Path, left_out: &[LeftOut]) -> Result<Contents> {
    let files = tree::files(directory, History::Excluded)?;
    let mut files: Vec<_> =
        files.iter().map(|it| it.to_string_lossy().replace('\\', "/")).collect();
    let mut lacking = match left_out {
        [] => left_out::shown_by(directory, &files),
        listed => listed.to_vec(),
    };
    lacking.retain(|part| part.kind == Kind::Lfs || !directory.join(&part.path).exists());
    files.retain(|file| {
        !is_documentation(file) && ![INVOWKFILE, module::MANIFEST].contains(&&**file)
    });
    add_linked_names(directory, left_out, &mut lacking, &mut files);
    Ok(Contents { lacking, files })
}

fn check_text(context: &ExecutionContext, contents: &Contents) -> Result<()> {
    let directory = &context.invowkfile.directory;
    let parts = &contents.lacking;
    let mut files = contents.files.clone();
    let workdir = context.effective_workdir();
    let starts_inside = workdir.starts_with(directory) && !workdir.to_string_lossy().contains('$');
    let mut pending: Vec<_> =
        own_texts(context).into_iter().map(|it| ("its text".into(), it)).collect();
    if let Some(part) = parts.iter().find(|part| is_at_hand(context, part)) {
        return Err(refusal(context, part, "it runs there"));
    }
    while let Some((place, text)) = pending.pop() {
        let mentions = mentions::in_text(&text, starts_inside);
        let mention_of = |path: &str| mentions.iter().find(|mention| mention.may_reach(path));
        if let Some((part, mention)) = parts.iter().find_map(|it| Some((it, mention_of(&it.path)?)))
        {
            return Err(refusal(
                context,
                part,
                &format!("{place} may reach it by `{}`", mention.word),
            ));
        }
        for file in files.extract_if(.., |file| mention_of(file).is_some()) {
            let text = crate::sys::read_file_within(&directory.join(&file), LONGEST_SCRIPT);
            pending.extend(text.ok().filter(|text| !text.contains(&0)).map(|text| (file, text)));
        }
    }
    Ok(())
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
    let why = match part.kind {
        Kind::Link(_) => {
            "that leads to nothing in the module, or the cache of modules cannot be written"
        }
        _ => "and is not fetched",
    };
    Error::new(format!(
        "command `{name}` may need what module `{module}` lacks ({evidence}): {part}, {why}"
    ))
    .hint(
        "its author can commit plain files; or `ivk module remove` it, and name a full checkout, \
         with copies in place of links, in the configuration's `includes`",
    )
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
