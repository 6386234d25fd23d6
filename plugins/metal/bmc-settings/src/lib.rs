//! Applies a BMC's own settings, resets it if they need that, and repairs drift.
//!
//! Writing, resetting and verifying are recorded apart, and each happens once for a spec.

mod document;
mod plan;

use davit_sdk::{
    Conditions, Manifest, Result, Setting, SettingType, Truth,
    redfish::{FRESH, Method, RedfishRule},
    stable_hash,
};
use metal_api::{Bmc, BmcSettingsSpec, FlowState, FlowStatus};
use metal_firmware::{
    Flow, FlowPlugin, Job, Progress, Request, Run, Site,
    hardware::RECENT,
    journal::{BMC_RETURNED, Journal, Mark},
};

use crate::plan::Plan;

const ISSUED: Mark = Mark("ChangesIssued", "ChangesIssued");
/// False while a reset is owed.
const RESET: Mark = Mark("ResetPostSettingApply", "ResetIssued");
const VERIFIED: Mark = Mark("ChangesVerified", "ChangesVerified");
const POWERED_OFF: Mark = Mark("PoweredOff", "BMCPoweredOff");
const FOUND_PENDING: Mark = Mark("PendingSettingStateCheck", "PendingBMCSettingsFound");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Write,
    Reset,
    Verify,
}

impl Phase {
    fn of(journal: &Conditions) -> Self {
        match (journal.has(ISSUED), journal.truth(RESET)) {
            (false, _) => Self::Write,
            (true, Some(_)) if !journal.has(BMC_RETURNED) => Self::Reset,
            (true, _) => Self::Verify,
        }
    }
}

pub struct BmcSettingsFlow;
pub type BmcSettingsPlugin = FlowPlugin<BmcSettingsFlow>;

davit_sdk::export!(BmcSettingsPlugin);

impl Flow for BmcSettingsFlow {
    type Spec = BmcSettingsSpec;

    const GOVERNS: bool = true;

    fn manifest() -> Manifest {
        let help = "How long BMC settings may take, from their maintenance on";
        Manifest {
            settings: vec![Setting::new("bmc-setting-timeout", SettingType::Duration, help).or("30m")],
            // A spec names its own paths.
            redfish: [Method::Patch, Method::Post].map(|method| RedfishRule::new(method, "/redfish/v1/**")).into(),
            ..davit_sdk::manifest!()
        }
    }

    fn assess(run: &mut Run<BmcSettingsSpec>, site: &Site<Bmc>) -> Result<Progress> {
        let plan = Plan::new(run.spec(), site, FRESH)?;
        if plan.differing.is_empty() {
            return Ok(Progress::Finished);
        }
        if let Some(wait) = site.await_version(&run.spec().template.version)? {
            run.status.state = FlowState::InProgress;
            return Ok(wait);
        }
        Ok(refusal(run, &plan).unwrap_or(Progress::Advanced))
    }

    fn work(job: &mut Job<BmcSettingsSpec>) -> Result<Progress> {
        match Phase::of(job.run.conditions()) {
            Phase::Write => write(job),
            Phase::Reset => job.restart_bmc(|status| &mut status.conditions, RESET),
            Phase::Verify => verify(job),
        }
    }

    fn difference(spec: &BmcSettingsSpec, site: &Site<Bmc>) -> Result<Option<String>> {
        let differing = Plan::new(spec, site, RECENT)?.differing;
        Ok((!differing.is_empty()).then(|| format!("the BMC has other values for {}", differing.join(", "))))
    }

    /// metal-operator records nothing for this kind.
    fn shows_writes(_: &FlowStatus) -> bool {
        false
    }

    fn is_committed(status: &FlowStatus) -> bool {
        Phase::of(&status.conditions) == Phase::Reset
    }
}

fn refusal(run: &mut Run<BmcSettingsSpec>, plan: &Plan) -> Option<Progress> {
    match &plan.foreign {
        _ if !plan.faults.is_empty() => Some(run.refuse_settings(&plan.faults.join("; "))),
        Some(foreign) => Some(run.refuse(FOUND_PENDING, foreign)),
        None => None,
    }
}

fn write(job: &mut Job<BmcSettingsSpec>) -> Result<Progress> {
    let (spec, site) = (job.run.spec(), job.site);
    // An update may have had the BMC while this flow was waiting for it.
    if !job.run.has_written() && site.await_version(&spec.template.version)?.is_some() {
        return Ok(Progress::Outdated);
    }
    let plan = Plan::new(spec, site, FRESH)?;
    if let Some(power) = site.power_unless_on()? {
        return Ok(job.run.refuse(POWERED_OFF, &format!("the BMC is {power}")));
    }
    if let Some(refusal) = refusal(job.run, &plan) {
        return Ok(refusal);
    }
    if plan.needs_reset {
        job.run.journal().note_not(RESET.because("ResetNeeded"), "the values take effect when the BMC restarts");
    }
    let Some(request) = plan.requests.into_iter().find(|request| is_due(job.run.conditions(), request)) else {
        job.run.journal().note(ISSUED, "the BMC has been sent all values");
        if plan.needs_reset {
            job.run.note_written();
        }
        return Ok(Progress::Advanced);
    };
    let (record, what) = (record_of(&request), format!("{} {}", request.method, request.link));
    let sent = job.send(
        request,
        |status| status.conditions.enter(&record, Truth::Unknown, "Unconfirmed", &what),
        |status, _| status.conditions.enter(&record, Truth::True, "Accepted", &what),
    )?;
    Ok(sent.into_settings_progress())
}

fn record_of(request: &Request) -> String {
    format!("Sent-{:08x}", stable_hash(&format!("{} {}", request.method, request.link)) >> 32)
}

/// A PATCH may be repeated until it is confirmed. A second POST would make a second resource.
fn is_due(journal: &Conditions, request: &Request) -> bool {
    journal.get(&record_of(request)).is_none_or(|sent| !sent.holds() && request.method == Method::Patch)
}

fn verify(job: &mut Job<BmcSettingsSpec>) -> Result<Progress> {
    let differing = Plan::new(job.run.spec(), job.site, FRESH)?.differing;
    let journal = job.run.journal();
    if differing.is_empty() {
        journal.note(VERIFIED, "the BMC has the values");
        return Ok(Progress::Finished);
    }
    let doubt = if journal.truth(RESET) == Some(Truth::Unknown) { "; it never confirmed its reset" } else { "" };
    Ok(Progress::waiting_for("Settings", format!("the BMC has not taken on {}{doubt}", differing.join(", "))))
}
