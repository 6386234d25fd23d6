//! Tests of ServerMaintenances against a real API server.

use davit_sim::{BmcConfig, Scheme};
use davit_tests::{Stage, objects::*};
use serde_json::{Value, json};

use crate::{DAVIT, running};

fn in_state(state: &str) -> Value {
    json!({"status": {"state": state}})
}

fn enforced() -> Value {
    json!({"policy": "Enforced", "serverPower": "Off"})
}

#[tokio::test]
async fn s10_a_maintenance_without_a_policy_takes_a_server_in_discovery() {
    let stage = Stage::new(DAVIT).await;
    let (_operator, history) = (stage.operator(&[]), stage.history(&SERVER).await);
    let simulated = stage.simulate(BmcConfig::default(), Scheme::Http).await;
    let server = stage.plug_in("bmc", &simulated).await;
    stage.reach(&server, in_state("Discovery")).await;
    let maintenance = stage.apply(maintenance("m", &server, json!({}))).await;
    stage.reach(&server, in_state("Maintenance")).await;
    stage.delete(&maintenance).await;
    let states = history.reach(&server.name, "/status/state", 5).await;
    assert_eq!(states, ["Initial", "Discovery", "Maintenance", "Initial", "Discovery"]);
}

#[tokio::test]
async fn s11_an_enforced_maintenance_borrows_a_claimed_server() {
    let stage = Stage::new(DAVIT).await;
    let (_operator, history) = (stage.operator(&[]), stage.history(&SERVER).await);
    let simulated = stage.simulate(BmcConfig::default(), Scheme::Http).await;
    let server = stage.plug_in("bmc", &simulated).await;
    stage.reach_reason(&server, "WaitingForBootConfiguration").await;
    stage.set_status(&server, json!({"state": "Available"})).await;
    stage.reach_reason(&server, "Available").await;

    let _boot = stage.boot_controller();
    stage.apply(claim("claim", naming(&server))).await;
    stage.reach(&server, state("Reserved", "On")).await;
    let maintenance = stage.apply(maintenance("m", &server, enforced())).await;
    stage.reach(&server, state("Maintenance", "Off")).await;
    stage.delete(&maintenance).await;
    stage.reach(&server, state("Reserved", "On")).await;
    let states = history.reach(&server.name, "/status/state", 6).await;
    assert_eq!(states[2..], ["Available", "Reserved", "Maintenance", "Reserved"]);
}

#[tokio::test]
async fn s19_s21_maintenances_take_a_server_in_initial_one_after_the_other() {
    let (stage, _operator, _boot) = running(&[]).await;
    // No BMC answers at this port, so the Server stays in Initial.
    let server = stage.apply(inline_server("server", davit_dev::free_port().unwrap(), "1")).await;
    stage.reach(&server, in_state("Initial")).await;
    let first = stage.apply(maintenance("first", &server, enforced())).await;
    let holder = stage.reach(&first, in_state("InMaintenance")).await;
    stage
        .reach(&server, in_state("Maintenance").with(json!({"spec": {"serverMaintenanceRef": full_ref(&holder)}})))
        .await;

    let second = stage.apply(maintenance("second", &server, enforced())).await;
    assert_has(&stage.reach_reason(&second, "default/first comes first").await, in_state("Pending"));
    stage.delete(&first).await;
    let holder = stage.reach(&second, in_state("InMaintenance")).await;
    assert_eq!(stage.get(&server).await["spec"]["serverMaintenanceRef"], full_ref(&holder));
}

#[tokio::test]
async fn s20_a_maintenance_waits_for_the_owner_and_tidies_up() {
    let (stage, _operator, _boot) = running(&[]).await;
    let (_simulated, server) = stage.available(BmcConfig::default()).await;
    let claim = stage.apply(claim("claim", naming(&server))).await;
    stage.reach(&server, state("Reserved", "On")).await;

    let template = json!({"name": "unused", "spec": naming(&server).with(json!({"image": "repair:1"}))});
    let spec = json!({"policy": "OwnerApproval", "serverPower": "On", "serverBootConfigurationTemplate": template});
    let reason = "metal.ironcore.dev/maintenance-reason";
    let maintenance = stage.apply(maintenance("m", &server, spec).with(annotation(reason, "new fans"))).await;
    assert_has(&stage.reach_reason(&maintenance, "ApprovalNeeded").await, in_state("Pending"));
    assert_has(&stage.get(&server).await, in_state("Reserved"));

    stage.patch(&claim, annotation(APPROVAL, "true")).await;
    let holder = stage.reach_reason(&maintenance, "InMaintenance").await;
    let boot = stage.get(&local(&BOOT, "m")).await;
    let references =
        json!({"serverMaintenanceRef": full_ref(&holder), "maintenanceBootConfigurationRef": full_ref(&boot)});
    stage.reach(&server, in_state("Maintenance").with(json!({"spec": references}))).await;
    let annotations = json!({"metal.ironcore.dev/maintenance-needed": "true", reason: "new fans", APPROVAL: "true"});
    assert_has(&stage.get(&claim).await["metadata"]["annotations"], annotations);

    stage.delete(&maintenance).await;
    let cleared = json!({"spec": {"serverMaintenanceRef": null, "maintenanceBootConfigurationRef": null}});
    stage.reach(&server, state("Reserved", "On").with(cleared)).await;
    let gone = json!({MAINTENANCE_NEEDED: null, MAINTENANCE_REQUESTS: null, reason: null, APPROVAL: null});
    stage.reach(&claim, json!({"metadata": {"annotations": gone}})).await;
}
