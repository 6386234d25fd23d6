//! Each plugin's compiled component in the testkit: no cluster, no network, simulated time.

mod bmc;
mod boot;
mod booting;
mod claim;
mod contract;
mod csi;
mod discovery;
mod endpoint;
mod field;
mod firmware;
mod health;
mod informers;
mod interruptions;
mod maintenance;
mod model;
mod namespace_security;
mod policy;
mod power;
mod registry;
mod sandbox;
mod server;
mod tenants;
mod testkit;
mod traces;

use davit_sim::{BmcConfig, Quirk, Tree};
use davit_tests::objects::Edit;
use serde_json::{Value, json};

fn quirky(quirks: &[Quirk]) -> BmcConfig {
    BmcConfig { quirks: quirks.iter().copied().collect(), ..BmcConfig::default() }
}

fn running() -> BmcConfig {
    BmcConfig { power: Some(davit_sim::PowerState::On), ..BmcConfig::default() }
}

/// The least that is a machine, with `changes` to its system.
fn tiny(changes: Value) -> BmcConfig {
    let to = |uri: &str| json!({"@odata.id": format!("/redfish/v1/{uri}")});
    let system = to("Systems/1").with(json!({
        "UUID": "0a1b2c3d-0000-4000-8000-00000000abcd",
        "PowerState": "Off",
        "Boot": {"BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideTarget": "None", "BootSourceOverrideMode": "UEFI"},
        "Actions": {"#ComputerSystem.Reset": {"target": "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset"}},
    }));
    let documents = json!({
        "/redfish/v1/": {"Systems": to("Systems"), "Managers": to("Managers")},
        "/redfish/v1/Systems": {"Members": [to("Systems/1")]},
        "/redfish/v1/Systems/1": system.with(changes),
        "/redfish/v1/Managers": {"Members": [to("Managers/1")]},
        "/redfish/v1/Managers/1": to("Managers/1"),
    });
    BmcConfig { tree: Tree::from_capture(documents.to_string().as_bytes()).unwrap(), ..BmcConfig::default() }
}
