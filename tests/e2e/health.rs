//! Tests that the health probes and the metrics tell the truth about the caches.

use davit_dev::free_port;
use davit_tests::{Stage, eventually, link::Link};

use crate::{DAVIT, reach_metric, request};

#[tokio::test]
async fn h11_a_replica_whose_caches_have_stopped_is_not_ready_and_says_why() {
    let stage = Stage::new(DAVIT).await;
    let link = Link::open(stage.api.0.clone()).await;
    let [health, metrics] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port().unwrap()));
    let _operator = stage.operator(&[
        "--plugins=boot-configuration",
        "--metrics-secure=false",
        &format!("--metrics-bind-address={metrics}"),
        &format!("--health-probe-bind-address={health}"),
        &format!("--kubeconfig={}", stage.kubeconfig_via(link.address)),
    ]);
    let reach = async |path: &str, status: u16, text: &str| {
        eventually(async || match request("GET", &format!("http://{health}{path}"), "").await? {
            (own, body) if own == status && body.contains(text) => Ok(()),
            other => Err(format!("{other:?}")),
        })
        .await
    };
    reach("/readyz", 200, "ok").await;

    link.set_cut(true);
    reach("/readyz", 503, "the cache of ServerBootConfiguration (metal.ironcore.dev/v1alpha1) is stale: no answer")
        .await;
    reach("/healthz", 200, "ok").await;
    let gauge = r#"davit_cache_stale_seconds{group="metal.ironcore.dev",kind="ServerBootConfiguration"} "#;
    let (_, page) = request("GET", &format!("http://{metrics}/metrics"), "").await.unwrap();
    assert!(page.lines().find_map(|line| line.strip_prefix(gauge)).unwrap().parse::<f64>().unwrap() >= 15.0);

    link.set_cut(false);
    reach("/readyz", 200, "ok").await;
    reach_metric(&metrics, &format!("{gauge}0.0")).await;
}
