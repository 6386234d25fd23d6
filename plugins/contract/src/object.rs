//! The names of Kubernetes kinds and objects.

use std::{borrow::Cow, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A Kubernetes kind at one API version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Kind {
    /// The API group and version, such as `apps/v1`, or `v1` for the core group.
    pub api_version: Cow<'static, str>,
    /// The kind's name, such as `ConfigMap`.
    pub kind: Cow<'static, str>,
}

impl Kind {
    /// Kubernetes' own Secret.
    pub const SECRET: Self = Self::new("v1", "Secret");

    pub const fn new(api_version: &'static str, kind: &'static str) -> Self {
        Self { api_version: Cow::Borrowed(api_version), kind: Cow::Borrowed(kind) }
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    /// The kind as which a rule names a subresource, such as `Deployment/scale`.
    pub fn subresource(&self, name: &str) -> Self {
        Self { api_version: self.api_version.clone(), kind: format!("{}/{name}", self.kind).into() }
    }

    pub fn version(&self) -> &str {
        self.api_version.split_once('/').map_or(&self.api_version, |(_, version)| version)
    }

    /// Whether both have the same group and name, whatever their versions.
    pub fn same_as(&self, other: &Kind) -> bool {
        self.kind == other.kind && self.group() == other.group()
    }

    /// Guesses from the kind's name whether it holds secrets, for a manifest that does not list its `secretKinds`.
    pub fn holds_secrets(&self) -> bool {
        self.kind.ends_with("Secret")
    }

    /// Refers to the cluster-scoped object of this kind that has this name.
    pub fn named(&self, name: &str) -> ObjectRef {
        self.object(None, name)
    }

    pub fn object(&self, namespace: Option<&str>, name: &str) -> ObjectRef {
        ObjectRef { kind: self.clone(), namespace: namespace.map(str::to_owned), name: name.to_owned() }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.kind, self.api_version)
    }
}

/// Names one Kubernetes object, which need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectRef {
    /// The object's kind and API version.
    pub kind: Kind,
    /// The object's namespace, which is absent for a cluster-scoped kind.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

impl ObjectRef {
    /// Reads the reference from an object's JSON. Returns `None` if that lacks its `apiVersion`, `kind` or name.
    pub fn of(document: &serde_json::Value) -> Option<Self> {
        let text = |pointer| Some(document.pointer(pointer)?.as_str()?.to_owned());
        let kind = Kind { api_version: text("/apiVersion")?.into(), kind: text("/kind")?.into() };
        Some(Self { kind, namespace: text("/metadata/namespace"), name: text("/metadata/name")? })
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind.kind, self.name),
            None => write!(f, "{} {}", self.kind.kind, self.name),
        }
    }
}
