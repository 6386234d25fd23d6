//! The manifest, in which a plugin declares its settings, its permissions and what the host should run for it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    admission::{AdmissionRule, Webhook},
    blob::RegistryRule,
    dns,
    fetch::HttpRule,
    metric::Metric,
    object::Kind,
    permission::{ObjectRule, RedfishRule},
    resource::is_default,
    selector::Selector,
    setting::{Setting, Settings},
};

/// The value of [`Manifest::format`] that this release reads and writes.
pub const MANIFEST_FORMAT: u32 = 1;
/// The prefix for an indexed field whose value has many spellings, such as a MAC address. See [`fold`].
pub const FOLD: &str = "fold:";
/// The segment of an indexed field's JSON pointer that stands for each item of a list.
pub const EACH: &str = "/*";
/// The header in which the host gives a listener the IP address of the client. It replaces any that the client sends.
pub const PEER_HEADER: &str = "davit-peer-address";

/// Reduces a value to its letters and digits in lower case, which is how an index stores a [`FOLD`] field.
pub fn fold(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// A plugin's description of itself, as `manifest.describe` returns it.
///
/// The host refuses unknown fields, so that an older host never overlooks a restriction. It also checks that the parts
/// fit together, for example that each controller's kind is watched, and limits their number and size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
// serde has defaults for `format` and `name`, but `Manifest::parse` refuses them.
#[schemars(extend("required" = ["format", "name"]))]
pub struct Manifest {
    /// The version of the manifest's format, which must be 1.
    #[schemars(extend("const" = MANIFEST_FORMAT))]
    pub format: u32,
    /// The plugin's name: 1 to 63 lower-case letters, digits and dashes.
    #[schemars(pattern(r"^[a-z0-9-]{1,63}$"))]
    pub name: String,
    /// The plugin's own version, for people to read.
    pub version: String,
    /// One line that says what the plugin does.
    pub description: String,
    /// The settings that an administrator can give the plugin.
    pub settings: Vec<Setting>,
    /// The permissions that the plugin needs on Kubernetes objects.
    pub objects: Vec<ObjectRule>,
    /// The Redfish requests that the plugin may send to BMCs.
    pub redfish: Vec<RedfishRule>,
    /// The HTTP origins, other than BMCs, that the plugin may send requests to.
    pub http: Vec<HttpRule>,
    /// The kinds that the host caches for the plugin, with at most one watch for each kind.
    pub watches: Vec<Watch>,
    /// The plugin's controllers, at most one for each kind. Each controller's kind must be watched.
    pub controllers: Vec<Controller>,
    /// The HTTP servers that the host runs for the plugin.
    pub listeners: Vec<Listener>,
    /// The validating webhooks that the host serves for the plugin.
    pub admission: Vec<AdmissionRule>,
    /// The informers through which the plugin receives every change to a watched kind.
    pub informers: Vec<Informer>,
    /// The DNS server that the host runs for the plugin.
    pub dns: Option<dns::Server>,
    /// Allows the plugin to change the whole operator's log level with `runtime.set-verbosity`.
    pub sets_verbosity: bool,
    /// The CustomResourceDefinitions of the plugin's own kinds. `davit plugin manifests` prints them, and the operator
    /// does not install them.
    pub definitions: Vec<serde_json::Value>,

    // The fields below are left out unless they are set, so that a host that lacks them still loads the plugin.
    /// The features that the host must have, such as `redfish-poll`. A host that lacks one refuses to load the plugin.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<String>,
    /// The kinds, besides Secret, whose `data` and `stringData` the host keeps out of traces and error messages.
    /// Without this field, the host treats every kind whose name ends in `Secret` that way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_kinds: Option<Vec<Kind>>,
    /// Risky values of settings. If the plugin is bundled, the operator warns of them when it starts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<SettingWarning>,
    /// Makes the operator exit if this plugin is bundled and can never run, as when it refuses a flag's value.
    #[serde(skip_serializing_if = "is_default")]
    pub essential: bool,
    /// Keeps this plugin, if it is bundled, from running unless `--plugins` names it.
    #[serde(skip_serializing_if = "is_default")]
    pub off_by_default: bool,
    /// How some of the settings behave as flags, if this plugin is bundled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// Allows the plugin to have secrets that it may `use` put into the bodies of Redfish requests. It could read one
    /// back from a BMC that shows the value.
    #[serde(skip_serializing_if = "is_default")]
    pub sends_secrets: bool,
    /// The exact commands that the plugin may run on BMCs over SSH.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ssh: Vec<String>,
    /// The metrics that the plugin adds to the operator's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Metric>,
    /// The OCI registries that the plugin may read through `blobs`, as host names with commas between. One that starts
    /// with `http://` is reached without TLS. May refer to a setting as `$(name)`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub registries: String,
    /// The mutating webhooks that the host serves for the plugin. Their requests reach the `admission` export with
    /// `mutating: true`, and are answered with a `Mutation`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mutations: Vec<AdmissionRule>,
}

impl Manifest {
    /// The rules in `objects`, followed by those of the listeners.
    pub fn object_rules(&self) -> impl Iterator<Item = &ObjectRule> {
        self.objects.iter().chain(self.listeners.iter().flat_map(|listener| &listener.writes))
    }

    /// The mutating webhooks, and then the validating ones, which is the order in which the API server calls them.
    pub fn webhooks(&self) -> impl Iterator<Item = Webhook<'_>> {
        let mutating = self.mutations.iter().map(|rule| Webhook { rule, is_mutating: true });
        mutating.chain(self.admission.iter().map(|rule| Webhook { rule, is_mutating: false }))
    }

    pub fn watch(&self, kind: &Kind) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.kind == *kind)
    }

    /// The entry of `registries` for this host.
    pub fn registry(&self, host: &str) -> Option<RegistryRule<'_>> {
        RegistryRule::list(&self.registries).find(|rule| rule.host.eq_ignore_ascii_case(host))
    }

    /// Whether the host must keep the contents of this kind's objects out of traces and error messages.
    pub fn holds_secrets(&self, kind: &Kind) -> bool {
        match &self.secret_kinds {
            Some(declared) => declared.iter().chain([&Kind::SECRET]).any(|secret| secret.same_as(kind)),
            None => kind.holds_secrets(),
        }
    }

    /// The messages of the warnings that apply to these settings.
    pub fn warnings_for<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = &'a str> {
        let applies = |warning: &&SettingWarning| settings.get(&warning.setting) == Some(&warning.value);
        self.warnings.iter().filter(applies).map(|warning| warning.message.as_str())
    }
}

