//! What the structured frames hold. Values are bytes, which the engine's JSON could not carry.

use super::frames::malformed;
use super::ownership::{Handover, Owner};
use crate::record::{Reader, Writer};
use crate::sys::fs::{Follow, Time};
use crate::sys::os_str::{OsStrExt, OsStringExt};
use crate::sys::process::Exit;
use crate::sys::signal::Signal;
use crate::sys::terminal::Size;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// Both ends must agree on it. Change it with any change to the frames or to this file.
pub const PROTOCOL: i64 = 6;

/// What the helper says of its surroundings before it is asked for anything.
pub struct Hello {
    /// These two fields keep their place in every version, so that an upgrade is noticed.
    pub protocol: i64,
    /// Which binary and modules a persistent container has.
    pub stamp: Vec<u8>,
    pub user: u32,
    /// The same user, as the machine outside knows it.
    pub outer_user: u32,
    pub workspace: Fingerprint,
}

/// Enough of a directory's status to know it from a copy of it.
#[derive(Default, Clone, Copy)]
pub struct Fingerprint {
    pub identity: (u64, u64),
    pub changed: (i64, i64),
    pub owner: Owner,
}

impl Fingerprint {
    pub fn of(directory: &Path) -> Option<Self> {
        let status = crate::sys::fs::status(directory, Follow::Yes).ok()?;
        Some(Self {
            identity: status.identity(),
            changed: (status.changed.seconds, status.changed.nanoseconds),
            owner: Owner { user: status.owner, group: status.group },
        })
    }
}

/// What is at a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// Its device and inode.
    File((u64, u64)),
    /// We may not look.
    Unknown,
}

impl Found {
    pub fn at(path: &Path) -> Self {
        match crate::sys::fs::status(path, Follow::Yes) {
            Ok(status) => Self::File(status.identity()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Nothing,
            Err(_) => Self::Unknown,
        }
    }
}

impl Hello {
    pub fn encode(&self) -> Vec<u8> {
        let Fingerprint { identity, changed, owner } = self.workspace;
        let mut out = Writer::default();
        out.number(self.protocol).text(&self.stamp).number(self.user).number(self.outer_user);
        out.number(identity.0 as i64).number(identity.1 as i64).number(changed.0).number(changed.1);
        out.number(owner.user).number(owner.group);
        out.0
    }

    pub fn decode(bytes: &[u8]) -> io::Result<Self> {
        decode(bytes, |fields| {
            let protocol = fields.number()?;
            let stamp = fields.text()?.to_vec();
            if protocol != PROTOCOL {
                let workspace = Fingerprint::default();
                return Some(Self { protocol, stamp, user: 0, outer_user: 0, workspace });
            }
            let user = fields.number()? as u32;
            let outer_user = fields.number()? as u32;
            let workspace = Fingerprint {
                identity: (fields.number()? as u64, fields.number()? as u64),
                changed: (fields.number()?, fields.number()?),
                owner: read_owner(fields)?,
            };
            Some(Self { protocol, stamp, user, outer_user, workspace })
        })
    }
}

/// One script to run. Every path is the container's.
#[derive(Default)]
pub struct Request {
    /// A program and all of its arguments, to run in place of a script.
    pub program: Vec<Vec<u8>>,
    /// The name of the signal that asks that program alone to stop, as `docker stop` would.
    pub stop_signal: Vec<u8>,
    /// Whether a failure may be put down to a user who cannot write the workspace.
    pub explains_access: bool,
    /// A program and its own arguments; if empty, the shell.
    pub interpreter: Vec<Vec<u8>>,
    pub text: Vec<u8>,
    /// A file for the interpreter that holds `text`; if empty, one is made.
    pub file: Vec<u8>,
    /// How the name of a file that is made must end.
    pub suffix: Vec<u8>,
    pub arguments: Vec<Vec<u8>>,
    /// Each is `NAME=value`. They are laid over the image's.
    pub variables: Vec<Vec<u8>>,
    pub directory: Vec<u8>,
    pub forwards: Vec<Forward>,
    /// Whether `channels` are in use, for those or for published ports.
    pub has_channels: bool,
    /// Who is to own what the script makes in the workspace, if the helper is to see to that.
    pub owner: Option<Owner>,
    /// As in a `Handover`.
    pub excluded: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Apart,
    /// stdout and stderr lead to one place, so they share a pipe and keep their order.
    Merged,
    Terminal(Size),
}

impl Streams {
    pub fn encode(self) -> Vec<u8> {
        match self {
            Self::Apart => vec![0],
            Self::Merged => vec![1],
            Self::Terminal(size) => [vec![2], encode_size(size)].concat(),
        }
    }

    pub fn decode(bytes: &[u8]) -> io::Result<Self> {
        match bytes {
            [0] => Ok(Self::Apart),
            [1] => Ok(Self::Merged),
            [2, size @ ..] => decode_size(size).map(Self::Terminal),
            _ => Err(malformed()),
        }
    }
}

/// A server of the host that is to answer in the container.
pub struct Forward {
    /// What an `Open` names it by.
    pub target: u16,
    /// `NAME=` and the start of a value, which the port or the path completes.
    pub variable: Vec<u8>,
    /// On a unix socket, and not on a port of the container's loopback.
    pub is_by_path: bool,
}

impl Request {
    /// An image names it with or without `SIG`, or by its number.
    pub fn stop_signal(&self) -> Option<Signal> {
        let name = &self.stop_signal;
        let numbered = || Signal::from_linux_number(str::from_utf8(name).ok()?.parse().ok()?);
        let named = Signal::from_name(name.strip_prefix(b"SIG").unwrap_or(name));
        (!name.is_empty()).then(|| named.or_else(numbered).unwrap_or(Signal::TERM))
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.list(&self.program).text(&self.stop_signal).number(self.explains_access);
        out.list(&self.interpreter).text(&self.text).text(&self.file).text(&self.suffix);
        out.list(&self.arguments).list(&self.variables).text(&self.directory);
        out.each(&self.forwards, |out, forward| {
            out.number(forward.target).text(&forward.variable).number(forward.is_by_path)
        });
        out.number(self.has_channels);
        out.each(self.owner.as_slice(), write_owner).each(&self.excluded, write_path);
        out.0
    }

