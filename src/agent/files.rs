//! Files on the agent's stream, and the steps that both ends of a copied workspace take.
//!
//! ivk decides everything, and the agent answers three requests:
//!
//! | Request | Then from ivk | The answer |
//! |---|---|---|
//! | `List`, with paths to leave out, and whether to try the shell | | A `Gone` one for each `Removal`, an `Entry` for each file, and `Done` with the copy's id and whether the shell has its own `rm` |
//! | `Put`, with the copy's id | An `Entry` and its `Content` for each, and `Done` | The new `Entry` of each that is not `Gone`, and `Done` |
//! | `Get` | An `Entry` for each, and `Done` | An `Entry` and its `Content` for each, and `Done` |
//!
//! `Failed` takes the place of `Done`. A file's content ends with an empty frame.

use super::frames::{CHUNK, Inbox, Kind, append_frame, malformed};
use super::reopened::OWNERS_RIGHTS;
use crate::record::{Reader, Writer};
use crate::sys::fs::{self, Flags, Follow, Place, Status, Time, Umask};
use crate::sys::handle::{AsHandle, HandleRef};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};

/// Each level holds a descriptor.
pub const MAX_DEPTH: usize = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Gone,
    File,
    Directory,
    Link,
    Fifo,
    /// It is listed so that it is missed, and never made.
    Device,
}

impl Form {
    /// A socket is nothing without its process.
    pub fn of(status: &Status) -> Self {
        match status.kind {
            fs::Kind::RegularFile => Self::File,
            fs::Kind::Directory => Self::Directory,
            fs::Kind::Symlink => Self::Link,
            fs::Kind::Fifo => Self::Fifo,
            fs::Kind::CharacterDevice | fs::Kind::BlockDevice => Self::Device,
            fs::Kind::Socket | fs::Kind::Unknown => Self::Gone,
        }
    }

    /// Those that travel: the permissions, and a directory's sticky bit.
    fn mode_bits(self) -> u32 {
        if self == Self::Directory { 0o1777 } else { 0o777 }
    }

    pub fn from_number(number: i64) -> Option<Self> {
        [Self::Gone, Self::File, Self::Directory, Self::Link, Self::Fifo, Self::Device]
            .into_iter()
            .find(|&it| it as i64 == number)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Entry {
    /// From the workspace, with `/` between its names.
    pub path: Vec<u8>,
    pub form: Form,
    pub mode: u32,
    pub size: u64,
    pub modified: Time,
    /// Changes whenever the file does, and means nothing on the other machine. It is never 0.
    pub stamp: u64,
    /// Of a link that is sent.
    pub target: Vec<u8>,
}

impl Entry {
    pub fn of(path: &[u8], status: &Status) -> Self {
        let form = Form::of(status);
        // Windows has no bit for it, and a script has to be able to run.
        let runs = if cfg!(windows) { 0o111 } else { 0 };
        Self {
            path: path.into(),
            form,
            mode: status.mode & form.mode_bits() | runs,
            size: if form == Form::File { status.size } else { 0 },
            modified: status.modified,
            stamp: stamp(status),
            target: Vec::new(),
        }
    }

    pub fn gone(path: &[u8]) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        out.text(&self.path).number(self.form as i64).number(self.mode).number(self.size as i64);
        out.number(self.modified.seconds).number(self.modified.nanoseconds);
        out.number(self.stamp as i64).text(&self.target);
        out.0
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut fields = Reader(bytes);
        let (path, form) = (fields.text()?.into(), Form::from_number(fields.number()?)?);
        Some(Self {
            path,
            form,
            mode: fields.number()? as u32 & form.mode_bits(),
            size: fields.number()? as u64,
            modified: Time {
                seconds: fields.number()?,
                nanoseconds: fields.number()?.clamp(0, 999_999_999),
            },
            stamp: fields.number()? as u64,
            target: fields.text()?.into(),
        })
    }

    /// The one that a directory has while it is filled.
    pub fn open_mode(&self) -> u32 {
        self.mode | OWNERS_RIGHTS
    }
}

/// Of a directory or a FIFO only the mode counts. A file keeps its times when its directory is
/// renamed, and only the inode tells it from one made in the same tick of the clock. The numbers are
/// stored, so the hash is one that no compiler can change: FNV-1a.
pub fn stamp(status: &Status) -> u64 {
    let Status { modified, changed, .. } = *status;
    let kind = i64::from(status.mode | status.kind.as_raw_mode());
    let facts = [
        kind,
        status.inode as i64,
        status.size as i64,
        modified.seconds,
        modified.nanoseconds,
        changed.seconds,
        changed.nanoseconds,
    ];
    let has_no_content = matches!(status.kind, fs::Kind::Directory | fs::Kind::Fifo);
    let facts = if has_no_content { &facts[..1] } else { &facts };
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    facts.iter().flat_map(|fact| fact.to_le_bytes()).fold(0xcbf2_9ce4_8422_2325, mix).max(1)
}

/// The same error, which now names the file.
pub fn at(path: &[u8], error: &io::Error) -> io::Error {
    let name = String::from_utf8_lossy(path);
    io::Error::other(format!("`{}`: {}", name.escape_debug(), crate::sys::describe(error)))
}

/// `None` in place of the error that nothing is there.
pub fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// What a listing does with an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Take,
    Skip,
    /// A directory that is taken only if something in it is.
    Search,
}

