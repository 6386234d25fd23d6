//! Tests that no BMC, plugin or client takes memory or connections without bound.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use davit_dev::{Scratch, free_port};
use davit_tests::{
    Stage, copy_plugin,
    endurance::pressure::{self, LIMIT_MIB, Plan},
    eventually, fixtures,
    objects::*,
    tampered::{TamperedBmc, small_objects},
    usage::memory_mib,
};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{DAVIT, request, running};

#[tokio::test]
async fn h06_a_reply_of_many_small_objects_is_refused_before_it_is_parsed() {
    let (stage, operator, _boot) = running(&["--plugins=bmc"]).await;
    operator.runs("bmc", 1).await;
    let peak = || memory_mib(operator.process.id(), "VmHWM");
    let before = peak();
    for (index, count) in [(0, 500_000), (1, 1_500_000)] {
        let bloated = TamperedBmc::with_oem(index, small_objects(count)).await;
        let target = stage.apply(bmc(&format!("bmc-{index}"), bloated.port)).await;
        stage
            .until(&target, "a refusal", |bmc| {
                assert!(peak() < before + 100.0, "the operator has grown from {before} to {} MiB", peak());
                why(bmc).starts_with("TooManyValues: ") && why(bmc).contains("would take over 96 MiB")
            })
            .await;
    }
}

#[tokio::test]
async fn h09_a_plugin_cannot_have_the_host_parse_more_than_its_share() {
    let stage = Stage::new(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let operator = stage.operator(&["--plugins=none"]);
    stage.apply(fixtures::order("order", "hand-over-many-objects", "")).await;
    let ended = operator.logs(1, json!({"object": "ConfigMap default/order"})).await;
    assert!(ended["reason"].as_str().unwrap().starts_with("its calls together asked for more than "), "{ended}");
}

#[tokio::test(flavor = "multi_thread")]
async fn h09_plugins_bmcs_and_clients_together_stay_within_the_pods_limit_and_claims_are_bound() {
    let plan = Plan { davit: DAVIT.into(), bmcs: 2, clients: 30, claims: 3, duration: Duration::ZERO };
    let report = pressure::run(&plan).await;
    assert!(report.peak_mib <= LIMIT_MIB, "{report:?}");
    assert!(report.refusals["calls"] > 0, "{report:?}");
}

#[tokio::test]
async fn h09_a_full_listener_closes_its_oldest_connection_for_a_new_client() {
    let (stage, health) = (Stage::new(DAVIT).await, format!("127.0.0.1:{}", free_port().unwrap()));
    let _operator = stage.operator(&["--plugins=none", "--memory-limit=256", "--health-probe-bind-address", &health]);
    let probe = async || request("GET", &format!("http://{health}/healthz"), "").await;
    eventually(probe).await;
    let ask = async |stream: &mut TcpStream| {
        stream.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").await.ok()?;
        stream.read(&mut [0; 1024]).await.ok().filter(|length| *length > 0)
    };
    // At this limit the listener has room for about 200 connections.
    let mut streams = Vec::new();
    for _ in 0..300 {
        let stream = streams.push_mut(TcpStream::connect(&health).await.unwrap());
        assert!(ask(stream).await.is_some());
    }
    assert_eq!(ask(&mut streams[0]).await, None);
    assert_eq!(probe().await.unwrap().0, 200);
}

#[tokio::test]
async fn h14_the_compile_cache_gives_up_its_oldest_files() {
    let (stage, cache) = (Stage::new(DAVIT).await, Scratch::new().unwrap());
    for number in 0..4 {
        let file = File::create(cache.path().join(format!("{number:064}-{number:016}.code"))).unwrap();
        file.set_len(200 << 20).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(number)).unwrap();
    }
    let operator = stage.operator(&["--plugins=boot-configuration", "--compile-cache", cache.path().to_str().unwrap()]);
    operator.runs("boot-configuration", 1).await;
    let names = fs::read_dir(cache.path()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut old: Vec<u8> = names.filter_map(|name| name[..64].parse().ok()).collect();
    old.sort();
    assert_eq!(old, [2, 3]);
}
