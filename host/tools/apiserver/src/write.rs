//! Decides what a write does, without changing anything.

mod delete;
mod document;
mod evict;
mod ownership;
mod scale;
mod store;

use davit_contract::{Change, Error, ErrorKind, ObjectRef, PatchOptions};
use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Api, Client,
    apply::{Owners, Subresource},
    kinds::{KindInfo, Origin},
    names::NameRule,
};
pub use delete::{is_finished, mark_deleted};
pub use document::stamp_identity;
pub use evict::BUDGET;
pub use scale::scale_of;

pub struct Request<'a> {
    api: &'a Api,
    target: &'a ObjectRef,
    kind: &'a KindInfo,
    /// The stored object, or null.
    old: &'a Value,
    client: Client,
    now: Timestamp,
}

pub struct Outcome {
    pub object: Value,
    pub is_gone: bool,
    /// The owners of the object's fields, unless the write cannot have changed them.
    pub owners: Option<Owners>,
    /// The PodDisruptionBudget as an eviction leaves it.
    pub budget: Option<(ObjectRef, Value)>,
}

impl Outcome {
    pub fn of(object: Value) -> Self {
        Self { object, is_gone: false, owners: None, budget: None }
    }
}

impl<'a> Request<'a> {
    /// Makes the checks that the operator makes before it sends anything.
    pub fn new(api: &'a Api, target: &'a ObjectRef, client: Client, now: Timestamp) -> Result<Self, Error> {
        let old = api.objects.get(target).unwrap_or(&Value::Null);
        let request = Self { api, target, kind: api.kind(&target.kind)?, old, client, now };
        let (kind, name) = (&target.kind, &target.name);
        if let Some(bad) = target.namespace.iter().chain([name]).find(|it| !NameRule::PathSegment.accepts(it)) {
            return Err(ErrorKind::Invalid.because(format!("{bad:?} is not a valid name")));
        }
        match (request.kind.is_namespaced, &target.namespace) {
            _ if request.is_trusted() || !api.is_strict && !old.is_null() => Ok(request),
            (Some(true), None) => Err(ErrorKind::Invalid.because(format!("{kind} {name:?} needs a namespace"))),
            (Some(false), Some(_)) => Err(ErrorKind::Invalid.because(format!("{kind} is not namespaced"))),
            _ => Ok(request),
        }
    }

    pub fn decide(&self, change: &Change) -> Result<Outcome, Error> {
        match change {
            Change::Create(document) => self.create(document),
            Change::Patch(patch, PatchOptions { scale: true, .. }) => self.scale(patch),
            Change::Patch(patch, PatchOptions { status: true, .. }) if !self.kind.has_status => {
                self.force_status(patch)
            }
            Change::Patch(patch, options) => {
                let subresource = if options.status { Subresource::Status } else { Subresource::None };
                match &options.apply_as {
                    Some(manager) => self.apply(patch, manager, !options.unforced, subresource),
                    None => self.merge(patch, subresource),
                }
            }
            Change::Delete(how) if how.evict => self.evict(how),
            Change::Delete(how) => self.delete(self.existing()?.clone(), how),
        }
    }

    /// Whether this is a test's write in the lenient mode, whose values are not checked.
    fn is_trusted(&self) -> bool {
        self.client == Client::Test && !self.api.is_strict
    }

    fn existing(&self) -> Result<&'a Value, Error> {
        if self.old.is_null() { Err(not_found(self.target)) } else { Ok(self.old) }
    }

    fn conflict(&self, what: &str) -> Error {
        ErrorKind::Conflict.because(format!("{} {what}", self.target))
    }

    fn no_subresource(&self, name: &str) -> Error {
        let error = ErrorKind::NotFound.because(format!("{} has no subresource {name}", self.target.kind));
        if self.kind.origin == Origin::Defined { error } else { error.with_reason("PathNotFound") }
    }
}

pub fn not_found(target: &ObjectRef) -> Error {
    ErrorKind::NotFound.because(format!("{target} does not exist"))
}

pub fn invalid(target: &ObjectRef, cause: String) -> Error {
    ErrorKind::Invalid.because(format!("{} {:?} is invalid: {cause}", target.kind.kind, target.name))
}
