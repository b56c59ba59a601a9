//! What the project and a container's copy of it held when they last agreed.

use crate::agent::files::Form;
use crate::record::{Reader, Writer};
use crate::sys::fs::{Time, create_private_directories};
use crate::sys::temp::{Durability, random_hex, replace_file};
use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VERSION: i64 = 1;
const PAUSE: Duration = Duration::from_millis(5);

pub struct Manifest {
    /// The container holds it too. One that holds another was filled by someone else, or is new.
    pub id: Vec<u8>,
    /// When the copy was last brought up to date.
    pub agreed: Time,
    pub files: BTreeMap<Vec<u8>, Known>,
}

#[derive(Clone, Copy)]
pub struct Known {
    /// In the container.
    pub form: Form,
    /// The project's stamp, or 0 for a file that the two have not shared.
    pub ours: u64,
    /// The container's, or 0 where what it has is to be replaced and must never come back.
    pub theirs: u64,
}

impl Known {
    pub fn is_overruled(&self) -> bool {
        self.theirs == 0
    }
}

impl Manifest {
    pub fn new() -> io::Result<Self> {
        Ok(Self { id: random_hex::<16>()?.into(), agreed: Time::now(), files: BTreeMap::new() })
    }

    pub fn overrule(&mut self, path: Vec<u8>, form: Form) {
        let ours = self.files.get(&path).map_or(0, |known| known.ours);
        self.files.insert(path, Known { form, ours, theirs: 0 });
    }

    pub fn shares(&self, path: &[u8]) -> bool {
        self.files.get(path).is_some_and(|known| known.ours != 0)
    }

    fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.number(VERSION)
            .text(&self.id)
            .number(self.agreed.seconds)
            .number(self.agreed.nanoseconds);
        out.number(self.files.len() as i64);
        for (path, known) in &self.files {
            out.text(path)
                .number(known.form as i64)
                .number(known.ours as i64)
                .number(known.theirs as i64);
        }
        out.0
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut fields = Reader(bytes);
        fields.number().filter(|&version| version == VERSION)?;
        let id = fields.text()?.into();
        let agreed = Time { seconds: fields.number()?, nanoseconds: fields.number()? };
        let files = fields.each(|it| {
            let path = it.text()?.to_vec();
            let form = Form::from_number(it.number()?)?;
            Some((path, Known { form, ours: it.number()? as u64, theirs: it.number()? as u64 }))
        })?;
        Some(Self { id, agreed, files: files.into_iter().collect() })
    }
}

/// A file in the state directory that runs take turns at.
pub struct Store(PathBuf);

impl Store {
    pub fn new(state: &Path, name: &str) -> Self {
        Self(state.join("copies").join(name))
    }

    pub fn make_directory(&self) -> io::Result<()> {
        self.0.parent().map_or(Ok(()), create_private_directories)
    }

    /// Keeps other runs waiting until it is dropped. A failure of `check` ends our own wait.
    pub fn lock(&self, check: &dyn Fn() -> io::Result<()>) -> io::Result<File> {
        let file = File::create(self.0.with_extension("lock"))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => check()?,
                Err(TryLockError::Error(error)) => return Err(error),
            }
            std::thread::sleep(PAUSE);
        }
    }

    pub fn load(&self) -> Option<Manifest> {
        Manifest::decode(&self.read()?)
    }

    pub fn save(&self, manifest: &Manifest) -> io::Result<()> {
        self.write(&manifest.encode())
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        std::fs::read(&self.0).ok()
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        replace_file(&self.0, bytes, Durability::Cache)
    }
}
