//! Tests of firmware flows whose effects a Policy holds.

use std::{collections::BTreeSet, time::Duration};

use davit_contract::{Change, Write};
use davit_sim::BmcConfig;
use davit_testkit::Effect;
use davit_tests::{Lab, firmware::Flow, objects::*, policies::*};
use serde_json::{Value, json};

use super::{Bench, TIMEOUTS, dell, skip_discovery, two_nodes};

/// Returns a Policy rule that matches this effect, or `None` if the effect only reports something.
fn rule_against(effect: Effect) -> Option<Value> {
    let write = match effect {
        Effect::Redfish { path, body, .. } => {
            return Some(json!({"redfish": {"path": path}, "when": format!("effect.body == {body}")}));
        }
        Effect::Cluster(write) if write.target.kind == MAINTENANCE || write.target.kind == SERVER => write,
        Effect::Cluster(_) | Effect::Http { .. } => return None,
    };
    let when = match &write.change {
        Change::Patch(patch, _) => {
            let fields = ["power", "serverPower", "serverMaintenanceRef"];
            let (field, value) = fields.into_iter().find_map(|field| Some((field, patch["spec"].get(field)?)))?;
            let is_as_written = |state| match value {
                Value::String(_) => format!("effect.{state}.spec.?{field}.orValue('') == {value}"),
                _ => format!("has(effect.{state}.spec.{field}) == {}", value.is_object()),
            };
            format!("effect.verb == 'patch' && {} && !({})", is_as_written("after"), is_as_written("before"))
        }
        _ => format!("effect.verb == '{}'", write.verb()),
    };
    Some(json!({"objects": write.target.kind, "when": when}))
}

fn is_servers(effect: &Effect) -> bool {
    matches!(effect, Effect::Cluster(write) if write.target.kind == SERVER)
}

fn hold_at_every_step(flow: Flow) {
    let start = |rule: Option<Value>| {
        let bench = Bench::with(flow, dell(), &[("firmware-start-timeout", "8m")]);
        bench.create(rule.map_or_else(|| denying_redfish("false"), |rule| guard(rule.with(json!({"deny": {}})))));
        bench.start(json!({}));
        bench
    };
    let unhindered = start(None);
    unhindered.succeeds();
    let sets_to_null = |effect: &Effect, field| matches!(effect, Effect::Cluster(Write { change: Change::Patch(patch, _), .. }) if patch["spec"].get(field) == Some(&Value::Null));
    let mut effects = unhindered.take_effects();
    // Drop the effects after the end of the maintenance, which belong to the claim and not to the flow.
    effects.truncate(
        1 + effects.iter().position(|it| is_servers(it) && sets_to_null(it, "serverMaintenanceRef")).unwrap(),
    );
    // No flow waits for the Server's `spec.power` to be cleared, so holding that write would not show.
    let effects = effects.into_iter().filter(|effect| !sets_to_null(effect, "power"));
    let rules: BTreeSet<_> = effects.filter_map(rule_against).map(|rule| rule.to_string()).collect();
    assert!(rules.len() >= 5, "{rules:#?}");
    for rule in rules {
        println!("{rule}");
        let bench = start(Some(rule.parse().unwrap()));
        bench.says("held by rule rule of Policy guard");
        bench.pass_seconds(9 * 60);
        let held = bench.says("held by rule rule of Policy guard");
        assert!(
            held["status"]["state"] != "Failed" && held["status"]["failedAttempts"].as_u64().unwrap_or(0) == 0,
            "{held:#}"
        );

        bench.delete(&POLICY.named("guard"));
        bench.succeeds();
        bench.reach(&bench.server, state("Reserved", "On"));
        let actions = |bench: &Bench| (bench.submissions(), bench.resets(), bench.reboots());
        assert_eq!(actions(&bench), actions(&unhindered));
    }
}

#[test]
fn a_hold_at_any_step_of_bios_settings_shows_fails_nothing_and_ends() {
    hold_at_every_step(Flow::BiosSettings);
}

#[test]
fn a_hold_at_any_step_of_a_bios_update_shows_fails_nothing_and_ends() {
    hold_at_every_step(Flow::BiosVersion);
}

#[test]
fn a_hold_at_any_step_of_bmc_settings_shows_fails_nothing_and_ends() {
    hold_at_every_step(Flow::BmcSettings);
}

#[test]
fn a_hold_at_any_step_of_a_bmc_update_shows_fails_nothing_and_ends() {
    hold_at_every_step(Flow::BmcVersion);
}

#[test]
fn a_freeze_lets_a_flow_that_has_its_machine_finish() {
    let bench = Bench::new(Flow::BiosVersion, dell());
    bench.start(json!({}));
    bench.reach(&bench.server, json!({"status": {"state": "Maintenance"}}));
    bench.create(example("fleet-freeze"));
    bench.succeeds();
    bench.reach(&bench.server, state("Reserved", "On"));
}

#[test]
fn fifty_maintenances_of_bmcs_with_one_or_two_nodes_all_finish_within_a_rack_limit() {
    let lab = Lab::with(&TIMEOUTS);
    lab.create(example("rack-disruption"));
    let names: Vec<_> = (0..30).map(|number| format!("bmc-{number:02}")).collect();
    for (index, name) in (0..).zip(&names) {
        let (port, config) = (8000 + index as u16, if index % 3 == 0 { dell() } else { two_nodes() });
        let origin = format!("http://127.0.0.1:{port}");
        lab.add_bmc(&origin, BmcConfig { index, ..config });
        lab.create(bmc(name, port).with(json!({"metadata": {"labels": {"rack": format!("r{}", index % 5)}}})));
        skip_discovery(&lab, name, &origin);
    }
    names.iter().for_each(|name| drop(lab.create(Flow::BmcVersion.object(name, name, json!({})))));
    lab.settle();
    assert_eq!(lab.list(&MAINTENANCE).len(), 50);

    let mut most = 0;
    let is_done = || {
        most = most.max(most_in_a_rack(&lab.list(&SERVER)));
        lab.list(&Flow::BmcVersion.kind()).iter().all(|flow| why(flow).starts_with("Completed"))
    };
    assert!(
        lab.run(Duration::from_secs(6 * 3600), is_done),
        "{:#?}",
        Vec::from_iter(lab.list(&Flow::BmcVersion.kind()).iter().map(why))
    );
    assert_eq!((most, lab.list(&MAINTENANCE).len()), (2, 0));
}
