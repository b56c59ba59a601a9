//! Reads the command line of `find`, whose operators and primaries no option parser knows.

use super::test::{Test, which_time};
use super::{Command, Expression, Settings, printf};
use crate::shell::files::ModeChange;
use crate::shell::pattern::{self, Pattern};
use crate::shell::utility::Stop;
use crate::sys::fs::{Access, Kind, Status, Time};
use crate::sys::users::Accounts;
use crate::utilities::fs::report::Explain;
use crate::utilities::fs::walk::{Links, Node, Walk};
use crate::utilities::options::{number, show, usage};
use crate::utilities::regex::{self, Regex};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use std::cmp::Ordering;

const MAX_NESTING: usize = 100;

type Words<'a> = &'a [&'a [u8]];

struct Parser<'p, 'a> {
    job: &'p Job<'a>,
    words: Words<'a>,
    settings: Settings<'a>,
    regex_type: &'a [u8],
    has_action: bool,
    nesting: usize,
}

/// The starting points, and what to do beneath them.
pub fn command_line<'a>(job: &Job<'a>) -> Result<(Words<'a>, Settings<'a>, Expression)> {
    let mut words = job.args;
    let mut walk = Walk::default();
    while let [option @ (b"-H" | b"-L" | b"-P" | b"--"), rest @ ..] = words {
        words = rest;
        walk.links = match option[1] {
            b'H' => Links::Operands,
            b'L' => Links::Always,
            b'P' => Links::Never,
            _ => break,
        };
    }
    let count =
        words.iter().take_while(|word| !matches!(**word, [b'-', _, ..] | b"(" | b"!")).count();
    let (starts, words) = words.split_at(count);
    let settings = Settings {
        files: job.files,
        walk,
        min_depth: 0,
        max_depth: usize::MAX,
        contents_first: false,
        is_ordered: false,
        needs_status: false,
        commands: Vec::new(),
        users: Accounts::users(),
        groups: Accounts::groups(),
        clock: Clock::new(job, false),
    };
    let mut parser =
        Parser { job, words, settings, regex_type: b"emacs", has_action: false, nesting: 0 };
    let mut parts = if words.is_empty() { Vec::new() } else { vec![parser.list()?] };
    if !parser.words.is_empty() {
        return Err(usage("too many ')'"));
    }
    if !parser.has_action {
        parts.push(Expression::Print(b"\n"));
    }
    Ok((if starts.is_empty() { &[b"."] } else { starts }, parser.settings, Expression::All(parts)))
}

fn group(mut parts: Vec<Expression>, make: fn(Vec<Expression>) -> Expression) -> Expression {
    if parts.len() == 1 { parts.remove(0) } else { make(parts) }
}

