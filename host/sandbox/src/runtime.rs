//! An engine, and the imports that it offers to components.

use std::{ops::Deref, sync::Arc};

use davit_services::one_line;
use wasmtime::{
    Engine,
    component::{InstancePre, Linker},
};

use crate::{
    LoadError,
    adapter::ExportAdapter,
    call::Call,
    code_file::Code,
    compiler::compiler_error,
    generations::{self, GENERATIONS},
    wasi,
};

pub struct Runtime {
    pub engine: Engine,
    /// A linker for each of the [`GENERATIONS`], in their order.
    linkers: Vec<Linker<Call>>,
}

/// A component that is ready to be instantiated in one engine.
pub struct Linked {
    pub component: InstancePre<Call>,
    pub exports: Exports,
}

#[derive(Clone)]
pub struct Exports(Arc<dyn ExportAdapter>);

impl Deref for Exports {
    type Target = dyn ExportAdapter;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl Runtime {
    pub fn new(engine: Engine) -> Self {
        let linkers = GENERATIONS.iter().map(|generation| {
            let mut linker = Linker::new(&engine);
            (generation.add_imports)(&mut linker).expect("an empty linker takes any import");
            linker
        });
        Self { linkers: linkers.collect(), engine }
    }

    /// Chooses the component's generation of the WIT, and links it.
    pub fn link(&self, code: &Code) -> Result<Linked, LoadError> {
        let Self { engine, linkers } = self;
        let component = code.component(engine).map_err(compiler_error)?;
        let shape = component.component_type();
        let interfaces = shape.imports(engine).chain(shape.exports(engine)).map(|(name, _)| name);
        let generation = generations::choose(GENERATIONS, interfaces)?;
        let mut linker = linkers[generation].clone();
        let linked = wasi::add_to(&mut linker, &component).and_then(|()| linker.instantiate_pre(&component));
        let component = linked.map_err(|cause| LoadError::Import(one_line(&format!("{cause:#}"))))?;
        let exports = (GENERATIONS[generation].find_exports)(&component).ok_or(LoadError::Export("manifest"))?;
        Ok(Linked { component, exports: Exports(exports.into()) })
    }
}
