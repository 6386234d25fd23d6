//! Pauses a copy until all the others exist, and activates it. A paused object is not reconciled, and has no
//! finalizers, so deleting it releases nothing.

use kube::{ResourceExt, api::DynamicObject};
use metal_api::names::{FORCE_UPDATE, FORCE_UPDATE_OR_DELETE, OPERATION};
use serde_json::{Map, Value, json};

use crate::object::{CLAIM_REF, Uids, portable, remap};

/// The annotation that distinguishes an object paused by a move from one paused by a user.
const UNFINISHED: &str = "davit.dev/move-unfinished";

pub const ANNOTATIONS: [(&str, &str); 3] = [
    (UNFINISHED, "true"),
    (OPERATION, "ignore"),
    // Without this annotation, admission refuses to delete a Server in maintenance or a running update.
    (FORCE_UPDATE, FORCE_UPDATE_OR_DELETE),
];

pub fn is_paused(object: &DynamicObject) -> bool {
    object.annotations().contains_key(UNFINISHED)
}

/// Builds the paused copy of an object. An owner whose UID in the target is unknown is left out, or the garbage
/// collector would delete the copy.
pub fn paused_copy(original: &DynamicObject, uids: &Uids) -> DynamicObject {
    let mut copy = portable(original);
    copy.annotations_mut().extend(ANNOTATIONS.map(|(name, value)| (name.into(), value.into())));
    copy.owner_references_mut().retain_mut(|owner| uids.get(&owner.uid).map(|new| owner.uid.clone_from(new)).is_some());
    remap(&mut copy.data, uids);
    copy
}

/// The merge patch that pauses an object again.
pub fn pausing_patch() -> Value {
    let annotations: Map<_, _> = ANNOTATIONS.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    json!({"metadata": {"annotations": annotations, "finalizers": null}})
}

/// The merge patch that gives `copy` the original's annotations and finalizers, and the UIDs of
/// objects that were created after it.
pub fn activating_patch(original: &DynamicObject, copy: &DynamicObject, uids: &Uids) -> Value {
    let restored = ANNOTATIONS.map(|(name, _)| (name.to_owned(), json!(original.annotations().get(name))));
    let mut spec = copy.data["spec"].clone();
    remap(&mut spec, uids);
    // The UID makes the patch fail on any other object of this name.
    let mut patch = json!({"metadata": {"uid": copy.metadata.uid, "annotations": Map::from_iter(restored)}});
    if !original.finalizers().is_empty() {
        patch["metadata"]["finalizers"] = json!(original.finalizers());
    }
    for (field, value) in spec.as_object().into_iter().flatten() {
        if field != CLAIM_REF && *value != copy.data["spec"][field] {
            patch["spec"][field] = value.clone();
        }
    }
    patch
}
