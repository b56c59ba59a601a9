//! Colours source code by what most languages share: comments, strings, numbers and keywords.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::Printable;
use crate::tui::{Palette, Role, text};

/// Source code, and the name of its language.
pub struct Code<'a> {
    pub source: &'a str,
    pub language: &'a str,
}

struct Syntax {
    line_comment: &'static str,
    has_block_comments: bool,
    quotes: &'static str,
    keywords: &'static str,
}

const BRACES: &str = "as async await break case catch chan class const continue def default defer \
    do else enum export extends false finally fn for from func function go if impl implements \
    import in interface let loop match mod mut new nil null package private protected pub public \
    range return select self static struct super switch this throw trait true try type typedef \
    use var void where while yield";
const SHELL: &str = "break case continue do done elif else esac exit export fi for function if \
    in local readonly return then trap until while FROM RUN COPY CMD ENV WORKDIR ENTRYPOINT";
const SCRIPT: &str = "False None True and as assert async await begin break class continue def do \
    elif else elseif elsif end except false finally for from function if import in is lambda \
    local module nil not or pass raise return then true try unless while with yield";
const SQL: &str = "AND AS BY CREATE DELETE DROP FROM GROUP HAVING IN INSERT INTO JOIN LEFT LIMIT \
    NOT NULL ON OR ORDER SELECT SET TABLE UPDATE VALUES WHERE";

impl Syntax {
    fn of(language: &str) -> Option<Self> {
        let (line_comment, has_block_comments, quotes, keywords) = match language {
            "c" | "cpp" | "c++" | "cs" | "csharp" | "cue" | "go" | "java" | "javascript" | "js"
            | "json" | "kotlin" | "php" | "swift" | "ts" | "typescript" | "zig" => {
                ("//", true, "\"'`", BRACES)
            }
            // A single quote may start a lifetime.
            "rs" | "rust" => ("//", true, "\"", BRACES),
            "bash" | "dockerfile" | "fish" | "make" | "makefile" | "sh" | "shell" | "zsh" => {
                ("#", false, "\"'", SHELL)
            }
            "perl" | "py" | "python" | "rb" | "ruby" => ("#", false, "\"'", SCRIPT),
            "ini" | "toml" | "yaml" | "yml" => ("#", false, "\"", "true false null"),
            "lua" => ("--", false, "\"'", SCRIPT),
            "sql" => ("--", true, "\"'", SQL),
            _ => return None,
        };
        Some(Self { line_comment, has_block_comments, quotes, keywords })
    }

    /// The length of the token at the start of `rest`, and its colour.
    fn token(&self, rest: &str, after_blank: bool) -> (usize, Option<Role>) {
        let first = rest.chars().next().unwrap_or_default();
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        if rest.starts_with(self.line_comment) && (after_blank || first != '#') {
            (rest.find('\n').unwrap_or(rest.len()), Some(Role::Muted))
        } else if self.has_block_comments && rest.starts_with("/*") {
            (rest.find("*/").map_or(rest.len(), |end| end + 2), Some(Role::Muted))
        } else if self.quotes.contains(first) {
            (string_length(rest.as_bytes()), Some(Role::Success))
        } else if is_word(first) {
            let word = &rest[..rest.find(|c| !is_word(c)).unwrap_or(rest.len())];
            let is_keyword = self.keywords.split(' ').any(|keyword| keyword == word);
            let number = first.is_ascii_digit().then_some(Role::Accent);
            (word.len(), number.or(is_keyword.then_some(Role::Name)))
        } else {
            (first.len_utf8(), None)
        }
    }
}

/// A string that is not closed ends with its line, so that one stray quote colours little.
fn string_length(text: &[u8]) -> usize {
    let mut escaped = false;
    for (at, &byte) in text.iter().enumerate().skip(1) {
        if byte == b'\n' || (byte == text[0] && !escaped) {
            return at + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

impl Code<'_> {
    /// The lines, each with its own colours. Code is never wrapped, so that it can be copied.
    pub(super) fn lines(&self, palette: Palette) -> Vec<String> {
        let source = text::clean(self.source.strip_suffix('\n').unwrap_or(self.source));
        let syntax = Syntax::of(&self.language.to_lowercase());
        let Some(syntax) = syntax.filter(|_| palette.is_colored() && !source.contains('\x1b'))
        else {
            return text::wrap(&source, usize::MAX);
        };
        let mut colored = String::new();
        let mut at = 0;
        while at < source.len() {
            let after_blank = at == 0 || source[..at].ends_with([' ', '\n']);
            let (length, role) = syntax.token(&source[at..], after_blank);
            let token = &source[at..at + length];
            match role {
                Some(role) => drop(write!(colored, "{}", palette.paint(role, token))),
                None => colored.push_str(token),
            }
            at += length;
        }
        text::wrap(&colored, usize::MAX)
    }
}

impl Printable for Code<'_> {
    fn print(&self, out: &mut dyn Write, _: usize, palette: Palette) -> io::Result<()> {
        self.lines(palette)
            .iter()
            .try_for_each(|line| writeln!(out, "{}", format!("  {line}").trim_end()))
    }
}
