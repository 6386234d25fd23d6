//! Tests of suspending and removing a plugin while objects still have its finalizers.

use davit_tests::{Stage, copy_plugin, delivery::PLUGIN, fixtures, objects::*};
use serde_json::{Value, json};

use crate::DAVIT;

#[tokio::test]
async fn a_suspended_plugin_keeps_its_finalizers_admits_everything_and_stays_off_across_a_restart() {
    let (stage, plugin) = (Stage::new(DAVIT).await, PLUGIN.named("bios-version"));
    let flow = |name| davit_tests::firmware::Flow::BiosVersion.object(name, "absent", json!({}));
    let first = stage.operator(&["--plugins=bios-version"]);
    let held = stage.apply(flow("first")).await;
    stage.reach_reason(&held, "TargetNotFound").await;
    stage.reach(&plugin, json!({"status": {"source": "bundled"}})).await;
    assert!(stage.try_apply(&flow("twin")).await.unwrap_err().starts_with("422"));

    stage.patch(&plugin, json!({"spec": {"suspend": true}})).await;
    stage.reach(&plugin, json!({"status": {"digest": null, "stranded": {"count": 1, "waiting": 0}}})).await;
    drop(first);
    let second = stage.operator(&["--plugins=bios-version"]);
    stage.try_delete(&held).await.unwrap();
    stage.reach(&plugin, json!({"status": {"stranded": {"waiting": 1, "objects": ["BIOSVersion first"]}}})).await;
    assert_eq!(second.entries(json!({"message": "plugin running"})), [Value::Null; 0]);
    let file = stage.file("twin.json", flow("twin").to_string());
    let apply = std::process::Command::new("kubectl")
        .args(["--kubeconfig", &stage.kubeconfig(), "create", "--dry-run=server", "-f", &file])
        .output()
        .unwrap();
    let warning = String::from_utf8(apply.stderr).unwrap();
    assert!(apply.status.success() && warning.contains("the plugin bios-version is suspended"), "{warning}");

    stage.patch(&plugin, json!({"spec": {"suspend": false}})).await;
    stage.reach(&held, Value::Null).await;
    stage.reach(&plugin, json!({"status": {"stranded": null, "conditions": [{"reason": "Running"}]}})).await;
}

#[tokio::test]
async fn a_removed_plugin_is_listed_for_as_long_as_objects_have_its_finalizer() {
    let (stage, plugin) = (Stage::new(DAVIT).await, PLUGIN.named("server-readiness"));
    let _operator = stage.operator(&["--plugins=none"]);
    stage.apply(stage.upload(fixtures::bundled("server-readiness")).await).await;
    let conditions = json!([{"type": "Wired", "requiredStatus": "True"}]);
    let spec = json!({"serverSelector": {}, "conditions": conditions, "taint": {"key": "unwired"}, "enforcementMode": "Continuous"});
    let rule = stage.apply(object(&READINESS_RULE.named("wired"), spec)).await;
    stage.until(&rule, "a finalizer", |rule| rule["metadata"]["finalizers"].is_array()).await;
    stage.try_delete(&plugin).await.unwrap();
    let status = json!({"conditions": [{"reason": "Removed"}], "stranded": {"objects": ["ServerReadinessRule wired"]}});
    stage.reach(&plugin, json!({"status": status})).await;

    copy_plugin(&stage.plugin_dir(), "server-readiness", fixtures::bundled("server-readiness"));
    stage.delete(&rule).await;
    std::fs::remove_file(stage.plugin_dir().join("server-readiness.wasm")).unwrap();
    stage.reach(&plugin, Value::Null).await;
}
