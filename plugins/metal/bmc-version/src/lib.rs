//! Updates a BMC's firmware, and resets the BMC into it. Its machines keep running.

use davit_sdk::{
    Manifest, Result,
    redfish::{FRESH, Method, RedfishRule},
};
use metal_api::{BmcVersionSpec, Update};
use metal_firmware::{
    FlowPlugin, Job, Progress,
    journal::{BMC_RETURNED, Journal, Mark},
    update::{Attempt, Component, Records, Updating, journal},
};

const RESET: Mark = Mark("BMCVersionUpgradeReboot", "RebootOfBMCTriggered");

pub struct Bmc;
pub type BmcVersionPlugin = FlowPlugin<Updating<Bmc>>;

davit_sdk::export!(BmcVersionPlugin);

impl Component for Bmc {
    type Spec = BmcVersionSpec;

    const RECORDS: Records = Records {
        issued: Mark("BMCVersionUpgradeIssued", "UpgradeIssued"),
        not_issued: "IssueBMCUpgradeFailed",
        flashed: Mark("BMCVersionUpgradeCompleted", "taskCompleted"),
        task_failed: "BMCUpgradeTaskFailed",
        restarting: RESET,
        restarted: BMC_RETURNED,
        verified: Mark("BMCVersionUpgradeVerification", "VerifedBMCVersionUpdate"),
    };
    const INVENTORY_NAMES: &[&str] = &["bmc", "idrac", "ilo"];

    fn manifest() -> Manifest {
        let redfish = vec![RedfishRule::new(Method::Post, "/redfish/v1/Managers/*/Actions/Manager.Reset")];
        Manifest { redfish, ..davit_sdk::manifest!() }
    }

    fn update(spec: &BmcVersionSpec) -> &Update {
        &spec.template.update
    }

    fn await_readiness(job: &mut Job<BmcVersionSpec>) -> Result<Option<Progress>> {
        Ok(job.site.power_unless_on()?.map(|power| Progress::waiting_for("BMC", format!("the BMC is {power}"))))
    }

    fn restart(job: &mut Job<BmcVersionSpec>) -> Result<Progress> {
        let was_reset = job.run.conditions().has_tried(RESET);
        // The new version shows that the BMC is back, and that one which restarts itself has done so.
        match job.site.version(FRESH) {
            Ok(running) if running == Attempt::of::<Self>(job.run).version => {
                if !job.run.conditions().has(RESET) {
                    job.run.journal().note(RESET, "the BMC has restarted");
                }
                job.run.journal().note(BMC_RETURNED, "the BMC answers with its new version");
                Ok(Progress::Advanced)
            }
            Err(_) if was_reset => Ok(Progress::waiting_for("BMC", "the BMC is restarting")),
            other => other.and_then(|_| job.restart_bmc(journal, RESET)),
        }
    }
}
