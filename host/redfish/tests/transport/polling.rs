//! Tests polling, and when subscribers are woken.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use davit_redfish::{Bmc, Reply, Subscription, UnreachableReason};
use davit_sim::{PowerState, Quirk};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    scripted::{Scripted, answer},
    support::*,
};

const OFTEN: Duration = Duration::from_millis(50);

/// Counts the calls of `on_change`.
#[derive(Default)]
struct Wakes(Arc<AtomicUsize>);

impl Wakes {
    fn watch(&self, bmc: &Bmc, path: &str, interval: Duration, fields: &[&str], seen: &Reply) -> Subscription {
        let (count, fields) = (self.0.clone(), fields.iter().map(|it| it.to_string()).collect());
        bmc.watch(path, interval, fields, seen, move || {
            count.fetch_add(1, SeqCst);
        })
    }

    fn count(&self) -> usize {
        self.0.load(SeqCst)
    }

    async fn reach(&self, count: usize) {
        eventually("the subscriber wakes", async || self.count() >= count).await;
    }
}

/// Starts a BMC whose machine is on, and returns it with a first read of the system.
async fn running() -> (Rig, Reply) {
    let rig = Rig::new(&[]).await;
    set_power(&rig, PowerState::On);
    let seen = rig.bmc.get(SYSTEM, FRESH).await.unwrap();
    (rig, seen)
}

fn set_power(rig: &Rig, power: PowerState) {
    rig.sim.with(|service| service.set_power(0, power));
}

async fn more_polls(rig: &Rig, path: &str, count: usize) {
    let wanted = rig.reads(path) + count;
    eventually("more polls arrive", async || rig.reads(path) >= wanted).await;
}

#[tokio::test]
async fn only_a_change_in_the_chosen_fields_wakes_and_only_once() {
    let (rig, seen) = running().await;
    let [power, model, whole] = [(); 3].map(|()| Wakes::default());
    let _subscriptions = [
        power.watch(&rig.bmc, SYSTEM, OFTEN, &["/PowerState"], &seen),
        model.watch(&rig.bmc, SYSTEM, OFTEN, &["/Model", "/Missing"], &seen),
        whole.watch(&rig.bmc, SYSTEM, OFTEN, &[], &seen),
    ];
    more_polls(&rig, SYSTEM, 2).await;
    assert_eq!([power.count(), model.count(), whole.count()], [0, 0, 0]);

    set_power(&rig, PowerState::Off);
    more_polls(&rig, SYSTEM, 3).await;
    assert_eq!([power.count(), model.count(), whole.count()], [1, 0, 1]);
}

#[tokio::test]
async fn a_change_of_status_wakes_whatever_the_fields() {
    let (rig, path, wakes) = (Rig::new(&[]).await, format!("{SYSTEM}/SecureBoot"), Wakes::default());
    let seen = rig.bmc.get(&path, FRESH).await.unwrap();
    let _subscription = wakes.watch(&rig.bmc, &path, OFTEN, &["/Missing"], &seen);
    rig.sim.with(|service| service.set_quirk(Quirk::Q06, true));
    wakes.reach(1).await;
    assert_eq!(rig.bmc.get(&path, HOUR).await.unwrap().status, 403);
}

#[tokio::test]
async fn subscribers_share_one_request_per_interval() {
    let ((rig, seen), wakes) = (running().await, Wakes::default());
    let start = Instant::now();
    let _subscriptions: Vec<_> = (0..20).map(|_| wakes.watch(&rig.open("bar"), SYSTEM, OFTEN, &[], &seen)).collect();
    more_polls(&rig, SYSTEM, 5).await;
    let polls = rig.reads(SYSTEM) - 1;
    assert!(polls as f64 <= start.elapsed().div_duration_f64(OFTEN) + 1.0, "{polls} polls");
}

#[tokio::test]
async fn renewing_a_subscription_neither_delays_nor_adds_polls() {
    let ((rig, seen), wakes) = (running().await, Wakes::default());
    let (start, interval) = (Instant::now(), Duration::from_secs(10));
    let mut subscription = wakes.watch(&rig.bmc, SYSTEM, interval, &[], &seen);
    eventually("three polls arrive", async || {
        subscription = wakes.watch(&rig.bmc, SYSTEM, interval, &[], &seen);
        skip(interval / 50).await;
        rig.reads(SYSTEM) > 3
    })
    .await;
    assert!(start.elapsed() >= 2 * interval);
}

