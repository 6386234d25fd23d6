//! Tests of `davit move`, which copies the metal objects from one cluster to another.

use std::{
    future::poll_fn,
    io::{self, Write},
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    task::Poll,
};

use anyhow::Result;
use davit_dev::metal_crds;
use davit_move::{self as transfer, Args};
use futures::{StreamExt, TryStreamExt, stream};
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams, WatchEvent, WatchParams},
};
use metal_api::names::{CLAIM_FINALIZER, OPERATION, SERVER_FINALIZER};
use serde_json::{Value, json};

use crate::support::{API_VERSION, Cluster, assert_fails, parse, soon};

const SERVER: &str = "Server one";
const CLAIM: &str = "ServerClaim team/web";
const BOOT: &str = "ServerBootConfiguration team/web";
const MAINTENANCE_BOOT: &str = "ServerBootConfiguration default/one";
const FLEET: [&str; 7] = ["Endpoint rack", "BMCSecret login", "BMC rack", CLAIM, BOOT, SERVER, MAINTENANCE_BOOT];

/// Runs all checks of `move` as one test, so that they share two API servers.
#[tokio::test]
async fn moving() {
    let (usual, picky) = (metal_crds(), picky_crds());
    let (source, target) = tokio::join!(Cluster::start(&usual), Cluster::start(&picky));
    let clusters = Clusters { source, target };
    for cluster in [&clusters.source, &clusters.target] {
        cluster.create("Namespace team", json!({})).await;
    }
    copies_a_fleet_and_then_skips_it(clusters.reset().await).await;
    a_dry_run_only_lists(clusters.reset().await).await;
    reports_every_obstacle_before_writing(clusters.reset().await).await;
    finishes_after_an_interruption(clusters.reset().await).await;
    keeps_a_server_paused_until_its_claim_follows(clusters.reset().await).await;
    drops_an_owner_that_stays_behind(clusters.reset().await).await;
    removes_only_what_it_created(&clusters).await;
    pauses_again_before_it_removes(clusters.reset().await).await;
    reads_every_page(clusters.reset().await).await;
}

/// CRDs that lack a kind and a field, and that refuse certain objects at each stage of a move.
fn picky_crds() -> Vec<Value> {
    let mut crds = metal_crds();
    crds.retain(|crd| crd["spec"]["names"]["kind"] != "BMCVersionSet");
    for crd in &mut crds {
        let kind = crd["spec"]["names"]["kind"].clone();
        let fields = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
        if kind == "Server" {
            fields["spec"]["properties"].as_object_mut().unwrap().remove("unclaimable");
            fields["spec"]["properties"]["uuid"]["enum"] = json!(["usual", "frozen"]);
            fields["spec"]["x-kubernetes-validations"] = json!([{"rule": "self.uuid != 'frozen' || self == oldSelf"}]);
            fields["status"]["properties"]["model"]["maxLength"] = json!(5);
        } else if kind == "BMCSecret" {
            fields["stringData"]["additionalProperties"]["enum"] = json!(["hunter2", "other"]);
        }
    }
    crds
}

struct Clusters {
    source: Cluster,
    target: Cluster,
}

impl Clusters {
    /// Empties the target, and leaves a machine that is in use in the source.
    async fn reset(&self) -> &Self {
        tokio::join!(self.source.clear(), self.target.clear());
        let create = |id, object| self.source.create(id, object);
        let endpoint = create("Endpoint rack", json!({"spec": {"ip": "127.0.0.1"}})).await;
        let login = json!({"metadata": owned_by(&endpoint), "stringData": {"password": "hunter2"}});
        create("BMCSecret login", login).await;
        let mut bmc = json!({"metadata": owned_by(&endpoint), "status": {"state": "Enabled"}});
        bmc["metadata"]["annotations"] = json!({OPERATION: "ignore"});
        bmc["spec"] = json!({
            "endpointRef": {"name": "rack"},
            "bmcSecretRef": {"name": "login"},
            "protocol": {"name": "Redfish", "port": 443},
        });
        let bmc = create("BMC rack", bmc).await;
        let claim = json!({
            "metadata": {"finalizers": [CLAIM_FINALIZER], "labels": {"app": "web"}, "annotations": {"note": "kept"}},
            "spec": {"power": "On", "image": "os", "serverRef": {"name": "one"}},
            "status": {"phase": "Bound"},
        });
        let claim = create(CLAIM, claim).await;
        let boot_for = |owner| json!({"metadata": owned_by(owner), "spec": {"serverRef": {"name": "one"}}, "status": {"state": "Ready"}});
        let boot = create(BOOT, boot_for(&claim)).await;
        let mut server = json!({"metadata": owned_by(&bmc), "status": {"state": "Reserved", "powerState": "On"}});
        server["metadata"]["finalizers"] = json!([SERVER_FINALIZER]);
        server["spec"] =
            json!({"uuid": "usual", "serverClaimRef": full_ref(&claim), "bootConfigurationRef": full_ref(&boot)});
        let server = create(SERVER, server).await;
        let own_boot = create(MAINTENANCE_BOOT, boot_for(&server)).await;
        self.source.patch(SERVER, json!({"spec": {"maintenanceBootConfigurationRef": full_ref(&own_boot)}})).await;
        self
    }

