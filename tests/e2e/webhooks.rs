//! Tests of the admission webhooks, and of renewing their certificate.

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_dev::{free_port, metal_crds};
use davit_tests::{Operator, Stage, eventually, objects::*};
use serde_json::{Value, json};

use crate::{DAVIT, http_client};

/// Writes a new certificate where the operator looks, and returns it.
pub fn issue_certificate(stage: &Stage) -> String {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    stage.file("tls.key", issued.signing_key.serialize_pem());
    stage.file("tls.crt", issued.cert.pem());
    issued.cert.pem()
}

async fn serve_webhooks(stage: &Stage, port: u16) -> Operator {
    let folder = format!("--webhook-cert-path={}", stage.folder.path().display());
    let operator = stage.operator(&[&folder, &format!("--webhook-port={port}"), "--plugins=endpoint,server"]);
    operator.runs("endpoint", 1).await;
    operator.runs("server", 1).await;
    operator
}

fn url(port: u16, kind: &str) -> String {
    format!("https://127.0.0.1:{port}/validate-metal-ironcore-dev-v1alpha1-{kind}")
}

/// Builds a webhook configuration. Each rule is a kind in lower case, and its operations.
pub fn configuration(port: u16, certificate: &str, rules: &[(&str, &[&str])]) -> Value {
    let webhook = |&(kind, operations): &(&str, &[&str])| {
        json!({
            "name": format!("v{kind}-v1alpha1.kb.io"),
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "failurePolicy": "Fail",
            "clientConfig": {"url": url(port, kind), "caBundle": BASE64_STANDARD.encode(certificate)},
            "rules": [{
                "apiGroups": ["metal.ironcore.dev"],
                "apiVersions": ["v1alpha1"],
                "resources": [format!("{}s", kind.trim_end_matches('s'))],
                "operations": operations,
            }],
        })
    };
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "metal"},
        "webhooks": rules.iter().map(webhook).collect::<Value>(),
    })
}

#[tokio::test]
async fn s22_the_api_server_enforces_what_the_plugins_decide() {
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(&metal_crds()).await;
    let (port, certificate) = (free_port().unwrap(), issue_certificate(&stage));
    let (first, second) =
        (stage.apply(endpoint("first", "AA:00")).await, stage.apply(endpoint("second", "BB:00")).await);
    let server = stage.apply(ignored_server("server").with(state("Maintenance", "Off"))).await;
    let secret = stage.apply(login().with(json!({"immutable": true}))).await;
    let _operator = serve_webhooks(&stage, port).await;
    let rules = [("endpoint", &["CREATE", "UPDATE"][..]), ("server", &["DELETE"]), ("bmcsecret", &["UPDATE"])];
    stage.apply(configuration(port, &certificate, &rules)).await;

    // Retry, because the API server learns of the webhook configuration through a watch, with some delay.
    let mut attempts = 0..;
    let refusal = eventually(async || {
        let change = json!({"stringData": {"password": format!("new-{:?}", attempts.next())}});
        stage.try_patch(&secret, change).await.err().ok_or("an immutable secret was changed".into())
    });
    let refusal = refusal.await;
    assert!(refusal.contains("immutable") && !refusal.contains("new-"), "{refusal}");

    let duplicate = json!({"spec": {"macAddress": "aa:00"}});
    for refused in [stage.try_apply(&endpoint("third", "AA:00")).await, stage.try_patch(&second, duplicate).await] {
        let refusal = refused.unwrap_err();
        assert!(refusal.starts_with("422") && refusal.contains("spec.MACAddress"), "{refusal}");
    }
    stage.patch(&first, json!({"spec": {"ip": "127.0.0.2"}})).await;

    assert!(stage.try_delete(&server).await.unwrap_err().starts_with("403"));
    stage.patch(&server, annotation("metal.ironcore.dev/force-update-resource", "ForceUpdateOrDeleteInProgress")).await;
    stage.delete(&server).await;
}

#[tokio::test]
async fn a_renewed_certificate_is_served_at_once_and_a_broken_one_is_not() {
    let stage = Stage::new(DAVIT).await;
    let (port, old) = (free_port().unwrap(), issue_certificate(&stage));
    let _operator = serve_webhooks(&stage, port).await;
    let post_trusting = async |certificate: &str| {
        let client = http_client().tls_certs_only([reqwest::Certificate::from_pem(certificate.as_bytes()).unwrap()]);
        client
            .build()
            .unwrap()
            .post(url(port, "endpoint"))
            .body("{")
            .send()
            .await
            .ok()
            .map(|reply| reply.status().as_u16())
    };
    assert_eq!(post_trusting(&old).await, Some(400));
    let new = issue_certificate(&stage);
    assert_eq!((post_trusting(&old).await, post_trusting(&new).await), (None, Some(400)));
    stage.file("tls.crt", "");
    assert_eq!(post_trusting(&new).await, Some(400));
}
