//! One invowkfile: its root settings, and an index of its commands.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::decode::Reader;
use super::discovery::enclosing_root;
use super::index::Index;
use super::module::{self, Module};
use super::{Command, DependsOn, Env, paths};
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
    commands: Option<Arc<Commands>>,
}

#[derive(Debug)]
struct Commands {
    document: Document,
    index: Index,
    /// Positions in the index.
    aliases: BTreeMap<String, usize>,
    /// Whether any command declares `args`.
    take_arguments: bool,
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
        let document = Document::read(path)?;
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
        let mut aliases = Vec::new();
        let mut commands = None;
        for field in reader.fields(root) {
            match field.name {
                "cmds" => commands = Some(index_commands(&mut reader, field, &mut aliases)),
                "env" => file.env = reader.env(field),
                "workdir" => file.workdir = reader.workdir(field),
                "default_shell" => file.default_shell = Some(reader.line(field, 1024)),
                "depends_on" => file.depends_on = reader.depends_on(field),
                "strict" => file.strict = Some(reader.bool(field)),
                "default" => file.default = Some(reader.reference(field)),
                "runtimes" => drop(reader.shorthand_runtimes(field, false)),
                "projects" => file.projects = reader.list(field, Reader::project_glob),
                _ => refuse_root_field(&mut reader, field),
            }
        }
        if commands.is_none() && root.value.get("commands").is_none() && file.projects.is_empty() {
            reader.missing(root, "cmds");
        }
        let index = commands.unwrap_or_else(|| Index::new(0));
        let aliases = index_aliases(&mut reader, &index, aliases);
        let take_arguments = reader.saw_args;
        reader.finish()?;
        file.commands = Some(Arc::new(Commands { document, index, aliases, take_arguments }));
        Ok(file)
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
        if !self.commands.as_ref().is_some_and(|commands| commands.take_arguments) {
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
        let count = self.commands.as_ref().map_or(0, |commands| commands.index.entries().len());
        (0..count).map(|index| self.name(index))
    }

    /// The command with this name.
    pub fn command(&self, name: &str) -> Option<Command> {
        self.index_of(name).map(|index| self.command_at(index))
    }

    pub(crate) fn name(&self, index: usize) -> &str {
        self.commands.as_ref().map_or("", |commands| commands.index.name(&commands.document, index))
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
        let all = self.commands.iter().flat_map(|commands| &commands.aliases);
        all.map(|(alias, &index)| (alias.as_str(), index))
    }

    /// By its name or an alias. Takes constant time for a name.
    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        let commands = self.commands.as_ref()?;
        commands
            .index
            .find(&commands.document, name)
            .or_else(|| commands.aliases.get(name).copied())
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
        let commands = self.commands.as_ref()?;
        Some(commands.document.value(commands.index.entries().get(index)?.command))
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
