//! Statements.

use super::{Parsed, Parser, Section};
use crate::utilities::awk::lexer::Token;
use crate::utilities::awk::problem::Problem;
use crate::utilities::awk::tree::{Action, Expression, Kind, Statement, Writing};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Statement> {
        let offset = self.lexer.start;
        self.expect("{")?;
        self.skip_terminators()?;
        let mut statements = Vec::new();
        while !self.take("}")? {
            if self.lexer.token == Token::End {
                return Err(Problem::new(offset, "syntax error: this '{' is never closed"));
            }
            statements.push(self.statement()?);
            self.skip_terminators()?;
        }
        Ok(Statement { offset, action: Action::Block(statements) })
    }

    fn statement(&mut self) -> Parsed<Statement> {
        self.skip_lines()?;
        self.descend()?;
        let offset = self.lexer.start;
        let action = match self.symbol() {
            b"{" => self.block()?.action,
            b"if" => self.conditional()?,
            b"while" => self.while_loop()?,
            b"for" => self.for_loop()?,
            _ => {
                let action = self.terminated_action()?;
                self.end_statement()?;
                action
            }
        };
        self.depth -= 1;
        Ok(Statement { offset, action })
    }

    fn is_at_statement_end(&self) -> bool {
        matches!(self.symbol(), b";" | b"\n" | b"}") || self.lexer.token == Token::End
    }

    pub(super) fn end_statement(&mut self) -> Parsed {
        if !self.is_at_statement_end() {
            return Err(self.unexpected("the end of the statement"));
        }
        if self.is_at("}") { Ok(()) } else { self.lexer.advance() }
    }

    fn terminated_action(&mut self) -> Parsed<Action> {
        let keyword = self.symbol();
        match keyword {
            b";" => return Ok(Action::Block(Vec::new())),
            b"do" => return self.do_loop(),
            b"break" | b"continue" if self.loops == 0 => {
                return Err(self.problem("break and continue need a loop"));
            }
            b"next" | b"nextfile" if self.section == Section::BeginOrEnd => {
                return Err(self.problem("next and nextfile cannot be used in BEGIN or END"));
            }
            b"return" if self.section != Section::Function => {
                return Err(self.problem("return needs a function"));
            }
            b"break" | b"continue" | b"next" | b"nextfile" | b"exit" | b"return" => {
                self.lexer.advance()?
            }
            _ => return self.simple_action(),
        }
        Ok(match keyword {
            b"break" => Action::Break,
            b"continue" => Action::Continue,
            b"exit" => Action::Exit(self.optional_expression()?),
            b"return" => Action::Return(self.optional_expression()?),
            _ => Action::Next { skips_file: keyword == b"nextfile" },
        })
    }

    fn optional_expression(&mut self) -> Parsed<Option<Expression>> {
        if self.is_at_statement_end() { Ok(None) } else { self.expression().map(Some) }
    }

    /// What may also stand in the head of a `for`.
    fn simple_action(&mut self) -> Parsed<Action> {
        let offset = self.lexer.start;
        if self.take("print")? {
            self.print(false)
        } else if self.take("printf")? {
            self.print(true)
        } else if self.take("delete")? {
            let is_enclosed = self.take("(")?;
            let array = self.variable(Some(Kind::Array))?;
            let key = if self.is_at("[") { Some(self.subscript()?) } else { None };
            if is_enclosed {
                self.expect(")")?;
            }
            Ok(Action::Delete(array, key))
        } else {
            let may_be_switch = self.lexer.token == Token::Name(b"switch");
            let expression = self.expression()?;
            if may_be_switch && self.is_at("{") {
                return Err(Problem::unsupported(offset, "statement switch"));
            }
            Ok(Action::Evaluate(expression))
        }
    }

    fn print(&mut self, is_formatted: bool) -> Parsed<Action> {
        self.in_print = true;
        let items = if self.is_at_print_end() && !is_formatted {
            vec![self.whole_record()]
        } else if self.is_at_enclosed_items()? {
            self.enclosed_list("(", ")")?
        } else {
            self.list()?
        };
        let writing = match self.symbol() {
            b">" => Some(Writing::Replace),
            b">>" => Some(Writing::Append),
            b"|" => Some(Writing::Command),
            _ => None,
        };
        let mut redirection = None;
        if let Some(writing) = writing {
            self.lexer.advance()?;
            redirection = Some((writing, self.expression()?));
        }
        self.in_print = false;
        Ok(Action::Print { is_formatted, items, redirection })
    }

    fn is_at_print_end(&self) -> bool {
        self.is_at_statement_end() || matches!(self.symbol(), b">" | b">>" | b"|" | b")")
    }

    /// Tells `print (a, b)` from `print (a) b` by reading ahead. No statement lies within an
    /// expression, so nothing is read more than twice.
    fn is_at_enclosed_items(&mut self) -> Parsed<bool> {
        if !self.is_at("(") {
            return Ok(false);
        }
        let before = self.lexer;
        self.enclosed_list("(", ")")?;
        let is_all = self.is_at_print_end();
        self.lexer = before;
        Ok(is_all)
    }

    /// Takes a keyword and the parentheses after it.
    fn condition(&mut self, keyword: &str) -> Parsed<Expression> {
        self.expect(keyword)?;
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn conditional(&mut self) -> Parsed<Action> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.condition("if")?, self.statement()?));
            self.skip_terminators()?;
            if !self.take_before_lines("else")? {
                return Ok(Action::If(branches, None));
            } else if !self.is_at("if") {
                return Ok(Action::If(branches, Some(self.statement()?.into())));
            }
        }
    }

    fn loop_body(&mut self) -> Parsed<Box<Statement>> {
        self.loops += 1;
        let body = self.statement()?;
        self.loops -= 1;
        Ok(body.into())
    }

    fn while_loop(&mut self) -> Parsed<Action> {
        let condition = Some(self.condition("while")?);
        Ok(Action::Loop { tests_first: true, condition, step: None, body: self.loop_body()? })
    }

    fn do_loop(&mut self) -> Parsed<Action> {
        self.expect("do")?;
        let body = self.loop_body()?;
        self.skip_terminators()?;
        let condition = Some(self.condition("while")?);
        Ok(Action::Loop { tests_first: false, condition, step: None, body })
    }

    fn for_loop(&mut self) -> Parsed<Action> {
        let offset = self.lexer.start;
        self.expect("for")?;
        self.expect("(")?;
        if self.is_at_for_in() {
            let key = self.variable(Some(Kind::Scalar))?;
            self.expect("in")?;
            let array = self.variable(Some(Kind::Array))?;
            self.expect(")")?;
            return Ok(Action::ForIn { key, array, body: self.loop_body()? });
        }
        let start = self.loop_part(";")?;
        let condition = self.optional_expression()?;
        self.expect(";")?;
        self.skip_lines()?;
        let step = self.loop_part(")")?.map(Box::new);
        let action = Action::Loop { tests_first: true, condition, step, body: self.loop_body()? };
        Ok(Action::Block(start.into_iter().chain([Statement { offset, action }]).collect()))
    }

    fn loop_part(&mut self, end: &str) -> Parsed<Option<Statement>> {
        let offset = self.lexer.start;
        let action = if self.is_at(end) { None } else { Some(self.simple_action()?) };
        self.expect(end)?;
        self.skip_lines()?;
        Ok(action.map(|action| Statement { offset, action }))
    }

    fn is_at_for_in(&self) -> bool {
        matches!(
            self.ahead(),
            [Token::Name(_), Token::Symbol(b"in"), Token::Name(_), Token::Symbol(b")")]
        )
    }
}
