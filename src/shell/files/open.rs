//! Opens files for redirections and for the operands of utilities.

use super::{Exception, Files, NULL_DEVICE, Reached, absent};
use crate::sys::fs::{self, Errno, Flags, Follow, Kind, Wait};
use std::fs::File;
use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Open {
    /// `<`
    Read,
    /// `>`
    Write,
    /// `>` under `set -C`: fails with `AlreadyExists` on a regular file.
    NoClobber,
    /// `>>`
    Append,
    /// `<>`
    ReadWrite,
}

pub struct Opened {
    pub file: File,
    pub kind: Kind,
    /// The length when it was opened.
    pub size: u64,
}

impl Files {
    /// `wait` is used only for a FIFO, until its other end is opened.
    pub fn open(&self, path: &[u8], mode: Open, wait: Wait<'_>) -> io::Result<Reached<Opened>> {
        let mut flags = match mode {
            Open::Read => Flags::RDONLY,
            Open::Write => Flags::WRONLY | Flags::TRUNC,
            Open::NoClobber => Flags::WRONLY,
            Open::Append => Flags::WRONLY | Flags::APPEND,
            Open::ReadWrite => Flags::RDWR,
        };
        if path == NULL_DEVICE {
            let file = fs::null_device(flags)?;
            return Ok(Reached::File(Opened { file, kind: Kind::CharacterDevice, size: 0 }));
        }
        if let Some(device) = absent::open_device(path, flags) {
            let file = device?;
            return Ok(Reached::File(Opened { file, kind: Kind::CharacterDevice, size: 0 }));
        }
        if let (Open::Read, Some(binary)) = (mode, self.absent_executable(path)) {
            return self.open(binary.as_os_str().as_encoded_bytes(), mode, wait);
        }
        let (place, status) = match self.locate_ordinary(path) {
            Some(ordinary) => ordinary,
            None if let Some(number) = self.descriptor_behind(path) => {
                return Ok(Reached::Descriptor(number));
            }
            None => {
                let place = self.locate_quickly(path, Exception::NullDevice)?;
                let status = place.status(Follow::Yes);
                (place, status)
            }
        };
        let (kind, size) = match status {
            Ok(status) => (status.kind, status.size),
            Err(error) if mode == Open::Read => return Err(error),
            Err(_) => (Kind::RegularFile, 0),
        };
        if mode == Open::NoClobber && kind == Kind::RegularFile {
            flags |= Flags::EXCL;
        }
        let file = match kind {
            Kind::Fifo if mode != Open::ReadWrite => place.open_fifo(flags, wait)?,
            Kind::Directory if mode != Open::Read => return Err(Errno::ISDIR.into()),
            Kind::RegularFile if mode != Open::Read => place.create(flags, 0o666, &self.umask)?,
            _ => place.open(flags, Follow::Yes)?,
        };
        Ok(Reached::File(Opened { file, kind, size: if mode == Open::Write { 0 } else { size } }))
    }
}
