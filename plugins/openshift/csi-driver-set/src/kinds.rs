//! The kinds that the plugin handles as [`Unstructured`] objects. Their full types would make it several times larger.

use davit_sdk::{Kind, Metadata, Resource};
use serde::{Deserialize, Serialize};

use crate::unstructured::Unstructured;

pub trait UnstructuredKind: Resource {
    fn new(document: Unstructured) -> Self;
    fn unstructured(&self) -> &Unstructured;
}

macro_rules! kinds {
    ($($name:ident = $kind:expr;)+) => {$(
        #[derive(Clone, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Unstructured);

        impl Resource for $name {
            const KIND: Kind = $kind;

            fn metadata(&self) -> &Metadata {
                &self.0.metadata
            }
        }

        impl UnstructuredKind for $name {
            fn new(document: Unstructured) -> Self {
                Self(document)
            }

            fn unstructured(&self) -> &Unstructured {
                &self.0
            }
        }
    )+};
}

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const STORAGE: &str = "storage.k8s.io/v1";

kinds! {
    ServiceAccount = Kind::new("v1", "ServiceAccount");
    Secret = Kind::SECRET;
    Role = Kind::new(RBAC, "Role");
    ClusterRole = Kind::new(RBAC, "ClusterRole");
    RoleBinding = Kind::new(RBAC, "RoleBinding");
    ClusterRoleBinding = Kind::new(RBAC, "ClusterRoleBinding");
    StorageClass = Kind::new(STORAGE, "StorageClass");
    CsiDriver = Kind::new(STORAGE, "CSIDriver");
    Deployment = Kind::new("apps/v1", "Deployment");
    DaemonSet = Kind::new("apps/v1", "DaemonSet");
    CredentialsRequest = openshift_api::CredentialsRequest::KIND;
}

pub const IN_DRIVER_NAMESPACE: [Kind; 6] =
    [ServiceAccount::KIND, Secret::KIND, Role::KIND, RoleBinding::KIND, Deployment::KIND, DaemonSet::KIND];
