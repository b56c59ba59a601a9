//! `tar -c`, in GNU's format.

use crate::sys::fs::{split_device, self, Flags, Follow, Kind, Status, Time};
use crate::sys::terminal::is_terminal;
use super::Command;
use crate::shell::utility::Stop;
use crate::sys::describe;
use crate::sys::users::Accounts;
use crate::utilities::archive::deflate::{BLOCK, DEFAULT_LEVEL, Deflater};
use crate::utilities::fs::describe::{escaped, is_device};
use crate::utilities::fs::report::{Explain, Report};
use crate::utilities::fs::walk::{Links, Node, Order, Visitor, Walk};
use crate::utilities::options::{number, show, usage};
use crate::utilities::output::Sink;
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use tar::{EntryType, Header};

const RECORD: u64 = 512;
/// An archive is padded to a multiple of this.
const TAPE_BLOCK: u64 = 20 * RECORD;

/// The bytes of the archive on their way out.
struct Stream<'a> {
    block: Vec<u8>,
    written: u64,
    deflater: Option<Deflater>,
    /// Standard output if absent.
    file: Option<Sink<'a>>,
}

/// What headers say of a user or a group.
struct Owners {
    accounts: Accounts,
    forced: Option<(Vec<u8>, Option<u32>)>,
    is_numeric: bool,
}

struct Packer<'p, 'a> {
    command: &'p Command<'p>,
    stream: RefCell<Stream<'a>>,
    archive: Option<(u64, u64)>,
    users: Owners,
    groups: Owners,
    time: Option<Time>,
    /// The first name of each file that has several.
    stored: RefCell<HashMap<(u64, u64), Vec<u8>>>,
}

/// How paths become names: this many bytes go, and these take their place.
type Renaming = (usize, Vec<u8>);

pub fn run(job: &mut Job<'_>, command: &mut Command<'_>) -> Result {
    let (walk, compresses) = (walk(command)?, compresses(command)?);
    let time = command.args.value("mtime").map(|date| match date {
        [b'.' | b'/', ..] => Ok(job.files.status(date, Follow::Yes).cannot("stat", date)?.modified),
        _ => Clock::new(job, false).parse(date, Time::now()),
    });
    let time = time.transpose()?;
    command.gather(job)?;
    if command.names.is_empty() && !command.args.has("T") {
        return Err(usage("refusing to create an empty archive"));
    }
    let file = (command.archive != b"-")
        .then(|| job.create(command.archive, false).cannot("open", command.archive))
        .transpose()?;
    let descriptor =
        file.as_ref().map(|sink| crate::sys::handle::AsHandle::as_handle(&sink.file)).or(job.out.descriptor());
    if file.is_none() && descriptor.is_some_and(is_terminal) {
        return Err(usage("refusing to write the archive to a terminal; -f names a file"));
    }
    let packer = Packer {
        command,
        archive: descriptor
            .and_then(|open| Status::of(open).ok())
            .filter(Status::is_file)
            .map(|status| status.identity()),
        stream: Stream {
            block: Vec::new(),
            written: 0,
            deflater: compresses.then(|| Deflater::new(DEFAULT_LEVEL, None)),
            file,
        }
        .into(),
        users: Owners::new(command, "owner", Accounts::users()),
        groups: Owners::new(command, "group", Accounts::groups()),
        time,
        stored: RefCell::default(),
    };
    for (directory, name) in &command.names {
        let packed = packer.pack(job, walk, directory, fs::trim_slashes(name));
        job.recover(packed)?;
    }
    packer.stream.into_inner().finish(job)
}

fn walk(command: &Command<'_>) -> Result<Walk> {
    let args = &command.args;
    let order = match args.value("sort") {
        None | Some(b"none") => Order::AsFound,
        Some(b"name") => Order::ByName,
        Some(b"inode") => Order::ByInode,
        Some(other) => return Err(usage(format!("invalid order '{}'", show(other)))),
    };
    if args.value("H").is_some_and(|format| format != b"gnu") || args.has("o") {
        return Err(Stop::Unsupported("format, other than gnu".into()));
    }
    if args.values("v").count() > 1 {
        return Err(Stop::Unsupported("option -vv with -c".into()));
    }
    let links = if args.has("h") { Links::Always } else { Links::Never };
    Ok(Walk { links, order, one_device: args.has("one-file-system"), ..Walk::default() })
}

fn compresses(command: &Command<'_>) -> Result<bool> {
    match command.archive.rsplit(|&byte| byte == b'.').next().filter(|_| command.args.has("a")) {
        Some(b"gz" | b"tgz" | b"taz") => Ok(true),
        None | Some(b"tar") => Ok(command.args.has("z")),
        Some(other) => Err(Stop::Unsupported(format!("compression for .{}", show(other)))),
    }
}

