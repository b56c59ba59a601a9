//! The machine's processes, with their parents.

use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Default)]
#[allow(dead_code, reason = "Linux's back end needs only some of this")]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    /// In the system's own unit. With the pid it names one process for good.
    pub started: u64,
    /// It is on a processor or waits for one, so it may be in the middle of a fork.
    pub is_running: bool,
    /// It only waits for its parent to take its status.
    pub has_ended: bool,
}

/// The roots and all beneath them, each once and after its parent unless it is a root.
pub fn with_descendants(table: &[Process], roots: Vec<&Process>) -> Vec<Process> {
    let root_pids: HashSet<i32> = roots.iter().map(|root| root.pid).collect();
    let mut children = HashMap::<i32, Vec<Process>>::new();
    for process in table.iter().filter(|process| !root_pids.contains(&process.pid)) {
        children.entry(process.parent).or_default().push(*process);
    }
    let mut found: Vec<Process> = roots.into_iter().copied().collect();
    let mut visited = 0;
    while let Some(parent) = found.get(visited) {
        found.extend(children.remove(&parent.pid).unwrap_or_default());
        visited += 1;
    }
    found
}

/// Whether `/proc` is mounted, and shows our own pid namespace.
#[cfg(target_os = "linux")]
pub fn is_available() -> bool {
    static ANSWER: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    *ANSWER.get_or_init(|| {
        std::fs::read_link("/proc/self")
            .is_ok_and(|pid| pid.as_os_str() == std::process::id().to_string().as_str())
    })
}

#[cfg(target_os = "linux")]
pub fn read() -> Vec<Process> {
    let parse = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name in brackets can hold anything; the state is the first field after it.
        let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        let mut fields = after_name.split_whitespace();
        let state = fields.next()?;
        Some(Process {
            pid,
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
            started: fields.nth(16)?.parse().ok()?,
            is_running: state == "R",
            has_ended: state == "Z",
        })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parse).collect()
}

#[cfg(target_os = "macos")]
pub fn is_available() -> bool {
    true
}

/// Those that have ended, and those of other users, are left out.
#[cfg(target_os = "macos")]
pub fn read() -> Vec<Process> {
    // SAFETY: with no buffer the call only counts.
    let count = unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) };
    let mut pids = vec![0i32; count.max(0) as usize + 64];
    // SAFETY: the call writes at most as many bytes as it is told.
    let count =
        unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32) };
    pids.truncate(count.max(0) as usize);
    let describe = |pid: i32| {
        let size = size_of::<libc::proc_bsdinfo>() as i32;
        // SAFETY: all zeros is a valid record, and the call writes at most `size` bytes.
        let info = unsafe {
            let mut info: libc::proc_bsdinfo = std::mem::zeroed();
            let into = (&raw mut info).cast();
            (libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, into, size) == size).then_some(info)
        }?;
        Some(Process {
            pid,
            parent: info.pbi_ppid as i32,
            group: info.pbi_pgid as i32,
            started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
            is_running: info.pbi_status != libc::SSTOP,
            has_ended: info.pbi_status == libc::SZOMB,
        })
    };
    pids.into_iter().filter_map(describe).collect()
}
