//! Maps an event to the keys that it queues. It does no I/O.

use std::collections::BTreeSet;

use davit_contract::{Controller, Keys, Kind, Trigger};
use serde_json::Value;

use crate::{Event, Key, Object, Store};

/// Returns the keys that a controller reconciles when it starts. `own` has the objects of the controller's kind.
pub fn initial_keys(controller: &Controller, own: &Store) -> Vec<Key> {
    if controller.standing.is_empty() {
        own.keys()
    } else {
        controller.standing.iter().map(|name| Key::new(None, name)).collect()
    }
}

/// Returns the keys that an event queues for a controller of `kind`. `own` has the objects of that kind.
pub fn keys_for(trigger: &Trigger, event: &Event, kind: &Kind, namespaced: bool, own: &Store) -> BTreeSet<Key> {
    if !is_relevant(trigger, event) {
        return BTreeSet::new();
    }
    let key = |object: &Object, reference: &Value| {
        let name = reference["name"].as_str().filter(|name| !name.is_empty())?;
        let namespace = reference["namespace"].as_str().or(object.key.namespace.as_deref());
        Some(Key::new(if namespaced { Some(namespace?) } else { None }, name))
    };
    let keys_of = |object: &Object| -> Vec<Key> {
        match &trigger.keys {
            Keys::Itself => vec![object.key.clone()],
            Keys::Named(name) => vec![Key::new(None, name)],
            Keys::Owner => {
                let owners = object.json["metadata"]["ownerReferences"].as_array().into_iter().flatten();
                owners.filter(|owner| is_of_kind(owner, kind)).filter_map(|owner| key(object, owner)).collect()
            }
            Keys::ReferencedAt(pointer) => {
                object.at(pointer).and_then(|reference| key(object, reference)).into_iter().collect()
            }
            Keys::NamingItAt(pointer) => {
                let naming = own.lookup(&[(pointer.clone(), object.key.name.to_string())].into());
                let in_reach =
                    |key: &&Key| key.namespace.as_ref().zip(object.key.namespace.as_ref()).is_none_or(|(a, b)| a == b);
                naming.filter(in_reach).cloned().collect()
            }
        }
    };
    event.old.iter().chain(&event.new).flat_map(keys_of).collect()
}

fn is_relevant(trigger: &Trigger, event: &Event) -> bool {
    let (Some(old), Some(new)) = (&event.old, &event.new) else { return true };
    let differs = |field: &str| old.at(field) != new.at(field);
    trigger.fields.is_empty()
        || old.uid() != new.uid()
        || differs("/metadata/deletionTimestamp")
        || trigger.fields.iter().any(|field| differs(field))
}

fn is_of_kind(owner: &Value, kind: &Kind) -> bool {
    let text = |field: &str| owner[field].as_str().unwrap_or_default().to_owned().into();
    kind.same_as(&Kind { api_version: text("apiVersion"), kind: text("kind") })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PARENT: Kind = Kind::new("example.org/v1", "Parent");
    const CHILD: Kind = Kind::new("example.org/v1", "Child");

    fn object(namespace: &str, name: &str, spec: Value) -> Object {
        let owners = json!([
            {"apiVersion": "example.org/v2", "kind": "Parent", "name": "owner"},
            {"apiVersion": "other.org/v1", "kind": "Parent", "name": "stranger"},
        ]);
        let metadata = json!({"namespace": namespace, "name": name, "resourceVersion": "1", "ownerReferences": owners});
        Object::new(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    fn woken(trigger: Trigger, namespaced: bool) -> Vec<String> {
        let mut parents = Store::default();
        parents.retain_index(&["/spec/child".into()].into());
        for (namespace, name, child) in [("ns", "p1", "c"), ("ns", "p2", "d"), ("far", "p3", "c")] {
            parents.watch_applied(object(namespace, name, json!({"child": child})));
        }
        let event = Event {
            old: Some(object("ns", "c", json!({"ref": {"name": "before"}, "size": 1}))),
            new: Some(object("ns", "c", json!({"ref": {"namespace": "far", "name": "after"}, "size": 1}))),
            is_inferred: false,
        };
        keys_for(&trigger, &event, &PARENT, namespaced, &parents)
            .iter()
            .map(|key| key.of_kind(&PARENT).to_string())
            .collect()
    }

    #[test]
    fn each_mapping_finds_its_keys_in_the_old_and_the_new_state() {
        let on = |keys| Trigger::new(CHILD, keys);
        assert_eq!(woken(on(Keys::Owner), true), ["Parent ns/owner"]);
        assert_eq!(woken(on(Keys::Owner), false), ["Parent owner"]);
        assert_eq!(woken(on(Keys::ReferencedAt("/spec/ref".into())), true), ["Parent far/after", "Parent ns/before"]);
        assert_eq!(woken(on(Keys::NamingItAt("/spec/child".into())), true), ["Parent ns/p1"]);
        assert_eq!(woken(on(Keys::Named("all".into())), false), ["Parent all"]);
    }

    #[test]
    fn an_update_to_other_fields_wakes_nothing() {
        assert_eq!(woken(Trigger::new(CHILD, Keys::Owner).on_fields(["/spec/size"]), true), [""; 0]);
        assert_eq!(woken(Trigger::new(CHILD, Keys::Owner).on_fields(["/spec/size", "/spec/ref"]), true).len(), 1);
    }
}
