//! From the tree of an expression to the steps that the backtracker follows.

use super::Flags;
use super::parse::{Look, Node, UNBOUNDED};
use super::prefixes::Prefixes;
use super::set::{Member, Set};
use crate::compact_sort::CompactSort;

const MAX_STEPS: usize = 500_000;

pub enum Step {
    Literal(Box<[u8]>),
    /// Any of these texts, which are sorted.
    OneOf(Vec<Box<[u8]>>),
    Run(Run),
    Look(Look),
    /// Notes the position in a slot: a group's start or end, or where a turn of a loop began.
    Save(usize),
    /// Fails unless the position has moved on from the one in this slot.
    Progress(usize),
    BackReference(usize),
    /// Goes on, and on failure tries from this step.
    Fork(usize),
    Jump(usize),
    Match,
}

/// Members of a set, as many as possible.
pub struct Run {
    pub set: Box<Set>,
    pub least: usize,
    pub most: usize,
    pub retreat: Retreat,
}

/// Which shorter runs are worth trying when what follows fails.
#[derive(Clone, Copy, PartialEq)]
pub enum Retreat {
    None,
    /// Those that this byte follows.
    To(u8),
    All,
}

pub struct Program {
    pub steps: Vec<Step>,
    pub slots: usize,
    pub flags: Flags,
    /// The bytes that a match can begin with, unless it can be empty before the end of the text.
    pub first_bytes: Option<Box<[bool; 256]>>,
    /// Present if a match is one of a list of texts.
    pub prefixes: Option<Prefixes>,
    /// The first step that is more than a note.
    pub opening: usize,
    /// There is one way through the steps. The first match that greedy runs find is then the
    /// longest, and each try overwrites the slots of the last.
    pub is_straight: bool,
    pub has_back_references: bool,
}

type Compiled = Result<(), &'static str>;

