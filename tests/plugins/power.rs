//! Tests of how the `server` plugin powers machines on and off.

use std::time::Duration;

use davit_sim::{BmcConfig, PowerState, Quirk};
use davit_testkit::{Effect, Mishap};
use davit_tests::{Lab, objects::*};
use serde_json::{Value, json};

use crate::{quirky, tiny};

#[test]
fn a_machine_that_ignores_a_shutdown_is_forced_off_only_if_that_is_enforced() {
    for (enforce, resets) in
        [("false", ["GracefulShutdown", "GracefulShutdown"]), ("true", ["GracefulShutdown", "ForceOff"])]
    {
        let lab = Lab::with(&[("enforce-power-off", enforce)]);
        let (server, claim) = lab.reserved(BmcConfig::default());
        lab.service(|service| service.set_ignores_shutdown(true));
        lab.delete(&claim);
        lab.pass_seconds(119);
        assert_has(&lab.get(&server), state("Reserved", "On"));
        lab.pass_seconds(2);
        assert_eq!(lab.take_resets(), resets);
        lab.reach_reason(
            &server,
            if enforce == "true" { "Available" } else { "PowerTimedOut: the machine is On, not Off" },
        );
    }
}

#[test]
fn a_power_on_without_effect_is_reported_and_tried_again_q21() {
    for quirk in Quirk::ALL.iter().filter(|quirk| quirk.id().starts_with("Q21")) {
        let lab = Lab::default();
        let server = lab.plug_in(quirky(&[*quirk]));
        lab.reach_reason(&server, "PowerTimedOut");
        assert_eq!(lab.take_resets(), ["On", "On"]);
        lab.service(|service| service.set_quirk(*quirk, false));
        lab.reach(&server, state("Available", "Off"));
    }
}

#[test]
fn only_reset_types_that_are_offered_are_sent_q20() {
    let lab = Lab::default();
    let (server, _) = lab.reserved(quirky(&[Quirk::Q20]));
    lab.patch(&server, annotation(OPERATION, "GracefulRestart"));
    lab.settle();
    assert_eq!((lab.take_resets().len(), lab.warnings(&server)), (0, vec![json!("UnsupportedOperation")]));
}

#[test]
fn redfish_local_changes_power_by_patch() {
    let lab = Lab::default();
    lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
    let url = "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset".into();
    lab.reply(davit_testkit::Canned {
        method: davit_contract::Method::Post,
        url,
        status: 204,
        body: serde_json::Value::Null,
    });
    lab.create(bmc("bmc", Lab::PORT).with(json!({"spec": {"protocol": {"name": "RedfishLocal"}}})));
    lab.reach(&SERVER.named("bmc-system-0"), state("Available", "Off"));
    let patches: Vec<_> = lab.take_redfish_bodies().into_iter().filter(|body| body["PowerState"].is_string()).collect();
    assert_eq!(patches, [json!({"PowerState": "On"}), json!({"PowerState": "Off"})]);
}

#[test]
fn a_stale_cache_powers_nothing_off() {
    let lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    lab.take_effects();
    lab.stall_watches();
    lab.patch(&server, annotation(OPERATION, "ignore"));
    lab.service(|service| service.set_power(0, PowerState::On));
    lab.pass_seconds(300);
    assert_eq!(lab.take_resets(), [""; 0]);
}

#[test]
fn a_machine_that_is_switched_by_hand_is_put_back() {
    let lab = Lab::default();
    lab.reserved(BmcConfig::default());
    lab.service(|service| service.set_power(0, PowerState::Off));
    lab.pass_seconds(121);
    assert_eq!(lab.take_resets(), ["On"]);
}

#[test]
fn another_machine_at_the_same_address_is_left_alone() {
    let lab = Lab::default();
    let server = lab.available(BmcConfig::default());
    lab.take_effects();
    lab.add_bmc(Lab::ORIGIN, BmcConfig { index: 7, ..crate::running() });
    lab.reach_reason(&server, "WrongMachine");
    lab.pass_seconds(300);
    assert_eq!((lab.take_resets().len(), lab.list(&SERVER).len()), (0, 1));
    lab.patch(&server, json!({"spec": {"systemUUID": lab.machine().uuid}}));
    lab.reach(&server, state("Available", "Off").with(json!({"spec": {"uuid": lab.machine().uuid}})));
}

