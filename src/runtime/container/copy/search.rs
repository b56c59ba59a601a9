//! What a `find` that removes files would have found, had the container got them.
//!
//! Its words come from the container, so nothing runs them here.

use crate::agent::files;
use crate::agent::removal::{begins_expression, is_recursive_option};
use crate::shell::outline::{self, Command};
use crate::shell::pattern::{Options, Pattern};
use crate::sys::fs::{self, Follow, Place};
use crate::sys::handle::{AsHandle, HandleRef};

pub struct Search {
    /// Whether it finds all that `may_find` says, and not only some of that.
    pub is_exact: bool,
    pub is_recursive: bool,
    /// One of them must match, if there is any.
    names: Vec<Pattern>,
    /// The letter after `-type`.
    kind: Option<u8>,
    depths: [usize; 2],
    needs_empty: bool,
}

impl Search {
    /// `script` shows whether what it prints goes on to `rm`.
    pub fn that_removes(words: &[Vec<u8>], script: &[Command]) -> Option<Self> {
        let words: Vec<_> = words.iter().map(Vec::as_slice).collect();
        let action = words.iter().position(|it| matches!(*it, b"-delete" | b"-exec" | b"-execdir"));
        let (tests, action) = words.split_at(action.unwrap_or(words.len()));
        let reader = reader_of(tests, script).filter(|_| action.is_empty());
        let piped: Vec<_> = reader.iter().flat_map(|it| &it.words).map(String::as_bytes).collect();
        let action = if action.is_empty() { &piped[..] } else { action };
        // All but the options, and the marks of `-exec`.
        let is_mark =
            |word: &[u8]| word.starts_with(b"-") || matches!(word, b"{}" | b"+" | b";" | b"xargs");
        let programs: Vec<_> = action.iter().filter(|word| !is_mark(word)).collect();
        let is_plain = match &programs[..] {
            [] => action.contains(&&b"-delete"[..]),
            [program] => fs::base_name(program) == b"rm",
            _ => false,
        };
        let has_rm =
            |word: &&&[u8]| word.split(|&byte| byte == b' ').any(|it| fs::base_name(it) == b"rm");
        let may_remove = match programs.first() {
            Some(&&program) => program != b"echo" && programs.iter().any(has_rm),
            None => has_indirect_removal(script),
        };
        if !is_plain && !may_remove {
            return None;
        }
        let mut search = Self {
            is_exact: is_plain
                && !action.iter().any(|word| matches!(*word, b"-o" | b"-or" | b"-i")),
            is_recursive: action
                .iter()
                .skip_while(|word| fs::base_name(word) != b"rm")
                .any(|word| *word != b"-print" && is_recursive_option(word)),
            names: Vec::new(),
            kind: None,
            depths: [0, usize::MAX],
            needs_empty: false,
        };
        search.read(tests);
        Some(search)
    }

    fn read(&mut self, mut tests: &[&[u8]]) {
        let number = |word: &[u8]| str::from_utf8(word).ok()?.parse().ok();
        let mut is_grouped = false;
        let mut name_tests = 0;
        while !tests.is_empty() {
            tests = match tests {
                [b"-name" | b"-path", _, b"-prune", b"-o", rest @ ..]
                | [b"!" | b"-not", b"-name" | b"-iname" | b"-path" | b"-type", _, rest @ ..] => {
                    self.is_exact = false;
                    rest
                }
                [test @ (b"-name" | b"-iname"), name, rest @ ..] => {
                    let options =
                        Options { fold_case: *test == b"-iname", utf8: true, extglob: false };
                    self.names.push(Pattern::new(name, options));
                    name_tests += 1;
                    match rest {
                        [b"-o", b"-name" | b"-iname", ..] if is_grouped => {
                            name_tests -= 1;
                            &rest[1..]
                        }
                        _ => rest,
                    }
                }
                [b"-type", [kind @ (b'f' | b'd')], rest @ ..] if self.kind.is_none() => {
                    self.kind = Some(*kind);
                    rest
                }
                [limit @ (b"-mindepth" | b"-maxdepth"), depth, rest @ ..]
                    if number(depth).is_some() =>
                {
                    self.depths[usize::from(*limit == b"-maxdepth")] = number(depth).unwrap_or(0);
                    rest
                }
                [bracket @ (b"(" | b")"), rest @ ..] => {
                    is_grouped = *bracket == b"(";
                    rest
                }
                [b"-depth" | b"-print" | b"-print0" | b"-prune" | b"-a", rest @ ..] => rest,
                _ => {
                    self.needs_empty |= tests[0] == b"-empty";
                    self.is_exact = false;
                    &tests[1..]
                }
            };
        }
        self.is_exact &= name_tests <= 1;
    }

    pub fn may_find(&self, root: HandleRef, path: &[u8], is_directory: bool, depth: usize) -> bool {
        let status = || files::status(root, path);
        let is_empty = || match is_directory {
            true => Place::pinned(Some(root), path)
                .and_then(|place| place.open_directory(Follow::No))
                .and_then(|directory| fs::entries(directory.as_handle()))
                .is_ok_and(|entries| entries.is_empty()),
            false => status().is_some_and(|status| status.size == 0),
        };
        (self.depths[0]..=self.depths[1]).contains(&depth)
            && (self.names.is_empty()
                || self.names.iter().any(|it| it.matches(fs::base_name(path))))
            && match self.kind {
                Some(b'd') => is_directory,
                Some(_) => status().is_some_and(|status| status.is_file()),
                None => true,
            }
            && (!self.needs_empty || is_empty())
    }
}

/// The `xargs` that the script pipes a `find` with this expression into.
fn reader_of<'a>(expression: &[&[u8]], script: &'a [Command]) -> Option<&'a Command> {
    script.windows(2).find_map(|pair| {
        let own = pair[0].arguments().skip_while(|word| !begins_expression(word.as_bytes()));
        let is_same =
            pair[0].name() == "find" && own.map(String::into_bytes).eq(expression.iter().copied());
        (is_same && pair[0].is_piped && pair[1].name() == "xargs").then_some(&pair[1])
    })
}

/// Whether the script has an `rm` whose operands may come from a `find`, by some other way.
fn has_indirect_removal(script: &[Command]) -> bool {
    let is_unknown =
        |word: &str| !word.contains('/') && outline::values(word, script, &|_| None).is_empty();
    script.iter().enumerate().any(|(index, command)| match command.name() {
        "xargs" => {
            index > 0
                && script[index - 1].name() != "find"
                && command.operands().any(|it| it == "rm")
        }
        "rm" => command.operands().next().is_none() || command.operands().any(is_unknown),
        _ => false,
    })
}
