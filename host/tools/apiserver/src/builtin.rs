//! The kinds that every API server has. Their shapes come from a generated table, and their behaviour from the modules
//! below.

mod config;
mod decode;
mod defaults;
mod pod;
mod quantity;
mod service;
mod table;
mod workloads;

use std::collections::BTreeMap;

use davit_contract::ObjectRef;
use serde_json::{Value, json};

use crate::{
    json::{copy, fill, items, set},
    violation::Violations,
};
pub use decode::{decode, zero_value};
pub use table::{find, has_group, object_meta};

/// Makes the changes that a real server makes before it validates an object. No manager owns the fields that this sets.
/// `old` is null for a new object.
pub fn prepare(go_type: &str, new: &mut Value, old: &Value, stored: &BTreeMap<ObjectRef, Value>) {
    match go_type {
        "Namespace" if old.is_null() => {
            let mut finalizers = items(&new["spec"]["finalizers"]).to_vec();
            if !finalizers.contains(&json!("kubernetes")) {
                finalizers.push(json!("kubernetes"));
            }
            new["spec"] = json!({"finalizers": finalizers});
            new["status"] = json!({"phase": "Active"});
        }
        "Namespace" => copy(new, "spec", old),
        "PersistentVolume" | "PersistentVolumeClaim" if old.is_null() => fill(&mut new["status"], "phase", "Pending"),
        "Pod" => pod::prepare(new, old),
        "Service" => service::prepare(new, old, stored),
        "ServiceAccount" => {
            let names = items(&new["secrets"]).iter().map(|it| json!({"name": it["name"]})).collect::<Vec<_>>();
            set(new, "secrets", Some(names).filter(|names| !names.is_empty()));
        }
        "apps.DaemonSet" => workloads::count_template_generation(new, old),
        "batch.Job" if old.is_null() => workloads::generate_job_selector(new),
        _ => {}
    }
}

/// Checks a write to the object itself. `old` is null for a new object.
pub fn validate(go_type: &str, new: &Value, old: &Value, found: &mut Violations) {
    match go_type {
        "ConfigMap" => config::validate_config_map(new, old, found),
        "Secret" => config::validate_secret(new, old, found),
        "Event" => config::validate_core_event(new, found),
        "events.Event" => config::validate_event(new, found),
        "coordination.Lease" => config::validate_lease(new, found),
        "Pod" => pod::validate(new, old, found),
        "Service" => service::validate(new, old, found),
        "apps.Deployment" => workloads::validate_deployment(new, old, found),
        "apps.DaemonSet" => workloads::validate_daemon_set(new, old, found),
        "apps.StatefulSet" => workloads::validate_stateful_set(new, old, found),
        "batch.Job" => workloads::validate_job(new, old, found),
        _ => {}
    }
}

pub fn validate_status(go_type: &str, new: &Value, found: &mut Violations) {
    match go_type {
        "Namespace" => config::validate_namespace_status(new, found),
        "Service" => service::validate_status(new, found),
        "apps.Deployment" | "apps.StatefulSet" => workloads::validate_replica_counts(new, found),
        _ => {}
    }
}
