//! Tests of the `bmc` plugin, which connects to a BMC and creates its Servers.

use davit_sim::{BmcConfig, Quirk, Tree};
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

use crate::quirky;

#[test]
fn each_system_gets_a_server_in_collection_order_and_a_deleted_one_returns() {
    let lab = Lab::default();
    lab.plug_in(BmcConfig { tree: Tree::builtin(3), ..BmcConfig::default() });
    lab.settle();
    let uris =
        |lab: &Lab| lab.list(&SERVER).iter().map(|server| server["spec"]["systemURI"].clone()).collect::<Vec<_>>();
    assert_eq!(uris(&lab), ["/redfish/v1/Systems/1", "/redfish/v1/Systems/2", "/redfish/v1/Systems/3"]);
    let uid = lab.get(&SERVER.named("bmc-system-1"))["metadata"]["uid"].clone();
    lab.delete(&SERVER.named("bmc-system-1"));
    lab.settle();
    assert_eq!(uris(&lab)[1], "/redfish/v1/Systems/2");
    assert_ne!(lab.get(&SERVER.named("bmc-system-1"))["metadata"]["uid"], uid);
}

#[test]
fn a_server_keeps_its_machine_when_the_numbering_disagrees() {
    let lab = Lab::default();
    lab.add_bmc(Lab::ORIGIN, BmcConfig { tree: Tree::builtin(2), ..BmcConfig::default() });
    let second = lab.service(|service| service.machines().remove(1));
    let spec =
        json!({"uuid": second.uuid, "systemUUID": second.uuid, "systemURI": second.uri, "bmcRef": {"name": "bmc"}});
    let swapped = lab.create(object(&SERVER.named("bmc-system-0"), spec.clone()));
    lab.create(bmc("bmc", Lab::PORT));
    lab.settle();
    assert_has(&lab.get(&swapped), json!({"spec": spec}));
    assert_has(&lab.get(&SERVER.named("bmc-system-1")), json!({"spec": {"systemURI": "/redfish/v1/Systems/1"}}));
    assert_eq!(lab.list(&SERVER).len(), 2);
}

#[test]
fn a_bmcs_labels_override_its_servers_own_and_leave_only_the_others_behind() {
    let lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    lab.patch(&server, json!({"metadata": {"labels": {"own": "yes", "rack": "old"}}}));
    lab.patch(&BMC.named("bmc"), json!({"metadata": {"labels": {"rack": "r1"}}}));
    lab.settle();
    let labels = || {
        let mut labels = lab.get(&server)["metadata"]["labels"].take();
        labels.as_object_mut().unwrap().retain(|key, _| !key.starts_with("davit.dev/"));
        labels
    };
    assert_eq!(labels(), json!({"own": "yes", "rack": "r1"}));
    lab.patch(&BMC.named("bmc"), json!({"metadata": {"labels": null}}));
    lab.settle();
    assert_eq!(labels(), json!({"own": "yes"}));
}

#[test]
fn a_baseboard_is_skipped_and_the_real_manager_is_found_q35() {
    let lab = Lab::default();
    let plain = Lab::default();
    plain.available(BmcConfig::default());
    lab.plug_in(quirky(&[Quirk::Q35]));
    lab.reach(&SERVER.named("bmc-system-1"), state("Available", "Off"));
    assert_eq!(lab.list(&SERVER).len(), 1);
    let firmware = &plain.get(&BMC.named("bmc"))["status"]["firmwareVersion"];
    assert!(firmware.is_string());
    assert_has(&lab.get(&BMC.named("bmc")), json!({"status": {"firmwareVersion": firmware}}));
}

#[test]
fn loose_data_costs_only_the_bad_fields_q34() {
    let lab = Lab::default();
    let server = lab.get(&lab.available(quirky(&[Quirk::Q34])));
    assert_has(&lab.get(&BMC.named("bmc")), json!({"status": {"powerState": "Unknown"}}));
    assert_has(&server["status"]["processors"][0], json!({"type": "CPU", "maxSpeedMHz": null}));
    assert_has(condition(&server, "InventoryPartial"), json!({"status": "True"}));
}

#[test]
fn each_key_comes_from_data_before_string_data_and_a_change_wakes_the_bmc() {
    let lab = Lab::default();
    let (secret, bmc) = (BMC_SECRET.named("simulator"), BMC.named("bmc"));
    lab.patch(&secret, json!({"stringData": {"password": null}}));
    lab.plug_in(BmcConfig::default());
    lab.reach_reason(&bmc, "InvalidSecret: BMCSecret simulator has no /data/password or /stringData/password");
    assert_eq!(lab.get(&bmc)["status"]["ip"], Value::Null);
    for (password, reason) in
        [("YmFyCg==", "a line break at the end"), ("d3Jvbmc=", "Unauthorized"), ("YmFy", "Connected")]
    {
        lab.patch(&secret, json!({"data": {"password": password}, "stringData": {"password": "ignored"}}));
        lab.settle();
        assert!(why(&lab.get(&bmc)).contains(reason), "{}", why(&lab.get(&bmc)));
    }
    assert!(lab.events(&bmc).contains(&json!("Unauthorized")));
}

