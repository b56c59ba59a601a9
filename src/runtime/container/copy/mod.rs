//! The workspace of a container that cannot see the project: a copy goes out, and changes come back.
//!
//! A `Manifest` holds, for each file, the stamps that the two sides had when they last agreed. A
//! stamp that differs is a change on that side, and two are a conflict. Runs that share a persistent
//! container share its manifest, and each begins by bringing back what is still there, so none
//! undoes another's work.

mod arrival;
mod flow;
mod glob;
mod incoming;
mod manifest;
mod missed;
mod outgoing;
mod products;
mod replaced;
mod scripts;
mod search;
mod staging;
mod text;
mod withheld;

pub use outgoing::measure;
pub use products::note_restored;

use crate::agent::files::{Entry, Form, Receiver};
use crate::agent::frames::{Inbox, Kind, Link, malformed};
use crate::agent::removal::Removal;
use crate::engine::sha256_hex;
use crate::error::{Context, Error, Result};
use crate::record::{Reader, Writer};
use crate::runtime::ExecutionContext;
use crate::shell::outline::Command;
use crate::sys::fs::{Follow, Place, Time};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::os_str::OsStrExt;
use manifest::{Manifest, Store};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The most files and directories in a container's workspace.
const MAX_ENTRIES: usize = 2_000_000;

pub struct WorkspaceCopy {
    context: ExecutionContext,
    root: Handle,
    link: Link,
    /// Where ivk keeps things of its own.
    state: Option<PathBuf>,
    /// Keeps a persistent container's manifest. Without that, the project replaces the whole copy.
    store: Option<Store>,
    manifest: Manifest,
    /// When the script's view of the project was taken.
    taken: Time,
    interrupt: Interrupt,
}

/// What the container has.
struct Listing {
    entries: Vec<Entry>,
    /// Those of our script, or before it has started, of the scripts that are still running.
    calls: Vec<Removal>,
    /// Of the manifest that it was last filled by.
    id: Vec<u8>,
    /// Whether its `sh` has `rm` built in, if that was asked.
    has_own_rm: bool,
}

/// One that has just ended.
struct Script {
    commands: Vec<Command>,
    calls: Vec<Removal>,
    has_own_rm: bool,
    has_succeeded: bool,
}

/// Ends a transfer from another thread. Files that have begun to take their places all do.
#[derive(Clone)]
pub struct Interrupt {
    link: Link,
    is_set: Arc<AtomicBool>,
}

impl Interrupt {
    pub fn set(&self) {
        self.is_set.store(true, Ordering::SeqCst);
        self.link.hang_up();
    }

    fn check(&self) -> io::Result<()> {
        match self.is_set.load(Ordering::SeqCst) {
            true => Err(io::Error::other("interrupted")),
            false => Ok(()),
        }
    }
}

impl WorkspaceCopy {
    pub fn new(
        context: &ExecutionContext,
        link: &Link,
        state: Option<PathBuf>,
        key: Option<&str>,
    ) -> Result<Self> {
        let workspace = context.invowkfile.workspace();
        let action = || format!("cannot copy {}", workspace.display());
        let name = |key: &str| sha256_hex(&[key.as_bytes(), workspace.as_os_str().as_bytes()]);
        let store = key.zip(state.as_ref()).map(|(key, state)| Store::new(state, &name(key)[..24]));
        Ok(Self {
            context: context.clone(),
            root: Place::of(workspace).open_directory(Follow::Yes).context(action)?,
            link: link.clone(),
            state,
            store: store.filter(|store| store.make_directory().is_ok()),
            manifest: Manifest::new().context(action)?,
            taken: Time::now(),
            interrupt: Interrupt { link: link.clone(), is_set: Arc::default() },
        })
    }

    pub fn interrupt(&self) -> Interrupt {
        self.interrupt.clone()
    }

