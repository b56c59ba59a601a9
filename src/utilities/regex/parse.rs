//! From the text of an expression to its tree. The messages are those that GNU's tools give.

use super::factor::factored;
use super::set::{Member, Set};
use super::{Flags, bracket};
use crate::shell::characters;

const MAX_DEPTH: usize = 200;
const TOO_DEEP: &str =
    "Regular expression too big: the limit of nesting is 200 groups or 4 repeats";
const MAX_COUNT: usize = 32767;
pub const UNBOUNDED: usize = usize::MAX;

type Parsed<T> = Result<T, &'static str>;

pub enum Node {
    /// In lower case where case is ignored. A letter beyond ASCII is then a set instead.
    Literal(Vec<u8>),
    Set(Box<Set>),
    Look(Look),
    Group(usize, Box<Node>),
    BackReference(usize),
    Concat(Vec<Node>),
    Alternate(Vec<Node>),
    Repeat {
        node: Box<Node>,
        least: usize,
        most: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Start,
    End,
    LineStart(u8),
    LineEnd(u8),
    WordEdge,
    NoWordEdge,
    WordStart,
    WordEnd,
    NoWordBefore,
    NoWordAfter,
}

impl Node {
    pub fn plain_text(&self) -> Option<&[u8]> {
        match self {
            Self::Literal(text) => Some(text),
            Self::Concat(nodes) if nodes.is_empty() => Some(b""),
            _ => None,
        }
    }

    /// The longest text that is plainly part of every match.
    pub fn required(&self) -> &[u8] {
        match self {
            Self::Literal(text) => text,
            Self::Group(_, node) | Self::Repeat { node, least: 1.., .. } => node.required(),
            Self::Concat(nodes) => {
                nodes.iter().map(Self::required).max_by_key(|text| text.len()).unwrap_or_default()
            }
            _ => b"",
        }
    }
}

/// The tree that matches any of the patterns, and the number of its groups.
pub fn parse(patterns: &[&[u8]], flags: Flags) -> Parsed<(Node, usize)> {
    let mut parser = Parser { rest: b"", flags, groups: 0, earlier_groups: 0, closed: 0, depth: 0 };
    let mut branches = Vec::with_capacity(patterns.len());
    for pattern in patterns {
        parser.rest = pattern;
        parser.earlier_groups = parser.groups;
        parser.closed = 0;
        branches.push(parser.alternation()?);
    }
    Ok((factored(branches), parser.groups))
}

pub fn single_or(mut nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Node {
    if nodes.len() == 1 { nodes.remove(0) } else { join(nodes) }
}

struct Parser<'p> {
    rest: &'p [u8],
    flags: Flags,
    groups: usize,
    /// Each pattern counts its back-references from its own first group.
    earlier_groups: usize,
    /// A bit for each group that a back-reference may name.
    closed: u16,
    depth: usize,
}

impl<'p> Parser<'p> {
    /// The length of this operator if it comes next. A basic expression spells it with a backslash.
    fn after(&self, operator: u8) -> Option<usize> {
        match self.rest {
            _ if self.flags.fixed => None,
            [first, ..] if self.flags.extended => (*first == operator).then_some(1),
            [b'\\', second, ..] => (*second == operator).then_some(2),
            _ => None,
        }
    }

    fn take(&mut self, operator: u8) -> bool {
        self.after(operator).inspect(|&length| self.rest = &self.rest[length..]).is_some()
    }

    fn at_branch_end(&self) -> bool {
        self.rest.is_empty()
            || self.after(b'|').is_some()
            || self.depth > 0 && self.after(b')').is_some()
    }

    fn alternation(&mut self) -> Parsed<Node> {
        let first = self.branch()?;
        if self.after(b'|').is_none() {
            return Ok(first);
        }
        let mut branches = vec![first];
        while self.take(b'|') {
            branches.push(self.branch()?);
        }
        Ok(Node::Alternate(branches))
    }

