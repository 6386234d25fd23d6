//! Turns a component's bytes into a plugin: compile, choose a generation, link, and read the manifest.

use davit_budget::Budget;
use davit_services::{Digest, one_line};
use wasmtime::{Engine, component::Linker};

use crate::{
    Compiler, Limits, LoadError, Plugin,
    call::Call,
    compiler, cpu,
    generations::{self, GENERATIONS},
    wasi,
};

/// Loads plugins. One sandbox serves the whole process.
pub struct Sandbox {
    engine: Engine,
    /// A linker for each of the [`GENERATIONS`], in their order.
    linkers: Vec<Linker<Call>>,
    compiler: Compiler,
    budget: Budget,
}

impl Sandbox {
    /// Makes a sandbox in which only each plugin's own limits bound the memory.
    pub fn new(compiler: Compiler) -> Result<Self, LoadError> {
        let engine = compiler::engine()?;
        cpu::start_clock(&engine);
        let linkers = GENERATIONS.iter().map(|generation| {
            let mut linker = Linker::new(&engine);
            (generation.add_imports)(&mut linker).expect("an empty linker takes any import");
            linker
        });
        Ok(Self { linkers: linkers.collect(), engine, compiler, budget: Budget::for_limit(usize::MAX) })
    }

    /// Has all calls and compiles stay within this budget.
    pub fn within(self, budget: Budget) -> Self {
        Self { budget, ..self }
    }

    pub async fn load(&self, bytes: &[u8], limits: Limits) -> Result<Plugin, LoadError> {
        let digest = Digest::of(bytes);
        let component = self.compiler.compile(&self.engine, bytes, digest, &self.budget).await?;
        let shape = component.component_type();
        let interfaces = shape.imports(&self.engine).chain(shape.exports(&self.engine)).map(|(name, _)| name);
        let generation = generations::choose(GENERATIONS, interfaces)?;
        let mut linker = self.linkers[generation].clone();
        let linked = wasi::add_to(&mut linker, &component).and_then(|()| linker.instantiate_pre(&component));
        let linked = linked.map_err(|cause| LoadError::Import(one_line(&format!("{cause:#}"))))?;
        let exports = (GENERATIONS[generation].find_exports)(&linked).ok_or(LoadError::Export("manifest"))?;
        Plugin::new(linked, exports, digest, limits, &self.budget).await
    }
}
