//! The commands that `needs` and `steps` lead to, each once for each distinct set of inputs.

use super::plan::{Root, Step};
use super::variables::EarlyValue;
use super::{forwarding, order, shared_outputs};
use crate::compact_sort::CompactSort;
use crate::error::{Error, Result};
use crate::project::{self, Call, Command, CommandId, Project};
use crate::runtime::environment::{self, expand};
use crate::runtime::{check_inputs, input_variables};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::sync::Arc;

/// Runs of commands with inputs in one graph. Without inputs there is one for each command.
const MOST_VARIANTS: usize = 100_000;

/// A command, and the variables that its inputs give it unless those are its defaults.
type Key = (CommandId, Vec<(OsString, OsString)>);

/// Makes the step for a command with its inputs, given whether the user named it.
pub type Prepare<'a> = &'a dyn Fn(&Root, bool) -> Result<Step>;

/// Everything that the roots lead to, each command after those that it waits for.
pub fn steps(
    project: &Project,
    roots: &[Root],
    without_needs: bool,
    prepare: Prepare<'_>,
) -> Result<Vec<Step>> {
    let mut walk = Walk::new(project, Some(prepare));
    walk.without_needs = without_needs;
    walk.roots = roots.iter().map(key_of).collect();
    let mut stages: Vec<Vec<usize>> = Vec::new();
    for (position, root) in roots.iter().enumerate() {
        let index = walk.visit(root)?;
        let is_same =
            |it: &Root| it.id == root.id && it.flags == root.flags && it.args == root.args;
        if !root.runs_beside_previous && roots[..position].last().is_some_and(is_same) {
            return Err(order::repeat(&walk.steps, None, index, index));
        }
        match stages.last_mut().filter(|_| root.runs_beside_previous) {
            Some(stage) => stage.push(index),
            None => stages.push(vec![index]),
        }
    }
    Error::all(walk.errors)?;
    if stages.len() > 1 {
        walk.sequences.push(order::Sequence { owner: None, stages });
    }
    let mut steps = order::apply(walk.steps, &walk.sequences)?;
    if walk.variants > 0 {
        shared_outputs::take_turns(&mut steps);
    }
    Ok(steps)
}

/// What is wrong with the `needs` or `steps` of any command of these sources.
pub fn check(project: &Project, sources: std::ops::Range<usize>) -> Vec<Error> {
    let mut walk = Walk::new(project, None);
    for source in sources {
        for index in 0..project.sources()[source].names().len() {
            let root = Root::of(project, CommandId { source, index });
            let error = walk.visit(&root).err();
            walk.errors.extend(error);
        }
    }
    if !walk.errors.is_empty() || order::apply(walk.steps, &walk.sequences).is_ok() {
        return walk.errors;
    }
    // Two orders may differ as long as no one command leads to both.
    let fault = |(id, _): Key| {
        let mut walk = Walk::new(project, None);
        walk.visit(&Root::of(project, id)).ok()?;
        let error = order::apply(walk.steps, &walk.sequences).err()?;
        Some(project.sources()[id.source].at(id.index, &[], error))
    };
    let mut inner_first: Vec<_> = walk.done.into_iter().collect();
    inner_first.compact_sort_by_key(|(_, index)| *index);
    inner_first.into_iter().find_map(|(key, _)| fault(key)).into_iter().collect()
}

fn key_of(root: &Root) -> Key {
    if root.flags.is_empty() && root.args.is_empty() {
        return (root.id, Vec::new());
    }
    let mut variables = input_variables(&root.command, &root.flags, &root.args);
    // Passed on, a flag that was left out differs from one that was given as 0.
    variables.extend(forwarding::flags_passed_on(root).map(|name| (name.into(), OsString::new())));
    let are_defaults = variables == input_variables(&root.command, &[], &[]);
    (root.id, if are_defaults { Vec::new() } else { variables })
}

/// A command whose needs and steps are being visited.
struct Frame {
    key: Key,
    root: Root,
    step: Step,
    /// What is left to visit, the next one last.
    pending: Vec<Edge>,
    /// The needs, and then what each entry of `steps` stands for.
    stages: Vec<Vec<usize>>,
    /// Where the command that is being visited belongs.
    stage: usize,
}

#[derive(Clone, Copy)]
struct Edge {
    to: CommandId,
    is_step: bool,
    /// In `needs` or `steps`.
    position: usize,
}

impl Edge {
    fn call(self, from: &Command) -> &Call {
        let calls = if self.is_step { &from.steps } else { &from.needs };
        &calls[self.position]
    }
}

