//! Expressions. A variable or a constant is used where it lies, and all else in a temporary.

use super::Compiler;
use crate::utilities::awk::code::{BuiltinCall, Instruction, Operands};
use crate::utilities::awk::tree::{Builtin, Expression, Lvalue, Operator, Register, special};

impl Compiler<'_> {
    /// The register that already holds the value, if one does.
    pub(super) fn at_hand(&self, expression: &Expression) -> Option<Register> {
        match *expression {
            Expression::Constant(register) => Some(register),
            Expression::Lvalue(Lvalue::Variable(variable)) => {
                Some(self.register(variable)).filter(|&register| register != special::NF)
            }
            _ => None,
        }
    }

    pub(super) fn value(&mut self, expression: &Expression) -> Register {
        self.kept_value(expression, false)
    }

    /// A variable `must_be_kept` in a copy if something may change it before it is used.
    pub(super) fn kept_value(&mut self, expression: &Expression, must_be_kept: bool) -> Register {
        let is_safe = !must_be_kept || matches!(expression, Expression::Constant(_));
        self.at_hand(expression).filter(|_| is_safe).unwrap_or_else(|| {
            let to = self.temporary();
            self.evaluate(expression, to);
            to
        })
    }

    /// For an operand of which only the number counts.
    pub(super) fn number(&mut self, expression: &Expression) -> Register {
        let Expression::Lvalue(Lvalue::Field(number)) = expression else {
            return self.value(expression);
        };
        let to = self.temporary();
        let number = self.number(number);
        self.emit(Instruction::FieldAsNumber { to, number });
        to
    }

    pub(super) fn values(&mut self, list: &[Expression]) -> Vec<Register> {
        let last_effect = list.iter().rposition(Expression::has_effects);
        let value = |(index, expression)| self.kept_value(expression, Some(index) < last_effect);
        list.iter().enumerate().map(value).collect()
    }

    pub(super) fn copy(&mut self, to: Register, from: Register) {
        if to != from {
            self.emit(Instruction::Copy { to, from });
        }
    }

    pub(super) fn discard(&mut self, expression: &Expression) {
        match expression {
            Expression::Assign(place, operator, value) => {
                self.assign(place, *operator, value, None)
            }
            Expression::Step(place, amount) => {
                self.assign(place, Some(Operator::Add), &Expression::Constant(*amount), None)
            }
            _ => _ = self.value(expression),
        }
    }

    /// Writes `to` only once all operands have been read, so it may be one of them.
    pub(super) fn evaluate(&mut self, expression: &Expression, to: Register) {
        let free = self.free;
        match expression {
            Expression::Constant(register) => self.copy(to, *register),
            Expression::Lvalue(place) => {
                let target = self.target(place, false);
                self.load(target, to);
            }
            Expression::Assign(place, operator, value) => {
                self.assign(place, *operator, value, Some(to))
            }
            Expression::Step(place, amount) => self.step(place, *amount, to),
            Expression::Arithmetic(first, rest) => self.arithmetic(first, rest, to),
            Expression::Concatenate(parts) => self.concatenate(parts, to),
            Expression::Conditional(parts) => self.choose(&parts[0], &parts[1], &parts[2], to),
            Expression::Call(function, arguments) => self.call(*function, arguments, to),
            Expression::Builtin(builtin, arguments) => self.builtin(*builtin, arguments, to),
            Expression::Getline { source, into } => {
                self.getline(source.as_ref(), into.as_ref(), to)
            }
            Expression::Pattern(_)
            | Expression::Compare(..)
            | Expression::Match(_)
            | Expression::In(..)
            | Expression::Not(_)
            | Expression::All(_)
            | Expression::Any(_)
            | Expression::Range(..) => {
                let [yes, no] = &[special::TRUE, special::FALSE].map(Expression::Constant);
                self.choose(expression, yes, no, to);
            }
        }
        self.free = free;
    }

    fn choose(&mut self, condition: &Expression, yes: &Expression, no: &Expression, to: Register) {
        let otherwise = self.label();
        let end = self.label();
        self.jump_if(condition, false, otherwise);
        self.evaluate(yes, to);
        self.emit(Instruction::Jump(end));
        self.bind(otherwise);
        self.evaluate(no, to);
        self.bind(end);
    }

    fn arithmetic(&mut self, first: &Expression, rest: &[(Operator, Expression)], to: Register) {
        let mut left = match rest[0].1.has_effects() {
            true => self.kept_value(first, true),
            false => self.number(first),
        };
        let partial = if rest.len() > 1 { self.temporary() } else { to };
        let free = self.free;
        for (index, (operator, operand)) in rest.iter().enumerate() {
            let right = self.number(operand);
            let to = if index + 1 == rest.len() { to } else { partial };
            self.emit(Instruction::arithmetic(*operator, Operands { to, left, right }));
            left = to;
            self.free = free;
        }
    }

    /// `s = s x` appends in place, so that a loop of it takes linear time.
    fn concatenate(&mut self, parts: &[Expression], to: Register) {
        if let [choice @ Expression::Conditional(_), rest @ ..] = parts
            && rest.iter().all(|part| self.is_plain_without(part, to))
        {
            // As in `s = (s ? s "," : "") x`.
            self.evaluate(choice, to);
            let rest = self.values(rest);
            return self.append(to, &rest);
        }
        let appends = self.at_hand(&parts[0]) == Some(to);
        let parts = self.values(parts);
        if !appends || parts[1..].contains(&to) {
            return self.emit(Instruction::Concatenate { to, parts: parts.into() });
        } else if parts[0] != to {
            // The copy that was kept from a call, as in `s = s f(x)`, must let go of the text.
            self.copy(to, parts[0]);
            self.copy(parts[0], special::FALSE);
        }
        self.append(to, &parts[1..]);
    }

    pub(super) fn append(&mut self, to: Register, parts: &[Register]) {
        for &from in parts {
            self.emit(Instruction::Append { to, from });
        }
    }

    /// Whether it is a constant, a variable, a field or an element, and does not read `register`.
    fn is_plain_without(&self, expression: &Expression, register: Register) -> bool {
        match expression {
            Expression::Lvalue(Lvalue::Field(inner) | Lvalue::Element(_, inner)) => {
                self.is_plain_without(inner, register)
            }
            _ => self.at_hand(expression).is_some_and(|own| own != register),
        }
    }

    fn call(&mut self, function: usize, arguments: &[Expression], to: Register) {
        let is_last_temporary = to + 1 == self.free && to >= self.first_temporary;
        let first = if is_last_temporary { to } else { self.temporary() };
        for (index, argument) in arguments.iter().enumerate() {
            let register = if index == 0 { first } else { self.temporary() };
            self.evaluate(argument, register);
        }
        self.emit(Instruction::Call {
            function: function as u32,
            first,
            count: arguments.len() as u32,
        });
        self.copy(to, first);
    }

    fn builtin(&mut self, builtin: Builtin, list: &[Expression], to: Register) {
        let pattern_index = match builtin {
            Builtin::Sub | Builtin::Gsub => return self.substitute(builtin, list, to),
            Builtin::Gensub => Some(0),
            Builtin::Match => Some(1),
            Builtin::Split => Some(2),
            _ => None,
        };
        let last_effect = list.iter().rposition(Expression::has_effects);
        let mut arguments = Vec::new();
        let mut pattern = None;
        for (index, expression) in list.iter().enumerate() {
            let must_be_kept = Some(index) < last_effect;
            match Some(index) == pattern_index {
                true => pattern = Some(self.pattern(expression, must_be_kept)),
                false => arguments.push(self.kept_value(expression, must_be_kept)),
            }
        }
        self.emit(match (builtin, &arguments[..]) {
            (Builtin::Int, &[from]) => Instruction::Truncate { to, from },
            (Builtin::Length, &[from]) => Instruction::Length { to, from },
            (Builtin::Substr, &[text, start, ref length @ ..]) => {
                Instruction::Substring { to, text, start, length: length.first().copied() }
            }
            _ => Instruction::Builtin(Box::new(BuiltinCall { builtin, to, arguments, pattern })),
        });
    }
}
