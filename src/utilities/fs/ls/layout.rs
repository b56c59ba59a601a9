//! How `ls` shows files: one to a line, in columns, with commas, or in the long format.

use super::Item;
use crate::shell::utility::Stop;
use crate::sys::fs::{Kind, Status, Time, split_device};
use crate::sys::terminal::is_terminal;
use crate::sys::users::Accounts;
use crate::utilities::fs::describe::{escaped, is_device, kind_letter, long_mode};
use crate::utilities::fs::units::human;
use crate::utilities::options::{Arguments, number, show, usage};
use crate::utilities::time::Clock;
use crate::utilities::{Job, Result};
use unicode_width::UnicodeWidthStr;

const HALF_A_YEAR: i64 = 31_556_952 / 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Lines,
    Long,
    Down,
    Across,
    Commas,
}

pub struct Layout<'l> {
    pub format: Format,
    args: &'l Arguments<'l>,
    quoting: Option<&'static str>,
    utf8: bool,
    width: usize,
    /// For old and for recent files.
    time_formats: [&'l [u8]; 2],
    clock: Clock<'l>,
    users: Accounts,
    groups: Accounts,
}

/// Part of a line, and whether it keeps to the left of its column.
type Cell = (String, bool);

impl<'l> Layout<'l> {
    pub fn new<'a: 'l>(job: &Job<'a>, args: &'l Arguments<'l>) -> Result<Self> {
        let terminal = job.out.descriptor().filter(|&out| is_terminal(out));
        match args.value("color") {
            None | Some(b"never" | b"no" | b"none") => {}
            Some(b"auto" | b"tty") if terminal.is_none() => {}
            Some(_) => return Err(Stop::Unsupported("option --color".into())),
        }
        let format = match args.last_of(&["l", "n", "g", "o", "full-time", "C", "x", "m"]) {
            Some("l" | "n" | "g" | "o" | "full-time") => Format::Long,
            _ => match args.last_of(&["1", "C", "x", "m"]).or(terminal.map(|_| "C")) {
                Some("C") => Format::Down,
                Some("x") => Format::Across,
                Some("m") => Format::Commas,
                _ => Format::Lines,
            },
        };
        let columns = terminal.and_then(crate::sys::terminal::columns).map(usize::from);
        let width = match args.value("w") {
            Some(word) => {
                number(word).ok_or_else(|| usage(format!("invalid line width '{}'", show(word))))?
            }
            None => columns
                .filter(|&count| count > 0)
                .or_else(|| number(job.shell.variable("COLUMNS")?))
                .unwrap_or(80),
        };
        let quoting = args.last_of(&["Q", "b", "N"]).filter(|&name| name != "N");
        let quoting = quoting.or((args.has("q") || terminal.is_some()).then_some("q"));
        Ok(Self {
            format,
            args,
            quoting,
            utf8: (quoting.is_some() || !matches!(format, Format::Lines | Format::Long))
                && job.is_utf8()?,
            width: if width == 0 { usize::MAX } else { width },
            time_formats: if format == Format::Long { time_formats(job, args)? } else { [b""; 2] },
            clock: Clock::new(job, false),
            users: Accounts::users(),
            groups: Accounts::groups(),
        })
    }

    pub fn needs_status(&self) -> bool {
        self.format == Format::Long || ["i", "s", "F"].iter().any(|name| self.args.has(name))
    }

    pub fn time(&self, status: &Status) -> Time {
        match self.args.last_of(&["c", "u"]) {
            Some("c") => status.changed,
            Some(_) => status.accessed,
            None => status.modified,
        }
    }

    pub fn print_heading(
        &self,
        job: &mut Job<'_>,
        follows: bool,
        path: Option<&[u8]>,
        items: &[Item],
    ) -> Result {
        if let Some(path) = path {
            job.out.put(
                &[if follows { &b"\n"[..] } else { b"" }, &self.displayed(path), b":\n"].concat(),
            )?;
        }
        if self.format == Format::Long || self.args.has("s") {
            let total =
                items.iter().filter_map(|item| item.status).map(|status| status.blocks).sum();
            job.out.put(format!("total {}\n", self.blocks(total)).as_bytes())?;
        }
        Ok(())
    }

