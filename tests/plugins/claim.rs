//! Tests of the `server-claim` plugin, which binds claims to Servers.

use davit_sim::BmcConfig;
use davit_tests::{Lab, objects::*, policies::guard};
use serde_json::{Value, json};

fn selecting(rack: &str) -> Value {
    json!({"serverSelector": {"matchLabels": {"rack": rack}}})
}

#[test]
fn a_server_that_must_not_be_bound_is_not_and_the_claim_says_why() {
    for (change, why) in [
        (json!({"status": {"powerState": "On"}}), "is not powered off"),
        (json!({"status": {"state": "Reserved"}}), "is in state \"Reserved\", not Available"),
        (json!({"spec": {"unclaimable": true}}), "is marked unclaimable"),
        (json!({"spec": {"serverMaintenanceRef": {"namespace": "default", "name": "m"}}}), "is wanted for maintenance"),
        (json!({"spec": {"taints": [{"key": "gpu"}]}}), "has the taint \"gpu\", which the claim does not tolerate"),
    ] {
        let lab = Lab::default();
        let server = lab.create(ignored_server("s").with(change));
        for (name, spec) in [("any", json!({})), ("named", naming(&server))] {
            let claim = lab.create(claim(name, spec));
            lab.reach_reason(&claim, &format!("Server s {why}"));
            assert_eq!(lab.events(&claim).len(), 1);
        }
        assert_eq!(lab.get(&server)["spec"]["serverClaimRef"], Value::Null);
    }
}

#[test]
fn a_selector_that_is_invalid_or_matches_nothing_is_named() {
    let lab = Lab::default();
    lab.create(ignored_server("s"));
    lab.reach_reason(
        &lab.create(claim("a", selecting("r9"))),
        "NoMatchingServer: there is no Server that matches rack=r9",
    );
    let invalid = json!({"serverSelector": {"matchExpressions": [{"key": "a", "operator": "Near"}]}});
    lab.reach_reason(&lab.create(claim("b", invalid)), "InvalidSelector: the selector's operator \"Near\"");
}

#[test]
fn a_server_that_is_queued_for_maintenance_is_offered_once_that_is_withdrawn() {
    let lab = Lab::default();
    let server = lab.create(ignored_server("s"));
    let queued = lab.create(maintenance("m", &server, json!({})).with(annotation(OPERATION, "ignore")));
    let claim = lab.create(claim("c", json!({})));
    lab.reach_reason(&claim, "is wanted for maintenance");
    lab.delete(&queued);
    lab.settle();
    assert_has(&lab.get(&claim), json!({"spec": naming(&server)}));
}

#[test]
fn tolerations_follow_kubernetes() {
    for (toleration, binds) in [
        (json!({"key": "gpu", "value": "a"}), true),
        (json!({"key": "gpu", "value": "b"}), false),
        (json!({"key": "gpu", "operator": "Exists", "effect": "NoBind"}), true),
        (json!({"key": "gpu", "operator": "Exists", "effect": "Evict"}), false),
        (json!({"operator": "Exists"}), true),
    ] {
        let lab = Lab::default();
        lab.create(
            ignored_server("s")
                .with(json!({"spec": {"taints": [{"key": "gpu", "value": "a"}, {"key": "inert", "effect": "Evict"}]}})),
        );
        let claim = lab.create(claim("c", json!({"tolerations": [toleration]})));
        lab.settle();
        assert_eq!(lab.get(&claim)["spec"]["serverRef"].is_object(), binds, "{toleration}");
    }
}

#[test]
fn both_references_are_set_and_nothing_more_until_the_server_is_reserved() {
    let lab = Lab::default();
    let server = lab.create(ignored_server("s").with(json!({"spec": {"unknownToUs": 1}})));
    let claim = lab.create(claim("c", json!({})));
    lab.pass_seconds(60);
    assert_has(
        &lab.get(&server),
        json!({"spec": {"serverClaimRef": full_ref(&lab.get(&claim)), "power": null, "unknownToUs": 1}}),
    );
    assert_has(&lab.get(&claim), json!({"spec": naming(&server), "status": {"phase": "Unbound"}}));
    assert_eq!(lab.list(&BOOT), [Value::Null; 0]);
}