#[test]
fn an_operation_is_sent_once_and_its_annotation_removed() {
    let lab = Lab::default();
    let (server, _) = lab.reserved(BmcConfig::default());
    for (operation, resets) in [("ForceRestart", &["ForceRestart"][..]), ("explode", &[])] {
        lab.patch(&server, annotation(OPERATION, operation));
        lab.pass_seconds(10);
        assert_eq!(lab.take_resets(), resets);
        assert_has(&lab.get(&server), annotation(OPERATION, Value::Null).with(json!({"spec": {"power": "On"}})));
    }
    assert_eq!(lab.warnings(&server), ["UnsupportedOperation"]);
}

#[test]
fn a_restored_annotation_does_nothing_until_its_token_changes() {
    let lab = Lab::default();
    let (server, _) = lab.reserved(BmcConfig::default());
    for (token, resets) in [("1", 1), ("1", 0), ("2", 1)] {
        lab.patch(&server, annotation(OPERATION, Value::Null));
        lab.settle();
        lab.patch(&server, annotation(OPERATION, "ForceRestart").with(annotation("davit.dev/operation-token", token)));
        lab.pass_seconds(10);
        assert_eq!(lab.take_resets().len(), resets);
    }
}

#[test]
fn a_reset_is_retried_only_if_it_certainly_was_not_sent() {
    use Mishap::*;
    for (mishap, resets) in [(Denied, 1), (CrashAfter, 1), (ReplyLost, 1), (CrashBefore, 0), (RequestLost, 0)] {
        let lab = Lab::default();
        let (server, _) = lab.reserved(BmcConfig::default());
        let mut once = Some(mishap);
        lab.sabotage(move |effect| once.take_if(|_| matches!(effect, Effect::Redfish { .. })));
        lab.patch(&server, annotation(OPERATION, "ForceRestart"));
        lab.pass_seconds(60);
        assert_eq!(lab.take_resets().len(), resets, "{mishap:?}");
        assert_eq!(lab.events(&server).contains(&json!("OperationUncertain")), mishap != Denied);
    }
}

#[test]
fn another_machine_at_an_inline_address_is_left_alone() {
    let lab = Lab::default();
    lab.add_bmc(Lab::ORIGIN, BmcConfig::default());
    let server = lab.create(inline_server("s", Lab::PORT, &lab.machine().host_uuid));
    lab.reach(&server, state("Available", "Off"));
    lab.take_effects();
    lab.add_bmc(Lab::ORIGIN, BmcConfig { index: 7, ..crate::running() });
    lab.reach_reason(&server, "WrongMachine");
    assert_eq!(lab.take_resets(), [""; 0]);
}

#[test]
fn a_bmc_that_calls_a_shutdown_off_gets_that_q20() {
    let lab = Lab::default();
    lab.available(tiny(
        json!({"Actions": {"#ComputerSystem.Reset": {"ResetType@Redfish.AllowableValues": ["ForceOff", "On", "Off"]}}}),
    ));
    assert_eq!(lab.take_resets(), ["On", "Off"]);
}

#[test]
fn a_shutdown_whose_reply_is_always_lost_still_ends_in_a_forced_one() {
    let lab = Lab::with(&[("enforce-power-off", "true")]);
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.service(|service| service.set_ignores_shutdown(true));
    lab.sabotage(|effect| matches!(effect, Effect::Redfish { .. }).then_some(Mishap::ReplyLost));
    lab.delete(&claim);
    lab.reach(&server, state("Available", "Off"));
    assert_eq!(lab.take_resets(), ["GracefulShutdown", "ForceOff"]);
}

#[test]
fn a_transition_that_we_did_not_begin_has_a_deadline_too_q21() {
    let lab = Lab::default();
    let server = lab.plug_in(BmcConfig { power_delay: Duration::from_secs(3600), ..crate::running() });
    lab.settle();
    lab.patch(&server, annotation(OPERATION, "GracefulShutdown").with(json!({"spec": {"power": "Off"}})));
    lab.reach_reason(&server, "PowerTimedOut: the machine is PoweringOff, not Off");
    assert_eq!(lab.take_resets(), ["GracefulShutdown"]);
}
