//! The state of a running program, with its calls and its limits.

mod builtins;
mod input;
mod matching;
mod output;
mod run;
mod strings;

use super::array::{Array, Names};
use super::code::{Address, Code};
use super::number::NumberFormat;
use super::pattern;
use super::reader::Terminator;
use super::record::Record;
use super::split::{Fields, Separator};
use super::streams::Streams;
use super::tree::{Home, Kind, Register, Tree, Variable, special};
use super::value::Value;
use crate::sys::terminal::is_terminal;
use crate::utilities::Job;
use std::io;
use std::ops::{Index, IndexMut};

const MAX_CALL_DEPTH: usize = 1_000_000;
/// Making a text this long is worth a look at the signals and the memory.
const LARGE_TEXT: usize = 64 << 10;

struct Registers(Box<[Value]>);

impl Index<Register> for Registers {
    type Output = Value;

    #[inline(always)]
    fn index(&self, register: Register) -> &Value {
        &self.0[register as usize]
    }
}

impl IndexMut<Register> for Registers {
    #[inline(always)]
    fn index_mut(&mut self, register: Register) -> &mut Value {
        &mut self.0[register as usize]
    }
}

impl Registers {
    #[inline(always)]
    fn copy(&mut self, to: Register, from: Register) {
        if let Ok([to, from]) = self.0.get_disjoint_mut([to as usize, from as usize]) {
            to.assign(from);
        }
    }

    /// The parser has made sure that the register holds one.
    #[inline(always)]
    fn array(&self, register: Register) -> usize {
        let Value::Array(index) = self[register] else { unreachable!("it is used as an array") };
        index
    }
}

/// What a return puts back.
struct Caller {
    address: Address,
    /// Where the result goes. The frame before it has been set aside.
    result: Register,
    arrays: usize,
    key_lists: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Begin,
    Rules,
    End,
}

pub struct Machine<'m, 'a> {
    job: &'m mut Job<'a>,
    code: &'m Code,
    globals: &'m Names,
    variables: &'m [Variable<'m>],
    utf8: bool,
    registers: Registers,
    /// The global ones, and then those of each call.
    arrays: Vec<Array>,
    callers: Vec<Caller>,
    /// The callers' frames, up to `set_aside_count`. It never shrinks, so a call only copies.
    set_aside: Vec<Value>,
    set_aside_count: usize,
    /// What each `for (key in array)` has yet to visit.
    key_lists: Vec<std::vec::IntoIter<Value>>,
    phase: Phase,
    record: Record,
    input: input::MainInput<'a>,
    streams: Streams<'a>,
    terminator: Terminator,
    /// `RT` costs a copy for each record, so only programs that name it pay.
    keeps_terminator: bool,
    /// `OFMT`
    output_format: NumberFormat,
    patterns: pattern::Cache,
    /// Room in which a text and the pieces of `split` are made.
    scratch: Vec<u8>,
    pieces: Fields,
    seed: f64,
    random: u64,
    pauses: u64,
    writes_to_terminal: bool,
}

impl<'m, 'a> Machine<'m, 'a> {
    pub fn new(job: &'m mut Job<'a>, tree: &'m Tree<'m>, code: &'m Code, utf8: bool) -> Self {
        let mut registers = Vec::with_capacity(code.registers as usize);
        registers.extend_from_slice(&tree.statics);
        registers.resize(code.registers as usize, Value::Unset);
        let mut arrays = Vec::new();
        for variable in &tree.variables {
            if let (Home::Global(register), Some(Kind::Array)) = (variable.home, variable.kind) {
                registers[register as usize] = Value::Array(arrays.len());
                arrays.push(Array::default());
            }
        }
        let mut record = Record::default();
        record.joint = registers[special::OFS as usize].clone();
        Self {
            job,
            code,
            globals: &tree.globals,
            variables: &tree.variables,
            utf8,
            registers: Registers(registers.into()),
            arrays,
            callers: Vec::new(),
            set_aside: Vec::new(),
            set_aside_count: 0,
            key_lists: Vec::new(),
            phase: Phase::Begin,
            record,
            input: input::MainInput::default(),
            streams: Streams::default(),
            terminator: Terminator::Byte(b'\n'),
            keeps_terminator: tree.globals.get(b"RT").is_some(),
            output_format: NumberFormat::default(),
            patterns: pattern::Cache::default(),
            scratch: Vec::new(),
            pieces: Fields::default(),
            seed: 0.0,
            random: 0,
            pauses: 0,
            writes_to_terminal: false,
        }
    }

    /// Closes the files, and waits for the commands.
    pub fn finish(&mut self) -> io::Result<()> {
        self.streams.close_all(self.job)
    }

    #[inline(always)]
    fn number(&self, register: Register) -> f64 {
        self.registers[register].number()
    }

    #[inline(always)]
    fn set_number(&mut self, register: Register, number: f64) {
        self.registers[register].set_number(number);
    }

    fn array(&mut self, register: Register) -> &mut Array {
        &mut self.arrays[self.registers.array(register)]
    }

