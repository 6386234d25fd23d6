use std::ops::Deref;

use davit_contract::{PatchOptions, Preconditions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{
    FullRef, Kind, Metadata, ObjectRef, OwnerReference, Result,
    bindings::{davit::operator::cluster as host, decode, encode},
    cluster,
    patch::{document, merge_patch},
};

/// A Kubernetes object. The type needs only the fields that the plugin uses.
pub trait Resource: Clone + Serialize + DeserializeOwned {
    const KIND: Kind;

    fn metadata(&self) -> &Metadata;

    fn name(&self) -> &str {
        &self.metadata().name
    }

    fn namespace(&self) -> Option<&str> {
        self.metadata().namespace.as_deref()
    }

    fn key(&self) -> ObjectRef {
        Self::KIND.object(self.namespace(), self.name())
    }

    fn full_ref(&self) -> FullRef {
        FullRef {
            api_version: Some(Self::KIND.api_version.into()),
            kind: Some(Self::KIND.kind.into()),
            namespace: self.metadata().namespace.clone(),
            name: Some(self.name().into()),
            uid: self.metadata().uid.clone(),
            ..FullRef::default()
        }
    }

    /// The reference that makes this object another's controlling owner.
    fn as_owner(&self) -> OwnerReference {
        OwnerReference {
            api_version: Self::KIND.api_version.into(),
            kind: Self::KIND.kind.into(),
            name: self.name().into(),
            uid: self.metadata().uid.clone().unwrap_or_default(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }

    fn controls(&self, other: &impl Resource) -> bool {
        other.metadata().controller().is_some_and(|owner| Some(&owner.uid) == self.metadata().uid.as_ref())
    }
}

/// Ties a spec to its kind and status, which makes `Object<Self>` a [`Resource`].
pub trait Spec: Clone + Default + PartialEq + Serialize + DeserializeOwned {
    const KIND: Kind;
    type Status: Clone + Default + PartialEq + Serialize + DeserializeOwned;
}

/// An object of the usual shape.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(bound = "S: JsonSchema, S::Status: JsonSchema")]
pub struct Object<S: Spec> {
    #[schemars(skip)]
    pub metadata: Metadata,
    #[serde(default)]
    pub spec: S,
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: S::Status,
}

impl<S: Spec> Object<S> {
    pub fn new(metadata: Metadata, spec: S) -> Self {
        Self { metadata, spec, status: S::Status::default() }
    }
}

impl<S: Spec> Resource for Object<S> {
    const KIND: Kind = S::KIND;

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

/// For `#[serde(skip_serializing_if)]`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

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

    /// Deletes this very object, not a later one of the same name.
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
