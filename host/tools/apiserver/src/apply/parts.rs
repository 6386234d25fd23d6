//! Splits values into the parts that managers can own separately.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::field_set::{FieldSet, Step};
use crate::{
    schema::{ANY, ListType, Scalar, Schema, Shape},
    violation::{Path, Violations},
};

type Parts<'a> = BTreeMap<Step, (&'a Value, &'a Schema)>;

/// Whether the value can have several owners. Otherwise it is a scalar, or atomic.
pub fn is_granular(value: &Value, schema: &Schema) -> bool {
    match &schema.shape {
        Shape::Any => value.is_object(),
        Shape::Scalar(_) => false,
        Shape::List(_, list_type) => value.is_array() && *list_type != ListType::Atomic,
        Shape::Object(object) => value.is_object() && !object.is_atomic,
    }
}

pub fn field_schema<'a>(schema: &'a Schema, name: &str) -> &'a Schema {
    schema.object().and_then(|object| object.field(name)).unwrap_or(&ANY)
}

fn parts<'a>(value: &'a Value, schema: &'a Schema) -> Parts<'a> {
    match (value, &schema.shape) {
        _ if !is_granular(value, schema) => Parts::new(),
        (Value::Object(fields), _) => {
            fields.iter().map(|(name, it)| (Step::Field(name.clone()), (it, field_schema(schema, name)))).collect()
        }
        (Value::Array(list), Shape::List(items, _)) => {
            list.iter().filter_map(|item| Some((Step::Item(schema.key_of(item)?), (item, &**items)))).collect()
        }
        _ => Parts::new(),
    }
}

impl FieldSet {
    /// Returns the fields that a manager owns after it applies this value.
    pub fn of(value: &Value, schema: &Schema) -> Self {
        let mut set = Self::default();
        for (step, (part, part_schema)) in parts(value, schema) {
            let is_declared = matches!(&step, Step::Field(name) if schema.declared(name).is_some());
            let is_leaf = !is_granular(part, part_schema) || part.as_object().is_some_and(Map::is_empty);
            set.insert(step, Self { is_member: is_leaf || !is_declared, ..Self::of(part, part_schema) });
        }
        set
    }

    fn everything_in(value: &Value, schema: &Schema) -> Self {
        let parts = parts(value, schema).into_iter();
        Self { is_member: true, children: parts.map(|(step, (it, of))| (step, Self::everything_in(it, of))).collect() }
    }
}

#[derive(Default)]
pub struct Difference {
    /// The fields that were added or modified.
    pub changed: FieldSet,
    pub removed: FieldSet,
}

impl Difference {
    pub fn between(old: &Value, new: &Value, schema: &Schema) -> Self {
        let mut difference = Self::default();
        if old == new {
            return difference;
        }
        let (mut old_parts, new_parts) = (parts(old, schema), parts(new, schema));
        let is_scalar = |value: &Value| !value.is_null() && !is_granular(value, schema);
        difference.changed.is_member = old_parts.is_empty() && new_parts.is_empty() || is_scalar(old) || is_scalar(new);
        for (step, (part, schema)) in new_parts {
            match old_parts.remove(&step) {
                Some((earlier, _)) => {
                    let Self { changed, removed } = Self::between(earlier, part, schema);
                    difference.removed.insert(step.clone(), removed);
                    difference.changed.insert(step, changed);
                }
                None => difference.changed.insert(step, FieldSet::everything_in(part, schema)),
            }
        }
        for (step, (part, schema)) in old_parts {
            difference.removed.insert(step, FieldSet::everything_in(part, schema));
        }
        difference
    }
}

/// Removes the members of the set. As on a real server, a map or list that loses all its parts becomes null.
pub fn remove(value: &mut Value, set: &FieldSet, schema: &Schema) {
    let keeps = |step: Step, part: &mut Value, schema: &Schema| match set.children.get(&step) {
        Some(child) if child.is_member => false,
        Some(child) => {
            remove(part, child, schema);
            true
        }
        None => true,
    };
    let is_empty = match (&mut *value, &schema.shape) {
        (Value::Object(fields), _) => {
            fields.retain(|name, part| keeps(Step::Field(name.clone()), part, field_schema(schema, name)));
            fields.is_empty()
        }
        (Value::Array(list), Shape::List(items, _)) => {
            list.retain_mut(|item| schema.key_of(item).is_none_or(|key| keeps(Step::Item(key), item, items)));
            list.is_empty()
        }
        _ => false,
    };
    if is_empty {
        *value = Value::Null;
    }
}

/// Finds what keeps a configuration from being applied at all. An apply does not prune unknown fields.
pub fn check_types(value: &Value, schema: &Schema, path: &Path, found: &mut Violations) {
    match (&schema.shape, value) {
        (_, Value::Null) | (Shape::Scalar(Scalar::Int32 | Scalar::Int64), Value::Number(_)) => {}
        (Shape::Scalar(Scalar::IntOrString | Scalar::Quantity | Scalar::Time | Scalar::MicroTime), _) => {}
        (Shape::Object(object), Value::Object(fields)) => {
            for (name, value) in fields {
                match object.field(name) {
                    Some(field) => check_types(value, field, &path.field(name), found),
                    None => found.add(path.field(name), "field not declared in schema"),
                }
            }
        }
        (Shape::List(items, list_type), Value::Array(list)) => {
            let mut keys = BTreeSet::new();
            for (index, item) in list.iter().enumerate() {
                check_types(item, items, &path.index(index), found);
                match schema.key_of(item).map(|key| keys.replace(key)) {
                    Some(Some(key)) => found.add(path, format_args!("duplicate entries for key [{key}]")),
                    None if *list_type != ListType::Atomic => found.add(path.index(index), "omits the list's key"),
                    _ => {}
                }
            }
        }
        (shape, _) => found.ensure(shape.admits(value), path, format_args!("expected {}, got {value}", shape.name())),
    }
}
