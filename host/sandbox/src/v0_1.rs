//! The adapter for `davit:operator@0.1.x`. No type that is generated from that WIT leaves this module.

mod bindings;
mod exports;
mod imports;

use wasmtime::component::HasSelf;

use crate::adapter::Generation;

pub const GENERATION: Generation = Generation {
    versions: "0.1.x",
    add_imports: |linker| bindings::Plugin::add_to_linker::<_, HasSelf<_>>(linker, |call| call),
    find_exports: |linked| Some(Box::new(exports::Exports::find(linked)?)),
};
