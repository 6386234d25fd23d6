//! What a plugin's `describe` returns.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    admission::AdmissionRule,
    dns,
    fetch::HttpRule,
    object::Kind,
    permission::{ObjectRule, RedfishRule},
    resource::is_default,
    selector::Selector,
    setting::{Setting, Settings},
};

pub const MANIFEST_FORMAT: u32 = 1;
/// Marks an indexed field that holds an identifier with many spellings, such as a MAC address.
pub const FOLD: &str = "fold:";
/// In an indexed field, stands for each item of a list.
pub const EACH: &str = "/*";

/// A value as an index on a [`FOLD`] field has it.
pub fn fold(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Unknown fields are refused, so that an older host never overlooks a restriction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Manifest {
    pub format: u32,
    pub name: String,
    pub version: String,
    pub description: String,
    pub settings: Vec<Setting>,
    /// What the plugin wants to do to Kubernetes objects.
    pub objects: Vec<ObjectRule>,
    /// What it wants to send to BMCs.
    pub redfish: Vec<RedfishRule>,
    /// The other servers that it wants to reach.
    pub http: Vec<HttpRule>,
    /// At most one for each kind.
    pub watches: Vec<Watch>,
    /// At most one for each kind, which must be watched.
    pub controllers: Vec<Controller>,
    pub listeners: Vec<Listener>,
    pub admission: Vec<AdmissionRule>,
    pub informers: Vec<Informer>,
    pub dns: Option<dns::Server>,
    /// It wants to change how much the operator logs.
    pub sets_verbosity: bool,
    /// The CustomResourceDefinitions of its own kinds, for `davit plugin manifests`. The operator installs none.
    pub definitions: Vec<serde_json::Value>,

    // The fields below are left out unless they are set, so that hosts from before them still load the plugin.
    /// The features that the host must have. A host that lacks one refuses the plugin when it loads it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<String>,
    /// The kinds, besides Secret, whose `data` and `stringData` the host keeps out of traces and error messages.
    /// Without this field, every kind whose name ends in `Secret` counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_kinds: Option<Vec<Kind>>,
    /// Values of settings that the operator warns of when it starts with this plugin bundled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<SettingWarning>,
    /// The operator exits if this plugin is bundled and can never run, as when it refuses a flag's value.
    #[serde(skip_serializing_if = "is_default")]
    pub essential: bool,
    /// If this plugin is bundled, it runs only when `--plugins` names it.
    #[serde(skip_serializing_if = "is_default")]
    pub off_by_default: bool,
}

impl Manifest {
    /// Its own rules, and those of its listeners.
    pub fn object_rules(&self) -> impl Iterator<Item = &ObjectRule> {
        self.objects.iter().chain(self.listeners.iter().flat_map(|listener| &listener.writes))
    }

    pub fn watch(&self, kind: &Kind) -> Option<&Watch> {
        self.watches.iter().find(|watch| watch.kind == *kind)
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

/// A value of a setting that works, but that an administrator should know to be risky.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingWarning {
    /// The name of one of the manifest's settings.
    pub setting: String,
    /// The risky value, as the plugin receives it.
    pub value: serde_json::Value,
    /// What the risk is, and how to avoid it.
    pub message: String,
}

impl SettingWarning {
    pub fn new(setting: &str, value: impl Into<serde_json::Value>, message: &str) -> Self {
        Self { setting: setting.into(), value: value.into(), message: message.into() }
    }
}

/// A cache that is filled before the plugin's first call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watch {
    pub kind: Kind,
    /// May refer to settings.
    pub namespace: Option<String>,
    #[serde(default)]
    pub selector: Selector,
    /// Each is the set of JSON pointers that some query looks up together. A pointer that follows
    /// `fold:` is indexed by its letters and digits alone, in lower case. One pointer of a set may
    /// have `*` in place of list positions.
    #[serde(default)]
    pub indexes: Vec<BTreeSet<String>>,
    /// The plugin starts even if this kind cannot be listed. The cache is empty until it can.
    #[serde(default)]
    pub optional: bool,
    /// Indexed fields with few values, by which the host counts the objects in its metrics.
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

    pub fn index<const N: usize>(mut self, fields: [&str; N]) -> Self {
        self.indexes.push(fields.map(str::to_owned).into());
        self
    }

    pub fn tally(mut self, field: &str) -> Self {
        self.tallies.push(field.into());
        self.index([field])
    }

    pub fn has_index<'a>(&self, fields: impl Iterator<Item = &'a String> + Clone) -> bool {
        self.indexes.iter().any(|index| index.iter().eq(fields.clone()))
    }
}

/// Reconciles every object of a kind once at the start, and then as its triggers say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Controller {
    pub kind: Kind,
    pub triggers: Vec<Trigger>,
    /// A number setting that, when given, lowers the host's bound on concurrent calls.
    pub concurrency_setting: Option<String>,
    /// Names to reconcile at the start in place of the kind's objects. They need not exist.
    #[serde(default)]
    pub standing: Vec<String>,
    /// One call at a time, whatever its key.
    #[serde(default)]
    pub serial: bool,
    /// A standing key to wake whenever another sets an operand's version.
    pub on_versions: Option<String>,
    /// The one that it puts on its objects, so that the host can say which would wait for it.
    pub finalizer: Option<String>,
}

impl Controller {
    /// Woken by every change to its own objects.
    pub fn new(kind: Kind) -> Self {
        Self::on_fields(kind, [])
    }

    /// Woken by changes to these fields of its own objects.
    pub fn on_fields<const N: usize>(kind: Kind, fields: [&str; N]) -> Self {
        let triggers = vec![Trigger::new(kind.clone(), Keys::Itself).on_fields(fields)];
        Self { triggers, ..Self::standing(kind, []) }
    }

    /// For work that belongs to no single object. The kind must be cluster-scoped.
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

    pub fn finalizing(self, finalizer: &str) -> Self {
        Self { finalizer: Some(finalizer.into()), ..self }
    }

    pub fn following_versions(self, key: &str) -> Self {
        Self { on_versions: Some(key.into()), ..self }
    }

    pub fn trigger(mut self, trigger: Trigger) -> Self {
        self.triggers.push(trigger);
        self
    }

    pub fn concurrency_from(self, setting: &str) -> Self {
        Self { concurrency_setting: Some(setting.into()), ..self }
    }
}

/// Turns a change to a watched object into keys, from both its old and its new state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    pub kind: Kind,
    pub keys: Keys,
    /// JSON pointers. If there are any, an update counts only when one of them changes.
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Keys {
    /// The changed object.
    Itself,
    /// Its owners of the controller's kind.
    Owner,
    /// The object that it names, in a `{namespace, name}` reference at this JSON pointer. A
    /// reference without a namespace means the changed object's own.
    ReferencedAt(String),
    /// The controller's objects that have its name at this JSON pointer, which must be indexed.
    NamingItAt(String),
    /// One of the controller's standing keys.
    Named(String),
}

/// Has the plugin's `informer` export hear of every change to a watched kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Informer {
    pub name: String,
    pub kind: Kind,
}

impl Informer {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.into(), kind }
    }
}

/// A plain HTTP server, answered by the plugin's `http-handler`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Listener {
    pub name: String,
    /// `host:port`, or `:port` for every interface. May refer to settings.
    pub address: String,
    pub max_body_bytes: u32,
    /// The only writes that a request may cause. Requests never reach a BMC.
    #[serde(default)]
    pub writes: Vec<ObjectRule>,
}
