//! `stat`.

use super::describe::{Padding, is_device, kind_name, long_mode, quoted, take_escape};
use super::report::Explain;
use crate::shell::utility::Stop;
use crate::sys::fs::{Follow, Status, Time, split_device};
use crate::sys::users::Accounts;
use crate::utilities::accounts::needs_name_service;
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};

const DIRECTIVES: &[u8] = b"%aAbBdDfFgGhinNosrRtTuUwWxXyYzZ";
const TERSE: &[u8] = b"%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n";
const LAST_LINES: &str = "\nAccess: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n\
    Access: %x\nModify: %y\nChange: %z\n Birth: %w\n";

enum Piece {
    Byte(u8),
    /// `half` is the `H` or `L` that picks a device's major or minor number.
    Field {
        padding: Padding,
        half: Option<u8>,
        letter: u8,
    },
}

struct Subject<'s> {
    name: &'s [u8],
    status: Status,
    link: Option<Vec<u8>>,
    born: Option<Time>,
}

struct Words<'w> {
    users: Accounts,
    groups: Accounts,
    clock: Clock<'w>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("L|dereference c|format= printf= t|terse")?;
    let format =
        match args.last_of(&["c", "printf"]).and_then(|name| Some((name, args.value(name)?))) {
            Some(("c", format)) => Some(parse(&[format, b"\n"].concat(), false)?),
            Some((_, format)) => Some(parse(format, true)?),
            None => args.has("t").then(|| parse(TERSE, false)).transpose()?,
        };
    args.expect_operands(1, usize::MAX)?;
    if args.operands.contains(&&b"-"[..]) {
        return Err(Stop::Unsupported("operand -".into()));
    }
    let follow = if args.has("L") { Follow::Yes } else { Follow::No };
    let words = Words {
        users: Accounts::users(),
        groups: Accounts::groups(),
        clock: Clock::new(job, false),
    };
    let is_birth = |piece: &Piece| matches!(piece, Piece::Field { letter: b'w' | b'W', .. });
    let tells_birth = format.as_ref().is_none_or(|format| format.iter().any(is_birth));
    let is_name = |piece: &Piece| matches!(piece, Piece::Field { letter: b'U' | b'G', .. });
    let has_stranger = |name: &&[u8]| {
        job.files.status(name, follow).is_ok_and(|status| {
            words.users.name_of(status.owner).and(words.groups.name_of(status.group)).is_none()
        })
    };
    if format.as_ref().is_none_or(|format| format.iter().any(is_name))
        && args.operands.iter().any(has_stranger)
        && job.can_defer_to_host()
    {
        return Err(needs_name_service());
    }
    job.each_operand(&args.operands, |job, name| {
        let status = job.files.status(name, follow).cannot("stat", name)?;
        let place = || job.files.locate(name, follow).ok();
        let link = status.is_symlink().then(|| place()?.read_link().ok()).flatten();
        let born = tells_birth.then(|| place()?.birth(follow)).flatten();
        let subject = Subject { name, status, link, born };
        if format.is_none() {
            let arrow = subject.link.as_ref().map(|link| [b" -> ", &link[..]].concat());
            job.out.put(&[b"  File: ", name, &arrow.unwrap_or_default()].concat())?;
        }
        let default = if format.is_none() { default_format(&status)? } else { Vec::new() };
        for piece in format.as_ref().unwrap_or(&default) {
            match piece {
                Piece::Byte(byte) => job.out.put(&[*byte])?,
                Piece::Field { padding, half, letter } => {
                    job.out.put(&words.field(&subject, padding, *half, *letter))?
                }
            }
        }
        Ok(())
    })
}

fn default_format(status: &Status) -> Result<Vec<Piece>> {
    let links = if is_device(status.kind) { "%-5h Device type: %Hr,%Lr" } else { "%h" };
    let sizes = "\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n";
    parse(
        format!("{sizes}Device: %Hd,%Ld\tInode: %-10i  Links: {links}{LAST_LINES}").as_bytes(),
        false,
    )
}

