//! What each state asks of a machine whose owner is known.

use std::time::Duration;

use davit_sdk::runtime::remaining;
use metal_api::{
    BootState, Power, PowerState, Readiness, ServerState, names,
    operation::DISCOVER,
    tenancy::{self, BootRecord, Runs},
};

use super::{Boot, Facts, Known, Step, stuck, wait};
use crate::{
    adjustment,
    budget::Spent,
    records::{Adjustment, Records, Written},
};

/// Nothing wakes a Server when another one's discovery ends.
const ASK_FOR_TURN: Duration = Duration::from_secs(10);

fn settled(reason: &str, message: &str) -> Step {
    wait(Readiness::ready(reason, message), None)
}

fn await_boot_controller(state: &BootState) -> Readiness {
    match state {
        BootState::Error => Readiness::stuck("BootConfigurationFailed", "the boot controller reports an error"),
        _ => Readiness::waiting_for("BootConfiguration", "the boot controller has not marked it Ready"),
    }
}

impl Facts<'_> {
    /// What a network boot for the claim would run, or why there can be none yet.
    pub(super) fn claim_boot(&self) -> Result<Runs, Readiness> {
        let is_current =
            |image: &String| self.tenant().is_some_and(|claim| claim.spec.image == *image || names::is_ignored(claim));
        match (&self.boot, tenancy::tenant(self.server)) {
            (Boot::Image(BootState::Ready, image), Some(tenant)) if is_current(image) => {
                Ok(Runs::Claim { claim: tenancy::qualified_name(tenant), image: image.clone(), inherited: false })
            }
            (Boot::Image(state, image), _) if is_current(image) => Err(await_boot_controller(state)),
            _ => Err(Readiness::waiting_for("BootConfiguration", "the claim has not provided one")),
        }
    }
}

