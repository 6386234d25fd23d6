//! The Redfish transport: sessions, budgets, retries, caching and polling.
//!
//! A write passes these layers from top to bottom. A layer imports only those below it.
//!
//! 1. `transport` builds the layers for each BMC, and drops them when nobody uses them.
//! 2. `bmc` is the caller's handle, [`Bmc`].
//! 3. `write` adds the ETag and invalidates the cache. A read passes `read` here, which `members` and `poll` build on.
//! 4. `session` logs in where `service_root` says, adds the token, and redacts the response.
//! 5. `http_client` follows redirects, retries what is safe, and asks the caller's permission just before sending.
//! 6. `device` limits concurrent requests and failed logins, and fails calls at once while the BMC is silent.
//! 7. `connection` checks the address, connects, sends the request once, and has `body` read the reply.
//!
//! A *device* is one origin, and its limits are shared by all callers. A *client* is a device used with one set of
//! credentials and one way of TLS. Each client has its own session, connections, cached replies and polls.
//!
//! The other modules hold the values and data structures that the layers use, and import no layer above `connection`.

mod bmc;
mod body;
mod cache;
mod config;
mod connection;
mod device;
mod error;
mod field_lists;
mod http_client;
mod legacy_tls;
mod lockout;
mod lru;
mod members;
mod networks;
mod poll;
mod pool;
mod read;
mod redact;
mod repair;
mod request;
mod response;
mod service_root;
mod session;
mod ssh;
mod target;
mod tasks;
mod tls;
mod transport;
mod upload;
mod write;

pub use bmc::Bmc;
pub use config::Config;
pub use error::{ConfigError, Error, UnreachableReason};
pub use networks::Networks;
pub use poll::Subscription;
pub use request::{Method, Write};
pub use response::Reply;
pub use ssh::{Command, Ran};
pub use target::{Credentials, Target};
pub use tls::system_authorities;
pub use transport::Transport;
pub use upload::Upload;
