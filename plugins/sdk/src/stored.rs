//! [`Stored`], an object that was read from the cluster and can be updated or deleted safely.

use std::ops::Deref;

use davit_contract::{PatchOptions, Preconditions, Propagation};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    ApiObject, Error, ErrorKind, ObjectRef, Result,
    bindings::{davit::operator::cluster as host, decode, encode},
    cluster,
    patch::{merge_patch, parse_document},
};

/// An object as the cluster has it, including the fields that `R` lacks.
#[derive(Clone)]
pub struct Stored<R> {
    json: Vec<u8>,
    typed: R,
}

/// An object that does not fit the plugin's type.
pub(crate) struct Unreadable {
    pub target: ObjectRef,
    pub resource_version: String,
    pub cause: String,
}

impl Unreadable {
    pub fn into_error(self) -> Error {
        ErrorKind::Invalid.because(format!("{} cannot be read: {}", self.target, self.cause)).with_reason("Unreadable")
    }
}

#[derive(Default, Deserialize)]
struct Envelope {
    metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    namespace: Option<String>,
    name: String,
    resource_version: String,
}

impl<R> Deref for Stored<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.typed
    }
}

impl<R: ApiObject> Stored<R> {
    pub(crate) fn parse(json: Vec<u8>) -> Result<Self> {
        Self::try_parse(json).map_err(|unreadable| unreadable.into_error())
    }

    pub(crate) fn try_parse(json: Vec<u8>) -> Result<Self, Box<Unreadable>> {
        match serde_json::from_slice(&json) {
            Ok(typed) => Ok(Self { typed, json }),
            Err(cause) => {
                let Envelope { metadata } = serde_json::from_slice(&json).unwrap_or_default();
                let target = R::API_KIND.object(metadata.namespace.as_deref(), &metadata.name);
                Err(Box::new(Unreadable {
                    target,
                    resource_version: metadata.resource_version,
                    cause: cause.to_string(),
                }))
            }
        }
    }

    /// Writes what `edit` changes, provided that nobody has changed the object since it was read.
    /// If it changes nothing, nothing is sent. The status is written last, in a request of its own.
    /// Fields that `R` lacks are left alone, unless `edit` removes the struct or element that holds them.
    #[track_caller]
    pub fn update(&mut self, edit: impl FnOnce(&mut R)) -> Result<()> {
        let mut edited = self.typed.clone();
        edit(&mut edited);
        // Most edits change nothing, and text is much cheaper to make and to compare than a `Value`.
        let (before, after) = (encode(&self.typed), encode(&edited));
        if before == after {
            return Ok(());
        }
        let (before, after) = (parse_document(&before), parse_document(&after));
        let Value::Object(mut patch) = merge_patch::<R>(&self.to_json()?, &before, &after) else {
            unreachable!("a resource is a JSON object")
        };
        let status = patch.remove_entry("status");
        self.send(patch, false)?;
        self.send(status.into_iter().collect(), true)
    }

    /// The whole object, with the fields that `R` lacks.
    pub fn to_json(&self) -> Result<Value> {
        decode("object", &self.json)
    }

    /// Deletes this object by its UID, so that a later object of the same name is safe.
    #[track_caller]
    pub fn delete(&self) -> Result<()> {
        cluster::delete_if(&self.object_ref(), &self.only_this())
    }

    /// Like [`Self::delete`], and says what becomes of the object's dependents.
    #[track_caller]
    pub fn delete_with(&self, propagation: Propagation) -> Result<()> {
        let options = Preconditions { propagation_policy: Some(propagation), ..self.only_this() };
        cluster::delete_if(&self.object_ref(), &options)
    }

    /// Evicts this Pod. The manifest needs `create` on `kind.subresource("eviction")`.
    #[track_caller]
    pub fn evict(&self) -> Result<()> {
        cluster::delete_if(&self.object_ref(), &Preconditions { evict: true, ..self.only_this() })
    }

    /// Whether `owner` is this object's controller, judged by UID.
    pub fn is_controlled_by<O: ApiObject>(&self, owner: &Stored<O>) -> bool {
        self.object_meta().controller().is_some_and(|it| Some(&it.uid) == owner.object_meta().uid.as_ref())
    }

    fn only_this(&self) -> Preconditions {
        Preconditions { uid: self.object_meta().uid.clone(), ..Preconditions::default() }
    }

    #[track_caller]
    fn send(&mut self, patch: Map<String, Value>, status: bool) -> Result<()> {
        if patch.is_empty() {
            return Ok(());
        }
        let mut patch = Value::Object(patch);
        patch["metadata"]["resourceVersion"] = json!(self.object_meta().resource_version);
        let options = PatchOptions { status, ..PatchOptions::default() };
        *self = Self::parse(host::patch(&(&self.object_ref()).into(), &encode(&patch), &encode(&options))?)?;
        Ok(())
    }
}
