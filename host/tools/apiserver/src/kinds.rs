//! Which kinds are served, and how each behaves.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
};

use davit_contract::{Error, ErrorKind, Kind};

use crate::{builtin, definition::Definition, names::NameRule, schema::Schema};

pub const DEFINITION: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");
pub const NAMESPACE: Kind = Kind::new("v1", "Namespace");

static UNDEFINED: LazyLock<Arc<KindInfo>> = LazyLock::new(|| {
    Arc::new(KindInfo {
        origin: Origin::Undefined,
        schema: Arc::new(Schema::default().into_resource()),
        is_namespaced: None,
        has_status: true,
        scale: Some(ScalePaths::default()),
        generation: Generation::Spec,
        name_rule: NameRule::Subdomain,
        metadata_schema: None,
        selectable_fields: Vec::new(),
    })
});

pub struct KindInfo {
    pub origin: Origin,
    pub schema: Arc<Schema>,
    pub is_namespaced: Option<bool>,
    pub has_status: bool,
    pub scale: Option<ScalePaths>,
    pub generation: Generation,
    pub name_rule: NameRule,
    /// A definition's own restrictions on `metadata.name`.
    pub metadata_schema: Option<Schema>,
    pub selectable_fields: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A built-in kind, with the name of its type in the table.
    BuiltIn(&'static str),
    Defined,
    /// A kind that only the lenient mode serves.
    Undefined,
}

/// Which changes start a new generation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    None,
    Spec,
    /// Any change outside the metadata and the status subresource.
    Content,
    /// Like `Content`, and also a change of this field of the metadata.
    ContentAnd(&'static str),
}

/// JSON pointers to the fields behind the scale subresource.
pub struct ScalePaths {
    pub spec_replicas: String,
    pub status_replicas: String,
    pub selector: Option<String>,
}

impl Default for ScalePaths {
    fn default() -> Self {
        let selector = Some("/spec/selector".into());
        Self { spec_replicas: "/spec/replicas".into(), status_replicas: "/status/replicas".into(), selector }
    }
}

/// The installed definitions, by name.
#[derive(Default)]
pub struct Kinds(BTreeMap<String, Arc<Definition>>);

impl Kinds {
    pub fn define(&mut self, definition: Arc<Definition>) {
        self.0.insert(definition.name.clone(), definition);
    }

    pub fn undefine(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn find(&self, kind: &Kind, is_lenient: bool) -> Result<&KindInfo, Error> {
        if let Some(info) = self.0.values().find_map(|definition| definition.served(kind)) {
            return Ok(info);
        }
        if let Some(info) = builtin::find(kind) {
            return Ok(info);
        }
        let group = kind.group();
        let is_open =
            || group.contains('.') && !builtin::has_group(group) && self.0.values().all(|it| it.group != group);
        if is_lenient && is_open() && !kind.kind.is_empty() { Ok(&UNDEFINED) } else { Err(not_served(kind)) }
    }
}

/// The operator's error for a kind that the cluster does not serve.
pub fn not_served(kind: &Kind) -> Error {
    let message = format!("the cluster does not serve {kind}; install its CustomResourceDefinition");
    ErrorKind::Unreachable.because(message).with_reason("KindNotServed")
}
