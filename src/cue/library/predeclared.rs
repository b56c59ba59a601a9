//! The names that need no import.

use num_bigint::BigInt;

use super::*;
use crate::cue::eval::{Computed, Demand};
use crate::cue::syntax::Operator;

pub static TYPES: [&str; 20] = [
    "bool", "int", "float", "number", "string", "bytes", "uint", "rune", "float32", "float64",
    "int8", "int16", "int32", "int64", "int128", "uint8", "uint16", "uint32", "uint64", "uint128",
];

pub static FUNCTIONS: [Function; 11] = [
    function("len", &[TEXT.or(Kinds::COMPOSITE)], len),
    function("close", &[Kinds::STRUCT], |call| {
        let inner = call.fixed(call.argument(0));
        Ok(Value::Vertex(call.unified([Computed::Closed(inner)])))
    }),
    function("and", &[LIST], |call| {
        Ok(Value::Vertex(call.unified(call.elements(0)?.into_iter().map(Computed::Value))))
    }),
    function("or", &[LIST], |call| match &call.elements(0)?[..] {
        [] => Err(call.incomplete(format_args!("or: the list is empty"))),
        all => Ok(Value::Vertex(call.unified([Computed::AnyOf(call.arena.alloc_slice_copy(all))]))),
    }),
    function("div", &[INT, INT], |call| divide(call, Operator::Div)),
    function("mod", &[INT, INT], |call| divide(call, Operator::Mod)),
    function("quo", &[INT, INT], |call| divide(call, Operator::Quo)),
    function("rem", &[INT, INT], |call| divide(call, Operator::Rem)),
    function("error", &[STRING], |call| Err(call.custom_error(call.str(0)))),
    function("matchN", &[ANY, ANY, LIST], match_n).styled(Style::OnlyValidator),
    function("matchIf", &[ANY, ANY, ANY, ANY], |call| {
        let passes = call.mismatch(call.argument(0), call.argument(1))?.is_none();
        let schema = call.argument(if passes { 2 } else { 3 });
        call.mismatch(call.argument(0), schema)?.map_or(truth(true), Err)
    })
    .styled(Style::OnlyValidator),
];

pub fn predeclared<'a>(evaluator: &Evaluator<'a>, name: &str) -> Returned<'a> {
    let name = name.strip_prefix("__").unwrap_or(name);
    Ok(Value::Type(match name {
        "bool" => Kinds::BOOL,
        "int" => INT,
        "float" => Kinds::FLOAT,
        "number" => NUMBER,
        "string" => STRING,
        "bytes" => Kinds::BYTES,
        _ => match FUNCTIONS.iter().find(|function| function.name == name) {
            Some(function) => return Ok(Value::Function(function)),
            None => return range(evaluator, name),
        },
    }))
}

/// `uint8` and the like.
fn range<'a>(evaluator: &Evaluator<'a>, name: &str) -> Returned<'a> {
    let floats =
        |least: &'static str| (NUMBER, Value::Float(least), Some(Value::Float(&least[1..])));
    let (kinds, least, most) = match name {
        "uint" => (INT, Value::Int(0), None),
        "rune" => (INT, Value::Int(0), Some(Value::Int(0x10FFFF))),
        "float32" => floats("-3.40282346638528859811704183484516925440E+38"),
        "float64" => floats("-1.797693134862315708145274237317043567981E+308"),
        _ => {
            let bits: u32 = name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(8);
            let count = BigInt::from(1) << bits;
            let least = if name.starts_with('u') { BigInt::ZERO } else { -(&count >> 1u8) };
            let most = evaluator.integer_value(&least + count - 1)?;
            (INT, evaluator.integer_value(least)?, Some(most))
        }
    };
    let lower = evaluator.bound(Operator::GreaterOrEqual, least)?;
    let upper = most.map(|most| evaluator.bound(Operator::LessOrEqual, most)).transpose()?;
    let parts = [Value::Type(kinds), lower].into_iter().chain(upper);
    Ok(Value::Vertex(evaluator.unified(parts.map(Computed::Value))))
}

fn len<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    if let Some(bytes) = call.argument(0).as_bytes() {
        return Ok(Value::count(bytes.len()));
    }
    let vertex = call.whole(call.argument(0), Kinds::COMPOSITE)?;
    Ok(Value::count(call.length(vertex) + call.given_fields(vertex).count()))
}

fn divide<'a>(call: &Call<'_, 'a>, operator: Operator) -> Returned<'a> {
    call.binary(operator, call.argument(0), call.argument(1))
}

impl<'a> Call<'_, 'a> {
    /// Why a value's data does not fit a schema, if it does not.
    pub(super) fn mismatch(
        &self,
        value: Value<'a>,
        schema: Value<'a>,
    ) -> Eval<'a, Option<&'a Fault<'a>>> {
        let data = if let Value::Vertex(vertex) = value {
            Computed::Snapshot(vertex)
        } else {
            Computed::Value(value)
        };
        match self.validate(self.unified([data, Computed::Value(schema)]), Demand::Complete) {
            Err(fault) if fault.is_cycle() => Err(fault),
            result => Ok(result.err().inspect(|fault| self.rely_on(fault))),
        }
    }
}

fn match_n<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let mut matched = 0;
    let mut may_change = false;
    let wanted = call.argument(1);
    for schema in call.elements(2)? {
        match call.mismatch(call.argument(0), schema)? {
            None => matched += 1,
            Some(fault) => may_change |= !fault.is_conflict(),
        }
    }
    if call.admits(wanted, Value::Int(matched))? {
        return truth(true);
    }
    let message = format_args!("matchN: {matched} of the schemas match, and {wanted} must");
    Err(if may_change { call.incomplete(message) } else { call.conflict(message) })
}
