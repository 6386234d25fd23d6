//! Tests that a blocked object says why, takes no Server, and stays idle.

use davit_tests::policies::example;

use super::*;

#[test]
fn a_claim_that_a_policy_holds_rests_until_the_policy_changes() {
    let lab = Lab::default();
    (0..20).for_each(|number| drop(lab.create(ignored_server(&format!("s{number}")))));
    let freeze = lab.create(example("fleet-freeze"));
    lab.settle();
    let claim = lab.create(claim("claim", json!({})));
    lab.reach_reason(&claim, "Policy fleet-freeze");
    lab.create(ignored_server("freed-meanwhile"));
    lab.pass_seconds(10);

    let since = lab.traces().last().unwrap().started;
    lab.pass_seconds(60);
    let calls = lab.traces().iter().filter(|call| call.plugin == "server-claim" && call.started > since).count();
    assert!(calls <= 2, "{calls} calls");

    lab.delete(&freeze);
    lab.settle();
    assert!(lab.get(&claim)["spec"]["serverRef"].is_object());
}

#[test]
fn a_claim_with_a_mistyped_power_binds_nothing_and_names_the_allowed_values() {
    Lab::in_each_variant(&[], |lab| {
        let server = lab.available(dell(0));
        let claim = lab.create(claim("claim", json!({"power": "on"})));
        lab.pass_seconds(A_WHILE);
        assert_has(&lab.get(&server), state("Available", "Off").with(json!({"spec": {"serverClaimRef": null}})));
        lab.says(&claim, "InvalidPower");
        let event = lab.list(&EVENT).into_iter().find(|event| event["reason"] == "InvalidPower").unwrap();
        assert!(["On", "Off"].iter().all(|value| event["message"].as_str().unwrap().contains(value)), "{event}");

        lab.patch(&claim, json!({"spec": {"power": "On"}}));
        lab.reach(&server, state("Reserved", "On"));
    });
}

#[test]
fn a_bound_claim_with_a_mistyped_power_keeps_its_machine_and_can_be_deleted() {
    let tenant = Tenant::new(&[]);
    tenant.want_power("off");
    tenant.stays_undisturbed();
    tenant.says(&tenant.claim, "InvalidPower");
    tenant.delete(&tenant.claim);
    tenant.reach(&tenant.server, state("Available", "Off"));
}

#[test]
fn a_maintenance_with_a_mistyped_value_takes_nothing() {
    for (spec, reason, allowed) in [
        (json!({"policy": "OwnerAproval", "serverPower": "On"}), "InvalidPolicy", ["OwnerApproval", "Enforced"]),
        (json!({"policy": "Enforced", "serverPower": "on"}), "InvalidPower", ["On", "Off"]),
    ] {
        let lab = Lab::default();
        let server = lab.available(dell(0));
        lab.take_effects();
        let mistyped = lab.create(maintenance("m", &server, spec));
        assert_eq!(lab.sent_within(A_WHILE), NOTHING);
        assert_has(&lab.get(&server), state("Available", "Off"));
        lab.says(&mistyped, reason);
        let why = why(&lab.get(&mistyped));
        assert!(allowed.iter().all(|value| why.contains(value)), "{why}");
    }
}

#[test]
fn a_flow_with_a_mistyped_policy_changes_nothing() {
    for flow in Flow::ALL {
        let lab = Lab::default();
        lab.available(dell(0));
        lab.take_effects();
        let mistyped = lab.create(flow.object("flow", "bmc", json!({"serverMaintenancePolicy": "OwnerAproval"})));
        assert_eq!(lab.sent_within(A_WHILE), NOTHING, "{flow:?}");
        let why = why(&lab.get(&mistyped));
        assert!(["InvalidPolicy", "OwnerApproval", "Enforced"].iter().all(|part| why.contains(part)), "{why}");
    }
}
