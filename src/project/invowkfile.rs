//! One invowkfile: its root settings, and an index of its commands.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::decode::Reader;
use super::discovery::enclosing_root;
use super::index::Index;
use super::module::{self, Module};
use super::{Command, DependsOn, Env, names, paths};
use crate::cue::{Document, Field, Kind, Value};
use crate::error::{Context, Error, Result};

/// The source id of an invowkfile that is not a module's.
pub(crate) const ROOT_SOURCE: &str = "invowkfile";
pub(crate) const INVOWKFILE: &str = "invowkfile.cue";

const ROOT_FIELDS: &[&str] = &[
    "cmds",
    "env",
    "workdir",
    "default_shell",
    "depends_on",
    "strict",
    "default",
    "runtimes",
    "projects",
    "project_cmds",
    "uses",
    "name",
];

/// A checked invowkfile. Its commands are decoded when they are asked for.
#[derive(Debug, Clone, Default)]
pub struct Invowkfile {
    /// The file, as an absolute path whose links are not resolved.
    pub path: PathBuf,
    /// The directory that relative paths start from.
    pub directory: PathBuf,
    /// The directory of the outermost project that the file is part of: `IVK_PROJECT_DIR`.
    pub root: PathBuf,
    /// `invowkfile`, a sub-project's name, or the module's alias or id.
    pub source: String,
    /// Whether the file belongs to a module.
    pub is_module: bool,
    /// Variables for every command.
    pub env: Env,
    /// The default working directory, relative to `directory`.
    pub workdir: Option<String>,
    /// The shell for native scripts.
    pub default_shell: Option<String>,
    /// What every command requires on the host.
    pub depends_on: DependsOn,
    /// Whether shell scripts stop at their first failure; if unset, only those of the shorthand.
    pub strict: Option<bool>,
    /// The command that a bare `ivk` runs.
    pub default: Option<String>,
    /// Globs of the directories of sub-projects.
    pub projects: Vec<String>,
    /// The names of the sub-projects that this one depends on.
    pub uses: Vec<String>,
    /// What a sub-project calls itself, in place of its directory's name.
    pub(super) own_name: Option<String>,
    commands: Option<Arc<Commands>>,
    /// The `project_cmds` of this file.
    for_projects: Option<Arc<Commands>>,
    /// Those of the files above it, the nearest first.
    from_above: Vec<Arc<Commands>>,
    /// Which of them it has not replaced: positions in `from_above` and within that, in order.
    inherited: Vec<(usize, usize)>,
}

#[derive(Debug)]
struct Commands {
    document: Arc<Document>,
    index: Index,
    /// Positions in the index.
    aliases: BTreeMap<String, usize>,
    /// Whether any command declares `args`.
    take_arguments: bool,
}

impl Commands {
    fn read<'a>(
        reader: &mut Reader<'a>,
        document: &Arc<Document>,
        list: Option<Field<'a>>,
    ) -> Self {
        let mut aliases = Vec::new();
        let index = match list {
            Some(list) => index_commands(reader, list, &mut aliases),
            None => Index::new(0),
        };
        let aliases = index_aliases(reader, &index, aliases);
        Self { document: Arc::clone(document), index, aliases, take_arguments: reader.saw_args }
    }

    fn len(&self) -> usize {
        self.index.entries().len()
    }

    fn name(&self, position: usize) -> &str {
        self.index.name(&self.document, position)
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.index.find(&self.document, name).or_else(|| self.aliases.get(name).copied())
    }
}

