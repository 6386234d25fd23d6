//! Tests of leader election.

use std::{process::Command, sync::Arc};

use davit_blobs::{BlobStore, StoreConfig};
use davit_cluster::{Cluster, Election};
use davit_contract::{Kind, Settings, Watch};
use davit_controller::{LiveServices, PluginVersion, Role, Runtime, RuntimeConfig};
use davit_gate::{GateContext, GatedPlugin};
use davit_redfish::Transport;
use davit_services::{Cause, Outcome};
use davit_sim::{BmcConfig, Scheme};
use davit_tests::{Stage, commands_to, eventually, fixtures, objects::*};
use serde_json::json;

use crate::DAVIT;

#[tokio::test]
async fn only_the_holder_of_the_lease_acts_and_it_hands_over_when_it_ends() {
    let stage = Stage::new(DAVIT).await;
    let flags = ["--leader-elect", "--plugins=boot-configuration", "--zap-log-level=debug"];
    let (elected, reconciled) = (json!({"message": "became the leader"}), json!({"message": "reconciled"}));
    let pending = async |name| {
        let boot = stage.apply(object(&local(&BOOT, name), json!({"serverRef": {"name": "any"}}))).await;
        stage.reach(&boot, json!({"status": {"state": "Pending"}})).await;
    };
    let mut leader = stage.operator(&flags);
    leader.logs(1, elected.clone()).await;
    let mut standby = stage.operator(&flags);
    standby.runs("boot-configuration", 1).await;
    pending("first").await;
    assert_eq!((standby.entries(elected.clone()).len(), standby.entries(reconciled.clone()).len()), (0, 0));

    assert!(leader.process.terminate().await.unwrap().success());
    pending("second").await;
    standby.logs(1, reconciled).await;

    let lease = local(&Kind::new("coordination.k8s.io/v1", "Lease"), "f26702e4.ironcore.dev");
    stage.patch(&lease, json!({"spec": {"holderIdentity": "metal-operator"}})).await;
    assert_eq!(standby.process.exited().await.unwrap().code(), Some(1));
    assert!(standby.text().contains("lost the Lease"));
}

/// A replica that loses the Lease exits, so only the runtime itself can show what a call in flight is told until then.
#[tokio::test]
async fn a_call_on_a_replica_without_the_lease_sends_nothing() {
    let stage = Stage::new(DAVIT).await;
    let machine = stage.simulate(BmcConfig::default(), Scheme::Http).await;
    let orders = ["sign", "power-off"].map(|act| fixtures::order(act, act, &machine.url()));
    let orders = stage.apply_all(orders).await;
    let (cluster, gate) = (Arc::new(Cluster::new(stage.api.0.clone())), GateContext::default());
    gate.policies.load(&[]);
    let election = Election::new(cluster.clone(), "default", "never-taken", "standby".into());
    let runtime = Runtime::new(RuntimeConfig {
        blobs: BlobStore::new(StoreConfig { folder: None, capacity: 0 }, davit_oci::OciRegistries).unwrap(),
        cluster,
        leadership: election.leadership(),
        transport: Transport::new(Default::default()).unwrap(),
        gate: gate.clone(),
        budget: davit_budget::Budget::default(),
        dry_run: None,
        set_verbosity: Box::new(drop),
    });
    let rogue = tokio::task::spawn_blocking(|| davit_testkit::load(&fixtures::mighty_rogue())).await.unwrap();
    let plugin = GatedPlugin::new(rogue, Settings::default(), gate).await.unwrap();
    let version = Arc::new(PluginVersion::new(Arc::new(runtime), plugin, Role::Active));
    version.sync().await.unwrap();
    for order in &orders {
        let services = LiveServices::for_key(version.clone(), order.clone());
        let result = version.plugin.reconcile(services, order.clone(), Cause::Change, None).await.result;
        assert!(matches!(&result, Ok(Outcome::Transient(error)) if error.reason == "NotLeader"), "{result:?}");
    }
    assert_eq!((&stage.get(&orders[0]).await["data"]["signed"], commands_to(&machine).len()), (&json!(null), 0));
}

/// The test's runtime has one thread, so the cache gets no event while that waits for `kubectl`.
#[tokio::test]
async fn a_new_leaders_large_cache_is_current_and_lists_again_only_if_its_watch_cannot_show_that() {
    let mut stage = Stage::bare(DAVIT).await;
    let (kind, kubeconfig) = (Kind::new("v1", "ConfigMap"), stage.kubeconfig());
    let named = |name: String| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "default"}});
    stage.apply_all((0..1001).map(|number| named(format!("c{number}")))).await;
    let cluster = Cluster::new(stage.api.0.clone());
    let cache = cluster.watch(&Watch::new(kind.clone()));
    cache.try_sync().await.unwrap();
    let requests = || cluster.request_counts().into_values().sum::<u64>();
    let create_unseen = |what: &str, name: &str| {
        let mut kubectl = Command::new("kubectl");
        kubectl.args(["--kubeconfig", &kubeconfig, "-n", "default", "create", what, name]);
        assert!(kubectl.output().unwrap().status.success());
    };
    let fail_over = async |name: &str| {
        let before = requests();
        assert_eq!(cache.get(&local(&kind, name)), Ok(None));
        cluster.relist_all();
        cache.try_sync().await.unwrap();
        assert!(cache.get(&local(&kind, name)).unwrap().is_some());
        requests() - before
    };

    // The API server renews a Lease of its own now and then, which can come after the ConfigMap.
    let mut fewest = u64::MAX;
    for name in ["one", "two", "three"] {
        create_unseen("configmap", name);
        fewest = fewest.min(fail_over(name).await);
    }
    assert_eq!(fewest, 2, "one read of the resourceVersion, and one watch");

    // This etcd reports no progress, so nothing tells the watch of a write to another kind.
    create_unseen("configmap", "four");
    create_unseen("serviceaccount", "later");
    assert!(fail_over("four").await >= 5, "a list has three pages");

    // etcd may have been restored while the watch was broken, so a cache that looks current is listed all the same.
    stage.plane().stop_api_server();
    eventually(async || cache.staleness().map(drop).ok_or("the watch still works".into())).await;
    stage.plane().start_api_server().await.unwrap();
    eventually(async || cache.staleness().is_none().then_some(()).ok_or("the watch is still broken".into())).await;
    create_unseen("configmap", "five");
    assert!(fail_over("five").await >= 3, "a list has three pages");
}
