//! The core Kubernetes kinds, with only the fields that this plugin reads.

use davit_sdk::{FullRef, Kind, Object, Spec};
use serde::{Deserialize, Serialize};

pub type Node = Object<NodeSpec>;
pub type Pod = Object<PodSpec>;
pub type Claim = Object<ClaimSpec>;
pub type Volume = Object<VolumeSpec>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub phase: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeSpec {}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodSpec {
    pub node_name: String,
    volumes: Vec<PodVolume>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodVolume {
    persistent_volume_claim: Option<ClaimSource>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaimSource {
    claim_name: String,
}

impl PodSpec {
    pub fn claim_names(&self) -> impl Iterator<Item = &str> {
        self.volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimSpec {
    pub volume_name: Option<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VolumeSpec {
    pub claim_ref: Option<FullRef>,
}

macro_rules! core_kinds {
    ($($spec:ty => $kind:literal),+) => {$(
        impl Spec for $spec {
            const KIND: Kind = Kind::new("v1", $kind);
            type Status = Status;
        }
    )+};
}

core_kinds!(NodeSpec => "Node", PodSpec => "Pod", ClaimSpec => "PersistentVolumeClaim", VolumeSpec => "PersistentVolume");
