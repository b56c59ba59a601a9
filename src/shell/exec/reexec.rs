//! Hands a subshell, or a script file, to a new process of our own binary.
//!
//! This is how a job starts where the process cannot be copied. The state goes down a pipe
//! instead: plain values, and shell text that declares the arrays, aliases and functions.

use super::program::Launch;
use crate::record::{Reader, Writer};
use crate::shell::expand::quote;
use crate::shell::files::Files;
use crate::shell::invocation::process_shell;
use crate::shell::policy::Policy;
use crate::shell::state::options::Options;
use crate::shell::state::signals::{Event, Trap};
use crate::shell::state::value::{Value, integer};
use crate::shell::state::variables::Attributes;
use crate::shell::state::{Frame, Shell, State};
use crate::shell::syntax::shebang;
use crate::shell::syntax::tree::Mode;
use crate::shell::syntax::{CommandId, Context, Input};
use crate::shell::utility::Userland;
use crate::sys::fs::{Errno, base_name};
use crate::sys::handle::AsHandle;
use crate::sys::process::{Child, Exit, Group, Spawn};
use crate::sys::signal::{SignalSet, reclaim};
use std::io;

const INHERITABLE: [Event; 3] = [Event::Debug, Event::Error, Event::Return];

/// A script, the file that it is from, and its first line.
fn write_script(record: &mut Writer, text: &[u8], file: &[u8], line: u32) {
    record.text(text).text(file).number(line);
}

fn write_surroundings(
    record: &mut Writer,
    utilities: bool,
    name: &[u8],
    files: &Files,
    ignored: SignalSet,
) {
    record.number(utilities).text(name);
    record.text(&files.policy().map(Policy::to_bytes).unwrap_or_default());
    record.text(files.directory()).number(ignored.0 as i64);
}

/// The state of a shell that has run nothing yet, and its script.
fn write_new_shell(
    record: &mut Writer,
    arguments: &[&[u8]],
    options: Options,
    script: &[u8],
    file: &[u8],
) {
    record.number(0).number(1);
    write_script(record, &set_arguments(arguments.iter().copied()), b"", 1);
    record.number(options.0 as i64).number(false);
    write_script(record, Input::script(script).text(), file, 1);
}

/// The plain values of a subshell's state. It names every field, so that a new one is not missed.
fn write_state(record: &mut Writer, state: &State) {
    let State {
        level,
        tested,
        last_job,
        seconds,
        statuses,
        in_trap,
        running_traps,
        // These go as declarations, with the surroundings, or with the process itself.
        options: _,
        definitions: _,
        traps: _,
        files: _,
        descriptors: _,
        // A subshell in a process of its own has no use for its parent's.
        loops: _,
        stand_in_pid: _,
        random: _,
        substitution_status: _,
        status_before_trap: _,
    } = state;
    record.number(*level).number(*tested).number(last_job.unwrap_or(0)).number(*seconds);
    record.text(statuses).number(*in_trap).number(*running_traps);
}

fn read_state(fields: &mut Reader<'_>, state: &mut State) -> Option<()> {
    state.level = fields.number()? as u32;
    state.tested = fields.number()? as u32;
    state.last_job = Some(fields.number()? as i32).filter(|&pid| pid != 0);
    state.seconds = fields.number()?;
    state.statuses = fields.text()?.to_vec();
    state.in_trap = fields.number()? != 0;
    state.running_traps = fields.number()? as u8;
    Some(())
}

/// What [`resume`] reads to run a script in a new shell, with the process's own environment.
pub fn record_script(
    name: &[u8],
    arguments: &[&[u8]],
    files: &Files,
    utilities: bool,
    options: Options,
    script: &[u8],
) -> Vec<u8> {
    let mut record = Writer::default();
    record.number(0).number(false);
    write_surroundings(&mut record, utilities, name, files, SignalSet::default());
    write_new_shell(&mut record, arguments, options, script, b"");
    record.0
}

impl Shell {
    pub(super) fn start_subshell(
        &self,
        script: &[u8],
        line: u32,
        group: Group,
    ) -> io::Result<Child> {
        let mut record = self.header(self.run.pid(), &self.run.name);
        let mut declarations = set_arguments(self.arguments.iter());
        let text_of = |slot| match &self.variables.get(slot).value {
            Value::Text(text) => {
                Some((self.variables.name(slot), self.variables.get(slot).attributes, text))
            }
            _ => None,
        };
        for slot in self.sorted_variables().into_iter().filter(|&slot| text_of(slot).is_none()) {
            declarations.extend([&self.declaration(slot)[..], b"\n"].concat());
        }
        let texts: Vec<_> = self.variables.iter().filter_map(|(slot, _)| text_of(slot)).collect();
        // These need no quoting or parsing, and their names need not be the language's.
        record.each(&texts, |record, (name, attributes, text)| {
            record.text(name).number(attributes.0).text(text)
        });
        for (name, value) in &self.state.definitions.aliases {
            declarations.extend(
                [b"\\alias -- ", &quote::single(name)[..], b"=", &quote::single(value), b"\n"]
                    .concat(),
            );
        }
        let functions: Vec<_> = self.state.definitions.functions.iter().flatten().collect();
        record.number(functions.len() as i64 + 1);
        write_script(&mut record, &declarations, b"", 1);
        for defined in functions {
            let definition = [
                b"function ",
                &defined.function.name[..],
                b"() ",
                &defined.function.source.script(),
            ]
            .concat();
            write_script(
                &mut record,
                &definition,
                self.commands.name(defined.file.0),
                defined.function.source.line,
            );
        }
        record.number(self.state.options.0 as i64).number(true);
        write_state(&mut record, &self.state);
        record.number(self.status).number(self.run.started.elapsed().as_secs() as i64);
        self.write_frames(&mut record);
        write_script(&mut record, script, self.commands.name(self.current_file().0), line);
        self.reexec(&record, false, group)
    }

