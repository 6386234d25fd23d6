//! The next step for a Server whose state fits its holder. Pure.

use std::time::Duration;

use davit_sdk::{Timestamp, runtime::remaining};
use metal_api::{BootState, Led, Power, PowerState, Readiness, Server, ServerState};
use metal_machine::{PowerCommand, System};

use crate::{
    power::{self, Sync},
    records::{Adjustment, PowerChange, Records, Written},
    settings::Settings,
};

pub struct Facts<'a> {
    pub server: &'a Server,
    pub system: &'a System,
    pub boot: Boot,
    /// Discovery's boot configuration exists, whether or not the Server refers to it.
    pub has_discovery_objects: bool,
    pub is_registered: bool,
    /// The claim or maintenance asks for other power than the Server's spec does so far.
    pub is_power_outdated: bool,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

/// What `spec.bootConfigurationRef` leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Boot {
    NoReference,
    /// Nothing, or something that is meant for another Server.
    Missing,
    Discovery(BootState),
    Other(BootState),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Enter(ServerState),
    WantPower(Power),
    Send {
        change: PowerChange,
        from_network: bool,
    },
    Adjust(Adjustment),
    /// Create the discovery objects, arm the network boot and enter Discovery.
    BeginDiscovery,
    StartAttempt,
    FinishDiscovery,
    AbandonAttempt {
        power_off: bool,
    },
    RemoveDiscoveryObjects,
    ClearBootReference,
    DropRegistration,
    /// Nothing to do before a change, or before this much time has passed.
    Wait(Readiness, Option<Duration>),
}

pub fn next_step(facts: &Facts) -> Step {
    use ServerState::{Available, Discovery, Error, Initial, Maintenance, Other, Released, Reserved, Unset};
    let state = &facts.server.status.state;
    if let Some(adjustment) =
        [Adjustment::BootOrder, Adjustment::Led].into_iter().find(|adjustment| facts.is_due(*adjustment))
    {
        return Step::Adjust(adjustment);
    }
    if matches!(state, Available | Reserved | Released) && facts.has_discovery_objects {
        return Step::RemoveDiscoveryObjects;
    }
    let is_claimed = facts.server.spec.server_claim_ref.is_some();
    match state {
        Initial => facts.initial(),
        Discovery => facts.discovery(),
        Available => facts.available(),
        Reserved if is_claimed => facts.reserved(),
        Released if is_claimed => {
            facts.shut_down().unwrap_or_else(|| settled("Released", "clear spec.serverClaimRef to make it Available"))
        }
        // It may be claimed again only once the last tenant's system has stopped.
        Reserved | Released => facts.shut_down().unwrap_or(Step::Enter(Available)),
        Maintenance => {
            facts.sync(false).unwrap_or_else(|| settled("Maintenance", "the machine is as its maintenance asks"))
        }
        Unset | Error | Other(_) => Step::Wait(
            Readiness::stuck("UnmanagedState", format!("nothing is done in state {:?}", state.as_str())),
            None,
        ),
    }
}

fn settled(reason: &str, message: &str) -> Step {
    Step::Wait(Readiness::ready(reason, message), None)
}

fn await_boot_controller(state: &BootState) -> Step {
    let readiness = match state {
        BootState::Error => Readiness::stuck("BootConfigurationFailed", "the boot controller reports an error"),
        _ => Readiness::waiting_for("BootConfiguration", "the boot controller has not marked it Ready"),
    };
    Step::Wait(readiness, None)
}

/// The devices of `spec.bootOrder`, first to last.
pub fn boot_devices(server: &Server) -> Vec<&str> {
    let mut entries: Vec<_> = server.spec.boot_order.iter().collect();
    entries.sort_by_key(|entry| entry.priority);
    entries.into_iter().map(|entry| entry.device.as_str()).collect()
}

/// The value that is wanted and that the machine does not show, if there is one.
pub fn unmet(adjustment: Adjustment, server: &Server, system: &System) -> Option<String> {
    match (adjustment, &server.spec.indicator_led) {
        (Adjustment::BootOrder, _) => {
            let devices = boot_devices(server);
            (!system.boot_order().starts_with(&devices)).then(|| devices.join("\n"))
        }
        (Adjustment::Led, Led::Unset | Led::Other(_)) => None,
        (Adjustment::Led, wanted) => (!system.shows_led(wanted)).then(|| wanted.to_string()),
    }
}

