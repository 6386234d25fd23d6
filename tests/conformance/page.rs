//! Tests of `davit ui` in headless Chromium.

mod browser;
mod staleness;
mod views;

use davit_sim::{BmcConfig, Scheme, Vendor};
use davit_tests::{
    Stage,
    firmware::{Flow, QUICK, made_by},
    fixtures,
    objects::*,
    policies::guard,
};
use serde_json::{Value, json};

use self::browser::*;
use crate::DAVIT;

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn in_rack(number: usize, size: usize) -> Value {
    json!({"metadata": {"labels": {"rack": format!("r{}", number / size + 1)}}})
}

#[tokio::test(flavor = "multi_thread")]
async fn the_page_is_live_works_by_keyboard_and_keeps_text_as_text() {
    let stage = Stage::new(DAVIT).await;
    let (_operator, _boot, mut machines) = (stage.operator(&QUICK), stage.boot_controller(), Vec::new());
    let browser = Browser::open(&stage).await;
    browser.shows("grid", "There are no servers").await;
    for number in 0..48 {
        let machine = stage.simulate(BmcConfig { index: number as u32, ..made_by(Vendor::Dell) }, Scheme::Http).await;
        stage.apply(davit_dev::fleet::bmc(&format!("node-{number:02}"), &machine).with(in_rack(number, 8))).await;
        machines.push(machine);
    }
    browser.shows("legend", "48 Available").await;
    let tenant = |number: usize| {
        claim(&format!("database-{number}"), naming(&SERVER.named(&format!("node-{:02}-system-0", number * 5 % 47))))
    };
    let claims = stage.apply_all((0..30).map(tenant)).await;
    stage.reach_count(&CLAIM, 30, |claim| why(claim).starts_with("Bound: ")).await;

    let when =
        "effect.body.?ResetType.orValue('') == 'GracefulShutdown' && subjects.exists(it, has(it.spec.serverClaimRef))";
    let rule = json!({"name": "keep-on", "redfish": {}, "when": when, "deny": {}, "message": "databases stay on"});
    stage.reach_reason(&stage.apply(guard(rule.clone())).await, "Valid").await;
    stage.patch(&claims[2], json!({"spec": {"power": "Off"}})).await;
    // The rack's three free machines go first, and this one is next.
    machines[16].with(|service| service.set_tasks_hang(true));
    stage
        .apply(
            Flow::BmcVersion
                .set("bmc-3", json!({"bmcSelector": {"matchLabels": {"rack": "r3"}}, "rollout": {"maxInProgress": 1}})),
        )
        .await;
    let faulty = fixtures::replace(fixtures::bundled("boot-configuration"), "Pending", "Pendant");
    stage.apply(stage.upload(&faulty).await.with(json!({"spec": {"shadow": true}}))).await;
    browser.shows("panels", "Shadowing").await;
    stage.apply(claim("cache", json!({"serverSelector": {"matchLabels": {"rack": "r1"}}}))).await;
    for text in ["3 of 8 done", "Held by rule keep-on", "differs for 1 of its objects", "databases stay on"] {
        browser.shows("panels", text).await;
    }
    browser.screenshot("fleet").await;

    browser.press(&[TAB, TAB, TAB, RIGHT].concat()).await;
    browser.reach("document.activeElement.ariaLabel.split(':')[0]", json!("node-01-system-0")).await;
    browser.press(&["/denied", TAB, ENTER].concat()).await;
    browser.shows("timeline", "Held by rule keep-on").await;
    browser.screenshot("timeline").await;
    stage.apply(guard(rule.with(json!({"message": MARKUP})))).await;
    browser.shows("timeline", MARKUP).await;
    browser.press(ESCAPE).await;
    browser.shows("panels", MARKUP).await;
    browser.reach("[document.activeElement.innerText, document.images.length]", json!(["R…", 0])).await;
    browser.click("boot-configuration").await;
    browser.shows("view", "\"Pendant\"").await;
    browser
        .reach("performance.getEntriesByType('resource').every(it => it.name.startsWith(location.origin + location.pathname))", json!(true))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_servers_can_be_grouped_walked_and_filtered() {
    let mut stage = Stage::bare(DAVIT).await;
    // Without the status subresource, a single write creates a Server with its status.
    let mut crds = davit_dev::metal_crds();
    crds.iter_mut().for_each(|crd| crd["spec"]["versions"][0]["subresources"] = json!({}));
    stage.install(&crds).await;
    let server = |number: usize| {
        let (name, power) = [("Reserved", "On"), ("Reserved", "On"), ("Available", "Off")][number % 7 % 3];
        object(&SERVER.named(&format!("s{number}")), json!({"uuid": ""}))
            .with(in_rack(number, 40))
            .with(state(name, power))
    };
    for batch in Vec::from_iter((0..10_000).map(server)).chunks(50) {
        futures::future::try_join_all(batch.iter().map(|server| stage.try_apply(server))).await.unwrap();
    }
    let browser = Browser::open(&stage).await;
    browser
        .reach("['button', 'h3'].map(tag => document.querySelectorAll('#grid ' + tag).length)", json!([10_000, 250]))
        .await;
    browser.screenshot("ten-thousand").await;
    browser.press(&[TAB, TAB, TAB, END].concat()).await;
    stage.patch(&SERVER.named("s9999"), state("Maintenance", "Off")).await;
    browser.reach("document.activeElement.ariaLabel", json!("s9999: Maintenance, Off")).await;
    browser.press("/maint").await;
    browser.reach("document.querySelectorAll('#grid button').length", json!(1)).await;
}
