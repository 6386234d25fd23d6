//! A DNS server. It knows the protocol, and asks a [`Zone`] about every name.

mod config;
mod forward;
mod memory;
mod responder;
mod server;
mod stream;
mod wire;

pub use config::{Binding, parse};
pub use responder::{Responder, Zone};
pub use server::Server;
