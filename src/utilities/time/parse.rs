//! Dates as `date -d` and `touch` take them: calendar dates, times of day, `@seconds`, days of
//! the week and offsets such as `3 days ago`.

use super::{Clock, instant, time};
use crate::shell::utility::Stop;
use crate::sys::fs::Time;
use crate::utilities::Result;
use crate::utilities::options::{number, show, usage};
use jiff::civil::{self, Date};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

#[derive(Clone, Copy, PartialEq)]
enum Token<'t> {
    /// The value and its count of digits.
    Number(i64, usize),
    Word(&'t str),
    Mark(u8),
}
use Token::{Mark, Number, Word};

/// Months, days and seconds, which no calendar converts into each other.
type Shift = [i64; 3];

#[derive(Default)]
struct Items {
    year: Option<i64>,
    month_and_day: Option<(i64, i64)>,
    /// Hours, minutes, seconds and nanoseconds.
    time: Option<[i64; 4]>,
    offset: Option<i64>,
    /// The day from Sunday, and -1 for `last` or 1 for `next`.
    weekday: Option<(i64, i64)>,
    shift: Option<Shift>,
}

impl Clock<'_> {
    /// A form that is not known here is left to the host's program.
    pub fn parse(&self, text: &[u8], base: Time) -> Result<Time> {
        if let Some(rest) = text.trim_ascii_start().strip_prefix(b"TZ=\"")
            && let Some(end) = memchr::memchr(b'"', rest)
            && !rest[end..].windows(3).any(|word| word == b"TZ=")
        {
            let clock = Clock::in_zone(Some(&rest[..end]), Some(self.database));
            return clock.parse(&rest[end + 1..], base);
        }
        let lower = show(text).trim().to_ascii_lowercase();
        let resolved = match lower.strip_prefix('@') {
            Some(seconds) => epoch(seconds),
            None => {
                let tokens = tokens(&lower);
                let Some(items) = Items::read(&tokens) else {
                    let unsupported = || Stop::Unsupported(format!("date '{}'", show(text)));
                    return self.parse_with_zone_name(&tokens).map(time).ok_or_else(unsupported);
                };
                instant(base).and_then(|base| items.resolve(base, self.zone()))
            }
        };
        resolved.map(time).ok_or_else(|| invalid(text))
    }

    /// A local time with the name that our own zone has then, as `date` prints it.
    fn parse_with_zone_name(&self, tokens: &[Token<'_>]) -> Option<Timestamp> {
        let at = tokens.iter().rposition(|token| matches!(token, Word(_)))?;
        let items = Items::read(&[&tokens[..at], &tokens[at + 1..]].concat())?;
        let resolved = items.resolve(Timestamp::now(), self.zone())?;
        let name = self.zone().to_offset_info(resolved).abbreviation().to_ascii_lowercase();
        let is_plain = items.time.is_some() && items.offset.is_none() && items.shift.is_none();
        (is_plain && tokens[at] == Word(&name)).then_some(resolved)
    }

    /// `[[CC]YY]MMDDhhmm[.ss]`.
    pub fn parse_stamp(&self, text: &[u8]) -> Result<Time> {
        let resolve = || {
            let (digits, length, second) = match tokens(str::from_utf8(text).ok()?)[..] {
                [Number(digits, length)] => (digits, length, 0),
                [Number(digits, length), Mark(b'.'), Number(second, 2)] => (digits, length, second),
                _ => return None,
            };
            let pair = |place: u32| digits / 100i64.pow(place) % 100;
            let items = Items {
                year: matches!(length, 8 | 10 | 12)
                    .then_some((length > 8).then(|| year(digits / 100_000_000, length - 8)))?,
                month_and_day: Some((pair(3), pair(2))),
                time: Some([pair(1), pair(0), second, 0]),
                ..Items::default()
            };
            items.resolve(Timestamp::now(), self.zone())
        };
        resolve().map(time).ok_or_else(|| invalid(text))
    }
}

fn invalid(text: &[u8]) -> Stop {
    usage(format!("invalid date '{}'", show(text)))
}

fn epoch(text: &str) -> Option<Timestamp> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    match tokens(digits)[..] {
        [Number(seconds, _)] => Timestamp::from_second(sign * seconds).ok(),
        [Number(seconds, _), Mark(b'.'), Number(fraction, length)] => {
            Timestamp::new(sign * seconds, (sign * nanoseconds(fraction, length)) as i32).ok()
        }
        _ => None,
    }
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let same_class = |a: &u8, b: &u8| {
        (a.is_ascii_digit() && b.is_ascii_digit())
            || (a.is_ascii_alphabetic() && b.is_ascii_alphabetic())
    };
    let runs = text.as_bytes().chunk_by(same_class).filter(|run| !run[0].is_ascii_whitespace());
    runs.map(|run| match run[0] {
        b'0'..=b'9' if run.len() <= 15 => Number(number(run).unwrap_or(0), run.len()),
        b'a'..=b'z' => Word(str::from_utf8(run).unwrap_or_default()),
        mark => Mark(mark),
    })
    .collect()
}

