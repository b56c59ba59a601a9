//! Whatever changes a variable, a field or an element.

use super::Compiler;
use crate::utilities::awk::code::{BuiltinCall, Element, Getline, Instruction, Operands, Test};
use crate::utilities::awk::tree::{
    Builtin, Expression, Lvalue, Operator, Reading, Register, special,
};

/// A place whose subscript or number has been worked out.
#[derive(Clone, Copy)]
pub enum Target {
    Variable(Register),
    Field(Register),
    Element(Element),
}

impl Compiler<'_> {
    pub(super) fn target(&mut self, place: &Lvalue, must_be_kept: bool) -> Target {
        match place {
            Lvalue::Variable(variable) => Target::Variable(self.register(*variable)),
            Lvalue::Field(number) => Target::Field(self.kept_value(number, must_be_kept)),
            Lvalue::Element(array, key) => {
                let key = self.kept_value(key, must_be_kept);
                Target::Element(Element { array: self.register(*array), key })
            }
        }
    }

    pub(super) fn load(&mut self, target: Target, to: Register) {
        match target {
            Target::Variable(special::NF) => self.emit(Instruction::FieldCount { to }),
            Target::Variable(from) => self.copy(to, from),
            Target::Field(number) => self.emit(Instruction::Field { to, number }),
            Target::Element(element) => self.emit(Instruction::Element { to, element }),
        }
    }

    fn store(&mut self, target: Target, from: Register) {
        match target {
            Target::Variable(to) => {
                self.copy(to, from);
                self.announce(to);
            }
            Target::Field(number) => self.emit(Instruction::SetField { number, from }),
            Target::Element(element) => self.emit(Instruction::SetElement { element, from }),
        }
    }

    pub(super) fn announce(&mut self, variable: Register) {
        if special::is_setting(variable) {
            self.emit(Instruction::Apply(variable));
        }
    }

    /// Where a target's new value is made: a variable needs no copy.
    fn workplace(&mut self, target: Target) -> Register {
        if let Target::Variable(register) = target { register } else { self.temporary() }
    }

    pub(super) fn assign(
        &mut self,
        place: &Lvalue,
        operator: Option<Operator>,
        value: &Expression,
        result: Option<Register>,
    ) {
        let target = self.target(place, value.has_effects());
        let made = match (operator, target) {
            (None, Target::Variable(to)) => {
                self.evaluate(value, to);
                to
            }
            (None, Target::Element(element))
                if let Expression::Concatenate(parts) = value
                    && let Expression::Lvalue(Lvalue::Element(array, _)) = parts[0]
                    && self.register(array) == element.array =>
            {
                // In `a[k] = a[k] x` the element lets go of its text, which can then grow in place.
                let parts = self.values(parts);
                self.store(target, special::FALSE);
                self.append(parts[0], &parts[1..]);
                parts[0]
            }
            (None, _) => self.value(value),
            (Some(Operator::Add), Target::Element(element)) if result.is_none() => {
                let from = self.number(value);
                return self.emit(Instruction::AddToElement { element, from });
            }
            (Some(operator), _) => {
                let right = self.number(value);
                let to = self.workplace(target);
                self.load(target, to);
                self.emit(Instruction::arithmetic(operator, Operands { to, left: to, right }));
                to
            }
        };
        self.store(target, made);
        if let Some(result) = result {
            self.copy(result, made);
        }
    }

    pub(super) fn step(&mut self, place: &Lvalue, amount: Register, result: Register) {
        let target = self.target(place, false);
        let before = self.temporary();
        let after = self.workplace(target);
        self.load(target, after);
        self.emit(Instruction::ToNumber { to: before, from: after });
        self.emit(Instruction::Add(Operands { to: after, left: before, right: amount }));
        self.store(target, after);
        self.copy(result, before);
    }

    fn store_if_positive(&mut self, target: Target, from: Register, count: Register) {
        let end = self.label();
        self.emit(Instruction::JumpIfAtMost(Test {
            left: count,
            right: special::FALSE,
            when: true,
            target: end,
        }));
        self.store(target, from);
        self.bind(end);
    }

    /// `sub` and `gsub`. If the subject is no place, only the count is of use.
    pub(super) fn substitute(&mut self, builtin: Builtin, list: &[Expression], result: Register) {
        let has_effects = list.iter().any(Expression::has_effects);
        let pattern = Some(self.pattern(&list[0], has_effects));
        let replacement = self.kept_value(&list[1], has_effects);
        let target = match &list[2] {
            Expression::Lvalue(place) => self.target(place, false),
            other => {
                let copy = self.temporary();
                self.evaluate(other, copy);
                Target::Variable(copy)
            }
        };
        let subject = self.workplace(target);
        let count = self.temporary();
        self.load(target, subject);
        let arguments = vec![replacement, subject];
        self.emit(Instruction::Builtin(Box::new(BuiltinCall {
            builtin,
            to: count,
            arguments,
            pattern,
        })));
        self.store_if_positive(target, subject, count);
        self.copy(result, count);
    }

    pub(super) fn getline(
        &mut self,
        source: Option<&(Reading, Box<Expression>)>,
        place: Option<&Lvalue>,
        result: Register,
    ) {
        let source = source.map(|(reading, name)| (*reading, self.kept_value(name, true)));
        let target = place.map(|place| self.target(place, false));
        let into = target.map(|target| self.workplace(target));
        let status = self.temporary();
        self.emit(Instruction::Getline(Box::new(Getline { status, source, into })));
        if let Some((target, into)) = target.zip(into) {
            self.store_if_positive(target, into, status);
        }
        self.copy(result, status);
    }
}
