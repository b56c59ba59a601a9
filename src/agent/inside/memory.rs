//! Whether the kernel has killed something in the container for want of memory.

/// Of the container's control group, in version 2 and in version 1.
const COUNTERS: [&str; 2] =
    ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"];

pub fn kills() -> Option<u64> {
    let counters = COUNTERS.iter().find_map(|path| std::fs::read_to_string(path).ok())?;
    counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}
