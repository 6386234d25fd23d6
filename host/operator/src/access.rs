//! Finds what RBAC lacks before a plugin starts, rather than halfway through its work.

use davit_cluster::KIND_NOT_SERVED;
use davit_contract::{Error, Kind, Manifest};
use davit_policy::rbac::{self, Need};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::{host::Host, setback::Setback};

const REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SelfSubjectAccessReview");

pub async fn check(host: &Host, manifest: &Manifest) -> Result<(), Setback> {
    let is_optional =
        |need: &Need| need.is_conditional || manifest.watch(&need.kind).is_some_and(|watch| watch.optional);
    let needs: Vec<_> = rbac::needs(manifest).into_iter().filter(|need| !is_optional(need)).collect();
    let lacks: Vec<_> = stream::iter(needs).map(|need| lack(host, need)).buffered(8).try_collect().await?;
    let lacks: Vec<_> = lacks.into_iter().flatten().collect();
    match lacks.is_empty() {
        true => Ok(()),
        false => Err(Setback::Waiting(format!("RBAC does not let the operator {}", lacks.join(", ")))),
    }
}

async fn lack(host: &Host, Need { namespace, kind, subresource, verb, .. }: Need) -> Result<Option<String>, Error> {
    let resource = match host.cluster.plural(&kind).await {
        Err(error) if error.reason == KIND_NOT_SERVED => return Ok(None),
        plural => plural?,
    };
    let attributes = json!({"namespace": namespace, "group": kind.group(), "resource": resource, "subresource": subresource, "verb": verb});
    let is_allowed = host.cluster.review(&REVIEW, json!({"resourceAttributes": attributes})).await?["allowed"] == true;
    let name = format!("{}/{subresource}", format!("{resource}.{}", kind.group()).trim_end_matches('.'));
    let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
    Ok((!is_allowed).then(|| format!("{verb} {}{place}", name.trim_end_matches('/'))))
}
