//! Compares the cluster's CRDs with those of this binary's release.

use std::collections::BTreeSet;

use davit_cluster::Cluster;
use davit_contract::Kind;
use serde_json::Value;

use super::{Verdict, some_of, unchecked};

const CRD: Kind = Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");
/// The tool that generates metal-operator's CRDs leaves this annotation.
const CONTROLLER_GEN: &str = "controller-gen.kubebuilder.io/version";

pub async fn check(cluster: &Cluster) -> Verdict {
    let ours = Vec::from_iter(davit_api::crds().chain(metal_api::crds::all()).map(|it| it.into_json()));
    let (mut missing, mut lacking, mut further, mut is_peers) = (Vec::new(), Vec::new(), Vec::new(), false);
    for own in &ours {
        let [name, kind] =
            [&own["metadata"]["name"], &own["spec"]["names"]["kind"]].map(|it| it.as_str().unwrap_or_default());
        let Some(json) = cluster.get(&CRD.named(name)).await.map_err(unchecked)? else {
            missing.push(kind.to_owned());
            continue;
        };
        let installed: Value = serde_json::from_slice(&json).unwrap_or_default();
        is_peers |= installed["metadata"]["annotations"].get(CONTROLLER_GEN).is_some();
        let [wanted, found] =
            [own, &installed].map(|crd| fields(kind, &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]));
        lacking.extend(wanted.difference(&found).cloned());
        further.extend(found.difference(&wanted).cloned());
    }
    let release = if is_peers { "metal-operator's" } else { "of an earlier release" };
    match (some_of(missing), some_of(lacking), some_of(further)) {
        (Some(missing), ..) => Err(format!("these are not installed: {missing}; install the chart, or apply crds/")),
        (_, Some(lacking), _) => Err(format!("they are {release}, and drop {lacking}; apply this release's")),
        (_, _, Some(further)) => Ok(format!("they are of a later release than this command, and add {further}")),
        _ => Ok(format!("all {} have the fields of this release, {}", ours.len(), env!("CARGO_PKG_VERSION"))),
    }
}

/// The path of each field beneath a schema.
fn fields(path: &str, schema: &Value) -> BTreeSet<String> {
    let properties = schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| *name != "metadata");
    let named = properties.flat_map(|(name, inner)| {
        let path = format!("{path}.{name}");
        fields(&path, inner).into_iter().chain([path])
    });
    named.chain(schema.get("items").into_iter().flat_map(|items| fields(path, items))).collect()
}
