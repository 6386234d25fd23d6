//! Tests of `csi-driver-set`. Those that depend on the API server's defaults and validation are in `e2e/csi.rs`.

mod manifests;
mod static_resources;
mod workloads;

use std::{ops::Deref, time::Duration};

use davit_contract::{Kind, ObjectRef};
use davit_testkit::{Effect, Mishap, Rig};
use davit_tests::{fixtures::bundled, objects::*, openshift::*};
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_secs(60);

/// A rig with a ClusterCSIDriver for the oVirt driver.
struct Site {
    rig: Rig,
    at: Ovirt,
}

impl Deref for Site {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

impl Site {
    fn idle() -> Self {
        let site = Self { rig: Rig::default(), at: ovirt() };
        site.create(managed(&site.at.driver));
        site
    }

    fn installed(settings: &[(&str, &str)]) -> Self {
        let site = Self::idle();
        site.restart(settings);
        site
    }

    fn running() -> Self {
        let site = Self::installed(&[]);
        site.finish_rollouts();
        site
    }

    fn try_start(&self, settings: &[(&str, &str)]) -> Result<(), String> {
        self.start(bundled("csi-driver-set"), &[&IMAGES, settings].concat()).map_err(|error| error.to_string())
    }

    fn restart(&self, settings: &[(&str, &str)]) {
        self.try_start(settings).unwrap();
        self.settle();
    }

    /// Restarts the plugin with the first `from` in the built-in manifests replaced by `to`.
    fn upgrade(&self, from: &str, to: &str) {
        assert!(OVIRT_MANIFESTS.contains(from), "{from}");
        self.restart(&[("csi-manifests", &OVIRT_MANIFESTS.replacen(from, to, 1))]);
    }

    fn edit(&self, target: &ObjectRef, patch: Value) {
        self.patch(target, patch);
        self.settle();
    }

    fn ask(&self, spec: Value) {
        self.edit(&self.at.driver, json!({"spec": spec}));
    }

    fn finish_rollouts(&self) {
        for workload in [&self.at.controller, &self.at.nodes] {
            self.edit(workload, json!({"status": rolled_out(&self.get(workload))}));
        }
    }

    fn verdict(&self, aspect: &str) -> String {
        verdict(&self.get(&self.at.driver), aspect)
    }

    fn metadata(&self, target: &ObjectRef, field: &str) -> Value {
        self.get(target)["metadata"][field].clone()
    }

    fn events(&self, reason: &str) -> Vec<Value> {
        let matching = self.list(&EVENT).into_iter().filter(|event| event["reason"] == reason);
        matching.map(|event| event["message"].clone()).collect()
    }

    /// Returns the objects that the plugin has created, without the fields that differ between clusters.
    fn operands(&self) -> Vec<Value> {
        let kinds = [
            ACCOUNT,
            CLUSTER_ROLE,
            CLUSTER_BINDING,
            STORAGE_CLASS,
            CSI_DRIVER,
            CREDENTIALS_REQUEST,
            DEPLOYMENT,
            DAEMON_SET,
        ];
        let identity = json!({"metadata": {"uid": null, "resourceVersion": null, "creationTimestamp": null}});
        kinds.iter().flat_map(|kind| self.list(kind)).map(|object| object.with(identity.clone())).collect()
    }

