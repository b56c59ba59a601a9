//! Operands, lists and operators.
//!
//! Each function starts on its first byte, and leaves the parser past the blanks that follow.

use std::cell::Cell;

use super::scanner::END;
use super::*;
use crate::cue::refusal;
use crate::cue::tape::{Index, Tag};
use crate::error::Error;

/// The binary operators that bind tighter than `&`, with their precedence. A symbol comes before
/// any that it starts with.
const BINARY: [(Operator, u8); 18] = [
    (Operator::Or, 1),
    (Operator::And, 2),
    (Operator::Equal, 3),
    (Operator::NotEqual, 3),
    (Operator::LessOrEqual, 3),
    (Operator::Less, 3),
    (Operator::GreaterOrEqual, 3),
    (Operator::Greater, 3),
    (Operator::Matches, 3),
    (Operator::NotMatches, 3),
    (Operator::Add, 4),
    (Operator::Subtract, 4),
    (Operator::Multiply, 5),
    (Operator::Divide, 5),
    (Operator::Div, 5),
    (Operator::Mod, 5),
    (Operator::Quo, 5),
    (Operator::Rem, 5),
];

impl<'a> Parser<'a> {
    #[inline(always)]
    pub(super) fn expression(&mut self) -> Outcome<Expr<'a>> {
        let start = self.position;
        let operand = match self.peek() {
            b'"' => self.string()?,
            b'{' => self.struct_literal()?,
            b'[' => self.list_literal()?,
            _ => return self.disjunction(start, None),
        };
        if self.at_end_of_expression() {
            Ok(operand)
        } else {
            self.disjunction(start, Some(operand))
        }
    }

    #[inline(always)]
    fn at_end_of_expression(&mut self) -> bool {
        matches!(self.blanks(), b',' | b'\n' | b'}' | b']' | b':')
    }

    /// Any expression, whose first operand may have been read.
    #[inline(never)]
    fn disjunction(&mut self, start: usize, mut operand: Option<Expr<'a>>) -> Outcome<Expr<'a>> {
        self.descend()?;
        let mut disjuncts = Vec::new();
        let last = loop {
            let is_default = operand.is_none() && self.eat(b'*');
            let value = if is_default { self.unary()? } else { self.conjunction(operand.take())? };
            let disjunct = Disjunct { is_default, value };
            if !self.eat_single(b'|') {
                break disjunct;
            }
            disjuncts.push(disjunct);
        };
        self.depth -= 1;
        if last.is_default && (disjuncts.is_empty() || self.binary_operator().is_some()) {
            let error = Error::new("`*` must mark a whole alternative of a disjunction");
            return Err(refusal(start, error.hint("as in `*1 | int` or `*(a + b) | int`")));
        }
        if disjuncts.is_empty() {
            return Ok(last.value);
        }
        disjuncts.push(last);
        Ok(self.term(start, Form::Disjunction(self.arena.alloc_slice_copy(&disjuncts))))
    }

    fn conjunction(&mut self, operand: Option<Expr<'a>>) -> Outcome<Expr<'a>> {
        let first = self.binary(operand, 0)?;
        if !self.eat_single(b'&') {
            return Ok(first);
        }
        let mut operands = bumpalo::vec![in self.arena; first, self.binary(None, 0)?];
        while self.eat_single(b'&') {
            operands.push(self.binary(None, 0)?);
        }
        Ok(self.term(first.offset(&self.tape), Form::Conjunction(operands.into_bump_slice())))
    }

    /// Skips `|` or `&` and the space after it, but not `||` or `&&`.
    fn eat_single(&mut self, symbol: u8) -> bool {
        let found = self.byte_at(self.position + 1) != symbol && self.eat(symbol);
        if found {
            self.space();
        }
        found
    }

    fn binary_operator(&mut self) -> Option<(Operator, u8)> {
        if self.at_end_of_expression() || matches!(self.rest(), [b'/', b'/', ..] | [b'<', b'-', ..])
        {
            return None;
        }
        let word = self.peek_word();
        BINARY.into_iter().find(|(operator, _)| match word {
            "" => self.rest().starts_with(operator.symbol().as_bytes()),
            _ => word == operator.symbol(),
        })
    }

    /// Operands joined by operators that bind tighter than `floor`.
    fn binary(&mut self, operand: Option<Expr<'a>>, floor: u8) -> Outcome<Expr<'a>> {
        let depth = self.depth;
        let mut left = match operand {
            Some(operand) => self.suffixes(operand)?,
            None => self.unary()?,
        };
        while let Some((operator, precedence)) = self.binary_operator().filter(|o| o.1 > floor) {
            self.descend()?;
            self.position += operator.symbol().len();
            self.space();
            let right = self.binary(None, precedence)?;
            left = self.term(left.offset(&self.tape), Form::Binary(operator, left, right));
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Outcome<Expr<'a>> {
        let operator = match self.space() {
            b'!' if !matches!(self.byte_at(self.position + 1), b'=' | b'~') => Some(Operator::Not),
            b'+' | b'-' | b'<' | b'>' | b'!' | b'=' => self.binary_operator().map(|found| found.0),
            _ => None,
        };
        let Some(operator) = operator else {
            let operand = self.operand()?;
            return self.suffixes(operand);
        };
        let start = self.position;
        self.position += operator.symbol().len();
        self.descend()?;
        let operand = self.unary()?;
        self.depth -= 1;
        Ok(self.term(start, Form::Unary(operator, operand)))
    }

    fn operand(&mut self) -> Outcome<Expr<'a>> {
        let start = self.position;
        match self.rest() {
            [b'{', ..] => self.struct_literal(),
            [b'[', ..] => self.list_literal(),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'(', ..] => {
                self.position += 1;
                self.space();
                let inner = self.expression()?;
                self.expect(b')')?;
                Ok(self.term(start, Form::Parenthesized(inner)))
            }
            _ if self.eat_text("_|_") => Ok(self.term(start, Form::Bottom)),
            _ if self.at_string() => self.string(),
            _ => self.named_operand(),
        }
    }

    fn named_operand(&mut self) -> Outcome<Expr<'a>> {
        let start = self.position;
        let word = self.peek_word();
        self.position += word.len();
        let tag = match word {
            "" => return Err(self.expected("a value")),
            "null" => Tag::Null,
            "false" => Tag::False,
            "true" => Tag::True,
            "_" => return Ok(self.term(start, Form::Top)),
            _ => {
                let binding = Cell::new(Binding { levels_up: 0, target: Target::Predeclared });
                return Ok(self.term(start, Form::Reference(Label::identifier(word), binding)));
            }
        };
        Ok(Expr::Data(self.tape.push(tag, start, 0)))
    }

    /// The selectors, indexes, slices and calls after an operand.
    fn suffixes(&mut self, mut operand: Expr<'a>) -> Outcome<Expr<'a>> {
        let depth = self.depth;
        while let opener @ (b'.' | b'[' | b'(') = self.blanks() {
            self.descend()?;
            self.position += 1;
            self.space();
            let form = match opener {
                b'.' => Form::Select(operand, self.selector()?),
                b'[' => self.index_or_slice(operand)?,
                _ => Form::Call(operand, self.arguments()?),
            };
            operand = self.term(operand.offset(&self.tape), form);
        }
        self.depth = depth;
        Ok(operand)
    }

    fn selector(&mut self) -> Outcome<Label<'a>> {
        if self.peek() != b'"' {
            return self.identifier().map(Label::identifier);
        }
        let start = self.position;
        let literal = self.string()?;
        let name = self.constant_string(literal).map(Label::regular);
        name.ok_or_else(|| self.error(start, "a selector cannot interpolate: write `x[\"…\"]`"))
    }

    fn index_or_slice(&mut self, operand: Expr<'a>) -> Outcome<Form<'a>> {
        let low = if self.peek() == b':' { None } else { Some(self.expression()?) };
        let form = match low {
            Some(index) if self.peek() != b':' => Form::Index(operand, index),
            _ => {
                self.position += 1;
                let high = if self.space() == b']' { None } else { Some(self.expression()?) };
                Form::Slice(operand, self.arena.alloc([low, high]))
            }
        };
        self.expect(b']')?;
        Ok(form)
    }

    fn arguments(&mut self) -> Outcome<&'a [Expr<'a>]> {
        let mut arguments = bumpalo::vec![in self.arena];
        while self.peek() != b')' {
            arguments.push(self.expression()?);
            if !self.comma() {
                break;
            }
        }
        self.expect(b')')?;
        Ok(arguments.into_bump_slice())
    }

    /// `[ … ]`, from its bracket.
    fn list_literal(&mut self) -> Outcome<Expr<'a>> {
        self.descend()?;
        let start = self.position;
        let node = self.tape.push(Tag::List, start, 0);
        let mut first_member = None;
        let mut rest = None;
        self.position += 1;
        self.space();
        while !self.eat(b']') {
            let item_node = self.tape.len();
            let item = match self.peek() {
                b'"' | b'{' | b'[' => Member::Embedding(self.expression()?),
                END => return Err(self.error(start, "this `[` is never closed")),
                b'.' if self.eat_text("...") => {
                    first_member.get_or_insert_with(|| self.items_to_members(node, item_node));
                    rest = Some(self.rest_of_list()?);
                    break;
                }
                _ => self.other_item()?,
            };
            if first_member.is_some() || !matches!(item, Member::Embedding(Expr::Data(_))) {
                first_member.get_or_insert_with(|| self.items_to_members(node, item_node));
                self.members.push(item);
            }
            self.end_item(matches!(item, Member::Comprehension(_)))?;
        }
        self.depth -= 1;
        let Some(first) = first_member else {
            self.tape.close(node);
            return Ok(Expr::Data(node));
        };
        let items = self.take_members(first);
        Ok(self.term(start, Form::List { items, rest }))
    }

    /// Turns the items on the tape before `end` into members, and gives the place of the first.
    #[inline(never)]
    fn items_to_members(&mut self, list: Index, end: Index) -> usize {
        let first = self.members.len();
        let items = self.tape.members(list + 1, end, 0);
        self.members.extend(items.map(|item| Member::Embedding(Expr::Data(item))));
        first
    }

    #[inline(never)]
    fn other_item(&mut self) -> Outcome<Member<'a>> {
        if let Some(comprehension) = self.comprehension()? {
            return Ok(comprehension);
        }
        let start = self.position;
        let alias = self.alias();
        let value = self.expression()?;
        let aliased = |alias| self.term(start, Form::Aliased(alias, value));
        Ok(Member::Embedding(alias.map_or(value, aliased)))
    }

    /// The type after `...`, and the closing bracket.
    #[inline(never)]
    fn rest_of_list(&mut self) -> Outcome<Expr<'a>> {
        let rest = match self.blanks() {
            b',' | b']' | b'\n' | b'/' => self.term(self.position - 3, Form::Top),
            _ => self.expression()?,
        };
        self.comma();
        self.expect(b']').map(|()| rest)
    }

    /// In a list, only a comprehension can do without its comma.
    #[inline(always)]
    fn end_item(&mut self, is_comprehension: bool) -> Outcome<()> {
        let end = self.position;
        if is_comprehension && self.comma() {
            return Ok(());
        }
        match self.space() {
            b',' => self.position += 1,
            b']' | END => {}
            _ => return Err(self.error(end, "expected `,` or `]` after this item of the list")),
        }
        self.space();
        Ok(())
    }
}
