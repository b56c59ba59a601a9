//! Variables whose value is worked out when it is read.

use super::array::Array;
use super::options::Options;
use super::value::{Value, integer};
use super::{Flow, Shell, show};
use crate::shell::exec::External;
use crate::shell::syntax::Slot;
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
    Groups,
    Hostname,
    System,
    Processor,
    Machine,
    Directories,
    StrongRandom,
    SetOptions,
    ShoptOptions,
    // These are set only under bash's rules.
    Bash,
    BashVersion,
    BashVersionParts,
    /// `POSIXLY_CORRECT`, which is another way to `set -o posix`.
    Posix,
}

/// The release of bash whose language this shell follows.
const BASH_RELEASE: [&str; 5] = ["5", "2", "0", "1", "release"];

pub fn bash_version() -> String {
    let [major, minor, patch, build, status] = BASH_RELEASE;
    format!("{major}.{minor}.{patch}({build})-{status}")
}

/// What `bash --version` prints, in the form that scripts take apart.
pub fn bash_banner() -> String {
    format!("ivk bash, version {} ({})\n", bash_version(), machine())
}

fn system() -> String {
    std::env::consts::OS.replace("linux", "linux-gnu")
}

fn machine() -> String {
    format!("{}-pc-{}", std::env::consts::ARCH, system())
}

fn entropy() -> u32 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) as u32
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
            b"GROUPS" => Self::Groups,
            b"HOSTNAME" => Self::Hostname,
            b"OSTYPE" => Self::System,
            b"HOSTTYPE" => Self::Processor,
            b"MACHTYPE" => Self::Machine,
            b"DIRSTACK" => Self::Directories,
            b"SRANDOM" => Self::StrongRandom,
            b"SHELLOPTS" => Self::SetOptions,
            b"BASHOPTS" => Self::ShoptOptions,
            b"POSIXLY_CORRECT" => Self::Posix,
            b"BASH" => Self::Bash,
            b"BASH_VERSION" => Self::BashVersion,
            b"BASH_VERSINFO" => Self::BashVersionParts,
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
            Computed::Pid => Value::Number(self.subshell_pid().into()),
            Computed::User => number(resources::user()),
            Computed::EffectiveUser => number(resources::effective_user()),
            Computed::Groups => {
                let primary = resources::group();
                let others = resources::supplementary_groups().unwrap_or_default();
                let others = others.into_iter().filter(|&group| group != primary);
                array([primary].into_iter().chain(others).map(number))
            }
            Computed::Hostname => Value::Text(resources::host_name()),
            Computed::Processor => std::env::consts::ARCH.as_bytes().into(),
            Computed::System => system().as_bytes().into(),
            Computed::Machine => machine().as_bytes().into(),
            Computed::Directories => {
                array(crate::shell::builtins::directory_stack(self).into_iter().map(Value::Text))
            }
            Computed::StrongRandom => number(entropy()),
            Computed::SetOptions => self.state.options.names(&Options::SET).as_bytes().into(),
            Computed::ShoptOptions => self.state.options.names(&Options::SHOPT).as_bytes().into(),
            Computed::Bash
            | Computed::BashVersion
            | Computed::BashVersionParts
            | Computed::Posix
                if !self.state.options.has(Options::BASH) =>
            {
                Value::Unset
            }
            Computed::Posix if self.state.options.has(Options::POSIX) => b"y"[..].into(),
            Computed::Posix => Value::Unset,
            Computed::Bash => Value::Text(self.bash_program()),
            Computed::BashVersion => bash_version().as_bytes().into(),
            Computed::BashVersionParts => {
                let parts = BASH_RELEASE.map(String::from).into_iter().chain([machine()]);
                array(parts.map(|part| part.as_bytes().into()))
            }
        }
    }

    /// What starts another bash: the one in `PATH`, or else a path that runs this shell.
    fn bash_program(&self) -> Vec<u8> {
        match self.search(b"bash", None, None) {
            External::Program(path) => path,
            _ => self.path_for(b"bash").unwrap_or(b"bash".into()),
        }
    }

    /// Acts on an assignment. Gives `false` if the variable becomes an ordinary one instead.
    #[cold]
    pub(super) fn absorb(&mut self, slot: Slot, computed: Computed, value: &Value) -> Flow<bool> {
        let number = value.text().and_then(|text| integer(&text)).unwrap_or(0);
        match computed {
            Computed::Random => self.state.random.set(number as u32 | 1 << 31),
            Computed::Seconds => self.state.seconds = number.wrapping_sub(self.elapsed()),
            Computed::SetOptions | Computed::ShoptOptions => {
                return self
                    .discard(format!("{}: readonly variable", show(self.variables.name(slot))));
            }
            Computed::Posix if self.state.options.has(Options::BASH) => {
                self.state.options.set(Options::POSIX, true);
                return Ok(false);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Under bash's rules, the option and `POSIXLY_CORRECT` go together.
    pub fn leave_posix_mode(&mut self) {
        if self.state.options.has(Options::BASH) {
            self.state.options.set(Options::POSIX, false);
            let slot = self.variables.slot(b"POSIXLY_CORRECT");
            let variable = self.variables.get_mut(slot);
            variable.value = Value::Computed(Computed::Posix);
            variable.attributes = Default::default();
        }
    }

    fn elapsed(&self) -> i64 {
        self.run.started.elapsed().as_secs() as i64
    }

    /// A xorshift generator, seeded at its first use in each subshell.
    fn next_random(&self) -> u32 {
        let mut state = self.state.random.get();
        if state == 0 {
            state = entropy() | 1;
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
