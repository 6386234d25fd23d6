//! The rules for applying StorageClasses and the CSIDriver.

use davit_sdk::{ErrorKind, Metadata, Resource, Result, cluster};
use serde_json::Value;

use super::{ApplyRules, default_to, fields_match, with_desired_fields};
use crate::{
    kinds::{CsiDriver, StorageClass},
    unstructured::{SPEC_HASH, Unstructured, semantically_equal, set_field},
};

const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
const EPHEMERAL_PROFILE: &str = "security.openshift.io/csi-ephemeral-volume-profile";

impl ApplyRules for StorageClass {
    /// The administrator chooses the default class. The manifest's annotation applies only if the class has no such
    /// annotation yet and no other class is the default.
    fn add_defaults(desired: &mut Unstructured, earlier: &Metadata) -> Result<()> {
        default_to(&mut desired.body, "reclaimPolicy", "Delete");
        default_to(&mut desired.body, "volumeBindingMode", "Immediate");
        let overruled = match (earlier.annotation(IS_DEFAULT), desired.metadata.annotation(IS_DEFAULT)) {
            (Some(chosen), _) => Some(chosen),
            (None, Some(_)) if is_another_the_default(&desired.metadata.name)? => Some("false"),
            (None, _) => None,
        };
        desired.metadata.annotations.extend(overruled.map(|value| (IS_DEFAULT.into(), value.into())));
        Ok(())
    }

    fn corrected(live: &Unstructured, desired: &Unstructured) -> Option<Value> {
        fields_match(live, desired, &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"])
            .then(|| with_desired_fields(live, desired, &["allowVolumeExpansion", "mountOptions", "allowedTopologies"]))
    }
}

/// Whether another StorageClass is the default. The read is live, because the answer is written once and then kept.
fn is_another_the_default(name: &str) -> Result<bool> {
    let classes = cluster::list::<StorageClass>(None)?;
    Ok(classes.iter().any(|class| class.name() != name && class.metadata().annotation(IS_DEFAULT) == Some("true")))
}

impl ApplyRules for CsiDriver {
    fn add_defaults(desired: &mut Unstructured, earlier: &Metadata) -> Result<()> {
        desired.stamp_spec_hash();
        let mut modes = desired.body["spec"]["volumeLifecycleModes"].as_array().into_iter().flatten();
        if modes.any(|mode| mode == "Ephemeral") && !desired.metadata.labels.contains_key(EPHEMERAL_PROFILE) {
            return Err(ErrorKind::Invalid.because(format!("the mode Ephemeral needs the label {EPHEMERAL_PROFILE}")));
        }
        let chosen = earlier.labels.get_key_value(EPHEMERAL_PROFILE);
        desired.metadata.labels.extend(chosen.map(|(label, profile)| (label.clone(), profile.clone())));
        Ok(())
    }

    fn corrected(live: &Unstructured, desired: &Unstructured) -> Option<Value> {
        if live.metadata.annotation(SPEC_HASH) != desired.metadata.annotation(SPEC_HASH) {
            return None;
        }
        let mut body = live.body.clone();
        for (field, wanted) in desired.body["spec"].as_object().into_iter().flatten() {
            let stored = &live.body["spec"][field];
            // An API server drops the fields of features that it lacks, so writing them again would never end. It
            // supports `tokenRequests` and defaults the other fields that it knows, so any other null field was
            // dropped.
            let was_dropped = stored.is_null() && field != "tokenRequests";
            if !was_dropped && !wanted.is_null() && !semantically_equal(stored, wanted) {
                set_field(&mut body, &["spec", field], wanted.clone());
            }
        }
        Some(body)
    }
}
