//! From a pattern's text to its compiled form.

use super::extended::{Extended, Group, Item};
use super::run::{Atom, RunBuilder};
use super::set::Set;
use super::{Form, Options};
use crate::shell::characters;

/// Groups nested deeper than this are read as plain text.
const MAX_NESTING: usize = 32;

pub(super) fn form(text: &[u8], options: Options) -> Form {
    let items = sequence(text, options, 0);
    if items.iter().any(|item| matches!(item, Item::Group(_))) {
        return Form::Extended(Extended { items, utf8: options.utf8 });
    }
    let mut runs = items.into_iter().filter_map(|item| match item {
        Item::Run(run) => Some(run),
        _ => None,
    });
    let head = runs.next().expect("a sequence begins with a run");
    match runs.next_back() {
        Some(tail) => Form::Starred { head, middle: runs.collect(), tail },
        None => Form::Fixed(head),
    }
}

/// Gives runs, possibly empty, with one star or group between each two.
fn sequence(mut text: &[u8], options: Options, depth: usize) -> Vec<Item> {
    let mut items = Vec::with_capacity(5);
    let mut run = RunBuilder::default();
    // Once a bracket finds no end, no later one will.
    let mut brackets_close = true;
    loop {
        let plain =
            text.iter().take_while(|byte| !options.fold_case && !b"*?[\\+@!".contains(byte));
        run.bytes.extend_from_slice(text.split_off(..plain.count()).unwrap_or_default());
        text = match text {
            [] => break,
            _ if let Some((group, length)) = group(text, options, depth) => {
                items.extend([Item::Run(run.finish(options.utf8)), Item::Group(group)]);
                &text[length..]
            }
            [b'*', rest @ ..] if run.is_empty() && matches!(items.last(), Some(Item::Star)) => rest,
            [b'*', rest @ ..] => {
                items.extend([Item::Run(run.finish(options.utf8)), Item::Star]);
                rest
            }
            [b'?', rest @ ..] => {
                run.push(Atom::Any);
                rest
            }
            [b'[', rest @ ..]
                if brackets_close && let Some((set, length)) = Set::parse(rest, options) =>
            {
                run.push(Atom::Set(set.into()));
                &rest[length..]
            }
            [b'\\', rest @ ..] if !rest.is_empty() => literal(rest, options, &mut run),
            [first, ..] => {
                brackets_close &= *first != b'[' || text.starts_with(b"[[:");
                literal(text, options, &mut run)
            }
        };
    }
    items.push(Item::Run(run.finish(options.utf8)));
    items
}

/// Takes one character that stands for itself, and gives the rest.
fn literal<'a>(text: &'a [u8], options: Options, run: &mut RunBuilder) -> &'a [u8] {
    let (code, length) = characters::first(text, options.utf8);
    if options.fold_case && char::from_u32(code).is_some_and(char::is_alphabetic) {
        run.push(Atom::Set(Set::folded(code).into()));
    } else {
        run.bytes.extend_from_slice(&text[..length]);
    }
    &text[length..]
}

/// The group that begins the text, and its length.
fn group(text: &[u8], options: Options, depth: usize) -> Option<(Group, usize)> {
    let [operator @ (b'?' | b'*' | b'+' | b'@' | b'!'), b'(', ..] = *text else { return None };
    if !options.extglob || depth == MAX_NESTING {
        return None;
    }
    let mut bounds = vec![1];
    let mut at = 2;
    let mut open = 1;
    while open > 0 {
        match text.get(at)? {
            b'\\' => at += 1,
            b'[' => at += Set::parse(&text[at + 1..], options).map_or(0, |(_, length)| length),
            b'(' => open += 1,
            b')' => open -= 1,
            b'|' if open == 1 => bounds.push(at),
            _ => {}
        }
        at += 1;
    }
    bounds.push(at - 1);
    let branch = |pair: &[usize]| sequence(&text[pair[0] + 1..pair[1]], options, depth + 1);
    Some((Group { operator, branches: bounds.windows(2).map(branch).collect() }, at))
}
