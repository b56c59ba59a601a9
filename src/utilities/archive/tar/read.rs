//! `tar -t` and `tar -x`.

use crate::sys::fs::{split_device, join_device, self, Follow, Kind, Time};
use crate::sys::resources;
use super::{Command, leading_parts};
use crate::shell::pattern::Pattern;
use crate::shell::utility::Stop;
use crate::sys::users::Accounts;
use crate::utilities::archive::deflate::{Inflater, is_gzip};
use crate::utilities::archive::extract::{Extractor, pour};
use crate::utilities::archive::member::{Attributes, Content, Existing, Maker};
use crate::utilities::fs::describe::{escaped, is_device, kind_letter, permissions};
use crate::utilities::fs::report::{Explain, failure};
use crate::utilities::options::{number, show, usage};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read, Write};
use tar::{Archive, EntryType, Header};

/// The most that a member's long names and extended headers may take. They are held in memory.
const MAX_HEADERS: u64 = 1 << 20;

const OTHER_COMPRESSIONS: [(&[u8], &str); 5] = [
    (b"\xfd7zXZ", "xz"),
    (b"BZh", "bzip2"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"LZIP\x01", "lzip"),
    (b"\x1f\x9d", "compress"),
];

struct Reader<'r> {
    command: &'r Command<'r>,
    /// For each name: its pattern under `--wildcards`, and whether a member has matched.
    wanted: Vec<(Option<Pattern>, bool)>,
    strip: usize,
    keeps_owner: bool,
    keeps_special_bits: bool,
    verbosity: usize,
    users: Accounts,
    groups: Accounts,
    clock: Clock<'r>,
    /// Of the owner and size in a long listing. It only grows.
    width: usize,
}

struct Member {
    name: Vec<u8>,
    content: Content,
    header: Header,
    modified: Time,
}

/// Fails when more is read than it has been allowed.
struct Rationed<'r> {
    input: &'r mut dyn Read,
    allowance: &'r Cell<u64>,
}

pub fn run(job: &mut Job<'_>, command: &mut Command<'_>) -> Result {
    let path = command.archive;
    if path == b"-" && job.stdin_is_terminal() {
        return Err(usage("refusing to read the archive from a terminal; -f names a file"));
    }
    let mut source = job.open(path).cannot("open", path)?;
    let start = source.fill_buf().cannot("read", path)?;
    // What a failed download gives must not pass for an archive with no members.
    if start.is_empty() {
        return Err(failure(format!("{}: the archive is empty", show(path))));
    }
    let is_plain = start.get(257..262) == Some(b"ustar");
    if let Some((_, format)) =
        OTHER_COMPRESSIONS.iter().find(|known| start.starts_with(known.0) && !is_plain)
    {
        let can_reread = job.files.status(path, Follow::Yes).is_ok_and(|status| status.is_file());
        let what = format!("{format} compression");
        return Err(if can_reread {
            Stop::Unsupported(what)
        } else {
            usage(format!("unsupported {what}"))
        });
    }
    let is_compressed = is_gzip(start);
    if command.args.has("z") && !is_compressed {
        return Err(failure(format!("{}: not in gzip format", show(path))));
    }
    command.gather(job)?;
    let mut inflated;
    let input: &mut dyn Read = if is_compressed {
        inflated = BufReader::with_capacity(128 << 10, Inflater::new(source));
        &mut inflated
    } else {
        &mut source
    };
    let mut reader = Reader::new(job, command)?;
    let mut extractor = (command.args.has("x") && !command.args.has("O"))
        .then(|| reader.extractor(job))
        .transpose()?;
    let read = reader.read_all(job, input, &mut extractor);
    extractor.map_or(Ok(()), |extractor| extractor.finish(job))?;
    read?;
    // The checksum of gzip comes last, and a writer should not lose its reader.
    io::copy(input, &mut io::sink()).cannot("read", path)?;
    let missing = command.names.iter().zip(&reader.wanted).filter(|(_, wanted)| !wanted.1);
    missing.into_iter().try_for_each(|((_, name), _)| {
        job.warn(format_args!("{}: not found in the archive", show(name)))
    })
}

impl<'r> Reader<'r> {
    fn new<'a: 'r>(job: &Job<'a>, command: &'r Command<'r>) -> Result<Self> {
        let args = &command.args;
        let is_root = resources::is_root();
        let strip = args.value("strip-components").unwrap_or(b"0");
        Ok(Self {
            command,
            wanted: command
                .names
                .iter()
                .map(|(_, name)| {
                    (
                        args.has("wildcards")
                            .then(|| command.pattern(crate::sys::fs::trim_slashes(name))),
                        false,
                    )
                })
                .collect(),
            strip: number(strip)
                .ok_or_else(|| usage(format!("invalid number '{}'", show(strip))))?,
            keeps_owner: args.last_of(&["o", "same-owner"]).map_or(is_root, |last| last != "o"),
            keeps_special_bits: args
                .last_of(&["p", "no-same-permissions"])
                .map_or(is_root, |last| last == "p"),
            verbosity: args.values("v").count() + usize::from(args.has("t")),
            users: Accounts::users(),
            groups: Accounts::groups(),
            clock: Clock::new(job, false),
            width: 19,
        })
    }

