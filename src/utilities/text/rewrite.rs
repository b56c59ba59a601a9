//! Sends a utility's output to a new file, which takes the place of an old one once it is whole.

use crate::sys::fs::{self, Flags, Follow, Place, Status};
use crate::utilities::Job;
use crate::utilities::fs::Staged;
use crate::utilities::output::{Printer, Sink};
use std::fs::File;
use std::io;

/// If it is dropped, the old file stays as it was.
pub struct Rewrite<'p> {
    staged: Staged<'p>,
    old: File,
    /// Extended attributes are kept too, as if the old file had been written.
    pub keeps_attributes: bool,
}

impl<'p> Rewrite<'p> {
    pub fn begin(job: &mut Job<'_>, path: &[u8], place: &'p Place<'p>) -> io::Result<Self> {
        let old = job.files.locate(path, Follow::Yes)?.open(Flags::RDONLY, Follow::Yes)?;
        let (staged, file) = Staged::create(place)?;
        job.out.redirect(Some(Sink::new(file, job.shell)))?;
        Ok(Self { staged, old, keeps_attributes: false })
    }

    /// `prepare` runs when the new file is written, just before the old one goes.
    pub fn commit(
        self,
        out: &mut Printer<'_>,
        original: &Status,
        prepare: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(Sink { file, .. }) = out.redirect(None)? else { return Ok(()) };
        if self.keeps_attributes {
            // Only the privileged may set some of them.
            let _ = fs::copy_attributes(&self.old, &file);
        }
        fs::copy_access_lists(&self.old, &file, false)?;
        keep_access(&file, original)?;
        prepare()?;
        self.staged.commit(file)
    }
}

fn keep_access(file: &File, original: &Status) -> io::Result<()> {
    // Only root may give a file away; anyone else keeps what they can.
    let _ = fs::set_owner(file, Some(original.owner), Some(original.group))
        .or_else(|_| fs::set_owner(file, None, Some(original.group)));
    fs::set_mode(file, original.mode)
}
