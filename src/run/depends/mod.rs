//! `depends_on`: what must be present before a command runs, on the host and inside its runtime.
//!
//! The order of the questions and the wording of the report are here. `host` and `inside` only
//! answer.

mod host;
mod inside;
mod probe;

pub use probe::{check_command, probe};

use std::collections::BTreeSet;

use crate::error::{Error, ErrorKind, Result};
use crate::project::{Capability, CustomCheck, DependsOn, EnvVarCheck, FileCheck, Project};
use crate::runtime::{ExecutionContext, Registry};

/// Characters of a check's output that a report quotes.
const QUOTED_OUTPUT: usize = 200;
/// Lines that it shows of a check that failed.
const SHOWN_LINES: usize = 20;

/// One alternative of one entry.
#[derive(Clone, Copy)]
enum Question<'a> {
    Variable(&'a EnvVarCheck),
    Tool(&'a str),
    File(&'a str, &'a FileCheck),
    Capability(Capability),
    Command(&'a str),
    Custom(&'a CustomCheck),
}

/// Why an alternative does not hold.
enum Fault {
    Absent,
    /// A variable's value or a check's output lacks its pattern. Only the output is kept.
    Mismatch(String),
    /// These permissions are missing.
    Denied(String),
    /// A check ended with this code, having printed this.
    Exited(u8, String),
    Other(String),
}

/// `None` if the alternative holds.
type Answer = Option<Fault>;

/// Fails with every dependency that does not hold: first on the host, then inside the runtime.
/// `interactive` says whether the command will get a terminal of its own.
pub fn check(
    context: &ExecutionContext,
    project: Option<&Project>,
    registry: &Registry,
    interactive: bool,
) -> Result<()> {
    let host = host::Host { context, project, registry };
    judge(context, &entries(&levels(context)), "", |question| host.answer(question))?;

    let inside = entries(&[context.runtime.depends_on()]);
    if inside.is_empty() {
        return Ok(());
    }
    let has_terminal = interactive && host.has_terminal();
    let mut answers = inside::answers(context, registry, &inside, has_terminal)?.into_iter();
    let place = format!(" in the {}", context.runtime.name);
    let cut_short = || Error::new(format!("the dependency checks{place} ended early"));
    judge(context, &inside, &place, |_| answers.next().ok_or_else(cut_short))
}

fn levels(context: &ExecutionContext) -> [&DependsOn; 3] {
    [
        &context.invowkfile.depends_on,
        &context.command.depends_on,
        &context.implementation.depends_on,
    ]
}

/// Every program that the command asks for on the host, alternatives included.
pub fn tools(context: &ExecutionContext) -> impl Iterator<Item = &str> {
    levels(context).into_iter().flat_map(|level| level.tools.iter().flatten()).map(String::as_str)
}

pub fn has_any(context: &ExecutionContext) -> bool {
    !levels(context).into_iter().all(DependsOn::is_empty)
}

/// The checks that are made before any command of a graph starts.
pub struct Guards<'a> {
    project: &'a Project,
    registry: &'a Registry,
    /// The tools and capabilities that were found, as many commands ask for the same.
    found: BTreeSet<(&'static str, String)>,
}

impl<'a> Guards<'a> {
    pub fn new(project: &'a Project, registry: &'a Registry) -> Self {
        Self { project, registry, found: BTreeSet::new() }
    }

    /// Variables, tools and capabilities. Paths and custom checks wait for the command's needs,
    /// which may be what satisfies them.
    pub fn check_surroundings(&mut self, context: &ExecutionContext) -> Result<()> {
        let mut entries = entries(&levels(context));
        entries.retain(|entry| {
            use Question::{Capability, Tool, Variable};
            matches!(entry.first(), Some(Variable(_) | Tool(_) | Capability(_)))
        });
        self.check(context, &entries)
    }

    /// All that it asks for on the host.
    pub fn check_host(&mut self, context: &ExecutionContext) -> Result<()> {
        self.check(context, &entries(&levels(context)))
    }

    /// All that a command without a script asks for: afterwards there is nothing left to guard.
    pub fn check_group(&mut self, context: &ExecutionContext) -> Result<()> {
        self.check(context, &entries(&[&context.command.depends_on]))
    }

    fn check(&mut self, context: &ExecutionContext, entries: &[Vec<Question<'_>>]) -> Result<()> {
        let host = host::Host { context, project: Some(self.project), registry: self.registry };
        judge(context, entries, "", |question| {
            let key = match question {
                Question::Tool(name) => ("tool", name.into()),
                Question::Capability(capability) => ("capability", capability.name().into()),
                _ => return host.answer(question),
            };
            if self.found.contains(&key) {
                return Ok(None);
            }
            let answer = host.answer(question)?;
            self.found.extend(answer.is_none().then_some(key));
            Ok(answer)
        })
    }
}

/// The entries of all levels, each as its alternatives. Custom checks come last.
fn entries<'a>(levels: &[&'a DependsOn]) -> Vec<Vec<Question<'a>>> {
    fn ask<'a, T>(
        alternatives: &'a [T],
        question: impl Fn(&'a T) -> Question<'a>,
    ) -> Vec<Question<'a>> {
        alternatives.iter().map(question).collect()
    }
    let levels = || levels.iter().copied();
    let variables =
        levels().flat_map(|level| &level.env_vars).map(|entry| ask(entry, Question::Variable));
    let tools = levels()
        .flat_map(|level| &level.tools)
        .map(|entry| ask(entry, |name| Question::Tool(name)));
    let files = levels().flat_map(|level| &level.filepaths);
    let files = files.map(|entry| ask(&entry.alternatives, |path| Question::File(path, entry)));
    let capabilities = levels().flat_map(|level| &level.capabilities);
    let capabilities =
        capabilities.map(|entry| ask(entry, |&capability| Question::Capability(capability)));
    let commands = levels()
        .flat_map(|level| &level.cmds)
        .map(|entry| ask(entry, |name| Question::Command(name)));
    let custom =
        levels().flat_map(|level| &level.custom_checks).map(|entry| ask(entry, Question::Custom));
    variables.chain(tools).chain(files).chain(capabilities).chain(commands).chain(custom).collect()
}

