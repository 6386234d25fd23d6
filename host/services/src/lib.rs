//! The two traits between the host and a plugin, with types that belong to the host.
//!
//! [`HostServices`] is what a plugin imports, and [`PluginExports`] is what it exports. Neither depends on wasmtime,
//! on Kubernetes or on a generation of the WIT, so the gate, the traces and the testkit need not either.

mod backend;
mod digest;
mod exports;
mod fault;
mod imports;
mod text;

pub use backend::{Backend, SendCheck, Sending};
pub use digest::Digest;
pub use exports::{Cause, HttpRequest, HttpResponse, InformerEvent, Outcome, PluginExports};
pub use fault::{Failure, Fault, MAX_MESSAGE_BYTES, ServiceResult};
pub use imports::{BmcHandle, Fetched, HostServices, Level, OperandVersion, Ran, RedfishWrite, Reply};
pub use text::one_line;
