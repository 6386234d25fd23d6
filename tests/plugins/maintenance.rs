//! Tests of the `server-maintenance` plugin.

use davit_sim::BmcConfig;
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

const NEEDED: &str = "metal.ironcore.dev/maintenance-needed";

fn in_state(state: &str) -> Value {
    json!({"status": {"state": state}})
}

fn policy(name: &str) -> Value {
    json!({"policy": name})
}

#[test]
fn a_maintenance_of_a_missing_server_is_pending_and_can_be_deleted() {
    let lab = Lab::default();
    let orphan = lab.create(maintenance("m", &SERVER.named("gone"), json!({})));
    lab.reach_reason(&orphan, "ServerNotFound");
    assert_has(&lab.get(&orphan), in_state("Pending"));
    lab.delete(&orphan);
    lab.reach(&orphan, Value::Null);
}

#[test]
fn a_claimed_server_is_not_taken_without_a_policy_or_without_approval() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.reach_reason(&lab.create(maintenance("none", &server, json!({}))), "ServerClaimed");
    let asking = lab.create(maintenance("asking", &server, policy("OwnerApproval")));
    lab.reach_reason(&asking, "ApprovalNeeded: waiting for the owner of ServerClaim default/claim");
    assert_eq!(lab.events(&asking), ["ApprovalNeeded"]);
    assert_has(&lab.get(&claim), annotation(NEEDED, "true"));
    assert_has(&lab.get(&server), state("Reserved", "On"));
}

#[test]
fn queued_maintenances_follow_each_other_by_priority_on_one_approval_without_a_gap() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    let queue = [("low", -1), ("high", 5), ("plain", 0)].map(|(name, priority)| {
        lab.create(maintenance(name, &server, policy("OwnerApproval").with(json!({"priority": priority}))))
    });
    lab.settle();
    lab.patch(&claim, annotation(APPROVAL, ""));
    for next in [1, 2, 0] {
        lab.settle();
        assert_has(&lab.get(&queue[next]), in_state("InMaintenance"));
        assert_has(&lab.get(&claim), annotation(APPROVAL, ""));
        assert!(!format!("{:?}", lab.take_effects()).contains("String(\"Reserved\")"));
        lab.delete(&queue[next]);
    }
    lab.reach(&server, state("Reserved", "On").with(json!({"spec": {"power": "On"}})));
    assert_eq!(lab.get(&claim)["metadata"]["annotations"], json!({RUNNING_IMAGE: "os:1"}));
}

#[test]
fn the_power_changes_only_once_the_boot_configuration_is_ready_and_an_error_fails_it() {
    let mut lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    lab.marks_boot_ready = false;
    let template =
        json!({"serverPower": "On", "serverBootConfigurationTemplate": {"name": "t", "spec": naming(&server)}});
    let (held, boot) = (lab.create(maintenance("m", &server, template)), local(&BOOT, "m"));
    lab.pass_seconds(60);
    assert_has(
        &lab.get(&server),
        state("Maintenance", "Off")
            .with(json!({"spec": {"maintenanceBootConfigurationRef": full_ref(&lab.get(&boot))}})),
    );
    lab.patch(&boot, in_state("Ready"));
    lab.reach(&server, state("Maintenance", "On"));
    lab.patch(&boot, in_state("Error"));
    lab.reach(&held, in_state("Failed"));
    lab.patch(&boot, in_state("Ready"));
    lab.pass_seconds(60);
    assert_has(&lab.get(&held), in_state("Failed"));
    lab.delete(&held);
    lab.reach(&boot, Value::Null);
    assert_has(
        &lab.get(&server),
        json!({"spec": {"serverMaintenanceRef": null, "maintenanceBootConfigurationRef": null}}),
    );
}

#[test]
fn a_release_during_a_maintenance_powers_off_only_after_it() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    let held = lab.create(maintenance("m", &server, policy("Enforced").with(json!({"serverPower": "On"}))));
    lab.settle();
    lab.delete(&claim);
    lab.pass_seconds(300);
    assert_eq!((lab.get(&claim), lab.take_resets().len()), (Value::Null, 0));
    lab.delete(&held);
    lab.reach(&server, state("Available", "Off"));
}

#[test]
fn a_reference_to_a_maintenance_that_vanished_is_cleared_after_a_grace_period() {
    let lab = Lab::with(&[("holder-grace-period", "15s")]);
    let (server, _) = lab.reserved(BmcConfig::default());
    lab.patch(&server, json!({"spec": {"serverMaintenanceRef": {"namespace": "default", "name": "vanished"}}}));
    lab.reach(&server, in_state("Maintenance"));
    lab.reach(&server, state("Reserved", "On"));
    assert_eq!(lab.take_resets(), [""; 0]);
}

