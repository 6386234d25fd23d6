use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::Fault;

/// The most that a plugin can hand to the host at once.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
const MAX_LINE_CHARS: usize = 2000;
/// What a table slot costs the host.
const TABLE_SLOT_BYTES: usize = size_of::<usize>();

/// All but `total_memory` apply to one call.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub cpu: Duration,
    /// Checked between requests, so a request that was sent is never abandoned.
    pub deadline: Duration,
    pub memory: usize,
    /// Shared by the concurrent calls of one plugin.
    pub total_memory: usize,
    pub host_calls: u32,
    pub writes: u32,
    pub log_lines: u32,
    pub open_bmcs: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cpu: Duration::from_secs(2),
            deadline: Duration::from_secs(300),
            memory: 64 << 20,
            total_memory: 512 << 20,
            host_calls: 10_000,
            writes: 1000,
            log_lines: 100,
            open_bmcs: 16,
        }
    }
}

/// Something that a call may do only so often.
pub struct Allowance {
    what: &'static str,
    limit: u32,
    used: u32,
}

impl Allowance {
    fn new(what: &'static str, limit: u32) -> Self {
        Self { what, limit, used: 0 }
    }

    pub fn spend(&mut self) -> Result<(), Fault> {
        self.used += 1;
        if self.used <= self.limit { Ok(()) } else { Err(Fault::TooMany { what: self.what, limit: self.limit }) }
    }
}

/// What one call has used so far.
pub struct Meter {
    limits: Limits,
    started: Instant,
    memory: usize,
    plugin_memory: Arc<AtomicUsize>,
    host_calls: Allowance,
    pub writes: Allowance,
    pub log_lines: Allowance,
    pub open_bmcs: Allowance,
}

impl Meter {
    pub fn new(limits: Limits, plugin_memory: Arc<AtomicUsize>) -> Self {
        Self {
            limits,
            started: Instant::now(),
            memory: 0,
            plugin_memory,
            host_calls: Allowance::new("host calls", limits.host_calls),
            writes: Allowance::new("writes", limits.writes),
            log_lines: Allowance::new("log entries", limits.log_lines),
            open_bmcs: Allowance::new("BMC connections", limits.open_bmcs),
        }
    }

    pub fn host_call(&mut self) -> Result<(), Fault> {
        if self.started.elapsed() > self.limits.deadline {
            return Err(Fault::Deadline(self.limits.deadline));
        }
        self.host_calls.spend()
    }

    /// Refuses a reply that could never fit, before the host copies it.
    pub fn reply_of(&self, bytes: usize) -> Result<(), Fault> {
        if self.memory.saturating_add(bytes) > self.limits.memory {
            Err(Fault::Memory(self.limits.memory))
        } else {
            Ok(())
        }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.reply_of(bytes)?;
        self.memory += bytes;
        if self.plugin_memory.fetch_add(bytes, Relaxed) + bytes > self.limits.total_memory {
            return Err(Fault::TotalMemory(self.limits.total_memory).into());
        }
        Ok(true)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.plugin_memory.fetch_sub(self.memory, Relaxed);
    }
}

impl wasmtime::ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(TABLE_SLOT_BYTES))
    }

    fn instances(&self) -> usize {
        64
    }

    fn tables(&self) -> usize {
        16
    }

    /// Each reserves gigabytes of address space, however little it holds.
    fn memories(&self) -> usize {
        2
    }
}

/// Makes a plugin's text safe for a log: bounded, and unable to forge a line or drive a terminal.
pub fn one_line(text: &str) -> String {
    text.chars().take(MAX_LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
