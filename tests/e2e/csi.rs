//! Tests of `csi-driver-set`. The numbered steps are its scenarios, which share control planes and run in order.

mod obstacles;

use davit_contract::ObjectRef;
use davit_dev::{free_port, openshift_crds};
use davit_tests::{Operator, Stage, chart, eventually, objects::*, openshift::*};
use serde_json::{Value, json};

use crate::{DAVIT, request};

const CONTROLLERS: [&str; 4] = ["management-state", "static-resources", "credentials", "workloads"];

struct Scene {
    operator: Option<Operator>,
    stage: Stage,
    at: Ovirt,
}

impl Scene {
    async fn with(crds: &[Value]) -> Self {
        let mut stage = Stage::bare(DAVIT).await;
        stage.install(crds).await;
        let at = stage.ask_for_ovirt().await;
        stage.apply_rbac(&chart::render(&["--set=plugins={csi-driver-set,namespace-security}"]).await.unwrap()).await;
        Self { operator: None, at, stage }
    }

    fn start(&mut self, extra: &[&str]) -> &Operator {
        self.operator = None;
        let images = flags(&IMAGES);
        let all = images.iter().map(String::as_str).chain(["--plugins=csi-driver-set"]).chain(extra.iter().copied());
        self.operator.insert(self.stage.operator(&Vec::from_iter(all)))
    }

    /// Restarts the operator, and waits until each controller has reconciled successfully.
    async fn restart(&mut self, extra: &[&str]) {
        let operator = self.start(&[extra, &["--zap-log-level=debug"]].concat());
        for key in CONTROLLERS {
            operator.logs(1, json!({"message": "reconciled", "object": format!("ClusterCSIDriver {key}")})).await;
        }
    }

    async fn upgrade(&mut self, manifests: &str) {
        let file = self.stage.file("manifests.yaml", manifests);
        self.restart(&[&format!("--csi-manifests={file}")]).await;
    }

    async fn ask(&self, spec: Value) {
        self.stage.patch(&self.at.driver, json!({"spec": spec})).await;
    }

    async fn reach(&self, aspect: &str, start: &str) -> String {
        self.stage.reach_verdict(&self.at.driver, aspect, start).await
    }

    async fn uid(&self, target: &ObjectRef) -> Value {
        self.stage.get(target).await["metadata"]["uid"].clone()
    }

    async fn workloads(&self) -> [Value; 2] {
        [self.stage.get(&self.at.controller).await, self.stage.get(&self.at.nodes).await]
    }

    async fn s01_the_driver_is_installed_and_reported(&mut self) {
        let metrics = format!("127.0.0.1:{}", free_port().unwrap());
        let serve = format!("--metrics-bind-address={metrics}");
        self.start(&[&serve, "--metrics-secure=false", "--operand-image-version=4.1.0"]);
        let Self { stage, at, .. } = &*self;
        self.reach("StaticResourcesDegraded", "False AsExpected").await;
        self.reach("ControllerAvailable", "False Deploying").await;
        self.reach("ControllerProgressing", "True Deploying").await;
        stage.reach(&at.request, json!({"spec": {"secretRef": {"namespace": DRIVER_NAMESPACE}}})).await;
        let is_ours = |object: &Value| object["metadata"]["name"].as_str().unwrap().contains("ovirt");
        for (kind, count) in
            [(ACCOUNT, 2), (CLUSTER_ROLE, 5), (CLUSTER_BINDING, 6), (STORAGE_CLASS, 1), (CSI_DRIVER, 1)]
        {
            assert!(!json!(stage.reach_count(&kind, count, is_ours).await).to_string().contains("${"));
        }
        let workloads = json!(self.workloads().await).to_string();
        assert_eq!(workloads.matches("${").count(), workloads.matches("${OVIRT_").count(), "only the shell's are left");

        let scrape = async || request("GET", &format!("http://{metrics}/metrics"), "").await.unwrap().1;
        assert!(!scrape().await.contains("4.1.0"));
        stage.finish_rollout(&at.controller).await;
        stage.finish_rollout(&at.nodes).await;
        self.reach("ControllerProgressing", "False AsExpected").await;
        self.reach("ControllerAvailable", "True AsExpected").await;
        stage.reach(&at.driver, json!({"status": {"readyReplicas": 4, "observedGeneration": 1}})).await;
        let version = r#"davit_operand_version{plugin="csi-driver-set",operand="ovirt-csi-driver",version="4.1.0"} 1"#;
        eventually(async || scrape().await.contains(version).then_some(()).ok_or(format!("no {version}"))).await;
    }

