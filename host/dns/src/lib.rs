//! A DNS server that handles the protocol, and asks a [`Zone`] about every name.

mod cache;
mod config;
mod forward;
mod responder;
mod server;
mod stream;
mod wire;

pub use config::{Binding, parse};
pub use responder::{Responder, Validity, Zone, ZoneAnswer};
pub use server::Server;
pub use wire::Transport;
