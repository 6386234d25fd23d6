use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{object::Kind, redfish::Method};

/// `read` is get, list and watch. `use` has the host log in with the object's contents.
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

/// Allows verbs on a kind, at any of its versions. `*` as the `apiVersion` or the `kind` stands for any,
/// except that it never lets Davit's own kinds or their definitions be written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ObjectRule {
    pub kind: Kind,
    pub verbs: Vec<Verb>,
    /// Confines the rule to one namespace. May refer to settings.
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

/// Allows a method on Redfish paths.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RedfishRule {
    pub method: Method,
    /// Compared by segment, ignoring case. `*` stands for one segment, and a final `**` for any
    /// number of them.
    pub path: String,
}

impl RedfishRule {
    pub fn new(method: Method, path: &str) -> Self {
        Self { method, path: path.into() }
    }
}
