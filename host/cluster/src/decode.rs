//! Parses the API server's objects one by one, so that an object that cannot be parsed affects no other.
//!
//! The API server accepts JSON that is nested 10,000 deep, and a `Value` takes 128 levels. Lists and watch events are
//! therefore framed as raw JSON, which has no such limit.

use std::fmt;

use davit_contract::{Error, ErrorKind, ObjectRef};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::{Map, Value, json, value::RawValue};

use crate::Object;

/// The reason of the error for an object that exists, but that the host cannot parse.
pub const UNREADABLE: &str = "Unreadable";

/// One object of a list or a watch event.
pub enum Item {
    Readable(Object),
    /// The object cannot be parsed for this reason, so the `Object` has nothing but its identity.
    Unreadable(Object, String),
}

impl Item {
    /// Fails only if the JSON lacks what every object has, which no API server sends.
    pub fn decode(raw: &RawValue) -> Result<Self, Error> {
        let object = |json| Object::new(json).ok_or_else(|| malformed("it has no name or no numeric resourceVersion"));
        match parse(raw) {
            Ok(json) => Ok(Self::Readable(object(json)?)),
            Err(cause) => {
                let Envelope { metadata } = serde_json::from_str(raw.get()).map_err(malformed)?;
                Ok(Self::Unreadable(object(json!({"metadata": metadata}))?, cause.to_string()))
            }
        }
    }

    pub fn object(&self) -> &Object {
        let (Self::Readable(object) | Self::Unreadable(object, _)) = self;
        object
    }
}

#[derive(Deserialize)]
struct Envelope {
    metadata: Identity,
}

#[derive(Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    namespace: Option<String>,
    name: String,
    resource_version: String,
}

/// Returns an object's resourceVersion, without parsing the rest.
pub fn version_of(object: &[u8]) -> Option<u64> {
    serde_json::from_slice::<Envelope>(object).ok()?.metadata.resource_version.parse().ok()
}

/// Parses a document, and skips `metadata.managedFields` unparsed. Any user can nest that field, in any kind.
pub fn parse(raw: &RawValue) -> serde_json::Result<Value> {
    serde_json::from_str::<Fields<true>>(raw.get()).map(|fields| Value::Object(fields.0))
}

pub fn malformed(cause: impl fmt::Display) -> Error {
    ErrorKind::Unreachable.because(format!("the API server sent a malformed object: {cause}"))
}

pub fn unreadable(target: &ObjectRef, cause: impl fmt::Display) -> Error {
    ErrorKind::Invalid.because(format!("{target} cannot be read: {cause}")).with_reason(UNREADABLE)
}

/// The fields of a document's root, or of its `metadata`.
struct Fields<const IS_ROOT: bool>(Map<String, Value>);

impl<'de, const IS_ROOT: bool> Deserialize<'de> for Fields<IS_ROOT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Map::new()))
    }
}

impl<'de, const IS_ROOT: bool> Visitor<'de> for Fields<IS_ROOT> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            let value = match (IS_ROOT, name.as_str()) {
                (true, "metadata") => Value::Object(map.next_value::<Fields<false>>()?.0),
                (false, "managedFields") => {
                    map.next_value::<IgnoredAny>()?;
                    continue;
                }
                _ => map.next_value()?,
            };
            self.0.insert(name, value);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth))
    }

    fn decode(managed_fields: usize, spec: usize) -> Item {
        let (managed_fields, spec) = (nested(managed_fields), nested(spec));
        let metadata = format!(r#"{{"name":"a","resourceVersion":"7","managedFields":[{managed_fields}]}}"#);
        Item::decode(&RawValue::from_string(format!(r#"{{"spec":{spec},"metadata":{metadata}}}"#)).unwrap()).unwrap()
    }

    #[test]
    fn managed_fields_of_any_depth_are_dropped() {
        let Item::Readable(object) = decode(10_000, 1) else { panic!("it was set aside") };
        assert_eq!(object.json, json!({"metadata": {"name": "a", "resourceVersion": "7"}, "spec": {"a": 1}}));
    }

    /// A store keeps the bytes of a readable object, and must be able to parse them again.
    #[test]
    fn at_every_depth_an_object_is_either_set_aside_by_name_or_can_be_parsed_again() {
        let is_readable = |depth| match decode(1, depth) {
            Item::Readable(object) => serde_json::from_slice::<Value>(&object.to_bytes()).map(|_| true).unwrap(),
            Item::Unreadable(object, cause) => {
                assert!(
                    &*object.key.name == "a" && object.version == 7 && cause.contains("recursion limit"),
                    "{cause}"
                );
                false
            }
        };
        assert_eq!((1..200).chain([10_000]).filter(|depth| is_readable(*depth)).max(), Some(126));
    }
}
