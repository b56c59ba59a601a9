//! The durations of the package `time`.

use super::*;

const SECOND: i64 = 1_000_000_000;

pub static PACKAGE: Package = Package {
    path: "time",
    constants: &[
        ("Nanosecond", Constant::Int(1)),
        ("Microsecond", Constant::Int(1000)),
        ("Millisecond", Constant::Int(1_000_000)),
        ("Second", Constant::Int(SECOND)),
        ("Minute", Constant::Int(60 * SECOND)),
        ("Hour", Constant::Int(3600 * SECOND)),
    ],
    functions: &[
        predicate("time.Duration", &[STRING], |call| nanoseconds(call).and(truth(true))),
        function("time.FormatDuration", &[INT], |call| call.text(&format(call.int(0)?))),
        function("time.ParseDuration", &[STRING], |call| nanoseconds(call).map(Value::Int)),
    ],
};

fn nanoseconds<'a>(call: &Call<'_, 'a>) -> Eval<'a, i64> {
    call.spend(call.str(0).len() * 8)?;
    parse(call.str(0)).ok_or_else(|| {
        call.failure(format_args!("{} is not a duration such as \"1m30s\"", call.argument(0)))
    })
}

fn parse(text: &str) -> Option<i64> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        "0" => Some(0),
        length => (sign * i128::from(crate::duration::nanoseconds(length)?)).try_into().ok(),
    }
}

fn format(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let size = nanoseconds.unsigned_abs();
    let fixed = |amount: u64, places: usize| {
        let unit = 10u64.pow(places as u32);
        let text = format!("{}.{:0places$}", amount / unit, amount % unit);
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    let minute = 60 * SECOND as u64;
    let minutes = size / minute;
    let seconds = fixed(size % minute, 9);
    match size {
        1..1000 => format!("{sign}{size}ns"),
        1000..1_000_000 => format!("{sign}{}µs", fixed(size, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", fixed(size, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
