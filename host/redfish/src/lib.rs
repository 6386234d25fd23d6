//! The Redfish transport: sessions, budgets, retries, caching and polling.
//!
//! A [`Transport`] serves a whole fleet. [`Transport::open`] gives a [`Bmc`], a cheap handle on
//! state at two levels:
//!
//! - A *device* is one origin. It holds what protects the BMC, whoever calls: the request budget,
//!   the login budget, and whether it answers at all.
//! - A *client* is a device as seen with one set of credentials and one pin. It holds what must
//!   not reach any other caller: the session, connections, cached replies and polls.
//!
//! A request passes down through `read` or `write`, `session`, `exchange` and `connection`.

mod answer;
mod bmc;
mod cache;
mod client;
mod config;
mod connection;
mod device;
mod error;
mod exchange;
mod link;
mod lockout;
mod members;
mod networks;
mod poll;
mod pool;
mod read;
mod redact;
mod service;
mod session;
mod target;
mod tls;
mod transport;
mod write;

pub use bmc::{Bmc, Method, Reply, Write};
pub use config::{Config, ConfigError};
pub use error::{Error, UnreachableReason};
pub use link::Link;
pub use networks::Networks;
pub use poll::Subscription;
pub use target::{Credentials, Target};
pub use transport::Transport;
