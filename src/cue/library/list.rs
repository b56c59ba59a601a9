//! The packages `list` and `struct`.

use crate::compact_sort::CompactSort;
use std::cmp::Ordering;
use std::collections::HashMap;

use super::*;
use crate::cue::decimal::Decimal;
use crate::cue::eval::Computed;
use crate::cue::syntax::{Label, Operator};

/// A struct with the fields `x`, `y` and `less`, or one of the two below.
const COMPARER: Kinds = Kinds::STRUCT.or(Kinds::FUNCTION);

static ASCENDING: Function = function("list.Ascending", &[], not_callable);
static DESCENDING: Function = function("list.Descending", &[], not_callable);

pub static PACKAGE: Package = Package {
    path: "list",
    constants: &[
        ("Ascending", Constant::Order(&ASCENDING)),
        ("Descending", Constant::Order(&DESCENDING)),
    ],
    functions: &[
        function("list.Avg", &[LIST], |call| {
            let count = Decimal::from(call.elements(0)?.len() as i64);
            call.decimal_result(
                &fold(call, 0, Decimal::plus)?.over(&count).ok_or_else(|| empty(call))?,
            )
        }),
        function("list.Concat", &[LIST], |call| {
            let lists = call.elements(0)?.into_iter().map(|list| call.items(list));
            call.list(&lists.collect::<Result<Vec<_>, _>>()?.concat())
        }),
        predicate("list.Contains", &[LIST, ANY], |call| {
            truth(contains(call, &call.elements(0)?, call.argument(1))?)
        }),
        function("list.Drop", &[LIST, INT], |call| {
            call.list(call.elements(0)?.get(call.count(1)?..).unwrap_or_default())
        }),
        function("list.FlattenN", &[LIST, INT], |call| {
            let mut flat = Vec::new();
            flatten(call, call.argument(0), call.limit(1)?, &mut flat)?;
            call.list(&flat)
        }),
        predicate("list.IsSorted", &[LIST, COMPARER], |call| {
            for pair in call.elements(0)?.windows(2) {
                if is_less(call, pair[1], pair[0])? {
                    return truth(false);
                }
            }
            truth(true)
        }),
        predicate("list.IsSortedStrings", &[LIST], |call| truth(call.strings(0)?.is_sorted())),
        function("list.Max", &[LIST], |call| extreme(call, Ordering::Greater)),
        predicate("list.MaxItems", &[LIST, INT], |call| {
            truth(call.elements(0)?.len() as i64 <= call.int(1)?)
        }),
        function("list.Min", &[LIST], |call| extreme(call, Ordering::Less)),
        predicate("list.MinItems", &[LIST, INT], |call| {
            let list = call.whole(call.argument(0), LIST)?;
            at_least(call, call.length(list), call.is_open_list(list))
        }),
        function("list.Product", &[LIST], |call| {
            call.decimal_result(&fold(call, 1, Decimal::times)?)
        }),
        function("list.Range", &[NUMBER, NUMBER, NUMBER], range),
        function("list.Repeat", &[LIST, INT], |call| {
            let items = call.elements(0)?;
            let count = call.count(1)?;
            call.reserve(items.len().saturating_mul(count).saturating_mul(size_of::<Value<'_>>()))?;
            call.list(&items.repeat(count))
        }),
        function("list.Reverse", &[LIST], |call| {
            call.list_of(call.elements(0)?.into_iter().rev().map(Ok))
        }),
        function("list.Slice", &[LIST, INT, INT], |call| {
            call.list(call.part(&call.elements(0)?, call.int(1)?, Some(call.int(2)?))?)
        }),
        function("list.Sort", &[LIST, COMPARER], sort),
        function("list.SortStable", &[LIST, COMPARER], sort),
        function("list.SortStrings", &[LIST], |call| {
            let mut strings = call.strings(0)?;
            strings.compact_sort();
            call.list_of_strings(strings)
        }),
        function("list.Sum", &[LIST], |call| call.decimal_result(&fold(call, 0, Decimal::plus)?)),
        function("list.Take", &[LIST, INT], |call| {
            call.list_of(call.elements(0)?.into_iter().take(call.count(1)?).map(Ok))
        }),
        predicate("list.UniqueItems", &[LIST], unique_items),
    ],
};

pub static STRUCT: Package = Package {
    path: "struct",
    constants: &[],
    functions: &[
        predicate("struct.MaxFields", &[Kinds::STRUCT, INT], |call| {
            truth(field_count(call)? as i64 <= call.int(1)?)
        }),
        predicate("struct.MinFields", &[Kinds::STRUCT, INT], |call| {
            at_least(call, field_count(call)?, true)
        }),
    ],
};

fn not_callable<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    Err(call.failure("this is an argument for list.Sort, not a function"))
}

fn empty<'a>(call: &Call<'_, 'a>) -> &'a Fault<'a> {
    call.failure("the list is empty")
}

fn field_count<'a>(call: &Call<'_, 'a>) -> Eval<'a, usize> {
    Ok(call.given_fields(call.whole(call.argument(0), Kinds::STRUCT)?).count())
}

fn at_least<'a>(call: &Call<'_, 'a>, count: usize, may_grow: bool) -> Returned<'a> {
    let least = call.int(1)?;
    if (count as i64) < least && may_grow && call.is_validating {
        return Err(call
            .incomplete(format_args!("{}: there are {count}, and {least} are needed", call.name)));
    }
    truth(count as i64 >= least)
}

