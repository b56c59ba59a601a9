//! The operators, from the loosest to the tightest.

use super::{Parsed, Parser};
use crate::utilities::awk::lexer::Token;
use crate::utilities::awk::tree::{Comparison, Expression, Kind, Operator, Reading};
use crate::utilities::awk::value::Value;

type Level<'s> = fn(&mut Parser<'s>) -> Parsed<Expression>;

pub fn operator(symbol: &[u8]) -> Option<Operator> {
    Some(match symbol {
        b"+" => Operator::Add,
        b"-" => Operator::Subtract,
        b"*" => Operator::Multiply,
        b"/" => Operator::Divide,
        b"%" => Operator::Remainder,
        b"^" | b"**" => Operator::Power,
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    /// An assignment is read with its left side, so that `a && b = c` works as in every awk.
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        let depth = self.depth;
        self.descend()?;
        let mut expression = self.joined("||", Self::conjunction, Expression::Any)?;
        if self.take_before_lines("?")? {
            let then = self.expression()?;
            self.skip_lines()?;
            self.expect(":")?;
            self.skip_lines()?;
            expression = Expression::Conditional(Box::new([expression, then, self.expression()?]));
        }
        self.depth = depth;
        Ok(expression)
    }

    fn conjunction(&mut self) -> Parsed<Expression> {
        self.joined("&&", Self::relation, Expression::All)
    }

    #[inline(never)]
    fn joined(
        &mut self,
        symbol: &str,
        part: Level<'s>,
        join: fn(Vec<Expression>) -> Expression,
    ) -> Parsed<Expression> {
        let first = part(self)?;
        if !self.is_at(symbol) {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.take_before_lines(symbol)? {
            parts.push(part(self)?);
        }
        Ok(join(parts))
    }

    /// `in`, `~` and `!~`.
    fn relation(&mut self) -> Parsed<Expression> {
        let depth = self.depth;
        let mut left = self.comparison()?;
        while let symbol @ (b"in" | b"~" | b"!~") = self.symbol() {
            self.descend()?;
            self.lexer.advance()?;
            left = if symbol == b"in" {
                let test = Expression::In(left.into(), self.variable(Some(Kind::Array))?);
                self.compared(test)?
            } else {
                let test = Expression::Match(Box::new([left, self.comparison()?]));
                if symbol == b"~" { test } else { Expression::Not(test.into()) }
            };
        }
        self.depth = depth;
        Ok(left)
    }

    fn comparison(&mut self) -> Parsed<Expression> {
        let left = self.piped()?;
        self.compared(left)
    }

    fn compared(&mut self, mut left: Expression) -> Parsed<Expression> {
        loop {
            let comparison = match self.symbol() {
                b"<" => Comparison::Less,
                b"<=" => Comparison::AtMost,
                b"==" => Comparison::Equal,
                b"!=" => Comparison::Unequal,
                b">=" => Comparison::AtLeast,
                b">" if !self.in_print => Comparison::Greater,
                _ => return Ok(left),
            };
            self.descend()?;
            self.lexer.advance()?;
            left = Expression::Compare(comparison, Box::new([left, self.piped()?]));
        }
    }

    /// `command | getline`
    fn piped(&mut self) -> Parsed<Expression> {
        let mut left = self.concatenation()?;
        while !self.in_print && self.take("|")? {
            self.descend()?;
            self.expect("getline")?;
            let source = Some((Reading::Command, left.into()));
            left = Expression::Getline { source, into: self.getline_target()? };
        }
        Ok(left)
    }

    fn concatenation(&mut self) -> Parsed<Expression> {
        let first = self.sum()?;
        if !self.is_at_operand() {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.is_at_operand() {
            parts.push(self.sum()?);
        }
        Ok(Expression::Concatenate(parts))
    }

    fn is_at_operand(&self) -> bool {
        match self.lexer.token {
            Token::Symbol(symbol) => {
                matches!(symbol, b"$" | b"(" | b"!" | b"++" | b"--" | b"getline")
            }
            token => token != Token::End,
        }
    }

    pub(super) fn sum(&mut self) -> Parsed<Expression> {
        self.arithmetic(&[Operator::Add, Operator::Subtract], Self::product)
    }

    fn product(&mut self) -> Parsed<Expression> {
        self.arithmetic(&[Operator::Multiply, Operator::Divide, Operator::Remainder], Self::unary)
    }

    #[inline(never)]
    fn arithmetic(&mut self, operators: &[Operator], part: Level<'s>) -> Parsed<Expression> {
        let first = part(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = operator(self.symbol()).filter(|it| operators.contains(it)) {
            self.lexer.advance()?;
            rest.push((operator, part(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Arithmetic(first.into(), rest) })
    }

    fn unary(&mut self) -> Parsed<Expression> {
        self.prefixed(Self::power)
    }

    /// Any number of `!`, `-` and `+`, and then an operand of this level.
    pub(super) fn prefixed(&mut self, operand: Level<'s>) -> Parsed<Expression> {
        let symbol @ (b"!" | b"-" | b"+") = self.symbol() else { return operand(self) };
        self.descend()?;
        self.lexer.advance()?;
        let operand = self.prefixed(operand)?;
        self.depth -= 1;
        if symbol == b"!" {
            return Ok(Expression::Not(operand.into()));
        }
        let factor = if symbol == b"-" { -1.0 } else { 1.0 };
        if let Expression::Constant(register) = operand
            && let Value::Number(number) = self.tree.statics[register as usize]
        {
            return Ok(self.number(number * factor));
        }
        Ok(Expression::Arithmetic(operand.into(), vec![(Operator::Multiply, self.number(factor))]))
    }

    fn power(&mut self) -> Parsed<Expression> {
        let base = self.operand()?;
        if operator(self.symbol()) != Some(Operator::Power) {
            return Ok(base);
        }
        self.descend()?;
        self.lexer.advance()?;
        let exponent = self.unary()?;
        self.depth -= 1;
        Ok(Expression::Arithmetic(base.into(), vec![(Operator::Power, exponent)]))
    }
}
