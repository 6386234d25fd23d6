//! Tests of delivering plugins through Plugin objects, with a real OCI registry on loopback.

use axum::{
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use davit_tests::{
    Operator, Stage, copy_plugin,
    delivery::{PLUGIN, Registry},
    fixtures::{self, edition},
    objects::*,
    run,
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::{DAVIT, request, serve};

/// Starts an operator with a compile cache of its own, since the shared cache may already have any component.
fn operator(stage: &Stage) -> Operator {
    let precompiled = format!("--precompiled={}", std::env::var("DAVIT_COMPILE_CACHE").unwrap());
    stage.operator(&[
        "--plugins=none",
        &precompiled,
        &format!("--compile-cache={}/cache", stage.folder.path().display()),
    ])
}

async fn roll_out(stage: &Stage, plugin: &Value) {
    stage.apply(plugin.clone()).await;
    let status =
        json!({"digest": plugin["spec"]["source"]["digest"], "conditions": [{"reason": "Running"}], "lastError": null});
    stage.reach(&target_of(plugin), json!({"status": status})).await;
}

fn with_digest(plugin: &Value, digest: &str) -> Value {
    plugin.clone().with(json!({"spec": {"source": {"digest": digest}}}))
}

#[tokio::test]
async fn the_last_good_version_outlasts_bad_updates_an_outage_and_a_restart() {
    let (stage, registry, rogue) = (Stage::new(DAVIT).await, Registry::start().await, PLUGIN.named("rogue"));
    let (a, b) = (
        registry.push(&stage, &fixtures::rogue('A'), &[]).await,
        registry.push(&stage, &fixtures::rogue('B'), &[]).await,
    );
    let manifest =
        run(Command::new("crane").args(["manifest", &format!("{}/rogue:latest", registry.address)])).await.unwrap();
    assert_has(
        &serde_json::from_str(&manifest).unwrap(),
        json!({"layers": [{"mediaType": "application/wasm", "digest": b["spec"]["source"]["digest"]}]}),
    );
    let first = operator(&stage);
    for (round, plugin, letter) in [(1, &a, 'A'), (2, &b, 'B'), (3, &a, 'A')] {
        roll_out(&stage, plugin).await;
        assert_eq!(edition(&stage, round).await, letter);
    }

    let upload = async |bytes: Vec<u8>| {
        let digest = davit_sandbox::Digest::of(&bytes).to_string();
        let url = format!("http://{}/v2/rogue/blobs/uploads/?digest={digest}", registry.address);
        assert_eq!(request("POST", &url, bytes).await.unwrap().0, 201);
        with_digest(&a, &digest)
    };
    let unknown = with_digest(&a, &format!("sha256:{}", "0".repeat(64)));
    for (update, cause) in [
        (unknown.clone(), "Waiting: cannot pull sha256:000"),
        (upload(vec![0; (64 << 20) + 1]).await, "Refused: it is larger than 64 MiB"),
        (upload(b"<html>".into()).await, "Refused: it is not WebAssembly"),
        (b.clone().with(json!({"spec": {"settings": {"colour": "red"}}})), "Refused: it has no setting \"colour\""),
        (
            b.clone().with(json!({"spec": {"grants": {"redfish": null}}})),
            "Held: it asks for more than it is granted: Redfish GET",
        ),
    ] {
        stage.apply(update).await;
        assert_eq!(stage.reach_reason(&rogue, cause).await["status"]["digest"], a["spec"]["source"]["digest"]);
    }
    assert_eq!(stage.get(&rogue).await["status"]["missingGrants"], json!(["Redfish GET /redfish/v1/Systems/*"]));

    drop((registry, first));
    // This registry accepts connections and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let repository = format!("{}/rogue", silent.local_addr().unwrap());
    stage.apply(unknown.clone().with(json!({"spec": {"source": {"oci": {"repository": repository}}}}))).await;
    let second = operator(&stage);
    assert_eq!(edition(&stage, 4).await, 'A');
    let log = second.text();
    assert!(!log[..log.find("plugin running").unwrap()].contains("cannot pull"), "it waited for the registry");
    stage.apply(unknown).await;
    stage.reach_reason(&rogue, "Connection refused").await;
}

#[tokio::test]
async fn a_pull_secret_opens_a_registry_and_bytes_that_are_not_those_pinned_never_run() {
    let (stage, registry, rogue) = (Stage::new(DAVIT).await, Registry::start().await, PLUGIN.named("rogue"));
    let (a, b) = (
        registry.push(&stage, &fixtures::rogue('A'), &[]).await,
        registry.push(&stage, &fixtures::rogue('B'), &[]).await,
    );
    // This registry asks for a login, and then serves edition A whichever blob is requested.
    let blob =
        format!("http://{}/v2/rogue/blobs/{}", registry.address, a["spec"]["source"]["digest"].as_str().unwrap());
    let login = BASE64_STANDARD.encode("robot:correct-Horse");
    let expected = format!("Basic {login}");
    let guard = move |headers: HeaderMap| async move {
        match headers.get("authorization").is_some_and(|given| *given == expected) {
            true => (StatusCode::TEMPORARY_REDIRECT, [("location", blob)]).into_response(),
            false => (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"test\"")]).into_response(),
        }
    };
    let (front, _server) = serve(axum::Router::new().fallback(guard)).await;
    let behind = |plugin: &Value, secret: Value| {
        plugin
            .clone()
            .with(json!({"spec": {"source": {"oci": {"repository": format!("{front}/rogue"), "pullSecret": secret}}}}))
    };
    let (operator, secret) = (operator(&stage), json!({"namespace": "default", "name": "pull"}));
    stage.apply(behind(&a, Value::Null)).await;
    stage.reach_reason(&rogue, "Waiting: cannot pull").await;
    stage.apply(behind(&a, secret.clone())).await;
    stage.reach_reason(&rogue, "Secret default/pull does not exist").await;
    let config = json!({"auths": {&front: {"auth": login}}}).to_string();
    stage.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": secret, "stringData": {".dockerconfigjson": config}})).await;
    assert_eq!(edition(&stage, 1).await, 'A');

    stage.apply(behind(&b, secret)).await;
    let refused = stage.reach_reason(&rogue, "Invalid digest").await;
    assert_eq!(edition(&stage, 2).await, 'A');
    assert!(
        [refused.to_string(), operator.text()].iter().all(|text| !text.contains("Horse") && !text.contains(&login))
    );
}

