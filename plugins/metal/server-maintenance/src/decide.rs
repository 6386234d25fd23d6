//! A maintenance's life, as one pure function: whose turn it is, and what the holder does next.

use std::cmp::Reverse;

use davit_sdk::Resource;
use metal_api::{
    BootConfiguration, BootState, MaintenancePolicy, MaintenanceState, Power, Readiness, Server, ServerClaim,
    ServerMaintenance, is_for_discovery, names,
    tenancy::{self, qualified_name},
};

use crate::approval::{self, GRANTED};

/// A Server and everybody with an interest in it.
pub struct Facts<'a> {
    pub server: &'a Server,
    /// The claim that holds the Server, if that exists.
    pub claim: Option<&'a ServerClaim>,
    /// Every maintenance that names the Server and is not being deleted.
    pub queue: Vec<&'a ServerMaintenance>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Take,
    NoteGrant(String),
    CreateBootConfiguration,
    UpdateBootConfiguration,
    DeleteBootConfiguration,
    /// Give the Server its boot configuration, and its power if `with_power`.
    Instruct {
        with_power: bool,
    },
    Report(MaintenanceState, Readiness),
    /// Report, and look again soon: the one ahead may drop out without the Server changing.
    Defer(Readiness),
}

/// What is wrong with a spec, on CRDs that do not check it.
fn invalidity(maintenance: &ServerMaintenance) -> Option<Readiness> {
    let (reason, message) = match (&maintenance.spec.policy, &maintenance.spec.server_power) {
        (MaintenancePolicy::Other(it), _) => {
            ("InvalidPolicy", format!("spec.policy is {it:?}; write OwnerApproval or Enforced"))
        }
        (_, Power::Other(it)) => {
            ("InvalidPower", format!("spec.serverPower is {it:?}; write \"On\" or \"Off\", in quotes"))
        }
        _ => return None,
    };
    Some(Readiness::stuck(reason, message))
}

impl<'a> Facts<'a> {
    /// A duplicate sends nothing, so holding it would only seem to take the machine out of service.
    fn duplication(&self) -> Option<Readiness> {
        let (name, original) = (self.server.name(), self.server.metadata.annotation(names::DUPLICATE_OF)?);
        Some(Readiness::stuck("Duplicate", format!("Server {name} is a duplicate; name Server {original} instead")))
    }

    /// Why a maintenance may not take the Server even when no other has it.
    fn objection(&self, maintenance: &ServerMaintenance) -> Option<Readiness> {
        let policy = &maintenance.spec.policy;
        let obstacle = invalidity(maintenance).or_else(|| self.duplication());
        if *policy == MaintenancePolicy::Enforced || obstacle.is_some() {
            return obstacle;
        }
        let Some(tenant) = tenancy::tenant(self.server) else {
            let (name, why) = (self.server.name(), tenancy::possible_occupant(self.server)?);
            let message = format!("Server {name} {why}, and only an Enforced maintenance takes it then");
            return Some(Readiness::stuck("ServerOccupied", message));
        };
        let holder = format!("ServerClaim {}", qualified_name(tenant));
        Some(match (self.claim, policy) {
            (None, _) => Readiness::waiting_for("Release", format!("the Server still names {holder}, which is gone")),
            (Some(claim), MaintenancePolicy::OwnerApproval) if approval::is_approved(maintenance, claim) => {
                return None;
            }
            (Some(_), MaintenancePolicy::OwnerApproval) => Readiness::stuck(
                "ApprovalNeeded",
                format!("waiting for the owner of {holder} to annotate it with {}", names::MAINTENANCE_APPROVAL),
            ),
            (Some(_), _) => Readiness::stuck(
                "ServerClaimed",
                format!("{holder} holds the Server, and the policy is neither OwnerApproval nor Enforced"),
            ),
        })
    }

