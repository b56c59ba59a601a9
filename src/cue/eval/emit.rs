//! Writes the evaluated file to a tape. Plain data within it is only linked to.

use std::ptr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::vertex::Usage;
use super::{Eval, Evaluator, Kinds, Value, Vertex};
use crate::cue::FieldOrder;
use crate::cue::tape::{Index, Tag, Tape};

/// What a value counts towards the evaluated size, beside its text.
const VALUE_SIZE: usize = 16;

pub struct Emitter<'e, 'a> {
    pub evaluator: &'e Evaluator<'a>,
    pub out: Tape,
    order: FieldOrder,
    size: usize,
    /// The vertices that we came to by reference and are still within.
    referred: Vec<&'a Vertex<'a>>,
}

impl<'a> Evaluator<'a> {
    /// Fails for any conflict, and for a regular field that is not concrete.
    pub(super) fn emit(&self, root: &'a Vertex<'a>, order: FieldOrder) -> Eval<'a, Tape> {
        let mut emitter =
            Emitter { evaluator: self, out: Tape::default(), order, size: 0, referred: Vec::new() };
        emitter.vertex(root, 0).map(|()| emitter.out)
    }
}

impl<'a> Emitter<'_, 'a> {
    fn count(&mut self, bytes: usize) -> Eval<'a, ()> {
        self.size += bytes;
        self.evaluator.allow_size(self.size)
    }

    fn vertex(&mut self, vertex: &'a Vertex<'a>, level: u32) -> Eval<'a, ()> {
        let evaluator = self.evaluator;
        evaluator.gather(vertex)?;
        evaluator.within(vertex, || {
            let before = (self.out.len(), self.size);
            let may_cut_short = vertex.body().is_none() || vertex.plain().is_some();
            if !(may_cut_short && self.shortcut(vertex, level).is_some()) {
                self.out.nodes.truncate(before.0 as usize);
                self.size = before.1;
                self.expanded(vertex, level)?;
            }
            vertex.usage.set(Usage::Sealed);
            Ok(())
        })
    }

    fn expanded(&mut self, vertex: &'a Vertex<'a>, level: u32) -> Eval<'a, ()> {
        let evaluator = self.evaluator;
        if let Some(shared) = evaluator.expand(vertex)?.shares.get() {
            return self.reference(shared, level);
        }
        let (holder, body) = evaluator.chosen(vertex)?;
        evaluator.offset.set(holder.place());
        if !body.constraints.is_empty() {
            evaluator.check(holder)?;
        }
        body.incompleteness().map_or(Ok(()), Err)?;
        evaluator.check_fields_are_allowed(holder)?;
        let unlisted = body
            .fields
            .iter()
            .filter(|field| field.is_given_or_required() && field.regular_name().is_none());
        unlisted.into_iter().try_for_each(|field| evaluator.check(field))?;
        match evaluator.concrete(Value::Vertex(holder), Kinds::ANY.without(Kinds::FUNCTION))? {
            Value::Vertex(composite) => self.composite(composite, level),
            scalar => self.scalar(scalar, holder.place() as usize),
        }
    }

    pub(super) fn reference(&mut self, target: &'a Vertex<'a>, level: u32) -> Eval<'a, ()> {
        self.evaluator.spend(self.referred.len() / 16)?;
        if self.referred.iter().any(|&outer| ptr::eq(outer, target)) {
            return Err(self.evaluator.structural_cycle());
        }
        self.referred.push(target);
        let result = self.vertex(target, level);
        self.referred.pop();
        result.map_err(|fault| self.evaluator.needed_here(fault))
    }

    pub(super) fn open(&mut self, container: Tag, offset: u32, level: u32) -> Eval<'a, Index> {
        self.evaluator.allow_level(level)?;
        self.count(VALUE_SIZE).map(|()| self.out.push(container, offset as usize, 0))
    }

    pub(super) fn label(&mut self, name: &str, offset: u32) -> Eval<'a, ()> {
        self.text(name, offset as usize, Tag::Name)
    }

    pub(super) fn link(&mut self, index: Index) -> Eval<'a, ()> {
        let Evaluator { tape, source, .. } = self.evaluator;
        let nodes = &tape.nodes[index as usize..tape.after(index) as usize];
        let text = nodes.iter().map(|&node| match node.tag {
            Tag::Digits | Tag::Name | Tag::Quoted => node.size as usize,
            Tag::Text => tape.text(node, source).len(),
            _ => 0,
        });
        self.count(text.sum::<usize>() + nodes.len() * VALUE_SIZE)?;
        self.out.push(Tag::Link, 0, index as usize);
        Ok(())
    }

    fn composite(&mut self, vertex: &'a Vertex<'a>, level: u32) -> Eval<'a, ()> {
        let evaluator = self.evaluator;
        let body = self.evaluator.body(vertex);
        evaluator.check_required(body)?;
        let tag = if body.kinds.get() == Kinds::LIST { Tag::List } else { Tag::Struct };
        let node = self.open(tag, vertex.place(), level)?;
        for item in body.items.iter() {
            self.vertex(item, level + 1)?;
        }
        let fields = match self.order {
            FieldOrder::Evaluation => evaluator.given_fields(vertex).collect(),
            FieldOrder::Export => evaluator.fields_in_export_order(vertex)?,
        };
        for (name, field) in fields {
            self.label(name, field.offset.get())?;
            self.vertex(field, level + 1)?;
        }
        self.out.close(node);
        Ok(())
    }

    /// Leaves the text in the source if it stands there, as it would with that tag.
    fn text(&mut self, text: &str, offset: usize, tag: Tag) -> Eval<'a, ()> {
        self.count(VALUE_SIZE + text.len())?;
        let start = offset + usize::from(tag == Tag::Quoted);
        if self.evaluator.source.as_ptr().wrapping_add(start) == text.as_ptr() {
            self.out.push(tag, offset, text.len());
        } else {
            self.out.pool.push_str(text);
            self.out.push_pooled(Tag::Text, offset);
        }
        Ok(())
    }

    pub(super) fn scalar(&mut self, scalar: Value<'a>, offset: usize) -> Eval<'a, ()> {
        let pool = &mut self.out.pool;
        let before = pool.len();
        let tag = match scalar {
            Value::String(text) => return self.text(text, offset, Tag::Quoted),
            Value::Int(integer) => {
                pool.push_str(&integer.to_string());
                Tag::Int
            }
            Value::BigInt(text) | Value::Float(text) => {
                pool.push_str(text);
                if scalar.kinds() == Kinds::INT { Tag::Int } else { Tag::Float }
            }
            Value::Bytes(bytes) => {
                STANDARD.encode_string(bytes, pool);
                Tag::Bytes
            }
            Value::Bool(true) => Tag::True,
            Value::Bool(false) => Tag::False,
            _ => Tag::Null,
        };
        match tag {
            Tag::Null | Tag::False | Tag::True => self.out.push(tag, offset, 0),
            _ => self.out.push_pooled(tag, offset),
        };
        self.count(VALUE_SIZE + self.out.pool.len() - before)
    }
}
