//! Ends a reconcile: refreshes the inventory, writes the status, and works out when to requeue.

use std::time::Duration;

use davit_sdk::{
    Condition, Next, Resource, Result, event,
    runtime::{self, Level},
};
use metal_api::{HasConditions, PowerState, READY, Server, ServerState, names, parking, record::Record};
use metal_machine::{identity::IdentityMatch, inventory::InventoryReader};

use super::{Reading, Reconciler, operations, reading::poll_interval};
use crate::{
    adjustment,
    decide::{self, Awaited, Wait},
    observe,
    records::{
        Adjustment, DiscoveredInterfaces, INVENTORY_PARTIAL, POWERING_ON, ServerConditions, WAITING_FOR_POWER_OFF,
        WriteOutcome,
    },
    release_brake,
};

const FIRMWARE_MAX_AGE: Duration = Duration::from_secs(10);

impl Reconciler<'_> {
    pub(super) fn wait(&mut self, wait: &Wait) -> Result<Next> {
        let inventory = if self.is_inventory_due() { self.take_inventory() } else { Ok(()) };
        self.refresh_status();
        let mut status = self.draft.status.clone();
        let is_wanted =
            |goal: PowerState| wait.awaited == Awaited::Power || goal.as_str() == self.draft.spec.power.as_str();
        status.conditions.set_power_change(status.conditions.power_change().filter(|it| is_wanted(it.command.goal())));
        status.conditions.set_holder_missing(if let Awaited::Holder(since) = wait.awaited {
            Some(since)
        } else {
            None
        });
        operations::remove_stale_reset_conditions(&self.draft, &mut status.conditions)?;
        let is_new_reason = status.conditions.get(READY).is_none_or(|ready| ready.reason != wait.readiness.reason());
        Server::report(&mut self.server, &wait.readiness, |server| server.status = status)?;
        self.save_labels()?;
        if is_new_reason && wait.readiness.reason() == decide::DELETION_WAITS {
            event::warn(&*self.server, decide::DELETION_WAITS, &wait.readiness.to_condition().message);
        }
        if parking::is_requested(&self.server) && !parking::can_park_in(&self.server.status.state) {
            let message = format!("a Server is not parked in state {}, so the request waits", self.server.status.state);
            event::warn(&*self.server, "ParkDeferred", &message);
        }
        let mut timeouts = vec![wait.timeout, release_brake::remaining_window(&self.server, runtime::now())];
        if let Some(Reading { machine, system, .. }) = self.successful_reading() {
            self.wake_outranked_twins()?;
            let (server, resync) = (&*self.server, self.settings.server_resync_interval);
            let has_changed = machine.keep_watching(system, poll_interval(&server.status, self.settings))?;
            let is_refused = |adjustment| {
                let wanted = adjustment::pending_value(adjustment, server, system).unwrap_or_default();
                matches!(server.status.conditions.write_outcome(adjustment, &wanted), Some(WriteOutcome::Refused(_)))
            };
            let inventory_retry = inventory.err().map(|error| {
                runtime::log(Level::Warn, &format!("the inventory could not be read: {error}"));
                error.retry_after.unwrap_or(resync)
            });
            let adjust_again = Adjustment::ALL.into_iter().any(is_refused).then_some(resync);
            timeouts.extend([has_changed.then_some(Duration::ZERO), inventory_retry, adjust_again]);
        }
        Ok(timeouts.into_iter().flatten().min().map_or(Next::Done, Next::After))
    }

    /// Requeues each twin that this Server outranks, since nothing else tells it that it has become a duplicate.
    fn wake_outranked_twins(&self) -> Result<()> {
        for twin in observe::twins(&self.server)? {
            if decide::outranks(&self.server, &twin) && twin.metadata.annotation(names::DUPLICATE_OF).is_none() {
                runtime::wake(&twin.key());
            }
        }
        Ok(())
    }

    /// Whether to read the inventory. Hardware changes only while a machine is off, and its BMC sees that at boot.
    fn is_inventory_due(&self) -> bool {
        let status = &self.draft.status;
        let lacks_storage = status.conditions.discovery_attempt().is_some() && status.storages.is_empty();
        self.successful_reading().is_some_and(|reading| {
            let has_booted = reading.system.is_on() && status.power_state != PowerState::On;
            has_booted
                || lacks_storage
                || self.is_inventory_stale
                || self.is_firmware_stale
                || status.processors.is_empty()
        })
    }

    pub(super) fn take_inventory(&mut self) -> Result<()> {
        let Some(Ok(Reading { machine, system, .. })) = &self.reading else { return Ok(()) };
        let (status, mut reader) = (&mut self.draft.status, InventoryReader::of(machine, system));
        let is_discovering = status.conditions.discovery_attempt().is_some() && system.is_on();
        let was_lost = status.processors.is_empty()
            && status.storages.is_empty()
            && matches!(status.state, ServerState::Available | ServerState::Reserved);
        // Keep the known processors if none could be read.
        let processors = reader.processors()?;
        if !processors.is_empty() || reader.unreadable.is_empty() {
            status.processors = processors;
        }
        if is_discovering || was_lost {
            status.storages = reader.storages()?;
        }
        if is_discovering || was_lost || self.is_firmware_stale {
            status.firmware = reader.firmware(FIRMWARE_MAX_AGE)?;
        }
        if reader.unreadable.is_empty() {
            status.conditions.remove(INVENTORY_PARTIAL);
        } else {
            let message = format!("The BMC does not serve {}", reader.unreadable.join(", "));
            status.conditions.set(Condition::new(INVENTORY_PARTIAL, true, "Unreadable", &message, runtime::now()));
        }
        Ok(())
    }

    /// Copies the reading into the draft's status, and removes the conditions of changes that have taken effect.
    pub(super) fn refresh_status(&mut self) {
        let Some(Ok(Reading { system, identity, .. })) = &self.reading else { return };
        if matches!(identity.compare_with_server(&self.draft, system), IdentityMatch::Wrong(_)) {
            return;
        }
        for adjustment in Adjustment::ALL {
            if adjustment::pending_value(adjustment, &self.draft, system).is_none() {
                self.draft.status.conditions.clear_write_outcome(adjustment);
            }
        }
        let (discovered, status) = (DiscoveredInterfaces::of(&self.draft), &mut self.draft.status);
        system.describe(status);
        if let Some(DiscoveredInterfaces(interfaces)) = discovered.filter(|_| status.network_interfaces.is_empty()) {
            status.network_interfaces = interfaces;
        }
        let pending = status.conditions.power_change().filter(|change| change.command.goal() != status.power_state);
        status.conditions.set_power_change(pending);
        if system.is_off() && pending.is_none() {
            status.conditions.remove(POWERING_ON);
        }
        // Left True, the condition would later free this Server from a claim that has merely vanished.
        if system.is_off() && status.conditions.holds(WAITING_FOR_POWER_OFF) {
            status.conditions.set(Condition::new(
                WAITING_FOR_POWER_OFF,
                false,
                "PowerOffConfirmed",
                "the machine is off",
                runtime::now(),
            ));
        }
        let is_in_transition = matches!(status.power_state, PowerState::PoweringOn | PowerState::PoweringOff);
        let since = is_in_transition.then(|| status.conditions.in_transition_since().unwrap_or_else(runtime::now));
        status.conditions.set_in_transition_since(since);
    }
}
