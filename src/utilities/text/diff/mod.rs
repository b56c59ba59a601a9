//! `diff`: its options, and the pairing of files in two directories.

mod changes;
mod files;
mod format;

use crate::shell::pattern::{self, Pattern};
use crate::shell::utility::Stop;
use crate::sys::fs::{self, Errno, Follow, Status};
use crate::utilities::fs::describe::{kind_name, quoted_if_needed};
use crate::utilities::fs::report::{Explain, failure, is};
use crate::utilities::options::{Arguments, invalid, number, show, usage};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use changes::{Likeness, Spaces};
use format::Format;
use std::collections::BTreeSet;

const SYNTAX: &str = "q|brief s|report-identical-files normal u U= unified=? c C= context=? \
    r|recursive N|new-file a|text i|ignore-case w|ignore-all-space b|ignore-space-change \
    Z|ignore-trailing-space B|ignore-blank-lines strip-trailing-cr d|minimal x|exclude= \
    X|exclude-from= L|label= no-dereference color=?";

/// Each level of directories takes a part of the stack.
const MAX_DEPTH: usize = 200;

struct Comparer<'a> {
    args: Arguments<'a>,
    format: Format,
    likeness: Likeness,
    follow: Follow,
    exclusions: Vec<Pattern>,
    clock: Clock<'a>,
    /// The command as it is shown above each pair of files from two directories.
    command: Vec<u8>,
    /// The directories that are being compared, outermost first.
    above: Vec<[Option<(u64, u64)>; 2]>,
    differs: bool,
}

/// One of two files. Under `-N`, one without a status stands for an empty one.
struct Side {
    path: Vec<u8>,
    status: Option<Status>,
    is_stdin: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let mut comparer = Comparer::new(job)?;
    let compared = comparer.compare_operands(job);
    job.recover(compared)?;
    job.status = job.status.max(comparer.differs.into());
    Ok(())
}

fn format(args: &Arguments<'_>) -> Result<Format> {
    const UNIFIED: [&str; 3] = ["u", "U", "unified"];
    const CONTEXT: [&str; 3] = ["c", "C", "context"];
    let lines = |names: [&str; 3]| {
        let typed = args.options.iter().filter(|option| names.contains(&option.0));
        let counts = typed.map(|&(name, word)| match word {
            b"" if name != names[1] => Ok(3),
            _ => number::<u32>(word).ok_or_else(|| invalid("context length", word)),
        });
        counts.collect::<Result<Vec<_>>>().map(|counts| counts.into_iter().max())
    };
    match (args.has("normal"), lines(UNIFIED)?, lines(CONTEXT)?) {
        (_, None, None) => Ok(Format::Normal),
        (false, Some(lines), None) => Ok(Format::Unified(lines as usize)),
        (false, None, Some(lines)) => Ok(Format::Context(lines as usize)),
        _ => Err(usage("conflicting output styles")),
    }
}

impl<'a> Comparer<'a> {
    fn new(job: &Job<'a>) -> Result<Self> {
        let args = job.parse(SYNTAX)?;
        args.expect_operands(2, 2)?;
        let is_terminal = || job.out.descriptor().is_some_and(crate::sys::terminal::is_terminal);
        match args.value("color") {
            None | Some(b"never") => {}
            Some(b"" | b"auto") if !is_terminal() => {}
            Some(_) => return Err(Stop::Unsupported("option --color".into())),
        }
        if args.values("L").count() > 2 {
            return Err(usage("too many labels"));
        }
        let spaces =
            [("w", Spaces::None), ("b", Spaces::NotTheirAmount), ("Z", Spaces::NotTrailing)];
        let likeness = Likeness {
            spaces: spaces.iter().find(|way| args.has(way.0)).map_or(Spaces::All, |way| way.1),
            ignores_case: args.has("i"),
            ignores_blank_lines: args.has("B"),
            is_minimal: args.has("d"),
        };
        let is_operand = |word: &[u8]| args.operands.iter().any(|it| std::ptr::eq(*it, word));
        let options = job.args.iter().filter(|word| !is_operand(word));
        let words = std::iter::once(b"diff".to_vec()).chain(options.map(|it| quoted_if_needed(it)));
        Ok(Self {
            format: format(&args)?,
            likeness,
            follow: if args.has("no-dereference") { Follow::No } else { Follow::Yes },
            exclusions: exclusions(job, &args)?,
            clock: Clock::new(job, false),
            command: words.collect::<Vec<_>>().join(&b' '),
            above: Vec::new(),
            differs: false,
            args,
        })
    }

    fn side(&self, job: &Job<'_>, path: Vec<u8>) -> Result<Side> {
        let status = match job.status_of(&path, self.follow) {
            Err(error) if self.args.has("N") && is(&error, Errno::NOENT) => None,
            status => Some(status.about(&path)?),
        };
        Ok(Side { path, status, is_stdin: false })
    }

    fn compare_operands(&mut self, job: &mut Job<'_>) -> Result {
        let operand = |path: &[u8]| match path {
            b"-" => Ok(Side { path: path.into(), status: None, is_stdin: true }),
            _ => self.side(job, path.into()),
        };
        let mut sides = [operand(self.args.operands[0])?, operand(self.args.operands[1])?];
        if sides.iter().all(Side::is_absent) {
            return Err(Errno::NOENT.into()).about(&sides[0].path);
        }
        for (directory, file) in [(0, 1), (1, 0)] {
            if sides[directory].is_directory() && sides[file].is_stdin {
                return Err(failure("cannot compare '-' to a directory"));
            } else if sides[directory].is_directory()
                && sides[file].status.is_some_and(|status| !status.is_directory())
            {
                let path = fs::join(&sides[directory].path, fs::base_name(&sides[file].path));
                sides[directory] = self.side(job, path)?;
                break;
            }
        }
        if sides.iter().any(Side::is_directory) {
            job.require_c_locale("LC_COLLATE")?;
        }
        self.compare(job, &sides)
    }

