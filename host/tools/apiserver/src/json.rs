//! Reads and edits JSON in which any field may be absent.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn items_mut<'a>(object: &'a mut Value, field: &str) -> &'a mut [Value] {
    object.get_mut(field).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Returns the value at a JSON pointer, or null.
pub fn at<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}

pub fn remove(object: &mut Value, field: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.remove(field)).unwrap_or_default()
}

/// Sets a field, or removes it if the value is null.
pub fn set(object: &mut Value, field: &str, value: impl Into<Value>) {
    match value.into() {
        Value::Null => drop(remove(object, field)),
        value if object.is_object() || object.is_null() => object[field] = value,
        _ => {}
    }
}

/// Sets a field that is absent.
pub fn fill(object: &mut Value, field: &str, value: impl Into<Value>) {
    if object[field].is_null() {
        set(object, field, value);
    }
}

pub fn copy(object: &mut Value, field: &str, source: &Value) {
    set(object, field, source[field].clone());
}

/// Whether two objects are equal apart from the given fields.
pub fn equal_except(left: &Value, right: &Value, skipped: &[&str]) -> bool {
    let is_covered = |one: &Value, other: &Value| {
        fields(one).all(|(name, value)| skipped.contains(&name.as_str()) || other[name] == *value)
    };
    is_covered(left, right)
        && fields(right).all(|(name, _)| skipped.contains(&name.as_str()) || left.get(name).is_some())
}

/// Formats a time as Kubernetes stores it, in whole seconds.
pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn time_after(start: Timestamp, seconds: i64) -> String {
    time(start.checked_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX))
}
