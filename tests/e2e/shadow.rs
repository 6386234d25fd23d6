//! Tests of shadow versions, which run beside the active version of a plugin without acting.

use davit_sim::BmcConfig;
use davit_tests::{
    Stage, copy_plugin,
    delivery::{PLUGIN, Registry},
    eventually,
    fixtures::{self, edition},
    objects::*,
};
use serde_json::{Value, json};

use crate::{DAVIT, running};

fn in_shadow(plugin: &Value) -> Value {
    plugin.clone().with(json!({"spec": {"shadow": true}}))
}

#[tokio::test]
async fn a_shadow_shows_where_it_differs_and_acts_only_once_it_is_promoted() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let _operator = stage.operator(&["--plugins=none"]);
    assert_eq!(edition(&stage, 1).await, 'A');
    let candidate = stage.upload(&fixtures::rogue('B')).await;
    stage.apply(in_shadow(&candidate)).await;
    let at_rest =
        json!({"object": "ConfigMap default/sign", "active": "nothing", "candidate": "patch ConfigMap default/sign"});
    stage.reach(&rogue, json!({"status": {"shadow": {"differing": 1, "differences": [at_rest]}}})).await;
    assert_eq!(edition(&stage, 2).await, 'A');
    stage.apply(candidate).await;
    stage.reach(&rogue, json!({"status": {"shadow": null, "conditions": [{"reason": "Running"}]}})).await;
    assert_eq!(edition(&stage, 3).await, 'B');
}

#[tokio::test]
async fn the_same_code_never_differs_though_it_makes_keys_and_talks_to_bmcs() {
    let ((stage, operator, _boot), server) = (running(&["--zap-log-level=debug"]).await, PLUGIN.named("server"));
    let (registry, address) = (Registry::start().await, format!("--set=registry-bind-address={}", stage.registry));
    stage.apply(registry.push(&stage, fixtures::bundled("server"), &["--shadow", &address]).await).await;
    stage.reach_reason(&server, "Shadowing").await;
    let (_bmc, machine) = stage.available(BmcConfig::default()).await;
    stage.reach_reason(&stage.apply(claim("claim", json!({}))).await, "Bound: ").await;
    // How many calls the work took depends on timing, so the active version's log says how many to wait for.
    let reconciled = json!({"message": "reconciled", "plugin": "server", "object": machine.to_string()});
    operator.logs(1, reconciled.clone()).await;
    let calls = operator.entries(reconciled).len() as u64;
    let shadow = eventually(async || {
        let shadow = stage.get(&server).await["status"]["shadow"].take();
        if shadow["calls"].as_u64() >= Some(calls) { Ok(shadow) } else { Err(format!("{calls} calls, and {shadow}")) }
    });
    assert_has(&shadow.await, json!({"differences": [], "inconclusive": 0, "skipped": 0}));
}

#[tokio::test]
async fn with_no_active_version_it_is_a_dry_run() {
    let stage = Stage::new(DAVIT).await;
    let order = stage.apply(fixtures::order("sign", "sign", "")).await;
    let (before, _operator) = (stage.get(&order).await, stage.operator(&["--plugins=none"]));
    let rogue = stage.apply(in_shadow(&stage.upload(&fixtures::rogue('A')).await)).await;
    let shadow = json!({"differences": [{"candidate": "patch ConfigMap default/sign"}]});
    stage.reach(&rogue, json!({"status": {"digest": null, "shadow": shadow}})).await;
    assert_eq!(stage.get(&order).await, before);
}