#[test]
fn the_finalizer_stays_until_the_server_has_been_given_back_even_if_its_claim_is_gone() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    let held = lab.create(maintenance("m", &server, policy("Enforced")));
    lab.settle();
    lab.patch(&claim, json!({"metadata": {"finalizers": null}}));
    lab.delete(&claim);
    lab.sabotage(|effect| {
        format!("{effect:?}").contains("\"serverMaintenanceRef\": Null").then_some(davit_testkit::Mishap::Denied)
    });
    lab.delete(&held);
    lab.pass_seconds(10);
    assert!(!lab.get(&held).is_null());
    lab.sabotage(|_| None);
    lab.reach(&held, Value::Null);
    assert_eq!(lab.get(&server)["spec"]["serverMaintenanceRef"], Value::Null);
}

#[test]
fn a_claim_that_needs_maintenance_and_has_no_server_disturbs_nothing() {
    let lab = Lab::default();
    lab.reach_reason(&lab.create(claim("c", json!({})).with(annotation(NEEDED, "true"))), "NoMatchingServer");
    assert_eq!(lab.log(), [""; 0]);
}

#[test]
fn an_approval_does_not_outlive_a_maintenance_that_goes_without_its_finalizer() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    let first = lab.create(maintenance("first", &server, policy("OwnerApproval")));
    let ignored =
        lab.create(maintenance("ignored", &server, policy("OwnerApproval")).with(annotation(OPERATION, "ignore")));
    lab.settle();
    lab.patch(&claim, annotation(APPROVAL, "yes"));
    for ending in [first, ignored] {
        lab.settle();
        assert_has(&lab.get(&claim), annotation(APPROVAL, "yes"));
        lab.delete(&ending);
    }
    lab.settle();
    lab.reach_reason(&lab.create(maintenance("later", &server, policy("OwnerApproval"))), "ApprovalNeeded");
}

#[test]
fn a_maintenance_that_was_waiting_for_a_release_does_not_leave_the_tenant_running() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    let waiting = lab.create(maintenance("m", &server, json!({"serverPower": "On"})));
    lab.reach_reason(&waiting, "ServerClaimed");
    lab.service(|service| service.set_ignores_shutdown(true));
    lab.delete(&claim);
    lab.reach(&waiting, in_state("InMaintenance"));
    lab.service(|service| service.set_ignores_shutdown(false));
    lab.delete(&waiting);
    lab.reach(&server, state("Available", "Off"));
}

#[test]
fn a_maintenance_that_is_called_off_takes_its_wish_for_a_shutdown_with_it() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.patch(&claim, annotation(OPERATION, "ignore"));
    let policy = lab.create(davit_tests::policies::denying_redfish("true"));
    let called_off = lab.create(maintenance("m", &server, json!({"policy": "Enforced", "serverPower": "Off"})));
    lab.reach_reason(&server, "Denied");
    lab.delete(&called_off);
    lab.settle();
    lab.delete(&policy);
    lab.pass_seconds(120);
    assert_has(&lab.get(&server), state("Reserved", "On"));
}

#[test]
fn a_maintenance_does_not_hand_a_retained_server_to_a_claim_of_the_old_name() {
    let lab = Lab::default();
    let (server, old) = lab.reserved(BmcConfig::default());
    lab.patch(&server, json!({"spec": {"reclaimPolicy": "Retain"}}));
    lab.delete(&old);
    lab.reach(&server, state("Released", "Off"));
    let new = lab.create(claim("claim", naming(&server)));
    let held = lab.create(maintenance("m", &server, policy("Enforced")));
    lab.reach(&server, in_state("Maintenance"));
    lab.delete(&held);
    lab.pass_seconds(120);
    assert_has(&lab.get(&server), state("Released", "Off"));
    assert_has(&lab.get(&new), json!({"status": {"phase": "Unbound"}}));
}

#[test]
fn a_change_to_a_server_wakes_all_of_its_maintenances_and_no_other() {
    let lab = Lab::default();
    let [changed, other] = ["changed", "other"].map(|name| lab.create(ignored_server(name)));
    [("a", &changed), ("b", &changed), ("c", &other)]
        .into_iter()
        .for_each(|(name, server)| drop(lab.create(maintenance(name, server, json!({})))));
    lab.settle();
    lab.patch(&changed, json!({"spec": {"indicatorLED": "Lit"}}));
    let woken = lab.settle().into_iter().filter(|key| key.kind == MAINTENANCE).map(|key| key.name);
    assert_eq!(woken.collect::<Vec<_>>(), ["a", "b"]);
}
