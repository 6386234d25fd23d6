//! Reports the versions of a plugin's operands, which are the software that it installs.
//!
//! The host shows the versions as a metric and keeps them only in memory, so set them in every reconcile.
//! [`crate::Controller::following_versions`] has a key queued when a version is set.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use crate::bindings::davit::operator::versions::{Entry, all};
use crate::{
    Kind, Metadata, ObjectRule, Resource, Setting, SettingType, Verb, bindings::davit::operator::versions as host,
    cluster, event,
};

const MAPPING: &str = "version-mapping";

pub fn set(operand: &str, version: &str) {
    host::set(operand, Some(version));
}

pub fn unset(operand: &str) {
    host::set(operand, None);
}

/// The image versions that the operator's Deployment sets. Add it to a plugin's settings with `#[serde(flatten)]`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct ImageVersions {
    pub operand_image_version: String,
    pub operator_image_version: String,
}

/// The settings that a manifest must declare for [`ImageVersions`].
pub fn settings() -> [Setting; 2] {
    [
        Setting::new("operand-image-version", SettingType::Text, "The version of the images that plugins install")
            .or_env("OPERAND_IMAGE_VERSION"),
        Setting::new("operator-image-version", SettingType::Text, "The version of the operator's own image")
            .or_env("OPERATOR_IMAGE_VERSION"),
    ]
}

/// The `version-mapping` ConfigMap, whose keys are versions and whose values are images.
#[derive(Clone, Serialize, Deserialize)]
struct Mapping {
    metadata: Metadata,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Resource for Mapping {
    const KIND: Kind = Kind::new("v1", "ConfigMap");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

/// The rule that a manifest needs for [`of_image`], besides [`event::permission`].
pub fn mapping_permission(namespace: &str) -> ObjectRule {
    ObjectRule::new(Mapping::KIND, [Verb::Read]).in_namespace(namespace)
}

/// The version that the namespace's `version-mapping` ConfigMap lists for exactly this image, or an empty string. Of
/// several versions, the last in alphabetical order is returned. If the ConfigMap cannot be read, `about` gets a
/// Warning Event.
pub fn of_image(about: &impl Resource, namespace: &str, image: &str) -> String {
    let mapping = cluster::get::<Mapping>(Some(namespace), MAPPING).unwrap_or_else(|error| {
        event::warn(about, "VersionMappingFailure", &format!("{namespace}/{MAPPING} cannot be read: {error}"));
        None
    });
    let mut entries = mapping.iter().flat_map(|mapping| &mapping.data);
    entries.rfind(|(_, listed)| *listed == image).map(|(version, _)| version.clone()).unwrap_or_default()
}
