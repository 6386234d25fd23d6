//! Validates the metadata that objects of every kind have.

use serde_json::Value;

use crate::{
    json::{fields, items, text},
    names::NameRule,
    violation::{Path, Violations},
};

pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";
const METADATA: Path = Path::of("metadata");
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

pub fn is_deleting(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn finalizers(object: &Value) -> &[Value] {
    items(&object["metadata"]["finalizers"])
}

pub fn validate(object: &Value, needs_finalizer_domain: bool, found: &mut Violations) {
    let metadata = &object["metadata"];
    validate_labels_and_annotations(metadata, &METADATA, found);

    let (path, finalizers) = (METADATA.field("finalizers"), finalizers(object));
    for finalizer in finalizers {
        let name = text(finalizer);
        NameRule::Qualified.check(name, path, found);
        let has_domain = name.contains('/') || [FOREGROUND, ORPHAN, "kubernetes"].contains(&name);
        let rule = "name is neither a standard finalizer name nor is it fully qualified";
        found.check(has_domain || !needs_finalizer_domain, path, finalizer, rule);
    }
    let has_both = [FOREGROUND, ORPHAN].iter().all(|name| finalizers.iter().any(|it| it == name));
    found.ensure(!has_both, path, "finalizer orphan and foregroundDeletion cannot be both set");

    let (path, owners) = (METADATA.field("ownerReferences"), items(&metadata["ownerReferences"]));
    for (index, owner) in owners.iter().enumerate() {
        for field in ["apiVersion", "kind", "name", "uid"] {
            found.require(&path.index(index), owner, field);
        }
    }
    let controllers = owners.iter().filter(|owner| owner["controller"] == true).count();
    found.ensure(controllers <= 1, path, "Only one reference can have Controller set to true");
}

pub fn validate_labels_and_annotations(metadata: &Value, path: &Path, found: &mut Violations) {
    validate_labels(&metadata["labels"], &path.field("labels"), found);
    let (path, mut bytes) = (path.field("annotations"), 0);
    for (key, value) in fields(&metadata["annotations"]) {
        NameRule::Qualified.check(&key.to_lowercase(), path, found);
        bytes += key.len() + text(value).len();
    }
    let message = format_args!("Too long: may not be more than {MAX_ANNOTATION_BYTES} bytes");
    found.ensure(bytes <= MAX_ANNOTATION_BYTES, path, message);
}

pub fn validate_labels(labels: &Value, path: &Path, found: &mut Violations) {
    for (key, value) in fields(labels) {
        NameRule::Qualified.check(key, path, found);
        NameRule::LabelValue.check(text(value), path, found);
    }
}

pub fn validate_update(new: &Value, old: &Value, found: &mut Violations) {
    for pointer in ["/metadata/uid", "/metadata/deletionTimestamp", "/metadata/deletionGracePeriodSeconds"] {
        found.immutable(new, old, pointer);
    }
    let adds_finalizer = is_deleting(old) && finalizers(new).iter().any(|it| !finalizers(old).contains(it));
    let message = "Forbidden: no new finalizers can be added if the object is being deleted";
    found.ensure(!adds_finalizer, METADATA.field("finalizers"), message);
}
