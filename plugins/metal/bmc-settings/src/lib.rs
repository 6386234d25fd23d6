//! Applies a BMC's own settings, resets it if they need that, and repairs drift.
//!
//! The write, the reset and the verification each have their own condition, and each happens once for a spec.

mod expansion;
mod plan;
mod request_setting;
mod variables;

use davit_sdk::{
    Condition, Conditions, Kind, Manifest, ObjectRule, Resource, Result, Setting, SettingType, Truth, Verb, Watch,
    feature,
    redfish::{FRESH, Method, RedfishRule},
    runtime, stable_hash,
};
use metal_api::{Bmc, BmcSettingsSpec, FlowStatus};
use metal_firmware::{
    Actuator, Connection, Flow, FlowPlugin, Progress, Request, SOURCE_NAMESPACE, Scope,
    hardware::DRIFT_MAX_AGE,
    journal::{
        BMC_RETURNED, ConditionName, Journal,
        steps::{
            CHANGES_ISSUED as ISSUED, CHANGES_VERIFIED as VERIFIED, NO_RESET_REQUIRED, RESET_AFTER_SETTINGS as RESET,
        },
    },
};

use crate::{
    plan::Plan,
    variables::{ConfigMap, Resolved},
};

const POWERED_OFF: ConditionName = ConditionName("PoweredOff", "BMCPoweredOff");
const FOUND_PENDING: ConditionName = ConditionName("PendingSettingStateCheck", "PendingBMCSettingsFound");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Write,
    Reset,
    Verify,
}

impl Phase {
    fn of(journal: &Conditions) -> Self {
        match (journal.is_true(ISSUED), journal.get(RESET.0)) {
            (false, _) => Self::Write,
            (true, Some(reset)) if reset.reason != NO_RESET_REQUIRED && !journal.is_true(BMC_RETURNED) => Self::Reset,
            (true, _) => Self::Verify,
        }
    }
}

pub struct BmcSettingsFlow;
pub type BmcSettingsPlugin = FlowPlugin<BmcSettingsFlow>;

davit_sdk::export!(BmcSettingsPlugin);

impl Flow for BmcSettingsFlow {
    type Spec = BmcSettingsSpec;

    const USES_SETTINGS_REF: bool = true;
    const SOURCES: &[Kind] = &[Bmc::KIND, ConfigMap::KIND, Kind::SECRET];

    fn manifest() -> Manifest {
        let help = "How long BMC settings may take once their maintenance is granted";
        Manifest {
            settings: vec![Setting::new("bmc-setting-timeout", SettingType::Duration, help).or("30m")],
            // The rules cover all of Redfish, because a spec can name any path.
            redfish: [Method::Patch, Method::Post].map(|method| RedfishRule::new(method, "/redfish/v1/**")).into(),
            objects: vec![
                ObjectRule::new(ConfigMap::KIND, [Verb::Read]).in_namespace(SOURCE_NAMESPACE),
                ObjectRule::new(Kind::SECRET, [Verb::Use]).in_namespace(SOURCE_NAMESPACE),
            ],
            // The watches only wake flows, and an installation from before variables may not allow them.
            watches: [ConfigMap::KIND, Kind::SECRET]
                .map(|kind| Watch::new(kind).in_namespace(SOURCE_NAMESPACE).optional())
                .into(),
            sends_secrets: true,
            requires: vec![feature::REDFISH_SECRETS.into()],
            ..davit_sdk::manifest!()
        }
    }

    fn assess(scope: &mut Scope<BmcSettingsSpec>, connection: &Connection<Bmc>) -> Result<Progress> {
        let resolved = Resolved::of(scope)?;
        resolved.record(scope.journal());
        let plan = Plan::new(&resolved, true, connection, FRESH)?;
        if plan.differing.is_empty() {
            return Ok(Progress::Finished);
        }
        if let Some(wait) = connection.await_version(&scope.spec().template.version)? {
            return Ok(wait);
        }
        Ok(refusal(scope, &plan).unwrap_or(Progress::Advanced))
    }

    fn work(actuator: &mut Actuator<BmcSettingsSpec>) -> Result<Progress> {
        let phase = Phase::of(actuator.scope.conditions());
        if phase == Phase::Reset {
            return actuator.restart_bmc(|status| &mut status.conditions, RESET);
        }
        let resolved = Resolved::of(actuator.scope)?;
        if resolved.has_changed(actuator.scope.conditions()) {
            return Ok(Progress::Outdated);
        }
        resolved.record(actuator.scope.journal());
        if phase == Phase::Write { write(actuator, &resolved) } else { verify(actuator, &resolved) }
    }

