//! The package `encoding/json`.
//!
//! `serde_json` judges what is valid. The rest works on tokens, which keep every digit of a number.

use std::iter::{self, Peekable};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::cue::decimal::Decimal;
use crate::cue::eval::Demand;
use crate::cue::quote;

pub static PACKAGE: Package = Package {
    path: "encoding/json",
    constants: &[],
    functions: &[
        function("json.Compact", &[TEXT], |call| {
            call.text(&String::from_iter(tokens(valid_text(call)?)))
        }),
        function("json.Indent", &[TEXT, STRING, STRING], indent),
        function("json.Marshal", &[ANY], |call| {
            let mut out = String::new();
            marshal(call, call.argument(0), &mut out)?;
            call.text(&out)
        }),
        function("json.MarshalStream", &[LIST], |call| {
            let mut out = String::new();
            for item in call.elements(0)? {
                marshal(call, item, &mut out)?;
                out.push('\n');
            }
            call.text(&out)
        }),
        function("json.Unmarshal", &[TEXT], unmarshal),
        predicate("json.Valid", &[TEXT], |call| truth(why_invalid(call)?.is_none())),
        predicate("json.Validate", &[TEXT, ANY], |call| {
            let data = unmarshal(call)?;
            call.mismatch(data, call.argument(1))?.map_or(truth(true), Err)
        }),
    ],
};

fn why_invalid<'a>(call: &Call<'_, 'a>) -> Eval<'a, Option<String>> {
    call.spend(call.data(0).len())?;
    let why = serde_json::from_slice::<serde_json::Value>(call.data(0))
        .err()
        .map(|error| error.to_string());
    // These are limits of the library, not of JSON.
    let is_limit = |why: &String| {
        ["recursion", "range", "surrogate", "hex escape", "unicode"]
            .iter()
            .any(|word| why.contains(word))
    };
    match why {
        Some(why) if is_limit(&why) => Err(call.unsupported(format_args!("this JSON: {why}"))),
        why => Ok(why),
    }
}

fn valid_text<'a>(call: &Call<'_, 'a>) -> Eval<'a, &'a str> {
    match why_invalid(call)? {
        Some(why) => Err(call.failure(format_args!("invalid JSON: {why}"))),
        None => str::from_utf8(call.data(0)).map_err(|error| call.failure(error)),
    }
}

/// The strings, words, numbers and punctuation of a valid text.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        text = text.trim_start();
        let length = match text.bytes().next()? {
            b'"' => {
                let mut is_escaped = false;
                2 + text.bytes().skip(1).position(|byte| {
                    let closes = byte == b'"' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                    closes
                })?
            }
            b'{' | b'}' | b'[' | b']' | b':' | b',' => 1,
            _ => text.find([',', ']', '}', ' ', '\t', '\r', '\n']).unwrap_or(text.len()),
        };
        let token;
        (token, text) = text.split_at(length);
        Some(token)
    })
}

fn indent<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let text = valid_text(call)?;
    let mut out = String::new();
    let mut depth = 0;
    let mut previous = "";
    for token in tokens(text) {
        let follows_opener = matches!(previous, "{" | "[");
        let closes = matches!(token, "}" | "]");
        depth -= usize::from(closes);
        if previous == "," || follows_opener != closes {
            call.allow_size(out.len() + depth * call.str(2).len())?;
            out.extend(["\n", call.str(1)].into_iter().chain(iter::repeat_n(call.str(2), depth)));
        }
        out.push_str(if token == ":" { ": " } else { token });
        depth += usize::from(matches!(token, "{" | "["));
        previous = token;
    }
    call.text(&(out + &text[text.trim_end().len()..]))
}

fn unmarshal<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let mut tokens =
        tokens(valid_text(call)?).filter(|&token| token != "," && token != ":").peekable();
    read_value(call, &mut tokens)
}

fn read_value<'a>(
    call: &Call<'_, 'a>,
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
) -> Returned<'a> {
    call.nested(|| match tokens.next().unwrap_or("null") {
        "null" => Ok(Value::Null),
        word @ ("true" | "false") => truth(word == "true"),
        "[" => call.list_of(iter::from_fn(|| {
            tokens.next_if_eq(&"]").is_none().then(|| read_value(call, tokens))
        })),
        "{" => {
            let mut fields = Vec::new();
            while tokens.next_if_eq(&"}").is_none() {
                fields.push((call.string(read_value(call, tokens)?)?, read_value(call, tokens)?));
            }
            Ok(call.structure(&fields))
        }
        string if string.starts_with('"') => {
            call.text(&serde_json::from_str::<String>(string).map_err(|error| call.failure(error))?)
        }
        text => {
            let number = Decimal::parse(text).ok_or_else(|| call.too_many_digits())?;
            let number = Decimal { negative: number.negative && !number.is_zero(), ..number };
            call.number(&number, if text.contains(['.', 'e', 'E']) { Kinds::FLOAT } else { INT })
        }
    })
}

fn marshal<'a>(call: &Call<'_, 'a>, value: Value<'a>, out: &mut String) -> Eval<'a, ()> {
    if let Value::Vertex(vertex) = value {
        call.validate(vertex, Demand::Concrete)?;
    }
    write_value(call, value, out)
}

fn write_value<'a>(call: &Call<'_, 'a>, value: Value<'a>, out: &mut String) -> Eval<'a, ()> {
    call.allow_size(out.len())?;
    let value = call.concrete(value, ANY.without(Kinds::FUNCTION))?;
    let (brackets, members): (_, Vec<_>) = match value {
        Value::Vertex(_) if value.kinds() == LIST => {
            (['[', ']'], call.items(value)?.into_iter().map(|item| (None, item)).collect())
        }
        Value::Vertex(_) => {
            let fields = call.fields_in_export_order(call.whole(value, Kinds::STRUCT)?)?;
            (
                ['{', '}'],
                fields
                    .into_iter()
                    .map(|(name, field)| (Some(name), Value::Vertex(field)))
                    .collect(),
            )
        }
        scalar => {
            out.push_str(&match scalar {
                Value::String(text) => quote(text),
                Value::Bytes(bytes) => quote(&STANDARD.encode(bytes)),
                Value::BigInt(digits) | Value::Float(digits) => digits.into(),
                other => other.to_string(),
            });
            return Ok(());
        }
    };
    out.push(brackets[0]);
    for (index, (name, member)) in members.into_iter().enumerate() {
        out.extend((index > 0).then_some(','));
        out.extend(name.map(|name| quote(name) + ":"));
        call.nested(|| write_value(call, member, out))?;
    }
    out.push(brackets[1]);
    Ok(())
}
