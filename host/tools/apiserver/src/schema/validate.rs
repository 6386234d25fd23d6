//! Checks a custom resource against its schema.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Scalar, Schema, Shape};
use crate::{
    json::items,
    violation::{Path, Violations},
};

/// `old` is the value that was stored at the same place, or null. As on a real server, a value that has not changed is
/// not checked again.
pub fn validate(value: &Value, old: &Value, schema: &Schema, path: &Path, found: &mut Violations) {
    if schema.go_type.is_some() || if value.is_null() { schema.is_nullable } else { value == old } {
        return;
    }
    let overflows = matches!(schema.shape, Shape::Scalar(Scalar::Int32))
        && value.as_i64().is_some_and(|it| i32::try_from(it).is_err());
    if overflows || !schema.shape.admits(value) {
        return found.invalid(path, value, format_args!("must be of type {}", schema.shape.name()));
    }
    if let Some(constraints) = &schema.constraints {
        constraints.check(value, path, found);
        found.check(!constraints.is_immutable || old.is_null(), path, value, "failed rule: self == oldSelf");
    }
    match (&schema.shape, value) {
        (Shape::Object(object), Value::Object(fields)) => {
            for (name, value) in fields {
                if let Some(field) = object.field(name).filter(|_| !value.is_null() || old.get(name) != Some(value)) {
                    validate(value, &old[name], field, &path.field(name), found);
                }
            }
        }
        (Shape::List(item_schema, _), Value::Array(list)) => {
            let mut keys = BTreeSet::new();
            for (index, item) in list.iter().enumerate() {
                let (path, key) = (path.index(index), schema.key_of(item));
                let earlier = key.as_ref().and_then(|_| items(old).iter().find(|it| schema.key_of(it) == key));
                validate(item, earlier.unwrap_or(&Value::Null), item_schema, &path, found);
                if let Some(duplicate) = key.and_then(|key| keys.replace(key)) {
                    found.add(path, format_args!("Duplicate value: {}", duplicate.trim_start_matches('=')));
                }
            }
        }
        _ => {}
    }
}
