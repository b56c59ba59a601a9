//! The directories in the user's cache that have a record and a lock for each command.

use crate::error::Result;
use crate::hex::hex;
use crate::run::Plan;
use crate::run::inputs::{self, Sha256};
use crate::runtime::ExecutionContext;
use crate::sys::fs::{self, Access, Flags, Follow, Place};
use crate::sys::handle::AsHandle;
use crate::sys::{lock, stream};
use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub struct Store {
    records: PathBuf,
    locks: PathBuf,
    /// The records'. `None` in a dry run before any real one.
    directory: Option<File>,
    /// The commands that the plan runs with more than one set of inputs.
    repeated: HashSet<(usize, String)>,
    /// The names of the locks that this run holds.
    taken: Mutex<HashSet<String>>,
}

pub struct RecordName {
    file: String,
    lock: String,
}

impl Store {
    /// Gives none where we cannot write: a record that outlived a failure must not be believed.
    pub fn open(home: PathBuf, plan: &Plan, may_create: bool) -> Option<Self> {
        let records = home.join("records");
        if may_create {
            fs::create_private_directories(&records).ok()?;
        }
        if fs::check_access(&records, Access::WRITE_OK)
            .is_err_and(|error| error.kind() != io::ErrorKind::NotFound)
        {
            return None;
        }
        let mut seen = HashSet::new();
        let with_inputs =
            plan.contexts().filter(|it| !it.args.is_empty() || !it.command.flags.is_empty());
        let repeated = with_inputs.map(identity).filter(|id| !seen.insert(id.clone())).collect();
        Some(Self {
            directory: Place::of(&records).open(Flags::DIRECTORY, Follow::Yes).ok(),
            records,
            locks: home.join("locks"),
            repeated,
            taken: Mutex::default(),
        })
    }

    /// A command has one record, as each run may undo the last. It has one for each set of
    /// variables that its outputs depend on, for each set of inputs within one plan, and for each
    /// project that uses its module.
    pub fn name(&self, context: &ExecutionContext) -> Result<RecordName> {
        let lock = Self::lock_name(context);
        let outputs = inputs::expanded(context, &context.command.outputs)?;
        let is_repeated = !self.repeated.is_empty() && self.repeated.contains(&identity(context));
        let project = context.invowkfile.is_module.then_some(&context.invowkfile.root);
        if !is_repeated && project.is_none() && *outputs == context.command.outputs {
            return Ok(RecordName { file: lock.clone(), lock });
        }
        let inputs = is_repeated.then_some((&context.args, &context.env.injected));
        Ok(RecordName { file: hex(&Sha256::of((&lock, outputs, inputs, project))[..16]), lock })
    }

    pub fn lock_name(context: &ExecutionContext) -> String {
        hex(&Sha256::of((context.invowkfile.path.as_os_str(), &context.command.name))[..16])
    }

    pub fn lock(&self, name: &str) -> Option<Lock<'_>> {
        let open = || {
            File::options().read(true).append(true).create(true).open(self.locks.join(name)).ok()
        };
        let make = || fs::create_private_directories(&self.locks).ok().and_then(|()| open());
        open().or_else(make).map(|file| Lock {
            store: self,
            name: name.into(),
            file,
            is_taken: false,
        })
    }

    /// Empty if there is none.
    pub fn read(&self, name: &RecordName) -> Vec<u8> {
        let mut bytes = Vec::new();
        let Some(directory) = &self.directory else { return bytes };
        let place = Place::new(Some(directory.as_handle()), name.file.as_bytes());
        let Ok(file) = place.open(Flags::RDONLY | Flags::NONBLOCK, Follow::Yes) else {
            return bytes;
        };
        // Room left over means the end. If it was not, the checksum fails.
        while bytes.len() == bytes.capacity() {
            bytes.reserve(16 << 10);
            if stream::read_more(file.as_handle(), &mut bytes).is_err() {
                break;
            }
        }
        bytes
    }

    /// The caller holds the lock. A reader that meets half a record sees a wrong checksum.
    pub fn write(&self, name: &RecordName, bytes: &[u8]) {
        let path = self.records.join(&name.file);
        let opened = File::options().write(true).create(true).truncate(false).open(path);
        // Emptying or replacing the file would make ext4 write it to the disk at once.
        let _ = opened.and_then(|mut file| {
            file.write_all(bytes)?;
            file.set_len(bytes.len() as u64)
        });
    }

    /// Replaces a record unless a run has begun since it was read, which must stay without one.
    pub fn refresh(&self, name: &RecordName, old: &[u8], new: &[u8]) {
        if let Some(mut lock) = self.lock(&name.lock)
            && lock.try_take().is_ok()
            && self.read(name) == old
        {
            self.write(name, new);
        }
    }

    pub fn remove(&self, name: &RecordName) {
        let path = self.records.join(&name.file);
        // Spoiling it keeps the file for the next record, which is quicker than making another.
        let spoiled =
            File::options().write(true).open(&path).and_then(|mut file| file.write_all(&[0]));
        if spoiled.is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
            let _ = std::fs::remove_file(path);
        }
    }
}

/// A command's lock among all processes, which is ours from a successful try until it is dropped.
pub struct Lock<'a> {
    store: &'a Store,
    name: String,
    file: File,
    is_taken: bool,
}

/// Who keeps us from a lock.
#[derive(PartialEq, Eq)]
pub enum Holder {
    /// The same command with other inputs.
    ThisRun,
    AnotherRun,
}

impl Lock<'_> {
    /// A file system without locks makes nobody wait.
    pub fn try_take(&mut self) -> Result<(), Holder> {
        let mut taken = lock(&self.store.taken);
        if taken.contains(&self.name) {
            return Err(Holder::ThisRun);
        }
        if matches!(self.file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(Holder::AnotherRun);
        }
        self.is_taken = taken.insert(self.name.clone());
        Ok(())
    }
}

impl Drop for Lock<'_> {
    /// Closing is not enough: a job that the script left behind may have a copy of the handle.
    fn drop(&mut self) {
        if self.is_taken {
            let _ = self.file.unlock();
            lock(&self.store.taken).remove(&self.name);
        }
    }
}

fn identity(context: &ExecutionContext) -> (usize, String) {
    (Arc::as_ptr(&context.invowkfile).addr(), context.command.name.clone())
}
