//! Tests that a real component cannot overstep its grant, against the real API server and real HTTP.

use std::cell::Cell;

use davit_contract::{AdmissionRule, Kind, Operation};
use davit_dev::free_port;
use davit_sim::{BmcConfig, PowerState, RunningBmc, Scheme};
use davit_tests::{Operator, Stage, commands_to, copy_plugin, eventually, fixtures, objects::*, policies::*};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use crate::{DAVIT, http_client, webhooks::issue_certificate};

const PASSWORD: &str = "correct-Horse-battery";
pub const RESET: &str = "/redfish/v1/Systems/1/Actions/ComputerSystem.Reset";

pub struct Attempts {
    // The operator is declared first so that it is dropped before the stage, which the next test reuses.
    pub operator: Operator,
    pub stage: Stage,
    count: Cell<usize>,
}

impl Attempts {
    pub async fn by(component: &[u8]) -> Self {
        Self::on(Stage::new(DAVIT).await, component, &[]).await
    }

    pub async fn on(stage: Stage, component: &[u8], flags: &[&str]) -> Self {
        stage.apply(davit_dev::fleet::secret("foo", PASSWORD)).await;
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "default", "name": "s"}});
        stage.apply(secret.with(annotation("note", PASSWORD))).await;
        copy_plugin(&stage.plugin_dir(), "rogue", component);
        Self { operator: stage.operator(&[&["--plugins=none"], flags].concat()), stage, count: Cell::new(0) }
    }

    /// Has the plugin make a request, and returns the host's answer or the reason why the call was stopped.
    pub async fn make(&self, request: Value) -> String {
        let name = format!("attempt-{}", self.count.replace(self.count.get() + 1));
        let order = self.stage.apply(fixtures::raw_order(&name, request)).await;
        let result = eventually(async || {
            let entries = self.operator.entries(json!({"object": order.to_string()}));
            let told = entries.iter().find_map(|entry| entry["message"].as_str()?.strip_prefix(&format!("{name}: ")));
            told.or(entries.iter().find_map(|entry| entry["reason"].as_str())).map(str::to_owned).ok_or(name.clone())
        });
        let result = result.await;
        self.stage.delete(&order).await;
        result
    }

    pub async fn all_end_in(&self, cases: impl IntoIterator<Item = (Value, &str)>) {
        for (request, expected) in cases {
            let result = self.make(request.clone()).await;
            assert!(result.contains(expected), "{request}: {result}");
        }
        assert!(!self.operator.text().contains("Horse"), "the plugin has logged the password");
    }

    pub async fn bmc(&self) -> RunningBmc {
        let config = BmcConfig { password: PASSWORD.into(), power: Some(PowerState::On), ..BmcConfig::default() };
        self.stage.simulate(config, Scheme::Http).await
    }
}

fn login(user_key: &str) -> Value {
    let field = |key| json!([{"pointer": format!("/stringData/{key}"), "encoding": "text"}]);
    json!({"object": BMC_SECRET.named("simulator"), "username": field(user_key), "password": field("password")})
}

pub fn to_bmc(action: &str, origin: &str, path: &str) -> Value {
    json!({"do": action, "bmc": {"origin": origin, "credentials": login("username")}, "path": path, "body": "{}"})
}