/// Each directory comes before what it holds. No link is followed. `choose` is told the path, and
/// whether it is a directory's.
pub fn list(
    root: HandleRef,
    choose: &mut dyn FnMut(&[u8], bool) -> io::Result<Choice>,
) -> io::Result<Vec<Entry>> {
    let mut found = Vec::new();
    let directory = Place::new(Some(root), &b"."[..]).open_directory(Follow::No)?;
    list_beneath(directory.as_handle(), b"", choose, &mut found)?;
    Ok(found)
}

fn list_beneath(
    directory: HandleRef,
    above: &[u8],
    choose: &mut dyn FnMut(&[u8], bool) -> io::Result<Choice>,
    found: &mut Vec<Entry>,
) -> io::Result<()> {
    if memchr::memchr_iter(b'/', above).count() >= MAX_DEPTH {
        return Err(at(
            above,
            &io::Error::other(format!("it is over {MAX_DEPTH} directories deep")),
        ));
    }
    let names = if_present(fs::entries(directory)).map_err(|error| at(above, &error))?;
    for fs::Entry { name, .. } in names.unwrap_or_default() {
        let path = if above.is_empty() { name.clone() } else { [above, b"/", &name].concat() };
        let failed = |error| at(&path, &error);
        let place = Place::entry(directory, &name);
        let Some(status) = if_present(place.status(Follow::No)).map_err(failed)? else { continue };
        let choice = choose(&path, status.is_directory())?;
        if choice == Choice::Skip || Form::of(&status) == Form::Gone {
            continue;
        }
        found.push(Entry::of(&path, &status));
        let count = found.len();
        if status.is_directory()
            && let Some(inner) = if_present(place.open_directory(Follow::No)).map_err(failed)?
        {
            list_beneath(inner.as_handle(), &path, choose, found)?;
        }
        if choice == Choice::Search && found.len() == count {
            found.pop();
        }
    }
    Ok(())
}

/// Makes a file, a link or a FIFO where nothing is. `fill` writes a file's content.
pub fn create(
    place: &Place,
    entry: &Entry,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    if entry.form == Form::Link {
        return place.make_symlink(&entry.target);
    }
    if entry.form == Form::Fifo {
        place.make_special(fs::Kind::Fifo, 0, 0o600, &Umask::default())?;
        return place.set_mode(entry.mode);
    }
    let mut file = place.create(Flags::WRONLY | Flags::EXCL, 0o600, &Umask::default())?;
    fill(&mut file)?;
    fs::set_times(&file, Time::KEEP, entry.modified)?;
    fs::set_mode(&file, entry.mode)?;
    fs::close(file)
}

/// Gathers frames, so that a small file costs no call of its own.
pub struct Sender<'a> {
    frames: Vec<u8>,
    piece: Vec<u8>,
    write: &'a mut dyn FnMut(&[u8]) -> io::Result<()>,
}

impl<'a> Sender<'a> {
    /// `write` is given whole frames.
    pub fn new(write: &'a mut dyn FnMut(&[u8]) -> io::Result<()>) -> Self {
        Self { frames: Vec::new(), piece: Vec::new(), write }
    }

    pub fn frame(&mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        append_frame(&mut self.frames, kind, payload);
        if self.frames.len() >= CHUNK { self.flush() } else { Ok(()) }
    }

