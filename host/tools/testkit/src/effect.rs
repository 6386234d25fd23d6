//! The effects and log lines of plugins as a test sees them, and the mishaps that it can cause.

use std::fmt;

use davit_contract::{Method, ObjectRef, Write};
use serde_json::Value;

/// A write that a plugin asked for and the gate let through.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Cluster(Write),
    Redfish {
        origin: String,
        method: Method,
        path: String,
        body: Value,
    },
    /// A body that is not JSON is a string.
    Http {
        method: Method,
        url: String,
        body: Value,
    },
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogLine {
    pub object: Option<ObjectRef>,
    pub message: String,
    pub source: Option<String>,
}

impl fmt::Display for LogLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.object.iter().try_for_each(|object| write!(f, "{object}: "))?;
        f.write_str(&self.message)?;
        self.source.iter().try_for_each(|source| write!(f, " (at {source})"))
    }
}