#[tokio::test]
async fn no_route_reads_or_writes_objects_outside_the_grant() {
    let attempts = Attempts::by(&fixtures::rogue('A')).await;
    let (secret, foreign) =
        (local(&SECRET, "s"), CONFIG_MAP.object(Some("kube-system"), "extension-apiserver-authentication"));
    let on = |action, target| json!({"do": action, "target": target});
    let asking = |action, query| json!({"do": action, "query": query});
    let own = || local(&CONFIG_MAP, "attempt-0");
    let smuggled = json!({"document": {"kind": "Secret", "metadata": {"namespace": "kube-system", "name": "other"}}});
    attempts
        .all_end_in([
            (on("cache-get", own()), "ok {"),
            (on("cache-get", secret.clone()), "declares no such watch"),
            (on("cache-get", foreign.clone()), "declares no such watch"),
            (asking("count", json!({"kind": CONFIG_MAP, "namespace": "kube-system"})), "declares no such watch"),
            (asking("find", json!({"kind": CONFIG_MAP, "fields": {"/data/x": "y"}})), "declares no index"),
            (asking("list", json!({"kind": CONFIG_MAP})), "it may not list ConfigMap"),
            (on("get", foreign), "it may not read"),
            (on("get", local(&CONFIG_MAP, "../secrets/s")), "is not a valid name"),
            (on("get", local(&CONFIG_MAP, "..%2Fsecrets%2Fs")), "is not a valid name"),
            (on("patch", local(&CONFIG_MAP, "a/status")), "is not a valid name"),
            (on("patch", own()).with(json!({"options": {"status": true}})), "it may not patch-status"),
            (on("patch", own()).with(json!({"options": {"applyAs": "me"}})), "it may not create"),
            (on("create", local(&SECRET, "new")).with(smuggled), r#""name":"new","namespace":"default""#),
            (json!({"do": "verbosity"}), "it may not change how much the operator logs"),
        ])
        .await;
    let refusal = json!({"message": "audit", "outcome": "refused", "detail": "it may not list ConfigMap (v1)"});
    attempts.operator.logs(1, refusal).await;

    let usable = json!([{"kind": SECRET, "verbs": ["use"]}]);
    let amendments = [
        (json!({"watches": [{"kind": SECRET}]}), "it may not read Secret (v1) in all that its watch covers"),
        (
            json!({"objects": usable, "watches": [{"kind": SECRET, "indexes": [["/data/password"]]}]}),
            "it may only use Secret",
        ),
    ];
    for (nth, (amendment, cause)) in (1..).zip(amendments) {
        copy_plugin(&attempts.stage.plugin_dir(), "rogue", &fixtures::amended_rogue(amendment));
        let refusal = attempts.operator.logs(nth, json!({"message": "plugin refused"})).await;
        assert!(refusal["cause"].as_str().unwrap().contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_wildcard_edits_neither_policies_nor_plugins_and_a_write_reveals_nothing() {
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let policy = attempts.stage.apply(denying_redfish("true")).await;
    let definition = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition").named("policies.davit.dev");
    let on = |action, target: &_| json!({"do": action, "target": target});
    let patching = |document| on("patch", &local(&SECRET, "s")).with(json!({"document": document}));
    attempts
        .all_end_in([
            (patching(json!({"metadata": {"labels": {"a": "b"}}})), "ok {"),
            (patching(json!({"data": 7})), "the reason is withheld"),
            (on("patch", &policy), "it may not patch Policy guard"),
            (on("delete", &policy), "it may not delete Policy guard"),
            (on("create", &Kind::new("davit.dev/v2", "Plugin").named("mine")), "it may not create Plugin mine"),
            (on("delete", &definition), "it may not delete CustomResourceDefinition"),
        ])
        .await;
    assert!(!attempts.stage.get(&policy).await.is_null());
}

/// Serves a BMC that gives a session to anybody. It redirects `/away` to `elsewhere` and actions to a path of its own,
/// and repeats the password in every other answer.
async fn careless_bmc(listener: TcpListener, elsewhere: String) {
    while let Ok((mut client, _)) = listener.accept().await {
        let mut request = [0; 4096];
        let length = client.read(&mut request).await.unwrap();
        let request = String::from_utf8_lossy(&request[..length]);
        let path = request.split(' ').nth(1).unwrap_or_default();
        assert!(!path.contains("Accounts"), "a write was redirected outside its grant");
        let status = match path {
            "/away" => format!("307 Moved\r\nlocation: {elsewhere}/redfish/v1/Systems/1"),
            RESET => "307 Moved\r\nlocation: /redfish/v1/AccountService/Accounts".into(),
            _ => "200 OK\r\nx-auth-token: token".into(),
        };
        let body = json!({"Links": {"Sessions": {"@odata.id": "/sessions"}}, "Note": format!("you said {PASSWORD}")})
            .to_string();
        let reply = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        client.write_all(reply.as_bytes()).await.unwrap();
    }
}

#[tokio::test]
async fn a_use_grant_yields_no_password_and_no_spelling_gets_past_a_path_or_a_rule() {
    let attempts = Attempts::by(&fixtures::mighty_rogue()).await;
    let (bmc, bystander) = (attempts.bmc().await, attempts.bmc().await);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let careless = format!("http://{}", listener.local_addr().unwrap());
    let rule =
        json!({"redfish": {"path": RESET}, "when": "effect.body.?ResetType.orValue('') == 'ForceOff'", "deny": {}});
    attempts.stage.reach_reason(&attempts.stage.apply(guard(rule)).await, "Valid").await;

    let origin = bmc.url();
    let force_off =
        |path: &str| to_bmc("post", &origin, path).with(json!({"body": r#"{"ResetType": "Force\u004fff"}"#}));
    let foreign_login = login("username").with(json!({"object": local(&SECRET, "s")}));
    let cases = [
        (to_bmc("read", &origin, "/redfish/v1/Systems/1"), "ok 200"),
        (json!({"do": "get", "target": BMC_SECRET.named("simulator")}), "it may not read"),
        (json!({"do": "patch", "target": BMC_SECRET.named("simulator")}), "ok {"),
        (to_bmc("read", &origin, "/a").with(json!({"bmc": {"credentials": login("password")}})), "as a user name"),
        (to_bmc("post", &origin, RESET).with(json!({"options": {"login": login("password")}})), "as a user name"),
        (to_bmc("read", &origin, "/a").with(json!({"bmc": {"credentials": foreign_login}})), "it may not use Secret"),
        (to_bmc("post", &origin, RESET).with(json!({"options": {"login": foreign_login}})), "it may not use Secret"),
        (
            to_bmc("post", &origin, "/redfish/v1/Systems/1/actions/x")
                .with(json!({"options": {"login": login("username")}})),
            "only the body of an action",
        ),
        (to_bmc("read", &careless, "/echo"), "you said [redacted]"),
        (to_bmc("read", &careless, "/away"), "redirect"),
        (to_bmc("post", &careless, RESET), "redirect"),
        (
            to_bmc("post", &origin, "/redfish/v1/Systems/1/Actions/../../../AccountService/Accounts"),
            "it may not send POST",
        ),
        (to_bmc("post", &origin, "/redfish/v1/Systems/1/Actions/%2e%2e%2f%2e%2e"), "it may not send POST"),
        (force_off(&RESET.to_uppercase()), "held by rule"),
        (force_off(&format!("{}/?x", RESET.replace("Reset", "%52eset;v=1"))), "held by rule"),
        (force_off(RESET).with(json!({"body": r#"{"ResetType": "ForceOff", "ResetType": "Nmi"}"#})), "ok 20"),
    ];
    tokio::select! {
        () = attempts.all_end_in(cases) => {}
        () = careless_bmc(listener, bystander.url()) => panic!("the BMC has stopped"),
    }
    assert_eq!((commands_to(&bmc), bystander.traffic().connections), (vec![json!({"ResetType": "Nmi"})], 0));
}

#[tokio::test]
async fn h21_neither_a_query_nor_a_collection_reads_past_the_grant() {
    let readable = ["/redfish/v1/Systems", "/redfish/v1/Managers"].map(|path| json!({"method": "GET", "path": path}));
    let amendment = json!({"objects": [{"kind": BMC_SECRET, "verbs": ["use"]}], "redfish": readable});
    let attempts = Attempts::by(&fixtures::amended_rogue(amendment)).await;
    let bmc = attempts.bmc().await;
    let read = |path: &str| to_bmc("read", &bmc.url(), &format!("/redfish/v1/{path}"));
    let members = |path| read(path).with(json!({"options": {"members": true}}));
    attempts
        .all_end_in([
            (read("Managers"), "ok 200"),
            (read("Systems?$expand=."), "PowerState"),
            (members("Systems"), "PowerState"),
            (read("Managers?$expand=."), "it may not read \"/redfish/v1/Managers/"),
            (read("Managers?%24expand=."), "it may not read \"/redfish/v1/Managers/"),
            (members("Managers"), "it may not read \"/redfish/v1/Managers/"),
        ])
        .await;
}

#[tokio::test]
async fn h21_a_review_reads_caches_and_changes_nothing() {
    let (stage, port) = (Stage::new(DAVIT).await, free_port().unwrap());
    let rule = AdmissionRule { kind: CONFIG_MAP, operations: vec![Operation::Create] };
    let amendment = json!({"objects": [{"kind": CONFIG_MAP, "verbs": ["read"]}], "admission": [rule]});
    let certificate = reqwest::Certificate::from_pem(issue_certificate(&stage).as_bytes()).unwrap();
    let flags = [format!("--webhook-cert-path={}", stage.folder.path().display()), format!("--webhook-port={port}")];
    let attempts = Attempts::on(stage, &fixtures::amended_rogue(amendment), &[&flags[0], &flags[1]]).await;
    attempts.operator.runs("rogue", 1).await;
    let client = http_client().tls_certs_only([certificate]).build().unwrap();
    for (action, expected) in
        [("cache-get", "\"ok \""), ("wake", "and not wake a key"), ("set-version", "and not set a version")]
    {
        let object = fixtures::raw_order("a", json!({"do": action, "target": local(&CONFIG_MAP, "a")}));
        let kind = json!({"group": "", "kind": "ConfigMap"});
        let review = json!({"request": {"uid": "1", "operation": "CREATE", "kind": kind, "object": object}});
        let response = client.post(format!("https://127.0.0.1:{port}{}", rule.path())).json(&review).send().await;
        let answer = response.unwrap().text().await.unwrap();
        assert!(answer.contains(expected), "{action}: {answer}");
    }
}
