//! Tests that a call is stopped when it exceeds a limit or oversteps its grant.

use davit_sim::BmcConfig;
use davit_testkit::{Outcome, Rig};
use davit_tests::{Lab, fixtures, objects::*};
use serde_json::json;

fn obey(act: &str) -> (Rig, Result<Outcome, String>) {
    let rig = Rig::default();
    rig.start(&fixtures::rogue('A'), &[]).unwrap();
    rig.add_bmc(Lab::ORIGIN, BmcConfig::default());
    let order = rig.create(fixtures::order("order", act, Lab::ORIGIN));
    let result = rig.reconcile("rogue", &order).map_err(|fault| fault.to_string());
    (rig, result)
}

#[test]
fn a_call_that_exceeds_a_limit_is_stopped_with_the_reason() {
    for (act, reason) in [
        ("loop", "it used more than 2s of CPU time in one call"),
        ("allocate", "it asked for more than 64 MiB of memory in one call"),
        ("panic", "it crashed: on purpose (at tests/fixtures/rogue/src/lib.rs:"),
        ("recurse", "it crashed: its stack overflowed"),
        ("overflow-stack", "it crashed: its stack overflowed"),
        ("flood-log", "it made more than 100 log entries in one call"),
        ("flood-host", "it made more than 10000 host calls in one call"),
        ("send-too-much", "it handed the host more than 4 MiB at once"),
        ("read-beyond-memory", "it crashed: wasm trap: out of bounds memory access"),
        ("open-network", "it broke the contract: it called instance-network of wasi:sockets/instance-network"),
    ] {
        let fault = obey(act).1.unwrap_err();
        assert!(fault.starts_with(reason), "{act}: {fault}");
    }
}

#[test]
fn a_call_that_oversteps_its_grant_is_stopped_before_any_effect_and_names_its_line() {
    for (act, reason) in [
        ("delete", "it may not delete ConfigMap default/order"),
        ("write-elsewhere", "it may not create Secret kube-system/loot"),
        ("read-secret", "it may not read Secret default/loot"),
        ("read-secret-cache", "it read Secret (v1) from the cache, and declares no such watch"),
        ("use-secret", "it may not use Secret default/order"),
        ("climb-path", "it may not send GET \"/redfish/v1/Systems/..\" to a BMC"),
        ("power-off", "it may not send POST \"/redfish/v1/Systems/1/Actions/ComputerSystem.Reset\" to a BMC"),
    ] {
        let (rig, result) = obey(act);
        let (fault, expected) =
            (result.unwrap_err(), format!("it overstepped its grant: {reason} (at tests/fixtures/rogue/src/lib.rs:"));
        let line: usize =
            fault.strip_prefix(&expected).and_then(|rest| rest.split(':').next()?.parse().ok()).expect(&fault);
        let nearby = include_str!("../fixtures/rogue/src/lib.rs").lines().skip(line - 3).take(3).collect::<String>();
        assert!(nearby.contains(&format!("{act:?} =>")), "{fault}");
        assert_eq!(rig.take_effects(), []);
        assert_eq!(rig.with_bmc(Lab::ORIGIN, |service| service.requests().len()), 0);
    }
}

#[test]
fn the_reply_to_a_write_is_no_way_to_read() {
    let (rig, result) = obey("read-by-writing");
    assert_eq!((result, rig.log()), (Ok(Outcome::Done), vec!["{}".to_owned()]));
}

#[test]
fn a_call_finds_no_file_and_nothing_that_an_earlier_call_left_in_memory() {
    assert_eq!(obey("list-directories").0.log(), ["0 directories"]);
    let (rig, _) = obey("remember");
    rig.reconcile("rogue", &rig.create(fixtures::order("again", "remember", ""))).unwrap();
    assert_eq!(rig.log(), ["0 earlier calls"; 2]);
}

#[test]
fn secrets_commands_and_metrics_each_need_their_own_grant() {
    let field = |key: &str| json!([{"pointer": format!("/stringData/{key}"), "encoding": "text"}]);
    let holder = BMC_SECRET.named("simulator");
    let bmc = json!({"origin": Lab::ORIGIN, "credentials": {"object": holder, "username": field("username"), "password": field("password")}});
    let secret = json!({"object": holder, "fields": field("password")});
    let (path, secrets) =
        ("/redfish/v1/Systems/1/Actions/ComputerSystem.Reset", json!([{"placeholder": "x", "secret": secret}]));
    for (request, reason) in [
        (
            json!({"do": "post", "bmc": bmc, "path": path, "body": "\"x\"", "options": {"secrets": secrets}}),
            "lacks sendsSecrets",
        ),
        (json!({"do": "fingerprint", "secret": secret}), "lacks sendsSecrets"),
        (
            json!({"do": "ssh", "bmc": bmc, "command": {"command": "racreset", "port": 22, "timeoutMs": 1}}),
            "may not run \"racreset\"",
        ),
        (
            json!({"do": "record", "samples": [{"metric": "up", "labels": [], "value": 1}]}),
            "declares no gauge or counter \"up\"",
        ),
    ] {
        let rig = Rig::default();
        rig.start(&fixtures::mighty_rogue(), &[]).unwrap();
        rig.add_bmc(Lab::ORIGIN, BmcConfig::default());
        rig.create(login());
        let fault = rig.reconcile("rogue", &rig.create(fixtures::raw_order("order", request))).unwrap_err().to_string();
        assert!(fault.contains(reason), "{fault}");
        assert_eq!((rig.take_effects(), rig.take_samples()), (Vec::new(), Vec::new()));
    }
}