    fn difference(scope: &mut Scope<BmcSettingsSpec>, connection: &Connection<Bmc>) -> Result<Option<String>> {
        let resolved = Resolved::of(scope)?;
        let differing =
            Plan::new(&resolved, resolved.have_secrets_changed(scope.conditions()), connection, DRIFT_MAX_AGE)?
                .differing;
        if resolved.has_changed(scope.conditions()) {
            scope.excuse_drift();
        }
        if differing.is_empty() {
            resolved.record(scope.journal());
        }
        Ok((!differing.is_empty()).then(|| format!("the BMC has other values for {}", differing.join(", "))))
    }

    fn shows_writes(status: &FlowStatus) -> bool {
        status.conditions.is_true(ISSUED)
    }

    fn inherit(scope: &mut Scope<BmcSettingsSpec>, _: bool) {
        // Values that were written for an earlier spec do not count.
        let generation = scope.metadata().generation;
        if scope
            .conditions()
            .get(ISSUED.0)
            .is_some_and(|it| it.observed_generation.is_some_and(|own| Some(own) < generation))
        {
            scope.journal().remove(ISSUED.0);
            if scope.conditions().is_true(RESET) {
                scope.journal().remove(RESET.0);
            }
        }
    }

    fn is_committed(status: &FlowStatus) -> bool {
        Phase::of(&status.conditions) == Phase::Reset
    }
}

fn refusal(scope: &mut Scope<BmcSettingsSpec>, plan: &Plan) -> Option<Progress> {
    match &plan.foreign {
        _ if !plan.faults.is_empty() => Some(scope.refuse_settings(&plan.faults.join("; "))),
        Some(foreign) => Some(scope.refuse(FOUND_PENDING, foreign)),
        None => None,
    }
}

fn write(actuator: &mut Actuator<BmcSettingsSpec>, resolved: &Resolved) -> Result<Progress> {
    let (spec, connection) = (actuator.scope.spec(), actuator.connection);
    // A firmware update may have run while this flow was waiting for its maintenances.
    if !actuator.scope.has_written() && connection.await_version(&spec.template.version)?.is_some() {
        return Ok(Progress::Outdated);
    }
    let plan = Plan::new(resolved, true, connection, FRESH)?;
    if let Some(power) = connection.power_unless_on()? {
        return Ok(actuator.scope.refuse(POWERED_OFF, &format!("the BMC is {power}")));
    }
    if let Some(refusal) = refusal(actuator.scope, &plan) {
        return Ok(refusal);
    }
    if plan.needs_reset {
        actuator
            .scope
            .journal()
            .set_false(RESET.with_reason("ResetRequired"), "the values take effect when the BMC restarts");
    }
    let Some(request) = plan.requests.into_iter().find(|request| should_send(actuator.scope.conditions(), request))
    else {
        let issued = Condition::new(ISSUED.0, true, ISSUED.1, "the BMC has been sent all values", runtime::now());
        let issued = issued.of_generation(actuator.scope.metadata().generation);
        let journal = actuator.scope.journal();
        journal.set(issued);
        if journal.truth(RESET).is_none() {
            journal.set_true(RESET.with_reason(NO_RESET_REQUIRED), "the values take effect at once");
        }
        if plan.needs_reset {
            actuator.scope.note_written();
        }
        return Ok(Progress::Advanced);
    };
    let (condition_type, what) = (condition_type_of(&request), format!("{} {}", request.method, request.link));
    let sent = actuator.send(
        request,
        |status| status.conditions.set_status(&condition_type, Truth::Unknown, "Unconfirmed", &what),
        |status, _| status.conditions.set_status(&condition_type, Truth::True, "Accepted", &what),
    )?;
    Ok(sent.into_settings_progress())
}

fn condition_type_of(request: &Request) -> String {
    format!("Sent-{:08x}", stable_hash(&format!("{} {}", request.method, request.link)) >> 32)
}

/// Whether the request should be sent. A PATCH is repeated until it is confirmed, but a POST is sent only once, because
/// a second would create a second resource.
fn should_send(journal: &Conditions, request: &Request) -> bool {
    journal.get(&condition_type_of(request)).is_none_or(|sent| !sent.holds() && request.method == Method::Patch)
}

fn verify(actuator: &mut Actuator<BmcSettingsSpec>, resolved: &Resolved) -> Result<Progress> {
    let differing = Plan::new(resolved, false, actuator.connection, FRESH)?.differing;
    let journal = actuator.scope.journal();
    if differing.is_empty() {
        journal.set_true(VERIFIED, "the BMC has the values");
        return Ok(Progress::Finished);
    }
    let reset_hint = if journal.truth(RESET) == Some(Truth::Unknown) { "; it never confirmed its reset" } else { "" };
    Ok(Progress::waiting_for("Settings", format!("the BMC has not taken on {}{reset_hint}", differing.join(", "))))
}
