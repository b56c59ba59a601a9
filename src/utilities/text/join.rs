//! `join`.

use super::is_blank;
use crate::utilities::input::LineReader;
use crate::utilities::options::{Arguments, invalid, number, usage};
use crate::utilities::{Job, Result};
use std::cmp::Ordering;
use std::ops::Range;

const SYNTAX: &str =
    "1= 2= j= a= v= e= o= t= i|ignore-case z|zero-terminated header check-order nocheck-order";

#[derive(Default)]
struct Line {
    text: Vec<u8>,
    fields: Vec<Range<usize>>,
}

/// One entry of `-o`.
#[derive(Clone, Copy)]
enum Column {
    Key,
    Field { side: usize, index: usize },
}

struct Rules<'a> {
    keys: [usize; 2],
    separator: Option<u8>,
    end: u8,
    ignores_case: bool,
    filler: &'a [u8],
    /// Empty for the key and then all other fields.
    columns: Vec<Column>,
    shows_paired: bool,
    shows_unpaired: [bool; 2],
    checks: Option<&'static str>,
    /// While all lines pair up, their order makes no difference.
    has_unpaired: bool,
}

struct Side<'a> {
    index: usize,
    path: &'a [u8],
    reader: LineReader<'a>,
    /// The next line to be joined.
    line: Option<Line>,
    /// Those that are done with, whose room is used again.
    spare: Vec<Line>,
    has_warned: bool,
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse(SYNTAX)?;
    args.expect_operands(2, 2)?;
    job.require_c_locale("LC_COLLATE")?;
    let mut rules = Rules::new(&args)?;
    let mut sides = [Side::open(job, &args, &rules, 0)?, Side::open(job, &args, &rules, 1)?];
    if args.value("o") == Some(b"auto") {
        rules.columns = rules.all_columns(sides.each_ref().map(|it| it.line.as_ref())).collect();
    }
    if args.has("header") && sides.iter().any(|side| side.line.is_some()) {
        rules.print(job, sides.each_ref().map(|side| side.line.as_ref()))?;
        for side in sides.iter_mut().filter(|side| side.line.is_some()) {
            side.line = side.read(job, &rules)?;
        }
    }
    let mut groups = [Vec::new(), Vec::new()];
    while let [Some(one), Some(other)] = sides.each_ref().map(|side| &side.line) {
        let order = rules.compare(rules.key(one, 0), rules.key(other, 1));
        if order.is_ne() {
            sides[usize::from(order.is_gt())].pass_unpaired(job, &rules)?;
            rules.has_unpaired = true;
            continue;
        }
        for (side, group) in sides.iter_mut().zip(&mut groups) {
            side.spare.append(group);
            side.take_group(job, &rules, group)?;
        }
        for one in groups[0].iter().filter(|_| rules.shows_paired) {
            groups[1].iter().try_for_each(|other| rules.print(job, [Some(one), Some(other)]))?;
        }
    }
    for side in &mut sides {
        let is_wanted = rules.shows_unpaired[side.index] || rules.checks != Some("nocheck-order");
        while is_wanted && side.line.is_some() {
            side.pass_unpaired(job, &rules)?;
        }
    }
    Ok(())
}

impl<'a> Rules<'a> {
    fn new(args: &Arguments<'a>) -> Result<Self> {
        let mut rules = Self {
            keys: [0; 2],
            separator: match args.value("t") {
                None => None,
                Some(b"") => Some(b'\n'),
                Some(b"\\0") => Some(0),
                Some(&[byte]) => Some(byte),
                Some(typed) => return Err(invalid("separator of several bytes", typed)),
            },
            end: args.line_end(),
            ignores_case: args.has("i"),
            filler: args.value("e").unwrap_or_default(),
            columns: Vec::new(),
            shows_paired: !args.has("v"),
            shows_unpaired: [false; 2],
            checks: args.last_of(&["check-order", "nocheck-order"]),
            has_unpaired: false,
        };
        for &(name, value) in &args.options {
            match name {
                "1" => rules.keys[0] = field_index(value)?,
                "2" => rules.keys[1] = field_index(value)?,
                "j" => rules.keys = [field_index(value)?; 2],
                "a" | "v" => rules.shows_unpaired[side_index(value)?] = true,
                "o" if value != b"auto" => {
                    for typed in value.split(|&byte| byte == b',' || is_blank(byte)) {
                        rules.columns.push(column(typed)?);
                    }
                }
                _ => {}
            }
        }
        Ok(rules)
    }

    fn split(&self, Line { text, fields }: &mut Line) {
        let separates = |&byte: &u8| self.separator.map_or(is_blank(byte), |it| it == byte);
        let after_blanks = |at: usize| match self.separator {
            None => at + text[at..].iter().take_while(|byte| separates(byte)).count(),
            Some(_) => at,
        };
        fields.clear();
        let mut start = after_blanks(0);
        if start == text.len() {
            return;
        }
        while let Some(length) = text[start..].iter().position(separates) {
            fields.push(start..start + length);
            start = after_blanks(start + length + 1);
        }
        fields.push(start..text.len());
    }

