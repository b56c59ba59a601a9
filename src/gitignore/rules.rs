//! One file of patterns, as gitignore(5) describes them.

use super::Case;
use crate::shell::pattern::PathGlob;
use std::path::Path;

#[derive(Default)]
pub struct Rules(Vec<Rule>);

struct Rule {
    glob: PathGlob,
    /// It began with `!`.
    keeps: bool,
    /// It ended with `/`.
    is_for_directories: bool,
}

impl Rules {
    pub fn read(path: &Path, case: Case) -> Self {
        let text = case.fold(super::read(path));
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        Self(text.split(|&byte| byte == b'\n').filter_map(Rule::parse).collect())
    }

    /// Whether the last rule that matches excludes the path, which starts at the rules' directory.
    pub fn verdict(&self, path: &[u8], is_directory: bool) -> Option<bool> {
        let applies =
            |rule: &&Rule| (is_directory || !rule.is_for_directories) && rule.glob.matches(path);
        self.0.iter().rfind(applies).map(|rule| !rule.keeps)
    }
}

impl Rule {
    fn parse(line: &[u8]) -> Option<Self> {
        let mut line = line.strip_suffix(b"\r").unwrap_or(line);
        while line.ends_with(b" ") && !line.ends_with(b"\\ ") {
            line = &line[..line.len() - 1];
        }
        if line.starts_with(b"#") {
            return None;
        }
        let kept = line.strip_prefix(b"!");
        let line = kept.unwrap_or(line);
        let directory = line.strip_suffix(b"/");
        let pattern = directory.unwrap_or(line);
        let mut names = pattern.strip_prefix(b"/").unwrap_or(pattern).split(|&byte| byte == b'/');
        // Git does not clean a pattern, so `./a` matches nothing.
        if names.any(|name| matches!(name, b"" | b".")) {
            return None;
        }
        let start: &[u8] = if pattern.contains(&b'/') { b"" } else { b"**/" };
        // `a/**` is what `a` holds, not `a`.
        let end: &[u8] = if pattern.ends_with(b"/**") { b"/*" } else { b"" };
        Some(Self {
            glob: PathGlob::without_braces(&[start, pattern, end].concat()),
            keeps: kept.is_some(),
            is_for_directories: directory.is_some(),
        })
    }
}
