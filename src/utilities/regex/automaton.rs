//! Says quickly whether much text matches, with a lazy DFA.
//!
//! The DFA carries no Unicode tables. Where the answer hangs on the class of a character beyond
//! ASCII, or on a back-reference, it gives none, and the backtracker decides that line.

use super::Flags;
use super::factor::factored_texts;
use super::needles::Needles;
use super::parse::{Look, Node, UNBOUNDED};
use super::set::{Member, Set, Wide};
use super::skip::Skip;
use super::table::Table;
use crate::shell::characters::with_case;
use regex_automata::Anchored;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::{look::LookMatcher, start};
use regex_syntax::hir::{self, Class, ClassUnicode, ClassUnicodeRange, Hir};
use std::sync::{Arc, OnceLock};

/// Walking through this much text costs about as much as filling a table.
const TABLE_AFTER: usize = 100 << 10;

pub struct Automaton {
    dfa: DFA,
    needles: Option<Needles>,
    skip: Option<Skip>,
    table: OnceLock<Option<Table>>,
    anchored: Anchored,
    /// It accepts more than the expression does.
    is_loose: bool,
}

impl Automaton {
    /// Gives none for an expression that is too large, which is then left to the backtracker.
    pub fn build(tree: &Node, flags: Flags) -> Option<Self> {
        let mut translator =
            Translator { flags, is_loose: false, needs_ascii: false, factors: flags.ignore_case };
        let hir = translator.translate(tree);
        let mut looks = LookMatcher::new();
        looks.set_line_terminator(flags.line_end.unwrap_or(b'\n'));
        let config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
        let config = config.look_matcher(looks).nfa_size_limit(Some(200 << 20));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir).ok()?;
        let anchored = if nfa.is_always_start_anchored() { Anchored::Yes } else { Anchored::No };
        let mut config = DFA::config().cache_capacity(64 << 20).skip_cache_capacity_check(true);
        for byte in (0x80..=0xff).filter(|_| translator.needs_ascii) {
            config = config.quit(byte, true);
        }
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        let skip = leaving_bytes(&dfa)
            .filter(|_| !anchored.is_anchored())
            .and_then(|leaves| Skip::of(tree, flags, leaves));
        Some(Self {
            dfa,
            skip,
            needles: Needles::of(tree, flags),
            table: OnceLock::new(),
            anchored,
            is_loose: translator.is_loose,
        })
    }

    pub fn runner(self: &Arc<Self>) -> Runner {
        Runner { automaton: self.clone(), cache: self.dfa.create_cache(), start: None, scanned: 0 }
    }
}

/// Which bytes lead out of the first state.
fn leaving_bytes(dfa: &DFA) -> Option<[bool; 256]> {
    let mut cache = dfa.create_cache();
    let start = dfa
        .start_state(&mut cache, &start::Config::new())
        .ok()
        .filter(|start| !start.is_tagged())?;
    let mut leaves = [true; 256];
    for byte in 0..=255 {
        let next =
            dfa.next_state(&mut cache, start, byte).ok().filter(|_| cache.clear_count() == 0)?;
        leaves[usize::from(byte)] = next != start;
    }
    Some(leaves)
}

/// One thread's use of an automaton.
pub struct Runner {
    automaton: Arc<Automaton>,
    cache: Cache,
    /// The first state, and how often the cache had been cleared when it was made.
    start: Option<(LazyStateID, usize)>,
    scanned: usize,
}

impl Runner {
    pub fn needles(&self) -> Option<&Needles> {
        self.automaton.needles.as_ref()
    }

    pub fn has_prefix(&self) -> bool {
        matches!(self.automaton.skip, Some(Skip::Prefix(_)))
    }

    /// Where each line of a block ends that may match, and whether it surely does.
    /// Gives none where a walk through each line is the better way.
    pub fn scan(&mut self, block: &[u8], end: u8) -> Option<Vec<(usize, bool)>> {
        self.scanned += block.len();
        // An anchored walk rules most lines out by their first bytes.
        if self.scanned < TABLE_AFTER || self.automaton.anchored.is_anchored() {
            return None;
        }
        let start = self.start_state()?;
        let Automaton { dfa, table, is_loose, .. } = &*self.automaton;
        let table = table.get_or_init(|| Table::build(dfa, &mut self.cache, start, end));
        let mut ends = table.as_ref()?.scan(block);
        ends.iter_mut().for_each(|(_, is_certain)| *is_certain &= !is_loose);
        Some(ends)
    }

    #[inline]
    pub fn is_match(&mut self, text: &[u8]) -> Option<bool> {
        let state = self.walk(text)?;
        let is_doubtful = state.is_quit() || state.is_match() && self.automaton.is_loose;
        (!is_doubtful).then(|| state.is_match())
    }

    /// The state that decides a text.
    #[inline]
    fn walk(&mut self, mut text: &[u8]) -> Option<LazyStateID> {
        let start = self.start_state()?;
        let clears = self.cache.clear_count();
        let Automaton { dfa, skip, .. } = &*self.automaton;
        let mut state = start;
        while !text.is_empty() {
            // A cleared cache gives its numbers to other states.
            let skip = skip.as_ref().filter(|_| self.cache.clear_count() == clears);
            match skip.map(|skip| skip.find(text)) {
                Some(Some(at)) => text = &text[at..],
                Some(None) => break,
                None => {}
            }
            let idle = skip.map(|_| start);
            while let Some(&byte) = text.split_off_first() {
                state = dfa.next_state(&mut self.cache, state, byte).ok()?;
                if state.is_tagged() {
                    return Some(state);
                } else if Some(state) == idle {
                    break;
                }
            }
        }
        dfa.next_eoi_state(&mut self.cache, state).ok()
    }

