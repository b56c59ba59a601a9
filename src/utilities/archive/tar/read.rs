//! `tar -t` and `tar -x`.

use super::format::BLOCK;
use super::members::{self, Member, Members, Owner};
use super::transform::Role;
use super::{Command, leading_parts};
use crate::shell::pattern::Pattern;
use crate::sys::fs;
use crate::sys::users::Accounts;
use crate::utilities::archive::compression::{Decoder, Format, peek};
use crate::utilities::archive::extract::{Extractor, pour};
use crate::utilities::archive::member::{Attributes, Content, Existing, Maker};
use crate::utilities::fs::describe::{escaped, is_device, kind_letter, permissions};
use crate::utilities::fs::report::{Explain, failure};
use crate::utilities::options::{number, show, usage};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use std::collections::hash_map::{Entry, HashMap};
use std::io::{BufRead, BufReader, Read, Write};

struct Reader<'r> {
    command: &'r Command<'r>,
    /// Where each text stands among the names, but for the patterns of `--wildcards`.
    literals: HashMap<&'r [u8], Vec<usize>>,
    patterns: Vec<(Pattern, usize)>,
    /// For each name, whether a member has matched.
    found: Vec<bool>,
    strip: usize,
    keeps_owner: bool,
    keeps_special_bits: bool,
    verbosity: usize,
    users: Accounts,
    groups: Accounts,
    /// What a name service has said of the names that the files lack.
    asked: HashMap<(&'static str, Vec<u8>), Option<u32>>,
    clock: Clock<'r>,
    /// Of the owner and size in a long listing. It only grows.
    width: usize,
}

pub fn run(job: &mut Job<'_>, command: &mut Command<'_>) -> Result {
    let path = command.archive;
    if path == b"-" && job.stdin_is_terminal() {
        return Err(usage("refusing to read the archive from a terminal; -f names a file"));
    }
    command.gather(job)?;
    check_directories(job, command)?;
    let source = job.open(path).cannot("open", path)?;
    let (start, mut plain) = peek(source, BLOCK as usize).cannot("read", path)?;
    let mut decoded;
    let input: &mut dyn BufRead = match compression(command, &start)? {
        Some(format) => {
            let decoder = Decoder::new(format, plain).cannot("read", path)?;
            decoded = BufReader::with_capacity(128 << 10, decoder);
            &mut decoded
        }
        None => &mut plain,
    };
    let mut reader = Reader::new(job, command)?;
    let mut extractor = (command.args.has("x") && !command.args.has("O"))
        .then(|| reader.extractor(job))
        .transpose()?;
    let read = reader.read_all(job, input, &mut extractor);
    extractor.map_or(Ok(()), |extractor| extractor.finish(job))?;
    read?;
    finish_input(job, command, input)?;
    for (name, _) in command.names.iter().zip(&reader.found).filter(|(_, found)| !**found) {
        job.warn(format_args!("{}: not found in the archive", show(&name.text)))?;
    }
    Ok(())
}

/// Each `-C` that counts must lead to a directory, even where nothing is to be put there.
fn check_directories(job: &Job<'_>, command: &Command<'_>) -> Result {
    let named = command.names.iter().map(|name| &name.directory);
    let all = named.chain(command.names.is_empty().then_some(&command.directory));
    for directory in all.filter(|directory| !directory.is_empty()) {
        job.files.status(&fs::join(directory, b"."), fs::Follow::Yes).cannot("open", directory)?;
    }
    Ok(())
}

/// No format is left to the host's program, which could write outside the target.
fn compression(command: &Command<'_>, start: &[u8]) -> Result<Option<Format>> {
    let path = show(command.archive);
    // What a failed download gives must not pass for an archive with no members.
    if start.is_empty() {
        return Err(failure(format!("{path}: the archive is empty")));
    }
    let found = Format::of(start).filter(|_| !members::is_header(start));
    let is_named = |asked| match asked {
        Format::Xz | Format::Lzma => matches!(found, Some(Format::Xz | Format::Lzma)),
        asked => found == Some(asked),
    };
    match command.compression() {
        Some(asked) if !is_named(asked) => {
            Err(failure(format!("{path}: not in {} format", asked.name())))
        }
        _ => Ok(found),
    }
}

/// Reads to the end, as a checksum comes last and a writer should not lose its reader. One block
/// of zeros is half of the mark that ends an archive, so members after it would go unnoticed.
fn finish_input(job: &mut Job<'_>, command: &Command<'_>, input: &mut dyn BufRead) -> Result {
    let path = command.archive;
    let (next, mut rest) = peek(input, BLOCK as usize).cannot("read", path)?;
    if members::is_header(&next) && command.warns_of("alone-zero-block") {
        job.note("a lone block of zeros ends the archive; -i reads the members after it")?;
    }
    while let length @ 1.. = rest.fill_buf().cannot("read", path)?.len() {
        job.shell.check_signals()?;
        rest.consume(length);
    }
    Ok(())
}

