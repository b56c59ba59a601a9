//! The network that the containers of a run with services share. It goes with the run.

use super::labels;
use super::setup::Setup;
use super::sweeper::{Leftover, Sweeper};
use crate::engine::Attachment;
use crate::error::{Context, Error, Result};
use crate::runtime::{ExecutionContext, RuntimeType, ServiceGroup};
use crate::sys::lock;
use crate::sys::temp::random_hex;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

/// Dropping it waits until the network and the run's fresh containers are gone.
pub struct RunNetwork {
    name: String,
    sweeper: Mutex<Sweeper>,
    /// The persistent containers that have joined, with the alias that each was given.
    guests: Mutex<BTreeSet<(String, Option<String>)>>,
}

impl RunNetwork {
    /// Made by the first container to ask. `None` if this one has no use for it.
    pub fn of(setup: &Setup) -> Result<Option<Arc<Self>>> {
        let group = group(setup.context);
        group.map(|group| group.shared(|| Self::create(setup, group))).transpose()
    }

    pub fn is_wanted_by(context: &ExecutionContext) -> bool {
        group(context).is_some()
    }

    fn create(setup: &Setup, group: &ServiceGroup) -> Result<Self> {
        check_names(group, host_name)?;
        let name = format!("ivk-{}", random_hex::<6>().context(|| "cannot name the network")?);
        let mut sweeper = Sweeper::start(&setup.client, None);
        sweeper.waits = true;
        let create = || setup.client.create_network(&name, labels::RUN_NETWORK);
        let created = sweeper.create(Leftover::Network, &name, create);
        created.map_err(|failure| failure.while_trying("create a network for the services"))?;
        Ok(Self { name, sweeper: Mutex::new(sweeper), guests: Mutex::default() })
    }

    pub fn attachment(&self, context: &ExecutionContext) -> Attachment {
        let alias = is_service(context).then(|| host_name(&context.command.name));
        Attachment { network: self.name.clone(), alias }
    }

    /// The network cannot go before this fresh container has.
    pub fn outlast(&self, container: &str) {
        lock(&self.sweeper).adopt(Leftover::Container, container);
    }

    /// For a persistent container, which leaves again when the run ends.
    pub fn admit(&self, setup: &Setup, container: &str) -> Result<()> {
        let attachment = self.attachment(setup.context);
        let mut guests = lock(&self.guests);
        let known: Vec<_> = guests.iter().filter(|(guest, _)| guest == container).collect();
        if known.is_empty() {
            lock(&self.sweeper).adopt(Leftover::Guest, container);
        } else if attachment.alias.is_none() || known.iter().any(|it| it.1 == attachment.alias) {
            return Ok(());
        } else if known.iter().any(|(_, alias)| alias.is_some()) {
            return Err(Error::new(format!(
                "two services cannot share the container `{container}`"
            )));
        } else {
            // An alias can be given only on joining.
            let _ = setup.client.leave_network(container, &self.name);
        }
        let joined = setup.client.join_network(container, &attachment);
        joined
            .map_err(|it| it.while_trying(format_args!("connect `{container}` to the services")))?;
        guests.insert((container.into(), attachment.alias));
        Ok(())
    }
}

/// Its checks run in a container of their own, which nobody should find.
pub fn is_service(context: &ExecutionContext) -> bool {
    context.command.service.is_some() && !context.probe
}

pub fn check_names(group: &ServiceGroup, host_name: fn(&str) -> String) -> Result<()> {
    let mut aliases = BTreeSet::new();
    if let Some(shared) = services(group).map(host_name).find(|it| !aliases.insert(it.clone())) {
        let message = format!("two services of this run would answer to the name `{shared}`");
        return Err(Error::new(message).hint("rename one, or run them apart"));
    }
    Ok(())
}

pub fn group(context: &ExecutionContext) -> Option<&ServiceGroup> {
    let can_join = context.runtime.container.has_own_network();
    context.services.as_ref().filter(|group| can_join && services(group).next().is_some())
}

fn services(group: &ServiceGroup) -> impl Iterator<Item = &str> {
    let members = group.members().iter();
    members.filter(|(_, kind)| *kind == RuntimeType::Container).map(|(name, _)| name.as_str())
}

pub fn host_name(command: &str) -> String {
    command.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "-")
}
