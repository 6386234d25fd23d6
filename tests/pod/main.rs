//! The pod's own binary, `davit-operator`, under the chart's arguments.

use davit_sim::BmcConfig;
use davit_tests::{Stage, chart::*, copy_plugin, fixtures, objects::*, run};
use serde_json::json;
use tokio::process::Command;

const OPERATOR: &str = env!("CARGO_BIN_EXE_davit-operator");

/// Appends a random custom section, so that no compile cache has the component.
fn never_compiled(component: &[u8]) -> Vec<u8> {
    [component, &[0, 18, 1, b'x'], &fastrand::u128(..).to_le_bytes()].concat()
}

#[tokio::test]
async fn the_pods_binary_claims_a_server_and_compiles_a_new_plugin() {
    let stage = Stage::for_pod(OPERATOR).await;
    stage.make_way_for_helm().await;
    stage.helm(&["install", "davit", CHART, REQUIRED, "--create-namespace"]).await.unwrap();
    let (operator, _boot) = (stage.start_pod().await, stage.boot_controller());
    stage.apply(login()).await;
    let (_bmc, _server) = stage.available(BmcConfig::default()).await;
    stage.reach_reason(&stage.apply(claim("claim", json!({}))).await, "Bound: ").await;

    copy_plugin(&stage.plugin_dir(), "server-hold", &never_compiled(fixtures::built("server-hold")));
    let waiting = operator.logs(1, json!({"message": "plugin waiting", "plugin": "server-hold"})).await;
    assert!(waiting["reason"].as_str().unwrap().contains("does not serve ServerHold"), "{waiting}");
}

#[tokio::test]
async fn the_pods_binary_has_none_of_the_tools() {
    for tool in ["dev", "sim", "plugin", "ui", "console", "move", "probe"] {
        let refusal = run(Command::new(OPERATOR).args([tool, "--help"])).await.unwrap_err();
        assert!(refusal.contains("unrecognized subcommand"), "{tool}: {refusal}");
    }
}
