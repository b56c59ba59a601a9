//! Lists, pipelines, simple commands and function definitions.

use super::parser::{Enclosed, Parsed, Parser, ends_word};
use super::tree::{Command, Comparison, Connector, Detached, Function, Shortcut, Simple};
use super::word::Quoting;
use super::words::{Assigned, Assignment, Shape, Word};
use super::{Context, Input};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Past this offset a function is kept as text until it is called. A tree takes twenty times the
/// memory, and most of a library's functions never run.
const LONG_SCRIPT: usize = 32 << 10;

/// The reserved words that end a list.
const CLOSERS: [&str; 8] = ["}", "then", "else", "elif", "fi", "do", "done", "esac"];
const OPENERS: [&str; 13] = [
    "{", "!", "[[", "]]", "case", "for", "function", "if", "in", "select", "time", "until", "while",
];
const DECLARATIONS: [&[u8]; 5] = [b"local", b"export", b"readonly", b"declare", b"typeset"];

pub fn reserved_words() -> impl Iterator<Item = &'static str> {
    CLOSERS.into_iter().chain(OPENERS)
}

pub fn is_reserved(word: &[u8]) -> bool {
    reserved_words().any(|reserved| reserved.as_bytes() == word)
}

/// A command and where its text is.
type Spanned = (Command, Range<usize>);

