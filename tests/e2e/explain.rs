//! Tests of `davit explain`, `davit status` and the data that `davit ui` serves.

use std::time::Duration;

use davit_dev::{fleet, free_port};
use davit_sim::{BmcConfig, PowerState, Scheme};
use davit_tests::{Stage, copy_plugin, eventually, fixtures, objects::*, policies::*};
use serde_json::{Value, json};

use crate::{DAVIT, request, running};

const PASSWORD: &str = "wrong-Horse-battery";

/// Waits until the command prints all of `texts`, and asserts that it prints no password or escape sequence.
async fn shows(stage: &Stage, command: &str, texts: &[&str]) -> String {
    let printed = eventually(async || {
        let printed = stage.davit(&Vec::from_iter(command.split(' '))).await?;
        if texts.iter().all(|text| printed.contains(text)) {
            Ok(printed)
        } else {
            Err(format!("{command} lacks {texts:?}:\n{printed}"))
        }
    });
    let printed = printed.await;
    assert!(!printed.contains("Horse") && !printed.contains('\x1b'), "{printed}");
    printed
}

#[tokio::test(flavor = "multi_thread")]
async fn one_command_shows_each_cause_and_none_shows_a_secret() {
    let (stage, _operator, _boot) = running(&[]).await;
    let (_simulated, server) = stage.available(BmcConfig::default()).await;
    let database = stage.apply(claim("database", naming(&server))).await;
    stage.reach_reason(&database, "Bound: ").await;
    let history = shows(
        &stage,
        "explain srv/bmc-system-0 --details",
        &["Reserved, On, claimed by default/database", "/ResetType = \"On\"", "and polls http://"],
    )
    .await;
    assert!(
        history.contains("server-claim 0.1.0 (sha256:")
            && history.contains("woken by a change to")
            && !history.contains("undoing"),
        "{history}"
    );

    let plain = shows(&stage, "explain srv/bmc-system-0", &["Bound to default/database\n", "Powered on to run"]).await;
    assert!(!plain.contains("/spec/") && !plain.contains("sha256"), "{plain}");

    let locked = stage.simulate(BmcConfig { index: 1, ..BmcConfig::default() }, Scheme::Http).await;
    stage.apply(fleet::secret("foo", PASSWORD).with(json!({"metadata": {"name": "wrong"}}))).await;
    stage.apply(fleet::bmc("locked", &locked).with(json!({"spec": {"bmcSecretRef": {"name": "wrong"}}}))).await;
    shows(&stage, "explain bmc/locked", &["Not ready (Unauthorized)"]).await;
    stage.apply(bmc("absent", free_port().unwrap())).await;
    shows(&stage, "explain bmcs absent", &["Not ready (Unreachable)", "refused"]).await;
    stage.apply(claim("picky", json!({"serverSelector": {"matchLabels": {"rack": "none"}}}))).await;
    shows(&stage, "explain scl/picky -n default", &["Unbound", "Not ready (No"]).await;

    let asking = stage.apply(maintenance("asking", &server, json!({"policy": "OwnerApproval"}))).await;
    shows(&stage, "explain servermaintenance/asking", &["ApprovalNeeded", APPROVAL]).await;
    stage.delete(&asking).await;
    let rule = json!({"redfish": {}, "deny": {}, "message": "not \u{1b}[2J today"});
    stage.reach_reason(&stage.apply(guard(rule)).await, "Valid").await;
    stage.patch(&database, json!({"spec": {"power": "Off"}})).await;
    shows(
        &stage,
        "explain server/bmc-system-0 --details",
        &["(GracefulShutdown)", "failed: held by rule rule of Policy guard"],
    )
    .await;

    let causes = [
        "Servers: 1 Reserved",
        "BMC locked",
        "BMC absent",
        "ServerClaim default/picky",
        "guard holds 1 object",
        "Bundled plugins that run without a fault: ",
    ];
    shows(&stage, "status", &causes).await;
    let (_ui, mut lines) = stage.follow(&["ui"]);
    let url = lines.next().unwrap();
    for path in ["fleet", "explain?apiVersion=metal.ironcore.dev/v1alpha1&kind=BMCSecret&name=wrong"] {
        let (status, body) = request("GET", &format!("{url}{path}"), "").await.unwrap();
        assert!(status == 200 && !body.contains("Horse"), "{body}");
    }
    let (origin, _) = url.trim_end_matches('/').rsplit_once('/').unwrap();
    assert_eq!(request("GET", &format!("{origin}/fleet"), "").await.unwrap().0, 404);
    assert_eq!(request("POST", &format!("{url}fleet"), "").await.unwrap().0, 405);
}

