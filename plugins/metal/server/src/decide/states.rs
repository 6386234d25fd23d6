//! Decides the next step in each Server state, once the machine's owner is known.

use std::time::Duration;

use davit_sdk::runtime::remaining;
use metal_api::{
    BootState, Power, PowerState, Readiness, ServerState,
    boot::Task,
    cleaning::{self, Cleaning},
    names,
    operation::DISCOVER,
    tenancy::{self, BootRecord, Workload},
};
use metal_api::{Server, TaintEffect};

use super::{BootConfig, Facts, NextBoot, Step, VerifiedMachine, stuck, wait};
use crate::{
    adjustment,
    power_budget::BudgetUsage,
    records::{Adjustment, ServerConditions, WriteOutcome},
};

/// The requeue delay while another Server is discovered first, since the end of its turn triggers no reconcile.
const TURN_REQUEUE: Duration = Duration::from_secs(10);
/// The requeue delay under another operator's maintenance, which is not watched.
const HELD_ELSEWHERE_REQUEUE: Duration = Duration::from_secs(60);

fn ready(reason: &str, message: &str) -> Step {
    wait(Readiness::ready(reason, message), None)
}

impl VerifiedMachine<'_> {
    /// metal-operator v0.6.0 boots a machine in maintenance from the network for ever, and undoes that only at the end.
    pub(super) fn end_inherited_maintenance(&self) -> Option<Step> {
        let server = self.facts.server;
        BootRecord::current(server)?.earlier_maintenance?;
        (server.status.state != ServerState::Maintenance).then_some(Step::EndInheritedMaintenance)
    }

    pub(super) fn adjust(&self) -> Option<Step> {
        let Facts { server, settings, now, .. } = self.facts;
        let is_due = |adjustment: &Adjustment| {
            let wanted = adjustment::pending_value(*adjustment, server, self.system);
            wanted.is_some_and(|wanted| match server.status.conditions.write_outcome(*adjustment, &wanted) {
                None => true,
                Some(WriteOutcome::Accepted) => false,
                Some(WriteOutcome::Refused(at)) => remaining(at, settings.server_resync_interval, *now).is_none(),
            })
        };
        Adjustment::ALL.into_iter().find(is_due).map(Step::Adjust)
    }

    pub(super) fn step_for_state(&self) -> Step {
        use ServerState::{Available, Discovery, Error, Initial, Maintenance, Other, Released, Reserved, Unset};
        let (facts, state) = (self.facts, &self.facts.server.status.state);
        let is_claimed = facts.server.spec.server_claim_ref.is_some();
        let is_undiscovered = facts.annotation(names::DISCOVERY_DUE).is_some();
        match state {
            Available if is_undiscovered || facts.workload() == Workload::Stranger => Step::Enter(Initial),
            Available | Reserved | Released if facts.has_discovery_objects => Step::RemoveDiscoveryObjects,
            Initial => self.initial(),
            Discovery => self.discovery(),
            Available => self.available(),
            Reserved if is_claimed && names::is_released(facts.server) => {
                self.shut_down().unwrap_or(Step::Enter(Released))
            }
            Reserved if is_claimed => self.claim_operation().unwrap_or_else(|| self.reserved()),
            Released if is_claimed => self
                .shut_down()
                .or_else(|| self.eject_medium())
                .unwrap_or_else(|| ready("Released", "clear spec.serverClaimRef to make it Available")),
            // The Server may be claimed again only once the last tenant's system has stopped.
            Reserved | Released => self.shut_down().unwrap_or(Step::Enter(match is_undiscovered {
                _ if cleaning::is_pending(facts.server) => ServerState::cleaning(),
                true => Initial,
                false => Available,
            })),
            Other(_) if *state == ServerState::cleaning() => match Cleaning::current(facts.server) {
                Some(record) => self.cleaning(record),
                None => Step::Enter(if is_undiscovered { Initial } else { Available }),
            },
            Maintenance if facts.is_held_elsewhere => wait(
                Readiness::ready("Maintenance", "metal-maintenance-operator has the machine"),
                Some(HELD_ELSEWHERE_REQUEUE),
            ),
            Maintenance => {
                self.maintenance().unwrap_or_else(|| ready("Maintenance", "the machine is as its maintenance asks"))
            }
            Unset | Error | Other(_) => {
                stuck("UnmanagedState", format!("nothing is done in state {:?}", state.as_str()))
            }
        }
    }

    fn initial(&self) -> Step {
        let Facts { server, settings, agent, now, .. } = self.facts;
        let workload = self.facts.workload();
        if workload == Workload::Stranger && !settings.enforce_first_boot && server.spec.power != Power::Off {
            return already_running(None);
        }
        if server.spec.power == Power::Unset {
            return Step::SetSpecPower(Power::Off);
        }
        if let Some(step) = self.shut_down() {
            return step;
        }
        // A registration from an earlier boot must not count for the next one.
        if agent.is_registered && workload == Workload::Discovery {
            return Step::DropRegistration;
        }
        let usage = BudgetUsage::current(server, *now);
        if !settings.budget_allows(usage.starts) {
            let what = format!("the machine was booted {} times and did not register", usage.starts);
            return wait(
                Readiness::stuck("DiscoveryFailed", BudgetUsage::exhausted_message(&what)),
                usage.refills_in(*now),
            );
        }
        Step::BeginDiscovery
    }

    fn discovery(&self) -> Step {
        let Facts { server, settings, agent, boot, now, .. } = self.facts;
        let is_strangers = self.facts.workload() == Workload::Stranger;
        match boot {
            BootConfig::NoReference | BootConfig::Missing if is_strangers => return Step::Enter(ServerState::Initial),
            BootConfig::NoReference | BootConfig::Missing => return Step::BeginDiscovery,
            BootConfig::Discovery(BootState::Ready) | BootConfig::Image(BootState::Ready, _) => {}
            BootConfig::Discovery(state) | BootConfig::Image(state, _) => {
                return wait(self.facts.await_boot_controller(state), None);
            }
        }
        let Some(attempt) = server.status.conditions.discovery_attempt() else {
            return Step::StartAttempt { takes_turns: agent.takes_turns };
        };
        if agent.takes_turns && !attempt.we_powered_on {
            if let Some(first) = &agent.waits_for {
                let message = format!("Server {first} has the same UUID, and is discovered first");
                return wait(Readiness::waiting_for("Turn", message), Some(TURN_REQUEUE));
            }
            if agent.is_registered {
                return Step::DropRegistration;
            }
        }
        if server.spec.power != Power::On {
            return Step::SetSpecPower(Power::On);
        }
        if let Some(step) = self.switch_power(&Power::On, Some(self.facts.discovery_boot())) {
            return step;
        }
        if agent.is_registered && agent.waits_for.is_none() {
            return Step::FinishDiscovery;
        }
        match remaining(attempt.started, settings.discovery_timeout, *now) {
            None => Step::AbandonAttempt { power_off: !is_strangers },
            left if is_strangers => already_running(left),
            left => wait(Readiness::waiting_for("Registration", "the discovery agent has not registered yet"), left),
        }
    }

    fn available(&self) -> Step {
        if self.facts.boot == BootConfig::Missing {
            return Step::ClearBootReference;
        }
        if let Some(step) = self.shut_down() {
            return step;
        }
        // The agent posts until the machine is off, and those registrations must not count for a later discovery.
        if self.facts.agent.is_registered && self.facts.server.status.power_state != PowerState::Off {
            return Step::DropRegistration;
        }
        self.eject_medium()
            .unwrap_or_else(|| ready("Available", &format!("the machine is off{}", who_can_claim(self.facts.server))))
    }

    fn reserved(&self) -> Step {
        let (facts, workload) = (self.facts, self.facts.workload());
        let (wanted, is_off) = (&facts.server.spec.power, *self.power == PowerState::Off);
        let is_own = tenancy::tenant(facts.server).is_some_and(|tenant| workload.image_for(tenant).is_some())
            && !facts.has_stale_installer();
        let is_claim_ignored = facts.tenant().is_some_and(names::is_ignored);
        let boot = facts.claim_boot();
        let step = match (wanted, &boot) {
            // Clear the record: a machine that is later switched on by hand boots its disk, not the claim's image.
            (Power::Off, _) if is_off && is_own && facts.holder_power() == Some(Power::Off) => {
                Some(Step::RecordBoot(Workload::Nothing))
            }
            (Power::On, Err(_)) => None,
            (Power::On, Ok(boot_into)) if is_own || is_claim_ignored => {
                self.switch_power(wanted, Some(boot_into.clone()))
            }
            (Power::On, Ok(boot_into)) => self.reboot_into(boot_into.clone()),
            _ => self.switch_power(wanted, None),
        };
        step.or_else(|| self.watch_boot()).unwrap_or_else(|| match boot {
            Ok(_) => ready("Reserved", "the machine is as its claim asks"),
            Err(readiness) => wait(readiness, None),
        })
    }

    fn maintenance(&self) -> Option<Step> {
        let (facts, wanted) = (self.facts, &self.facts.server.spec.power);
        let maintenance = facts.maintenance.as_ref()?;
        let earlier = BootRecord::current(facts.server).and_then(|record| record.earlier_maintenance);
        if *wanted != Power::On || (earlier.is_some() && earlier == maintenance.metadata.uid) {
            return self.switch_power(wanted, None);
        }
        if maintenance.spec.server_boot_configuration_template.is_some() {
            return match &facts.maintenance_boot {
                BootConfig::Image(BootState::Ready, image) => match NextBoot::running(Workload::Maintenance {
                    image: image.clone(),
                }) {
                    boot_into if boot_into.workload == facts.workload() => self.switch_power(wanted, Some(boot_into)),
                    boot_into => self.reboot_into(boot_into),
                },
                BootConfig::Image(state, _) => Some(wait(self.facts.await_boot_controller(state), None)),
                _ => Some(wait(
                    Readiness::waiting_for(
                        "BootConfiguration",
                        "the maintenance has not provided a ServerBootConfiguration",
                    ),
                    None,
                )),
            };
        }
        // Once the maintenance has the discovery image, the boot controller serves that and not the claim's.
        let has_discovery_image = matches!(facts.maintenance_boot, BootConfig::Discovery(_));
        let (workload, claim_boot) = (facts.workload(), facts.claim_boot().ok().filter(|_| !has_discovery_image));
        let is_former_tenants = matches!(workload, Workload::Claim { .. }) && tenancy::tenant(facts.server).is_none();
        // A maintenance does not start the claim's install, and must not boot a disk on which that has not finished.
        let awaits_install = facts.booting.attempt.as_ref().is_some_and(|it| it.task == Task::Install);
        match (claim_boot.filter(|it| it.task != Task::Install), &facts.maintenance_boot) {
            _ if *self.power != PowerState::Off || facts.is_power_outdated() => self.switch_power(wanted, None),
            (Some(boot_into), _) if workload.is_disposable() || workload.is_same_as(&boot_into.workload) => {
                self.switch_power(wanted, Some(boot_into))
            }
            // Boot the disk: a network boot would change what somebody's machine runs, which they have not asked for.
            _ if !workload.is_disposable() && !is_former_tenants && !awaits_install => self.switch_power(wanted, None),
            (_, BootConfig::Discovery(BootState::Ready)) => self.switch_power(wanted, Some(facts.discovery_boot())),
            (_, BootConfig::Discovery(state)) => Some(wait(self.facts.await_boot_controller(state), None)),
            _ => Some(Step::ProvideDiscoveryImage),
        }
    }
}

fn already_running(timeout: Option<Duration>) -> Step {
    let advice = format!("switch it off, or annotate the Server with {}={DISCOVER}", names::OPERATION);
    let message = format!("the machine was found running and may be somebody's; to discover it, {advice}");
    wait(Readiness::stuck("AlreadyRunning", message), timeout)
}

/// Ends the sentence about an Available Server.
fn who_can_claim(server: &Server) -> String {
    let taint = server.spec.taints.iter().find(|taint| taint.effect != TaintEffect::Evict);
    match taint {
        _ if server.spec.unclaimable == Some(true) => ", and cannot be claimed since it is marked unclaimable".into(),
        Some(taint) => format!(", and only a claim that tolerates the taint {:?} can have it", taint.key),
        None => " and can be claimed".into(),
    }
}
