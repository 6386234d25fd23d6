//! An engine that reuses the memory of its instances.
//!
//! Mapping and unmapping a fresh memory is most of the cost of a short call. A pool keeps the pages of every slot that
//! it has ever used, though, so it must not grow to the hundreds of reconciles that wait for BMCs at once. Each plugin
//! therefore gets few slots, and its further calls run outside the pool.

use davit_budget::Budget;
use davit_contract::Manifest;
use tokio::sync::Semaphore;
use wasmtime::{Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::{
    code_file::Code,
    compiler,
    limits::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLES},
    runtime::Runtime,
};

const MAX_SLOTS: usize = 64;
/// How much of a slot is restored by copying. The kernel takes back the rest.
const RESIDENT_BYTES: usize = 512 << 10;
/// The slots' memories keep at most this part of the process's memory limit.
const PART_OF_LIMIT: usize = 48;
const TABLE_ELEMENTS: usize = 1 << 20;
const SLOTS_FOR_DNS: usize = 8;

pub struct InstancePool {
    pub runtime: Runtime,
    pub slots: Semaphore,
}

impl InstancePool {
    /// Returns `None` where the process may not reserve the pool's address space.
    pub fn new(budget: &Budget) -> Option<Self> {
        let slots = (budget.limit() / PART_OF_LIMIT / RESIDENT_BYTES).clamp(1, MAX_SLOTS);
        Some(Self { runtime: Runtime::new(engine(slots as u32)?), slots: Semaphore::new(slots) })
    }
}

/// How many of the plugin's calls may be in the pool at once. DNS questions come in floods, and only they are worth a
/// second copy of code that cannot be mapped.
pub fn slots_for(manifest: &Manifest, code: &Code) -> usize {
    match (&manifest.dns, code) {
        (Some(_), _) => SLOTS_FOR_DNS,
        (None, Code::File(_)) => 1,
        (None, Code::Copied(_)) => 0,
    }
}

fn engine(slots: u32) -> Option<Engine> {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots).total_stacks(slots).total_core_instances(slots * MAX_INSTANCES);
    pool.total_memories(slots * MAX_MEMORIES).total_tables(slots * MAX_TABLES).table_elements(TABLE_ELEMENTS);
    pool.max_unused_warm_slots(slots);
    pool.linear_memory_keep_resident(RESIDENT_BYTES).table_keep_resident(RESIDENT_BYTES).pagemap_scan(Enabled::Auto);
    let engine = Engine::new(compiler::config().ok()?.allocation_strategy(InstanceAllocationStrategy::Pooling(pool)));
    engine.inspect_err(|error| tracing::info!(%error, "instances are not pooled, so calls are slower")).ok()
}

#[cfg(test)]
mod tests {
    use wasmtime::{Instance, Module, Store};

    use super::*;

    /// Exports the memory `m` of 32 pages, which begins with the byte 7.
    const MODULE: &[u8] =
        b"\0asm\x01\0\0\0\x05\x03\x01\x00\x20\x07\x05\x01\x01m\x02\x00\x0b\x07\x01\x00\x41\x00\x0b\x01\x07";

    #[test]
    fn a_reused_memory_has_nothing_of_the_call_before() {
        let engine = engine(1).unwrap();
        let module = Module::from_binary(&engine, MODULE).unwrap();
        let use_once = || {
            let mut store = Store::new(&engine, ());
            let memory = Instance::new(&mut store, &module, &[]).unwrap().get_memory(&mut store, "m").unwrap();
            memory.grow(&mut store, 1).unwrap();
            let bytes = memory.data_mut(&mut store);
            assert!(bytes.len() > 2 * RESIDENT_BYTES && bytes[0] == 7 && bytes[1..].iter().all(|byte| *byte == 0));
            bytes.fill(1);
            bytes.as_ptr()
        };
        assert_eq!(use_once(), use_once());
    }
}
