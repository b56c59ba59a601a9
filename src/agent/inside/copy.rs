//! The agent's part in a copied workspace: it answers the requests of `files`.

use super::Channel;
use crate::agent::files::{self, Choice, Entry, Form, Receiver, Sender, at, if_present};
use crate::agent::frames::{Kind, malformed};
use crate::agent::places;
use crate::record::Reader;
use crate::sys::fs::{Follow, Place, Time, Umask};
use crate::sys::handle::{AsHandle, Handle};
use crate::sys::relay::Sink;
use crate::sys::{self, birth};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

pub fn is_request(kind: Kind) -> bool {
    matches!(kind, Kind::List | Kind::Put | Kind::Get)
}

pub fn answer(channel: &mut Channel, kind: Kind, payload: &[u8]) -> io::Result<()> {
    let to = channel.to;
    let mut write = |frames: &[u8]| Sink::new(&to).write_all(frames);
    let mut sender = Sender::new(&mut write);
    let mut receiver = Receiver::new(&mut channel.inbox, channel.from);
    let outcome = match kind {
        Kind::List => list(payload, &mut sender),
        Kind::Put => put(payload, &mut receiver, &mut sender).map(|()| Vec::new()),
        _ => get(&mut receiver, &mut sender).map(|()| Vec::new()),
    };
    match outcome {
        Ok(conclusion) => sender.finish(Kind::Done, &conclusion),
        Err(error) => sender.finish(Kind::Failed, sys::describe(&error).as_bytes()),
    }
}

fn root() -> io::Result<Handle> {
    let path = places::WORKSPACE.as_bytes();
    Place::absolute(path).open_directory(Follow::Yes).map_err(|error| at(path, &error))
}

fn list(payload: &[u8], sender: &mut Sender) -> io::Result<Vec<u8>> {
    let left_out = Reader(payload).list().ok_or_else(malformed)?;
    let root = root()?;
    let is_root = rustix::process::geteuid().is_root();
    let mut choose = |path: &[u8], is_directory| {
        if left_out.iter().any(|it| it == path) {
            return Ok(Choice::Skip);
        }
        if is_directory && !is_root {
            grant_owner(&root, path, 0o700);
        }
        Ok(Choice::Take)
    };
    // First, so that the listing shows what these calls have done.
    let calls =
        super::stand_in::take_calls().map_err(|error| at(places::REMOVALS.as_bytes(), &error))?;
    for entry in calls.into_iter().chain(files::list(root.as_handle(), &mut choose)?) {
        sender.entry(&entry)?;
    }
    Ok(std::fs::read(places::COPY_ID).unwrap_or_default())
}

/// ivk reads nothing until it has sent all, so neither an answer nor a failure goes out sooner.
fn put(id: &[u8], receiver: &mut Receiver, sender: &mut Sender) -> io::Result<()> {
    // Without it, the next run sends everything.
    let _ = Path::new(places::COPY_ID).parent().map(std::fs::create_dir_all);
    let _ = std::fs::write(places::COPY_ID, id);
    let root = root();
    let mut stored = Ok(Vec::new());
    while let Some(entry) = receiver.entry()? {
        if let (Ok(root), Ok(entries)) = (&root, &mut stored) {
            match store(root, &entry, receiver) {
                Ok(made) => entries.extend(made),
                Err(error) => stored = Err(at(&entry.path, &error)),
            }
        }
    }
    root?;
    let stored: Vec<(Entry, Time)> = stored?;
    // A script's change within the same tick of the clock could leave a stamp as it is.
    let newest = stored.iter().map(|(_, changed)| *changed).max();
    for _ in (0..20).take_while(|_| newest.is_some_and(|newest| birth::now() <= newest)) {
        std::thread::sleep(Duration::from_millis(1));
    }
    stored.iter().try_for_each(|(entry, _)| sender.entry(entry))
}

/// Gives the new entry, and its time of change.
fn store(
    root: &Handle,
    entry: &Entry,
    receiver: &mut Receiver,
) -> io::Result<Option<(Entry, Time)>> {
    let place = Place::pinned(Some(root.as_handle()), &entry.path);
    if entry.form == Form::Gone {
        return if_present(place.and_then(|place| remove(&place))).map(|_| None);
    }
    let place = place?;
    if entry.form == Form::Directory {
        match place.make_directory(0o700, &Umask::default()) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            // One that the engine made for a volume is root's.
            _ => _ = place.set_mode(entry.directory_mode()),
        }
    } else {
        let mut create =
            || files::create(&place, entry, |to| receiver.content(entry, to, &mut drop));
        match create() {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                remove(&place).and_then(|()| create())?
            }
            other => other?,
        }
    }
    let status = place.status(Follow::No)?;
    Ok(Some((Entry::of(&entry.path, &status), status.changed)))
}

/// A directory stays if it holds what ivk does not know of, such as a socket or a volume.
fn remove(place: &Place) -> io::Result<()> {
    match place.status(Follow::No)?.is_directory() {
        true => place.remove_directory().or_else(|error| match error.kind() {
            ErrorKind::DirectoryNotEmpty => Ok(()),
            _ => Err(error),
        }),
        false => place.remove_file(),
    }
}

fn get(receiver: &mut Receiver, sender: &mut Sender) -> io::Result<()> {
    let mut paths = Vec::new();
    while let Some(entry) = receiver.entry()? {
        paths.push(entry.path);
    }
    let root = root()?;
    for path in paths {
        let mut send = || sender.file(root.as_handle(), &path, &mut drop);
        send()
            .or_else(|error| if grant_owner(&root, &path, 0o400) { send() } else { Err(error) })?;
    }
    Ok(())
}

/// A script may close its own files to itself, and so to us. Says whether the mode has changed.
fn grant_owner(root: &Handle, path: &[u8], bits: u32) -> bool {
    let grant = |place: Place| {
        let mode = place.status(Follow::No)?.mode;
        Ok(mode & bits != bits && place.set_mode(mode | bits).is_ok())
    };
    Place::pinned(Some(root.as_handle()), path).and_then(grant).unwrap_or(false)
}
