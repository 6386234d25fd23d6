//! Tells which claim a machine belongs to (its Server's tenant), and what the machine runs.

use davit_sdk::{FullRef, Resource};
use serde::{Deserialize, Serialize};

use crate::{
    PowerState, Server, ServerClaim, ServerState, Taint, TaintEffect, Toleration, TolerationOperator, names, parking,
    record::Record,
};

/// The claim that a Server names, unless that claim has released it. The claim may not exist.
pub fn tenant(server: &Server) -> Option<&FullRef> {
    server.spec.server_claim_ref.as_ref().filter(|_| !names::is_released(server))
}

/// Formats a reference as `namespace/name`, which unlike the UID survives a restore.
pub fn qualified_name(reference: &FullRef) -> String {
    format!("{}/{}", reference.namespace().unwrap_or_default(), reference.name())
}

/// Whether the claim holds the Server. A restored claim has another UID, so its `serverRef` decides. A claim that is
/// applied again from its manifest lacks `serverRef` too, and then its selector decides.
pub fn holds(claim: &ServerClaim, server: &Server) -> bool {
    let is_selected = || claim.spec.server_selector.as_ref().is_none_or(|it| it.matches(&server.metadata.labels));
    tenant(server).filter(|tenant| tenant.names(claim)).is_some_and(|tenant| match claim.spec.server_name() {
        Some(name) => name == server.name(),
        None => tenant.identifies(claim) || is_selected(),
    })
}

/// A taint that keeps the claim from binding the Server.
pub fn untolerated_taint<'a>(claim: &ServerClaim, server: &'a Server) -> Option<&'a Taint> {
    server.spec.taints.iter().find(|taint| keeps_out(taint, claim))
}

pub fn keeps_out(taint: &Taint, claim: &ServerClaim) -> bool {
    taint.effect != TaintEffect::Evict && !claim.spec.tolerations.iter().any(|toleration| tolerates(toleration, taint))
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let key = text(&toleration.key);
    toleration.effect != TaintEffect::Evict
        && match toleration.operator {
            TolerationOperator::Exists => key.is_empty() || key == taint.key,
            _ => key == taint.key && text(&toleration.value) == text(&taint.value),
        }
}

/// What a machine runs while it is on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Workload {
    /// The operator has not looked at the machine yet.
    #[default]
    Unknown,
    /// The machine was found running, and no claim is known for it.
    Stranger,
    /// The machine runs nothing that anybody still needs.
    Nothing,
    /// The machine was booted into the discovery image.
    Discovery,
    Claim {
        /// The claim's [`qualified_name`].
        claim: String,
        image: String,
        /// The machine was found running for the claim, so the image is only presumed.
        inherited: bool,
    },
    Maintenance {
        image: String,
    },
}

impl Workload {
    /// The image, if it was booted for this claim.
    pub fn image_for(&self, tenant: &FullRef) -> Option<&str> {
        match self {
            Self::Claim { claim, image, .. } if *claim == qualified_name(tenant) => Some(image),
            _ => None,
        }
    }

    /// Whether both are the same workload, ignoring whether it was inherited.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Claim { claim, image, .. }, Self::Claim { claim: theirs, image: their_image, .. }) => {
                claim == theirs && image == their_image
            }
            _ => self == other,
        }
    }

    /// Whether the machine is known to run nothing that a claim or an unknown user could need.
    pub fn is_disposable(&self) -> bool {
        matches!(self, Self::Nothing | Self::Discovery | Self::Maintenance { .. })
    }
}

/// An annotation on a Server that records what its machine last booted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BootRecord {
    /// The Server's UID. A different UID shows that the record was restored from a backup.
    pub server: Option<String>,
    /// The [`qualified_name`] of the tenant when the record was written. A different tenant was bound by an operator
    /// that keeps no record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(rename = "runs")]
    pub workload: Workload,
    /// The UID of a maintenance that began before the Server had a record. That maintenance gets no network boots,
    /// since it began without them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_maintenance: Option<String>,
}

impl Record for BootRecord {
    const ANNOTATION: &str = "davit.dev/booted";
}

