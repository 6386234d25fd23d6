use std::sync::Arc;

use davit_contract::{FOLD, Kind, ObjectRef, fold};
use serde_json::Value;

/// Names an object within its kind. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Option<Arc<str>>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: Option<&str>, name: &str) -> Self {
        Self { namespace: namespace.map(Into::into), name: name.into() }
    }

    pub fn of_kind(&self, kind: &Kind) -> ObjectRef {
        kind.object(self.namespace.as_deref(), &self.name)
    }
}

impl From<&ObjectRef> for Key {
    fn from(target: &ObjectRef) -> Self {
        Self::new(target.namespace.as_deref(), &target.name)
    }
}

/// One version of an object, parsed. Stores keep only its bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub key: Key,
    /// The resourceVersion, which API servers issue in increasing order for each kind.
    pub version: u64,
    pub json: Value,
}

impl Object {
    /// Drops `managedFields`, which is often half of an object.
    pub fn new(mut json: Value) -> Option<Self> {
        let metadata = json.get_mut("metadata")?.as_object_mut()?;
        metadata.remove("managedFields");
        let text = |field| metadata.get(field).and_then(Value::as_str);
        let (key, version) = (Key::new(text("namespace"), text("name")?), text("resourceVersion")?.parse().ok()?);
        Some(Self { key, version, json })
    }

    pub fn uid(&self) -> Option<&str> {
        self.json["metadata"]["uid"].as_str()
    }

    /// A field as indexes see it: a string as it is, an absent one as `""`, the rest as JSON.
    pub fn text_at(&self, pointer: &str) -> String {
        if let Some(pointer) = pointer.strip_prefix(FOLD) {
            return fold(&self.text_at(pointer));
        }
        match self.json.pointer(pointer) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }
    }

    /// True of the reply to a write that removed the last finalizer.
    pub fn is_gone(&self) -> bool {
        let metadata = &self.json["metadata"];
        !metadata["deletionTimestamp"].is_null()
            && metadata["finalizers"].as_array().is_none_or(Vec::is_empty)
            && metadata["deletionGracePeriodSeconds"].as_u64() == Some(0)
    }
}

/// An addition, an update or a removal.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub old: Option<Object>,
    pub new: Option<Object>,
}