    /// Makes the container's workspace like ours.
    pub fn send(&mut self) -> Result<()> {
        let action = || "cannot copy the workspace to the container";
        let inbox = &mut Inbox::default();
        let _turn = self.wait_for_turn().context(action)?;
        self.ask_for_listing(false);
        // The files are chosen while the container lists its own, which seldom changes the choice.
        let stored = self.store.as_ref().and_then(Store::load);
        self.taken = Time::now();
        let mut chosen = self.choose(stored.as_ref().unwrap_or(&self.manifest)).context(action)?;
        let listing = self.receive_listing(inbox).context(action);
        let Listing { entries, calls, id, .. } = listing.map_err(|error| match self.store {
            Some(_) => error.hint("if that lasts, `ivk container remove` makes room for a new one"),
            None => error,
        })?;
        let is_choice_outdated = match stored {
            Some(known) if known.id == id => {
                self.manifest = known;
                let left = self.bring_changes(entries, self.manifest.agreed, None, inbox);
                left.map_err(|error| error.prefixed("an earlier run left changes: "))?
            }
            stored => {
                entries
                    .into_iter()
                    .for_each(|entry| self.manifest.overrule(entry.path, entry.form));
                stored.is_some()
            }
        };
        if is_choice_outdated {
            self.taken = Time::now();
            chosen = self.choose(&self.manifest).context(action)?;
        }
        self.hold_back_removed(&mut chosen, &calls);
        self.send_changes(chosen, inbox).context(action)
    }

    /// Makes in the project the changes that the script has made.
    pub fn bring_back(&mut self, has_succeeded: bool, inbox: &mut Inbox) -> Result<()> {
        let _turn = self.wait_for_turn().context(incoming::action)?;
        let commands = scripts::commands_of(&self.context);
        self.ask_for_listing(commands.iter().any(|it| it.has_other_shell && it.name() == "rm"));
        let newer = self.store.as_ref().and_then(Store::load);
        let Listing { entries, calls, id, has_own_rm } =
            self.receive_listing(inbox).context(incoming::action)?;
        if !id.is_empty() && id != self.manifest.id {
            let message = "another copy of the project has taken its place in the container";
            return Err(Error::new(format!("{}: {message}", incoming::action())));
        }
        if let Some(newer) = newer.filter(|newer| newer.id == id) {
            self.manifest = newer;
        }
        let script = Script { commands, calls, has_own_rm, has_succeeded };
        self.bring_changes(entries, self.taken, Some(&script), inbox).map(drop)
    }

    fn wait_for_turn(&self) -> io::Result<Option<std::fs::File>> {
        self.store.as_ref().map(|store| store.lock(&|| self.interrupt.check())).transpose()
    }

    fn save(&self) -> io::Result<()> {
        self.store.as_ref().map_or(Ok(()), |store| store.save(&self.manifest))
    }

    fn ask_for_listing(&self, asks_about_shell: bool) {
        let mut request = Writer::default();
        request.list(&outgoing::mount_points(&self.context)).number(asks_about_shell);
        self.link.send(Kind::List, &request.0);
    }

    fn receive_listing(&self, inbox: &mut Inbox) -> io::Result<Listing> {
        let mut receiver = Receiver::new(inbox, self.link.socket().as_handle());
        let mut listing = Vec::new();
        let mut room = MAX_ENTRIES * 256;
        while let Some(entry) = receiver.entry()? {
            room = room.saturating_sub(entry.path.len() + entry.target.len());
            if listing.len() == MAX_ENTRIES || room == 0 {
                let message =
                    format!("the container has more than the limit of {MAX_ENTRIES} files");
                return Err(io::Error::other(message));
            }
            listing.push(entry);
        }
        let calls = listing.extract_if(.., |entry| entry.form == Form::Gone);
        let calls = calls.map(incoming::sound_removal).collect::<Option<_>>();
        let mut conclusion = Reader(&receiver.conclusion);
        Ok(Listing {
            calls: calls.ok_or_else(malformed)?,
            entries: listing,
            id: conclusion.text().ok_or_else(malformed)?.into(),
            has_own_rm: conclusion.number().ok_or_else(malformed)? != 0,
        })
    }
}
