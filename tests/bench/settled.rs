//! Measures a large fleet at rest: the operator's memory, its claims, and a failover.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use davit_dev::free_port;
use davit_tests::{objects::*, usage};
use serde_json::json;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    arena::{Arena, Contender, get_text},
    copies::Original,
    fleet::USUAL_RESYNC,
    prober::Prober,
    results::{Results, percentile},
};

const PROBES: usize = 100;
const SCRAPE_INTERVAL: Duration = Duration::from_secs(15);
/// Long enough for the operator to have returned its free memory.
const REST: Duration = Duration::from_secs(20);

pub async fn measure(davit: &Contender, count: usize, results: &mut Results) {
    let (mut arena, workload) = (Arena::new(davit, USUAL_RESYNC).await, format!("{count} settled servers"));
    let original = Arc::new(discover_one(&mut arena).await);
    original.store_copies(&arena, count as u32).await;
    let _bmcs = AbortOnDropHandle::new(tokio::spawn(original.serve()));

    let metrics = format!("127.0.0.1:{}", free_port().unwrap());
    let ready = arena.start(&replica_flags(&metrics)).await;
    let before = arena.read().await;
    while !first_pass_is_over(&metrics, count).await {
        assert!(before.time.elapsed() < davit.patience, "the first pass does not end");
        sleep(SCRAPE_INTERVAL).await;
    }
    let first_pass = arena.since(before).await;
    results.add(&format!("{workload}, the first pass"), &davit.name, &first_pass[..4]);

    let before = arena.read().await.cpu;
    sleep(REST).await;
    let [memory, anonymous] = ["VmRSS", "RssAnon"].map(|field| usage::memory_mib(arena.process(), field));
    let (cpu, mut prober) = (arena.read().await.cpu - before, Prober::default());
    let claims = prober.run(&arena, |taken| taken == PROBES).await;
    let figures = [
        ("seconds from the start to ready", ready),
        ("MiB", memory),
        ("of those, not backed by a file", anonymous),
        ("CPU seconds a minute", cpu * 60.0 / REST.as_secs_f64()),
        ("ms for a claim, median", 1000.0 * percentile(&claims, 0.5)),
        ("ms for a claim, p99", 1000.0 * percentile(&claims, 0.99)),
    ];
    results.add(&workload, &davit.name, &figures);

    let standby = arena.launch(&replica_flags("0")).await;
    let mut leader = arena.operator.replace(standby).unwrap();
    // A standby has the caches, but calls no plugin and no BMC.
    results.add(&workload, &davit.name, &[("MiB of a standby", usage::memory_mib(arena.process(), "VmRSS"))]);
    let fail_over = async {
        arena.operator.as_ref().unwrap().logs(1, json!({"message": "became the leader"})).await;
        let elected = Instant::now();
        prober.run(&arena, |taken| taken == 1).await;
        elected.elapsed().as_secs_f64()
    };
    let (seconds, _) = tokio::join!(fail_over, leader.process.terminate());
    results.add(&workload, &davit.name, &[("seconds from a new leader's Lease to its first claim", seconds)]);
}

async fn discover_one(arena: &mut Arena) -> Original {
    arena.start(&[]).await;
    let (bmc, server) = (arena.simulate(1).await.remove(0), SERVER.named("m0-system-0"));
    let bmc = arena.api.apply(bmc).await;
    let is_settled = |server: &_| why(server).starts_with("Available") && server.to_string().contains("Healthy");
    arena.api.until(&server, "it is Available and healthy", is_settled).await;
    arena.operator.take().unwrap().process.terminate().await.unwrap();
    arena.bmcs.clear();
    Original::new(arena.api.get(&bmc).await, arena.api.get(&server).await)
}

fn replica_flags(metrics: &str) -> Vec<String> {
    let (port, usual) = (free_port().unwrap(), "--leader-elect --zap-log-level=info --metrics-secure=false");
    format!("{usual} --metrics-bind-address={metrics} --registry-port={port}").split(' ').map(Into::into).collect()
}

async fn first_pass_is_over(metrics: &str, count: usize) -> bool {
    let page = get_text(metrics, "/metrics").await.unwrap();
    let sum = |name: &str| -> f64 {
        let series = page.lines().filter(|line| line.starts_with(&format!("{name}{{")));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    let left = sum("workqueue_depth") + sum("controller_runtime_active_workers");
    left == 0.0 && sum("controller_runtime_reconcile_total") >= count as f64
}