    #[inline]
    fn start_state(&mut self) -> Option<LazyStateID> {
        if self.start.is_none_or(|(_, clears)| clears != self.cache.clear_count()) {
            let config = start::Config::new().anchored(self.automaton.anchored);
            let state = self.automaton.dfa.start_state(&mut self.cache, &config).ok()?;
            self.start = Some((state, self.cache.clear_count()));
        }
        self.start.map(|(state, _)| state)
    }
}

struct Translator {
    flags: Flags,
    is_loose: bool,
    needs_ascii: bool,
    /// Lists of texts have yet to be factored.
    factors: bool,
}

impl Translator {
    fn translate(&mut self, node: &Node) -> Hir {
        let repeat = |sub: Hir, min, max| {
            Hir::repetition(hir::Repetition { min, max, greedy: true, sub: sub.into() })
        };
        match node {
            Node::Literal(text) if self.flags.ignore_case => Hir::concat(
                text.iter().map(|&byte| bytes([byte, byte.to_ascii_uppercase()])).collect(),
            ),
            Node::Literal(text) => Hir::literal(&text[..]),
            Node::Set(set) => self.set(set),
            Node::Look(look) => Hir::look(self.look(*look)),
            Node::Group(_, inside) => self.translate(inside),
            Node::BackReference(_) => {
                self.is_loose = true;
                repeat(bytes(0..=255), 0, None)
            }
            Node::Concat(nodes) => {
                Hir::concat(nodes.iter().map(|node| self.translate(node)).collect())
            }
            Node::Alternate(nodes)
                if self.factors
                    && let Some(tree) = factored_texts(nodes) =>
            {
                self.factors = false;
                let hir = self.translate(&tree);
                self.factors = true;
                hir
            }
            Node::Alternate(nodes) => {
                Hir::alternation(nodes.iter().map(|node| self.translate(node)).collect())
            }
            Node::Repeat { node, least, most } => repeat(
                self.translate(node),
                *least as u32,
                (*most != UNBOUNDED).then_some(*most as u32),
            ),
        }
    }

    fn set(&mut self, set: &Set) -> Hir {
        let narrow = bytes((0..=255).filter(|&byte| set.bytes[byte as usize]));
        if !set.has_wide() {
            return narrow;
        }
        let wide = wide_members(set).unwrap_or_else(|| {
            self.is_loose |= matches!(set.wide, Wide::Listed { .. });
            all_wide()
        });
        Hir::alternation(vec![narrow, Hir::class(Class::Unicode(wide))])
    }

    fn look(&mut self, look: Look) -> hir::Look {
        let is_anchor =
            matches!(look, Look::Start | Look::End | Look::LineStart(_) | Look::LineEnd(_));
        self.needs_ascii |= self.flags.utf8 && !is_anchor;
        match look {
            Look::Start => hir::Look::Start,
            Look::End => hir::Look::End,
            Look::LineStart(_) => hir::Look::StartLF,
            Look::LineEnd(_) => hir::Look::EndLF,
            Look::WordEdge => hir::Look::WordAscii,
            Look::NoWordEdge => hir::Look::WordAsciiNegate,
            Look::WordStart => hir::Look::WordStartAscii,
            Look::WordEnd => hir::Look::WordEndAscii,
            Look::NoWordBefore => hir::Look::WordStartHalfAscii,
            Look::NoWordAfter => hir::Look::WordEndHalfAscii,
        }
    }
}

fn all_wide() -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new('\u{80}', char::MAX)])
}

/// The members of several bytes, where the set lists few enough to ask it about each.
fn wide_members(set: &Set) -> Option<ClassUnicode> {
    const MOST_LISTED: usize = 4096;
    let Wide::Listed { members, negated, ignore_case } = &set.wide else { return None };
    let mut listed = Vec::new();
    for member in members {
        let Member::Range(range) = member else { return None };
        listed.extend(range.clone().filter_map(char::from_u32).take(MOST_LISTED));
        if listed.len() >= MOST_LISTED {
            return None;
        }
    }
    let class = |letters: Vec<char>| {
        ClassUnicode::new(letters.into_iter().map(|it| ClassUnicodeRange::new(it, it)))
    };
    if *ignore_case {
        // Folding leaves out the dotless i, and may know fewer letters than `with_case` does.
        let cases = listed.iter().flat_map(|&it| [with_case(it, true), with_case(it, false), it]);
        let mut folded = class(cases.chain(['ı']).collect());
        folded.try_case_fold_simple().ok()?;
        listed = folded.iter().flat_map(|range| range.start()..=range.end()).collect();
    }
    listed.retain(|&letter| !letter.is_ascii() && set.holds_wide(letter.into()) != *negated);
    let mut wide = class(listed);
    if *negated {
        wide.symmetric_difference(&all_wide());
    }
    Some(wide)
}

fn bytes(members: impl IntoIterator<Item = u8>) -> Hir {
    let ranges = members.into_iter().map(|byte| hir::ClassBytesRange::new(byte, byte));
    Hir::class(Class::Bytes(hir::ClassBytes::new(ranges)))
}
