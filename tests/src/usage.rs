//! Reads the CPU time and memory of a process and its children from `/proc`.

use std::fs;

const TICKS_PER_SECOND: f64 = 100.0;

/// Returns the CPU time of a process, including that of its children that have exited.
pub fn cpu_seconds(process: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let fields = stat.rsplit(") ").next().unwrap().split(' ');
    fields.skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

/// Returns a process's memory, or zero once it has exited. `field` is `VmRSS` for the current size, `VmHWM` for the
/// peak.
pub fn memory_mib(process: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kib.unwrap_or_default() / 1024.0
}

/// Sums the peak memory of the running children. Call it often, because a child that has exited is not counted.
pub fn children_mib(process: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    children.split_whitespace().map(|child| memory_mib(child.parse().unwrap(), "VmHWM")).sum()
}
