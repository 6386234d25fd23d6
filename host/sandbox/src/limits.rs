//! The limits of a plugin, and the meter for all of them but CPU time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use davit_budget::{Charge, footprint};
use davit_services::Fault;

pub const MAX_COMPONENT_BYTES: usize = 64 << 20;
pub const MAX_INSTANCES: u32 = 64;
pub const MAX_TABLES: u32 = 16;
/// Each memory reserves gigabytes of address space, however little it holds.
pub const MAX_MEMORIES: u32 = 2;
/// The host's memory for one slot of a WebAssembly table.
const TABLE_SLOT_BYTES: usize = size_of::<usize>();
/// What a call is charged for its stack, which wasmtime limits to this.
pub const STACK_BYTES: usize = 512 << 10;
/// The most that is kept in order to trace one call.
const MAX_RECORDED_BYTES: usize = 4 << 20;
/// How many parsed copies of a document there can be at once: the request, its record, and what a Policy sees.
const DOCUMENT_COPIES: usize = 3;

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
    /// What the call costs the process's budget. It only grows, and it starts with enough for most calls.
    charge: Charge,
    /// The host's memory for the call's trace, and for the largest document that the plugin has handed over.
    recorded: usize,
    largest_document: usize,
    host_calls: Quota,
    pub writes: Quota,
    pub log_lines: Quota,
    pub open_bmcs: Quota,
}

impl Meter {
    pub fn new(limits: Limits, plugin_memory: Arc<AtomicUsize>, charge: Charge) -> Self {
        Self {
            limits,
            started: Instant::now(),
            memory: 0,
            plugin_memory,
            charge,
            recorded: 0,
            largest_document: 0,
            host_calls: Quota::new("host calls", limits.host_calls),
            writes: Quota::new("writes", limits.writes),
            log_lines: Quota::new("log entries", limits.log_lines),
            open_bmcs: Quota::new("BMC connections", limits.open_bmcs),
        }
    }

    pub fn extend_deadline(&mut self, span: Duration) {
        self.started += span;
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

    /// The bytes of the instance's memories and tables.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// Charges a document that the plugin has handed to the host, before the host parses it.
    pub fn charge_document(&mut self, json: &[u8]) -> Result<(), Fault> {
        let parsed = footprint(json);
        self.largest_document = self.largest_document.max(parsed * DOCUMENT_COPIES);
        self.charge_record(parsed)
    }

    /// Charges something that stays in the call's trace.
    pub fn charge_record(&mut self, bytes: usize) -> Result<(), Fault> {
        self.recorded = (self.recorded + bytes).min(MAX_RECORDED_BYTES);
        self.charge_budget()
    }

    fn charge_budget(&mut self) -> Result<(), Fault> {
        let needed = STACK_BYTES + self.memory + self.recorded + self.largest_document;
        let Some(missing) = needed.checked_sub(self.charge.bytes()) else { return Ok(()) };
        self.charge.grow(missing).map_err(|exhausted| Fault::TotalMemory(exhausted.share))
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.check_room_for(bytes)?;
        self.memory += bytes;
        if self.plugin_memory.fetch_add(bytes, Relaxed) + bytes > self.limits.total_memory {
            return Err(Fault::TotalMemory(self.limits.total_memory).into());
        }
        self.charge_budget()?;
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
        MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}
