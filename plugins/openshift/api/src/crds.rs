//! Generates the CRDs in `crds/openshift`, for clusters that are not OpenShift.

use davit_sdk::crd::{Definition, Scope};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use crate::{ClusterCsiDriver, CredentialsRequest, RangeAllocation};

pub fn all() -> Vec<Value> {
    let drivers = Definition::of::<ClusterCsiDriver>(
        "clustercsidrivers",
        Scope::Cluster,
        "Asks for the CSI driver of this name to be installed and kept running.",
    )
    .text("State", ".spec.managementState")
    .number("Ready", ".status.readyReplicas")
    .age();
    let requests = Definition::of::<CredentialsRequest>(
        "credentialsrequests",
        Scope::Namespaced,
        "Asks a credential operator to write a Secret for a cloud's API.",
    )
    .text("Secret", ".spec.secretRef.name")
    .text("Provisioned", ".status.provisioned")
    .age();
    let mut allocations =
        Definition::of::<RangeAllocation>("rangeallocations", Scope::Cluster, "Which blocks of a range are taken.")
            .text("Range", ".range")
            .age()
            .into_json();
    // A RangeAllocation has no status.
    allocations["spec"]["versions"][0]["subresources"] = json!({});
    vec![drivers.into_json(), requests.into_json(), allocations]
}

/// The schema of a field that belongs to another program, so the API server must store it without pruning.
pub(crate) fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "nullable": true, "x-kubernetes-preserve-unknown-fields": true})
}
