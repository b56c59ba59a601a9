//! A vector search for a few texts, in either case, of which every match contains one.
//!
//! It looks for the two rarest bytes of each text at their distance, 64 places at a time.

use super::Flags;
use super::parse::Node;
use crate::sys::bits::within;

/// With more, walking a DFA is as fast.
const MAX_NEEDLES: usize = 5;
/// Bytes of ordinary text, from the most common. Any other counts as rare.
const COMMON: &[u8] = b" etaoinsrl0dc1h2um.p-f/g_:y,bw=v3\"54k";

pub struct Needles {
    needles: Vec<Needle>,
    ignores_case: bool,
}

struct Needle {
    text: Vec<u8>,
    /// Where its rarest bytes are.
    probes: [usize; 2],
}

impl Needles {
    /// Gives none where there are no such texts, or just one that a plain search can find.
    pub fn of(tree: &Node, flags: Flags) -> Option<Self> {
        let texts = texts(tree).filter(|texts| texts.len() > 1 || flags.ignore_case)?;
        let needles =
            texts.into_iter().map(|text| Needle::new(&text[..text.len().min(32)])).collect();
        Some(Self { needles, ignores_case: flags.ignore_case })
    }

    /// The first place where one of them may begin.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let mut base = 0;
        while let Some(window) = text[base..].first_chunk::<96>() {
            let mut places =
                self.needles.iter().fold(0, |places, needle| places | self.places(needle, window));
            while places != 0 {
                let at = base + places.trailing_zeros() as usize;
                if self.begins(&text[at..]) {
                    return Some(at);
                }
                places &= places - 1;
            }
            base += 64;
        }
        (base..text.len()).find(|&at| self.begins(&text[at..]))
    }

    #[inline(always)]
    fn places(&self, needle: &Needle, window: &[u8; 96]) -> u64 {
        // Setting this bit in both makes the cases equal. It also lets a few other bytes through.
        let fold = if self.ignores_case { 0x20 } else { 0 };
        needle.probes.iter().fold(u64::MAX, |places, &probe| {
            let mut bytes = [fold; 64];
            bytes.iter_mut().zip(&window[probe % 32..][..64]).for_each(|(byte, own)| *byte |= own);
            places & within(&bytes, needle.text[probe] | fold, needle.text[probe] | fold)
        })
    }

    fn begins(&self, text: &[u8]) -> bool {
        self.needles.iter().any(|Needle { text: needle, .. }| match self.ignores_case {
            true => {
                text.get(..needle.len()).is_some_and(|start| start.eq_ignore_ascii_case(needle))
            }
            false => text.starts_with(needle),
        })
    }
}

impl Needle {
    fn new(text: &[u8]) -> Self {
        let rarity =
            |&at: &usize| COMMON.iter().position(|&byte| byte == text[at]).unwrap_or(usize::MAX);
        let rarest = (0..text.len()).max_by_key(rarity).unwrap_or(0);
        let other = (0..text.len()).filter(|&at| at != rarest).max_by_key(rarity).unwrap_or(rarest);
        Self { text: text.into(), probes: [rarest, other] }
    }
}

fn texts(node: &Node) -> Option<Vec<&[u8]>> {
    match node {
        Node::Literal(text) => Some(vec![text]),
        Node::Group(_, node) | Node::Repeat { node, least: 1.., .. } => texts(node),
        Node::Alternate(branches) if branches.len() <= MAX_NEEDLES => {
            let all = branches.iter().map(texts).collect::<Option<Vec<_>>>()?.concat();
            (all.len() <= MAX_NEEDLES).then_some(all)
        }
        Node::Concat(nodes) => nodes.iter().filter_map(texts).max_by_key(|texts| {
            let shortest = texts.iter().map(|text| text.len()).min();
            (shortest.min(Some(4)), MAX_NEEDLES - texts.len(), shortest)
        }),
        _ => None,
    }
}
