//! Has the API server call the webhooks on the metal kinds, by a request that it does not store.

use davit_cluster::Cluster;
use davit_contract::{Change, ErrorKind, Kind, Resource, Selector, Write};
use metal_api::Endpoint;
use serde_json::{Value, json};

use super::{Verdict, list, unchecked};

const CONFIGURATION: Kind = Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration");

pub async fn check(cluster: &Cluster) -> Verdict {
    let configurations = list(cluster, CONFIGURATION, Selector::default()).await?;
    let webhooks = configurations.iter().filter_map(|it| it["webhooks"].as_array()).flatten();
    let on_endpoints = Vec::from_iter(webhooks.filter(|webhook| guards_endpoints(webhook)));
    if on_endpoints.is_empty() {
        return Ok("none guards Endpoints, so none was called".into());
    }
    let (target, kind) = (Endpoint::KIND.named("davit-doctor"), Endpoint::KIND);
    let spec = json!({"macAddress": "02:00:00:00:00:00", "ip": "192.0.2.1"});
    let probe =
        json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": target.name}, "spec": spec});
    match cluster.preview(&Write { target, change: Change::Create(probe) }).await {
        Err(error) if error.message.contains("failed calling webhook") => {
            Err(format!("{}; until it answers, the objects that it guards cannot be changed", error.message))
        }
        Err(error) if error.kind != ErrorKind::Invalid && !error.message.contains("admission webhook") => {
            Err(unchecked(error))
        }
        _ if on_endpoints.iter().all(|webhook| webhook["failurePolicy"] == "Ignore") => {
            Ok("their failurePolicy is Ignore, so a failure would not show".into())
        }
        _ => Ok("the API server reaches them, and trusts their certificate".into()),
    }
}

fn guards_endpoints(webhook: &Value) -> bool {
    let has = |list: &Value, name: &str| list.as_array().is_some_and(|list| list.contains(&json!(name)));
    let mut rules = webhook["rules"].as_array().into_iter().flatten();
    rules.any(|rule| has(&rule["apiGroups"], Endpoint::KIND.group()) && has(&rule["resources"], "endpoints"))
}
