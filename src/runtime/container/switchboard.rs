//! Stands between the agent and the script's `Exchange`, where a run has more than streams.
//!
//! It serves the channels, and holds the script's exit back until its files have come home. It is
//! part of ivk's own process also under `-i`, where the exchange is the bridge's.

use super::copy::{Interrupt, WorkspaceCopy};
use crate::agent::channels::{Channels, End};
use crate::agent::frames::{Inbox, Kind, Link};
use crate::agent::message::{decode_exit, encode_exit};
use crate::sys::handle::AsHandle;
use crate::sys::process::Exit;
use crate::sys::signal::Signal;
use crate::sys::socket::LocalStream;
use crate::sys::supervise::STOPPING;
use crate::sys::{Flag, wait};
use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

/// What a run has besides its streams.
#[derive(Default)]
pub struct Extras {
    /// The sockets of our servers. A `Forward` names one by its index.
    pub servers: Vec<PathBuf>,
    /// Each with the port inside that it stands for.
    pub ports: Vec<(TcpListener, u16)>,
    pub copy: Option<WorkspaceCopy>,
}

impl Extras {
    pub fn needs_channels(&self) -> bool {
        !self.servers.is_empty() || !self.ports.is_empty()
    }
}

/// Dropping it ends the connection, and waits until no file is on its way into the project.
pub struct Switchboard {
    /// For the exchange, in place of the link to the agent.
    pub link: Link,
    agent: Link,
    interrupt: Option<Interrupt>,
    threads: Vec<JoinHandle<()>>,
    /// Dropping it stops the thread that takes connections.
    listening: Option<Box<dyn Send>>,
}

impl Switchboard {
    pub fn start(agent: &Link, Extras { servers, ports, copy }: Extras) -> io::Result<Self> {
        let (outer, inner) = LocalStream::pair()?;
        let exchange = Link::new(inner);
        let interrupt = copy.as_ref().map(WorkspaceCopy::interrupt);
        let mut board = Self {
            link: Link::new(outer),
            agent: agent.clone(),
            interrupt: interrupt.clone(),
            threads: Vec::new(),
            listening: None,
        };
        let to_agent = agent.clone();
        let connect = move |target: u16| {
            let path = servers.get(usize::from(target)).ok_or(io::ErrorKind::NotFound)?;
            Ok(LocalStream::connect(path)?.into())
        };
        let channels =
            Channels::new(End::Ivk, move |kind, bytes| to_agent.send(kind, bytes), connect);
        if !ports.is_empty() {
            let (stop, listening) = Flag::guarded()?;
            board.listening = Some(Box::new(listening));
            let channels = Arc::clone(&channels);
            board.spawn(move || publish(&ports, &channels, &stop))?;
        }
        let route = Arc::new(Route {
            agent: agent.clone(),
            exchange,
            channels,
            has_exited: false.into(),
            stopped_by: OnceLock::new(),
        });
        let outward = Arc::clone(&route);
        board.spawn(move || outward.pass_to_agent(interrupt.as_ref()))?;
        board.spawn(move || {
            let _ = route.pass_from_agent(copy);
            route.channels.close_all();
            route.exchange.hang_up();
        })?;
        Ok(board)
    }

    fn spawn(&mut self, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        thread::Builder::new().spawn(work).map(|thread| self.threads.push(thread))
    }
}

impl Drop for Switchboard {
    fn drop(&mut self) {
        if let Some(interrupt) = &self.interrupt {
            interrupt.set();
        }
        self.agent.hang_up();
        self.link.hang_up();
        self.listening = None;
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}

struct Route {
    agent: Link,
    exchange: Link,
    channels: Arc<Channels>,
    has_exited: AtomicBool,
    /// The signal that has interrupted the transfer.
    stopped_by: OnceLock<Signal>,
}

impl Route {
    /// Once the script has ended, a signal that would stop it is meant for the transfer.
    fn pass_to_agent(&self, interrupt: Option<&Interrupt>) {
        let mut inbox = Inbox::default();
        while let Ok(Some((kind, payload))) = inbox.receive(self.exchange.socket()) {
            let stops = |signal: &Signal| payload == [signal.linux_number()];
            if !self.has_exited.load(Ordering::SeqCst) {
                self.agent.send(kind, payload);
            } else if kind == Kind::Signal
                && let Some(signal) = STOPPING.into_iter().chain([Signal::KILL]).find(stops)
                && let Some(interrupt) = interrupt
            {
                let _ = self.stopped_by.set(signal);
                interrupt.set();
            }
        }
    }

    fn pass_from_agent(&self, mut copy: Option<WorkspaceCopy>) -> io::Result<()> {
        let mut inbox = Inbox::default();
        let exit = loop {
            match inbox.receive(self.agent.socket())? {
                Some((Kind::Exit, exit)) => break exit.to_vec(),
                Some((kind, payload)) if Channels::carries(kind) => {
                    self.channels.receive(kind, payload)?
                }
                Some((kind, payload)) => self.exchange.send(kind, payload),
                None => return Ok(()),
            }
        };
        self.has_exited.store(true, Ordering::SeqCst);
        let status = decode_exit(&exit)?.status();
        match copy.as_mut().map(|copy| copy.bring_back(status == 0, &mut inbox)) {
            Some(Err(error)) => {
                let error = match status {
                    0 => error,
                    _ => {
                        error.prefixed(format_args!("the script ended with status {status}, and "))
                    }
                };
                match self.stopped_by.get() {
                    Some(&signal) => {
                        self.exchange.send(Kind::Stderr, format!("error: {error}\n").as_bytes());
                        self.exchange.send(Kind::Exit, &encode_exit(Exit::Signal(signal)));
                    }
                    None => self.exchange.send(Kind::Failed, error.to_string().as_bytes()),
                }
            }
            _ => self.exchange.send(Kind::Exit, &exit),
        }
        // The exchange may yet send input, and must not meet an end before it has read the exit.
        while inbox.receive(self.agent.socket())?.is_some() {}
        Ok(())
    }
}

fn publish(ports: &[(TcpListener, u16)], channels: &Arc<Channels>, stop: &Flag) {
    let mut watched = vec![stop.as_handle()];
    watched.extend(ports.iter().map(|(listener, _)| listener.as_handle()));
    while let Ok(Some(index @ 1..)) = wait::readable(&watched, None) {
        let (listener, inside) = &ports[index - 1];
        if let Ok((client, _)) = listener.accept()
            && client.set_nonblocking(false).and(client.set_nodelay(true)).is_ok()
        {
            channels.open(*inside, client.into());
        }
    }
}