    async fn s02_a_restart_writes_nothing(&mut self, extra: &[&str]) {
        // Retry, since one controller's write can give another more to do, so the previous operator may not have
        // settled.
        eventually(async || {
            let writes = self.stage.count_writes().await;
            self.restart(extra).await;
            let more = self.stage.count_writes().await - writes;
            (writes > 0 && more == 0).then_some(()).ok_or(format!("a restart wrote {more} times, after {writes}"))
        })
        .await;
    }

    async fn s11_losing_pods_is_no_rollout(&self) {
        let controller = json!({"readyReplicas": 0, "availableReplicas": 0, "unavailableReplicas": 1});
        self.stage.set_status(&self.at.nodes, json!({"numberAvailable": 2, "numberUnavailable": 1})).await;
        self.stage.set_status(&self.at.controller, controller).await;
        self.reach("ControllerAvailable", "False").await;
        assert_eq!(verdict(&self.stage.get(&self.at.driver).await, "ControllerProgressing"), "False AsExpected");
    }

    async fn s03_each_log_level_reaches_its_own(&mut self) {
        let reconciled = json!({"message": "reconciled", "object": "ClusterCSIDriver workloads"});
        self.start(&[]);
        self.ask(json!({"logLevel": "Debug"})).await;
        self.stage.reach(&self.at.driver, json!({"status": {"observedGeneration": 2}})).await;
        let workloads = self.workloads().await;
        assert!(workloads.iter().all(|workload| workload.to_string().contains("--v=4")));
        let operator = self.operator.as_ref().unwrap();
        assert_eq!(operator.entries(reconciled.clone()), [Value::Null; 0]);

        self.ask(json!({"operatorLogLevel": "Debug"})).await;
        self.stage.reach_count(&EVENT, 1, |event| event["reason"] == "OperatorLogLevelChange").await;
        self.stage.patch(&self.at.driver, annotation("nudge", "1")).await;
        operator.logs(1, reconciled).await;
        self.stage.reach(&self.at.driver, json!({"status": {"observedGeneration": 3}})).await;
        assert_eq!(self.workloads().await, workloads);
    }

    async fn s11_a_rollout_that_began_long_ago_degrades_until_it_finishes(&self) {
        let mut conditions = self.stage.get(&self.at.driver).await["status"]["conditions"].clone();
        for condition in conditions.as_array_mut().unwrap() {
            condition["lastTransitionTime"] = json!("2020-01-01T00:00:00Z");
        }
        self.stage.set_status(&self.at.driver, json!({"conditions": conditions})).await;
        self.reach("ControllerDegraded", "True SyncError: Waiting for Deployment").await;
        self.stage.finish_rollout(&self.at.controller).await;
        self.reach("ControllerDegraded", "False").await;
    }

