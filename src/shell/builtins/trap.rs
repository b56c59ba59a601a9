//! `trap`, and the names of signals.

use super::flags::Flags;
use super::{Outcome, Words, failed, print_line};
use crate::shell::expand::quote;
use crate::shell::state::options::Options;
use crate::shell::state::signals::{Event, FOR_EVERYONE};
use crate::shell::state::value::integer;
use crate::shell::state::{Shell, show};
use crate::sys::signal::{Disposition, Signal, route};
use crate::sys::witness::Witness;

pub fn signal_named(name: &[u8]) -> Option<Signal> {
    let bare = name.get(3..).filter(|_| name[..3].eq_ignore_ascii_case(b"SIG")).unwrap_or(name);
    Signal::from_name(bare).or_else(|| Signal::from_number(integer(name)?.try_into().ok()?))
}

fn name_of(signal: Signal) -> String {
    signal.name().map_or_else(|| signal.number().to_string(), String::from)
}

const EVENTS: [(&str, Event); 4] = [
    ("EXIT", Event::Exit),
    ("DEBUG", Event::Debug),
    ("ERR", Event::Error),
    ("RETURN", Event::Return),
];

fn event_named(name: &[u8]) -> Option<Event> {
    let named = EVENTS.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name));
    let zero = (integer(name) == Some(0)).then_some(Event::Exit);
    named.map(|(_, event)| *event).or(zero).or_else(|| signal_named(name).map(Event::Signal))
}

/// `kill -l`: all names, or the name for each number or status and the number for each name.
pub fn list_signals(shell: &Shell, words: Words<'_>) -> Outcome {
    for name in
        (1..).map_while(|number| Signal::from_number(number)?.name()).filter(|_| words.is_empty())
    {
        print_line(shell, &[name.as_bytes()])?;
    }
    for word in words {
        let answer = match integer(word) {
            Some(0) => Some("EXIT".into()),
            Some(status) => i32::try_from(if status > 128 { status - 128 } else { status })
                .ok()
                .and_then(Signal::from_number)
                .map(name_of),
            None => signal_named(word).map(|signal| signal.number().to_string()),
        };
        let Some(answer) = answer else {
            return failed(format!("`{}` is not a signal", show(word)));
        };
        print_line(shell, &[answer.as_bytes()])?;
    }
    Ok(0)
}

pub fn trap(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "lp")?;
    let (action, names) = match flags.operands {
        _ if flags.has(b'l') => return list_signals(shell, &[]),
        names if names.is_empty() || flags.has(b'p') => return print_traps(shell, names),
        [b"-", names @ ..] => (None, names),
        names @ [_] => (None, names),
        names @ [first, ..] if !first.is_empty() && first.iter().all(u8::is_ascii_digit) => {
            (None, names)
        }
        [action, names @ ..] => (Some(*action), names),
        [] => return Ok(0),
    };
    let mut status = 0;
    for name in names {
        if event_named(name) == Some(Event::Debug) {
            shell.state.options.set(Options::ANNOUNCES, true);
        }
        match event_named(name) {
            Some(event) if prepare_process(shell, event, action) => {
                shell.state.set_trap(event, action)
            }
            Some(_) => {}
            None => {
                shell.warn(format_args!("trap: `{}` is not a signal", show(name)));
                status = 1;
            }
        }
    }
    Ok(status)
}

/// Makes the real signal reach the shell. Gives `false` if it was ignored from the start.
fn prepare_process(shell: &mut Shell, event: Event, action: Option<&[u8]>) -> bool {
    if !shell.run.owns_process {
        return true;
    }
    let disposition = match (event, action) {
        (Event::Exit, Some(_)) => {
            let unset = FOR_EVERYONE
                .iter()
                .filter(|&signal| shell.state.trap(Event::Signal(signal)).is_none());
            unset.for_each(|signal| _ = route(signal, Disposition::Catch));
            return true;
        }
        // A failed write tells us of a lost reader, and the other two cannot be caught.
        (Event::Signal(Signal::PIPE | Signal::KILL | Signal::STOP), _) => return true,
        // The shell needs these itself.
        (Event::Signal(signal @ (Signal::CHLD | Witness::NEWS)), _) => (signal, Disposition::Catch),
        (Event::Signal(signal), Some([])) if shell.is_the_process() && !signal.kills() => {
            (signal, Disposition::Ignore)
        }
        (Event::Signal(signal), None) if shell.is_the_process() && !signal.kills() => {
            (signal, Disposition::Default)
        }
        // Once caught, a signal is ignored or obeyed by the shell, as each subshell's traps say.
        (Event::Signal(signal), _) if shell.is_the_process() || signal.kills() => {
            (signal, Disposition::Catch)
        }
        _ => return true,
    };
    let (signal, disposition) = disposition;
    let is_routed = route(signal, disposition);
    let must_tell_apart =
        FOR_EVERYONE.contains(signal) && action.is_some_and(|action| !action.is_empty());
    if is_routed && must_tell_apart && shell.is_the_process() && shell.witness.is_none() {
        // Without one, each such signal counts as the whole group's.
        shell.witness = Witness::start(FOR_EVERYONE).ok();
    }
    is_routed
}

fn print_traps(shell: &Shell, names: Words<'_>) -> Outcome {
    let wanted: Vec<_> = names.iter().filter_map(|name| event_named(name)).collect();
    let traps = shell.state.traps.iter().flat_map(|traps| &traps.0);
    for trap in traps.filter(|trap| names.is_empty() || wanted.contains(&trap.event)) {
        let name = match trap.event {
            Event::Signal(signal) if shell.state.options.follow_bash() => {
                format!("SIG{}", name_of(signal))
            }
            Event::Signal(signal) => name_of(signal),
            event => {
                EVENTS.iter().filter(|(_, known)| *known == event).map(|(name, _)| *name).collect()
            }
        };
        print_line(shell, &[b"trap -- ", &quote::single(&trap.action), b" ", name.as_bytes()])?;
    }
    Ok((wanted.len() < names.len()).into())
}
