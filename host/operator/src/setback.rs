//! Why a version does not start.

use std::fmt;

use davit_cluster::KIND_NOT_SERVED;
use davit_contract::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    /// The cluster lacks one of its kinds, so it may well have no use for the plugin.
    KindNotServed(String),
    Waiting(String),
    /// What it asks for beyond its grants.
    Held(Vec<String>),
    Refused(String),
}

impl Setback {
    pub fn waiting(cause: impl fmt::Display) -> Self {
        Self::Waiting(cause.to_string())
    }

    pub fn refused(cause: impl fmt::Display) -> Self {
        Self::Refused(cause.to_string())
    }

    /// Whether trying again is pointless until the wish changes.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Held(_) | Self::Refused(_))
    }

    pub fn reason(&self) -> &'static str {
        match self {
            Self::KindNotServed(_) => KIND_NOT_SERVED,
            Self::Waiting(_) => "Waiting",
            Self::Held(_) => "Held",
            Self::Refused(_) => "Refused",
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        if error.reason == KIND_NOT_SERVED { Self::KindNotServed(error.message) } else { Self::Waiting(error.message) }
    }
}

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KindNotServed(cause) | Self::Waiting(cause) | Self::Refused(cause) => f.write_str(cause),
            Self::Held(excess) => write!(f, "it asks for more than it is granted: {}", excess.join(", ")),
        }
    }
}
