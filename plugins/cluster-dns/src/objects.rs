//! Reads Services and EndpointSlices from the cache, with only the fields that DNS needs.

use std::{collections::BTreeSet, net::IpAddr};

use davit_sdk::{
    Kind, Metadata, Resource, Result, Stored, Watch,
    cache::{self, Projection},
};
use serde::{Deserialize, Serialize};

use crate::name;

const SERVICE_LABEL: &str = "kubernetes.io/service-name";
const TOLERATE_UNREADY: &str = "service.alpha.kubernetes.io/tolerate-unready-endpoints";

// Indexed fields.
const NAMESPACE: &str = "/metadata/namespace";
const CLUSTER_IP: &str = "/spec/clusterIP";
const CLUSTER_IPS: &str = "/spec/clusterIPs/*";
const SERVICE_NAME: &str = "/metadata/labels/kubernetes.io~1service-name";
const ADDRESSES: &str = "/endpoints/*/addresses/*";

pub fn watches() -> Vec<Watch> {
    vec![
        Watch::new(Service::KIND).index([NAMESPACE]).index([CLUSTER_IP]).index([CLUSTER_IPS]),
        Watch::new(EndpointSlice::KIND).index([NAMESPACE, SERVICE_NAME]).index([ADDRESSES]),
    ]
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Service {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    r#type: String,
    #[serde(rename = "clusterIP")]
    cluster_ip: Option<String>,
    #[serde(rename = "clusterIPs")]
    cluster_ips: Vec<String>,
    external_name: String,
    publish_not_ready_addresses: bool,
    ports: Vec<Port>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Port {
    pub name: Option<String>,
    pub protocol: Option<String>,
    pub port: Option<u16>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EndpointSlice {
    metadata: Metadata,
    endpoints: Option<Vec<SliceEndpoint>>,
    ports: Option<Vec<Port>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct SliceEndpoint {
    addresses: Vec<String>,
    hostname: Option<String>,
    conditions: Conditions,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Conditions {
    ready: Option<bool>,
}

impl Resource for Service {
    const KIND: Kind = Kind::new("v1", "Service");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

impl Resource for EndpointSlice {
    const KIND: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

pub enum ServiceType<'a> {
    ClusterIp(Vec<IpAddr>),
    Headless,
    ExternalName(&'a str),
    /// The Service has no cluster IP and is not headless, so it has no DNS names.
    Unallocated,
}

/// One address of an endpoint that is ready.
pub struct Endpoint {
    pub address: IpAddr,
    pub hostname: Option<String>,
    pub ports: Vec<Port>,
}

impl Endpoint {
    pub fn label(&self) -> String {
        self.hostname.clone().unwrap_or_else(|| name::dashed(self.address))
    }

    pub fn answers_to(&self, label: &str) -> bool {
        self.label() == label || (self.hostname.is_none() && name::hashed(self.address) == label)
    }
}

impl Service {
    pub fn service_type(&self) -> ServiceType<'_> {
        let Spec { r#type, cluster_ip, cluster_ips, external_name, .. } = &self.spec;
        let listed = if cluster_ips.is_empty() { cluster_ip.as_slice() } else { cluster_ips };
        let addresses: Vec<_> = listed.iter().filter_map(|text| text.parse().ok()).collect();
        match listed.first().map(String::as_str) {
            _ if r#type == "ExternalName" => ServiceType::ExternalName(external_name),
            Some("None") => ServiceType::Headless,
            _ if addresses.is_empty() => ServiceType::Unallocated,
            _ => ServiceType::ClusterIp(addresses),
        }
    }

    pub fn ports(&self) -> &[Port] {
        &self.spec.ports
    }

    /// Returns the endpoints from all of the Service's EndpointSlices. Slices of domain names yield none.
    pub fn endpoints(&self) -> Result<Vec<Endpoint>> {
        let takes_unready =
            self.spec.publish_not_ready_addresses || self.metadata.annotation(TOLERATE_UNREADY) == Some("true");
        let slices = cache::search::<EndpointSlice>()
            .field(NAMESPACE, self.namespace().unwrap_or_default())
            .field(SERVICE_NAME, self.name());
        let mut endpoints = Vec::new();
        for slice in slices.all()? {
            for listed in slice
                .endpoints
                .iter()
                .flatten()
                .filter(|listed| takes_unready || listed.conditions.ready != Some(false))
            {
                let endpoint = |address| Endpoint {
                    address,
                    hostname: listed.hostname.clone(),
                    ports: slice.ports.clone().unwrap_or_default(),
                };
                endpoints.extend(listed.addresses.iter().filter_map(|text| text.parse().ok()).map(endpoint));
            }
        }
        Ok(endpoints)
    }
}

pub fn has_services(namespace: &str) -> Result<bool> {
    Ok(cache::search::<Service>().field(NAMESPACE, namespace).count()? > 0)
}

pub fn namespaces_with_services() -> Result<BTreeSet<String>> {
    Ok(cache::rows(&Projection::new(Service::KIND, &[NAMESPACE]))?
        .into_iter()
        .filter_map(|row| row.namespace)
        .collect())
}

pub fn service_names(namespace: &str) -> Result<Vec<String>> {
    let rows = cache::rows(&Projection::new(Service::KIND, &[NAMESPACE]).among(NAMESPACE, [namespace]))?;
    Ok(rows.into_iter().map(|row| row.name).collect())
}

/// Returns the Services that have this address as a cluster IP or an endpoint. A Service may appear more than once.
pub fn services_at(address: IpAddr) -> Result<Vec<Stored<Service>>> {
    let (text, mut services) = (address.to_string(), Vec::new());
    for field in [CLUSTER_IP, CLUSTER_IPS] {
        services.extend(cache::search().field(field, &text).all()?);
    }
    for slice in cache::search::<EndpointSlice>().field(ADDRESSES, &text).all()? {
        let owner = slice.metadata.labels.get(SERVICE_LABEL).map(|name| cache::get(slice.namespace(), name));
        services.extend(owner.transpose()?.flatten());
    }
    Ok(services)
}
