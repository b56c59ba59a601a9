//! `tar -c`, in GNU's format.

use super::format::BLOCK;
use super::stream::Stream;
use super::transform::Role;
use super::{Command, Name, sparse};
use crate::shell::files::ModeChange;
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Flags, Follow, Kind, Status, Time, split_device};
use crate::sys::handle::AsHandle;
use crate::sys::terminal::is_terminal;
use crate::sys::users::Accounts;
use crate::utilities::accounts::needs_name_service;
use crate::utilities::archive::compression::Format;
use crate::utilities::fs::chmod::parse_mode;
use crate::utilities::fs::describe::{escaped, is_device};
use crate::utilities::fs::report::{Explain, Report, failure};
use crate::utilities::fs::walk::{Links, Node, Order, Visitor, Walk};
use crate::utilities::options::{invalid, number, show, usage};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use tar::{EntryType, Header};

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
    mode: Option<ModeChange>,
    umask: u32,
    /// The first name of each file that has several.
    stored: RefCell<HashMap<(u64, u64), Vec<u8>>>,
}

/// The operand that is being walked, and the length of its path, in whose place its text goes.
type Operand<'p> = (&'p Name, usize);

pub fn run(job: &mut Job<'_>, command: &mut Command<'_>) -> Result {
    let walk = walk(command)?;
    let compresses = compresses(command)?;
    let time = command.args.value("mtime").map(|date| match date {
        [b'.' | b'/', ..] => Ok(job.files.status(date, Follow::Yes).cannot("stat", date)?.modified),
        _ => Clock::new(job, false).parse(date, Time::now()),
    });
    let time = time.transpose()?;
    let mode = command.args.value("mode").map(parse_mode).transpose()?;
    if !command.args.has("numeric-owner") {
        job.defer_to_name_service()?;
    }
    let users = Owners::new(job, command, "owner", Accounts::users())?;
    let groups = Owners::new(job, command, "group", Accounts::groups())?;
    command.gather(job)?;
    if command.names.is_empty() && !command.args.has("T") {
        return Err(usage("refusing to create an empty archive"));
    }
    let file = (command.archive != b"-")
        .then(|| job.create(command.archive, false).cannot("open", command.archive))
        .transpose()?;
    let descriptor = file.as_ref().map(|sink| sink.file.as_handle()).or(job.out.descriptor());
    if file.is_none() && descriptor.is_some_and(is_terminal) {
        return Err(usage("refusing to write the archive to a terminal; -f names a file"));
    }
    let packer = Packer {
        command,
        archive: descriptor
            .and_then(|open| Status::of(open).ok())
            .filter(Status::is_file)
            .map(|status| status.identity()),
        stream: Stream::new(file, compresses).into(),
        users,
        groups,
        time,
        umask: if mode.is_some() { job.files.umask.get() } else { 0 },
        mode,
        stored: RefCell::default(),
    };
    for name in &command.names {
        let packed = packer.pack(job, walk, name);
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
    let suffix = command.archive.rsplit(|&byte| byte == b'.').next();
    let format = match suffix.filter(|_| command.args.has("a")).map(show).as_deref() {
        Some("gz" | "tgz" | "taz") => Some(Format::Gzip),
        Some(
            other @ ("Z" | "taZ" | "bz2" | "tz2" | "tbz2" | "tbz" | "lz" | "lzma" | "tlz" | "lzo"
            | "xz" | "txz" | "zst" | "tzst"),
        ) => return Err(Stop::Unsupported(format!("compression for .{other}"))),
        _ => command.compression(),
    };
    match format {
        None | Some(Format::Gzip) => Ok(format.is_some()),
        Some(other) => Err(Stop::Unsupported(format!("{} compression with -c", other.name()))),
    }
}

impl Owners {
    /// The option gives a name, a number, or `NAME:NUMBER`.
    fn new(job: &Job<'_>, command: &Command<'_>, option: &str, accounts: Accounts) -> Result<Self> {
        let read = |word: &[u8]| match (memchr::memchr(b':', word), number(word)) {
            (Some(colon), _) => {
                let id = number(&word[colon + 1..]).ok_or_else(|| invalid(option, word))?;
                Ok((word[..colon].to_vec(), Some(id)))
            }
            (None, Some(id)) => Ok((accounts.name_of(id).unwrap_or_default().to_vec(), Some(id))),
            (None, None) if accounts.named(word).is_none() && job.can_defer_to_host() => {
                Err(needs_name_service())
            }
            (None, None) => Ok((word.to_vec(), accounts.id_of(word))),
        };
        let forced = command.args.value(option).map(read).transpose()?;
        Ok(Self { accounts, forced, is_numeric: command.args.has("numeric-owner") })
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

impl<'p> Packer<'p, '_> {
    fn pack(&self, job: &mut Job<'_>, walk: Walk, name: &'p Name) -> Result {
        if name.text.is_empty() {
            return Err(failure("a name is empty"));
        }
        let path = fs::join(&name.directory, fs::trim_slashes(&name.text));
        let root = Node::operand(job.files, &path, walk.links).cannot("stat", &name.text)?;
        walk.run(job, &root, &(name, path.len()), self)
    }

    /// The name in the archive. A directory's slash is not for `--transform` to see.
    fn member_name(&self, role: Role, name: &[u8]) -> io::Result<Vec<u8>> {
        let name = if self.command.args.has("P") { name } else { without_leading_escapes(name) };
        let mut member = self.command.transforms.apply(role, fs::trim_slashes(name))?;
        if member.is_empty() {
            member.push(b'.');
        }
        member.extend((name.ends_with(b"/") && !member.ends_with(b"/")).then_some(b'/'));
        Ok(member)
    }

    /// The archive is whole, but may not be of use: status 1, unless there is also an error.
    fn caution(&self, job: &mut Job<'_>, keyword: &str, name: &[u8], what: &str) -> Result {
        job.status = job.status.max(1);
        if self.command.warns_of(keyword) {
            job.note(format_args!("{}: {what}", show(name)))?;
        }
        Ok(())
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
            if self.command.warns_of(if file.is_some() { "ignore-archive" } else { "file-ignored" })
            {
                job.note(format_args!("{}: is {what}; left out", show(name)))?;
            }
            return Ok(());
        }
        let member = &self.member_name(Role::Name, name)?[..];
        if self.command.args.has("v") {
            let shows_member = self.command.args.has("show-transformed-names");
            self.announce(job, if shows_member { member } else { name })?;
        }
        let may_recur = status.links > 1 || self.command.args.has("h");
        let first = (may_recur && !node.is_directory()).then(|| {
            let mut stored = self.stored.borrow_mut();
            stored
                .get(&status.identity())
                .cloned()
                .or_else(|| stored.insert(status.identity(), name.to_vec()))
        });
        let (kind, link) = match (first.flatten(), node.kind) {
            (Some(first), _) => (EntryType::Link, self.member_name(Role::HardLinkTarget, &first)?),
            (_, Kind::Symlink) => {
                let text = node.place.read_link().cannot("read", name)?;
                (EntryType::Symlink, self.command.transforms.apply(Role::SymlinkTarget, &text)?)
            }
            (_, Kind::Directory) => (EntryType::Directory, Vec::new()),
            (_, Kind::Fifo) => (EntryType::Fifo, Vec::new()),
            (_, Kind::CharacterDevice) => (EntryType::Char, Vec::new()),
            (_, Kind::BlockDevice) => (EntryType::Block, Vec::new()),
            _ => (EntryType::Regular, Vec::new()),
        };
        let stream = &mut *self.stream.borrow_mut();
        for (kind, long) in [(EntryType::GNULongLink, &link[..]), (EntryType::GNULongName, member)]
        {
            if long.len() > 100 {
                stream.block.extend(self.long_name_header(kind, long.len()).as_bytes());
                stream.block.extend(long.iter().chain(&[0]));
                stream.pad(BLOCK);
            }
        }
        let mut header = self.header(kind, &status, (member, &link));
        let Some(file) = file.filter(|_| kind == EntryType::Regular) else {
            stream.block.extend_from_slice(sealed(header).as_bytes());
            return stream.drain(job);
        };
        let extents = self.command.args.has("S").then(|| sparse::extents(&file, &status)).flatten();
        let map =
            extents.as_ref().map(|extents| sparse::describe(&mut header, status.size, extents));
        stream.block.extend_from_slice(sealed(header).as_bytes());
        stream.block.extend(map.unwrap_or_default());
        let appended = match extents {
            Some(extents) => stream.append_extents(job, &file, &extents)?,
            None => stream.append(job, &file, status.size)?,
        };
        match appended {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return self.caution(
                    job,
                    "file-shrank",
                    name,
                    "it shrank, and was padded with zeros",
                );
            }
            read => read.cannot("read", name)?,
        }
        let after = Status::of(&file)?;
        if after.changed != status.changed || after.size > status.size {
            return self.caution(job, "file-changed", name, "file changed as we read it");
        }
        Ok(())
    }

    /// It stands before a name that does not fit a header, and belongs to root whoever else does.
    fn long_name_header(&self, kind: EntryType, length: usize) -> Header {
        let mut header = Header::new_gnu();
        if let Some(fields) = header.as_gnu_mut() {
            fill(&mut fields.name, b"././@LongLink");
            for (owners, field) in
                [(&self.users, &mut fields.uname), (&self.groups, &mut fields.gname)]
            {
                let name = owners.accounts.name_of(0).filter(|_| !owners.is_numeric);
                fill(&mut field[..31], name.unwrap_or_default());
            }
        }
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_size(length as u64 + 1);
        sealed(header)
    }

    fn header(&self, kind: EntryType, status: &Status, (name, link): (&[u8], &[u8])) -> Header {
        let time = self.time.unwrap_or(status.modified).seconds;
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
        let changed =
            |change: &ModeChange| change.apply(status.mode, status.is_directory(), self.umask);
        header.set_mode(self.mode.as_ref().map_or(status.mode, changed));
        header.set_uid(ids.0);
        header.set_gid(ids.1);
        match u64::try_from(time) {
            Ok(time) => header.set_mtime(time),
            // GNU's base 256, in two's complement.
            Err(_) => fill(&mut header.as_old_mut().mtime, &i128::from(time).to_be_bytes()[4..]),
        }
        header.set_size(if kind.is_file() { status.size } else { 0 });
        header
    }
}

