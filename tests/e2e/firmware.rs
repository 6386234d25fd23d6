//! Tests of the firmware plugins that need a real operator and API server.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_contract::ObjectRef;
use davit_dev::{free_port, metal_crds};
use davit_sim::{BmcConfig, ImageCredentials, Quirk, RunningBmc, Scheme, Vendor};
use davit_tests::{
    Stage, commands_to, copy_plugin, eventually,
    firmware::*,
    fixtures,
    objects::*,
    relay::{Relay, Stop},
};
use futures::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{DAVIT, running, webhooks};

/// Adds a Dell for each kind of flow, named after the flow's plugin. Each is briefly unreachable after a reset.
async fn a_machine_each(stage: &Stage) -> Vec<(Flow, RunningBmc, Relay)> {
    let add = async |flow: Flow| {
        let config = BmcConfig {
            index: flow as u32,
            quirks: [Quirk::Q02].into(),
            downtime: Duration::from_millis(500),
            ..made_by(Vendor::Dell)
        };
        let machine = stage.simulate(config, Scheme::Http).await;
        let relay = Relay::to(&machine).await;
        stage.apply(relay.bmc(flow.plugin(), &machine)).await;
        stage.reach(&Flow::BiosVersion.target(flow.plugin()), state("Available", "Off")).await;
        (flow, machine, relay)
    };
    join_all(Flow::ALL.map(add)).await
}

async fn start(stage: &Stage, flow: Flow, changes: Value) -> ObjectRef {
    stage.apply(flow.object(flow.plugin(), flow.plugin(), changes)).await
}

/// How many requests have carried settings or an image.
fn changes_sent(machine: &RunningBmc) -> usize {
    commands_to(machine).iter().filter(|body| body.get("Attributes").or(body.get("ImageURI")).is_some()).count()
}

/// Starts a flow, and returns when the BMC has acted on its first write. The relay withholds the reply.
async fn catch_in_mid_request(stage: &Stage, flow: Flow, machine: &RunningBmc, relay: &Relay) {
    machine.with(|service| service.set_tasks_hang(true));
    relay.stop(Stop::BeforeReply(&["\"Attributes\"", "\"ImageURI\""]));
    start(stage, flow, json!({})).await;
    relay.caught().await;
}

async fn assert_done_once(stage: &Stage, flow: Flow, machine: &RunningBmc) {
    let key = flow.kind().named(flow.plugin());
    if Flow::UPDATES.contains(&flow) {
        stage.reach_reason(&key, "at 20 percent").await;
    }
    machine.with(|service| service.set_tasks_hang(false));
    stage.finish(flow, &key).await;
    assert_eq!(changes_sent(machine), 1, "{flow:?}");
    machine.with(|service| {
        assert!(flow.is_met(service), "{flow:?}");
        assert_eq!(service.manager_resets(), usize::from(!flow.is_for_bios()), "{flow:?}");
    });
}

#[tokio::test]
async fn every_flow_survives_sigkill_between_a_request_and_its_answer() {
    let (stage, mut operator, _boot_controller) = running(&QUICK).await;
    let machines = a_machine_each(&stage).await;
    for (flow, machine, relay) in &machines {
        catch_in_mid_request(&stage, *flow, machine, relay).await;
        operator.process.signal(Signal::KILL).unwrap();
        operator.process.exited().await.unwrap();
        relay.resume();
        let status = stage.get(&flow.kind().named(flow.plugin())).await["status"].to_string();
        assert!(status.contains("Unconfirmed"), "{status}");
        operator = stage.operator(&QUICK);
        assert_done_once(&stage, *flow, machine).await;
    }
    assert_eq!(stage.list(&MAINTENANCE).await, [Value::Null; 0]);
}

#[tokio::test]
async fn every_flow_survives_a_swap_of_its_plugin_in_mid_flash() {
    let (stage, operator, _boot_controller) = running(&QUICK).await;
    let swap = async |(flow, machine, relay): &(Flow, RunningBmc, Relay)| {
        catch_in_mid_request(&stage, *flow, machine, relay).await;
        copy_plugin(&stage.plugin_dir(), flow.plugin(), &fixtures::rebuilt(fixtures::bundled(flow.plugin())));
        operator.runs(flow.plugin(), 2).await;
        assert_has(&stage.get(&flow.kind().named(flow.plugin())).await, flow.running());
        relay.resume();
        assert_done_once(&stage, *flow, machine).await;
    };
    join_all(a_machine_each(&stage).await.iter().map(swap)).await;
    assert_eq!(stage.list(&MAINTENANCE).await, [Value::Null; 0]);
}