impl Owners {
    /// The option gives a name, a number, or `NAME:NUMBER`.
    fn new(command: &Command<'_>, option: &str, accounts: Accounts) -> Self {
        let forced = command.args.value(option).map(|word| {
            match (memchr::memchr(b':', word), number(word)) {
                (Some(colon), _) => (word[..colon].to_vec(), number(&word[colon + 1..])),
                (None, Some(id)) => (accounts.name_of(id).unwrap_or_default().to_vec(), Some(id)),
                (None, None) => (word.to_vec(), accounts.id_of(word)),
            }
        });
        Self { accounts, forced, is_numeric: command.args.has("numeric-owner") }
    }

    /// Puts the name in a header's field, and gives the number.
    fn record(&self, id: u32, field: &mut [u8; 32]) -> u64 {
        let (name, id) = match &self.forced {
            Some((name, forced)) => (&name[..], forced.unwrap_or(id)),
            None => (self.accounts.name_of(id).unwrap_or_default(), id),
        };
        fill(&mut field[..31], if self.is_numeric { b"" } else { name });
        id.into()
    }
}

fn fill(field: &mut [u8], text: &[u8]) {
    let length = text.len().min(field.len());
    field[..length].copy_from_slice(&text[..length]);
}

impl Packer<'_, '_> {
    fn pack(&self, job: &mut Job<'_>, walk: Walk, directory: &[u8], name: &[u8]) -> Result {
        let path = fs::join(directory, name);
        let root = Node::operand(job.files, &path, walk.links).cannot("stat", name)?;
        walk.run(job, &root, &(path.len(), name.to_vec()), self)
    }

    fn announce(&self, job: &mut Job<'_>, name: &[u8]) -> io::Result<()> {
        let line = [&escaped(name, self.command.utf8, b"")[..], b"\n"].concat();
        if self.command.archive == b"-" { job.stderr.write_all(&line) } else { job.out.put(&line) }
    }

    fn store(&self, job: &mut Job<'_>, node: &Node<'_>, name: &[u8]) -> Result {
        let open =
            || node.place.open(Flags::RDONLY | Flags::NONBLOCK, node.follow).cannot("open", name);
        let file = (node.kind == Kind::RegularFile).then(open).transpose()?;
        let status = file.as_ref().map_or_else(|| node.status(), |file| Ok(Status::of(file)?))?;
        if Some(status.identity()) == self.archive || node.kind == Kind::Socket {
            let what = if file.is_some() { "the archive itself" } else { "a socket" };
            return job.note(format_args!("{}: is {what}; left out", show(name)));
        }
        if self.command.args.has("v") {
            self.announce(job, name)?;
        }
        let name = without_leading_escapes(name);
        let may_recur = status.links > 1 || self.command.args.has("h");
        let first = (may_recur && !node.is_directory()).then(|| {
            let mut stored = self.stored.borrow_mut();
            stored
                .get(&status.identity())
                .cloned()
                .or_else(|| stored.insert(status.identity(), name.to_vec()))
        });
        let (kind, link) = match (first.flatten(), node.kind) {
            (Some(first), _) => (EntryType::Link, first),
            (_, Kind::Symlink) => {
                (EntryType::Symlink, node.place.read_link().cannot("read", name)?)
            }
            (_, Kind::Directory) => (EntryType::Directory, Vec::new()),
            (_, Kind::Fifo) => (EntryType::Fifo, Vec::new()),
            (_, Kind::CharacterDevice) => (EntryType::Char, Vec::new()),
            (_, Kind::BlockDevice) => (EntryType::Block, Vec::new()),
            _ => (EntryType::Regular, Vec::new()),
        };
        let stream = &mut *self.stream.borrow_mut();
        for (kind, long) in [(EntryType::GNULongLink, &link[..]), (EntryType::GNULongName, name)] {
            if long.len() > 100 {
                let about = Status {
                    mode: 0o644,
                    owner: 0,
                    group: 0,
                    size: long.len() as u64 + 1,
                    ..status
                };
                stream
                    .block
                    .extend(self.header(kind, &about, 0, (b"././@LongLink", b"")).as_bytes());
                stream.block.extend(long.iter().chain(&[0]));
                stream.pad(RECORD);
            }
        }
        let time = self.time.unwrap_or(status.modified).seconds.max(0) as u64;
        stream.block.extend_from_slice(self.header(kind, &status, time, (name, &link)).as_bytes());
        match file.filter(|_| kind == EntryType::Regular) {
            Some(file) => stream.append(job, &file, status.size)?.cannot("read", name),
            None => stream.drain(job),
        }
    }

