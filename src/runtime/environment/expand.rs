//! `${NAME}` and `${NAME:-default}` in the values of an invowkfile.

/// How deep defaults may nest.
const DEEPEST: usize = 16;

/// One part of a text.
pub enum Piece<'a> {
    Text(&'a str),
    Reference { name: &'a str, default: Option<Vec<Piece<'a>>> },
}

/// Whether the text means anything but itself.
pub fn has_references(text: &str) -> bool {
    text.contains("${")
}

/// The parts of a text, or what is wrong with it.
pub fn parse(text: &str) -> Result<Vec<Piece<'_>>, String> {
    parse_within(text, 0)
}

fn parse_within(mut text: &str, depth: usize) -> Result<Vec<Piece<'_>>, String> {
    let mut pieces = Vec::new();
    while let Some((before, inside)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text("${")]);
            text = inside;
            continue;
        }
        let end = closing_brace(inside).ok_or("a `${` is not closed")?;
        pieces.extend([Piece::Text(before), reference(&inside[..end], depth)?]);
        text = &inside[end + 1..];
    }
    pieces.push(Piece::Text(text));
    Ok(pieces)
}

fn closing_brace(inside: &str) -> Option<usize> {
    let mut open = 1;
    inside.bytes().position(|byte| {
        open += i32::from(byte == b'{') - i32::from(byte == b'}');
        open == 0
    })
}

fn reference(inside: &str, depth: usize) -> Result<Piece<'_>, String> {
    if depth == DEEPEST {
        return Err(format!("defaults nest deeper than the limit of {DEEPEST}"));
    }
    let (name, default) = match inside.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (inside, None),
    };
    if !crate::project::names::VARIABLE.fits(name) {
        let shown = &inside[..inside.floor_char_boundary(60)];
        return Err(format!("`${{{shown}}}` is not a form that ivk expands"));
    }
    let default = default.map(|text| parse_within(text, depth + 1)).transpose()?;
    Ok(Piece::Reference { name, default })
}
