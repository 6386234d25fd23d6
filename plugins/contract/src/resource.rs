//! Typed Kubernetes objects, for plugins and for the host's own kinds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    meta::{FullRef, Metadata, OwnerReference},
    object::{Kind, ObjectRef},
};

/// A Kubernetes object as a Rust type. The type needs only the fields that the plugin uses.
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

    /// The owner reference that makes this object the controller of another.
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

    /// Whether this object is the controlling owner of `other`, judged by UID.
    fn controls(&self, other: &impl Resource) -> bool {
        other.metadata().controller().is_some_and(|owner| Some(&owner.uid) == self.metadata().uid.as_ref())
    }
}

/// Ties a spec to its kind and status, which makes `Object<Self>` a [`Resource`].
pub trait Spec: Clone + Default + PartialEq + Serialize + DeserializeOwned {
    const KIND: Kind;
    type Status: Clone + Default + PartialEq + Serialize + DeserializeOwned;
}

/// A Kubernetes object that consists of metadata, a spec and a status.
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

/// Whether a value is its type's default. Use it in `#[serde(skip_serializing_if)]`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Metadata {
    pub fn owned_by(mut self, owner: &impl Resource) -> Self {
        self.set_controller(owner);
        self
    }

    /// Whether `owner` may become this object's controller: there is none yet, or it has the same kind and name.
    pub fn is_adoptable_by<R: Resource>(&self, owner: &R) -> bool {
        self.controller().is_none_or(|current| current.kind == R::KIND.kind && current.name == owner.name())
    }

    /// Replaces the controlling owner, and keeps the other owners.
    pub fn set_controller(&mut self, owner: &impl Resource) {
        let owner = owner.as_owner();
        if self.controller() != Some(&owner) {
            self.owner_references.retain(|other| other.controller != Some(true) && other.uid != owner.uid);
            self.owner_references.push(owner);
        }
    }
}

impl FullRef {
    /// Whether this reference has the object's namespace and name, whatever its UID.
    pub fn names(&self, object: &impl Resource) -> bool {
        self.name() == object.name() && self.namespace() == object.namespace()
    }

    /// Whether this reference has the object's namespace and name, and no other UID. Some CRDs prune the UID.
    pub fn refers_to(&self, object: &impl Resource) -> bool {
        self.names(object) && (self.uid.is_none() || self.uid == object.metadata().uid)
    }

    /// Whether this reference has the object's namespace, name and UID.
    pub fn identifies(&self, object: &impl Resource) -> bool {
        self.names(object) && self.uid == object.metadata().uid
    }
}
