//! Carries labels and annotations from a deleted object to its replacement.
//!
//! A finalizer or a crash can come between the delete and the create, so they are saved in an annotation of the
//! ClusterCSIDriver.

use davit_sdk::{Metadata, ObjectRef, Resource, Result, stable_hash};
use serde_json::json;

use crate::pass::Pass;

fn annotation(target: &ObjectRef) -> String {
    format!("davit.dev/replacing-{:016x}", stable_hash(&target.to_string()))
}

pub fn save(pass: &mut Pass, old_object: &impl Resource) -> Result<()> {
    let Metadata { labels, annotations, .. } = old_object.metadata();
    let kept = json!({"name": old_object.name(), "labels": labels, "annotations": annotations}).to_string();
    pass.edit_driver(|driver| drop(driver.metadata.annotations.insert(annotation(&old_object.key()), kept.clone())))
}

pub fn load(pass: &Pass, target: &ObjectRef) -> Metadata {
    let kept = pass.driver.metadata.annotation(&annotation(target));
    kept.and_then(|kept| serde_json::from_str(kept).ok()).unwrap_or_default()
}

pub fn clear(pass: &mut Pass, target: &ObjectRef) -> Result<()> {
    pass.edit_driver(|driver| drop(driver.metadata.annotations.remove(&annotation(target))))
}