    async fn meddle(&self) {
        let Self { stage, at, .. } = self;
        let labelled = json!({"metadata": {"labels": {"team": "storage"}}});
        stage.patch(&at.controller, labelled.clone().with(json!({"spec": {"replicas": 3, "paused": true}}))).await;
        let mut rules = stage.get(&at.role).await["rules"].clone();
        rules.as_array_mut().unwrap().push(json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}));
        stage.patch(&at.role, labelled.with(json!({"rules": rules}))).await;
        stage.try_delete(&at.binding).await.unwrap();
    }

    async fn s04_edits_are_undone(&self) {
        let Self { stage, at, .. } = self;
        let labelled = json!({"metadata": {"labels": {"team": "storage"}}});
        stage.reach(&at.controller, labelled.clone().with(json!({"spec": {"replicas": 1}}))).await;
        assert_eq!(stage.get(&at.controller).await["spec"]["paused"], Value::Null);
        stage.reach(&at.role, labelled.with(json!({"rules": [{}, {}, {}, {}, {}]}))).await;
        stage.reach(&at.binding, json!({})).await;
    }

    async fn s05_edits_stay_until_managed_returns(&mut self) {
        self.ask(json!({"managementState": "Removed"})).await;
        self.reach("ManagementStateDegraded", "True Removed").await;
        // Stop the operator, since a reconcile that began under Managed may still be running.
        self.operator = None;
        self.meddle().await;
        self.ask(json!({"managementState": "Unmanaged"})).await;
        self.restart(&[]).await;
        self.reach("ManagementStateDegraded", "False").await;
        assert_eq!(self.stage.get(&self.at.binding).await, Value::Null);
        assert_has(&json!(self.workloads().await), json!([{"spec": {"replicas": 3}}, {"kind": "DaemonSet"}]));
        self.ask(json!({"managementState": "Managed"})).await;
        self.s04_edits_are_undone().await;
    }

    async fn s06_only_an_immutable_field_brings_a_new_object(&mut self) {
        let Ovirt { class, csi_driver, binding, .. } = ovirt();
        let uids =
            async |scene: &Self| [scene.uid(&class).await, scene.uid(&csi_driver).await, scene.uid(&binding).await];
        let before = uids(self).await;
        self.upgrade(&OVIRT_MANIFESTS.replace("allowVolumeExpansion: true", "allowVolumeExpansion: false")).await;
        assert_eq!(
            (self.stage.get(&class).await["allowVolumeExpansion"].clone(), uids(self).await),
            (json!(false), before.clone())
        );

        self.stage.patch(&class, annotation(IS_DEFAULT_CLASS, "false")).await;
        // The new manifests also add a field that no API server knows, and omit fields that have defaults.
        let changed = OVIRT_MANIFESTS
            .replace(": nfs", ": ssd")
            .replace("reclaimPolicy: Delete\nvolumeBindingMode: WaitForFirstConsumer\n", "mountOptions: []\n")
            .replace("attachRequired: true", "attachRequired: false\n  novelty: true")
            .replace("ClusterRole, name: ovirt-external-attacher-role", "ClusterRole, name: view");
        self.upgrade(&changed).await;
        assert!(uids(self).await.iter().zip(&before).all(|(new, old)| new.is_string() && new != old));
        assert_has(&self.stage.get(&class).await, annotation(IS_DEFAULT_CLASS, "false"));
        let file = self.stage.file("manifests.yaml", changed);
        self.s02_a_restart_writes_nothing(&[&format!("--csi-manifests={file}")]).await;
    }

    async fn s07_the_default_class_is_the_administrators_choice(&mut self) {
        let other = bare(&STORAGE_CLASS.named("other"), json!({"provisioner": "example.org/other"}));
        let other = self.stage.apply(other.with(annotation(IS_DEFAULT_CLASS, "true"))).await;
        let untouched = self.stage.get(&other).await;
        self.ask(json!({"storageClassState": "Removed"})).await;
        self.stage.reach(&self.at.class, Value::Null).await;
        self.ask(json!({"storageClassState": "Managed"})).await;
        assert_has(&self.stage.reach(&self.at.class, json!({})).await, annotation(IS_DEFAULT_CLASS, "false"));
        self.stage.patch(&self.at.class, annotation(IS_DEFAULT_CLASS, "true")).await;
        self.restart(&[]).await;
        assert_has(&self.stage.get(&self.at.class).await, annotation(IS_DEFAULT_CLASS, "true"));
        assert_eq!(self.stage.get(&other).await, untouched);
    }
}

#[tokio::test]
async fn a_driver_is_installed_kept_and_upgraded() {
    let mut scene = Scene::with(&openshift_crds()).await;
    scene.s01_the_driver_is_installed_and_reported().await;
    scene.s02_a_restart_writes_nothing(&[]).await;
    scene.s11_losing_pods_is_no_rollout().await;
    scene.s03_each_log_level_reaches_its_own().await;
    scene.s11_a_rollout_that_began_long_ago_degrades_until_it_finishes().await;
    scene.meddle().await;
    scene.s04_edits_are_undone().await;
    scene.s05_edits_stay_until_managed_returns().await;
    scene.s06_only_an_immutable_field_brings_a_new_object().await;
    scene.s07_the_default_class_is_the_administrators_choice().await;
}
