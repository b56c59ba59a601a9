//! The built-in functions that have no instruction of their own.

use super::Machine;
use super::matching::Substitution;
use crate::sys::fs::Time;
use crate::utilities::awk::code::BuiltinCall;
use crate::utilities::awk::tree::{Builtin, Register};
use crate::utilities::options::number;
use crate::utilities::time::Clock;
use std::io;

impl Machine<'_, '_> {
    #[inline(never)]
    pub(super) fn builtin(&mut self, call: &BuiltinCall) -> io::Result<()> {
        let to = call.to;
        let result = match (call.builtin, &call.arguments[..], &call.pattern) {
            (Builtin::Atan2, &[y, x], _) => self.number(y).atan2(self.number(x)),
            (Builtin::Cos, &[x], _) => self.number(x).cos(),
            (Builtin::Exp, &[x], _) => self.number(x).exp(),
            (Builtin::Log, &[x], _) => self.number(x).ln(),
            (Builtin::Sin, &[x], _) => self.number(x).sin(),
            (Builtin::Sqrt, &[x], _) => self.number(x).sqrt(),
            (Builtin::Rand, ..) => self.rand(),
            (Builtin::Srand, seed, _) => self.srand(seed.first().copied()),

            (Builtin::Index, &[text, wanted], _) => self.index(text, wanted) as f64,
            (Builtin::Tolower, &[text], _) => return self.change_case(to, text, false),
            (Builtin::Toupper, &[text], _) => return self.change_case(to, text, true),
            (Builtin::Sprintf, [format, arguments @ ..], _) => {
                self.format(*format, arguments)?;
                return self.take_scratch(to);
            }
            (Builtin::Match, [text, groups @ ..], Some(pattern)) => {
                self.find(*text, pattern, groups.first().copied())?
            }
            (Builtin::Split, &[text, array], Some(separator)) => {
                self.split(text, array, separator)? as f64
            }
            (Builtin::Sub | Builtin::Gsub, &[replacement, subject], Some(pattern)) => {
                let how = Substitution {
                    only: (call.builtin == Builtin::Sub).then_some(1),
                    has_groups: false,
                };
                let count = self.substitute(pattern, replacement, subject, how)?;
                if count > 0 {
                    self.take_scratch(subject)?;
                }
                count as f64
            }
            (Builtin::Gensub, &[replacement, which, subject], Some(pattern)) => {
                let is_global = matches!(self.registers[which].bytes(), [b'g' | b'G', ..]);
                let only = (!is_global).then(|| (self.number(which) as usize).max(1));
                self.substitute(
                    pattern,
                    replacement,
                    subject,
                    Substitution { only, has_groups: true },
                )?;
                return self.take_scratch(to);
            }

            (Builtin::Close | Builtin::Fflush | Builtin::System, name, _) => {
                self.manage_stream(call.builtin, name.first().copied())?
            }
            (Builtin::Systime, ..) => Time::now().seconds as f64,
            (Builtin::Mktime, [text, in_utc @ ..], _) => {
                self.mktime(*text, in_utc.first()).unwrap_or(-1) as f64
            }
            (Builtin::Strftime, arguments, _) => return self.strftime(to, arguments),
            _ => unreachable!("the parser has counted the arguments"),
        };
        self.set_number(to, result);
        Ok(())
    }

    /// SplitMix64.
    fn rand(&mut self) -> f64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.random;
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ bits >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn srand(&mut self, seed: Option<Register>) -> f64 {
        let seed = seed.map_or_else(|| Time::now().seconds as f64, |seed| self.number(seed));
        self.random = seed.to_bits();
        std::mem::replace(&mut self.seed, seed)
    }

    #[inline(never)]
    fn manage_stream(&mut self, builtin: Builtin, name: Option<Register>) -> io::Result<f64> {
        let name =
            name.map(|name| self.registers[name].text(&self.record.conversion)).unwrap_or_default();
        let status = match builtin {
            Builtin::Close => self.streams.close(self.job, &name)?,
            _ if name.is_empty() => self.streams.flush_all(self.job).map(|()| Some(0))?,
            Builtin::System => Some(self.streams.system(self.job, &name)?),
            _ => self.streams.flush(self.job, &name)?.then_some(0),
        };
        Ok(status.map_or(-1.0, f64::from))
    }

    fn clock(&self, in_utc: Option<&Register>) -> Clock<'_> {
        Clock::new(self.job, in_utc.is_some_and(|&flag| self.registers[flag].is_true()))
    }

    #[inline(never)]
    fn strftime(&mut self, to: Register, arguments: &[Register]) -> io::Result<()> {
        const DEFAULT: &[u8] = b"%a %b %e %H:%M:%S %Z %Y";
        let format = arguments.first().map_or(DEFAULT.into(), |&format| self.text(format));
        let seconds =
            arguments.get(1).map_or_else(|| Time::now().seconds, |&time| self.number(time) as i64);
        self.scratch =
            self.clock(arguments.get(2)).format(Time { seconds, nanoseconds: 0 }, &format);
        self.take_scratch(to)
    }

    /// Reads `YYYY MM DD HH MM SS`. A part may pass its range, as month 13 does.
    #[inline(never)]
    fn mktime(&self, text: Register, in_utc: Option<&Register>) -> Option<i64> {
        let text = self.text(text);
        let words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let parts: Vec<i64> = words.map_while(number::<i32>).map(i64::from).collect();
        let &[year, month, day, hour, minute, second] = parts.first_chunk()?;
        let year = (year + (month - 1).div_euclid(12)).try_into().ok()?;
        let first =
            jiff::civil::DateTime::new(year, (month - 1).rem_euclid(12) as i8 + 1, 1, 0, 0, 0, 0)
                .ok()?;
        let seconds = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second;
        let civil = first.checked_add(jiff::SignedDuration::from_secs(seconds)).ok()?;
        Some(self.clock(in_utc).local(civil)?.seconds)
    }
}
