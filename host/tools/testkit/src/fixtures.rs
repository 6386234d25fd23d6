//! Lets the metal plugins' own fixtures fill a rig.

use davit_contract::{Kind, ObjectRef};
use davit_sim::{BmcConfig, PowerState};
use metal_fixtures::{SimulatedBmc, TestBed};
use serde_json::Value;

use crate::Rig;

impl Rig {
    /// Creates a discovered Server that is off. Its BMC has the same name.
    pub fn available_server(&self, name: &str) -> ObjectRef {
        metal_fixtures::available_server(self, name)
    }

    /// Creates a claim in the namespace `default` that has no Server yet.
    pub fn claim(&self, name: &str) -> ObjectRef {
        metal_fixtures::claim(self, name)
    }

    /// Creates a Server that runs for a new claim named `claim`.
    pub fn reserved_server(&self, name: &str, claim: &str) -> ObjectRef {
        metal_fixtures::reserved_server(self, name, claim)
    }
}

impl TestBed for Rig {
    fn create(&self, object: Value) -> ObjectRef {
        Rig::create(self, object)
    }

    fn patch(&self, target: &ObjectRef, patch: Value) {
        Rig::patch(self, target, patch);
    }

    fn get(&self, target: &ObjectRef) -> Value {
        Rig::get(self, target)
    }

    fn count(&self, kind: &Kind) -> usize {
        self.list(kind).len()
    }

    fn start_bmc(&self, origin: &str, index: u32) -> SimulatedBmc {
        let config = BmcConfig { index, ..BmcConfig::default() };
        let (username, password) = (config.username.clone(), config.password.clone());
        self.add_bmc(origin, config);
        let machine = self.with_bmc(origin, |service| service.machines().remove(0));
        SimulatedBmc { username, password, system_uuid: machine.uuid, system_uri: machine.uri }
    }

    fn power_on(&self, origin: &str) {
        self.with_bmc(origin, |service| service.set_power(0, PowerState::On));
    }
}