impl Program {
    pub fn compile(tree: &Node, groups: usize, flags: Flags) -> Result<Self, &'static str> {
        let mut program = Self {
            steps: Vec::new(),
            slots: 2 * groups,
            flags,
            first_bytes: None,
            prefixes: None,
            opening: 0,
            is_straight: true,
            has_back_references: false,
        };
        program.emit(tree)?;
        program.steps.push(Step::Match);
        program.opening = program.skip_notes(0);
        program.limit_retreats();
        let mut first_bytes = Box::new([false; 256]);
        let may_be_empty = add_first_bytes(tree, &mut first_bytes, flags);
        program.first_bytes = (!may_be_empty).then_some(first_bytes);
        program.prefixes =
            program.lone_choice().map(|texts| Prefixes::new(texts, flags.ignore_case));
        Ok(program)
    }

    /// The texts, if choosing one is all that the program does with its input.
    fn lone_choice(&self) -> Option<&[Box<[u8]>]> {
        let mut steps =
            self.steps.iter().filter(|step| !matches!(step, Step::Look(_) | Step::Save(_)));
        match (steps.next(), steps.next()) {
            (Some(Step::OneOf(texts)), Some(Step::Match)) => Some(texts),
            _ => None,
        }
    }

    /// The whole program, if that is one or more bytes of a set.
    #[inline]
    pub fn lone_run(&self) -> Option<&Run> {
        match &self.steps[..] {
            [Step::Run(run @ Run { least: 1, .. }), Step::Match] if !run.set.has_wide() => {
                Some(run)
            }
            _ => None,
        }
    }

    /// The whole program, if that is a run up to the end of the text, as in trimming blanks.
    #[inline]
    pub fn trailing_run(&self) -> Option<&Run> {
        match &self.steps[..] {
            [Step::Run(run @ Run { most: UNBOUNDED, .. }), Step::Look(Look::End), Step::Match] => {
                Some(run)
            }
            _ => None,
        }
    }

    /// The two runs, if the whole program is like `^ +| +$`, which trims both ends.
    #[inline]
    pub fn outer_runs(&self) -> Option<[&Run; 2]> {
        use Step::{Fork, Jump, Match};
        match &self.steps[..] {
            [
                Fork(4),
                Step::Look(Look::Start),
                Step::Run(leading),
                Jump(6),
                Step::Run(trailing @ Run { most: UNBOUNDED, .. }),
                Step::Look(Look::End),
                Match,
            ] => Some([leading, trailing]),
            _ => None,
        }
    }

    fn push(&mut self, step: Step) -> Compiled {
        self.is_straight &=
            matches!(step, Step::Literal(_) | Step::Run(_) | Step::Look(_) | Step::Save(_));
        self.has_back_references |= matches!(step, Step::BackReference(_));
        self.steps.push(step);
        match self.steps.len() {
            ..MAX_STEPS => Ok(()),
            _ => Err("Regular expression too big: the limit is 500000 steps"),
        }
    }

    fn emit(&mut self, node: &Node) -> Compiled {
        match node {
            Node::Literal(text) => self.push(Step::Literal(text[..].into())),
            Node::Set(set) => self.run(set.clone(), 1, 1),
            Node::Look(look) => self.push(Step::Look(*look)),
            Node::BackReference(number) => self.push(Step::BackReference(*number)),
            Node::Group(number, inside) => {
                self.push(Step::Save(2 * number - 2))?;
                self.emit(inside)?;
                self.push(Step::Save(2 * number - 1))
            }
            Node::Concat(nodes) => nodes.iter().try_for_each(|node| self.emit(node)),
            Node::Alternate(branches) => self.alternate(branches),
            Node::Repeat { node, least, most } => match &**node {
                Node::Set(set) => self.run(set.clone(), *least, *most),
                Node::Literal(text) if text.len() == 1 && text.is_ascii() => {
                    let member = Member::Range(text[0].into()..=text[0].into());
                    self.run(Set::new(vec![member], false, self.flags), *least, *most)
                }
                _ => self.repeat(node, *least, *most),
            },
        }
    }

    fn run(&mut self, set: Box<Set>, least: usize, most: usize) -> Compiled {
        let retreat = if least == most { Retreat::None } else { Retreat::All };
        self.push(Step::Run(Run { set, least, most, retreat }))
    }

    fn alternate(&mut self, branches: &[Node]) -> Compiled {
        let text = |node: &Node| node.plain_text().map(Box::<[u8]>::from);
        // A few branches keep their order, which decides what groups get of equal matches.
        if !(1..8).contains(&branches.len())
            && let Some(mut texts) = branches.iter().map(text).collect::<Option<Vec<_>>>()
        {
            texts.compact_sort();
            texts.dedup();
            return self.push(Step::OneOf(texts));
        }
        let mut jumps = Vec::new();
        for branch in &branches[..branches.len() - 1] {
            let fork = self.steps.len();
            self.push(Step::Fork(0))?;
            self.emit(branch)?;
            jumps.push(self.steps.len());
            self.push(Step::Jump(0))?;
            self.steps[fork] = Step::Fork(self.steps.len());
        }
        self.emit(&branches[branches.len() - 1])?;
        jumps.into_iter().for_each(|jump| self.steps[jump] = Step::Jump(self.steps.len()));
        Ok(())
    }

    fn repeat(&mut self, node: &Node, least: usize, most: usize) -> Compiled {
        for _ in 0..least {
            let before = self.steps.len();
            self.emit(node)?;
            if self.steps.len() == before {
                return Ok(());
            }
        }
        let mut forks = Vec::new();
        for _ in 0..if most == UNBOUNDED { 1 } else { most - least } {
            let fork = self.steps.len();
            let slot = self.slots;
            forks.push(fork);
            self.push(Step::Fork(0))?;
            if most == UNBOUNDED {
                self.slots += 1;
                self.push(Step::Save(slot))?;
                self.emit(node)?;
                self.push(Step::Progress(slot))?;
                self.push(Step::Jump(fork))?;
            } else {
                self.emit(node)?;
            }
        }
        forks.into_iter().for_each(|fork| self.steps[fork] = Step::Fork(self.steps.len()));
        Ok(())
    }

    fn skip_notes(&self, from: usize) -> usize {
        from + self.steps[from..].iter().take_while(|step| matches!(step, Step::Save(_))).count()
    }

    fn limit_retreats(&mut self) {
        for index in 0..self.steps.len() {
            let Step::Run(run @ Run { retreat: Retreat::All, .. }) = &self.steps[index] else {
                continue;
            };
            let retreat = match &self.steps[self.skip_notes(index + 1)] {
                Step::Match | Step::Look(Look::End) => Retreat::None,
                Step::Literal(text) if !run.set.may_begin(text[0]) => Retreat::None,
                Step::Literal(text) if !self.flags.ignore_case && text[0].is_ascii() => {
                    Retreat::To(text[0])
                }
                Step::Run(next) if next.least > 0 && !overlap(&run.set, &next.set) => Retreat::None,
                _ => Retreat::All,
            };
            if let Step::Run(run) = &mut self.steps[index] {
                run.retreat = retreat;
            }
        }
    }
}

fn overlap(one: &Set, other: &Set) -> bool {
    let shared = one.bytes.iter().zip(&other.bytes).fold(false, |any, (a, b)| any | (a & b));
    shared || one.has_wide() && other.has_wide()
}

/// Marks the bytes that a match of this node can begin with, and says whether it can be empty
/// before the end of the text.
fn add_first_bytes(node: &Node, bytes: &mut [bool; 256], flags: Flags) -> bool {
    let mut add = |node| add_first_bytes(node, bytes, flags);
    match node {
        Node::Look(Look::End) => false,
        Node::Look(_) | Node::BackReference(_) => true,
        Node::Group(_, node) => add(node),
        Node::Concat(nodes) => nodes.iter().all(add),
        Node::Alternate(nodes) => nodes.iter().filter(|node| add(node)).count() > 0,
        Node::Repeat { node, least, .. } => add(node) || *least == 0,
        Node::Literal(text) => {
            bytes[text[0] as usize] = true;
            bytes[text[0].to_ascii_uppercase() as usize] |= flags.ignore_case;
            false
        }
        Node::Set(set) => {
            bytes.iter_mut().zip(&set.bytes).for_each(|(first, held)| *first |= held);
            bytes[0xc2..].iter_mut().for_each(|first| *first |= set.has_wide());
            false
        }
    }
}