impl BootRecord {
    pub fn new(server: &Server, workload: Workload, earlier_maintenance: Option<String>) -> Self {
        Self {
            server: server.metadata.uid.clone(),
            tenant: tenant(server).map(qualified_name),
            workload,
            earlier_maintenance,
        }
    }

    /// The record, unless it was made for another Server object or before the present tenant came.
    pub fn current(server: &Server) -> Option<Self> {
        Self::of(server).filter(|record| record.server == server.metadata.uid && record.knows_tenant_of(server))
    }

    pub fn knows_tenant_of(&self, server: &Server) -> bool {
        tenant(server).is_none_or(|tenant| self.tenant == Some(qualified_name(tenant)))
    }
}

/// The workload in the Server's current boot record, or `Unknown` without one.
pub fn workload(server: &Server) -> Workload {
    BootRecord::current(server).unwrap_or_default().workload
}

pub fn record_boot(server: &mut Server, workload: Workload) {
    let record = BootRecord::of(server).filter(|record| record.server == server.metadata.uid);
    BootRecord::new(server, workload, record.and_then(|record| record.earlier_maintenance)).store(&mut server.metadata);
}

/// Why the machine of a Server without a tenant may still be in use, as a phrase to follow the Server's name.
pub fn why_possibly_in_use(server: &Server) -> Option<String> {
    let is_off = server.status.power_state == PowerState::Off;
    let is_free_without_record = BootRecord::of(server).is_none() && server.status.state == ServerState::Available;
    if let Some(original) = server.metadata.annotation(names::DUPLICATE_OF) {
        return Some(format!("is a duplicate of Server {original}"));
    }
    match workload(server) {
        _ if server.metadata.annotation(names::OWNER_UNKNOWN).is_some() => Some("has an unknown owner".into()),
        Workload::Unknown if !is_free_without_record => Some("has not been examined yet".into()),
        Workload::Stranger | Workload::Claim { .. } if !is_off => Some("runs a system that somebody may need".into()),
        _ => None,
    }
}

/// Whether the Server's machine belongs in its BMC's [`SystemsInUse`].
pub fn is_in_use(server: &Server) -> bool {
    tenant(server).is_some()
        || server.spec.server_maintenance_ref.is_some()
        || parking::is_parked(server)
        || server.metadata.annotation(names::OWNER_UNKNOWN) == Some("true")
}

/// An annotation on a BMC that lists its systems in use. The list outlives the Servers, and is restored before them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SystemsInUse {
    /// The BMC's UID. A different UID shows that the record was restored from a backup.
    pub bmc: Option<String>,
    /// The Redfish paths of the systems.
    #[serde(rename = "held")]
    pub in_use: std::collections::BTreeSet<String>,
}

impl Record for SystemsInUse {
    const ANNOTATION: &str = "davit.dev/systems";
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_claim_holds_a_server_by_name_across_a_restore() {
        let server = |annotations| -> Server {
            let spec = json!({"uuid": "", "serverClaimRef": {"namespace": "a", "name": "db", "uid": "old"}});
            let metadata = json!({"name": "s", "labels": {"rack": "1"}, "annotations": annotations});
            from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
        };
        let rack = |rack| json!({"matchLabels": {"rack": rack}});
        for (namespace, uid, named, selector, expected) in [
            ("a", "new", json!({"name": "s"}), rack("2"), true),
            ("a", "old", json!({"name": "other"}), json!(null), false),
            ("a", "old", json!(null), rack("2"), true),
            ("a", "new", json!(null), rack("1"), true),
            ("a", "new", json!(null), rack("2"), false),
            ("b", "old", json!({"name": "s"}), json!(null), false),
        ] {
            let spec = json!({"power": "On", "image": "os", "serverRef": named, "serverSelector": selector});
            let claim = json!({"metadata": {"namespace": namespace, "name": "db", "uid": uid}, "spec": spec});
            let typed: ServerClaim = from_value(claim.clone()).unwrap();
            assert_eq!(holds(&typed, &server(json!({}))), expected, "{claim}");
            assert!(!holds(&typed, &server(json!({names::RELEASED: "true"}))));
        }
    }
}