impl Parser<'_> {
    pub(super) fn complete_command(&mut self) -> Parsed<Option<Command>> {
        self.skip_to_command()?;
        let mut commands = Vec::new();
        while self.peek().is_some() && !self.eat_newline()? {
            let separated = self.list_item(&mut commands)?;
            self.skip_blanks();
            if !separated && self.peek().is_some_and(|byte| byte != b'\n') {
                return self.unexpected("");
            }
        }
        self.read_here_documents()?;
        Ok((!commands.is_empty()).then(|| sequence(commands)))
    }

    /// Commands up to a closing word or operator. There may be none.
    pub(super) fn optional_list(&mut self) -> Parsed<Option<Command>> {
        let mut commands = Vec::new();
        loop {
            self.skip_to_command()?;
            if matches!(self.peek(), None | Some(b')' | b';')) || self.sees_closer() {
                break;
            }
            if !self.list_item(&mut commands)? && self.peek() != Some(b'\n') {
                break;
            }
        }
        Ok((!commands.is_empty()).then(|| sequence(commands)))
    }

    pub(super) fn list(&mut self) -> Parsed<Command> {
        match self.optional_list()? {
            Some(list) => Ok(list),
            None => self.unexpected("a command"),
        }
    }

    /// An alias may stand for nothing, or for a reserved word.
    fn skip_to_command(&mut self) -> Parsed<()> {
        self.skip_newlines()?;
        while !self.sees_closer() && self.expand_aliases()? {
            self.skip_newlines()?;
        }
        Ok(())
    }

    fn sees_closer(&mut self) -> bool {
        let start = self.input.at;
        let found = match self.peek() {
            Some(b'}') => self.eat_keyword("}"),
            Some(b'd') => self.eat_keyword("do") || self.eat_keyword("done"),
            Some(b'e') => ["else", "elif", "esac"].iter().any(|closer| self.eat_keyword(closer)),
            Some(b'f') => self.eat_keyword("fi"),
            Some(b't') => self.eat_keyword("then"),
            _ => false,
        };
        self.input.at = start;
        found
    }

    /// Adds one and-or list, and says whether `;` or `&` followed it.
    fn list_item(&mut self, commands: &mut Vec<Command>) -> Parsed<bool> {
        let stages = self.and_or()?;
        if self.eat(b'&') {
            let stages = stages.into_iter().map(|(command, span)| self.detached(command, span));
            commands.push(Command::Background(stages.collect()));
            return Ok(true);
        }
        commands.push(pipeline(stages));
        Ok(!self.sees(b";;") && !self.sees(b";&") && self.eat(b';'))
    }

    pub(super) fn detached(&mut self, command: Command, span: Range<usize>) -> Detached {
        let pipes_errors = self.input.text[span.end..].starts_with(b"|&");
        let mut source = self.excerpt(span);
        if pipes_errors {
            source.text = [&source.text, &b" 2>&1"[..]].concat().into();
        }
        Detached { command: command.into(), source }
    }

    /// Gives the stages if it is a plain pipeline, since `&` starts those one by one.
    fn and_or(&mut self) -> Parsed<Vec<Spanned>> {
        let start = self.input.at;
        let first = self.stages()?;
        let mut rest = Vec::new();
        loop {
            let connector = match () {
                () if self.eat_all(b"&&") => Connector::And,
                () if self.eat_all(b"||") => Connector::Or,
                () => break,
            };
            self.skip_newlines()?;
            let stages = self.stages()?;
            rest.push((connector, pipeline(stages)));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(vec![(Command::AndOr(pipeline(first).into(), rest.into()), start..self.input.at)])
    }

    fn stages(&mut self) -> Parsed<Vec<Spanned>> {
        self.expand_aliases()?;
        let start = self.input.at;
        if let Some(command) = self.prefixed_pipeline()? {
            return Ok(vec![(command, start..self.input.at)]);
        }
        let mut stages = Vec::new();
        loop {
            let start = self.input.at;
            let command = self.command()?;
            self.skip_blanks();
            let span = start..self.input.at;
            if self.sees(b"||") || !self.eat(b'|') {
                stages.push((command, span));
                return Ok(stages);
            }
            stages.push((
                if self.eat(b'&') { self.with_errors_piped(command) } else { command },
                span,
            ));
            self.skip_newlines()?;
            self.expand_aliases()?;
        }
    }

    /// A pipeline after `!` or `time`.
    fn prefixed_pipeline(&mut self) -> Parsed<Option<Command>> {
        let inner =
            |parser: &mut Self| parser.nested(Self::stages).map(|stages| pipeline(stages).into());
        if self.eat_keyword("!") {
            return Ok(Some(Command::Not(inner(self)?)));
        }
        if !self.eat_keyword("time") {
            return Ok(None);
        }
        self.skip_blanks();
        let portable = self.eat_keyword("-p");
        Ok(Some(Command::Timed { command: inner(self)?, portable }))
    }

    fn command(&mut self) -> Parsed<Command> {
        if let Some(compound) = self.redirected_compound()? {
            return Ok(compound);
        }
        if self.eat_keyword("function") {
            self.skip_blanks();
            let Some(name) = self.plain_word() else { return self.unexpected("a function's name") };
            self.eat_parentheses();
            return self.function(&name);
        }
        let start = self.input.at;
        if self.sees_closer() || ["in", "]]", "!"].iter().any(|word| self.eat_keyword(word)) {
            self.input.at = start;
            return self.unexpected("");
        }
        let name = self.attempt(|parser| {
            parser.peek_past(|byte| !ends_word(byte)).filter(|next| b"(\\".contains(next))?;
            parser.plain_word().filter(|name| !name.contains(&b'=') && parser.eat_parentheses())
        });
        match name {
            Some(name) => self.function(&name),
            None => self.simple(),
        }
    }

    fn eat_parentheses(&mut self) -> bool {
        let eat = |parser: &mut Self, byte| {
            parser.skip_blanks();
            parser.eat(byte).then_some(())
        };
        self.attempt(|parser| eat(parser, b'(').and_then(|()| eat(parser, b')'))).is_some()
    }

    fn function(&mut self, name: &[u8]) -> Parsed<Command> {
        self.skip_to_command()?;
        let start = self.input.at;
        let stood_alone = self.pending_documents.is_empty();
        self.context.saw(super::Seen::FunctionStart);
        let body = self.nested(Self::command)?;
        self.context.saw(super::Seen::FunctionEnd);
        let source = self.excerpt(start..self.input.at);
        let id = self.context.command(name);
        let stands_alone = stood_alone
            && self.pending_documents.is_empty()
            && !self.context.has_aliases()
            && !matches!(body, Command::Redirected { .. });
        let body = if stands_alone && start > LONG_SCRIPT { OnceLock::new() } else { body.into() };
        Ok(Command::Function(Arc::new(Function { name: name.into(), id, body, source })))
    }

    /// Parses the body of a function whose tree was not kept.
    pub fn function_body(function: &Function, context: &mut dyn Context) -> Command {
        let input = Input::new(function.source.text.to_vec(), function.source.line);
        let mut context = Enclosed { context, has_aliases: false };
        Parser::new(input, &mut context).command().expect("this text has been parsed before")
    }

    /// Some commands take arguments that are written as assignments.
    fn word_after(&mut self, words: &[Word]) -> Parsed<Word> {
        match words
            .iter()
            .take(2)
            .map(Word::constant)
            .find(|name| *name != Some(b"command"))
            .flatten()
        {
            Some(name) if DECLARATIONS.contains(&name) => self.declaration_argument(),
            Some(b"eval" | b"let") => self.argument_in(Quoting::Evaluated),
            _ => self.argument(),
        }
    }

    fn simple(&mut self) -> Parsed<Command> {
        let start = self.input.at;
        let line = self.line();
        let mut assignments = Vec::new();
        let mut words = Vec::new();
        let mut redirects = Vec::new();
        let mut end;
        loop {
            end = self.input.at;
            self.skip_to_word()?;
            if words.is_empty() && self.input.at > start {
                self.expand_aliases()?;
            }
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if !self.sees_word() {
                break;
            } else if words.is_empty()
                && let Some(assignment) = self.assignment()?
            {
                // One is usual, and room to spare would have to be given back.
                assignments.reserve_exact(assignments.is_empty().into());
                assignments.push(assignment);
            } else {
                words.push(self.word_after(&words)?);
            }
        }
        let text = self.input.text[start..end].into();
        if words.is_empty() && redirects.is_empty() {
            if assignments.is_empty() && !matches!(self.peek(), None | Some(b'\n')) {
                return self.unexpected("");
            } else if assignments.is_empty() {
                return self.unexpected("a command");
            }
            return Ok(Command::Assign { assignments: assignments.into(), line, text });
        }
        let name = words.first().and_then(Word::constant).map(|name| self.context.command(name));
        let plain = assignments.is_empty() && redirects.is_empty();
        Ok(Command::Simple(Box::new(Simple {
            shortcut: if plain { shortcut(&words) } else { Shortcut::None },
            assignments: assignments.into(),
            words: words.into(),
            redirects: redirects.into(),
            name,
            text,
            line,
        })))
    }
}

