//! Tests of plugins' outbound HTTP, against a service on loopback.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::Path,
    http::{HeaderMap, Method, StatusCode},
    routing::{any, get},
};
use davit_tests::{Stage, copy_plugin, eventually, fixtures, objects::*, policies::guard};
use serde_json::{Value, json};

use crate::{DAVIT, grants::Attempts, serve};

const TOKEN: &str = "correct-Horse-token";

fn token() -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "default", "name": "inventory"}, "stringData": {"token": TOKEN}})
}

#[tokio::test]
async fn the_example_keeps_a_record_of_each_server_within_policy_and_its_calls_replay() {
    let (stage, records) = (Stage::new(DAVIT).await, Arc::<Mutex<BTreeMap<String, String>>>::default());
    let stored = records.clone();
    let service = move |method: Method, Path(name): Path<String>, headers: HeaderMap, body: String| async move {
        let mut records = stored.lock().unwrap();
        match method {
            _ if headers.get("authorization").is_none_or(|given| *given != format!("Bearer {TOKEN}")) => {
                Err(StatusCode::UNAUTHORIZED)
            }
            Method::PUT => Ok(records.insert(name, body).unwrap_or_default()),
            Method::DELETE => records.remove(&name).ok_or(StatusCode::NOT_FOUND),
            _ => records.get(&name).cloned().ok_or(StatusCode::NOT_FOUND),
        }
    };
    let (address, _service) = serve(Router::new().route("/servers/{name}", any(service))).await;
    let has_records = async |count| {
        eventually(async || (records.lock().unwrap().len() == count).then_some(()).ok_or("not yet".into())).await
    };
    stage.apply(token()).await;
    let policy = stage.apply(guard(json!({"http": {}, "when": "effect.method == 'DELETE'", "deny": {}}))).await;
    copy_plugin(&stage.plugin_dir(), "inventory-sync", fixtures::built("inventory-sync"));
    let operator = stage.operator(&["--plugins=none", &format!("--set=inventory-sync.origin=http://{address}")]);
    let server = stage.apply(ignored_server("a")).await;
    has_records(1).await;
    let logged = operator.logs(1, json!({"message": "stored the record", "object": "Server a"})).await;
    assert!(logged["at"].as_str().unwrap().starts_with("plugins/examples/inventory-sync/src/lib.rs:"));
    operator
        .logs(
            1,
            json!({"message": "audit", "effect": format!("PUT http://{address}/servers/a"), "outcome": "answered"}),
        )
        .await;

    stage.delete(&server).await;
    stage.reach(&policy, json!({"status": {"held": 1}})).await;
    assert_eq!(records.lock().unwrap().len(), 1);
    stage.delete(&policy).await;
    has_records(0).await;

    let trace = stage.davit(&["explain", "server/a", "--trace=1"]).await.unwrap();
    let (file, plugin) =
        (stage.file("trace.json", &trace), stage.file("plugin.wasm", fixtures::built("inventory-sync")));
    assert!(
        stage
            .davit(&["plugin", "replay", &file, &plugin])
            .await
            .unwrap()
            .contains(&format!("  PUT http://{address}/servers/a"))
    );
    assert!(!trace.contains(TOKEN) && !operator.text().contains(TOKEN));
}

#[tokio::test]
async fn a_request_stays_at_its_origin_and_the_credential_stays_with_the_host() {
    let echo = async |headers: HeaderMap| {
        ([("set-cookie", "session=Horse")], format!("you sent {:?}", headers["authorization"]))
    };
    let routes = Router::new()
        .route("/echo", get(echo))
        .route("/away", get(async || (StatusCode::FOUND, [("location", "/echo")])))
        .route("/huge", get(async || "x".repeat(5 << 20)));
    let (address, _service) = serve(routes).await;
    let secrets = json!([{"kind": SECRET, "verbs": ["use"], "namespace": "default"}]);
    let origin = format!("http://{address}");
    let attempts = Attempts::by(&fixtures::amended_rogue(
        json!({"objects": secrets, "http": [{"origin": origin, "methods": ["GET"]}]}),
    ))
    .await;
    attempts.stage.apply(token()).await;
    let get = |path: &str, more: Value| json!({"do": "fetch", "request": json!({"method": "GET", "url": format!("{origin}{path}")}).with(more)});
    let with = |secret: davit_contract::ObjectRef| json!({"authorization": {"scheme": "Bearer", "secret": secret}});
    attempts
        .all_end_in([
            (get("/echo", with(local(&SECRET, "inventory"))), "you sent \"Bearer REDACTED\""),
            (
                get("/echo", with(SECRET.object(Some("kube-system"), "inventory"))),
                "it may not use Secret kube-system/inventory",
            ),
            (get("/echo", with(local(&CONFIG_MAP, "any"))), "only a Secret can authorize"),
            (get("/away", json!({})), "ok 302"),
            (get("/huge", json!({})), "the answer is larger than 4 MiB"),
            (get("/echo", json!({"method": "POST"})), "it may not send POST"),
            (get("/echo", json!({"headers": [["Host", "other"]]})), "it set the header host"),
            (get("", json!({"url": format!("http://{}", attempts.stage.registry)})), "it may not send GET to"),
        ])
        .await;
}
