//! Removes a fresh container or a run's network, however ivk ends.
//!
//! A process of ours, in a session of its own, is started before the thing is created and reads a
//! pipe from ivk. The pipe ends when the run is over or ivk is killed. ivk therefore never has to
//! wait for the engine to take a container down, which is a third of a short run's time.

use crate::compact_sort::CompactSort;
use crate::engine::{Address, Client, Engine, Failure};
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

/// The line that follows a name once the engine has answered the request to create it.
const SETTLED: &str = "+";

/// A line by which all before it is dealt with.
const DONE: &str = "Done -\n";

/// Each try at an engine behind `ssh` is a login, and many that fail would get the user banned.
const LOGIN_PAUSE: Duration = Duration::from_secs(30);

/// How long the helper inside gets to end its script and hand over its files.
const HELPER_TIMEOUT: Duration = Duration::from_millis(1500);
/// How long a request to create that ivk left unanswered may take to be carried out.
const CREATION_TIMEOUT: Duration = Duration::from_secs(10);
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the process waits for an engine that is away, as while it restarts.
const ABSENCE_TIMEOUT: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(50);

/// In the order in which they are dealt with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftover {
    Container,
    /// A container that stays, and only leaves the network.
    Guest,
    Network,
}

/// Dropping it has the leftovers removed.
pub struct Sweeper {
    client: Client<'static>,
    /// All that the process has been told.
    news: String,
    /// A library's caller may have no binary of ours to start.
    process: Option<(Child, PipeWriter)>,
    /// Whether the drop lasts until all is gone, and so until a container's ports are free again.
    pub waits: bool,
}

impl Sweeper {
    /// `directory` is removed too if ivk is killed.
    pub fn start(client: &Client, directory: Option<&Path>) -> Self {
        let process = start_process(client, directory).ok();
        let client = client.unstoppable(REMOVAL_TIMEOUT);
        Self { client, news: String::new(), process, waits: false }
    }

    /// Creates something that is to be removed, even if ivk does not live to hear the answer.
    pub fn create(
        &mut self,
        kind: Leftover,
        name: &str,
        create: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.tell(&format!("{kind:?} {name}\n"));
        let created = create();
        if !created.as_ref().is_err_and(|failure| failure.status.is_none()) {
            self.tell(&format!("{SETTLED}\n"));
        }
        created
    }

    /// For what exists already.
    pub fn adopt(&mut self, kind: Leftover, name: &str) {
        self.tell(&format!("{kind:?} {name}\n{SETTLED}\n"));
    }

    /// For a fresh container whose agent has answered, and so ends with its connection. The process
    /// would have to log in anew to make sure that the engine then removes it.
    pub fn leave_to_the_engine(&mut self) {
        if self.needs_login() {
            self.tell(DONE);
        }
    }

    fn needs_login(&self) -> bool {
        matches!(self.client.address(), Address::Ssh(_))
    }

    fn tell(&mut self, lines: &str) {
        self.process.as_mut().map(|(_, pipe)| pipe.write_all(lines.as_bytes()));
        self.news += lines;
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        if self.needs_login() && remove_all(&self.client, &self.news) {
            self.tell(DONE);
        }
        let Some((mut child, pipe)) = self.process.take() else {
            remove_all(&self.client, &self.news);
            return;
        };
        drop(pipe);
        // Neither a request that went unanswered nor an engine that is away is waited for.
        let is_prompt = |last: &Item| {
            last.is_settled
                && !last.exists(&self.client).is_err_and(|failure| failure.status.is_none())
        };
        if self.waits && items(&self.news).last().is_some_and(is_prompt) {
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
    let ours = client.address().variables();
    let is_kept =
        |(name, _): &(OsString, _)| name != "DOCKER_TLS" && ours.iter().all(|(own, _)| name != own);
    let child = Spawn::helper("container-sweep")?
        .env(std::env::vars_os().filter(is_kept))
        .env(ours.iter().cloned())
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
    let [address, directory] = arguments else { return Err(crate::agent::misused_role()) };
    let news = io::read_to_string(io::stdin()).unwrap_or_default();
    let _ = std::fs::remove_dir_all(directory);
    let address = address.to_string_lossy();
    let engine = Engine::at(&*address);
    // An engine that restarts keeps the directory of its socket.
    let home = address.strip_prefix("unix://").and_then(|socket| Path::new(socket).parent());
    let pause = if address.starts_with("ssh://") { LOGIN_PAUSE } else { PAUSE };
    let remove = |client: Client| remove_all(&client.unstoppable(REMOVAL_TIMEOUT), &news);
    wait_with_pause(ABSENCE_TIMEOUT, pause, || {
        items(&news).is_empty()
            || engine.client(None).is_ok_and(remove)
            || home.is_some_and(|home| !home.exists())
    });
    // Podman makes the source of a mount again if it is missing.
    let _ = std::fs::remove_dir_all(directory);
    Ok(0)
}

struct Item<'a> {
    kind: Leftover,
    name: &'a str,
    is_settled: bool,
}

impl Item<'_> {
    fn exists(&self, client: &Client) -> Result<bool, Failure> {
        match self.kind {
            Leftover::Network => client.has_network(self.name),
            _ => client.inspect(self.name).map(|found| found.is_some()),
        }
    }

    /// False if the engine could not be reached.
    fn remove(&self, client: &Client, network: &str) -> bool {
        if !self.is_settled {
            wait_until(CREATION_TIMEOUT, || !matches!(self.exists(client), Ok(false)));
        } else if self.kind == Leftover::Container {
            let is_running =
                || matches!(client.inspect(self.name), Ok(Some(it)) if it.is_running());
            wait_until(HELPER_TIMEOUT, || !is_running());
        }
        let mut is_reachable = true;
        // The engine refuses while it is starting a container, or removing it by itself.
        wait_until(REMOVAL_TIMEOUT, || {
            let removed = match self.kind {
                Leftover::Container => client.remove(self.name),
                Leftover::Guest => client.leave_network(self.name, network),
                Leftover::Network => client.remove_network(self.name),
            };
            is_reachable = !removed.is_err_and(|failure| failure.status.is_none());
            // Podman also answers 404 for a network whose container is just going.
            !is_reachable
                || self.kind == Leftover::Guest
                || matches!(self.exists(client), Ok(false))
        });
        is_reachable
    }
}

fn items(news: &str) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    let mut lines = news.rsplit(DONE).next().unwrap_or(news).lines().peekable();
    while let Some((kind, name)) = lines.next().and_then(|line| line.split_once(' ')) {
        let kind = match kind {
            "Network" => Leftover::Network,
            "Guest" => Leftover::Guest,
            _ => Leftover::Container,
        };
        items.push(Item { kind, name, is_settled: lines.next_if_eq(&SETTLED).is_some() });
    }
    items
}

/// False if the engine could not be reached.
fn remove_all(client: &Client, news: &str) -> bool {
    let mut items = items(news);
    items.compact_sort_by_key(|item| item.kind as u8);
    let network = items.iter().find(|item| item.kind == Leftover::Network);
    items.iter().all(|item| item.remove(client, network.map_or("", |it| it.name)))
}

fn wait_until(timeout: Duration, holds: impl FnMut() -> bool) {
    wait_with_pause(timeout, PAUSE, holds);
}

fn wait_with_pause(timeout: Duration, pause: Duration, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + timeout;
    while !holds() && Instant::now() < deadline {
        thread::sleep(pause);
    }
}
