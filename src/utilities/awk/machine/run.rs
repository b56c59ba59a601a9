//! The loop that carries out instructions.

use super::{Machine, Phase};
use crate::utilities::awk::code::{Address, Element, Instruction, Operands, Test};
use crate::utilities::awk::key::Key;
use crate::utilities::awk::number;
use crate::utilities::awk::tree::Register;
use crate::utilities::awk::value::Value;
use std::cmp::Ordering;
use std::io;

/// Every loop and call jumps, so a count of jumps bounds the time to the next pause.
const JUMPS_BETWEEN_PAUSES: u32 = 1024;

impl Machine<'_, '_> {
    /// A failure comes with the offset of its statement, unless it arose between two records.
    pub fn run(&mut self) -> Result<(), (io::Error, Option<usize>)> {
        let mut failed_at = 0;
        self.execute(&mut failed_at).map_err(|error| {
            let is_in_statement = failed_at != self.code.next_record as usize;
            (error, is_in_statement.then(|| self.code.offsets[failed_at]))
        })
    }

    #[inline(never)]
    fn execute(&mut self, failed_at: &mut usize) -> io::Result<()> {
        let instructions = &self.code.instructions[..];
        let mut at = 0;
        let mut jumps = JUMPS_BETWEEN_PAUSES;
        // Unlike `?`, this notes the address, which can so stay in a register of the processor.
        macro_rules! attempt {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(error) => {
                        *failed_at = at;
                        return Err(error);
                    }
                }
            };
        }
        macro_rules! jump_if {
            ($condition:expr, $target:expr) => {
                if $condition {
                    let target: Address = $target;
                    jumps -= 1;
                    if jumps == 0 {
                        jumps = JUMPS_BETWEEN_PAUSES;
                        attempt!(self.pause());
                    }
                    at = target as usize;
                    continue;
                }
            };
        }
        // Unlike a method, this leaves the registers free to be borrowed.
        macro_rules! element {
            ($element:expr) => {
                self.arrays[self.registers.array($element.array)]
                    .at(&self.registers[$element.key], &self.record.conversion)
            };
        }
        loop {
            match instructions[at] {
                Instruction::Copy { to, from } => self.registers.copy(to, from),
                Instruction::ToNumber { to, from } => self.set_number(to, self.number(from)),
                Instruction::Truncate { to, from } => {
                    self.set_number(to, number::truncate(self.number(from)))
                }
                Instruction::Add(ref operands) => {
                    self.calculate(operands, |left, right| left + right)
                }
                Instruction::Subtract(ref operands) => {
                    self.calculate(operands, |left, right| left - right)
                }
                Instruction::Multiply(ref operands) => {
                    self.calculate(operands, |left, right| left * right)
                }
                Instruction::Divide(ref operands) => {
                    attempt!(self.divide(operands, |left, right| left / right))
                }
                Instruction::Remainder(ref operands) => {
                    attempt!(self.divide(operands, number::remainder))
                }
                Instruction::Power(ref operands) => self.calculate(operands, number::power),
                Instruction::Concatenate { to, ref parts } => attempt!(self.concatenate(to, parts)),
                Instruction::Append { to, from } => attempt!(self.append(to, from)),
                Instruction::Length { to, from } => self.set_number(to, self.length(from) as f64),
                Instruction::Substring { to, text, start, length } => {
                    attempt!(self.substring(to, text, start, length))
                }

                Instruction::Jump(target) => jump_if!(true, target),
                Instruction::JumpIf { value, when, target } => {
                    jump_if!(self.registers[value].is_true() == when, target)
                }
                Instruction::JumpIfLess(ref test) => {
                    jump_if!(self.holds(test, f64::lt, Ordering::is_lt), test.target)
                }
                Instruction::JumpIfAtMost(ref test) => {
                    jump_if!(self.holds(test, f64::le, Ordering::is_le), test.target)
                }
                Instruction::JumpIfEqual(ref test) => {
                    jump_if!(self.holds(test, f64::eq, Ordering::is_eq), test.target)
                }
                Instruction::JumpIfIn { element, when, target } => {
                    let array = &self.arrays[self.registers.array(element.array)];
                    jump_if!(
                        array.contains(&self.registers[element.key], &self.record.conversion)
                            == when,
                        target
                    );
                }
                Instruction::JumpIfMatches { subject, ref pattern, when, target } => {
                    jump_if!(attempt!(self.matches(subject, pattern)) == when, target);
                }
                Instruction::Count { counter, limit, is_inclusive, target } => {
                    self.set_number(counter, self.number(counter) + 1.0);
                    let test = Test { left: counter, right: limit, when: true, target };
                    let goes_on = match is_inclusive {
                        true => self.holds(&test, f64::le, Ordering::is_le),
                        false => self.holds(&test, f64::lt, Ordering::is_lt),
                    };
                    jump_if!(goes_on, target);
                }

                Instruction::Field { to, number } => {
                    let number = attempt!(self.field_number(number));
                    attempt!(self.record.load(number, &mut self.registers[to]));
                }
                Instruction::FieldAsNumber { to, number } => {
                    let number = attempt!(self.field_number(number));
                    self.registers[to].set_number(attempt!(self.record.number(number)));
                }
                Instruction::SetField { number, from } => {
                    let number = attempt!(self.field_number(number));
                    attempt!(self.record.assign(number, &self.registers[from]));
                }
                Instruction::FieldCount { to } => {
                    self.registers[to].set_number(attempt!(self.record.count()) as u32 as f64);
                }
                Instruction::Apply(register) => attempt!(self.apply(register)),

                Instruction::Element { to, element } => {
                    let value = element!(element);
                    self.registers[to].assign(value);
                }
                Instruction::SetElement { element, from } => {
                    element!(element).assign(&self.registers[from])
                }
                Instruction::AddToElement { element, from } => {
                    let value = element!(element);
                    value.set_number(value.number() + self.registers[from].number());
                }
                Instruction::Delete(element) => self.delete(element),
                Instruction::Clear(array) => self.array(array).clear(),
                Instruction::BeginKeys(array) => attempt!(self.begin_keys(array)),
                Instruction::NextKey { to, target } => jump_if!(self.next_key(to), target),
                Instruction::EndKeys => drop(self.key_lists.pop()),

                Instruction::Call { function, first, count } => {
                    jump_if!(true, attempt!(self.call(function, first, count, at as Address + 1)));
                }
                Instruction::Return(result) => jump_if!(true, self.leave(result)),
                Instruction::Builtin(ref call) => attempt!(self.builtin(call)),
                Instruction::Print(ref print) => attempt!(self.print(print)),
                Instruction::Printf(ref print) => attempt!(self.printf(print)),
                Instruction::Getline(ref getline) => attempt!(self.getline(getline)),

                Instruction::NextRecord(target) => {
                    self.phase = Phase::Rules;
                    jump_if!(attempt!(self.next_record(None)), target);
                    self.phase = Phase::End;
                }
                Instruction::Next { skips_file } => {
                    jump_if!(true, attempt!(self.leave_record(skips_file)))
                }
                Instruction::Exit(status) => match self.exit(status) {
                    Some(end) => jump_if!(true, end),
                    None => return Ok(()),
                },
                Instruction::Halt => return Ok(()),
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn calculate(&mut self, operands: &Operands, operation: impl Fn(f64, f64) -> f64) {
        let result = match (&self.registers[operands.left], &self.registers[operands.right]) {
            (Value::Number(left), Value::Number(right)) => operation(*left, *right),
            (left, right) => {
                let [left, right] = as_numbers(left, right);
                operation(left, right)
            }
        };
        self.set_number(operands.to, result);
    }

    #[inline(always)]
    fn divide(
        &mut self,
        operands: &Operands,
        operation: impl Fn(f64, f64) -> f64,
    ) -> io::Result<()> {
        if self.number(operands.right) == 0.0 {
            return Err(io::Error::other("division by zero"));
        }
        self.calculate(operands, operation);
        Ok(())
    }

    /// Whether a test jumps, given its comparison for two numbers and for any other values.
    #[inline(always)]
    fn holds(
        &self,
        test: &Test,
        for_numbers: impl Fn(&f64, &f64) -> bool,
        for_order: impl Fn(Ordering) -> bool,
    ) -> bool {
        test.when
            == match (&self.registers[test.left], &self.registers[test.right]) {
                (Value::Number(left), Value::Number(right)) => for_numbers(left, right),
                (left, right) => {
                    left.compare(right, &self.record.conversion).is_some_and(for_order)
                }
            }
    }

    #[inline(always)]
    fn field_number(&self, register: Register) -> io::Result<usize> {
        let number = self.number(register);
        if number > -1.0 {
            Ok(number as u32 as usize)
        } else {
            Err(io::Error::other("a field's number cannot be negative"))
        }
    }

    #[inline(never)]
    fn begin_keys(&mut self, array: Register) -> io::Result<()> {
        let keys = self.array(array).keys();
        self.note_text(keys.len())?;
        self.key_lists.push(keys.into_iter());
        Ok(())
    }

    #[inline(never)]
    fn delete(&mut self, element: Element) {
        let array = &mut self.arrays[self.registers.array(element.array)];
        Key::with(&self.registers[element.key], &self.record.conversion, |key| array.remove(key));
    }

    fn next_key(&mut self, to: Register) -> bool {
        let Some(key) = self.key_lists.last_mut().and_then(Iterator::next) else { return false };
        self.registers[to] = key;
        true
    }
}

#[inline(never)]
#[cold]
fn as_numbers(left: &Value, right: &Value) -> [f64; 2] {
    [left.number(), right.number()]
}
