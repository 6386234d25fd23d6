//! Prunes a custom resource and fills in its defaults.

use serde_json::Value;

use super::{Schema, Shape};
use crate::{
    builtin,
    violation::{Path, Violations},
};

/// Drops unknown fields, and nulls where the schema allows none. Only metadata can be `malformed` at this stage.
pub fn prune(value: &mut Value, schema: &Schema, path: &Path, malformed: &mut Violations) {
    match (&schema.shape, value) {
        (_, value) if schema.go_type.is_some() => builtin::decode(value, schema, path, malformed),
        (Shape::Object(object), Value::Object(fields)) => fields.retain(|name, value| {
            let Some(field) = object.field(name) else { return false };
            if value.is_null() {
                return field.is_nullable || !object.fields.contains_key(name) && matches!(field.shape, Shape::Any);
            }
            prune(value, field, &path.field(name), malformed);
            true
        }),
        (Shape::List(schema, _), Value::Array(items)) => {
            for (index, item) in items.iter_mut().enumerate() {
                prune(item, schema, &path.index(index), malformed);
            }
        }
        _ => {}
    }
}

pub fn fill_defaults(value: &mut Value, schema: &Schema) {
    match (&schema.shape, value) {
        _ if schema.go_type.is_some() => {}
        (Shape::Object(object), Value::Object(fields)) => {
            for (name, default) in &object.defaults {
                if fields.get(name).is_none_or(|value| value.is_null() && !object.fields[name].is_nullable) {
                    fields.insert(name.clone(), default.clone());
                }
            }
            for (name, value) in fields.iter_mut().filter(|(_, value)| value.is_object() || value.is_array()) {
                object.field(name).into_iter().for_each(|field| fill_defaults(value, field));
            }
        }
        (Shape::List(schema, _), Value::Array(items)) => items.iter_mut().for_each(|item| fill_defaults(item, schema)),
        _ => {}
    }
}