    /// Gives a register the text that has been made in `scratch`.
    #[inline(never)]
    fn take_scratch(&mut self, to: Register) -> io::Result<()> {
        let length = self.scratch.len();
        self.note_text(length)?;
        self.scratch.extend_from_slice(&[0; 32]);
        self.registers[to].set_part(&self.scratch, 0..length, false);
        Ok(())
    }

    #[inline]
    fn note_text(&mut self, length: usize) -> io::Result<()> {
        if length < LARGE_TEXT {
            Ok(())
        } else {
            super::check_length(length).and_then(|()| self.pause())
        }
    }

    /// Hears signals and checks the memory. A long run also lets others see what it has printed.
    #[cold]
    fn pause(&mut self) -> io::Result<()> {
        const LONG_RUN: u64 = 512;
        self.job.shell.check_signals()?;
        self.job.shell.check_memory()?;
        self.pauses += 1;
        if self.pauses == LONG_RUN {
            self.job.shell.will_block();
            self.writes_to_terminal = self.job.out.descriptor().is_some_and(is_terminal);
        }
        if self.writes_to_terminal { self.job.out.flush() } else { Ok(()) }
    }

    /// Acts on the new value of a variable such as `FS`.
    fn apply(&mut self, register: Register) -> io::Result<()> {
        let value = self.registers[register].clone();
        let text = value.text(&self.record.conversion);
        match register {
            special::NF if value.number() < 0.0 => {
                return Err(io::Error::other("NF cannot be negative"));
            }
            special::NF => self.record.set_count(value.number() as usize)?,
            special::FS => {
                let in_paragraphs = matches!(self.terminator, Terminator::Paragraph);
                let separator = Separator::new(&text, in_paragraphs, self.utf8, &mut self.patterns);
                self.record.set_separator(separator.map_err(io::Error::other)?);
            }
            special::RS => {
                self.terminator = match *text {
                    [] => Terminator::Paragraph,
                    [byte] => Terminator::Byte(byte),
                    _ => Terminator::Pattern(
                        self.patterns.get(&text, self.utf8).map_err(io::Error::other)?,
                    ),
                };
                self.apply(special::FS)?;
            }
            special::OFS => {
                self.record.settle()?;
                self.record.joint = value.clone();
            }
            special::CONVFMT => {
                self.record.conversion = NumberFormat::new(&text).map_err(io::Error::other)?
            }
            special::OFMT => {
                self.output_format = NumberFormat::new(&text).map_err(io::Error::other)?
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the function's address.
    #[inline(never)]
    fn call(
        &mut self,
        function: u32,
        first: Register,
        count: u32,
        back: Address,
    ) -> io::Result<Address> {
        if self.callers.len() == MAX_CALL_DEPTH {
            return Err(io::Error::other("function calls pass the limit of a million levels"));
        }
        let entry = &self.code.functions[function as usize];
        self.callers.push(Caller {
            address: back,
            result: first,
            arrays: self.arrays.len(),
            key_lists: self.key_lists.len(),
        });
        let frame = &mut self.registers.0[self.code.first_in_frame as usize..];
        let live = (first - self.code.first_in_frame) as usize;
        let start = self.set_aside_count;
        self.set_aside_count += live;
        if self.set_aside.len() < self.set_aside_count {
            self.set_aside.resize(self.set_aside_count, Value::Unset);
        }
        for (kept, register) in self.set_aside[start..].iter_mut().zip(&mut frame[..live]) {
            kept.take_from(register);
        }
        for (index, &is_array) in entry.are_arrays.iter().enumerate() {
            if index < count as usize {
                if let Ok([parameter, argument]) = frame.get_disjoint_mut([index, live + index]) {
                    parameter.take_from(argument);
                }
            } else if is_array {
                frame[index] = Value::Array(self.arrays.len());
                self.arrays.push(Array::default());
            } else {
                frame[index] = Value::Unset;
            }
        }
        Ok(entry.address)
    }

    /// Gives the address after the call.
    #[inline(never)]
    fn leave(&mut self, result: Register) -> Address {
        let caller = self.callers.pop().expect("only a function returns");
        self.registers.copy(caller.result, result);
        let frame =
            &mut self.registers.0[self.code.first_in_frame as usize..caller.result as usize];
        self.set_aside_count -= frame.len();
        for (register, kept) in frame.iter_mut().zip(&mut self.set_aside[self.set_aside_count..]) {
            register.take_from(kept);
        }
        if self.arrays.len() > caller.arrays || self.key_lists.len() > caller.key_lists {
            self.arrays.truncate(caller.arrays);
            self.key_lists.truncate(caller.key_lists);
        }
        caller.address
    }

    /// Abandons every call and loop.
    fn unwind(&mut self) {
        if let Some(outermost) = self.callers.first() {
            self.arrays.truncate(outermost.arrays);
            self.callers.clear();
            self.set_aside.clear();
            self.set_aside_count = 0;
        }
        self.key_lists.clear();
    }

    /// Gives the address of `END`, unless that has begun.
    fn exit(&mut self, status: Option<Register>) -> Option<Address> {
        if let Some(status) = status {
            self.job.status = self.number(status) as i64 as u8;
        }
        self.unwind();
        self.input.stop();
        let phase = std::mem::replace(&mut self.phase, Phase::End);
        (phase != Phase::End).then_some(self.code.next_record + 1)
    }
}
