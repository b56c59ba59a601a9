//! Makes one member of an archive in an open directory, without following any link.

use crate::sys::fs::{self, Errno, Flags, Follow, Kind, Place, Status, Time, Umask};
use crate::sys::handle::AsHandle;
use crate::utilities::fs::report::is;
use std::fs::File;
use std::io::{self, Seek, Write};

#[derive(Clone)]
pub enum Content {
    /// With its length.
    File(u64),
    Directory,
    Symlink(Vec<u8>),
    /// Names an earlier member.
    HardLink(Vec<u8>),
    Special(Kind, u64),
}

#[derive(Clone, Copy)]
pub struct Attributes {
    pub mode: u32,
    pub owner: Option<(u32, u32)>,
    pub modified: Option<Time>,
    /// Runs of zeros become holes.
    pub is_sparse: bool,
}

/// What to do about a file that is in a member's way.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Replace,
    /// Writes into a regular file, so that its other names see the new data. Replaces the rest.
    Overwrite,
    Skip,
    Fail,
}

#[derive(Clone)]
pub struct Maker {
    pub umask: Umask,
    pub existing: Existing,
}

impl Maker {
    /// Runs `make`, and once more after removing what is in its way. `None` means skipped.
    pub fn make<T>(
        &self,
        place: &Place<'_>,
        make: impl Fn() -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        match (make(), self.existing) {
            (Err(error), Existing::Skip) if is(&error, Errno::EXIST) => Ok(None),
            (Err(error), Existing::Replace | Existing::Overwrite) if is(&error, Errno::EXIST) => {
                let is_directory = |error: &io::Error| is(error, Errno::ISDIR);
                place.remove_file().or_else(|error| {
                    if is_directory(&error) { place.remove_directory() } else { Err(error) }
                })?;
                make().map(Some)
            }
            (made, _) => made.map(Some),
        }
    }

    /// A file that cannot be finished is removed, so that no part passes for the whole.
    pub fn file(
        &self,
        place: &Place<'_>,
        attributes: &Attributes,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let create =
            || place.create(Flags::WRONLY | Flags::EXCL, attributes.mode & 0o777, &self.umask);
        let overwrites = self.existing == Existing::Overwrite
            && place.status(Follow::No).is_ok_and(|old| old.is_file());
        let opened = match overwrites {
            true => Some(place.open(Flags::WRONLY | Flags::TRUNC | Flags::NONBLOCK, Follow::No)?),
            false => self.make(place, create)?,
        };
        let Some(mut file) = opened else { return Ok(()) };
        let filled = match attributes.is_sparse {
            true => fill(&mut Holes(&file)).and_then(|()| file.set_len((&file).stream_position()?)),
            false => fill(&mut file),
        };
        let needs_mode = overwrites || attributes.mode & 0o7000 != 0;
        let mode = needs_mode.then(|| attributes.mode & !self.umask.get());
        let applied = if filled.is_ok() { attributes.apply(&file, mode) } else { Ok(()) };
        filled.and_then(|()| fs::close(file)).inspect_err(|_| drop(place.remove_file()))?;
        applied
    }
}

/// Seeks over zeros instead of writing them.
struct Holes<'f>(&'f File);

impl Write for Holes<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match bytes.iter().all(|&byte| byte == 0) {
            true => self.0.seek_relative(bytes.len() as i64).map(|()| bytes.len()),
            false => self.0.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Attributes {
    /// Sets the owner, then `mode`, which a change of owner would reduce, then the time.
    pub fn apply(&self, file: impl AsHandle, mut mode: Option<u32>) -> io::Result<()> {
        let file = file.as_handle();
        let mut refusal = None;
        if let Some((owner, group)) = self.owner {
            let status = Status::of(file)?;
            let chown = || crate::sys::fs::set_owner(file, Some(owner), Some(group));
            if (status.owner, status.group) != (owner, group)
                && let Err(error) = chown()
            {
                refusal = Some(owner_refused(&error));
                mode = mode.map(|mode| mode & !0o6000);
            }
        }
        mode.map_or(Ok(()), |mode| fs::set_mode(file, mode))?;
        self.modified.map_or(Ok(()), |time| fs::set_times(file, Time::KEEP, time))?;
        refusal.map_or(Ok(()), Err)
    }

    /// For what cannot be opened: a link, a FIFO or a device.
    pub fn apply_by_name(&self, place: &Place<'_>) -> io::Result<()> {
        let owned = self.owner.map(|(owner, group)| place.set_owner(Some(owner), Some(group)));
        self.modified.map_or(Ok(()), |time| place.set_times(Time::KEEP, time, Follow::No))?;
        owned.unwrap_or(Ok(())).map_err(|error| owner_refused(&error))
    }
}

/// A container's root cannot give files to users that it has no ids for.
fn owner_refused(error: &io::Error) -> io::Error {
    let reason = crate::sys::describe(error);
    io::Error::other(format!("cannot change its owner: {reason} (--no-same-owner keeps yours)"))
}
