//! Checks that the operator's RBAC covers a plugin, before the plugin starts and not halfway through its work.

use davit_cluster::{Cluster, KIND_NOT_SERVED};
use davit_contract::{Error, Kind, Manifest};
use davit_policy::rbac::{self, Need};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::error::StartError;

const REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SelfSubjectAccessReview");

pub async fn check(cluster: &Cluster, manifest: &Manifest) -> Result<(), StartError> {
    let is_optional =
        |need: &Need| need.is_conditional || manifest.watch(&need.kind).is_some_and(|watch| watch.optional);
    let needs: Vec<_> = rbac::needs(manifest).into_iter().filter(|need| !is_optional(need)).collect();
    let missing: Vec<_> =
        stream::iter(needs).map(|need| missing_permission(cluster, need)).buffered(8).try_collect().await?;
    let missing: Vec<_> = missing.into_iter().flatten().collect();
    match missing.is_empty() {
        true => Ok(()),
        false => Err(StartError::Waiting(format!("RBAC does not let the operator {}", missing.join(", ")))),
    }
}

/// Asks the API server about one permission, and describes it if the operator lacks it.
async fn missing_permission(
    cluster: &Cluster,
    Need { namespace, kind, subresource, verb, .. }: Need,
) -> Result<Option<String>, Error> {
    let resource = match cluster.plural(&kind).await {
        Err(error) if error.reason == KIND_NOT_SERVED => return Ok(None),
        plural => plural?,
    };
    let attributes = json!({"namespace": namespace, "group": kind.group(), "resource": resource, "subresource": subresource, "verb": verb});
    let is_allowed = cluster.review(&REVIEW, json!({"resourceAttributes": attributes})).await?["allowed"] == true;
    let name = format!("{}/{subresource}", format!("{resource}.{}", kind.group()).trim_end_matches('.'));
    let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    Ok((!is_allowed).then(|| format!("{verb} {}{place}", name.trim_end_matches('/'))))
}
