//! Why a call brought no reply.

use std::fmt;
use std::time::Duration;

/// A call that brought no reply from the resource.
///
/// Messages end up in object conditions, so identical failures read the same, and none holds a
/// password or token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A bad origin, path or pin. Retrying does not help.
    #[error("{0}")]
    Invalid(String),
    /// Outside the allowed networks, or `may_send` said no. Certainly not sent.
    #[error("{0}")]
    Denied(String),
    /// The resource changed under a write, which had no effect. Read it and decide again.
    #[error("{0}")]
    Conflict(String),
    /// Certainly had no effect. Try again after `retry_after`.
    #[error("{message}")]
    Unreachable { cause: UnreachableReason, message: String, retry_after: Duration },
    /// A write that may have taken effect. Read the state before sending it again.
    #[error("{0}")]
    OutcomeUnknown(String),
}

/// What keeps a BMC from being used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnreachableReason {
    /// No connection, or one that broke.
    Unreachable,
    /// No answer in time.
    Timeout,
    /// The handshake failed or the certificate is not trusted.
    Tls,
    /// The credentials were rejected, or logins are paused.
    Unauthorized,
    /// The account may do nothing but change its own password.
    PasswordChangeRequired,
    /// The BMC asked for time, or too many requests wait for it.
    Busy,
    /// The answer breaks the protocol or a limit.
    BadReply,
}

impl UnreachableReason {
    /// The variant's name, fit for a condition's reason.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unreachable => "Unreachable",
            Self::Timeout => "Timeout",
            Self::Tls => "Tls",
            Self::Unauthorized => "Unauthorized",
            Self::PasswordChangeRequired => "PasswordChangeRequired",
            Self::Busy => "Busy",
            Self::BadReply => "BadReply",
        }
    }

    /// An error with the usual wait: short for what passes by itself, longer for what needs a person.
    pub(crate) fn error(self, message: String) -> Error {
        let seconds = match self {
            Self::Unreachable | Self::Timeout | Self::Busy => 5,
            Self::Tls | Self::Unauthorized | Self::PasswordChangeRequired | Self::BadReply => 60,
        };
        self.error_for(Duration::from_secs(seconds), message)
    }

    pub(crate) fn error_for(self, retry_after: Duration, message: String) -> Error {
        Error::Unreachable { cause: self, message, retry_after }
    }
}

impl fmt::Display for UnreachableReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Error {
    /// The cause, if this is [`Error::Unreachable`].
    pub fn cause(&self) -> Option<UnreachableReason> {
        match self {
            Self::Unreachable { cause, .. } => Some(*cause),
            _ => None,
        }
    }
}

/// An error, and whether the BMC may have acted on the request all the same.
pub(crate) enum Failure {
    NoEffect(Error),
    MaybeActed(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::NoEffect(error)
    }
}

impl Failure {
    /// For reads and logins, which change nothing that the caller cares about.
    pub fn of_read(self) -> Error {
        match self {
            Self::NoEffect(error) | Self::MaybeActed(error) => error,
        }
    }

    pub fn of_write(self) -> Error {
        match self {
            Self::NoEffect(error) => error,
            Self::MaybeActed(error) => Error::OutcomeUnknown(format!("{error}; the write may have taken effect")),
        }
    }
}