fn parse(mut format: &[u8], has_escapes: bool) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        pieces.push(match byte {
            b'\\' if has_escapes => Piece::Byte(
                take_escape(&mut format)
                    .ok_or_else(|| Stop::Unsupported("escape in the format".into()))?,
            ),
            b'%' if !matches!(format, b"" | b"\n") => {
                let padding = Padding::take(&mut format);
                let half = matches!(format, [b'H' | b'L', b'd' | b'r', ..])
                    .then(|| format.split_off_first().copied())
                    .flatten();
                match format.split_off_first().copied().unwrap_or(b' ') {
                    letter if DIRECTIVES.contains(&letter) => {
                        Piece::Field { padding, half, letter }
                    }
                    letter if letter.is_ascii_alphabetic() && !b"Cm".contains(&letter) => {
                        Piece::Byte(b'?')
                    }
                    letter => {
                        return Err(Stop::Unsupported(format!(
                            "directive %{}",
                            letter.escape_ascii()
                        )));
                    }
                }
            }
            byte => Piece::Byte(byte),
        });
    }
    Ok(pieces)
}

impl Words<'_> {
    fn field(
        &self,
        subject: &Subject<'_>,
        padding: &Padding,
        half: Option<u8>,
        letter: u8,
    ) -> Vec<u8> {
        let status = &subject.status;
        let decimal = |number: u64| padding.number(&number.to_string());
        let hex = |number: u64| padding.number(&format!("{number:x}"));
        let device = |number| match half {
            Some(b'H') => decimal(split_device(number).0.into()),
            Some(_) => decimal(split_device(number).1.into()),
            None => decimal(number),
        };
        let time = match letter.to_ascii_lowercase() {
            b'x' => Some(status.accessed),
            b'y' => Some(status.modified),
            b'z' => Some(status.changed),
            _ => subject.born,
        };
        match letter {
            b'a' => padding.octal(status.mode),
            b'A' => padding.text(long_mode(status).as_bytes()),
            b'b' => decimal(status.blocks),
            b'B' => decimal(512),
            b'd' => device(status.device),
            b'D' => hex(status.device),
            b'f' => hex((status.kind.as_raw_mode() | status.mode).into()),
            b'F' => padding.text(kind_name(status).as_bytes()),
            b'g' => decimal(status.group.into()),
            b'G' => padding.text(self.groups.name_of(status.group).unwrap_or(b"UNKNOWN")),
            b'h' => decimal(status.links),
            b'i' => decimal(status.inode),
            b'n' => padding.text(subject.name),
            b'N' => {
                let names = [Some(subject.name), subject.link.as_deref()].into_iter().flatten();
                names.map(|name| padding.text(&quoted(name))).collect::<Vec<_>>().join(&b" -> "[..])
            }
            b'o' => decimal(status.block_size),
            b'r' => device(status.special),
            b'R' => hex(status.special),
            b's' => decimal(status.size),
            b't' => hex(split_device(status.special).0.into()),
            b'T' => hex(split_device(status.special).1.into()),
            b'u' => decimal(status.owner.into()),
            b'U' => padding.text(self.users.name_of(status.owner).unwrap_or(b"UNKNOWN")),
            b'w'..=b'z' => padding
                .text(&time.map_or(b"-".to_vec(), |time| self.clock.format(time, b"%F %T.%N %z"))),
            b'W'..=b'Z' => {
                padding.number(&seconds(time.unwrap_or_default(), padding.precision.unwrap_or(0)))
            }
            _ => b"%".to_vec(),
        }
    }
}

fn seconds(time: Time, digits: usize) -> String {
    let fraction = format!(".{:09}{}", time.nanoseconds, "0".repeat(digits));
    format!("{}{}", time.seconds, if digits == 0 { "" } else { &fraction[..=digits] })
}
