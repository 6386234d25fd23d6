//! Puts the objects that a release stored on an API server with the current definitions, and runs the operator on them.

use std::{collections::BTreeSet, fs};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_dev::{davit_crds, metal_crds, openshift_crds};
use davit_sandbox::Digest;
use davit_sim::{RunningBmc, Scheme, Vendor};
use davit_tests::{
    Operator, Stage, commands_to,
    delivery::PLUGIN,
    firmware::{NEW, made_by},
    objects::*,
    openshift::{self, IMAGES, NAMESPACE},
    released::{RELEASES, Release, frozen_order},
    upgrade::Recording,
};
use serde_json::{Value, json};

use crate::DAVIT;

/// The objects of a busy fleet, which `upgrade.rs` runs the operator on.
fn fleet_of(release: Release) -> Vec<Value> {
    let file = release.path(&format!("../../upgrade/recordings/{}.json", release.0));
    serde_json::from_slice::<Recording>(&fs::read(file).unwrap()).unwrap().objects
}

/// The objects of `objects.json`, with each component in its ConfigMap and the BMC at the simulator's port.
fn objects_of(release: Release, bmc: &RunningBmc) -> Vec<Value> {
    let mut objects: Vec<Value> = serde_json::from_str(&release.text("objects.json")).unwrap();
    for object in &mut objects {
        if let Some(file) = object.pointer_mut("/binaryData/plugin.wasm") {
            *file = BASE64_STANDARD.encode(fs::read(release.path(file.as_str().unwrap())).unwrap()).into();
        }
        if object["kind"] == "BMC" {
            object["spec"]["protocol"]["port"] = bmc.address().port().into();
        }
    }
    objects
}

/// Stores the objects, and checks that the API server has refused and pruned nothing.
async fn restore(stage: &mut Stage, objects: &[Value]) {
    let assigned = json!({"metadata": {"uid": null, "creationTimestamp": null, "generation": null}});
    let mut text = json!(objects).to_string();
    for object in objects {
        let fresh = object.clone().with(assigned.clone()).with(json!({"status": null}));
        if object["kind"] == "CustomResourceDefinition" {
            stage.install(&[fresh]).await;
            continue;
        }
        let created = stage.try_apply(&fresh).await.unwrap_or_else(|cause| panic!("{}: {cause}", target_of(object)));
        let [old, new] = [object, &created].map(|object| object["metadata"]["uid"].as_str().unwrap());
        text = text.replace(old, new);
    }
    // The API server has chosen new UIDs, so owner references and statuses are written with those.
    for (object, linked) in objects.iter().zip(serde_json::from_str::<Vec<Value>>(&text).unwrap()) {
        let target = target_of(object);
        if object["kind"] == "CustomResourceDefinition" {
            continue;
        }
        let owners = json!({"metadata": {"ownerReferences": linked["metadata"]["ownerReferences"]}});
        stage.patch(&target, owners.clone()).await;
        if !linked["status"].is_null() {
            stage.set_status(&target, linked["status"].clone()).await;
        }
        let expected = object.clone().with(assigned.clone()).with(owners).with(json!({"status": linked["status"]}));
        assert_has(&stage.get(&target).await, expected);
    }
}

#[tokio::test]
async fn the_definitions_keep_every_field_of_a_released_fleet() {
    for release in RELEASES {
        restore(&mut Stage::new(DAVIT).await, &fleet_of(release)).await;
    }
}

/// Checks that the metal objects stay as the release left them, and that nothing is sent to the machine.
async fn finished_work_stays_finished(stage: &Stage, operator: &Operator, objects: &[Value], bmc: &RunningBmc) {
    let is_metal = |object: &&Value| target_of(object).kind.group() == SERVER.group() && object["status"].is_object();
    for object in objects.iter().filter(is_metal) {
        operator.logs(1, json!({"message": "reconciled", "object": target_of(object).to_string()})).await;
    }
    // Our CRDs have gained defaults since, so a spec may have more fields.
    let summary = |it: &Value| json!([it["spec"], it["status"]["state"], condition(it, "Ready")["reason"]]);
    for object in objects.iter().filter(is_metal) {
        let expected = summary(object);
        stage.until(&target_of(object), &expected.to_string(), |current| has(&summary(current), &expected)).await;
    }
    assert_eq!(commands_to(bmc), [Value::Null; 0]);
}

