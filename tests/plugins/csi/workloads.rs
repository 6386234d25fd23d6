//! Tests of the Deployment and the DaemonSet that `csi-driver-set` rolls out.

use std::{fs, process::Command};

use davit_dev::Scratch;
use davit_testkit::{Effect, Mishap};
use davit_tests::{objects::*, openshift::*};
use serde_json::{Value, json};

use super::{MINUTE, Site};

const SPEC_HASH: &str = "operator.openshift.io/spec-hash";

#[test]
fn s03_the_log_level_follows_every_change_and_not_only_the_first() {
    let site = Site::running();
    for (level, flag) in [("Debug", "--v=4"), ("TraceAll", "--v=8"), ("Trace", "--v=6"), ("Loud", "--v=2")] {
        site.ask(json!({"logLevel": level}));
        let counts = [&site.at.controller, &site.at.nodes].map(|at| site.get(at).to_string().matches(flag).count());
        assert_eq!(counts, [5, 3], "{level}");
    }
    assert_eq!(site.get(&site.at.driver)["status"]["observedGeneration"], 5);
}

#[test]
fn s10_only_a_workload_that_uses_an_unset_image_is_held_back() {
    let site = Site::installed(&[("csi-resizer-image", "")]);
    assert!(
        site.verdict("ControllerDegraded").ends_with("RESIZER_IMAGE is not set, and neither is --csi-resizer-image")
    );
    assert_eq!([&site.at.controller, &site.at.nodes].map(|workload| site.get(workload).is_null()), [true, false]);
    site.assert_quiet();
}

#[test]
fn a_failed_apply_leaves_available_and_progressing_as_they_were() {
    let site = Site::running();
    site.sabotage(|effect| {
        matches!(effect, Effect::Cluster(write) if write.target.kind == DEPLOYMENT).then_some(Mishap::Denied)
    });
    site.ask(json!({"logLevel": "Debug"}));
    assert!(site.verdict("ControllerDegraded").starts_with("True SyncError: Deployment"));
    assert_eq!(
        ["ControllerAvailable", "ControllerProgressing"].map(|aspect| site.verdict(aspect)),
        ["True AsExpected", "False AsExpected"]
    );
    assert_eq!(site.get(&site.at.driver)["status"]["observedGeneration"], 1);
}

#[test]
fn progress_is_told_step_by_step_and_the_deployment_comes_first() {
    let site = Site::installed(&[]);
    let Ovirt { controller, nodes, .. } = &site.at;
    let hash = site.metadata(nodes, "annotations")[SPEC_HASH].clone();
    for (workload, status, waiting) in [
        (controller, json!({}), "Deployment to act on changes"),
        (controller, json!({"observedGeneration": 1, "unavailableReplicas": 1}), "Deployment to deploy pods"),
        (controller, json!({"unavailableReplicas": 0}), "Deployment to update pods"),
        (controller, json!({"updatedReplicas": 1}), "Deployment to deploy pods"),
        (controller, json!({"availableReplicas": 1}), "DaemonSet to act on changes"),
        (nodes, json!({"observedGeneration": 1, "desiredNumberScheduled": 3}), "DaemonSet to update 3 node pods"),
        (nodes, json!({"updatedNumberScheduled": 3, "numberUnavailable": 1}), "DaemonSet to deploy node pods"),
    ] {
        site.edit(workload, json!({"status": status}));
        assert_eq!(site.verdict("ControllerProgressing"), format!("True Deploying: Waiting for {waiting}"));
    }
    assert_eq!(site.get(&site.at.driver)["status"]["readyReplicas"], 1);
    site.edit(nodes, json!({"status": {"numberUnavailable": 0}}));
    assert_eq!(site.verdict("ControllerProgressing"), "False AsExpected");
    assert_eq!(site.get(&site.at.driver)["status"]["readyReplicas"], 4);
    assert_has(
        &site.metadata(nodes, "annotations"),
        json!({SPEC_HASH: hash, "storage.openshift.io/stable-generation": "1"}),
    );
}

