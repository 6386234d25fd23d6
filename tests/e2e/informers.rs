//! Tests of informers and version reporting against a real API server.

use davit_tests::{Operator, Stage, copy_plugin, eventually, fixtures, objects::*, volumes::*};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{DAVIT, http_client, request};

async fn with_witness(flags: &[&str]) -> (Stage, Operator) {
    let stage = Stage::bare(DAVIT).await;
    stage.apply(volume("early", json!({"round": "1"}))).await;
    copy_plugin(&stage.plugin_dir(), "witness", fixtures::built("witness"));
    let operator = stage.operator(&[&["--plugins=none"], flags].concat());
    operator.runs("witness", 1).await;
    (stage, operator)
}

async fn hears(operator: &Operator, line: &str) {
    operator.logs(1, json!({"plugin": "witness", "message": line})).await;
}

#[tokio::test]
async fn two_informers_share_a_watch_and_miss_nothing_in_a_swap_or_an_outage() {
    let (mut stage, mut operator) = with_witness(&[]).await;
    let (early, idle) = (VOLUME.named("early"), stage.apply(volume("idle", json!({"round": "1"}))).await);
    let both_hear = async |operator: &Operator, line: &str| {
        hears(operator, &format!("first {line}")).await;
        hears(operator, &format!("second {line}")).await;
    };
    copy_plugin(&stage.plugin_dir(), "witness", &fixtures::rebuilt(fixtures::built("witness")));
    stage.patch(&early, json!({"metadata": {"labels": {"round": "2"}, "finalizers": null}})).await;
    both_hear(&operator, "early update 1 to 2 listed=true").await;
    operator.runs("witness", 2).await;
    assert_eq!(operator.entries(json!({"message": "listed"})).len(), 1);

    // After the second restart, the API server has forgotten the resourceVersion that the watch would resume from.
    operator.process.signal(Signal::STOP).unwrap();
    for is_first in [true, false] {
        stage.plane().stop_api_server();
        stage.plane().start_api_server().await.unwrap();
        if is_first {
            stage.delete(&early).await;
        }
    }
    operator.process.signal(Signal::CONT).unwrap();
    both_hear(&operator, "early delete 2 stale=true listed=false").await;
    stage.patch(&idle, json!({"metadata": {"labels": {"round": "2"}}})).await;
    both_hear(&operator, "idle update 1 to 2 listed=true").await;

    for (informer, name, events) in
        [("first", "early", 3), ("second", "early", 3), ("first", "idle", 2), ("second", "idle", 2)]
    {
        assert_eq!(operator.text().matches(&format!("\"{informer} {name} ")).count(), events, "{informer} {name}");
    }
}

#[tokio::test]
async fn a_version_is_a_metric_that_only_those_whom_rbac_allows_can_read() {
    let address = format!("127.0.0.1:{}", davit_dev::free_port().unwrap());
    let (stage, operator) = with_witness(&["--metrics-bind-address", &address]).await;
    stage.apply(volume("order", json!({"set-up-to": "100"}))).await;
    hears(&operator, r#"versions ["operand=100"]"#).await;

    let client = http_client().tls_danger_accept_invalid_certs(true).build().unwrap();
    let get = async |token: &str| {
        let reply = client.get(format!("https://{address}/metrics")).bearer_auth(token).send().await.unwrap();
        (reply.status().as_u16(), reply.text().await.unwrap())
    };
    let token = stage.service_account("scraper").await;
    assert_eq!([get("").await.0, get("forged").await.0, get(&token).await.0], [401, 401, 403]);
    assert!(request("GET", &format!("http://{address}/metrics"), "").await.is_err());
    stage.allow("scraper", json!([{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}])).await;
    let metrics =
        eventually(async || Some(get(&token).await).filter(|(status, _)| *status == 200).ok_or("forbidden".into()))
            .await
            .1;
    assert!(
        metrics.contains("davit_operand_version{plugin=\"witness\",operand=\"operand\",version=\"100\"} 1"),
        "{metrics}"
    );
    assert!(
        metrics.contains("controller_runtime_reconcile_total{controller=\"persistentvolume\",name=\"persistentvolume\",plugin=\"witness\",result=\"success\"}"),
        "{metrics}"
    );
    assert!(!operator.text().contains(&token));
}

#[tokio::test]
async fn the_version_mapping_is_read_afresh_and_a_refusal_makes_a_warning() {
    let (stage, operator) = with_witness(&[]).await;
    let ask = async |name: &str, image: &str| stage.apply(volume(name, json!({"map": image}))).await;
    ask("a", "img-0").await;
    hears(&operator, r#"img-0 is """#).await;
    stage.apply(mapping(json!({"4.1.0": "img-a"}))).await;
    for (name, image, version) in [("b", "img-a", "4.1.0"), ("c", "img-b", "")] {
        ask(name, image).await;
        hears(&operator, &format!("{image} is {version:?}")).await;
    }
    assert_eq!(stage.list(&EVENT).await.into_iter().find(|event| event["reason"] == "VersionMappingFailure"), None);

    let kubeconfig = stage.kubeconfig_of("limited").await;
    let all_of = |group, resources: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": ["*"]});
    stage.allow("limited", json!([all_of("*", &["*"])])).await;
    let limited = stage.operator(&["--plugins=none", "--kubeconfig", &kubeconfig]);
    hears(&limited, r#"img-a is "4.1.0""#).await;
    stage.allow("limited", json!([all_of("", &["persistentvolumes", "events"]), all_of("davit.dev", &["*"])])).await;
    let mut names = (0..).map(|number| format!("later-{number}"));
    eventually(async || {
        ask(&names.next().unwrap(), "img-a").await;
        limited.entries(json!({"message": r#"img-a is """#})).pop().ok_or("it still reads the mapping".into())
    })
    .await;
    let warning = json!({"reason": "VersionMappingFailure", "type": "Warning"});
    eventually(async || {
        stage.list(&EVENT).await.into_iter().find(|event| has(event, &warning)).ok_or("no Event".into())
    })
    .await;
}

#[tokio::test]
async fn the_example_says_who_uses_a_volume() {
    let stage = Stage::bare(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "volume-usage", fixtures::built("volume-usage"));
    let _operator = stage.operator(&["--plugins=none"]);
    let [volume, _claim, pod, _node] = stage.apply_all(one_volume_in_use()).await.try_into().unwrap();
    stage.reach(&volume, annotation(USED_BY, r#"{"nodes":["node"],"pods":["default/pod"]}"#)).await;
    stage.set_status(&pod, json!({"phase": "Succeeded"})).await;
    stage.reach(&volume, annotation(USED_BY, Value::Null)).await;
}
