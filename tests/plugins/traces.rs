//! Tests of recording, redacting and replaying traces.

use davit_sim::BmcConfig;
use davit_testkit::{Rig, Trace, replay};
use davit_tests::{Lab, fixtures, objects::*};
use serde_json::json;

/// Returns the trace after a round trip through JSON, as if it had been saved and loaded.
fn saved(trace: &Trace) -> Trace {
    Trace::parse(json!(trace).to_string().as_bytes()).unwrap()
}

#[test]
fn every_call_of_a_servers_life_replays_the_same_and_no_trace_holds_a_secret() {
    let prefixes = prefix_file(Lab::PORT).replace("bar", "hunter2");
    let lab = Lab::with(&[("mac-prefixes-file", &prefixes)]);
    // Keep the discovery Secrets from being collected, so that the traces can be searched for their values.
    lab.collect_garbage(false);
    lab.add_bmc(Lab::ORIGIN, BmcConfig { password: "hunter2".into(), ..BmcConfig::default() });
    lab.create(endpoint("e", "23:00:00:00:00:01"));
    lab.reach_reason(&lab.create(claim("claim", json!({}))), "Bound: ");

    let traces = lab.traces();
    assert!(traces.iter().filter(|trace| trace.steps.iter().any(|step| step.ask.is_effect())).count() > 10);
    let secrets = lab.list(&SECRET).into_iter().chain([lab.get(&BMC_SECRET.named("e"))]);
    let values: Vec<_> = secrets.flat_map(|secret| secret["data"].as_object().unwrap().clone().into_values()).collect();
    let text = json!(traces).to_string();
    assert!(values.len() == 7 && !text.contains("hunter2"));
    for value in values {
        assert!(!text.contains(&value.to_string()), "{value}");
    }
    // The endpoint plugin compares passwords, which it cannot do once they are blanked.
    for trace in traces.iter().filter(|trace| trace.plugin != "endpoint") {
        let comparison = replay(fixtures::bundled(&trace.plugin), &saved(trace), &[]);
        assert!(comparison.is_same(), "{} {}\n{comparison}", trace.plugin, trace.key);
    }
}

#[test]
fn a_replay_shows_the_field_that_another_build_writes_differently() {
    let rig = Rig::default();
    rig.start(&fixtures::rogue('A'), &[]).unwrap();
    rig.create(fixtures::order("order", "sign", ""));
    rig.settle();
    let mut trace = saved(&rig.traces()[0]);
    assert!(!json!(trace).to_string().contains("\"bar\""));
    let effect = "patch ConfigMap default/order";
    assert_eq!(replay(&fixtures::rogue('A'), &trace, &[]).to_string(), format!("  {effect}\n  done\nsame\n"));
    // The order has a password, and the replay cannot know that the difference does not come from its redaction.
    let verdict = "inconclusive: the recording leaves out secrets in its answer to: get ConfigMap default/order";
    assert_eq!(
        replay(&fixtures::rogue('B'), &trace, &[]).to_string(),
        format!(
            "- {effect}\n+ {effect}\n    /data/signed: \"0 by rogue edition A\" -> \"0 by rogue edition B\"\n{verdict}\n"
        )
    );
    trace.steps.remove(0);
    let comparison = replay(&fixtures::rogue('A'), &trace, &[]);
    assert!(
        !comparison.is_same()
            && comparison.to_string() == "inconclusive: the recording has no answer to: get ConfigMap default/order\n"
    );
}

#[test]
fn a_replay_that_has_read_no_secret_calls_a_difference_certain() {
    let (rig, mut order) = (Rig::default(), fixtures::order("order", "sign", ""));
    order["data"].as_object_mut().unwrap().remove("password");
    rig.start(&fixtures::rogue('A'), &[]).unwrap();
    rig.create(order);
    rig.settle();
    let printed = replay(&fixtures::rogue('B'), &saved(&rig.traces()[0]), &[]).to_string();
    assert!(printed.ends_with("\ndifferent\n"), "{printed}");
}

#[test]
fn a_failure_replays_and_outlasts_any_number_of_quiet_calls() {
    let rig = Rig::default();
    rig.start(&fixtures::rogue('A'), &[]).unwrap();
    rig.reconcile("rogue", &rig.create(fixtures::order("bad", "panic", ""))).unwrap_err();
    let large = rig.create(fixtures::order("large", "sign", "").with(json!({"data": {"filler": "x".repeat(500_000)}})));
    (0..20).for_each(|_| drop(rig.reconcile("rogue", &large)));
    let traces = rig.traces();
    // The kept traces are the failure, the one call that wrote, and as many other calls as fit into 4 MiB.
    assert_eq!(traces.len(), 1 + 1 + 8);
    assert!(traces[0].outcome.starts_with("stopped: it crashed: on purpose"));
    assert!(replay(&fixtures::rogue('A'), &saved(&traces[0]), &[]).is_same());
}