    /// The maintenance that should have the Server next.
    pub fn next_in_line(&self) -> Option<&'a ServerMaintenance> {
        let eligible = self.queue.iter().copied().filter(|waiting| {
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
        let pending = |why| Step::Report(MaintenanceState::Pending, why);
        match &self.server.spec.server_maintenance_ref {
            Some(holder) if holder.identifies(maintenance) => self.as_holder(maintenance, boot),
            // After a restore or a move the UID is another. The Server stays in maintenance meanwhile.
            Some(holder) if holder.names(maintenance) => {
                self.objection(maintenance).filter(|_| !self.was_let_in(maintenance)).map_or(Step::Take, pending)
            }
            _ if maintenance.status.state == MaintenanceState::Failed => failed(),
            Some(holder) => pending(invalidity(maintenance).unwrap_or_else(|| behind(&qualified_name(holder)))),
            None => match (self.objection(maintenance), self.next_in_line()) {
                (Some(objection), _) => pending(objection),
                (None, Some(first)) if first.key() != maintenance.key() => {
                    Step::Defer(behind(&qualified_name(&first.full_ref())))
                }
                (None, _) => Step::Take,
            },
        }
    }

    fn was_let_in(&self, maintenance: &ServerMaintenance) -> bool {
        let grant = approval::grant(maintenance, self.server);
        tenancy::tenant(self.server).is_none()
            || matches!(maintenance.status.state, MaintenanceState::InMaintenance | MaintenanceState::Failed)
            || (grant.is_some() && maintenance.metadata.annotation(GRANTED) == grant.as_deref())
    }

    fn as_holder(&self, maintenance: &ServerMaintenance, boot: Option<&BootConfiguration>) -> Step {
        let holding = |readiness| Step::Report(MaintenanceState::InMaintenance, readiness);
        let spec = &self.server.spec;
        let has_its_power = spec.power == maintenance.spec.server_power;
        let ready = || {
            let holds = || Readiness::ready("InMaintenance", format!("it holds Server {}", self.server.name()));
            holding(invalidity(maintenance).or_else(|| self.duplication()).unwrap_or_else(holds))
        };
        if maintenance.status.state == MaintenanceState::Failed {
            return failed();
        }
        let exceeds_grant = tenancy::tenant(self.server).is_some_and(|it| approval::exceeds_grant(maintenance, it));
        if let Some(objection) = self.objection(maintenance).filter(|_| exceeds_grant) {
            return holding(objection);
        }
        let grant = approval::grant(maintenance, self.server);
        if let Some(grant) = grant.filter(|grant| maintenance.metadata.annotation(GRANTED) != Some(grant)) {
            return Step::NoteGrant(grant);
        }
        let Some(template) = &maintenance.spec.server_boot_configuration_template else {
            return if has_its_power { ready() } else { Step::Instruct { with_power: true } };
        };
        let Some(boot) = boot else { return Step::CreateBootConfiguration };
        if is_for_discovery(boot) || !boot.metadata.is_adoptable_by(maintenance) {
            let message = format!("ServerBootConfiguration {} exists and belongs to something else", boot.name());
            return holding(Readiness::stuck("BootConfigurationTaken", message));
        }
        if boot.metadata.is_deleting() {
            return holding(Readiness::waiting_for("BootConfiguration", "the previous one is still being deleted"));
        }
        // Its `Ready` would speak of the other image.
        if boot.spec.image != template.spec.image {
            return Step::DeleteBootConfiguration;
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

fn behind(other: &str) -> Readiness {
    Readiness::waiting_for("Turn", format!("ServerMaintenance {other} comes first"))
}

fn failed() -> Step {
    let message = "the boot controller reports an error; delete the maintenance to give the Server back";
    Step::Report(MaintenanceState::Failed, Readiness::stuck("BootConfigurationFailed", message))
}

#[cfg(test)]
mod tests {
    use davit_sdk::{FullRef, Metadata};
    use metal_api::{ReclaimPolicy, record::annotate, tenancy::Runs};

    use super::*;
    use crate::approval::tests::{approve, asking};

    type Change = fn(&mut World);

    struct World {
        server: Server,
        claim: Option<ServerClaim>,
        maintenance: ServerMaintenance,
    }

    /// A maintenance that the claim lists, and that waits for approval.
    fn asked() -> World {
        let mut claim = ServerClaim { metadata: Metadata::named(Some("a"), "db"), ..ServerClaim::default() };
        let (mut server, maintenance) = (Server::default(), asking("m"));
        server.spec.server_claim_ref = Some(claim.full_ref());
        approval::announce(&mut claim, &[&maintenance], None);
        World { server, claim: Some(claim), maintenance }
    }

    fn free(world: &mut World, runs: Runs) {
        (world.claim, world.server.spec.server_claim_ref) = (None, None);
        tenancy::record_boot(&mut world.server, runs);
    }

    fn restore(world: &mut World) {
        world.server.spec.server_maintenance_ref =
            Some(FullRef { uid: Some("old".into()), ..world.maintenance.full_ref() });
    }

    #[test]
    fn each_situation_has_its_step() {
        let table: &[(&str, Change)] = &[
            ("ApprovalNeeded", |_| {}),
            ("ApprovalNeeded", |world| approve(world.claim.as_mut().unwrap(), "false")),
            ("Take", |world| approve(world.claim.as_mut().unwrap(), "true")),
            ("ServerClaimed", |world| world.maintenance.spec.policy = MaintenancePolicy::Unset),
            ("InvalidPolicy", |world| world.maintenance.spec.policy = "OwnerAproval".into()),
            ("Take", |world| (world.claim, world.maintenance.spec.policy) = (None, MaintenancePolicy::Enforced)),
            ("WaitingForRelease", |world| {
                (world.claim, world.server.spec.reclaim_policy) = (None, ReclaimPolicy::Retain)
            }),
            ("Take", |world| free(world, Runs::Nothing)),
            ("ServerOccupied", |world| free(world, Runs::Stranger)),
            ("ServerOccupied", |world| free(world, Runs::Unknown)),
            ("Duplicate", |world| {
                world.maintenance.spec.policy = MaintenancePolicy::Enforced;
                annotate(&mut world.server.metadata, names::DUPLICATE_OF, Some("original"));
            }),
            ("WaitingForTurn", |world| world.server.spec.server_maintenance_ref = Some(asking("other").full_ref())),
            ("ApprovalNeeded", restore),
            ("Take", |world| {
                restore(world);
                let grant = approval::grant(&world.maintenance, &world.server);
                annotate(&mut world.maintenance.metadata, GRANTED, grant.as_deref());
            }),
            ("InMaintenance", |world| {
                free(world, Runs::Nothing);
                world.server.spec.server_maintenance_ref = Some(world.maintenance.full_ref());
            }),
        ];
        for (row, (expected, change)) in table.iter().enumerate() {
            let mut world = asked();
            change(&mut world);
            let facts = Facts { server: &world.server, claim: world.claim.as_ref(), queue: vec![&world.maintenance] };
            let step = match facts.next_step(&world.maintenance, None) {
                Step::Report(_, readiness) => readiness.reason().into(),
                step => format!("{step:?}"),
            };
            assert_eq!(step, *expected, "row {row}");
        }
    }
}
