//! Tests that one bad object, a restored or throttling API server, or a stalled log harms nothing else.

use std::{
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::Request,
    http::{self, StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
};
use davit_contract::{Controller, Keys, Kind, ObjectRef, Trigger, Watch};
use davit_dev::{Process, davit_crds, free_port};
use davit_sim::{BmcConfig, PowerState, Scheme};
use davit_tests::{
    Stage, commands_to, copy_plugin, eventually, fixtures,
    link::Link,
    objects::*,
    policies::*,
    relay::{Relay, Stop},
};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, net::TcpStream, sync::Mutex, time::timeout};

use crate::{DAVIT, forward, grants::to_bmc, reach_metric, request, serve};

const CLAIMS: &str = "/apis/metal.ironcore.dev/v1alpha1/namespaces/default/serverclaims";
const WIDGETS: &str = "/apis/a.example/v1/widgets";
const WIDGET: Kind = Kind::new("a.example/v1", "Widget");

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!({}), |inner, _| json!({"f:a": inner}))
}

/// Sends a request without parsing the reply, which may be nested too deeply for the test's client.
async fn send(stage: &Stage, method: &str, path: &str, body: Value) -> Result<String, String> {
    let format = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
    let request = http::Request::builder().method(method).uri(path).header(CONTENT_TYPE, format).body(body);
    stage.api.0.request_text(request.unwrap()).await.map_err(|error| error.to_string())
}

async fn is_reconciled(stage: &Stage, claim: &ObjectRef) {
    stage.until(claim, "a condition", |claim| claim["status"]["conditions"].is_array()).await;
}

#[tokio::test]
async fn h01_deep_managed_fields_stop_no_claim_not_even_their_own() {
    let stage = Stage::own(DAVIT).await;
    let mut operator = stage.operator(&[]);
    is_reconciled(&stage, &stage.apply(claim("before", json!({}))).await).await;
    let fields =
        json!({"manager": "m", "operation": "Apply", "apiVersion": CLAIM.api_version, "fieldsType": "FieldsV1"});
    let deep = json!({"metadata": {"managedFields": [fields.with(json!({"fieldsV1": nested(130)}))]}});
    let stored = send(&stage, "POST", CLAIMS, claim("deep", json!({})).with(deep)).await.unwrap();
    assert_eq!(stored.matches("f:a").count(), 130);
    is_reconciled(&stage, &stage.apply(claim("after", json!({}))).await).await;

    operator.process.terminate().await.unwrap();
    let _operator = stage.operator(&[]);
    is_reconciled(&stage, &stage.apply(claim("restarted", json!({}))).await).await;
    let path = format!("{CLAIMS}/deep");
    let read = async || send(&stage, "GET", &path, Value::Null).await;
    eventually(async || read().await?.contains("\"conditions\"").then_some(()).ok_or("it has no status".into())).await;
    send(&stage, "DELETE", &path, Value::Null).await.unwrap();
    eventually(async || read().await.err().filter(|it| it.contains("not found")).ok_or("it is there".into())).await;
}