/// How a bundled plugin's setting behaves as a flag of the operator.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Flag {
    /// The name of one of the manifest's settings.
    pub setting: String,
    /// Keeps the plugin off while the setting, which must be required, has no value.
    #[serde(default)]
    pub enables_plugin: bool,
    /// Lets the flag be given several times. The plugin receives the values as lines.
    #[serde(default)]
    pub repeatable: bool,
    /// For a file setting that is not given: the path to read, if it exists.
    pub default_file: Option<String>,
}

impl Flag {
    pub fn of(setting: &str) -> Self {
        Self { setting: setting.into(), ..Self::default() }
    }

    pub fn enabling(setting: &str) -> Self {
        Self { enables_plugin: true, ..Self::of(setting) }
    }
}

/// A value of a setting that works, but that an administrator should know to be risky.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SettingWarning {
    /// The name of one of the manifest's settings.
    pub setting: String,
    /// The risky value, as the plugin receives it.
    pub value: serde_json::Value,
    /// The warning, which should say what the risk is and how to avoid it.
    pub message: String,
}

impl SettingWarning {
    pub fn new(setting: &str, value: impl Into<serde_json::Value>, message: &str) -> Self {
        Self { setting: setting.into(), value: value.into(), message: message.into() }
    }
}

/// A cache of one kind's objects. The host fills it before the plugin's first call, and keeps it current.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    /// The kind to cache, on which the manifest must have the verb `read`.
    pub kind: Kind,
    /// The only namespace to cache, or absent for all. May refer to a setting as `$(name)`.
    pub namespace: Option<String>,
    /// Limits the cache to the objects with matching labels.
    #[serde(default)]
    pub selector: Selector,
    /// The cache's indexes. Each is the set of JSON pointers that some query looks up together. A pointer with the
    /// prefix `fold:` is indexed by the value's letters and digits alone, in lower case. One pointer of a set may have
    /// `*` in place of list positions, or `*[name=value]` for only the items whose field has that text.
    #[serde(default)]
    // The schema of a set would forbid a repeated pointer, which the host accepts.
    #[schemars(with = "Vec<Vec<String>>")]
    pub indexes: Vec<BTreeSet<String>>,
    /// Lets the plugin start even if this kind cannot be listed. The cache is then empty until a list succeeds.
    #[serde(default)]
    pub optional: bool,
    /// JSON pointers to fields by whose values the host counts the objects in its metrics. Each field needs an index of
    /// its own, and should have few distinct values.
    #[serde(default)]
    pub tallies: Vec<String>,
}

