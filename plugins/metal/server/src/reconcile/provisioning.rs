//! Carries out the steps that power a machine, set its boot order and LED, and discover it.

use davit_sdk::{
    Condition, Error, ErrorKind, Result, Stored, event,
    redfish::REFUSED,
    runtime::{self, Level},
};
use metal_api::{
    Power, ServerState, ServerStatus,
    record::Record,
    tenancy::{self, BootRecord, Workload},
};
use metal_machine::PowerCommand;

use super::{Reading, Reconciler};
use crate::{
    adjustment, discovery,
    power_budget::BudgetUsage,
    records::{Adjustment, DiscoveredInterfaces, DiscoveryAttempt, POWERING_ON, PowerChange, ServerConditions},
    registry::{self, Registration},
    story,
};

impl Reconciler<'_> {
    pub(super) fn send_power(&mut self, change: PowerChange) -> Result<()> {
        self.confirm_unchanged()?;
        let Reading { machine, system, .. } = self.reading();
        let (is_shutdown, mut sent) = (change.command == PowerCommand::Shutdown, machine.power(system, change.command));
        let is_refused = |sent: &Result<()>| sent.as_ref().is_err_and(|error| error.kind == ErrorKind::Invalid);
        if is_shutdown && is_refused(&sent) && machine.has_power_button(system)? {
            sent = self.press_power_button(change);
        }
        let is_sent = sent.is_ok();
        match sent {
            // The command may well have worked, so it is recorded and timed like any other.
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => runtime::log(Level::Warn, &error.message),
            // A refused shutdown is timed like one that is ignored, or the power would never be cut.
            Err(error) if is_shutdown && self.settings.enforce_power_off && error.kind == ErrorKind::Invalid => {
                event::warn(&*self.server, "ShutdownRefused", &error.message);
            }
            other => other?,
        }
        runtime::log(Level::Info, &format!("sent the power command {:?}", change.command));
        let (attempt, generation) = (self.draft.status.conditions.discovery_attempt(), self.draft.metadata.generation);
        let usage = BudgetUsage::current(&self.draft, change.sent).after(change);
        let record_command = |status: &mut ServerStatus| {
            status.conditions.set_power_change(Some(change));
            if change.command == PowerCommand::On {
                // Time discovery from the first power-on, since a Policy may have delayed that command.
                let started =
                    |attempt: DiscoveryAttempt| if attempt.we_powered_on { attempt.started } else { change.sent };
                status.conditions.set_discovery_attempt(
                    attempt.map(|it| DiscoveryAttempt { started: started(it), we_powered_on: true }),
                );
                let powering_on =
                    Condition::new(POWERING_ON, true, "ServerPowerOn", "Server is powering on", change.sent);
                status.conditions.set(powering_on.of_generation(generation));
            }
        };
        record_command(&mut self.draft.status);
        let recorded = self.save_status().and_then(|()| self.store(&usage));
        if is_sent {
            story::tell(&self.server, story::power_command(&self.draft, change));
        }
        match recorded {
            // The command has been sent, so record it on the live Server despite the conflict.
            Err(error) if error.kind == ErrorKind::Conflict => {
                let mut live = self.live_server()?;
                live.update(|server| record_command(&mut server.status))?;
                live.update(|server| usage.store(&mut server.metadata)).and(Err(error))
            }
            other => other.and_then(|()| self.read_again()),
        }
    }

    /// Records the press before it is sent, since a second one could start the machine again.
    fn press_power_button(&mut self, change: PowerChange) -> Result<()> {
        let former = self.draft.status.conditions.power_change();
        self.draft.status.conditions.set_power_change(Some(change));
        self.save_status()?;
        match self.reading().machine.shut_down_by_button() {
            Err(unsent) if unsent.kind != ErrorKind::OutcomeUnknown && unsent.reason != REFUSED => {
                self.draft.status.conditions.set_power_change(former);
                self.save_status().and(Err(unsent))
            }
            sent => sent,
        }
    }

    /// Writes the boot order or the LED. A refusal is recorded and does not block later steps, such as a power-off.
    pub(super) fn adjust(&mut self, adjustment: Adjustment) -> Result<()> {
        let Reading { machine, system, .. } = self.reading();
        let wanted = adjustment::pending_value(adjustment, &self.draft, system).unwrap_or_default();
        let written = match adjustment {
            Adjustment::BootOrder => machine.set_boot_order(system, &adjustment::boot_devices(&self.draft)),
            Adjustment::Led => machine.set_led(system, &self.draft.spec.indicator_led),
        };
        let refusal = match written {
            Ok(()) => None,
            Err(Error { reason, message, .. }) if reason == REFUSED => Some(message),
            Err(error) => return Err(error),
        };
        if let Some(message) = &refusal {
            event::warn(&*self.server, &format!("{adjustment:?}Refused"), message);
        }
        self.draft.status.conditions.set_write_outcome(adjustment, &wanted, refusal.as_deref(), runtime::now());
        self.read_again()
    }

    pub(super) fn end_inherited_maintenance(&mut self) -> Result<()> {
        let Reading { machine, system, .. } = self.reading();
        if system.always_boots_from_network() {
            match machine.clear_boot_override(system) {
                Err(refusal) if refusal.kind == ErrorKind::Invalid => {
                    event::warn(&*self.server, "BootOverrideKept", &refusal.message)
                }
                other => other?,
            }
        }
        self.store(&BootRecord::new(&self.draft, tenancy::workload(&self.draft), None))?;
        self.read_again()
    }

    pub(super) fn begin_discovery(&mut self) -> Result<()> {
        if self.settings.boot_url.is_none() {
            // Arm first: if the BMC refused after provisioning, every retry would replace the keys.
            self.reading().machine.boot_once_from_network(&self.reading().system)?;
        }
        // The writes that follow then have the hardware's facts and labels. The end of the reconcile reports a failure.
        let inventory = self.take_inventory();
        self.refresh_status();
        if self.settings.boot_url.is_some() {
            // The plugin `boot` chooses the image by the processors. The way to boot is known only after that.
            inventory.and_then(|()| self.save_status())?;
        }
        let boot = discovery::provision(&self.draft, self.settings)?;
        self.edit(|server| server.spec.boot_configuration_ref = Some(boot))?;
        self.enter(ServerState::Discovery)
    }

    pub(super) fn provide_discovery_image(&mut self) -> Result<()> {
        let boot = discovery::provision(&self.draft, self.settings)?;
        self.edit(|server| server.spec.maintenance_boot_configuration_ref = Some(boot))
    }

    pub(super) fn start_attempt(&mut self, takes_turns: bool) -> Result<()> {
        self.draft
            .status
            .conditions
            .set_discovery_attempt(Some(DiscoveryAttempt { started: runtime::now(), we_powered_on: false }));
        // Save the attempt at once, since Servers that share a UUID take turns in the order of their attempts.
        if takes_turns { self.save_status() } else { Ok(()) }
    }

    pub(super) fn registrations(&self) -> Result<Vec<Stored<Registration>>> {
        Ok(registry::match_registrations(&self.draft, self.reading(), self.settings)?.1)
    }

    pub(super) fn finish_discovery(&mut self) -> Result<()> {
        let registrations = self.registrations()?;
        self.take_inventory()?;
        self.draft.status.network_interfaces =
            registrations.first().map(|found| found.interfaces()).unwrap_or_default();
        let status = self.draft.status.clone();
        match self.record_discovery() {
            // metal-operator's CRDs before v0.2.0 refuse an interface without an address.
            Err(error) if error.kind == ErrorKind::Invalid => {
                self.draft.status = status;
                self.draft.status.network_interfaces.retain(|it| !it.ip.is_empty());
                self.record_discovery()?
            }
            other => other?,
        }
        registrations.iter().try_for_each(Stored::delete)
    }

    fn record_discovery(&mut self) -> Result<()> {
        let interfaces = DiscoveredInterfaces(self.draft.status.network_interfaces.clone());
        self.edit(|server| {
            interfaces.store(&mut server.metadata);
            tenancy::record_boot(server, Workload::Discovery);
        })?;
        self.enter(ServerState::Available)
    }

    pub(super) fn abandon_attempt(&mut self, power_off: bool) -> Result<()> {
        if power_off {
            self.edit(|server| server.spec.power = Power::Off)?;
        }
        self.enter(ServerState::Initial)?;
        let message = format!("the machine did not register within {:?}", self.settings.discovery_timeout);
        event::warn(&*self.server, "DiscoveryTimedOut", &message);
        Ok(())
    }

    pub(super) fn remove_discovery_objects(&mut self) -> Result<()> {
        let Some(boot) = discovery::boot_configuration(&self.draft, self.settings)? else { return Ok(()) };
        // This write comes first and is conditional, so nothing is deleted if the cached Server is stale.
        self.edit(|server| {
            server.spec.boot_configuration_ref.take_if(|reference| reference.names(&*boot));
            if server.status.state == ServerState::Available {
                server.spec.power = Power::Off;
            }
        })?;
        boot.delete()
    }
}