impl<'a> Parser<'_, 'a> {
    fn skip(&mut self, spellings: &[&str]) -> bool {
        let is_next =
            spellings.iter().any(|spelling| self.words.first() == Some(&spelling.as_bytes()));
        is_next && self.words.split_off_first().is_some()
    }

    fn list(&mut self) -> Result<Expression> {
        let mut parts = vec![self.alternatives()?];
        while self.skip(&[","]) {
            parts.push(self.alternatives()?);
        }
        Ok(group(parts, Expression::Each))
    }

    fn alternatives(&mut self) -> Result<Expression> {
        let mut parts = vec![self.conjunction()?];
        while self.skip(&["-o", "-or"]) {
            parts.push(self.conjunction()?);
        }
        Ok(group(parts, Expression::Any))
    }

    fn conjunction(&mut self) -> Result<Expression> {
        let mut parts = vec![self.term()?];
        while !matches!(self.words, [] | [b")" | b"," | b"-o" | b"-or", ..]) {
            self.skip(&["-a", "-and"]);
            parts.push(self.term()?);
        }
        Ok(group(parts, Expression::All))
    }

    fn term(&mut self) -> Result<Expression> {
        self.nesting += 1;
        let term = match self.words.split_off_first().copied() {
            _ if self.nesting > MAX_NESTING => {
                return Err(usage(format!(
                    "the expression is nested beyond the limit of {MAX_NESTING}"
                )));
            }
            Some(b"!" | b"-not") => Expression::Not(self.term()?.into()),
            Some(b"(") => {
                let inner = self.list()?;
                self.skip(&[")"]).then_some(inner).ok_or_else(|| usage("missing ')'"))?
            }
            None | Some(b")" | b"," | b"-o" | b"-or" | b"-a" | b"-and") => {
                return Err(usage("expected an expression"));
            }
            Some([b'-', name @ ..]) => self.primary(&show(name))?,
            Some(word) => {
                return Err(usage(format!("paths must precede expression: '{}'", show(word))));
            }
        };
        self.nesting -= 1;
        Ok(term)
    }

    fn argument(&mut self, name: &str) -> Result<&'a [u8]> {
        self.words
            .split_off_first()
            .copied()
            .ok_or_else(|| usage(format!("missing argument to -{name}")))
    }

    /// The next word as `read` understands it.
    fn value<T>(&mut self, name: &str, read: impl FnOnce(&'a [u8]) -> Option<T>) -> Result<T> {
        let word = self.argument(name)?;
        read(word).ok_or_else(|| usage(format!("invalid argument '{}' to -{name}", show(word))))
    }

    fn primary(&mut self, name: &str) -> Result<Expression> {
        self.has_action |=
            matches!(name, "print" | "print0" | "printf" | "delete" | "exec" | "execdir" | "ok");
        self.settings.is_ordered |= matches!(name, "quit" | "exec" | "execdir" | "ok");
        self.settings.contents_first |= matches!(name, "delete" | "depth" | "d");
        self.settings.needs_status |= name == "printf";
        self.settings.walk.removes |= name == "delete";
        match name {
            "print" => return Ok(Expression::Print(b"\n")),
            "print0" => return Ok(Expression::Print(b"\0")),
            "printf" => {
                let format = printf::parse(self.argument(name)?)?;
                if format.iter().any(|piece| matches!(piece, printf::Piece::Field(_, b'u' | b'g')))
                {
                    self.job.defer_to_name_service()?;
                }
                return Ok(Expression::Printf(format));
            }
            "delete"
                if self.job.args.contains(&&b"-prune"[..])
                    && !self.job.args.contains(&&b"-depth"[..]) =>
            {
                return Err(usage(
                    "-delete implies -depth, under which -prune would protect nothing",
                ));
            }
            "delete" => return Ok(Expression::Delete),
            "prune" => return Ok(Expression::Prune),
            "quit" => return Ok(Expression::Quit),
            "exec" | "execdir" | "ok" => return self.command(name),
            "maxdepth" => self.settings.max_depth = self.value(name, number)?,
            "mindepth" => self.settings.min_depth = self.value(name, number)?,
            "xdev" | "mount" => self.settings.walk.one_device = true,
            "follow" => self.settings.walk.links = Links::Always,
            "regextype" => self.regex_type = self.argument(name)?,
            "depth" | "d" | "noleaf" | "true" => {}
            _ => return self.test(name).map(Expression::Test),
        }
        Ok(Expression::Test(Test::Constant(true)))
    }

    fn command(&mut self, name: &str) -> Result<Expression> {
        let words = self.words;
        let ends = |&at: &usize| {
            words[at] == b";" || (words[at] == b"+" && words[at - 1] == b"{}" && name != "ok")
        };
        let end = (1..words.len())
            .find(ends)
            .ok_or_else(|| usage(format!("missing argument to -{name}")))?;
        let collects = words[end] == b"+";
        self.words = &words[end + 1..];
        let words: Vec<_> =
            words[..end - usize::from(collects)].iter().map(|word| word.to_vec()).collect();
        if collects && words.iter().any(|word| memchr::memmem::find(word, b"{}").is_some()) {
            return Err(usage(format!("-{name} ... + takes only one {{}}")));
        }
        let waiting = collects.then(Default::default);
        self.settings.commands.push(Command {
            words,
            in_directory: name == "execdir",
            asks: name == "ok",
            waiting,
        });
        Ok(Expression::Execute(self.settings.commands.len() - 1))
    }

    fn test(&mut self, name: &str) -> Result<Test> {
        Ok(match name {
            "false" => Test::Constant(false),
            "name" | "iname" => Test::Name(self.pattern(name)?),
            "path" | "ipath" | "wholename" | "iwholename" => Test::Path(self.pattern(name)?),
            "lname" | "ilname" => Test::LinkText(self.pattern(name)?),
            "regex" | "iregex" => Test::Regex(self.regex(name)?.into()),
            "type" => Test::Type(self.value(name, kinds)?),
            "xtype" if self.settings.walk.links == Links::Never => {
                Test::TargetType(self.value(name, kinds)?)
            }
            "empty" => Test::Empty,
            "readable" => Test::Allows(Access::READ_OK),
            "writable" => Test::Allows(Access::WRITE_OK),
            "executable" => Test::Allows(Access::EXEC_OK),
            "nouser" => self.job.require_all_accounts().map(|()| Test::NoUser)?,
            "nogroup" => self.job.require_all_accounts().map(|()| Test::NoGroup)?,
            _ => {
                self.settings.needs_status = true;
                self.status_test(name)?
            }
        })
    }

    fn status_test(&mut self, name: &str) -> Result<Test> {
        let count = |(ordering, count): (Ordering, u64), get: fn(&Status) -> u64| {
            Test::of_status(move |status| get(status).cmp(&count) == ordering)
        };
        Ok(match name.as_bytes() {
            b"links" => count(self.value(name, comparison)?, |status| status.links),
            b"inum" => count(self.value(name, comparison)?, |status| status.inode),
            b"uid" => count(self.value(name, comparison)?, |status| status.owner.into()),
            b"gid" => count(self.value(name, comparison)?, |status| status.group.into()),
            b"user" => count(self.account(name, &Accounts::users())?, |status| status.owner.into()),
            b"group" => {
                count(self.account(name, &Accounts::groups())?, |status| status.group.into())
            }
            b"size" => self.value(name, size)?,
            b"perm" => self.value(name, permissions)?,
            b"samefile" => {
                let identity = self.reference(name)?.identity();
                Test::of_status(move |status| status.identity() == identity)
            }
            [which @ (b'a' | b'c' | b'm'), b't', b'i', b'm', b'e'] => {
                Test::age(which_time(*which), self.value(name, comparison)?, 86_400.0)
            }
            [which @ (b'a' | b'c' | b'm'), b'm', b'i', b'n'] => {
                Test::age(which_time(*which), self.value(name, comparison)?, 60.0)
            }
            b"newer" | b"anewer" | b"cnewer" => self.newer(name, name.as_bytes()[0], b'm')?,
            [
                b'n',
                b'e',
                b'w',
                b'e',
                b'r',
                own @ (b'a' | b'c' | b'm'),
                other @ (b'a' | b'c' | b'm' | b't'),
            ] => self.newer(name, *own, *other)?,
            _ => return Err(Stop::Unsupported(format!("option -{name}"))),
        })
    }

    fn account(&mut self, name: &str, accounts: &Accounts) -> Result<(Ordering, u64)> {
        let word = self.argument(name)?;
        Ok((Ordering::Equal, self.job.account_id(accounts, word)?.into()))
    }

    fn reference(&mut self, name: &str) -> Result<Status> {
        let path = self.argument(name)?;
        Node::operand(self.job.files, path, self.settings.walk.links).cannot("stat", path)?.status()
    }

    fn newer(&mut self, name: &str, own: u8, other: u8) -> Result<Test> {
        let than = match other {
            b't' => {
                self.argument(name).and_then(|date| self.settings.clock.parse(date, Time::now()))?
            }
            _ => which_time(other)(&self.reference(name)?),
        };
        let own = which_time(own);
        Ok(Test::of_status(move |status| own(status) > than))
    }

    fn pattern(&mut self, name: &str) -> Result<Pattern> {
        let options = pattern::Options {
            fold_case: name.starts_with('i'),
            utf8: self.job.is_utf8()?,
            extglob: false,
        };
        Ok(Pattern::new(self.argument(name)?, options))
    }

    fn regex(&mut self, name: &str) -> Result<Regex> {
        let text = self.argument(name)?;
        let (text, extended) = match self.regex_type {
            b"posix-extended" | b"posix-egrep" | b"egrep" => (text.to_vec(), true),
            b"posix-basic" | b"sed" | b"ed" | b"grep" => (text.to_vec(), false),
            b"emacs" | b"findutils-default" => (emacs_to_basic(text), false),
            other => return Err(Stop::Unsupported(format!("-regextype {}", show(other)))),
        };
        let flags = regex::Flags {
            extended,
            ignore_case: name == "iregex",
            utf8: self.job.is_utf8()?,
            whole: true,
            ..Default::default()
        };
        Regex::new(&text, flags).map_err(usage)
    }
}

