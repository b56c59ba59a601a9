//! Variables whose value is worked out when it is read.

use super::Shell;
use super::array::Array;
use super::value::Value;
use crate::sys::resources;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Computed {
    Random,
    Seconds,
    EpochSeconds,
    EpochRealtime,
    Line,
    PipeStatus,
    Functions,
    Sources,
    CallLines,
    SubshellLevel,
    Pid,
    User,
    EffectiveUser,
    Hostname,
    System,
    Processor,
}

impl Computed {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"RANDOM" => Self::Random,
            b"SECONDS" => Self::Seconds,
            b"EPOCHSECONDS" => Self::EpochSeconds,
            b"EPOCHREALTIME" => Self::EpochRealtime,
            b"LINENO" => Self::Line,
            b"PIPESTATUS" => Self::PipeStatus,
            b"FUNCNAME" => Self::Functions,
            b"BASH_SOURCE" => Self::Sources,
            b"BASH_LINENO" => Self::CallLines,
            b"BASH_SUBSHELL" => Self::SubshellLevel,
            b"BASHPID" => Self::Pid,
            b"UID" => Self::User,
            b"EUID" => Self::EffectiveUser,
            b"HOSTNAME" => Self::Hostname,
            b"OSTYPE" => Self::System,
            b"HOSTTYPE" => Self::Processor,
            _ => return None,
        })
    }
}

impl Shell {
    pub(super) fn compute(&self, computed: Computed) -> Value {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let number = |number: u32| Value::Number(number.into());
        let name = |id: crate::shell::syntax::CommandId| Value::from(self.commands.name(id.0));
        let frames = || self.frames.iter().rev();
        // A script file is the outermost frame. Text given with `-c` is none.
        let outermost = |value| Some(value).filter(|_| !self.commands.name(self.file.0).is_empty());
        match computed {
            Computed::Random => number(self.next_random()),
            Computed::Seconds => Value::Number(self.state.seconds.wrapping_add(self.elapsed())),
            Computed::EpochSeconds => Value::Number(now().as_secs() as i64),
            Computed::EpochRealtime => {
                let now = now();
                Value::Text(format!("{}.{:06}", now.as_secs(), now.subsec_micros()).into())
            }
            Computed::Line => number(self.line),
            Computed::PipeStatus if self.state.statuses.is_empty() => {
                array([number(self.status.into())])
            }
            Computed::PipeStatus => {
                array(self.state.statuses.iter().map(|&status| number(status.into())))
            }
            Computed::Functions if frames().all(|frame| frame.function.is_none()) => Value::Unset,
            Computed::Functions => {
                let names = frames().map(|frame| frame.function.map_or(b"source"[..].into(), name));
                array(names.chain(outermost(b"main"[..].into())))
            }
            Computed::Sources => {
                array(frames().map(|frame| name(frame.file)).chain(outermost(name(self.file))))
            }
            Computed::CallLines => array(
                frames().map(|frame| number(frame.called_from_line)).chain(outermost(number(0))),
            ),
            Computed::SubshellLevel => number(self.state.level),
            Computed::Pid => number(std::process::id()),
            Computed::User => number(resources::user()),
            Computed::EffectiveUser => number(resources::effective_user()),
            Computed::Hostname => Value::Text(resources::host_name()),
            Computed::Processor => std::env::consts::ARCH.as_bytes().into(),
            Computed::System => {
                std::env::consts::OS.replace("linux", "linux-gnu").as_bytes().into()
            }
        }
    }

    /// Acts on an assignment. Gives `false` if the variable becomes an ordinary one instead.
    pub(super) fn absorb(&mut self, computed: Computed, number: i64) -> bool {
        match computed {
            Computed::Random => self.state.random.set(number as u32 | 1 << 31),
            Computed::Seconds => self.state.seconds = number.wrapping_sub(self.elapsed()),
            _ => return false,
        }
        true
    }

    fn elapsed(&self) -> i64 {
        self.run.started.elapsed().as_secs() as i64
    }

    /// A xorshift generator, seeded at its first use in each subshell.
    fn next_random(&self) -> u32 {
        let mut state = self.state.random.get();
        if state == 0 {
            state = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) as u32 | 1;
        }
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        self.state.random.set(state);
        state >> 8 & 0x7FFF
    }
}

fn array(values: impl IntoIterator<Item = Value>) -> Value {
    Value::Array(Array::from_values(values).into())
}
