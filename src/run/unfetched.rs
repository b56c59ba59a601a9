//! Refuses a module's command that may use a part of the module that is not fetched.
//!
//! Links, submodules and the content of LFS files are left out, as invowk's hash demands. A loop
//! over such a directory would end in success with less done, and a module that only has a linked
//! README must still serve. The text is all there is to go by, so this errs on the side of refusing.

use crate::error::{Error, Result};
use crate::project::module::left_out::{self, LeftOut};
use crate::project::module::tree::{self, History};
use crate::project::{Project, module};
use crate::runtime::ExecutionContext;
use crate::shell::outline::{self, LONGEST_SCRIPT};
use crate::shell::pattern::{Options, Pattern};
use std::collections::BTreeSet;

/// Paths that begin so lead out of the module.
const ELSEWHERE: [&str; 3] = ["IVK_PROJECT_DIR", "IVK_CALLER_DIR", "HOME"];

pub fn check(project: &Project, context: &ExecutionContext) -> Result<()> {
    let Some(locked) = project.locked(&context.invowkfile) else { return Ok(()) };
    let directory = &context.invowkfile.directory;
    let files = tree::files(directory, History::Excluded)?;
    let mut files: Vec<_> =
        files.iter().map(|it| it.to_string_lossy().replace('\\', "/")).collect();
    let mut parts = locked.left_out.clone();
    parts.extend(left_out::in_lfs(directory, &files));
    if parts.is_empty() {
        return Ok(());
    }
    files.retain(|file| {
        !is_documentation(file)
            && ![crate::project::INVOWKFILE, module::MANIFEST].contains(&&**file)
    });
    let script_file = context.script().ok().and_then(|script| script.file);
    let is_script =
        |part: &&LeftOut| script_file.as_ref().is_some_and(|it| it.ends_with(&part.path));
    if let Some(part) = parts.iter().find(is_script) {
        return Err(refusal(context, part, "its `file`", &part.path));
    }
    let mut pending = vec![("its script".to_owned(), own_text(context))];
    while let Some((place, text)) = pending.pop() {
        let mentions = mentions(&text);
        let mention_of = |path: &str| mentions.iter().find(|mention| mention.may_reach(path));
        if let Some((part, mention)) = parts.iter().find_map(|it| Some((it, mention_of(&it.path)?)))
        {
            return Err(refusal(context, part, &place, &mention.word));
        }
        for file in files.extract_if(.., |file| mention_of(file).is_some()) {
            let text = crate::sys::read_file_within(&directory.join(&file), LONGEST_SCRIPT);
            pending.extend(text.ok().filter(|text| !text.contains(&0)).map(|text| (file, text)));
        }
    }
    Ok(())
}

fn refusal(context: &ExecutionContext, part: &LeftOut, place: &str, word: &str) -> Error {
    let (name, module) = (&context.command.name, &context.invowkfile.source);
    Error::new(format!(
        "command `{name}` may need what module `{module}` lacks: {part}, and is not fetched, \
         but {place} has `{word}`"
    ))
    .hint("ask the module's author to commit plain files, or put a copy with those in `includes`")
}

/// The script, and the fields that may hold a path for it.
fn own_text(context: &ExecutionContext) -> Vec<u8> {
    let mut text = context.script_text().unwrap_or_default();
    let mut paths = Vec::new();
    for env in context.env_levels() {
        paths.extend(env.files.iter().map(|file| file.trim_end_matches('?')));
        paths.extend(env.vars.iter().map(|(_, value)| value.as_str()));
    }
    paths.extend(context.command.flags.iter().filter_map(|flag| flag.default_value.as_deref()));
    for path in paths {
        text.extend(format!("\n: {path}").bytes());
    }
    text
}

/// A word that may be a path.
struct Mention {
    word: String,
    /// None stands for the directory that the script is in.
    names: Vec<Pattern>,
}

impl Mention {
    /// Whether it may be this path, a directory above it or a file beneath it. The script may have
    /// changed its directory, so the word may begin anywhere.
    fn may_reach(&self, path: &str) -> bool {
        let parts: Vec<_> = path.split('/').collect();
        let is_named = self.names.last().is_some_and(|name| name.literal().is_some());
        if is_documentation(path) && !is_named && self.names.len() < 2 && !self.word.contains("*.")
        {
            return false;
        }
        (0..parts.len()).any(|start| {
            self.names.iter().zip(&parts[start..]).all(|(name, part)| name.matches(part.as_bytes()))
        })
    }
}

fn mentions(text: &[u8]) -> Vec<Mention> {
    let commands = outline::commands(text);
    let is_elsewhere = |word: &str| ELSEWHERE.iter().any(|name| word.contains(name));
    let leaves = commands.iter().any(|it| it.name() == "cd" && it.operands().any(is_elsewhere));
    let imports = commands
        .iter()
        .flat_map(|it| &it.words)
        .any(|it| it == "import" || it.ends_with("require"));
    let mut words = BTreeSet::new();
    for command in &commands {
        let prints = matches!(command.name(), "echo" | "printf") && !command.is_piped;
        for (index, word) in command.words.iter().enumerate() {
            for word in word.split(|it: char| it.is_whitespace() || ",=:<>'\"".contains(it)) {
                let is_whole_directory =
                    matches!(word, "." | "./" | "*" | "./*" | "$PWD" | "${PWD}");
                let is_path = match is_whole_directory {
                    true => index > 0 && !leaves && command.name() != "case",
                    false if word.starts_with(['/', '~']) && index > 0 || is_elsewhere(word) => {
                        false
                    }
                    false if prints => word.contains(['*', '/']),
                    false => index > 0 || imports || word.contains(['/', '.']),
                };
                words.extend(is_path.then(|| word.to_owned()));
                if is_path && imports && !word.contains(['/', '*']) && word != "." {
                    let path = word.replace('.', "/");
                    words.extend([format!("{path}.*"), path]);
                }
            }
        }
    }
    words.into_iter().filter_map(mention).collect()
}

fn mention(word: String) -> Option<Mention> {
    let names = word.split('/').filter(|name| !matches!(*name, "" | "." | ".."));
    // A variable may be any directory at the start, and any name later.
    let names = names.skip_while(|name| name.contains('$'));
    let names = names.map(|name| if name.contains('$') { "*" } else { name });
    let names: Vec<_> =
        names.map(|name| Pattern::new(name.as_bytes(), Options::default())).collect();
    let is_here = matches!(&*word, "." | "./" | "$PWD" | "${PWD}");
    (is_here || !names.is_empty()).then_some(Mention { word, names })
}

fn is_documentation(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    name.ends_with(".md")
        || ["readme", "license", "licence", "copying"].iter().any(|it| name.starts_with(it))
        || ["docs/", "doc/", ".github/"].iter().any(|it| path.starts_with(it))
}