fn sequence(mut commands: Vec<Command>) -> Command {
    if commands.len() == 1 { commands.remove(0) } else { Command::Sequence(commands.into()) }
}

fn pipeline(mut stages: Vec<Spanned>) -> Command {
    if stages.len() == 1 {
        return stages.remove(0).0;
    }
    Command::Pipeline(stages.into_iter().map(|(command, _)| command).collect())
}

fn shortcut(words: &[Word]) -> Shortcut {
    let Some((name, arguments)) = words.split_first() else { return Shortcut::None };
    match (name.constant(), arguments) {
        (Some(b":" | b"true"), []) => Shortcut::Status(0),
        (Some(b"false"), []) => Shortcut::Status(1),
        (Some(b"test"), operands) => test_shortcut(operands),
        (Some(b"["), [operands @ .., end]) if end.constant() == Some(b"]") => {
            test_shortcut(operands)
        }
        (Some(b"local"), [_, ..]) if arguments.iter().all(declares_scalar) => Shortcut::Local,
        _ => Shortcut::None,
    }
}

fn test_shortcut(operands: &[Word]) -> Shortcut {
    match operands {
        [operator, _] => match operator.constant() {
            Some(b"-z") => Shortcut::Empty(true),
            Some(b"-n") => Shortcut::Empty(false),
            _ => Shortcut::None,
        },
        [_, operator, right] => match operator.constant() {
            Some(b"=" | b"==") => Shortcut::Equal(true),
            Some(b"!=") => Shortcut::Equal(false),
            other => other.and_then(Comparison::named).map_or(Shortcut::None, |comparison| {
                let known =
                    right.constant().and_then(|text| str::from_utf8(text).ok()?.parse().ok());
                Shortcut::Compare(comparison, known)
            }),
        },
        _ => Shortcut::None,
    }
}

fn declares_scalar(word: &Word) -> bool {
    let Shape::Assignment(assignment) = &word.shape else { return false };
    let Assignment { subscript, append, value, .. } = &**assignment;
    subscript.is_none() && !append && !matches!(value, Assigned::Array(_))
}
