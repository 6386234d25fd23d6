//! What the page shows of servers, rollouts, Policies and problems, and how it behaves while they change.

use davit_contract::Kind;
use davit_sim::{BmcConfig, RunningBmc};
use davit_tests::{
    Stage,
    firmware::{Flow, QUICK},
    objects::*,
    policies::guard,
};
use serde_json::{Value, json};

use super::browser::*;
use crate::DAVIT;

async fn add_machines(stage: &Stage, count: u32) -> Vec<RunningBmc> {
    let add = async |index| stage.add_machine(&format!("n{index}"), BmcConfig { index, ..BmcConfig::default() }).await;
    futures::future::join_all((0..count).map(add)).await
}

async fn add_tenant(stage: &Stage, name: &str, server: &str) {
    stage.reach_reason(&stage.apply(claim(name, naming(&SERVER.named(server)))).await, "Bound: ").await;
}

fn named(policy: Value, name: &str) -> Value {
    policy.with(json!({"metadata": {"name": name}}))
}

#[tokio::test(flavor = "multi_thread")]
async fn o11_o12_o13_a_server_has_its_facts_a_short_history_and_an_address() {
    let stage = Stage::new(DAVIT).await;
    let (_operator, _boot) = (stage.operator(&[]), stage.boot_controller());
    let _machines = add_machines(&stage, 2).await;
    add_tenant(&stage, "database", "n0-system-0").await;
    let status = stage.get(&SERVER.named("n0-system-0")).await["status"].take();
    let fact = |name: &str| status[name].as_str().unwrap();
    stage.patch(&SERVER.named("n1-system-0"), json!({"metadata": {"labels": {"row": "seven"}}})).await;
    let browser = Browser::open(&stage).await;
    for text in ["default/database", "claimed"] {
        browser.finds(text, &["n0-system-0"]).await;
    }
    for text in [&format!("{}-1", fact("serialNumber")), "row=seven"] {
        browser.finds(text, &["n1-system-0"]).await;
    }
    browser
        .finds(&format!("127.0.0.1 {} {}", fact("model"), fact("biosVersion")), &["n0-system-0", "n1-system-0"])
        .await;

    browser.finds("data", &["n0-system-0"]).await;
    browser.press(&["/", ENTER].concat()).await;
    for text in [fact("model"), fact("serialNumber"), fact("biosVersion"), "127.0.0.1", "default/database", "no fault"]
    {
        browser.shows("view-body", text).await;
    }
    browser.shows("timeline", "Powered on to run").await;
    let lines =
        browser.evaluate("[...document.querySelectorAll('#timeline li span:first-of-type')].map(it => it.innerText)");
    assert_eq!(
        lines.await.unwrap(),
        json!([
            "Powered on to run \"os:1\"",
            "Bound to default/database",
            "Told to shut down",
            "Discovered, and now Available",
            "Powered on with the discovery image",
            "Created"
        ])
    );
    let shown = browser.text("timeline").await;
    assert!(!shown.contains("/spec/") && !shown.contains("sha256"), "{shown}");
    browser.screenshot("server").await;
    browser.evaluate("document.querySelector('#timeline summary').click()").await.unwrap();
    browser.shows("timeline", "/ResetType = \"On\"").await;

    browser.click("default/database").await;
    browser.reach("location.hash", json!("#filter=data&view=ServerClaim/default/database")).await;
    browser.send("/refresh", Some(json!({}))).await.unwrap();
    browser.shows("timeline", "Server n0-system-0: powered on to run").await;
    browser.send("/back", Some(json!({}))).await.unwrap();
    browser.shows("view-heading", "Server n0-system-0").await;
    browser.send("/back", Some(json!({}))).await.unwrap();
    browser.reach("[document.querySelector('dialog').open, filter.value]", json!([false, "data"])).await;
    let without_slash = format!("{}#view=BMC/n1", browser.url.trim_end_matches('/'));
    browser.send("/url", Some(json!({"url": without_slash}))).await.unwrap();
    browser.shows("view", "Server n1-system-0").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn o06_o14_o15_rollouts_and_policies_name_their_machines() {
    let stage = Stage::new(DAVIT).await;
    let (_operator, _boot) = (stage.operator(&QUICK), stage.boot_controller());
    let machines = add_machines(&stage, 4).await;
    add_tenant(&stage, "database", "n0-system-0").await;
    machines[1].with(|service| service.set_flashes_fail(true));
    let when = "effect.after.metadata.name == 'n2-system-0' && has(effect.after.spec.serverMaintenanceRef)";
    let window = guard(json!({"name": "sunday", "objects": SERVER, "when": when, "deny": {}}));
    let audit = named(window.clone().with(json!({"spec": {"mode": "Audit"}})), "trial");
    for policy in stage.apply_all([window, audit]).await {
        stage.reach_reason(&policy, "Valid").await;
    }
    stage
        .apply(
            Flow::BiosVersion.set("bios", json!({"biosVersionTemplate": {"serverMaintenancePolicy": "OwnerApproval"}})),
        )
        .await;
    let browser = Browser::open(&stage).await;

    browser.click("BIOSVersionSet bios").await;
    for text in
        ["Failed (1)\n\nServer n1-system-0", "Done (1)\n\nServer n3-system-0", "In progress (2)", "for the owner of"]
    {
        browser.shows("view", text).await;
    }
    browser.screenshot("rollout").await;
    browser.click("Server n1-system-0").await;
    browser.shows("view", "Firmware and settings").await;
    browser.shows("timeline", "has failed").await;
    browser.screenshot("failed-flash").await;
    browser.finds("stuck", &["n1-system-0"]).await;
    browser.finds("waiting", &["n0-system-0", "n2-system-0"]).await;

    let status: Value = serde_json::from_str(&stage.davit(&["status", "-o", "json"]).await.unwrap()).unwrap();
    let mut problems = status["problems"].as_array().unwrap().iter();
    let held = problems.find(|it| it["cause"] == "Held by rule sunday of Policy guard").unwrap();
    assert_has(held, json!({"isWaiting": true, "objects": [{"object": {"kind": {"kind": "BIOSVersion"}}}]}));
    assert!(held["objects"][1].is_null() && !status["stuck"].to_string().contains("sunday"), "{status}");

    let invalid = json!({"objects": CONFIG_MAP, "when": "1 +", "deny": {}});
    stage.apply(named(guard(invalid), "typo")).await;
    for text in ["guard holds 1 object", "trial only audits, and would hold 1 object", "typo needs mending"] {
        browser.shows("panels", text).await;
    }
    browser.go("").await;
    browser.shows("legend", "2 waiting").await;
    browser.screenshot("policies").await;
    browser.go("#view=Policy/typo").await;
    browser.shows("view", "Rule rule, when, line 1").await;
    browser.go("#view=Policy/guard").await;
    browser.click("ServerMaintenance").await;
    browser.shows("view-body", "Held by rule sunday").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn o16_a_wrong_password_is_one_problem_in_which_everything_can_be_reached() {
    let stage = Stage::new(DAVIT).await;
    let (_operator, _boot) = (stage.operator(&["--server-resync-interval=500ms"]), stage.boot_controller());
    let _machines = add_machines(&stage, 14).await;
    add_tenant(&stage, "database", "n0-system-0").await;
    let browser = Browser::open(&stage).await;
    stage.patch(&target_of(&login()), json!({"data": {"password": "d3Jvbmc="}})).await;
    browser.shows("panels", "is refused 14 BMCs, 14 Servers, 1 ServerClaim").await;
    browser.shows("legend", "14 stuck").await;
    browser.reach("document.querySelectorAll('#panels section:first-child li').length", json!(1)).await;
    browser.screenshot("wrong-password").await;
    browser.click("is refused").await;
    browser.reach("document.querySelectorAll('#view-body a').length", json!(29)).await;
    browser.click("ServerClaim default/database").await;
    browser.shows("view-body", "os:1").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn o17_an_update_disturbs_no_focus_and_no_selection() {
    let stage = Stage::new(DAVIT).await;
    let stuck = |name: &str, reason: &str| {
        let ready = json!({"type": "Ready", "status": "False", "reason": reason, "message": "it is so", "lastTransitionTime": "2027-01-01T00:00:00Z"});
        ignored_server(name).with(json!({"status": {"conditions": [ready]}}))
    };
    stage.apply_all([stuck("b", "Later"), ignored_server("c"), ignored_server("d")]).await;
    let browser = Browser::open(&stage).await;
    browser.shows("legend", "3 Available").await;
    browser.press(&["/", ENTER, RIGHT].concat()).await;
    stage.set_status(&SERVER.named("c"), json!({"state": "Maintenance", "powerState": "On"})).await;
    browser.shows("pointed", "c: Maintenance, On").await;
    stage.delete(&SERVER.named("c")).await;
    browser.reach("document.activeElement.value", json!("d")).await;

    let select = |id: &str| format!("getSelection().selectAllChildren(document.querySelector('{id}'))");
    let kept = "[document.activeElement.innerText, getSelection().toString().trim()]";
    browser.press(TAB).await;
    browser.evaluate(&select("#panels li .note")).await.unwrap();
    stage.apply(stuck("a", "Earlier")).await;
    browser.shows("panels", "Earlier").await;
    browser.reach(kept, json!(["Later", "It is so"])).await;

    browser.go("#view=Server/b").await;
    browser.shows("timeline", "Created").await;
    browser.evaluate(&select("#timeline li span")).await.unwrap();
    let about = json!({"apiVersion": SERVER.api_version, "kind": "Server", "name": "b"});
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"namespace": "default", "name": "news"}, "involvedObject": about, "message": "news"});
    stage.apply(event).await;
    browser.shows("timeline", "News").await;
    browser.reach(kept, json!(["Server b", "Created"])).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn o18_a_viewer_gets_plain_words_and_a_narrow_window_holds() {
    let stage = Stage::new(DAVIT).await;
    let _operator = stage.operator(&["--plugins=server-claim"]);
    let (long, label) = ("x".repeat(200), format!("{}.example/rack", "y".repeat(60)));
    stage.apply(ignored_server(&long).with(json!({"metadata": {"labels": {label: "z".repeat(63)}}}))).await;
    stage.apply(claim(&long, json!({"serverSelector": {"matchLabels": {"a": "b"}}}))).await;
    let role = Kind::new("rbac.authorization.k8s.io/v1", "ClusterRole").named("davit-viewer");
    stage.allow("viewer", stage.get(&role).await["rules"].take()).await;
    let browser = Browser::open_as(&stage, &stage.kubeconfig_of("viewer").await).await;
    let phone = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false});
    let command = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": phone});
    browser.send("/goog/cdp/execute", Some(command)).await.unwrap();
    let fits =
        "[document.documentElement, document.querySelector('dialog')].every(it => it.scrollWidth <= it.clientWidth)";

    for text in ["No matching server", "There are no rollouts.", "server-claim Running"] {
        browser.shows("panels", text).await;
    }
    browser.reach(fits, json!(true)).await;
    browser.screenshot("narrow").await;
    browser.click("server-claim").await;
    browser.shows("timeline", "You may not ask the operator for the history").await;
    let shown = browser.text("view").await;
    assert!(!shown.contains("it runs") && !shown.contains("forbidden"), "{shown}");
    browser.go(&format!("#view=Server/{long}")).await;
    browser.shows("view-body", "Labels").await;
    browser.reach(fits, json!(true)).await;
    for (address, text) in
        [("Server/gone", "It does not exist."), ("nothing", "names nothing"), ("Odd/a", "has no kind")]
    {
        browser.go(&format!("#view={address}")).await;
        browser.shows("view", text).await;
    }
}