impl Watch {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            namespace: None,
            selector: Selector::default(),
            indexes: Vec::new(),
            optional: false,
            tallies: Vec::new(),
        }
    }

    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    pub fn matching(self, selector: Selector) -> Self {
        Self { selector, ..self }
    }

    /// Adds an index on these JSON pointers together.
    pub fn index<const N: usize>(mut self, fields: [&str; N]) -> Self {
        self.indexes.push(fields.map(str::to_owned).into());
        self
    }

    /// Indexes this field, and has the host count the objects by its values in a metric.
    pub fn tally(mut self, field: &str) -> Self {
        self.tallies.push(field.into());
        self.index([field])
    }

    /// Whether an index has exactly these fields, which must be given in sorted order.
    pub fn has_index<'a>(&self, fields: impl Iterator<Item = &'a String> + Clone) -> bool {
        self.indexes.iter().any(|index| index.iter().eq(fields.clone()))
    }
}

/// A work queue whose keys the host passes to the plugin's `reconciler` export. Every object of the kind is reconciled
/// once at the start, and after that as the triggers say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Controller {
    /// The kind that the controller's keys name.
    pub kind: Kind,
    /// The changes that put keys into the queue.
    pub triggers: Vec<Trigger>,
    /// The name of a number setting whose value, if it has one, lowers the host's limit on concurrent reconciles.
    pub concurrency_setting: Option<String>,
    /// Fixed keys, for work that belongs to no single object. If there are any, they are reconciled at the start in
    /// place of the kind's objects. No objects with these names need exist.
    #[serde(default)]
    pub standing: Vec<String>,
    /// Limits the controller to one reconcile at a time, whatever the key.
    #[serde(default)]
    pub serial: bool,
    /// A standing key to queue whenever any plugin sets an operand's version, unless that key's own reconcile set it.
    pub on_versions: Option<String>,
    /// The finalizer that the controller puts on its objects. The host uses it to report the objects whose deletion
    /// would be blocked while the plugin does not run.
    pub finalizer: Option<String>,
}

impl Controller {
    /// A controller that reconciles an object whenever it changes.
    pub fn new(kind: Kind) -> Self {
        Self::on_fields(kind, [])
    }

    /// A controller that reconciles an object when it is created or deleted, or when one of these fields changes.
    pub fn on_fields<const N: usize>(kind: Kind, fields: [&str; N]) -> Self {
        let triggers = vec![Trigger::new(kind.clone(), Keys::Itself).on_fields(fields)];
        Self { triggers, ..Self::standing(kind, []) }
    }