impl Facts<'_> {
    fn is_due(&self, adjustment: Adjustment) -> bool {
        unmet(adjustment, self.server, self.system).is_some_and(|wanted| {
            match self.server.status.conditions.written(adjustment, &wanted) {
                None => true,
                Some(Written::Accepted) => false,
                Some(Written::Refused(at)) => remaining(at, self.settings.server_resync_interval, self.now).is_none(),
            }
        })
    }

    fn initial(&self) -> Step {
        let wanted = &self.server.spec.power;
        let is_off = self.system.power() == PowerState::Off;
        let must_stop = if is_off { *wanted == Power::Unset } else { self.settings.enforce_first_boot };
        if must_stop && *wanted != Power::Off {
            return Step::WantPower(Power::Off);
        }
        // Powering on is left to Discovery, which has something for the machine to boot.
        let stopping = if *wanted == Power::Off { self.sync(false) } else { None };
        stopping.unwrap_or(Step::BeginDiscovery)
    }

    fn discovery(&self) -> Step {
        match &self.boot {
            Boot::NoReference | Boot::Missing => return Step::BeginDiscovery,
            Boot::Discovery(BootState::Ready) | Boot::Other(BootState::Ready) => {}
            Boot::Discovery(state) | Boot::Other(state) => return await_boot_controller(state),
        }
        let Some(attempt) = self.server.status.conditions.attempt() else { return Step::StartAttempt };
        if self.server.spec.power != Power::On {
            return Step::WantPower(Power::On);
        }
        if let Some(step) = self.sync(true) {
            return step;
        }
        if self.is_registered {
            return Step::FinishDiscovery;
        }
        let Some(left) = remaining(attempt.started, self.settings.discovery_timeout, self.now) else {
            return Step::AbandonAttempt { power_off: attempt.we_powered_on };
        };
        let readiness = if attempt.we_powered_on {
            Readiness::waiting_for("Registration", "the discovery agent has not registered yet")
        } else {
            Readiness::stuck(
                "AlreadyRunning",
                "the machine was running and has not registered; reboot it, or pass --enforce-first-boot",
            )
        };
        Step::Wait(readiness, Some(left))
    }

    fn available(&self) -> Step {
        if self.boot == Boot::Missing {
            return Step::ClearBootReference;
        }
        if let Some(step) = self.shut_down() {
            return step;
        }
        // The agent posts until it is stopped, and what it posts now must not pass for a later discovery.
        if self.is_registered && self.server.status.power_state != PowerState::Off {
            return Step::DropRegistration;
        }
        settled("Available", "the machine is off and can be claimed")
    }

    fn reserved(&self) -> Step {
        match &self.boot {
            Boot::Other(BootState::Ready) => {
                self.sync(true).unwrap_or_else(|| settled("Reserved", "the machine is as its claim asks"))
            }
            Boot::Other(state) => await_boot_controller(state),
            Boot::NoReference | Boot::Missing | Boot::Discovery(_) => {
                Step::Wait(Readiness::waiting_for("BootConfiguration", "the claim has not provided one"), None)
            }
        }
    }

    /// The step towards a machine that is off, unless it is.
    fn shut_down(&self) -> Option<Step> {
        match self.server.spec.power {
            _ if self.system.power() == PowerState::Off => None,
            Power::Off => self.sync(false),
            _ => Some(Step::WantPower(Power::Off)),
        }
    }

    /// The step towards `spec.power`, unless it is met.
    fn sync(&self, boots_from_network: bool) -> Option<Step> {
        match power::sync(
            &self.server.spec.power,
            &self.system.power(),
            &self.server.status.conditions,
            self.settings,
            self.now,
        ) {
            Sync::Met => None,
            // After an outage, the spec may hold a wish that was taken back long ago.
            Sync::Send(_) if self.is_power_outdated => Some(Step::Wait(
                Readiness::waiting_for("Holder", "its claim or maintenance has not passed its power on yet"),
                None,
            )),
            Sync::Send(change) => {
                Some(Step::Send { change, from_network: boots_from_network && change.command == PowerCommand::On })
            }
            Sync::Wait(readiness, left) => Some(Step::Wait(readiness, left)),
        }
    }
}
