//! Follows `docs/switching.md` from an installation that is shaped like metal-operator's to Davit, and back.

use davit_sim::{BmcConfig, Scheme};
use davit_tests::{Stage, chart::*, commands_to, eventually, objects::*};
use serde_json::{Value, json};

use crate::{data, on_crds};

/// metal-operator's webhook configuration. It fails closed and nothing serves it, as after scaling to zero.
fn upstream_webhooks() -> Value {
    let rules = json!([{"apiGroups": ["metal.ironcore.dev"], "apiVersions": ["v1alpha1"], "resources": ["endpoints"], "operations": ["CREATE", "UPDATE"]}]);
    let service = json!({"namespace": "metal-operator-system", "name": "metal-operator-webhook-service"});
    let webhook = json!({"name": "vendpoint-v1alpha1.kb.io", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail", "clientConfig": {"service": service}, "rules": rules});
    object(&WEBHOOKS.named("metal-operator-validating-webhook-configuration"), Value::Null)
        .with(json!({"spec": null, "webhooks": [webhook]}))
}

async fn identities(stage: &Stage) -> Vec<Value> {
    let mut identities = Vec::new();
    for kind in [ENDPOINT, BMC_SECRET, BMC, SERVER, CLAIM, BOOT] {
        identities.extend(stage.list(&kind).await.iter().map(|object| json!([full_ref(object), object["spec"]])));
    }
    identities
}

#[tokio::test]
async fn every_object_keeps_its_uid_there_and_back() {
    let mut stage = on_crds(&data::release_crds("v0.7.0")).await;
    let (previous, boot) = (stage.operator(&[]), stage.boot_controller());
    let simulated = stage.simulate(BmcConfig::default(), Scheme::Http).await;
    let (server, endpoint) = (stage.plug_in("bmc", &simulated).await, stage.apply(endpoint("switch", "aa:00")).await);
    let claim = stage.apply(claim("database", naming(&server))).await;
    stage.reach(&claim, json!({"status": {"phase": "Bound"}})).await;
    stage.reach(&server, state("Reserved", "On")).await;
    drop((previous, boot));
    stage.make_way_for_helm().await;
    let webhooks = stage.apply(upstream_webhooks()).await;
    let touch = async |stage: &Stage| {
        stage.try_patch(&endpoint, annotation("touched", format!("{:?}", std::time::Instant::now()))).await
    };
    eventually(async || touch(&stage).await.err().ok_or("the webhook is not in force".into())).await;
    let before = (identities(&stage).await, commands_to(&simulated));

    stage.delete(&webhooks).await;
    let flags =
        ["--create-namespace", "--take-ownership", "--force-conflicts", "--set=flags.manager-namespace=default"];
    stage.helm(&[&["install", "davit", CHART, REQUIRED], &flags[..]].concat()).await.unwrap();
    let mut operator = stage.start_pod().await;
    // Only our CRDs keep a claim's conditions.
    stage.reach_reason(&claim, "Bound: ").await;
    eventually(async || touch(&stage).await).await;
    assert_eq!((identities(&stage).await, commands_to(&simulated)), before);

    assert!(operator.process.terminate().await.unwrap().success());
    stage.helm(&["uninstall", "davit"]).await.unwrap();
    stage.install(&data::release_crds("v0.7.0")).await;
    stage.apply(upstream_webhooks()).await;
    assert_eq!((identities(&stage).await, commands_to(&simulated)), before);
}

#[tokio::test]
async fn the_chart_refuses_to_replace_a_crd_that_has_more_fields() {
    let mut crds = data::release_crds("v0.7.0");
    let servers = crds.iter_mut().find(|crd| crd["spec"]["names"]["kind"] == "Server").unwrap();
    let taint = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/taints/items/properties";
    servers.pointer_mut(taint).unwrap()["since"] = json!({"type": "string"});
    let stage = on_crds(&crds).await;
    stage.make_way_for_helm().await;
    let install = ["install", "davit", CHART, REQUIRED, "--create-namespace", "--take-ownership", "--force-conflicts"];
    let refusal = stage.helm(&install).await.unwrap_err();
    assert!(refusal.contains("servers.metal.ironcore.dev would drop .spec.taints[].since;"), "{refusal}");
    stage.helm(&[&install[..], &["--set=crds.metal=false"]].concat()).await.unwrap();
}
