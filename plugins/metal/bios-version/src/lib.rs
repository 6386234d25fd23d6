//! Updates a Server's BIOS, and power-cycles the machine so that the new version runs.

use davit_sdk::{Manifest, Result};
use metal_api::{BiosVersionSpec, Power, Update};
use metal_firmware::{
    Actuator, FlowPlugin, Progress,
    journal::{
        Journal,
        steps::{SEEN_OFF, SEEN_ON},
    },
    update::{Component, RestartConditions, Updating, journal},
};
use metal_machine::LONG_LIVED;

pub struct Bios;
pub type BiosVersionPlugin = FlowPlugin<Updating<Bios>>;

davit_sdk::export!(BiosVersionPlugin);

impl Component for Bios {
    type Spec = BiosVersionSpec;

    const RESTART: RestartConditions = RestartConditions { first: SEEN_OFF, last: SEEN_ON };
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
        if actuator.scope.conditions().is_true(SEEN_OFF) {
            actuator.switch_power(&Power::On, journal, SEEN_ON)
        } else {
            actuator.switch_power(&Power::Off, journal, SEEN_OFF)
        }
    }
}
