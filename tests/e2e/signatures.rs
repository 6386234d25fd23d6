//! Tests of plugins that must be signed, with the real cosign and a real registry.

use std::fs;

use davit_tests::{
    Operator, Stage, copy_plugin,
    delivery::{PLUGIN, Registry, plugin_in},
    fixtures::{self, edition},
    objects::*,
    run,
};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::DAVIT;

/// Keeps cosign from the public transparency log.
const OFFLINE: [&str; 2] = ["--use-signing-config=false", "--tlog-upload=false"];

struct Key {
    private: String,
    public: String,
}

async fn cosign(stage: &Stage, arguments: &[&str]) {
    run(Command::new("cosign").args(arguments).env("COSIGN_PASSWORD", "").env("HOME", stage.folder.path()))
        .await
        .unwrap();
}

impl Key {
    async fn generate(stage: &Stage, name: &str) -> Self {
        let prefix = stage.folder.path().join(name).display().to_string();
        cosign(stage, &["generate-key-pair", "--output-key-prefix", &prefix]).await;
        Self { private: format!("{prefix}.key"), public: format!("{prefix}.pub") }
    }

    async fn sign(&self, stage: &Stage, reference: &str) {
        cosign(stage, &["sign", OFFLINE[0], OFFLINE[1], "--key", &self.private, reference]).await;
    }

    async fn sign_file(&self, stage: &Stage, file: &str) -> String {
        let bundle = format!("{file}.sigstore.json");
        cosign(stage, &["sign-blob", OFFLINE[0], OFFLINE[1], "--key", &self.private, "--bundle", &bundle, file]).await;
        bundle
    }

    fn demanded_by(&self, plugin: &Value) -> Value {
        plugin.clone().with(json!({"spec": {"source": {"publicKeys": fs::read_to_string(&self.public).unwrap()}}}))
    }
}

/// Pushes an edition of the rogue plugin under its letter, and returns the reference with the manifest's digest.
async fn push(stage: &Stage, registry: &Registry, letter: char) -> String {
    let (file, tagged) =
        (stage.file("push.wasm", fixtures::rogue(letter)), format!("{}/rogue:{letter}", registry.address));
    stage.davit(&["plugin", "push", &file, &tagged, "--plain-http", "--print-reference"]).await.unwrap().trim().into()
}

async fn manifests(stage: &Stage, arguments: &[&str]) -> Result<Value, String> {
    Ok(plugin_in(&stage.davit(&[&["plugin", "manifests", "--plain-http"], arguments].concat()).await?))
}

fn operator(stage: &Stage, flags: &[&str]) -> Operator {
    let precompiled = format!("--precompiled={}", std::env::var("DAVIT_COMPILE_CACHE").unwrap());
    let cache = format!("--compile-cache={}/cache", stage.folder.path().display());
    stage.operator(&[&["--plugins=none", &precompiled, &cache], flags].concat())
}

#[tokio::test]
async fn an_unsigned_or_wrongly_signed_component_never_runs_and_a_signed_one_outlasts_its_registry() {
    let (stage, registry, rogue) = (Stage::new(DAVIT).await, Registry::start().await, PLUGIN.named("rogue"));
    let (ours, theirs) = (Key::generate(&stage, "ours").await, Key::generate(&stage, "theirs").await);
    let (a, b) = (push(&stage, &registry, 'A').await, push(&stage, &registry, 'B').await);
    let first = operator(&stage, &[]);
    let refusal = manifests(&stage, &[&a, "--public-key", &ours.public]).await.unwrap_err();
    assert!(refusal.contains("the operator would not run this plugin"), "{refusal}");

    stage.apply(ours.demanded_by(&manifests(&stage, &[&a]).await.unwrap())).await;
    let unsigned = why(&stage.reach_reason(&rogue, "Unsigned: checked against its publicKeys").await);
    theirs.sign(&stage, &a).await;
    stage.until(&rogue, "another refusal", |it| why(it) != unsigned && why(it).contains("Unsigned")).await;
    assert_eq!(first.entries(json!({"message": "plugin running"})), [] as [Value; 0]);
    ours.sign(&stage, &a).await;
    assert_eq!(edition(&stage, 1).await, 'A');

    let signed =
        manifests(&stage, &[&format!("{}/rogue:A", registry.address), "--public-key", &ours.public]).await.unwrap();
    assert_eq!(signed["spec"]["source"]["oci"]["manifestDigest"], a.split('@').nth(1).unwrap());
    stage.reach(&rogue, json!({"status": {"lastGoodDigest": signed["spec"]["source"]["digest"]}})).await;
    // The signed manifest of one version must not vouch for another.
    let other = manifests(&stage, &[&b]).await.unwrap()["spec"]["source"]["digest"].take();
    stage.apply(signed.clone().with(json!({"spec": {"source": {"digest": other}}}))).await;
    stage.reach_reason(&rogue, "Unsigned").await;
    assert_eq!(edition(&stage, 2).await, 'A');

    drop((first, registry));
    let _second = operator(&stage, &[]);
    assert_eq!(edition(&stage, 3).await, 'A');
    stage.apply(Key::generate(&stage, "new").await.demanded_by(&signed)).await;
    stage.reach(&rogue, json!({"status": {"digest": null}})).await;
}

