//! Turns a component's bytes into a plugin: compile, choose a generation, link, and read the manifest.

use std::sync::{Arc, OnceLock};

use davit_budget::Budget;
use davit_services::{Digest, one_line};
use tokio::sync::Semaphore;
use wasmtime::{Engine, component::Linker};

use crate::{
    Compiler, Limits, LoadError, Plugin,
    call::Call,
    compiler, cpu,
    generations::{self, GENERATIONS},
    pool, wasi,
};

/// Loads plugins. One sandbox serves the whole process.
pub struct Sandbox {
    usual: Runtime,
    /// It is made when a plugin first suits it.
    pooled: OnceLock<Option<Runtime>>,
    compiler: Compiler,
    budget: Budget,
}

/// An engine, and what it offers to its components.
struct Runtime {
    engine: Engine,
    /// A linker for each of the [`GENERATIONS`], in their order.
    linkers: Vec<Linker<Call>>,
    /// A permit for each call that the engine has room for.
    slots: Arc<Semaphore>,
}

impl Runtime {
    fn new(engine: Engine, slots: usize) -> Self {
        cpu::start_clock(&engine);
        let linkers = GENERATIONS.iter().map(|generation| {
            let mut linker = Linker::new(&engine);
            (generation.add_imports)(&mut linker).expect("an empty linker takes any import");
            linker
        });
        Self { linkers: linkers.collect(), engine, slots: Arc::new(Semaphore::new(slots)) }
    }
}

impl Sandbox {
    /// Makes a sandbox in which only each plugin's own limits bound the memory.
    pub fn new(compiler: Compiler) -> Result<Self, LoadError> {
        let usual = Runtime::new(compiler::engine()?, Semaphore::MAX_PERMITS);
        Ok(Self { usual, pooled: OnceLock::new(), compiler, budget: Budget::for_limit(usize::MAX) })
    }

    /// Has all calls and compiles stay within this budget.
    pub fn within(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    pub async fn load(&self, bytes: &[u8], limits: Limits) -> Result<Plugin, LoadError> {
        self.load_with_digest(bytes, Digest::of(bytes), limits).await
    }

    /// Like [`Self::load`], for bytes whose digest is known. They are not read if their machine code is cached.
    pub async fn load_with_digest(&self, bytes: &[u8], digest: Digest, limits: Limits) -> Result<Plugin, LoadError> {
        let plugin = self.load_into(&self.usual, bytes, digest, limits).await?;
        let make_pool = || Some(Runtime::new(pool::engine()?, pool::CALLS as usize));
        match pool::suits(plugin.manifest()).then(|| self.pooled.get_or_init(make_pool)) {
            // A component whose tables or instances are too large for the pool runs without it.
            Some(Some(pooled)) => Ok(self.load_into(pooled, bytes, digest, limits).await.unwrap_or(plugin)),
            _ => Ok(plugin),
        }
    }

    async fn load_into(
        &self,
        runtime: &Runtime,
        bytes: &[u8],
        digest: Digest,
        limits: Limits,
    ) -> Result<Plugin, LoadError> {
        let Runtime { engine, linkers, slots } = runtime;
        let component = self.compiler.compile(engine, bytes, digest, &self.budget).await?;
        let shape = component.component_type();
        let interfaces = shape.imports(engine).chain(shape.exports(engine)).map(|(name, _)| name);
        let generation = generations::choose(GENERATIONS, interfaces)?;
        let mut linker = linkers[generation].clone();
        let linked = wasi::add_to(&mut linker, &component).and_then(|()| linker.instantiate_pre(&component));
        let linked = linked.map_err(|cause| LoadError::Import(one_line(&format!("{cause:#}"))))?;
        let exports = (GENERATIONS[generation].find_exports)(&linked).ok_or(LoadError::Export("manifest"))?;
        Plugin::new(linked, exports, digest, limits, &self.budget, slots.clone()).await
    }
}
