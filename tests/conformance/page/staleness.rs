//! What the page and `davit status` say while a part of the system is frozen.

use davit_sim::BmcConfig;
use davit_tests::{Stage, objects::*};
use rustix::process::Signal;
use serde_json::json;

use super::browser::Browser;
use crate::DAVIT;

const PLUGINS: &str = "--plugins=bmc,server,boot-configuration,server-claim";

#[tokio::test(flavor = "multi_thread")]
async fn o10_whatever_is_frozen_is_named_and_the_facts_stay() {
    let mut stage = Stage::own(DAVIT).await;
    stage.apply(ignored_server("a")).await;
    let mut browser = Browser::open(&stage).await;
    browser.shows("connection", "no operator holds a Lease").await;
    let mut operator = stage.operator(&[PLUGINS]);
    browser.shows("connection", "Live, from the operator").await;
    browser.go("#view=Server/a").await;
    browser.shows("timeline", "Created").await;
    let says = async |browser: &Browser, text: &str| {
        browser.shows("connection", text).await;
        browser.shows("view", text).await;
        assert!(browser.text("legend").await.contains("1 Available") && browser.text("view").await.contains("Created"));
    };

    operator.process.signal(Signal::STOP).unwrap();
    says(&browser, "has been silent for").await;
    browser.screenshot("frozen-operator").await;
    assert!(stage.davit(&["status"]).await.unwrap().contains("has been silent for"));
    operator.process.signal(Signal::CONT).unwrap();
    browser.shows("connection", "Live").await;

    let (_status, mut lines) = stage.follow(&["status", "--watch"]);
    assert!(lines.next().unwrap().starts_with("Operator: "));
    stage.plane().signal_api_server(Signal::STOP).unwrap();
    let ((), once) = tokio::join!(says(&browser, "the API server has not answered for"), stage.davit(&["status"]));
    assert!(once.unwrap_err().contains("the API server has not answered for"));
    assert!(lines.find(|line| line.starts_with("Warning")).unwrap().contains("the API server has not answered for"));
    stage.plane().signal_api_server(Signal::CONT).unwrap();
    browser.shows("connection", "Live").await;

    browser.ui.signal(Signal::STOP).unwrap();
    says(&browser, "davit ui has not answered since").await;
    browser.ui.signal(Signal::KILL).unwrap();
    browser.shows("view-failure", "This cannot be refreshed, since no answer comes.").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn o10_a_failover_shows_and_a_machines_history_outlasts_it() {
    let stage = Stage::new(DAVIT).await;
    let (mut first, _boot) = (stage.operator(&[PLUGINS, "--leader-elect"]), stage.boot_controller());
    let (_bmc, server) = stage.available(BmcConfig::default()).await;
    let database = stage.apply(claim("database", naming(&server))).await;
    stage.reach_reason(&database, "Bound: ").await;
    let second = stage.operator(&[PLUGINS, "--leader-elect", "--registry-bind-address=127.0.0.1:0"]);
    let successor = second.logs(1, json!({"message": "waiting for the Lease"})).await["identity"].take();
    let browser = Browser::open(&stage).await;
    browser.go("#view=Server/bmc-system-0").await;
    browser.shows("timeline", "Bound to default/database").await;
    assert!(!browser.text("timeline").await.contains("only the Events"));

    first.process.signal(Signal::STOP).unwrap();
    browser.shows("connection", "has been silent for").await;
    browser.shows("connection", &format!("Live, from the operator {}", successor.as_str().unwrap())).await;
    stage.patch(&database, json!({"spec": {"power": "Off"}})).await;
    browser.reach("document.querySelector('#timeline li summary span')?.innerText", json!("Told to shut down")).await;
    for text in ["only the Events that have not expired", "Bound to default/database", "Discovered"] {
        browser.shows("timeline", text).await;
    }
    browser.screenshot("failover").await;
}
