//! Tests that the operator serves the metrics that dashboards and alerts use.

use davit_dev::free_port;
use davit_sim::BmcConfig;
use davit_tests::{eventually, objects::*, policies::denying_redfish};
use serde_json::json;

use crate::{request, running};

#[tokio::test]
async fn dashboards_and_alerts_find_their_series() {
    let address = format!("127.0.0.1:{}", free_port().unwrap());
    let (stage, _operator, _boot) =
        running(&["--leader-elect", "--metrics-secure=false", "--metrics-bind-address", &address]).await;
    let (_bmc, _) = stage.available(BmcConfig::default()).await;
    stage.apply(ignored_server("odd").with(state("a\"b", "Off"))).await;
    stage.reach_reason(&stage.apply(denying_redfish("true")).await, "Valid").await;
    stage.apply(claim("claim", json!({}))).await;
    let server = r#"{controller="server",name="server",plugin="server""#;
    let of_server = [
        "controller_runtime_reconcile_total",
        "controller_runtime_reconcile_errors_total",
        "controller_runtime_reconcile_panics_total",
        "controller_runtime_reconcile_time_seconds_count",
        "controller_runtime_active_workers",
        "workqueue_depth",
        "workqueue_adds_total",
        "workqueue_retries_total",
        "workqueue_queue_duration_seconds_sum",
        "workqueue_longest_running_processor_seconds",
    ];
    let others = [
        r#"leader_election_master_status{name="f26702e4.ironcore.dev"} 1"#,
        r#"rest_client_requests_total{code="200",host="127.0.0.1:"#,
        r#"davit_plugin_ready{plugin="server",reason="Running"} 1"#,
        r#"davit_objects{kind="Server",field="/status/state",value="Reserved"} 1"#,
        r#"davit_objects{kind="Server",field="/status/state",value="a\"b"} 1"#,
        r#"davit_redfish_requests_total{code="200",method="GET"}"#,
        r#"davit_redfish_bmcs{state="silent"} 0"#,
        r#"davit_policy_held_objects{policy="guard",rule="rule",mode="Enforce"} 1"#,
    ];
    let series =
        Vec::from_iter(of_server.map(|name| format!("{name}{server}")).into_iter().chain(others.map(String::from)));
    eventually(async || {
        let (_, page) = request("GET", &format!("http://{address}/metrics"), "").await?;
        series
            .iter()
            .find(|series| !page.contains(&format!("\n{series}")))
            .map_or(Ok(()), |missing| Err(format!("no {missing}")))
    })
    .await;
}