#[tokio::test(flavor = "multi_thread")]
async fn o04_o05_a_machine_found_off_is_told_of_and_repeated_restarts_are_no_fight() {
    let (stage, _operator, _boot) = running(&["--server-resync-interval=200ms"]).await;
    let (simulated, server) = stage.available(BmcConfig::default()).await;
    stage.reach_reason(&stage.apply(claim("database", naming(&server))).await, "Bound: ").await;
    for _ in 0..3 {
        stage.patch(&server, annotation(OPERATION, "ForceRestart")).await;
        let is_done =
            |it: &Value| it["metadata"]["annotations"][OPERATION].is_null() && !it.to_string().contains("ResetSent");
        stage.until(&server, "no operation", is_done).await;
    }
    let restarted = "Reset with ForceRestart, as an annotation asked (3 times)";
    let history = shows(&stage, "explain srv/bmc-system-0", &[restarted]).await;
    assert!(!history.contains("undoing") && !history.contains('!'), "{history}");

    simulated.with(|service| service.set_power(0, PowerState::Off));
    shows(&stage, "explain srv/bmc-system-0", &["! Found off, although it is meant to be on\n"]).await;
    stage.reach_count(&EVENT, 1, |event| event["reason"] == "FoundOff" && event["type"] == "Warning").await;
}

#[tokio::test]
async fn a_crash_and_a_fight_are_named_and_a_call_can_be_saved() {
    let stage = Stage::new(DAVIT).await;
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let _operator = stage.operator(&["--plugins=none"]);
    let order = stage.apply(fixtures::order("tug", "sign", "")).await;
    for _ in 0..3 {
        stage.reach(&order, json!({"data": {"signed": "0 by rogue edition A"}})).await;
        stage.patch(&order, json!({"data": {"signed": "by hand"}})).await;
    }
    shows(
        &stage,
        "explain cm/tug",
        &["undoing each other at /data/signed: rogue sets", "a writer outside the operator"],
    )
    .await;
    let explained: Value = serde_json::from_str(&shows(&stage, "explain cm/tug -o json", &[]).await).unwrap();
    let trace =
        stage.davit(&["explain", "cm/tug", "--trace", &explained["passes"][0]["id"].to_string()]).await.unwrap();
    let files = [stage.file("trace.json", trace), stage.file("rogue.wasm", fixtures::rogue('A'))];
    assert!(stage.davit(&["plugin", "replay", &files[0], &files[1]]).await.unwrap().ends_with("same\n"));

    stage.apply(fixtures::order("boom", "panic", "")).await;
    let cause = "it crashed: on purpose (at tests/fixtures/rogue/src/lib.rs:";
    shows(&stage, "explain configmap/boom", &[cause, "rogue tries again in"]).await;
    shows(&stage, "status", &["Crashing", cause]).await;
    for (object, complaint) in
        [("cm/nobody", "does not exist"), ("nothing/a", "has no kind \"nothing\""), ("cm", "as KIND/NAME")]
    {
        assert!(stage.davit(&["explain", object]).await.unwrap_err().contains(complaint));
    }
}

#[tokio::test]
async fn a_caller_gets_only_what_rbac_allows() {
    let stage = Stage::new(DAVIT).await;
    let _operator = stage.operator(&["--plugins=server-claim"]);
    stage.reach(&stage.apply(claim("private", json!({}))).await, json!({"status": {"phase": "Unbound"}})).await;
    let kubeconfig = stage.kubeconfig_of("guest").await;
    let run = async |command: &str| {
        stage
            .davit(&[command.split(' ').collect(), vec!["--context=davit-dev", "--kubeconfig", &kubeconfig]].concat())
            .await
    };
    let bind = async |role: &str| {
        let rules = stage
            .get(&davit_contract::Kind::new("rbac.authorization.k8s.io/v1", "ClusterRole").named(role))
            .await["rules"]
            .take();
        stage.allow("guest", rules).await;
    };
    for command in ["status", "ui", "explain scl/private", "explain scl/private --trace=1"] {
        let refusal = run(command).await.unwrap_err();
        assert!(
            refusal.starts_with("error: ") && refusal.contains("forbidden") && refusal.lines().count() == 1,
            "{refusal}"
        );
    }
    bind("davit-viewer").await;
    eventually(async || run("status").await).await;
    assert!(run("explain scl/private").await.unwrap_err().contains("cannot create resource \"inquiries\""));
    bind("davit-explainer").await;
    assert!(eventually(async || run("explain scl/private --trace=1").await).await.contains("\"steps\""));
}

#[tokio::test(flavor = "multi_thread")]
async fn status_follows_changes_as_json_and_shells_get_completions() {
    let stage = Stage::new(DAVIT).await;
    let (_status, lines) = stage.follow(&["status", "-w", "-o", "json"]);
    let mut counts = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap()["servers"].take());
    assert_eq!(counts.next(), Some(json!({})));
    stage.apply(ignored_server("a")).await;
    let seen = tokio::task::spawn_blocking(move || counts.any(|servers| servers == json!({"Available": 1})));
    assert!(tokio::time::timeout(Duration::from_secs(90), seen).await.unwrap().unwrap());
    assert!(stage.davit(&["completion", "bash"]).await.unwrap().contains("--probe-os-image"));
}
