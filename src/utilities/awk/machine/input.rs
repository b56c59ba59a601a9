//! The command line's operands, the records that they give, and `getline`.

use super::{Machine, Phase};
use crate::utilities::awk::as_assignment;
use crate::utilities::awk::code::{Address, Getline};
use crate::utilities::awk::key::Key;
use crate::utilities::awk::lexer::unescape;
use crate::utilities::awk::parse::is_gawk_variable;
use crate::utilities::awk::reader::{Reader, Terminator};
use crate::utilities::awk::streams::{failure, is_stdin};
use crate::utilities::awk::tree::{Home, Kind, Reading, Register, special};
use crate::utilities::awk::value::Value;
use crate::utilities::options::show;
use std::io;

#[derive(Default)]
pub struct MainInput<'a> {
    /// The last element of `ARGV` that was looked at.
    operand: usize,
    /// None where it is standard input, or between files.
    file: Option<Reader<'a>>,
    is_stdin: bool,
    has_begun: bool,
    is_stopped: bool,
}

impl MainInput<'_> {
    pub fn stop(&mut self) {
        self.close();
        self.is_stopped = true;
    }

    fn close(&mut self) {
        self.file = None;
        self.is_stdin = false;
    }
}

impl Machine<'_, '_> {
    /// Fills `ARGV` and `ENVIRON`.
    pub fn take_operands(&mut self, operands: &[&[u8]]) {
        let name = crate::sys::fs::base_name(self.job.name);
        for (index, word) in [name].iter().chain(operands).enumerate() {
            *self.array(special::ARGV).element(Key::Index(index)) = Value::input(word);
        }
        self.set_number(special::ARGC, operands.len() as f64 + 1.0);
        if self.globals.get(b"ENVIRON").is_some() {
            for (name, value) in self.job.shell.environment() {
                *self.array(special::ENVIRON).element(Key::text(&name)) = Value::input(&value);
            }
        }
    }

    /// `name=value` on the command line.
    pub fn assign(&mut self, name: &[u8], typed: &[u8]) -> io::Result<()> {
        if is_gawk_variable(name) {
            return Err(io::Error::other(format!("unsupported name {}", show(name))));
        }
        let Some(id) = self.globals.get(name).or_else(|| special::named(name)) else {
            return Ok(());
        };
        match (self.variables[id].home, self.variables[id].kind) {
            (Home::Global(register), None | Some(Kind::Scalar)) => {
                self.registers[register] = Value::input(&unescape(typed));
                self.apply(register)
            }
            _ => {
                Err(io::Error::other(format!("cannot assign to {}, which is an array", show(name))))
            }
        }
    }

    /// Reads from the operands into a register, or else into `$0`.
    #[inline(never)]
    pub(super) fn next_record(&mut self, into: Option<Register>) -> io::Result<bool> {
        let reader =
            if self.input.is_stdin { &mut self.streams.stdin } else { &mut self.input.file };
        if let (Terminator::Byte(end), Some(reader), None, false) =
            (&self.terminator, reader, into, self.keeps_terminator)
            && let Some(line) = reader.buffered_line(*end)
        {
            self.record.set(line);
        } else if !self.read_operands(into)? {
            return Ok(false);
        }
        self.increment(special::NR);
        self.increment(special::FNR);
        Ok(true)
    }

    #[inline(always)]
    fn increment(&mut self, counter: Register) {
        self.set_number(counter, self.number(counter) + 1.0);
    }

    #[inline(never)]
    fn read_operands(&mut self, into: Option<Register>) -> io::Result<bool> {
        while self.input.is_stdin || self.input.file.is_some() || self.open_next()? {
            match self.read(None, into)? {
                Ok(true) => return Ok(true),
                Ok(false) => self.input.close(),
                Err(error) => {
                    let name = self.registers[special::FILENAME].bytes();
                    return Err(failure(
                        "cannot read",
                        if name.is_empty() { b"-" } else { name },
                        &error,
                    ));
                }
            }
        }
        Ok(false)
    }

    /// Reads from a named stream, or else from the current operand. The inner failure is the
    /// input's own, which `getline` survives.
    fn read(
        &mut self,
        source: Option<(Reading, Register)>,
        into: Option<Register>,
    ) -> io::Result<io::Result<bool>> {
        let reader = match (source, &mut self.input.file) {
            (Some((reading, name)), _) => {
                let name = self.registers[name].text(&self.record.conversion);
                let Some(reader) = self.streams.reader(self.job, reading, &name)? else {
                    return Ok(Err(io::ErrorKind::NotFound.into()));
                };
                reader
            }
            (None, Some(file)) => file,
            (None, None) => self.streams.stdin(self.job)?,
        };
        if let (Terminator::Byte(end), Some(register), false) =
            (&self.terminator, into, self.keeps_terminator)
            && let Some(line) = reader.buffered_line(*end)
        {
            self.registers[register].set_text(line, true);
            return Ok(Ok(true));
        }
        let (text, terminator) = match reader.next(&self.terminator, &mut self.job.out) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(Ok(false)),
            Err(error) if self.job.out.has_failed() || error.raw_os_error().is_none() => {
                return Err(error);
            }
            Err(error) => return self.job.shell.check_signals().map(|()| Err(error)),
        };
        match into {
            Some(register) => self.registers[register].set_text(text, true),
            None => self.record.set(text),
        }
        if self.keeps_terminator {
            self.registers[special::RT].set_text(terminator, false);
        }
        let length = text.len();
        self.note_text(length).map(|()| Ok(true))
    }

    /// Carries out the assignments up to the next file, and opens that.
    fn open_next(&mut self) -> io::Result<bool> {
        while !self.input.is_stopped
            && (self.input.operand + 1) < self.number(special::ARGC) as usize
        {
            self.job.shell.check_signals()?;
            self.input.operand += 1;
            let key = Key::Index(self.input.operand);
            let operand = self.array(special::ARGV).get(key).cloned().unwrap_or_default();
            let word = operand.text(&self.record.conversion);
            if let Some((name, value)) = as_assignment(&word) {
                self.assign(name, value)?;
            } else if !word.is_empty() {
                return self.open(&word).map(|()| true);
            }
        }
        if self.input.is_stopped || self.input.has_begun {
            return Ok(false);
        }
        self.open(b"-").map(|()| true)
    }

    fn open(&mut self, name: &[u8]) -> io::Result<()> {
        self.input.has_begun = true;
        self.input.is_stdin = is_stdin(name);
        if !self.input.is_stdin {
            let source =
                self.job.open_next(name).map_err(|error| failure("cannot open", name, &error))?;
            self.input.file = Some(Reader::new(source));
        }
        self.registers[special::FILENAME] = Value::input(name);
        self.set_number(special::FNR, 0.0);
        Ok(())
    }

    /// `next` and `nextfile`. Gives the address at which to go on.
    pub(super) fn leave_record(&mut self, skips_file: bool) -> io::Result<Address> {
        if self.phase != Phase::Rules {
            return Err(io::Error::other("next and nextfile cannot be used in BEGIN or END"));
        }
        self.unwind();
        if skips_file {
            self.input.close();
        }
        Ok(self.code.next_record)
    }

    #[inline(never)]
    pub(super) fn getline(&mut self, getline: &Getline) -> io::Result<()> {
        let outcome = match getline.source {
            None => Ok(self.next_record(getline.into)?),
            source => self.read(source, getline.into)?,
        };
        self.set_number(getline.status, outcome.map_or(-1.0, f64::from));
        Ok(())
    }
}