    pub fn decode(bytes: &[u8]) -> io::Result<Self> {
        decode(bytes, |fields| {
            Some(Self {
                program: fields.list()?,
                stop_signal: fields.text()?.into(),
                explains_access: fields.number()? != 0,
                interpreter: fields.list()?,
                text: fields.text()?.into(),
                file: fields.text()?.into(),
                suffix: fields.text()?.into(),
                arguments: fields.list()?,
                variables: fields.list()?,
                directory: fields.text()?.into(),
                forwards: fields.each(|it| {
                    Some(Forward {
                        target: it.number()? as u16,
                        variable: it.text()?.into(),
                        is_by_path: it.number()? != 0,
                    })
                })?,
                has_channels: fields.number()? != 0,
                owner: fields.each(read_owner)?.pop(),
                excluded: fields.each(read_path)?,
            })
        })
    }
}

pub fn encode_paths(paths: &[&str]) -> Vec<u8> {
    let mut out = Writer::default();
    out.each(paths, |out, path| out.text(path.as_bytes()));
    out.0
}

pub fn decode_paths(bytes: &[u8]) -> io::Result<Vec<PathBuf>> {
    decode(bytes, |fields| fields.each(read_path))
}

pub fn encode_found(found: &[Found]) -> Vec<u8> {
    let mut out = Writer::default();
    out.each(found, |out, found| match *found {
        Found::Nothing => out.number(0),
        Found::File((device, inode)) => out.number(1).number(device as i64).number(inode as i64),
        Found::Unknown => out.number(2),
    });
    out.0
}

pub fn decode_found(bytes: &[u8]) -> io::Result<Vec<Found>> {
    decode(bytes, |fields| {
        fields.each(|fields| match fields.number()? {
            0 => Some(Found::Nothing),
            1 => Some(Found::File((fields.number()? as u64, fields.number()? as u64))),
            _ => Some(Found::Unknown),
        })
    })
}

pub fn encode_handover(handover: &Handover) -> Vec<u8> {
    let Handover { owner, script_user, excluded, since, existing } = handover;
    let existing: Vec<_> = existing.iter().map(|&inode| inode as i64).collect();
    let mut out = Writer::default();
    write_owner(&mut out, owner).number(*script_user).each(excluded, write_path);
    out.number(since.seconds).number(since.nanoseconds);
    out.each(&existing, |out, &inode| out.number(inode));
    out.0
}

pub fn decode_handover(bytes: &[u8]) -> io::Result<Handover> {
    decode(bytes, |fields| {
        Some(Handover {
            owner: read_owner(fields)?,
            script_user: fields.number()? as u32,
            excluded: fields.each(read_path)?,
            since: Time { seconds: fields.number()?, nanoseconds: fields.number()? },
            existing: fields.each(Reader::number)?.into_iter().map(|it| it as u64).collect(),
        })
    })
}

pub fn encode_size(Size { rows, columns, pixels }: Size) -> Vec<u8> {
    let mut out = Writer::default();
    out.number(rows).number(columns).number(pixels.0).number(pixels.1);
    out.0
}

pub fn decode_size(bytes: &[u8]) -> io::Result<Size> {
    decode(bytes, |fields| {
        let mut next = || Some(fields.number()? as u16);
        Some(Size { rows: next()?, columns: next()?, pixels: (next()?, next()?) })
    })
}

pub fn encode_exit(exit: Exit) -> [u8; 2] {
    match exit {
        Exit::Code(code) => [0, code],
        Exit::Signal(signal) => [signal.linux_number(), 0],
    }
}

pub fn decode_exit(bytes: &[u8]) -> io::Result<Exit> {
    let &[signal, code] = bytes else { return Err(malformed()) };
    let status = if signal == 0 { code } else { signal.saturating_add(128) };
    Ok(Signal::from_linux_number(signal).map_or(Exit::Code(status), Exit::Signal))
}

pub fn encode_count(count: usize) -> [u8; 8] {
    (count as u64).to_le_bytes()
}

pub fn decode_count(bytes: &[u8]) -> io::Result<usize> {
    decode(bytes, |fields| Some(fields.number()? as usize))
}

fn decode<T>(bytes: &[u8], read: impl FnOnce(&mut Reader<'_>) -> Option<T>) -> io::Result<T> {
    read(&mut Reader(bytes)).ok_or_else(malformed)
}

fn write_path<'w>(out: &'w mut Writer, path: &impl AsRef<Path>) -> &'w mut Writer {
    out.text(path.as_ref().as_os_str().as_bytes())
}

fn read_path(fields: &mut Reader<'_>) -> Option<PathBuf> {
    Some(OsString::from_vec(fields.text()?.into()).into())
}

fn write_owner<'w>(out: &'w mut Writer, owner: &Owner) -> &'w mut Writer {
    out.number(owner.user).number(owner.group)
}

fn read_owner(fields: &mut Reader<'_>) -> Option<Owner> {
    Some(Owner { user: fields.number()? as u32, group: fields.number()? as u32 })
}
