//! The package `strconv`.

use std::fmt::Write;

use num_bigint::{BigInt, BigUint, Sign};

use super::*;
use crate::cue::limits::DIGITS;

const DIGIT_NAMES: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub static PACKAGE: Package = Package {
    path: "strconv",
    constants: &[("IntSize", Constant::Int(64))],
    functions: &[
        function("strconv.Atoi", &[STRING], |call| call.integer_value(parse_integer(call, 10)?)),
        function("strconv.FormatBool", &[Kinds::BOOL], |call| {
            call.text(&call.argument(0).to_string())
        }),
        function("strconv.FormatFloat", &[NUMBER, INT, INT, INT], format_float),
        function("strconv.FormatInt", &[INT, INT], format_integer),
        function("strconv.FormatUint", &[INT, INT], format_integer),
        function("strconv.ParseBool", &[STRING], |call| match call.str(0) {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => truth(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => truth(false),
            _ => Err(malformed(call)),
        }),
        function("strconv.ParseFloat", &[STRING, INT], |call| {
            let text = call.str(0);
            if text.contains(['x', 'X', '_']) {
                return Err(call.unsupported("hexadecimal floats or `_`"));
            }
            let float =
                if call.int(1)? == 32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
            call.binary_float_result(float.map_err(|_| malformed(call))?)
        }),
        function("strconv.ParseInt", &[STRING, INT, INT], |call| parse_sized(call, true)),
        function("strconv.ParseUint", &[STRING, INT, INT], |call| parse_sized(call, false)),
        function("strconv.Quote", &[STRING], quote),
        function("strconv.Unquote", &[STRING], unquote),
    ],
};

fn malformed<'a>(call: &Call<'_, 'a>) -> &'a Fault<'a> {
    call.failure(format_args!("cannot read {}", call.argument(0)))
}

fn radix<'a>(call: &Call<'_, 'a>, base: i64) -> Eval<'a, u32> {
    if (2..=62).contains(&base) {
        Ok(base as u32)
    } else {
        Err(call.failure("the base must be from 2 to 62"))
    }
}

fn format_integer<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let (sign, digits) = call.big(0)?.to_radix_be(radix(call, call.int(1)?)?);
    let digits = digits.into_iter().map(|digit| char::from(DIGIT_NAMES[usize::from(digit)]));
    call.text(&String::from_iter((sign == Sign::Minus).then_some('-').into_iter().chain(digits)))
}

/// Base 0 takes the base from a prefix, and allows `_` between digits.
fn parse_integer<'a>(call: &Call<'_, 'a>, base: i64) -> Eval<'a, BigInt> {
    let text = call.str(0);
    if text.len() > DIGITS {
        return Err(call.too_many_digits());
    }
    let sign = if text.starts_with('-') { Sign::Minus } else { Sign::Plus };
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let separated =
        base == 0 && !(text.starts_with('_') || text.ends_with('_') || text.contains("__"));
    let (radix, digits) = match (base, text.as_bytes()) {
        (0, [b'0', b'x' | b'X', digits @ ..]) => (16, digits),
        (0, [b'0', b'o' | b'O', digits @ ..]) => (8, digits),
        (0, [b'0', b'b' | b'B', digits @ ..]) => (2, digits),
        (0, digits @ [b'0', ..]) => (8, digits),
        (0, digits) => (10, digits),
        (_, digits) => (radix(call, base)?, digits),
    };
    let value = |&digit: &u8| {
        let digit = if radix <= 36 { digit.to_ascii_lowercase() } else { digit };
        DIGIT_NAMES.iter().position(|&name| name == digit).map(|value| value as u8)
    };
    let values: Option<Vec<_>> =
        digits.iter().filter(|&&digit| !(separated && digit == b'_')).map(value).collect();
    let magnitude =
        values.filter(|all| !all.is_empty()).and_then(|all| BigUint::from_radix_be(&all, radix));
    Ok(BigInt::from_biguint(sign, magnitude.ok_or_else(|| malformed(call))?))
}

/// A size of 0 bits is no limit.
fn parse_sized<'a>(call: &Call<'_, 'a>, is_signed: bool) -> Returned<'a> {
    let integer = parse_integer(call, call.int(1)?)?;
    let size = call.count(2)? as u64;
    let is_negative = integer.sign() == Sign::Minus;
    let bits = if is_negative { (!&integer).bits() } else { integer.bits() } + u64::from(is_signed);
    if is_negative && !is_signed || size > 0 && bits > size {
        return Err(call.failure(format_args!("{} is out of range", call.argument(0))));
    }
    call.integer_value(integer)
}

fn format_float<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let float = call.binary_float(0)?;
    let precision = usize::try_from(call.int(2)?).ok();
    if call.int(3)? != 64 || precision.is_some_and(|precision| precision > 100) {
        return Err(call.unsupported("sizes other than 64, or precisions over 100"));
    }
    let with_exponent = |precision: Option<usize>, letter: u8| {
        let text = precision
            .map_or_else(|| format!("{float:e}"), |precision| format!("{float:.precision$e}"));
        let (digits, exponent) = text.split_once('e').unwrap_or_default();
        let exponent: i32 = exponent.parse().unwrap_or_default();
        (format!("{digits}{}{exponent:+03}", char::from(letter)), exponent)
    };
    call.text(&match (u8::try_from(call.int(1)?), precision) {
        (Ok(b'f'), None) => float.to_string(),
        (Ok(b'f'), Some(precision)) => format!("{float:.precision$}"),
        (Ok(letter @ (b'e' | b'E')), _) => with_exponent(precision, letter).0,
        (Ok(letter @ (b'g' | b'G')), None) => match with_exponent(None, letter - 2) {
            (_, -4..=5) => float.to_string(),
            (text, _) => text,
        },
        _ => return Err(call.unsupported("this format")),
    })
}

fn quote<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let mut quoted = String::from('"');
    for character in call.str(0).chars() {
        let code = u32::from(character);
        let _ = match character {
            '"' | '\\' => write!(quoted, "\\{character}"),
            '\x07'..='\r' => write!(quoted, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            '\0'..'\x20' | '\x7f' => write!(quoted, "\\x{code:02x}"),
            // After a letter, Rust escapes just what Go holds to be unprintable.
            _ if character.is_ascii()
                || format!("a{character}").escape_debug().nth(1) == Some(character) =>
            {
                write!(quoted, "{character}")
            }
            '\0'..='\u{ffff}' => write!(quoted, "\\u{code:04x}"),
            _ => write!(quoted, "\\U{code:08x}"),
        };
    }
    call.text(&(quoted + "\""))
}

/// Reads the strings on which Go and JSON agree.
fn unquote<'a>(call: &Call<'_, 'a>) -> Returned<'a> {
    let text = call.str(0);
    let only_in_json =
        ["\\/", "\\ud", "\\uD"].iter().any(|escape| text.contains(escape)) || text.trim() != text;
    match serde_json::from_str::<String>(text) {
        Ok(content) if !only_in_json => call.text(&content),
        _ if !text.starts_with(['"', '\'', '`']) => Err(malformed(call)),
        _ => Err(call.unsupported("this form of literal")),
    }
}
