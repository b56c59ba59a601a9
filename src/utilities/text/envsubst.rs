//! `envsubst`.

use crate::utilities::input::Blocks;
use crate::utilities::{Job, Result};
use std::collections::HashMap;

/// The next `$NAME` or `${NAME}`: the text before it, the name, and the text after it.
fn next_reference(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    memchr::memchr_iter(b'$', text).find_map(|dollar| {
        let mut rest = &text[dollar + 1..];
        let is_braced = rest.starts_with(b"{") && rest.split_off_first().is_some();
        let name =
            super::take_while(&mut rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let rest = if is_braced { rest.strip_prefix(b"}")? } else { rest };
        (!name.first()?.is_ascii_digit()).then_some((&text[..dollar], name, rest))
    })
}

fn names_in(mut text: &[u8]) -> Vec<&[u8]> {
    let mut names = Vec::new();
    while let Some((_, name, rest)) = next_reference(text) {
        names.push(name);
        text = rest;
    }
    names
}

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("v|variables")?;
    args.expect_operands(usize::from(args.has("v")), 1)?;
    let chosen = args.operands.first().map(|format| names_in(format));
    if args.has("v") {
        return Ok(chosen.iter().flatten().try_for_each(|name| job.out.line(name, b'\n'))?);
    }
    let environment: HashMap<_, _> = job.shell.environment().into_iter().collect();
    let mut source = job.stdin()?.with_line_limit();
    let mut blocks = Blocks::new(&mut source, b'\n');
    while let Some(mut text) = blocks.next(&mut job.out)? {
        while let Some((before, name, rest)) = next_reference(text) {
            if chosen.as_ref().is_none_or(|chosen| chosen.contains(&name)) {
                job.out.put(before)?;
                job.out.put(environment.get(name).map_or(&[], Vec::as_slice))?;
            } else {
                job.out.put(&text[..text.len() - rest.len()])?;
            }
            text = rest;
        }
        job.out.put(text)?;
    }
    Ok(())
}
