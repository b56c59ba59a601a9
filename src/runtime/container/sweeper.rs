//! Removes a fresh container, however ivk ends.
//!
//! A process of ours, in a session of its own, is started before the container is created and
//! reads a pipe from ivk. The pipe ends when the run is over or ivk is killed. ivk therefore never
//! waits for the engine to take a container down, which is a third of a short run's time.

use crate::engine::{Client, ContainerSpec, Engine, Failure};
use crate::error::Result;
use crate::sys::fs::{Flags, null_device};
use crate::sys::handle::AsHandle;
use crate::sys::process::{Child, Group, Spawn};
use crate::sys::signal::{Signal, SignalSet};
use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

/// A line that follows a container's name once the engine has answered the request to create it.
const SETTLED: &str = "+";

/// How long the helper inside gets to end its script and hand over its files.
const HELPER_TIMEOUT: Duration = Duration::from_millis(1500);
/// How long a request to create that ivk left unanswered may take to be carried out.
const CREATION_TIMEOUT: Duration = Duration::from_secs(10);
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the process waits for an engine that is away, as while it restarts.
const ABSENCE_TIMEOUT: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(50);

/// Dropping it has the containers removed.
pub struct Sweeper {
    client: Client<'static>,
    /// All that the process has been told.
    news: String,
    /// A library's caller may have no binary of ours to start.
    process: Option<(Child, PipeWriter)>,
    /// Whether the drop lasts until the container is gone, and its ports are free again.
    pub waits: bool,
}

impl Sweeper {
    /// `directory` is removed too if ivk is killed.
    pub fn start(client: &Client, directory: Option<&Path>) -> Self {
        let process = start_process(client, directory).ok();
        let client = client.unstoppable(REMOVAL_TIMEOUT);
        Self { client, news: String::new(), process, waits: false }
    }

    /// Creates a container that is to be removed, even if ivk does not live to hear the answer.
    pub fn create(
        &mut self,
        client: &Client,
        name: &str,
        spec: &ContainerSpec,
    ) -> Result<(), Failure> {
        self.tell(name);
        let created = client.create(name, spec);
        if !created.as_ref().is_err_and(|failure| failure.status.is_none()) {
            self.tell(SETTLED);
        }
        created
    }

    fn tell(&mut self, line: &str) {
        let line = format!("{line}\n");
        self.process.as_mut().map(|(_, pipe)| pipe.write_all(line.as_bytes()));
        self.news += &line;
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let Some((mut child, pipe)) = self.process.take() else {
            remove_all(&self.client, &self.news);
            return;
        };
        drop(pipe);
        let mut lines = self.news.lines();
        if self.waits
            && lines.next_back() == Some(SETTLED)
            && lines.next_back().is_some_and(|name| self.client.inspect(name).is_ok())
        {
            let _ = child.wait();
        } else {
            // A caller that lives on must not collect zombies.
            let _ = thread::Builder::new().spawn(move || child.wait());
        }
    }
}

fn start_process(client: &Client, directory: Option<&Path>) -> io::Result<(Child, PipeWriter)> {
    let (news, pipe) = io::pipe()?;
    // Holding ivk's own streams would keep whoever reads them waiting.
    let null = null_device(Flags::WRONLY)?;
    let child = Spawn::helper("container-sweep")?
        .arg(client.address().to_string())
        .arg(directory.unwrap_or("".as_ref()))
        .directory("/".as_ref())
        .streams([news.as_handle(), null.as_handle(), null.as_handle()])
        .ignoring(SignalSet::default().with(Signal::TERM).with(Signal::INT).with(Signal::HUP))
        .group(Group::Detached)
        .start()?;
    Ok((child, pipe))
}

/// The role `container-sweep`.
pub fn sweep(arguments: &[OsString]) -> Result<u8> {
    let [address, directory] = arguments else { return Err(super::misused_role()) };
    let news = io::read_to_string(io::stdin()).unwrap_or_default();
    let _ = std::fs::remove_dir_all(directory);
    let address = address.to_string_lossy();
    let engine = Engine::at(&*address);
    // An engine that restarts keeps the directory of its socket.
    let home = address.strip_prefix("unix://").and_then(|socket| Path::new(socket).parent());
    wait_until(ABSENCE_TIMEOUT, || {
        let client = engine.client(None);
        client.is_ok_and(|client| remove_all(&client.unstoppable(REMOVAL_TIMEOUT), &news))
            || home.is_some_and(|home| !home.exists())
    });
    // Podman makes the source of a mount again if it is missing.
    let _ = std::fs::remove_dir_all(directory);
    Ok(0)
}

/// False if the engine could not be reached.
fn remove_all(client: &Client, news: &str) -> bool {
    let mut lines = news.lines().peekable();
    while let Some(container) = lines.next() {
        let found = || client.inspect(container);
        match lines.next_if_eq(&SETTLED) {
            Some(_) => {
                wait_until(HELPER_TIMEOUT, || !matches!(found(), Ok(Some(it)) if it.is_running()))
            }
            None => wait_until(CREATION_TIMEOUT, || !matches!(found(), Ok(None))),
        }
        if !remove(client, container) {
            return false;
        }
    }
    true
}

/// The engine refuses while it is starting the container, or removing it by itself.
fn remove(client: &Client, container: &str) -> bool {
    let mut is_reachable = true;
    wait_until(REMOVAL_TIMEOUT, || match client.remove(container) {
        Err(failure) => {
            is_reachable = failure.status.is_some();
            failure.is_not_found() || !is_reachable
        }
        Ok(()) => true,
    });
    is_reachable
}

fn wait_until(timeout: Duration, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + timeout;
    while !holds() && Instant::now() < deadline {
        thread::sleep(PAUSE);
    }
}
