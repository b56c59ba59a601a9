//! The process that stands on the user's terminal for a script in a container.
//!
//! It inherits the connection to the helper, on which the request has been sent. On a terminal it
//! makes that raw and has the helper open another inside, so keys, echo and signals work there.

use super::exchange::Exchange;
use crate::agent::frames::Link;
use crate::error::{Context, Result};
use crate::runtime::{Cancel, PreparedCommand};
use crate::sys::handle::AsHandle;
use crate::sys::signal::{self, Disposition, Signal};
use crate::sys::socket::LocalStream;
use crate::sys::stream::{stderr, stdin, stdout};
use crate::sys::supervise::Supervisor;
use crate::sys::terminal::RawGuard;
use crate::sys::terminal::is_terminal;
use crate::sys::{self, process::Exit};
use std::ffi::OsString;

const CONNECTION: i32 = 3;
const PAUSE: i32 = 4;

pub fn command(link: &Link) -> Result<PreparedCommand> {
    let action = || "cannot bridge the terminal to the container";
    let program = sys::own_binary().context(action)?;
    let mut command = PreparedCommand::new(program, ["ivk", "internal", "container-bridge"]);
    let connection = link.socket().as_handle().try_clone_to_owned().context(action)?;
    let (ours, theirs) = LocalStream::pair().context(action)?;
    command.descriptors = vec![(CONNECTION, connection), (PAUSE, theirs.into())];
    command.pause = Some(ours);
    Ok(command)
}

/// The role `container-bridge`.
pub fn bridge(_arguments: &[OsString]) -> Result<u8> {
    let connection = sys::peer::inherited(CONNECTION).map_err(|_| crate::agent::misused_role())?;
    let pause = sys::peer::inherited(PAUSE).map_err(|_| crate::agent::misused_role())?;
    let mut supervisor = Supervisor::new(&Cancel::by_process_signals(), None);
    signal::route(Signal::WINCH, Disposition::Catch);
    let terminal = (is_terminal(stdin()) && is_terminal(stdout())).then(stdin);
    let raw = terminal.map(RawGuard::enter).transpose().context(|| "cannot set up the terminal")?;
    let mut exchange =
        Exchange::new(Link::new(connection), None, Some(stdin()), [stdout(), stderr()])?;
    exchange.pause = Some(pause);
    let exit = exchange.supervise(&mut supervisor, terminal);
    drop(raw);
    match (exit?, supervisor.ended()) {
        (Exit::Signal(signal), Some(_)) => signal::die_by(signal),
        (exit, _) => Ok(exit.status()),
    }
}
