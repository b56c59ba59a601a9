//! `[[ ]]`.

use super::parser::{Parsed, Parser};
use super::tree::{Command, Comparison, Condition, is_unary_test};
use super::word::Quoting;
use super::words::{PatternWord, Word};

impl Parser<'_> {
    pub(super) fn conditional(&mut self) -> Parsed<Command> {
        let line = self.line();
        let start = self.input.at;
        let condition = self.any_of()?.into();
        if !self.eat_keyword("]]") {
            return self.unexpected("`]]`");
        }
        let text = [b"[[", self.text_since(start)].concat().into();
        Ok(Command::Conditional { condition, line, text })
    }

    fn any_of(&mut self) -> Parsed<Condition> {
        self.joined(b"||", Condition::Any, |parser| {
            parser.joined(b"&&", Condition::All, Self::primary)
        })
    }

    fn joined(
        &mut self,
        operator: &[u8],
        join: fn(Box<[Condition]>) -> Condition,
        operand: fn(&mut Self) -> Parsed<Condition>,
    ) -> Parsed<Condition> {
        let mut operands = Vec::new();
        while operands.is_empty() || self.eat_all(operator) {
            operands.push(operand(self)?);
            self.skip_newlines()?;
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { join(operands.into()) })
    }

    fn primary(&mut self) -> Parsed<Condition> {
        self.skip_newlines()?;
        if self.eat_keyword("!") {
            return Ok(Condition::Not(self.nested(Self::primary)?.into()));
        }
        if self.eat(b'(') {
            let inner = self.nested(Self::any_of)?;
            self.expect(b')')?;
            return Ok(inner);
        }
        let left = self.operand()?;
        if let Some(operator) = left.unquoted().filter(|text| is_unary_test(text)) {
            return Ok(Condition::Unary(operator[1], self.operand()?));
        }
        self.skip_blanks();
        self.binary(left)
    }

    fn binary(&mut self, left: Word) -> Parsed<Condition> {
        let start = self.input.at;
        let operator = match self.peek() {
            Some(byte @ (b'<' | b'>')) if self.eat(byte) => vec![byte],
            _ => self.plain_word().unwrap_or_default(),
        };
        if let Some(comparison) = Comparison::named(&operator) {
            let right = self.operand()?;
            return Ok(Condition::Compare(self.compiled(left), comparison, self.compiled(right)));
        }
        Ok(match &*operator {
            b"=" | b"==" => Condition::Matches(left, PatternWord::extended(self.operand()?, true)),
            b"!=" => Condition::Not(
                Condition::Matches(left, PatternWord::extended(self.operand()?, true)).into(),
            ),
            b"<" | b">" | b"-nt" | b"-ot" | b"-ef" => {
                Condition::Binary(left, operator.into(), self.operand()?)
            }
            b"=~" => {
                self.refuse_end()?;
                Condition::Regex(left, self.word(Quoting::Regex)?)
            }
            _ => {
                self.input.at = start;
                Condition::Unary(b'n', left)
            }
        })
    }

    fn operand(&mut self) -> Parsed<Word> {
        self.refuse_end()?;
        self.required_word()
    }

    fn refuse_end(&mut self) -> Parsed<()> {
        self.skip_blanks();
        let start = self.input.at;
        if self.eat_keyword("]]") {
            self.input.at = start;
            return self.unexpected("an operand");
        }
        Ok(())
    }
}