#[tokio::test]
async fn f8_an_images_login_reaches_the_bmc_and_no_log_status_or_event() {
    let (stage, operator, _boot_controller) = running(&[QUICK[0], "--zap-log-level=debug"]).await;
    let login = ["image-reader", "correct horse"];
    let image_credentials = Some(ImageCredentials { username: login[0].into(), password: login[1].into() });
    let machine = stage.add_machine("bios-version", BmcConfig { image_credentials, ..made_by(Vendor::Hpe) }).await;
    let data = json!({"spec": null, "stringData": {"username": login[0], "password": login[1]}});
    stage.apply(object(&local(&SECRET, "images"), json!({})).with(data)).await;
    let key = start(&stage, Flow::BiosVersion, json!({"image": {"secretRef": {"name": "images"}}})).await;
    let seen =
        format!("{} {:?} {}", stage.finish(Flow::BiosVersion, &key).await, stage.list(&EVENT).await, operator.text());
    assert!(machine.with(|service| service.updates()[0].credentials_matched));
    assert!(login.iter().all(|secret| !seen.contains(secret) && !seen.contains(&BASE64_STANDARD.encode(secret))));
}

#[tokio::test]
async fn s19_s21_s22_sets_and_flows_work_behind_their_webhooks_and_under_gitops() {
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(&metal_crds()).await;
    stage.plane().start_garbage_collector().unwrap();
    stage.apply(login()).await;
    let (port, certificate) = (free_port().unwrap(), webhooks::issue_certificate(&stage));
    let serving = [format!("--webhook-cert-path={}", stage.folder.path().display()), format!("--webhook-port={port}")];
    let _running = (stage.operator(&[QUICK[0], QUICK[1], &serving[0], &serving[1]]), stage.boot_controller());
    let machines = a_machine_each(&stage).await;
    let kinds = Flow::ALL.map(|flow| flow.name().to_lowercase());
    let rules = kinds.each_ref().map(|kind| (kind.as_str(), &["CREATE", "UPDATE", "DELETE"][..]));
    stage.apply(webhooks::configuration(port, &certificate, &rules)).await;

    let exercise = async |(flow, machine, _): &(Flow, RunningBmc, Relay)| {
        let (flow, name) = (*flow, flow.plugin());
        stage.patch(&BMC.named(name), json!({"metadata": {"labels": {"for": name}}})).await;
        let claim = stage.apply(claim(name, naming(&Flow::BiosVersion.target(name)))).await;
        stage.reach_reason(&claim, "Bound: ").await;
        let asking =
            json!({flow.template_field(): {"serverMaintenancePolicy": "OwnerApproval"}, "rollout": {"canary": 1}});
        let set = flow.set(name, flow.selecting(json!({"matchLabels": {"for": name}})).with(asking));
        let set_key = stage.apply(set.clone()).await;
        let child =
            stage.reach_count(&flow.kind(), 1, |child| why(child).contains("to annotate it with")).await.remove(0);
        let key = target_of(&child);

        // Retry, because the API server learns of the webhook configuration through a watch, with some delay.
        let mut attempts = 0..;
        let refusal = eventually(async || {
            let idle = flow.object(&format!("twin-{}", attempts.next().unwrap()), name, json!({}));
            stage.try_apply(&idle.with(annotation(OPERATION, "ignore"))).await.err().ok_or("it was admitted".into())
        });
        let refusal = refusal.await;
        assert!(refusal.starts_with("422") && refusal.contains("Duplicate value"), "{refusal}");
        let refusal = stage.try_patch(&key, json!({"spec": {"version": "other"}})).await.unwrap_err();
        assert!(refusal.starts_with("422") && refusal.contains("is in progress"), "{refusal}");
        assert!(stage.try_delete(&key).await.unwrap_err().starts_with("400"));

        stage.apply(set.clone()).await;
        stage.patch(&key, json!({"spec": {"serverMaintenanceRef": null, "serverMaintenanceRefs": null}})).await;
        stage.patch(&claim, annotation(APPROVAL, "true")).await;
        let done = stage.reach_reason(&set_key, "Completed: 1 of 1 done").await;
        assert_has(&done, json!({"status": {"observedGeneration": 1, format!("completed{}", flow.name()): 1}}));
        assert!(machine.with(|service| flow.is_met(service)));
        stage.delete(&set_key).await;
        stage.reach(&key, Value::Null).await;
    };
    join_all(machines.iter().map(exercise)).await;
    assert_eq!(stage.list(&MAINTENANCE).await, [Value::Null; 0]);
}
