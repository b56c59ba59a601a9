//! The private directory that we keep on the host for one persistent container.
//!
//! Its `layer` is mounted as `/invowk`. It holds copies, so that the binary and the modules can be
//! replaced under a running container, and may move on the host without breaking a restart.

use crate::agent::places;
use crate::engine::{Client, Mount, sha256_hex};
use crate::error::{Context, Result};
use crate::runtime::container::Docker;
use crate::runtime::container::layer::Layer;
use crate::runtime::container::mounts::View;
use crate::runtime::container::sockets::{SocketPath, make_directory};
use crate::sys::fs::{Follow, Kind, Status, directory_lock, status};
use crate::sys::handle::HandleRef;
use crate::sys::resources;
use crate::sys::socket::LocalStream;
use crate::sys::temp::Durability;
use crate::sys::{temp, wait};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Beside `layer`, and so out of the container's sight.
const VERIFIED: &str = "verified";

const PAUSE: Duration = Duration::from_millis(5);

/// What was true of the running container when the engine was last asked.
pub struct Verified {
    /// The pid and the user of the agent's listener, as we see them.
    pub agent: (i32, u32),
    pub image_id: String,
    /// The one that was asked for, or nothing.
    pub platform: String,
    pub engine: String,
    /// The engine's index of images, if we can read it.
    pub index: String,
    /// How that file was when the name last meant this image.
    pub index_stamp: String,
}

#[derive(Clone)]
pub struct Home(PathBuf);

impl Home {
    /// Named `<engine>-<container>`, so that a warm run finds it without asking the engine.
    pub fn of(docker: &Docker, container: &str) -> Option<Self> {
        Some(Self(root(docker)?.join(format!("{}{container}", prefix(docker)?))))
    }

    /// The home at this path, if it is one of the user's.
    pub fn at(path: &Path) -> Option<Self> {
        let home = Self(path.into());
        let stamp = status(&home.inside(places::STAMP), Follow::No).ok()?;
        (stamp.owner == resources::effective_user()).then_some(home)
    }

    /// Removes the homes of containers that have been removed from this engine.
    pub fn remove_orphans(docker: &Docker, client: &Client) -> Option<()> {
        let prefix = prefix(docker)?;
        for entry in fs::read_dir(root(docker)?).ok()?.flatten() {
            if let Some(container) = entry.file_name().to_string_lossy().strip_prefix(&prefix)
                && let Ok(turn) = directory_lock(&entry.path())
                && turn.try_lock().is_ok()
                && matches!(client.inspect(container), Ok(None))
                && Self(entry.path()).connect().is_err()
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Some(())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Keeps other runs from creating, starting or upgrading the container until it is dropped.
    pub fn wait_for_turn(&self, stop: HandleRef) -> Option<Turn> {
        loop {
            make_directory(&self.0, 0o700).ok()?;
            let lock = directory_lock(&self.0).ok()?;
            match lock.try_lock() {
                Ok(()) if Status::of(&lock).ok()?.links > 0 => {
                    return Some(Turn(lock, self.0.clone()));
                }
                Ok(()) | Err(TryLockError::WouldBlock) => {}
                Err(_) => return None,
            }
            let stopped = wait::readable(&[stop], Some(Instant::now() + PAUSE)).ok()?;
            stopped.is_none().then_some(())?;
        }
    }

    pub fn install(&self, layer: &Layer, stamp: &str) -> Result<()> {
        let install = || {
            make_directory(&self.0, 0o700)?;
            make_directory(&self.layer(), 0o755)?;

            make_directory(&self.inside(places::AGENT), 0o1777)?;
            layer.copy_to(&self.layer(), stamp)
        };
        install().context(|| format!("cannot copy ivk to {}", self.0.display()))
    }

    pub fn mounts(&self, view: &View) -> Result<[Mount; 2]> {
        Ok([
            view.mount(&self.layer(), places::LAYER, true)?,
            view.mount(&self.inside(places::AGENT), places::AGENT, false)?,
        ])
    }

    pub fn verified(&self) -> Option<Verified> {
        let text = fs::read_to_string(self.0.join(VERIFIED)).ok()?;
        let mut lines = text.splitn(7, '\n');
        Some(Verified {
            agent: (lines.next()?.parse().ok()?, lines.next()?.parse().ok()?),
            image_id: lines.next()?.into(),
            platform: lines.next()?.into(),
            engine: lines.next()?.into(),
            index_stamp: lines.next()?.into(),
            index: lines.next()?.into(),
        })
    }

    /// If this fails, the next run asks the engine again.
    pub fn record(&self, verified: &Verified) {
        let Verified { agent: (pid, user), image_id, platform, engine, index, index_stamp } =
            verified;
        let text =
            format!("{pid}\n{user}\n{image_id}\n{platform}\n{engine}\n{index_stamp}\n{index}");
        let _ = temp::replace_file(&self.0.join(VERIFIED), text.as_bytes(), Durability::Cache);
    }

    pub fn connect(&self) -> io::Result<LocalStream> {
        let socket = SocketPath::new(&self.inside(places::AGENT), places::AGENT_SOCKET)?;
        // The container can write there, and a link would lead to a socket of its choosing.
        if status(&socket.path, Follow::No)?.kind != Kind::Socket {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        LocalStream::connect(&socket.path)
    }

    pub fn connect_within(&self, timeout: Duration) -> io::Result<LocalStream> {
        let deadline = Instant::now() + timeout;
        loop {
            match self.connect() {
                Err(_) if Instant::now() < deadline => std::thread::sleep(PAUSE),
                outcome => return outcome,
            }
        }
    }

    fn layer(&self) -> PathBuf {
        self.0.join("layer")
    }

    fn inside(&self, place: &str) -> PathBuf {
        self.layer().join(places::in_layer(place))
    }
}

/// The lock on a home. One that was never filled is removed with it.
pub struct Turn(File, PathBuf);

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.1);
        let _ = self.0.unlock();
    }
}

fn root(docker: &Docker) -> Option<PathBuf> {
    Some(docker.state_directory()?.join("containers"))
}

fn prefix(docker: &Docker) -> Option<String> {
    Some(format!("{}-", &sha256_hex(&[docker.engine.first_listening()?.as_bytes()])[..8]))
}