impl Invowkfile {
    /// Reads and checks one file. A module's invowkfile is loaded as that module's.
    ///
    /// # Errors
    /// Everything that is wrong with the file, each with its position.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let path = path::absolute(path).context(|| format!("cannot read {}", path.display()))?;
        let directory = path.parent().unwrap_or(&path);
        let has_manifest = directory.join(module::MANIFEST).exists();
        let directory = paths::clean(directory);
        let root = enclosing_root(&directory)?.unwrap_or(directory);
        let mut file = Self::read_within(&path, has_manifest, &root)?;
        if has_manifest && module::id_in_name(&file.directory).is_some() {
            let id = Module::load(&file.directory)?.manifest.id;
            file = file.of_module(&id);
        }
        file.check_tree()?;
        Ok(file)
    }

    /// Checks everything but the tree of names.
    pub(super) fn read(path: &Path, allows_script_files: bool) -> Result<Self> {
        let cleaned = paths::clean(path);
        Self::read_within(path, allows_script_files, cleaned.parent().unwrap_or(&cleaned))
    }

    /// The same for a file whose paths may climb as far as `root`.
    pub(super) fn read_within(path: &Path, allows_script_files: bool, root: &Path) -> Result<Self> {
        let document = Arc::new(Document::read(path)?);
        let path = paths::clean(path);
        let directory = path.parent().unwrap_or(&path).to_owned();
        let mut file = Self {
            path,
            directory,
            root: root.into(),
            source: ROOT_SOURCE.into(),
            ..Self::default()
        };
        let mut reader = Reader::new(&document).in_module(allows_script_files);
        reader.depth = file.depth();
        let root = reader.root();
        let only_shares = file.depth() == 0
            && root.value.get("cmds").is_none()
            && root.value.get("projects").is_some();
        let mut commands = None;
        for field in reader.fields(root) {
            match field.name {
                "cmds" => commands = Some(Commands::read(&mut reader, &document, Some(field))),
                "env" | "workdir" | "default_shell" | "depends_on" | "strict" if only_shares => {
                    let why = "applies to this file's `cmds`, and it has none: put it in `project_cmds`, or in the sub-projects";
                    reader.refuse(field, format_args!("{why}"));
                }
                "env" => file.env = reader.env(field),
                "workdir" => file.workdir = reader.workdir(field),
                "default_shell" => file.default_shell = Some(reader.line(field, 1024)),
                "depends_on" => file.depends_on = reader.depends_on(field),
                "strict" => file.strict = Some(reader.bool(field)),
                "default" => file.default = Some(reader.reference(field)),
                "runtimes" => drop(reader.shorthand_runtimes(field, false)),
                "projects" => file.projects = reader.list(field, Reader::project_glob),
                "project_cmds" => {
                    if root.value.get("projects").is_none_or(|it| it.items().next().is_none()) {
                        reader.refuse(field, format_args!("needs `projects` beside it"));
                    }
                    // Their paths start in a sub-project.
                    reader.depth += 1;
                    let shared = Commands::read(&mut reader, &document, Some(field));
                    reader.depth -= 1;
                    file.for_projects = Some(Arc::new(shared));
                }
                "name" if file.depth() == 0 => {
                    reader.refuse(field, format_args!("is only for a sub-project"));
                }
                "name" => file.own_name = Some(reader.owned_name(field, &names::SOURCE)),
                "uses" => file.uses = reader.list(field, |reader, item| reader.line(item, 256)),
                _ => refuse_root_field(&mut reader, field),
            }
        }
        let stands_alone = file.projects.is_empty() && file.depth() == 0;
        if commands.is_none() && root.value.get("commands").is_none() && stands_alone {
            reader.missing(root, "cmds");
        }
        let commands = commands.unwrap_or_else(|| Commands::read(&mut reader, &document, None));
        reader.finish()?;
        file.commands = Some(Arc::new(commands));
        Ok(file)
    }

    /// Adds the `project_cmds` of the parent and of those above it, where their names are free.
    pub(super) fn inherit_from(&mut self, parent: &Self) {
        for shared in parent.for_projects.iter().chain(&parent.from_above) {
            let level = self.from_above.len();
            let is_free = |&position: &usize| self.index_of(shared.name(position)).is_none();
            let free: Vec<_> = (0..shared.len()).filter(is_free).collect();
            self.inherited.extend(free.into_iter().map(|position| (level, position)));
            self.from_above.push(Arc::clone(shared));
        }
    }

    /// Its own path, and those of the files whose `project_cmds` it has.
    pub(crate) fn defining_files(&self) -> impl Iterator<Item = &Path> {
        let above = self.from_above.iter().map(|shared| shared.document.path());
        [self.path.as_path()].into_iter().chain(above)
    }

    /// How many directories up the root is, for a sub-project.
    pub(crate) fn depth(&self) -> usize {
        self.directory.strip_prefix(self.workspace()).map_or(0, |inner| inner.iter().count())
    }

    /// What a container or a confined script gets to see: the root, or a module's own directory.
    pub(crate) fn workspace(&self) -> &PathBuf {
        let is_within_root = !self.is_module && !self.root.as_os_str().is_empty();
        if is_within_root { &self.root } else { &self.directory }
    }

    /// A command's name, after the source unless that is the root's own file.
    pub(crate) fn qualified(&self, name: &str) -> String {
        match self.source.as_str() {
            ROOT_SOURCE => name.into(),
            source => format!("{source} {name}"),
        }
    }

    pub(super) fn of_module(self, source: &str) -> Self {
        Self { source: source.into(), is_module: true, ..self }
    }

    /// Refuses a command whose arguments could not be told from the names of its subcommands.
    pub(crate) fn check_tree(&self) -> Result<()> {
        if !self.commands.iter().chain(&self.from_above).any(|it| it.take_arguments) {
            return Ok(());
        }
        let conflict = |name: &str, end: usize| {
            let parent = &name[..end];
            let args = self.value(self.index_of(parent)?)?.get("args")?;
            args.items().next()?;
            let message =
                format!("command `{parent}` has both args and subcommands, such as `{name}`");
            Some(
                args.document().error(args.offset(), message).hint("turn the arguments into flags"),
            )
        };
        let spaces = |name| str::trim_ascii_end(name).match_indices(' ').map(|(at, _)| at);
        let conflicts =
            self.names().filter_map(|name| spaces(name).find_map(|end| conflict(name, end)));
        Error::all(conflicts.take(10))
    }

    /// The names of the commands, in declared order. A name's position is its index.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.own_count() + self.inherited.len()).map(|index| self.name(index))
    }

    /// The command with this name.
    pub fn command(&self, name: &str) -> Option<Command> {
        self.index_of(name).map(|index| self.command_at(index))
    }

    pub(crate) fn name(&self, index: usize) -> &str {
        self.locate(index).map_or("", |(commands, position)| commands.name(position))
    }

    /// Far cheaper than decoding the command.
    pub(crate) fn description(&self, index: usize) -> Option<&str> {
        Some(self.value(index)?.get("description")?.as_str()?.trim_ascii())
    }

    pub(crate) fn is_hidden(&self, index: usize) -> bool {
        self.value(index).and_then(|command| command.get("hidden")?.as_bool()) == Some(true)
    }

    /// Each other name, with its command's index.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = (&str, usize)> {
        let lists = self.commands.iter().chain(&self.from_above);
        lists.flat_map(move |list| {
            list.aliases.iter().filter_map(move |(alias, &position)| {
                let index = self.index_of(alias)?;
                let (found, at) = self.locate(index)?;
                (std::ptr::eq(found, &**list) && at == position).then_some((alias.as_str(), index))
            })
        })
    }

    /// By its name or an alias. Takes constant time for a name.
    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        self.commands.as_ref()?.find(name).or_else(|| {
            self.from_above.iter().enumerate().find_map(|(level, shared)| {
                let rank = self.inherited.binary_search(&(level, shared.find(name)?)).ok()?;
                Some(self.own_count() + rank)
            })
        })
    }

    pub(crate) fn command_at(&self, index: usize) -> Command {
        let decode = |value: Value<'_>| {
            let mut reader = Reader::trusting(value.document());
            reader.command(Field { name: "cmds", offset: 0, value })
        };
        self.value(index).map(decode).unwrap_or_default()
    }

    /// Points an error at a part of a command, or as near to it as the file spells out.
    pub(crate) fn at(&self, index: usize, steps: &[Step<'_>], error: Error) -> Error {
        match self.value(index) {
            Some(command) => point_at(command, steps, error),
            None => error,
        }
    }

    /// The same for a part of the root.
    pub(crate) fn at_root(&self, steps: &[Step<'_>], error: Error) -> Error {
        match &self.commands {
            Some(commands) => point_at(commands.document.root(), steps, error),
            None => error,
        }
    }

    fn value(&self, index: usize) -> Option<Value<'_>> {
        let (commands, position) = self.locate(index)?;
        Some(commands.document.value(commands.index.entries()[position].command))
    }

    fn own_count(&self) -> usize {
        self.commands.as_deref().map_or(0, Commands::len)
    }

    /// The list that declares a command, and its position there.
    fn locate(&self, index: usize) -> Option<(&Commands, usize)> {
        let Some(rank) = index.checked_sub(self.own_count()) else {
            return Some((self.commands.as_ref()?, index));
        };
        let &(level, position) = self.inherited.get(rank)?;
        Some((&self.from_above[level], position))
    }
}

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Field(&'a str),
    Item(usize),
}

