//! Fixtures, test environments and checks that the test suites and the demo share.

mod accounts;
mod api;
pub mod chart;
pub mod delivery;
pub mod dns;
pub mod endurance;
pub mod firmware;
pub mod fixtures;
pub mod images;
pub mod invariants;
mod lab;
pub mod languages;
pub mod link;
pub mod objects;
pub mod openshift;
mod operator;
pub mod policies;
pub mod relay;
pub mod released;
pub mod soak;
pub mod ssh_server;
mod stage;
pub mod tampered;
pub mod upgrade;
pub mod usage;
pub mod volumes;

pub use api::{Api, eventually, eventually_within};
pub use lab::{Backup, Lab, PRUNED, Variant};
pub use operator::{Operator, precompile, run};
pub use stage::{Stage, commands_to, copy_plugin, with_quirks};
