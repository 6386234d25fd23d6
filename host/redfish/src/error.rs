//! The transport's errors.

use std::fmt;
use std::time::Duration;

use davit_address::LinkError;

/// A setting that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{0:?} is not a network such as 10.0.0.0/8")]
    Network(String),
    #[error("the BMC certificate authorities are unusable: {0}")]
    Authorities(String),
    #[error("{0} must not be zero")]
    Zero(&'static str),
}

/// Why a call brought no reply from the resource.
///
/// Messages end up in object conditions, so identical failures read the same, and none contains a
/// password or token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The path or pin is malformed. Retrying does not help.
    #[error("{0}")]
    Invalid(String),
    /// The address is outside the allowed networks, or `may_send` returned false. The request was not sent.
    #[error("{0}")]
    Denied(String),
    /// The resource changed under a write, which had no effect. Read it and decide again.
    #[error("{0}")]
    Conflict(String),
    /// The BMC cannot be used at present, and the request had no effect. Try again after `retry_after`.
    #[error("{message}")]
    Unreachable { cause: UnreachableReason, message: String, retry_after: Duration },
    /// The write may have taken effect. Read the state before sending it again.
    #[error("{0}")]
    OutcomeUnknown(String),
}

/// Why a BMC cannot be used at present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnreachableReason {
    /// The connection could not be made, or it broke.
    Unreachable,
    /// The BMC did not respond in time.
    Timeout,
    /// The handshake failed or the certificate is not trusted.
    Tls,
    /// The credentials were rejected, or logins are paused.
    Unauthorized,
    /// The account may do nothing but change its own password.
    PasswordChangeRequired,
    /// The BMC asked to be tried later, or too many requests are queued for it.
    Busy,
    /// The response breaks the protocol or a limit.
    BadReply,
    /// Parsing the response would take more memory than any may.
    TooManyValues,
    /// The BMC's share of the memory budget has no room for the response at present.
    NoMemory,
}

impl UnreachableReason {
    /// Returns the variant's name, for use as a condition's reason.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unreachable => "Unreachable",
            Self::Timeout => "Timeout",
            Self::Tls => "Tls",
            Self::Unauthorized => "Unauthorized",
            Self::PasswordChangeRequired => "PasswordChangeRequired",
            Self::Busy => "Busy",
            Self::BadReply => "BadReply",
            Self::TooManyValues => "TooManyValues",
            Self::NoMemory => "NoMemory",
        }
    }

    /// Builds an error with the default retry delay, which is longer for faults that need a person to fix them.
    pub(crate) fn error(self, message: String) -> Error {
        let seconds = match self {
            Self::Unreachable | Self::Timeout | Self::Busy | Self::NoMemory => 5,
            Self::Tls | Self::Unauthorized | Self::PasswordChangeRequired | Self::BadReply | Self::TooManyValues => 60,
        };
        self.error_with_delay(Duration::from_secs(seconds), message)
    }

    pub(crate) fn error_with_delay(self, retry_after: Duration, message: String) -> Error {
        Error::Unreachable { cause: self, message, retry_after }
    }
}

impl fmt::Display for UnreachableReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl Error {
    /// Returns the reason, if this is [`Error::Unreachable`].
    pub fn cause(&self) -> Option<UnreachableReason> {
        match self {
            Self::Unreachable { cause, .. } => Some(*cause),
            _ => None,
        }
    }
}

/// The error of one request, and whether the BMC may have acted on the request regardless.
pub(crate) enum RequestError {
    NoEffect(Error),
    MaybeActed(Error),
}

impl From<Error> for RequestError {
    fn from(error: Error) -> Self {
        Self::NoEffect(error)
    }
}

impl RequestError {
    /// Returns the bare error, because a read or a login changes nothing that the caller cares about.
    pub fn into_read_error(self) -> Error {
        match self {
            Self::NoEffect(error) | Self::MaybeActed(error) => error,
        }
    }

    /// Returns [`Error::OutcomeUnknown`] if the BMC may have acted on the write.
    pub fn into_write_error(self) -> Error {
        match self {
            Self::NoEffect(error) => error,
            Self::MaybeActed(error) => Error::OutcomeUnknown(format!("{error}; the write may have taken effect")),
        }
    }
}
