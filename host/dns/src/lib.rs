//! A DNS server that handles the protocol, and asks a [`Zone`] about every name.

mod cache;
mod config;
mod datagrams;
mod forward;
mod listings;
mod responder;
mod server;
mod stream;
mod wire;
mod zone;

pub use config::{Binding, parse};
pub use responder::Responder;
pub use server::Server;
pub use wire::Transport;
pub use zone::{Validity, Zone, ZoneAnswer};
