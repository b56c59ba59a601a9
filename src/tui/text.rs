//! Measures, cuts and wraps text by the cells that it takes on a terminal.
//!
//! Escape sequences take none, and a grapheme (a letter with its marks, a joined emoji) is never
//! split. Text from outside goes through `clean` or `label` first, so that it cannot move the
//! cursor or talk to the terminal.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::style::RESET;

/// Cells of a tab that `clean` has not expanded, as in a text that is being edited.
pub const TAB: &str = "    ";

/// One grapheme or one escape sequence.
pub struct Piece<'a> {
    pub start: usize,
    pub text: &'a str,
    pub width: usize,
}

impl Piece<'_> {
    fn is_escape(&self) -> bool {
        self.text.starts_with('\x1b')
    }

    fn sets_style(&self) -> bool {
        let parameters = self.text.strip_prefix("\x1b[").and_then(|rest| rest.strip_suffix('m'));
        parameters.is_some_and(|text| text.bytes().all(|byte| matches!(byte, b'0'..=b';')))
    }
}

pub fn pieces(text: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let (length, width) = match rest.as_bytes() {
            [] => return None,
            [0x1b, ..] => (escape_length(rest.as_bytes()), 0),
            [b'\t', ..] => (1, TAB.len()),
            [..0x20 | 0x7f, ..] => (1, 0),
            [..0x7f] | [..0x7f, ..=0x7f, ..] => (1, 1),
            _ => rest.graphemes(true).next().map(|found| (found.len(), found.width()))?,
        };
        start += length;
        Some(Piece { start: start - length, text: &rest[..length], width })
    })
}

/// The extent of the sequence that starts here (ECMA-48, 5.4 and 5.6). A string that is never
/// terminated ends with its line.
fn escape_length(bytes: &[u8]) -> usize {
    let run = |from: usize, within: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| within(byte)).count()
    };
    let with_final = |end: usize| end + usize::from(matches!(bytes.get(end), Some(0x30..0x7f)));
    match bytes.get(1) {
        Some(b'[') => with_final(run(2, |byte| (0x20..0x40).contains(byte))),
        Some(b']' | b'P' | b'X' | b'^' | b'_') => {
            let end = run(2, |byte| !matches!(byte, 0x07 | 0x1b | b'\n'));
            match bytes[end..] {
                [0x07, ..] => end + 1,
                [0x1b, b'\\', ..] => end + 2,
                _ => end,
            }
        }
        _ => with_final(run(1, |byte| (0x20..0x30).contains(byte))),
    }
}

/// Whether each byte is one cell, as in most text.
fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

pub fn width(text: &str) -> usize {
    if is_plain(text) { text.len() } else { pieces(text).map(|piece| piece.width).sum() }
}

/// Keeps text, newlines and colours. Expands tabs, and drops every other control.
pub fn clean(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    let mut cleaned = String::with_capacity(text.len());
    let mut column = 0;
    for piece in pieces(text) {
        match piece.text {
            "\n" => {
                cleaned.push('\n');
                column = 0;
            }
            "\t" => {
                cleaned.extend((column % 8..8).map(|_| ' '));
                column += 8 - column % 8;
            }
            "\u{feff}" => {}
            text if text.starts_with(char::is_control) && !piece.sets_style() => {}
            text => {
                cleaned.push_str(text);
                column += piece.width;
            }
        }
    }
    cleaned
}

/// One line without styles, in which each control shows as a blank or a mark.
pub fn label(text: &str) -> String {
    let shown = pieces(text).filter(|piece| !piece.is_escape()).map(|piece| match piece.text {
        "\r" => "",
        "\t" | "\n" => " ",
        text if text.starts_with(char::is_control) => "\u{fffd}",
        text => text,
    });
    shown.collect()
}

/// The cells of a line in this range, with their styles. Half a wide character becomes a blank.
pub fn slice(line: &str, cells: Range<usize>) -> String {
    let mut kept = String::new();
    let mut column = 0;
    for piece in pieces(line) {
        let end = column + piece.width;
        if piece.is_escape() || (column >= cells.start && end <= cells.end) {
            kept.push_str(piece.text);
        } else {
            kept.extend((column.max(cells.start)..end.min(cells.end)).map(|_| ' '));
        }
        if end > cells.end {
            break;
        }
        column = end;
    }
    close_style(kept)
}

/// The line within `columns`, ending in an ellipsis if some is lost.
pub fn truncate(line: &str, columns: usize) -> String {
    let mut total = 0;
    let overflows = pieces(line).any(|piece| {
        total += piece.width;
        total > columns
    });
    match columns {
        _ if !overflows => close_style(line.into()),
        0 => String::new(),
        _ => slice(line, 0..columns - 1) + "…",
    }
}

/// The line in exactly `columns`.
pub fn fit(line: &str, columns: usize) -> String {
    let line = truncate(line, columns);
    let missing = columns.saturating_sub(width(&line));
    line + &" ".repeat(missing)
}

/// Where a line breaks into rows of `columns`: after a blank where there is one. The rows cover
/// the whole line, so a row can end in one blank more than fits.
pub fn rows(line: &str, columns: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut start = 0;
    let mut used = 0;
    let mut after_blank = None;
    for piece in pieces(line) {
        let needed = if piece.text == " " { 0 } else { piece.width };
        while used > 0 && piece.width > 0 && used + needed > columns {
            let (end, taken) = after_blank.take().unwrap_or((piece.start, used));
            rows.push(start..end);
            start = end;
            used -= taken;
        }
        used += piece.width;
        if piece.text == " " {
            after_blank = Some((piece.start + 1, used));
        }
    }
    rows.push(start..line.len());
    rows
}

/// Breaks text at its newlines and into rows of `columns`. Each row opens and closes its own
/// styles, so that something else can be drawn beside it.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    if text.len() <= columns && is_plain(text) {
        return vec![text.into()];
    }
    let mut wrapped = Vec::new();
    let mut open = Vec::new();
    for line in text.split('\n') {
        for range in rows(line, columns) {
            let is_last = range.end == line.len() && width(&line[range.clone()]) <= columns;
            let row = if is_last { &line[range] } else { line[range].trim_end_matches(' ') };
            wrapped.push(close_style(open.concat() + row));
            track_styles(row, &mut open);
        }
    }
    wrapped
}

/// Keeps in `open` the sequences in force after `row`: the latest few since the last reset.
fn track_styles<'a>(row: &'a str, open: &mut Vec<&'a str>) {
    for piece in pieces(row).filter(Piece::is_escape) {
        match piece.text {
            RESET | "\x1b[m" => open.clear(),
            sequence => open.push(sequence),
        }
        open.drain(..open.len().saturating_sub(8));
    }
}

fn close_style(mut line: String) -> String {
    if line.rfind('\x1b').is_some_and(|last| !line[last..].starts_with(RESET)) {
        line.push_str(RESET);
    }
    line
}
