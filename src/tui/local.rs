//! A prompt on this process's own terminal. It catches signals, so it is for the command line.

use crate::sys::handle::AsHandle;
use std::fs::File;
use std::io::{self, IsTerminal};

use super::protocol::{Answer, Options};
use super::session::Session;
use super::widgets::{self, Filter, Items, Widget};
use super::{ColorScheme, Palette, screen};
use crate::error::{Context, Error, Result};
use crate::sys::signal::{self, Disposition, Signal};
use crate::sys::terminal::{self, RawGuard};
use crate::sys::terminal_lock::TerminalLock;

/// Draws a component of the protocol, and waits for its answer.
pub fn ask(component: &str, options: Options, scheme: ColorScheme) -> Result<Answer> {
    run(widgets::build(component, options)?, scheme)
}

/// Draws `filter` over a list that may still be arriving.
pub fn ask_to_filter(options: Options, items: Items, scheme: ColorScheme) -> Result<Answer> {
    run(Box::new(Filter::new(options, items)?), scheme)
}

/// The controlling terminal. Stderr stands in where there is no `/dev`, as in an empty image.
pub(super) fn own_terminal() -> Option<File> {
    let stderr = || io::stderr().as_handle().try_clone_to_owned().ok().map(File::from);
    terminal::open().ok().or_else(|| stderr().filter(File::is_terminal))
}

fn needed_terminal() -> Result<File> {
    own_terminal().ok_or_else(|| {
        Error::new("this prompt needs a terminal, and there is none")
            .hint("run it from a terminal; for a command in a container, use `ivk -i cmd NAME`")
    })
}

/// A signal that ends the process does so once the terminal is as it was.
fn run(widget: Box<dyn Widget>, scheme: ColorScheme) -> Result<Answer> {
    let terminal = needed_terminal()?;
    // In the background this stops us. Until we are resumed, a signal must still be able to kill.
    terminal::wait_for_foreground(terminal.as_handle());
    let lock = TerminalLock::open();
    let _turn = lock.acquire();
    let ending = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];
    for signal in ending.into_iter().chain([Signal::WINCH]) {
        signal::route(signal, Disposition::Catch);
    }
    let mailbox = signal::process_mailbox();
    let wake = [mailbox.descriptor().context(|| "cannot wait for signals")?];
    let raw = RawGuard::enter(&terminal).context(|| "cannot set up the terminal")?;
    raw.write_on_restore(screen::LEAVE.as_bytes());
    let palette = Palette::of(terminal.as_handle(), scheme);
    let mut session = Session::new(widget, terminal.as_handle(), terminal.as_handle(), palette);
    let outcome = loop {
        if let Some(answer) = session.run(&wake).transpose() {
            break Ok(answer);
        }
        if let Some(signal) = mailbox.take().filter(|signal| ending.contains(signal)) {
            break Err(signal);
        }
    };
    drop((session, raw));
    for signal in ending {
        signal::route(signal, Disposition::Default);
    }
    outcome.unwrap_or_else(|signal| signal::die_by(signal))
}