/// Keeps its own stack, so that a chain may be as deep as a file is long.
struct Walk<'a> {
    project: &'a Project,
    /// `None` when the file is only being checked, and no variable has a value.
    prepare: Option<Prepare<'a>>,
    without_needs: bool,
    roots: Vec<Key>,
    steps: Vec<Step>,
    sequences: Vec<order::Sequence>,
    /// Indices into `steps`.
    done: BTreeMap<Key, usize>,
    variants: usize,
    path: Vec<Frame>,
    on_path: BTreeSet<CommandId>,
    errors: Vec<Error>,
}

impl<'a> Walk<'a> {
    fn new(project: &'a Project, prepare: Option<Prepare<'a>>) -> Self {
        Self {
            project,
            prepare,
            without_needs: false,
            roots: Vec::new(),
            steps: Vec::new(),
            sequences: Vec::new(),
            done: BTreeMap::new(),
            variants: 0,
            path: Vec::new(),
            on_path: BTreeSet::new(),
            errors: Vec::new(),
        }
    }

    /// Gives the root's index. A fault of a reference is noted, and any other ends the walk.
    fn visit(&mut self, root: &Root) -> Result<usize> {
        let key = key_of(root);
        if !self.done.contains_key(&key) {
            self.enter(root, key.clone())?;
        }
        while let Some(frame) = self.path.last_mut() {
            let Some(edge) = frame.pending.pop() else {
                self.leave();
                continue;
            };
            frame.stage = if edge.is_step { edge.position + 1 } else { 0 };
            let from = frame.key.0;
            match self.target(edge) {
                Err(error) => self.report(from, edge.is_step, edge.position, error),
                Ok(target) => {
                    let key = key_of(&target);
                    let early_values = self.early_values(edge);
                    if let Some(&index) = self.done.get(&key) {
                        self.steps[index].early_values.extend(early_values);
                        self.link(index);
                    } else {
                        self.enter(&target, key)?.early_values.extend(early_values);
                    }
                }
            }
        }
        Ok(self.done[&key])
    }

    fn enter(&mut self, root: &Root, key: Key) -> Result<&mut Step> {
        self.variants += usize::from(!key.1.is_empty());
        if self.variants > MOST_VARIANTS {
            let message = format!("the graph passes the limit of {MOST_VARIANTS} runs with inputs");
            return Err(Error::new(message));
        }
        let step = match self.prepare {
            Some(prepare) => prepare(root, self.roots.contains(&key))?,
            None => Step::bare(self.project, root),
        };
        let command = &root.command;
        let mut pending = Vec::new();
        if !self.without_needs {
            self.add_edges(root.id, &command.needs, false, &mut pending);
        }
        self.add_edges(root.id, &command.steps, true, &mut pending);
        pending.reverse();
        self.on_path.insert(root.id);
        self.path.push(Frame {
            key,
            root: root.clone(),
            step,
            pending,
            stages: Vec::new(),
            stage: 0,
        });
        let innermost = self.path.len() - 1;
        Ok(&mut self.path[innermost].step)
    }

    /// Those of an edge from the innermost frame.
    fn early_values(&self, edge: Edge) -> Vec<EarlyValue> {
        let from = &self.path[self.path.len() - 1].step;
        let of_call = |context| EarlyValue::of_call(context, edge.call(&from.command));
        let mut values = from.any_context().map(of_call).unwrap_or_default();
        if edge.is_step && edge.position == 0 {
            values.extend(from.question.clone());
        }
        values
    }

    fn add_edges(&mut self, from: CommandId, calls: &[Call], is_step: bool, edges: &mut Vec<Edge>) {
        for (position, call) in calls.iter().enumerate() {
            match self.project.resolve_all(&self.project.sources()[from.source], &call.cmd) {
                Ok(ids) => edges.extend(ids.into_iter().map(|to| Edge { to, is_step, position })),
                Err(error) => self.report(from, is_step, position, error),
            }
        }
    }

    fn report(&mut self, from: CommandId, is_step: bool, position: usize, error: Error) {
        let field = if is_step { "steps" } else { "needs" };
        let way = [project::Step::Field(field), project::Step::Item(position)];
        self.errors.push(self.project.sources()[from.source].at(from.index, &way, error));
    }