    /// Runs a file that the kernel would not: it has no `#!`, or names a program that only we have.
    pub(super) fn start_script(
        &self,
        path: &[u8],
        arguments: &[&[u8]],
        refusal: Errno,
    ) -> io::Result<Child> {
        let script = self
            .open(path, Mode::Read)
            .and_then(|file| self.read_to_end(&file))
            .map_err(|_| refusal)?;
        let first_line = script.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let mut interpreter = shebang::words(&script);
        let names_shell = interpreter
            .find(|word| base_name(word) != b"env")
            .is_some_and(|word| matches!(base_name(word), b"sh" | b"bash" | b"dash"));
        if crate::shell::saved::is_utf16(&script) {
            return Err(io::Error::other(crate::shell::saved::UTF_16));
        }
        if refusal == Errno::NOENT
            && !names_shell
            && let Some(command) = self.interpreter_of_ours(first_line)
        {
            let words = [&command[..], &[path], arguments].concat();
            let mut record = self.header(0, path);
            write_new_shell(&mut record, &words, Options::default(), br#"exec "$@""#, path);
            return self.reexec(&record, true, Group::Ours);
        }
        if first_line.contains(&0) || refusal == Errno::NOENT && !names_shell {
            return Err(refusal.into());
        }
        let mut options = Options::default();
        let letters = interpreter.filter_map(|word| word.strip_prefix(b"-")).flatten();
        letters
            .filter_map(|&letter| Options::lettered(letter))
            .for_each(|option| options.set(option, true));
        let mut record = self.header(0, path);
        write_new_shell(&mut record, arguments, options, &script, path);
        self.reexec(&record, true, Group::Ours)
    }

    /// The program of a `#!` line and its one argument, if we stand in for that program.
    fn interpreter_of_ours<'a>(&self, line: &'a [u8]) -> Option<Vec<&'a [u8]>> {
        let line = line.strip_prefix(b"#!")?.trim_ascii();
        let words: Vec<_> =
            line.splitn(2, u8::is_ascii_whitespace).map(<[u8]>::trim_ascii).collect();
        self.stand_in(words[0]).map(|_| words)
    }

    /// A `pid` of zero makes it a shell of its own.
    fn header(&self, pid: i32, name: &[u8]) -> Writer {
        let mut record = Writer::default();
        record.number(pid).number(self.run.pid_is_foreign && pid != 0);
        write_surroundings(
            &mut record,
            self.run.utilities,
            name,
            &self.state.files,
            self.state.ignored_signals(),
        );
        record
    }

    fn reexec(&self, record: &Writer, with_environment: bool, group: Group) -> io::Result<Child> {
        use crate::sys::os_str::OsStrExt;
        let carrier = crate::sys::stream::holding(&record.0)?;
        let number = self.state.descriptors.first_free(3..)?;
        let mut highest =
            self.state.descriptors.iter().map(|(open, _)| *open).fold(number, u32::max);
        self.linger();
        let line = self.run.line_to_script.get().filter(|_| !with_environment);
        highest += u32::from(line.is_some());
        let environment: Vec<_> = self.environment().filter(|_| with_environment).collect();
        let os = |bytes| <std::ffi::OsStr as OsStrExt>::from_bytes(bytes);
        let spawn = Spawn::helper("subshell")?
            .arg(number.to_string())
            .arg(highest.to_string())
            .group(group);
        let spawn = spawn.env(environment.iter().map(|(name, value)| (os(*name), os(value))));
        let spawn = self.inheriting(spawn)?.descriptor(number as i32, Some(carrier.as_handle()));
        self.start(&match line {
            Some(line) => spawn.arg(HAS_LINE).descriptor(highest as i32, Some(line.as_handle())),
            None => spawn,
        })
    }

    fn take_over(&mut self, fields: &mut Reader<'_>) -> Option<Input> {
        let ignored = SignalSet(fields.number()? as u64);
        for signal in ignored.iter() {
            // A subshell may set its own trap, and a new shell may not.
            if self.jobs.is_background {
                reclaim(signal);
            }
            self.state.set_trap(Event::Signal(signal), Some(b""));
        }
        for _ in 0..fields.number()? {
            let slot = self.variable(fields.text()?);
            let variable = self.variables.get_mut(slot);
            variable.attributes = Attributes(fields.number()? as _);
            variable.value = fields.text()?.into();
        }
        self.state.options.set(Options::EXPAND_ALIASES, false);
        for _ in 0..fields.number()? {
            let input = self.next_script(fields)?;
            self.run_input(input, &mut Launch::Wait).ok()?;
        }
        self.state.options = Options(fields.number()? as u64);
        self.state.options.set(Options(Options::INTERACTIVE.0 | Options::VERBOSE.0), false);
        let is_subshell = fields.number()? != 0;
        if is_subshell {
            read_state(fields, &mut self.state)?;
            self.status = fields.number()? as u8;
            self.state.seconds = self.state.seconds.wrapping_add(fields.number()?);
            let outermost_file = self.read_frames(fields)?;
            let input = self.next_script(fields);
            self.file = outermost_file;
            return input;
        }
        self.next_script(fields)
    }

    /// The running functions and files, and the traps that a subshell can inherit from them.
    fn write_frames(&self, record: &mut Writer) {
        let name = |id: CommandId| self.commands.name(id.0);
        record.text(name(self.file)).each(&self.frames, |record, frame| {
            record
                .text(frame.function.map_or(b"", name))
                .text(name(frame.file))
                .number(frame.called_from_line)
        });
        for event in INHERITABLE {
            let trap = self.state.trap(event);
            record
                .text(trap.map_or(b"", |trap| &trap.action))
                .number(trap.map_or(0, |trap| trap.level));
        }
    }

    /// Gives the outermost script's file.
    fn read_frames(&mut self, fields: &mut Reader<'_>) -> Option<CommandId> {
        let outermost_file = self.command(fields.text()?);
        for _ in 0..fields.number()? {
            let function =
                Some(fields.text()?).filter(|name| !name.is_empty()).map(|name| self.command(name));
            let file = self.command(fields.text()?);
            let called_from_line = fields.number()? as u32;
            self.frames.push(Frame { called_from_line, ..Frame::new(self, function, file) });
        }
        for event in INHERITABLE {
            let action = fields.text()?;
            let level = fields.number()? as u32;
            if !action.is_empty() {
                self.state.insert_trap(Trap { event, action: action.into(), level });
            }
        }
        Some(outermost_file)
    }

    fn next_script(&mut self, fields: &mut Reader<'_>) -> Option<Input> {
        let text = fields.text()?;
        let file = fields.text()?;
        self.file = self.command(file);
        Some(Input::new(text.to_vec(), fields.number()? as u32))
    }
}

