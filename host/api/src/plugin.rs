//! The Plugin kind, which installs or configures one plugin and shows its state.

use std::collections::BTreeMap;

use davit_contract::{Condition, Conditions, Kind, Method, Object, Spec, Verb, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rollout::{Rollout, RolloutStatus};

pub type Plugin = Object<PluginSpec>;

/// The label on a Plugin object that the operator created in order to show a file or a bundled plugin.
pub const DISCOVERED: &str = "davit.dev/discovered";

/// The key under which a ConfigMap source has the bundle that `cosign sign-blob` wrote.
pub const SIGNATURE_KEY: &str = "plugin.wasm.sigstore.json";

impl Spec for PluginSpec {
    const KIND: Kind = Kind::new("davit.dev/v1alpha1", "Plugin");
    type Status = PluginStatus;
}

/// The plugin to run under this name. A spec without a source configures the file or bundled plugin of that name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.source) || !has(self.shadow) || !self.shadow", "message": "a shadow needs a source"},
    {"rule": "has(self.source) || !has(self.grants)", "message": "grants bind only a plugin that has a source"},
    {"rule": "has(self.source) || !has(self.rollout)", "message": "a rollout needs a source"},
]))]
pub struct PluginSpec {
    /// Where to get the component. A source takes precedence over a file or a bundled plugin of the same name.
    pub source: Option<Source>,
    /// Everything that the plugin from the source may do. A version that asks for more is held and does not start.
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Grants,
    /// The plugin's settings, by name. They take precedence over flags. A file setting is given as the file's text.
    #[serde(skip_serializing_if = "is_default")]
    pub settings: BTreeMap<String, String>,
    /// Overrides the default limits on one call of the plugin.
    #[serde(skip_serializing_if = "is_default")]
    pub limits: Limits,
    /// Stops the plugin. Its finalizers stay on their objects, and its webhooks admit everything.
    #[serde(skip_serializing_if = "is_default")]
    pub suspend: bool,
    /// Leaves the previous version active, and only reports what the source would do differently.
    #[serde(skip_serializing_if = "is_default")]
    pub shadow: bool,
    /// Has a new version prove itself, and brings the last good one back if it does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<Rollout>,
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
    /// The registry that davit plugin push has put the component in.
    pub oci: Option<OciSource>,
    /// A ConfigMap that has the component in binaryData, under plugin.wasm, and any signature under plugin.wasm.sigstore.json.
    pub config_map: Option<NamespacedName>,
    /// One or more public keys in PEM. The component runs only if cosign has signed it with one of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 16384))]
    pub public_keys: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OciSource {
    /// The repository, such as registry.example/team/my-plugin.
    pub repository: String,
    /// A Secret of the type kubernetes.io/dockerconfigjson.
    pub pull_secret: Option<NamespacedName>,
    /// Connects to the registry without TLS.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plain_http: bool,
    /// The digest of the OCI manifest that was signed. The default is the one that davit plugin push makes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^sha256:[0-9a-f]{64}$"))]
    pub manifest_digest: Option<String>,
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
    /// The verbs that the plugin may use on Kubernetes kinds.
    #[serde(skip_serializing_if = "is_default")]
    pub objects: Vec<ObjectGrant>,
    /// The requests that the plugin may send to BMCs.
    #[serde(skip_serializing_if = "is_default")]
    pub redfish: Vec<RedfishGrant>,
    /// The requests that the plugin may send to other HTTP servers.
    #[serde(skip_serializing_if = "is_default")]
    pub http: Vec<HttpGrant>,
    /// The addresses on which the plugin may serve HTTP or DNS.
    #[serde(skip_serializing_if = "is_default")]
    pub listeners: Vec<String>,
    /// The paths on which the plugin may answer admission reviews.
    #[serde(skip_serializing_if = "is_default")]
    pub webhooks: Vec<String>,
    /// The operator's environment variables and files that the plugin's settings may read, as `env:VARIABLE` or
    /// `file:SETTING`.
    #[serde(skip_serializing_if = "is_default")]
    pub host_settings: Vec<String>,
    /// Whether the plugin may change how much the operator logs.
    #[serde(skip_serializing_if = "is_default")]
    pub verbosity: bool,
    /// Whether the plugin may have secrets that it may use put into its requests to BMCs.
    #[serde(skip_serializing_if = "is_default")]
    pub sends_secrets: bool,
    /// The commands that the plugin may run on BMCs over SSH.
    #[serde(skip_serializing_if = "is_default")]
    pub ssh: Vec<String>,
    /// The names of the metrics that the plugin may add to the operator's.
    #[serde(skip_serializing_if = "is_default")]
    pub metrics: Vec<String>,
    /// The OCI registries that the plugin may read, as host names in lower case, with `http://` for one without TLS.
    #[serde(skip_serializing_if = "is_default")]
    pub registries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ObjectGrant {
    /// The kind's group and version, or *.
    pub api_version: String,
    /// The kind's name, or *.
    pub kind: String,
    /// The verbs that the plugin may use on the kind.
    pub verbs: Vec<Verb>,
    /// Confines the grant to one namespace.
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RedfishGrant {
    /// The request's method.
    pub method: Method,
    /// A path pattern, compared by segment and ignoring case. * is one segment, and a final ** any number.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HttpGrant {
    /// The server's origin, such as https://inventory.example.
    pub origin: String,
    /// The requests' methods.
    pub methods: Vec<Method>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// The CPU time of one call, in milliseconds. The default is 2000.
    #[schemars(extend("format" = "int32"), range(min = 10, max = 60_000))]
    pub cpu_milliseconds: Option<u32>,
    /// The memory of one call, in MiB. The default is 64.
    #[serde(rename = "memoryMiB")]
    #[schemars(extend("format" = "int32"), range(min = 1, max = 512))]
    pub memory_mib: Option<u32>,
    /// The most requests that one call may make to the host. The default is 10000.
    #[schemars(extend("format" = "int32"), range(min = 1, max = 1_000_000))]
    pub host_calls: Option<u32>,
    /// The most effects that one call may ask for. The default is 1000.
    #[schemars(extend("format" = "int32"), range(max = 100_000))]
    pub writes: Option<u32>,
}

/// The state of the plugin on the leader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PluginStatus {
    /// Ready is True while what the spec asks for runs and does not crash.
    pub conditions: Conditions,
    /// The version that is active.
    pub version: Option<String>,
    /// The SHA-256 of the active version.
    pub digest: Option<String>,
    /// Where the active version came from.
    pub source: Option<String>,
    /// Why the spec is not met, or else the latest crash of the active version.
    pub last_error: Option<String>,
    /// The permissions that a held version asks for and spec.grants does not give.
    pub missing_grants: Vec<String>,
    /// The latest spec that has proved itself, or else the first that ran, as JSON. It is the fallback when the current spec cannot run.
    pub last_good: Option<String>,
    /// The SHA-256 of the component in lastGood, once that has proved itself.
    pub last_good_digest: Option<String>,
    /// The SHA-256 of the component that was good before that one.
    pub previous_digest: Option<String>,
    /// How far the source has come, if the spec has a rollout.
    pub rollout: Option<RolloutStatus>,
    /// How the source compares with the active version while it runs as a shadow.
    pub shadow: Option<ShadowStatus>,
    /// The finalizers that the plugin's latest version sets.
    pub finalizers: Vec<Finalizer>,
    /// The paths on which the plugin's latest version answers admission reviews.
    pub webhooks: Vec<String>,
    /// The objects that have one of the plugin's finalizers. It is set only while no version runs.
    pub stranded: Option<Stranded>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShadowStatus {
    /// The candidate's version.
    pub version: String,
    /// The candidate's SHA-256.
    pub digest: String,
    /// How many calls the candidate has had.
    pub calls: i64,
    /// For how many objects the candidate has differed from the active version.
    pub differing: i64,
    /// How many calls ended at a read which the active version did not make.
    pub inconclusive: i64,
    /// How many calls the candidate missed, because it was too slow or their recording was incomplete.
    pub skipped: i64,
    /// The latest difference for each of the first 20 objects.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// The object that was being reconciled.
    pub object: String,
    /// What the active version did.
    pub active: String,
    /// What the candidate would have done.
    pub candidate: String,
    /// The fields in which the two requests differ.
    #[serde(default)]
    pub fields: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finalizer {
    /// The group and version of the objects that have the finalizer.
    pub api_version: String,
    /// The kind of the objects that have the finalizer.
    pub kind: String,
    /// The finalizer's name.
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Stranded {
    /// How many objects have one of the plugin's finalizers.
    pub count: i64,
    /// How many of those objects have been deleted, and wait for the plugin to remove its finalizer.
    pub waiting: i64,
    /// The first 20 of the objects, starting with the deleted ones.
    pub objects: Vec<String>,
}

impl PluginStatus {
    /// The Ready condition, if the plugin does not run as asked. One that is suspended or lacks its kinds has no fault.
    pub fn fault(&self) -> Option<&Condition> {
        self.conditions.get("Ready").filter(|it| !it.holds() && !["Suspended", "KindNotServed"].contains(&&*it.reason))
    }
}
