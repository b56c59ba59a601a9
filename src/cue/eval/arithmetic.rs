//! The operators on concrete values.

use num_bigint::BigInt;
use num_traits::{Euclid, ToPrimitive, Zero};

use super::{Eval, Evaluator, Fault, Kinds, Value};
use crate::cue::decimal::{Decimal, PRECISION, Rounding};
use crate::cue::limits::DIGITS;
use crate::cue::syntax::Operator;

impl<'a> Evaluator<'a> {
    pub(super) fn unary(&self, operator: Operator, operand: Value<'a>) -> Eval<'a, Value<'a>> {
        match operator {
            Operator::Not => {
                Ok(Value::Bool(matches!(self.concrete(operand, Kinds::BOOL)?, Value::Bool(false))))
            }
            Operator::Add => self.concrete(operand, Kinds::NUMBER),
            Operator::Subtract => match self.concrete(operand, Kinds::NUMBER)? {
                Value::Int(integer) if integer != i64::MIN => Ok(Value::Int(-integer)),
                number => self.number(&self.decimal(number)?.negated(), number.kinds()),
            },
            _ => self.bound(operator, operand),
        }
    }

    pub fn binary(
        &self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Eval<'a, Value<'a>> {
        use {Operator::*, Value::*};
        if let (Int(left), Int(right)) = (left, right)
            && let Some(result) = small_arithmetic(operator, left, right)
        {
            return Ok(Int(result));
        }
        let kinds = left.kinds() | right.kinds();
        match (operator, left, right) {
            _ if operator.compares() => self.compare(operator, left, right).map(Bool),
            (And, Bool(left), Bool(right)) => Ok(Bool(left && right)),
            (Or, Bool(left), Bool(right)) => Ok(Bool(left || right)),
            (Add, String(left), String(right)) => self.text(&[left, right].concat()),
            (Add, Bytes(left), Bytes(right)) => self.bytes(&[left, right].concat()),
            (Multiply, text @ (String(_) | Bytes(_)), Int(count))
            | (Multiply, Int(count), text @ (String(_) | Bytes(_))) => self.repeat(text, count),
            (Div | Mod | Quo | Rem, ..) if kinds == Kinds::INT => {
                self.integer_division(operator, left, right)
            }
            (Add | Subtract | Multiply | Divide, ..)
                if kinds.without(Kinds::NUMBER) == Kinds::NONE =>
            {
                self.decimal_arithmetic(operator, left, right)
            }
            (Add | Multiply, ..) if kinds.overlaps(Kinds::LIST) => {
                Err(self.conflict(format_args!(
                    "`{}` does not apply to lists: use list.Concat or list.Repeat",
                    operator.symbol()
                )))
            }
            _ => Err(self.invalid_operands(operator, left, right)),
        }
    }

    pub(super) fn invalid_operands(
        &self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
    ) -> &'a Fault<'a> {
        let symbol = operator.symbol();
        let types = format!("{} and {}", left.kinds(), right.kinds());
        self.conflict(format_args!(
            "`{symbol}` does not apply to {left} and {right} (types {types})"
        ))
    }

    pub fn repeat(&self, text: Value<'a>, count: i64) -> Eval<'a, Value<'a>> {
        let count = usize::try_from(count)
            .map_err(|_| self.conflict(format_args!("cannot repeat {count} times")))?;
        let bytes = text.as_bytes().unwrap_or_default();
        self.reserve(bytes.len().saturating_mul(count))?;
        match text {
            Value::String(text) => self.text(&text.repeat(count)),
            _ => self.bytes(&bytes.repeat(count)),
        }
    }

    fn integer_division(
        &self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Eval<'a, Value<'a>> {
        let left = self.big_integer(left)?;
        let right = self.big_integer(right)?;
        self.integer_value(match operator {
            _ if right.is_zero() => return Err(self.division_by_zero()),
            Operator::Div => left.div_euclid(&right),
            Operator::Mod => left.rem_euclid(&right),
            Operator::Quo => left / right,
            _ => left % right,
        })
    }

    pub fn division_by_zero(&self) -> &'a Fault<'a> {
        self.conflict(format_args!("division by zero"))
    }

    fn decimal_arithmetic(
        &self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Eval<'a, Value<'a>> {
        let mut kinds = left.kinds() | right.kinds();
        let left = self.decimal(left)?;
        let right = self.decimal(right)?;
        let result = match operator {
            Operator::Add => left.plus(&right),
            Operator::Subtract => left.plus(&right.negated()),
            Operator::Multiply => left.times(&right),
            _ => {
                kinds = Kinds::FLOAT;
                left.over(&right).ok_or_else(|| self.division_by_zero())?
            }
        };
        // The specification has these exact and `cue` rounds them, so either answer could mislead.
        if kinds == Kinds::INT && result.digits() > PRECISION {
            return Err(self.stop(format_args!(
                "past the limit of {PRECISION} digits in the result of integer arithmetic"
            )));
        }
        self.number(&result.rounded(), kinds)
    }

    pub fn decimal(&self, value: Value<'a>) -> Eval<'a, Decimal> {
        let number = match self.concrete(value, Kinds::NUMBER)? {
            Value::Int(integer) => Decimal::from(integer),
            Value::BigInt(text) | Value::Float(text) => {
                Decimal::parse(text).ok_or_else(|| self.too_many_digits())?
            }
            other => return Err(self.wrong_type(other, Kinds::NUMBER)),
        };
        self.afford(&number).map(|()| number)
    }

    /// Counts the work of computing with a number, if it is within the limit.
    pub fn afford(&self, number: &Decimal) -> Eval<'a, ()> {
        if !number.is_within_limit() {
            return Err(self.too_many_digits());
        }
        let size = (number.coefficient.bits() / 3 + number.exponent.unsigned_abs()) as usize;
        self.spend(8 + size / 2 + size * size / 8192)
    }

    pub fn big_integer(&self, value: Value<'a>) -> Eval<'a, BigInt> {
        Ok(self.decimal(self.concrete(value, Kinds::INT)?)?.to_integer(Rounding::TowardZero))
    }

    pub fn integer_value(&self, integer: BigInt) -> Eval<'a, Value<'a>> {
        match integer.to_i64() {
            Some(small) => Ok(Value::Int(small)),
            None => self.number(&integer.into(), Kinds::INT),
        }
    }

    /// An integer if the kinds are just that, and otherwise a float.
    pub fn number(&self, number: &Decimal, kinds: Kinds) -> Eval<'a, Value<'a>> {
        self.afford(number)?;
        Ok(match kinds {
            Kinds::INT => Value::from_digits(
                self.arena.alloc_str(&number.to_integer(Rounding::TowardZero).to_string()),
            ),
            _ => Value::Float(self.arena.alloc_str(&number.to_string())),
        })
    }

    pub fn too_many_digits(&self) -> &'a Fault<'a> {
        self.stop(format_args!("past the limit of {DIGITS} on a number's digits and exponent"))
    }
}

fn small_arithmetic(operator: Operator, left: i64, right: i64) -> Option<i64> {
    match operator {
        Operator::Add => left.checked_add(right),
        Operator::Subtract => left.checked_sub(right),
        Operator::Multiply => left.checked_mul(right),
        Operator::Div => left.checked_div_euclid(right),
        Operator::Mod => left.checked_rem_euclid(right),
        Operator::Quo => left.checked_div(right),
        Operator::Rem => left.checked_rem(right),
        _ => None,
    }
}
