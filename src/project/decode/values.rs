//! Small languages and blocks that occur in many places: durations, globs, regular expressions
//! and `env`.

use std::time::Duration;

use super::Reader;
use crate::cue::{Field, Kind, re2};
use crate::project::{Env, ScriptBody, TimeSpan, names, paths};
use crate::shell::pattern::PathGlob;

pub(super) const PATH_LIMIT: usize = 4096;
const PATTERN_LIMIT: usize = 1000;
const VARIABLE_BYTES: usize = 32768;

impl<'a> Reader<'a> {
    pub fn env(&mut self, of: Field<'a>) -> Env {
        let mut env = Env::default();
        for field in self.fields(of) {
            match field.name {
                "files" => env.files = self.list(field, Self::env_file),
                "vars" => {
                    for variable in self.fields(field) {
                        self.require_shape(
                            variable.name,
                            variable.offset,
                            "vars",
                            &names::VARIABLE,
                        );
                        if variable.value.kind() == Kind::Struct {
                            self.computed_variable(variable, &mut env);
                        } else {
                            let pair = self.variable(variable);
                            self.keep(&mut env.vars, pair);
                        }
                    }
                }
                _ => self.unknown(field, &["files", "vars"]),
            }
        }
        env
    }

    fn env_file(&mut self, field: Field<'a>) -> String {
        let depth = self.depth;
        let check = |name: &str| paths::check_within(name.strip_suffix('?').unwrap_or(name), depth);
        let name = self.checked(field, PATH_LIMIT, check);
        self.own(name)
    }

    fn computed_variable(&mut self, of: Field<'a>, env: &mut Env) {
        let mut script = None;
        for field in self.fields(of) {
            match field.name {
                "script" => script = Some(self.script(field, ScriptBody::Inline)),
                "once" => {
                    let pair = (self.own(of.name), self.bool(field));
                    self.keep(&mut env.once, pair);
                }
                _ => self.unknown(field, &["script", "once"]),
            }
        }
        let pair = (self.own(of.name), self.required(of, "script", script));
        self.keep(&mut env.scripts, pair);
    }

    fn variable(&mut self, field: Field<'a>) -> (String, String) {
        let value = self.string(field, usize::MAX).unwrap_or_default();
        if value.len() > VARIABLE_BYTES {
            self.refuse(field, format_args!("is over the limit of {VARIABLE_BYTES} bytes"));
        } else if value.contains('\0') {
            self.refuse(field, format_args!("must not contain a NUL byte"));
        }
        (self.own(field.name), self.own(value))
    }

    pub fn workdir(&mut self, field: Field<'a>) -> Option<String> {
        self.optional_text(field, PATH_LIMIT)
    }

    pub(super) fn duration(&mut self, field: Field<'a>) -> TimeSpan {
        let mut length = Duration::ZERO;
        let text = self.checked(field, 32, |text| {
            length = parse_duration(text).ok_or("is not a duration such as 500ms, 30s or 1h30m")?;
            if length.is_zero() { Err("must be above zero") } else { Ok(()) }
        });
        TimeSpan { length, text: self.own(text) }
    }

    pub(super) fn glob(&mut self, field: Field<'a>) -> String {
        let glob = self.checked(field, PATH_LIMIT, check_glob);
        if glob.contains('{')
            && let Err(why) = PathGlob::new(glob.as_bytes())
        {
            self.refuse(field, format_args!("has an invalid glob: {why}"));
        }
        self.own(glob)
    }

    /// An entry of `projects`.
    pub fn project_glob(&mut self, field: Field<'a>) -> String {
        self.checked(field, PATH_LIMIT, |glob| {
            paths::check_contained(glob.trim_start_matches('!'))
        });
        self.glob(field)
    }

    pub(super) fn pattern(&mut self, field: Field<'a>) -> Option<&'a str> {
        let pattern = self.string(field, PATTERN_LIMIT)?;
        if pattern.is_empty() {
            self.refuse(field, format_args!("must not be empty"));
        } else if self.is_untried(pattern, None)
            && let Err(why) = re2::parse(pattern)
        {
            self.refuse(field, format_args!("is not a valid regular expression: {why}"));
            return None;
        }
        Some(pattern)
    }

    pub(super) fn owned_pattern(&mut self, field: Field<'a>) -> Option<String> {
        self.pattern(field).map(|pattern| self.own(pattern))
    }
}

/// The file format takes less than Go does: no Greek mu, and a point only between digits.
fn parse_duration(text: &str) -> Option<Duration> {
    let is_digit = |character: char| character.is_ascii_digit();
    let is_between_digits = |(at, _): (usize, &str)| {
        text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit)
    };
    if text.contains('\u{3bc}') || !text.match_indices('.').all(is_between_digits) {
        return None;
    }
    // The limit, 292 years, keeps a deadline from overflowing the clock.
    let nanoseconds = i64::try_from(crate::duration::nanoseconds(text)?).ok()?;
    Some(Duration::from_nanos(nanoseconds as u64))
}

/// The matcher takes an unclosed bracket for a literal, as a shell does. Here it is a slip.
fn check_glob(glob: &str) -> Result<(), &'static str> {
    let mut bytes = glob.bytes();
    let mut open_braces = 0_usize;
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if bytes.next().is_none() => return Err("is not a valid glob: it ends in `\\`"),
            b'[' if !bytes.by_ref().skip(1).any(|byte| byte == b']') => {
                return Err("is not a valid glob: a `[` is not closed");
            }
            b'{' => open_braces += 1,
            b'}' => {
                open_braces =
                    open_braces.checked_sub(1).ok_or("is not a valid glob: a `}` has no `{`")?
            }
            _ => {}
        }
    }
    match (glob, open_braces) {
        ("", _) => Err("must not be empty"),
        (_, 0) => Ok(()),
        _ => Err("is not a valid glob: a `{` is not closed"),
    }
}
