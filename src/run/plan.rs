//! What one `ivk cmd` will run: a context for each command, checked before any of them starts.

use super::Runner;
use super::graph::{self, Node};
use crate::error::{Error, Result};
use crate::project::{Command, CommandId, Invowkfile, RuntimeType};
use crate::runtime::environment::EnvCache;
use crate::runtime::{EnvContext, ExecutionContext, Registry, RuntimeChoice, check_inputs};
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
    /// Needs prefer the same runtime.
    pub runtime: RuntimeChoice<'a>,
    /// What `-e`, `-E` and the inheritance flags give.
    pub env: EnvContext,
    /// Overrides the command's workdir.
    pub workdir: Option<PathBuf>,
    /// The persistent container to run it in.
    pub container_name: Option<String>,
    /// Build images again, without the cache.
    pub force_rebuild: bool,
    /// Run the command alone.
    pub without_needs: bool,
}

/// One command of a [`Plan`].
#[non_exhaustive]
pub struct Step {
    /// The file that declares it.
    pub invowkfile: Arc<Invowkfile>,
    /// The command.
    pub command: Arc<Command>,
    /// `None` for a command that only has needs.
    pub context: Option<Box<ExecutionContext>>,
    /// Indices of earlier steps.
    pub needs: Vec<usize>,
}

impl Step {
    /// The name, with the source in front for a module's command.
    pub fn label(&self) -> String {
        match &self.invowkfile {
            file if file.is_module => format!("{} {}", file.source, self.command.name),
            _ => self.command.name.clone(),
        }
    }
}

/// The commands of one run, each with its runtime and its inputs.
pub struct Plan {
    /// Each after its needs. The last is the named command.
    pub steps: Vec<Step>,
    pub(super) env_cache: EnvCache,
}

impl Runner<'_> {
    /// The plan for the command of this name, or of `@source name`. Nothing runs yet.
    pub fn plan(&self, name: &str, request: &Request<'_>) -> Result<Plan> {
        let id = self.project.named(name)?;
        Plan::new(self, id, Arc::new(self.project.command(id)), request)
    }
}

impl Plan {
    pub(crate) fn new(
        &Runner { project, registry, .. }: &Runner<'_>,
        id: CommandId,
        command: Arc<Command>,
        request: &Request<'_>,
    ) -> Result<Self> {
        check_inputs(&command, &request.flags, &request.args)?;
        let root = Node { id, command, needs: Vec::new() };
        let nodes = if request.without_needs || root.command.needs.is_empty() {
            vec![root]
        } else {
            graph::order(project, root)?
        };
        let env_cache = EnvCache::shared();
        let step = |node: Node| {
            let invowkfile = Arc::clone(&project.sources()[node.id.source]);
            let has_script = !node.command.implementations.is_empty();
            let context = has_script
                .then(|| {
                    request.context(registry, &invowkfile, &node.command, node.id == id, &env_cache)
                })
                .transpose()?;
            Ok(Step {
                invowkfile,
                command: node.command,
                context: context.map(Box::new),
                needs: node.needs,
            })
        };
        let steps: Vec<_> = nodes.into_iter().map(step).collect::<Result<_>>()?;
        request.check_use(&steps)?;
        Ok(Self { steps, env_cache })
    }

    /// The named command.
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
        let Some(root) = steps.last() else { return Ok(()) };
        let refuse = |flag: &str, why: &str| {
            Err(Error::new(format!("{flag} has no effect: command `{}` {why}", root.command.name)))
        };
        let kind = root.context.as_ref().map(|context| &context.runtime.kind);
        if self.workdir.is_some() && kind.is_none() {
            return refuse("--ivk-workdir", "has no script of its own");
        }
        if self.container_name.is_some() && kind != Some(&RuntimeType::Container) {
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

    fn context(
        &self,
        registry: &Registry,
        file: &Arc<Invowkfile>,
        command: &Arc<Command>,
        is_root: bool,
        env_cache: &EnvCache,
    ) -> Result<ExecutionContext> {
        let choice = match self.runtime {
            RuntimeChoice::Only(name) if !is_root => RuntimeChoice::Prefer(name),
            choice => choice,
        };
        let mut context = registry.context(file, Arc::clone(command), choice)?;
        context.env = EnvContext { injected: context.env.injected, ..self.env.clone() };
        context.env_cache = env_cache.clone();
        context.force_rebuild = self.force_rebuild;
        if is_root {
            context.assign(&self.flags, self.args.clone());
            context.workdir.clone_from(&self.workdir);
            context.container_name.clone_from(&self.container_name);
        }
        Ok(context)
    }
}
