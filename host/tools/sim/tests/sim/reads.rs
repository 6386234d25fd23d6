//! Reads: the built-in machine, identities, queries and the quirks that change documents.

use std::collections::BTreeSet;

use davit_sim::{BmcConfig, Quirk, Tree, Vendor};
use serde_json::{Value, json};

use crate::support::*;

const PROCESSORS: &str = "/redfish/v1/Systems/1/Processors";

fn links_in(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(links_in).collect(),
        Value::Object(properties) => {
            let own = value["@odata.id"].as_str().map(str::to_owned);
            properties.values().flat_map(links_in).chain(own).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_link_leads_to_the_resource_that_it_names() {
    let plain = Vendor::ALL.map(|vendor| (vendor, &[][..]));
    let moved = (Vendor::Standard, &[Quirk::Q04a, Quirk::Q25a, Quirk::Q35][..]);
    for (vendor, quirks) in plain.into_iter().chain([moved]) {
        let mut bmc = Bmc::new(BmcConfig { tree: Tree::builtin_of(vendor, 2), ..quirky(quirks) });
        let mut seen = BTreeSet::new();
        let mut pending = vec![ROOT.to_owned()];
        while let Some(path) = pending.pop() {
            let document = bmc.read(&path);
            assert_eq!(link(&document), path);
            pending.extend(links_in(&document).into_iter().filter(|it| seen.insert(it.clone())));
        }
        assert!(seen.contains("/redfish/v1/Systems/2/Storage/1/Volumes/1"));
    }
}

#[test]
fn identities_are_distinct_and_stable() {
    let identities = || {
        let mut all = Vec::new();
        for index in 0..20 {
            let mut bmc = Bmc::new(BmcConfig { tree: Tree::builtin(2), index, ..quirky(&[]) });
            for uri in [SYSTEM, "/redfish/v1/Systems/2", MANAGER] {
                let (owner, nic) = (bmc.read(uri), bmc.read(&format!("{uri}/EthernetInterfaces/1")));
                all.extend([&owner["UUID"], &owner["SerialNumber"], &nic["MACAddress"]].map(Value::to_string));
            }
            assert_eq!(bmc.read(SYSTEM)["UUID"], bmc.machine().host_uuid);
        }
        all
    };
    let first = identities();
    assert_eq!(first.iter().collect::<BTreeSet<_>>().len(), first.len());
    assert_eq!(identities(), first);
}

#[test]
fn both_indicator_properties_show_one_lamp() {
    let mut bmc = Bmc::with(&[]);
    bmc.patch(SYSTEM, json!({ "IndicatorLED": "Blinking" }));
    assert_eq!(bmc.read(SYSTEM)["LocationIndicatorActive"], true);
    bmc.patch(SYSTEM, json!({ "LocationIndicatorActive": false }));
    assert_eq!(bmc.read(SYSTEM)["IndicatorLED"], "Off");
}

#[test]
fn expansion_shows_live_state_to_the_depth_asked_for() {
    let mut bmc = Bmc::with(&[]);
    bmc.reset("On");
    assert_eq!(bmc.read(&format!("{SYSTEMS}?%24expand=."))["Members"][0], bmc.read(SYSTEM));

    for (expand, cores, manager) in [
        (".", json!(null), json!(null)),
        (".($levels=2)", json!(16), json!(null)),
        ("~", json!(null), json!("BMC")),
        ("*($levels=2)", json!(16), json!("BMC")),
    ] {
        let system = bmc.read(&format!("{SYSTEM}?$expand={expand}"));
        assert_eq!(system["Processors"]["Members"][0]["TotalCores"], cores, "{expand}");
        assert_eq!(system["Links"]["ManagedBy"][0]["Id"], manager, "{expand}");
    }
}

#[test]
fn a_bad_query_names_its_cause() {
    let mut bmc = Bmc::new(BmcConfig { tree: Tree::builtin(40), ..BmcConfig::default() });
    for (query, status, message) in [
        ("$expand=all", 400, "QueryParameterValueFormatError"),
        ("$expand=.($levels=4)", 400, "QueryParameterOutOfRange"),
        ("$expand=*($levels=3)", 507, "InsufficientStorage"),
        ("$skip=-1", 400, "QueryParameterValueFormatError"),
        ("$filter=x", 501, "QueryNotSupported"),
    ] {
        bmc.get(&format!("{SYSTEMS}?{query}")).assert(status, message);
    }
}

#[test]
fn q11_links_must_be_sent_as_given() {
    let mut bmc = Bmc::with(&[Quirk::Q11]);
    let moved = bmc.get("/redfish/v1?$skip=0");
    assert_eq!((moved.status(), moved.header("location")), (308, "/redfish/v1/?$skip=0"));

    let system = bmc.read(&format!("{SYSTEM}/"));
    assert_eq!(link(&system["Bios"]), "/redfish/v1/systems/1/bios/");
    assert_eq!(bmc.read(link(&system["Bios"]))["Id"], "Bios");

    let processor = format!("{}/", link(&bmc.read(&format!("{PROCESSORS}/"))["Members"][0]));
    assert_eq!(bmc.read(&processor)["Id"], "CPU1");
    for mangled in [processor.replace('%', "%25"), format!("{PROCESSORS}/CPU1/")] {
        assert_eq!(bmc.get(&mangled).status(), 404);
    }
}

#[test]
fn q18_resources_are_not_ready_for_a_while_after_their_first_read() {
    let mut bmc = Bmc::with(&[Quirk::Q18]);
    bmc.wait(1000);
    for wait in ["30", "15"] {
        let answer = bmc.get(SYSTEM);
        answer.assert(503, "SYS518");
        assert_eq!(answer.messages()[1]["MessageArgs"], json!([wait]));
        bmc.wait(15);
    }
    let system = bmc.read(SYSTEM);
    bmc.get(link(&system["Storage"])).assert(503, "ResourceNotReadyRetry");
}

#[test]
fn q33_next_links_lead_through_a_collection_and_keep_the_expansion() {
    let config = BmcConfig { tree: Tree::builtin(5), page_size: 2, ..quirky(&[Quirk::Q33]) };
    let mut bmc = Bmc::new(config);
    let mut pages = Vec::new();
    let mut next = json!(format!("{SYSTEMS}?$expand=."));
    while let Some(path) = next.as_str() {
        let mut page = bmc.read(path);
        assert_eq!(page["Members@odata.count"], 5);
        pages.push(page["Members"].as_array().unwrap().iter().map(|it| it["Id"].clone()).collect());
        next = page["Members@odata.nextLink"].take();
    }
    assert_eq!(Value::Array(pages), json!([["1", "2"], ["3", "4"], ["5"]]));
}

#[test]
fn q34_the_inventory_is_loose() {
    let mut bmc = Bmc::with(&[Quirk::Q34]);
    let members = &bmc.read(PROCESSORS)["Members"];
    let first = bmc.read(link(&members[0]));
    assert_eq!([&first["MaxSpeedMHz"], &first["TotalCores"]], [&json!(""), &json!(16)]);
    bmc.get(link(&members[2])).assert(500, "InternalError");
    assert_eq!(bmc.read(link(&members[3]))["Status"]["State"], "Absent");
    assert_eq!(bmc.read(MANAGER).get("PowerState"), None);
}

#[test]
fn q35_the_first_members_are_the_wrong_ones() {
    let mut bmc = Bmc::with(&[Quirk::Q35]);
    let systems = &bmc.read(&format!("{SYSTEMS}?$expand=."))["Members"];
    assert!(systems[0]["UUID"].is_null() && systems[0]["Bios"].is_object());
    assert_eq!(link(&systems[1]), SYSTEM);
    assert_eq!(systems[1]["Links"].get("ManagedBy"), None);
    let managers = &bmc.read("/redfish/v1/Managers?$expand=.")["Members"];
    assert_eq!(managers[0]["ManagerType"], "AuxiliaryController");
    assert_eq!(managers[1]["ManagerType"], "EnclosureManager");
}