    /// All the items count for the widths of the columns, shown or not.
    pub fn print(
        &self,
        job: &mut Job<'_>,
        items: &[Item],
        is_shown: &dyn Fn(&Item) -> bool,
    ) -> Result {
        let rows: Vec<_> = items.iter().map(|item| self.cells(item, items)).collect();
        let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
        for row in rows.iter().filter(|_| self.format != Format::Commas) {
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.0.len().max(*width));
        }
        let lines = items.iter().zip(&rows).filter(|row| is_shown(row.0)).map(|(item, row)| {
            let pad = |((text, left), &width): (&Cell, &usize)| {
                if *left { format!("{text:<width$} ") } else { format!("{text:>width$} ") }
            };
            let mut line = row.iter().zip(&widths).map(pad).collect::<String>().into_bytes();
            self.push_name(item, &mut line);
            line
        });
        match self.format {
            Format::Lines | Format::Long => {
                lines.into_iter().try_for_each(|line| job.out.line(&line, b'\n'))?
            }
            Format::Commas => job.out.put(&self.with_commas(&lines.collect::<Vec<_>>()))?,
            Format::Down | Format::Across => {
                job.out.put(&self.in_columns(&lines.collect::<Vec<_>>()))?
            }
        }
        Ok(())
    }

    fn cells(&self, item: &Item, all: &[Item]) -> Vec<Cell> {
        let mut cells = Vec::new();
        if !self.needs_status() {
            return cells;
        }
        let args = self.args;
        let mut push = |is_wanted: bool, left: bool, text: &dyn Fn(&Status) -> String| {
            if is_wanted {
                cells.push((item.status.as_ref().map_or("?".into(), text), left));
            }
        };
        push(args.has("i"), false, &|status| status.inode.to_string());
        push(args.has("s"), false, &|status| self.blocks(status.blocks));
        if self.format == Format::Long {
            push(true, true, &long_mode);
            push(true, false, &|status| status.links.to_string());
            let ids = item.status.map_or([0; 2], |status| [status.owner, status.group]);
            for (id, accounts, is_hidden) in [
                (ids[0], &self.users, args.has("g")),
                (ids[1], &self.groups, args.has("o") || args.has("G")),
            ] {
                let name = (!args.has("n")).then(|| accounts.name_of(id)).flatten();
                push(!is_hidden, name.is_some(), &|_| {
                    name.map_or(id.to_string(), |name| show(name).into())
                });
            }
            push(true, false, &|status| self.size(status, all));
            push(true, false, &|status| self.date(self.time(status)));
            if item.status.is_none() {
                cells[usize::from(args.has("i")) + usize::from(args.has("s"))].0 =
                    format!("{}?????????", kind_letter(item.kind));
            }
        }
        cells
    }

    fn blocks(&self, count: u64) -> String {
        if self.args.has("h") { human(count * 512, 1024) } else { count.div_ceil(2).to_string() }
    }

    fn size(&self, status: &Status, all: &[Item]) -> String {
        if !is_device(status.kind) {
            return if self.args.has("h") {
                human(status.size, 1024)
            } else {
                status.size.to_string()
            };
        }
        let widest = all
            .iter()
            .filter_map(|item| item.status)
            .map(|status| split_device(status.special).1)
            .max();
        let width = widest.unwrap_or(0).to_string().len();
        format!("{}, {:>width$}", split_device(status.special).0, split_device(status.special).1)
    }

    fn date(&self, time: Time) -> String {
        let now = Time::now();
        let is_recent = time <= now && time.seconds > now.seconds - HALF_A_YEAR;
        show(&self.clock.format(time, self.time_formats[usize::from(is_recent)])).into()
    }

    fn displayed(&self, name: &[u8]) -> Vec<u8> {
        match self.quoting {
            Some("Q") => [b"\"", &escaped(name, self.utf8, b"\"")[..], b"\""].concat(),
            Some("b") => escaped(name, self.utf8, b" "),
            Some(_) if self.utf8 => show(name)
                .replace(|letter: char| letter.is_control() || letter == '\u{fffd}', "?")
                .into(),
            Some(_) => name
                .iter()
                .map(|&byte| if matches!(byte, b' '..=b'~') { byte } else { b'?' })
                .collect(),
            None => name.to_vec(),
        }
    }

    fn push_name(&self, item: &Item, line: &mut Vec<u8>) {
        line.extend(self.displayed(&item.name));
        let mut kind = item.kind;
        let mut status = item.status;
        let style = self.args.last_of(&["F", "p"]);
        if let (Format::Long, Some((target, found))) = (self.format, &item.link) {
            line.extend([b" -> ", &self.displayed(target)[..]].concat());
            status = found.filter(|_| style == Some("F"));
            kind = status.map_or(Kind::Unknown, |status| status.kind);
        }
        line.extend(match (style, kind) {
            (Some(_), Kind::Directory) => Some(b'/'),
            (Some("F"), Kind::Symlink) => Some(b'@'),
            (Some("F"), Kind::Fifo) => Some(b'|'),
            (Some("F"), Kind::Socket) => Some(b'='),
            (Some("F"), Kind::RegularFile) => {
                status.filter(|status| status.mode & 0o111 != 0).map(|_| b'*')
            }
            _ => None,
        });
    }

    fn measure(&self, text: &[u8]) -> usize {
        let printable = || text.iter().filter(|byte| matches!(byte, b' '..=b'~')).count();
        if self.utf8 { show(text).width() } else { printable() }
    }

    fn with_commas(&self, names: &[Vec<u8>]) -> Vec<u8> {
        let mut text = Vec::new();
        let mut column = 0;
        for name in names {
            let length = self.measure(name);
            if !text.is_empty() {
                let fits = column + length + 2 < self.width;
                text.extend(if fits { b", " } else { b",\n" });
                column = if fits { column + 2 } else { 0 };
            }
            text.extend(name);
            column += length;
        }
        text.extend(names.first().map(|_| b'\n'));
        text
    }

    fn in_columns(&self, names: &[Vec<u8>]) -> Vec<u8> {
        let lengths: Vec<_> = names.iter().map(|name| self.measure(name)).collect();
        let is_down = self.format == Format::Down;
        let widths_for = |count: usize| {
            let mut widths = vec![3; count];
            let rows = names.len().div_ceil(count);
            for (index, length) in lengths.iter().enumerate() {
                let column = if is_down { index / rows } else { index % count };
                widths[column] =
                    widths[column].max(length + if column + 1 == count { 0 } else { 2 });
            }
            widths
        };
        // Columns of the least width are not measured again.
        let fits = |widths: &Vec<usize>| {
            widths.iter().sum::<usize>() < self.width || widths.iter().all(|&width| width == 3)
        };
        let widths = (2..=names.len().min(self.width.div_ceil(3)))
            .rev()
            .map(widths_for)
            .find(fits)
            .unwrap_or(vec![0]);
        let mut text = Vec::new();
        let rows = names.len().div_ceil(widths.len());
        for row in 0..rows {
            let mut position = 0;
            let mut start = 0;
            for (column, width) in widths.iter().enumerate() {
                let index = if is_down { column * rows + row } else { row * widths.len() + column };
                let Some(name) = names.get(index) else { break };
                indent(&mut text, position, start, self.width < usize::MAX);
                text.extend(name);
                position = start + lengths[index];
                start += width;
            }
            text.push(b'\n');
        }
        text
    }
}