    fn header(
        &self,
        kind: EntryType,
        status: &Status,
        time: u64,
        (name, link): (&[u8], &[u8]),
    ) -> Header {
        let mut header = Header::new_gnu();
        let mut ids = (0, 0);
        if let Some(fields) = header.as_gnu_mut() {
            fill(&mut fields.name, name);
            fill(&mut fields.linkname, link);
            ids = (
                self.users.record(status.owner, &mut fields.uname),
                self.groups.record(status.group, &mut fields.gname),
            );
            if is_device(status.kind) {
                fields.set_device_major(split_device(status.special).0);
                fields.set_device_minor(split_device(status.special).1);
            }
        }
        header.set_entry_type(kind);
        header.set_mode(status.mode);
        header.set_uid(ids.0);
        header.set_gid(ids.1);
        header.set_mtime(time);
        header.set_size(if kind.is_file() || kind.is_gnu_longname() || kind.is_gnu_longlink() {
            status.size
        } else {
            0
        });
        // GNU writes the checksum in six digits, and the same bytes give the same hash.
        header.set_cksum();
        let checksum = &mut header.as_old_mut().cksum;
        checksum.copy_within(1.., 0);
        checksum[7] = b' ';
        header
    }
}

/// Drops what would lead outside when the archive is extracted: `/`, and all up to a `..`.
fn without_leading_escapes(name: &[u8]) -> &[u8] {
    let escape = super::leading_parts(name).filter(|part| fs::base_name(part) == b"..").last();
    let rest = &name[escape.map_or(0, <[u8]>::len)..];
    rest.iter().position(|&byte| byte != b'/').map_or(b"./", |start| &rest[start..])
}

impl Visitor for Packer<'_, '_> {
    type Inside = Renaming;

    fn visit(
        &self,
        node: &Node<'_>,
        renaming: &Renaming,
        report: &mut Report<'_, '_>,
    ) -> Result<Option<Renaming>> {
        let mut name = [&renaming.1, &node.path[renaming.0..]].concat();
        if self.command.excludes(&name) {
            return Ok(None);
        }
        if node.is_directory() && !name.ends_with(b"/") {
            name.push(b'/');
        }
        self.store(report.job(), node, &name)?;
        Ok((node.is_directory() && !self.command.args.has("no-recursion"))
            .then(|| renaming.clone()))
    }
}

impl Stream<'_> {
    fn pad(&mut self, unit: u64) {
        let length = (self.written + self.block.len() as u64).next_multiple_of(unit) - self.written;
        self.block.resize(length as usize, 0);
    }

    /// Adds just `size` bytes, as the header has promised. The inner error is the file's.
    fn append(&mut self, job: &mut Job<'_>, file: &File, size: u64) -> Result<io::Result<()>> {
        let (mut left, mut outcome) = (size, Ok(()));
        while left > 0 {
            self.drain(job)?;
            let (start, wanted) = (self.block.len(), left.min(BLOCK as u64) as usize);
            self.block.reserve_exact(wanted);
            if outcome.is_ok() {
                outcome =
                    match crate::sys::stream::read_more(crate::sys::handle::AsHandle::as_handle(file), &mut self.block) {
                        Ok(0) => Err(io::Error::other("it shrank, and was padded with zeros")),
                        read => read.map(drop),
                    };
            }
            let count = if outcome.is_ok() {
                left.min((self.block.len() - start) as u64) as usize
            } else {
                wanted
            };
            self.block.resize(start + count, 0);
            left -= count as u64;
        }
        self.pad(RECORD);
        self.drain(job).map(|()| outcome)
    }

    fn drain(&mut self, job: &mut Job<'_>) -> Result {
        if self.block.len() < BLOCK {
            return Ok(());
        }
        job.shell.check_signals()?;
        self.written += self.block.len() as u64;
        let out: &mut dyn Write = self.file.as_mut().map_or(&mut job.out, |file| file);
        let written = match &mut self.deflater {
            Some(deflater) => deflater.push(std::mem::take(&mut self.block), out),
            None => out.write_all(&self.block),
        };
        self.block.clear();
        self.block.reserve_exact(2 * BLOCK);
        written.map_err(write_failure)
    }

    fn finish(mut self, job: &mut Job<'_>) -> Result {
        self.block.extend([0; 2 * RECORD as usize]);
        self.pad(TAPE_BLOCK);
        let out: &mut dyn Write = self.file.as_mut().map_or(&mut job.out, |file| file);
        let written = match self.deflater {
            Some(deflater) => deflater.finish(self.block, out),
            None => out.write_all(&self.block),
        };
        written
            .and_then(|()| self.file.map_or(Ok(()), |sink| fs::close(sink.file)))
            .map_err(write_failure)
    }
}

fn write_failure(error: io::Error) -> Stop {
    io::Error::new(error.kind(), format!("cannot write the archive: {}", describe(&error))).into()
}