#[test]
fn a_stale_cache_does_not_take_a_server_from_its_holder() {
    let lab = Lab::default();
    let server = lab.create(ignored_server("s"));
    let claim = lab.create(claim("c", json!({})));
    lab.stall_watches();
    lab.patch(&server, json!({"spec": {"serverClaimRef": {"namespace": "default", "name": "other"}}}));
    lab.pass_seconds(5);
    lab.resume_watches();
    lab.reach_reason(&claim, "Server s is claimed");
    assert_has(&lab.get(&server), json!({"spec": {"serverClaimRef": {"name": "other"}}}));
}

#[test]
fn a_freed_server_wakes_one_claim_that_wants_it_and_not_the_rest() {
    let lab = Lab::default();
    for number in 0..40 {
        lab.create(claim(&format!("c{number}"), selecting(if number % 10 == 0 { "r1" } else { "r2" })));
    }
    lab.settle();
    let server = lab.create(ignored_server("s").with(json!({"metadata": {"labels": {"rack": "r1"}}})));
    let mut woken: Vec<_> = lab.settle().into_iter().filter(|key| key.kind == CLAIM).map(|key| key.name).collect();
    woken.dedup();
    assert_eq!(json!(woken), json!([lab.get(&server)["spec"]["serverClaimRef"]["name"]]));
}

#[test]
fn a_bound_claim_keeps_its_boot_configuration_current_and_reports_its_generation() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    lab.patch(&claim, json!({"spec": {"image": "os:2", "ignitionSecretRef": {"name": "ignition"}}}));
    lab.delete(&local(&BOOT, "claim"));
    lab.pass_seconds(1);
    let (boot, claim) = (lab.get(&local(&BOOT, "claim")), lab.get(&claim));
    assert_has(&boot, json!({"spec": {"image": "os:2", "ignitionSecretRef": {"name": "ignition"}}}));
    assert_eq!(lab.get(&server)["spec"]["bootConfigurationRef"], full_ref(&boot));
    assert_has(
        condition(&claim, "Ready"),
        json!({"reason": "ImageOutdated", "observedGeneration": claim["metadata"]["generation"]}),
    );
    assert_eq!(claim["status"]["observedGeneration"], claim["metadata"]["generation"]);
    assert_eq!(lab.take_resets(), [""; 0]);
}

#[test]
fn deleting_a_claim_that_only_names_a_server_does_not_release_it() {
    let lab = Lab::default();
    let (server, _) = lab.reserved(BmcConfig::default());
    let hopeful = lab.create(claim("hopeful", naming(&server)));
    lab.settle();
    lab.delete(&hopeful);
    lab.reach(&hopeful, Value::Null);
    assert_has(&lab.get(&server), json!({"spec": {"power": "On", "serverClaimRef": {"name": "claim"}}}));
}

#[test]
fn the_next_claim_gets_a_released_server_only_after_it_is_off() {
    let lab = Lab::default();
    let (server, first) =
        lab.reserved(BmcConfig { power_delay: std::time::Duration::from_secs(30), ..BmcConfig::default() });
    let second = lab.create(claim("second", json!({})));
    lab.delete(&first);
    lab.pass_seconds(29);
    assert_has(&lab.get(&server), json!({"spec": {"serverClaimRef": null}, "status": {"state": "Reserved"}}));
    lab.reach_reason(&second, "Bound: ");
    assert_eq!(lab.take_resets(), ["GracefulShutdown", "On"]);
}

#[test]
fn a_claim_that_names_an_empty_server_is_not_offered_any() {
    let lab = Lab::default();
    let claim = lab.create(claim("claim", json!({"serverRef": {"name": ""}})));
    lab.reach_reason(&claim, "ServerNotFound");
    lab.create(ignored_server("free"));
    assert!(!lab.settle().contains(&claim));
}

