//! Decodes one of Davit's own objects as far as it can be decoded.

use davit_contract::{Metadata, Object, Spec};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

/// An object whose spec may be beyond its type, as can happen under another release's CRD.
pub struct Decoded<S: Spec> {
    /// The spec is the default if it could not be decoded.
    pub object: Object<S>,
    pub spec_error: Option<String>,
}

#[derive(Deserialize)]
struct Parts {
    metadata: Metadata,
    spec: Option<Value>,
    status: Option<Map<String, Value>>,
}

/// A field of the status that cannot be decoded counts as absent, so the operator writes it anew.
///
/// Returns `None` only if the metadata is malformed, which the API server does not allow.
pub fn decode<S: Spec>(json: &[u8]) -> Option<Decoded<S>> {
    let Parts { metadata, spec, status } = serde_json::from_slice(json).ok()?;
    let (spec, spec_error) = match spec.map(S::deserialize).transpose() {
        Ok(spec) => (spec.unwrap_or_default(), None),
        Err(error) => (S::default(), Some(error.to_string())),
    };
    let status = readable_status(status.unwrap_or_default());
    Some(Decoded { object: Object { metadata, spec, status }, spec_error })
}

/// Fields are tried one by one only if the whole fails, since every Policy and Plugin is decoded each second.
fn readable_status<T: Default + DeserializeOwned>(mut fields: Map<String, Value>) -> T {
    T::deserialize(&fields).unwrap_or_else(|_| {
        fields.retain(|name, value| T::deserialize(Value::from_iter([(name.clone(), value.clone())])).is_ok());
        T::deserialize(&fields).unwrap_or_default()
    })
}
