//! Turns an edit of a typed object into a merge patch that leaves alone the fields that the type lacks.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::bindings::encode;

/// The fields that identify an element of a list, in order of preference.
const IDENTITIES: [&str; 5] = ["uid", "id", "name", "key", "type"];

/// Serializes an object without its nulls, so that types need no attribute to leave out a `None`.
pub fn document(object: &impl Serialize) -> Value {
    parse_document(&encode(object))
}

/// Like [`document`], for an object that is serialized already.
pub fn parse_document(json: &[u8]) -> Value {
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
    let mut value = serde_json::from_slice(json).expect("a document is nested less than 128 deep");
    prune(&mut value);
    value
}

/// Returns the merge patch that makes an edit to `stored`, the whole object. `before` is the part of `stored` that the
/// type `R` sees, and `after` is that part once edited.
///
/// A struct is missing from `after` both when the edit removes it and when the edit empties its last field. Its fields
/// that `R` lacks are kept, unless `R` would then read the struct as still being there.
pub fn merge_patch<R: Serialize + DeserializeOwned>(stored: &Value, before: &Value, after: &Value) -> Value {
    let mut leftovers = Vec::new();
    let mut result = edited(stored, before, after, "", &mut leftovers);
    let view = |object: &Value| serde_json::from_slice::<R>(object.to_string().as_bytes()).ok().map(|it| document(&it));
    // Outer structs come first, so that each finds its parent in place.
    for Leftover { parent, name, fields } in leftovers {
        let mut trial = result.clone();
        if let Some(parent) = trial.pointer_mut(&parent) {
            parent[name] = Value::Object(fields);
        }
        if view(&trial) == view(&result) {
            result = trial;
        }
    }
    difference(stored, &result)
}

/// The fields that the type lacks, from a struct that is missing after the edit.
struct Leftover {
    /// The JSON pointer to the struct's parent in the edited object.
    parent: String,
    name: String,
    fields: Map<String, Value>,
}

/// Applies the edit from `before` to `after` to `stored`, which is the value at the JSON pointer `at`. The unknown
/// fields of each struct that the edit removes are added to `leftovers`.
fn edited(stored: &Value, before: &Value, after: &Value, at: &str, leftovers: &mut Vec<Leftover>) -> Value {
    match (stored, before, after) {
        (Value::Object(stored), _, Value::Object(new)) => {
            let mut fields = stored.clone();
            for (name, old) in before.as_object().into_iter().flatten().filter(|(name, _)| !new.contains_key(*name)) {
                leftovers.extend(leftovers_of(&fields.remove(name).unwrap_or_default(), old, at, name));
            }
            for (name, value) in new.iter().filter(|(name, value)| before[name] != **value) {
                let stored = stored.get(name).unwrap_or(&Value::Null);
                fields.insert(name.clone(), edited(stored, &before[name], value, &below(at, name), leftovers));
            }
            Value::Object(fields)
        }
        (Value::Array(stored), Value::Array(old), Value::Array(new)) => {
            let rebuild = |(position, origin): (usize, Option<usize>)| match origin {
                Some(origin) => {
                    let stored = stored.get(origin).unwrap_or(&Value::Null);
                    edited(stored, &old[origin], &new[position], &format!("{at}/{position}"), leftovers)
                }
                None => new[position].clone(),
            };
            origins(old, new).into_iter().enumerate().map(rebuild).collect()
        }
        _ => after.clone(),
    }
}

fn leftovers_of(stored: &Value, known: &Value, parent: &str, name: &str) -> Vec<Leftover> {
    let (Value::Object(stored), Value::Object(known)) = (stored, known) else { return Vec::new() };
    let (at, mut fields) = (below(parent, name), stored.clone());
    let inner = |(name, known): (&String, _)| leftovers_of(&fields.remove(name).unwrap_or_default(), known, &at, name);
    let mut found: Vec<_> = known.iter().flat_map(inner).collect();
    if !fields.is_empty() || !found.is_empty() {
        found.insert(0, Leftover { parent: parent.into(), name: name.into(), fields });
    }
    found
}

