//! Objects and their events, as caches handle them.

use std::sync::Arc;

use bytes::Bytes;
use davit_contract::{EACH, FOLD, Kind, ObjectRef, fold};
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
    /// Drops `managedFields`, which is often half of an object. Returns `None` without a name or a resourceVersion.
    pub fn new(mut json: Value) -> Option<Self> {
        let metadata = json.get_mut("metadata")?.as_object_mut()?;
        metadata.remove("managedFields");
        let text = |field| metadata.get(field).and_then(Value::as_str);
        let (key, version) = (Key::new(text("namespace"), text("name")?), text("resourceVersion")?.parse().ok()?);
        Some(Self { key, version, json })
    }

    /// Returns the JSON with no spare capacity, since caches and traces keep it for long.
    pub fn to_bytes(&self) -> Bytes {
        self.json.to_string().into_bytes().into_boxed_slice().into()
    }

    pub fn uid(&self) -> Option<&str> {
        self.json["metadata"]["uid"].as_str()
    }

    pub fn at(&self, pointer: &str) -> Option<&Value> {
        follow(&self.json, pointer)
    }

    /// Returns a field's values as an index has them: a string as it is, an absent field as `""`, the rest as JSON.
    pub fn texts_at(&self, pointer: &str) -> Vec<String> {
        if let Some(pointer) = pointer.strip_prefix(FOLD) {
            return self.texts_at(pointer).iter().map(|text| fold(text)).collect();
        }
        let mut steps = pointer.split(EACH);
        let first = Vec::from_iter(steps.next().and_then(|step| self.at(step)));
        let found = steps.fold(first, |lists, step| {
            let (filter, step) = split_filter(step);
            let items = lists.into_iter().filter_map(Value::as_array).flatten();
            let chosen = items.filter(|item| filter.is_none_or(|(name, value)| item[name] == value));
            chosen.filter_map(|item| follow(item, step)).collect()
        });
        let text = |field: &Value| field.as_str().map_or_else(|| field.to_string(), str::to_owned);
        let texts: Vec<_> = found.into_iter().filter(|field| !field.is_null()).map(text).collect();
        if texts.is_empty() { vec![String::new()] } else { texts }
    }

    /// Whether the object has just been removed, as in the reply to the write that took off its last finalizer.
    pub fn is_gone(&self) -> bool {
        let metadata = &self.json["metadata"];
        !metadata["deletionTimestamp"].is_null()
            && metadata["finalizers"].as_array().is_none_or(Vec::is_empty)
            && metadata["deletionGracePeriodSeconds"].as_u64() == Some(0)
    }
}

/// Like `Value::pointer`, which allocates twice for each step. Every event follows hundreds of pointers.
fn follow<'a>(json: &'a Value, pointer: &str) -> Option<&'a Value> {
    let Some(steps) = pointer.strip_prefix('/') else { return pointer.is_empty().then_some(json) };
    steps.split('/').try_fold(json, |value, step| match value {
        Value::Object(fields) if !step.contains('~') => fields.get(step),
        _ => value.pointer(&format!("/{step}")),
    })
}

/// Splits a leading `[name=value]` off the part of a pointer that follows `*`.
fn split_filter(step: &str) -> (Option<(&str, &str)>, &str) {
    let parts = step.strip_prefix('[').and_then(|step| step.split_once(']'));
    parts.and_then(|(filter, rest)| Some((Some(filter.split_once('=')?), rest))).unwrap_or((None, step))
}

/// An addition, an update or a removal.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub old: Option<Object>,
    pub new: Option<Object>,
    /// The removal was not seen but concluded from a list, so `old` may not be the last state.
    pub is_inferred: bool,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pointer_leads_where_serde_json_says() {
        let json = json!({"a": {"b/c": [7, {"": 8}], "~": 9}, "0": 1});
        for pointer in ["", "a", "/", "/0", "/a/b~1c/1/", "/a/b~1c/01", "/a/~0", "/a/x/y", "/0/0"] {
            assert_eq!(follow(&json, pointer), json.pointer(pointer), "{pointer}");
        }
    }

    #[test]
    fn a_filter_chooses_the_items_of_a_list() {
        let items = json!([{"type": "Ready", "reason": "Bound"}, {"type": "Healthy", "reason": "OK"}, 7]);
        let object = Object::new(json!({"metadata": {"name": "a", "resourceVersion": "1"}, "items": items})).unwrap();
        assert_eq!(object.texts_at("/items/*/reason"), ["Bound", "OK"]);
        assert_eq!(object.texts_at("/items/*[type=Healthy]/reason"), ["OK"]);
        assert_eq!(object.texts_at("/items/*[type=Blocked]/reason"), [""]);
    }
}
