//! The versions of what a plugin installs, its operands.
//!
//! The host keeps them in memory and shows them as a metric, so set them on every pass.
//! [`crate::Controller::following_versions`] has a key woken when one is set.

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

/// What the operator's deployment says of versions, for `#[serde(flatten)]` in a plugin's settings.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct ImageVersions {
    pub operand_image_version: String,
    pub operator_image_version: String,
}

/// The settings behind [`ImageVersions`].
pub fn settings() -> [Setting; 2] {
    [
        Setting::new("operand-image-version", SettingType::Text, "The version of the images that plugins install")
            .or_env("OPERAND_IMAGE_VERSION"),
        Setting::new("operator-image-version", SettingType::Text, "The version of the operator's own image")
            .or_env("OPERATOR_IMAGE_VERSION"),
    ]
}

/// Images by version.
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

/// What a manifest needs in order to call [`of_image`], besides [`event::permission`].
pub fn mapping_permission(namespace: &str) -> ObjectRule {
    ObjectRule::new(Mapping::KIND, [Verb::Read]).in_namespace(namespace)
}

/// The greatest version that the namespace's `version-mapping` ConfigMap lists for exactly this
/// image, or else nothing. If it exists and cannot be read, `about` gets a warning.
pub fn of_image(about: &impl Resource, namespace: &str, image: &str) -> String {
    let mapping = cluster::get::<Mapping>(Some(namespace), MAPPING).unwrap_or_else(|error| {
        event::warn(about, "VersionMappingFailure", &format!("{namespace}/{MAPPING} cannot be read: {error}"));
        None
    });
    let mut entries = mapping.iter().flat_map(|mapping| &mapping.data);
    entries.rfind(|(_, listed)| *listed == image).map(|(version, _)| version.clone()).unwrap_or_default()
}
