//! Changes to files and in directories, found by looking again and again.
//!
//! It stands in for inotify on macOS and Windows.

use super::fs::{self, Follow, Place, Status, Time};
use super::handle::{AsHandle, HandleRef};
use super::lock;
use super::os::Bell;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// A large tree is looked at less often, so that this takes a fifth of one core at most.
const PAUSE_PER_LOOK: u32 = 4;

/// The same for every name of one file or directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct WatchId(u64, u64);

pub enum Event {
    /// The name is empty for the watched thing itself.
    Change { watch: WatchId, name: Vec<u8>, is_write: bool },
    /// The watched thing has gone from its path: anything may have changed.
    Lost,
}

pub struct Notifier(Arc<Shared>);

struct Shared {
    watched: Mutex<HashMap<WatchId, (Vec<u8>, Snapshot)>>,
    events: Mutex<Vec<Event>>,
    bell: Bell,
}

/// A file under the empty name, or each entry of a directory.
type Snapshot = BTreeMap<Vec<u8>, Stamp>;

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    mode: u32,
    /// Nothing for a directory, whose entries are its own watch's matter.
    content: Option<(u64, Time, Time)>,
}

impl Stamp {
    fn of(status: &Status) -> Self {
        let content = (status.size, status.modified, status.changed);
        Self {
            inode: status.inode,
            mode: status.mode,
            content: (!status.is_directory()).then_some(content),
        }
    }
}

fn look(path: &[u8]) -> io::Result<(WatchId, Snapshot)> {
    let place = Place::absolute(path);
    let status = place.status(Follow::Yes)?;
    let mut snapshot = Snapshot::from([(Vec::new(), Stamp::of(&status))]);
    if status.is_directory() {
        let directory = place.open_directory(Follow::Yes)?;
        for entry in fs::entries(directory.as_handle())? {
            if let Ok(status) = Place::entry(directory.as_handle(), &entry.name).status(Follow::No)
            {
                snapshot.insert(entry.name, Stamp::of(&status));
            }
        }
    }
    Ok((WatchId(status.device, status.inode), snapshot))
}

impl Notifier {
    pub fn new() -> io::Result<Self> {
        let shared = Arc::new(Shared {
            watched: Mutex::default(),
            events: Mutex::default(),
            bell: Bell::new()?,
        });
        let weak = Arc::downgrade(&shared);
        std::thread::Builder::new().spawn(move || keep_looking(&weak))?;
        Ok(Self(shared))
    }

    /// Reports on a file, or on a directory's entries, from now on. Links are followed.
    pub fn watch(&self, path: &[u8]) -> io::Result<WatchId> {
        let (id, snapshot) = look(path)?;
        let mut watched = lock(&self.0.watched);
        watched.entry(id).or_insert((Vec::new(), snapshot)).0 = path.into();
        Ok(id)
    }

    pub fn forget(&self, watch: WatchId) {
        lock(&self.0.watched).remove(&watch);
    }

    /// What has been found so far, without waiting.
    pub fn events(&self) -> io::Result<Vec<Event>> {
        self.0.bell.clear();
        Ok(std::mem::take(&mut lock(&self.0.events)))
    }
}

/// Readable while there are events.
impl AsHandle for Notifier {
    fn as_handle(&self) -> HandleRef<'_> {
        self.0.bell.handle()
    }
}

fn keep_looking(shared: &Weak<Shared>) {
    while let Some(shared) = shared.upgrade() {
        let started = Instant::now();
        let mut found = Vec::new();
        lock(&shared.watched).retain(|&watch, (path, before)| match look(path) {
            Ok((id, now)) if id == watch => {
                found.extend(differences(watch, before, &now));
                *before = now;
                true
            }
            _ => {
                found.push(Event::Lost);
                false
            }
        });
        if !found.is_empty() {
            lock(&shared.events).append(&mut found);
            shared.bell.ring();
        }
        drop(shared);
        std::thread::sleep(SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_LOOK));
    }
}

fn differences(watch: WatchId, before: &Snapshot, now: &Snapshot) -> Vec<Event> {
    let names = now.keys().chain(before.keys().filter(|&name| !now.contains_key(name)));
    let change = |name: &Vec<u8>| {
        let is_write = matches!((before.get(name), now.get(name)), (Some(old), Some(new)) if old.inode == new.inode && old.mode == new.mode);
        Event::Change { watch, name: name.clone(), is_write }
    };
    names.filter(|&name| before.get(name) != now.get(name)).map(change).collect()
}
