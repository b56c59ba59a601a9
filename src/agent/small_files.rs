//! Makes many small files on all cores.
//!
//! They cost the kernel more than the link, and it makes one at a time in a directory. So those of
//! one directory are gathered, and made on another thread.

use super::files::{Entry, Form, at};
use super::frames::CHUNK;
use crate::sys::fs::{Place, Status, base_name, parent};
use crate::sys::handle::HandleRef;
use crate::utilities::pool::Pool;
use std::fs::File;
use std::io::{self, Write};

/// Of the files that are gathered at once.
const MAX_FILES: usize = 256;
const MAX_BYTES: usize = CHUNK;

/// Writes a file's content.
pub type Fill<'a> = dyn FnMut(&mut File) -> io::Result<()> + 'a;
pub type Make = fn(&Place, &Entry, &mut Fill) -> io::Result<Status>;
pub type Outcome = (SmallFile, io::Result<Status>);

pub struct SmallFile {
    /// The caller's own.
    pub index: usize,
    pub entry: Entry,
    /// It is gone once the file has been opened.
    pub content: Option<Vec<u8>>,
}

pub struct SmallFiles {
    make: Make,
    gathered: Vec<SmallFile>,
    size: usize,
    pool: Pool<(Make, Place<'static>, Vec<SmallFile>), Vec<Outcome>>,
}

impl SmallFiles {
    pub fn new(make: Make) -> Self {
        Self { make, gathered: Vec::new(), size: 0, pool: Pool::new(make_all) }
    }

    pub fn takes(entry: &Entry) -> bool {
        entry.form == Form::File && entry.size <= MAX_BYTES as u64
    }

    /// Its directory must be there. Gives the outcomes of any earlier ones that are done.
    pub fn add(&mut self, root: HandleRef, file: SmallFile) -> io::Result<Vec<Outcome>> {
        let is_elsewhere = |it: &SmallFile| parent(&it.entry.path) != parent(&file.entry.path);
        let is_apart = self.gathered.len() == MAX_FILES
            || self.size + file.entry.size as usize > MAX_BYTES
            || self.gathered.first().is_some_and(is_elsewhere);
        let done = if is_apart { self.submit(root)? } else { Vec::new() };
        self.size += file.entry.size as usize;
        self.gathered.push(file);
        Ok(done)
    }

    /// Gives the other outcomes.
    pub fn finish(&mut self, root: HandleRef) -> io::Result<Vec<Outcome>> {
        let mut done = self.submit(root)?;
        done.extend(std::iter::from_fn(|| self.pool.oldest()).flatten());
        Ok(done)
    }

    fn submit(&mut self, root: HandleRef) -> io::Result<Vec<Outcome>> {
        let files = std::mem::take(&mut self.gathered);
        self.size = 0;
        let Some(path) = files.first().map(|it| &it.entry.path) else { return Ok(Vec::new()) };
        let first = Place::pinned(Some(root), path).and_then(|it| it.to_owned());
        let first = first.map_err(|error| at(path, &error))?;
        Ok(self.pool.submit((self.make, first, files)).unwrap_or_default())
    }
}

/// `first` is the place of the first file.
fn make_all((make, first, files): (Make, Place, Vec<SmallFile>)) -> Vec<Outcome> {
    let make_one = |mut file: SmallFile| {
        let place = first.sibling(base_name(&file.entry.path));
        let mut fill = |to: &mut File| to.write_all(&file.content.take().unwrap_or_default());
        let made = make(&place, &file.entry, &mut fill);
        (file, made)
    };
    files.into_iter().map(make_one).collect()
}