#[tokio::test]
async fn an_object_takes_precedence_over_a_file_and_binds_it_to_its_grants_and_limits() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let _operator = operator(&stage);
    stage.reach(&rogue, json!({"status": {"version": "0.1.0", "source": stage.plugin_dir().join("rogue.wasm")}})).await;
    let b = stage.upload(&fixtures::rogue('B')).await;
    stage.apply(with_digest(&b, &format!("sha256:{}", "0".repeat(64)))).await;
    stage.reach_reason(&rogue, "its source has sha256:").await;
    roll_out(&stage, &b.clone().with(json!({"spec": {"limits": {"cpuMilliseconds": 50}}}))).await;
    assert_eq!(edition(&stage, 1).await, 'B');

    let order = stage.apply(fixtures::order("spin", "loop", "")).await;
    stage.reach_reason(&rogue, "Crashing: stopped at ConfigMap default/spin: it used more than 50ms").await;
    stage.delete(&order).await;
    stage.reach_reason(&rogue, "Running").await;

    stage.apply(b.with(json!({"spec": {"grants": {"redfish": null}}}))).await;
    stage.reach(&rogue, json!({"status": {"digest": null, "conditions": [{"reason": "Held"}]}})).await;
    stage.try_delete(&rogue).await.unwrap();
    assert_eq!(edition(&stage, 2).await, 'A');
}

#[tokio::test]
async fn a_compile_that_does_not_fit_its_memory_is_refused_with_the_cause() {
    let stage = Stage::new(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('Z'));
    let _operator = stage.operator(&["--plugins=none", "--compile-memory=4"]);
    stage.reach_reason(&PLUGIN.named("rogue"), "the compiler, which may use 4 MiB").await;
}
