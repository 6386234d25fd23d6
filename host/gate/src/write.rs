//! Completes and checks the document of a Kubernetes write, and trims its reply.

use bytes::Bytes;
use davit_contract::{Change, ErrorKind, PatchOptions, Write};
use davit_services::{Fault, ServiceResult};
use serde_json::{Value, json};

/// The API server cuts a `generateName` to this length, so that the whole name is a DNS label.
const MAX_PREFIX_BYTES: usize = 58;

/// Names a new object that has only a `generateName`. The API server could too, but then grants and Policies would
/// judge a nameless object, and a write whose reply is lost could not be looked up.
pub fn generate_name(Write { target, change }: &mut Write, suffix: impl FnOnce() -> String) {
    if let Change::Create(document) = change
        && let Some(prefix) = document["metadata"]["generateName"].as_str()
        && target.name.is_empty()
        && !prefix.is_empty()
    {
        target.name = format!("{}{}", &prefix[..prefix.floor_char_boundary(MAX_PREFIX_BYTES)], suffix());
    }
}

/// Keeps a patch of the scale to the replicas, since Policies judge it as a patch of the object itself.
pub fn check_subresource(write: &Write) -> Result<(), Fault> {
    let Change::Patch(patch, options @ PatchOptions { scale: true, .. }) = &write.change else { return Ok(()) };
    let mut allowed = json!({"spec": {"replicas": patch["spec"]["replicas"]}});
    if let Some(version) = patch.pointer("/metadata/resourceVersion") {
        allowed["metadata"] = json!({"resourceVersion": version});
    }
    let is_plain = patch["spec"]["replicas"].is_u64()
        && *patch == allowed
        && *options == PatchOptions { scale: true, ..PatchOptions::default() };
    let complaint =
        "a patch of the scale has only a count in spec.replicas and metadata.resourceVersion, and no other option";
    is_plain.then_some(()).ok_or_else(|| Fault::Contract(complaint.into()))
}

/// Writes the target's kind and name into the document, since the grant was checked against the target alone.
pub fn stamp_identity(Write { target, change }: &mut Write) -> ServiceResult<()> {
    let (Change::Create(document) | Change::Patch(document, PatchOptions { apply_as: Some(_), .. })) = change else {
        return Ok(());
    };
    let malformed = || ErrorKind::Invalid.because(format!("the document for {target} is not a Kubernetes object"));
    let fields = document.as_object_mut().ok_or_else(malformed)?;
    fields.insert("apiVersion".into(), json!(target.kind.api_version));
    fields.insert("kind".into(), json!(target.kind.kind));
    let metadata = fields.entry("metadata").or_insert_with(|| json!({})).as_object_mut().ok_or_else(malformed)?;
    metadata.insert("name".into(), json!(target.name));
    match &target.namespace {
        Some(namespace) => metadata.insert("namespace".into(), json!(namespace)),
        None => metadata.remove("namespace"),
    };
    Ok(())
}

/// Cuts a write's reply down to the object's identity, so that an empty patch is no way to read without a grant.
pub fn identity_of(object: &[u8]) -> Bytes {
    let object: Value = serde_json::from_slice(object).unwrap_or_default();
    let kept = ["name", "namespace", "uid", "resourceVersion"].into_iter();
    let metadata: Value = kept.filter_map(|field| Some((field, object["metadata"].get(field)?.clone()))).collect();
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata}).to_string().into()
}

#[cfg(test)]
mod tests {
    use davit_contract::Kind;

    use super::*;

    #[test]
    fn a_scale_is_a_count_and_nothing_else() {
        let is_accepted = |spec: Value| {
            let change = Change::Patch(json!({"spec": spec}), PatchOptions { scale: true, ..PatchOptions::default() });
            check_subresource(&Write { target: Kind::new("apps/v1", "Deployment").named("a"), change }).is_ok()
        };
        let specs = [json!({"replicas": 0}), json!({"replicas": null}), json!({"replicas": 1, "paused": true})];
        assert_eq!(specs.map(is_accepted), [true, false, false]);
    }
}
