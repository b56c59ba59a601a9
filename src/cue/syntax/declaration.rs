//! Files, structs and their members.

use std::collections::HashSet;

use super::scanner::END;
use super::*;
use crate::cue::refusal;
use crate::cue::tape::{Index, Tag};
use crate::error::Error;

/// A struct that is being read.
struct Body {
    node: Index,
    /// Where its members start in `Parser::members`, once it is not plain.
    first_member: Option<usize>,
    /// A bit for each label so far, by a cheap hash.
    labels: u64,
    may_repeat_label: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn file(&mut self) -> Outcome<Expr<'a>> {
        self.preamble()?;
        self.members(self.position, END)
    }

    /// The attributes, package clause and imports at the start.
    fn preamble(&mut self) -> Outcome<()> {
        let mut may_name_package = true;
        loop {
            let next = self.space();
            let start = self.position;
            if next == b'@' {
                if let name @ ("experiment" | "extern" | "if" | "ignore") = self.attribute()? {
                    return Err(self.error(start, format!("`@{name}` is not supported")));
                }
            } else if may_name_package && self.eat_keyword("package") {
                self.identifier()?;
                may_name_package = false;
            } else if self.eat_keyword("import") {
                self.import_group()?;
                may_name_package = false;
            } else {
                return Ok(());
            }
            self.end_member(END)?;
        }
    }

    /// Skips this word unless it is a label or a reference here.
    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        let start = self.position;
        if self.eat_word(keyword) {
            self.blanks();
            match self.rest() {
                [] | [b':' | b'?' | b',' | b'}' | b']' | b'\n', ..] | [b'!', b':', ..] => {}
                _ => return true,
            }
        }
        self.position = start;
        false
    }

    fn import_group(&mut self) -> Outcome<()> {
        if !self.eat(b'(') {
            return self.import();
        }
        while self.space() != b')' {
            self.import()?;
            self.end_member(b')')?;
        }
        self.expect(b')')
    }

    fn import(&mut self) -> Outcome<()> {
        let start = self.position;
        let given_name = if self.at_string() { None } else { Some(self.identifier()?) };
        let literal = if self.blanks() == b'"' { Some(self.string()?) } else { None };
        let path = literal.and_then(|literal| self.constant_string(literal));
        let path = path.ok_or_else(|| self.expected("a package's path in quotes"))?;
        let name = given_name.or_else(|| path.rsplit('/').next()).unwrap_or(path);
        self.imports.push(Import { alias: self.new_alias(start, name), path });
        Ok(())
    }

    /// `{ … }`, from its brace.
    #[inline]
    pub(super) fn struct_literal(&mut self) -> Outcome<Expr<'a>> {
        self.descend()?;
        self.position += 1;
        let literal = self.members(self.position - 1, b'}')?;
        self.position += 1;
        self.depth -= 1;
        Ok(literal)
    }

    fn members(&mut self, offset: usize, closer: u8) -> Outcome<Expr<'a>> {
        let mut body = self.open_body(offset);
        self.space();
        while self.peek() != closer {
            if let Some(label) = self.plain_label(&mut body) {
                self.plain_field(&mut body, label)?;
            } else if self.peek() == END {
                return Err(self.error(offset, "this `{` is never closed"));
            } else {
                self.other_member(&mut body)?;
            }
            self.end_member(closer)?;
        }
        Ok(self.close_body(body))
    }

    #[inline(always)]
    fn end_member(&mut self, closer: u8) -> Outcome<()> {
        if self.peek() == closer || self.comma() || self.peek() == closer || self.peek() == END {
            return Ok(());
        }
        Err(self.expected("`,` or a new line"))
    }

    #[inline(always)]
    fn open_body(&mut self, offset: usize) -> Body {
        let node = self.tape.push(Tag::Struct, offset, 0);
        Body { node, first_member: None, labels: 0, may_repeat_label: false }
    }

    #[inline(always)]
    fn close_body(&mut self, mut body: Body) -> Expr<'a> {
        if body.first_member.is_none() {
            self.tape.close(body.node);
            if !body.may_repeat_label || !self.repeats_label(body.node) {
                return Expr::Data(body.node);
            }
        }
        let first = self.give_up_plain(&mut body, self.tape.len());
        let offset = self.tape.node(body.node).offset();
        let members = self.take_members(first);
        self.term(offset, Form::Struct(members))
    }

    pub(super) fn take_members(&mut self, first: usize) -> &'a [Member<'a>] {
        self.arena.alloc_slice_fill_iter(self.members.drain(first..))
    }

    #[inline(never)]
    fn repeats_label(&self, of: Index) -> bool {
        let names =
            || self.tape.labels(of).map(|at| self.tape.text(self.tape.node(at), self.source));
        if names().nth(16).is_none() {
            return names().enumerate().any(|(count, name)| names().take(count).any(|n| n == name));
        }
        let mut seen = HashSet::new();
        !names().all(|name| seen.insert(name))
    }

    /// Turns the fields on the tape before `end` into members, and gives the place of the first.
    #[inline(never)]
    fn give_up_plain(&mut self, body: &mut Body, end: Index) -> usize {
        *body.first_member.get_or_insert_with(|| {
            let first = self.members.len();
            for label in self.tape.members(body.node + 1, end, 1) {
                self.members.push(self.field_of(label, Expr::Data(label + 1)));
            }
            first
        })
    }

    fn field_of(&self, label: Index, value: Expr<'a>) -> Member<'a> {
        let node = self.tape.node(label);
        let name = node.source_text(self.source);
        let key = match node.tag {
            Tag::Name => Key::Identifier(Label::regular(name)),
            _ => Key::Quoted(name),
        };
        let offset = node.offset() as u32;
        let field = Field { offset, key, presence: Presence::Given, alias: None, value };
        Member::Field(self.arena.alloc(field))
    }

    /// Where the label ends, if `name:` or `"name":` is next.
    #[inline(always)]
    fn end_of_plain_label(&self) -> Option<usize> {
        let end = match self.peek() {
            b'a'..=b'z' | b'A'..=b'Z' | b'$' => self.end_of_word(self.position + 1),
            b'"' => self.end_of_plain_string()?,
            _ => return None,
        };
        (self.byte_at(end) == b':').then_some(end)
    }

    /// Puts such a label on the tape, and skips its colon.
    #[inline(always)]
    fn plain_label(&mut self, body: &mut Body) -> Option<Index> {
        let start = self.position;
        let end = self.end_of_plain_label()?;
        let quotes = usize::from(self.peek() == b'"');
        let length = end - start - 2 * quotes;
        let first = self.byte_at(start + quotes);
        let last = self.byte_at(end - 1 - quotes);
        let bit = 1 << ((length * 7 + usize::from(first) * 3 + usize::from(last)) % 64);
        body.may_repeat_label |= body.labels & bit != 0;
        body.labels |= bit;
        self.position = end + 1;
        Some(self.tape.push(if quotes == 0 { Tag::Name } else { Tag::Quoted }, start, length))
    }

    #[inline(always)]
    fn plain_field(&mut self, body: &mut Body, label: Index) -> Outcome<()> {
        let value = self.field_value()?;
        if body.first_member.is_some() || matches!(value, Expr::Term(_)) {
            self.give_up_plain(body, label);
            self.members.push(self.field_of(label, value));
        }
        if self.peek() == b'@' { self.attributes() } else { Ok(()) }
    }

    #[inline(never)]
    fn attributes(&mut self) -> Outcome<()> {
        while self.blanks() == b'@' {
            self.attribute()?;
        }
        Ok(())
    }

    /// What follows a field's colon: a value, or another field, as in `a: b: 1`.
    #[inline(always)]
    pub(super) fn field_value(&mut self) -> Outcome<Expr<'a>> {
        let first = self.space();
        let start = self.position;
        if !matches!(first, b'"' | b'{' | b'[') {
            return self.other_field_value();
        }
        let value = self.expression()?;
        if matches!(self.peek(), b':' | b'?' | b'!') {
            return self.nested_field(start, None, Some(value));
        }
        Ok(value)
    }

    #[inline(never)]
    fn other_field_value(&mut self) -> Outcome<Expr<'a>> {
        let start = self.position;
        if self.end_of_plain_label().is_some() {
            return self.nested_field(start, None, None);
        }
        let alias = self.alias();
        if self.at_identifier_label() {
            return self.nested_field(start, alias, None);
        }
        let value = self.expression()?;
        if matches!(self.peek(), b':' | b'?' | b'!') {
            return self.nested_field(start, alias, Some(value));
        }
        Ok(alias.map_or(value, |alias| self.term(start, Form::Aliased(alias, value))))
    }

    /// A struct of one field without braces, whose label may have been read as an expression.
    #[inline(never)]
    fn nested_field(
        &mut self,
        start: usize,
        alias: Option<&'a Alias<'a>>,
        mut label: Option<Expr<'a>>,
    ) -> Outcome<Expr<'a>> {
        self.descend()?;
        let resume = std::mem::replace(&mut self.position, start);
        let is_plain = alias.is_none() && self.end_of_plain_label().is_some();
        if !is_plain {
            self.position = resume;
        } else if label.take().is_some() {
            self.tape.nodes.pop();
        }
        let mut body = self.open_body(start);
        if is_plain && let Some(label) = self.plain_label(&mut body) {
            self.plain_field(&mut body, label)?;
        } else {
            self.give_up_plain(&mut body, 0);
            let field = self.field(start, alias, label)?;
            self.members.push(field);
        }
        self.depth -= 1;
        Ok(self.close_body(body))
    }

    /// Whether `name:`, `name?:` or `name!:` is next.
    fn at_identifier_label(&mut self) -> bool {
        let start = self.position;
        let length = self.peek_word().len();
        self.position += length;
        self.presence();
        let found = length > 0 && self.at_colon();
        self.position = start;
        found
    }

    fn presence(&mut self) -> Presence {
        self.blanks();
        match () {
            () if self.eat(b'?') => Presence::Optional,
            () if self.eat(b'!') => Presence::Required,
            () => Presence::Given,
        }
    }

    #[inline(never)]
    fn other_member(&mut self, body: &mut Body) -> Outcome<()> {
        if self.peek() == b'@' {
            return self.attribute().map(drop);
        }
        self.give_up_plain(body, self.tape.len());
        let member = self.member()?;
        self.members.push(member);
        Ok(())
    }

    fn member(&mut self) -> Outcome<Member<'a>> {
        let start = self.position;
        if self.eat_text("...") {
            return Ok(Member::Ellipsis);
        }
        let alias = self.alias();
        if self.at_identifier_label() {
            return self.field(start, alias, None);
        }
        if alias.is_none() {
            if self.eat_keyword("let") {
                return self.let_clause().map(Member::Let);
            }
            if let Some(comprehension) = self.comprehension()? {
                return Ok(comprehension);
            }
        }
        let value = self.expression()?;
        if matches!(self.peek(), b'?' | b'!') || self.at_colon() {
            return self.field(start, alias, Some(value));
        }
        let Some(Alias { name, .. }) = alias else { return Ok(Member::Embedding(value)) };
        let error = Error::new(format!("`{name} = …` is neither a field nor a `let`"));
        Err(refusal(start, error.hint(format!("write `{name}: …` or `let {name} = …`"))))
    }

    /// The rest of any field. Its label is the next word, or was read as an expression.
    fn field(
        &mut self,
        start: usize,
        alias: Option<&'a Alias<'a>>,
        label: Option<Expr<'a>>,
    ) -> Outcome<Member<'a>> {
        let key = match label {
            None => self.identifier_key()?,
            Some(label) => {
                self.key_of(label).ok_or_else(|| self.error(start, "not a valid label"))?
            }
        };
        let presence = self.presence();
        self.at_colon();
        self.expect(b':')?;
        let value = self.field_value()?;
        self.attributes()?;
        let field = Field { offset: start as u32, key, presence, alias, value };
        Ok(Member::Field(self.arena.alloc(field)))
    }

    fn identifier_key(&mut self) -> Outcome<Key<'a>> {
        let start = self.position;
        match self.identifier()? {
            "_" => Err(self.error(start, "`_` cannot be a label")),
            name if name.starts_with("__") => {
                Err(self.error(start, "labels that start with `__` are reserved"))
            }
            name => Ok(Key::Identifier(Label::identifier(name))),
        }
    }

    fn key_of(&self, label: Expr<'a>) -> Option<Key<'a>> {
        Some(match label {
            Expr::Data(list) if self.tape.node(list).tag == Tag::List => {
                let is_single = self.tape.items(list).count() == 1;
                is_single.then_some(Key::Pattern(Expr::Data(list + 1), None))?
            }
            Expr::Data(_) => Key::Quoted(self.constant_string(label)?),
            Expr::Term(term) => match term.form {
                Form::Parenthesized(name) => Key::Dynamic(name),
                Form::Interpolation { is_bytes: false, .. } => Key::Dynamic(label),
                Form::List { items: &[Member::Embedding(pattern)], rest: None } => {
                    match pattern.form() {
                        Some(&Form::Aliased(alias, pattern)) => Key::Pattern(pattern, Some(alias)),
                        _ => Key::Pattern(pattern, None),
                    }
                }
                _ => return None,
            },
        })
    }

    /// `name = value`, after `let`.
    fn let_clause(&mut self) -> Outcome<&'a Let<'a>> {
        let alias = self.alias().ok_or_else(|| self.expected("`name = value` after `let`"))?;
        let value = self.expression()?;
        Ok(self.arena.alloc(Let { alias, value }))
    }

    /// A comprehension, if one is next.
    pub(super) fn comprehension(&mut self) -> Outcome<Option<Member<'a>>> {
        let offset = self.position as u32;
        let depth = self.depth;
        let mut clauses = Vec::new();
        loop {
            clauses.push(match () {
                () if self.eat_keyword("for") => self.for_clause()?,
                () if self.eat_keyword("if") => Clause::If(self.expression()?),
                () if clauses.is_empty() => return Ok(None),
                () if self.eat_keyword("let") => Clause::Let(self.let_clause()?),
                () if self.peek() == b'{' => break,
                () => return Err(self.expected("`{`")),
            });
            self.descend()?;
            self.comma();
        }
        let body = self.struct_literal()?;
        self.depth = depth;
        let clauses = self.arena.alloc_slice_copy(&clauses);
        Ok(Some(Member::Comprehension(self.arena.alloc(Comprehension { offset, clauses, body }))))
    }

    fn for_clause(&mut self) -> Outcome<Clause<'a>> {
        let mut key = None;
        let mut value = self.identifier()?;
        if self.blanks() == b',' {
            self.position += 1;
            key = Some(value);
            value = self.identifier()?;
        }
        self.blanks();
        if !self.eat_word("in") {
            return Err(self.expected("`in`"));
        }
        self.space();
        Ok(Clause::For { key, value, source: self.expression()? })
    }
}
