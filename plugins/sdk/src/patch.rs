//! Turns an edit of a typed object into a merge patch that spares the fields the type lacks.

use serde::Serialize;
use serde_json::{Map, Value};

/// Fields that tell which list element is which, most telling first.
const IDENTITIES: [&str; 5] = ["uid", "id", "name", "key", "type"];

/// JSON without nulls, so that types need no attribute to leave out a `None`.
pub fn document(object: &impl Serialize) -> Value {
    fn prune(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|_, field| {
                prune(field);
                !field.is_null()
            }),
            Value::Array(elements) => elements.iter_mut().for_each(prune),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(object).expect("documents have only string keys");
    prune(&mut value);
    value
}

/// `before` is the type's view of `stored`, and `after` is that view once edited.
pub fn merge_patch(stored: &Value, before: &Value, after: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (before, after) else { return edited(stored, before, after) };
    let removed = old.keys().filter(|name| !new.contains_key(*name)).map(|name| (name.clone(), Value::Null));
    let changed = new.iter().filter(|(name, value)| before[name] != **value);
    let changed = changed.map(|(name, value)| (name.clone(), merge_patch(&stored[name], &before[name], value)));
    Value::Object(removed.chain(changed).collect())
}

/// `stored` with the edit made. A merge patch replaces lists whole, so they are rebuilt this way.
fn edited(stored: &Value, before: &Value, after: &Value) -> Value {
    match (stored, before, after) {
        (Value::Object(stored), Value::Object(old), Value::Object(new)) => {
            let mut fields: Map<_, _> = stored.clone();
            fields.retain(|name, _| new.contains_key(name) || !old.contains_key(name));
            for (name, value) in new.iter().filter(|(name, value)| before[name] != **value) {
                fields.insert(name.clone(), edited(stored.get(name).unwrap_or(&Value::Null), &before[name], value));
            }
            Value::Object(fields)
        }
        (Value::Array(stored), Value::Array(old), Value::Array(new)) => {
            let mut unclaimed: Vec<_> = stored.iter().zip(old).collect();
            let rebuild = |element: &Value| {
                let equal = unclaimed.iter().position(|(_, old)| *old == element);
                match equal.or_else(|| unclaimed.iter().position(|(_, old)| same_identity(old, element))) {
                    Some(index) => {
                        let (stored, old) = unclaimed.remove(index);
                        edited(stored, old, element)
                    }
                    None => element.clone(),
                }
            };
            new.iter().map(rebuild).collect()
        }
        _ => after.clone(),
    }
}

fn same_identity(a: &Value, b: &Value) -> bool {
    IDENTITIES.iter().find(|field| !a[field].is_null()).is_some_and(|field| a[field] == b[field])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_patch_holds_only_what_changed() {
        let stored = json!({"spec": {"a": 1, "b": 2, "c": 3, "unknown": 4}, "other": [1]});
        let before = json!({"spec": {"a": 1, "b": 2, "c": 3}, "other": [1]});
        let after = json!({"spec": {"a": 1, "b": 5, "d": {"e": 6}}, "other": [1]});
        assert_eq!(merge_patch(&stored, &before, &after), json!({"spec": {"b": 5, "c": null, "d": {"e": 6}}}));
    }

    #[test]
    fn unknown_fields_survive_inside_lists_that_are_edited_and_reordered() {
        let stored = json!({"list": [
            {"name": "a", "n": 1, "gone": 0, "x": "A", "ports": [{"port": 1, "y": "P"}]},
            {"name": "b", "x": "B"},
            {"name": "c", "x": "C"},
        ]});
        let before =
            json!({"list": [{"name": "a", "n": 1, "gone": 0, "ports": [{"port": 1}]}, {"name": "b"}, {"name": "c"}]});
        let after =
            json!({"list": [{"name": "c"}, {"name": "d"}, {"name": "a", "n": 2, "ports": [{"port": 2}, {"port": 1}]}]});
        let expected = json!({"list": [
            {"name": "c", "x": "C"},
            {"name": "d"},
            {"name": "a", "n": 2, "x": "A", "ports": [{"port": 2}, {"port": 1, "y": "P"}]},
        ]});
        assert_eq!(merge_patch(&stored, &before, &after), expected);
    }

    #[test]
    fn a_document_has_no_nulls_at_any_depth() {
        assert_eq!(document(&json!({"a": null, "b": [{"c": null, "d": ""}]})), json!({"b": [{"d": ""}]}));
    }
}
