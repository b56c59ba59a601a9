//! The size of the machine, as far as this process may use it.

pub use super::backend::cores;
use crate::sys::machine::Names;

/// All the processors, whether or not we may run on them.
pub fn installed_cores() -> usize {
    let list = std::fs::read_to_string("/sys/devices/system/cpu/present").unwrap_or_default();
    let last = list.trim().rsplit([',', '-']).next().and_then(|last| last.parse::<usize>().ok());
    last.map_or_else(cores, |last| last + 1)
}

/// The processors that are switched on, whether or not we may run on them.
pub fn online_cores() -> usize {
    let list = std::fs::read_to_string("/sys/devices/system/cpu/online").unwrap_or_default();
    let count = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        (last.parse::<usize>().ok()? + 1).checked_sub(first.parse().ok()?)
    };
    list.trim().split(',').map(count).sum::<Option<usize>>().unwrap_or_else(cores)
}

pub fn page_size() -> usize {
    rustix::param::page_size()
}

/// The physical memory, in bytes.
pub fn memory() -> u64 {
    // SAFETY: takes no pointer.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    pages.max(0) as u64 * page_size() as u64
}

pub fn names() -> Names {
    let names = rustix::system::uname();
    Names {
        system: names.sysname().to_bytes().into(),
        host: names.nodename().to_bytes().into(),
        release: names.release().to_bytes().into(),
        version: names.version().to_bytes().into(),
        machine: names.machine().to_bytes().into(),
    }
}
