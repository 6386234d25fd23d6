//! Tests of canaries and rollbacks, with two editions of the rogue plugin.

use std::time::Duration;

use davit_contract::{Kind, ObjectRef};
use davit_sim::{BmcConfig, Scheme};
use davit_tests::{Stage, delivery::PLUGIN, eventually, fixtures, objects::*};
use serde_json::{Value, json};

use crate::DAVIT;

const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");

fn digest(plugin: &Value) -> &Value {
    &plugin["spec"]["source"]["digest"]
}

/// Applies edition A and waits until it is good. Returns it, and edition B with this rollout.
async fn editions(stage: &Stage, rollout: Value) -> (Value, Value) {
    let (a, b) = (stage.upload(&fixtures::rogue('A')).await, stage.upload(&fixtures::rogue('B')).await);
    stage.reach(&stage.apply(a.clone()).await, json!({"status": {"lastGoodDigest": digest(&a)}})).await;
    (a, b.with(json!({"spec": {"rollout": rollout}})))
}

/// Makes 30 orders to sign, and adds `odd` to every tenth.
async fn orders(stage: &Stage, odd: Value) -> Vec<ObjectRef> {
    let order = |number: usize| {
        let order = fixtures::order(&format!("order-{number}"), "sign", "");
        if number.is_multiple_of(10) { order.with(odd.clone()) } else { order }
    };
    stage.apply_all((0..30).map(order)).await
}

async fn reach_signatures(stage: &Stage, edition: char, count: usize) -> Vec<Value> {
    let is_signed = |it: &Value| {
        it["data"]["signed"]
            == format!("{} by rogue edition {edition}", it["data"]["round"].as_str().unwrap_or_default())
    };
    stage.reach_count(&CONFIG_MAP, count, is_signed).await
}

async fn event(stage: &Stage, reason: &str) -> Value {
    eventually(async || {
        let events = stage.list(&Kind::new("v1", "Event")).await;
        let is_it = |it: &&Value| it["involvedObject"]["kind"] == "Plugin" && it["reason"] == reason;
        events.iter().find(is_it).cloned().ok_or(json!(events).to_string())
    })
    .await
}

#[tokio::test]
async fn a09_a_version_that_panics_on_one_object_in_ten_is_rolled_back_and_every_object_is_reconciled() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    let operator = stage.operator(&["--plugins=none"]);
    let orders = orders(&stage, json!({"data": {"panic-in": "B"}})).await;
    let (a, b) = editions(&stage, json!({})).await;
    stage.apply(b).await;
    let good = json!({"digest": digest(&a), "lastGoodDigest": digest(&a), "rollout": {"phase": "RolledBack"}});
    let rolled_back = stage.reach(&rogue, json!({"status": good})).await;
    for order in &orders {
        stage.patch(order, json!({"data": {"round": "1"}})).await;
    }
    reach_signatures(&stage, 'A', 30).await;

    let (event, trace) = (event(&stage, "RolledBack").await, rolled_back["status"]["rollout"]["trace"].to_string());
    let message = event["message"].as_str().unwrap();
    assert!(
        event["type"] == "Warning" && message.contains("not this one (at tests/fixtures/rogue/src/lib.rs:"),
        "{event}"
    );
    assert!(message.contains(&format!("`davit explain plugin/rogue --trace {trace}`")), "{message}");
    let trace = stage
        .davit(&["explain", "plugin/rogue", "--trace", &trace, "--kubeconfig", &stage.kubeconfig()])
        .await
        .unwrap();
    assert!(trace.contains("stopped: it crashed: not this one"), "{trace}");

    drop(operator);
    let restarted = stage.operator(&["--plugins=none"]);
    assert_eq!(fixtures::edition(&stage, 2).await, 'A');
    assert_eq!(restarted.entries(json!({"message": "plugin running"})).len(), 1);
}

#[tokio::test]
async fn a09_without_a_rollout_a_crashing_version_stays_and_the_good_digest_is_kept() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    let _operator = stage.operator(&["--plugins=none"]);
    orders(&stage, json!({"data": {"panic-in": "B"}})).await;
    let (a, b) = editions(&stage, Value::Null).await;
    stage.apply(b.clone()).await;
    reach_signatures(&stage, 'B', 27).await;
    assert_eq!(event(&stage, "Crashing").await["type"], "Warning");
    assert_has(&stage.get(&rogue).await["status"], json!({"digest": digest(&b), "lastGoodDigest": digest(&a)}));
}

