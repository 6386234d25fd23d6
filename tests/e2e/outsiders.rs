//! Installs an outsider's plugin with `davit plugin manifests`, under no more RBAC than that gives the operator.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_contract::Kind;
use davit_tests::{
    Stage,
    delivery::{PLUGIN, Registry},
    eventually, fixtures,
    objects::*,
};
use serde_json::{Value, json};

use crate::{DAVIT, webhooks::issue_certificate};

fn errand(name: &str, task: &str) -> Value {
    let metadata = json!({"namespace": "default", "name": name, "labels": {"draft": "true"}});
    json!({"apiVersion": "example.com/v1alpha1", "kind": "Errand", "metadata": metadata, "spec": {"task": task, "target": "web"}})
}

#[tokio::test]
async fn its_webhook_changes_objects_and_its_rules_suffice_to_scale_and_evict() {
    let (stage, port) = (Stage::own(DAVIT).await, davit_dev::free_port().unwrap());
    let (certificate, file) = (issue_certificate(&stage), stage.file("errands.wasm", fixtures::built("errands")));
    let registry = Registry::start().await;
    let reference = format!("{}/errands:1", registry.address);
    stage.davit(&["plugin", "push", &file, &reference, "--plain-http"]).await.unwrap();
    let yaml = stage
        .davit(&["plugin", "manifests", &reference, "--plain-http", "--cert-manager", "-n", "default"])
        .await
        .unwrap();
    let mut objects: Vec<Value> = serde_saphyr::from_multiple(&yaml).unwrap();
    for webhook in objects.iter_mut().filter_map(|it| it.get_mut("webhooks")?.get_mut(0)) {
        let url = format!("https://127.0.0.1:{port}{}", webhook["clientConfig"]["service"]["path"].as_str().unwrap());
        webhook["clientConfig"] = json!({"url": url, "caBundle": BASE64_STANDARD.encode(&certificate)});
    }
    stage.apply_all(objects).await;
    let folder = format!("--webhook-cert-path={}", stage.folder.path().display());
    let _operator = stage.operator(&["--plugins=none", &folder, &format!("--webhook-port={port}")]);
    stage.reach_reason(&PLUGIN.named("errands"), "Running").await;

    let (labels, pod) = (json!({"app": "web"}), json!({"containers": [{"name": "web", "image": "web:1"}]}));
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let deployment = stage.apply(object(&local(&Kind::new("apps/v1", "Deployment"), "web"), spec)).await;
    stage.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "default", "name": "default"}})).await;
    let pod = stage.apply(object(&local(&Kind::new("v1", "Pod"), "web"), pod)).await;
    let created = eventually(async || stage.try_create(&errand("scale", "Scale")).await).await;
    assert_eq!(created["metadata"]["labels"], json!({"admitted": "true"}));
    stage.reach(&deployment, json!({"spec": {"replicas": 3}})).await;
    stage.apply(errand("evict", "Evict")).await;
    stage.until(&pod, "gone", Value::is_null).await;
    stage.apply(errand("overstep", "Overstep")).await;
    stage
        .reach_reason(&PLUGIN.named("errands"), "it may not delete Errand default/overstep (at tests/fixtures/errands/")
        .await;
}
