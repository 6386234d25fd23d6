//! Why a version of a plugin does not start.

use std::fmt;

use davit_cluster::KIND_NOT_SERVED;
use davit_contract::Error;
use davit_servers::PortError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartError {
    /// The cluster lacks a kind that the plugin watches, so it may well have no use for the plugin.
    #[error("{0}")]
    KindNotServed(String),
    /// Something is missing that may yet appear, such as a setting, a ConfigMap, a free port or an RBAC rule.
    #[error("{0}")]
    Waiting(String),
    /// The manifest asks for these grants, and the Plugin object does not give them.
    #[error("it asks for more than it is granted: {}", .0.join(", "))]
    MissingGrants(Vec<String>),
    /// The component is not a valid plugin of this name, or it refuses its settings.
    #[error("{0}")]
    Refused(String),
    /// The component lacks a signature that is demanded. It may yet be signed.
    #[error("{0}")]
    Unsigned(String),
    #[error("the version was rolled back; change the spec to try again")]
    RolledBack,
}

impl StartError {
    pub fn waiting(cause: impl fmt::Display) -> Self {
        Self::Waiting(cause.to_string())
    }

    pub fn refused(cause: impl fmt::Display) -> Self {
        Self::Refused(cause.to_string())
    }

    /// Whether trying again is pointless until the plugin's file or its Plugin object changes.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::MissingGrants(_) | Self::Refused(_) | Self::RolledBack)
    }

    /// Whether the version may not run as it is, as opposed to waiting for something around it.
    pub fn is_a_refusal(&self) -> bool {
        self.is_final() || matches!(self, Self::Unsigned(_))
    }

    /// The reason of the Plugin's `Ready` condition.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::KindNotServed(_) => KIND_NOT_SERVED,
            Self::Waiting(_) => "Waiting",
            Self::MissingGrants(_) => "Held",
            Self::Refused(_) => "Refused",
            Self::Unsigned(_) => "Unsigned",
            Self::RolledBack => "RolledBack",
        }
    }
}

impl From<Error> for StartError {
    fn from(error: Error) -> Self {
        if error.reason == KIND_NOT_SERVED { Self::KindNotServed(error.message) } else { Self::Waiting(error.message) }
    }
}

impl From<PortError> for StartError {
    fn from(error: PortError) -> Self {
        match error {
            PortError::Unavailable(cause) => Self::waiting(cause),
            PortError::Invalid(cause) => Self::Refused(cause),
        }
    }
}

/// A bundled plugin that the operator must not run without can never start.
#[derive(Debug, thiserror::Error)]
#[error("the bundled plugin {plugin} cannot run: {cause}")]
pub struct EssentialPluginFailed {
    pub(crate) plugin: String,
    pub(crate) cause: StartError,
}