async fn stored_plugins_run(release: Release, stage: &Stage, operator: &Operator, objects: &[Value], bmc: &RunningBmc) {
    stage.apply(frozen_order("members", &bmc.url(), "")).await;
    operator.logs(1, json!({"plugin": "frozen", "message": "1 members"})).await;

    // The spec of this Plugin pins a digest that its ConfigMap does not have, so only `lastGood` can start it.
    let digest = Digest::of(&release.component("server-hold")).to_string();
    operator.runs("server-hold", 1).await;
    let plugin = stage.reach(&PLUGIN.named("server-hold"), json!({"status": {"digest": digest}})).await;
    assert_ne!(plugin["spec"]["source"]["digest"], digest);
    let stored = objects.iter().find(|object| object["kind"] == "ServerHold").unwrap();
    let hold = stage.apply(object(&local(&target_of(stored).kind, "new"), stored["spec"].clone())).await;
    stage.until(&hold, "a condition", |hold| hold["status"]["conditions"].is_array()).await;

    stage.reach_reason(&PLUGIN.named("inventory-sync"), "Suspended").await;
    assert!(operator.entries(json!({"message": "plugin running", "plugin": "inventory-sync"})).is_empty());
}

#[tokio::test]
async fn the_stored_objects_of_every_kind_open_whole_and_the_operator_runs_them() {
    for release in RELEASES {
        let mut stage = Stage::bare(DAVIT).await;
        stage.install(&[davit_crds(), metal_crds(), openshift_crds()].concat()).await;
        let bmc = stage.simulate(made_by(Vendor::Dell), Scheme::Http).await;
        bmc.with(|service| {
            service.set_bios_version(0, NEW);
            service.set_bmc_version(NEW);
            service.set_bios_attribute(0, "fooreboot", 7);
            service.set_manager_attribute("fooreboot", 7);
        });
        let (objects, fleet) = (objects_of(release, &bmc), fleet_of(release));
        let kinds = BTreeSet::from_iter(objects.iter().chain(&fleet).map(|object| object["kind"].as_str().unwrap()));
        for line in release.text("fields.txt").lines() {
            assert!(kinds.contains(line.split([' ', '/']).next().unwrap()), "no stored object has the kind of {line}");
        }
        restore(&mut stage, &objects).await;

        let plugins = davit_bundle::PLUGINS.iter().map(|(name, _)| *name).filter(|name| *name != "cluster-dns");
        let mut flags = openshift::flags(&IMAGES);
        flags.extend(openshift::flags(&[
            ("plugins", &Vec::from_iter(plugins).join(",")),
            ("kubeconfig", &stage.kubeconfig()),
            ("mac-prefixes-file", &stage.file("prefixes.yaml", "macPrefixes: []")),
            ("manager-namespace", "davit-system"),
            ("zap-log-level", "debug"),
        ]));
        let operator = stage.operator(&Vec::from_iter(flags.iter().map(String::as_str)));
        finished_work_stays_finished(&stage, &operator, &objects, &bmc).await;
        let claim = stage.apply(claim("new", json!({}))).await;
        stage.reach_reason(&claim, "held by rule no-new-claims of Policy fleet-freeze").await;
        stored_plugins_run(release, &stage, &operator, &objects, &bmc).await;

        stage.reach(&openshift::ovirt().controller, json!({})).await;
        stage.apply(openshift::namespace("new")).await;
        let [range, _] = stage.reach_share("new").await;
        for stored in objects.iter().filter(|object| target_of(object).kind == NAMESPACE) {
            assert_ne!(openshift::share_of(stored)[0], range, "the UID range is given out twice");
            assert_eq!(openshift::share_of(&stage.get(&target_of(stored)).await), openshift::share_of(stored));
        }
    }
}
