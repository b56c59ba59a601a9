//! What a runtime needs to know of the services in a run, and the host's way to see one ready.

use super::{ExecutionContext, ExecutionResult, Isolation, Runtime, RuntimeType};
use crate::error::{Error, Result};
use crate::project::ReadyCheck;
use crate::sys::lock;
use std::any::Any;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// On the loopback address only a full backlog keeps an answer back.
const CONNECT_TIMEOUT: Duration = Duration::from_millis(250);

/// Shared by every command of a run that has a service. Clones name the same run.
#[derive(Debug, Clone)]
pub struct ServiceGroup(Arc<Group>);

#[derive(Debug)]
struct Group {
    id: String,
    members: Vec<(String, RuntimeType)>,
    shared: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl ServiceGroup {
    pub(crate) fn new(members: Vec<(String, RuntimeType)>) -> Self {
        let id = super::context::next_execution_id();
        Self(Arc::new(Group { id, members, shared: Mutex::default() }))
    }

    /// Differs for each run.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Each service's command name, and its runtime.
    pub fn members(&self) -> &[(String, RuntimeType)] {
        &self.0.members
    }

    /// The run's one value of this type, such as a network. The first caller makes it, and it is
    /// dropped once the run's last `finally` has ended.
    pub fn shared<T: Any + Send + Sync>(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut shared = lock(&self.0.shared);
        if let Some(known) = shared.iter().find_map(|value| Arc::clone(value).downcast().ok()) {
            return Ok(known);
        }
        let made = Arc::new(make()?);
        shared.push(made.clone());
        Ok(made)
    }
}

/// One try, for a runtime whose scripts share the host's files and network.
pub(super) fn is_ready_on_host(
    runtime: &(impl Runtime + ?Sized),
    context: &ExecutionContext,
    check: &ReadyCheck,
) -> Result<ExecutionResult> {
    match check {
        _ if context.isolation == Isolation::Isolated => {
            Err(Error::new(format!("runtime `{}` cannot run a service", runtime.name())))
        }
        ReadyCheck::Script(script) => runtime
            .execute(&ExecutionContext { probe: true, ..context.with_script(script.clone()) }),
        ReadyCheck::Port(port) => Ok(ExecutionResult::exited(u8::from(!is_listening(*port)))),
    }
}

pub(crate) fn is_listening(port: u16) -> bool {
    let loopbacks = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
    loopbacks.into_iter().any(|address| {
        // With nobody there, TCP can connect a socket to itself.
        TcpStream::connect_timeout(&(address, port).into(), CONNECT_TIMEOUT)
            .is_ok_and(|stream| stream.local_addr().is_ok_and(|own| own.port() != port))
    })
}
