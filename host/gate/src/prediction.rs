//! Predicts what a write to Kubernetes will do, and ties the write to the version that the prediction is for.

use davit_contract::{Change, PatchOptions};
use serde_json::{Value, json};

/// A resourceVersion that no object has. An apply with it creates the object, or else fails with a conflict.
const NO_VERSION: &str = "1";

/// Whether the change creates its object if that does not exist.
pub fn can_create(change: &Change) -> bool {
    matches!(change, Change::Create(_) | Change::Patch(_, PatchOptions { apply_as: Some(_), status: false, .. }))
}

/// Makes the change conditional on the state `before`, and returns false if it has such a condition already.
pub fn pin(change: &mut Change, before: &Value) -> bool {
    let Value::Object(_) = before else {
        let Change::Patch(patch, _) = change else { return false };
        json_patch::merge(patch, &json!({"metadata": {"resourceVersion": NO_VERSION}}));
        return true;
    };
    let version = before["metadata"]["resourceVersion"].as_str();
    match change {
        Change::Delete(only) if only.resource_version.is_none() => only.resource_version = version.map(Into::into),
        Change::Patch(patch, options) if patch["metadata"]["resourceVersion"].as_str().is_none_or(str::is_empty) => {
            json_patch::merge(patch, &json!({"metadata": {"resourceVersion": version}}));
            // An apply would create a deleted object again whatever the version, but not with a UID.
            if options.apply_as.is_some() && patch["metadata"]["uid"].is_null() {
                patch["metadata"]["uid"] = before["metadata"]["uid"].clone();
            }
        }
        _ => return false,
    }
    true
}

/// Returns the object as a write would leave it, treating an apply as a merge patch.
///
/// A write to the status subresource changes only the status, and any other write leaves the status alone.
pub fn predict(change: &Change, before: &Value) -> Value {
    let (mut patch, is_for_status) = match change {
        Change::Delete(_) => return Value::Null,
        Change::Create(document) => (document.clone(), false),
        Change::Patch(patch, options) => (patch.clone(), options.status),
    };
    patch.as_object_mut().into_iter().for_each(|fields| fields.retain(|name, _| (name == "status") == is_for_status));
    let mut after = before.clone();
    json_patch::merge(&mut after, &patch);
    after
}
