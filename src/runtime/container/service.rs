//! A service in a container: the image's own command, and the check that it is ready.

use super::backend::{ImageCommand, Running};
use super::connection::Connection;
use super::{ContainerRuntime, request, stoppable};
use crate::agent::message::Request;
use crate::agent::places;

use crate::error::{Error, Result};
use crate::project::{ReadyCheck, Script};
use crate::runtime::{ExecutionContext, ExecutionResult};
use crate::sys::lock;
use crate::sys::process::Exit;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The services that are running, by execution id.
#[derive(Clone, Default)]
pub struct Services(Arc<Mutex<BTreeMap<String, Running>>>);

/// Keeps a service on the list.
pub struct Entry(Services, String);

impl Services {
    pub fn enter(&self, context: &ExecutionContext, connection: &Connection) -> Entry {
        let container = connection.container.clone();
        let running = Running { container, has_agent: connection.hello.is_some() };
        lock(&self.0).insert(context.execution_id.clone(), running);
        Entry(self.clone(), context.execution_id.clone())
    }

    pub fn has(&self, context: &ExecutionContext) -> bool {
        self.find(context).is_some()
    }

    fn find(&self, context: &ExecutionContext) -> Option<Running> {
        lock(&self.0).get(&context.execution_id).cloned()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        lock(&self.0.0).remove(&self.1);
    }
}

/// Has the request run what `docker run` would. The command's arguments stand for `CMD`.
pub fn use_images_command(
    request: &mut Request,
    context: &ExecutionContext,
    command: ImageCommand,
) -> Result<()> {
    request.program = command.entrypoint.into_iter().map(Vec::from).collect();
    if context.args.is_empty() {
        request.program.extend(command.arguments.into_iter().map(Vec::from));
    }
    request.program.append(&mut request.arguments);
    if request.program.is_empty() {
        let message = format!("the image of `{}` has no ENTRYPOINT or CMD", context.command.name);
        return Err(Error::new(message).hint("give the service a script"));
    }
    if context.declared_workdir().is_none() {
        request.directory = command.directory.as_deref().unwrap_or("/").into();
    }
    request.stop_signal = command.stop_signal.as_deref().unwrap_or("TERM").into();
    Ok(())
}

/// One try. For a port, it lasts until the port opens or the context is cancelled.
pub fn is_ready(
    runtime: &ContainerRuntime,
    context: &ExecutionContext,
    check: &ReadyCheck,
) -> Result<ExecutionResult> {
    let Some(service) = runtime.services.find(context) else {
        return Ok(ExecutionResult::exited(1));
    };
    let script = match check {
        ReadyCheck::Script(script) => script.clone(),
        ReadyCheck::Port(port) => Script::inline(listening_script(*port)),
    };
    let checking = context.with_script(script);
    let mut request = request::of(&checking, runtime.env_builder.build(&checking)?)?;
    if let (ReadyCheck::Port(port), true) = (check, service.has_agent) {
        let own = context.runtime.container.has_own_network();
        let words = [&*port.to_string(), if own { "own" } else { "shared" }];
        let role = places::role("container-await-port", &words);
        request.program = role.into_iter().map(Vec::from).collect();
    }
    let mut supervisor = checking.supervisor();
    let reached =
        stoppable(&mut supervisor, |stop| runtime.backend.join(&checking, &service, stop));
    let checked = reached.and_then(|reached| match reached {
        Ok(mut session) => {
            session.submit(request, &checking)?;
            session.exchange(&checking.io, false, &mut supervisor)
        }
        Err(signal) => Ok(ExecutionResult::of(Exit::Signal(signal), supervisor.ended())),
    });
    // A service that has just ended takes its check along, and has more to say than that.
    checked.or_else(|error| {
        Ok(ExecutionResult { stderr: error.to_string().into(), ..ExecutionResult::exited(1) })
    })
}

/// For a container without a helper. The kernel's table has the port in hexadecimal, and 0A for
/// a socket that listens.
fn listening_script(port: u16) -> String {
    format!("cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -q ':{port:04X} [0-9A-F:]* 0A'")
}
