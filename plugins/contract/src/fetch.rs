//! Outbound HTTP: the rules that a manifest declares, and the requests that a plugin sends.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{object::ObjectRef, redfish::Method};

/// Allows the plugin to send HTTP requests to any path at one origin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpRule {
    /// The origin as `scheme://host`, with `:port` unless that is the scheme's default. May refer to a setting as
    /// `$(name)`.
    pub origin: String,
    /// The methods that the plugin may use.
    pub methods: Vec<Method>,
}

impl HttpRule {
    pub fn new(origin: &str, methods: impl Into<Vec<Method>>) -> Self {
        Self { origin: origin.into(), methods: methods.into() }
    }
}

/// An HTTP request without its body, as `http-client.fetch` takes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    /// The request's method. Any method but GET is an effect, which only the leader sends and which Policies can
    /// refuse.
    pub method: Method,
    /// The absolute URL. One of the manifest's `http` rules must allow its origin.
    pub url: String,
    /// The request's headers, as pairs of a name and a value.
    #[serde(default)]
    pub headers: Vec<(String, String)>,
    /// The Secret from which the host fills in the `Authorization` header.
    pub authorization: Option<Authorization>,
}

/// Shows the method and the URL, but not the URL's query, which may contain an API key.
impl fmt::Display for Fetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.200}", self.method, self.url.split(['?', '#']).next().unwrap_or_default())
    }
}

/// Tells the host to fill in the `Authorization` header from a Secret, whose contents the plugin never sees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Authorization {
    /// The Secret, on which the manifest must have the verb `use`.
    pub secret: ObjectRef,
    /// The authentication scheme. `Basic` takes the Secret's `username` and `password`. Any other scheme, such as
    /// `Bearer`, takes its `token`.
    pub scheme: String,
}
