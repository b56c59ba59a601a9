//! `grep`, `egrep` and `fgrep`.
//!
//! Any thread selects the lines of a block (`select`); the utility's own thread prints them
//! (`report`). `search` goes through the operands and their trees.

mod report;
mod search;
mod select;

use crate::shell::pattern::{self, Pattern};
use crate::shell::utility::Stop;
use crate::utilities::input::lines;
use crate::utilities::options::{Arguments, invalid, number, usage};
use crate::utilities::regex::{Flags, Regex};
use crate::utilities::{Job, Result};

const SYNTAX: &str = "q|quiet|silent v|invert-match E|extended-regexp F|fixed-strings \
    i|y|ignore-case c|count o|only-matching n|line-number e|regexp= w|word-regexp x|line-regexp \
    l|files-with-matches L|files-without-match r|recursive R|dereference-recursive s|no-messages \
    h|no-filename H|with-filename m|max-count= f|file= A|after-context= B|before-context= \
    C|context= # G|basic-regexp b|byte-offset a|text I z|null-data Z|null U|binary \
    d|directories= binary-files= no-ignore-case label= include= exclude= exclude-dir= \
    exclude-from= color|colour=? line-buffered group-separator= no-group-separator";

/// What is printed for a file.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Lines,
    Count,
    NameIfAny,
    NameIfNone,
    Quiet,
}

#[derive(Clone, Copy, PartialEq)]
enum Binary {
    Announce,
    AsText,
    Skip,
}

#[derive(Clone, Copy, PartialEq)]
enum Directories {
    Read,
    Skip,
    Recurse,
    RecurseThroughLinks,
}

struct Settings<'a> {
    mode: Mode,
    inverts: bool,
    only_matching: bool,
    /// Unless it is set, it goes by the number of files.
    shows_names: Option<bool>,
    shows_numbers: bool,
    shows_offsets: bool,
    ends_names_with_nul: bool,
    has_color: bool,
    hides_errors: bool,
    before: usize,
    after: usize,
    /// What stands between groups of lines, where context is asked for.
    separator: Option<&'a [u8]>,
    most: u64,
    binary: Binary,
    directories: Directories,
    label: &'a [u8],
    /// Globs, each with whether it includes.
    file_rules: Vec<(Pattern, bool)>,
    excluded_directories: Vec<Pattern>,
    utf8: bool,
    end: u8,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let mut args = job.parse(SYNTAX)?;
    let mut settings = Settings::new(job, &args)?;
    let regex = compile(job, &mut args, settings.utf8)?;
    settings.read_globs(job, &args)?;
    if settings.most == 0 && settings.mode != Mode::NameIfNone {
        job.status = 1;
        return Ok(());
    }
    let has_selected = search::run(job, &settings, &regex, &args.operands)?;
    if job.status == 0 || has_selected && settings.mode == Mode::Quiet {
        job.status = u8::from(!has_selected);
    }
    Ok(())
}

fn compile(job: &Job<'_>, args: &mut Arguments<'_>, utf8: bool) -> Result<Regex> {
    let files = args.values("f").map(|path| job.read_whole(path)).collect::<Result<Vec<_>>>()?;
    let operand = match args.has("e") || args.has("f") {
        true => None,
        false if args.operands.is_empty() => return Err(usage("missing pattern")),
        false => Some(args.operands.remove(0)),
    };
    let typed = args.values("e").chain(operand).flat_map(|text| text.split(|&byte| byte == b'\n'));
    let patterns: Vec<_> = typed.chain(files.iter().flat_map(|text| lines(text, b'\n'))).collect();
    let extended = args.has("E") || job.name == b"egrep";
    let fixed = args.has("F") || job.name == b"fgrep";
    if u8::from(extended) + u8::from(fixed) + u8::from(args.has("G")) > 1 {
        return Err(usage("conflicting matchers specified"));
    }
    let ignore_case = args.last_of(&["i", "no-ignore-case"]) == Some("i");
    let whole = args.has("x");
    let words = args.has("w");
    Regex::any_of(
        &patterns,
        Flags { extended, fixed, ignore_case, utf8, whole, words, ..Flags::default() },
    )
    .map_err(usage)
}

