//! The plugin's settings: which driver to install, where, and with which images.

use std::collections::BTreeMap;

use davit_sdk::{
    Setting,
    SettingType::{File, Text},
    versions::{self, ImageVersions},
};
use serde::Deserialize;

pub const NAMESPACE: &str = "$(csi-namespace)";
pub const DRIVER_IMAGE: &str = "DRIVER_IMAGE";
/// The image variables. Each is a placeholder in the manifests, an environment variable and, by [`image_setting`], a
/// setting.
pub const IMAGES: [&str; 9] = [
    DRIVER_IMAGE,
    "PROVISIONER_IMAGE",
    "ATTACHER_IMAGE",
    "RESIZER_IMAGE",
    "SNAPSHOTTER_IMAGE",
    "NODE_DRIVER_REGISTRAR_IMAGE",
    "LIVENESS_PROBE_IMAGE",
    "KUBE_RBAC_PROXY_IMAGE",
    "TOOLS_IMAGE",
];

#[derive(Deserialize)]
pub struct Settings {
    #[serde(rename = "csi-driver-name")]
    pub driver_name: String,
    #[serde(rename = "csi-namespace")]
    pub namespace: String,
    #[serde(rename = "csi-operand-name")]
    pub operand_name: String,
    #[serde(rename = "csi-condition-prefix")]
    pub condition_prefix: String,
    #[serde(rename = "csi-manifests")]
    pub manifests: Option<String>,
    #[serde(flatten)]
    pub versions: ImageVersions,
    #[serde(flatten)]
    images: BTreeMap<String, String>,
}

pub fn image_setting(variable: &str) -> String {
    format!("csi-{}", variable.to_ascii_lowercase().replace('_', "-"))
}

impl Settings {
    pub fn declared() -> Vec<Setting> {
        let driver = [
            Setting::new("csi-driver-name", Text, "The ClusterCSIDriver to act on").or("csi.ovirt.org"),
            Setting::new("csi-namespace", Text, "Where the CSI driver runs").or("openshift-cluster-csi-drivers"),
            Setting::new("csi-operand-name", Text, "The CSI driver's name in messages and versions")
                .or("ovirt-csi-driver"),
            Setting::new("csi-condition-prefix", Text, "The prefix of the CSI driver's condition types")
                .or("OvirtDriver"),
            Setting::new("csi-manifests", File, "The CSI driver's objects, in place of the built-in oVirt ones"),
        ];
        let images = IMAGES.map(|variable| {
            let help = format!("Stands for ${{{variable}}} in the CSI driver's manifests");
            Setting::new(&image_setting(variable), Text, &help).or_env(variable)
        });
        driver.into_iter().chain(images).chain(versions::settings()).collect()
    }

    pub fn image(&self, variable: &str) -> Option<&str> {
        self.images.get(&image_setting(variable)).map(String::as_str)
    }

    /// Refuses a malformed namespace or condition prefix at load. Otherwise the API server would refuse every object or
    /// status that has it, and no condition could say why.
    pub fn check(&self) -> Result<(), String> {
        let Self { namespace, condition_prefix, .. } = self;
        if namespace.len() > 63 || !namespace.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
            return Err(format!("csi-namespace {namespace:?} is not up to 63 lower-case letters, digits and dashes"));
        }
        if condition_prefix.len() > 63 || !condition_prefix.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Err(format!("csi-condition-prefix {condition_prefix:?} is not up to 63 letters and digits"));
        }
        Ok(())
    }
}
