//! Source text to plain data on a tape, and a tree for whatever is not plain.
//!
//! There is one parser, and it has no tokens: it looks at bytes. It takes each struct and list
//! for plain data, and writes it to the tape as it goes. At the first member that is not plain,
//! the members so far become nodes of the tree that point at their data.

mod ast;
mod declaration;
mod expression;
mod number;
mod scanner;
mod scope;
mod string;

pub use ast::*;
pub use scope::Universe;
pub use string::quote;

use bumpalo::Bump;

use super::Outcome;
use super::limits::Stack;
use super::tape::Tape;

struct Parser<'a> {
    source: &'a str,
    position: usize,
    tape: Tape,
    arena: &'a Bump,
    stack: &'a Stack,
    depth: u32,
    /// The members of the unfinished structs and lists that are not plain, innermost last.
    members: Vec<Member<'a>>,
    imports: Vec<Import<'a>>,
    /// Reused for the text of each string that has escapes.
    scratch: Vec<u8>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, position: usize, arena: &'a Bump, stack: &'a Stack) -> Self {
        let (tape, members, imports, scratch) = Default::default();
        Self { source, position, tape, arena, stack, depth: 0, members, imports, scratch }
    }
}

/// Parses a whole file.
pub fn parse<'a>(
    source: &'a str,
    arena: &'a Bump,
    stack: &'a Stack,
    universe: fn() -> Universe,
) -> Outcome<(Tape, Expr<'a>)> {
    let start = source.len() - source.strip_prefix('\u{feff}').unwrap_or(source).len();
    let mut parser = Parser::new(source, start, arena, stack);
    // Enough for common data, so that the tape is never moved. Pages left untouched cost nothing.
    parser.tape.nodes.reserve(source.len() / 6);
    let root = parser.file()?;
    if root.form().is_some() || !parser.imports.is_empty() {
        let imports = arena.alloc_slice_fill_iter(parser.imports);
        scope::Binder::new(source, &parser.tape, stack, &universe()).file(imports, root)?;
    }
    Ok((parser.tape, root))
}

/// Where the field's value that starts at `offset` ends.
pub fn end_of_value(source: &str, offset: usize) -> usize {
    super::limits::with_enough_stack(|stack| {
        let arena = Bump::new();
        let mut parser = Parser::new(source, offset, &arena, stack);
        parser.field_value().map_or(offset, |_| source[..parser.position].trim_end().len())
    })
}
