//! Carries out the steps that change only Kubernetes objects: adoption, states, holders, identity and deletion.

use davit_sdk::{ErrorKind, FullRef, Resource, Result, Stored, cluster, event, runtime};
use metal_api::{
    BiosSettings, BootConfiguration, Power, ReclaimPolicy, Server, ServerClaim, ServerState,
    cleaning::{self, Cleaning, Phase},
    installation::Installation,
    names, operation, parking,
    record::{Record, annotate},
    tenancy::{self, BootRecord, Workload},
};
use metal_machine::identity::Identity;

use super::Reconciler;
use crate::{
    decide::{self, ReleaseCause},
    discovery,
    observe::Source,
    records::{DiscoveredInterfaces, ServerConditions},
    release_brake, story,
};

pub fn record_identity(server: &mut Server, identity: &Identity) {
    identity.store(&mut server.metadata);
    annotate(&mut server.metadata, names::FINGERPRINT, Some(&identity.fingerprint()));
}

/// Sets `owner-unknown` to `unchecked`, unless it is already set, since `true` is the stronger mark.
fn mark_owner_unchecked(server: &mut Server) {
    server.metadata.annotations.entry(names::OWNER_UNKNOWN.into()).or_insert(names::UNCHECKED.into());
}

/// Notes what a Server still needs after the cleaning that it is about to enter.
fn prepare_cleaning(server: &mut Server) {
    let was_in_maintenance = server.status.state == ServerState::Maintenance;
    let keeps_discovery = !was_in_maintenance || server.metadata.annotation(names::KEEPS_DISCOVERY).is_some();
    if !keeps_discovery || DiscoveredInterfaces::of(server).is_none() {
        annotate(&mut server.metadata, names::DISCOVERY_DUE, Some("true"));
    }
    // The maintenance may have switched the machine on, so a cleaning that it has held up starts over.
    if let Some(record) = Cleaning::current(server).filter(|it| was_in_maintenance && it.phase == Phase::Started) {
        Cleaning::new(server, record.mode, Phase::Due { is_asked_for: true }).store(&mut server.metadata);
    }
}

