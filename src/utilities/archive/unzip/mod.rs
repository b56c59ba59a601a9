//! `unzip`, with the messages and statuses of Info-ZIP's.

mod content;
mod directory;

#[cfg(fuzzing)]
pub use content::fuzz;

use super::extract::{Extractor, pour};
use super::member::{Attributes, Content, Existing, Maker};
use crate::shell::files::Open;
use crate::shell::pattern::{self, Pattern};
use crate::shell::utility::Stop;
use crate::sys::describe;
use crate::sys::fs::{self, Follow, Time};
use crate::utilities::fs::report::{Explain, failure, is};
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use directory::{Directory, Entry};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

const NO_PASSWORD: u8 = 5;
const NO_ARCHIVE: u8 = 9;
const NO_MATCH: u8 = 11;
const UNKNOWN_METHOD: u8 = 81;
/// The longest text of a symbolic link.
const MAX_LINK: u64 = 4096;

type Zip = BufReader<File>;

pub fn run(job: &mut Job<'_>) -> Result {
    let preset = job.shell.variable("UNZIP").or(job.shell.variable("UNZIPOPT")).unwrap_or_default();
    let preset = preset.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let words: Vec<_> = preset.chain(job.args.iter().copied()).collect();
    // All that follows `-x`, but for `-d`, is patterns to leave out.
    let split = words.iter().position(|word| *word == b"-x").unwrap_or(words.len());
    let mut args = Arguments::parse(&words[..split], "l t p q o n j d=")?;
    let excluded = Arguments::parse(&words[split..], "x d=")?;
    args.options.extend(&excluded.options);
    args.expect_operands(1, usize::MAX)?;
    if args.has("p") && args.has("t") {
        return Err(usage("-p and -t exclude each other"));
    }
    let (path, mut zip, Directory { entries, prefix, comment }) = open(job, args.operands[0])?;
    let is_empty = entries.is_empty();
    let quietness = args.values("q").count() + 2 * usize::from(args.has("p"));
    if quietness == 0 {
        job.out.line(&[b"Archive:  ", &path[..]].concat(), b'\n')?;
        for line in show(&comment).lines() {
            job.out.line(&visible(line.as_bytes(), 0), b'\n')?;
        }
    }
    if prefix > 0 {
        job.status = 1;
        job.note(format_args!("{prefix} extra bytes stand before the archive"))?;
    }
    let (mut members, unmatched) = select(entries, &args.operands[1..], &excluded.operands);
    job.trouble = 2;
    if args.last_of(&["l", "t", "p"]) != Some("l") {
        leave_out_unreadable(job, &mut members)?;
    }
    match args.last_of(&["l", "t", "p"]) {
        Some("l") => list(job, &members, quietness < 2)?,
        Some(option) => {
            read_through(job, &mut zip, &members, (option == "t").then_some((&path, quietness)))?
        }
        None => extract(job, &args, &mut zip, &members)?,
    }
    for pattern in &unmatched {
        job.note(format_args!("filename not matched: {}", show(pattern)))?;
    }
    if job.status == 0 && (members.is_empty() || !(unmatched.is_empty() || args.has("l"))) {
        job.status = if is_empty { 1 } else { NO_MATCH };
    }
    Ok(())
}

fn open(job: &Job<'_>, typed: &[u8]) -> Result<(Vec<u8>, Zip, Directory)> {
    let is_file =
        |path: &Vec<u8>| job.files.status(path, Follow::Yes).is_ok_and(|status| status.is_file());
    let path = [typed.to_vec(), [typed, b".zip"].concat()].into_iter().find(is_file);
    if path.is_none() && typed.iter().any(|byte| b"*?[".contains(byte)) {
        return Err(Stop::Unsupported("pattern for the archive's name".into()));
    }
    let path = path.unwrap_or(typed.to_vec());
    let opened = job.open_file(&path, Open::Read);
    let read = opened.and_then(|opened| {
        let mut zip = BufReader::with_capacity(32 << 10, opened.file);
        let directory = directory::read(&mut zip)?;
        Ok((zip, directory))
    });
    let (zip, directory) = read.map_err(|error| {
        Stop::Failed(NO_ARCHIVE, format!("cannot read '{}': {}", show(&path), describe(&error)))
    })?;
    Ok((path, zip, directory))
}