/// Where the custom checks start. They are scripts, which may count on all the rest, so they run
/// only if the rest holds.
fn first_custom(entries: &[Vec<Question<'_>>]) -> usize {
    entries.partition_point(|entry| !matches!(entry.first(), Some(Question::Custom(_))))
}

fn judge(
    context: &ExecutionContext,
    entries: &[Vec<Question<'_>>],
    place: &str,
    mut answer: impl FnMut(Question<'_>) -> Result<Answer>,
) -> Result<()> {
    let (passive, custom) = entries.split_at(first_custom(entries));
    for group in [passive, custom] {
        let mut report = String::new();
        let mut said = BTreeSet::new();
        for entry in group {
            let line = failure(entry, &mut answer)?.map(|failure| format!("\n  - {failure}"));
            // Two levels may well ask for the same thing.
            report.extend(line.filter(|line| said.insert(line.clone())));
        }
        if !report.is_empty() {
            let name = &context.command.name;
            return Err(Error::new(format!(
                "command `{name}` has missing dependencies{place}:{report}"
            ))
            .with_kind(ErrorKind::MissingDependency));
        }
    }
    Ok(())
}

/// Asks until one alternative holds, and says what is wrong if none does.
fn failure(
    entry: &[Question<'_>],
    answer: &mut impl FnMut(Question<'_>) -> Result<Answer>,
) -> Result<Option<String>> {
    let mut reasons = Vec::new();
    for &question in entry {
        match answer(question)? {
            None => return Ok(None),
            Some(fault) => reasons.push(describe(question, fault)),
        }
    }
    Ok(match reasons.len() {
        0 | 1 => reasons.pop(),
        _ => Some(format!("none of these holds:\n      {}", reasons.join("\n      "))),
    })
}

fn describe(question: Question<'_>, fault: Fault) -> String {
    let (kind, name, pattern) = match question {
        Question::Variable(check) => ("variable", check.name.as_str(), check.validation.as_deref()),
        Question::Tool(name) => ("tool", name, None),
        Question::File(path, _) => ("path", path, None),
        Question::Capability(capability) => ("capability", capability.name(), None),
        Question::Command(name) => ("command", name, None),
        Question::Custom(check) => ("check", check.name.as_str(), check.expected_output.as_deref()),
    };
    let pattern = pattern.unwrap_or_default();
    let why = match (fault, question) {
        (Fault::Absent, Question::Variable(_)) => "not set in the environment".into(),
        (Fault::Absent, Question::Tool(_)) => "not found in PATH".into(),
        (Fault::Absent, Question::File(..)) => "does not exist".into(),
        (Fault::Absent, Question::Command(_)) => "not found".into(),
        (Fault::Absent, _) => "not available".into(),
        (Fault::Mismatch(output), Question::Custom(_)) => {
            let output: String = output.trim().chars().take(QUOTED_OUTPUT).collect();
            format!("its output {output:?} does not match the pattern `{pattern}`")
        }
        (Fault::Mismatch(_), _) => {
            format!("its value does not match the required pattern `{pattern}`")
        }
        (Fault::Denied(permissions), _) => format!("missing permissions: {permissions}"),
        (Fault::Exited(code, output), Question::Custom(check)) => {
            let printed = last_lines(&output);
            format!("returned exit code {code}, expected {}{printed}", check.expected_code)
        }
        (Fault::Exited(code, _), _) => format!("its probe returned exit code {code}"),
        (Fault::Other(why), _) => why,
    };
    format!("{kind} `{name}`: {why}")
}

/// The end of what a check printed, indented to stand under its entry.
fn last_lines(output: &str) -> String {
    let lines: Vec<_> = output.trim().lines().collect();
    let shown = |line: &&str| format!("\n        {}", &line[..line.floor_char_boundary(1000)]);
    lines[lines.len().saturating_sub(SHOWN_LINES)..].iter().map(shown).collect()
}
