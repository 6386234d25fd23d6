//! The steps that switch a machine, adjust it and discover it.

use davit_sdk::{
    Condition, Error, ErrorKind, Result, Stored, event,
    redfish::REFUSED,
    runtime::{self, Level},
};
use metal_api::{
    Power, ServerState, ServerStatus,
    record::Record,
    tenancy::{self, Runs},
};
use metal_machine::PowerCommand;

use super::{Pass, Reading};
use crate::{
    adjustment,
    budget::Spent,
    discovery,
    records::{Adjustment, Attempt, Discovered, POWERING_ON, PowerChange, Records},
    registry::{self, Registration},
};

impl Pass<'_> {
    pub(super) fn arm(&self) -> Result<()> {
        let Reading { machine, system, .. } = self.reading();
        machine.boot_once_from_network(system)
    }

    pub(super) fn send(&mut self, change: PowerChange, boots: Option<Runs>) -> Result<()> {
        if let Some(runs) = boots {
            // A claim would take the new record beside an old `On` for its image running.
            self.refresh_status();
            if self.server.status.power_state != self.draft.status.power_state {
                self.save_status()?;
            }
            self.arm()?;
            self.edit(|server| tenancy::record_boot(server, runs))?;
        }
        self.confirm_unchanged()?;
        let Reading { machine, system, .. } = self.reading();
        match machine.power(system, change.command) {
            // It may well have worked, so it gets its time like any other.
            Err(error) if error.kind == ErrorKind::OutcomeUnknown => runtime::log(Level::Warn, &error.message),
            other => other?,
        }
        runtime::log(Level::Info, &format!("sent the power command {:?}", change.command));
        let (attempt, generation) = (self.draft.status.conditions.attempt(), self.draft.metadata.generation);
        let spent = Spent::current(&self.draft, change.sent).after(change);
        let note = |status: &mut ServerStatus| {
            status.conditions.set_power_change(Some(change));
            if change.command == PowerCommand::On {
                // The time until the first power-on may have been spent held by a Policy.
                let started = |attempt: Attempt| if attempt.we_powered_on { attempt.started } else { change.sent };
                status.conditions.set_attempt(attempt.map(|it| Attempt { started: started(it), we_powered_on: true }));
                let powering_on =
                    Condition::new(POWERING_ON, true, "ServerPowerOn", "Server is powering on", change.sent);
                status.conditions.set(powering_on.of_generation(generation));
            }
        };
        note(&mut self.draft.status);
        match self.save_status().and_then(|()| self.store(&spent)) {
            // The command has gone out whatever else has changed, and must not be forgotten.
            Err(error) if error.kind == ErrorKind::Conflict => {
                let mut live = self.live_server()?;
                live.update(|server| note(&mut server.status))?;
                live.update(|server| spent.store(&mut server.metadata)).and(Err(error))
            }
            other => other.and_then(|()| self.read_again()),
        }
    }

    /// A refusal is recorded and does not hold up the rest, least of all a power-off.
    pub(super) fn adjust(&mut self, adjustment: Adjustment) -> Result<()> {
        let Reading { machine, system, .. } = self.reading();
        let wanted = adjustment::unmet(adjustment, &self.draft, system).unwrap_or_default();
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
        self.draft.status.conditions.set_written(adjustment, &wanted, refusal.as_deref(), runtime::now());
        self.read_again()
    }

    pub(super) fn begin_discovery(&mut self) -> Result<()> {
        // First, since a refusal would otherwise replace the keys at every retry.
        self.arm()?;
        let boot = discovery::provision(&self.draft, self.settings)?;
        self.edit(|server| server.spec.boot_configuration_ref = Some(boot))?;
        self.enter(ServerState::Discovery)
    }

    pub(super) fn lend_discovery_image(&mut self) -> Result<()> {
        let boot = discovery::provision(&self.draft, self.settings)?;
        self.edit(|server| server.spec.maintenance_boot_configuration_ref = Some(boot))
    }

    pub(super) fn start_attempt(&mut self, takes_turns: bool) -> Result<()> {
        self.draft.status.conditions.set_attempt(Some(Attempt { started: runtime::now(), we_powered_on: false }));
        // The attempt is the Server's place in the queue, which the others must see.
        if takes_turns { self.save_status() } else { Ok(()) }
    }

    pub(super) fn registrations(&self) -> Result<Vec<Stored<Registration>>> {
        Ok(registry::attribute(&self.draft, self.reading(), self.settings)?.1)
    }

    pub(super) fn finish_discovery(&mut self) -> Result<()> {
        let registrations = self.registrations()?;
        let interfaces = registrations.first().map(|found| found.interfaces()).unwrap_or_default();
        self.take_inventory()?;
        self.edit(|server| {
            Discovered(interfaces.clone()).store(&mut server.metadata);
            tenancy::record_boot(server, Runs::Discovery);
        })?;
        self.draft.status.network_interfaces = interfaces;
        self.enter(ServerState::Available)?;
        registrations.iter().try_for_each(Stored::delete)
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
        // Conditional, and first: if the state that we saw is stale, nothing is deleted.
        self.edit(|server| {
            server.spec.boot_configuration_ref.take_if(|reference| reference.names(&*boot));
            if server.status.state == ServerState::Available {
                server.spec.power = Power::Off;
            }
        })?;
        boot.delete()
    }
}
