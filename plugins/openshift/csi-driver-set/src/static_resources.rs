//! Applies the static resources, which only have to exist as written: ServiceAccounts, RBAC and storage objects.

mod access;
mod saved_metadata;
mod storage;

use davit_sdk::{Error, ErrorKind, Kind, Metadata, Resource, Result, Stored, cache, cluster};
use openshift_api::ManagementState;
use serde_json::Value;

use crate::{
    kinds::{
        ClusterRole, ClusterRoleBinding, CsiDriver, Role, RoleBinding, ServiceAccount, StorageClass, UnstructuredKind,
    },
    manifests::Manifests,
    pass::{Pass, prefix_with_object},
    unstructured::{Unstructured, semantically_equal},
};

pub const KINDS: [Kind; 7] = [
    ServiceAccount::KIND,
    Role::KIND,
    ClusterRole::KIND,
    RoleBinding::KIND,
    ClusterRoleBinding::KIND,
    CsiDriver::KIND,
    StorageClass::KIND,
];

/// How a live object of one kind is corrected, apart from its labels and annotations.
trait ApplyRules: UnstructuredKind {
    /// Adds the API server's defaults, and the values that are kept from the `earlier` object of the same name.
    fn add_defaults(_desired: &mut Unstructured, _earlier: &Metadata) -> Result<()> {
        Ok(())
    }

    /// Returns the corrected live body, or `None` if an immutable field differs and the object must be replaced.
    fn corrected(live: &Unstructured, desired: &Unstructured) -> Option<Value>;
}

enum Step {
    Keep,
    Update(Unstructured),
    Replace(Unstructured),
}

pub fn sync(pass: &mut Pass) -> Result<()> {
    let manifests = &Manifests::read(&pass.settings)?;
    let mut failures = [
        for_each_manifest::<ServiceAccount>(pass, manifests, apply::<ServiceAccount>),
        for_each_manifest::<Role>(pass, manifests, apply::<Role>),
        for_each_manifest::<ClusterRole>(pass, manifests, apply::<ClusterRole>),
        for_each_manifest::<RoleBinding>(pass, manifests, apply::<RoleBinding>),
        for_each_manifest::<ClusterRoleBinding>(pass, manifests, apply::<ClusterRoleBinding>),
        for_each_manifest::<CsiDriver>(pass, manifests, apply::<CsiDriver>),
    ]
    .concat();
    failures.extend(match pass.driver.spec.storage_class_state {
        ManagementState::Unset | ManagementState::Managed => {
            for_each_manifest::<StorageClass>(pass, manifests, apply::<StorageClass>)
        }
        ManagementState::Removed => for_each_manifest::<StorageClass>(pass, manifests, remove::<StorageClass>),
        _ => Vec::new(),
    });
    pass.report_degraded("StaticResourcesDegraded", failures, Vec::new())
}

/// Runs `act` on each manifest of kind `K`, and returns the errors. One failure does not stop the others.
fn for_each_manifest<K: Resource>(
    pass: &mut Pass,
    manifests: &Manifests,
    act: fn(&mut Pass, &Unstructured) -> Result<()>,
) -> Vec<Error> {
    manifests
        .of::<K>()
        .filter_map(|desired| act(pass, &desired).map_err(prefix_with_object::<K>(&desired)).err())
        .collect()
}

fn remove<K: UnstructuredKind>(pass: &mut Pass, Unstructured { metadata, .. }: &Unstructured) -> Result<()> {
    cache::get::<K>(metadata.namespace.as_deref(), &metadata.name)?.map_or(Ok(()), |live| pass.delete(&live))
}

fn apply<K: ApplyRules>(pass: &mut Pass, desired: &Unstructured) -> Result<()> {
    let target = K::KIND.object(desired.metadata.namespace.as_deref(), &desired.metadata.name);
    match cache::get::<K>(target.namespace.as_deref(), &target.name)? {
        None => {
            let earlier = saved_metadata::load(pass, &target);
            pass.create::<K>(with_defaults::<K>(desired, &earlier)?.inheriting_from(&earlier))?;
        }
        Some(mut live) => match decide::<K>(live.unstructured(), with_defaults::<K>(desired, live.metadata())?) {
            Step::Keep if live.metadata().is_deleting() => return Ok(()),
            Step::Keep => {}
            Step::Update(revised) => pass.update(&mut live, revised)?,
            Step::Replace(replacement) => replace(pass, &live, replacement)?,
        },
    }
    saved_metadata::clear(pass, &target)
}

fn with_defaults<K: ApplyRules>(desired: &Unstructured, earlier: &Metadata) -> Result<Unstructured> {
    let mut desired = desired.clone();
    K::add_defaults(&mut desired, earlier).map(|()| desired)
}

fn decide<K: ApplyRules>(live: &Unstructured, desired: Unstructured) -> Step {
    match K::corrected(live, &desired)
        .map(|body| Unstructured { metadata: desired.metadata_over(&live.metadata), body })
    {
        None => Step::Replace(desired.inheriting_from(&live.metadata)),
        Some(revised) if revised == *live => Step::Keep,
        Some(revised) => Step::Update(revised),
    }
}

fn replace<K: ApplyRules>(pass: &mut Pass, live: &Stored<K>, replacement: Unstructured) -> Result<()> {
    // The new object inherits an administrator's labels and annotations, so they must not come from a stale cache.
    let current = cluster::get::<K>(live.namespace(), live.name())?;
    if current.is_none_or(|current| current.metadata().resource_version != live.metadata().resource_version) {
        return Err(ErrorKind::Conflict.because("it has changed since it was read"));
    }
    saved_metadata::save(pass, &**live)?;
    pass.delete(live)?;
    match live.metadata().finalizers.as_slice() {
        [] => pass.create::<K>(replacement).map(drop),
        finalizers => Err(ErrorKind::Unreachable
            .because(format!("its re-creation awaits its removal, which {} holds up", finalizers.join(", ")))
            .with_reason("AwaitingRemoval")),
    }
}

fn fields_match(live: &Unstructured, desired: &Unstructured, fields: &[&str]) -> bool {
    fields.iter().all(|field| semantically_equal(&live.body[field], &desired.body[field]))
}

/// Returns the live body with these fields set to their desired values.
fn with_desired_fields(live: &Unstructured, desired: &Unstructured, fields: &[&str]) -> Value {
    let mut body = live.body.clone();
    for field in fields.iter().filter(|field| !fields_match(live, desired, &[field])) {
        body[field] = desired.body[field].clone();
    }
    body
}

/// Sets an empty field to the default that the API server would give it.
fn default_to(object: &mut Value, field: &str, default: &str) {
    if object.is_object() && semantically_equal(&object[field], &Value::Null) {
        object[field] = default.into();
    }
}
