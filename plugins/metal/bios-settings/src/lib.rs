//! Applies BIOS settings in steps, each with a reboot if it needs one, and repairs drift.

mod decide;
mod records;
mod spec;
mod steps;

use davit_sdk::{
    Manifest, Result, Setting, SettingType,
    redfish::{FRESH, Method, RedfishRule},
    runtime,
};
use metal_api::{BiosSettingsSpec, BiosSettingsStatus, FlowState, Server};
use metal_firmware::{
    Flow, FlowPlugin, Job, Milestone, Progress, Run, Site,
    hardware::RECENT,
    journal::{Journal, Mark},
};

use crate::{
    decide::Phase,
    records::{ISSUED, REPEATED, TIMED_OUT, VERIFIED},
    spec::Bios,
};

const DUPLICATE_KEYS: Mark = Mark("DuplicateKeysCheck", "DuplicateKeysFound");
const FOUND_PENDING: Mark = Mark("PendingSettingStateCheck", "PendingBIOSSettingsFound");
const AWAITED_VERSION: Mark = Mark("PendingBIOSVersionUpdate", "PendingBIOSVersionUpgrade");
const MAINTENANCE_CREATED: Mark = Mark("ServerMaintenanceCreated", "CreatedServerMaintenance");
const MAINTENANCE_DELETED: Mark = Mark("ServerMaintenanceDeleted", "DeleteServerMaintenance");

pub struct BiosSettingsFlow;
pub type BiosSettingsPlugin = FlowPlugin<BiosSettingsFlow>;

davit_sdk::export!(BiosSettingsPlugin);

impl Flow for BiosSettingsFlow {
    type Spec = BiosSettingsSpec;

    const GOVERNS: bool = true;

    fn manifest() -> Manifest {
        Manifest {
            settings: vec![
                Setting::new(
                    "bios-setting-timeout",
                    SettingType::Duration,
                    "How long one step of BIOS settings may take",
                )
                .or("2h"),
                Setting::new(
                    "bios-setting-bmc-reset",
                    SettingType::Boolean,
                    "Reset the BMC before each step of BIOS settings",
                )
                .or("false"),
            ],
            redfish: vec![
                RedfishRule::new(Method::Patch, "/redfish/v1/Systems/*/Bios/**"),
                RedfishRule::new(Method::Post, "/redfish/v1/Managers/*/Actions/Manager.Reset"),
            ],
            ..davit_sdk::manifest!()
        }
    }

    fn assess(run: &mut Run<BiosSettingsSpec>, site: &Site<Server>) -> Result<Progress> {
        let spec = run.spec().clone();
        if let Some(repeated) = spec::repetition(&spec) {
            return Ok(run.refuse(DUPLICATE_KEYS, &repeated));
        }
        let comparison = Bios::compare(&spec, site, FRESH)?.comparison;
        if !comparison.foreign.is_empty() {
            return Ok(run.refuse(FOUND_PENDING, &comparison.describe_foreign()));
        }
        if comparison.changes.is_empty() {
            run.journal().note(VERIFIED, "the BIOS has these settings already");
            return Ok(Progress::Finished);
        }
        // Before the values are judged: another version has another registry.
        if let Some(wait) = site.await_version(&spec.template.version)? {
            run.journal().note(AWAITED_VERSION, "the settings had to wait for their BIOS version");
            return Ok(wait);
        }
        Ok(comparison.objection().map_or(Progress::Advanced, |objection| run.refuse_settings(&objection)))
    }

    fn work(job: &mut Job<BiosSettingsSpec>) -> Result<Progress> {
        steps::take_next(job)
    }

    fn difference(spec: &BiosSettingsSpec, site: &Site<Server>) -> Result<Option<String>> {
        let comparison = Bios::compare(spec, site, RECENT)?.comparison;
        Ok((!comparison.changes.is_empty()).then(|| format!("the BIOS has other values for {}", comparison.names())))
    }

    fn shows_writes(status: &BiosSettingsStatus) -> bool {
        status.flow.conditions.has(REPEATED) || status.flow_state.iter().any(|entry| entry.conditions.has_tried(ISSUED))
    }

    fn is_committed(status: &BiosSettingsStatus) -> bool {
        let phase = records::current(status).map(|entry| Phase::of(&entry.conditions, false));
        matches!(phase, Some(Phase::PowerOff | Phase::PowerOnAgain))
    }

    fn record(status: &mut BiosSettingsStatus, milestone: Milestone) {
        let in_progress = status.flow_state.iter_mut().filter(|entry| entry.flow_state == FlowState::InProgress);
        match milestone {
            Milestone::MaintenanceRequested => status.flow.conditions.note(MAINTENANCE_CREATED, "it was requested"),
            Milestone::MaintenanceDeleted => status.flow.conditions.note(MAINTENANCE_DELETED, "it was given back"),
            Milestone::Finished => status.last_applied_time = Some(runtime::now()),
            Milestone::TimedOut(awaited) => in_progress.for_each(|it| it.conditions.note(TIMED_OUT, &awaited.message)),
            Milestone::Failed => in_progress.for_each(|entry| entry.flow_state = FlowState::Failed),
        }
    }
}
