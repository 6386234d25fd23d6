//! Trees that come from a file.

use davit_sim::{BmcConfig, BootSource, PowerState, Tree};
use serde_json::{Value, json};

use crate::support::*;

const NODE: &str = "/redfish/v1/Systems/Node";
const BARE: &str = "/redfish/v1/Systems/Bare";
const UUID: &str = "0A1B2C3D-0000-4000-8000-00000000ABCD";

fn capture(index: u32) -> Bmc {
    let to = |uri: &str| json!({ "@odata.id": uri });
    let documents = json!({
        "/redfish/v1/": { "Systems": to(SYSTEMS) },
        SYSTEMS: { "Members": [to("/redfish/v1/Systems/Node/"), to(BARE)] },
        NODE: {
            "UUID": UUID,
            "PowerState": "On",
            "Boot": { "BootOrder": ["Boot1", "Boot2"], "BootOptions": to("/options") },
            "Actions": {
                "#ComputerSystem.Reset": { "target": "/switch", "@Redfish.ActionInfo": "/info" },
            },
        },
        BARE: { "Boot": { "BootOrder": ["NIC-PXE"] } },
        "/info": { "Parameters": [{ "Name": "ResetType", "AllowableValues": ["On", "Off"] }] },
        "/options": { "Members": [to("/options/2")] },
        "/options/2": { "BootOptionReference": "Boot2", "DisplayName": "UEFI PXEv4" },
        "/gone": { "error": {} },
    });
    let tree = Tree::from_capture(documents.to_string().as_bytes()).unwrap();
    Bmc::new(BmcConfig { tree, index, ..BmcConfig::default() })
}

#[test]
fn a_capture_keeps_its_identity_only_at_index_0() {
    let uuids = [0, 1, 2].map(|index| capture(index).read(NODE)["UUID"].clone());
    assert_eq!(uuids[0], UUID);
    assert!(uuids[0] != uuids[1] && uuids[1] != uuids[2]);
    assert_eq!(capture(1).read(BARE)["UUID"], Value::Null);
}

#[test]
fn a_capture_offers_only_what_it_shows() {
    let mut bmc = capture(0);
    bmc.post("/switch", json!({ "ResetType": "ForceOff" })).assert(400, "ActionParameterValueNotInList");
    bmc.patch(NODE, json!({ "Boot": pxe("Once") })).assert(400, "PropertyUnknown");
    bmc.patch(NODE, json!({ "IndicatorLED": "Lit" })).assert(400, "PropertyUnknown");
    bmc.get(&format!("{SYSTEMS}?$expand=.")).assert(501, "QueryNotSupported");
    bmc.get("/gone").assert(404, "ResourceMissingAtURI");
    assert_eq!(bmc.machine().power, PowerState::On);
}

#[test]
fn a_captured_machine_boots_by_its_order_and_registers_in_lower_case() {
    let mut bmc = capture(0);
    bmc.patch(NODE, json!({ "Boot": { "BootOrder": ["Boot2", "Boot1"] } }));
    for reset_type in ["Off", "On"] {
        assert_eq!(bmc.post("/switch", json!({ "ResetType": reset_type })).status(), 204);
    }
    assert_eq!(bmc.machine().boots, [BootSource::Network]);
    assert_eq!(bmc.wait(0)[0].body["systemUUID"], UUID.to_lowercase());
}

#[test]
fn a_machine_without_uuid_or_nics_still_registers() {
    let mut bmc = capture(0);
    bmc.service.set_host_uuid(1, UUID);
    bmc.service.set_power(1, PowerState::On);
    let body = bmc.wait(0).remove(0).body;
    assert_eq!(body["systemUUID"], UUID.to_lowercase());
    assert_eq!(body["data"]["networkInterfaces"][0]["name"], "eth0");
}

#[test]
fn a_bad_capture_names_its_cause() {
    let dangling = json!({
        ROOT: { "Systems": { "@odata.id": SYSTEMS } },
        SYSTEMS: { "Members": [{ "@odata.id": NODE }] },
    });
    for (capture, cause) in [
        ("{", "EOF while parsing"),
        ("[]", "maps request paths to bodies"),
        ("{}", "no service root"),
        (r#"{"Id":{}}"#, "\"Id\" is not a path"),
        (r#"{"/x":1}"#, "/x is not a JSON object"),
        (&dangling.to_string(), "Systems/Node but has no body"),
    ] {
        let error = Tree::from_capture(capture.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
