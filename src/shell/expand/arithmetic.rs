//! Evaluates arithmetic, in 64 bits that wrap around.

use super::{Fields, Purpose};
use crate::shell::state::array::Key;
use crate::shell::state::value::{Value, plain_integer, push_digits};
use crate::shell::state::{Flow, Shell, Target, element, show};
use crate::shell::syntax::Slot;
use crate::shell::syntax::arithmetic::{
    self, Binary, Expression, HOLE, MAX_HOLES, Subscripted, Unary,
};
use crate::shell::syntax::words::{Arithmetic, Name, Operation, Part};

/// The values of an expression's expansions.
type Holes = [i64; MAX_HOLES];

impl Shell {
    #[inline]
    pub fn evaluate(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        match &arithmetic.compiled {
            Some(expression) if arithmetic.holes == 0 => self.operand(expression, &[0; MAX_HOLES]),
            _ => self.evaluate_with_expansions(arithmetic),
        }
    }

    /// Expansions are text, and may hold any part of an expression. As long as each is an
    /// integer the compiled form stands, and otherwise the whole is parsed afresh.
    fn evaluate_with_expansions(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        let parts = &arithmetic.word.parts;
        let Some(expression) = &arithmetic.compiled else {
            return self.evaluate_rest(Box::default(), parts);
        };
        let mut holes = [0; MAX_HOLES];
        let mut filled = 0;
        for (index, part) in parts.iter().enumerate() {
            if matches!(part, Part::Literal(_) | Part::Quoted(_)) {
                continue;
            }
            holes[filled] = match self.peek_integer(part) {
                Some(number) => number,
                None => {
                    let mut text = self.buffer(Purpose::Text);
                    self.expand_part(part, &mut text)?;
                    let Some(number) = plain_integer(&text.bytes) else {
                        text.bytes.splice(..0, filled_text(&parts[..index], &holes));
                        return self.evaluate_rest(text, &parts[index + 1..]);
                    };
                    self.recycle(text);
                    number
                }
            };
            filled += 1;
        }
        self.operand(expression, &holes)
    }

    #[inline(never)]
    fn evaluate_rest(&mut self, mut text: Box<Fields>, rest: &[Part]) -> Flow<i64> {
        self.expand_parts(rest, false, &mut text)?;
        let result = self.evaluate_text(&text.bytes);
        self.recycle(text);
        result
    }

