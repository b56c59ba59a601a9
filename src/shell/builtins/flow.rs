//! Built-ins that decide what runs next.

use super::flags::Flags;
use super::{Failure, Outcome, Words, failed, misused, number};
use crate::shell::exec::{External, Launch};
use crate::shell::policy::program_denied;
use crate::shell::state::options::Options;
use crate::shell::state::signals::Event;
use crate::shell::state::value::integer;
use crate::shell::state::variables::{Attributes, PATH};
use crate::shell::state::{Arguments, Frame, Shell, Unwind, show};
use crate::shell::syntax::tree::Mode;
use crate::shell::syntax::{Context, Input};
use crate::sys::describe;
use crate::sys::fs::{Follow, join};

fn without_separator(words: Words<'_>) -> Words<'_> {
    if let [b"--", rest @ ..] = words { rest } else { words }
}

pub fn leave_loops(shell: &mut Shell, words: Words<'_>, unwind: Unwind) -> Outcome {
    let levels = without_separator(words).first().map_or(Some(1), |word| integer(word));
    // Under any rules this ends the script, whose loop might otherwise never end.
    let Some(levels @ 1..) = levels else {
        shell.warn("the number of loops to leave must be 1 or more");
        shell.status = 2;
        return Err(
            if shell.state.options.follow_bash() { Unwind::Exit } else { Unwind::Error }.into()
        );
    };
    if shell.state.loops == 0 {
        return Ok(0);
    }
    shell.levels = levels.min(shell.state.loops.into()) as u32;
    shell.status = 0;
    Err(unwind.into())
}

pub fn leave_function(shell: &mut Shell, words: Words<'_>) -> Outcome {
    // Scripts learn from this failure that they are not being sourced, so it ends nothing.
    if shell.frames.is_empty() {
        shell.warn("return: no function or sourced file is running");
        return Ok(2);
    }
    set_status(shell, words)?;
    Err(Unwind::Return.into())
}

pub fn exit(shell: &mut Shell, words: Words<'_>) -> Outcome {
    set_status(shell, words)?;
    Ok(shell.exit_here()?)
}

fn set_status(shell: &mut Shell, words: Words<'_>) -> Outcome<()> {
    shell.status = match without_separator(words).first() {
        Some(word) => match number(word) {
            Err(Failure::Message(status, message)) if shell.state.options.follow_bash() => {
                shell.warn(message);
                status
            }
            number => number? as u8,
        },
        None => shell.state.status_before_trap.unwrap_or(shell.status),
    };
    Ok(())
}

pub fn eval(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let assigned = if let [text] = words { shell.run_plain_assignment(text) } else { None };
    assigned.unwrap_or_else(|| shell.run_text(without_separator(words).join(&b' ')))?;
    Ok(shell.status)
}

/// `let`
pub fn evaluate(shell: &mut Shell, words: Words<'_>) -> Outcome {
    if words.is_empty() {
        return failed("it needs an expression");
    }
    let last = without_separator(words).iter().try_fold(0, |_, word| shell.evaluate_text(word))?;
    Ok((last == 0).into())
}

pub fn source(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let [name, arguments @ ..] = without_separator(words) else {
        return misused("it needs a file");
    };
    let searches = shell.state.options.has(Options::SOURCEPATH);
    let path = searches.then(|| shell.file_in_path(name)).flatten().unwrap_or(name.to_vec());
    let script = match shell.open(&path, Mode::Read).and_then(|file| shell.read_to_end(&file)) {
        Ok(script) => script,
        Err(error) => return failed(format!("{}: {}", show(name), describe(&error))),
    };
    if !arguments.is_empty() {
        let mut fields = shell.buffer(Default::default());
        arguments.iter().for_each(|argument| fields.push(argument));
        shell.push_arguments(Arguments { fields, first: 0 });
    }
    let file = shell.command(&path);
    let frame = Frame::new(shell, None, file);
    let flow =
        shell.in_frame(frame, |shell| shell.run_input(Input::script(&script), &mut Launch::Wait));
    if !arguments.is_empty() {
        shell.pop_arguments();
    }
    flow?;
    Ok(shell.status)
}

/// Where the process is not the shell's to replace, the program runs and then the shell ends.
pub fn exec(shell: &mut Shell, words: Words<'_>) -> Outcome {
    let flags = Flags::parse(words, "cla:")?;
    let Some(&name) = flags.operands.first() else { return Ok(0) };
    // Some programs, ours among them, choose what to be by their name.
    let renames = flags.has(b'a') || flags.has(b'l');
    if renames && shell.state.files.policy().is_some() {
        return Err(Failure::Message(126, program_denied(b"exec -a").to_string().into()));
    }
    if flags.has(b'c') {
        for slot in shell.sorted_variables() {
            shell.variables.get_mut(slot).attributes.set(Attributes::EXPORTED, false);
        }
    }
    let provided = shell.provided_as(name);
    let words = flags.operands.to_vec();
    let found = shell.find_external(&words, provided.utility.filter(|_| !renames), None);
    if !matches!(found, External::Missing | External::Refused(_)) {
        shell.forget_traps();
    } else if shell.state.options.has(Options::EXECFAIL) && provided.builtin.is_none() {
        shell.run_found(found, &words, &mut Launch::Wait)?;
        return Ok(shell.status);
    }
    match provided
        .builtin
        .filter(|builtin| builtin.is_program && !matches!(found, External::Program(_)))
    {
        Some(builtin) => {
            shell.forget_traps();
            shell.run_builtin(builtin, &words, false)?;
        }
        None => {
            let name = flags.value(b'a').unwrap_or(name);
            let login_name = [b"-", name].concat();
            let mut words = words;
            words[0] = if flags.has(b'l') { &login_name } else { name };
            shell.run_found(found, &words, &mut Launch::Replace)?;
        }
    }
    // A program that has outlived a signal has the last word, as if it had taken the shell's place.
    if shell.status > 128 {
        shell.handle_signals()?;
    }
    Err(Unwind::Exit.into())
}

impl Shell {
    /// A file of this name in `PATH`, which need not be executable.
    pub fn file_in_path(&self, name: &[u8]) -> Option<Vec<u8>> {
        let path = self.text(PATH).filter(|_| !crate::sys::fs::has_separator(name))?;
        let directories =
            crate::sys::fs::split_search_path(&path).filter(|directory| !directory.is_empty());
        let is_file = |path: &Vec<u8>| {
            self.files().status(path, Follow::Yes).is_ok_and(|status| status.is_file())
        };
        directories.map(|directory| join(directory, name)).find(is_file)
    }

    /// A program keeps only the signals that are ignored.
    fn forget_traps(&mut self) {
        let traps = self.state.traps.iter().flat_map(|traps| &traps.0);
        let events: Vec<Event> =
            traps.filter(|trap| !trap.action.is_empty()).map(|trap| trap.event).collect();
        events.into_iter().for_each(|event| self.state.set_trap(event, None));
    }
}
