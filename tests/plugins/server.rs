//! Tests of the `server` plugin's state machine.

use davit_contract::Verdict;
use davit_sim::BmcConfig;
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

#[test]
fn a_settled_server_costs_one_poll_for_each_subscriber_and_no_write_even_after_a_restart() {
    let mut lab = Lab::default();
    lab.reserved(BmcConfig::default());
    // A real tenant's image runs no discovery agent, but a simulated machine always does, so drop its posts.
    lab.rig.deliver_registrations(false);
    lab.pass_seconds(601);
    lab.take_effects();
    lab.restart();
    lab.settle();
    let reads = || lab.service(|service| service.request_totals().reads);
    let before = reads();
    lab.pass_seconds(10 * 120);
    // The transport merges the BMC's poll with the Server's; the testkit does not.
    assert_eq!((reads() - before, lab.take_effects()), (2 * 10, vec![]));
}

#[test]
fn power_that_the_claim_no_longer_asks_for_is_not_sent_unless_the_claim_is_ignored() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.take_effects();
    // A leader leaves this behind if it exits after copying the claim's Off, and before the claim says On again.
    lab.patch(&server, json!({"spec": {"power": "Off"}}));
    lab.reconcile("server", &server).unwrap();
    assert!(why(&lab.get(&server)).starts_with("WaitingForHolder"));
    lab.pass_seconds(60);
    assert_eq!(lab.take_resets(), [""; 0]);

    lab.patch(&claim, annotation(OPERATION, "ignore"));
    lab.patch(&server, json!({"spec": {"power": "Off"}}));
    lab.reach(&server, state("Reserved", "Off"));
}

#[test]
fn a_claimed_server_that_loses_its_status_goes_straight_to_reserved() {
    let lab = Lab::with(&[("enforce-first-boot", "true")]);
    let (server, _) = lab.reserved(BmcConfig::default());
    lab.patch(&server, json!({"status": null}));
    lab.reach(&server, state("Reserved", "On"));
    let effects = format!("{:?}", lab.take_effects());
    assert!(!effects.contains("Initial") && !effects.contains("Redfish"), "{effects}");
}

#[test]
fn a_server_whose_claim_is_gone_is_freed_after_a_grace_period_even_without_a_boot_configuration() {
    let lab = Lab::with(&[("holder-grace-period", "15s")]);
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.patch(&claim, json!({"metadata": {"finalizers": null}}));
    lab.delete(&claim);
    lab.delete(&local(&BOOT, "claim"));
    lab.pass_seconds(14);
    assert_has(&lab.get(&server), state("Reserved", "On"));
    lab.reach(&server, state("Available", "Off").with(json!({"spec": {"power": "Off"}})));
    assert_has(&lab.get(&server), json!({"spec": {"serverClaimRef": null, "bootConfigurationRef": null}}));
}

#[test]
fn a_claim_that_only_the_cache_lacks_keeps_its_server() {
    let lab = Lab::with(&[("holder-grace-period", "15s")]);
    let (server, old) = lab.reserved(BmcConfig::default());
    lab.patch(&old, json!({"metadata": {"finalizers": null}}));
    lab.delete(&old);
    lab.pass_seconds(5);
    lab.stall_watches();
    lab.create(claim("claim", naming(&server)));
    lab.pass_seconds(60);
    assert_eq!(lab.take_resets(), [""; 0]);
    assert_has(&lab.get(&server), json!({"spec": {"serverClaimRef": {"name": "claim"}}}));
}

#[test]
fn a_reference_to_an_earlier_claim_counts_only_if_the_live_one_names_the_server() {
    for names_it in [true, false] {
        let lab = Lab::with(&[("holder-grace-period", "15s")]);
        let (server, old) = lab.reserved(BmcConfig::default());
        lab.patch(&old, json!({"metadata": {"finalizers": null}}));
        lab.delete(&old);
        let new = lab.create(claim(
            "claim",
            if names_it { naming(&server) } else { json!({"serverSelector": {"matchLabels": {"a": "b"}}}) },
        ));
        lab.pass_seconds(60);
        assert_has(&lab.get(&server), if names_it { state("Reserved", "On") } else { state("Available", "Off") });
        assert_has(&lab.get(&new), json!({"status": {"phase": if names_it { "Bound" } else { "Unbound" }}}));
        assert_eq!(lab.take_resets().is_empty(), names_it);
    }
}

#[test]
fn a_reserved_server_is_not_powered_on_before_its_boot_configuration_is_ready() {
    let mut lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    lab.marks_boot_ready = false;
    lab.take_effects();
    let claim = lab.create(claim("claim", json!({})));
    lab.pass_seconds(600);
    assert_has(&lab.get(&server), state("Reserved", "Off").with(json!({"spec": {"power": "On"}})));
    lab.patch(&local(&BOOT, "claim"), json!({"status": {"state": "Error"}}));
    lab.reach_reason(&claim, "BootConfigurationFailed");
    assert_eq!(lab.take_redfish_bodies(), [Value::Null; 0]);
}

#[test]
fn a_retained_server_stays_released_until_its_reference_is_cleared() {
    let lab = Lab::default();
    let (server, old) = lab.reserved(BmcConfig::default());
    lab.patch(&server, json!({"spec": {"reclaimPolicy": "Retain"}}));
    lab.delete(&old);
    lab.reach(&server, state("Released", "Off"));
    let new = lab.create(claim("claim", naming(&server)));
    lab.pass_seconds(300);
    assert_has(&lab.get(&new), json!({"status": {"phase": "Unbound"}}));
    lab.patch(&server, json!({"spec": {"serverClaimRef": null}}));
    lab.reach(&server, state("Reserved", "On"));
}

#[test]
fn an_unknown_state_is_left_alone() {
    let lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    lab.take_effects();
    lab.patch(&server, json!({"spec": {"power": "On"}, "status": {"state": "Quarantined"}}));
    lab.reach_reason(&server, "UnmanagedState");
    assert_eq!((lab.take_resets().len(), &lab.get(&server)["status"]["state"]), (0, &json!("Quarantined")));
}

#[test]
fn deletion_waits_for_a_maintenance_unless_the_bmc_or_the_inline_login_is_gone() {
    for is_inline in [false, true] {
        let lab = Lab::default();
        lab.apply_admission(false);
        lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
        let server = if is_inline {
            lab.create(inline_server("s", Lab::PORT, &lab.machine().uuid.unwrap()))
        } else {
            lab.plug_in(BmcConfig::default())
        };
        lab.create(maintenance("m", &server, json!({})));
        lab.reach(&server, state("Maintenance", "Off"));
        lab.delete(&server);
        lab.pass_seconds(300);
        assert!(!lab.get(&server).is_null());
        lab.delete(&if is_inline { BMC_SECRET.named("simulator") } else { BMC.named("bmc") });
        lab.reach(&server, Value::Null);
    }
}

#[test]
fn admission_guards_the_deletion_of_a_server_in_maintenance() {
    let lab = Lab::default();
    let held = ignored_server("s").with(json!({"status": {"state": "Maintenance"}}));
    let forced = |value| held.clone().with(annotation("metal.ironcore.dev/force-update-resource", value));
    for (server, is_allowed) in [
        (ignored_server("s"), true),
        (held.clone(), false),
        (held.clone().with(json!({"spec": {"bmcRef": {"name": "gone"}}})), true),
        (forced("ForceUpdateInProgress"), false),
        (forced("ForceUpdateOrDeleteInProgress"), true),
    ] {
        assert_eq!(lab.review("server", &server, &Value::Null) == Verdict::Allow, is_allowed, "{server}");
    }
}
