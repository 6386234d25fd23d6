use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The contract's `error-kind`, documented there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    NotFound,
    Conflict,
    Invalid,
    Denied,
    Unreachable,
    OutcomeUnknown,
}

impl ErrorKind {
    /// An error whose reason is the name of its kind.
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
    /// One CamelCase word, fit for the reason of a condition.
    pub reason: String,
    pub message: String,
    pub retry_after: Option<Duration>,
}

impl Error {
    pub fn with_reason(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    pub fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}
