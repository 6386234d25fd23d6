//! The objects that only have to exist as written: accounts, roles, bindings and storage objects.

mod access;
mod handover;
mod storage;

use davit_sdk::{Error, ErrorKind, Kind, Metadata, Resource, Result, Stored, cache, cluster};
use openshift_api::ManagementState;
use serde_json::Value;

use crate::{
    document::{Document, same},
    kinds::{ClusterRole, ClusterRoleBinding, CsiDriver, Role, RoleBinding, ServiceAccount, StorageClass, Untyped},
    manifests::Manifests,
    pass::{Pass, naming},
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

/// How one kind is brought into line, beyond its labels and annotations.
trait Rules: Untyped {
    /// Adds what the API server would, and what is kept from the `earlier` object of this name.
    fn complete(_desired: &mut Document, _earlier: &Metadata) -> Result<()> {
        Ok(())
    }

    /// The live body once corrected, or `None` if it differs in a field that cannot be changed.
    fn corrected(live: &Document, desired: &Document) -> Option<Value>;
}

enum Step {
    Keep,
    Update(Document),
    Replace(Document),
}

pub fn sync(pass: &mut Pass) -> Result<()> {
    let manifests = &Manifests::read(&pass.settings)?;
    let mut failures = [
        each::<ServiceAccount>(pass, manifests, apply::<ServiceAccount>),
        each::<Role>(pass, manifests, apply::<Role>),
        each::<ClusterRole>(pass, manifests, apply::<ClusterRole>),
        each::<RoleBinding>(pass, manifests, apply::<RoleBinding>),
        each::<ClusterRoleBinding>(pass, manifests, apply::<ClusterRoleBinding>),
        each::<CsiDriver>(pass, manifests, apply::<CsiDriver>),
    ]
    .concat();
    failures.extend(match pass.driver.spec.storage_class_state {
        ManagementState::Unset | ManagementState::Managed => {
            each::<StorageClass>(pass, manifests, apply::<StorageClass>)
        }
        ManagementState::Removed => each::<StorageClass>(pass, manifests, remove::<StorageClass>),
        _ => Vec::new(),
    });
    pass.conclude("StaticResourcesDegraded", failures, Vec::new())
}

/// One failure does not stop the others.
fn each<K: Resource>(
    pass: &mut Pass,
    manifests: &Manifests,
    act: fn(&mut Pass, &Document) -> Result<()>,
) -> Vec<Error> {
    manifests.of::<K>().filter_map(|desired| act(pass, &desired).map_err(naming::<K>(&desired)).err()).collect()
}

fn remove<K: Untyped>(pass: &mut Pass, Document { metadata, .. }: &Document) -> Result<()> {
    cache::get::<K>(metadata.namespace.as_deref(), &metadata.name)?.map_or(Ok(()), |live| pass.delete(&live))
}

fn apply<K: Rules>(pass: &mut Pass, desired: &Document) -> Result<()> {
    let target = K::KIND.object(desired.metadata.namespace.as_deref(), &desired.metadata.name);
    match cache::get::<K>(target.namespace.as_deref(), &target.name)? {
        None => {
            let earlier = handover::recall(pass, &target);
            pass.create::<K>(completed::<K>(desired, &earlier)?.successor_to(&earlier))?;
        }
        Some(mut live) => match decide::<K>(live.document(), completed::<K>(desired, live.metadata())?) {
            Step::Keep if live.metadata().is_deleting() => return Ok(()),
            Step::Keep => {}
            Step::Update(revised) => pass.update(&mut live, revised)?,
            Step::Replace(successor) => replace(pass, &live, successor)?,
        },
    }
    handover::forget(pass, &target)
}

fn completed<K: Rules>(desired: &Document, earlier: &Metadata) -> Result<Document> {
    let mut desired = desired.clone();
    K::complete(&mut desired, earlier).map(|()| desired)
}

fn decide<K: Rules>(live: &Document, desired: Document) -> Step {
    match K::corrected(live, &desired).map(|body| Document { metadata: desired.metadata_over(&live.metadata), body }) {
        None => Step::Replace(desired.successor_to(&live.metadata)),
        Some(revised) if revised == *live => Step::Keep,
        Some(revised) => Step::Update(revised),
    }
}

fn replace<K: Rules>(pass: &mut Pass, live: &Stored<K>, successor: Document) -> Result<()> {
    // The successor inherits an administrator's choices, so they must not come from a stale cache.
    let current = cluster::get::<K>(live.namespace(), live.name())?;
    if current.is_none_or(|current| current.metadata().resource_version != live.metadata().resource_version) {
        return Err(ErrorKind::Conflict.because("it has changed since it was read"));
    }
    handover::remember(pass, &**live)?;
    pass.delete(live)?;
    match live.metadata().finalizers.as_slice() {
        [] => pass.create::<K>(successor).map(drop),
        held_by => Err(ErrorKind::Unreachable
            .because(format!("its re-creation awaits its removal, which {} holds up", held_by.join(", ")))
            .with_reason("AwaitingRemoval")),
    }
}

fn agree(live: &Document, desired: &Document, fields: &[&str]) -> bool {
    fields.iter().all(|field| same(&live.body[field], &desired.body[field]))
}

/// The live body with these fields as desired.
fn adopting(live: &Document, desired: &Document, fields: &[&str]) -> Value {
    let mut body = live.body.clone();
    for field in fields.iter().filter(|field| !agree(live, desired, &[field])) {
        body[field] = desired.body[field].clone();
    }
    body
}

/// Gives an object's field the value that the API server would.
fn default_to(object: &mut Value, field: &str, default: &str) {
    if object.is_object() && same(&object[field], &Value::Null) {
        object[field] = default.into();
    }
}
