//! `[[ ]]`.

use super::survive;
use crate::shell::expand::Purpose;
use crate::shell::state::options::Options;
use crate::shell::state::value::Value;
use crate::shell::state::{Flow, KnownRegex, Shell, Unwind, show};
use crate::shell::syntax::Context;
use crate::shell::syntax::tree::Condition;
use crate::shell::syntax::words::{PatternWord, Shape, Word};

impl Shell {
    #[inline(never)]
    pub(super) fn run_conditional(&mut self, condition: &Condition, line: u32) -> Flow {
        self.line = line;
        let status = survive(self.holds(condition))?.map_or(self.status, |holds| (!holds).into());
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
            Condition::Regex(subject, regex) => {
                self.with_text(subject, |shell, text| shell.matches_regex(text, regex))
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

    fn matches_regex(&mut self, text: &[u8], regex: &Word) -> Flow<bool> {
        let pattern = self.expand_for(regex, Purpose::Regex)?;
        let index = self.compile_regex(&pattern.bytes)?;
        self.recycle(pattern);
        let groups = self.regexes[index].regex.captures(text);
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
