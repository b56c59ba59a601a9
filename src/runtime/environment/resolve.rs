//! Gives `env.vars` their values. Each is worked out when it is first asked for, so the order of
//! neighbours does not matter, and one that a higher level replaces cannot fail.

use super::cache::Computation;
use super::expand::{self, Piece};
use super::{Environment, Files, Host, computed, host, spelling};
use crate::error::{Error, ErrorKind};
use crate::project::{Script, Step};
use crate::runtime::{ExecutionContext, script};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

/// The longest chain of variables that refer to one another.
const LONGEST_CHAIN: usize = 128;
/// Bytes that references may add to the variables of one command.
const GROWTH_LIMIT: usize = 16 << 20;

pub const FORMS_HINT: &str = "write `${NAME}`, `${NAME:-default}`, or `$${` for a literal `${`";

/// A variable of `env.vars`, by its level (root, command, implementation) and name.
type Key<'a> = (usize, &'a str);

#[derive(Clone, Copy)]
enum Written<'a> {
    Text(&'a str),
    Script(&'a Script),
}

/// What becomes of a variable's script.
#[derive(Clone, Copy, PartialEq)]
pub enum Scripts {
    Run,
    /// Only faults are looked for, so any value will do.
    Defer,
}

pub struct Failure {
    pub error: Error,
    /// A name had no value, which a file that is yet to be written may give it.
    pub is_unset: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, is_unset: false }
    }
}

pub struct Resolver<'a> {
    context: &'a ExecutionContext,
    host: &'a Host<'a>,
    /// Levels 2 to 4.
    files: &'a Files,
    /// Levels 8 to 10, which win over a variable wherever it is mentioned.
    given: &'a Environment,
    written: BTreeMap<Key<'a>, Written<'a>>,
    values: BTreeMap<Key<'a>, OsString>,
    /// The variables whose values are being worked out, outermost first.
    chain: Vec<Key<'a>>,
    growth: usize,
    /// Off while variables are worked out that a script may have no use for.
    may_run_scripts: bool,
    pub scripts: Scripts,
}

impl<'a> Resolver<'a> {
    pub fn new(
        context: &'a ExecutionContext,
        host: &'a Host<'a>,
        files: &'a Files,
        given: &'a Environment,
    ) -> Self {
        let mut written = BTreeMap::new();
        for (level, env) in context.env_levels().into_iter().enumerate() {
            written.extend(
                env.vars.iter().map(|(name, text)| ((level, &**name), Written::Text(text))),
            );
            let scripts = env.scripts.iter();
            written
                .extend(scripts.map(|(name, script)| ((level, &**name), Written::Script(script))));
        }
        Self { written, ..Self::without_vars(context, host, files, given) }
    }

    pub fn without_vars(
        context: &'a ExecutionContext,
        host: &'a Host<'a>,
        files: &'a Files,
        given: &'a Environment,
    ) -> Self {
        Self {
            context,
            host,
            files,
            given,
            written: BTreeMap::new(),
            values: BTreeMap::new(),
            chain: Vec::new(),
            growth: 0,
            may_run_scripts: true,
            scripts: Scripts::Run,
        }
    }

    /// The value that a name has once all levels are applied.
    pub fn value(&mut self, name: &'a str) -> Result<Option<OsString>, Failure> {
        self.lookup(name, self.context.env_levels().len())
    }

    /// Looks in the given number of levels of `env.vars`, from the root's, and in all the rest.
    fn lookup(&mut self, name: &'a str, levels: usize) -> Result<Option<OsString>, Failure> {
        if let Some(value) = spelling::get(self.given, name, self.context) {
            return Ok(Some(value));
        }
        match (0..levels).rev().find_map(|level| self.key(level, name)) {
            Some(key) => self.variable(key).map(Some),
            None => Ok(spelling::get(&self.files.variables, name, self.context)
                .or_else(|| self.host.visible(name))),
        }
    }

