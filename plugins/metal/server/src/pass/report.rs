//! Ends a pass: writes the status, and says when to come back.

use std::time::Duration;

use davit_sdk::{
    Cause, Condition, Next, Resource, Result, event,
    runtime::{self, Level},
};
use metal_api::{HasConditions, PowerState, READY, Server, ServerState, names, record::Record};
use metal_machine::{identity::Finding, inventory::Survey};

use super::{Pass, Reading, orders, reading::poll_interval};
use crate::{
    adjustment, brake,
    life::{self, Awaited, Wait},
    observe,
    records::{Adjustment, Discovered, INVENTORY_PARTIAL, POWERING_ON, Records, Written},
};

impl Pass<'_> {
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
        orders::forget_finished_intents(&self.draft, &mut status.conditions)?;
        let is_news = status.conditions.get(READY).is_none_or(|ready| ready.reason != wait.readiness.reason());
        Server::report(&mut self.server, &wait.readiness, |server| server.status = status)?;
        if is_news && wait.readiness.reason() == life::DELETION_WAITS {
            event::warn(&*self.server, life::DELETION_WAITS, &wait.readiness.to_condition().message);
        }
        let mut timeouts = vec![wait.timeout, brake::counts_for(&self.server, runtime::now())];
        if let Some(Reading { machine, system, .. }) = self.seen() {
            self.wake_outranked_twins()?;
            let (server, resync) = (&*self.server, self.settings.server_resync_interval);
            let has_changed = machine.keep_watching(system, poll_interval(&server.status, self.settings))?;
            let is_refused = |adjustment| {
                let wanted = adjustment::unmet(adjustment, server, system).unwrap_or_default();
                matches!(server.status.conditions.written(adjustment, &wanted), Some(Written::Refused(_)))
            };
            let survey_again = inventory.err().map(|error| {
                runtime::log(Level::Warn, &format!("the inventory could not be read: {error}"));
                error.retry_after.unwrap_or(resync)
            });
            let adjust_again = Adjustment::ALL.into_iter().any(is_refused).then_some(resync);
            timeouts.extend([has_changed.then_some(Duration::ZERO), survey_again, adjust_again]);
        }
        Ok(timeouts.into_iter().flatten().min().map_or(Next::Done, Next::After))
    }

    /// A twin that was there first learns in no other way that it has become a duplicate.
    fn wake_outranked_twins(&self) -> Result<()> {
        for twin in observe::twins(&self.server)? {
            if life::outranks(&self.server, &twin) && twin.metadata.annotation(names::DUPLICATE_OF).is_none() {
                runtime::wake(&twin.key());
            }
        }
        Ok(())
    }

    /// Hardware changes only while a machine is off, and its BMC learns of it at the next boot.
    fn is_inventory_due(&self) -> bool {
        let status = &self.draft.status;
        let lacks_storage = status.conditions.attempt().is_some() && status.storages.is_empty();
        self.seen().is_some_and(|reading| {
            let has_booted = reading.system.is_on() && status.power_state != PowerState::On;
            has_booted || lacks_storage || self.cause == Cause::Start || status.processors.is_empty()
        })
    }

    pub(super) fn take_inventory(&mut self) -> Result<()> {
        let Some(Ok(Reading { machine, system, .. })) = &self.reading else { return Ok(()) };
        let (status, mut survey) = (&mut self.draft.status, Survey::of(machine, system));
        let is_discovering = status.conditions.attempt().is_some() && system.is_on();
        let was_lost = status.processors.is_empty()
            && status.storages.is_empty()
            && matches!(status.state, ServerState::Available | ServerState::Reserved);
        // What cannot be read now is not thereby gone.
        let processors = survey.processors()?;
        if !processors.is_empty() || survey.unreadable.is_empty() {
            status.processors = processors;
        }
        if is_discovering || was_lost {
            status.storages = survey.storages()?;
        }
        if survey.unreadable.is_empty() {
            status.conditions.remove(INVENTORY_PARTIAL);
        } else {
            let message = format!("The BMC does not serve {}", survey.unreadable.join(", "));
            status.conditions.set(Condition::new(INVENTORY_PARTIAL, true, "Unreadable", &message, runtime::now()));
        }
        Ok(())
    }

    /// Copies the reading into the draft, and drops the records that it settles.
    pub(super) fn refresh_status(&mut self) {
        let Some(Ok(Reading { system, identity, .. })) = &self.reading else { return };
        if matches!(identity.judge(&self.draft, system), Finding::Wrong(_)) {
            return;
        }
        for adjustment in Adjustment::ALL {
            if adjustment::unmet(adjustment, &self.draft, system).is_none() {
                self.draft.status.conditions.clear_written(adjustment);
            }
        }
        let (discovered, status) = (Discovered::of(&self.draft), &mut self.draft.status);
        system.describe(status);
        if let Some(Discovered(interfaces)) = discovered.filter(|_| status.network_interfaces.is_empty()) {
            status.network_interfaces = interfaces;
        }
        let pending = status.conditions.power_change().filter(|change| change.command.goal() != status.power_state);
        status.conditions.set_power_change(pending);
        if system.is_off() && pending.is_none() {
            status.conditions.remove(POWERING_ON);
        }
        let is_moving = matches!(status.power_state, PowerState::PoweringOn | PowerState::PoweringOff);
        let since = is_moving.then(|| status.conditions.moving_since().unwrap_or_else(runtime::now));
        status.conditions.set_moving_since(since);
    }
}
