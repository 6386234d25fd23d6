//! The limits of a plugin, and the meter for all of them but CPU time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use davit_services::Fault;

pub const MAX_COMPONENT_BYTES: usize = 64 << 20;
/// The host's memory for one slot of a WebAssembly table.
const TABLE_SLOT_BYTES: usize = size_of::<usize>();

/// A plugin's limits. All but `total_memory` apply to each call alone.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The call's CPU time, which the meter in `cpu.rs` enforces. It is what stops a plugin that loops.
    pub cpu: Duration,
    /// The call's wall time. It is checked between requests, so a request that was sent is never abandoned.
    pub deadline: Duration,
    pub memory: usize,
    /// The memory of all the plugin's concurrent calls together.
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

/// Counts something that a call may do only a limited number of times.
pub struct Quota {
    what: &'static str,
    limit: u32,
    used: u32,
}

impl Quota {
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
    host_calls: Quota,
    pub writes: Quota,
    pub log_lines: Quota,
    pub open_bmcs: Quota,
}

impl Meter {
    pub fn new(limits: Limits, plugin_memory: Arc<AtomicUsize>) -> Self {
        Self {
            limits,
            started: Instant::now(),
            memory: 0,
            plugin_memory,
            host_calls: Quota::new("host calls", limits.host_calls),
            writes: Quota::new("writes", limits.writes),
            log_lines: Quota::new("log entries", limits.log_lines),
            open_bmcs: Quota::new("BMC connections", limits.open_bmcs),
        }
    }

    pub fn host_call(&mut self) -> Result<(), Fault> {
        if self.started.elapsed() > self.limits.deadline {
            return Err(Fault::Deadline(self.limits.deadline));
        }
        self.host_calls.spend()
    }

    /// Fails if this many more bytes would exceed the call's memory. The host asks before it copies a large reply.
    pub fn check_room_for(&self, bytes: usize) -> Result<(), Fault> {
        if self.memory.saturating_add(bytes) > self.limits.memory {
            Err(Fault::Memory(self.limits.memory))
        } else {
            Ok(())
        }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.check_room_for(bytes)?;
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

    /// Each memory reserves gigabytes of address space, however little it holds.
    fn memories(&self) -> usize {
        2
    }
}
