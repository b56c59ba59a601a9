//! `tar`: its command line, where `-C` and `-T` count by their place among the names.

mod create;
mod format;
mod members;
mod pax;
mod read;
mod sparse;
mod stream;
mod transform;

#[cfg(fuzzing)]
pub use members::fuzz;

use super::compression::Format;
use crate::shell::pattern::{self, Pattern};
use crate::shell::utility::Stop;
use crate::sys::fs;
use crate::utilities::fs::describe::take_escape;
use crate::utilities::fs::report::Explain;
use crate::utilities::options::{Arguments, show, usage};
use crate::utilities::{Job, Result};
use std::io::BufRead;
use transform::Transforms;

const SYNTAX: &str = "+ c|create x|extract|get t|list f|file= C|directory= v|verbose z|gzip|gunzip|ungzip \
    a|auto-compress O|to-stdout p|preserve-permissions|same-permissions no-same-permissions m|touch \
    k|keep-old-files skip-old-files overwrite o no-same-owner same-owner numeric-owner h|dereference \
    T|files-from= null X|exclude-from= exclude= strip-components= wildcards no-recursion \
    exclude-vcs warning= one-file-system owner= group= mtime= sort= H|format= recursion no-wildcards \
    j|bzip2 J|xz zstd lzma lzip i|ignore-zeros transform|xform= show-transformed-names \
    no-xattrs no-acls no-selinux force-local full-time mode= S|sparse P|absolute-names \
    I|use-compress-program=";

/// What `--exclude-vcs` leaves out.
const VERSION_CONTROL: &str = "CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes \
    .gitmodules .arch-ids {arch} =RELEASE-ID =meta-update =update .bzr .bzrignore .bzrtags .hg \
    .hgignore .hgtags _darcs";

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

const COMPRESSIONS: [&str; 6] = ["z", "j", "J", "zstd", "lzma", "lzip"];

/// These apply to the names after them.
const POSITIONAL: [&str; 8] =
    ["C", "X", "exclude", "exclude-vcs", "recursion", "no-recursion", "wildcards", "no-wildcards"];

/// The keywords of `--warning`. Of most, we never give the warning.
const WARNINGS: &str = "all none alone-zero-block file-changed file-ignored file-removed file-shrank \
    ignore-archive timestamp unknown-keyword";

/// The letters that take a value in the old style, with those that we lack.
const VALUED: &[u8] = b"bCfFgHIKLNTVX";

struct Command<'a> {
    args: Arguments<'a>,
    archive: &'a [u8],
    names: Vec<Name>,
    /// Where the last `-C` leads.
    directory: Vec<u8>,
    exclusions: Vec<Pattern>,
    transforms: Transforms,
    utf8: bool,
}

/// A file or a member, with what the options before it say.
#[derive(Clone, Default)]
struct Name {
    text: Vec<u8>,
    directory: Vec<u8>,
    recurses: bool,
    is_pattern: bool,
    /// How many exclusions stand before it.
    exclusions: usize,
}

pub fn run(job: &mut Job<'_>) -> Result {
    job.syntax.set(SYNTAX);
    let spelled = modern_words(job.args);
    let words: Vec<_> = spelled.iter().map(Vec::as_slice).collect();
    let mut args = Arguments::parse_in_order(&words, SYNTAX, "")?;
    for option in args.options.iter_mut().filter(|option| option.0 == "I") {
        option.0 = option_for_compressor(option.1)?;
    }
    let archive = args.value("f").or(job.shell.variable("TAPE")).unwrap_or(b"-");
    if job.shell.variable("TAR_OPTIONS").is_some() {
        return Err(Stop::Unsupported("variable TAR_OPTIONS".into()));
    }
    if let Some(option) = args.last_of(&["h", "P"]).filter(|_| args.has("x")) {
        return Err(Stop::Unsupported(format!("option -{option} with -x")));
    }
    check_options(&args)?;
    let utf8 = job.is_utf8()?;
    let mut command = Command {
        transforms: Transforms::parse(args.values("transform"), utf8)?,
        args,
        archive,
        names: Vec::new(),
        directory: Vec::new(),
        exclusions: Vec::new(),
        utf8,
    };
    let done = match ["c", "x", "t"].map(|name| command.args.has(name)) {
        [true, false, false] => create::run(job, &mut command),
        [false, true, false] | [false, false, true] => read::run(job, &mut command),
        _ => return Err(usage("choose one of -c, -x and -t")),
    };
    job.recover(done).map(drop)
}

