//! What the test suites and the demo share.

mod api;
pub mod firmware;
pub mod fixtures;
mod lab;
pub mod objects;
mod operator;
mod stage;

pub use api::{Api, eventually};
pub use lab::Lab;
pub use operator::Operator;
pub use stage::{Stage, commands_to, copy_plugin};
