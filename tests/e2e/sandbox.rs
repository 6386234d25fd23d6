//! Tests that a misbehaving plugin is stopped and backed off without affecting the others.

use davit_sim::BmcConfig;
use davit_tests::{copy_plugin, fixtures, objects::*};
use serde_json::json;

use crate::running;

#[tokio::test]
async fn a_misbehaving_plugin_is_stopped_and_backed_off_while_the_others_carry_on() {
    let (stage, operator, _boot) = running(&[]).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let acts = [
        ("loop", "it used more than 2s of CPU time in one call"),
        ("allocate", "it asked for more than 64 MiB of memory in one call"),
        ("panic", "it crashed: on purpose"),
        ("flood-log", "it made more than 100 log entries in one call"),
        ("delete", "it overstepped its grant: it may not delete ConfigMap default/delete"),
    ];
    stage.apply_all(acts.map(|(act, _)| fixtures::order(act, act, ""))).await;
    operator.logs(1, json!({"message": "plugin stopped"})).await;

    let (_simulated, server) = stage.available(BmcConfig::default()).await;
    stage.reach_reason(&stage.apply(claim("claim", naming(&server))).await, "Bound: ").await;

    for (act, reason) in acts {
        let stopped =
            json!({"message": "plugin stopped", "plugin": "rogue", "object": format!("ConfigMap default/{act}")});
        for (nth, wait) in [(1, "1s"), (2, "2s")] {
            let entry = operator.logs(nth, stopped.clone()).await;
            assert!(entry["reason"].as_str().unwrap().starts_with(reason) && entry["retry_in"] == wait, "{entry}");
        }
    }
    assert!(!stage.get(&local(&CONFIG_MAP, "delete")).await.is_null());
}
