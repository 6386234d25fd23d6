//! The request that the API server sends to a validating webhook.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{ErrorKind, Operation, Resource, Result, bindings::decode};

/// The parts of a Kubernetes `AdmissionRequest` that [`crate::Plugin::review`] needs.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub operation: Operation,
    kind: GroupKind,
    object: Option<Box<RawValue>>,
    old_object: Option<Box<RawValue>>,
}

#[derive(Debug, Deserialize)]
struct GroupKind {
    group: String,
    kind: String,
}

impl Request {
    /// Whether the request is about an object of `R`'s group and kind, at any version.
    pub fn concerns<R: Resource>(&self) -> bool {
        self.kind.kind == R::KIND.kind && self.kind.group == R::KIND.group()
    }

    /// The object as it would be after a creation or an update.
    pub fn object<R: Resource>(&self) -> Result<R> {
        parse(self.object.as_deref())
    }

    /// The object as it is before an update or a deletion.
    pub fn old_object<R: Resource>(&self) -> Result<R> {
        parse(self.old_object.as_deref())
    }
}

fn parse<R: Resource>(json: Option<&RawValue>) -> Result<R> {
    let json = json.ok_or_else(|| ErrorKind::Invalid.because("the admission request lacks its object"))?;
    decode(&R::KIND.kind, json.get().as_bytes())
}
