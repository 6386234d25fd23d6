//! Tells whether two objects are the same. Differences are named by field and never by value.

use std::collections::HashSet;

use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};

use crate::{
    object::{Objects, each_reference, portable, uid},
    pause,
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Status fields that are not compared. They refer to the generation, so an operator rewrites them on its first pass.
const REWRITTEN_STATUS: [&str; 2] = ["conditions", "observedGeneration"];

/// Compares objects of the source with those of the target.
pub struct Comparison<'a> {
    /// The UIDs of the metal objects in both clusters. Other owners are not moved, so the comparison ignores them.
    metal_uids: HashSet<&'a str>,
}

impl<'a> Comparison<'a> {
    pub fn between(originals: &'a Objects, present: &'a Objects) -> Self {
        Self { metal_uids: originals.values().chain(present.values()).map(uid).collect() }
    }

    /// The path of the first field in which the original and the target's object differ.
    pub fn difference(&self, original: &DynamicObject, present: &DynamicObject) -> Option<String> {
        let is_unfinished = pause::is_paused(present);
        let [original, present] = [original, present].map(|object| self.comparable(object, is_unfinished));
        lost_field(&original, &present).or_else(|| lost_field(&present, &original))
    }

    /// The parts of an object that are compared. The status and the pause annotations are left out if the target's
    /// object is an unfinished copy, because it has yet to get the original's.
    fn comparable(&self, object: &DynamicObject, is_unfinished: bool) -> Value {
        let mut comparable = portable(object).data;
        let mut annotations = object.annotations().clone();
        annotations.remove(LAST_APPLIED);
        if is_unfinished {
            annotations.retain(|name, _| pause::ANNOTATIONS.iter().all(|(paused, _)| name != paused));
        } else {
            let mut status = object.data["status"].as_object().cloned().unwrap_or_default();
            status.retain(|field, _| !REWRITTEN_STATUS.contains(&field.as_str()));
            comparable["status"] = status.into();
        }
        each_reference(&mut comparable, &mut |_, reference| drop(reference.remove("uid")));
        let owners = object.owner_references().iter().filter(|owner| self.metal_uids.contains(owner.uid.as_str()));
        let owners: Vec<_> = owners.map(|owner| format!("{} {}", owner.kind, owner.name)).collect();
        comparable["metadata"] =
            json!({"labels": object.labels(), "annotations": annotations, "ownerReferences": owners});
        comparable
    }
}

/// The path of the first field of `wanted` that `actual` lacks or has another value for.
pub fn lost_field(wanted: &Value, actual: &Value) -> Option<String> {
    fn search(wanted: &Value, actual: &Value) -> Option<String> {
        match (wanted, actual) {
            (Value::Object(fields), Value::Object(_)) => {
                fields.iter().find_map(|(name, value)| Some(format!(".{name}{}", search(value, &actual[name])?)))
            }
            (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
                items.iter().enumerate().find_map(|(n, item)| Some(format!("[{n}]{}", search(item, &others[n])?)))
            }
            _ => (wanted != actual).then(String::new),
        }
    }
    search(wanted, actual).map(|path| path.trim_start_matches('.').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_field_is_named_by_its_path() {
        let wanted = json!({"spec": {"taints": [{"key": "a"}]}});
        for (actual, path) in [
            (json!({"spec": {"taints": [{"key": "a", "effect": "NoBind"}]}, "more": 1}), None),
            (json!({"spec": {"taints": [{"key": "b"}]}}), Some("spec.taints[0].key")),
            (json!({"spec": {"taints": []}}), Some("spec.taints")),
            (json!({"spec": {}}), Some("spec.taints")),
            (json!({}), Some("spec")),
        ] {
            assert_eq!(lost_field(&wanted, &actual).as_deref(), path, "{actual}");
        }
    }

    #[test]
    fn only_what_a_move_would_keep_makes_a_difference() {
        let server = json!({
            "metadata": {"name": "a", "uid": "1"},
            "spec": {"serverClaimRef": {"name": "c", "uid": "2"}},
            "status": {"state": "Reserved"},
        });
        let paused = pause::pausing_patch()["metadata"]["annotations"].clone();
        let foreign = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "3"}]);
        for (part, field, value, difference) in [
            ("metadata", "uid", json!("9"), None),
            ("metadata", "finalizers", json!(["x"]), None),
            ("metadata", "ownerReferences", foreign, None),
            ("metadata", "annotations", paused, None),
            ("spec", "serverClaimRef", json!({"name": "c", "uid": "9"}), None),
            ("status", "conditions", json!([{"type": "Ready"}]), None),
            ("metadata", "labels", json!({"rack": "1"}), Some("metadata.labels.rack")),
            ("metadata", "annotations", json!({"note": ""}), Some("metadata.annotations.note")),
            ("spec", "serverClaimRef", json!({"name": "d"}), Some("spec.serverClaimRef.name")),
            ("status", "state", json!("Initial"), Some("status.state")),
        ] {
            let mut other = server.clone();
            other[part][field] = value;
            let [original, present] = [server.clone(), other].map(|object| serde_json::from_value(object).unwrap());
            let found = Comparison { metal_uids: HashSet::new() }.difference(&original, &present);
            assert_eq!(found.as_deref(), difference, "{part}.{field}");
        }
    }
}
