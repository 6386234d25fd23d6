//! Whose turn it is, and what the holder does next. Pure.

use std::cmp::Reverse;

use davit_sdk::{Resource, Stored};
use metal_api::{
    BootConfiguration, BootState, MaintenancePolicy, MaintenanceState, Readiness, ReclaimPolicy, Server, ServerClaim,
    ServerMaintenance, is_for_discovery, names,
};

/// A Server and everybody with an interest in it.
pub struct Contest {
    pub server: Stored<Server>,
    /// The claim that the Server names, if that exists.
    pub claim: Option<Stored<ServerClaim>>,
    /// Every maintenance that names the Server and is not being deleted.
    pub queue: Vec<Stored<ServerMaintenance>>,
}

pub enum Step {
    Take,
    /// The Server names an earlier maintenance of the same name.
    ClearStaleReference,
    /// Tell the claim's owner that maintenance is wanted.
    Announce,
    CreateBootConfiguration,
    UpdateBootConfiguration,
    /// Give the Server its boot configuration, and its power if `with_power`.
    Instruct {
        with_power: bool,
    },
    Report(MaintenanceState, Readiness),
    /// Report, and look again soon: the one ahead may drop out without the Server changing.
    Defer(Readiness),
}

impl Contest {
    /// Why a maintenance may not take the Server even when it is free.
    fn objection(&self, maintenance: &ServerMaintenance) -> Option<Readiness> {
        let holder = self.server.spec.server_claim_ref.as_ref()?;
        let holder = format!("ServerClaim {}/{}", holder.namespace().unwrap_or_default(), holder.name());
        let Some(claim) = &self.claim else {
            // A retained Server keeps the name of a claim that is gone for good.
            let is_released = self.server.spec.reclaim_policy == ReclaimPolicy::Retain;
            return (!is_released)
                .then(|| Readiness::waiting_for("Release", format!("the Server still names {holder}, which is gone")));
        };
        let is_approved = claim.metadata.annotation(names::MAINTENANCE_APPROVAL).is_some();
        match &maintenance.spec.policy {
            MaintenancePolicy::Enforced => None,
            MaintenancePolicy::OwnerApproval if is_approved => None,
            MaintenancePolicy::OwnerApproval => Some(Readiness::stuck(
                "ApprovalNeeded",
                format!("waiting for the owner of {holder} to annotate it with {}", names::MAINTENANCE_APPROVAL),
            )),
            other => Some(Readiness::stuck(
                "ServerClaimed",
                format!(
                    "{holder} holds the Server, and the policy {:?} is neither OwnerApproval nor Enforced",
                    other.as_str()
                ),
            )),
        }
    }

    /// The maintenance that should have the Server next.
    pub fn next_in_line(&self) -> Option<&ServerMaintenance> {
        let eligible = self.queue.iter().map(|waiting| &**waiting).filter(|waiting| {
            !names::is_ignored(*waiting)
                && waiting.metadata.has_finalizer(names::MAINTENANCE_FINALIZER)
                && waiting.status.state != MaintenanceState::Failed
                && self.objection(waiting).is_none()
        });
        eligible.min_by_key(|waiting| {
            (Reverse(waiting.spec.priority.unwrap_or(0)), waiting.metadata.creation_timestamp, waiting.key())
        })
    }

    /// `boot` is whatever has the maintenance's namespace and name.
    pub fn next_step(&self, maintenance: &ServerMaintenance, boot: Option<&BootConfiguration>) -> Step {
        let has_started =
            matches!(maintenance.status.state, MaintenanceState::InMaintenance | MaintenanceState::Failed);
        match &self.server.spec.server_maintenance_ref {
            Some(holder) if holder.identifies(maintenance) => self.as_holder(maintenance, boot),
            // After a restore or a move, the UID is another.
            Some(holder) if holder.names(maintenance) && has_started => Step::Take,
            Some(holder) if holder.names(maintenance) => Step::ClearStaleReference,
            _ if maintenance.status.state == MaintenanceState::Failed => failed(),
            Some(holder) => Step::Report(MaintenanceState::Pending, behind(holder.namespace(), holder.name())),
            None if self.is_unannounced(maintenance) => Step::Announce,
            None => match (self.objection(maintenance), self.next_in_line()) {
                (Some(objection), _) => Step::Report(MaintenanceState::Pending, objection),
                (None, Some(first)) if first.key() != maintenance.key() => {
                    Step::Defer(behind(first.namespace(), first.name()))
                }
                (None, _) => Step::Take,
            },
        }
    }

    /// With several waiting, the first to give a reason keeps it, or they would undo each other.
    fn is_unannounced(&self, maintenance: &ServerMaintenance) -> bool {
        let is_holder = self.server.spec.server_maintenance_ref.is_some();
        self.claim.as_ref().is_some_and(|claim| {
            let shown = claim.metadata.annotation(names::MAINTENANCE_REASON);
            claim.metadata.annotation(names::MAINTENANCE_NEEDED) != Some("true")
                || reason(maintenance).is_some_and(|own| shown.is_none() || (is_holder && shown != Some(own)))
        })
    }

    fn as_holder(&self, maintenance: &ServerMaintenance, boot: Option<&BootConfiguration>) -> Step {
        let holding = |readiness| Step::Report(MaintenanceState::InMaintenance, readiness);
        let spec = &self.server.spec;
        let has_its_power = spec.power == maintenance.spec.server_power;
        let ready = || holding(Readiness::ready("InMaintenance", format!("it holds Server {}", self.server.name())));
        if maintenance.status.state == MaintenanceState::Failed {
            return failed();
        }
        if self.is_unannounced(maintenance) {
            return Step::Announce;
        }
        let Some(template) = &maintenance.spec.server_boot_configuration_template else {
            return if has_its_power { ready() } else { Step::Instruct { with_power: true } };
        };
        let Some(boot) = boot else { return Step::CreateBootConfiguration };
        if is_for_discovery(boot) || !boot.metadata.is_adoptable_by(maintenance) {
            let message = format!("ServerBootConfiguration {} exists and belongs to something else", boot.name());
            return holding(Readiness::stuck("BootConfigurationTaken", message));
        }
        if !maintenance.controls(boot) || boot.spec != template.spec {
            return Step::UpdateBootConfiguration;
        }
        let is_referenced =
            spec.maintenance_boot_configuration_ref.as_ref().is_some_and(|reference| reference.identifies(boot));
        match boot.status.state {
            BootState::Error => failed(),
            BootState::Ready if is_referenced && has_its_power => ready(),
            BootState::Ready => Step::Instruct { with_power: true },
            _ if !is_referenced => Step::Instruct { with_power: false },
            _ => holding(Readiness::waiting_for("BootConfiguration", "the boot controller has not marked it Ready")),
        }
    }
}

pub fn reason(maintenance: &ServerMaintenance) -> Option<&str> {
    maintenance.metadata.annotation(names::MAINTENANCE_REASON).filter(|reason| !reason.is_empty())
}

fn behind(namespace: Option<&str>, name: &str) -> Readiness {
    Readiness::waiting_for("Turn", format!("ServerMaintenance {}/{name} comes first", namespace.unwrap_or_default()))
}

fn failed() -> Step {
    let message = "the boot controller reports an error; delete the maintenance to give the Server back";
    Step::Report(MaintenanceState::Failed, Readiness::stuck("BootConfigurationFailed", message))
}