/// They are not left to the host's program, which could write outside the target.
fn leave_out_unreadable(job: &mut Job<'_>, members: &mut Vec<Entry>) -> Result {
    let is_unreadable = |member: &mut Entry| member.is_encrypted || !content::is_supported(member);
    for member in members.extract_if(.., is_unreadable) {
        let (status, why) = match member.is_encrypted {
            true => (NO_PASSWORD, "it is encrypted".into()),
            false => {
                (UNKNOWN_METHOD, format!("compression method {} is not supported", member.method))
            }
        };
        job.status = status;
        job.note(format_args!("skipping {}: {why}", show(&visible(&member.name, 0))))?;
    }
    Ok(())
}

fn modified(member: &Entry, clock: &Clock<'_>) -> Time {
    let bits = |shift: u32, width: u32| (member.dos_time >> shift & ((1 << width) - 1)) as i8;
    let local = || {
        let date = jiff::civil::Date::new(
            1980 + i16::from(bits(25, 7)),
            bits(21, 4).max(1),
            bits(16, 5).max(1),
        );
        let time = jiff::civil::Time::new(bits(11, 5), bits(5, 6), (bits(0, 5) * 2).min(59), 0);
        clock.local(date.ok()?.to_datetime(time.ok()?))
    };
    member.unix_time.map(Time::at).or_else(local).unwrap_or_default()
}

/// The members that are asked for, and the patterns that match none.
fn select<'p>(
    mut members: Vec<Entry>,
    wanted: &[&'p [u8]],
    excluded: &[&[u8]],
) -> (Vec<Entry>, Vec<&'p [u8]>) {
    let compile = |texts: &[&[u8]]| {
        texts.iter().map(|text| Pattern::new(text, pattern::Options::default())).collect::<Vec<_>>()
    };
    let keeps = compile(wanted);
    let drops = compile(excluded);
    let is_used = |pattern: &Pattern| members.iter().any(|member| pattern.matches(&member.name));
    let unmatched =
        wanted.iter().zip(&keeps).filter(|pair| !is_used(pair.1)).map(|pair| *pair.0).collect();
    let any = |patterns: &[Pattern], member: &Entry| {
        patterns.iter().any(|pattern| pattern.matches(&member.name))
    };
    members.retain(|member| (keeps.is_empty() || any(&keeps, member)) && !any(&drops, member));
    (members, unmatched)
}

/// Control characters as `^J`, so that a name cannot drive the terminal.
fn visible(name: &[u8], width: usize) -> Vec<u8> {
    let escape = |&byte: &u8| if byte < b' ' { vec![b'^', byte + b'@'] } else { vec![byte] };
    let mut text: Vec<_> = name.iter().flat_map(escape).collect();
    text.resize(text.len().max(width), b' ');
    text
}

fn list(job: &mut Job<'_>, members: &[Entry], is_framed: bool) -> Result {
    let clock = Clock::new(job, false);
    if is_framed {
        job.out.put(b"  Length      Date    Time    Name\n---------  ---------- -----   ----\n")?;
    }
    for member in members {
        write!(
            job.out,
            "{:9}  {}   ",
            member.size,
            show(&clock.format(modified(member, &clock), b"%F %R"))
        )?;
        job.out.line(&visible(&member.name, 0), b'\n')?;
    }
    if is_framed {
        let total = members.iter().fold(0u64, |total, member| total.saturating_add(member.size));
        let count = members.len();
        let gap = "";
        writeln!(
            job.out,
            "---------{gap:21}-------\n{total:9}{gap:21}{count} file{}",
            if count == 1 { "" } else { "s" }
        )?;
    }
    Ok(())
}

/// Prints the contents, or with `test`, the archive's path and the count of `-q`, only checks them.
fn read_through(
    job: &mut Job<'_>,
    zip: &mut Zip,
    members: &[Entry],
    test: Option<(&[u8], usize)>,
) -> Result {
    for member in members {
        let out: &mut dyn Write = if test.is_some() { &mut io::sink() } else { &mut job.out };
        let read = content::open(zip, member)
            .and_then(|mut data| pour(job.shell, &mut data, member.size, out));
        if job.attempt(&member.name, read)?.is_some() && matches!(test, Some((_, 0))) {
            job.out
                .put(&[b"    testing: ", &visible(&member.name, 22)[..], b"   OK\n"].concat())?;
        }
    }
    match test {
        Some((path, 0 | 1)) if job.status == 0 => {
            Ok(writeln!(job.out, "No errors detected in compressed data of {}.", show(path))?)
        }
        _ => Ok(()),
    }
}

