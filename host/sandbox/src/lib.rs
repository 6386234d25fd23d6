//! Compiles, links, limits and calls plugin components in wasmtime.
//!
//! The sandbox decides nothing about a plugin's requests. It meters them, and passes them to the
//! [`HostServices`](davit_services::HostServices) that the caller supplies.

mod adapter;
mod call;
mod clock;
mod code_file;
mod compiler;
mod cpu;
pub mod disk_cache;
mod error;
mod generations;
mod limits;
mod placement;
mod plugin;
mod pool;
mod runtime;
mod sandbox;
mod v0_1;
mod wasi;

pub use compiler::{Compiler, compile_stdin_to_stdout};
// Tests that use the testkit meet these types in its signatures, and import them from here.
pub use davit_services::{Cause, Digest, Fault, HttpResponse, OperandVersion, Outcome};
pub use error::LoadError;
pub use limits::{Limits, MAX_COMPONENT_BYTES};
pub use plugin::Plugin;
pub use sandbox::Sandbox;