#[tokio::test]
async fn a_canary_takes_the_labelled_objects_and_then_all_and_only_then_is_good() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    let operator = stage.operator(&["--plugins=none"]);
    orders(&stage, json!({"metadata": {"labels": {"canary": "true"}}})).await;
    let (a, b) = editions(&stage, json!({"canary": {"selector": {"matchLabels": {"canary": "true"}}}})).await;
    stage.apply(b.clone()).await;
    assert!(reach_signatures(&stage, 'B', 3).await.iter().all(|it| it["metadata"]["labels"]["canary"] == "true"));
    let waiting =
        stage.reach_reason(&rogue, "Canary: the source has a share of the objects; it must run well until").await;
    assert_has(&waiting["status"], json!({"digest": digest(&a), "lastGoodDigest": digest(&a)}));

    drop(operator);
    let operator = stage.operator(&["--plugins=none"]);
    operator.logs(1, json!({"message": "canary running"})).await;
    assert_eq!(fixtures::edition(&stage, 1).await, 'A');

    stage.patch(&rogue, json!({"spec": {"rollout": {"provingSeconds": 1}}})).await;
    let proved = json!({"lastGoodDigest": digest(&b), "previousDigest": digest(&a), "rollout": {"phase": "Proved"}});
    stage.reach(&rogue, json!({"status": proved})).await;
    reach_signatures(&stage, 'B', 31).await;
    event(&stage, "Proving").await;
}

#[tokio::test]
async fn a_canary_that_keeps_failing_is_rolled_back_and_never_gets_the_other_objects() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    let _operator = stage.operator(&["--plugins=none"]);
    let failing =
        |number| fixtures::order(&format!("order-{number}"), "sign", "").with(json!({"data": {"fail-in": "B"}}));
    stage.apply_all((0..30).map(failing)).await;
    stage.apply(editions(&stage, json!({"canary": {"percent": 30}})).await.1).await;
    let rolled_back =
        why(&stage.reach_reason(&rogue, "RolledBack: the source was rolled back, since it keeps failing on").await);
    let share: usize = rolled_back.split(" of ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!((4..15).contains(&share), "{rolled_back}");
}

#[tokio::test]
async fn an_object_that_changes_hands_in_mid_call_is_never_with_both_versions() {
    let stage = Stage::new(DAVIT).await;
    let operator = stage.operator(&["--plugins=none"]);
    let slow =
        stage.simulate(BmcConfig { latency: Duration::from_millis(300), ..BmcConfig::default() }, Scheme::Http).await;
    stage.apply(editions(&stage, json!({"canary": {"selector": {"matchLabels": {"canary": "true"}}}})).await.1).await;
    operator.logs(1, json!({"message": "canary running"})).await;
    let order = stage.apply(fixtures::order("slow", "read-slowly", &slow.url())).await;
    for (round, (edition, label)) in
        [('A', "true"), ('B', "false"), ('A', "true"), ('B', "false")].into_iter().enumerate()
    {
        operator.logs(1 + round / 2, json!({"message": format!("rogue edition {edition} enters")})).await;
        stage.patch(&order, json!({"metadata": {"labels": {"canary": label}}})).await;
    }
    operator.logs(3, json!({"message": "rogue edition A leaves"})).await;
    let lines = operator.entries(json!({"object": "ConfigMap default/slow"}));
    let said: Vec<_> = lines.iter().filter_map(|it| it["message"].as_str()?.strip_prefix("rogue edition ")).collect();
    assert_eq!(said, ["A enters", "A leaves", "B enters", "B leaves"].into_iter().cycle().take(10).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_first_version_that_crashes_is_not_good_and_still_stays_active_beside_a_shadow() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    orders(&stage, json!({"data": {"panic-in": "A"}})).await;
    let _operator = stage.operator(&["--plugins=none"]);
    let (a, b) = (stage.upload(&fixtures::rogue('A')).await, stage.upload(&fixtures::rogue('B')).await);
    stage.apply(a.clone()).await;
    stage.reach_reason(&rogue, "Crashing: ").await;
    stage.apply(b.clone().with(json!({"spec": {"shadow": true}}))).await;
    let shadowed = stage.reach(&rogue, json!({"status": {"shadow": {"digest": digest(&b)}}})).await;
    assert_has(&shadowed["status"], json!({"digest": digest(&a), "lastGoodDigest": null}));
}
