//! The rules for applying ServiceAccounts, roles and bindings.

use davit_sdk::{Metadata, Result};
use serde_json::Value;

use super::{ApplyRules, default_to, fields_match, with_desired_fields};
use crate::{
    kinds::{ClusterRole, ClusterRoleBinding, Role, RoleBinding, ServiceAccount},
    unstructured::Unstructured,
};

const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

impl ApplyRules for ServiceAccount {
    /// Leaves the body as it is, because the cluster fills in a ServiceAccount's lists of secrets.
    fn corrected(live: &Unstructured, _: &Unstructured) -> Option<Value> {
        Some(live.body.clone())
    }
}

impl ApplyRules for Role {
    fn corrected(live: &Unstructured, desired: &Unstructured) -> Option<Value> {
        Some(with_desired_fields(live, desired, &["rules"]))
    }
}

impl ApplyRules for ClusterRole {
    fn corrected(live: &Unstructured, desired: &Unstructured) -> Option<Value> {
        let is_filled_by_the_cluster = !desired.body["aggregationRule"].is_null();
        let fields: &[_] = if is_filled_by_the_cluster { &["aggregationRule"] } else { &["aggregationRule", "rules"] };
        Some(with_desired_fields(live, desired, fields))
    }
}

impl ApplyRules for RoleBinding {
    fn add_defaults(desired: &mut Unstructured, _: &Metadata) -> Result<()> {
        default_to(&mut desired.body["roleRef"], "apiGroup", RBAC_GROUP);
        let subjects = desired.body["subjects"].as_array_mut().into_iter().flatten();
        for subject in subjects.filter(|subject| subject["kind"] != "ServiceAccount") {
            default_to(subject, "apiGroup", RBAC_GROUP);
        }
        Ok(())
    }

    fn corrected(live: &Unstructured, desired: &Unstructured) -> Option<Value> {
        fields_match(live, desired, &["roleRef"]).then(|| with_desired_fields(live, desired, &["subjects"]))
    }
}

impl ApplyRules for ClusterRoleBinding {
    fn add_defaults(desired: &mut Unstructured, earlier: &Metadata) -> Result<()> {
        RoleBinding::add_defaults(desired, earlier)
    }

    fn corrected(live: &Unstructured, desired: &Unstructured) -> Option<Value> {
        RoleBinding::corrected(live, desired)
    }
}