#[test]
fn s11_a_deployment_stuck_for_15_minutes_degrades_until_it_finishes() {
    let site = Site::running();
    site.run_for(20 * MINUTE);
    site.ask(json!({"logLevel": "Debug"}));
    site.run_for(14 * MINUTE);
    assert_eq!(site.verdict("ControllerDegraded"), "False AsExpected");
    site.restart(&[]);
    site.run_for(2 * MINUTE);
    assert!(site.verdict("ControllerDegraded").starts_with("True SyncError: Waiting for Deployment"));
    // An unfinished DaemonSet does not degrade the driver, since on a large cluster it may rightly take longer.
    site.edit(&site.at.controller, json!({"status": {"observedGeneration": 2}}));
    assert!(site.verdict("ControllerProgressing").starts_with("True"));
    assert_eq!(site.verdict("ControllerDegraded"), "False AsExpected");
}

#[test]
fn the_secret_leaves_only_a_digest_which_goes_when_it_does() {
    let site = Site::running();
    let before = site.get(&site.at.nodes)["spec"].clone();
    site.create(bare(&site.at.secret, json!({"data": {"ovirt_password": "aHVudGVyMg=="}})));
    site.settle();
    let template = site.get(&site.at.nodes)["spec"]["template"]["metadata"]["annotations"].clone();
    let key = template.as_object().unwrap().keys().next().unwrap();
    assert!(key.starts_with("operator.openshift.io/dep-") && key.len() == 63, "{key}");
    assert_has(&site.metadata(&site.at.controller, "annotations"), template.clone());
    assert!(!format!("{:?} {:?}", site.take_effects(), site.log()).contains("aHVudGVyMg"));
    site.delete(&site.at.secret);
    site.settle();
    assert_has(&site.get(&site.at.nodes), annotation(key, Value::Null));
    assert_eq!(site.get(&site.at.nodes)["spec"], before);
}

#[test]
fn the_version_is_reported_once_its_rollout_is_complete() {
    let site = Site::installed(&[("operand-image-version", "4.1.0"), ("operator-image-version", "0.9")]);
    assert_eq!(site.reported(), [""; 0]);
    site.finish_rollouts();
    assert_eq!(site.reported(), ["operator 0.9", "ovirt-csi-driver 4.1.0"]);

    let mapping = CONFIG_MAP.object(Some(DRIVER_NAMESPACE), "version-mapping");
    site.create(bare(&mapping, json!({"data": {"4.1.0": "driver:1", "4.2.0": "driver:2"}})));
    site.restart(&[("csi-driver-image", "driver:2")]);
    assert!(!site.reported().contains(&"ovirt-csi-driver 4.2.0".into()));
    site.finish_rollouts();
    assert_eq!(site.reported(), ["ovirt-csi-driver 4.2.0"]);
}

impl Site {
    fn reported(&self) -> Vec<String> {
        self.versions().iter().map(|entry| format!("{} {}", entry.operand, entry.version)).collect()
    }
}

#[test]
fn the_init_container_writes_any_password_with_or_without_a_ca_bundle() {
    let site = Site::installed(&[]);
    let password = r#"it's: "$HOME" #1 \n %s"#;
    for (workload, bundle) in [(&site.at.controller, None), (&site.at.nodes, Some("PEM"))] {
        let command = site.get(workload)["spec"]["template"]["spec"]["initContainers"][0]["command"].clone();
        let command: Vec<String> = serde_json::from_value(command).unwrap();
        let folder = Scratch::new().unwrap();
        let file = folder.path().join("ovirt-config.yaml");
        let login =
            [("OVIRT_URL", "https://engine/api"), ("OVIRT_USERNAME", "admin@internal"), ("OVIRT_PASSWORD", password)];
        let mut init = Command::new(&command[0]);
        init.args(&command[1..])
            .env("OVIRT_CONFIG", &file)
            .envs(login)
            .envs(bundle.map(|pem| ("OVIRT_CA_BUNDLE", pem)));
        assert!(init.status().unwrap().success());
        let config: Value = serde_saphyr::from_str(&fs::read_to_string(file).unwrap()).unwrap();
        assert_has(
            &config,
            json!({"ovirt_url": "https://engine/api", "ovirt_password": password, "ovirt_insecure": false}),
        );
        let authority = Some(config["ovirt_cafile"].as_str().unwrap()).filter(|path| !path.is_empty());
        assert_eq!(authority.map(|path| fs::read_to_string(path).unwrap()), bundle.map(|pem| format!("{pem}\n")));
    }
}