    #[track_caller]
    fn assert_quiet(&self) {
        self.take_effects();
        self.run_for(3 * MINUTE);
        assert_eq!(self.take_effects(), []);
    }
}

#[test]
fn without_its_cluster_csi_driver_nothing_is_written_or_deleted() {
    let site = Site::running();
    site.delete(&site.at.driver);
    site.delete(&site.at.binding);
    site.create(managed(&CLUSTER_CSI_DRIVER.named("ebs.csi.aws.com")));
    site.assert_quiet();
}

#[test]
fn s02_once_settled_neither_time_nor_a_restart_causes_a_write() {
    let site = Site::running();
    site.assert_quiet();
    site.restart(&[]);
    assert_eq!(site.take_effects(), []);
}

#[test]
fn s05_only_managed_repairs_and_an_unsupported_state_degrades() {
    for (state, expected) in [
        ("Unmanaged", "False AsExpected"),
        ("Removed", "True Removed: Removed is not supported for ovirt-csi-driver operator"),
        ("Force", r#"True Unknown: Unsupported management state "Force" for ovirt-csi-driver operator"#),
        ("", r#"True Unknown: Unsupported management state "" for ovirt-csi-driver operator"#),
    ] {
        let site = Site::running();
        site.ask(json!({"managementState": state}));
        assert_eq!(site.verdict("ManagementStateDegraded"), expected);
        [&site.at.binding, &site.at.request, &site.at.controller].into_iter().for_each(|target| site.delete(target));
        site.assert_quiet();
        assert_eq!(site.verdict("ControllerAvailable"), "True AsExpected");
    }
}

#[test]
fn a_change_of_the_operators_log_level_is_announced_in_any_state_and_not_at_the_start() {
    let site = Site::idle();
    site.ask(json!({"managementState": "Unmanaged", "operatorLogLevel": "Debug"}));
    site.restart(&[]);
    site.ask(json!({"operatorLogLevel": "TraceAll"}));
    site.restart(&[]);
    assert_eq!(site.events("OperatorLogLevelChange"), ["The operator's log level went from Debug to TraceAll"]);
    assert_eq!(site.verbosity(), Some(8));
    site.ask(json!({"operatorLogLevel": "Loud"}));
    assert_eq!(site.verbosity(), Some(2));
    assert_eq!(site.events("OperatorLogLevelInvalid").len(), 1);
    site.assert_quiet();
}

#[test]
fn the_status_of_other_writers_survives_and_a_transition_time_moves_only_with_the_status() {
    let site = Site::idle();
    let foreign = json!({
        "conditions": [{"type": "Other", "status": "Unknown", "lastTransitionTime": "2020-01-01T01:00:00+01:00"}],
        "generations": [{"group": "", "resource": "pods", "namespace": "a", "name": "b", "hash": "c"}],
    });
    site.patch(&site.at.driver, json!({"status": foreign}));
    site.restart(&[]);
    let progressing = || condition(&site.get(&site.at.driver), "OvirtDriverControllerProgressing").clone();
    let first = progressing();
    site.run_for(MINUTE);
    site.edit(&site.at.controller, json!({"status": {"observedGeneration": 1}}));
    assert_eq!(progressing(), first.with(json!({"message": "Waiting for Deployment to update pods"})));
    site.finish_rollouts();
    assert_has(&progressing(), json!({"status": "False", "lastTransitionTime": "2030-01-01T00:01:00Z"}));
    for list in ["conditions", "generations"] {
        assert_eq!(site.get(&site.at.driver)["status"][list][0], foreign[list][0]);
    }
}

#[test]
fn no_credentials_are_requested_in_manual_mode() {
    let site = Site::idle();
    let cloud = Kind::new("operator.openshift.io/v1", "CloudCredential").named("cluster");
    site.create(object(&cloud, json!({"credentialsMode": "Manual"})));
    site.restart(&[]);
    assert_eq!(site.get(&site.at.request), Value::Null);
    assert!(site.verdict("CredentialsRequestControllerAvailable").starts_with("True CredentialsDisabled"));
    assert!(site.verdict("CredentialsRequestControllerProgressing").starts_with("False"));

    site.edit(&cloud, json!({"spec": {"credentialsMode": ""}}));
    site.edit(&site.at.request, json!({"spec": {"secretRef": {"namespace": "elsewhere"}}}));
    assert_has(&site.get(&site.at.request), json!({"spec": {"secretRef": {"namespace": DRIVER_NAMESPACE}}}));
    assert!(site.verdict("CredentialsRequestControllerProgressing").starts_with("True CredentialsNotProvisionedYet"));
}

/// Whether the effect is anything but an Event, on which nothing depends.
fn matters(effect: &Effect) -> bool {
    !matches!(effect, Effect::Cluster(write) if write.target.kind == EVENT)
}

/// Upgrades a driver whose StorageClass the administrator has annotated, with `mishap` injected into the effect
/// numbered `fateful`. Returns the resulting objects and the number of effects.
fn upgrade_through(fateful: usize, mishap: Mishap) -> (Vec<Value>, usize) {
    let site = Site::running();
    site.edit(&site.at.class, annotation(IS_DEFAULT_CLASS, "false").with(annotation("owner", "storage")));
    site.delete(&site.at.request);
    site.take_effects();
    let mut seen = 0;
    site.sabotage(move |effect| {
        seen += usize::from(matters(effect));
        (matters(effect) && seen == fateful).then_some(mishap)
    });
    let manifests = OVIRT_MANIFESTS.replace(": nfs", ": ssd").replace("attachRequired: true", "attachRequired: false");
    site.restart(&[("csi-manifests", &manifests), ("csi-driver-image", "driver:2")]);
    site.run_for(Duration::from_secs(5));
    let driver = site.get(&site.at.driver);
    assert!(!driver.to_string().contains("SyncError") && driver["metadata"]["annotations"].is_null(), "{driver:#}");
    let kept = json!({"annotations": {IS_DEFAULT_CLASS: "false", "owner": "storage"}});
    assert_has(&site.get(&site.at.class), json!({"metadata": kept, "parameters": {"storageDomainName": "ssd"}}));
    (site.operands(), site.take_effects().into_iter().filter(matters).count())
}

#[test]
fn an_upgrade_ends_the_same_after_a_failure_before_or_after_any_effect() {
    let (expected, effects) = upgrade_through(0, Mishap::Denied);
    assert!(effects > 12, "{effects}");
    for (fateful, mishap) in (1..=effects).flat_map(|at| [(at, Mishap::CrashAfter), (at, Mishap::RequestLost)]) {
        assert_eq!(upgrade_through(fateful, mishap).0, expected, "{mishap:?} at effect {fateful}");
    }
}
