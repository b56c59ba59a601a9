//! What one `ivk cmd` will run: a context for each command, checked before any of them starts.

use super::variables::EarlyValue;
use super::{Runner, graph};
use crate::error::{Error, Result};
use crate::project::{Command, CommandId, Invowkfile, Project, RuntimeType};
use crate::runtime::environment::EnvCache;
use crate::runtime::{Cancel, EnvContext, ExecutionContext, RuntimeChoice, check_inputs};
use crate::shell::Reads;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

/// What the user asked for. The runtime and the environment apply to the needs too.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The command's own flags, by their long names.
    pub flags: Vec<(String, OsString)>,
    /// Its positionals.
    pub args: Vec<OsString>,
    /// Needs prefer the same runtime. By default, the `default_runtime` of the project's `Config`.
    pub runtime: RuntimeChoice<'a>,
    /// What `-e`, `-E` and the inheritance flags give.
    pub env: EnvContext,
    /// Overrides the command's workdir.
    pub workdir: Option<PathBuf>,
    /// The persistent container to run it in.
    pub container_name: Option<String>,
    /// Build images again, without the cache.
    pub force_rebuild: bool,
    /// Leave out every `needs`. A command's `steps` still run.
    pub without_needs: bool,
    /// Stops a script that planning runs: that of a variable which a field or a need's input
    /// mentions.
    pub cancel: Cancel,
    /// The plan is only to be shown, so planning runs no script.
    pub(crate) is_dry: bool,
    /// Every `confirm` has its answer, so nobody is shown a question.
    pub(crate) is_confirmed: bool,
    /// What the run before has read, under a watch. A pipe cannot be read again.
    pub(crate) earlier: Option<EnvCache>,
}

/// A command with its inputs.
#[derive(Clone)]
pub(crate) struct Root {
    pub id: CommandId,
    pub command: Arc<Command>,
    pub flags: Vec<(String, OsString)>,
    pub args: Vec<OsString>,
    /// The inputs as the file has them, for labels: a value may be a secret.
    pub inputs: String,
    /// Among those that the user named, it need not wait for the one before.
    pub runs_beside_previous: bool,
}

impl Root {
    pub fn new(id: CommandId, command: Arc<Command>) -> Self {
        Self {
            id,
            command,
            flags: Vec::new(),
            args: Vec::new(),
            inputs: String::new(),
            runs_beside_previous: false,
        }
    }

    pub fn of(project: &Project, id: CommandId) -> Self {
        Self::new(id, Arc::new(project.command(id)))
    }

    /// Whether it declares arguments, or some runtime's script may read them.
    pub fn takes_words(&self, project: &Project) -> bool {
        let file = &project.sources()[self.id.source];
        let command = &self.command;
        let reads = |name: &str| {
            ExecutionContext::for_command(file, Arc::clone(command), RuntimeChoice::Only(name))
                .is_ok_and(|context| context.reads_arguments() != Reads::Never)
        };
        !command.args.is_empty()
            || RuntimeChoice::offers(command).any(|(_, entry)| reads(&entry.name))
            || command.has_script() && RuntimeChoice::offers(command).next().is_none()
    }
}

/// One command of a [`Plan`].
#[non_exhaustive]
pub struct Step {
    /// The file that declares it.
    pub invowkfile: Arc<Invowkfile>,
    /// The command.
    pub command: Arc<Command>,
    /// `None` for a command that has no script to run.
    pub context: Option<Box<ExecutionContext>>,
    /// Indices of the earlier steps that it waits for.
    pub needs: Vec<usize>,
    /// Whether the user named it.
    pub is_root: bool,
    /// Those of `needs` that only come before it in some order.
    pub(crate) only_after: Vec<usize>,
    /// Those of `only_after` that the user named before it. It does not depend on their success.
    pub(crate) despite_failure: Vec<usize>,
    /// It stands before another in some `steps`, or on the command line.
    pub(super) is_followed: bool,
    /// It has `needs`, and the request leaves them out.
    pub(crate) lacks_needs: bool,
    /// Set on a step that is no command, but the `skip_if` of one that runs others.
    pub(super) condition: Option<Box<ExecutionContext>>,
    /// Those of `needs` that its `skip_if` skips too.
    pub(super) conditional: Vec<usize>,
    /// What its inputs, workdir, image and volumes took from variables that may change.
    pub(super) early_values: Vec<EarlyValue>,
    /// The same for its `confirm`, if it has `steps`: the first of those checks it.
    pub(super) question: Option<EarlyValue>,
    /// For a command that has no script, but checks or variables.
    without_script: Option<Box<ExecutionContext>>,
    inputs: String,
}