#[tokio::test]
async fn h01_an_object_that_cannot_be_parsed_is_named_and_counted_until_it_is_mended() {
    let mut stage = Stage::own(DAVIT).await;
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.a.example"},
        "spec": {
            "group": "a.example",
            "scope": "Cluster",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    stage.install(&[definition]).await;
    send(&stage, "POST", WIDGETS, object(&WIDGET.named("listed"), nested(200))).await.unwrap();
    let watching = json!({"objects": [{"kind": WIDGET, "verbs": ["read"]}], "watches": [{"kind": WIDGET}]});
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::amended_rogue(watching));
    let metrics = format!("127.0.0.1:{}", free_port().unwrap());
    let operator = stage.operator(&["--plugins=none", "--metrics-secure=false", "--metrics-bind-address", &metrics]);
    operator.runs("rogue", 1).await;
    send(&stage, "POST", WIDGETS, object(&WIDGET.named("watched"), nested(200))).await.unwrap();
    stage.apply(object(&WIDGET.named("plain"), json!({"size": 1}))).await;

    let count = |count| format!(r#"davit_unreadable_objects{{group="a.example",kind="Widget"}} {count}.0"#);
    reach_metric(&metrics, &count(2)).await;
    for name in ["listed", "watched"] {
        operator.logs(1, json!({"message": "object set aside", "object": format!("Widget {name}")})).await;
    }
    for (order, call, name, answer) in [
        ("cached", "cache-get", "watched", "Unreadable: Widget watched cannot be read"),
        ("live", "get", "listed", "Unreadable: Widget listed cannot be read"),
        ("other", "get", "plain", "ok {"),
    ] {
        stage.apply(fixtures::raw_order(order, json!({"do": call, "target": WIDGET.named(name)}))).await;
        let line = operator.logs(1, json!({"plugin": "rogue", "object": format!("ConfigMap default/{order}")})).await;
        assert!(line["message"].as_str().unwrap().starts_with(&format!("{order}: {answer}")), "{line}");
    }
    send(&stage, "PATCH", &format!("{WIDGETS}/listed"), json!({"spec": null})).await.unwrap();
    reach_metric(&metrics, &count(1)).await;
    send(&stage, "DELETE", &format!("{WIDGETS}/watched"), Value::Null).await.unwrap();
    reach_metric(&metrics, &count(0)).await;
}

#[tokio::test]
async fn h02_a_policy_that_cannot_be_read_opens_nothing_and_blocks_no_other() {
    let stage = Stage::own(DAVIT).await;
    let mut later_crd = davit_crds().into_iter().find(|crd| crd["spec"]["names"]["kind"] == "Policy").unwrap();
    let modes = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/mode/enum";
    later_crd.pointer_mut(modes).unwrap().as_array_mut().unwrap().push(json!("Later"));
    stage.replace_crds(&[later_crd]).await;
    let named = |name, when| denying_redfish(when).with(json!({"metadata": {"name": name}}));
    let time = "9999-12-31T23:59:59Z";
    let condition = json!({"type": "A", "status": "True", "reason": "B", "message": "", "lastTransitionTime": time});
    let odd = stage.apply(named("odd", "false").with(json!({"status": {"conditions": [condition]}}))).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::mighty_rogue());
    let mut operator = stage.operator(&["--plugins=none"]);
    let guard = stage.apply(named("guard", "true")).await;
    stage.reach_reason(&guard, "Valid").await;
    stage.reach_reason(&odd, "Valid").await;

    eventually(async || stage.try_patch(&guard, json!({"spec": {"mode": "Later"}})).await).await;
    stage.reach_reason(&guard, "Unreadable: ").await;
    operator.logs(1, json!({"message": "object set aside", "object": "Policy guard"})).await;
    operator.process.terminate().await.unwrap();
    let _operator = stage.operator(&["--plugins=none"]);
    let machine = stage.simulate(BmcConfig { power: Some(PowerState::On), ..BmcConfig::default() }, Scheme::Http).await;
    stage.apply(fixtures::order("order", "power-off", &machine.url())).await;
    stage.reach(&guard, json!({"status": {"held": 1}})).await;
    assert_eq!(commands_to(&machine).len(), 0);
}

#[tokio::test]
async fn h03_the_caches_notice_a_restore_of_etcd() {
    let mut stage = Stage::own(DAVIT).await;
    let operator = stage.operator(&[]);
    is_reconciled(&stage, &stage.apply(claim("before", json!({}))).await).await;
    let mut save = stage.plane().etcdctl(&["snapshot", "save", "snapshot"], Stdio::null()).unwrap();
    assert!(save.exited().await.unwrap().success());
    let filler =
        |number| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": number}});
    stage.apply_all((0..1000).map(|number| filler(format!("filler-{number}")))).await;
    is_reconciled(&stage, &stage.apply(claim("lost", json!({}))).await).await;

    stage.plane().restore("snapshot").await.unwrap();
    let after = claim("after", json!({}));
    eventually(async || stage.try_apply(&after).await).await;
    is_reconciled(&stage, &target_of(&after)).await;
    let message = "the resourceVersion has gone backwards, as after a restore of etcd";
    operator.logs(1, json!({"message": message, "kind": CLAIM.to_string()})).await;
}