/// Emacs differs in that `+` and `?` are operators without a backslash, and braces never are.
fn emacs_to_basic(mut text: &[u8]) -> Vec<u8> {
    let mut basic = Vec::new();
    while !text.is_empty() {
        let length = match text {
            [b'\\', _, ..] => 2,
            [b'[', b'^', _, set @ ..] | [b'[', _, set @ ..] => {
                memchr::memchr(b']', set).map_or(text.len(), |end| text.len() - set.len() + end + 1)
            }
            _ => 1,
        };
        match text.split_off(..length).unwrap_or_default() {
            [b'\\', plain @ (b'+' | b'?' | b'{' | b'}')] => basic.push(*plain),
            [operator @ (b'+' | b'?')] => basic.extend([b'\\', *operator]),
            same => basic.extend(same),
        }
    }
    basic
}

/// `+N`, `-N` or `N`.
fn comparison<T: std::str::FromStr>(word: &[u8]) -> Option<(Ordering, T)> {
    match word {
        [b'+', digits @ ..] => Some((Ordering::Greater, number(digits)?)),
        [b'-', digits @ ..] => Some((Ordering::Less, number(digits)?)),
        digits => Some((Ordering::Equal, number(digits)?)),
    }
}

fn kinds(word: &[u8]) -> Option<Vec<Kind>> {
    let kind = |letter: &[u8]| match letter {
        b"f" => Some(Kind::RegularFile),
        b"d" => Some(Kind::Directory),
        b"l" => Some(Kind::Symlink),
        b"p" => Some(Kind::Fifo),
        b"s" => Some(Kind::Socket),
        b"c" => Some(Kind::CharacterDevice),
        b"b" => Some(Kind::BlockDevice),
        _ => None,
    };
    word.split(|&byte| byte == b',').map(kind).collect()
}

fn size(word: &[u8]) -> Option<Test> {
    let suffix = b"cwbkMG".iter().position(|suffix| Some(suffix) == word.last());
    let unit = [1, 2, 512, 1 << 10, 1 << 20, 1 << 30][suffix.unwrap_or(2)];
    let (ordering, count) = comparison::<u64>(&word[..word.len() - usize::from(suffix.is_some())])?;
    Some(Test::of_status(move |status| status.size.div_ceil(unit).cmp(&count) == ordering))
}

fn permissions(word: &[u8]) -> Option<Test> {
    let (kind, text) = match word {
        [kind @ (b'-' | b'/'), text @ ..] => (*kind, text),
        [b'+', b'0'..=b'7', ..] => return None,
        text => (b'=', text),
    };
    let change = ModeChange::parse(text)?;
    Some(Test::of_status(move |status| {
        let bits = change.apply(0, status.is_directory(), 0);
        match kind {
            b'-' => status.mode & bits == bits,
            b'/' => status.mode & bits != 0 || bits == 0,
            _ => status.mode == bits,
        }
    }))
}
