//! Shares the user's terminal between a command and its prompts.
//!
//! They take turns. While a prompt is open nothing is relayed: keys go to the prompt, and the
//! command's output waits in its PTY, where it cannot draw over the prompt.

use super::screen::Screen;
use crate::runtime::PreparedCommand;
use crate::sys::Flag;
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::relay::{Ended, Sink, drain, relay};
use crate::sys::signal::{Mailbox, Signal};
use crate::sys::socket::LocalStream;
use crate::sys::supervise::Tree;
use crate::sys::terminal::is_terminal;
use crate::sys::terminal::{RawGuard, Size};
use crate::sys::{pty, wait};
use crate::tui::PromptServer;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

/// Ctrl-\.
const FORCE_QUIT: u8 = 0x1c;

/// Ctrl-D twice: the first may only hand over an unfinished line.
const END_OF_INPUT: &[u8] = b"\x04\x04";

const SHOW_CURSOR: &[u8] = b"\x1b[?25h";

pub struct Console<'a> {
    pub keyboard: HandleRef<'a>,
    pub screen: HandleRef<'a>,
    /// Our end of the command's terminal. With none, the command uses the user's directly.
    pub master: Option<Handle>,
    /// As `PreparedCommand::pause`.
    pause: Option<&'a LocalStream>,
    /// The command's processes.
    pub tree: Tree,
    prompts: Option<&'a PromptServer>,
    /// Tells an open prompt to draw itself again.
    resized: Mailbox,
    force_quit: AtomicBool,
}

impl<'a> Console<'a> {
    pub fn new(
        command: &'a PreparedCommand,
        [keyboard, screen]: [HandleRef<'a>; 2],
        prompts: Option<&'a PromptServer>,
    ) -> Self {
        let (tree, resized, force_quit) = Default::default();
        let pause = command.pause.as_ref();
        Self { keyboard, screen, master: None, pause, tree, prompts, resized, force_quit }
    }

    /// Makes the keyboard raw, if there is a PTY to do its work.
    pub fn take_keyboard(&self) -> io::Result<Option<RawGuard>> {
        let is_relayed = self.master.is_some() && is_terminal(self.keyboard);
        is_relayed.then(|| RawGuard::enter(self.keyboard)).transpose()
    }

    pub fn follow_size(&self) {
        if let Some(master) = &self.master {
            let _ = pty::resize(master, Size::of(self.screen));
        }
        self.resized.post(Signal::WINCH);
    }

    pub fn was_force_quit(&self) -> bool {
        self.force_quit.load(Ordering::SeqCst)
    }

    fn quit(&self) {
        self.force_quit.store(true, Ordering::SeqCst);
        self.tree.signal(Signal::KILL);
        self.tree.end_by(Instant::now());
    }

    /// Serves the command until `over` is readable and the last of its output is shown.
    pub fn serve(&self, over: HandleRef) {
        let mut screen = Screen::new(Sink::new(&self.screen));
        if self.take_turns(&mut screen, over).is_err() {
            // Our terminal is gone, so the command's goes too, and must not fill up meanwhile.
            self.tree.signal(Signal::HUP);
            self.master.as_ref().map(|master| relay(master, &mut io::sink(), [over]));
        } else if is_terminal(self.screen) {
            let _ = Sink::new(&self.screen).write_all(&screen.undo());
        }
    }

    fn take_turns(&self, screen: &mut impl Write, over: HandleRef) -> io::Result<()> {
        let stops: Vec<_> =
            [over].into_iter().chain(self.prompts.map(AsHandle::as_handle)).collect();
        loop {
            match (self.pass_through(screen, &stops)?, self.prompts) {
                (Some(1), Some(prompts)) => {
                    self.pause_bridge(screen, over)?;
                    self.prompt(prompts, over)?;
                    self.pause.map(|mut bridge| bridge.write_all(&[0]));
                }
                // The command may have written more since we saw a prompt waiting.
                _ => return self.master.iter().try_for_each(|master| drain(master, screen)),
            }
        }
    }

    /// Relays both ways until one of `stops` is readable, and gives its index.
    fn pass_through(
        &self,
        screen: &mut impl Write,
        stops: &[HandleRef],
    ) -> io::Result<Option<usize>> {
        if let Some(master) = &self.master {
            thread::scope(|scope| {
                let (paused, _relaying) = Flag::guarded()?;
                let pass_keys = move || self.pass_keys(master, paused.as_handle());
                thread::Builder::new().spawn_scoped(scope, pass_keys)?;
                relay(master, screen, stops.iter().copied())?;
                drain(master, screen)
            })?;
        }
        wait::readable(stops, None)
    }

    /// From a container, a prompt's request can overtake the output that leads up to it.
    fn pause_bridge(&self, screen: &mut impl Write, over: HandleRef) -> io::Result<()> {
        let Some(mut bridge) = self.pause else { return Ok(()) };
        bridge.write_all(&[0])?;
        match self.pass_through(screen, &[over, bridge.as_handle()])? {
            Some(1) => bridge.read_exact(&mut [0]),
            _ => Ok(()),
        }
    }

    fn pass_keys(&self, master: &Handle, paused: HandleRef) -> io::Result<()> {
        let watcher = is_terminal(self.keyboard).then_some(self);
        let mut keys = Keys { watcher, command: Sink::new(master).until(paused) };
        match relay(self.keyboard, &mut keys, [paused])? {
            Ended::Input => keys.write_all(END_OF_INPUT),
            Ended::Stopped => Ok(()),
        }
    }

    fn prompt(&self, prompts: &PromptServer, over: HandleRef) -> io::Result<()> {
        let raw = RawGuard::enter(self.keyboard)?;
        let wake = [over, self.resized.descriptor()?];
        // For a panic. Otherwise the prompt tidies up itself.
        raw.write_on_restore(SHOW_CURSOR);
        if let Some(mut prompt) = prompts.next_prompt(self.keyboard, self.screen) {
            while wait::readable(&[over], Some(Instant::now()))?.is_none() {
                self.resized.take();
                if !matches!(prompt.run(&wake), Ok(false)) {
                    break;
                }
            }
            if prompt.is_force_quit() {
                self.quit();
            }
        }
        raw.write_on_restore(b"");
        Ok(())
    }
}

/// Passes keys to the command, but for the one that quits where a person is typing.
struct Keys<'a> {
    watcher: Option<&'a Console<'a>>,
    command: Sink<'a>,
}

impl Write for Keys<'_> {
    fn write(&mut self, keys: &[u8]) -> io::Result<usize> {
        match self.watcher {
            Some(console) if keys.contains(&FORCE_QUIT) => {
                console.quit();
                Ok(keys.len())
            }
            _ => self.command.write(keys),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