impl<'r> Reader<'r> {
    fn new<'a: 'r>(job: &Job<'a>, command: &'r Command<'r>) -> Result<Self> {
        let args = &command.args;
        let is_root = crate::sys::resources::is_root();
        let strip = args.value("strip-components").unwrap_or(b"0");
        let mut literals: HashMap<_, Vec<_>> = HashMap::new();
        let mut patterns = Vec::new();
        for (index, name) in command.names.iter().enumerate() {
            let text = fs::trim_slashes(&name.text);
            match name.is_pattern {
                true => patterns.push((command.pattern(text), index)),
                false => literals.entry(text).or_default().push(index),
            }
        }
        Ok(Self {
            command,
            literals,
            patterns,
            found: vec![false; command.names.len()],
            strip: number(strip)
                .ok_or_else(|| usage(format!("invalid number '{}'", show(strip))))?,
            keeps_owner: args
                .last_of(&["o", "no-same-owner", "same-owner"])
                .map_or(is_root, |last| last == "same-owner"),
            keeps_special_bits: args
                .last_of(&["p", "no-same-permissions"])
                .map_or(is_root, |last| last == "p"),
            verbosity: args.values("v").count() + usize::from(args.has("t")),
            users: Accounts::users(),
            groups: Accounts::groups(),
            asked: HashMap::new(),
            clock: Clock::new(job, false),
            width: 19,
        })
    }

