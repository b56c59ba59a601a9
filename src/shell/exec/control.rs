//! `if`, `case` and the loops.

use super::survive;
use crate::shell::builtins;
use crate::shell::expand::Fields;
use crate::shell::state::options::Options;
use crate::shell::state::value::{Value, integer};
use crate::shell::state::{Flow, Shell, Unwind};
use crate::shell::syntax::tree::{Arm, ArmEnd, Case, Command, CountedFor, For, While};
use crate::shell::syntax::words::Arithmetic;

/// What a loop does after a part of it has run.
#[derive(PartialEq, Eq)]
enum Next<T> {
    Proceed(T),
    Again,
    Leave,
}

impl Shell {
    #[inline(never)]
    pub(super) fn run_if(
        &mut self,
        branches: &[(Command, Command)],
        otherwise: Option<&Command>,
    ) -> Flow {
        for (condition, body) in branches {
            if self.succeeds(condition)? {
                return self.execute(body);
            }
        }
        match otherwise {
            Some(body) => self.execute(body),
            None => {
                self.status = 0;
                Ok(())
            }
        }
    }

    #[inline]
    fn in_loop(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        self.state.loops += 1;
        let flow = run(self);
        self.state.loops -= 1;
        flow
    }

    /// Catches the `break` or `continue` that is meant for the innermost loop.
    #[inline]
    fn next<T>(&mut self, flow: Flow<T>) -> Flow<Next<T>> {
        match flow {
            Ok(value) => Ok(Next::Proceed(value)),
            Err(unwind @ (Unwind::Break | Unwind::Continue)) if self.levels > 1 => {
                self.levels -= 1;
                Err(unwind)
            }
            Err(Unwind::Break) => Ok(Next::Leave),
            Err(Unwind::Continue) => Ok(Next::Again),
            Err(unwind) => Err(unwind),
        }
    }

    /// Runs a loop's body once, and says whether the loop goes on.
    #[inline]
    fn run_body(&mut self, body: &Command) -> Flow<bool> {
        let flow = self.turn().and_then(|()| self.execute(body));
        Ok(self.next(flow)? != Next::Leave)
    }

    #[inline(never)]
    pub(super) fn run_while(&mut self, looped: &While) -> Flow {
        self.in_loop(|shell| {
            let mut status = 0;
            loop {
                let flow = shell.succeeds(&looped.condition);
                match shell.next(flow)? {
                    Next::Proceed(succeeded) if succeeded == looped.until => break,
                    Next::Proceed(_) if shell.run_body(&looped.body)? => status = shell.status,
                    Next::Again => shell.turn()?,
                    _ => return Ok(()),
                }
            }
            shell.status = status;
            Ok(())
        })
    }

    #[inline(never)]
    pub(super) fn run_for(&mut self, looped: &For) -> Flow {
        self.line = looped.line;
        let displaced = self.displaced.len();
        let words = self.expand_words(&looped.words)?;
        if words.len() == 0 {
            self.status = 0;
        }
        let flow = self.in_loop(|shell| {
            for word in words.iter() {
                shell.observe_head(&looped.head, looped.line)?;
                match shell.variables.get(looped.variable).value {
                    Value::Reference(_) => shell.refer(looped.variable, word)?,
                    _ => shell.set_text(looped.variable, word)?,
                }
                if !shell.run_body(&looped.body)? {
                    break;
                }
            }
            Ok(())
        });
        self.recycle(words);
        self.restore_descriptors(displaced);
        flow
    }

    #[cold]
    pub(super) fn run_select(&mut self, menu: &For) -> Flow {
        self.observe_head(&menu.head, menu.line)?;
        self.line = menu.line;
        self.status = 0;
        let displaced = self.displaced.len();
        let choices = self.expand_words(&menu.words)?;
        let flow = self.in_loop(|shell| {
            let mut shows_choices = true;
            while choices.len() > 0
                && let Some(reply) = shell.ask(&choices, shows_choices)?
            {
                shows_choices = reply.is_empty();
                if shows_choices {
                    continue;
                }
                let index =
                    integer(&reply).and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
                let choice = index.and_then(|index| choices.iter().nth(index));
                shell.set_text(menu.variable, choice.unwrap_or_default())?;
                if !shell.run_body(&menu.body)? {
                    break;
                }
            }
            Ok(())
        });
        self.recycle(choices);
        self.restore_descriptors(displaced);
        flow
    }