    /// The integer that an expansion gives, if that can be had without doing anything.
    #[inline]
    pub fn peek_integer(&self, part: &Part) -> Option<i64> {
        match part {
            Part::Variable { slot, .. } => plain_number(&self.variables.get(*slot).value),
            Part::Positional { number, .. } => plain_integer(self.arguments.get(*number)?),
            Part::Parameter { parameter, .. } if !parameter.indirect => {
                match (&parameter.name, &parameter.operation) {
                    (Name::Special(letter), Operation::None) => self.special_number(*letter),
                    (Name::List { list, .. }, Operation::Length) => Some(self.count(list) as i64),
                    (Name::Variable(slot), Operation::Length) => {
                        Some(crate::shell::characters::count(
                            &self.text(*slot)?,
                            self.variables.is_utf8(),
                        ) as i64)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn evaluate_text(&mut self, text: &[u8]) -> Flow<i64> {
        match arithmetic::parse(text, false, self) {
            Ok(expression) => self.deeper(|shell| shell.operand(&expression, &[0; MAX_HOLES])),
            Err(message) => {
                let shown = show(&text.trim_ascii()[..text.trim_ascii().len().min(80)]);
                self.word_error(format!("arithmetic `{shown}`: {message}"))
            }
        }
    }

    /// A text is evaluated in turn.
    pub fn number_of(&mut self, value: &Value) -> Flow<i64> {
        plain_number(value)
            .map_or_else(|| self.evaluate_text(&value.text().unwrap_or_default()), Ok)
    }

    #[inline(never)]
    pub fn number_at(&mut self, target: &Target) -> Flow<i64> {
        let whole = self.value(target.slot);
        let value = element(&whole, target.key.as_ref().unwrap_or(&Key::Index(0)));
        if let Some(number) = value.and_then(plain_number) {
            return Ok(number);
        }
        match value.cloned() {
            Some(Value::Unset) => self.require_variable_set(target.slot).map(|()| 0),
            Some(value) => self.number_of(&value),
            None => Ok(0),
        }
    }

    /// Leaves are evaluated in their parent's frame, which halves the calls.
    #[inline(always)]
    fn operand(&mut self, expression: &Expression, holes: &Holes) -> Flow<i64> {
        match *expression {
            Expression::Number(number) => Ok(number),
            Expression::Variable(slot) => self.number_in(slot),
            _ => self.compound_value(expression, holes),
        }
    }

    #[inline(always)]
    fn number_in(&mut self, slot: Slot) -> Flow<i64> {
        match self.variables.get(slot).value {
            Value::Number(number) => Ok(number),
            _ => self.number_in_text(slot),
        }
    }

    #[inline(never)]
    fn number_in_text(&mut self, slot: Slot) -> Flow<i64> {
        plain_number(&self.variables.get(slot).value)
            .map_or_else(|| self.number_at(&slot.into()), Ok)
    }

    fn compound_value(&mut self, expression: &Expression, holes: &Holes) -> Flow<i64> {
        match expression {
            Expression::Binary(operator, operands) => {
                let left = self.operand(&operands[0], holes)?;
                self.apply_lazily(*operator, left, &operands[1], holes)
            }
            Expression::Hole(index) => Ok(holes[usize::from(*index) % MAX_HOLES]),
            _ => self.rarer_value(expression, holes),
        }
    }

    #[inline(never)]
    fn rarer_value(&mut self, expression: &Expression, holes: &Holes) -> Flow<i64> {
        match expression {
            Expression::Unary(operator, operand) => {
                let operand = self.operand(operand, holes)?;
                Ok(match operator {
                    Unary::Negate => operand.wrapping_neg(),
                    Unary::Not => (operand == 0).into(),
                    Unary::Complement => !operand,
                })
            }
            Expression::Chain(first, rest) => {
                let first = self.operand(first, holes)?;
                rest.iter().try_fold(first, |left, (operator, right)| {
                    self.apply_lazily(*operator, left, right, holes)
                })
            }
            Expression::Conditional(operands) => {
                let chosen = if self.operand(&operands[0], holes)? != 0 { 1 } else { 2 };
                self.operand(&operands[chosen], holes)
            }
            Expression::Element(subscripted) => match self.element_key(subscripted, holes)? {
                Some(key) => self.number_at(&Target { slot: subscripted.slot, key: Some(key) }),
                None => Ok(0),
            },
            Expression::Assign(operator, operands) => {
                let new = |shell: &mut Self, old| match operator {
                    Some(operator) => shell.apply_lazily(*operator, old, &operands[1], holes),
                    None => shell.operand(&operands[1], holes),
                };
                Ok(self.update(&operands[0], operator.is_some(), holes, new)?.1)
            }
            Expression::Step { target, by, gives_old } => {
                let (old, new) =
                    self.update(target, true, holes, |_, old| Ok(old.wrapping_add((*by).into())))?;
                Ok(if *gives_old { old } else { new })
            }
            _ => self.operand(expression, holes),
        }
    }

    /// Stores what `change` makes of the target's value. Gives the old and the new one.
    #[inline]
    fn update(
        &mut self,
        target: &Expression,
        reads: bool,
        holes: &Holes,
        change: impl FnOnce(&mut Self, i64) -> Flow<i64>,
    ) -> Flow<(i64, i64)> {
        let target = match target {
            Expression::Element(subscripted) => {
                let key = self.element_key(subscripted, holes)?;
                self.element_target(subscripted.slot, key)?
            }
            Expression::Variable(slot) => Target::from(*slot),
            _ => unreachable!("the parser admits no other target"),
        };
        let old = match target.key {
            _ if !reads => 0,
            None => self.number_in(target.slot)?,
            Some(_) => self.number_at(&target)?,
        };
        let new = change(self, old)?;
        match target.key {
            None => self.set_number(target.slot, new)?,
            Some(_) => self.assign(target, Value::Number(new), false)?,
        }
        Ok((old, new))
    }

    /// An element that can be assigned to.
    #[inline]
    pub fn element_target(&mut self, slot: Slot, key: Option<Key>) -> Flow<Target> {
        match key {
            Some(Key::Name(ref name)) if name.is_empty() => {}
            Some(_) => return Ok(Target { slot, key }),
            None => {}
        }
        self.discard(format!("{}: bad array subscript", show(self.variables.name(slot))))
    }

    fn element_key(&mut self, element: &Subscripted, holes: &Holes) -> Flow<Option<Key>> {
        if self.is_associative(element.slot) {
            return Ok(Some(Key::Name(filled_key(&element.key, holes))));
        }
        let index = match &element.index {
            Ok(index) => self.operand(index, holes)?,
            Err(_) => self.evaluate_text(&filled_key(&element.key, holes))?,
        };
        Ok(self.index_key(element.slot, index))
    }

    #[inline(always)]
    fn apply_lazily(
        &mut self,
        operator: Binary,
        left: i64,
        right: &Expression,
        holes: &Holes,
    ) -> Flow<i64> {
        if matches!(operator, Binary::And | Binary::Or) && (left != 0) == (operator == Binary::Or) {
            return Ok((left != 0).into());
        }
        let right = self.operand(right, holes)?;
        Ok(match operator {
            Binary::Comma => right,
            Binary::Or | Binary::And => (right != 0).into(),
            Binary::BitOr => left | right,
            Binary::BitXor => left ^ right,
            Binary::BitAnd => left & right,
            Binary::Compare(comparison) => comparison.holds(left, right).into(),
            Binary::ShiftLeft => left.wrapping_shl(right as u32),
            Binary::ShiftRight => left.wrapping_shr(right as u32),
            Binary::Add => left.wrapping_add(right),
            Binary::Subtract => left.wrapping_sub(right),
            Binary::Multiply => left.wrapping_mul(right),
            Binary::Divide | Binary::Remainder if right == 0 => {
                return self.word_error("division by zero");
            }
            Binary::Divide => left.wrapping_div(right),
            Binary::Remainder => left.wrapping_rem(right),
            Binary::Power if right < 0 => return self.word_error("negative exponent"),
            Binary::Power => power(left, right),
        })
    }
}

#[inline]
fn plain_number(value: &Value) -> Option<i64> {
    match value {
        Value::Number(number) => Some(*number),
        Value::Text(text) => plain_integer(text),
        _ => None,
    }
}

fn power(base: i64, exponent: i64) -> i64 {
    let high =
        base.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow((exponent >> 32) as u32);
    high.wrapping_mul(base.wrapping_pow(exponent as u32))
}

/// The text of parts whose expansions have given these integers.
#[cold]
fn filled_text(parts: &[Part], holes: &Holes) -> Vec<u8> {
    let mut text = Vec::new();
    let mut holes = holes.iter();
    for part in parts {
        match part {
            Part::Literal(literal) | Part::Quoted(literal) => text.extend_from_slice(literal),
            _ => push_digits(&mut text, holes.next().copied().unwrap_or_default()),
        }
    }
    text
}

/// A subscript's text with its holes filled, and without the quotes around it.
fn filled_key(key: &[u8], holes: &Holes) -> Vec<u8> {
    let mut bytes = match key {
        [open @ (b'\'' | b'"'), inside @ .., close] if open == close => inside.iter(),
        _ => key.iter(),
    };
    let mut text = Vec::with_capacity(key.len());
    while let Some(&byte) = bytes.next() {
        match byte {
            HOLE => push_digits(
                &mut text,
                bytes.next().map_or(0, |&digit| holes[usize::from(digit) % MAX_HOLES]),
            ),
            _ => text.push(byte),
        }
    }
    text
}