    fn key<'l>(&self, line: &'l Line, side: usize) -> &'l [u8] {
        line.field(self.keys[side])
    }

    fn compare(&self, one: &[u8], other: &[u8]) -> Ordering {
        match self.ignores_case {
            true => {
                let [one, other] = [one, other].map(|it| it.iter().map(u8::to_ascii_uppercase));
                one.cmp(other)
            }
            false => one.cmp(other),
        }
    }

    fn all_columns(&self, lines: [Option<&Line>; 2]) -> impl Iterator<Item = Column> + use<> {
        let [one, other] = [0, 1].map(|side| {
            let key = self.keys[side];
            let all = 0..lines[side].map_or(0, |line| line.fields.len());
            all.filter(move |&index| index != key).map(move |index| Column::Field { side, index })
        });
        [Column::Key].into_iter().chain(one).chain(other)
    }

    fn print(&self, job: &mut Job<'_>, lines: [Option<&Line>; 2]) -> Result {
        let out = &mut job.out.buffer;
        let keyed = usize::from(lines[0].is_none());
        let mut push = |column| {
            let (side, index) = match column {
                Column::Key => (keyed, self.keys[keyed]),
                Column::Field { side, index } => (side, index),
            };
            let field = lines[side].map(|line| line.field(index));
            out.extend_from_slice(field.filter(|it| !it.is_empty()).unwrap_or(self.filler));
            out.push(self.separator.unwrap_or(b' '));
        };
        match &self.columns[..] {
            [] => self.all_columns(lines).for_each(&mut push),
            listed => listed.iter().copied().for_each(&mut push),
        }
        out.pop();
        Ok(job.out.put(&[self.end])?)
    }
}

impl Line {
    fn field(&self, index: usize) -> &[u8] {
        self.fields.get(index).map_or(b"", |field| &self.text[field.clone()])
    }
}

impl<'a> Side<'a> {
    fn open(job: &mut Job<'a>, args: &Arguments<'a>, rules: &Rules, index: usize) -> Result<Self> {
        let path = args.operands[index];
        let reader =
            LineReader::new(job.require(path, job.open(path))?.with_line_limit(), rules.end);
        let mut side =
            Self { index, path, reader, line: None, spare: Vec::new(), has_warned: false };
        side.line = side.read(job, rules)?;
        Ok(side)
    }

    fn read(&mut self, job: &mut Job<'_>, rules: &Rules) -> Result<Option<Line>> {
        let mut line = self.spare.pop().unwrap_or_default();
        line.text.clear();
        let read = self.reader.read(&mut line.text, &mut job.out);
        Ok(job.require(self.path, read)?.map(|_| {
            rules.split(&mut line);
            line
        }))
    }

    /// Gives up the line at hand, and says whether the next has the same key.
    fn advance(&mut self, job: &mut Job<'_>, rules: &Rules) -> Result<(Line, bool)> {
        let next = self.read(job, rules)?;
        let last = std::mem::replace(&mut self.line, next).unwrap_or_default();
        let key = |line| rules.key(line, self.index);
        let order = self.line.as_ref().map(|next| rules.compare(key(&last), key(next)));
        if order == Some(Ordering::Greater) && !self.has_warned {
            let message = format!("file {} is not in sorted order", self.index + 1);
            match rules.checks {
                Some("check-order") => return Err(usage(message)),
                None if rules.has_unpaired => {
                    self.has_warned = true;
                    job.warn(message)?;
                }
                _ => {}
            }
        }
        Ok((last, order == Some(Ordering::Equal)))
    }

    fn take_group(&mut self, job: &mut Job<'_>, rules: &Rules, group: &mut Vec<Line>) -> Result {
        loop {
            let (line, goes_on) = self.advance(job, rules)?;
            group.push(line);
            if !goes_on {
                return Ok(());
            }
            job.shell.check_memory()?;
        }
    }

    fn pass_unpaired(&mut self, job: &mut Job<'_>, rules: &Rules) -> Result {
        if rules.shows_unpaired[self.index] {
            rules
                .print(job, [0, 1].map(|side| self.line.as_ref().filter(|_| side == self.index)))?;
        }
        let (line, _) = self.advance(job, rules)?;
        self.spare.push(line);
        Ok(())
    }
}

fn field_index(typed: &[u8]) -> Result<usize> {
    let index = number(typed).and_then(|number: usize| number.checked_sub(1));
    index.ok_or_else(|| invalid("field number", typed))
}

fn side_index(typed: &[u8]) -> Result<usize> {
    match typed {
        [digit @ (b'1' | b'2')] => Ok((digit - b'1').into()),
        _ => Err(invalid("file number", typed)),
    }
}

fn column(typed: &[u8]) -> Result<Column> {
    match typed {
        b"0" => Ok(Column::Key),
        [side, b'.', field @ ..] => {
            Ok(Column::Field { side: side_index(&[*side])?, index: field_index(field)? })
        }
        _ => Err(invalid("field specifier", typed)),
    }
}
