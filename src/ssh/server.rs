//! The listening socket, and the lifetime of everything that comes in through it.

use super::connection::{self, Shared};
use super::exchange::HostKey;
use super::transport;
use super::wire::Reason;
use crate::error::{Context, Result};
use crate::sys::fs::Place;
use crate::sys::handle::AsHandle;
use crate::sys::socket::send_now;
use crate::sys::socket::{LocalListener, LocalStream};
use crate::sys::supervise::{Tree, end_leftovers};
use crate::sys::{Flag, SetOnDrop};
use crate::sys::{temp, wait};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub const MAX_CONNECTIONS: usize = 128;

/// After `accept` fails, as it does while we have no descriptor to spare.
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// Runs commands on this machine for SSH clients that know its token, as `enable_host_ssh` asks.
///
/// Dropping it ends its connections and their commands, and removes the socket.
pub struct Server {
    socket: PathBuf,
    token: String,
    tree: Tree,
    /// The thread, which stops once the guard is dropped.
    serving: Option<(JoinHandle<()>, SetOnDrop)>,
}

impl Server {
    /// Listens on a new unix socket. Any user may connect to it, as a container's user is unknown,
    /// so keep a parent directory private.
    pub fn start(socket: &Path) -> Result<Self> {
        Self::listen(socket).context(|| format!("cannot serve SSH on {}", socket.display()))
    }

    fn listen(socket: &Path) -> io::Result<Self> {
        let token = temp::random_hex::<32>()?;
        let tree = Tree::default();
        let listener = LocalListener::bind(socket)?;
        let mut server =
            Self { socket: socket.into(), token: token.clone(), tree: tree.clone(), serving: None };
        Place::of(socket).set_mode(0o666)?;
        listener.set_nonblocking(true)?;
        let (stop, running) = Flag::guarded()?;
        let serve = move || {
            let Ok(host_key) = &HostKey::generate() else { return };
            accept(
                &listener,
                &Shared { host_key, token: &token, tree: &tree, stop: stop.as_handle() },
            );
        };
        server.serving = Some((thread::Builder::new().spawn(serve)?, running));
        Ok(server)
    }

    /// What a script needs in order to log in. Add `INVOWK_SSH_HOST` and `INVOWK_SSH_PORT` for
    /// the relay that takes it to the socket.
    pub fn variables(&self) -> [(&'static str, &str); 3] {
        [
            ("INVOWK_SSH_ENABLED", "true"),
            (super::USER_VARIABLE, super::USER),
            (super::TOKEN_VARIABLE, &self.token),
        ]
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.socket);
        if let Some((thread, running)) = self.serving.take() {
            drop(running);
            let _ = thread.join();
        }
        end_leftovers(&self.tree);
    }
}

/// Returns when told to stop, after every connection has.
fn accept(listener: &LocalListener, shared: &Shared) {
    thread::scope(|scope| {
        let mut clients: Vec<Weak<Client>> = Vec::new();
        while let Ok(Some(1)) = wait::readable(&[shared.stop, listener.as_handle()], None) {
            let Ok((socket, _)) = listener.accept() else {
                let _ = wait::readable(&[shared.stop], Some(Instant::now() + RETRY_AFTER));
                continue;
            };
            if make_room(&mut clients) {
                let client = Arc::new(Client { socket, is_logged_in: AtomicBool::new(false) });
                clients.push(Arc::downgrade(&client));
                let serve = move || connection::serve(&client.is_logged_in, &client.socket, shared);
                let _ = thread::Builder::new().spawn_scoped(scope, serve);
            } else {
                turn_away(&socket);
            }
        }
    });
}

struct Client {
    socket: LocalStream,
    is_logged_in: AtomicBool,
}

/// At the limit, the oldest connection that has not logged in gives way, so that those without
/// the token cannot keep its holder out. False if all have logged in.
fn make_room(clients: &mut Vec<Weak<Client>>) -> bool {
    clients.retain(|client| client.strong_count() > 0);
    if clients.len() < MAX_CONNECTIONS {
        return true;
    }
    let is_stranger = |client: &Weak<Client>| {
        client.upgrade().is_none_or(|client| !client.is_logged_in.load(Relaxed))
    };
    let Some(oldest) = clients.iter().position(is_stranger) else { return false };
    if let Some(client) = clients.remove(oldest).upgrade() {
        let _ = client.socket.shutdown(std::net::Shutdown::Both);
    }
    true
}

fn turn_away(socket: &LocalStream) {
    let why = format!("the limit of {MAX_CONNECTIONS} connections is reached");
    let refusal = transport::refusal(&Reason::TooManyConnections.because(why));
    let _ = send_now(socket.as_handle(), &refusal);
}
