//! The process that keeps a persistent container alive, with one job ready for the next command.
//!
//! A job that is already started saves the next command an `exec`. The agent itself reads nothing
//! from ivk, so an upgrade only has to replace the binary that the next job is started from.

use super::places;
use crate::error::Result;
use crate::sys::handle::AsHandle;
use crate::sys::process::Spawn;
use crate::sys::signal::{self, Disposition, Signal};
use crate::sys::socket::LocalListener;
use crate::sys::stream;
use crate::sys::wait;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);

/// How long the next job is held back, so that its start does not compete with the script's.
const HEAD_START: Duration = Duration::from_millis(5);

/// The role `container-agent`. It ends only by a signal.
pub fn agent(_arguments: &[OsString]) -> Result<u8> {
    // The listener counts as PID 1, by which ivk tells it from any other in the container.
    // Without a socket, ivk starts each job through the engine.
    let listener = listen();
    crate::sys::init::leave_init_behind();
    // The kernel then reaps the jobs.
    signal::route(Signal::CHLD, Disposition::Ignore);
    loop {
        match &listener {
            Ok(listener) if offer_job(listener).is_ok() => {}
            Ok(_) => thread::sleep(PAUSE_AFTER_FAILURE),
            Err(_) => thread::park(),
        }
    }
}

/// The host keeps a directory above the socket private.
fn listen() -> io::Result<LocalListener> {
    let path = Path::new(places::AGENT).join(places::AGENT_SOCKET);
    let _ = fs::remove_file(&path);
    let listener = LocalListener::bind(&path)?;
    fs::set_permissions(path, Permissions::from_mode(0o666))?;
    Ok(listener)
}

/// Starts a job, and returns when the next one is due.
fn offer_job(listener: &LocalListener) -> io::Result<()> {
    let (mut taken, report) = io::pipe()?;
    Spawn::new(places::BINARY, places::role("container-job", &["accept"]))
        .env(std::env::vars_os())
        .descriptor(0, Some(listener.as_handle()))
        .descriptor(1, Some(report.as_handle()))
        .start()?;
    drop(report);
    taken.read_exact(&mut [0])?;
    wait::readable(&[taken.as_handle()], Some(Instant::now() + HEAD_START)).map(drop)
}

/// A job calls this when it has taken a connection, and again when its script has started.
pub fn report() {
    let _ = rustix::io::write(stream::stdout(), b"!");
}