impl Reconciler<'_> {
    pub(super) fn adopt(&mut self, record: &BootRecord, may_be_owned: bool, drops_operation: bool) -> Result<()> {
        use ServerState::{Available, Released, Reserved};
        let dropped = operation::requested(&self.draft.metadata).filter(|_| drops_operation).map(str::to_owned);
        self.edit(|server| {
            if !server.metadata.is_deleting() {
                server.metadata.add_finalizer(names::SERVER_FINALIZER);
            }
            record.store(&mut server.metadata);
            annotate(&mut server.metadata, names::POWER_OFF_AFTER_MAINTENANCE, None);
            if may_be_owned {
                mark_owner_unchecked(server);
            }
            if drops_operation {
                operation::mark_done(&mut server.metadata);
            }
            if server.status.state == Released && server.spec.server_claim_ref.is_some() {
                annotate(&mut server.metadata, names::RELEASED, Some("true"));
            }
            let is_discovered =
                matches!(server.status.state, Available | Reserved | Released) || parking::is_parked(server);
            if is_discovered && DiscoveredInterfaces::of(server).is_none() {
                DiscoveredInterfaces(server.status.network_interfaces.clone()).store(&mut server.metadata);
            }
        })?;
        if let Some(dropped) = dropped {
            let message = format!(
                "{dropped:?} was there before the operator knew the Server, and is dropped; if it is still wanted, set it again"
            );
            event::warn(&*self.server, "OperationIgnored", &message);
        }
        Ok(())
    }

    /// Writes or removes the marker, and marks the operation done in the same write.
    pub(super) fn set_parked(&mut self, is_parked: bool) -> Result<()> {
        let was_parked = parking::is_parked(&self.draft);
        self.edit(|server| {
            annotate(&mut server.metadata, parking::MARKER, is_parked.then_some("true"));
            operation::mark_done(&mut server.metadata);
        })?;
        match (was_parked, is_parked) {
            (false, true) => event::note(&*self.server, "Parked", "the machine is off, and is left to an outside tool"),
            (true, false) => event::note(&*self.server, "Unparking", "the operator takes the machine back"),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn enter(&mut self, state: ServerState) -> Result<()> {
        self.edit(|server| {
            if state == ServerState::cleaning() {
                prepare_cleaning(server);
            }
            // `spec.power` came from the maintenance. Clear it, so that nothing is switched until it is set again.
            if server.status.state == ServerState::Maintenance {
                server.spec.power = Power::Unset;
                annotate(&mut server.metadata, names::KEEPS_DISCOVERY, None);
            }
            if state == ServerState::Initial {
                annotate(&mut server.metadata, DiscoveredInterfaces::ANNOTATION, None);
                annotate(&mut server.metadata, names::DISCOVERY_DUE, None);
            }
        })?;
        self.is_firmware_stale |= [ServerState::Maintenance, ServerState::parked()].contains(&self.draft.status.state);
        self.is_inventory_stale |= self.draft.status.state == ServerState::parked();
        let status = &mut self.draft.status;
        let former = std::mem::replace(&mut status.state, state);
        if former != status.state {
            status.conditions.set_discovery_attempt(None);
        }
        status.conditions.set_holder_missing(None);
        self.refresh_status();
        self.save_status()?;
        story::tell(&self.server, story::state_change(&self.server, &former));
        Ok(())
    }

    pub(super) fn drop_holder(&mut self, release: ReleaseCause) -> Result<()> {
        let (holder, mode) = (decide::holder_name(&self.draft), self.settings.cleaning());
        self.edit(|server| {
            if server.spec.server_maintenance_ref.is_none() {
                annotate(&mut server.metadata, Installation::ANNOTATION, None);
                if release != ReleaseCause::Stray {
                    cleaning::record_release(server, mode, Phase::unseen_release());
                }
            }
            let (metadata, spec) = (&mut server.metadata, &mut server.spec);
            match release {
                ReleaseCause::Asked => operation::mark_done(metadata),
                ReleaseCause::AfterGrace => release_brake::record_release(metadata, runtime::now()),
                ReleaseCause::Stray | ReleaseCause::Inherited => {}
            }
            if spec.server_maintenance_ref.take().is_some() {
                spec.maintenance_boot_configuration_ref = None;
                return;
            }
            (spec.boot_configuration_ref, spec.power) = (None, Power::Off);
            let is_retained = spec.reclaim_policy == ReclaimPolicy::Retain && release != ReleaseCause::Stray;
            if spec.server_claim_ref.take_if(|_| !is_retained).is_none() {
                annotate(metadata, names::RELEASED, Some("true"));
            }
        })?;
        self.draft.status.conditions.set_holder_missing(None);
        event::warn(&*self.server, "HolderDropped", &format!("{holder} is missing, and no longer holds the Server"));
        Ok(())
    }

    pub(super) fn follow_uuid(&mut self, identity: &Identity) -> Result<()> {
        let (old, new) = (self.draft.spec.system_uuid().to_owned(), self.reading().system.uuid.clone());
        self.edit(|server| {
            (server.spec.uuid, server.spec.system_uuid) = (new.clone().unwrap_or_default(), new);
            record_identity(server, identity);
        })?;
        let message =
            format!("the UUID changed from {old} to {}, and the serial number stayed", self.draft.spec.system_uuid());
        event::warn(&*self.server, "IdentityChanged", &message);
        Ok(())
    }

    pub(super) fn accept_replacement(&mut self, identity: &Identity) -> Result<()> {
        self.edit(|server| {
            record_identity(server, identity);
            annotate(&mut server.metadata, names::DISCOVERY_DUE, Some("true"));
            tenancy::record_boot(server, Workload::Unknown);
        })?;
        event::note(&*self.server, "MachineReplaced", "the Server now stands for the machine that answers");
        Ok(())
    }

    /// Makes a former duplicate the machine's Server. Its twin may have given the machine to anybody meanwhile, so the
    /// workload and the owner become unknown.
    pub(super) fn clear_duplicate_mark(&mut self) -> Result<()> {
        self.edit(|server| {
            annotate(&mut server.metadata, names::DUPLICATE_OF, None);
            tenancy::record_boot(server, Workload::Unknown);
            mark_owner_unchecked(server);
        })
    }

    pub(super) fn return_to_claim(&mut self, claim: FullRef) -> Result<()> {
        // A claim that has been finalized would never release the Server again.
        let has_ended = || -> Result<bool> {
            let live = Source::Live.get::<ServerClaim>(Some(&claim))?;
            Ok(live.is_none_or(|live| !claim.identifies(&*live) || live.metadata.is_deleting()))
        };
        let ended = || ErrorKind::Conflict.because("the claim was deleted");
        if has_ended()? {
            return Err(ended());
        }
        let before = self.draft.clone();
        let message = format!("the machine belongs to ServerClaim {}", tenancy::qualified_name(&claim));
        self.edit(|server| {
            let workload = tenancy::workload(server);
            server.spec.server_claim_ref = Some(claim.clone());
            tenancy::record_boot(server, workload);
            if server.spec.server_maintenance_ref.is_none() {
                server.spec.power = Power::Unset;
            }
            annotate(&mut server.metadata, names::OWNER_UNKNOWN, None);
            if DiscoveredInterfaces::of(server).is_none() {
                annotate(&mut server.metadata, names::DISCOVERY_DUE, Some("true"));
            }
        })?;
        // If the claim was deleted meanwhile, its finalizer may have missed that write, so undo it.
        if has_ended()? {
            self.edit(|server| {
                (server.metadata.annotations, server.spec) = (before.metadata.annotations, before.spec)
            })?;
            return Err(ended());
        }
        event::note(&*self.server, "ReturnedToClaim", &message);
        Ok(())
    }

    pub(super) fn finalize(&mut self) -> Result<()> {
        let server = &self.draft;
        if !server.metadata.has_finalizer(names::SERVER_FINALIZER) {
            return Ok(());
        }
        // Delete the BIOSSettings first: admission may refuse that, and the rest must stay while the Server waits.
        if let Some(bios) = server.spec.bios_settings_ref.as_ref().filter(|bios| !bios.name.is_empty()) {
            cluster::delete(&BiosSettings::KIND.named(&bios.name))?;
        }
        // A tenant's boot configuration belongs to its claim, and is needed again if the Server is recreated.
        let reference = server.spec.boot_configuration_ref.as_ref().filter(|_| tenancy::tenant(server).is_none());
        let referenced = Source::Cache.get::<BootConfiguration>(reference)?;
        referenced.filter(|boot| boot.spec.server_ref.name == server.name()).iter().try_for_each(Stored::delete)?;
        discovery::boot_configuration(server, self.settings)?.iter().try_for_each(Stored::delete)?;
        self.edit(|server| server.metadata.remove_finalizer(names::SERVER_FINALIZER))
    }
}