fn indent(text: &mut Vec<u8>, mut from: usize, to: usize, has_tabs: bool) {
    while from < to {
        let is_tab = has_tabs && to / 8 > (from + 1) / 8;
        text.push(if is_tab { b'\t' } else { b' ' });
        from += if is_tab { 8 - from % 8 } else { 1 };
    }
}

fn time_formats<'a: 'l, 'l>(job: &Job<'a>, args: &Arguments<'l>) -> Result<[&'l [u8]; 2]> {
    let chosen = match args.last_of(&["time-style", "full-time"]) {
        Some("full-time") => Some(&b"full-iso"[..]),
        _ => args.value("time-style"),
    };
    Ok(match chosen.or(job.shell.variable("TIME_STYLE")).unwrap_or(b"locale") {
        b"locale" => {
            job.require_c_locale("LC_TIME").map(|()| [&b"%b %e  %Y"[..], b"%b %e %H:%M"])?
        }
        b"full-iso" => [b"%F %T.%N %z"; 2],
        b"long-iso" => [b"%F %R"; 2],
        b"iso" => [b"%F ", b"%m-%d %R"],
        [b'+', format @ ..] if !format.contains(&b'\n') => [format; 2],
        style => return Err(Stop::Unsupported(format!("time style '{}'", show(style)))),
    })
}