    /// Prompts for `select` and reads `REPLY`. Gives `None` at the end of the input.
    fn ask(&mut self, choices: &Fields, shows_choices: bool) -> Flow<Option<Vec<u8>>> {
        for (number, choice) in (1..).zip(choices.iter()).filter(|_| shows_choices) {
            let _ = self.write(2, &[format!("{number}) ").as_bytes(), choice, b"\n"].concat());
        }
        let _ = self.write(2, self.named_text("PS3").as_deref().unwrap_or(b"#? "));
        self.run_builtin(builtins::find(b"read").expect("it is built in"), &[b"read"], false)?;
        self.handle_signals()?;
        if self.status != 0 {
            let _ = self.write(1, b"\n");
            return Ok(None);
        }
        Ok(self.named_text("REPLY").map(Into::into))
    }

    #[inline(never)]
    pub(super) fn run_counted_for(&mut self, looped: &CountedFor) -> Flow {
        let CountedFor { start, condition, step, texts, body, line } = looped;
        let [start_text, condition_text, step_text] = texts;
        self.in_loop(|shell| {
            let mut status = 0;
            let mut stepped = shell.evaluate_command(start, *line, start_text)?;
            while stepped.is_some() {
                let verdict = match condition {
                    Some(condition) => shell.evaluate_command(condition, *line, condition_text)?,
                    None => Some(1),
                };
                if verdict == Some(0) {
                    shell.status = status;
                }
                if verdict.unwrap_or(0) == 0 || !shell.run_body(body)? {
                    break;
                }
                status = shell.status;
                stepped = shell.evaluate_command(step, *line, step_text)?;
            }
            Ok(())
        })
    }

    /// Announces the head of `for`, `select` or `case`. Only bash traces those.
    #[inline]
    fn observe_head(&mut self, head: &[u8], line: u32) -> Flow {
        if self.state.options.has(Options::OBSERVED) {
            self.announce_head(head, line)
        } else {
            Ok(())
        }
    }

    #[cold]
    fn announce_head(&mut self, head: &[u8], line: u32) -> Flow {
        self.line = line;
        if self.state.options.has(Options::BASH) {
            self.trace(head.trim_ascii_end())?;
        }
        self.announce(head)
    }

    #[inline(never)]
    pub(super) fn run_case(&mut self, case: &Case) -> Flow {
        self.line = case.line;
        self.observe_head(&case.head, case.line)?;
        let subject = self.expand_text(&case.subject)?;
        let mut ran = false;
        let mut falls = false;
        let mut flow = Ok(());
        for arm in &case.arms {
            if !falls && !self.selects(arm, &subject.bytes)? {
                continue;
            }
            ran = arm.body.is_some();
            falls = arm.end == ArmEnd::FallThrough;
            flow = arm.body.as_ref().map_or(Ok(()), |body| self.execute(body));
            if arm.end == ArmEnd::Stop || flow.is_err() {
                break;
            }
        }
        if !ran {
            self.status = 0;
        }
        self.recycle(subject);
        flow
    }

    #[inline]
    fn selects(&mut self, arm: &Arm, subject: &[u8]) -> Flow<bool> {
        for pattern in &arm.patterns {
            if self.matches(subject, pattern)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(never)]
    pub(super) fn run_arithmetic(
        &mut self,
        expression: &Arithmetic,
        line: u32,
        text: &[u8],
    ) -> Flow {
        let value = self.evaluate_command(expression, line, text)?;
        self.conclude(value.is_none_or(|value| value == 0).into())
    }

    /// `(( ))`. Gives `None` after an error.
    #[inline(always)]
    fn evaluate_command(
        &mut self,
        expression: &Arithmetic,
        line: u32,
        text: &[u8],
    ) -> Flow<Option<i64>> {
        self.line = line;
        if self.state.options.has(Options::OBSERVED) {
            self.announce(text)?;
            if self.state.options.has(Options::XTRACE) {
                return survive(self.evaluate_traced(expression));
            }
        }
        survive(self.evaluate(expression))
    }
}
