use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    object::{Kind, ObjectRef},
    permission::Verb,
    selector::Selector,
};

/// Selects cached objects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub kind: Kind,
    /// Absent means all that the watch covers.
    pub namespace: Option<String>,
    #[serde(default)]
    pub selector: Selector,
    /// Values by JSON pointer, with `""` for an absent field. The watch must declare an index on
    /// exactly these fields.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    /// Where among the matches to start. It wraps around, so a hash spreads callers evenly.
    #[serde(default)]
    pub offset: u32,
    pub limit: Option<u32>,
}

impl Query {
    pub fn all(kind: Kind) -> Self {
        Self { kind, namespace: None, selector: Selector::default(), fields: BTreeMap::new(), offset: 0, limit: None }
    }
}

/// The default is a JSON merge patch of the object itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct PatchOptions {
    /// Patch the status subresource.
    pub status: bool,
    /// Make it a forced server-side apply by this field manager, which may create the object.
    pub apply_as: Option<String>,
}

/// Delete only if the object still has these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Preconditions {
    pub uid: Option<String>,
    pub resource_version: Option<String>,
}

/// A change to one object, as the host passes it from the sandbox to the API server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub target: ObjectRef,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    Create(Value),
    Patch(Value, PatchOptions),
    Delete(Preconditions),
}

impl Change {
    /// The verbs that a grant must list.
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
    /// An apply counts as a patch.
    pub fn verb(&self) -> Verb {
        *self.change.verbs().last().expect("every change has a verb")
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb(), self.target)
    }
}