    fn leave(&mut self) {
        let Some(Frame { key, mut step, mut stages, .. }) = self.path.pop() else { return };
        if let Some(condition) = step.new_condition() {
            // It comes after the needs, unless they are all that there is to skip.
            let first = usize::from(!step.command.steps.is_empty());
            stages.resize(stages.len().max(first + 1), Vec::new());
            step.conditional = stages[first..].concat();
            step.conditional.retain(|need| first == 0 || !stages[0].contains(need));
            stages[first].push(self.steps.len());
            self.steps.push(condition);
        }
        let index = self.steps.len();
        let twice = step.command.steps.windows(2).position(|pair| pair[0] == pair[1]);
        step.needs = stages.concat();
        step.needs.sort_unstable();
        step.needs.dedup();
        let twice = twice.and_then(|at| Some((at + 1, *stages.get(at + 1)?.first()?)));
        stages.retain(|stage| !stage.is_empty());
        if stages.len() > 1 {
            self.sequences.push(order::Sequence { owner: Some(index), stages });
        }
        self.on_path.remove(&key.0);
        self.steps.push(step);
        if let Some((position, need)) = twice {
            self.report(key.0, true, position, order::repeat(&self.steps, Some(index), need, need));
        }
        self.done.insert(key, index);
        self.link(index);
    }

    fn link(&mut self, need: usize) {
        if let Some(Frame { stages, stage, .. }) = self.path.last_mut() {
            stages.resize(stages.len().max(*stage + 1), Vec::new());
            stages[*stage].push(need);
        }
    }

    /// The command at the end of an edge from the innermost frame, with its inputs checked.
    fn target(&self, edge: Edge) -> Result<Root> {
        if self.on_path.contains(&edge.to) {
            return Err(self.cycle(edge));
        }
        let Frame { root, step: from, .. } = &self.path[self.path.len() - 1];
        let call = edge.call(&from.command);
        let mut target = match self.done.get(&(edge.to, Vec::new())) {
            Some(&index) => Root::new(edge.to, Arc::clone(&self.steps[index].command)),
            None => Root::of(self.project, edge.to),
        };
        if !call.has_inputs() {
            return takes_no_input(&target.command, edge.is_step).map(|()| target);
        }
        let value = |text: &str| match from.any_context() {
            Some(context) => environment::expand_field(context, text),
            None => expand::parse(text).map(|_| text.into()).map_err(Error::new),
        };
        let caller = from.any_context().map(|_| root);
        target.flags = forwarding::flags(call, caller, &value)?;
        target.args = forwarding::args(call, caller, &value)?;
        target.inputs = call.inputs();
        let is_unknown = |value: &std::ffi::OsStr| match from.any_context() {
            Some(context) => context.env_cache.stands_in(value),
            None => expand::has_references(&value.to_string_lossy()),
        };
        // A value may be a secret, so a message has it as the file does.
        let as_written = |error: Error| {
            let texts = call.args.iter().chain(call.flags.iter().map(|(_, text)| text));
            texts.fold(error, |error, text| match value(text) {
                Ok(value) => {
                    error.replacing(&format!("`{}`", value.display()), &format!("`{text}`"))
                }
                Err(_) => error,
            })
        };
        check_inputs(&target.command, &target.flags, &target.args, &is_unknown)
            .map_err(as_written)?;
        if !target.args.is_empty() && !target.takes_words(self.project) {
            let name = &target.command.name;
            return Err(Error::new(format!("command `{name}` takes no arguments")));
        }
        Ok(target)
    }

    fn cycle(&self, edge: Edge) -> Error {
        let ring = self.path.iter().skip_while(|frame| frame.key.0 != edge.to);
        let has_steps = ring.clone().any(|frame| frame.stage > 0);
        let fields = if has_steps { "`needs` and `steps`" } else { "`needs`" };
        let names: Vec<_> =
            ring.clone().chain(ring.take(1)).map(|frame| frame.step.label()).collect();
        Error::new(format!("{fields} form a cycle: {}", names.join(" -> ")))
    }
}

fn takes_no_input(command: &Command, is_step: bool) -> Result<()> {
    let arg =
        command.args.iter().find(|arg| arg.required).map(|arg| format!("argument `{}`", arg.name));
    let flag = || {
        let required = command.flags.iter().find(|flag| flag.required);
        required.map(|flag| format!("flag `--{}`", flag.name))
    };
    let Some(input) = arg.or_else(flag) else { return Ok(()) };
    let role = if is_step { "step" } else { "need" };
    let name = &command.name;
    Err(Error::new(format!("`{name}` cannot be a {role}: it requires {input}"))
        .hint(format!("pass it, as in `{{cmd: \"{name}\", args: […], flags: {{…}}}}`")))
}
