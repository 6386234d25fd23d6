//! The error that a host function returns to a plugin, and a plugin to the host.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The class of an [`Error`]. After any kind but `OutcomeUnknown`, the request has had no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The object or resource does not exist.
    NotFound,
    /// The object exists already, or has changed since it was read.
    Conflict,
    /// The request is wrong and will be refused again.
    Invalid,
    /// The host or the API server does not allow the request at present.
    Denied,
    /// The other side is down or busy, or refuses the login.
    Unreachable,
    /// A write may or may not have happened. Read the current state before repeating it.
    OutcomeUnknown,
}

impl ErrorKind {
    /// Makes an error of this kind, with the kind's name as its reason.
    pub fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, reason: format!("{self:?}"), message: message.into(), retry_after: None }
    }
}

/// A failed request, which a plugin is expected to handle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause as one CamelCase word, which can serve as the reason of a condition.
    pub reason: String,
    pub message: String,
    /// The time to wait before a retry can succeed, if it is known.
    pub retry_after: Option<Duration>,
}

impl Error {
    /// The reason with which the host answers a request that ends the call. The plugin can only say where it made the
    /// request, through `runtime.abort`.
    pub const STOPPED: &str = "Stopped";

    pub fn with_reason(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}
