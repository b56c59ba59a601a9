//! `set -x`, prompts, and `time`.

use crate::shell::expand::{Entry, Fields, quote};
use crate::shell::state::array::Key;
use crate::shell::state::options::Options;
use crate::shell::state::value::Value;
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::Parser;
use crate::shell::syntax::tree::Command;
use crate::shell::syntax::words::Assignment;
use crate::sys::resources::processor_times;
use std::time::{Duration, Instant};

impl Shell {
    /// Expands the variable's value, without tracing that or changing any status.
    pub(super) fn prompt(&mut self, name: &str) -> Flow<Vec<u8>> {
        let text = self.named_text(name).unwrap_or_default().into_owned();
        let Some(word) = Parser::template(&text, self) else { return Ok(text) };
        let saved = (self.state.options, self.status, self.state.substitution_status);
        self.state.options.set(Options(Options::XTRACE.0 | Options::NOUNSET.0), false);
        let expanded = super::survive(self.expand_to_vec(&word));
        (self.state.options, self.status, self.state.substitution_status) = saved;
        Ok(expanded?.unwrap_or(text))
    }

    #[cold]
    pub(super) fn trace(&mut self, text: &[u8]) -> Flow {
        let line = [&self.prompt("PS4")?, text, b"\n"].concat();
        let _ = self.write(2, &line);
        Ok(())
    }

    pub(super) fn trace_command(&mut self, fields: &Fields) -> Flow {
        self.trace(&fields.iter().map(quote::if_needed).collect::<Vec<_>>().join(&b' '))
    }

    #[inline]
    pub(super) fn trace_assignment(
        &mut self,
        assignment: &Assignment,
        key: Option<&Key>,
        value: &Value,
    ) -> Flow {
        if !self.state.options.has(Options::XTRACE) {
            return Ok(());
        }
        let key =
            key.map(|key| [b"[", &key.clone().into_text()[..], b"]"].concat()).unwrap_or_default();
        self.trace(&[&assignment.name, &key[..], operator(assignment), &quoted(value)].concat())
    }

    pub(super) fn trace_array(&mut self, assignment: &Assignment, entries: &[Entry]) -> Flow {
        if !self.state.options.has(Options::XTRACE) {
            return Ok(());
        }
        let shown = entries.iter().map(|entry| match &entry.key {
            Some((key, _)) => [b"[", &key[..], b"]=", &quoted(&entry.value)].concat(),
            None => quoted(&entry.value),
        });
        self.trace(
            &[
                &assignment.name,
                operator(assignment),
                b"(",
                &shown.collect::<Vec<_>>().join(&b' '),
                b")",
            ]
            .concat(),
        )
    }

    #[inline(never)]
    pub(super) fn run_timed(&mut self, command: &Command, portable: bool) -> Flow {
        let used = || {
            let [own, children] = processor_times();
            [own.0 + children.0, own.1 + children.1]
        };
        let (started, before) = (Instant::now(), used());
        let flow = self.execute(command);
        let after = used();
        let times = [
            ("real", started.elapsed()),
            ("user", after[0] - before[0]),
            ("sys", after[1] - before[1]),
        ];
        let lines = times.map(|(name, time)| match portable {
            true => format!("{name} {}.{:02}\n", time.as_secs(), time.subsec_millis() / 10),
            false => format!("{name}\t{}\n", minutes_and_seconds(time)),
        });
        let _ =
            self.write(2, [if portable { "" } else { "\n" }, &lines.concat()].concat().as_bytes());
        flow
    }
}

pub fn minutes_and_seconds(time: Duration) -> String {
    format!("{}m{}.{:03}s", time.as_secs() / 60, time.as_secs() % 60, time.subsec_millis())
}

fn operator(assignment: &Assignment) -> &'static [u8] {
    if assignment.append { b"+=" } else { b"=" }
}

fn quoted(value: &Value) -> Vec<u8> {
    quote::if_needed(&value.text().unwrap_or_default())
}