fn fold<'a>(
    call: &Call<'_, 'a>,
    start: i64,
    combine: fn(&Decimal, &Decimal) -> Decimal,
) -> Eval<'a, Decimal> {
    call.elements(0)?.into_iter().try_fold(Decimal::from(start), |so_far, item| {
        let result = combine(&so_far, &call.decimal(item)?).rounded();
        call.afford(&result).map(|()| result)
    })
}

fn extreme<'a>(call: &Call<'_, 'a>, wanted: Ordering) -> Returned<'a> {
    let mut best: Option<Decimal> = None;
    for item in call.elements(0)? {
        let number = call.decimal(item)?;
        best = best.filter(|best| number.compare(best) != wanted).or(Some(number));
    }
    call.decimal_result(&best.ok_or_else(|| empty(call))?)
}

fn range<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let [next, end, step] = [0, 1, 2].map(|index| call.decimal(call.argument(index)));
    let mut next = next?;
    let end = end?;
    let step = step?;
    let onward = if step.negative { Ordering::Greater } else { Ordering::Less };
    if step.is_zero() || next.compare(&end) == onward.reverse() {
        return Err(call.failure("the step must lead from the start towards the end"));
    }
    let mut items = Vec::new();
    while next.compare(&end) == onward {
        call.afford(&end)?;
        items.push(call.decimal_result(&next)?);
        next = next.plus(&step).rounded();
    }
    call.list(&items)
}

fn flatten<'a>(
    call: &Call<'_, 'a>,
    list: Value<'a>,
    depth: usize,
    flat: &mut Vec<Value<'a>>,
) -> Eval<'a, ()> {
    for item in call.items(list)? {
        match (call.concrete(item, ANY), item) {
            (Ok(inner), _) if inner.kinds() == LIST && depth > 0 => {
                call.nested(|| flatten(call, inner, depth - 1, flat))?
            }
            (Ok(value), _) => flat.push(call.fixed(value)),
            (Err(fault), _) if fault.is_cycle() => return Err(fault),
            (Err(_), item) => flat.push(item),
        }
        call.spend(1)?;
    }
    Ok(())
}

fn contains<'a>(call: &Call<'_, 'a>, items: &[Value<'a>], wanted: Value<'a>) -> Eval<'a, bool> {
    for &item in items {
        if call.nested(|| call.identical(item, wanted))? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unique_items<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    // Only items with the same fingerprint need to be compared.
    let mut seen: HashMap<String, Vec<Value<'a>>> = HashMap::new();
    for item in call.elements(0)? {
        let similar = seen.entry(fingerprint(call, item, 2)?).or_default();
        if contains(call, similar, item)? {
            return truth(false);
        }
        similar.push(item);
    }
    truth(true)
}

fn fingerprint<'a>(call: &Call<'_, 'a>, value: Value<'a>, depth: u32) -> Eval<'a, String> {
    Ok(match call.concrete(value, ANY) {
        Ok(scalar @ (Value::Int(_) | Value::String(_))) => scalar.to_string(),
        Ok(Value::Vertex(vertex)) if depth > 0 => {
            let parts = call
                .given_fields(vertex)
                .map(|(_, field)| fingerprint(call, Value::Vertex(field), depth - 1));
            let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
            call.spend(parts.len())?;
            parts.compact_sort();
            parts.concat()
        }
        _ => String::new(),
    })
}

fn is_less<'a>(call: &Call<'_, 'a>, x: Value<'a>, y: Value<'a>) -> Eval<'a, bool> {
    let ordered = |value| call.concrete(value, NUMBER | STRING);
    call.nested(|| match call.argument(1) {
        Value::Function(order) if std::ptr::eq(order, &ASCENDING) => {
            call.compare(Operator::Less, ordered(x)?, ordered(y)?)
        }
        Value::Function(order) if std::ptr::eq(order, &DESCENDING) => {
            call.compare(Operator::Greater, ordered(x)?, ordered(y)?)
        }
        comparer => {
            let pair = call.structure(&[("x", x), ("y", y)]);
            let applied = Value::Vertex(call.unified([comparer, pair].map(Computed::Value)));
            let less = call.concrete(call.select(applied, Label::regular("less"))?, Kinds::BOOL)?;
            Ok(matches!(less, Value::Bool(true)))
        }
    })
}

fn sort<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    call.list(&merge_sort(call, &call.elements(0)?)?)
}

/// The standard library's sort may panic on a comparison that is no order, and cannot fail.
fn merge_sort<'a>(call: &Call<'_, 'a>, items: &[Value<'a>]) -> Eval<'a, Vec<Value<'a>>> {
    if items.len() < 2 {
        return Ok(items.to_vec());
    }
    let (front, back) = items.split_at(items.len() / 2);
    let front = merge_sort(call, front)?;
    let back = merge_sort(call, back)?;
    let mut sorted = Vec::with_capacity(items.len());
    let mut back = &back[..];
    for earlier in front {
        while let [later, others @ ..] = back
            && is_less(call, *later, earlier)?
        {
            sorted.push(*later);
            back = others;
        }
        sorted.push(earlier);
    }
    sorted.extend(back);
    Ok(sorted)
}
