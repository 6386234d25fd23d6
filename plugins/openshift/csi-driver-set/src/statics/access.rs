//! The rules for accounts, roles and bindings.

use davit_sdk::{Metadata, Result};
use serde_json::Value;

use super::{Rules, adopting, agree, default_to};
use crate::{
    document::Document,
    kinds::{ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount},
};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

impl Rules for ServiceAccount {
    /// Its lists of secrets are filled in by the cluster.
    fn corrected(live: &Document, _: &Document) -> Option<Value> {
        Some(live.body.clone())
    }
}

impl Rules for Role {
    fn corrected(live: &Document, desired: &Document) -> Option<Value> {
        Some(adopting(live, desired, &["rules"]))
    }
}

impl Rules for ClusterRole {
    fn corrected(live: &Document, desired: &Document) -> Option<Value> {
        let is_filled_by_the_cluster = !desired.body["aggregationRule"].is_null();
        let fields: &[_] = if is_filled_by_the_cluster { &["aggregationRule"] } else { &["aggregationRule", "rules"] };
        Some(adopting(live, desired, fields))
    }
}

impl Rules for RoleBinding {
    fn complete(desired: &mut Document, _: &Metadata) -> Result<()> {
        default_to(&mut desired.body["roleRef"], "apiGroup", RBAC_GROUP);
        let subjects = desired.body["subjects"].as_array_mut().into_iter().flatten();
        for subject in subjects.filter(|subject| subject["kind"] != "ServiceAccount") {
            default_to(subject, "apiGroup", RBAC_GROUP);
        }
        Ok(())
    }

    fn corrected(live: &Document, desired: &Document) -> Option<Value> {
        agree(live, desired, &["roleRef"]).then(|| adopting(live, desired, &["subjects"]))
    }
}

impl Rules for ClusterRoleBinding {
    fn complete(desired: &mut Document, earlier: &Metadata) -> Result<()> {
        RoleBinding::complete(desired, earlier)
    }

    fn corrected(live: &Document, desired: &Document) -> Option<Value> {
        RoleBinding::corrected(live, desired)
    }
}
