//! A Kubernetes object with typed metadata and a JSON body, and the ways to merge and compare such objects.

use std::collections::BTreeMap;

use davit_sdk::{ErrorKind, Metadata, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub const SPEC_HASH: &str = "operator.openshift.io/spec-hash";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Unstructured {
    pub metadata: Metadata,
    /// Every field but `metadata`. A null field counts as absent.
    #[serde(flatten)]
    pub body: Value,
}

impl Unstructured {
    /// Deserializes one field of the body. An absent field gives the type's default.
    pub fn read<T: DeserializeOwned + Default>(&self, field: &str) -> Result<T> {
        let typed = Option::deserialize(&self.body[field]).map(Option::unwrap_or_default);
        typed.map_err(|cause| ErrorKind::Invalid.because(format!("the {field} of {}: {cause}", self.metadata.name)))
    }

    pub fn stamp_spec_hash(&mut self) {
        self.metadata.annotations.insert(SPEC_HASH.into(), digest(self.body["spec"].to_string()));
    }

    /// Returns `base` with this object's labels and annotations merged in. A key that ends in a dash removes that
    /// entry.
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

    /// Returns the object to create, which inherits the labels and annotations of an `earlier` object of the same name.
    pub fn inheriting_from(self, earlier: &Metadata) -> Self {
        let Metadata { labels, annotations, .. } = self.metadata_over(earlier);
        Self { metadata: Metadata { labels, annotations, ..self.metadata }, body: self.body }
    }
}

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Whether two values are equal apart from empty fields, which the API server does not store.
pub fn semantically_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(x), Value::Object(y)) => {
            x.keys().chain(y.keys()).all(|name| semantically_equal(&a[name], &b[name]))
        }
        (Value::Array(x), Value::Array(y)) => {
            x.len() == y.len() && x.iter().zip(y).all(|(x, y)| semantically_equal(x, y))
        }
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

/// Sets the field at `path`. Any parent on the path that is not an object is replaced by one.
pub fn set_field(value: &mut Value, path: &[&str], new: impl Into<Value>) {
    let place = path.iter().fold(value, |parent, name| {
        if !parent.is_object() {
            *parent = Value::Null;
        }
        &mut parent[name]
    });
    *place = new.into();
}
