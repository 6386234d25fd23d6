//! Asks the API server whether the operator's service account may do all that its plugins need.

use std::collections::BTreeSet;

use davit_cluster::{Cluster, KIND_NOT_SERVED};
use davit_contract::{Kind, Manifest, Settings};
use davit_policy::rbac::needs;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Verdict, deployment::Deployment, some_of, unchecked};

const REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SubjectAccessReview");
const HOST_RULES: &str = include_str!("../../../../../assets/chart/host-rules.yaml");

/// The `resourceAttributes` of a review.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Access {
    group: String,
    resource: String,
    subresource: String,
    namespace: Option<String>,
    verb: String,
}

#[derive(Deserialize)]
struct HostRule {
    /// Names the namespace of a rule that is not cluster-wide.
    setting: Option<String>,
    rule: Rule,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    api_groups: [String; 1],
    resources: [String; 1],
    verbs: Vec<String>,
}

pub async fn check(cluster: &Cluster, deployment: &Deployment) -> Verdict {
    let mut wanted = BTreeSet::from_iter(of_host(deployment));
    for need in running_plugins(deployment).iter().flat_map(needs).filter(|need| !need.is_conditional) {
        let resource = match cluster.plural(&need.kind).await {
            Err(error) if error.reason == KIND_NOT_SERVED => continue,
            plural => plural.map_err(unchecked)?,
        };
        let (group, subresource, verb) = (need.kind.group().into(), need.subresource.into(), need.verb.into());
        wanted.insert(Access { group, resource, subresource, namespace: need.namespace, verb });
    }
    let (namespace, account) = (deployment.namespace(), deployment.service_account());
    let user = format!("system:serviceaccount:{namespace}:{account}");
    let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
    let mut refused = Vec::new();
    for access in &wanted {
        let spec = json!({"user": user, "groups": groups, "resourceAttributes": access});
        if cluster.review(&REVIEW, spec).await.map_err(unchecked)?["allowed"] != true {
            let Access { verb, resource, subresource, namespace, .. } = access;
            let place = namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
            refused.push(format!("{verb} {}{place}", format!("{resource}/{subresource}").trim_end_matches('/')));
        }
    }
    match some_of(refused) {
        None => Ok(format!("the service account {account} has the {} rights that it needs", wanted.len())),
        Some(refused) => Err(format!("the service account {account} may not {refused}; apply this release's roles")),
    }
}

fn of_host(deployment: &Deployment) -> Vec<Access> {
    let rules: Vec<HostRule> = serde_saphyr::from_str(HOST_RULES).expect("the chart's rules are well formed");
    let accesses = |HostRule { setting, rule }| {
        let Rule { api_groups: [group], resources: [name], verbs } = rule;
        let lease_namespace = deployment.flag("leader-election-namespace");
        let namespace =
            setting.map(|it| lease_namespace.filter(|_| it == "lease-namespace").unwrap_or(deployment.namespace()));
        verbs.into_iter().map(move |verb| {
            let (resource, subresource) = name.split_once('/').unwrap_or((&name, ""));
            let namespace = namespace.map(Into::into);
            Access { group: group.clone(), resource: resource.into(), subresource: subresource.into(), namespace, verb }
        })
    };
    rules.into_iter().flat_map(accesses).collect()
}

/// The manifests of the bundled plugins that the flags turn on. One that lacks a required setting stays off.
fn running_plugins(deployment: &Deployment) -> Vec<Manifest> {
    let is_chosen = |manifest: &Manifest| match deployment.flag("plugins") {
        Some(names) => names.split(',').any(|name| name == manifest.name),
        None => !manifest.off_by_default,
    };
    let configured = |manifest: Manifest| {
        let settings =
            Settings::resolve(&manifest.settings, |it| Ok(deployment.flag(&it.name).map(Into::into))).ok()?;
        manifest.expand(&settings).ok()
    };
    let bundled = davit_bundle::manifests().expect("the bundled manifests are well formed");
    bundled.into_iter().filter(is_chosen).filter_map(configured).collect()
}