impl Step {
    pub(super) fn bare(project: &Project, root: &Root) -> Self {
        Self::new(&project.sources()[root.id.source], Arc::clone(&root.command), &root.inputs)
    }

    fn new(invowkfile: &Arc<Invowkfile>, command: Arc<Command>, inputs: &str) -> Self {
        Self {
            invowkfile: Arc::clone(invowkfile),
            command,
            context: None,
            needs: Vec::new(),
            is_root: false,
            only_after: Vec::new(),
            despite_failure: Vec::new(),
            is_followed: false,
            lacks_needs: false,
            condition: None,
            conditional: Vec::new(),
            early_values: Vec::new(),
            question: None,
            without_script: None,
            inputs: inputs.into(),
        }
    }

    /// The step for its `skip_if`, if that decides on other commands.
    pub(super) fn new_condition(&self) -> Option<Self> {
        let context = self.any_context().filter(|_| self.command.skips_others())?;
        let command = Command { name: self.command.name.clone(), ..Command::default() };
        let step = Self::new(&self.invowkfile, Arc::new(command), &self.inputs);
        Some(Self { condition: Some(context.clone().into()), ..step })
    }

    pub(super) fn condition_among(&self, steps: &[Self]) -> Option<usize> {
        self.own_needs().find(|&need| steps[need].is_condition())
    }

    /// Whether it only stands for the turn of the `skip_if` of a command that runs others.
    pub fn is_condition(&self) -> bool {
        self.condition.is_some()
    }

    /// The name, with the source in front unless that is the root's own file, and with any inputs
    /// that a need or a step gives it.
    pub fn label(&self) -> String {
        format!("{}{}", self.invowkfile.qualified(&self.command.name), self.inputs)
    }

    pub(super) fn is_service(&self) -> bool {
        self.command.service.is_some() && self.context.is_some()
    }

    pub(super) fn has_files(&self) -> bool {
        self.command.has_files()
    }

    /// Whether it may run a second time, when its files show that its work has been undone.
    pub(super) fn can_repeat(&self) -> bool {
        self.has_files() && self.command.service.is_none()
    }

    /// What its own `needs` and `steps` name.
    pub(crate) fn own_needs(&self) -> impl Iterator<Item = usize> {
        self.needs.iter().copied().filter(|need| !self.only_after.contains(need))
    }

    pub(crate) fn any_context(&self) -> Option<&ExecutionContext> {
        self.context.as_deref().or(self.without_script.as_deref())
    }
}

/// The commands of one run, each with its runtime and its inputs.
pub struct Plan {
    /// Each after its needs. The last is a named command.
    pub steps: Vec<Step>,
    pub(super) env_cache: EnvCache,
}

impl Runner<'_> {
    /// The plan for the command of this name, of `@source name`, or of `@* name`.
    pub fn plan(&self, name: &str, request: &Request<'_>) -> Result<Plan> {
        self.plan_all(&[name], request)
    }

    /// The plan for these commands, one after another and sharing their needs. Each gets the
    /// request's flags and arguments.
    pub fn plan_all(&self, names: &[&str], request: &Request<'_>) -> Result<Plan> {
        let mut roots = Vec::new();
        for name in names {
            for (position, id) in self.project.named(name)?.into_iter().enumerate() {
                roots.push(Root {
                    flags: request.flags.clone(),
                    args: request.args.clone(),
                    runs_beside_previous: position > 0,
                    ..Root::of(self.project, id)
                });
            }
        }
        Plan::new(self, &roots, request)
    }
}

impl Plan {
    pub(crate) fn new(runner: &Runner<'_>, roots: &[Root], request: &Request<'_>) -> Result<Self> {
        for root in roots {
            check_inputs(&root.command, &root.flags, &root.args, &|_| false)?;
        }
        let env_cache = EnvCache::shared(request.is_dry);
        request.earlier.iter().for_each(|earlier| env_cache.keep_streams_of(earlier));
        let prepare = |root: &Root, is_root| request.step(runner, root, is_root, &env_cache);
        let steps = graph::steps(runner.project, roots, request.without_needs, &prepare)?;
        if steps.is_empty() {
            return Err(Error::new("no command was named"));
        }
        request.check_use(&steps)?;
        let mut plan = Self { steps, env_cache };
        plan.share_declared_files();
        Ok(plan)
    }