fn below(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

/// Finds, for each element of `new`, the position of the element of `old` that it was made from. An edited element
/// without an identity is matched by its position, provided that the list has kept its length.
fn origins(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let identity = |element: &Value| IDENTITIES.into_iter().find(|field| !element[field].is_null());
    let matchers: [&dyn Fn(usize, usize) -> bool; 4] = [
        &|from, to| from == to && old[from] == new[to],
        &|from, to| old[from] == new[to],
        &|from, to| identity(&old[from]).is_some_and(|field| old[from][field] == new[to][field]),
        &|from, to| from == to && old.len() == new.len() && identity(&old[from]).is_none(),
    ];
    let (mut origins, mut unmatched) = (vec![None; new.len()], Vec::from_iter(0..old.len()));
    for is_match in matchers {
        for (to, origin) in origins.iter_mut().enumerate().filter(|(_, origin)| origin.is_none()) {
            *origin = unmatched.iter().position(|from| is_match(*from, to)).map(|found| unmatched.remove(found));
        }
    }
    origins
}

/// The merge patch that turns `old` into `new`.
fn difference(old: &Value, new: &Value) -> Value {
    let (Value::Object(before), Value::Object(after)) = (old, new) else { return new.clone() };
    let removed = before.keys().filter(|name| !after.contains_key(*name)).map(|name| (name.clone(), Value::Null));
    let changed = after.iter().filter(|(name, value)| old[name] != **value);
    Value::Object(removed.chain(changed.map(|(name, value)| (name.clone(), difference(&old[name], value)))).collect())
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::is_default;

    #[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    struct Partial {
        #[serde(skip_serializing_if = "is_default")]
        status: Status,
        reference: Option<Reference>,
        #[serde(skip_serializing_if = "is_default")]
        items: Vec<Status>,
    }

    #[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    struct Status {
        sku: Option<String>,
        #[serde(skip_serializing_if = "is_default")]
        totals: Totals,
    }

    #[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    struct Totals {
        #[serde(skip_serializing_if = "is_default")]
        count: i32,
    }

    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct Reference {
        name: String,
    }

    fn patch(stored: Value, edit: impl FnOnce(&mut Partial)) -> Value {
        let before: Partial = serde_json::from_value(stored.clone()).unwrap();
        let mut after = before.clone();
        edit(&mut after);
        merge_patch::<Partial>(&stored, &document(&before), &document(&after))
    }

    #[test]
    fn emptying_the_last_known_field_removes_only_that_field_at_any_depth() {
        let stored = json!({"status": {"sku": "a", "state": "Reserved"}});
        assert_eq!(patch(stored, |it| it.status.sku = None), json!({"status": {"sku": null}}));
        let stored = json!({"status": {"totals": {"count": 2, "other": 1}}});
        assert_eq!(patch(stored, |it| it.status.totals.count = 0), json!({"status": {"totals": {"count": null}}}));
    }

    #[test]
    fn a_struct_that_is_set_to_none_goes_whole_and_takes_nothing_else_with_it() {
        let stored = json!({"reference": {"name": "a", "uid": "1"}, "status": {"sku": "a", "state": "Reserved"}});
        assert_eq!(patch(stored, |it| *it = Partial::default()), json!({"reference": null, "status": {"sku": null}}));
    }

    #[test]
    fn an_element_without_an_identity_keeps_what_the_type_lacks() {
        let items = |first, second| json!({"items": [{"x": 1, "totals": first}, {"x": 2, "totals": second}]});
        let stored = items(json!({"count": 2, "y": 1}), json!({"y": 2}));
        let swapped = patch(stored.clone(), |it| (it.items[0].totals.count, it.items[1].totals.count) = (1, 3));
        assert_eq!(swapped, items(json!({"count": 1, "y": 1}), json!({"count": 3, "y": 2})));
        assert_eq!(patch(stored, |it| it.items[0].totals.count = 0), items(json!({"y": 1}), json!({"y": 2})));
    }

    #[test]
    fn the_patch_holds_only_what_changed() {
        let stored = json!({"spec": {"a": 1, "b": 2, "c": 3, "unknown": 4}, "other": [1]});
        let before = json!({"spec": {"a": 1, "b": 2, "c": 3}, "other": [1]});
        let after = json!({"spec": {"a": 1, "b": 5, "d": {"e": 6}}, "other": [1]});
        assert_eq!(merge_patch::<Value>(&stored, &before, &after), json!({"spec": {"b": 5, "c": null, "d": {"e": 6}}}));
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
        assert_eq!(merge_patch::<Value>(&stored, &before, &after), expected);
    }

    #[test]
    fn a_document_has_no_nulls_at_any_depth() {
        assert_eq!(document(&json!({"a": null, "b": [{"c": null, "d": ""}]})), json!({"b": [{"d": ""}]}));
    }
}