impl Known<'_> {
    pub(super) fn adjust(&self) -> Option<Step> {
        let Facts { server, settings, now, .. } = self.facts;
        let is_due = |adjustment: &Adjustment| {
            let wanted = adjustment::unmet(*adjustment, server, self.system);
            wanted.is_some_and(|wanted| match server.status.conditions.written(*adjustment, &wanted) {
                None => true,
                Some(Written::Accepted) => false,
                Some(Written::Refused(at)) => remaining(at, settings.server_resync_interval, *now).is_none(),
            })
        };
        Adjustment::ALL.into_iter().find(is_due).map(Step::Adjust)
    }

    pub(super) fn follow_state(&self) -> Step {
        use ServerState::{Available, Discovery, Error, Initial, Maintenance, Other, Released, Reserved, Unset};
        let (facts, state) = (self.facts, &self.facts.server.status.state);
        let is_claimed = facts.server.spec.server_claim_ref.is_some();
        let is_undiscovered = facts.annotation(names::DISCOVERY_DUE).is_some();
        match state {
            Available if is_undiscovered || facts.runs() == Runs::Stranger => Step::Enter(Initial),
            Available | Reserved | Released if facts.has_discovery_objects => Step::RemoveDiscoveryObjects,
            Initial => self.initial(),
            Discovery => self.discovery(),
            Available => self.available(),
            Reserved if is_claimed => self.obey_tenant().unwrap_or_else(|| self.reserved()),
            Released if is_claimed => self
                .shut_down()
                .unwrap_or_else(|| settled("Released", "clear spec.serverClaimRef to make it Available")),
            // It may be claimed again only once the last tenant's system has stopped.
            Reserved | Released => {
                self.shut_down().unwrap_or(Step::Enter(if is_undiscovered { Initial } else { Available }))
            }
            Maintenance => {
                self.maintenance().unwrap_or_else(|| settled("Maintenance", "the machine is as its maintenance asks"))
            }
            Unset | Error | Other(_) => {
                stuck("UnmanagedState", format!("nothing is done in state {:?}", state.as_str()))
            }
        }
    }

    fn initial(&self) -> Step {
        let Facts { server, settings, agent, now, .. } = self.facts;
        let runs = self.facts.runs();
        if runs == Runs::Stranger && !settings.enforce_first_boot && server.spec.power != Power::Off {
            return already_running(None);
        }
        if server.spec.power == Power::Unset {
            return Step::WantPower(Power::Off);
        }
        if let Some(step) = self.shut_down() {
            return step;
        }
        // What the agent posted during an earlier boot says nothing of the next.
        if agent.is_registered && runs == Runs::Discovery {
            return Step::DropRegistration;
        }
        let spent = Spent::current(server, *now);
        if !settings.allows(spent.starts) {
            let what = format!("the machine was booted {} times and did not register", spent.starts);
            return wait(Readiness::stuck("DiscoveryFailed", Spent::advice(&what)), spent.refills_in(*now));
        }
        Step::BeginDiscovery
    }

    fn discovery(&self) -> Step {
        let Facts { server, settings, agent, boot, now, .. } = self.facts;
        let is_strangers = self.facts.runs() == Runs::Stranger;
        match boot {
            Boot::NoReference | Boot::Missing if is_strangers => return Step::Enter(ServerState::Initial),
            Boot::NoReference | Boot::Missing => return Step::BeginDiscovery,
            Boot::Discovery(BootState::Ready) | Boot::Image(BootState::Ready, _) => {}
            Boot::Discovery(state) | Boot::Image(state, _) => return wait(await_boot_controller(state), None),
        }
        let Some(attempt) = server.status.conditions.attempt() else {
            return Step::StartAttempt { takes_turns: agent.takes_turns };
        };
        if agent.takes_turns && !attempt.we_powered_on {
            if let Some(first) = &agent.behind {
                let message = format!("Server {first} has the same UUID, and is discovered first");
                return wait(Readiness::waiting_for("Turn", message), Some(ASK_FOR_TURN));
            }
            if agent.is_registered {
                return Step::DropRegistration;
            }
        }
        if server.spec.power != Power::On {
            return Step::WantPower(Power::On);
        }
        if let Some(step) = self.switch(&Power::On, Some(Runs::Discovery)) {
            return step;
        }
        if agent.is_registered && agent.behind.is_none() {
            return Step::FinishDiscovery;
        }
        match remaining(attempt.started, settings.discovery_timeout, *now) {
            None => Step::AbandonAttempt { power_off: !is_strangers },
            left if is_strangers => already_running(left),
            left => wait(Readiness::waiting_for("Registration", "the discovery agent has not registered yet"), left),
        }
    }

    fn available(&self) -> Step {
        if self.facts.boot == Boot::Missing {
            return Step::ClearBootReference;
        }
        if let Some(step) = self.shut_down() {
            return step;
        }
        // The agent posts until it is stopped, and what it posts now must not pass for a later discovery.
        if self.facts.agent.is_registered && self.facts.server.status.power_state != PowerState::Off {
            return Step::DropRegistration;
        }
        settled("Available", "the machine is off and can be claimed")
    }

    fn reserved(&self) -> Step {
        let (facts, runs) = (self.facts, self.facts.runs());
        let (wanted, is_off) = (&facts.server.spec.power, *self.power == PowerState::Off);
        let is_own = tenancy::tenant(facts.server).is_some_and(|tenant| runs.image_for(tenant).is_some());
        let is_steered_by_hand = facts.tenant().is_some_and(names::is_ignored);
        let boot = facts.claim_boot();
        let step = match (wanted, &boot) {
            // If somebody switches it on by hand later, its disk boots and not the claim's image.
            (Power::Off, _) if is_off && is_own && facts.holder_power() == Some(Power::Off) => {
                Some(Step::RecordBoot(Runs::Nothing))
            }
            (Power::On, Err(_)) => None,
            (Power::On, Ok(boots)) if is_own || is_steered_by_hand => self.switch(wanted, Some(boots.clone())),
            (Power::On, Ok(boots)) => self.reboot_into(boots.clone()),
            _ => self.switch(wanted, None),
        };
        step.unwrap_or_else(|| match boot {
            Ok(_) => settled("Reserved", "the machine is as its claim asks"),
            Err(readiness) => wait(readiness, None),
        })
    }

    fn maintenance(&self) -> Option<Step> {
        let (facts, wanted) = (self.facts, &self.facts.server.spec.power);
        let maintenance = facts.maintenance.as_ref()?;
        let earlier = BootRecord::current(facts.server).and_then(|record| record.earlier_maintenance);
        if *wanted != Power::On || (earlier.is_some() && earlier == maintenance.metadata.uid) {
            return self.switch(wanted, None);
        }
        if maintenance.spec.server_boot_configuration_template.is_some() {
            return match &facts.maintenance_boot {
                Boot::Image(BootState::Ready, image) => match (Runs::Maintenance { image: image.clone() }) {
                    boots if boots == facts.runs() => self.switch(wanted, Some(boots)),
                    boots => self.reboot_into(boots),
                },
                Boot::Image(state, _) => Some(wait(await_boot_controller(state), None)),
                _ => Some(wait(
                    Readiness::waiting_for("BootConfiguration", "the maintenance has not provided one"),
                    None,
                )),
            };
        }
        // Once the discovery image is lent, the boot controller serves that.
        let is_lent = matches!(facts.maintenance_boot, Boot::Discovery(_));
        let (runs, claim_boot) = (facts.runs(), facts.claim_boot().ok().filter(|_| !is_lent));
        let is_former_tenants = matches!(runs, Runs::Claim { .. }) && tenancy::tenant(facts.server).is_none();
        match (claim_boot, &facts.maintenance_boot) {
            _ if *self.power != PowerState::Off || facts.is_power_outdated() => self.switch(wanted, None),
            (Some(boots), _) if runs.is_vacant() || runs.is_same_as(&boots) => self.switch(wanted, Some(boots)),
            // A network boot would change what somebody's machine runs, which they have not asked for.
            _ if !runs.is_vacant() && !is_former_tenants => self.switch(wanted, None),
            (_, Boot::Discovery(BootState::Ready)) => self.switch(wanted, Some(Runs::Discovery)),
            (_, Boot::Discovery(state)) => Some(wait(await_boot_controller(state), None)),
            _ => Some(Step::LendDiscoveryImage),
        }
    }
}

fn already_running(timeout: Option<Duration>) -> Step {
    let advice = format!("switch it off, or annotate the Server with {}={DISCOVER}", names::OPERATION);
    let message = format!("the machine was found running and may be somebody's; to discover it, {advice}");
    wait(Readiness::stuck("AlreadyRunning", message), timeout)
}