    fn extractor(&self, job: &Job<'_>) -> Result<Extractor<'r>> {
        let Command { args, names, directory, .. } = self.command;
        if names.windows(2).any(|pair| pair[0].0 != pair[1].0) {
            return Err(usage("-C between the names of members is not supported"));
        }
        let existing = match args.last_of(&["k", "skip-old-files", "overwrite"]) {
            Some("k") => Existing::Fail,
            Some("skip-old-files") => Existing::Skip,
            _ => Existing::Replace,
        };
        let umask = if self.keeps_special_bits {
            job.files.umask.cleared()
        } else {
            job.files.umask.clone()
        };
        Extractor::new(
            job,
            if directory.is_empty() { b"." } else { directory },
            Maker { umask, existing },
        )
    }

    fn read_all(
        &mut self,
        job: &mut Job<'_>,
        input: &mut dyn Read,
        extractor: &mut Option<Extractor<'_>>,
    ) -> Result {
        let (path, allowance) = (self.command.archive, &Cell::new(MAX_HEADERS));
        let mut archive = Archive::new(Rationed { input, allowance });
        for entry in archive.entries().cannot("read", path)? {
            job.shell.check_signals()?;
            let mut entry = entry.map_err(without_contents).cannot("read", path)?;
            let kind = entry.header().entry_type();
            let stored =
                if kind.is_gnu_sparse() { entry.header().entry_size()? } else { entry.size() };
            if !kind.is_pax_global_extensions() {
                allowance.set(MAX_HEADERS);
                let member = Member::of(&mut entry).cannot("read", path)?;
                allowance.set(stored.saturating_add(MAX_HEADERS));
                if self.selects(&member.name) {
                    let taken = self.take(job, member, &mut entry, extractor);
                    job.recover(taken)?;
                }
            }
        }
        Ok(())
    }

    fn selects(&mut self, name: &[u8]) -> bool {
        let mut is_selected = self.wanted.is_empty();
        for ((_, typed), (pattern, is_found)) in self.command.names.iter().zip(&mut self.wanted) {
            let fits = |part| {
                pattern
                    .as_ref()
                    .map_or(part == fs::trim_slashes(typed), |pattern| pattern.matches(part))
            };
            let name = fs::trim_slashes(name);
            if fits(name)
                || (!self.command.args.has("no-recursion") && leading_parts(name).any(fits))
            {
                (is_selected, *is_found) = (true, true);
            }
        }
        is_selected && !self.command.excludes(name)
    }

    fn take(
        &mut self,
        job: &mut Job<'_>,
        member: Member,
        data: &mut dyn Read,
        extractor: &mut Option<Extractor<'_>>,
    ) -> Result {
        let args = &self.command.args;
        let stripped = self.stripped(&member.name);
        if self.verbosity > 0 && (stripped.is_some() || args.has("t")) {
            let line = self.describe(&member).about(&member.name)?;
            if args.has("O") { job.stderr.write_all(&line)? } else { job.out.put(&line)? }
        }
        let (Some(name), true) = (stripped, args.has("x")) else { return Ok(()) };
        let attributes = self.attributes(&member).about(&member.name)?;
        match (extractor, member.content) {
            (Some(extractor), Content::HardLink(original)) => {
                let original = self.stripped(&original).unwrap_or_default();
                extractor.add(job, &name, Content::HardLink(original), attributes, data)
            }
            (Some(extractor), content) => extractor.add(job, &name, content, attributes, data),
            (None, Content::File(size)) => Ok(pour(job.shell, data, size, &mut job.out)?),
            (None, _) => Ok(()),
        }
    }

    fn stripped(&self, name: &[u8]) -> Option<Vec<u8>> {
        let kept: Vec<_> = name
            .split(|&byte| byte == b'/')
            .filter(|segment| !segment.is_empty())
            .skip(self.strip)
            .collect();
        (self.strip == 0 || !kept.is_empty()).then(|| kept.join(&b'/'))
    }

    /// The name, unless numbers are asked for, and the number of the user and of the group.
    fn owners<'m>(&self, header: &'m Header) -> [(Option<&'m [u8]>, u32); 2] {
        [(header.username_bytes(), header.uid()), (header.groupname_bytes(), header.gid())].map(
            |(name, id)| {
                let name =
                    name.filter(|name| !name.is_empty() && !self.command.args.has("numeric-owner"));
                (name, id.ok().and_then(|id| id.try_into().ok()).unwrap_or(0))
            },
        )
    }

    fn attributes(&self, member: &Member) -> io::Result<Attributes> {
        let local = |accounts: &Accounts, (name, id): (Option<&[u8]>, u32)| {
            name.and_then(|name| accounts.named(name)).map_or(id, |account| account.id)
        };
        let [user, group] = self.owners(&member.header);
        Ok(Attributes {
            mode: member.header.mode()? & if self.keeps_special_bits { 0o7777 } else { 0o777 },
            owner: self.keeps_owner.then(|| (local(&self.users, user), local(&self.groups, group))),
            modified: (!self.command.args.has("m")).then_some(member.modified),
        })
    }

    fn describe(&mut self, member: &Member) -> io::Result<Vec<u8>> {
        let spell = |name| escaped(name, self.command.utf8, b"");
        let mut line = Vec::new();
        let (letter, size, link) = match &member.content {
            Content::File(size) => ('-', size.to_string(), None),
            Content::Directory => ('d', "0".into(), None),
            Content::Symlink(text) => ('l', "0".into(), Some((" -> ", text))),
            Content::HardLink(original) => ('h', "0".into(), Some((" link to ", original))),
            Content::Special(kind, device) if is_device(*kind) => (
                kind_letter(*kind),
                format!("{},{}", split_device(*device).0, split_device(*device).1),
                None,
            ),
            Content::Special(kind, _) => (kind_letter(*kind), "0".into(), None),
        };
        if self.verbosity > 1 {
            let [user, group] = self
                .owners(&member.header)
                .map(|(name, id)| name.map_or(id.to_string(), |name| show(&spell(name)).into()));
            let used = user.len() + group.len() + 2;
            self.width = self.width.max(used + size.len());
            let (mode, width) = (permissions(member.header.mode()?), self.width - used);
            let time = self.clock.format(member.modified, b"%F %R");
            write!(line, "{letter}{mode} {user}/{group} {size:>width$} {} ", show(&time))?;
        }
        line.extend(spell(&member.name));
        if let Some((arrow, text)) = link.filter(|_| self.verbosity > 1) {
            line.extend([arrow.as_bytes(), &spell(text)].concat());
        }
        line.push(b'\n');
        Ok(line)
    }
}

/// The library quotes the bytes of a header that it cannot read, which may be anything.
fn without_contents(error: io::Error) -> io::Error {
    match error.to_string().starts_with("numeric field") {
        true => io::Error::other("this does not look like a tar archive"),
        false => error,
    }
}

impl Member {
    fn of(entry: &mut tar::Entry<'_, Rationed<'_>>) -> io::Result<Self> {
        let (header, name) = (entry.header().clone(), entry.path_bytes().into_owned());
        let mut modified = Time::at(header.mtime()? as i64);
        for extension in entry.pax_extensions()?.into_iter().flatten().flatten() {
            match extension.key_bytes() {
                b"mtime" => modified = pax_time(&show(extension.value_bytes())).unwrap_or(modified),
                key if key.starts_with(b"GNU.sparse.") => {
                    return Err(io::Error::other(
                        "sparse members of pax archives are not supported",
                    ));
                }
                _ => {}
            }
        }
        let link = || entry.link_name_bytes().unwrap_or_default().into_owned();
        let device = || {
            io::Result::Ok(join_device(
                header.device_major()?.unwrap_or(0),
                header.device_minor()?.unwrap_or(0),
            ))
        };
        let content = match header.entry_type() {
            EntryType::Symlink => Content::Symlink(link()),
            EntryType::Link => Content::HardLink(link()),
            EntryType::Fifo => Content::Special(Kind::Fifo, 0),
            EntryType::Char => Content::Special(Kind::CharacterDevice, device()?),
            EntryType::Block => Content::Special(Kind::BlockDevice, device()?),
            kind if kind.is_dir() || name.ends_with(b"/") => Content::Directory,
            _ => Content::File(entry.size()),
        };
        Ok(Self { name, content, header, modified })
    }
}

fn pax_time(text: &str) -> Option<Time> {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    let nanoseconds: u32 = format!("{fraction:0<9.9}").parse().ok()?;
    Some(Time { seconds: seconds.parse().ok()?, nanoseconds: nanoseconds.into() })
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let too_long = || io::Error::other("the headers of a member exceed the limit of 1 MiB");
        self.allowance.set(self.allowance.get().checked_sub(count as u64).ok_or_else(too_long)?);
        Ok(count)
    }
}
