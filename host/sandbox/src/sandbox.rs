//! Turns a component's bytes into a plugin: compile it, and read its manifest.

use std::sync::{Arc, OnceLock};

use davit_budget::Budget;
use davit_services::Digest;
use wasmtime::Engine;

use crate::{
    Compiler, Limits, LoadError, Plugin, compiler, cpu,
    placement::{Engines, Placement},
    pool::InstancePool,
    runtime::Runtime,
};

/// Loads plugins. One sandbox serves the whole process.
pub struct Sandbox {
    engine: Engine,
    /// They are made for the first plugin, when the budget is known.
    engines: OnceLock<Arc<Engines>>,
    compiler: Compiler,
    budget: Budget,
}

impl Sandbox {
    /// Makes a sandbox in which only each plugin's own limits bound the memory.
    pub fn new(compiler: Compiler) -> Result<Self, LoadError> {
        Ok(Self {
            engine: compiler::engine()?,
            engines: OnceLock::new(),
            compiler,
            budget: Budget::for_limit(usize::MAX),
        })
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
        let code = self.compiler.compile(&self.engine, bytes, digest, &self.budget).await?;
        let engines = self.engines.get_or_init(|| {
            let pool = InstancePool::new(&self.budget);
            cpu::start_clock(pool.iter().map(|pool| &pool.runtime.engine).chain([&self.engine]));
            Arc::new(Engines { usual: Runtime::new(self.engine.clone()), pool })
        });
        Plugin::new(Placement::new(engines.clone(), code), digest, limits, &self.budget).await
    }
}
