//! Concrete data as one flat array of eight-byte nodes.
//!
//! A container is followed by its contents, and a struct's contents are labels and values in
//! turn. A string that stands in the source as it is stays there. The parser writes plain data
//! here directly; the evaluator appends its results, and links to the plain data within them.

use std::iter;

/// The position of a node on the tape.
pub type Index = u32;

/// What a node is, which decides what its `size` means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    Null,
    False,
    True,
    /// `size` decimal digits of the source.
    Digits,
    /// A label without quotes, `size` bytes of the source.
    Name,
    /// A string of `size` bytes, between quotes in the source.
    Quoted,
    /// A string in the pool, at which `size` points.
    Text,
    /// The digits of an integer in the pool.
    Int,
    /// The JSON text of a float in the pool.
    Float,
    /// The Base64 text of bytes in the pool.
    Bytes,
    /// The next `size` nodes are the items.
    List,
    /// The next `size` nodes are the fields.
    Struct,
    /// Stands for the node at `size`.
    Link,
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Node {
    /// Three bytes reach past the limit on a file's size.
    offset: [u8; 3],
    pub tag: Tag,
    pub size: u32,
}

impl Node {
    #[inline]
    pub fn new(tag: Tag, offset: usize, size: usize) -> Self {
        let [low, middle, high, _] = (offset as u32).to_le_bytes();
        Self { offset: [low, middle, high], tag, size: size as u32 }
    }

    /// Where the source gives this value.
    #[inline]
    pub fn offset(self) -> usize {
        let [low, middle, high] = self.offset;
        u32::from_le_bytes([low, middle, high, 0]) as usize
    }

    /// The text of a node that does not use the pool.
    #[inline]
    pub fn source_text(self, source: &str) -> &str {
        let start = self.offset() + usize::from(self.tag == Tag::Quoted);
        &source[start..start + self.size as usize]
    }
}

#[derive(Debug, Default)]
pub struct Tape {
    pub nodes: Vec<Node>,
    /// Texts that the source does not hold as they are, end to end.
    pub pool: String,
    /// Where each of them ends.
    pool_ends: Vec<u32>,
}

impl Tape {
    #[inline]
    pub fn len(&self) -> Index {
        self.nodes.len() as Index
    }

    #[inline]
    pub fn node(&self, index: Index) -> Node {
        self.nodes[index as usize]
    }

    #[inline]
    pub fn push(&mut self, tag: Tag, offset: usize, size: usize) -> Index {
        self.nodes.push(Node::new(tag, offset, size));
        self.len() - 1
    }

    /// Adds a node for all that the pool has gained since the last such node.
    pub fn push_pooled(&mut self, tag: Tag, offset: usize) -> Index {
        self.pool_ends.push(self.pool.len() as u32);
        self.push(tag, offset, self.pool_ends.len() - 1)
    }

    /// Adds a tape whose links point into this one, and gives the place of its first node.
    pub fn append(&mut self, other: Self) -> Index {
        let first = self.len();
        let texts = self.pool_ends.len() as u32;
        let bytes = self.pool.len() as u32;
        self.nodes.extend(other.nodes.into_iter().map(|node| match node.tag {
            Tag::Text | Tag::Int | Tag::Float | Tag::Bytes => {
                Node { size: node.size + texts, ..node }
            }
            _ => node,
        }));
        self.pool_ends.extend(other.pool_ends.into_iter().map(|end| end + bytes));
        self.pool.push_str(&other.pool);
        first
    }

    /// Ends a container with the last node.
    #[inline]
    pub fn close(&mut self, container: Index) {
        self.nodes[container as usize].size = self.len() - container - 1;
    }

    /// The node after this value and its contents.
    #[inline]
    pub fn after(&self, index: Index) -> Index {
        let node = self.node(index);
        index + 1 + if matches!(node.tag, Tag::List | Tag::Struct) { node.size } else { 0 }
    }

    /// The items of a list.
    pub fn items(&self, list: Index) -> impl Iterator<Item = Index> {
        self.members(list + 1, self.after(list), 0)
    }

    /// The labels of a struct. Each one's value is the next node.
    pub fn labels(&self, of: Index) -> impl Iterator<Item = Index> {
        self.members(of + 1, self.after(of), 1)
    }

    /// The members from `next` up to `end`, each of which has `lead` nodes before its value.
    pub fn members(&self, mut next: Index, end: Index, lead: u32) -> impl Iterator<Item = Index> {
        iter::from_fn(move || {
            let member = (next < end).then_some(next)?;
            next = self.after(member + lead);
            Some(member)
        })
    }

    /// The text of a label, string or number.
    #[inline]
    pub fn text<'a>(&'a self, node: Node, source: &'a str) -> &'a str {
        let size = node.size as usize;
        match node.tag {
            Tag::Digits | Tag::Name | Tag::Quoted => node.source_text(source),
            _ => {
                let start = size.checked_sub(1).map_or(0, |before| self.pool_ends[before]);
                &self.pool[start as usize..self.pool_ends[size] as usize]
            }
        }
    }
}