    /// A runtime with a file system of its own may have to copy them there.
    fn share_declared_files(&mut self) {
        if self.contexts().all(|context| context.layout.is_none()) {
            return;
        }
        let Some(declared) = super::inputs::Declared::by(self.contexts()) else { return };
        let declared = Arc::new(declared);
        for context in self.steps.iter_mut().filter_map(|step| step.context.as_mut()) {
            context.graph_files = Some(declared.clone());
        }
    }

    /// The named command; of several, the one that ends the run.
    pub fn root(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    pub(crate) fn contexts(&self) -> impl Iterator<Item = &ExecutionContext> {
        self.steps.iter().filter_map(|step| step.context.as_deref())
    }
}

impl Request<'_> {
    /// Refuses a setting that no command of the plan would take up.
    fn check_use(&self, steps: &[Step]) -> Result<()> {
        let roots = || steps.iter().filter(|step| step.is_root);
        let Some(root) = roots().next_back() else { return Ok(()) };
        let refuse = |flag: &str, why: &str| {
            Err(Error::new(format!("{flag} has no effect: command `{}` {why}", root.command.name)))
        };
        let contexts = || roots().filter_map(|step| step.context.as_ref());
        if self.workdir.is_some() && contexts().next().is_none() {
            return refuse("--ivk-workdir", "has no script of its own");
        }
        if self.container_name.is_some() && !contexts().any(|context| context.layout.is_some()) {
            return refuse("--ivk-container-name", "does not run in a container");
        }
        if let RuntimeChoice::Only(name) = self.runtime {
            let wanted = RuntimeType::from_name(name);
            let mut contexts = steps.iter().filter_map(|step| step.context.as_ref());
            if !contexts.any(|context| context.runtime.kind == wanted) {
                return refuse("--ivk-runtime", &format!("needs nothing that offers `{name}`"));
            }
        }
        Ok(())
    }

    fn step(
        &self,
        runner: &Runner<'_>,
        root: &Root,
        is_root: bool,
        env_cache: &EnvCache,
    ) -> Result<Step> {
        let mut step = Step { is_root, ..Step::bare(runner.project, root) };
        let command = &root.command;
        step.lacks_needs = self.without_needs && !command.needs.is_empty();
        let choice = match self.runtime {
            RuntimeChoice::Only(name) if !is_root => RuntimeChoice::Prefer(name),
            RuntimeChoice::Default => RuntimeChoice::configured(&runner.project.config),
            choice => choice,
        };
        let mut context = if command.has_script() {
            let in_source = |error: Error| match step.invowkfile.depth() {
                0 => error,
                _ => error.prefixed(format_args!("`@{}`: ", step.invowkfile.source)),
            };
            runner
                .registry
                .context(&step.invowkfile, Arc::clone(command), choice)
                .map_err(in_source)?
        } else if command.uses_variables() || !command.depends_on.is_empty() {
            ExecutionContext::without_script(&step.invowkfile, command)
        } else {
            return Ok(step);
        };
        context.env = EnvContext { injected: context.env.injected, ..self.env.clone() };
        context.env_cache = env_cache.for_command();
        context.cancel = self.cancel.clone();
        context.force_rebuild = self.force_rebuild;
        if !root.flags.is_empty() || !root.args.is_empty() {
            context.assign(&root.flags, root.args.clone());
        }
        if is_root {
            context.workdir.clone_from(&self.workdir);
            context.container_name.clone_from(&self.container_name);
        }
        if context.has_unexpanded_fields() {
            let written = context.clone();
            context.expand_fields()?;
            step.early_values = EarlyValue::of(&written, written.expandable_fields());
        }
        let asked = command.confirm.as_deref().filter(|_| !self.is_confirmed);
        let question = EarlyValue::of(&context, asked.into_iter()).pop();
        match command.steps.is_empty() {
            true => step.early_values.extend(question.filter(|_| command.has_script())),
            false => step.question = question,
        }
        match command.has_script() {
            true => step.context = Some(context.into()),
            false => step.without_script = Some(context.into()),
        }
        Ok(step)
    }
}
