//! `sleep`.

use crate::utilities::options::{invalid, number};
use crate::utilities::{Job, Result};
use std::time::Duration;

/// Stands for `infinity`, and still fits in a deadline.
const CENTURY: f64 = 100.0 * 365.0 * 86_400.0;

pub fn run(job: &mut Job<'_>) -> Result {
    let args = job.parse("")?;
    args.expect_operands(1, usize::MAX)?;
    let total = args.operands.iter().map(|word| duration(word)).sum::<Result<Duration>>()?;
    Ok(job.shell.sleep(total)?)
}

/// A number with an optional `s`, `m`, `h` or `d`.
pub fn duration(word: &[u8]) -> Result<Duration> {
    let seconds = seconds(word).ok_or_else(|| invalid("time interval", word))?;
    // However short, it is not zero, which to `timeout` means no limit.
    let least = Duration::from_nanos((seconds > 0.0).into());
    Ok(Duration::from_secs_f64(seconds.min(CENTURY)).max(least))
}

fn seconds(word: &[u8]) -> Option<f64> {
    let (count, unit) = match word {
        [count @ .., b's'] => (count, 1.0),
        [count @ .., b'm'] => (count, 60.0),
        [count @ .., b'h'] => (count, 3600.0),
        [count @ .., b'd'] => (count, 86_400.0),
        count => (count, 1.0),
    };
    number::<f64>(count.trim_ascii_start()).filter(|count| *count >= 0.0).map(|count| count * unit)
}
