//! Updates a Server's BIOS, and power-cycles the machine so that the new version runs.

use davit_sdk::{Manifest, Result};
use metal_api::{BiosVersionSpec, Power, Update};
use metal_firmware::{
    Actuator, FlowPlugin, Progress,
    journal::{ConditionName, Journal},
    update::{Component, UpdateConditions, Updating, journal},
};
use metal_machine::LONG_LIVED;

const POWERED_OFF: ConditionName = ConditionName("BIOSVersionUpgradePowerOff", "RebootPowerOff");
const POWERED_ON: ConditionName = ConditionName("BIOSVersionUpgradePowerOn", "RebootPowerOn");

pub struct Bios;
pub type BiosVersionPlugin = FlowPlugin<Updating<Bios>>;

davit_sdk::export!(BiosVersionPlugin);

impl Component for Bios {
    type Spec = BiosVersionSpec;

    const CONDITIONS: UpdateConditions = UpdateConditions {
        issued: ConditionName("BIOSVersionUpgradeIssued", "UpgradeIssued"),
        not_issued: "IssueBIOSUpgradeFailed",
        flashed: ConditionName("BIOSVersionUpgradeCompleted", "taskCompleted"),
        task_failed: "BiosUpgradeTaskFailed",
        restarting: POWERED_OFF,
        restarted: POWERED_ON,
        verified: ConditionName("BIOSVersionUpgradeVerification", "VerifedBIOSVersionUpdate"),
    };
    const INVENTORY_NAMES: &[&str] = &["bios", "uefi", "system rom"];

    fn manifest() -> Manifest {
        davit_sdk::manifest!()
    }

    fn update(spec: &BiosVersionSpec) -> &Update {
        &spec.template.update
    }

    fn await_readiness(actuator: &mut Actuator<BiosVersionSpec>) -> Result<Option<Progress>> {
        actuator.power(&Power::On)
    }

    /// Names this system if the BMC has several machines, because without `Targets` the BMC flashes them all.
    fn targets(actuator: &Actuator<BiosVersionSpec>) -> Result<Vec<String>> {
        let systems = metal_machine::systems(&actuator.connection.bmc, LONG_LIVED)?;
        let hosts = systems.iter().filter(|system| system.as_ref().map_or(true, |system| system.can_boot()));
        Ok(if hosts.count() > 1 { vec![actuator.connection.uri()?] } else { Vec::new() })
    }

    fn restart(actuator: &mut Actuator<BiosVersionSpec>) -> Result<Progress> {
        if actuator.scope.conditions().is_true(POWERED_OFF) {
            actuator.switch_power(&Power::On, journal, POWERED_ON)
        } else {
            actuator.switch_power(&Power::Off, journal, POWERED_OFF)
        }
    }
}
