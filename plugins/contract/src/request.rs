//! The documents with which a plugin queries, patches and deletes Kubernetes objects.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    object::{Kind, ObjectRef},
    permission::Verb,
    resource::is_default,
    selector::Selector,
};

/// Selects Kubernetes objects of one kind, for `cache.find`, `cache.count`, `cluster.list` and `cluster.list-page`. The
/// last two take no `fields`, `offset` or `limit`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// The kind of the objects.
    pub kind: Kind,
    /// The only namespace to search. If absent, the query covers the whole cache, or for `cluster.list` the whole
    /// cluster.
    pub namespace: Option<String>,
    /// Limits the matches to the objects with matching labels.
    #[serde(default)]
    pub selector: Selector,
    /// The values that fields must have, by JSON pointer. `""` matches an absent field. The watch must declare an index
    /// on exactly these pointers.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    /// The position among the matches at which the result starts. The result wraps around to the first match, so
    /// callers that pass a hash are spread evenly.
    #[serde(default)]
    pub offset: u32,
    /// The most objects to return, or absent for all.
    pub limit: Option<u32>,
}

impl Query {
    pub fn all(kind: Kind) -> Self {
        Self { kind, namespace: None, selector: Selector::default(), fields: BTreeMap::new(), offset: 0, limit: None }
    }
}

/// Selects some fields of the cached objects of one kind, for `cache.rows`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Projection {
    /// The kind of the objects.
    pub kind: Kind,
    /// The JSON pointers of the fields to return. The watch must declare an index on exactly these pointers.
    pub fields: Vec<String>,
    /// The keys of the labels to return.
    #[serde(default)]
    pub labels: Vec<String>,
    /// Limits the rows to the objects with matching labels.
    #[serde(default)]
    pub selector: Selector,
    /// Limits the rows to those in which each of these fields has one of the listed values.
    #[serde(default)]
    pub among: BTreeMap<String, BTreeSet<String>>,
}

impl Projection {
    pub fn new(kind: Kind, fields: &[&str]) -> Self {
        let fields = fields.iter().map(|field| (*field).into()).collect();
        Self { kind, fields, labels: Vec::new(), selector: Selector::default(), among: BTreeMap::new() }
    }

    pub fn among(mut self, field: &str, values: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.among.insert(field.into(), values.into_iter().map(Into::into).collect());
        self
    }
}

/// The fields of one object that a `Projection` asks for. An object has a row for each value of a field with `*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// The object's namespace, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
    /// The values of the projection's `fields`, in their order. An absent field is `""`.
    pub fields: Vec<String>,
    /// The values of the projection's `labels`, in their order.
    pub labels: Vec<Option<String>>,
}

/// The options of `cluster.patch`. By default, the patch is a JSON merge patch of the object itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct PatchOptions {
    /// Patches the status subresource in place of the object itself.
    pub status: bool,
    /// The name of a field manager. If given, the patch is a server-side apply, which may create the object.
    pub apply_as: Option<String>,
    /// Makes an apply fail with a conflict where another manager owns a field. Otherwise the apply is forced.
    #[serde(skip_serializing_if = "is_default")]
    pub unforced: bool,
    /// Patches `spec.replicas` of the scale subresource, and returns the Scale. It takes the verb `patch` on a kind
    /// such as `Deployment/scale`, and goes with no other option.
    #[serde(skip_serializing_if = "is_default")]
    pub scale: bool,
}

impl PatchOptions {
    pub fn of_status() -> Self {
        Self { status: true, ..Self::default() }
    }
}

/// The options of `cluster.list-page`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ListOptions {
    /// A field selector in Kubernetes' syntax, such as `spec.nodeName=a,status.phase!=Failed`.
    pub field_selector: String,
    /// The most objects of the page, up to 500, which is also the default.
    pub limit: Option<u32>,
    /// The token with which the page before this one ended.
    pub r#continue: Option<String>,
}

impl ListOptions {
    pub const MAX_LIMIT: u32 = 500;

    pub fn page_size(&self) -> u32 {
        self.limit.filter(|limit| *limit > 0).unwrap_or(Self::MAX_LIMIT).min(Self::MAX_LIMIT)
    }
}

/// One page of a list, as `cluster.list-page` returns it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Page")]
pub struct Page<T = Value> {
    /// The objects, ordered by namespace and name.
    pub items: Vec<T>,
    /// The token for the next page, which is absent on the last. A page may have a token and no items.
    pub r#continue: Option<String>,
}

/// The options of `cluster.delete`. If the object lacks the UID or the version that they name, the error is a conflict.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Preconditions {
    /// The UID that the object must have.
    pub uid: Option<String>,
    /// The `resourceVersion` that the object must have.
    pub resource_version: Option<String>,
    /// What becomes of the object's dependents. The default is `Background`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propagation_policy: Option<Propagation>,
    /// Evicts a Pod, which its PodDisruptionBudget can refuse as `unreachable`. It takes the verb `create` on the kind
    /// `Pod/eviction`.
    #[serde(skip_serializing_if = "is_default")]
    pub evict: bool,
}

/// What becomes of the dependents of a deleted object, as with `kubectl delete --cascade`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Propagation {
    /// The dependents are deleted once the owner is gone.
    Background,
    /// The dependents are deleted first, and the owner stays until those that block its deletion are gone.
    Foreground,
    /// The dependents stay, and lose their reference to the owner.
    Orphan,
}

/// A change to one object, as the host passes it from the sandbox to the API server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub target: ObjectRef,
    pub change: Change,
}

/// The operation of a [`Write`], with its document and options.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    Create(Value),
    Patch(Value, PatchOptions),
    Delete(Preconditions),
}

impl Change {
    /// The subresource that needs a rule of its own, and the verb that the rule must have.
    pub fn subresource(&self) -> Option<(&'static str, Verb)> {
        match self {
            Self::Patch(_, PatchOptions { scale: true, .. }) => Some(("scale", Verb::Patch)),
            Self::Delete(Preconditions { evict: true, .. }) => Some(("eviction", Verb::Create)),
            _ => None,
        }
    }

    /// The verbs that the plugin must be granted in order to make this change.
    pub fn verbs(&self) -> &'static [Verb] {
        match self {
            Self::Create(_) => &[Verb::Create],
            Self::Patch(_, PatchOptions { status: true, .. }) => &[Verb::PatchStatus],
            Self::Patch(_, PatchOptions { apply_as: Some(_), .. }) => &[Verb::Create, Verb::Patch],
            Self::Patch(..) => &[Verb::Patch],
            Self::Delete(_) => &[Verb::Delete],
        }
    }
}

impl Write {
    /// The one verb that describes this write. A server-side apply counts as a patch.
    pub fn verb(&self) -> Verb {
        *self.change.verbs().last().expect("every change has a verb")
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb(), self.target)?;
        self.change.subresource().map_or(Ok(()), |(subresource, _)| write!(f, " ({subresource})"))
    }
}
