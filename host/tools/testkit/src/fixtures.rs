//! Lets the metal plugins' own fixtures fill a rig.

use davit_contract::{Kind, ObjectRef};
use davit_sim::{BmcConfig, PowerState};
use metal_fixtures::{SimulatedBmc, TestBed};
use serde_json::Value;

use crate::Rig;

impl Rig {
    /// Creates a discovered Server that is off. Its BMC has the same name.
    pub fn available_server(&self, name: &str) -> ObjectRef {
        self.available_server_on(name, BmcConfig::default())
    }

    /// Like [`Self::available_server`], for the first machine of a BMC with this tree and these quirks.
    pub fn available_server_on(&self, name: &str, hardware: BmcConfig) -> ObjectRef {
        metal_fixtures::available_server(&Bed { rig: self, hardware }, name)
    }

    /// Creates a claim in the namespace `default` that has no Server yet.
    pub fn claim(&self, name: &str) -> ObjectRef {
        metal_fixtures::claim(&Bed { rig: self, hardware: BmcConfig::default() }, name)
    }

    /// Creates a Server that runs for a new claim named `claim`.
    pub fn reserved_server(&self, name: &str, claim: &str) -> ObjectRef {
        self.reserved_server_on(name, claim, BmcConfig::default())
    }

    /// Like [`Self::reserved_server`], for the first machine of a BMC with this tree and these quirks.
    pub fn reserved_server_on(&self, name: &str, claim: &str, hardware: BmcConfig) -> ObjectRef {
        metal_fixtures::reserved_server(&Bed { rig: self, hardware }, name, claim)
    }

    /// Returns a Redfish resource of one of those Servers' BMCs, by default its system, or null.
    pub fn machine(&self, server: &str, path: Option<&str>) -> Value {
        let place = metal_fixtures::locate(&Bed { rig: self, hardware: BmcConfig::default() }, server);
        place.map_or(Value::Null, |(origin, system)| self.redfish(&origin, path.unwrap_or(&system)))
    }
}

/// A rig, and the hardware that its next BMC simulates.
struct Bed<'a> {
    rig: &'a Rig,
    hardware: BmcConfig,
}

impl TestBed for Bed<'_> {
    fn create(&self, object: Value) -> ObjectRef {
        self.rig.create(object)
    }

    fn patch(&self, target: &ObjectRef, patch: Value) {
        self.rig.patch(target, patch);
    }

    fn get(&self, target: &ObjectRef) -> Value {
        self.rig.get(target)
    }

    fn count(&self, kind: &Kind) -> usize {
        self.rig.list(kind).len()
    }

    fn start_bmc(&self, origin: &str, index: u32) -> SimulatedBmc {
        let config = BmcConfig { index, power: Some(PowerState::Off), ..self.hardware.clone() };
        let (username, password) = (config.username.clone(), config.password.clone());
        self.rig.add_bmc(origin, config);
        let machine = self.rig.with_bmc(origin, |service| service.machines().remove(0));
        SimulatedBmc { username, password, system_uuid: machine.uuid, system_uri: machine.uri }
    }

    fn power_on(&self, origin: &str) {
        self.rig.with_bmc(origin, |service| service.set_power(0, PowerState::On));
    }
}
