//! Builds Policies as users write them.

use davit_contract::Kind;
use serde_json::{Value, json};

use crate::objects::*;

pub const POLICY: Kind = Kind::new("davit.dev/v1alpha1", "Policy");

/// Returns an example Policy from `assets/policies`.
pub fn example(name: &str) -> Value {
    let yaml = match name {
        "fleet-freeze" => include_str!("../../assets/policies/fleet-freeze.yaml"),
        "maintenance-window" => include_str!("../../assets/policies/maintenance-window.yaml"),
        "no-power-cut" => include_str!("../../assets/policies/no-power-cut.yaml"),
        "power-off-rate" => include_str!("../../assets/policies/power-off-rate.yaml"),
        "rack-disruption" => include_str!("../../assets/policies/rack-disruption.yaml"),
        _ => panic!("there is no example {name}"),
    };
    serde_saphyr::from_str(yaml).unwrap()
}

/// The Policy `guard`, with one rule named `rule`.
pub fn guard(rule: Value) -> Value {
    object(&POLICY.named("guard"), json!({"rules": [json!({"name": "rule"}).with(rule)]}))
}

pub fn denying_redfish(when: &str) -> Value {
    guard(json!({"redfish": {}, "when": when, "deny": {}}))
}

/// Returns the largest number of Servers that are in maintenance in any one rack.
pub fn most_in_a_rack<'a>(servers: impl IntoIterator<Item = &'a Value>) -> usize {
    let held = servers.into_iter().filter(|server| server["spec"]["serverMaintenanceRef"].is_object());
    let racks: Vec<_> = held.map(|server| &server["metadata"]["labels"]["rack"]).collect();
    racks.iter().map(|rack| racks.iter().filter(|other| *other == rack).count()).max().unwrap_or(0)
}
