//! The rules in which a manifest asks for access to Kubernetes objects and to BMCs.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{object::Kind, redfish::Method};

/// An action on Kubernetes objects. `read` covers get, list and watch. `use` lets the host log in with an object's
/// contents on the plugin's behalf, without showing them to the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verb {
    Read,
    Create,
    Patch,
    PatchStatus,
    Delete,
    Use,
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Allows the plugin some verbs on the objects of a kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectRule {
    /// The kind, at any of its versions. `*` as the `apiVersion` or the `kind` matches any, but never allows a write to
    /// Davit's own kinds or to their CustomResourceDefinitions. `Deployment/scale` and `Pod/eviction` name subresources.
    pub kind: Kind,
    /// The actions that are allowed.
    pub verbs: Vec<Verb>,
    /// The only namespace in which the rule applies, or absent for all. May refer to a setting as `$(name)`.
    pub namespace: Option<String>,
}

impl ObjectRule {
    pub fn new(kind: Kind, verbs: impl Into<Vec<Verb>>) -> Self {
        Self { kind, verbs: verbs.into(), namespace: None }
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }
}

/// Allows the plugin to send one method to the matching Redfish paths of any BMC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RedfishRule {
    /// The method that is allowed.
    pub method: Method,
    /// The pattern for paths, which is compared segment by segment, ignoring case. `*` matches one segment, and a final
    /// `**` any number of them.
    pub path: String,
}

impl RedfishRule {
    pub fn new(method: Method, path: &str) -> Self {
        Self { method, path: path.into() }
    }
}
