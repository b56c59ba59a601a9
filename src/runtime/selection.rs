//! Which implementation and runtime of a command run on this host.

use super::Isolation;
use crate::error::{Error, ErrorKind, Result};
use crate::project::{Command, Config, Implementation, Os, RuntimeConfig, RuntimeType};

/// How to choose among the runtimes that a command offers on this host.
#[derive(Debug, Clone, Copy, Default)]
pub enum RuntimeChoice<'a> {
    /// The first, if it is confined or isolated; otherwise native if offered.
    #[default]
    Default,
    /// This one if it is offered, else the first.
    Prefer(&'a str),
    /// This one or none.
    Only(&'a str),
}

type Offer<'a> = (&'a Implementation, &'a RuntimeConfig);

impl<'a> RuntimeChoice<'a> {
    /// What the user's `default_runtime` asks for.
    pub fn configured(config: &'a Config) -> Self {
        config.default_runtime.as_deref().map_or(Self::Default, Self::Prefer)
    }

    /// The runtimes for this host, in declared order.
    pub(crate) fn offers(command: &Command) -> impl Iterator<Item = Offer<'_>> {
        let for_host =
            command.implementations.iter().filter(|each| each.platform(Os::HOST).is_some());
        for_host.flat_map(|each| each.runtimes.iter().map(move |runtime| (each, runtime)))
    }

    pub(crate) fn select(
        self,
        command: &Command,
        isolation: impl Fn(&RuntimeConfig) -> Isolation,
    ) -> Result<Offer<'_>> {
        let first = Self::offers(command)
            .next()
            .ok_or_else(|| unsupported_host(command).with_kind(ErrorKind::Unavailable))?;
        let named = |name: &str| {
            let kind = RuntimeType::from_name(name);
            let of_kind = Self::offers(command).filter(|(_, runtime)| runtime.kind == kind);
            of_kind.min_by_key(|(_, runtime)| runtime.name != name)
        };
        match self {
            Self::Default if isolation(first.1) != Isolation::None => Ok(first),
            Self::Default => Ok(named("native").unwrap_or(first)),
            Self::Prefer(name) => Ok(named(name).unwrap_or(first)),
            Self::Only(name) => named(name).ok_or_else(|| not_offered(command, name)),
        }
    }
}

fn unsupported_host(command: &Command) -> Error {
    let name = &command.name;
    if command.implementations.is_empty() {
        return Error::new(format!("command `{name}` has no script of its own, only `needs`"));
    }
    let supported: Vec<_> = command.platforms().map(Os::name).collect();
    Error::new(format!("command `{name}` is not supported on {}", Os::HOST.name()))
        .hint(format!("it runs on: {}", supported.join(", ")))
}

fn not_offered(command: &Command, runtime: &str) -> Error {
    let offered: Vec<_> =
        RuntimeChoice::offers(command).map(|(_, each)| each.name.as_str()).collect();
    Error::new(format!("runtime `{runtime}` is not allowed for command `{}`", command.name))
        .with_kind(ErrorKind::InvalidRequest)
        .hint(format!("on {} it offers: {}", Os::HOST.name(), offered.join(", ")))
}