fn nanoseconds(fraction: i64, length: usize) -> i64 {
    (i128::from(fraction) * 1_000_000_000 / 10i128.pow(length as u32)) as i64
}

fn year(value: i64, length: usize) -> i64 {
    match (length, value) {
        (2, ..69) => 2000 + value,
        (2, _) => 1900 + value,
        _ => value,
    }
}

fn position(names: &[&str], word: &str) -> Option<i64> {
    names.iter().position(|name| word.len() >= 3 && name.starts_with(word)).map(|at| at as i64)
}

fn unit(word: &str) -> Option<Shift> {
    Some(match word.strip_suffix('s').unwrap_or(word) {
        "year" => [12, 0, 0],
        "month" => [1, 0, 0],
        "fortnight" => [0, 14, 0],
        "week" => [0, 7, 0],
        "day" => [0, 1, 0],
        "hour" => [0, 0, 3600],
        "minute" | "min" => [0, 0, 60],
        "second" | "sec" => [0, 0, 1],
        _ => return None,
    })
}

fn sign(mark: u8) -> i64 {
    if mark == b'-' { -1 } else { 1 }
}

impl Items {
    fn read(mut tokens: &[Token<'_>]) -> Option<Self> {
        let mut items = Self::default();
        while !tokens.is_empty() {
            let length = (items.shift(tokens))
                .or_else(|| items.time_of_day(tokens))
                .or_else(|| items.date(tokens))
                .or_else(|| items.word(tokens))?;
            tokens = &tokens[length..];
        }
        Some(items)
    }

    // Each of these reads one item from the start of the tokens, and says how many it took.

    fn shift(&mut self, tokens: &[Token<'_>]) -> Option<usize> {
        let (count, word, length) = match *tokens {
            [Word("yesterday"), ..] => (-1, "day", 1),
            [Word("tomorrow"), ..] => (1, "day", 1),
            [Word("now" | "today"), ..] => (0, "day", 1),
            [Word("last"), Word(word), ..] => (-1, word, 2),
            [Word("this"), Word(word), ..] => (0, word, 2),
            [Word("next"), Word(word), ..] => (1, word, 2),
            [Mark(mark @ (b'+' | b'-')), Number(count, _), Word(word), ..] => {
                (sign(mark) * count, word, 3)
            }
            [Number(count, _), Word(word), ..] => (count, word, 2),
            [Word(word), ..] => (1, word, 1),
            _ => return None,
        };
        let unit = unit(word)?;
        let is_ago = tokens.get(length) == Some(&Word("ago"));
        for (total, size) in self.shift.get_or_insert_default().iter_mut().zip(unit) {
            *total = total.saturating_add(size.saturating_mul(if is_ago { -count } else { count }));
        }
        Some(length + usize::from(is_ago))
    }

    fn time_of_day(&mut self, tokens: &[Token<'_>]) -> Option<usize> {
        let (mut time, mut length) = match *tokens {
            _ if self.time.is_some() => return None,
            [Number(hour, _), Mark(b':'), Number(minute, _), Mark(b':'), Number(second, _), ..] => {
                ([hour, minute, second, 0], 5)
            }
            [Number(hour, _), Mark(b':'), Number(minute, _), ..] => ([hour, minute, 0, 0], 3),
            [Number(hour, _), Word("am" | "pm"), ..] => ([hour, 0, 0, 0], 1),
            _ => return None,
        };
        if let (5, [Mark(b'.' | b','), Number(fraction, digits), ..]) = (length, &tokens[length..])
        {
            time[3] = nanoseconds(*fraction, *digits);
            length = 7;
        }
        let (offset, more) = match tokens[length..] {
            [Word(half @ ("am" | "pm")), ..] if (1..=12).contains(&time[0]) => {
                time[0] = time[0] % 12 + if half == "pm" { 12 } else { 0 };
                (self.offset, 1)
            }
            [
                Mark(mark @ (b'+' | b'-')),
                Number(hours, 1..=2),
                Mark(b':'),
                Number(minutes, 1..=2),
                ..,
            ] => (Some(sign(mark) * (hours * 60 + minutes)), 4),
            [Mark(mark @ (b'+' | b'-')), Number(hours, 1..=2), ..] => {
                (Some(sign(mark) * hours * 60), 2)
            }
            [Mark(mark @ (b'+' | b'-')), Number(both, _), ..] => {
                (Some(sign(mark) * (both / 100 * 60 + both % 100)), 2)
            }
            _ => (self.offset, 0),
        };
        self.time = Some(time);
        self.offset = offset;
        Some(length + more)
    }

    fn date(&mut self, tokens: &[Token<'_>]) -> Option<usize> {
        let month = |word| Some(position(&MONTHS, word)? + 1);
        let (year, month, day, length) = match *tokens {
            [Number(value, 4), ..] if self.year.is_none() && self.month_and_day.is_some() => {
                self.year = Some(value);
                return Some(1);
            }
            _ if self.month_and_day.is_some() => return None,
            [Number(y, size), Mark(b'-'), Number(m, _), Mark(b'-'), Number(d, _), ..]
            | [Number(y, size @ 4), Mark(b'/'), Number(m, _), Mark(b'/'), Number(d, _), ..]
            | [Number(m, _), Mark(b'/'), Number(d, _), Mark(b'/'), Number(y, size), ..] => {
                (Some(year(y, size)), m, d, 5)
            }
            [Number(d, _), Mark(b'-'), Word(m), Mark(b'-'), Number(y, size), ..] => {
                (Some(year(y, size)), month(m)?, d, 5)
            }
            [Number(m, _), Mark(b'/'), Number(d, _), ..] => (None, m, d, 3),
            [Number(all, 8), ..] => (Some(all / 10_000), all / 100 % 100, all % 100, 1),
            [Number(d, 1..=2), Word(m), ..] | [Word(m), Number(d, 1..=2), ..] => {
                (None, month(m)?, d, 2)
            }
            _ => return None,
        };
        self.year = year;
        self.month_and_day = Some((month, day));
        Some(length + usize::from(matches!(tokens[length..], [Word("t"), Number(..), ..])))
    }

    fn word(&mut self, tokens: &[Token<'_>]) -> Option<usize> {
        let (word, ordinal, length) = match *tokens {
            [Mark(b','), ..] => return Some(1),
            [Word("z" | "ut" | "utc" | "gmt"), ..] => {
                return self.offset.replace(0).is_none().then_some(1);
            }
            [Word("last"), Word(word), ..] => (word, -1, 2),
            [Word("next"), Word(word), ..] => (word, 1, 2),
            [Word(word), ..] => (word, 0, 1),
            _ => return None,
        };
        self.weekday = Some((position(&WEEKDAYS, word)?, ordinal));
        Some(length)
    }

    fn resolve(&self, base: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let [months, days, seconds] = self.shift.unwrap_or_default();
        let only_shifts =
            self.shift.is_some() && self.month_and_day.is_none() && self.weekday.is_none();
        let start = if only_shifts
            && [months, days] == [0, 0]
            && self.time.or(self.offset.map(|_| [0; 4])).is_none()
        {
            base
        } else {
            let now = zone.to_datetime(base);
            let small = |value: i64| i8::try_from(value).ok();
            let time = match self.time {
                Some([hour, minute, second, nano]) => {
                    civil::Time::new(small(hour)?, small(minute)?, small(second)?, nano as i32)
                        .ok()?
                }
                None if only_shifts => now.time(),
                None => civil::Time::midnight(),
            };
            let day = self.day(now.date())?;
            let civil = add(day, months, days)?.to_datetime(time);
            match self.offset {
                Some(minutes) => {
                    Offset::from_seconds(i32::try_from(minutes.checked_mul(60)?).ok()?)
                        .ok()?
                        .to_timestamp(civil)
                        .ok()?
                }
                None if [months, days] == [0, 0] && self.time.is_some() => existing(civil, zone)?,
                None => zone.to_timestamp(civil).ok()?,
            }
        };
        start.checked_add(SignedDuration::from_secs(seconds)).ok()
    }

    fn day(&self, today: Date) -> Option<Date> {
        match (self.month_and_day, self.weekday) {
            (Some((month, day)), _) => {
                let year = self.year.map_or(Ok(today.year()), i16::try_from).ok()?;
                Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
            }
            (None, Some((weekday, ordinal))) => {
                let ahead =
                    (weekday - i64::from(today.weekday().to_sunday_zero_offset())).rem_euclid(7);
                add(today, 0, ahead + 7 * if ordinal > 0 && ahead > 0 { 0 } else { ordinal })
            }
            (None, None) => Some(today),
        }
    }
}

/// A local time, unless a change of the clocks skips it. Of one that occurs twice, `mktime` finds
/// that with the offset which holds when UTC shows the same time.
fn existing(civil: civil::DateTime, zone: &TimeZone) -> Option<Timestamp> {
    let mut offset = Offset::UTC;
    for _ in 0..3 {
        let guess = offset.to_timestamp(civil).ok()?;
        if zone.to_offset(guess) == offset {
            return Some(guess);
        }
        offset = zone.to_offset(guess);
    }
    None
}

/// A day that its month lacks runs over into the next, as with `mktime`.
fn add(date: Date, months: i64, days: i64) -> Option<Date> {
    let months = months.checked_add(i64::from(date.year()) * 12 + i64::from(date.month()) - 1)?;
    let first =
        Date::new(months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as i8 + 1, 1)
            .ok()?;
    let seconds = days.checked_add(i64::from(date.day()) - 1)?.checked_mul(86_400)?;
    first.checked_add(SignedDuration::from_secs(seconds)).ok()
}