    /// The variable that a name means at one level.
    fn key(&self, level: usize, name: &'a str) -> Option<Key<'a>> {
        let other = || {
            let mut keys = self.written.keys().copied();
            keys.find(|key| key.0 == level && spelling::is_same(key.1, name))
        };
        let exact = Some((level, name)).filter(|key| self.written.contains_key(key));
        exact.or_else(|| spelling::ignores_case(self.context).then(other)?)
    }

    fn variable(&mut self, key: Key<'a>) -> Result<OsString, Failure> {
        let written = self.written[&key];
        match written {
            Written::Text(text) if !expand::has_references(text) => return Ok(text.into()),
            Written::Script(_) if !self.may_run_scripts => {
                return Err(self.fault("it is not needed".into()).into());
            }
            _ => {}
        }
        if let Some(value) = self.values.get(&key) {
            return Ok(value.clone());
        }
        if let Some(start) = self.chain.iter().position(|&other| other == key) {
            let ring: Vec<_> = self.chain[start..].iter().chain([&key]).map(|key| key.1).collect();
            return Err(self
                .fault(format!("variables form a cycle: {}", ring.join(" -> ")))
                .into());
        }
        if self.chain.len() == LONGEST_CHAIN {
            let why = format!("references nest deeper than the limit of {LONGEST_CHAIN}");
            return Err(self.fault(why).into());
        }
        self.chain.push(key);
        let value = match written {
            Written::Text(text) => self.expand(text),
            Written::Script(script) => self.compute(key, script),
        };
        self.chain.pop();
        let value = value?;
        self.values.insert(key, value.clone());
        Ok(value)
    }

    fn compute(&mut self, key: Key<'a>, script: &Script) -> Result<OsString, Failure> {
        let (level, name) = key;
        let context = self.context;
        let text = script.load(&context.invowkfile)?.text;
        let variables = self.variables_for_script(key, &script::names(&text).collect())?;
        if self.scripts == Scripts::Defer {
            // Not empty, or a `${NAME:-…}` would be followed into its default.
            return Ok(name.into());
        }
        let computation = Computation {
            file: context.invowkfile.path.clone(),
            name: name.into(),
            script: script.clone(),
            variables: if level == 0 { Environment::new() } else { variables.clone() },
        };
        let run = || computed::run(context, name, script, &variables);
        let once = context.env_levels()[level].once.iter().find(|(other, _)| other == name);
        let keeping = computed::Keeping::of(once.map(|(_, once)| *once), &text);
        let value = context.env_cache.compute(computation, keeping, run);
        Ok(value.map_err(|error| self.fault(error.to_string()).with_kind(error.kind()))?)
    }

    /// What `${NAME}` would see there. Another script runs for its sake only if it is `named`.
    fn variables_for_script(
        &mut self,
        (level, own): Key<'a>,
        named: &BTreeSet<&str>,
    ) -> Result<Environment, Failure> {
        let mut variables =
            if level == 0 { &self.files.of_root } else { &self.files.variables }.clone();
        let visible = self.written.keys().filter(|&&key| key.0 <= level && key != (level, own));
        for name in visible.map(|key| key.1).collect::<BTreeSet<_>>() {
            let is_named = named.contains(name);
            let could_run = self.may_run_scripts;
            self.may_run_scripts &= is_named;
            let value = self.lookup(name, if name == own { level } else { level + 1 });
            self.may_run_scripts = could_run;
            if is_named || value.is_ok() {
                variables.extend(value?.map(|value| (name.into(), value)));
            }
        }
        let is_seen = |name: &OsStr| {
            !host::is_callers_input(name) || level > 0 && named.contains(&*name.to_string_lossy())
        };
        variables.extend(self.given.clone().into_iter().filter(|(name, _)| is_seen(name)));
        Ok(variables)
    }

    /// Expands a variable's text or, outside of any variable, that of another field.
    pub fn expand(&mut self, text: &'a str) -> Result<OsString, Failure> {
        let pieces = expand::parse(text).map_err(|why| self.fault(why).hint(FORMS_HINT))?;
        let mut value = OsString::new();
        self.append(&pieces, &mut value)?;
        Ok(value)
    }

    fn append(&mut self, pieces: &[Piece<'a>], out: &mut OsString) -> Result<(), Failure> {
        for piece in pieces {
            let (name, default) = match piece {
                Piece::Reference { name, default } => (*name, default),
                Piece::Text(text) => {
                    out.push(text);
                    continue;
                }
            };
            let found = match self.chain.last() {
                // In `PATH: "bin:${PATH}"` the name means what lies below.
                Some(&own) if self.key(own.0, name) == Some(own) => self.lookup(name, own.0)?,
                Some(&(level, _)) => self.lookup(name, level + 1)?,
                None => self.value(name)?,
            };
            match (found, default) {
                (Some(value), _) if !value.is_empty() || default.is_none() => {
                    self.grow(value.len())?;
                    out.push(value);
                }
                (_, Some(default)) => self.append(default, out)?,
                _ => return Err(Failure { error: self.unset(name), is_unset: true }),
            }
        }
        Ok(())
    }

    fn grow(&mut self, bytes: usize) -> Result<(), Error> {
        self.growth += bytes;
        if self.growth > GROWTH_LIMIT {
            let limit = GROWTH_LIMIT >> 20;
            return Err(self.fault(format!("references expand past the limit of {limit} MiB")));
        }
        Ok(())
    }

    fn unset(&self, name: &str) -> Error {
        if self.host.denies(name) {
            return self.fault(format!("`{name}` is on the deny list"));
        }
        self.fault(format!("`{name}` is not set"))
            .hint(format!("set it, or write `${{{name}:-}}` if it may be missing"))
            .with_kind(ErrorKind::MissingDependency)
    }

    /// An error that points at the variable that is being worked out.
    fn fault(&self, why: String) -> Error {
        let Some(&(level, name)) = self.chain.last() else { return Error::new(why) };
        let error = Error::new(format!("variable `{name}`: {why}"));
        let steps = [Step::Field("env"), Step::Field("vars"), Step::Field(name)];
        match level {
            0 => self.context.invowkfile.at_root(&steps, error),
            1 => self.context.at_command(&steps, error),
            _ => self.context.at_implementation(&steps, error),
        }
    }
}