    fn extractor(&self, job: &Job<'_>) -> Result<Extractor<'r>> {
        let Command { args, names, directory, .. } = self.command;
        if names.windows(2).any(|pair| pair[0].directory != pair[1].directory) {
            return Err(usage("-C between the names of members is not supported"));
        }
        let directory = names.first().map_or(directory, |name| &name.directory);
        let existing = match args.last_of(&["k", "skip-old-files", "overwrite"]) {
            Some("k") => Existing::Fail,
            Some("skip-old-files") => Existing::Skip,
            Some(_) => Existing::Overwrite,
            None => Existing::Replace,
        };
        let umask = match self.keeps_special_bits {
            true => job.files.umask.cleared(),
            false => job.files.umask.clone(),
        };
        let target: &[u8] = if directory.is_empty() { b"." } else { directory };
        Extractor::new(job, target, Maker { umask, existing })
    }

    fn read_all(
        &mut self,
        job: &mut Job<'_>,
        input: &mut dyn BufRead,
        extractor: &mut Option<Extractor<'_>>,
    ) -> Result {
        let mut members = Members::new(input);
        members.ignores_zeros = self.command.args.has("i");
        while let Some(member) = members.next().cannot("read", self.command.archive)? {
            job.shell.check_signals()?;
            if self.selects(&member.name) {
                let taken = self.take(job, member, &mut members, extractor);
                job.recover(taken)?;
            }
        }
        Ok(())
    }

    fn selects(&mut self, name: &[u8]) -> bool {
        let mut is_selected = self.found.is_empty();
        let name = fs::trim_slashes(name);
        for part in leading_parts(name) {
            let matching = self.patterns.iter().filter(|it| it.0.matches(part)).map(|it| &it.1);
            for &index in self.literals.get(part).into_iter().flatten().chain(matching) {
                if part.len() == name.len() || self.command.names[index].recurses {
                    is_selected = true;
                    self.found[index] = true;
                }
            }
        }
        is_selected && !super::excludes(&self.command.exclusions, name)
    }

    fn take(
        &mut self,
        job: &mut Job<'_>,
        member: Member,
        data: &mut dyn Read,
        extractor: &mut Option<Extractor<'_>>,
    ) -> Result {
        let args = &self.command.args;
        let renamed = self.renamed(Role::Name, &member.name)?;
        if self.verbosity > 0 && (renamed.is_some() || args.has("t")) {
            let line = self.describe(&member, renamed.as_deref())?;
            if args.has("O") { job.stderr.write_all(&line)? } else { job.out.put(&line)? }
        }
        let (Some(name), true) = (renamed, args.has("x")) else { return Ok(()) };
        let attributes = self.attributes(job, &member)?;
        match (extractor, self.relinked(member.content)?) {
            (Some(extractor), content) => extractor.add(job, &name, content, attributes, data),
            (None, Content::File(size)) => Ok(pour(job.shell, data, size, &mut job.out)?),
            (None, _) => Ok(()),
        }
    }

    /// After `--transform` and then `--strip-components`. `None` if nothing is left.
    fn renamed(&self, role: Role, name: &[u8]) -> Result<Option<Vec<u8>>> {
        let name = self.command.transforms.apply(role, fs::trim_slashes(name))?;
        let segments = name.split(|&byte| byte == b'/').filter(|segment| !segment.is_empty());
        let kept: Vec<_> = segments.skip(self.strip).collect();
        let is_left = !kept.is_empty() || (self.strip == 0 && !name.is_empty());
        Ok(is_left.then(|| kept.join(&b'/')))
    }

    fn relinked(&self, content: Content) -> Result<Content> {
        Ok(match content {
            Content::HardLink(original) => Content::HardLink(
                self.renamed(Role::HardLinkTarget, &original)?.unwrap_or_default(),
            ),
            Content::Symlink(text) => {
                Content::Symlink(self.command.transforms.apply(Role::SymlinkTarget, &text)?)
            }
            content => content,
        })
    }

    /// The name, unless there is none or numbers are asked for.
    fn owner_name<'m>(&self, owner: &'m Owner) -> Option<&'m [u8]> {
        (!owner.name.is_empty() && !self.command.args.has("numeric-owner")).then_some(&owner.name)
    }

    /// The id that the owner's name has here, or else the one in the archive.
    fn local_id(
        &mut self,
        job: &mut Job<'_>,
        database: &'static str,
        owner: &Owner,
    ) -> Result<u32> {
        let Some(name) = self.owner_name(owner) else { return Ok(owner.id) };
        let accounts = if database == "passwd" { &self.users } else { &self.groups };
        if let Some(account) = accounts.named(name) {
            return Ok(account.id);
        }
        let id = match self.asked.entry((database, name.to_vec())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(job.ask_name_service(database, name)?),
        };
        Ok(id.unwrap_or(owner.id))
    }

    fn attributes(&mut self, job: &mut Job<'_>, member: &Member) -> Result<Attributes> {
        let args = &self.command.args;
        let mut owner = None;
        if self.keeps_owner && !args.has("O") {
            let user = self.local_id(job, "passwd", &member.user)?;
            owner = Some((user, self.local_id(job, "group", &member.group)?));
        }
        Ok(Attributes {
            mode: member.mode & if self.keeps_special_bits { 0o7777 } else { 0o777 },
            owner,
            modified: (!args.has("m")).then_some(member.modified),
            is_sparse: member.is_sparse,
        })
    }

    fn spell_time(&self, time: fs::Time) -> Vec<u8> {
        match (self.command.args.has("full-time"), time.nanoseconds) {
            (false, _) => self.clock.format(time, b"%F %R"),
            (true, 0) => self.clock.format(time, b"%F %T"),
            (true, _) => show(&self.clock.format(time, b"%F %T.%N")).trim_end_matches('0').into(),
        }
    }

    fn describe(&mut self, member: &Member, renamed: Option<&[u8]>) -> Result<Vec<u8>> {
        let displayed = |name| escaped(name, self.command.utf8, b"");
        let mut line = Vec::new();
        let shows_new = self.command.args.has("show-transformed-names");
        let content = member.content.clone();
        let content = if shows_new { self.relinked(content)? } else { content };
        let (letter, size, link) = match &content {
            Content::File(size) => ('-', size.to_string(), None),
            Content::Directory => ('d', "0".into(), None),
            Content::Symlink(text) => ('l', "0".into(), Some((" -> ", text))),
            Content::HardLink(original) => ('h', "0".into(), Some((" link to ", original))),
            Content::Special(kind, device) if is_device(*kind) => {
                let (major, minor) = fs::split_device(*device);
                (kind_letter(*kind), format!("{major},{minor}"), None)
            }
            Content::Special(kind, _) => (kind_letter(*kind), "0".into(), None),
        };
        if self.verbosity > 1 {
            let [user, group] = [&member.user, &member.group].map(|owner| {
                self.owner_name(owner)
                    .map_or(owner.id.to_string(), |name| show(&displayed(name)).into())
            });
            let used = user.len() + group.len() + 2;
            self.width = self.width.max(used + size.len());
            let width = self.width - used;
            let mode = permissions(member.mode);
            let time = self.spell_time(member.modified);
            write!(line, "{letter}{mode} {user}/{group} {size:>width$} {} ", show(&time))?;
        }
        match renamed.filter(|_| shows_new) {
            Some(name) => line.extend(
                displayed(name).into_iter().chain(member.name.ends_with(b"/").then_some(b'/')),
            ),
            None => line.extend(displayed(&member.name)),
        }
        if let Some((arrow, text)) = link.filter(|_| self.verbosity > 1) {
            line.extend([arrow.as_bytes(), &displayed(text)].concat());
        }
        line.push(b'\n');
        Ok(line)
    }
}
