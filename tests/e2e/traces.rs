//! Tests of fetching a trace from the operator under RBAC, and of replaying it.

use std::process::Command;

use davit_tests::{Stage, copy_plugin, eventually, fixtures};
use serde_json::{Value, json};

use crate::{DAVIT, http_client};

#[tokio::test]
async fn a_trace_is_handed_only_to_those_whom_rbac_allows_and_replays_offline() {
    let (stage, address) = (Stage::new(DAVIT).await, format!("127.0.0.1:{}", davit_dev::free_port().unwrap()));
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let operator = stage.operator(&["--plugins=none", "--metrics-secure=false", "--metrics-bind-address", &address]);
    stage
        .reach(
            &stage.apply(fixtures::order("order", "sign", "")).await,
            json!({"data": {"signed": "0 by rogue edition A"}}),
        )
        .await;

    let (client, token) = (http_client().build().unwrap(), stage.service_account("debugger").await);
    let get = async |path: &str| {
        let reply = client.get(format!("http://{address}{path}")).bearer_auth(&token).send().await.unwrap();
        let (status, text) = (reply.status().as_u16(), reply.text().await.unwrap());
        if status == 200 { Ok(text) } else { Err(status.to_string()) }
    };
    assert_eq!([get("/traces").await, get("/traces/1").await], [Err("403".into()), Err("403".into())]);
    stage.allow("debugger", json!([{"nonResourceURLs": ["/traces"], "verbs": ["get"]}])).await;
    let call = eventually(async || {
        serde_json::from_str::<Value>(get("/traces").await?.lines().next().unwrap_or_default())
            .map_err(|error| error.to_string())
    })
    .await;
    assert_eq!(call["effects"], json!(["patch ConfigMap default/order"]));
    let trace = get(&format!("/traces/{}", call["id"])).await.unwrap();
    assert_eq!(get("/traces/999").await, Err("404".into()));
    drop(operator);

    for (trace, edition, code, printed) in [
        (trace.clone(), 'A', 0, "same\n"),
        (trace.replace('\n', "\r\n"), 'B', 1, "/data/signed: \"0 by rogue edition A\" -> \"0 by rogue edition B\""),
        (trace.replace("\"format\": 1", "\"format\": 2"), 'A', 1, "it has format 2, and this version reads format 1"),
        (trace[..100].into(), 'A', 1, "it is not a trace"),
    ] {
        let files = [stage.file("trace.json", trace), stage.file("build.wasm", fixtures::rogue(edition))];
        let output = Command::new(DAVIT).args(["plugin", "replay"]).args(files).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && text.contains(printed), "{text}");
    }
}
