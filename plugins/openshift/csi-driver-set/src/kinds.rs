//! The kinds that the plugin handles as [`Document`]s. Their full types would make it several times larger.

use davit_sdk::{Kind, Metadata, Resource};
use serde::{Deserialize, Serialize};

use crate::document::Document;

pub trait Untyped: Resource {
    fn new(document: Document) -> Self;
    fn document(&self) -> &Document;
}

macro_rules! kinds {
    ($($name:ident = $kind:expr;)+) => {$(
        #[derive(Clone, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Document);

        impl Resource for $name {
            const KIND: Kind = $kind;

            fn metadata(&self) -> &Metadata {
                &self.0.metadata
            }
        }

        impl Untyped for $name {
            fn new(document: Document) -> Self {
                Self(document)
            }

            fn document(&self) -> &Document {
                &self.0
            }
        }
    )+};
}

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const STORAGE: &str = "storage.k8s.io/v1";

kinds! {
    ServiceAccount = Kind::new("v1", "ServiceAccount");
    Secret = Kind::new("v1", "Secret");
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
