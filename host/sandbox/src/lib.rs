//! Compiles, links, limits and calls plugin components.
//!
//! This crate holds bindings only. What a plugin's requests mean is up to a [`World`].

mod bindings;
mod compiler;
mod cpu;
mod fault;
mod imports;
mod limits;
mod plugin;
mod wasi;
mod world;

pub use bindings::{
    Cause, Deletion, Fetched, HttpRequest, HttpResponse, InformerEvent, Level, OperandVersion, Reply, Update,
};
pub use compiler::{Compiler, Digest, MAX_COMPONENT_BYTES, compile_stdin_to_stdout};
pub use fault::{Fault, LoadError};
pub use limits::{Limits, one_line};
pub use plugin::{Outcome, Plugin, Sandbox};
pub use world::{Answer, Failure, RedfishWrite, World};
