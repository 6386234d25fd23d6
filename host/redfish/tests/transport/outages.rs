//! Tests that slow and silent BMCs stay within their limits, and do not delay other BMCs.

use std::time::Duration;

use davit_redfish::{Config, UnreachableReason};
use davit_sim::{BmcConfig, Scheme};
use futures::future::join_all;

use crate::{
    scripted::{HELD, Scripted},
    support::*,
};

#[tokio::test]
async fn after_a_timeout_calls_fail_at_once_until_a_probe_gets_through_q16() {
    let config = Config { probe_delay: Duration::from_secs(600), ..Config::default() };
    let rig = Rig::with(BmcConfig::default(), config.clone()).await;
    document(rig.bmc.get(SYSTEM, FRESH).await);
    rig.sim.set_hanging(true);
    let (first, ()) = tokio::join!(rig.bmc.get(PROCESSORS, FRESH), async {
        eventually("the read arrives", async || rig.sim.traffic().in_flight == 1).await;
        skip(config.read_timeout).await;
    });
    assert_eq!(cause(first.clone()), UnreachableReason::Timeout);

    let requests = rig.sim.traffic().requests;
    rig.sim.set_hanging(false);
    assert_eq!(rig.bmc.get(SYSTEM, HOUR).await, first, "the same error, and no stale reply");
    assert_eq!(rig.bmc.send(force_off(), always).await, first);
    assert_eq!(rig.sim.traffic().requests, requests);

    // The probe must have begun its wait before the clock jumps.
    tokio::task::yield_now().await;
    skip(config.probe_delay).await;
    eventually("the BMC is usable", async || rig.bmc.get(SYSTEM, FRESH).await.is_ok()).await;
}

#[tokio::test]
async fn a_hanging_bmc_fills_only_its_own_budget_q16() {
    let (slow, rig) = (Scripted::plain().await, Rig::new(&[]).await);
    let stuck = rig.transport.open(target(&slow.url, "bar")).unwrap();
    let reads = join_all((0..50).map(async |n| stuck.get(&format!("{HELD}/{n}"), FRESH).await));
    let (reads, ()) = tokio::join!(reads, async {
        eventually("the budget is used", async || slow.count("GET /held") >= 3).await;
        document(rig.bmc.get(SYSTEM, FRESH).await);
        skip(Config::default().read_timeout).await;
    });
    assert!(reads.into_iter().all(|read| cause(read) == UnreachableReason::Timeout));
    assert_eq!(slow.count("GET /held"), 3, "those who queued are failed, not sent");
}

#[tokio::test]
async fn a_call_does_not_queue_for_ever() {
    let server = Scripted::plain().await;
    let config = Config { max_requests_per_bmc: 1, read_timeout: HOUR, ..Config::default() };
    let bmc = server.bmc_with(config.clone());
    let queued = async {
        eventually("the only slot is taken", async || server.count("GET /held") == 1).await;
        let (outcome, ()) = tokio::join!(biased; bmc.send(force_off(), always), skip(config.queue_timeout));
        server.release();
        outcome
    };
    assert_eq!(cause(tokio::join!(bmc.get(HELD, FRESH), queued).1), UnreachableReason::Busy);
}

#[tokio::test]
async fn identical_failures_read_the_same() {
    let Rig { sim, bmc, .. } = Rig::new(&[]).await;
    sim.stop().await;
    let first = bmc.get(SYSTEM, FRESH).await;
    assert_eq!(bmc.get(SYSTEM, FRESH).await, first);
    assert_mentions(&first.unwrap_err(), "connection refused");
}

#[tokio::test]
async fn idle_connections_are_capped_across_the_fleet_and_expire() {
    let config = Config { max_idle_connections: 1, ..Config::default() };
    let rig = Rig::with(BmcConfig::default(), config.clone()).await;
    let other = serve(BmcConfig::default(), Scheme::Http).await;
    let other_bmc = rig.transport.open(target(&other.url(), "bar")).unwrap();
    for _ in 0..3 {
        document(rig.bmc.get(SYSTEM, FRESH).await);
        document(other_bmc.get(SYSTEM, FRESH).await);
    }
    assert_eq!(rig.sim.traffic().connections, 2, "one for the login and one for all reads");
    assert_eq!(other.traffic().connections, other.traffic().requests);

    skip(config.idle_connection_timeout).await;
    eventually("the slot passes to the other BMC", async || {
        document(other_bmc.get(SYSTEM, FRESH).await);
        other.traffic().connections < other.traffic().requests
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_large_fleet_that_goes_unused_leaves_nothing_behind() {
    let transport = transport();
    for port in 1..=10_000 {
        transport.open(target(&format!("https://127.0.0.1:{port}"), "bar")).unwrap();
    }
    assert_eq!(transport.bmc_count(), 10_000);
    tokio::time::advance(Config::default().unused_timeout).await;
    eventually("all are forgotten", async || {
        tokio::time::advance(Duration::from_secs(15)).await;
        transport.bmc_count() == 0
    })
    .await;
}