    /// A controller with fixed keys, for work that belongs to no single object. The kind must be cluster-scoped.
    pub fn standing<const N: usize>(kind: Kind, keys: [&str; N]) -> Self {
        let standing = keys.map(str::to_owned).into();
        Self {
            kind,
            triggers: Vec::new(),
            concurrency_setting: None,
            standing,
            serial: false,
            on_versions: None,
            finalizer: None,
        }
    }

    pub fn serial(self) -> Self {
        Self { serial: true, ..self }
    }

    /// Declares the finalizer that the plugin puts on the controller's objects. The host does not add it.
    pub fn finalizing(self, finalizer: &str) -> Self {
        Self { finalizer: Some(finalizer.into()), ..self }
    }

    /// Has this standing key queued whenever another call sets an operand's version.
    pub fn following_versions(self, key: &str) -> Self {
        Self { on_versions: Some(key.into()), ..self }
    }

    pub fn trigger(mut self, trigger: Trigger) -> Self {
        self.triggers.push(trigger);
        self
    }

    /// Also reconciles an object whenever one of this kind changes that it owns.
    pub fn owning(self, kind: Kind) -> Self {
        self.trigger(Trigger::new(kind, Keys::Owner))
    }

    /// Lets this number setting lower the limit on concurrent reconciles.
    pub fn concurrency_from(self, setting: &str) -> Self {
        Self { concurrency_setting: Some(setting.into()), ..self }
    }
}

/// Maps a change to a watched object to the keys that a controller should reconcile. Both the object's old state and
/// its new state are mapped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    /// The watched kind whose changes count.
    pub kind: Kind,
    /// The way in which keys are derived from the changed object.
    pub keys: Keys,
    /// JSON pointers into the changed object. If there are any, an update counts only when one of those fields changes.
    /// Creations and deletions always count, also a deletion that waits for finalizers.
    #[serde(default)]
    pub fields: Vec<String>,
}

impl Trigger {
    pub fn new(kind: Kind, keys: Keys) -> Self {
        Self { kind, keys, fields: Vec::new() }
    }

    pub fn on_fields<const N: usize>(self, fields: [&str; N]) -> Self {
        Self { fields: fields.map(str::to_owned).into(), ..self }
    }
}

/// The way in which a trigger derives a controller's keys from a changed object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Keys {
    /// Queues the changed object, which must be of the controller's kind.
    Itself,
    /// Queues those of the changed object's owners that are of the controller's kind.
    Owner,
    /// Queues the object that the changed object names in a `{namespace, name}` reference at this JSON pointer. A
    /// reference without a namespace means the changed object's namespace.
    ReferencedAt(String),
    /// Queues the controller's objects that have the changed object's name at this JSON pointer. The watch of the
    /// controller's kind must have an index on that pointer alone.
    NamingItAt(String),
    /// Queues this key, which must be one of the controller's standing keys.
    Named(String),
}

/// Asks the host to pass every change to a watched kind to the plugin's `informer` export.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Informer {
    /// The name that the host passes with each event: 1 to 63 lower-case letters, digits and dashes, unique among the
    /// plugin's informers.
    pub name: String,
    /// The watched kind whose changes are passed on.
    pub kind: Kind,
}

impl Informer {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind }
    }
}

/// An HTTP server without TLS that the host runs, and whose requests the plugin's `http-handler` export answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Listener {
    /// The name that the host passes with each request.
    pub name: String,
    /// The address to listen on: `host:port`, or `:port` for every interface. May refer to a setting as `$(name)`.
    pub address: String,
    /// The size of the largest request body to accept. The host accepts at most 1 MiB.
    pub max_body_bytes: u32,
    /// The only writes to Kubernetes objects that a request may cause, and the only objects that it may `use`. A
    /// request can never reach a BMC.
    #[serde(default)]
    pub writes: Vec<ObjectRule>,
}
