//! Outbound HTTP.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{object::ObjectRef, redfish::Method};

/// Allows methods on everything at one origin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpRule {
    /// `scheme://host`, with a port if it is not the usual one. May refer to settings.
    pub origin: String,
    pub methods: Vec<Method>,
}

impl HttpRule {
    pub fn new(origin: &str, methods: impl Into<Vec<Method>>) -> Self {
        Self { origin: origin.into(), methods: methods.into() }
    }
}

/// A request without its body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    pub method: Method,
    pub url: String,
    #[serde(default)]
    pub headers: Vec<(String, String)>,
    pub authorization: Option<Authorization>,
}

/// Without the query, which may hold a key.
impl fmt::Display for Fetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.200}", self.method, self.url.split(['?', '#']).next().unwrap_or_default())
    }
}

/// Has the host fill the `Authorization` header from a Secret that the plugin may `use`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Authorization {
    pub secret: ObjectRef,
    /// `Basic` takes the Secret's `username` and `password`. Any other, such as `Bearer`, takes its `token`.
    pub scheme: String,
}
