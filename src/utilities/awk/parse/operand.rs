//! What the operators work on: constants, variables, fields, calls and `getline`.

use super::expression::operator;
use super::{Parsed, Parser};
use crate::utilities::awk::lexer::{Token, unescape};
use crate::utilities::awk::pattern;
use crate::utilities::awk::problem::Problem;
use crate::utilities::awk::tree::{Builtin, Expression, Kind, Lvalue, Operator, Reading, special};
use crate::utilities::awk::value::Value;
use crate::utilities::options::show;

impl<'s> Parser<'s> {
    /// A primary, with any assignment to it.
    pub(super) fn operand(&mut self) -> Parsed<Expression> {
        let is_enclosed = self.is_at("(");
        let place = match self.primary()? {
            Expression::Lvalue(place) if !is_enclosed => place,
            other => return Ok(other),
        };
        let symbol = self.symbol();
        if let Some(amount) = step(symbol) {
            self.lexer.advance()?;
            return Ok(Expression::Step(place, self.allocate(Value::Number(amount))));
        }
        let operator = match symbol {
            b"=" => None,
            [first @ .., b'='] if operator(first).is_some() => operator(first),
            _ => return Ok(Expression::Lvalue(place)),
        };
        self.lexer.advance()?;
        Ok(Expression::Assign(place, operator, self.expression()?.into()))
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let simple = match self.lexer.token {
            Token::Number(number) => self.number(number),
            Token::String(typed) => {
                Expression::Constant(self.allocate(Value::string(&unescape(typed))))
            }
            Token::Symbol(b"/" | b"/=") => {
                let pattern = pattern::compile(&self.lexer.pattern()?, self.utf8);
                Expression::Pattern(pattern.map_err(|message| self.problem(message))?)
            }
            Token::Symbol(b"(") => return self.group(),
            Token::Symbol(b"getline") => return self.getline(),
            Token::Symbol(symbol) if let Some(amount) = step(symbol) => {
                self.lexer.advance()?;
                return Ok(Expression::Assign(
                    self.place()?,
                    Some(Operator::Add),
                    self.number(amount).into(),
                ));
            }
            Token::Name(name) if self.is_at_call(name) => return self.function_call(name),
            Token::Name(_) | Token::Symbol(b"$") => return self.place().map(Expression::Lvalue),
            _ => return Err(self.unexpected("an expression")),
        };
        self.lexer.advance()?;
        Ok(simple)
    }

    fn place(&mut self) -> Parsed<Lvalue> {
        if self.take("$")? {
            self.descend()?;
            let index = self.prefixed(Self::primary)?;
            self.depth -= 1;
            return Ok(Lvalue::Field(index.into()));
        }
        if let [_, Token::Symbol(b"[")] = self.ahead() {
            return Ok(Lvalue::Element(
                self.variable(Some(Kind::Array))?,
                self.subscript()?.into(),
            ));
        }
        self.variable(Some(Kind::Scalar)).map(Lvalue::Variable)
    }

    pub(super) fn whole_record(&mut self) -> Expression {
        Expression::Lvalue(Lvalue::Field(self.number(0.0).into()))
    }

    /// The next tokens. One that cannot be read will be reported in its turn.
    pub(super) fn ahead<const COUNT: usize>(&self) -> [Token<'s>; COUNT] {
        let mut lexer = self.lexer;
        std::array::from_fn(|index| match index == 0 || lexer.advance().is_ok() {
            true => lexer.token,
            false => Token::End,
        })
    }

    pub(super) fn list(&mut self) -> Parsed<Vec<Expression>> {
        let mut list = vec![self.expression()?];
        while self.take_before_lines(",")? {
            list.push(self.expression()?);
        }
        Ok(list)
    }

    pub(super) fn enclosed_list(&mut self, open: &str, close: &str) -> Parsed<Vec<Expression>> {
        self.expect(open)?;
        let in_print = std::mem::replace(&mut self.in_print, false);
        let list = self.list()?;
        self.in_print = in_print;
        self.expect(close)?;
        Ok(list)
    }

    pub(super) fn subscript(&mut self) -> Parsed<Expression> {
        let parts = self.enclosed_list("[", "]")?;
        if self.is_at("[") {
            return Err(Problem::unsupported(self.lexer.start, "array of arrays"));
        }
        Ok(joined_key(parts))
    }