#[tokio::test]
async fn h05_a_log_that_nobody_reads_stops_nothing() {
    let stage = Stage::new(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let (metrics, (_unread, log)) = (format!("127.0.0.1:{}", free_port().unwrap()), std::io::pipe().unwrap());
    let operator = Process::spawn(DAVIT, |davit| {
        davit.args(["run", "--plugins=none", "--zap-log-level=debug", "--health-probe-bind-address=0"]);
        davit.args(["--metrics-secure=false", "--metrics-bind-address", &metrics, "--kubeconfig", &stage.kubeconfig()]);
        davit.arg("--plugin-dir").arg(stage.plugin_dir()).env("ENABLE_WEBHOOKS", "false").stderr(log)
    });
    let mut operator = operator.unwrap();
    assert_eq!(fixtures::edition(&stage, 0).await, 'A');
    // Each malformed request makes a debug line.
    let flood = async || {
        for _ in 0..2000 {
            let mut stream = TcpStream::connect(&metrics).await.unwrap();
            stream.write_all(b"?\r\n\r\n").await.unwrap();
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.ok();
        }
        request("GET", &format!("http://{metrics}/metrics"), "").await
    };
    eventually(async || {
        let (_, page) = timeout(Duration::from_secs(60), flood()).await.expect("the operator has stopped answering")?;
        let dropped =
            page.lines().find_map(|line| line.strip_prefix(r#"davit_log_lines_dropped_total{stream="log"} "#));
        dropped.filter(|count| *count != "0").map(drop).ok_or("no line has been dropped".into())
    })
    .await;
    assert_eq!(fixtures::edition(&stage, 1).await, 'A');
    assert!(operator.terminate().await.unwrap().success());
}

#[tokio::test]
async fn h07_a_throttled_operator_waits_as_long_as_it_is_told() {
    const WAIT: Duration = Duration::from_secs(5);
    /// Whether the proxy is to throttle, since when it has, and how many requests it has turned away.
    #[derive(Default)]
    struct Throttling(bool, Option<Instant>, usize);

    let stage = Stage::new(DAVIT).await;
    let throttling = Arc::<Mutex<Throttling>>::default();
    let (client, shared) = (stage.api.0.clone(), throttling.clone());
    let (proxy, _server) = serve(axum::Router::new().fallback(async move |request: Request| {
        if let Throttling(true, since, count) = &mut *shared.lock().await
            && since.get_or_insert_with(Instant::now).elapsed() < WAIT
        {
            *count += 1;
            let header = [("retry-after", WAIT.as_secs().to_string())];
            return (StatusCode::TOO_MANY_REQUESTS, header, "Too many requests, please try again later.")
                .into_response();
        }
        forward(&client, request).await
    }))
    .await;
    let _operator = stage.operator(&["--kubeconfig", &stage.kubeconfig_via(proxy)]);
    is_reconciled(&stage, &stage.apply(claim("before", json!({}))).await).await;

    throttling.lock().await.0 = true;
    stage.apply_all((0..50).map(|number| claim(&format!("claim-{number}"), json!({})))).await;
    stage.reach_count(&CLAIM, 51, |claim| claim["status"]["conditions"].is_array()).await;
    let turned_away = throttling.lock().await.2;
    assert!((1..=60).contains(&turned_away), "{turned_away} requests were turned away");
}

#[tokio::test]
async fn h02_a_claim_that_does_not_fit_a_plugins_type_is_set_aside_and_fails_no_search() {
    let (stage, metrics) = (Stage::own(DAVIT).await, format!("127.0.0.1:{}", free_port().unwrap()));
    let time = "9999-12-31T23:59:59Z";
    let condition = json!({"type": "A", "status": "True", "reason": "B", "message": "", "lastTransitionTime": time});
    let odd = |number| claim(&format!("odd-{number}"), json!({})).with(json!({"status": {"conditions": [condition]}}));
    let odd = stage.apply_all((0..20).map(odd)).await;
    let operator = stage.operator(&["--metrics-secure=false", "--metrics-bind-address", &metrics]);
    let waiting = stage.apply(claim("waiting", json!({}))).await;
    stage.reach_reason(&waiting, "NoMatchingServer").await;

    // The Server's arrival makes the plugin search all the claims that wait.
    let server = stage.apply(ignored_server("free")).await;
    stage.reach(&server, json!({"spec": {"serverClaimRef": {"name": "waiting"}}})).await;
    let failed = json!({"message": "reconcile failed", "plugin": "server-claim", "object": server.to_string()});
    let is_about_the_time = |entry: &Value| entry["error"].as_str().unwrap().contains("timestamp");
    assert_eq!(operator.entries(failed).into_iter().find(is_about_the_time), None);
    // Whichever plugin reads the object first is named in the log.
    operator.logs(1, json!({"message": "object set aside", "object": odd[0].to_string()})).await;
    let count =
        |count| format!(r#"davit_unreadable_objects{{group="metal.ironcore.dev",kind="ServerClaim"}} {count}.0"#);
    reach_metric(&metrics, &count(20)).await;
    stage.delete(&odd[0]).await;
    reach_metric(&metrics, &count(19)).await;
}

#[tokio::test]
async fn h12_an_object_that_a_live_read_finds_gone_leaves_the_cache_at_once() {
    let stage = Stage::new(DAVIT).await;
    let (link, machine) =
        (Link::open(stage.api.0.clone()).await, stage.simulate(BmcConfig::default(), Scheme::Http).await);
    let (relay, doomed) = (Relay::to(&machine).await, stage.apply(fixtures::order("doomed", "remember", "")).await);
    relay.stop(Stop::BeforeRequest(&["Systems"]));
    let pause = to_bmc("read", &format!("http://{}", relay.address), "/redfish/v1/Systems/1");
    let requests = json!([pause, {"do": "get", "target": doomed}, {"do": "cache-get", "target": doomed}]);
    let order = stage.apply(fixtures::raw_order("order", requests)).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::mighty_rogue());
    let operator = stage.operator(&["--plugins=none", "--kubeconfig", &stage.kubeconfig_via(link.address)]);
    relay.caught().await;
    link.set_stalled(true);
    stage.delete(&doomed).await;
    relay.resume();
    assert_eq!(
        operator.logs(1, json!({"plugin": "rogue", "object": order.to_string()})).await["message"],
        "order: ok "
    );
}

#[tokio::test]
async fn h13_an_optional_watch_that_fails_is_not_empty_and_finds_its_scope_later() {
    let stage = Stage::new(DAVIT).await;
    let rule = |group| json!({"apiGroups": [group], "resources": ["*"], "verbs": ["*"]});
    let kubeconfig = stage.kubeconfig_of("partial").await;
    stage.allow("partial", json!([rule(""), rule("davit.dev")])).await;
    let amendment = json!({
        "objects": [{"kind": CLAIM, "verbs": ["read"]}],
        "watches": [Watch::new(CLAIM).optional()],
        "controllers": [Controller::new(CLAIM).trigger(Trigger::new(CONFIG_MAP, Keys::Owner))],
    });
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::amended_rogue(amendment));
    let operator = stage.operator(&["--plugins=none", "--zap-log-level=debug", "--kubeconfig", &kubeconfig]);
    let count = async |name: &str, more: Value| {
        let order = fixtures::raw_order(name, json!({"do": "count", "query": {"kind": CLAIM}})).with(more);
        let logged = json!({"plugin": "rogue", "object": stage.apply(order).await.to_string(), "level": "INFO"});
        operator.logs(1, logged).await["message"].as_str().unwrap().to_owned()
    };
    let answer = count("before", json!({})).await;
    assert!(answer.starts_with("before: NotListed: ") && answer.contains("forbidden"), "{answer}");

    stage.allow("partial", json!([rule(""), rule("davit.dev"), rule("metal.ironcore.dev")])).await;
    operator.logs(1, json!({"message": "listed", "kind": CLAIM.to_string()})).await;
    let owner = json!({"apiVersion": CLAIM.api_version, "kind": CLAIM.kind, "name": "owner", "uid": "1"});
    assert_eq!(count("after", json!({"metadata": {"ownerReferences": [owner]}})).await, "after: ok 0");
    operator.logs(1, json!({"message": "reconciled", "object": "ServerClaim default/owner"})).await;
}