    fn compare(&mut self, job: &mut Job<'_>, sides: &[Side; 2]) -> Result {
        let [one, other] = sides;
        let is_inside = !self.above.is_empty();
        let both = |test: fn(&Status) -> bool| sides.iter().flat_map(|side| &side.status).all(test);
        if sides.iter().any(Side::is_directory) && both(Status::is_directory) {
            if is_inside && !self.args.has("r") {
                return say(job, &[b"Common subdirectories: ", &one.path, b" and ", &other.path]);
            }
            return self.compare_directories(job, sides);
        }
        let has_link = !both(|status| !status.is_symlink());
        let has_directory = sides.iter().any(Side::is_directory);
        if !(has_link || has_directory || is_inside && !both(Status::is_file)) {
            return self.compare_files(job, sides);
        }
        let status = |side: &Side| match side.is_stdin {
            true => job.files.status(b"/dev/stdin", Follow::Yes).about(b"-").map(Some),
            false => Ok(side.status),
        };
        let (Some(old), Some(new)) = (status(one)?, status(other)?) else {
            let path = &sides[usize::from(one.is_absent())].path;
            self.differs = true;
            let directory = fs::trim_slashes(fs::parent(path));
            return say(job, &[b"Only in ", directory, b": ", fs::base_name(path)]);
        };
        if old.is_symlink() && new.is_symlink() {
            let [old, new] = sides.each_ref().map(|side| {
                let place = job.files.locate(&side.path, Follow::No);
                place.and_then(|place| place.read_link()).about(&side.path)
            });
            let are_same = old? == new?;
            return self.conclude(job, b"Symbolic links ", sides, are_same);
        }
        self.differs = true;
        let [old, new] = [old, new].map(|status| kind_name(&status).as_bytes());
        say(
            job,
            &[b"File ", &one.path, b" is a ", old, b" while file ", &other.path, b" is a ", new],
        )
    }

    /// Tells in one line whether they differ.
    fn conclude(
        &mut self,
        job: &mut Job<'_>,
        kind: &[u8],
        sides: &[Side; 2],
        are_same: bool,
    ) -> Result {
        let [one, other] =
            [0, 1].map(|at| self.args.values("L").nth(at).unwrap_or(&sides[at].path));
        self.differs |= !are_same;
        match are_same {
            false => say(job, &[kind, one, b" and ", other, b" differ"]),
            true if self.args.has("s") => {
                say(job, &[b"Files ", one, b" and ", other, b" are identical"])
            }
            true => Ok(()),
        }
    }

    fn compare_directories(&mut self, job: &mut Job<'_>, sides: &[Side; 2]) -> Result {
        let identities = sides.each_ref().map(|side| side.status.map(|status| status.identity()));
        let recurs = |at: usize| self.above.iter().any(|outer| outer[at] == identities[at]);
        if (0..2).all(|at| identities[at].is_none() || recurs(at)) {
            return Err(failure(format!("{}: recursive directory loop", show(&sides[0].path))));
        } else if self.above.len() >= MAX_DEPTH {
            return Err(failure(format!("directories exceed the limit of {MAX_DEPTH} levels")));
        }
        let listings = [self.list(job, &sides[0])?, self.list(job, &sides[1])?];
        self.above.push(identities);
        for name in listings[0].union(&listings[1]) {
            job.shell.check_signals()?;
            let lacking = listings.iter().position(|listing| !listing.contains(name));
            if let Some(at) = lacking.filter(|_| !self.args.has("N")) {
                self.differs = true;
                say(job, &[b"Only in ", &sides[1 - at].path, b": ", name])?;
                continue;
            }
            let [one, other] = [0, 1].map(|at| {
                let path = fs::join(&sides[at].path, name);
                let status = (lacking != Some(at)).then(|| job.files.status(&path, self.follow));
                Ok(Side { status: status.transpose().about(&path)?, path, is_stdin: false })
            });
            let compared = one.and_then(|one| self.compare(job, &[one, other?]));
            job.recover(compared)?;
        }
        self.above.pop();
        Ok(())
    }

    fn list(&self, job: &Job<'_>, side: &Side) -> Result<BTreeSet<Vec<u8>>> {
        if side.is_absent() {
            return Ok(BTreeSet::new());
        }
        let entries = job.files.read_directory(&side.path).about(&side.path)?;
        let is_kept = |name: &Vec<u8>| !self.exclusions.iter().any(|pattern| pattern.matches(name));
        Ok(entries.into_iter().map(|entry| entry.name).filter(is_kept).collect())
    }
}

impl Side {
    fn is_absent(&self) -> bool {
        self.status.is_none() && !self.is_stdin
    }

    fn is_directory(&self) -> bool {
        self.status.is_some_and(|status| status.is_directory())
    }
}

fn exclusions(job: &Job<'_>, args: &Arguments<'_>) -> Result<Vec<Pattern>> {
    let lists = args.values("X").map(|path| job.read_whole(path)).collect::<Result<Vec<_>>>()?;
    let listed = lists.iter().flat_map(|list| {
        let list = list.strip_prefix("\u{feff}".as_bytes()).unwrap_or(list);
        list.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end)
    });
    let options = pattern::Options { utf8: job.is_utf8()?, ..Default::default() };
    let typed = args.values("x").map(|text| Pattern::new(text, options));
    Ok(typed.chain(listed.map(|text| Pattern::new(text, options))).collect())
}

fn say(job: &mut Job<'_>, parts: &[&[u8]]) -> Result {
    Ok(job.out.line(&parts.concat(), b'\n')?)
}
