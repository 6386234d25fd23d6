//! Tests our OpenShift CRDs and plugins against OpenShift's own definitions.

use davit_dev::openshift_crds;
use davit_tests::{Stage, objects::*, openshift::*};
use serde_json::{Value, json};

use crate::{DAVIT, data};

/// The paths in `ours` at which `theirs` has another type, or no field.
fn strays(path: &str, ours: &Value, theirs: &Value) -> Vec<String> {
    if ours["type"] != theirs["type"] {
        return vec![path.into()];
    }
    let fields = ours["properties"].as_object().into_iter().flatten();
    let in_fields =
        fields.flat_map(|(name, field)| strays(&format!("{path}/{name}"), field, &theirs["properties"][name]));
    in_fields.chain(ours.get("items").map_or_else(Vec::new, |items| strays(path, items, &theirs["items"]))).collect()
}

#[test]
fn our_definitions_have_the_names_of_openshifts_and_no_field_that_those_lack() {
    let upstream = data::upstream_crds("openshift");
    assert_eq!(upstream.len(), openshift_crds().len());
    for (ours, theirs) in openshift_crds().iter().zip(&upstream) {
        for at in [
            "/metadata/name",
            "/spec/names",
            "/spec/scope",
            "/spec/versions/0/name",
            "/spec/versions/0/subresources/status",
        ] {
            assert_eq!(ours.pointer(at), theirs.pointer(at));
        }
        let [ours, theirs] = [ours, theirs].map(|crd| &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]);
        assert_eq!(strays("", ours, theirs), [""; 0]);
    }
}

#[tokio::test]
async fn both_plugins_work_on_openshifts_own_definitions() {
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(&data::upstream_crds("openshift")).await;
    let at = stage.ask_for_ovirt().await;
    let foreign = json!({"spec": {"driverConfig": {"driverType": "AWS"}, "observedConfig": {"a": [1]}}});
    stage.patch(&at.driver, foreign.clone()).await;
    let own = [("plugins", "csi-driver-set,namespace-security"), ("kubeconfig", &stage.kubeconfig())];
    let flags = flags(&[&IMAGES[..], &own].concat());
    let _operator = stage.operator(&Vec::from_iter(flags.iter().map(String::as_str)));

    stage.finish_rollout(&at.controller).await;
    stage.finish_rollout(&at.nodes).await;
    stage.reach(&at.request, json!({"spec": {"providerSpec": {"kind": "OvirtProviderSpec"}}})).await;
    stage.set_status(&at.request, json!({"provisioned": true, "lastSyncGeneration": 1})).await;
    for controller in ["Controller", "CredentialsRequestController"] {
        stage.reach_verdict(&at.driver, &format!("{controller}Available"), "True").await;
    }
    stage.reach_verdict(&at.driver, "StaticResourcesDegraded", "False").await;
    stage.patch(&at.controller, json!({"spec": {"replicas": 0}})).await;
    stage.reach(&at.controller, json!({"spec": {"replicas": 1}})).await;
    assert_has(&stage.get(&at.driver).await, foreign.with(json!({"status": {"generations": [{}, {}, {}]}})));

    // The six are the four namespaces of every cluster, and the CSI driver's two.
    stage.reach_count(&NAMESPACE, 6, |namespace| !share_of(namespace)[0].is_empty()).await;
    stage.apply(namespace("seventh")).await;
    assert_eq!(stage.reach_share("seventh").await, ["1000060000/10000", "s0:c8,c2"]);
    stage.try_delete(&ledger()).await.unwrap();
    stage.reach(&ledger(), json!({"data": "fw=="})).await;
}
