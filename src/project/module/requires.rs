//! Edits the `requires` of a manifest, and leaves the rest of its text alone.
//!
//! Each edit is evaluated again, so one that CUE would read differently is never made.

use std::ops::Range;

use super::{Manifest, Requirement};
use crate::cue::{Document, Field, quote};
use crate::error::{Error, Result};

/// As an item of the list, on lines of its own.
pub fn render(requirement: &Requirement) -> String {
    let Requirement { git_url, constraint, alias, path, .. } = requirement;
    let fields =
        [("git_url:", git_url), ("version:", constraint), ("alias:", alias), ("path:", path)];
    let mut text = String::from("\t{\n");
    for (label, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        text += &format!("\t\t{label:<8} {}\n", quote(value));
    }
    text + "\t},\n"
}

/// The manifest with these after its requirements.
pub fn append(document: &Document, added: &[Requirement]) -> Result<Document> {
    let mut expected = Manifest::decode(document, None)?.requirements;
    expected.extend_from_slice(added);
    let items: String = added.iter().map(render).collect();
    let edited = with_items(document, &items).and_then(|text| evaluate(document, text, &expected));
    edited.ok_or_else(|| by_hand(document, "add this to it", &items))
}

/// The manifest without any requirement of these keys.
pub fn remove(document: &Document, keys: &[String]) -> Result<Document> {
    let all = Manifest::decode(document, None)?.requirements;
    let goes: Vec<_> = all.iter().map(|each| keys.contains(&each.key())).collect();
    let (removed, expected): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|each| keys.contains(&each.key()));
    let edited =
        without_items(document, &goes).and_then(|text| evaluate(document, text, &expected));
    let items: String = removed.iter().map(render).collect();
    edited.ok_or_else(|| by_hand(document, "remove this from it", &items))
}

fn evaluate(old: &Document, text: String, expected: &[Requirement]) -> Option<Document> {
    let document = Document::evaluate(old.path(), text).ok()?;
    (Manifest::decode(&document, None).ok()?.requirements == expected).then_some(document)
}

fn by_hand(document: &Document, change: &str, items: &str) -> Error {
    let path = document.path().display();
    Error::new(format!(
        "cannot edit {path}: its `requires` is computed, not a plain list; {change}, then run `ivk module sync`:\n{}",
        items.trim_end()
    ))
}

/// Where the parts of a `requires` that is written out in full are.
struct List {
    field: Range<usize>,
    items: Vec<Range<usize>>,
}

impl List {
    fn of(field: Field<'_>) -> Option<Self> {
        let source = field.value.document().source();
        let span = field.value.span();
        let label = source.get(field.offset..span.start)?;
        let is_between = |span: &Range<usize>, open, close| {
            source[span.clone()].starts_with(open) && source[span.clone()].ends_with(close)
        };
        let is_item =
            |item: &Range<usize>| span.contains(&item.start) && is_between(item, '{', '}');
        let items: Vec<_> = field.value.items().map(|item| item.span()).collect();
        let is_plain = label.trim_matches(['"', ':', ' ', '\t', '\r', '\n']) == "requires"
            && is_between(&span, '[', ']')
            && items.iter().all(is_item)
            && items.is_sorted_by(|one, next| one.end <= next.start);
        is_plain.then_some(Self { field: field.offset..span.end, items })
    }
}

fn requires_field(document: &Document) -> Option<Field<'_>> {
    document.root().fields().find(|field| field.name == "requires")
}

fn with_items(document: &Document, items: &str) -> Option<String> {
    let source = document.source();
    let line_end = if source.contains("\r\n") { "\r\n" } else { "\n" };
    let Some(field) = requires_field(document) else {
        let block = format!("\n\nrequires: [\n{items}]\n");
        return Some(source.trim_end().to_owned() + &block.replace('\n', line_end));
    };
    let list = List::of(field)?;
    let bracket = list.field.end - 1;
    let mut text = source.to_owned();
    match blank_before(source, bracket) {
        Some(line) => text.insert_str(line, &items.replace('\n', line_end)),
        None => text.insert_str(bracket, &format!("\n{items}").replace('\n', line_end)),
    }
    if let Some(last) = list.items.last().filter(|last| !has_comma(&source[last.end..])) {
        text.insert(last.end, ',');
    }
    Some(text)
}

