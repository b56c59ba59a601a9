//! Groups, subshells, `if`, loops and `case`.

use super::is_name;
use super::parser::{Parsed, Parser};
use super::tree::{Arm, ArmEnd, Case, Command, CountedFor, For, Text, While};
use super::word::{Quoting, shaped};
use super::words::{Arithmetic, List, Name, Operation, Parameter, Part, PatternWord, Word};

impl Parser<'_> {
    pub(super) fn redirected_compound(&mut self) -> Parsed<Option<Command>> {
        let line = self.line();
        let Some(command) = self.nested(Self::compound)? else { return Ok(None) };
        let mut redirects = Vec::new();
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
            self.skip_blanks();
        }
        if redirects.is_empty() {
            return Ok(Some(command));
        }
        Ok(Some(Command::Redirected { command: command.into(), redirects: redirects.into(), line }))
    }

    fn compound(&mut self) -> Parsed<Option<Command>> {
        let command = match self.peek() {
            Some(b'(') => self.parenthesized(),
            Some(b'{') if self.eat_keyword("{") => self.list_until("}"),
            Some(b'[') if self.eat_keyword("[[") => self.conditional(),
            Some(b'i') if self.eat_keyword("if") => self.if_command(),
            Some(b'w') if self.eat_keyword("while") => self.while_loop(false),
            Some(b'u') if self.eat_keyword("until") => self.while_loop(true),
            Some(b'f') if self.eat_keyword("for") => self.for_loop(),
            Some(b's') if self.eat_keyword("select") => {
                let line = self.line();
                self.word_loop(b"select ", line).map(Command::Select)
            }
            Some(b'c') if self.eat_keyword("case") => self.case(),
            _ => return Ok(None),
        };
        command.map(Some)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { self.unexpected(&format!("`{keyword}`")) }
    }

    pub(super) fn expect(&mut self, byte: u8) -> Parsed<()> {
        if self.eat(byte) { Ok(()) } else { self.unexpected(&format!("`{}`", byte as char)) }
    }

    fn list_until(&mut self, keyword: &str) -> Parsed<Command> {
        let list = self.list()?;
        self.expect_keyword(keyword)?;
        Ok(list)
    }

    fn parenthesized(&mut self) -> Parsed<Command> {
        let line = self.line();
        let start = self.input.at;
        if let Some(expression) = self.double_parentheses()? {
            let text = self.text_since(start).into();
            return Ok(Command::Arithmetic { expression: expression.into(), line, text });
        }
        self.advance();
        let list = self.list()?;
        self.expect(b')')?;
        Ok(Command::Subshell(list.into(), self.text_since(start).into()))
    }

    fn if_command(&mut self) -> Parsed<Command> {
        let mut branches = vec![(self.list_until("then")?, self.list()?)];
        while self.eat_keyword("elif") {
            branches.push((self.list_until("then")?, self.list()?));
        }
        let otherwise = if self.eat_keyword("else") { Some(self.list()?.into()) } else { None };
        self.expect_keyword("fi")?;
        Ok(Command::If { branches: branches.into(), otherwise })
    }

    fn while_loop(&mut self, until: bool) -> Parsed<Command> {
        let condition = self.list_until("do")?;
        Ok(Command::While(Box::new(While { until, condition, body: self.list_until("done")? })))
    }

    fn for_loop(&mut self) -> Parsed<Command> {
        let line = self.line();
        self.skip_to_word()?;
        if self.eat_all(b"((") {
            return self.counted_for(line);
        }
        self.word_loop(b"for ", line).map(Command::For)
    }

    /// What follows `for` or `select`.
    fn word_loop(&mut self, keyword: &[u8], line: u32) -> Parsed<Box<For>> {
        self.skip_to_word()?;
        let Some(name) = self.attempt(|parser| parser.plain_word().filter(|name| is_name(name)))
        else {
            return self.unexpected("a variable's name");
        };
        self.skip_to_word()?;
        self.skip_newlines()?;
        let start = self.input.at;
        let is_listed = self.eat_keyword("in");
        if !is_listed {
            self.context.saw(super::Seen::Arguments);
        }
        let words = if is_listed { self.arguments()? } else { vec![all_arguments()] };
        let list = if is_listed { self.text_since(start).trim_ascii() } else { b"in \"$@\"" };
        let head = [keyword, &name, b" ", list].concat().into();
        let variable = self.context.variable(&name);
        let body = self.for_body()?;
        Ok(Box::new(For { variable, words: words.into(), body, head, line }))
    }

    fn arguments(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        self.skip_to_word()?;
        while self.sees_word() {
            words.push(self.argument()?);
            self.skip_to_word()?;
        }
        Ok(words)
    }

    fn counted_for(&mut self, line: u32) -> Parsed<Command> {
        let (start, start_text) = self.loop_expression(b";")?;
        self.expect(b';')?;
        let (condition, condition_text) = self.loop_expression(b";")?;
        self.expect(b';')?;
        let (step, step_text) = self.loop_expression(b"")?;
        self.expect(b')')?;
        self.expect(b')')?;
        let condition = Some(condition).filter(|condition| !condition.word.parts.is_empty());
        let texts = [start_text, condition_text, step_text];
        let body = self.for_body()?;
        Ok(Command::CountedFor(Box::new(CountedFor { start, condition, step, texts, body, line })))
    }

    fn loop_expression(&mut self, ends: &'static [u8]) -> Parsed<(Arithmetic, Text)> {
        self.take_while(|byte| byte.is_ascii_whitespace());
        let start = self.input.at;
        let expression = self.arithmetic_until(ends)?;
        Ok((expression, [b"((", self.text_since(start), b"))"].concat().into()))
    }

    fn for_body(&mut self) -> Parsed<Command> {
        self.skip_blanks();
        self.eat(b';');
        self.skip_newlines()?;
        if self.eat_keyword("{") {
            return self.list_until("}");
        }
        self.expect_keyword("do")?;
        self.list_until("done")
    }

    fn case(&mut self) -> Parsed<Command> {
        let line = self.line();
        let start = self.input.at;
        let subject = self.required_word()?;
        let head = [b"case ", self.text_since(start).trim_ascii(), b" in "].concat().into();
        self.skip_newlines()?;
        self.expect_keyword("in")?;
        let mut arms = Vec::new();
        loop {
            self.skip_newlines()?;
            if self.eat_keyword("esac") {
                return Ok(Command::Case(Box::new(Case {
                    subject,
                    arms: arms.into(),
                    head,
                    line,
                })));
            }
            arms.push(self.arm()?);
        }
    }

    fn arm(&mut self) -> Parsed<Arm> {
        self.eat(b'(');
        let mut patterns = Vec::new();
        while patterns.is_empty() || self.eat(b'|') {
            patterns.push(PatternWord::extended(self.required_word()?, false));
            self.skip_blanks();
        }
        self.expect(b')')?;
        let body = self.optional_list()?;
        let end = match () {
            () if self.eat_all(b";;&") => ArmEnd::KeepTesting,
            () if self.eat_all(b";&") => ArmEnd::FallThrough,
            () if self.eat_all(b";;") || self.sees(b"esac") => ArmEnd::Stop,
            () => return self.unexpected("`;;` or `esac`"),
        };
        Ok(Arm { patterns: patterns.into(), body, end })
    }

    /// A word that gets no brace expansion.
    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        self.skip_to_word()?;
        if !self.sees_word() {
            return self.unexpected("a word");
        }
        self.word(Quoting::Plain)
    }
}

/// `"$@"`
fn all_arguments() -> Word {
    let name = Name::List { list: List::Arguments, joined: false };
    let parameter = Parameter { name, indirect: false, operation: Operation::None };
    shaped(vec![Part::Parameter { parameter: parameter.into(), quoted: true }])
}