    fn branch(&mut self) -> Parsed<Node> {
        let mut nodes = Vec::new();
        while !self.at_branch_end() {
            // Plain text is gathered without a node for each character.
            if let Some(text) = self.plain_text() {
                push_text(&mut nodes, text, self.flags);
                continue;
            }
            let atom = self.atom(nodes.is_empty())?;
            match self.repetitions(atom)? {
                Node::Literal(text) => push_text(&mut nodes, &text, self.flags),
                node => nodes.push(node),
            }
        }
        Ok(single_or(nodes, Node::Concat))
    }

    fn atom(&mut self, is_first: bool) -> Parsed<Node> {
        if self.flags.fixed {
            return Ok(self.character());
        } else if self.take(b'(') {
            return self.group();
        } else if !self.flags.extended && self.after(b')').is_some() {
            return Err("Unmatched ) or \\)");
        } else if self.flags.extended && self.flags.strict && b"*+?{".contains(&self.rest[0]) {
            return Err("Invalid preceding regular expression");
        } else if self.flags.extended && b"*+?".contains(&self.rest[0]) {
            return Ok(Node::Concat(Vec::new()));
        }
        let before = self.rest;
        let line_end = self.flags.line_end;
        self.rest = &before[1..];
        Ok(match before[0] {
            b'.' => Node::Set(Set::new(Vec::new(), true, self.flags)),
            b'[' => Node::Set(bracket::parse(&mut self.rest, self.flags)?),
            b'^' if self.flags.extended || is_first => {
                Node::Look(line_end.map_or(Look::Start, Look::LineStart))
            }
            b'$' if self.flags.extended || self.at_branch_end() => {
                Node::Look(line_end.map_or(Look::End, Look::LineEnd))
            }
            b'\\' => self.escape()?,
            _ => {
                self.rest = before;
                self.character()
            }
        })
    }

    fn character(&mut self) -> Node {
        let (code, length) = characters::first(self.rest, self.flags.utf8);
        let text;
        (text, self.rest) = self.rest.split_at(length);
        match length > 1 && self.flags.ignore_case {
            true => Node::Set(Set::new(vec![Member::Range(code..=code)], false, self.flags)),
            false => Node::Literal(text.into()),
        }
    }

    fn group(&mut self) -> Parsed<Node> {
        self.groups += 1;
        self.depth += 1;
        let number = self.groups;
        if self.depth > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let inside = self.alternation()?;
        if !self.take(b')') {
            return Err("Unmatched ( or \\(");
        }
        self.depth -= 1;
        self.closed |= 1 << (number - self.earlier_groups).min(10);
        Ok(Node::Group(number, inside.into()))
    }

    fn escape(&mut self) -> Parsed<Node> {
        if let Some((byte, length)) = escaped_byte(self.rest).filter(|_| self.flags.escapes) {
            self.rest = &self.rest[length..];
            return Ok(Node::Literal(vec![byte]));
        }
        let letter = *self.rest.first().ok_or("Trailing backslash")?;
        let class = |name: &[u8]| {
            let members = characters::class(name).map(Member::Class).into_iter().collect();
            Node::Set(Set::new(
                members,
                letter.is_ascii_uppercase(),
                Flags { line_end: None, ..self.flags },
            ))
        };
        let node = match letter {
            b'1'..=b'9' if self.closed >> (letter - b'0') & 1 == 0 => {
                return Err("Invalid back reference");
            }
            b'1'..=b'9' => Node::BackReference(self.earlier_groups + usize::from(letter - b'0')),
            b'w' | b'W' => class(b"word"),
            b's' | b'S' => class(b"space"),
            b'b' => Node::Look(Look::WordEdge),
            b'B' => Node::Look(Look::NoWordEdge),
            b'<' => Node::Look(Look::WordStart),
            b'>' => Node::Look(Look::WordEnd),
            b'`' => Node::Look(Look::Start),
            b'\'' => Node::Look(Look::End),
            _ => return Ok(self.character()),
        };
        self.rest = &self.rest[1..];
        Ok(node)
    }

