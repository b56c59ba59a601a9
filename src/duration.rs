//! Durations as Go writes them: `500ms`, `1.5s`, `1h30m`.

/// Digits of a fraction past these are worth far less than a nanosecond.
const FRACTION_DIGITS: usize = 24;

/// The length of a duration without a sign. `None` if it is none, or too long.
pub fn nanoseconds(mut text: &str) -> Option<u64> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut total: u64 = 0;
    loop {
        let (number, rest) = text.split_at(text.find(|character| !is_numeric(character))?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        total = total.checked_add(times(number, unit_length(unit)?)?)?;
        if rest.is_empty() {
            return Some(total);
        }
        text = rest;
    }
}

fn unit_length(unit: &str) -> Option<u64> {
    Some(match unit {
        "ns" => 1,
        // The micro sign, and the Greek letter.
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    })
}

/// A decimal number of units, rounded down.
fn times(number: &str, unit: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let value =
        |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<u128>().ok() };
    let fraction = &fraction[..fraction.len().min(FRACTION_DIGITS)];
    let part = value(fraction)? * u128::from(unit) / 10_u128.pow(fraction.len() as u32);
    value(whole)?.checked_mul(unit.into())?.checked_add(part)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::nanoseconds;

    #[test]
    fn terms_add_up_and_round_down() {
        assert_eq!(nanoseconds("1h30m"), Some(5_400_000_000_000));
        assert_eq!(nanoseconds(".5s1.ms1.9ns"), Some(501_000_001));
        assert_eq!(nanoseconds(&format!("0.{}h", "9".repeat(60))), Some(3_599_999_999_999));
    }

    #[test]
    fn what_is_no_duration_is_refused() {
        for text in ["", "5", "s", ".s", "1d", "-1s", "1.2.3s", "1s ", "9999999999h"] {
            assert_eq!(nanoseconds(text), None, "{text}");
        }
    }
}
