//! [`Stored`], an object that was read from the cluster and can be updated or deleted safely.

use std::ops::Deref;

use davit_contract::{PatchOptions, Preconditions};
use serde_json::{Map, Value, json};

use crate::{
    Resource, Result,
    bindings::{davit::operator::cluster as host, decode, encode},
    cluster,
    patch::{document, merge_patch},
};

/// An object as the cluster has it, including the fields that `R` lacks.
#[derive(Clone)]
pub struct Stored<R> {
    json: Vec<u8>,
    typed: R,
}

impl<R> Deref for Stored<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.typed
    }
}

impl<R: Resource> Stored<R> {
    pub(crate) fn parse(json: Vec<u8>) -> Result<Self> {
        Ok(Self { typed: decode(&R::KIND.kind, &json)?, json })
    }

    /// Writes what `edit` changes, provided that nobody has changed the object since it was read.
    /// If it changes nothing, nothing is sent. The status is written last, in a request of its own.
    /// Fields that `R` lacks are left alone, unless `edit` removes the struct or element that holds them.
    pub fn update(&mut self, edit: impl FnOnce(&mut R)) -> Result<()> {
        let mut edited = self.typed.clone();
        edit(&mut edited);
        let (before, after) = (document(&self.typed), document(&edited));
        if before == after {
            return Ok(());
        }
        let Value::Object(mut patch) = merge_patch::<R>(&decode("object", &self.json)?, &before, &after) else {
            unreachable!("a resource is a JSON object")
        };
        let status = patch.remove_entry("status");
        self.send(patch, false)?;
        self.send(status.into_iter().collect(), true)
    }

    /// Deletes this object by its UID, so that a later object of the same name is safe.
    pub fn delete(&self) -> Result<()> {
        cluster::delete_if(&self.key(), &Preconditions { uid: self.metadata().uid.clone(), resource_version: None })
    }

    fn send(&mut self, patch: Map<String, Value>, status: bool) -> Result<()> {
        if patch.is_empty() {
            return Ok(());
        }
        let mut patch = Value::Object(patch);
        patch["metadata"]["resourceVersion"] = json!(self.metadata().resource_version);
        let options = PatchOptions { status, apply_as: None };
        *self = Self::parse(host::patch(&(&self.key()).into(), &encode(&patch), &encode(&options))?)?;
        Ok(())
    }
}
