//! An object whose contents are mostly passed through, and the rules that all kinds share.

use std::collections::BTreeMap;

use davit_sdk::{ErrorKind, Metadata, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub const SPEC_HASH: &str = "operator.openshift.io/spec-hash";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub metadata: Metadata,
    /// Every other field. A null is as good as an absent one.
    #[serde(flatten)]
    pub body: Value,
}

impl Document {
    /// One field of the body as a type. An absent one is the type's default.
    pub fn read<T: DeserializeOwned + Default>(&self, field: &str) -> Result<T> {
        let typed = Option::deserialize(&self.body[field]).map(Option::unwrap_or_default);
        typed.map_err(|cause| ErrorKind::Invalid.because(format!("the {field} of {}: {cause}", self.metadata.name)))
    }

    pub fn stamp_spec_hash(&mut self) {
        self.metadata.annotations.insert(SPEC_HASH.into(), digest(self.body["spec"].to_string()));
    }

    /// `base` with this document's labels and annotations. A key that ends in a dash removes.
    pub fn metadata_over(&self, base: &Metadata) -> Metadata {
        let merged = |base: &BTreeMap<String, String>, own: &BTreeMap<String, String>| {
            let mut merged = base.clone();
            for (key, value) in own {
                match key.strip_suffix('-') {
                    Some(unwanted) => merged.remove(unwanted),
                    None => merged.insert(key.clone(), value.clone()),
                };
            }
            merged
        };
        Metadata {
            labels: merged(&base.labels, &self.metadata.labels),
            annotations: merged(&base.annotations, &self.metadata.annotations),
            ..base.clone()
        }
    }

    /// As it is to be created, with the labels and annotations of an `earlier` object of its name.
    pub fn successor_to(self, earlier: &Metadata) -> Self {
        let Metadata { labels, annotations, .. } = self.metadata_over(earlier);
        Self { metadata: Metadata { labels, annotations, ..self.metadata }, body: self.body }
    }
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Equal but for empty fields, which the API server does not store.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(x), Value::Object(y)) => x.keys().chain(y.keys()).all(|name| same(&a[name], &b[name])),
        (Value::Array(x), Value::Array(y)) => x.len() == y.len() && x.iter().zip(y).all(|(x, y)| same(x, y)),
        _ => a == b || (is_empty(a) && is_empty(b)),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(elements) => elements.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Sets the field that these names lead to, in place of whatever else is on the way.
pub fn put(value: &mut Value, path: &[&str], new: impl Into<Value>) {
    let place = path.iter().fold(value, |parent, name| {
        if !parent.is_object() {
            *parent = Value::Null;
        }
        &mut parent[name]
    });
    *place = new.into();
}
