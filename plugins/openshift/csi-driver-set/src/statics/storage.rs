//! The rules for StorageClasses and the CSIDriver.

use davit_sdk::{ErrorKind, Metadata, Resource, Result, cluster};
use serde_json::Value;

use super::{Rules, adopting, agree, default_to};
use crate::{
    document::{Document, SPEC_HASH, put, same},
    kinds::{CsiDriver, StorageClass},
};

const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
const EPHEMERAL_PROFILE: &str = "security.openshift.io/csi-ephemeral-volume-profile";

impl Rules for StorageClass {
    /// Which class is the default is the administrator's choice. The manifest only makes the first offer.
    fn complete(desired: &mut Document, earlier: &Metadata) -> Result<()> {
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

    fn corrected(live: &Document, desired: &Document) -> Option<Value> {
        agree(live, desired, &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"])
            .then(|| adopting(live, desired, &["allowVolumeExpansion", "mountOptions", "allowedTopologies"]))
    }
}

/// Read live, since the answer is written once and then kept.
fn is_another_the_default(name: &str) -> Result<bool> {
    let classes = cluster::list::<StorageClass>(None)?;
    Ok(classes.iter().any(|class| class.name() != name && class.metadata().annotation(IS_DEFAULT) == Some("true")))
}

impl Rules for CsiDriver {
    fn complete(desired: &mut Document, earlier: &Metadata) -> Result<()> {
        desired.stamp_spec_hash();
        let mut modes = desired.body["spec"]["volumeLifecycleModes"].as_array().into_iter().flatten();
        if modes.any(|mode| mode == "Ephemeral") && !desired.metadata.labels.contains_key(EPHEMERAL_PROFILE) {
            return Err(ErrorKind::Invalid.because(format!("the mode Ephemeral needs the label {EPHEMERAL_PROFILE}")));
        }
        let chosen = earlier.labels.get_key_value(EPHEMERAL_PROFILE);
        desired.metadata.labels.extend(chosen.map(|(label, profile)| (label.clone(), profile.clone())));
        Ok(())
    }

    fn corrected(live: &Document, desired: &Document) -> Option<Value> {
        if live.metadata.annotation(SPEC_HASH) != desired.metadata.annotation(SPEC_HASH) {
            return None;
        }
        let mut body = live.body.clone();
        for (field, wanted) in desired.body["spec"].as_object().into_iter().flatten() {
            let stored = &live.body["spec"][field];
            // A server drops the fields of features that it lacks, and would do so at every attempt.
            // It keeps this one, and has a default for the others that it knows.
            let was_dropped = stored.is_null() && field != "tokenRequests";
            if !was_dropped && !wanted.is_null() && !same(stored, wanted) {
                put(&mut body, &["spec", field], wanted.clone());
            }
        }
        Some(body)
    }
}
