//! The request that the API server sends to a webhook.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    ApiObject, ErrorKind, Mutation, Operation, Result, Verdict,
    bindings::decode,
    patch::{document, merge_patch},
};

/// The parts of a Kubernetes `AdmissionRequest` that [`crate::Plugin::review`] needs.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub operation: Operation,
    /// Whether the request is for one of the manifest's `mutations`.
    #[serde(default)]
    pub(crate) mutating: bool,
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
    pub fn concerns<R: ApiObject>(&self) -> bool {
        self.kind.kind == R::API_KIND.kind && self.kind.group == R::API_KIND.group()
    }

    /// The object as it would be after a creation or an update.
    pub fn object<R: ApiObject>(&self) -> Result<R> {
        parse(self.object.as_deref())
    }

    /// Admits the object with the changes that `edit` makes. Fields that `R` lacks are left alone.
    pub fn edit<R: ApiObject>(&self, edit: impl FnOnce(&mut R)) -> Result<Mutation> {
        let mut object = self.object::<R>()?;
        let (whole, before) =
            (decode("object", self.object.as_ref().map_or("", |it| it.get()).as_bytes())?, document(&object));
        edit(&mut object);
        Ok(Mutation { verdict: Verdict::Allow, patch: Some(merge_patch::<R>(&whole, &before, &document(&object))) })
    }

    /// The object as it is before an update or a deletion.
    pub fn old_object<R: ApiObject>(&self) -> Result<R> {
        parse(self.old_object.as_deref())
    }
}

fn parse<R: ApiObject>(json: Option<&RawValue>) -> Result<R> {
    let json = json.ok_or_else(|| ErrorKind::Invalid.because("the admission request lacks its object"))?;
    decode(&R::API_KIND.kind, json.get().as_bytes())
}
