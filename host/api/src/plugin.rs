use std::collections::BTreeMap;

use davit_contract::{Conditions, Kind, Method, Object, Spec, Verb, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Plugin = Object<PluginSpec>;

/// On a Plugin that the operator made in order to show a file or a bundled plugin.
pub const DISCOVERED: &str = "davit.dev/discovered";

impl Spec for PluginSpec {
    const KIND: Kind = Kind::new("davit.dev/v1alpha1", "Plugin");
    type Status = PluginStatus;
}

/// What to run under this name. Without a source, it tunes the file or bundled plugin of the name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.source) || !has(self.shadow) || !self.shadow", "message": "a shadow needs a source"},
    {"rule": "has(self.source) || !has(self.grants)", "message": "grants bind only a plugin that has a source"},
]))]
pub struct PluginSpec {
    /// Takes precedence over a file or a bundled plugin.
    pub source: Option<Source>,
    /// All that the source may do. One that asks for more is held.
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Grants,
    /// By name. They take precedence over flags, and a file is given as its text.
    #[serde(skip_serializing_if = "is_default")]
    pub settings: BTreeMap<String, String>,
    /// In place of the usual limits on one call.
    #[serde(skip_serializing_if = "is_default")]
    pub limits: Limits,
    /// Runs nothing under this name. Finalizers stay, and webhooks admit everything.
    #[serde(skip_serializing_if = "is_default")]
    pub suspend: bool,
    /// Leaves the previous version active, and only reports what the source would do differently.
    #[serde(skip_serializing_if = "is_default")]
    pub shadow: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.oci) != has(self.configMap)", "message": "a source has exactly one of oci and configMap"},
]))]
pub struct Source {
    /// The SHA-256 of the component itself, as davit plugin inspect prints it.
    #[schemars(pattern(r"^sha256:[0-9a-f]{64}$"))]
    pub digest: String,
    /// A registry that davit plugin push has put it in.
    pub oci: Option<OciSource>,
    /// A ConfigMap that has it in binaryData, under plugin.wasm.
    pub config_map: Option<NamespacedName>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OciSource {
    /// Such as registry.example/team/my-plugin.
    pub repository: String,
    /// A Secret of the type kubernetes.io/dockerconfigjson.
    pub pull_secret: Option<NamespacedName>,
    /// The registry has no TLS.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plain_http: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NamespacedName {
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Grants {
    /// Verbs on Kubernetes kinds.
    #[serde(skip_serializing_if = "is_default")]
    pub objects: Vec<ObjectGrant>,
    /// Requests to BMCs.
    #[serde(skip_serializing_if = "is_default")]
    pub redfish: Vec<RedfishGrant>,
    /// Requests to other servers.
    #[serde(skip_serializing_if = "is_default")]
    pub http: Vec<HttpGrant>,
    /// The addresses on which it may serve HTTP or DNS.
    #[serde(skip_serializing_if = "is_default")]
    pub listeners: Vec<String>,
    /// The paths on which it may answer admission reviews.
    #[serde(skip_serializing_if = "is_default")]
    pub webhooks: Vec<String>,
    /// What of the operator's its settings may read, as `env:VARIABLE` or `file:SETTING`.
    #[serde(skip_serializing_if = "is_default")]
    pub host_settings: Vec<String>,
    /// It may change how much the operator logs.
    #[serde(skip_serializing_if = "is_default")]
    pub verbosity: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectGrant {
    /// The kind's group and version, or *.
    pub api_version: String,
    /// The kind's name, or *.
    pub kind: String,
    /// What it may do.
    pub verbs: Vec<Verb>,
    /// Confines it to one namespace.
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RedfishGrant {
    /// The request's method.
    pub method: Method,
    /// Compared by segment, ignoring case. * is one segment, and a final ** any number.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HttpGrant {
    /// Such as https://inventory.example.
    pub origin: String,
    /// The requests' methods.
    pub methods: Vec<Method>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// CPU time. The default is 2000.
    #[schemars(extend("format" = "int32"), range(min = 10, max = 60_000))]
    pub cpu_milliseconds: Option<u32>,
    /// Memory. The default is 64.
    #[serde(rename = "memoryMiB")]
    #[schemars(extend("format" = "int32"), range(min = 1, max = 512))]
    pub memory_mib: Option<u32>,
    /// Requests to the host. The default is 10000.
    #[schemars(extend("format" = "int32"), range(min = 1, max = 1_000_000))]
    pub host_calls: Option<u32>,
    /// Effects. The default is 1000.
    #[schemars(extend("format" = "int32"), range(max = 100_000))]
    pub writes: Option<u32>,
}

/// What the leader really runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PluginStatus {
    /// Ready is True while what the spec asks for runs and does not crash.
    pub conditions: Conditions,
    /// The version that is active.
    pub version: Option<String>,
    /// Its SHA-256.
    pub digest: Option<String>,
    /// Where it came from.
    pub source: Option<String>,
    /// Why the spec is not met, or else the latest crash of the active version.
    pub last_error: Option<String>,
    /// What a held source asks for beyond its grants.
    pub missing_grants: Vec<String>,
    /// The latest spec with a source that ran, as JSON. It stands in for one that cannot.
    pub last_good: Option<String>,
    /// How the source compares while it is a shadow.
    pub shadow: Option<ShadowStatus>,
    /// The finalizers that its latest version sets.
    pub finalizers: Vec<Finalizer>,
    /// The paths on which its latest version reviews.
    pub webhooks: Vec<String>,
    /// While no version runs: the objects that have one of its finalizers.
    pub stranded: Option<Stranded>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShadowStatus {
    /// The candidate's version.
    pub version: String,
    /// Its SHA-256.
    pub digest: String,
    /// How many calls it has had.
    pub calls: i64,
    /// For how many objects it has differed.
    pub differing: i64,
    /// Calls that ended at a read which the active version did not make.
    pub inconclusive: i64,
    /// Calls that it missed by being too slow.
    pub skipped: i64,
    /// The latest difference for each of the first 20 objects.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// What was being reconciled.
    pub object: String,
    /// What the active version did.
    pub active: String,
    /// What the candidate would have done.
    pub candidate: String,
    /// Where their documents differ.
    #[serde(default)]
    pub fields: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finalizer {
    /// The group and version of the objects that have it.
    pub api_version: String,
    /// Their kind.
    pub kind: String,
    /// The finalizer.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Stranded {
    /// How many there are.
    pub count: i64,
    /// How many of them have been deleted, and wait for the plugin.
    pub waiting: i64,
    /// The first 20, those that wait first.
    pub objects: Vec<String>,
}
