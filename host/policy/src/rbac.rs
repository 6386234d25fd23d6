//! Derives the RBAC rules that the operator needs in order to act on a manifest's permissions.

use std::collections::BTreeSet;

use davit_contract::{Kind, Manifest, Verb};

use crate::grant::ANY;

/// One RBAC verb that the operator needs on a kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub namespace: Option<String>,
    pub kind: Kind,
    /// The subresource, or empty for the object itself.
    pub subresource: &'static str,
    pub verb: &'static str,
    /// Whether the verb is needed only for some writes, or only in some clusters.
    pub is_conditional: bool,
}

/// Returns the RBAC verbs that a manifest needs. Rules with a wildcard are left out.
pub fn needs(manifest: &Manifest) -> BTreeSet<Need> {
    let rules = || manifest.object_rules().filter(|rule| rule.kind.api_version != ANY && rule.kind.kind != ANY);
    let is_event = |kind: &Kind| kind.kind == "Event";
    let makes_dependents = rules()
        .any(|rule| rule.verbs.contains(&Verb::Create) && !is_event(&rule.kind) && split(&rule.kind).1.is_empty());
    let mut needs = BTreeSet::new();
    for rule in rules() {
        let ((kind, own_subresource), has) = (&split(&rule.kind), |verb| rule.verbs.contains(&verb));
        let mut add = |is_wanted: bool, subresource, verbs: &[&'static str], is_conditional| {
            let need = |&verb| Need {
                namespace: rule.namespace.clone(),
                kind: kind.clone(),
                subresource,
                verb,
                is_conditional,
            };
            needs.extend(verbs.iter().filter(|_| is_wanted).map(need));
        };
        if !own_subresource.is_empty() {
            add(has(Verb::Create), own_subresource, &["create"], false);
            add(has(Verb::Patch), own_subresource, &["patch"], false);
            // The host reads the object afterwards, so that its caches show the write.
            add(true, "", &["get"], true);
            continue;
        }
        let is_watched =
            manifest.watch(kind).is_some_and(|watch| rule.namespace.is_none() || watch.namespace == rule.namespace);
        add(has(Verb::Read), "", &["get", "list"], false);
        add(has(Verb::Use), "", &["get"], false);
        add(is_watched && (has(Verb::Read) || has(Verb::Use)), "", &["list", "watch"], false);
        add(has(Verb::Create), "", &["create"], false);
        add(has(Verb::Patch), "", &["patch"], false);
        add(has(Verb::PatchStatus), "status", &["patch"], false);
        add(has(Verb::Delete), "", &["delete"], false);
        // The host reads an object for a Policy, and after a write whose outcome is unknown.
        add(!is_event(kind), "", &["get"], true);
        // The host counts a repeated Event on the first one, and creates another if it may not.
        add(is_event(kind) && has(Verb::Create) && !has(Verb::Patch), "", &["patch"], true);
        // With OwnerReferencesPermissionEnforcement, changing an object's owners needs `delete` on that object, and
        // `blockOwnerDeletion` needs `update` on the owner's `finalizers`.
        add(has(Verb::Create) && has(Verb::Patch), "", &["delete"], true);
        let may_own = manifest.controllers.iter().any(|controller| controller.kind == *kind) || has(Verb::Create);
        add(makes_dependents && may_own && !is_event(kind), "finalizers", &["update"], true);
        let is_role = kind.group() == "rbac.authorization.k8s.io" && kind.kind.ends_with("Role");
        add(is_role && has(Verb::Create), "", &["bind", "escalate"], true);
    }
    needs
}

/// Splits a rule's kind, such as `Deployment/scale`, into the kind itself and the subresource, which may be empty.
fn split(kind: &Kind) -> (Kind, &'static str) {
    let without = |name: &'static str| Some((kind.kind.strip_suffix(name)?.strip_suffix('/')?, name));
    let (plain, subresource) = ["scale", "eviction"].into_iter().find_map(without).unwrap_or((&kind.kind, ""));
    (Kind { api_version: kind.api_version.clone(), kind: plain.to_owned().into() }, subresource)
}