/// `goes` has an answer for each item.
fn without_items(document: &Document, goes: &[bool]) -> Option<String> {
    let list = List::of(requires_field(document)?)?;
    let mut text = document.source().to_owned();
    if !goes.contains(&false) {
        let mut block = with_surroundings(&text, list.field);
        if text[..block.start].ends_with('\n') && text[..block.end].ends_with('\n') {
            block.start = blank_before(&text, block.start - 1).unwrap_or(block.start);
            block.end = blank_after(&text, block.end).unwrap_or(block.end);
        }
        text.replace_range(block, "");
        return Some(text);
    }
    for (item, _) in list.items.into_iter().zip(goes).rev().filter(|(_, goes)| **goes) {
        text.replace_range(with_surroundings(&text, item), "");
    }
    Some(text)
}

/// With the comma after it, and as whole lines if nothing else is on them.
fn with_surroundings(text: &str, span: Range<usize>) -> Range<usize> {
    let after = text[span.end..].trim_start().strip_prefix(',');
    let end = after.map_or(span.end, |rest| text.len() - rest.trim_start_matches(' ').len());
    let lines = blank_before(text, span.start).zip(blank_after(text, end));
    lines.map_or(span.start..end, |(start, end)| start..end)
}

/// The start of the line, if it is blank up to the offset.
fn blank_before(text: &str, offset: usize) -> Option<usize> {
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    text[start..offset].trim().is_empty().then_some(start)
}

/// The start of the next line, if this one is blank from the offset on.
fn blank_after(text: &str, offset: usize) -> Option<usize> {
    let end = text[offset..].find('\n').map_or(text.len(), |newline| offset + newline + 1);
    text[offset..end].trim().is_empty().then_some(end)
}

/// Whether a comma comes first, after blanks and comments.
fn has_comma(rest: &str) -> bool {
    let mut lines = rest.lines().map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("//"));
    first.is_some_and(|line| line.starts_with(','))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "module: \"m\"\nversion: \"1.0.0\"\n";
    const A: &str = r#"{git_url: "git@h:a", version: "1"}"#;
    const B: &str = "\t{\n\t\tgit_url: \"git@h:b\"\n\t\tversion: \"2\"\n\t},\n";

    fn text(rest: &str) -> String {
        HEAD.to_owned() + &rest.replace('A', A).replace('B', B)
    }

    fn document(text: &str) -> Document {
        Document::evaluate("invowkmod.cue", text).unwrap()
    }

    fn add_b(text: &str) -> Result<Document> {
        let b = Requirement {
            git_url: "git@h:b".into(),
            constraint: "2".into(),
            ..Requirement::default()
        };
        append(&document(text), &[b])
    }

    #[test]
    fn an_item_is_appended_however_the_list_is_written() {
        for (before, after) in [
            ("", "\nrequires: [\nB]\n"),
            ("// requires: []", "// requires: []\n\nrequires: [\nB]\n"),
            ("requires: []", "requires: [\nB]"),
            ("\"requires\": [A] // ]\n", "\"requires\": [A,\nB] // ]\n"),
            ("requires: [\n\tA, // ]\n]\n", "requires: [\n\tA, // ]\nB]\n"),
            (
                "let x = 1\nauthor: \"\\(x)\"\nrequires: [A,]",
                "let x = 1\nauthor: \"\\(x)\"\nrequires: [A,\nB]",
            ),
        ] {
            assert_eq!(add_b(&text(before)).unwrap().source(), text(after));
            let saved_on_windows = |rest| format!("\u{feff}{}", text(rest).replace('\n', "\r\n"));
            assert_eq!(add_b(&saved_on_windows(before)).unwrap().source(), saved_on_windows(after));
        }
    }

    #[test]
    fn items_go_with_their_lines_and_the_last_with_its_block() {
        for (before, after) in [
            ("\nrequires: [\n\tA,\n]\n\n// end\n", "// end\n"),
            ("requires: [A], author: \"me\"\n", "author: \"me\"\n"),
            ("requires: [\n\tA,\n\t// b\nB\tA,\n]\n", "requires: [\n\t// b\nB]\n"),
            ("requires: [A, B]", "requires: [B]"),
        ] {
            let edited = remove(&document(&text(before)), &["git@h:a".into()]).unwrap();
            assert_eq!(edited.source(), text(after));
        }
    }

    #[test]
    fn a_computed_list_is_left_to_its_author() {
        for rest in [
            "_all: [A]\nrequires: _all",
            "requires: [A, B] & [A, B]",
            "requires: [for r in [\"a\", \"c\"] {git_url: \"git@h:\\(r)\", version: \"1\"}]",
        ] {
            let error = remove(&document(&text(rest)), &["git@h:a".into()]).unwrap_err();
            assert!(error.to_string().contains("git@h:a"), "{error}");
        }
        assert!(add_b(&text("requires: [A]\nrequires: [A]")).is_err());
    }
}