fn set_arguments<'a>(arguments: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let quoted = arguments.flat_map(|argument| [b" ".to_vec(), quote::single(argument)]).flatten();
    b"set --".iter().copied().chain(quoted).chain([b'\n']).collect()
}

/// A last word which says that the highest descriptor is the line to the script, for `kill $$`.
const HAS_LINE: &str = "line";

/// The new process's side. Its words are the carrier's descriptor and the highest one.
pub fn resume(words: &[&[u8]], userland: &'static dyn Userland) -> Option<Exit> {
    let without_line = words.strip_suffix(&[HAS_LINE.as_bytes()]);
    let words = without_line.unwrap_or(words);
    let [carrier, highest] =
        <[_; 2]>::try_from(words).ok()?.map(|word| integer(word).unwrap_or(0) as u32);
    let mut descriptors = crate::sys::stream::adopt_inherited(highest);
    let (_, carrier) = descriptors.extract_if(.., |(number, _)| *number == carrier).next()?;
    let line = descriptors.pop_if(|(number, _)| without_line.is_some() && *number == highest);
    let mut record = Vec::new();
    io::Read::read_to_end(&mut std::fs::File::from(carrier), &mut record).ok()?;
    let mut fields = Reader(&record);
    let pid = fields.number()?;
    let is_foreign = fields.number()?;
    let utilities = fields.number()?;
    let name = fields.text()?;
    let policy = match fields.text()? {
        [] => None,
        policy => Some(Policy::from_bytes(policy)?),
    };
    let files = Files::current(Some(fields.text()?), policy);
    let mut shell = process_shell(name, files, descriptors, userland, |run| {
        run.utilities = utilities != 0;
        run.pid_is_foreign = is_foreign != 0;
        if let Some((_, line)) = line {
            run.line_to_script = std::sync::Arc::new(line).into();
        }
        if pid != 0 {
            run.pid = std::sync::Arc::new(crate::sys::UniquePid::of(pid as i32).into());
        }
    });
    if pid == 0 {
        shell.initialize(crate::shell::invocation::process_environment());
    }
    shell.jobs.is_background = pid != 0;
    let mut input = shell.take_over(&mut fields)?;
    // The text of a subshell has had its aliases expanded.
    input.expands_aliases = pid == 0;
    let begun = if pid == 0 { shell.begin(input.text(), &[]) } else { Ok(()) };
    let flow = begun.and_then(|()| shell.run_input(input, &mut Launch::Replace));
    Some(shell.finish(flow))
}
