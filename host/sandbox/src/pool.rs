//! An engine that reuses the memory of its instances, for the plugins whose calls never wait.
//!
//! Mapping and unmapping a fresh memory is most of the cost of a short call. A pool keeps the pages of every slot that
//! it has ever used, though, so it would keep the peak of the hundreds of reconciles that wait for BMCs at once.

use davit_contract::Manifest;
use wasmtime::{Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::{
    compiler,
    limits::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLES},
};

/// The most calls at once. They only compute, so more would not be faster.
pub const CALLS: u32 = 16;
/// How much of a slot is restored by copying. The kernel takes back the rest.
const RESIDENT_BYTES: usize = 1 << 20;

/// Whether the plugin only answers DNS questions, for which it can read nothing but caches.
pub fn suits(manifest: &Manifest) -> bool {
    let Manifest { controllers, informers, listeners, dns, .. } = manifest;
    dns.is_some() && controllers.is_empty() && informers.is_empty() && listeners.is_empty()
}

/// Returns `None` where the process may not reserve the pool's address space.
pub fn engine() -> Option<Engine> {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(CALLS).total_stacks(CALLS).total_core_instances(CALLS * MAX_INSTANCES);
    pool.total_memories(CALLS * MAX_MEMORIES).total_tables(CALLS * MAX_TABLES);
    pool.linear_memory_keep_resident(RESIDENT_BYTES).table_keep_resident(RESIDENT_BYTES).pagemap_scan(Enabled::Auto);
    let engine = Engine::new(compiler::config().ok()?.allocation_strategy(InstanceAllocationStrategy::Pooling(pool)));
    engine.inspect_err(|error| tracing::info!(%error, "instances are not pooled, so DNS calls are slower")).ok()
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
        let engine = engine().unwrap();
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
