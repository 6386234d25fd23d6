//! Checks an installation through the API server, with the caller's own rights.

mod addresses;
mod crds;
mod deployment;
mod rbac;
mod webhooks;

use anyhow::{Result, bail};
use davit_api::Plugin;
use davit_cluster::Cluster;
use davit_contract::{Kind, Query, Resource, Selector};
use davit_observe::pulse::{Liveness, Pulse};
use kube::Client;
use serde_json::Value;

use self::deployment::Deployment;
use crate::{Finding, Verdict};

const MAX_NAMED: usize = 4;

pub async fn examine(client: Client) -> Result<Vec<Finding>> {
    let liveness = Pulse::start(client.clone()).settled().await;
    if let Liveness::ApiServerSilent(cause) = liveness {
        bail!("{cause}; check the kubeconfig and its context");
    }
    let cluster = Cluster::new(client);
    let mut findings = vec![
        Finding::new("CRDs", crds::check(&cluster).await),
        Finding::new("Leader", leader(liveness)),
        Finding::new("Plugins", plugins(&cluster).await),
        Finding::new("Webhooks", webhooks::check(&cluster).await),
    ];
    match Deployment::all(&cluster).await {
        Err(why) => findings.push(Finding::new("Deployment", Err(why))),
        Ok(found) if found.is_empty() => {
            let note = "there is none, as with `davit dev`, so its RBAC and addresses were not checked";
            findings.push(Finding::new("Deployment", Ok(note.into())));
        }
        Ok(found) => {
            for deployment in &found {
                findings.push(Finding::new("Deployment", deployment.check()));
                findings.push(Finding::new("RBAC", rbac::check(&cluster, deployment).await));
                findings.extend(addresses::check(&cluster, deployment).await);
            }
        }
    }
    Ok(findings)
}

fn leader(liveness: Liveness) -> Verdict {
    match liveness {
        Liveness::Live(replica) => Ok(format!("{replica} renews its Lease")),
        Liveness::Unknown => Err("this cannot be checked, since you may not list Leases".into()),
        Liveness::OperatorSilent(replica, age) => {
            Err(format!("{replica} has not renewed its Lease for {} s; read its log", age.as_secs()))
        }
        _ => Err("no operator holds a Lease; read its log".into()),
    }
}

async fn plugins(cluster: &Cluster) -> Verdict {
    let objects = list(cluster, Plugin::KIND, Selector::default()).await?;
    let plugins =
        Vec::from_iter(objects.into_iter().filter_map(|object| serde_json::from_value::<Plugin>(object).ok()));
    let failing = plugins.iter().filter_map(|it| Some(format!("{} ({})", it.name(), it.status.fault()?.message)));
    match some_of(failing) {
        Some(failing) => Err(format!("these do not run as asked: {failing}")),
        None if plugins.is_empty() => Err("no operator has reported any".into()),
        None => Ok(format!("none of {} reports a fault", plugins.len())),
    }
}

async fn list(cluster: &Cluster, kind: Kind, selector: Selector) -> Result<Vec<Value>, String> {
    let listed = cluster.list(&Query { selector, ..Query::all(kind) }, |_| Ok(())).await.map_err(unchecked)?;
    Ok(listed.iter().filter_map(|json| serde_json::from_slice(json).ok()).collect())
}

fn unchecked(error: davit_contract::Error) -> String {
    format!("this cannot be checked: {}", error.message)
}

/// Names the first few, and counts the rest. Returns `None` if there are none.
fn some_of(names: impl IntoIterator<Item = String>) -> Option<String> {
    let names = Vec::from_iter(names);
    let (named, rest) = names.split_at(names.len().min(MAX_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
    (!names.is_empty()).then(|| named.join(", ") + &more)
}