#[tokio::test]
async fn polls_are_spread_over_the_interval() {
    let (server, wakes) = (Scripted::plain().await, Wakes::default());
    let bmc = server.bmc();
    let seen = bmc.get("/first", FRESH).await.unwrap();
    let _subscriptions: Vec<_> =
        (0..60).map(|n| wakes.watch(&bmc, &format!("/polled/{n}"), HOUR, &[], &seen)).collect();
    document(bmc.get("/first", FRESH).await);

    skip(HOUR / 2).await;
    eventually("some are polled", async || server.count("GET /polled") > 0).await;
    // Requests are served in order, so this one follows every poll that was due.
    document(bmc.get("/last", FRESH).await);
    assert!(server.count("GET /polled") < 60);
}

#[tokio::test]
async fn a_shorter_interval_takes_over_and_polling_stops_with_the_last_subscriber() {
    let ((rig, seen), wakes) = (running().await, Wakes::default());
    let slow = wakes.watch(&rig.bmc, SYSTEM, 24 * HOUR, &[], &seen);
    let _clock = wakes.watch(&rig.bmc, PROCESSORS, OFTEN, &[], &seen);
    more_polls(&rig, PROCESSORS, 1).await;
    let fast = wakes.watch(&rig.bmc, SYSTEM, OFTEN, &[], &seen);
    more_polls(&rig, SYSTEM, 2).await;

    drop((slow, fast));
    let reads = rig.reads(SYSTEM);
    more_polls(&rig, PROCESSORS, 5).await;
    assert!(rig.reads(SYSTEM) <= reads + 1, "at most the poll that was in flight");
}

#[tokio::test]
async fn a_change_outdates_the_cache_but_an_idle_poll_does_not() {
    let ((rig, seen), wakes) = (running().await, Wakes::default());
    let _subscription = wakes.watch(&rig.bmc, SYSTEM, OFTEN, &["/PowerState"], &seen);
    document(rig.bmc.get(PROCESSORS, HOUR).await);
    more_polls(&rig, SYSTEM, 2).await;
    document(rig.bmc.get(PROCESSORS, HOUR).await);
    assert_eq!(rig.reads(PROCESSORS), 1);

    set_power(&rig, PowerState::Off);
    wakes.reach(1).await;
    let requests = rig.sim.traffic().requests;
    assert_eq!(document(rig.bmc.get(SYSTEM, HOUR).await)["PowerState"], "Off");
    assert_eq!(rig.sim.traffic().requests, requests, "the poll's own reply is kept");
    document(rig.bmc.get(PROCESSORS, HOUR).await);
    assert_eq!(rig.reads(PROCESSORS), 2);
}

#[tokio::test]
async fn a_bmc_that_stops_answering_wakes_and_its_cache_is_not_served() {
    let ((Rig { sim, bmc, .. }, seen), wakes) = (running().await, Wakes::default());
    document(bmc.get(PROCESSORS, HOUR).await);
    let _subscription = wakes.watch(&bmc, SYSTEM, OFTEN, &["/PowerState"], &seen);
    sim.stop().await;
    wakes.reach(1).await;
    assert_eq!(cause(bmc.get(PROCESSORS, HOUR).await), UnreachableReason::Unreachable);
}

#[tokio::test]
async fn polling_rests_while_a_bmc_is_busy_and_wakes_when_it_recovers_q18() {
    let answers = AtomicUsize::new(0);
    let server = Scripted::start(move |line, _| {
        let busy = json!({"error": {"code": "Base.1.0.ServiceTemporarilyUnavailable", "MessageArgs": [200]}});
        answer(503, busy).filter(|_| line == "GET /a" && answers.fetch_add(1, SeqCst) == 1)
    })
    .await;
    let (bmc, wakes) = (server.bmc(), Wakes::default());
    let seen = bmc.get("/a", FRESH).await.unwrap();
    let _subscription = wakes.watch(&bmc, "/a", OFTEN, &[], &seen);
    wakes.reach(1).await;

    let clock = Wakes::default().watch(&bmc, "/clock", OFTEN, &[], &seen);
    eventually("several intervals pass", async || server.count("GET /clock") >= 4).await;
    assert_eq!(server.count("GET /a"), 2);
    drop(clock);
    document(bmc.get("/clock", FRESH).await);
    skip(Duration::from_secs(200)).await;
    wakes.reach(2).await;
}
