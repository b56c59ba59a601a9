//! `set -x`, prompts, and `time`.

use crate::shell::expand::{Entry, Fields, quote};
use crate::shell::state::array::Key;
use crate::shell::state::options::Options;
use crate::shell::state::value::{Value, integer};
use crate::shell::state::{Flow, Shell};
use crate::shell::syntax::tree::Command;
use crate::shell::syntax::words::{Arithmetic, Assignment};
use crate::sys::resources::processor_times;
use std::time::{Duration, Instant};

impl Shell {
    /// Expands the variable's value, without tracing that or changing any status.
    pub(super) fn prompt(&mut self, name: &str) -> Flow<Vec<u8>> {
        let text = self.named_text(name).unwrap_or_default().into_owned();
        let saved = (self.state.options, self.status, self.state.substitution_status);
        self.state.options.set(Options::OBSERVED | Options::NOUNSET, false);
        let expanded = match self.state.options.has(Options::BASH) {
            true => self.expand_prompt(&text),
            false => self.expand_template(&text),
        };
        (self.state.options, self.status, self.state.substitution_status) = saved;
        Ok(super::survive(expanded)?.unwrap_or(text))
    }

    /// Prints a line under `set -x`.
    #[cold]
    pub(super) fn trace(&mut self, text: &[u8]) -> Flow {
        if !self.state.options.has(Options::XTRACE) {
            return Ok(());
        }
        let prompt = self.prompt("PS4")?;
        let depth = if self.state.options.has(Options::BASH) { self.captures.len() } else { 0 };
        let nesting = prompt.get(..1).unwrap_or_default().repeat(depth);
        let chosen =
            self.named_text("BASH_XTRACEFD").and_then(|text| integer(&text)?.try_into().ok());
        let _ = self.write(chosen.unwrap_or(2), &[&nesting, &prompt, text, b"\n"].concat());
        Ok(())
    }

    #[cold]
    pub(super) fn evaluate_traced(&mut self, expression: &Arithmetic) -> Flow<i64> {
        let text = self.expand_to_vec(&expression.word)?;
        self.trace(&[b"(( ", &text[..], b" ))"].concat())?;
        self.evaluate_text(&text)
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
        let started = Instant::now();
        let before = used();
        let flow = self.execute(command);
        let after = used();
        let times = [started.elapsed(), after[0] - before[0], after[1] - before[1]];
        let format = match self.named_text("TIMEFORMAT") {
            _ if portable => b"real %2R\nuser %2U\nsys %2S".into(),
            Some(format) => format,
            None => b"\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS".into(),
        };
        match format_times(&format, times) {
            Some(report) if report.is_empty() => {}
            Some(report) => _ = self.write(2, &[&report[..], b"\n"].concat()),
            None => self.warn("TIMEFORMAT: only R, U, S, P or % may follow a `%`"),
        }
        flow
    }
}

/// Fills in `TIMEFORMAT`.
fn format_times(mut format: &[u8], [real, user, system]: [Duration; 3]) -> Option<Vec<u8>> {
    let mut report = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' || format.is_empty() {
            report.push(byte);
            continue;
        }
        let mut take = |wanted: fn(&u8) -> bool| {
            format.first().copied().filter(wanted).inspect(|_| format = &format[1..])
        };
        let places = take(u8::is_ascii_digit).map_or(3, |digit| usize::from(digit - b'0').min(3));
        let with_minutes = take(|&letter| letter == b'l').is_some();
        let busy = (user + system).div_duration_f64(real.max(Duration::from_nanos(1)));
        let text = match format.split_off_first()? {
            b'%' => "%".into(),
            b'P' => format!("{:.2}", busy * 100.0),
            b'R' => format_time(real, places, with_minutes),
            b'U' => format_time(user, places, with_minutes),
            b'S' => format_time(system, places, with_minutes),
            _ => return None,
        };
        report.extend(text.bytes());
    }
    Some(report)
}

fn format_time(time: Duration, places: usize, with_minutes: bool) -> String {
    let seconds = time.as_secs();
    let fraction = format!(".{:03}", time.subsec_millis());
    let fraction = if places == 0 { "" } else { &fraction[..=places] };
    match with_minutes {
        true => format!("{}m{}{fraction}s", seconds / 60, seconds % 60),
        false => format!("{seconds}{fraction}"),
    }
}

pub fn minutes_and_seconds(time: Duration) -> String {
    format_time(time, 3, true)
}

fn operator(assignment: &Assignment) -> &'static [u8] {
    if assignment.append { b"+=" } else { b"=" }
}

fn quoted(value: &Value) -> Vec<u8> {
    quote::if_needed(&value.text().unwrap_or_default())
}
