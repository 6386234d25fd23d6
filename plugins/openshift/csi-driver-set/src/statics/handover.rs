//! Carries labels and annotations from a deleted object to its successor.
//!
//! A finalizer or a crash can come between the two, so they wait in an annotation of the ClusterCSIDriver.

use davit_sdk::{Metadata, ObjectRef, Resource, Result, stable_hash};
use serde_json::json;

use crate::pass::Pass;

fn annotation(target: &ObjectRef) -> String {
    format!("davit.dev/replacing-{:016x}", stable_hash(&target.to_string()))
}

pub fn remember(pass: &mut Pass, doomed: &impl Resource) -> Result<()> {
    let Metadata { labels, annotations, .. } = doomed.metadata();
    let kept = json!({"name": doomed.name(), "labels": labels, "annotations": annotations}).to_string();
    pass.edit_driver(|driver| drop(driver.metadata.annotations.insert(annotation(&doomed.key()), kept.clone())))
}

pub fn recall(pass: &Pass, target: &ObjectRef) -> Metadata {
    let kept = pass.driver.metadata.annotation(&annotation(target));
    kept.and_then(|kept| serde_json::from_str(kept).ok()).unwrap_or_default()
}

pub fn forget(pass: &mut Pass, target: &ObjectRef) -> Result<()> {
    pass.edit_driver(|driver| drop(driver.metadata.annotations.remove(&annotation(target))))
}
