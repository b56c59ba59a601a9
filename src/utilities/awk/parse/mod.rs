//! From a program's text to its tree, with every name resolved.

mod expression;
mod names;
mod operand;
mod statement;

use super::array::Names;
use super::lexer::{Lexer, Token};
use super::problem::Problem;
use super::tree::{Action, Expression, Register, Statement, Tree, VariableId};
use super::value::Value;
use crate::utilities::options::show;
use names::Call;
pub use names::is_gawk_variable;
use std::ops::Range;

const MAX_DEPTH: usize = 100;

type Parsed<T = ()> = Result<T, Problem>;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    BeginOrEnd,
    Rule,
    Function,
}

struct Parser<'s> {
    lexer: Lexer<'s>,
    tree: Tree<'s>,
    utf8: bool,
    section: Section,
    locals: Range<VariableId>,
    function_names: Names,
    calls: Vec<Call>,
    depth: usize,
    loops: usize,
    /// Here `>` and `|` redirect.
    in_print: bool,
}

pub fn parse(source: &[u8], utf8: bool) -> Parsed<Tree<'_>> {
    let mut parser = Parser {
        lexer: Lexer::new(source),
        tree: Tree::default(),
        utf8,
        section: Section::Rule,
        locals: 0..0,
        function_names: Names::default(),
        calls: Vec::new(),
        depth: 0,
        loops: 0,
        in_print: false,
    };
    parser.declare_specials();
    parser.lexer.advance()?;
    parser.skip_terminators()?;
    while parser.lexer.token != Token::End {
        parser.item()?;
        parser.skip_terminators()?;
    }
    parser.check_calls()?;
    Ok(parser.tree)
}

impl<'s> Parser<'s> {
    fn item(&mut self) -> Parsed {
        self.section = Section::BeginOrEnd;
        if self.take("BEGIN")? {
            let block = self.block()?;
            self.tree.begin.push(block);
        } else if self.take("END")? {
            let block = self.block()?;
            self.tree.end.push(block);
        } else if self.take("function")? || self.take("func")? {
            self.section = Section::Function;
            self.function()?;
        } else {
            self.section = Section::Rule;
            let rule = self.rule()?;
            self.tree.rules.push(rule);
        }
        Ok(())
    }

    fn rule(&mut self) -> Parsed<Statement> {
        if self.is_at("{") {
            return self.block();
        }
        let offset = self.lexer.start;
        let mut pattern = self.expression()?;
        if self.take_before_lines(",")? {
            let is_open = self.allocate(Value::Unset);
            pattern = Expression::Range(is_open, Box::new([pattern, self.expression()?]));
        }
        let body = if self.is_at("{") {
            self.block()?
        } else {
            self.end_statement()?;
            let items = vec![self.whole_record()];
            Statement {
                offset,
                action: Action::Print { is_formatted: false, items, redirection: None },
            }
        };
        Ok(Statement { offset, action: Action::If(vec![(pattern, body)], None) })
    }

    fn function(&mut self) -> Parsed {
        let offset = self.lexer.start;
        let name = self.name()?;
        self.expect("(")?;
        self.locals = self.tree.variables.len()..self.tree.variables.len();
        while !self.take(")")? {
            if !self.locals.is_empty() {
                self.expect(",")?;
                self.skip_lines()?;
            }
            self.parameter()?;
            self.skip_lines()?;
        }
        self.skip_lines()?;
        let function = self.declare_function(name, offset)?;
        self.tree.functions[function].body = Some(self.block()?);
        self.locals = 0..0;
        Ok(())
    }

    fn allocate(&mut self, value: Value) -> Register {
        self.tree.statics.push(value);
        self.tree.statics.len() as Register - 1
    }

    fn number(&mut self, number: f64) -> Expression {
        Expression::Constant(self.allocate(Value::Number(number)))
    }

    /// Counts a level of nesting. The caller sets the depth back.
    fn descend(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.problem(format!(
                "the program passes the limit of {MAX_DEPTH} levels of nesting"
            )));
        }
        Ok(())
    }

    /// The keyword or operator that comes next, or else nothing.
    fn symbol(&self) -> &'s [u8] {
        if let Token::Symbol(symbol) = self.lexer.token { symbol } else { b"" }
    }

    fn is_at(&self, symbol: &str) -> bool {
        self.symbol() == symbol.as_bytes()
    }

    #[inline(never)]
    fn take(&mut self, symbol: &str) -> Parsed<bool> {
        let is_there = self.is_at(symbol);
        if is_there {
            self.lexer.advance()?;
        }
        Ok(is_there)
    }

    /// Takes a symbol after which a line may end.
    fn take_before_lines(&mut self, symbol: &str) -> Parsed<bool> {
        let is_there = self.take(symbol)?;
        if is_there {
            self.skip_lines()?;
        }
        Ok(is_there)
    }

    #[inline(never)]
    fn expect(&mut self, symbol: &str) -> Parsed {
        if self.take(symbol)? { Ok(()) } else { Err(self.unexpected(&format!("'{symbol}'"))) }
    }

    fn name(&mut self) -> Parsed<&'s [u8]> {
        let Token::Name(name) = self.lexer.token else { return Err(self.unexpected("a name")) };
        self.lexer.advance()?;
        Ok(name)
    }

    fn skip_lines(&mut self) -> Parsed {
        while self.take("\n")? {}
        Ok(())
    }

    fn skip_terminators(&mut self) -> Parsed {
        while self.take("\n")? || self.take(";")? {}
        Ok(())
    }

    fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(self.lexer.start, message)
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Problem {
        let found = match self.lexer.text() {
            b"" => "the end of the program".into(),
            b"\n" => "the end of the line".into(),
            text @ (b"@" | b"|&") => {
                return Problem::unsupported(self.lexer.start, format!("operator {}", show(text)));
            }
            text => format!("'{}'", show(text)),
        };
        self.problem(format!("syntax error: expected {wanted}, but found {found}"))
    }
}
