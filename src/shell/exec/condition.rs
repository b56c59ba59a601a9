//! `[[ ]]`.

use super::survive;
use crate::shell::expand::Purpose;
use crate::shell::pattern::Pattern;
use crate::shell::state::options::Options;
use crate::shell::state::value::Value;
use crate::shell::state::{Flow, KnownRegex, Shell, Unwind, show};
use crate::shell::syntax::Context;
use crate::shell::syntax::tree::Condition;
use crate::shell::syntax::words::{PatternWord, Shape, Word};

impl Shell {
    #[inline(never)]
    pub(super) fn run_conditional(
        &mut self,
        condition: &Condition,
        line: u32,
        text: &[u8],
    ) -> Flow {
        self.line = line;
        let holds = if self.state.options.has(Options::OBSERVED) {
            self.announce(text)?;
            self.holds_traced(condition, false)
        } else {
            self.holds(condition)
        };
        let status = survive(holds)?.map_or(self.status, |holds| (!holds).into());
        self.conclude(status)
    }

    fn holds(&mut self, condition: &Condition) -> Flow<bool> {
        match condition {
            Condition::All(conditions) => self.any_is(false, conditions).map(|found| !found),
            Condition::Any(conditions) => self.any_is(true, conditions),
            Condition::Not(inner) => self.holds(inner).map(|holds| !holds),
            Condition::Compare(left, comparison, right) => {
                Ok(comparison.holds(self.evaluate(left)?, self.evaluate(right)?))
            }
            Condition::Unary(letter, operand) => {
                self.with_text(operand, |shell, text| shell.unary_test(*letter, text))
            }
            Condition::Binary(left, operator, right) => self.with_text(left, |shell, left| {
                shell.with_text(right, |shell, right| shell.binary_test(left, operator, right))
            }),
            Condition::Matches(subject, pattern) => {
                self.with_text(subject, |shell, text| shell.matches(text, pattern))
            }
            Condition::Regex(subject, regex) => self.with_text(subject, |shell, text| {
                let pattern = shell.expand_for(regex, Purpose::Regex)?;
                let matched = shell.matches_regex(text, &pattern.bytes);
                shell.recycle(pattern);
                matched
            }),
        }
    }

    /// As [`Self::holds`], showing each test that is reached with its operands expanded.
    /// `negated` only says how to show it.
    #[cold]
    fn holds_traced(&mut self, condition: &Condition, negated: bool) -> Flow<bool> {
        let trace = |shell: &mut Self, words: &[&[u8]]| {
            let start: &[u8] = if negated && !matches!(condition, Condition::Matches(..)) {
                b"[[ ! "
            } else {
                b"[[ "
            };
            let shown: Vec<_> =
                words.iter().map(|&word| if word.is_empty() { b"''" } else { word }).collect();
            shell.trace(&[start, &shown.join(&b' '), b" ]]"].concat())
        };
        match condition {
            Condition::All(conditions) | Condition::Any(conditions) => {
                let decisive = matches!(condition, Condition::Any(_));
                for condition in conditions {
                    if self.holds_traced(condition, false)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Condition::Not(inner) => self.holds_traced(inner, true).map(|holds| !holds),
            Condition::Compare(left, comparison, right) => {
                let left = self.expand_to_vec(&left.word)?;
                let right = self.expand_to_vec(&right.word)?;
                trace(self, &[&left, comparison.name(), &right])?;
                Ok(comparison.holds(self.evaluate_text(&left)?, self.evaluate_text(&right)?))
            }
            Condition::Unary(letter, operand) => {
                let operand = self.expand_to_vec(operand)?;
                trace(self, &[&[b'-', *letter], &operand])?;
                self.unary_test(*letter, &operand)
            }
            Condition::Binary(left, operator, right) => {
                let left = self.expand_to_vec(left)?;
                let right = self.expand_to_vec(right)?;
                trace(self, &[&left, operator, &right])?;
                self.binary_test(&left, operator, &right)
            }
            Condition::Matches(subject, pattern) => {
                let subject = self.expand_to_vec(subject)?;
                let glob = self.expand_for(&pattern.word, Purpose::Pattern)?.bytes;
                let operator = if negated { b"!=" } else { b"==" };
                trace(self, &[&subject, operator, &glob])?;
                Ok(Pattern::new(&glob, self.pattern_options(pattern, true)).matches(&subject))
            }
            Condition::Regex(subject, regex) => {
                let subject = self.expand_to_vec(subject)?;
                let regex = self.expand_for(regex, Purpose::Regex)?.bytes;
                trace(self, &[&subject, b"=~", &regex])?;
                self.matches_regex(&subject, &regex)
            }
        }
    }

    fn any_is(&mut self, wanted: bool, conditions: &[Condition]) -> Flow<bool> {
        for condition in conditions {
            if self.holds(condition)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn with_text(
        &mut self,
        word: &Word,
        test: impl FnOnce(&mut Self, &[u8]) -> Flow<bool>,
    ) -> Flow<bool> {
        let text = self.expand_text(word)?;
        let holds = test(self, &text.bytes);
        self.recycle(text);
        holds
    }

    /// Matches as `case` and `[[ == ]]` do.
    #[inline]
    pub(super) fn matches(&mut self, text: &[u8], pattern: &PatternWord) -> Flow<bool> {
        if !self.state.options.has(Options::NOCASEMATCH) {
            match &pattern.word.shape {
                Shape::Constant(wanted) => return Ok(crate::shell::characters::same(text, wanted)),
                Shape::Single => {
                    return self.with_text(&pattern.word, |_, wanted| Ok(text == wanted));
                }
                _ => {}
            }
        }
        Ok(self.matcher(pattern, true)?.matches(text))
    }

    fn matches_regex(&mut self, text: &[u8], pattern: &[u8]) -> Flow<bool> {
        let index = self.compile_regex(pattern)?;
        let groups = match self.regexes[index].regex.captures(text) {
            Ok(groups) => groups,
            // A status would read as "no match" to the `if` around it.
            Err(error) => {
                self.abort(format_args!("regular expression `{}`: {error}", show(pattern)));
                self.status = 2;
                return Err(Unwind::Abort);
            }
        };
        let matched = groups.is_some();
        let values =
            groups.into_iter().flatten().map(|group| Value::from(&text[group.unwrap_or_default()]));
        let slot = self.variable(b"BASH_REMATCH");
        self.set_array(slot, values)?;
        Ok(matched)
    }

    /// Gives its index among the recent ones.
    fn compile_regex(&mut self, pattern: &[u8]) -> Flow<usize> {
        const KEPT: usize = 16;
        let flags = (self.variables.is_utf8(), self.state.options.has(Options::NOCASEMATCH));
        if let Some(index) =
            self.regexes.iter().position(|known| known.pattern == pattern && known.flags == flags)
        {
            return Ok(index);
        }
        let compiled = match pattern {
            [b'*' | b'+' | b'?' | b'{', ..] => Err("it begins with a repetition".into()),
            _ => self.run.userland.regex(pattern, flags.0, flags.1),
        };
        match compiled {
            Ok(regex) => {
                self.regexes.truncate(KEPT - 1);
                self.regexes.insert(0, KnownRegex { pattern: pattern.to_vec(), flags, regex });
                Ok(0)
            }
            Err(message) => {
                self.warn(format_args!("regular expression `{}`: {message}", show(pattern)));
                self.status = 2;
                Err(Unwind::Error)
            }
        }
    }
}
