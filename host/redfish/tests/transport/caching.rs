//! Tests when a read may be served from the cache.

use std::time::Duration;

use davit_redfish::{Config, Transport, UnreachableReason};
use futures::future::join_all;
use serde_json::json;

use crate::{
    scripted::{HELD, Scripted, answer},
    support::*,
};

#[tokio::test]
async fn a_reply_is_reused_only_while_it_is_young_enough() {
    let (rig, minute) = (Rig::new(&[]).await, Duration::from_secs(60));
    join_all((0..10).map(async |_| document(rig.open("bar").get(SYSTEM, minute).await))).await;
    assert_eq!(rig.reads(SYSTEM), 1);

    skip(minute).await;
    document(rig.bmc.get(SYSTEM, HOUR).await);
    assert_eq!(rig.reads(SYSTEM), 1);
    document(rig.bmc.get(SYSTEM, minute).await);
    assert_eq!(rig.reads(SYSTEM), 2);
}

#[tokio::test]
async fn a_fresh_read_never_joins_a_request_that_had_already_left() {
    let server = Scripted::plain().await;
    let bmc = server.bmc();
    let latecomers = async {
        eventually("the first read arrives", async || server.count("GET /held") == 1).await;
        let mut reads = Box::pin(join_all((0..5).map(|_| bmc.get(HELD, FRESH))));
        assert!(futures::poll!(&mut reads).is_pending());
        server.release();
        reads.await
    };
    let (first, later) = tokio::join!(bmc.get(HELD, FRESH), latecomers);
    assert!(first.is_ok() && later.iter().all(Result::is_ok));
    assert_eq!(server.count("GET /held"), 2, "the latecomers share one request of their own");
}

#[tokio::test]
async fn a_write_outdates_the_cache_of_every_caller() {
    let (server, transport) = (Scripted::plain().await, transport());
    let [reader, writer] = ["one", "two"].map(|it| transport.open(target(&server.url, it)).unwrap());
    document(reader.get("/a", HOUR).await);
    writer.send(force_off(), always).await.unwrap();
    document(reader.get("/a", HOUR).await);
    assert_eq!(server.count("GET /a"), 2);
}

#[tokio::test]
async fn a_read_that_overlaps_a_write_is_not_reused() {
    let server = Scripted::plain().await;
    let bmc = server.bmc();
    let (overlapping, ()) = tokio::join!(bmc.get(HELD, HOUR), async {
        eventually("the read arrives", async || server.count("GET /held") == 1).await;
        bmc.send(force_off(), always).await.unwrap();
        server.release();
    });
    document(overlapping);
    document(bmc.get(HELD, HOUR).await);
    assert_eq!(server.count("GET /held"), 2);
}

#[tokio::test]
async fn a_server_error_is_not_cached() {
    let server = Scripted::start(|line, _| answer(500, json!({})).filter(|_| line == "GET /a")).await;
    let bmc = server.bmc();
    for _ in 0..2 {
        assert_eq!(bmc.get("/a", HOUR).await.unwrap().status, 500);
    }
    assert_eq!(server.count("GET /a"), 2);
}

#[tokio::test]
async fn another_password_gets_neither_the_cache_nor_the_session() {
    let rig = Rig::new(&[]).await;
    document(rig.bmc.get(SYSTEM, HOUR).await);
    assert_eq!(cause(rig.open("wrong").get(SYSTEM, HOUR).await), UnreachableReason::Unauthorized);
    assert_eq!(rig.open_sessions(), 1, "a wrong password must not end the working session");
}

#[tokio::test]
async fn a_full_cache_drops_the_least_recently_used() {
    let server = Scripted::start(|line, _| {
        answer(200, json!({"Text": "x".repeat(10_000)})).filter(|_| line.starts_with("GET /big"))
    })
    .await;
    let bmc = server.bmc_with(Config { max_cache_bytes: 25_000, ..Config::default() });
    for name in ["a", "b", "a", "c", "a", "b"] {
        document(bmc.get(&format!("/big/{name}"), HOUR).await);
    }
    assert_eq!(["a", "b", "c"].map(|name| server.count(&format!("GET /big/{name}"))), [1, 2, 1]);
}

#[tokio::test]
async fn outdated_replies_take_no_room_from_another_bmc() {
    let big = |line: &str, _: &_| answer(200, json!({"Text": "x".repeat(10_000)})).filter(|_| line == "GET /big");
    let servers = [Scripted::start(big).await, Scripted::start(big).await, Scripted::start(big).await];
    let transport = Transport::new(Config { max_cache_bytes: 25_000, ..Config::default() }).unwrap();
    let [oldest, written, newest] = servers.each_ref().map(|it| transport.open(target(&it.url, "bar")).unwrap());
    document(oldest.get("/big", HOUR).await);
    document(written.get("/big", HOUR).await);
    written.send(force_off(), always).await.unwrap();
    document(newest.get("/big", HOUR).await);
    document(oldest.get("/big", HOUR).await);
    assert_eq!(servers[0].count("GET /big"), 1);
}