    pub fn entry(&mut self, entry: &Entry) -> io::Result<()> {
        self.frame(Kind::Entry, &entry.encode())
    }

    /// Sends what [`open`] has found at this path, and gives its entry. The stamp is from before the reading,
    /// so a change meanwhile is found later.
    pub fn file(
        &mut self,
        path: &[u8],
        opened: io::Result<(Entry, Option<File>)>,
        on_progress: &mut dyn FnMut(usize),
    ) -> io::Result<Entry> {
        let opened = if_present(opened).map_err(|error| at(path, &error))?;
        let (entry, file) = opened.unwrap_or_else(|| (Entry::gone(path), None));
        self.entry(&entry)?;
        let Some(file) = file else { return Ok(entry) };
        // One that keeps growing must not keep us for ever.
        let mut file = file.take(entry.size);
        let mut piece = std::mem::take(&mut self.piece);
        piece.resize(CHUNK, 0);
        loop {
            let count = file.read(&mut piece).map_err(|error| at(path, &error))?;
            self.frame(Kind::Content, &piece[..count])?;
            on_progress(count);
            if count == 0 {
                self.piece = piece;
                return Ok(entry);
            }
        }
    }

    pub fn finish(mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        self.frame(kind, payload)?;
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = (self.write)(&self.frames);
        self.frames.clear();
        written
    }
}

/// `None` if nothing is at this path, or it lies behind a link.
pub fn status(root: HandleRef, path: &[u8]) -> Option<Status> {
    Place::pinned(Some(root), path).and_then(|place| place.status(Follow::No)).ok()
}

/// What is at this path, opened if it is a file.
pub fn open(root: HandleRef, path: &[u8]) -> io::Result<(Entry, Option<File>)> {
    let place = Place::pinned(Some(root), path)?;
    let entry = Entry::of(path, &place.status(Follow::No)?);
    match entry.form {
        Form::Link => Ok((Entry { target: place.read_link()?, ..entry }, None)),
        Form::File => {
            let file = place.open(Flags::RDONLY | Flags::NONBLOCK, Follow::No)?;
            let entry = Entry::of(path, &Status::of(&file)?);
            let file = (entry.form == Form::File).then_some(file);
            Ok((entry, file))
        }
        _ => Ok((entry, None)),
    }
}

/// Reads a transfer, and drops the frames of a script's run that are still on their way.
pub struct Receiver<'a> {
    pub inbox: &'a mut Inbox,
    pub from: HandleRef<'a>,
    /// What `Done` held.
    pub conclusion: Vec<u8>,
}

impl<'a> Receiver<'a> {
    pub fn new(inbox: &'a mut Inbox, from: HandleRef<'a>) -> Self {
        Self { inbox, from, conclusion: Vec::new() }
    }

    /// `None` after the last. Content that was not asked for is passed over.
    pub fn entry(&mut self) -> io::Result<Option<Entry>> {
        loop {
            match self.inbox.receive(self.from)?.ok_or_else(cut)? {
                (Kind::Entry, bytes) => {
                    return Entry::decode(bytes).map(Some).ok_or_else(malformed);
                }
                (Kind::Done, bytes) => {
                    self.conclusion = bytes.into();
                    return Ok(None);
                }
                (Kind::Failed, why) => return Err(failure(why)),
                _ => {}
            }
        }
    }

    /// The content of the file whose entry came last. It is no longer than that said.
    pub fn content(
        &mut self,
        entry: &Entry,
        to: &mut dyn Write,
        on_progress: &mut dyn FnMut(usize),
    ) -> io::Result<()> {
        let mut room = entry.size;
        loop {
            match self.inbox.receive(self.from)?.ok_or_else(cut)? {
                (Kind::Content, []) => return Ok(()),
                (Kind::Content, bytes) => {
                    room = room.checked_sub(bytes.len() as u64).ok_or_else(malformed)?;
                    to.write_all(bytes)?;
                    on_progress(bytes.len());
                }
                (Kind::Failed, why) => return Err(failure(why)),
                (Kind::Entry | Kind::Done, _) => return Err(malformed()),
                _ => {}
            }
        }
    }
}

fn cut() -> io::Error {
    io::Error::other("the connection to the container was lost")
}

fn failure(why: &[u8]) -> io::Error {
    let why = String::from_utf8_lossy(&why[..why.len().min(8192)]).replace(char::is_control, " ");
    io::Error::other(format!("in the container, {why}"))
}
