//! Tests of how Policies hold the effects of the lifecycle plugins.

use std::time::Duration;

use davit_sim::{BmcConfig, BootSource};
use davit_testkit::{Effect, Mishap, Rig};
use davit_tests::{Lab, fixtures, objects::*, policies::*};
use serde_json::{Value, json};

const NO_SHUTDOWN: &str = "effect.body.?ResetType == optional.of('GracefulShutdown')";

fn enforced() -> Value {
    json!({"policy": "Enforced"})
}

fn in_maintenance() -> Value {
    json!({"status": {"state": "InMaintenance"}})
}

/// Returns a lab with this Policy, and a running Server whose claim has just asked for power off.
fn wanted_off(policy: Value) -> (Lab, davit_contract::ObjectRef) {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.patch(&server, json!({"metadata": {"labels": {"tier": "db"}}}));
    lab.create(policy);
    lab.patch(&claim, json!({"spec": {"power": "Off"}}));
    lab.settle();
    (lab, server)
}

#[test]
fn a_denied_object_says_which_rule_holds_it_and_goes_on_once_that_is_lifted() {
    let when = format!(
        "plugin == 'server' && object.kind == 'Server' && subjects.exists(s, s.metadata.labels.tier == 'db') && {NO_SHUTDOWN}"
    );
    let (lab, server) = wanted_off(denying_redfish(&when));
    lab.pass_seconds(3600);
    assert_eq!(why(&lab.get(&server)), "Denied: held by rule rule of Policy guard: it denies this");
    assert!(why(&lab.get(&local(&CLAIM, "claim"))).contains("Policy guard"));
    assert_eq!((lab.take_resets().len(), lab.warnings(&server)), (0, vec![json!("Denied")]));
    let effect = "POST http://127.0.0.1:8000/redfish/v1/Systems/1/Actions/ComputerSystem.Reset (GracefulShutdown)";
    let holding = json!([{"rule": "rule", "plugin": "server", "object": "Server bmc-system-0", "effect": effect}]);
    assert_has(&lab.get(&POLICY.named("guard")), json!({"status": {"held": 1, "holding": holding}}));

    lab.patch(&POLICY.named("guard"), denying_redfish("false"));
    lab.settle();
    assert_eq!(
        (lab.take_resets(), &lab.get(&POLICY.named("guard"))["status"]["held"]),
        (vec!["GracefulShutdown".into()], &json!(0))
    );
}

#[test]
fn audit_mode_refuses_nothing_even_if_a_rule_is_broken() {
    for when in [NO_SHUTDOWN, "no such syntax"] {
        let (lab, _) = wanted_off(denying_redfish(when).with(json!({"spec": {"mode": "Audit"}})));
        assert_eq!(lab.take_resets(), ["GracefulShutdown"]);
    }
}

#[test]
fn a_rule_that_fails_or_is_invalid_refuses_what_it_matches_and_nothing_else() {
    for (when, cause) in
        [("object.spec.colour == 'red'", "when failed: No such key: colour"), ("1 +", "when is invalid")]
    {
        let (lab, server) = wanted_off(guard(
            json!({"redfish": {"path": "/redfish/v1/Systems/*/Actions/*"}, "when": when, "deny": {}}),
        ));
        assert_eq!(why(&lab.get(&server)), format!("Denied: held by rule rule of Policy guard: {cause}"));
        lab.patch(&server, json!({"spec": {"indicatorLED": "Lit"}}));
        lab.settle();
        assert_has(&json!(lab.take_redfish_bodies()), json!([{"ResetType": null}]));
    }
}

