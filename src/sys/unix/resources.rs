//! Who this process is, what it may use, and what it has used.

use crate::sys::process::{Resource, Rlimit};
use rustix::process::{self, Pid};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// User and system time: of the process itself, then of the children that it has waited for.
pub fn processor_times() -> [(Duration, Duration); 2] {
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|whose| {
        // SAFETY: the structure is plain numbers, and the kernel only fills it in.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage
        };
        (duration(usage.ru_utime), duration(usage.ru_stime))
    })
}

/// The limit on open files that we were started with, once we have raised it.
static OPEN_FILES_AT_START: OnceLock<Rlimit> = OnceLock::new();
static OPEN_FILES_RESTORED: AtomicBool = AtomicBool::new(false);

/// What a child would inherit.
pub fn limit(resource: Resource) -> Rlimit {
    let kept = open_files_at_start().filter(|_| resource == Resource::Nofile);
    kept.unwrap_or_else(|| own_limit(resource))
}

pub(in crate::sys) fn open_files_at_start() -> Option<Rlimit> {
    OPEN_FILES_AT_START.get().copied().filter(|_| !OPEN_FILES_RESTORED.load(Ordering::Relaxed))
}

/// For a copy of the process, which starts with the limit that a program would.
pub(super) fn restore_open_files() {
    let _ = open_files_at_start().map(|limit| set_limit(Resource::Nofile, limit));
    OPEN_FILES_RESTORED.store(true, Ordering::Relaxed);
}

/// How many files may be open, after raising the limit if that is below `wanted`. Children get the
/// old limit back, and a library's caller keeps its own.
pub fn allow_open_files(wanted: usize) -> usize {
    let count = |limit: Option<u64>| limit.map_or(usize::MAX, |limit| limit as usize);
    let old = own_limit(Resource::Nofile);
    let raised = count(old.maximum).min(wanted);
    if raised <= count(old.current) || !crate::sys::owns_process() {
        return count(old.current);
    }
    OPEN_FILES_AT_START.get_or_init(|| old);
    let new = Rlimit { current: Some(raised as u64), ..old };
    set_limit(Resource::Nofile, new).map_or(count(old.current), |()| raised)
}

/// Only for code that owns the process.
pub fn set_limit(resource: Resource, limit: Rlimit) -> io::Result<()> {
    let limit = process::Rlimit { current: limit.current, maximum: limit.maximum };
    Ok(process::setrlimit(native(resource), limit)?)
}

fn own_limit(resource: Resource) -> Rlimit {
    let process::Rlimit { current, maximum } = process::getrlimit(native(resource));
    Rlimit { current, maximum }
}

pub(in crate::sys) fn native(resource: Resource) -> process::Resource {
    match resource {
        // macOS has one limit under both names.
        #[cfg(target_os = "macos")]
        Resource::Rss => process::Resource::As,
        #[cfg(not(target_os = "macos"))]
        Resource::Rss => process::Resource::Rss,
        Resource::As => process::Resource::As,
        Resource::Core => process::Resource::Core,
        Resource::Cpu => process::Resource::Cpu,
        Resource::Data => process::Resource::Data,
        Resource::Fsize => process::Resource::Fsize,
        Resource::Memlock => process::Resource::Memlock,
        Resource::Nofile => process::Resource::Nofile,
        Resource::Nproc => process::Resource::Nproc,
        Resource::Stack => process::Resource::Stack,
    }
}

pub fn user() -> u32 {
    process::getuid().as_raw()
}

pub fn effective_user() -> u32 {
    process::geteuid().as_raw()
}

pub fn effective_group() -> u32 {
    process::getegid().as_raw()
}

/// Zero if the parent lies outside our pid namespace.
pub fn parent() -> i32 {
    Pid::as_raw(process::getppid())
}

pub fn host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().into()
}

pub fn group() -> u32 {
    process::getgid().as_raw()
}

pub fn supplementary_groups() -> io::Result<Vec<u32>> {
    Ok(process::getgroups()?.iter().map(|group| group.as_raw()).collect())
}

pub fn is_root() -> bool {
    effective_user() == 0
}

/// The text of `/etc/passwd` or `/etc/group`.
pub fn accounts(file: &str) -> Vec<u8> {
    // The superuser is there even where the file is not.
    let root = if file == "/etc/passwd" { "root:x:0:0:root:/:/bin/sh" } else { "root:x:0:" };
    std::fs::read(file).unwrap_or_else(|_| root.into())
}
