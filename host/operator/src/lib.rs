//! The operator: it builds the controller runtime, the plugin lifecycle and the servers, and starts them.
//!
//! `cli` turns the flags of `davit run` into a `Config`, and `operator` runs that. The binary of this crate,
//! `davit-operator`, has nothing else, and is what the pod runs.

pub mod cli;
mod config;
mod operator;
