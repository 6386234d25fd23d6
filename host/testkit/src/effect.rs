use davit_contract::{Method, Write};
use serde_json::Value;

/// A write that a plugin asked for and the gate let through.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Cluster(Write),
    Redfish { origin: String, method: Method, path: String, body: Value },
}

/// What can go wrong with an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// The plugin is stopped, and the effect does not happen.
    CrashBefore,
    /// The effect happens, and the plugin is stopped.
    CrashAfter,
    /// The effect happens, and the plugin is told that the outcome is unknown.
    ReplyLost,
    /// The effect does not happen, and the plugin is told that the outcome is unknown.
    RequestLost,
    Denied,
}

impl Mishap {
    pub const ALL: [Self; 5] = [Self::CrashBefore, Self::CrashAfter, Self::ReplyLost, Self::RequestLost, Self::Denied];
}
