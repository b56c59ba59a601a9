//! The rules of a `.dockerignore`. The client applies them: the engine builds what it is sent.
//!
//! Docker turns a pattern into a regular expression, which differs from a glob in its treatment
//! of `**` and of brackets. So does this.

use crate::shell::pattern::PathGlob;
use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use std::cell::RefCell;

/// The last rule that matches a path, or a directory above it, decides.
#[derive(Default)]
pub struct Ignore {
    rules: Vec<Rule>,
}

struct Rule {
    matcher: Matcher,
    /// For a rule that began with `!`: a glob that matches at least as much.
    keeps: Option<PathGlob>,
}

enum Matcher {
    Exact(String),
    Prefix(String),
    Suffix(String),
    Regex(PikeVM, Box<RefCell<Cache>>),
}

impl Ignore {
    /// Fails with the number of the line that is no pattern.
    pub fn parse(text: &str) -> Result<Self, usize> {
        let mut rules = Vec::new();
        for (number, line) in (1_usize..).zip(text.trim_start_matches('\u{feff}').lines()) {
            if !line.starts_with('#') && !line.trim().is_empty() {
                rules.push(Rule::parse(line.trim()).ok_or(number)?);
            }
        }
        Ok(Self { rules })
    }

    pub fn excludes(&self, path: &str) -> bool {
        let ends = memchr::memchr_iter(b'/', path.as_bytes()).chain([path.len()]);
        let applies = |rule: &&Rule| ends.clone().any(|end| rule.matcher.matches(&path[..end]));
        self.rules.iter().rfind(applies).is_some_and(|rule| rule.keeps.is_none())
    }

    /// Whether something in this excluded directory may be taken back in.
    pub fn may_keep_inside(&self, directory: &str) -> bool {
        let mut globs = self.rules.iter().filter_map(|rule| rule.keeps.as_ref());
        globs.any(|glob| glob.may_match_inside(directory.as_bytes()))
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let line = if cfg!(windows) { &line.replace('\\', "/") } else { line };
        let kept = line.strip_prefix('!').map(str::trim_start);
        let pattern = clean(Some(kept.unwrap_or(line)).filter(|pattern| !pattern.is_empty())?);
        let keeps = kept.map(|_| {
            let known = pattern.find("**").into_iter().chain(pattern.find('[')).min();
            let glob = known.map_or(pattern.clone(), |end| format!("{}*/**", &pattern[..end]));
            PathGlob::without_braces(glob.as_bytes())
        });
        Some(Self { matcher: Matcher::new(&pattern)?, keeps })
    }
}

/// A `..` that leaves the context stays, and so matches nothing.
fn clean(pattern: &str) -> String {
    crate::sys::fs::clean_segments(pattern).join("/")
}

impl Matcher {
    fn new(pattern: &str) -> Option<Self> {
        let is_literal = |text: &&str| !text.contains(['*', '?', '[', ']', '\\']);
        if is_literal(&pattern) {
            return Some(Self::Exact(pattern.into()));
        }
        if let Some(end) = pattern.strip_prefix("**").filter(is_literal) {
            return Some(Self::Suffix(end.into()));
        }
        if let Some(start) = pattern.strip_suffix("**").filter(is_literal) {
            return Some(Self::Prefix(start.into()));
        }
        let regex = PikeVM::new(&expression(pattern)?).ok()?;
        let cache = RefCell::new(regex.create_cache());
        Some(Self::Regex(regex, cache.into()))
    }

    fn matches(&self, path: &str) -> bool {
        match self {
            Self::Exact(text) => path == text,
            Self::Prefix(start) => path.starts_with(start),
            Self::Suffix(end) => path.ends_with(end) || end.strip_prefix('/') == Some(path),
            Self::Regex(regex, cache) => regex.is_match(&mut cache.borrow_mut(), path),
        }
    }
}

fn expression(pattern: &str) -> Option<String> {
    let mut regex = String::from("^");
    let mut characters = pattern.chars().peekable();
    let mut in_class = false;
    while let Some(character) = characters.next() {
        match character {
            '\\' => regex += &regex_syntax::escape(&characters.next()?.to_string()),
            '[' | ']' if in_class == (character == ']') => {
                in_class = !in_class;
                regex.push(character);
            }
            '^' | '-' if in_class => regex.push(character),
            '*' if !in_class && characters.next_if_eq(&'*').is_some() => {
                characters.next_if_eq(&'/');
                regex += if characters.peek().is_some() { "(.*/)?" } else { ".*" };
            }
            '*' if !in_class => regex += "[^/]*",
            '?' if !in_class => regex += "[^/]",
            _ => regex += &regex_syntax::escape(&character.to_string()),
        }
    }
    Some(regex + "$")
}

#[cfg(test)]
mod tests {
    use super::Ignore;

    #[test]
    fn patterns_mean_what_docker_makes_of_them() {
        for (pattern, excluded, kept) in [
            ("/a/../b/", "b/c", "a/b"),
            ("a**/key", "ab/c/key", "abkey"),
            ("a**/key", "akey", "b/akey"),
            ("a/**", "a/b/c", "a"),
            ("**.log", "a/b.log", "a/log"),
            ("**/b", "b", "ab"),
            ("**/*.o", "a/b/c.o", "a/o"),
            ("a/**/b/**/c", "a/b/x/y/c", "a/c"),
            ("[!a]", "!", "b"),
            ("[^a-c]?", "dé", "bb"),
            ("a\\*(b)", "a*(b)", "ax(b)"),
            ("*\n!a/b", "a/c", "a/b/c"),
            ("../a\nb", "b", "a"),
        ] {
            let rules = Ignore::parse(pattern).unwrap();
            assert!(rules.excludes(excluded) && !rules.excludes(kept), "{pattern}");
        }
    }

    #[test]
    fn a_line_that_is_no_pattern_is_named() {
        for text in ["a\n[b", "# [\n!", "\nb\\"] {
            assert_eq!(Ignore::parse(text).err(), Some(2), "{text}");
        }
    }
}
