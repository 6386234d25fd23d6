//! The steps that bring a machine's power in line with what is wanted.

use davit_sdk::runtime::remaining;
use metal_api::{MaintenanceState, Power, PowerState, Readiness, ServerState, names, record::Record, tenancy::Runs};
use metal_machine::PowerCommand;

use super::{Awaited, Facts, Known, Step, Wait, wait};
use crate::{
    budget::Spent,
    records::{PowerChange, Records},
};

impl Facts<'_> {
    /// What the claim or maintenance asks for, unless it has left the Server's power to people.
    pub(super) fn holder_power(&self) -> Option<Power> {
        match self.server.status.state {
            ServerState::Maintenance => (self.maintenance.as_ref())
                .filter(|it| !names::is_ignored(*it) && it.status.state != MaintenanceState::Failed)
                .map(|maintenance| maintenance.spec.server_power.clone()),
            ServerState::Reserved => (self.tenant())
                .filter(|claim| !names::is_ignored(*claim))
                .map(|claim| if claim.metadata.is_deleting() { Power::Unset } else { claim.spec.power.clone() }),
            _ => None,
        }
    }

    pub(super) fn refill_budget(&self) -> Option<Step> {
        Spent::is_left_over(self.server, self.settings).then_some(Step::Annotate(Spent::ANNOTATION, None))
    }

    /// After an outage, the spec may hold a wish that its holder took back long ago.
    pub(super) fn is_power_outdated(&self) -> bool {
        self.holder_power().is_some_and(|asked| asked != self.server.spec.power)
    }
}

impl Known<'_> {
    /// The step towards a machine that is off and meant to be, unless it is off.
    pub(super) fn shut_down(&self) -> Option<Step> {
        match self.facts.server.spec.power {
            _ if *self.power == PowerState::Off => None,
            Power::Off => self.switch(&Power::Off, None),
            _ => Some(Step::WantPower(Power::Off)),
        }
    }

    /// The step towards a fresh boot, for a machine that runs something else if it is on.
    pub(super) fn reboot_into(&self, boots: Runs) -> Option<Step> {
        self.switch(&Power::Off, None).or_else(|| self.switch(&Power::On, Some(boots)))
    }

    /// The step towards `wanted`, unless it is met. A machine that is off is started into `boots`.
    pub(super) fn switch(&self, wanted: &Power, boots: Option<Runs>) -> Option<Step> {
        let (Facts { server, settings, now, .. }, actual) = (self.facts, self.power);
        let first = match wanted {
            Power::On => PowerCommand::On,
            Power::Off => PowerCommand::Shutdown,
            Power::Unset | Power::Other(_) => return None,
        };
        if *actual == first.goal() {
            return None;
        }
        let send = |command, is_repeat| {
            let boots = boots.filter(|_| *actual == PowerState::Off);
            Some(self.send(PowerChange { command, sent: *now, is_repeat }, boots))
        };
        let pending = server.status.conditions.power_change().filter(|pending| pending.command.goal() == first.goal());
        let is_moving = matches!(actual, PowerState::PoweringOn | PowerState::PoweringOff);
        // A change that somebody else began gets as long as one of ours.
        let moving_since = is_moving.then(|| server.status.conditions.moving_since().unwrap_or(*now));
        let Some(since) = pending.map(|pending| pending.sent).or(moving_since) else { return send(first, false) };
        let timeout = remaining(since, settings.power_polling_timeout, *now);
        let readiness = match timeout {
            Some(_) if pending.is_some_and(|pending| pending.is_repeat) => self.overdue(wanted),
            Some(_) => Readiness::waiting_for("Power", format!("the machine is to be {wanted}")),
            None if first == PowerCommand::Shutdown && settings.enforce_power_off => {
                return send(PowerCommand::ForceOff, pending.is_some_and(|it| it.command == PowerCommand::ForceOff));
            }
            None if is_moving => self.overdue(wanted),
            None => return send(first, true),
        };
        Some(Step::Wait(Wait { readiness, timeout, awaited: Awaited::Power }))
    }

    fn send(&self, change: PowerChange, boots: Option<Runs>) -> Step {
        let Facts { server, settings, now, .. } = self.facts;
        if self.facts.is_power_outdated() {
            let message = "its claim or maintenance has not passed its power on yet";
            return wait(Readiness::waiting_for("Holder", message), None);
        }
        let spent = Spent::current(server, *now);
        match spent.used_for(change).filter(|used| !settings.allows(*used)) {
            None => Step::Send { change, boots },
            Some(used) => {
                let what = format!("the machine was switched {} {used} times within a day", change.command.goal());
                let readiness = Readiness::stuck("PowerBudgetSpent", Spent::advice(&what));
                Step::Wait(Wait { readiness, timeout: spent.refills_in(*now), awaited: Awaited::Power })
            }
        }
    }

    fn overdue(&self, wanted: &Power) -> Readiness {
        let (settings, actual) = (self.facts.settings, self.power);
        let could_cut = *wanted == Power::Off && !settings.enforce_power_off;
        let hint = if could_cut { "; --enforce-power-off would cut its power" } else { "" };
        let timeout = settings.power_polling_timeout;
        Readiness::stuck(
            "PowerTimedOut",
            format!("the machine is {actual}, not {wanted}, after more than {timeout:?}{hint}"),
        )
    }
}
