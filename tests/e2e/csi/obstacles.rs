//! Tests that each obstacle degrades only the CSI controller that it affects, until it is removed.

use std::path::Path;

use davit_dev::openshift_crds;
use davit_tests::{Operator, eventually, objects::*, openshift::*};
use serde_json::{Value, json};

use super::Scene;
use crate::DAVIT;

impl Scene {
    /// Sets the RBAC of the account `operator`. Of the storage resources, it may create only `creatable`.
    async fn grant(&self, creatable: &[&str]) {
        let groups = ["", "apps", "rbac.authorization.k8s.io", "operator.openshift.io", "cloudcredential.openshift.io"];
        let rules = json!([
            {"apiGroups": groups, "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": ["storage.k8s.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
            {"apiGroups": ["storage.k8s.io"], "resources": creatable, "verbs": ["create"]},
        ]);
        self.stage.allow("operator", rules).await;
    }

    async fn s08_s10_what_is_forbidden_or_unset_is_named(&mut self) {
        self.grant(&["csidrivers"]).await;
        let kubeconfig = self.stage.kubeconfig_of("operator").await;
        self.start(&[&format!("--kubeconfig={kubeconfig}"), "--csi-driver-image="]);

        let unset = self.reach("ControllerDegraded", "True SyncError").await;
        assert_eq!(unset.matches("DRIVER_IMAGE is not set").count(), 2, "{unset}");
        assert_eq!(self.workloads().await, [Value::Null, Value::Null]);
        let forbidden = self.reach("StaticResourcesDegraded", "True SyncError: StorageClass ovirt-csi-sc: ").await;
        assert!(forbidden.contains("forbidden") && forbidden.lines().count() == 1, "{forbidden}");
        assert!(self.uid(&self.at.csi_driver).await.is_string() && self.uid(&self.at.binding).await.is_string());
        self.grant(&["csidrivers", "storageclasses"]).await;
        self.reach("StaticResourcesDegraded", "False").await;
    }

    async fn the_environment_supplies_an_image(&mut self) {
        self.operator = None;
        let kubeconfig = format!("--kubeconfig={}", self.stage.kubeconfig());
        let command = ["DRIVER_IMAGE=from-env:1", "ENABLE_WEBHOOKS=false", DAVIT, "run", &kubeconfig];
        let command = command.into_iter().chain(["--plugins=csi-driver-set", "--health-probe-bind-address=0"]);
        let arguments = Vec::from_iter(command.map(String::from).chain(flags(&IMAGES[1..])));
        self.operator = Some(Operator::start(Path::new("env"), &arguments));
        self.reach("ControllerDegraded", "False").await;
        assert!(self.workloads().await.iter().all(|workload| workload.to_string().contains("from-env:1")));
    }

    async fn s09_credentials_come_late_and_change(&mut self) {
        let missing = self.reach("CredentialsRequestControllerDegraded", "True SyncError").await;
        assert!(missing.contains("install its CustomResourceDefinition"), "{missing}");
        assert_eq!(self.stage.get(&self.at.driver).await["status"].to_string().matches("SyncError").count(), 1);
        self.stage.install(&openshift_crds()).await;
        self.ask(json!({"storageClassState": "Managed"})).await;
        self.reach("CredentialsRequestControllerAvailable", "False CredentialsNotProvisionedYet").await;
        self.stage.set_status(&self.at.request, json!({"provisioned": true, "lastSyncGeneration": 1})).await;
        self.reach("CredentialsRequestControllerAvailable", "True AsExpected").await;

        for password in ["b25l", "dHdv"] {
            let templates = async || self.workloads().await.map(|workload| workload["spec"]["template"].clone());
            let old = templates().await;
            self.stage.apply(bare(&self.at.secret, json!({"data": {"ovirt_password": password}}))).await;
            let have_rolled = async || templates().await.iter().zip(&old).all(|(new, old)| new != old);
            eventually(async || have_rolled().await.then_some(()).ok_or("the pod templates are as before".into()))
                .await;
        }
    }

    async fn the_same_component_runs_another_driver(&mut self) {
        self.stage.apply(namespace("smb")).await;
        let values = "--set=plugins={csi-driver-set,namespace-security},flags.csi-namespace=smb";
        self.stage.apply_rbac(&davit_tests::chart::render(&[values]).await.unwrap()).await;
        let driver = self.stage.apply(managed(&CLUSTER_CSI_DRIVER.named("smb.csi.k8s.io"))).await;
        let manifests = format!("--csi-manifests={}", self.stage.file("smb.yaml", SMB_MANIFESTS));
        let names = ["--csi-driver-name=smb.csi.k8s.io", "--csi-namespace=smb", "--csi-condition-prefix=SmbDriver"];
        let flags = [&names[..], &[&manifests]].concat();
        self.start(&flags);
        self.stage.finish_rollout(&DAEMON_SET.object(Some("smb"), "smb-csi-driver-node")).await;
        let driver = self.stage.reach(&driver, json!({"status": {"readyReplicas": 3}})).await;
        assert_eq!(condition(&driver, "SmbDriverControllerAvailable")["status"], "True");
        let binding = ROLE_BINDING.object(Some("smb"), "smb-node-privileged-binding");
        self.stage.reach(&binding, json!({"subjects": [{"namespace": "smb"}]})).await;
        self.s02_a_restart_writes_nothing(&flags).await;
    }

    async fn a_malformed_manifest_disturbs_no_other_plugin(&mut self) {
        let manifests = format!("--csi-manifests={}", self.stage.file("broken.yaml", "kind: Pod\napiVersion: v1\n"));
        let operator = self.start(&[&manifests, "--plugins=csi-driver-set,namespace-security"]);
        let refusal = operator.logs(1, json!({"message": "plugin refused", "plugin": "csi-driver-set"})).await;
        assert!(refusal["cause"].as_str().unwrap().contains("csi-manifests: object 1: Pod is not one of"), "{refusal}");
        self.stage.apply(namespace("later")).await;
        assert!(self.stage.reach_share("later").await[0].ends_with("/10000"));
    }
}

#[tokio::test]
async fn each_obstacle_degrades_only_its_own_controller_until_it_is_removed() {
    let mut crds = openshift_crds();
    crds.retain(|crd| crd["spec"]["names"]["kind"] != "CredentialsRequest");
    let mut scene = Scene::with(&crds).await;
    scene.s08_s10_what_is_forbidden_or_unset_is_named().await;
    scene.the_environment_supplies_an_image().await;
    scene.s09_credentials_come_late_and_change().await;
    scene.the_same_component_runs_another_driver().await;
    scene.a_malformed_manifest_disturbs_no_other_plugin().await;
}
