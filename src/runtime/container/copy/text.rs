//! What a script's text says of the workspace's files.

use crate::agent::places;
use crate::agent::removal::{is_glob_for_directories, is_recursive_option};
use crate::runtime::container::request;
use crate::runtime::{ExecutionContext, environment};
use crate::shell::outline::{self, Command, LONGEST_SCRIPT};
use crate::sys::fs;
use crate::sys::os_str::OsStrExt;

const TESTS: [&str; 3] = ["[", "[[", "test"];
const READERS: [&str; 10] =
    ["grep", "ls", "stat", "cmp", "diff", "sed", "head", "awk", ".", "source"];
/// Their last operand is where the copy goes.
const COPIERS: [&str; 4] = ["cp", "mv", "rsync", "scp"];
const PACKERS: [&str; 4] = ["tar", "zip", "cat", "gzip"];

/// What a command does with a glob, which begins at the workspace.
pub enum Role {
    Enters(Vec<u8>),
    LooksFor(Vec<u8>),
    Copies(Vec<u8>),
    Removes(Remover),
}

pub struct Remover {
    pub glob: Vec<u8>,
    pub is_recursive: bool,
    /// It does not mind that nothing is there.
    pub is_forced: bool,
    /// It removes all that the glob matches, and not a choice of that.
    pub is_plain: bool,
    /// A script that succeeds has run it.
    pub is_unconditional: bool,
    /// What the script has found may decide whether it runs, or on what.
    pub is_steered: bool,
    /// The agent notes its calls.
    pub is_noted: bool,
}

/// Of the script, with those of each script file that it runs in their place.
pub fn commands_of(context: &ExecutionContext) -> Vec<Command> {
    let (mut all, mut traps) = (Vec::new(), Vec::new());
    for command in outline::commands(&context.script_text().unwrap_or_default()) {
        let file = match command.name() {
            "sh" | "bash" | "." | "source" => command.operands().next(),
            name => Some(name).filter(|name| name.contains('/')),
        };
        let file = file.filter(|file| !file.starts_with('/'));
        let file = file.map(|it| context.effective_workdir().join(it)).filter(|it| it.is_file());
        let text = file.and_then(|file| crate::sys::read_file_within(&file, LONGEST_SCRIPT).ok());
        let mut inner = outline::commands(&text.filter(|it| !it.contains(&0)).unwrap_or_default());
        let depth = command.depth + usize::from(!matches!(command.name(), "." | "source"));
        for it in &mut inner {
            it.is_conditional |= command.is_conditional;
            (it.depth, it.least_depth) = (it.depth + depth, it.least_depth + depth);
        }
        let action = command.arguments().next().filter(|_| command.name() == "trap");
        traps.extend(outline::commands(action.unwrap_or_default().as_bytes()));
        all.push(command);
        all.extend(inner);
    }
    all.extend(traps.into_iter().map(|command| Command { is_conditional: true, ..command }));
    all
}

/// In the order of the text, until a `cd` leads where the text does not say.
pub fn roles(context: &ExecutionContext, commands: &[Command]) -> Vec<Role> {
    let Some(last) =
        commands.iter().rposition(|it| it.name() == "find" || !removed_by(it).is_empty())
    else {
        return Vec::new();
    };
    let outer = |name: &str| match name {
        "PWD" => Some(".".into()),
        _ => environment::expand_field(context, &format!("${{{name}}}")).ok()?.into_string().ok(),
    };
    let values = |word: &str| outline::values(word, commands, &outer);
    let names = || commands.iter().map(Command::name);
    let has_choices = names().any(|name| TESTS.contains(&name) || name == "case");
    let has_options = names().any(|name| name == "shopt" || name.starts_with("GLOBIGNORE="));
    let Ok(start) = request::directory(context) else { return Vec::new() };
    let mut here = start.as_os_str().as_bytes().to_vec();
    // A `cd` may fail, so after one only a noted call is sure.
    let mut is_sure = true;
    let mut roles = Vec::new();
    let mut earlier: Vec<(usize, Vec<u8>)> = Vec::new();
    for command in &commands[..=last] {
        while let Some((_, before)) = earlier.pop_if(|(depth, _)| *depth > command.least_depth) {
            here = before;
        }
        let globs = |word: &str| -> Vec<_> {
            values(word).iter().filter_map(|it| inside(&here, it)).collect()
        };
        let mut operands: Vec<_> = command.operands().collect();
        let name = command.name();
        let looks = TESTS.contains(&name) || READERS.contains(&name);
        let is_consulted = command.is_consulted && !["cd", "rm", "mkdir"].contains(&name);
        for word in operands.iter().filter(|word| looks || is_consulted || word.contains("$(")) {
            // Quotes keep a substitution in one word.
            let pieces = word.split([' ', '(', ')', '`']).filter(|piece| piece != word);
            roles.extend(pieces.chain([*word]).flat_map(globs).map(Role::LooksFor));
        }
        match name {
            "cd" => {
                let places = operands.first().map(|word| values(word)).unwrap_or_default();
                let [place] = &places[..] else { break };
                roles.extend(inside(&here, place).map(Role::Enters));
                earlier.push((command.depth, here.clone()));
                here = fs::join(&here, place.as_bytes());
                is_sure = false;
            }
            name if COPIERS.contains(&name) || PACKERS.contains(&name) => {
                operands.pop_if(|_| COPIERS.contains(&name));
                roles.extend(operands.into_iter().flat_map(globs).map(Role::Copies));
            }
            name => {
                let is_rm = command.words.iter().take(2).any(|word| word.ends_with("rm"));
                let has = |is_it: &dyn Fn(&str) -> bool| {
                    !is_rm || command.words.iter().any(|it| is_it(it))
                };
                for word in removed_by(command) {
                    let is_computed = word.contains('$');
                    let remover = |glob: Vec<u8>| Remover {
                        is_recursive: has(&|word| is_recursive_option(word.as_bytes())),
                        is_forced: has(&|word| word.starts_with('-') && word.contains('f')),
                        is_plain: !(has_options
                            || name == "cargo" && command.words.len() > 2
                            || has_choices && is_computed && glob.contains(&b'*')),
                        is_unconditional: is_sure && !command.is_conditional && !is_computed,
                        is_steered: command.is_conditional || is_computed,
                        is_noted: name == "rm",
                        glob,
                    };
                    let globs = globs(word).into_iter().filter(|glob| !glob.is_empty());
                    roles.extend(globs.map(remover).map(Role::Removes));
                }
            }
        }
    }
    roles
}

/// From the workspace, if it is in there.
fn inside(directory: &[u8], glob: &str) -> Option<Vec<u8>> {
    let mut path = fs::clean(&fs::join(directory, glob.as_bytes()));
    path.extend(is_glob_for_directories(glob.as_bytes()).then_some(b'/'));
    // `rm` refuses these, and no other command says much with them.
    let is_named = !matches!(fs::base_name(glob.as_bytes()), b"" | b"..") && glob != ".";
    places::in_workspace(&path).filter(|_| is_named).map(Vec::from)
}

/// The words that name what a command removes.
fn removed_by(command: &Command) -> Vec<&str> {
    let operands: Vec<_> = command.operands().collect();
    match (command.name(), &operands[..]) {
        ("rm" | "/bin/rm" | "/usr/bin/rm" | "rimraf", _) => operands,
        ("npx", ["rimraf", paths @ ..]) | ("busybox", ["rm", paths @ ..]) => paths.into(),
        ("cargo", ["clean", ..]) => vec!["target"],
        _ => Vec::new(),
    }
}
