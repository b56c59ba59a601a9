//! Dates and times in the zone of the shell's `TZ`, which need not be the process's.

pub mod date;
mod parse;

use super::Job;
use crate::sys::fs::{self, Status, Time};
use crate::sys::os_str::OsStrExt;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::{Timestamp, tz::TimeZone};
use std::cell::RefCell;
use std::sync::OnceLock;

thread_local! {
    /// The zone that was last read, and its file. A script that logs asks for it on every line.
    static LAST_ZONE: RefCell<Option<(Status, TimeZone)>> = const { RefCell::new(None) };
}

/// Reads its zone only when a time is first shown or parsed.
pub struct Clock<'a> {
    name: Option<&'a [u8]>,
    database: &'a [u8],
    zone: OnceLock<TimeZone>,
}

impl<'a> Clock<'a> {
    pub fn new(job: &Job<'a>, utc: bool) -> Self {
        Self::in_zone(
            if utc { Some(b"") } else { job.shell.variable("TZ") },
            job.shell.variable("TZDIR"),
        )
    }

    pub fn in_zone(name: Option<&'a [u8]>, database: Option<&'a [u8]>) -> Self {
        Self { name, database: database.unwrap_or(b"/usr/share/zoneinfo"), zone: OnceLock::new() }
    }

    pub fn zone(&self) -> &TimeZone {
        self.zone.get_or_init(|| self.read_zone().unwrap_or(TimeZone::UTC))
    }

    fn read_zone(&self) -> Option<TimeZone> {
        let name = self.name.unwrap_or(b"/etc/localtime");
        let name = name.strip_prefix(b":").unwrap_or(name);
        let text = str::from_utf8(name).ok().filter(|name| !matches!(*name, "" | "UTC"))?;
        let from_file = || {
            let path = fs::join(self.database, name);
            let file = fs::Place::absolute(&path).status(fs::Follow::Yes).ok();
            let file = file.filter(|file| file.is_file() && file.size < 1 << 20)?;
            LAST_ZONE.with_borrow_mut(|last| {
                let version = |file: &Status| (file.identity(), file.modified, file.size);
                if last.as_ref().is_none_or(|(known, _)| version(known) != version(&file)) {
                    let bytes = std::fs::read(std::ffi::OsStr::from_bytes(&path)).ok()?;
                    *last = Some((file, TimeZone::tzif(text, &bytes).ok()?));
                }
                last.as_ref().map(|(_, zone)| zone.clone())
            })
        };
        from_file().or_else(|| {
            // As in glibc, an unknown zone is UTC under the start of its name, which shows the fault.
            let start = text.split(|letter: char| !letter.is_ascii_alphabetic()).next()?;
            let start = if text == "Etc/UTC" { "UTC" } else { start };
            TimeZone::posix(text).or_else(|_| TimeZone::posix(&format!("{start}0"))).ok()
        })
    }

    /// `strftime` in the C locale. A time beyond the year 9999 is shown in seconds.
    pub fn format(&self, time: Time, format: &[u8]) -> Vec<u8> {
        let Some(instant) = instant(time) else { return time.seconds.to_string().into() };
        let mut fields = BrokenDownTime::from(&instant.to_zoned_datetime(self.zone().clone()));
        // `%s` rounds down, also before 1970.
        fields.set_timestamp(Timestamp::from_second(time.seconds).ok());
        let config = Config::new().custom(PosixCustom::new()).lenient(true);
        let mut text = Vec::new();
        for chunk in format.utf8_chunks() {
            text.extend(
                fields.to_string_with_config(&config, chunk.valid()).unwrap_or_default().bytes(),
            );
            text.extend(chunk.invalid());
        }
        text
    }

    /// The time that a local date and time of day stand for.
    pub fn local(&self, civil: jiff::civil::DateTime) -> Option<Time> {
        self.zone().to_timestamp(civil).ok().map(time)
    }
}

fn instant(time: Time) -> Option<Timestamp> {
    Timestamp::from_nanosecond(
        i128::from(time.seconds) * 1_000_000_000 + i128::from(time.nanoseconds),
    )
    .ok()
}

fn time(instant: Timestamp) -> Time {
    let total = instant.as_nanosecond();
    Time {
        seconds: total.div_euclid(1_000_000_000) as i64,
        nanoseconds: total.rem_euclid(1_000_000_000) as i64,
    }
}