impl<'a> Settings<'a> {
    fn new(job: &Job<'_>, args: &Arguments<'a>) -> Result<Self> {
        let context = |name| {
            args.size(name, "context length argument").map(|size| size.map(|size| size as usize))
        };
        let both = context(args.last_of(&["C", "#"]).unwrap_or("C"))?;
        let before = context("B")?.or(both);
        let after = context("A")?.or(both);
        let separator = match args.last_of(&["group-separator", "no-group-separator"]) {
            Some("no-group-separator") => None,
            _ => before.or(after).map(|_| args.value("group-separator").unwrap_or(b"--")),
        };
        let most = args
            .value("m")
            .map(|typed| number::<i128>(typed).ok_or_else(|| invalid("max count", typed)));
        Ok(Self {
            mode: match args.last_of(&["l", "L"]) {
                _ if args.has("q") => Mode::Quiet,
                Some("l") => Mode::NameIfAny,
                Some(_) => Mode::NameIfNone,
                None if args.has("c") => Mode::Count,
                None => Mode::Lines,
            },
            inverts: args.has("v"),
            only_matching: args.has("o"),
            shows_names: args.last_of(&["H", "h"]).map(|option| option == "H"),
            shows_numbers: args.has("n"),
            shows_offsets: args.has("b"),
            ends_names_with_nul: args.has("Z"),
            has_color: has_color(job, args.value("color"))?,
            hides_errors: args.has("s"),
            before: before.unwrap_or(0),
            after: after.unwrap_or(0),
            separator,
            most: most.transpose()?.and_then(|most| most.try_into().ok()).unwrap_or(u64::MAX),
            binary: match (
                args.last_of(&["a", "I", "binary-files"]),
                args.value("binary-files").unwrap_or_default(),
            ) {
                (Some("a"), _) | (Some("binary-files"), b"text") => Binary::AsText,
                (Some("I"), _) | (_, b"without-match") => Binary::Skip,
                (None, _) | (_, b"binary") => Binary::Announce,
                (_, other) => return Err(invalid("binary-files type", other)),
            },
            directories: match (args.last_of(&["r", "R", "d"]), args.value("d").unwrap_or_default())
            {
                (None, _) | (Some("d"), b"read") => Directories::Read,
                (Some("d"), b"skip") => Directories::Skip,
                (Some("d"), other) if other != b"recurse" => {
                    return Err(invalid("argument for --directories", other));
                }
                _ if args.has("R") => Directories::RecurseThroughLinks,
                _ => Directories::Recurse,
            },
            label: args.value("label").unwrap_or(b"(standard input)"),
            file_rules: Vec::new(),
            excluded_directories: Vec::new(),
            utf8: job.is_utf8()?,
            end: args.line_end(),
        })
    }

    fn read_globs(&mut self, job: &Job<'_>, args: &Arguments<'_>) -> Result {
        let options = pattern::Options { utf8: self.utf8, ..Default::default() };
        let glob = |text: &[u8]| Pattern::new(text, options);
        for &(name, value) in &args.options {
            match name {
                "include" | "exclude" => self.file_rules.push((glob(value), name == "include")),
                "exclude-from" => self
                    .file_rules
                    .extend(lines(&job.read_whole(value)?, b'\n').map(|line| (glob(line), false))),
                "exclude-dir" => {
                    self.excluded_directories.push(glob(crate::sys::fs::trim_slashes(value)))
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn has_color(job: &Job<'_>, when: Option<&[u8]>) -> Result<bool> {
    let has_color = match when {
        None | Some(b"never" | b"no" | b"none") => false,
        Some(b"always" | b"yes" | b"force") => true,
        Some(b"" | b"auto" | b"tty" | b"if-tty") => {
            job.shell.variable("TERM").is_some_and(|name| name != b"dumb")
                && job.out.descriptor().is_some_and(crate::sys::terminal::is_terminal)
        }
        Some(other) => return Err(invalid("argument for --color", other)),
    };
    match ["GREP_COLORS", "GREP_COLOR"]
        .into_iter()
        .find(|name| has_color && job.shell.variable(name).is_some())
    {
        Some(name) => Err(Stop::Unsupported(format!("variable {name}"))),
        None => Ok(has_color),
    }
}