#[test]
fn an_invalid_edit_opens_no_gate_whatever_else_it_changes() {
    let broken = json!({"name": "other", "objects": SECRET, "when": "true &&\n  objet.x", "deny": {}});
    let relaxed = denying_redfish("false")["spec"]["rules"][0].clone();
    for edit in
        [json!({"rules": [broken]}), json!({"rules": [relaxed, broken]}), json!({"mode": "Audit", "rules": [broken]})]
    {
        let (lab, server) = wanted_off(denying_redfish(NO_SHUTDOWN));
        lab.patch(&POLICY.named("guard"), json!({"spec": edit}));
        lab.pass_seconds(120);
        let policy = lab.get(&POLICY.named("guard"));
        assert_has(&policy["status"]["errors"], json!([{"rule": "other", "field": "when", "line": 2, "column": 3}]));
        assert!(
            why(&policy).starts_with("InvalidRule: rule other, when, line 2, column 3: there is no variable objet ")
        );
        assert_has(&lab.get(&server), state("Reserved", "On"));

        lab.patch(&POLICY.named("guard"), json!({"spec": {"rules": []}}));
        lab.settle();
        assert_has(&lab.get(&server), state("Reserved", "Off"));
    }
}

#[test]
fn time_spent_held_does_not_count_towards_the_discovery_timeout() {
    let lab = Lab::with(&[("discovery-timeout", "100s")]);
    let policy = lab.create(denying_redfish("has(effect.body.ResetType)"));
    let server = lab.plug_in(BmcConfig { boot_delay: Duration::from_secs(90), ..BmcConfig::default() });
    lab.pass_seconds(3600);
    assert_eq!(lab.take_redfish_bodies().len(), 1, "the boot override is set once");
    lab.delete(&policy);
    lab.reach(&server, state("Available", "Off"));
    assert_eq!((lab.machine().boots, lab.warnings(&server)), (vec![BootSource::Network], vec![json!("Denied")]));
}

#[test]
fn the_window_opens_on_the_minute_and_its_end_stops_only_what_has_not_started() {
    let lab = Lab::default();
    let server = lab.create(ignored_server("s"));
    lab.create(example("maintenance-window"));
    // The clock starts on a Tuesday, at 01:00 in Berlin.
    lab.pass_seconds((5 * 24 + 1) * 3600 - 100);
    let [first, second] = ["first", "second"].map(|name| lab.create(maintenance(name, &server, enforced())));
    lab.pass_seconds(99);
    assert_has(&lab.get(&first), json!({"status": {"state": "Pending"}}));
    assert!(why(&lab.get(&first)).ends_with("maintenance starts on Sundays between 02:00 and 06:00"));
    lab.pass_seconds(1);
    assert_has(&lab.get(&first), in_maintenance());

    lab.pass_seconds(4 * 3600);
    lab.patch(&first, json!({"spec": {"serverPower": "On"}}));
    lab.reach(&server, json!({"spec": {"power": "On"}}));
    lab.delete(&first);
    lab.reach_reason(&second, "Policy maintenance-window");
    assert_eq!([&lab.get(&first), &lab.get(&server)["spec"]["serverMaintenanceRef"]], [&Value::Null; 2]);
}

#[test]
fn the_freeze_stops_new_claims_and_lets_a_release_finish() {
    let lab = Lab::default();
    let (server, old) = lab.reserved(BmcConfig::default());
    let freeze = lab.create(example("fleet-freeze"));
    lab.delete(&old);
    lab.reach(&server, state("Available", "Off"));
    let new = lab.create(claim("new", json!({})));
    lab.reach_reason(&new, "held by rule no-new-claims of Policy fleet-freeze: the fleet is frozen");
    lab.delete(&freeze);
    lab.reach_within(Duration::ZERO, &server, state("Reserved", "On"));
}

#[test]
fn a_rate_is_a_sliding_window_that_is_recorded_before_the_effect() {
    let lab = Lab::with(&[("power-budget", "20")]);
    let (server, _) = lab.reserved(BmcConfig::default());
    let policy = lab.create(example("power-off-rate"));
    let restart = || {
        lab.patch(&server, annotation(OPERATION, "ForceRestart"));
        lab.pass_seconds(2);
    };
    restart();
    let effects = lab.take_effects();
    let sent = effects.iter().position(|effect| matches!(effect, Effect::Redfish { .. })).unwrap();
    assert!(matches!(&effects[sent - 1], Effect::Cluster(write) if write.target == policy));
    (0..10).for_each(|_| restart());
    lab.pass_seconds(37);
    assert_eq!(lab.take_resets().len(), 9);
    assert!(why(&lab.get(&server)).ends_with("its rate of 10 in 60s is used up"));
    lab.pass_seconds(2);
    assert_eq!(lab.take_resets().len(), 1);
    assert_eq!(lab.get(&policy)["status"]["spent"]["ten-a-minute"].as_object().unwrap().len(), 10);

    lab.pass_seconds(60);
    lab.sabotage(|effect| {
        matches!(effect, Effect::Cluster(write) if write.target.kind == POLICY).then_some(Mishap::RequestLost)
    });
    restart();
    assert!(lab.take_resets().is_empty() && why(&lab.get(&server)).contains("a rate could not be recorded"));
}

