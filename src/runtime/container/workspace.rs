//! Whether a container's mounts are the very files that the host has under those names now.

use super::connection::Connection;
use super::mounts;
use super::setup::Setup;
use crate::agent::message::{Fingerprint, Found};
use crate::agent::places;
use crate::engine::Address;
use crate::error::Result;
use crate::project::Volume;
use crate::runtime::ExecutionContext;
use crate::sys::fs::Follow;
use crate::sys::handle::HandleRef;
use crate::sys::temp::Temporary;
use std::path::Path;

/// What a container has as `/workspace`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workspace {
    /// The project's directory, on our own kernel.
    Bound,
    /// The project's directory, as a virtual machine's share or a network file system shows it.
    Shared,
    Other,
}

impl Workspace {
    /// As far as the helper's greeting tells.
    pub fn at_a_glance(connection: &Connection, directory: &Path) -> Self {
        let Some((hello, ours)) = connection.hello.as_ref().zip(Fingerprint::of(directory)) else {
            return Self::Other;
        };
        let theirs = hello.workspace;
        if ours.identity == theirs.identity {
            Self::Bound
        } else if ours.identity.0 != theirs.identity.0 && ours.changed == theirs.changed {
            // No copy can keep this time.
            Self::Shared
        } else {
            Self::Other
        }
    }

    /// A share's times may be coarse or late. Then an entry made here must show there.
    pub fn of(connection: &Connection, setup: &Setup) -> Result<Self> {
        let directory = setup.context.invowkfile.workspace();
        let modified = |path: &str| {
            let seen = setup.client.modified(&connection.container, path);
            seen.map_err(|failure| failure.while_trying("look into the container"))
        };
        let glanced = match connection.hello {
            Some(_) => Self::at_a_glance(connection, directory),
            None => match (modified(places::WORKSPACE)?, directory.metadata()) {
                (None, _) => return Ok(Self::Other),
                (seen, Ok(ours)) if seen == ours.modified().ok() => Self::Bound,
                _ => Self::Other,
            },
        };
        // Machines made from one disk have the same inodes and times.
        let may_be_twin = matches!(setup.client.address(), Address::Tcp(_));
        if glanced != Self::Other && !may_be_twin {
            return Ok(glanced);
        }
        let Ok(marker) = Temporary::directory_in(directory, ".ivk-") else {
            return Ok(if glanced == Self::Other {
                Self::by_seconds(connection, directory)
            } else {
                glanced
            });
        };
        let name = marker.path().file_name().unwrap_or_default().display();
        let inside = format!("{}/{name}", places::WORKSPACE);
        let is_seen = match connection.hello {
            Some(_) => {
                matches!(connection.look_up(&[&inside], Some(setup.stop))?[..], [Found::File(_)])
            }
            None => modified(&inside)?.is_some(),
        };
        Ok(match glanced {
            _ if !is_seen => Self::Other,
            Self::Other => Self::Shared,
            known => known,
        })
    }

    /// For a directory that we may not write. SFTP has no time of change, and gives the other.
    fn by_seconds(connection: &Connection, directory: &Path) -> Self {
        let agrees = || {
            let theirs = connection.hello.as_ref()?.workspace;
            let ours = crate::sys::fs::status(directory, Follow::Yes).ok()?;
            let times = [ours.changed.seconds, ours.modified.seconds];
            Some(ours.device != theirs.identity.0 && times.contains(&theirs.changed.0))
        };
        if agrees() == Some(true) { Self::Shared } else { Self::Other }
    }

    /// A mount holds on to a file that was removed or renamed over. A share goes by names.
    pub fn replaced_volume<'a>(
        self,
        connection: &Connection,
        context: &'a ExecutionContext,
        stop: Option<HandleRef>,
    ) -> Result<Option<&'a Volume>> {
        let volumes = context.runtime.container.volumes.iter();
        let volumes: Vec<_> = volumes.filter(|volume| mounts::is_path(volume)).collect();
        if self != Self::Bound || volumes.is_empty() {
            return Ok(None);
        }
        let targets = volumes.iter().map(|volume| volume.target.as_str());
        let paths: Vec<_> = [places::WORKSPACE].into_iter().chain(targets).collect();
        let found = connection.look_up(&paths, stop)?;
        // Without a helper, it is only now that the two kinds can be told apart.
        if found.first() != Some(&Found::at(context.invowkfile.workspace())) {
            return Ok(None);
        }
        let is_replaced = |volume: &Volume, inside: Found| {
            let outside = Found::at(&mounts::source_path(volume, &context.invowkfile));
            inside != outside && ![inside, outside].contains(&Found::Unknown)
        };
        let mut pairs = volumes.into_iter().zip(found.into_iter().skip(1));
        Ok(pairs.find(|&(volume, inside)| is_replaced(volume, inside)).map(|(volume, _)| volume))
    }
}