fn point_at(start: Value<'_>, steps: &[Step<'_>], error: Error) -> Error {
    let value = steps.iter().fold(start, |value, step| {
        let inner = match *step {
            Step::Field(name) => value.get(name),
            Step::Item(position) => value.items().nth(position),
        };
        inner.unwrap_or(value)
    });
    error.at(value.document().path(), value.document().source(), value.offset())
}

/// Each alias must be the only one of its name.
fn index_aliases<'a>(
    reader: &mut Reader<'a>,
    index: &Index,
    declared: Vec<(Value<'a>, usize)>,
) -> BTreeMap<String, usize> {
    let mut aliases = BTreeMap::new();
    for (alias, position) in declared {
        let Some(text) = alias.as_str() else { continue };
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let document = alias.document();
        if let Some(other) = index.find(document, &text).or(aliases.insert(text.clone(), position))
        {
            let other = index.name(document, other);
            let message = format!("the alias `{text}` already names command `{other}`");
            reader.report(alias.offset(), Error::new(message));
        }
    }
    aliases
}

fn index_commands<'a>(
    reader: &mut Reader<'a>,
    list: Field<'a>,
    aliases: &mut Vec<(Value<'a>, usize)>,
) -> Index {
    let mut index = Index::new(list.value.items().count());
    reader.checking(|reader| {
        reader.filled_list(list, |reader, item| {
            let command = reader.command(item);
            if let Some(name) = reader.last_name.filter(|name| name.kind() == Kind::String)
                && let Err(first) = index.insert(item.value, name)
            {
                report_duplicate(reader, name, name.document().value(first.name));
            }
            if let Some(list) = reader.last_aliases.take()
                && let Some(position) = index.entries().len().checked_sub(1)
            {
                aliases.extend(list.items().map(|alias| (alias, position)));
            }
            command
        });
    });
    index
}

#[cold]
fn report_duplicate<'a>(reader: &mut Reader<'a>, second: Value<'a>, first: Value<'a>) {
    let name = second.as_str().unwrap_or_default();
    reader.report(second.offset(), Error::new(format!("duplicate command name `{name}`")));
    reader.report(first.offset(), Error::new(format!("`{name}` is first defined here")));
}

#[cold]
fn refuse_root_field<'a>(reader: &mut Reader<'a>, field: Field<'a>) {
    let hint = match field.name {
        "commands" => "did you mean `cmds`?",
        "module" | "version" | "description" | "requires" => {
            "it belongs in a module's invowkmod.cue"
        }
        _ => return reader.unknown(field, ROOT_FIELDS),
    };
    reader.report(field.offset, Error::new(format!("unknown field `{}`", field.name)).hint(hint));
}