#[test]
fn a_limit_refuses_only_entry_and_keeps_the_place_of_a_write_that_may_yet_land() {
    let lab = Lab::default();
    let start = |name: &str, rack: &str| {
        let server = lab.create(ignored_server(name).with(json!({"metadata": {"labels": {"rack": rack}}})));
        let maintenance = lab.create(maintenance(name, &server, enforced()));
        lab.settle();
        maintenance
    };
    let before = ["a", "b", "c"].map(|name| start(name, "r1"));
    lab.create(example("rack-disruption"));
    let (waiting, elsewhere) = (start("d", "r1"), start("e", "r2"));
    lab.patch(&before[0], json!({"spec": {"serverPower": "On"}}));
    lab.reach(&SERVER.named("a"), json!({"spec": {"power": "On"}}));
    assert_has(&lab.get(&elsewhere), in_maintenance());
    for (ending, state) in before.iter().zip(["Pending", "InMaintenance"]) {
        lab.delete(ending);
        lab.settle();
        assert_eq!(lab.get(&waiting)["status"]["state"], state);
    }

    lab.sabotage(|effect| {
        matches!(effect, Effect::Cluster(write) if write.target == SERVER.named("lost")).then_some(Mishap::RequestLost)
    });
    lab.delete(&start("lost", "r2"));
    let mut reworded = example("rack-disruption");
    reworded["spec"]["rules"][0]["when"] = json!("true");
    lab.patch(&POLICY.named("rack-disruption"), reworded);
    let next = start("f", "r2");
    lab.pass_seconds(89);
    assert!(why(&lab.get(&next)).contains("two Servers of this rack"));
    lab.reach(&next, in_maintenance());
}

#[test]
fn a_rule_that_came_with_an_invalid_edit_outlasts_the_next_one() {
    let broken = json!({"name": "other", "objects": SECRET, "when": "(", "deny": {}});
    let shut = denying_redfish(NO_SHUTDOWN)["spec"]["rules"][0].clone();
    let (lab, server) = wanted_off(object(&POLICY.named("guard"), json!({"rules": [shut, broken]})));
    lab.patch(&POLICY.named("guard"), json!({"spec": {"rules": [broken]}}));
    lab.pass_seconds(120);
    assert_has(&lab.get(&server), state("Reserved", "On"));
}

#[test]
fn the_examples_hold_a_made_up_reference_and_no_deletion_and_writes_are_pinned_to_what_was_judged() {
    let rig = Rig::default();
    rig.start(&fixtures::mighty_rogue(), &[]).unwrap();
    let server = rig.create(ignored_server("s"));
    ["fleet-freeze", "maintenance-window"].into_iter().for_each(|name| drop(rig.create(example(name))));
    let version = || rig.get(&server)["metadata"]["resourceVersion"].clone();
    let attempt = |name, request: Value| {
        rig.reconcile("rogue", &rig.create(fixtures::raw_order(name, request.with(json!({"target": server})))))
            .unwrap();
        json!(rig.take_effects().pop().map(|effect| if let Effect::Cluster(write) = effect {
            json!(write.change)
        } else {
            Value::Null
        }))
    };
    assert_eq!(
        attempt("a", json!({"do": "patch", "document": {"spec": {"serverMaintenanceRef": {"name": "m"}}}})),
        Value::Null
    );
    let apply = json!({"patch": [{"metadata": {"resourceVersion": version()}}, {"applyAs": "user"}]});
    assert_has(&attempt("b", json!({"do": "patch", "options": {"applyAs": "user"}})), apply);
    let delete = json!({"delete": {"resourceVersion": version()}});
    assert_has(&attempt("c", json!({"do": "delete"})), delete);
}
