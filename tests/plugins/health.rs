//! The plugin `server-health`, and what a machine's health means for claims.

use davit_contract::ObjectRef;
use davit_sim::{BmcConfig, Tree};
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

const SYSTEM: &str = "/redfish/v1/Systems/1";
const DRIVE: &str = "/redfish/v1/Systems/1/Storage/1/Drives/2";
const INTERVAL: u64 = 120;
const HELD_BACK: &str =
    r#"Available: the machine is off, and only a claim that tolerates the taint "davit.dev/unhealthy""#;

fn lab() -> Lab {
    let lab = Lab::default();
    lab.start_also("server-health", &[]);
    lab
}

fn health(lab: &Lab, object: &ObjectRef) -> String {
    let conditions = lab.get(object)["status"]["conditions"].take();
    let found = conditions.as_array().unwrap().iter().find(|it| it["type"] == "Healthy");
    found
        .map(|it| format!("{}: {}", it["reason"].as_str().unwrap(), it["message"].as_str().unwrap()))
        .unwrap_or_default()
}

fn set_health(lab: &Lab, paths: &[&str], health: &str) {
    lab.service(|service| paths.iter().for_each(|path| service.set_health(path, health)));
}

#[test]
fn o01_a_critical_machine_is_named_and_held_back_until_it_is_repaired() {
    let lab = lab();
    let server = lab.plug_in(BmcConfig::default());
    set_health(&lab, &[DRIVE], "Critical");
    set_health(&lab, &["/redfish/v1/Systems/1/Storage/1/Volumes/1"], "Warning");
    let claim = lab.create(claim("claim", json!({})));
    lab.reach_reason(&server, HELD_BACK);
    lab.pass_seconds(INTERVAL);
    let faults = r#"drive "Drive 2" is Critical; volume "Boot volume" is Warning"#;
    assert_eq!(health(&lab, &server), format!("Critical: {faults}"));
    lab.reach_reason(&claim, r#"has the taint "davit.dev/unhealthy""#);

    set_health(&lab, &[DRIVE], "OK");
    lab.pass_seconds(5 * INTERVAL);
    lab.reach_reason(&claim, "Bound: ");
    assert_eq!(health(&lab, &claim), r#"Warning: volume "Boot volume" is Warning"#);
}

#[test]
fn o01_a_claim_can_tolerate_a_critical_machine() {
    let lab = lab();
    let server = lab.plug_in(BmcConfig::default());
    set_health(&lab, &[DRIVE], "Critical");
    lab.reach_reason(&server, HELD_BACK);
    let tolerations = json!({"tolerations": [{"key": "davit.dev/unhealthy", "operator": "Exists"}]});
    lab.reach_reason(&lab.create(claim("claim", tolerations)), "Bound: ");
}

#[test]
fn a_tenant_is_told_of_a_fault_and_of_its_repair_and_keeps_its_machine() {
    let lab = lab();
    let (server, claim) = lab.reserved(BmcConfig::default());
    assert_eq!([health(&lab, &server), health(&lab, &claim)], ["OK: the BMC reports no fault", ""]);
    set_health(&lab, &[SYSTEM, "/redfish/v1/Systems/1/Memory/DIMM1"], "Critical");
    lab.pass_seconds(2 * INTERVAL);
    assert_eq!(health(&lab, &claim), r#"Critical: memory module "DIMM 1" is Critical"#);
    lab.pass_seconds(20 * INTERVAL);
    set_health(&lab, &[SYSTEM, "/redfish/v1/Systems/1/Memory/DIMM1"], "OK");
    lab.pass_seconds(2 * INTERVAL);
    let told: Vec<_> = lab.events(&claim).into_iter().filter(|it| *it == "Healthy" || *it == "Unhealthy").collect();
    assert!(told.len() == 2 && told[0] != told[1], "{told:?}");
    assert!(why(&lab.get(&claim)).starts_with("Bound: ") && lab.take_resets().is_empty());
}

#[test]
fn a_fault_that_no_summary_shows_is_found_between_two_tenants() {
    let lab = lab();
    let server = lab.available(BmcConfig::default());
    let claim = lab.create(claim("claim", json!({})));
    lab.reach_reason(&claim, "Bound: ");
    set_health(&lab, &[DRIVE], "Critical");
    lab.delete(&claim);
    lab.reach_reason(&server, HELD_BACK);
}

#[test]
fn a_part_that_cannot_be_read_does_not_count_as_repaired() {
    let lab = lab();
    let server = lab.plug_in(BmcConfig::default());
    set_health(&lab, &[DRIVE], "Critical");
    lab.reach_reason(&server, HELD_BACK);
    let after = |shown: &str, fault: Option<(&str, u16)>| {
        set_health(&lab, &[DRIVE], shown);
        lab.service(|service| service.set_read_fault(fault));
        lab.pass_seconds(6 * INTERVAL);
        health(&lab, &server)
    };
    for (shown, fault) in [("Unknown", None), ("OK", Some(("Drives/2", 500))), ("OK", Some(("Storage", 403)))] {
        assert_eq!(after(shown, fault), r#"Critical: drive "Drive 2" is Critical"#, "{fault:?}");
    }
    assert_eq!(after("OK", Some(("Memory", 403))), "OK: the BMC reports no fault");
    lab.reach_reason(&server, "can be claimed");
}

#[test]
fn a_critical_summary_counts_though_the_parts_are_out_of_reach() {
    let lab = lab();
    let server = lab.available(BmcConfig::default());
    lab.service(|service| service.set_read_fault(Some(("Memory", 503))));
    set_health(&lab, &[SYSTEM], "Critical");
    lab.reach_reason(&server, HELD_BACK);
}

/// A machine whose chassis and log have these resources, as Redfish's schemas describe them.
fn machine_with(summary: &str, chassis: Value, resources: Value) -> BmcConfig {
    let system = to("Systems/1").with(json!({
        "UUID": "0a1b2c3d-0000-4000-8000-00000000abcd",
        "PowerState": "Off",
        "Status": {"HealthRollup": summary},
        "Boot": {"BootSourceOverrideEnabled": "Disabled", "BootSourceOverrideTarget": "None"},
        "LogServices": to("Logs"),
        "Links": {"Chassis": [to("Chassis/1")]},
    }));
    let documents = json!({
        "/redfish/v1/": {"Systems": to("Systems"), "Managers": to("Managers")},
        "/redfish/v1/Systems": {"Members": [to("Systems/1")]},
        "/redfish/v1/Systems/1": system,
        "/redfish/v1/Managers": {"Members": [to("Managers/1")]},
        "/redfish/v1/Managers/1": to("Managers/1"),
        "/redfish/v1/Chassis/1": chassis,
    });
    BmcConfig {
        tree: Tree::from_capture(documents.with(resources).to_string().as_bytes()).unwrap(),
        ..BmcConfig::default()
    }
}

fn to(uri: &str) -> Value {
    json!({"@odata.id": format!("/redfish/v1/{uri}")})
}

#[test]
fn o01_fans_and_power_supplies_are_found_in_both_forms_and_the_log_explains_the_rest() {
    let part = |name: &str, state: &str| json!({"Name": name, "Status": {"State": state, "Health": "Critical"}});
    let entry = |day: u8, severity: &str| json!({"Created": format!("2030-01-0{day}T00:00:00Z"), "Severity": severity, "Message": format!("day {day}")});
    let old = json!({"/redfish/v1/Power": {"PowerSupplies": [part("PSU 1", "Enabled"), part("PSU 2", "Absent")]}});
    let new = json!({
        "/redfish/v1/Cooling": {"Fans": to("Fans")},
        "/redfish/v1/Fans": {"Members": [to("Fans/1")]},
        "/redfish/v1/Fans/1": part("Fan 1", "Enabled"),
    });
    let log = json!({
        "/redfish/v1/Logs": {"Members": [to("Logs/SEL")]},
        "/redfish/v1/Logs/SEL": {"Entries": to("Logs/SEL/Entries")},
        "/redfish/v1/Logs/SEL/Entries": {"Members": [entry(2, "Critical"), entry(3, "OK"), entry(1, "Critical")]},
    });
    let shared = json!({"Status": {"HealthRollup": "Critical"}});
    for (summary, chassis, resources, expected) in [
        ("OK", json!({"Power": to("Power")}), old, r#"Critical: power supply "PSU 1" is Critical"#),
        ("Critical", json!({"ThermalSubsystem": to("Cooling")}), new, r#"Critical: fan "Fan 1" is Critical"#),
        ("Critical", json!({}), log, r#"Critical: the BMC calls the system Critical, and its log says "day 2""#),
        ("OK", shared, json!({}), "OK: the BMC reports no fault"),
    ] {
        let lab = lab();
        let server = lab.plug_in(machine_with(summary, chassis, resources));
        lab.pass_seconds(10);
        assert_eq!(health(&lab, &server), expected);
    }
}

#[test]
fn o07_an_available_server_says_why_it_cannot_be_claimed() {
    let lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    lab.patch(&server, json!({"spec": {"taints": [{"key": "unwired"}]}}));
    lab.reach_reason(&server, r#"only a claim that tolerates the taint "unwired" can have it"#);
    lab.patch(&server, json!({"spec": {"unclaimable": true}}));
    lab.reach_reason(&server, "cannot be claimed since it is marked unclaimable");
}
