//! Works out the rollout progress of the Deployment and the DaemonSet from their statuses. No I/O.
//!
//! A finished rollout stays finished when a pod is lost later, as when a node is drained.

use davit_sdk::Result;
use serde::Deserialize;

use crate::kinds::{DaemonSet, Deployment};

/// The annotation with the last generation of the DaemonSet that finished rolling out. No condition records that.
pub const STABLE_GENERATION: &str = "storage.openshift.io/stable-generation";

pub struct Rollout {
    /// What the rollout is waiting for, or `None` once it is complete.
    pub waiting: Option<String>,
    pub is_available: bool,
    /// The number of up-to-date pods, or `None` while some pods are unavailable.
    pub ready: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeploymentSpec {
    replicas: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct DeploymentStatus {
    observed_generation: Option<i64>,
    updated_replicas: i32,
    available_replicas: i32,
    unavailable_replicas: i32,
    conditions: Vec<DeploymentCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DeploymentCondition {
    r#type: String,
    status: String,
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct DaemonSetStatus {
    observed_generation: Option<i64>,
    desired_number_scheduled: i32,
    updated_number_scheduled: i32,
    number_available: i32,
    number_unavailable: i32,
}

impl Rollout {
    pub fn of_deployment(Deployment(document): &Deployment) -> Result<Self> {
        let wanted = document.read::<DeploymentSpec>("spec")?.replicas.unwrap_or(1);
        let status: DeploymentStatus = document.read("status")?;
        let has_finished = status.conditions.iter().any(|DeploymentCondition { r#type, status, reason }| {
            r#type == "Progressing" && status == "True" && reason == "NewReplicaSetAvailable"
        });
        let missing = if status.observed_generation != document.metadata.generation {
            Some("act on changes")
        } else if has_finished {
            None
        } else if status.unavailable_replicas > 0 {
            Some("deploy pods")
        } else if status.updated_replicas < wanted {
            Some("update pods")
        } else {
            (status.available_replicas < wanted).then_some("deploy pods")
        };
        Ok(Self {
            waiting: missing.map(|step| format!("Waiting for Deployment to {step}")),
            is_available: status.available_replicas > 0,
            ready: (status.unavailable_replicas == 0).then_some(status.updated_replicas),
        })
    }

    pub fn of_daemon_set(DaemonSet(document): &DaemonSet) -> Result<Self> {
        let status: DaemonSetStatus = document.read("status")?;
        let stable = document.metadata.annotation(STABLE_GENERATION).and_then(|text| text.parse().ok());
        let missing = if stable == document.metadata.generation {
            None
        } else if status.observed_generation != document.metadata.generation {
            Some("act on changes".into())
        } else if status.updated_number_scheduled < status.desired_number_scheduled {
            Some(format!("update {} node pods", status.desired_number_scheduled))
        } else {
            (status.number_unavailable > 0).then(|| "deploy node pods".into())
        };
        Ok(Self {
            waiting: missing.map(|step: String| format!("Waiting for DaemonSet to {step}")),
            is_available: status.number_available > 0,
            ready: (status.number_unavailable == 0).then_some(status.updated_number_scheduled),
        })
    }
}

/// The rollouts of the controller Deployment and the node DaemonSet. A driver may lack either workload.
pub struct Rollouts {
    pub controller: Option<Rollout>,
    pub nodes: Option<Rollout>,
}

impl Rollouts {
    fn each(&self) -> impl Iterator<Item = &Rollout> {
        self.controller.iter().chain(&self.nodes)
    }

    pub fn waiting(&self) -> Option<&str> {
        self.each().find_map(|rollout| rollout.waiting.as_deref())
    }

    pub fn are_available(&self) -> bool {
        self.each().all(|rollout| rollout.is_available)
    }

    /// Counts the ready pods. Returns `None` while node pods are unavailable, and the status then keeps its last count.
    pub fn ready(&self) -> Option<i32> {
        let nodes = self.nodes.as_ref().map_or(Some(0), |nodes| nodes.ready)?;
        Some(nodes + self.controller.as_ref().and_then(|controller| controller.ready).unwrap_or(0))
    }
}
