//! Evaluates an expression to a value.

use std::ptr;

use super::fault::Detail;
use super::vertex::{Conjunct, Context, Phase, Usage};
use super::{Constraint, Eval, Evaluator, Kinds, Rule, Severity, Value, Vertex};
use crate::cue::library;
use crate::cue::syntax::{Expr, Form, Label, Operator, Term};

impl<'a> Evaluator<'a> {
    /// A reference gives its vertex unexpanded, and so does a literal that is not a scalar.
    pub(super) fn evaluate(&self, expr: Expr<'a>, context: Context<'a>) -> Eval<'a, Value<'a>> {
        match expr {
            Expr::Data(index) => {
                Ok(self.scalar_at(index).unwrap_or_else(|| self.deferred(expr, context)))
            }
            Expr::Term(term) => self.nested(|| {
                self.offset.set(term.offset);
                self.evaluate_term(term, context)
            }),
        }
    }

    fn deferred(&self, expr: Expr<'a>, context: Context<'a>) -> Value<'a> {
        Value::Vertex(self.inline([Conjunct::new(expr, context)]))
    }

    pub(super) fn operand(
        &self,
        expr: Expr<'a>,
        kinds: Kinds,
        context: Context<'a>,
    ) -> Eval<'a, Value<'a>> {
        let value = self.evaluate(expr, context)?;
        let outer = self.offset.replace(expr.offset(self.tape) as u32);
        self.concrete(value, kinds).inspect(|_| self.offset.set(outer))
    }

    fn evaluate_term(&self, term: &'a Term<'a>, context: Context<'a>) -> Eval<'a, Value<'a>> {
        match term.form {
            Form::Top => Ok(Value::Type(Kinds::ANY)),
            Form::Bottom => {
                Err(self.fault(Severity::Conflict, Detail::Text("explicit error: `_|_`")))
            }
            Form::Int(digits) => Ok(Value::from_digits(digits)),
            Form::Float(text) => Ok(Value::Float(text)),
            Form::Bytes(bytes) => Ok(Value::Bytes(bytes)),
            Form::Interpolation { is_bytes, parts, tail } => {
                self.interpolate(is_bytes, parts, tail, context)
            }
            Form::Reference(label, ref binding) => self.resolve(label, binding.get(), context),
            Form::Parenthesized(inner) => self.evaluate(inner, context),
            Form::Select(base, label) => self.select(self.base(base, context)?, label),
            Form::Index(base, index) => self.index(base, index, context),
            Form::Slice(base, ends) => self.slice(base, ends, context),
            Form::Call(function, arguments) => self.call(function, arguments, context),
            Form::Unary(operator, operand) => {
                self.unary(operator, self.evaluate(operand, context)?)
            }
            Form::Binary(operator, left, right) => self.binary_term(operator, left, right, context),
            Form::Struct(_)
            | Form::List { .. }
            | Form::Aliased(..)
            | Form::Conjunction(_)
            | Form::Disjunction(_) => Ok(self.deferred(Expr::Term(term), context)),
        }
    }

    fn interpolate(
        &self,
        is_bytes: bool,
        parts: &'a [(&'a [u8], Expr<'a>)],
        tail: &[u8],
        context: Context<'a>,
    ) -> Eval<'a, Value<'a>> {
        let mut bytes = Vec::new();
        for &(text, part) in parts {
            bytes.extend_from_slice(text);
            match self.operand(part, Kinds::BOOL | Kinds::NUMBER | Kinds::TEXT, context)? {
                Value::Bytes(part) if !is_bytes => push_as_text(part, &mut bytes),
                Value::Bytes(part) => bytes.extend_from_slice(part),
                Value::String(part) | Value::BigInt(part) | Value::Float(part) => {
                    bytes.extend_from_slice(part.as_bytes())
                }
                other => bytes.extend_from_slice(other.to_string().as_bytes()),
            }
            self.allow_size(bytes.len())?;
        }
        bytes.extend_from_slice(tail);
        if is_bytes { self.bytes(&bytes) } else { self.text(&String::from_utf8_lossy(&bytes)) }
    }

    /// What is selected from. Under a comparison with `_|_`, all of a unification must hold.
    fn base(&self, expr: Expr<'a>, context: Context<'a>) -> Eval<'a, Value<'a>> {
        let value = self.evaluate(expr, context)?;
        let is_tested =
            self.tested_for.get().is_some_and(|vertex| ptr::eq(vertex, self.current.get()));
        match (value, expr.unparenthesized().form()) {
            (Value::Vertex(vertex), Some(Form::Conjunction(_))) if is_tested => {
                self.check(vertex).and(Ok(value))
            }
            _ => Ok(value),
        }
    }

    pub fn select(&self, base: Value<'a>, label: Label<'a>) -> Eval<'a, Value<'a>> {
        if let Value::Package(package) = base {
            return package.member(self, label.name);
        }
        // Scalars and lists can have definitions and hidden fields, and lexically they are in reach.
        if let Value::Vertex(vertex) = base {
            let (vertex, body) = self.chosen(vertex)?;
            let has_field =
                self.find_field(vertex, label).is_some() && !body.kinds.get().is_composite();
            if has_field && (body.phase.get() == Phase::Running || body.incompleteness().is_none())
            {
                return self.lookup(vertex, label).map(Value::Vertex);
            }
        }
        let vertex = self.composite(base, Kinds::COMPOSITE)?;
        if Value::Vertex(vertex).kinds() == Kinds::LIST && self.find_field(vertex, label).is_none()
        {
            return Err(self.conflict(format_args!("a list has no field `{}`", label.name)));
        }
        self.lookup(vertex, label).map(Value::Vertex)
    }

    fn index(&self, base: Expr<'a>, index: Expr<'a>, context: Context<'a>) -> Eval<'a, Value<'a>> {
        let base = self.base(base, context)?;
        let index = match self.operand(index, Kinds::INT | Kinds::STRING, context)? {
            Value::String(name) => return self.select(base, Label::regular(name)),
            number => self.integer(number)?,
        };
        let list = self.composite(base, Kinds::LIST)?;
        let body = self.body(list);
        if let Some(item) = usize::try_from(index).ok().and_then(|index| body.items.get(index)) {
            return Ok(Value::Vertex(item));
        }
        let length = self.length(self.whole(base, Kinds::LIST)?);
        let message = format_args!("index {index} is out of range for a list of {length}");
        Err(if index < 0 || body.has_fixed_length.get() {
            self.conflict(message)
        } else {
            self.incomplete(message)
        })
    }

    fn slice(
        &self,
        base: Expr<'a>,
        ends: &[Option<Expr<'a>>; 2],
        context: Context<'a>,
    ) -> Eval<'a, Value<'a>> {
        let base = self.operand(base, Kinds::LIST | Kinds::BYTES, context)?;
        let end =
            |end: Option<_>| end.map(|end| self.integer(self.evaluate(end, context)?)).transpose();
        let low = end(ends[0])?.unwrap_or(0);
        let high = end(ends[1])?;
        match base {
            Value::Bytes(bytes) => self.part(bytes, low, high).map(Value::Bytes),
            list => self.list(self.part(&self.items(list)?, low, high)?),
        }
    }

    /// The items from `low` up to `high`, or to the end.
    pub fn part<'s, T>(&self, items: &'s [T], low: i64, high: Option<i64>) -> Eval<'a, &'s [T]> {
        let length = items.len();
        let high = high.unwrap_or(items.len() as i64);
        let part = || items.get(usize::try_from(low).ok()?..usize::try_from(high).ok()?);
        part().ok_or_else(|| {
            self.conflict(format_args!(
                "the slice {low}:{high} is out of range for a length of {length}"
            ))
        })
    }

    fn call(
        &self,
        function: Expr<'a>,
        arguments: &'a [Expr<'a>],
        context: Context<'a>,
    ) -> Eval<'a, Value<'a>> {
        let function = match self.evaluate(function, context)? {
            Value::Function(function) => function,
            other => match self.concrete(other, Kinds::FUNCTION)? {
                Value::Function(function) => function,
                other => return Err(self.wrong_type(other, Kinds::FUNCTION)),
            },
        };
        let arguments = arguments.iter().map(|&argument| match argument.names_definition() {
            true => Ok(self.deferred(argument, context)),
            false => self.evaluate(argument, context),
        });
        library::call(self, function, &arguments.collect::<Eval<'a, Vec<_>>>()?)
    }

    fn binary_term(
        &self,
        operator: Operator,
        left: Expr<'a>,
        right: Expr<'a>,
        context: Context<'a>,
    ) -> Eval<'a, Value<'a>> {
        let is_bottom = |expr: Expr<'a>| matches!(expr.form(), Some(Form::Bottom));
        if matches!(operator, Operator::Equal | Operator::NotEqual)
            && (is_bottom(left) || is_bottom(right))
        {
            let tested = if is_bottom(left) { right } else { left };
            let outer = self.tested_for.replace(Some(self.current.get()));
            let value = self.evaluate(tested, context);
            self.tested_for.set(outer);
            let exists = match value.and_then(|value| self.exists(value, tested)) {
                Ok(()) => true,
                Err(fault) if fault.is_cycle() => return Err(fault),
                Err(fault) if matches!(fault.detail, Detail::Endless) => {
                    return Err(self.stop_at(fault));
                }
                Err(fault) => {
                    self.rely_on(fault);
                    false
                }
            };
            return Ok(Value::Bool(exists == (operator == Operator::NotEqual)));
        }
        match [left, right].map(|side| self.nested(|| self.operand(side, Kinds::ANY, context))) {
            [Ok(left), Ok(right)] => self.binary(operator, left, right),
            [_, Err(fault)] if fault.is_conflict() => Err(fault),
            [Err(fault), _] | [_, Err(fault)] => Err(fault),
        }
    }

    /// Fails if the value equals `_|_`. A bare type does, though `_` and an open choice do not.
    fn exists(&self, value: Value<'a>, tested: Expr<'a>) -> Eval<'a, ()> {
        let Value::Vertex(vertex) = value else {
            let is_validator =
                matches!(value, Value::Constraint(Constraint { rule: Rule::Validator(..), .. }));
            let result = self.concrete(value, Kinds::ANY).map(drop);
            return result
                .map_err(|fault| if is_validator { self.uncertain(fault) } else { fault });
        };
        // Of a `let` or a loop's variable, `cue` runs neither validators nor comprehensions here.
        let is_borrowed = vertex.containers().any(Vertex::is_inline)
            && matches!(
                tested.unparenthesized().form(),
                Some(Form::Reference(..) | Form::Select(..) | Form::Index(..))
            );
        let (holder, body) = self.holder(vertex).map_err(|fault| {
            if is_borrowed && self.body(vertex).has_validator() {
                self.stop_at(fault)
            } else {
                fault
            }
        })?;
        if body.phase.get() != Phase::Expanded && body.scalar.get().is_none() {
            return Err(self.cycle(holder));
        }
        if body.preferred().nth(1).is_some() {
            return Ok(());
        }
        if body.is_composite.get() {
            holder.usage.set(Usage::Sealed);
        }
        let (chosen, body) = self.chosen(holder)?;
        let is_validated = body.has_validator();
        // A conflict within a field is reported there. One within an operand has no other place.
        if is_validated || chosen.containers().any(Vertex::is_inline) {
            self.check(chosen).map_err(|fault| {
                let is_unclear = body.scalar.get().is_some()
                    || is_borrowed && is_validated
                    || matches!(fault.detail, Detail::NoField(..)) && fault.vertex.is_alias();
                if is_unclear { self.stop_at(fault) } else { fault }
            })?;
        }
        let is_top = body.kinds.get() == Kinds::ANY && body.constraints.is_empty();
        let result = match body.incompleteness() {
            None if is_top => Ok(()),
            _ => self.concrete(value, Kinds::ANY).map(drop),
        };
        result.map_err(|fault| {
            if is_validated || is_borrowed && !body.literals.is_empty() {
                self.uncertain(fault)
            } else {
                fault
            }
        })
    }
}

/// Each run of bytes that are not UTF-8 becomes one replacement character.
fn push_as_text(bytes: &[u8], out: &mut Vec<u8>) {
    for (index, chunk) in bytes.utf8_chunks().enumerate() {
        out.extend_from_slice(chunk.valid().as_bytes());
        if !chunk.invalid().is_empty() && (index == 0 || !chunk.valid().is_empty()) {
            out.extend_from_slice("\u{fffd}".as_bytes());
        }
    }
}
