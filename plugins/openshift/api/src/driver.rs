//! The ClusterCSIDriver kind, which turns a CSI driver on and reports its status.

use davit_sdk::{Kind, Object, Spec, Timestamp, Truth, is_default, open_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::crds::any_object;

pub type ClusterCsiDriver = Object<ClusterCsiDriverSpec>;

impl Spec for ClusterCsiDriverSpec {
    const KIND: Kind = Kind::new("operator.openshift.io/v1", "ClusterCSIDriver");
    type Status = ClusterCsiDriverStatus;
}

/// Whether and how the operator runs the driver.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterCsiDriverSpec {
    /// Managed installs and repairs the driver. Unmanaged leaves it as it is. Davit supports no other.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["Managed", "Unmanaged", "Removed", "Force"]))]
    pub management_state: ManagementState,
    /// How much the driver's containers log.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["", "Normal", "Debug", "Trace", "TraceAll"], "x-default" = "Normal"))]
    pub log_level: LogLevel,
    /// How much the operator logs. A change needs no restart.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["", "Normal", "Debug", "Trace", "TraceAll"], "x-default" = "Normal"))]
    pub operator_log_level: LogLevel,
    /// Managed, the default, applies the driver's storage classes. Unmanaged ignores them, and Removed deletes them.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("enum" = ["", "Managed", "Unmanaged", "Removed"]))]
    pub storage_class_state: ManagementState,
    /// Stored for other operators. Davit does not read it.
    #[schemars(schema_with = "any_object")]
    pub driver_config: Option<Value>,
    /// Stored for other operators. Davit does not read it.
    #[schemars(schema_with = "any_object")]
    pub observed_config: Option<Value>,
    /// Stored for other operators. Davit does not read it.
    #[schemars(schema_with = "any_object")]
    pub unsupported_config_overrides: Option<Value>,
}

open_enum!(ManagementState { Managed, Unmanaged, Removed, Force });
open_enum!(LogLevel { Normal, Debug, Trace, TraceAll });

impl LogLevel {
    /// Returns the level as a value of klog's `--v` flag.
    pub fn verbosity(&self) -> u8 {
        match self {
            Self::Unset | Self::Normal | Self::Other(_) => 2,
            Self::Debug => 4,
            Self::Trace => 6,
            Self::TraceAll => 8,
        }
    }

    pub fn of_verbosity(verbosity: u8) -> Self {
        let loudest_first = [Self::TraceAll, Self::Trace, Self::Debug];
        loudest_first.into_iter().find(|level| level.verbosity() <= verbosity).unwrap_or(Self::Normal)
    }
}

/// The observed state of the driver. Several controllers write here, each its own entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterCsiDriverStatus {
    /// Whether each part is available, progressing or degraded.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<OperatorCondition>,
    /// The generation of each object as the operator last wrote it. A different generation means that somebody else has
    /// edited the object.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend(
        "x-kubernetes-list-type" = "map",
        "x-kubernetes-list-map-keys" = ["group", "resource", "namespace", "name"],
    ))]
    pub generations: Vec<Generation>,
    /// The generation of the spec that the workloads were made from.
    pub observed_generation: Option<i64>,
    /// How many of the driver's pods are up to date and running.
    pub ready_replicas: Option<i32>,
    /// Stored for other operators. Davit does not write it.
    pub version: Option<String>,
}

impl ClusterCsiDriverStatus {
    pub fn condition(&self, r#type: &str) -> Option<&OperatorCondition> {
        self.conditions.iter().find(|condition| condition.r#type == r#type)
    }

    /// Sets a condition. Its `lastTransitionTime` changes only if its status does.
    pub fn set_condition(&mut self, new: OperatorCondition) {
        match self.conditions.iter_mut().find(|old| old.r#type == new.r#type) {
            Some(old) if old.status == new.status => (old.reason, old.message) = (new.reason, new.message),
            Some(old) => *old = new,
            None => self.conditions.push(new),
        }
    }

    pub fn generation(&self, object: &Operand) -> Option<i64> {
        self.generations.iter().find(|entry| entry.object == *object)?.last_generation
    }

    pub fn set_generation(&mut self, new: Generation) {
        match self.generations.iter_mut().find(|old| old.object == new.object) {
            Some(old) => old.last_generation = new.last_generation,
            None => self.generations.push(new),
        }
    }
}

/// One aspect of the driver's state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OperatorCondition {
    /// The controller and the aspect, in CamelCase.
    pub r#type: String,
    /// Whether the condition holds.
    pub status: Truth,
    /// The cause of the status, as one word for programs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    /// The cause of the status, for people. The message has a line for each cause.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
    /// When the status last changed.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_transition_time: Timestamp,
}

/// The generation of one object that the operator manages.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Generation {
    #[serde(flatten)]
    pub object: Operand,
    /// The object's generation after the operator's last write.
    pub last_generation: Option<i64>,
    /// Stored for other operators. Davit does not write it.
    pub hash: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Operand {
    /// The object's API group.
    pub group: String,
    /// The plural of the object's kind, in lower case.
    pub resource: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
}
