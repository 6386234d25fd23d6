//! Merges an applied configuration into the live object.

use serde_json::Value;

use super::parts::{field_schema, is_granular};
use crate::schema::{Schema, Shape};

pub fn merge(live: &Value, applied: &Value, schema: &Schema) -> Value {
    match (live, applied, &schema.shape) {
        _ if !is_granular(live, schema) => applied.clone(),
        (Value::Object(live), Value::Object(applied), _) => {
            let mut merged = live.clone();
            for (name, value) in applied {
                let earlier = live.get(name).unwrap_or(&Value::Null);
                merged.insert(name.clone(), merge(earlier, value, field_schema(schema, name)));
            }
            merged.into()
        }
        (Value::Array(live), Value::Array(applied), Shape::List(items, _)) => {
            merge_lists(live, applied, schema, items).into()
        }
        (Value::Object(fields), Value::Null, Shape::Object(_)) if !fields.is_empty() => live.clone(),
        (Value::Array(list), Value::Null, _) if !list.is_empty() => live.clone(),
        _ => applied.clone(),
    }
}

/// Puts the applied items in the applied order. Each other item stays as near to its live neighbours as that allows.
fn merge_lists(live: &[Value], applied: &[Value], list: &Schema, items: &Schema) -> Vec<Value> {
    let [live_keys, applied_keys] = [live, applied].map(|it| it.iter().map(|it| list.key_of(it)).collect::<Vec<_>>());
    let (mut merged, mut next_live) = (Vec::new(), 0);
    for (index, (item, key)) in applied.iter().zip(&applied_keys).enumerate() {
        let next_shared = applied_keys[index..].iter().find(|key| live_keys.contains(key));
        while let Some(live_key) = live_keys.get(next_live).filter(|live_key| Some(*live_key) != next_shared) {
            if !applied_keys.contains(live_key) {
                merged.push(live[next_live].clone());
            } else if next_shared.is_none() {
                next_live += 1;
                break;
            }
            next_live += 1;
        }
        if live_keys.get(next_live) == Some(key) {
            next_live += 1;
        }
        let earlier = live_keys.iter().position(|it| it == key).map_or(&Value::Null, |found| &live[found]);
        merged.push(merge(earlier, item, items));
    }
    let rest = live.iter().zip(&live_keys).skip(next_live).filter(|(_, key)| !applied_keys.contains(key));
    merged.extend(rest.map(|(item, _)| item.clone()));
    merged
}
