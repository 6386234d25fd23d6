//! The condition that tells a machine's health, and the taint that follows from it.

use serde::{Deserialize, Serialize};

use crate::Server;

/// The condition on a Server, and on the claim of one that has had a fault. Its reason is a [`Health`].
pub const HEALTHY: &str = "Healthy";
/// The key of the taint on a critically unhealthy Server.
pub const TAINT_KEY: &str = "davit.dev/unhealthy";

/// Redfish's three levels, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Health {
    Ok,
    Warning,
    Critical,
}

impl Health {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::Warning => "Warning",
            Self::Critical => "Critical",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        [Self::Ok, Self::Warning, Self::Critical].into_iter().find(|it| it.as_str().eq_ignore_ascii_case(text))
    }

    /// The health that the Server's condition records, if it has been examined.
    pub fn of(server: &Server) -> Option<Self> {
        Self::parse(&server.status.conditions.get(HEALTHY)?.reason)
    }
}
