//! The agent's part in a copied workspace: it answers the requests of `files`.

use super::Channel;
use super::storing::Storing;
use crate::agent::files::{self, Choice, Entry, Receiver, Sender, at};
use crate::agent::frames::{Kind, malformed};
use crate::agent::places;
use crate::agent::reopened::Reopened;
use crate::record::{Reader, Writer};
use crate::sys::fs::{Follow, Place, Status};
use crate::sys::handle::{AsHandle, Handle, HandleRef};
use crate::sys::relay::Sink;
use crate::sys::{self, birth};
use std::fs::File;
use std::io::{self, Write};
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
    let mut request = Reader(payload);
    let left_out = request.list().ok_or_else(malformed)?;
    let asks_about_shell = request.number().ok_or_else(malformed)? != 0;
    let root = root()?;
    let is_root = rustix::process::geteuid().is_root();
    let mut reopened = Reopened::default();
    let mut choose = |path: &[u8], is_directory| {
        if left_out.iter().any(|it| it == path) {
            return Ok(Choice::Skip);
        }
        if is_directory && !is_root {
            reopened.open(root.as_handle(), path, 0o500);
        }
        Ok(Choice::Take)
    };
    // First, so that the listing shows what these calls have done.
    let calls =
        super::stand_in::take_calls().map_err(|error| at(places::REMOVALS.as_bytes(), &error))?;
    let listed = files::list(root.as_handle(), &mut choose);
    reopened.close(root.as_handle())?;
    for entry in calls.into_iter().chain(listed?) {
        sender.entry(&entry)?;
    }
    let mut conclusion = Writer::default();
    conclusion.text(&std::fs::read(places::COPY_ID).unwrap_or_default());
    conclusion.number(asks_about_shell && super::stand_in::shell_has_own_rm());
    Ok(conclusion.0)
}

/// ivk reads nothing until it has sent all, so neither an answer nor a failure goes out sooner.
fn put(id: &[u8], receiver: &mut Receiver, sender: &mut Sender) -> io::Result<()> {
    // Without it, the next run sends everything.
    let _ = Path::new(places::COPY_ID).parent().map(std::fs::create_dir_all);
    let _ = std::fs::write(places::COPY_ID, id);
    let mut storing = root().map(Storing::new);
    while let Some(entry) = receiver.entry()? {
        storing = storing.and_then(|mut it| it.add(entry, receiver).map(|()| it));
    }
    let stored = storing?.finish()?;
    // A script's change within the same tick of the clock could leave a stamp as it is.
    let newest = stored.iter().map(|(_, changed)| *changed).max();
    for _ in (0..20).take_while(|_| newest.is_some_and(|newest| birth::now() <= newest)) {
        std::thread::sleep(Duration::from_millis(1));
    }
    stored.iter().try_for_each(|(entry, _)| sender.entry(entry))
}

fn get(receiver: &mut Receiver, sender: &mut Sender) -> io::Result<()> {
    let mut paths = Vec::new();
    while let Some(entry) = receiver.entry()? {
        paths.push(entry.path);
    }
    let root = root()?;
    for path in paths {
        let opened = files::open(root.as_handle(), &path).or_else(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => open_closed(root.as_handle(), &path),
            _ => Err(error),
        });
        sender.file(&path, opened, &mut drop)?;
    }
    Ok(())
}

/// A script may close its own files to itself, and so to us.
fn open_closed(root: HandleRef, path: &[u8]) -> io::Result<(Entry, Option<File>)> {
    let mut reopened = Reopened::default();
    reopened.open_way_to(root, path);
    reopened.open(root, path, 0o400);
    let opened = files::open(root, path);
    reopened.close(root)?;
    match opened? {
        (_, Some(file)) => Ok((Entry::of(path, &Status::of(&file)?), Some(file))),
        other => Ok(other),
    }
}
