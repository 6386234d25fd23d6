//! Updates a Server's BIOS, and power-cycles the machine into it.

use davit_sdk::{Manifest, Result};
use metal_api::{BiosVersionSpec, Power, Update};
use metal_firmware::{
    FlowPlugin, Job, Progress,
    journal::{Journal, Mark},
    update::{Component, Records, Updating, journal},
};
use metal_machine::LONG_LIVED;

const POWERED_OFF: Mark = Mark("BIOSVersionUpgradePowerOff", "RebootPowerOff");
const POWERED_ON: Mark = Mark("BIOSVersionUpgradePowerOn", "RebootPowerOn");

pub struct Bios;
pub type BiosVersionPlugin = FlowPlugin<Updating<Bios>>;

davit_sdk::export!(BiosVersionPlugin);

impl Component for Bios {
    type Spec = BiosVersionSpec;

    const RECORDS: Records = Records {
        issued: Mark("BIOSVersionUpgradeIssued", "UpgradeIssued"),
        not_issued: "IssueBIOSUpgradeFailed",
        flashed: Mark("BIOSVersionUpgradeCompleted", "taskCompleted"),
        task_failed: "BiosUpgradeTaskFailed",
        restarting: POWERED_OFF,
        restarted: POWERED_ON,
        verified: Mark("BIOSVersionUpgradeVerification", "VerifedBIOSVersionUpdate"),
    };
    const INVENTORY_NAMES: &[&str] = &["bios", "uefi", "system rom"];

    fn manifest() -> Manifest {
        davit_sdk::manifest!()
    }

    fn update(spec: &BiosVersionSpec) -> &Update {
        &spec.template.update
    }

    fn await_readiness(job: &mut Job<BiosVersionSpec>) -> Result<Option<Progress>> {
        job.power(&Power::On)
    }

    /// Left to itself, a BMC with several machines flashes them all.
    fn targets(job: &Job<BiosVersionSpec>) -> Result<Vec<String>> {
        let systems = metal_machine::systems(&job.site.bmc, LONG_LIVED)?;
        let hosts = systems.iter().filter(|system| system.as_ref().map_or(true, |system| system.can_boot()));
        Ok(if hosts.count() > 1 { vec![job.site.uri()?] } else { Vec::new() })
    }

    fn restart(job: &mut Job<BiosVersionSpec>) -> Result<Progress> {
        if job.run.conditions().has(POWERED_OFF) {
            job.switch(&Power::On, journal, POWERED_ON)
        } else {
            job.switch(&Power::Off, journal, POWERED_OFF)
        }
    }
}