fn option_for_compressor(program: &[u8]) -> Result<&'static str> {
    Ok(match program {
        b"gzip" | b"pigz" => "z",
        b"bzip2" => "j",
        b"xz" => "J",
        b"zstd" => "zstd",
        _ => return Err(Stop::Unsupported(format!("option -I {}", show(program)))),
    })
}

fn check_options(args: &Arguments<'_>) -> Result {
    let last_name = args.options.iter().rposition(|option| matches!(option.0, "" | "T"));
    let trailing =
        last_name.filter(|_| args.has("c")).map_or(&[][..], |last| &args.options[last..]);
    if let Some((name, _)) = trailing.iter().find(|option| POSITIONAL.contains(&option.0)) {
        let dashes = if name.len() > 1 { "--" } else { "-" };
        return Err(usage(format!(
            "{dashes}{name} has no effect after the last name; put it first"
        )));
    }
    for rivals in [&COMPRESSIONS[..], &["k", "skip-old-files", "overwrite"]] {
        if rivals.iter().filter(|name| args.has(name)).count() > 1 {
            return Err(usage(format!("the options {} exclude each other", rivals.join(", "))));
        }
    }
    let is_known = |word: &[u8]| {
        let keyword = word.strip_prefix(b"no-").unwrap_or(word);
        WARNINGS.split(' ').any(|known| known.as_bytes() == keyword)
    };
    match args.values("warning").find(|word| !is_known(word)) {
        Some(word) => Err(Stop::Unsupported(format!("warning '{}'", show(word)))),
        None => Ok(()),
    }
}

/// Turns `tar czf a` into `tar -c -z -f a`.
fn modern_words(mut words: &[&[u8]]) -> Vec<Vec<u8>> {
    let mut modern = Vec::new();
    if words.first().is_some_and(|first| !first.starts_with(b"-")) {
        for letter in words.split_off_first().copied().unwrap_or_default() {
            modern.push(vec![b'-', *letter]);
            if VALUED.contains(letter) {
                modern.extend(words.split_off_first().map(|value| value.to_vec()));
            }
        }
    }
    modern.extend(words.iter().map(|word| word.to_vec()));
    modern
}

