//! Runs compiled plugins in wasmtime with no cluster and no network.
//!
//! A [`Rig`] has the operator's own sandbox, gate, caches, triggers and queue. Behind them are an
//! API server in memory, the simulator's BMCs without their sockets, and a clock that moves only
//! when told to. Its methods panic on misuse, which fails the test.

mod admission;
mod bmcs;
mod effect;
mod fixtures;
mod garbage;
mod load;
mod matching;
mod observer;
mod policies;
mod registries;
mod replies;
mod rig;
mod services;
mod state;

pub use bmcs::Bmcs;
pub use davit_apiserver::Api;
pub use davit_contract::Propagation;
pub use davit_services::{Fault, HttpResponse, OperandVersion, Outcome};
pub use davit_sim::{self as sim, BmcConfig};
pub use davit_trace::{Comparison, Trace};
pub use effect::{Effect, LogLine, Mishap};
pub use load::{build_plugin, check_definitions, compile_cache, load, replay, sandbox, try_load};
pub use matching::has;
pub use observer::{Author, Observer, Step};
pub use policies::Held;
pub use replies::Canned;
pub use rig::Rig;
