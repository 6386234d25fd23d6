//! What the SDK needs of a type in order to read and write it.

use std::borrow::Cow;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    meta::Metadata,
    object::{Kind, ObjectRef},
    resource::Resource,
};

/// A Rust type for the objects of one kind. Every [`Resource`] is one, and with the feature `k8s-openapi` so are that
/// crate's stable kinds.
pub trait ApiObject: Clone + Serialize + DeserializeOwned {
    const API_KIND: Kind;

    /// The object's metadata, converted if the type keeps it in another form.
    fn object_meta(&self) -> Cow<'_, Metadata>;

    fn object_ref(&self) -> ObjectRef {
        let metadata = self.object_meta();
        Self::API_KIND.object(metadata.namespace.as_deref(), &metadata.name)
    }
}

impl<R: Resource> ApiObject for R {
    const API_KIND: Kind = R::KIND;

    fn object_meta(&self) -> Cow<'_, Metadata> {
        Cow::Borrowed(self.metadata())
    }
}

impl Kind {
    /// The kind of a Rust type.
    pub const fn of<T: ApiObject>() -> Self {
        T::API_KIND
    }
}