    fn group(&mut self) -> Parsed<Expression> {
        let mut parts = self.enclosed_list("(", ")")?;
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        self.expect("in")?;
        Ok(Expression::In(joined_key(parts).into(), self.variable(Some(Kind::Array))?))
    }

    fn getline(&mut self) -> Parsed<Expression> {
        self.descend()?;
        self.expect("getline")?;
        let into = self.getline_target()?;
        let source = if self.take("<")? { Some((Reading::File, self.sum()?.into())) } else { None };
        self.depth -= 1;
        Ok(Expression::Getline { source, into })
    }

    pub(super) fn getline_target(&mut self) -> Parsed<Option<Lvalue>> {
        match self.lexer.token {
            Token::Name(name) if self.is_at_call(name) => Ok(None),
            Token::Name(_) | Token::Symbol(b"$") => self.place().map(Some),
            _ => Ok(None),
        }
    }

    fn is_at_call(&self, name: &[u8]) -> bool {
        match self.builtin(name) {
            Some((builtin, ..)) => {
                !builtin.is_extension() || matches!(self.ahead(), [_, Token::Symbol(b"(")])
            }
            None => self.lexer.touches_parenthesis(),
        }
    }

    fn function_call(&mut self, name: &'s [u8]) -> Parsed<Expression> {
        let offset = self.lexer.start;
        self.lexer.advance()?;
        let Some((builtin, least, most)) = self.builtin(name) else {
            let arguments = self.arguments(None)?;
            return self.call(name, offset, arguments);
        };
        let is_bare = builtin == Builtin::Length && !self.is_at("(");
        let mut arguments = if is_bare { Vec::new() } else { self.arguments(Some(builtin))? };
        match (builtin, &arguments[..]) {
            (Builtin::Split, [_, _, _, _]) => {
                return Err(Problem::unsupported(offset, "fourth argument of split"));
            }
            _ if !(least..=most).contains(&arguments.len()) => {
                return Err(Problem::new(
                    offset,
                    format!("wrong number of arguments for {}", show(name)),
                ));
            }
            (Builtin::Length, [])
            | (Builtin::Sub | Builtin::Gsub, [_, _])
            | (Builtin::Gensub, [_, _, _]) => arguments.push(self.whole_record()),
            (Builtin::Split, [_, _]) => {
                arguments.push(Expression::Lvalue(Lvalue::Variable(special::FS as usize)))
            }
            _ => {}
        }
        Ok(Expression::Builtin(builtin, arguments))
    }

    fn arguments(&mut self, builtin: Option<Builtin>) -> Parsed<Vec<Expression>> {
        self.expect("(")?;
        let in_print = std::mem::replace(&mut self.in_print, false);
        let mut arguments = Vec::new();
        while !self.take(")")? {
            if !arguments.is_empty() && !self.take_before_lines(",")? {
                return Err(self.unexpected("',' or ')'"));
            }
            let is_name = matches!(self.ahead(), [Token::Name(name), Token::Symbol(b"," | b")")] if name != b"length");
            arguments.push(match (builtin, arguments.len()) {
                (Some(Builtin::Split), 1) | (Some(Builtin::Match), 2) => {
                    self.passed(Some(Kind::Array))?
                }
                (None | Some(Builtin::Length), _) if is_name => self.passed(None)?,
                _ => self.expression()?,
            });
        }
        self.in_print = in_print;
        Ok(arguments)
    }

    /// A variable that may be an array.
    fn passed(&mut self, kind: Option<Kind>) -> Parsed<Expression> {
        if let [_, Token::Symbol(b"[")] = self.ahead() {
            return Err(Problem::unsupported(self.lexer.start, "array of arrays"));
        }
        Ok(Expression::Lvalue(Lvalue::Variable(self.variable(kind)?)))
    }
}

fn step(symbol: &[u8]) -> Option<f64> {
    match symbol {
        b"++" => Some(1.0),
        b"--" => Some(-1.0),
        _ => None,
    }
}

fn joined_key(mut parts: Vec<Expression>) -> Expression {
    if parts.len() == 1 {
        return parts.remove(0);
    }
    let joint = || Expression::Lvalue(Lvalue::Variable(special::SUBSEP as usize));
    Expression::Concatenate(parts.into_iter().flat_map(|part| [joint(), part]).skip(1).collect())
}