impl Command<'_> {
    /// Reads the names and exclusions. Lists may come from standard input, so this comes after
    /// all that could hand the call over.
    fn gather(&mut self, job: &Job<'_>) -> Result {
        let args = &self.args;
        let mut next = Name { recurses: true, ..Name::default() };
        let mut excludes_literally = false;
        let mut names = Vec::new();
        let mut exclusions = Vec::new();
        for &(option, value) in &args.options {
            let exclusion = |text: &[u8]| match excludes_literally {
                true => self.pattern(&escape_wildcards(text)),
                false => self.pattern(text),
            };
            match option {
                "C" if value.is_empty() => return Err(usage("-C names no directory")),
                "C" => {
                    next.directory =
                        fs::join(&next.directory, &job.files.expand(value).about(value)?)
                }
                "recursion" | "no-recursion" => next.recurses = option == "recursion",
                "wildcards" | "no-wildcards" => {
                    next.is_pattern = option == "wildcards";
                    excludes_literally = !next.is_pattern;
                }
                "" => names.push(Name { text: unquoted(value), ..next.clone() }),
                "T" => {
                    let listed = read_names(job, value, args.has("null"))?;
                    names.extend(listed.into_iter().map(|text| Name { text, ..next.clone() }));
                }
                "X" => {
                    let lines = read_list(job, value, b'\n')?;
                    exclusions.extend(lines.iter().map(|line| exclusion(line.trim_ascii_end())));
                }
                "exclude" => exclusions.push(exclusion(value)),
                "exclude-vcs" => {
                    exclusions.extend(
                        VERSION_CONTROL.split(' ').map(|name| self.pattern(name.as_bytes())),
                    );
                }
                _ => {}
            }
            next.exclusions = exclusions.len();
        }
        self.names = names;
        self.exclusions = exclusions;
        self.directory = next.directory;
        Ok(())
    }

    /// The compression that an option names.
    fn compression(&self) -> Option<Format> {
        Some(match self.args.last_of(&COMPRESSIONS)? {
            "z" => Format::Gzip,
            "j" => Format::Bzip2,
            "J" => Format::Xz,
            "zstd" => Format::Zstd,
            "lzma" => Format::Lzma,
            _ => Format::Lzip,
        })
    }

    /// Whether `--warning` leaves the message of this keyword on.
    fn warns_of(&self, keyword: &str) -> bool {
        let verdicts = self.args.values("warning").filter_map(|word| match word {
            b"all" => Some(true),
            b"none" => Some(false),
            _ if word == keyword.as_bytes() => Some(true),
            _ => (word.strip_prefix(b"no-") == Some(keyword.as_bytes())).then_some(false),
        });
        verdicts.last().unwrap_or(true)
    }

    fn pattern(&self, text: &[u8]) -> Pattern {
        Pattern::new(text, pattern::Options { utf8: self.utf8, ..Default::default() })
    }
}

fn read_list(job: &Job<'_>, path: &[u8], end: u8) -> Result<Vec<Vec<u8>>> {
    let lines =
        job.open(path).and_then(|list| list.split(end).collect::<std::io::Result<Vec<_>>>());
    let mut lines = lines.cannot("read", path)?;
    if let Some(first) = lines.first_mut().filter(|first| first.starts_with(BYTE_ORDER_MARK)) {
        first.drain(..BYTE_ORDER_MARK.len());
    }
    lines.retain(|line| !line.is_empty());
    Ok(lines)
}

fn read_names(job: &Job<'_>, path: &[u8], is_verbatim: bool) -> Result<Vec<Vec<u8>>> {
    let names = read_list(job, path, if is_verbatim { 0 } else { b'\n' })?;
    match names.iter().find(|name| !is_verbatim && name.starts_with(b"-")) {
        Some(option) => {
            Err(usage(format!("the option '{}' in a list is not supported", show(option))))
        }
        None if is_verbatim => Ok(names),
        None => Ok(names.iter().map(|name| unquoted(name)).collect()),
    }
}

/// A name may have C's escapes, with which a listing prints it.
fn unquoted(mut rest: &[u8]) -> Vec<u8> {
    let mut name = Vec::with_capacity(rest.len());
    while let Some(&byte) = rest.split_off_first() {
        name.push(if byte == b'\\' { take_escape(&mut rest).unwrap_or(byte) } else { byte });
    }
    name
}

fn escape_wildcards(text: &[u8]) -> Vec<u8> {
    let escaped = |&byte: &u8| br"*?[\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    text.iter().flat_map(escaped).collect()
}

/// An exclusion matches any run of whole segments.
fn excludes(exclusions: &[Pattern], name: &[u8]) -> bool {
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'/', name).map(|slash| slash + 1));
    let mut runs = starts.flat_map(|start| leading_parts(&name[start..]));
    !exclusions.is_empty() && runs.any(|run| exclusions.iter().any(|pattern| pattern.matches(run)))
}

/// `a`, `a/b` and `a/b/c` of `a/b/c`.
fn leading_parts(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', name).map(|slash| &name[..slash]).chain([name])
}