    fn args(&self, flags: &str) -> Args {
        let (source, target) = (self.source.kubeconfig(), self.target.kubeconfig());
        parse(&format!("--source-kubeconfig {source} --target-kubeconfig {target} {flags}"))
    }

    /// Runs `move`, asserts that the source was not written, and returns the report.
    async fn run(&self, flags: &str) -> Result<String> {
        let (before, mut report) = (self.source.everything().await, Vec::new());
        let result = transfer::run_on(self.args(flags), &mut report).await;
        assert_eq!(self.source.everything().await, before, "the source was written");
        result.map(|()| String::from_utf8(report).unwrap())
    }

    /// Asserts that the copies equal the originals, with each UID replaced by its counterpart.
    async fn assert_moved(&self, ids: &[&str]) {
        let mut pairs = Vec::new();
        for id in FLEET {
            pairs.push((id, self.source.get(id).await, self.target.get(id).await));
        }
        let uid = |object: &Value| object["metadata"]["uid"].to_string();
        let remap = |text: String| pairs.iter().fold(text, |text, (_, old, new)| text.replace(&uid(old), &uid(new)));
        let essence = |mut object: Value| {
            let assigned = ["resourceVersion", "generation", "creationTimestamp", "managedFields"];
            object["metadata"].as_object_mut().unwrap().retain(|field, _| !assigned.contains(&field.as_str()));
            // The source's CRD fills this in, and the target's lacks the field.
            object["spec"]
                .as_object_mut()
                .into_iter()
                .for_each(|spec| spec.retain(|name, value| name != "unclaimable" || *value == true));
            object.to_string()
        };
        for (id, original, copy) in pairs.iter().filter(|(id, ..)| ids.contains(id)) {
            assert_eq!(essence(copy.clone()), remap(essence(original.clone())), "{id}");
        }
    }
}

