//! One invowkfile: its root settings, and an index of its commands.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use super::decode::Reader;
use super::index::Index;
use super::module::{self, Module};
use super::{Command, DependsOn, Env, paths};
use crate::cue::{Document, Field, Kind, Value};
use crate::error::{Context, Error, Result};

/// The source id of an invowkfile that is not a module's.
pub(crate) const ROOT_SOURCE: &str = "invowkfile";
pub(crate) const INVOWKFILE: &str = "invowkfile.cue";

const ROOT_FIELDS: &[&str] = &["cmds", "env", "workdir", "default_shell", "depends_on", "strict"];

/// A checked invowkfile. Its commands are decoded when they are asked for.
#[derive(Debug, Clone, Default)]
pub struct Invowkfile {
    /// The file, as an absolute path whose links are not resolved.
    pub path: PathBuf,
    /// The directory that relative paths start from.
    pub directory: PathBuf,
    /// `invowkfile`, or the module's alias or id.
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
    commands: Option<Arc<Commands>>,
}

#[derive(Debug)]
struct Commands {
    document: Document,
    index: Index,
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
        let mut file = Self::read(&path, has_manifest)?;
        if has_manifest && module::id_in_name(&file.directory).is_some() {
            let id = Module::load(&file.directory)?.manifest.id;
            file = file.of_module(&id);
        }
        file.check_tree()?;
        Ok(file)
    }

    /// Checks everything but the tree of names.
    pub(super) fn read(path: &Path, allows_script_files: bool) -> Result<Self> {
        let document = Document::read(path)?;
        let path = paths::clean(path);
        let directory = path.parent().unwrap_or(&path).to_owned();
        let mut file = Self { path, directory, source: ROOT_SOURCE.into(), ..Self::default() };
        let mut reader = Reader::new(&document).in_module(allows_script_files);
        let root = reader.root();
        let mut commands = None;
        for field in reader.fields(root) {
            match field.name {
                "cmds" => commands = Some(index_commands(&mut reader, field)),
                "env" => file.env = reader.env(field),
                "workdir" => file.workdir = reader.workdir(field),
                "default_shell" => file.default_shell = Some(reader.line(field, 1024)),
                "depends_on" => file.depends_on = reader.depends_on(field),
                "strict" => file.strict = Some(reader.bool(field)),
                _ => refuse_root_field(&mut reader, field),
            }
        }
        if commands.is_none() && root.value.get("commands").is_none() {
            reader.missing(root, "cmds");
        }
        let take_arguments = reader.saw_args;
        reader.finish()?;
        file.commands =
            commands.map(|index| Arc::new(Commands { document, index, take_arguments }));
        Ok(file)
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
        let spaces = |name| memchr::memchr_iter(b' ', str::as_bytes(name).trim_ascii_end());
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

    /// Takes constant time.
    pub(crate) fn index_of(&self, name: &str) -> Option<usize> {
        let commands = self.commands.as_ref()?;
        commands.index.find(&commands.document, name)
    }

    pub(crate) fn command_at(&self, index: usize) -> Command {
        let decode = |value: Value<'_>| {
            Reader::trusting(value.document()).command(Field { name: "cmds", offset: 0, value })
        };
        self.value(index).map(decode).unwrap_or_default()
    }

    /// Points an error at one entry of a command's `needs`.
    pub(crate) fn at_need(&self, index: usize, need: usize, error: Error) -> Error {
        self.at(index, &[Step::Field("needs"), Step::Item(need)], error)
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

fn index_commands<'a>(reader: &mut Reader<'a>, list: Field<'a>) -> Index {
    let mut index = Index::new(list.value.items().count());
    reader.checking(|reader| {
        reader.filled_list(list, |reader, item| {
            let command = reader.command(item);
            if let Some(name) = reader.last_name.filter(|name| name.kind() == Kind::String)
                && let Err(first) = index.insert(item.value, name)
            {
                report_duplicate(reader, name, name.document().value(first.name));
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
