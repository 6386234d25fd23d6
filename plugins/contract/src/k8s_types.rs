//! Lets the types of `k8s-openapi` be read and written as they are.

use std::borrow::Cow;

use k8s_openapi::{
    Resource, api, apiextensions_apiserver::pkg::apis as extensions, apimachinery::pkg::apis::meta::v1 as meta,
    kube_aggregator::pkg::apis as aggregator,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{ApiObject, Kind, Metadata, OwnerReference};

/// Converts between two types that stand for the same JSON.
fn convert<T: DeserializeOwned>(from: &impl Serialize) -> T {
    serde_json::to_value(from).and_then(serde_json::from_value).expect("both types follow Kubernetes' schema")
}

impl From<Metadata> for meta::ObjectMeta {
    fn from(metadata: Metadata) -> Self {
        convert(&metadata)
    }
}

impl From<OwnerReference> for meta::OwnerReference {
    fn from(owner: OwnerReference) -> Self {
        convert(&owner)
    }
}

/// The kinds are listed, since an implementation for all of them would overlap with the one for every `Resource`.
macro_rules! api_objects {
    ($($root:ident::{$($kind:ty),+ $(,)?}),+ $(,)?) => {$(
        const _: () = {
            use $root::*;
            $(impl ApiObject for $kind {
                const API_KIND: Kind = Kind::new(<$kind as Resource>::API_VERSION, <$kind as Resource>::KIND);

                fn object_meta(&self) -> Cow<'_, Metadata> {
                    Cow::Owned(convert(&self.metadata))
                }
            })+
        };
    )+};
}

api_objects! {
    extensions::{apiextensions::v1::CustomResourceDefinition},
    aggregator::{apiregistration::v1::APIService},
    api::{
        admissionregistration::v1::MutatingWebhookConfiguration, admissionregistration::v1::ValidatingAdmissionPolicy,
        admissionregistration::v1::ValidatingAdmissionPolicyBinding,
        admissionregistration::v1::ValidatingWebhookConfiguration,
        apps::v1::ControllerRevision, apps::v1::DaemonSet, apps::v1::Deployment, apps::v1::ReplicaSet,
        apps::v1::StatefulSet,
        autoscaling::v1::HorizontalPodAutoscaler, autoscaling::v2::HorizontalPodAutoscaler,
        batch::v1::CronJob, batch::v1::Job,
        certificates::v1::CertificateSigningRequest,
        coordination::v1::Lease,
        core::v1::ConfigMap, core::v1::Endpoints, core::v1::Event, core::v1::LimitRange, core::v1::Namespace,
        core::v1::Node, core::v1::PersistentVolume, core::v1::PersistentVolumeClaim, core::v1::Pod,
        core::v1::PodTemplate, core::v1::ReplicationController, core::v1::ResourceQuota, core::v1::Secret,
        core::v1::Service, core::v1::ServiceAccount,
        discovery::v1::EndpointSlice,
        events::v1::Event,
        flowcontrol::v1::FlowSchema, flowcontrol::v1::PriorityLevelConfiguration,
        networking::v1::IPAddress, networking::v1::Ingress, networking::v1::IngressClass,
        networking::v1::NetworkPolicy, networking::v1::ServiceCIDR,
        node::v1::RuntimeClass,
        policy::v1::PodDisruptionBudget,
        rbac::v1::ClusterRole, rbac::v1::ClusterRoleBinding, rbac::v1::Role, rbac::v1::RoleBinding,
        scheduling::v1::PriorityClass,
        storage::v1::CSIDriver, storage::v1::CSINode, storage::v1::CSIStorageCapacity, storage::v1::StorageClass,
        storage::v1::VolumeAttachment,
    },
}
