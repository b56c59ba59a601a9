//! `seq`. It counts in exact decimals, so that no step gains a rounding error.

use super::push_number;
use crate::shell::Directive;
use crate::shell::utility::Stop;
use crate::utilities::options::{Arguments, invalid, number, show, usage};
use crate::utilities::output::Printer;
use crate::utilities::{Job, Result};
use std::io::{self, Write};
use std::ops::Range;

const SYNTAX: &str = "+ s|separator= w|equal-width f|format=";

/// `units` divided by ten to the power of `places`.
#[derive(Clone, Copy)]
struct Decimal {
    units: i128,
    places: u32,
}

/// The values to print, all in units of the same number of places.
struct Sequence {
    first: i128,
    step: i128,
    last: i128,
    places: u32,
    /// What `-w` pads to.
    width: usize,
}

/// The value of `-f`: one directive, and the text around it.
struct Format {
    before: Vec<u8>,
    directive: Directive,
    after: Vec<u8>,
}

pub fn run(job: &mut Job<'_>) -> Result {
    job.syntax.set(SYNTAX);
    let args = parse(job.args)?;
    args.expect_operands(1, 3)?;
    let Sequence { first, step, last, places, width } = Sequence::new(&args.operands)?;
    let format = args.value("f").map(Format::parse).transpose()?;
    let width = if args.has("w") { width } else { 0 };
    if width > 0 && format.is_some() {
        return Err(usage("format string may not be specified when printing equal width strings"));
    } else if places > 0 || format.is_some() {
        job.require_decimal_point()?;
    }
    let separator = args.value("s").unwrap_or(b"\n");
    let counts_up = step == 1 && first >= 0 && places == 0 && format.is_none();
    let is_inside = |&value: &i128| if step > 0 { value <= last } else { value >= last };
    let mut text = Vec::new();
    let mut next = Some(first);
    while let Some(units) = next.filter(is_inside) {
        if counts_up && width == 0 && text.ends_with(b"99") && last - units > 1000 {
            put_hundreds(&mut job.out, units / 100..last / 100, separator)?;
            next = Some(last / 100 * 100);
            text.clear();
            continue;
        }
        next = units.checked_add(step);
        match text.last_mut() {
            Some(digit @ b'0'..=b'8') if counts_up => *digit += 1,
            _ => {
                text.clear();
                match &format {
                    Some(format) => {
                        format.push(&mut text, units as f64 / 10f64.powi(places as i32))
                    }
                    None => push_decimal(&mut text, Decimal { units, places }, width),
                }
            }
        }
        match separator {
            _ if units == first => {}
            &[byte] => job.out.buffer.push(byte),
            longer => job.out.put(longer)?,
        }
        job.out.put(&text)?;
    }
    Ok(job.out.put(if is_inside(&first) { b"\n" } else { b"" })?)
}

/// Prints each hundred numbers as a copy of the last hundred, with the digits changed that differ.
fn put_hundreds(out: &mut Printer<'_>, hundreds: Range<i128>, separator: &[u8]) -> io::Result<()> {
    let mut block = Vec::new();
    let mut before = String::new();
    for leading in hundreds.map(|count| count.to_string()) {
        if leading.len() == before.len() {
            let stride = block.len() / 100;
            for (at, digit) in leading.bytes().enumerate() {
                if digit != before.as_bytes()[at] {
                    block[separator.len() + at..]
                        .iter_mut()
                        .step_by(stride)
                        .for_each(|it| *it = digit);
                }
            }
        } else {
            let line = |rest| [separator, format!("{leading}{rest:02}").as_bytes()].concat();
            block = (0..100).flat_map(line).collect();
        }
        out.put(&block)?;
        before = leading;
    }
    Ok(())
}

impl Sequence {
    fn new(operands: &[&[u8]]) -> Result<Self> {
        let (first, step, last): (&[u8], &[u8], _) = match *operands {
            [first, step, last] => (first, step, last),
            [first, last] => (first, b"1", last),
            _ => (b"1", b"1", operands[0]),
        };
        let first = Decimal::parse(first)?;
        let step = Decimal::parse(step)?;
        let places = first.places.max(step.places);
        let first = first.in_places(places, false)?;
        let step = step.in_places(places, false)?;
        if step == 0 {
            return Err(usage("invalid Zero increment value: '0'"));
        }
        let (last, shown_last) = match last.to_ascii_lowercase().as_slice() {
            b"inf" | b"+inf" | b"infinity" => (i128::MAX, 0),
            b"-inf" | b"-infinity" => (i128::MIN, 0),
            _ => {
                let last = Decimal::parse(last)?;
                (last.in_places(places, step < 0)?, last.in_places(places, last.units < 0)?)
            }
        };
        Ok(Self {
            first,
            step,
            last,
            places,
            width: equal_width(operands, [first, shown_last], places),
        })
    }
}