/// GNU writes the checksum in six digits, and the same bytes give the same hash.
fn sealed(mut header: Header) -> Header {
    header.set_cksum();
    let checksum = &mut header.as_old_mut().cksum;
    checksum.copy_within(1.., 0);
    checksum[7] = b' ';
    header
}

/// Drops what would lead outside when the archive is extracted: `/`, and all up to a `..`.
fn without_leading_escapes(name: &[u8]) -> &[u8] {
    let escape = super::leading_parts(name).filter(|part| fs::base_name(part) == b"..").last();
    let rest = &name[escape.map_or(0, <[u8]>::len)..];
    rest.iter().position(|&byte| byte != b'/').map_or(b"./", |start| &rest[start..])
}

impl<'p> Visitor for Packer<'p, '_> {
    type Inside = Operand<'p>;

    fn visit(
        &self,
        node: &Node<'_>,
        &(operand, length): &Operand<'p>,
        report: &mut Report<'_, '_>,
    ) -> Result<Option<Operand<'p>>> {
        let mut name = [fs::trim_slashes(&operand.text), &node.path[length..]].concat();
        if super::excludes(&self.command.exclusions[..operand.exclusions], &name) {
            return Ok(None);
        }
        if node.is_directory() && !name.ends_with(b"/") {
            name.push(b'/');
        }
        self.store(report.job(), node, &name)?;
        Ok((node.is_directory() && operand.recurses).then_some((operand, length)))
    }
}