#[test]
fn o02_a_claim_takes_the_smallest_machine_that_meets_its_minimums() {
    let lab = Lab::default();
    for (name, memory, gpus) in [("small", "64", "0"), ("gpu", "128", "2"), ("huge", "1024", "0"), ("fit", "128", "0")]
    {
        let labels = json!({"davit.dev/memory-gib": memory, "davit.dev/gpus": gpus});
        lab.create(ignored_server(name).with(json!({"metadata": {"labels": labels}})));
    }
    lab.create(ignored_server("vague").with(json!({"metadata": {"labels": {"davit.dev/memory-gib": "512"}}})));
    let ask = |name: &str| lab.create(claim(name, json!({"minimums": {"memoryGiB": 100}})));
    for name in ["fit", "vague", "huge", "gpu"] {
        lab.reach(&ask(name), json!({"spec": {"serverRef": {"name": name}}}));
    }
    let last = ask("last");
    lab.reach_reason(&last, "Server small has 64 GiB of memory, and the claim needs 100");
    lab.patch(&SERVER.named("small"), json!({"metadata": {"labels": {"davit.dev/memory-gib": "192"}}}));
    lab.reach(&last, json!({"spec": {"serverRef": {"name": "small"}}}));
}

#[test]
fn o02_a_discovered_machine_has_its_hardware_in_labels_that_stay_true() {
    let lab = Lab::default();
    let server = lab.plug_in(BmcConfig::default());
    let claim = lab.create(claim("claim", json!({"minimums": {"cores": 32, "memoryGiB": 128, "disks": 2}})));
    lab.reach_reason(&claim, "Bound: ");
    let labels = json!({"metadata": {"labels": {"davit.dev/architecture": "amd64", "davit.dev/cores": "32", "davit.dev/gpus": "0"}}});
    lab.patch(&BMC.named("bmc"), json!({"metadata": {"labels": {"davit.dev/cores": "1", "rack": "r1"}}}));
    lab.reach(&server, labels.with(json!({"metadata": {"labels": {"rack": "r1"}}})));
}

#[test]
fn a_policy_that_holds_the_hardwares_labels_leaves_a_tenant_ready() {
    let lab = Lab::default();
    let (server, claim) = lab.reserved(BmcConfig::default());
    let when = "effect.before.metadata.labels != effect.after.metadata.labels";
    lab.create(guard(json!({"objects": SERVER, "when": when, "deny": {}})));
    lab.patch(&server, json!({"metadata": {"labels": {"davit.dev/cores": "1"}, "annotations": {"wake": "up"}}}));
    lab.pass_seconds(600);
    assert_eq!(lab.get(&server)["metadata"]["labels"]["davit.dev/cores"], "1");
    assert_has(condition(&lab.get(&claim), "Ready"), json!({"status": "True"}));
}

#[test]
fn a_waiting_claim_is_called_only_after_a_change_and_then_tells_its_new_obstacle() {
    let lab = Lab::default();
    let server = lab.create(ignored_server("s").with(json!({"spec": {"unclaimable": true}})));
    let claim = lab.create(claim("claim", json!({})));
    lab.reach_reason(&claim, "is marked unclaimable");
    lab.pass_seconds(120);
    let calls = || lab.traces().iter().filter(|trace| trace.key == claim).count();
    let settled = calls();
    lab.pass_seconds(3600);
    assert_eq!(calls(), settled);

    lab.patch(&server, json!({"spec": {"unclaimable": false, "taints": [{"key": "gpu"}]}}));
    lab.pass_seconds(61);
    assert!(calls() > settled && why(&lab.get(&claim)).contains("has the taint"), "{}", why(&lab.get(&claim)));
}

#[test]
fn a_waiting_claim_notices_a_condition_that_meets_a_rule_though_no_taint_changes() {
    let lab = Lab::default();
    let conditions = json!([{"type": "Wired", "requiredStatus": "True"}]);
    let rule = json!({"serverSelector": {}, "conditions": conditions, "taint": {"key": "unwired"}, "enforcementMode": "Continuous"});
    lab.create(object(&READINESS_RULE.named("wired"), rule));
    let (server, claim) = (lab.create(ignored_server("s")), lab.create(claim("claim", json!({}))));
    lab.reach_reason(&claim, "does not meet ServerReadinessRule wired");
    lab.pass_seconds(120);
    let wired = json!({"type": "Wired", "status": "True", "reason": "Seen", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"});
    lab.patch(&server, json!({"status": {"conditions": [wired]}}));
    lab.pass_seconds(61);
    assert_eq!(lab.get(&claim)["spec"]["serverRef"]["name"], "s");
}