#[tokio::test]
async fn an_administrators_key_binds_every_plugin_and_file_before_it_is_even_parsed() {
    let (stage, rogue) = (Stage::new(DAVIT).await, PLUGIN.named("rogue"));
    let key = Key::generate(&stage, "site").await;
    copy_plugin(&stage.plugin_dir(), "junk", b"not WebAssembly");
    copy_plugin(&stage.plugin_dir(), "rogue", &fixtures::rogue('A'));
    let _operator = operator(&stage, &["--plugin-public-keys", &key.public]);
    for name in ["junk", "rogue"] {
        stage.reach_reason(&PLUGIN.named(name), "Unsigned: checked against --plugin-public-keys").await;
    }
    key.sign_file(&stage, stage.plugin_dir().join("rogue.wasm").to_str().unwrap()).await;
    assert_eq!(edition(&stage, 1).await, 'A');

    stage.apply(stage.upload(&fixtures::rogue('B')).await).await;
    stage.reach_reason(&rogue, "Unsigned").await;
    assert_eq!(edition(&stage, 2).await, 'A');
    let file = stage.file("b.wasm", fixtures::rogue('B'));
    let bundle = key.sign_file(&stage, &file).await;
    let yaml = stage.davit(&["plugin", "manifests", &file, "--signature", &bundle, "-n", "default"]).await.unwrap();
    let objects: Vec<Value> = serde_saphyr::from_multiple(&yaml).unwrap();
    stage.apply_all(objects.into_iter().filter(|it| it["kind"] == "ConfigMap" || it["kind"] == "Plugin")).await;
    stage.reach_reason(&rogue, "Running").await;
    assert_eq!(edition(&stage, 3).await, 'B');
}

#[tokio::test]
async fn a_reference_is_inspected_and_the_usual_mistakes_with_one_are_named() {
    let (stage, registry) = (Stage::new(DAVIT).await, Registry::start().await);
    let (reference, tagged) = (push(&stage, &registry, 'A').await, format!("{}/rogue:A", registry.address));
    for reference in [&reference, &tagged] {
        let printed = stage.davit(&["plugin", "inspect", reference, "--plain-http"]).await.unwrap();
        assert!(printed.starts_with("rogue 0.1.0"), "{printed}");
    }
    let refusal = stage.davit(&["plugin", "push", "server", &tagged]).await.unwrap_err();
    assert!(refusal.contains("--plain-http"), "{refusal}");

    let (plugin, _operator) = (manifests(&stage, &[&reference]).await.unwrap(), operator(&stage, &[]));
    let mistaken = plugin.clone().with(json!({"spec": {"source": {"digest": reference.split('@').nth(1)}}}));
    let refusal = why(&stage.reach_reason(&stage.apply(mistaken).await, "Refused").await);
    assert!(
        refusal.contains("manifest") && refusal.contains(plugin["spec"]["source"]["digest"].as_str().unwrap()),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_signed_canary_takes_all_objects_when_the_good_version_is_unsigned() {
    let (stage, registry, rogue) = (Stage::new(DAVIT).await, Registry::start().await, PLUGIN.named("rogue"));
    let ours = Key::generate(&stage, "ours").await;
    let (a, b) = (push(&stage, &registry, 'A').await, push(&stage, &registry, 'B').await);
    let _operator = stage.operator(&["--plugins=none"]);
    let unsigned = manifests(&stage, &[&a]).await.unwrap();
    let good = json!({"status": {"lastGoodDigest": unsigned["spec"]["source"]["digest"]}});
    stage.reach(&stage.apply(unsigned).await, good).await;

    ours.sign(&stage, &b).await;
    stage.apply(manifests(&stage, &[&b, "--public-key", &ours.public, "--canary", "10"]).await.unwrap()).await;
    stage.reach_reason(&rogue, "Proving: ").await;
    assert_eq!(edition(&stage, 1).await, 'B');
}