fn owned_by(owner: &Value) -> Value {
    let (kind, name, uid) = (&owner["kind"], &owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!({"ownerReferences": [{"apiVersion": API_VERSION, "kind": kind, "name": name, "uid": uid, "controller": true}]})
}

fn full_ref(object: &Value) -> Value {
    let metadata = &object["metadata"];
    json!({"kind": object["kind"], "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]})
}

/// Whether the object is ignored and has no finalizers, so no operator acts on it and deleting it releases nothing.
fn is_inert(object: &DynamicObject) -> bool {
    object.annotations().get(OPERATION).is_some_and(|operation| operation == "ignore") && object.finalizers().is_empty()
}

async fn copies_a_fleet_and_then_skips_it(clusters: &Clusters) {
    let report = clusters.run("--verbose").await.unwrap();
    clusters.assert_moved(&FLEET).await;
    assert!(FLEET.iter().all(|id| report.contains(&format!("created {id}\n"))), "{report}");
    assert!(report.rfind("created ") < report.find("activated "), "{report}");

    let moved = clusters.target.everything().await;
    assert_eq!(clusters.run("").await.unwrap(), "0 created, 0 finished, 7 there already\n");
    assert_eq!(clusters.target.everything().await, moved);
}

async fn a_dry_run_only_lists(clusters: &Clusters) {
    let report = clusters.run("--dry-run").await.unwrap();
    assert!(FLEET.iter().all(|id| report.contains(&format!("would create {id}\n"))), "{report}");
    assert_eq!(clusters.target.everything().await, []);
}

async fn reports_every_obstacle_before_writing(clusters: &Clusters) {
    let Clusters { source, target } = clusters;
    source.create("Namespace lab", json!({})).await;
    source.create("ServerClaim lab/test", json!({"spec": {"power": "On", "image": "os"}})).await;
    let template = json!({"version": "1", "image": {"URI": "file"}});
    source.create("BMCVersionSet all", json!({"spec": {"bmcSelector": {}, "bmcVersionTemplate": template}})).await;
    source.create("BMCSecret spare", json!({"stringData": {"pass\x1bword": "hunter2"}})).await;
    target.create("BMCSecret spare", json!({"stringData": {"pass\x1bword": "other"}})).await;
    let before = target.everything().await;
    let expected = r"nothing was moved:
  the target has no CustomResourceDefinition for BMCVersionSet
  the target has no namespace lab
  BMCSecret spare differs in the target, at stringData.pass\u{1b}word";
    assert_eq!(clusters.run("").await.unwrap_err().to_string(), expected);
    assert_eq!(target.everything().await, before);
    assert_fails(clusters.run("--namespace typo").await, r#"in the source: namespace "typo" does not exist"#);
}

/// A writer that sets a flag when a given line of the report is written.
struct Tripwire<'a>(&'a str, &'a AtomicBool);

impl Write for Tripwire<'_> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.1.fetch_or(text == self.0.as_bytes(), Ordering::Relaxed);
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn finishes_after_an_interruption(clusters: &Clusters) {
    let tripped = AtomicBool::new(false);
    let mut report = Tripwire("created Server one", &tripped);
    tokio::select! {
        biased;
        ended = transfer::run_on(clusters.args("--verbose"), &mut report) => panic!("not interrupted: {ended:?}"),
        () = poll_fn(|_| if tripped.load(Ordering::Relaxed) { Poll::Ready(()) } else { Poll::Pending }) => {}
    }
    assert!(clusters.target.everything().await.iter().all(is_inert));
    assert_eq!(clusters.run("").await.unwrap(), "1 created, 6 finished, 0 there already\n");
    clusters.assert_moved(&FLEET).await;
}

async fn keeps_a_server_paused_until_its_claim_follows(clusters: &Clusters) {
    let report = clusters.run("--namespace default").await.unwrap();
    let warning = "warning: Server one stays paused until ServerClaim team/web is moved too";
    assert_eq!(report, format!("{warning}\n5 created, 0 finished, 0 there already\n"));
    assert!(is_inert(&serde_json::from_value(clusters.target.get(SERVER).await).unwrap()));

    assert_eq!(clusters.run("--namespace team").await.unwrap(), "2 created, 1 finished, 3 there already\n");
    clusters.assert_moved(&[CLAIM, BOOT, MAINTENANCE_BOOT]).await;
    let server = clusters.target.get(SERVER).await;
    assert_eq!(server["metadata"]["annotations"], Value::Null);
    assert_eq!(server["spec"]["bootConfigurationRef"], full_ref(&clusters.target.get(BOOT).await));
    assert_eq!(server["spec"]["serverClaimRef"], full_ref(&clusters.source.get(CLAIM).await), "it cannot be switched");
}

async fn drops_an_owner_that_stays_behind(clusters: &Clusters) {
    let machine = json!({"apiVersion": "example.com/v1", "kind": "Machine", "name": "m", "uid": "elsewhere"});
    clusters.source.patch(CLAIM, json!({"metadata": {"ownerReferences": [machine]}})).await;
    let report = clusters.run("").await.unwrap();
    assert!(report.starts_with("warning: ServerClaim team/web loses its owner Machine m"), "{report}");
    assert_eq!(clusters.target.get(CLAIM).await["metadata"]["ownerReferences"], Value::Null);
    assert_eq!(clusters.run("").await.unwrap(), "0 created, 0 finished, 7 there already\n");
}

async fn removes_only_what_it_created(clusters: &Clusters) {
    for (id, object, cause) in [
        ("Server two", json!({"spec": {"uuid": "refused"}}), "cannot create Server two: Server.metal.ironcore.dev"),
        ("Server two", json!({"spec": {"uuid": "usual", "unclaimable": true}}), r#"did not keep "spec.unclaimable""#),
        ("Server two", json!({"spec": {"uuid": "usual"}, "status": {"model": "too long"}}), "cannot set the status"),
        ("BMCSecret two", json!({"stringData": {"password": "t0p-secret"}}), "answered 422 Invalid"),
    ] {
        clusters.reset().await.source.create(id, object).await;
        clusters.target.create("Endpoint rack", json!({"spec": {"ip": "127.0.0.1"}})).await;
        let before = clusters.target.everything().await;
        let message = assert_fails(clusters.run("").await, cause);
        assert!(message.ends_with("has been removed") && !message.contains("t0p-secret"), "{message}");
        assert_eq!(clusters.target.everything().await, before);
    }
}

async fn pauses_again_before_it_removes(clusters: &Clusters) {
    clusters.source.patch(SERVER, json!({"spec": {"uuid": "frozen"}})).await;
    let claims = clusters.target.api("ServerClaim", None);
    let since = claims.list(&ListParams::default()).await.unwrap().metadata.resource_version.unwrap();
    assert_fails(clusters.run("").await, "cannot activate Server one");
    assert_eq!(clusters.target.everything().await, []);

    let mut events = pin!(claims.watch(&WatchParams::default().disable_bookmarks(), &since).await.unwrap());
    let mut history = Vec::new();
    while let WatchEvent::Added(claim) | WatchEvent::Modified(claim) = soon(events.try_next()).await.unwrap().unwrap() {
        assert_eq!(claim.metadata.deletion_timestamp, None, "a finalizer was left to run");
        history.push(if is_inert(&claim) { "inert" } else { "active" });
    }
    history.dedup();
    assert_eq!(history, ["inert", "active", "inert"]);
}

async fn reads_every_page(clusters: &Clusters) {
    let create = |n| async move { drop(clusters.source.create(&format!("BMCSecret spare-{n}"), json!({})).await) };
    stream::iter(0..500).for_each_concurrent(8, create).await;
    let report = clusters.run("--dry-run").await.unwrap();
    assert!(report.ends_with("dry run: 507 to create, 0 to finish, 0 there already\n"));
}
