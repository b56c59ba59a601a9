//! Who this process is, what it may use, and what it has used.

use super::errno::lacks;
use crate::sys::process::{Resource, Rlimit};
use std::io;
use std::time::Duration;
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

/// Windows has no numbers for users and groups, so the user and every file have this one.
pub(super) const USER: u32 = 1000;

/// User and system time: of the process itself, then of its children, for whom none is kept.
pub fn processor_times() -> [(Duration, Duration); 2] {
    let [mut start, mut end, mut system, mut user] = [FILETIME::default(); 4];
    // SAFETY: the call writes four times.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut start, &mut end, &mut system, &mut user) };
    let duration = |time: FILETIME| {
        Duration::from_nanos(
            100 * (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)),
        )
    };
    [(duration(user), duration(system)), Default::default()]
}

pub fn limit(_: Resource) -> Rlimit {
    Rlimit { current: None, maximum: None }
}

pub fn set_limit(_: Resource, _: Rlimit) -> io::Result<()> {
    Err(lacks("resource limits"))
}

pub(in crate::sys) fn open_files_at_start() -> Option<Rlimit> {
    None
}

/// How many files may be open.
pub fn allow_open_files(_: usize) -> usize {
    usize::MAX
}

pub fn user() -> u32 {
    USER
}

pub use {user as effective_group, user as effective_user, user as group};

pub fn supplementary_groups() -> io::Result<Vec<u32>> {
    Ok(Vec::new())
}

pub fn is_root() -> bool {
    false
}

/// A process is not told its parent.
pub fn parent() -> i32 {
    0
}

pub fn host_name() -> Vec<u8> {
    std::env::var("COMPUTERNAME").unwrap_or_default().into()
}

/// What `/etc/passwd` and `/etc/group` would hold.
pub fn accounts(_file: &str) -> Vec<u8> {
    format!("{}:x:{USER}:{USER}", std::env::var("USERNAME").unwrap_or_default()).into()
}
