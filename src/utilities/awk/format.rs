//! `printf` and `sprintf`.

use super::MAX_TEXT;
use super::number::{Digits, NumberFormat, as_integer, truncate};
use super::value::Value;
use crate::shell::{Directive, characters};

pub type Result<T = ()> = std::result::Result<T, &'static str>;

const TOO_FEW: &str = "not enough arguments for the format";

pub fn write(
    mut format: &[u8],
    arguments: &mut dyn Iterator<Item = &Value>,
    conversion: &NumberFormat,
    utf8: bool,
    out: &mut Vec<u8>,
) -> Result {
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let typed = format;
        let mut directive =
            Directive::parse(&mut format, || arguments.next().map_or(0, |it| it.number() as i64));
        let is_cut = directive.conversion == b's';
        let precision = directive.precision.filter(|_| !is_cut).unwrap_or(0);
        if directive.width.max(precision).saturating_add(out.len()) > MAX_TEXT {
            return Err(super::TOO_LONG);
        }
        let mut next = || arguments.next().ok_or(TOO_FEW);
        match directive.conversion {
            b'%' => out.push(b'%'),
            b's' if directive.is_bare() => next()?.write(conversion, out),
            b's' => write_text(directive, &next()?.text(conversion), utf8, out),
            b'c' => {
                directive.precision = Some(1);
                write_character(directive, next()?, utf8, out);
            }
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                write_integer(directive, truncate(next()?.number()), out)
            }
            b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                write_float(&directive, next()?.number(), out)
            }
            b'a' | b'A' => return Err("unsupported conversion %a"),
            b'$' => return Err("unsupported numbered argument in a format"),
            _ => {
                out.push(b'%');
                out.extend_from_slice(&typed[..typed.len() - format.len()]);
            }
        }
    }
    Ok(())
}

/// The width and the precision count characters.
fn write_text(mut directive: Directive, mut text: &[u8], utf8: bool, out: &mut Vec<u8>) {
    if utf8 && !text.is_ascii() {
        if let Some(precision) = directive.precision.take() {
            text = &text[..characters::offset(text, precision, true)];
        }
        directive.width += text.len() - characters::count(text, true);
    }
    directive.text(text, out);
}

fn write_character(directive: Directive, value: &Value, utf8: bool, out: &mut Vec<u8>) {
    let Some(code) = value.numeric().map(|number| number as i64) else {
        return write_text(directive, value.bytes(), utf8, out);
    };
    match char::from_u32(code as u32).filter(|_| utf8) {
        Some(letter) => {
            write_text(directive, letter.encode_utf8(&mut [0; 4]).as_bytes(), true, out)
        }
        None => directive.text(&[code as u8], out),
    }
}

fn write_integer(mut directive: Directive, number: f64, out: &mut Vec<u8>) {
    let is_signed = matches!(directive.conversion, b'd' | b'i');
    match as_integer(number) {
        Some(integer) if is_signed && directive.precision.is_none() => {
            let digits = Digits::integer(integer);
            directive.digits(integer < 0, &digits.bytes()[usize::from(integer < 0)..], out);
        }
        Some(integer) if is_signed => directive.signed(integer, out),
        Some(integer) => directive.unsigned(integer as u64, out),
        None if !is_signed && (0.0..u64::MAX as f64).contains(&number) => {
            directive.unsigned(number as u64, out)
        }
        None => {
            directive.conversion = b'f';
            directive.precision = Some(0);
            directive.float(number, out);
        }
    }
}

fn write_float(directive: &Directive, number: f64, out: &mut Vec<u8>) {
    if directive.conversion == b'f'
        && let decimals @ 1.. = directive.precision.unwrap_or(6)
        && let Some(digits) = Digits::fixed(number, decimals)
    {
        return directive.digits(number < 0.0, digits.bytes(), out);
    }
    directive.float(number, out);
}