fn extract(job: &mut Job<'_>, args: &Arguments<'_>, zip: &mut Zip, members: &[Entry]) -> Result {
    let target = args.value("d").unwrap_or(b".");
    let made = match job.files.make_directory(target, 0o777) {
        Err(error) if is(&error, fs::Errno::EXIST) => Ok(()),
        made => made.cannot("create the directory", target),
    };
    let maker = Maker { umask: job.files.umask.cleared(), existing: Existing::Replace };
    let opened = made.and_then(|()| Extractor::new(job, target, maker));
    let Some(mut extractor) = job.recover(opened)? else { return Ok(()) };
    let clock = Clock::new(job, false);
    let mut replaces = ["n", "o"].into_iter().find(|name| args.has(name)).map(|name| name == "o");
    for member in members {
        job.shell.check_signals()?;
        let is_directory = member.name.ends_with(b"/");
        let name = if args.has("j") { fs::base_name(&member.name) } else { &member.name };
        let is_wanted = match is_directory {
            true => !args.has("j") && !extractor.has(job, name),
            false => {
                replaces == Some(true)
                    || !extractor.has(job, name)
                    || ask(job, name, &mut replaces)?
            }
        };
        if is_wanted {
            let added = add(job, args, &mut extractor, zip, member, name, modified(member, &clock));
            job.recover(added)?;
        }
    }
    extractor.finish(job)
}

/// `always` holds the answer for all files, once there is one.
fn ask(job: &mut Job<'_>, name: &[u8], always: &mut Option<bool>) -> Result<bool> {
    if let Some(answer) = *always {
        return Ok(answer);
    }
    job.out.flush()?;
    write!(job.stderr, "replace {}? [y]es, [n]o, [A]ll, [N]one: ", show(&visible(name, 0)))?;
    let mut input = job.stdin()?;
    let answer = input.fill_buf()?.first().copied();
    input.skip_until(b'\n')?;
    if answer.is_none() {
        job.status = job.status.max(1);
        job.note("no answer, so no file is replaced; -o replaces them")?;
    }
    *always = matches!(answer, None | Some(b'A' | b'N')).then_some(answer == Some(b'A'));
    Ok(matches!(answer, Some(b'y' | b'Y' | b'A')))
}

fn add(
    job: &mut Job<'_>,
    args: &Arguments<'_>,
    extractor: &mut Extractor<'_>,
    zip: &mut Zip,
    member: &Entry,
    name: &[u8],
    modified: Time,
) -> Result {
    let mut data = content::open(zip, member).about(name)?;
    let shown =
        fs::join(args.value("d").unwrap_or_default(), name.strip_prefix(b"/").unwrap_or(name));
    let (content, usual_mode, line) = if name.ends_with(b"/") {
        (Content::Directory, 0o777, [b"   creating: ", &visible(&shown, 0)[..]].concat())
    } else if member.is_symlink() {
        if member.size > MAX_LINK {
            return Err(failure(format!("{}: the link is too long", show(name))));
        }
        let mut text = Vec::new();
        pour(job.shell, &mut data, member.size, &mut text).about(name)?;
        let line = [b"    linking: ", &visible(&shown, 22)[..], b"  -> ", &visible(&text, 0), b" "]
            .concat();
        (Content::Symlink(text), 0o777, line)
    } else {
        let action =
            if member.method == content::STORED { b" extracting: " } else { b"  inflating: " };
        let mode = if member.is_read_only { 0o444 } else { 0o666 };
        (Content::File(member.size), mode, [action, &visible(&shown, 22)[..], b"  "].concat())
    };
    if !args.has("q") {
        job.out.line(&line, b'\n')?;
    }
    let mode = member.mode.map_or_else(|| usual_mode & !job.files.umask.get(), |mode| mode & 0o777);
    extractor.add(
        job,
        name,
        content,
        Attributes { mode, owner: None, modified: Some(modified), is_sparse: false },
        &mut data,
    )
}
