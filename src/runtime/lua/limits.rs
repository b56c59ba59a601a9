//! `cpu_limit` and `memory_limit`. Passing one ends the script's process, so nothing can catch it.

use super::reporter::Reporter;
use crate::error::{Error, Result};
use crate::project::{RuntimeConfig, Setting};
use crate::sys::resources;
use mlua::{HookTriggers, Lua, VmState};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

/// Zero is no limit.
#[derive(Clone, Copy)]
pub struct Limits {
    pub instructions: i64,
    pub bytes: i64,
}

impl Limits {
    pub const NAMES: [&str; 2] = ["cpu_limit", "memory_limit"];

    pub fn of(entry: &RuntimeConfig) -> Result<Self> {
        let [instructions, bytes] = Self::NAMES.map(|name| amount(name, entry.settings.get(name)));
        Ok(Self { instructions: instructions?, bytes: bytes? })
    }

    pub fn are_set(self) -> bool {
        self.instructions > 0 || self.bytes > 0
    }
}

/// A whole number, or a size such as `64K`.
pub fn amount(name: &str, setting: Option<&Setting>) -> Result<i64> {
    let Some(setting) = setting else { return Ok(0) };
    let amount = setting.as_i64().or_else(|| size(setting.as_str()?));
    amount
        .filter(|&amount| amount >= 0)
        .ok_or_else(|| Error::new(format!("`{name}` is out of range: {setting}")))
}

fn size(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift = match text[digits.len()..].to_ascii_lowercase().as_str() {
        "" => 0,
        "k" | "kb" => 10,
        "m" | "mb" => 20,
        "g" | "gb" => 30,
        _ => return None,
    };
    digits.parse::<i64>().ok()?.checked_mul(1 << shift)
}

/// Counts a script's instructions.
pub struct Meter {
    limit: i64,
    used: AtomicI64,
    /// Files and commands do not count.
    is_paused: AtomicBool,
    reporter: Reporter,
}

impl Meter {
    pub fn new(limit: i64, reporter: Reporter) -> Self {
        Self { limit, used: 0.into(), is_paused: false.into(), reporter }
    }

    /// How many instructions are counted at a time: at most a hundredth of the limit.
    fn batch(&self) -> i64 {
        (self.limit / 100).clamp(1, 100)
    }

    pub fn charge_batch(&self) {
        self.charge(self.batch());
    }

    fn charge(&self, instructions: i64) {
        if self.used.fetch_add(instructions, Relaxed) + instructions > self.limit {
            self.reporter.exit(&format!("CPU limit of {} exceeded", self.limit));
        }
    }

    pub fn paused<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_paused = self.is_paused.swap(true, Relaxed);
        let outcome = work();
        self.is_paused.store(was_paused, Relaxed);
        outcome
    }

    pub fn start(self: &Arc<Self>, lua: &Lua) -> mlua::Result<()> {
        let meter = Arc::clone(self);
        std::thread::Builder::new().spawn(move || meter.charge_stalls())?;
        let meter = Arc::clone(self);
        let triggers = HookTriggers::new().every_nth_instruction(self.batch() as u32);
        lua.set_global_hook(triggers, move |_, _| {
            meter.charge_batch();
            Ok(VmState::Continue)
        })
    }

    /// Lua counts nothing within a pattern match or a finalizer, so a long one pays by its time.
    fn charge_stalls(&self) {
        const PERIOD: Duration = Duration::from_millis(25);
        const LONG: Duration = Duration::from_millis(100);
        const NANOSECONDS_PER_INSTRUCTION: u128 = 10;
        let user_time = || resources::processor_times()[0].0;
        let mut last_count = 0;
        let mut stalled_since = user_time();
        loop {
            std::thread::sleep(PERIOD);
            let now = user_time();
            let stall = now.saturating_sub(stalled_since);
            if self.used.load(Relaxed) == last_count && !self.is_paused.load(Relaxed) {
                if stall < LONG {
                    continue;
                }
                self.charge((stall.as_nanos() / NANOSECONDS_PER_INSTRUCTION) as i64);
            }
            last_count = self.used.load(Relaxed);
            stalled_since = now;
        }
    }
}
