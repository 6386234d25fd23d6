//! ServerReadinessRules, and the taints that they keep.

use davit_sim::BmcConfig;

use super::*;

fn rule(name: &str, needed: &str, mode: &str) -> Value {
    let (conditions, taint) =
        (json!([{"type": needed, "requiredStatus": "True"}]), json!({"key": "unready", "effect": "NoBind"}));
    object(
        &READINESS_RULE.named(name),
        json!({"serverSelector": {}, "conditions": conditions, "taint": taint, "enforcementMode": mode}),
    )
}

fn lab_with_server() -> (Lab, ObjectRef) {
    let lab = Lab::default();
    lab.start_also("server-readiness", &[]);
    let server = lab.available(BmcConfig::default());
    (lab, server)
}

/// Sets a condition as another controller would, and returns how many taints the Server then has.
fn taints_after(lab: &Lab, server: &ObjectRef, step: &str) -> usize {
    let (mut all, new) =
        (lab.get(server)["status"]["conditions"].as_array().unwrap().clone(), conditions(&[step])[0].take());
    all.retain(|other| other["type"] != new["type"]);
    lab.patch(server, json!({"status": {"conditions": ([all, vec![new]].concat())}}));
    taints(lab, server)
}

fn taints(lab: &Lab, server: &ObjectRef) -> usize {
    lab.pass_seconds(5);
    lab.get(server)["spec"]["taints"].as_array().map_or(0, Vec::len)
}

#[test]
fn r09_a_continuous_rule_follows_its_condition_and_only_a_tolerating_claim_binds() {
    let (lab, server) = lab_with_server();
    lab.create(rule("wired", "Wired", "Continuous"));
    let plain = lab.create(claim("plain", json!({})));
    assert_eq!((taints(&lab, &server), &lab.get(&plain)["status"]["phase"]), (1, &json!("Unbound")));
    lab.delete(&plain);
    assert_eq!(["Wired/Yes", "!Wired/No"].map(|step| taints_after(&lab, &server, step)), [0, 1]);
    lab.create(claim("tolerant", json!({"tolerations": [{"key": "unready", "operator": "Exists"}]})));
    assert_eq!(condition(&lab.reach(&server, state("Reserved", "On")), "Wired")["reason"], "No");
}

#[test]
fn r09_a_bootstrap_rule_never_taints_again_whatever_the_length_of_its_name() {
    for name in ["burn-in".into(), "long".repeat(20)] {
        let (lab, server) = lab_with_server();
        lab.create(rule(&name, "Tested", "BootstrapOnly"));
        assert_eq!(["!Tested/No", "Tested/Yes", "!Tested/No"].map(|step| taints_after(&lab, &server, step)), [1, 0, 0]);
    }
}

#[test]
fn r09_a_taint_stays_while_any_rule_wants_it_and_goes_with_the_selection() {
    let (lab, server) = lab_with_server();
    lab.patch(&server, json!({"metadata": {"labels": {"pool": "a"}}, "spec": {"taints": [{"key": "mine"}]}}));
    let first = lab.create(rule("first", "Wired", "Continuous"));
    let second = lab.create(
        rule("second", "Tested", "Continuous")
            .with(json!({"spec": {"serverSelector": {"matchLabels": {"pool": "a"}}}})),
    );
    assert_eq!(taints(&lab, &server), 2);
    lab.delete(&first);
    lab.reach(&first, Value::Null);
    assert_eq!(taints(&lab, &server), 2);
    for (pool, count) in [("b", 1), ("a", 2)] {
        lab.patch(&server, json!({"metadata": {"labels": {"pool": pool}}}));
        assert_eq!(taints(&lab, &server), count);
    }
    lab.delete(&second);
    assert_eq!(lab.reach(&second, Value::Null), Value::Null);
    assert_eq!(lab.get(&server)["spec"]["taints"], json!([{"key": "mine"}]));
}

#[test]
fn a_rule_reaches_more_servers_than_one_call_reads() {
    let rig = davit_testkit::Rig::default();
    rig.start(davit_tests::fixtures::bundled("server-readiness"), &[]).unwrap();
    (0..1100).for_each(|number| drop(rig.create(object(&SERVER.named(&format!("s{number}")), json!({})))));
    rig.settle();
    let tainted = || {
        rig.run_for(std::time::Duration::from_secs(10));
        rig.list(&SERVER).iter().filter(|server| server["spec"]["taints"].is_array()).count()
    };
    let rule = rig.create(rule("all", "Wired", "Continuous"));
    assert_eq!(tainted(), 1100);
    rig.delete(&rule);
    assert_eq!((tainted(), rig.get(&rule)), (0, Value::Null));
}