impl Format {
    fn parse(typed: &[u8]) -> Result<Self> {
        let mut rest = typed;
        let before = take_text(&mut rest);
        // No argument can stand for a `*`, so it is given a width that is refused.
        let directive = rest.split_off_first().map(|_| Directive::parse(&mut rest, || 1 << 20));
        let after = take_text(&mut rest);
        match directive.filter(|directive| {
            rest.is_empty() && directive.width.max(directive.precision.unwrap_or(0)) < 1 << 20
        }) {
            Some(directive) if b"eEfFgG".contains(&directive.conversion) => {
                Ok(Self { before, directive, after })
            }
            Some(Directive { conversion: b'a' | b'A', .. }) => {
                Err(Stop::Unsupported("format %a".into()))
            }
            _ => Err(usage(format!("format '{}' needs exactly one of %e, %f and %g", show(typed)))),
        }
    }

    fn push(&self, text: &mut Vec<u8>, number: f64) {
        text.extend_from_slice(&self.before);
        self.directive.float(number, text);
        text.extend_from_slice(&self.after);
    }
}

/// Takes what comes before the next directive of a format.
fn take_text(rest: &mut &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let [b'%', byte @ b'%', after @ ..] | [byte @ (0..=b'$' | b'&'..=0xff), after @ ..] =
        *rest
    {
        text.push(*byte);
        *rest = after;
    }
    text
}

/// A negative number ends the options, unless it is the value of one.
fn parse<'a>(words: &[&'a [u8]]) -> Result<Arguments<'a>> {
    let is_negative = |index: &usize| matches!(words[*index], [b'-', b'0'..=b'9' | b'.', ..]);
    for split in (0..words.len()).filter(is_negative) {
        if let Ok(mut args) = Arguments::parse(&words[..split], SYNTAX) {
            args.operands.extend(&words[split..]);
            return Ok(args);
        }
    }
    Arguments::parse(words, SYNTAX)
}

/// Room for the first and last values, and for any zeros typed in front of them.
fn equal_width(operands: &[&[u8]], bounds: [i128; 2], places: u32) -> usize {
    let printed = bounds.map(|units| {
        let mut text = Vec::new();
        push_decimal(&mut text, Decimal { units, places }, 0);
        text.len()
    });
    let typed = [operands[0], operands[operands.len() - 1]].map(|word| {
        let whole = word.iter().take_while(|byte| matches!(byte, b'-' | b'0'..=b'9')).count();
        whole + places as usize + usize::from(places > 0)
    });
    printed.into_iter().chain(typed).max().unwrap_or(0)
}

#[inline]
fn push_decimal(text: &mut Vec<u8>, Decimal { units, places }: Decimal, width: usize) {
    if let (Ok(whole), 0, 0) = (u64::try_from(units), places, width) {
        return push_number(text, whole, 0);
    }
    let sign = if units < 0 { "-" } else { "" };
    let point = usize::from(places > 0);
    let digits = width.saturating_sub(sign.len() + point).max(places as usize + 1);
    let _ = write!(text, "{sign}{:0digits$}", units.unsigned_abs());
    if places > 0 {
        text.insert(text.len() - places as usize, b'.');
    }
}

impl Decimal {
    fn parse(word: &[u8]) -> Result<Self> {
        let text = show(word.trim_ascii_start()).to_ascii_lowercase();
        let lacking = || Stop::Unsupported(format!("number {text}"));
        if text.trim_start_matches(['+', '-']).starts_with("0x") {
            return Err(lacking());
        } else if number::<f64>(text.as_bytes()).is_none_or(f64::is_nan) {
            return Err(invalid("floating point argument", word));
        }
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let fraction = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let units: i128 = mantissa.replace('.', "").parse().map_err(|_| lacking())?;
        let places = fraction as i64 - exponent.parse::<i8>().map_err(|_| lacking())? as i64;
        let scale = 10i128.checked_pow((-places).max(0) as u32);
        let units = scale.and_then(|scale| units.checked_mul(scale)).ok_or_else(lacking)?;
        Ok(Self { units, places: places.max(0) as u32 })
    }

    /// The units at another number of places, rounded up or down.
    fn in_places(self, places: u32, rounds_up: bool) -> Result<i128> {
        let units = 10i128.checked_pow(places.abs_diff(self.places)).and_then(|scale| {
            match places >= self.places {
                true => self.units.checked_mul(scale),
                false => Some(
                    self.units.div_euclid(scale) + i128::from(rounds_up && self.units % scale != 0),
                ),
            }
        });
        units.ok_or_else(|| Stop::Unsupported("number of more than 38 digits".into()))
    }
}