#[test]
fn a_bmc_follows_an_endpoint_of_another_name() {
    let lab = Lab::default();
    lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
    let bmc =
        lab.create(bmc("bmc", Lab::PORT).with(json!({"spec": {"access": null, "endpointRef": {"name": "port-7"}}})));
    lab.reach_reason(&bmc, "EndpointNotFound");
    lab.create(endpoint("port-7", "aabb.ccdd.eeff"));
    lab.settle();
    assert_has(&lab.get(&bmc), json!({"status": {"ip": "127.0.0.1", "macAddress": "aa:bb:cc:dd:ee:ff"}}));
}

#[test]
fn bad_access_is_named_on_the_object() {
    for (spec, reason) in [
        (
            json!({"access": {"ip": "127.0.0.1/8"}}),
            "InvalidAddress: \"127.0.0.1/8\" is neither an IP address nor a host name",
        ),
        (json!({"protocol": {"name": "IPMI"}}), "UnknownProtocol: the protocol \"IPMI\""),
        (json!({"protocol": {"port": 70000}}), "InvalidAddress: the port 70000"),
        (json!({"bmcSecretRef": {"name": "other"}}), "SecretNotFound: BMCSecret other does not exist"),
        (json!({"bmcUUID": "nobody"}), "ManagerNotFound"),
    ] {
        let lab = Lab::default();
        lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
        lab.reach_reason(&lab.create(bmc("bmc", Lab::PORT).with(json!({"spec": spec}))), reason);
        assert_eq!(lab.list(&SERVER), [Value::Null; 0]);
    }
}

#[test]
fn an_outage_shows_on_the_bmc_the_server_and_the_claim() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.remove_bmc(Lab::ORIGIN);
    for stuck in [&BMC.named("bmc"), &server, &claim] {
        lab.reach_reason(stuck, "Unreachable");
        assert_eq!(lab.warnings(stuck), ["Unreachable"]);
    }
    lab.add_bmc(Lab::ORIGIN, crate::running());
    lab.reach_reason(&claim, "Bound");
    assert_eq!(lab.take_resets(), [""; 0]);
}

#[test]
fn deletion_removes_the_settings_and_the_old_finalizer_even_if_they_are_gone() {
    for settings_exist in [true, false] {
        let lab = Lab::default();
        let settings = BMC_SETTINGS.named("settings");
        if settings_exist {
            lab.create(object(&settings, json!({"version": "1"})));
        }
        let held = json!({"metadata": {"finalizers": ["metal.ironcore.dev/bmc"]}, "spec": {"bmcSettingsRef": {"name": "settings"}}});
        let bmc = lab.create(bmc("bmc", Lab::PORT).with(held));
        lab.delete(&bmc);
        lab.settle();
        assert_eq!([lab.get(&bmc), lab.get(&settings)], [Value::Null, Value::Null]);
    }
}

#[test]
fn an_ignored_object_gets_not_even_a_status() {
    let lab = Lab::default();
    lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
    let server = SERVER.named("server");
    for object in [
        bmc("bmc", Lab::PORT),
        inline_server("server", Lab::PORT, ""),
        claim("c", json!({})),
        endpoint("e", "23"),
        maintenance("m", &server, json!({})),
    ] {
        lab.create(object.with(annotation(OPERATION, "ignore")));
    }
    lab.pass_seconds(300);
    assert_eq!(lab.take_effects(), []);
}

#[test]
fn a_server_that_has_only_the_uuid_of_another_system_is_not_repointed() {
    let lab = Lab::default();
    lab.add_bmc(Lab::ORIGIN, BmcConfig { tree: Tree::builtin(2), ..BmcConfig::default() });
    let second = lab.service(|service| service.machines().remove(1));
    let spec = json!({"uuid": second.uuid, "systemUUID": second.uuid, "bmcRef": {"name": "bmc"}});
    let early = lab.create(object(&SERVER.named("bmc-system-0"), spec.clone()).with(annotation(OPERATION, "ignore")));
    lab.create(bmc("bmc", Lab::PORT));
    lab.settle();
    assert_has(&lab.get(&early), json!({"spec": spec.with(json!({"systemURI": second.uri}))}));
}
