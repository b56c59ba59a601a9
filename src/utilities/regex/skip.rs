//! Finds where a match may begin, so that an automaton need not step through what lies before.

use super::Flags;
use super::parse::Node;
use memchr::memmem::Finder;

pub enum Skip {
    /// Every match begins with this text.
    Prefix(Box<Finder<'static>>),
    Few([u8; 3]),
    Many(Box<[bool; 256]>),
}

impl Skip {
    /// `leaves` says which bytes take the automaton out of its first state. Gives none where most
    /// text is made of those.
    pub fn of(tree: &Node, flags: Flags, leaves: [bool; 256]) -> Option<Self> {
        if let Node::Concat(nodes) = tree
            && let Some(Node::Literal(text)) = nodes.first()
            && text.len() > 1
            && text == tree.required()
            && !flags.ignore_case
        {
            return Some(Self::Prefix(Finder::new(text).into_owned().into()));
        }
        let bytes: Vec<u8> = (0..=255).filter(|&byte| leaves[usize::from(byte)]).collect();
        match bytes[..] {
            [one] => Some(Self::Few([one; 3])),
            [one, other] => Some(Self::Few([one, other, other])),
            [one, other, third] => Some(Self::Few([one, other, third])),
            _ if bytes.iter().filter(|byte| byte.is_ascii_lowercase()).count() > 4 => None,
            _ => Some(Self::Many(leaves.into())),
        }
    }

    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Prefix(finder) => finder.find(text),
            Self::Few([one, other, third]) => memchr::memchr3(*one, *other, *third, text),
            Self::Many(leaves) => text.iter().position(|&byte| leaves[usize::from(byte)]),
        }
    }
}