    fn repetitions(&mut self, mut node: Node) -> Parsed<Node> {
        // A basic expression reads the star of `^*` as itself.
        let is_anchor =
            matches!(node, Node::Look(_)) && (!self.flags.extended || self.flags.strict);
        if is_anchor || self.flags.fixed {
            return Ok(node);
        }
        while let Some((least, most)) = self.repetition()? {
            if let Node::Literal(text) = &mut node
                && self.flags.ignore_case
            {
                text.make_ascii_lowercase();
            }
            if matches!(&node, Node::Repeat { node, .. } if stacked_repeats(node) >= 3) {
                return Err(TOO_DEEP);
            }
            node = Node::Repeat { node: node.into(), least, most };
        }
        Ok(node)
    }

    fn repetition(&mut self) -> Parsed<Option<(usize, usize)>> {
        let before = self.rest;
        Ok(if let Some(rest) = before.strip_prefix(b"*") {
            self.rest = &rest[rest.iter().take_while(|&&byte| byte == b'*').count()..];
            Some((0, UNBOUNDED))
        } else if self.take(b'+') {
            Some((1, UNBOUNDED))
        } else if self.take(b'?') {
            Some((0, 1))
        } else if self.take(b'{') {
            let interval = self.interval()?;
            if interval.is_none() {
                self.rest = before;
            }
            interval
        } else {
            None
        })
    }

    /// An extended expression reads a brace that starts no interval as itself.
    fn interval(&mut self) -> Parsed<Option<(usize, usize)>> {
        let least = self.count()?;
        let most = match self.rest.strip_prefix(b",") {
            Some(rest) => {
                self.rest = rest;
                self.count()?.or(Some(UNBOUNDED))
            }
            None => least,
        };
        match (least.unwrap_or(0), most, self.take(b'}')) {
            (least, Some(most), true) if least <= most => Ok(Some((least, most))),
            (_, _, false) if self.flags.extended => Ok(None),
            (_, _, false) if self.rest.is_empty() => Err("Unmatched \\{"),
            _ => Err("Invalid content of \\{\\}"),
        }
    }

    fn count(&mut self) -> Parsed<Option<usize>> {
        match crate::utilities::options::take_number(&mut self.rest) {
            Some(count) if count > MAX_COUNT as u64 => {
                Err("Regular expression too big: the limit of a count is 32767")
            }
            count => Ok(count.map(|count| count as usize)),
        }
    }

    /// Takes ASCII text that holds no operator and is followed by none that repeats it.
    fn plain_text(&mut self) -> Option<&'p [u8]> {
        let is_plain =
            |byte: &&u8| byte.is_ascii() && (self.flags.fixed || !b"\\.[*^$+?{|()".contains(byte));
        let length = self.rest.iter().take_while(is_plain).count();
        let length = if length == self.rest.len() { length } else { length.checked_sub(1)? };
        self.rest.split_off(..length).filter(|text| !text.is_empty())
    }
}

fn stacked_repeats(node: &Node) -> usize {
    match node {
        Node::Repeat { node, .. } => 1 + stacked_repeats(node),
        _ => 0,
    }
}

fn push_text(nodes: &mut Vec<Node>, text: &[u8], flags: Flags) {
    let text =
        text.iter().map(|&byte| if flags.ignore_case { byte.to_ascii_lowercase() } else { byte });
    match nodes.last_mut() {
        Some(Node::Literal(earlier)) => earlier.extend(text),
        _ => nodes.push(Node::Literal(text.collect())),
    }
}

/// The byte that sed means by what follows a backslash, and the length of that.
pub fn escaped_byte(escape: &[u8]) -> Option<(u8, usize)> {
    let (radix, most) = match escape {
        [b'x', ..] => (16, 2),
        [b'o', ..] => (8, 3),
        [b'd', ..] => (10, 3),
        [b'c', b'\\', b'\\', ..] => return Some((0x1c, 3)),
        [b'c', letter, ..] => return Some((letter.to_ascii_uppercase() ^ 0x40, 2)),
        [letter, ..] => {
            return b"atnvfr"
                .iter()
                .zip(b"\x07\t\n\x0b\x0c\r")
                .find(|(name, _)| *name == letter)
                .map(|(_, &byte)| (byte, 1));
        }
        [] => return None,
    };
    let digits =
        escape[1..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, length) =
        digits.fold((0, 0), |(value, length), digit| (value * radix + digit, length + 1));
    (length > 0).then_some((value as u8, length + 1))
}
