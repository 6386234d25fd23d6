//! Methods with which a test reads a machine's boots and changes its identity, without a Redfish request.

use serde_json::Value;

use std::time::Duration;

use super::Service;
use crate::Boot;
use crate::tree::normalize;

/// `system` is a position in [`Self::machines`], and any other number panics.
impl Service {
    /// The latest 256 boots, oldest first.
    pub fn boot_log(&self, system: usize) -> Vec<Boot> {
        self.machines[system].boots.clone()
    }

    /// How often the machine has booted, including the boots that the log has forgotten.
    pub fn boot_count(&self, system: usize) -> usize {
        self.machines[system].boot_count
    }

    /// The boot that the machine is running, if any. A machine that started powered on counts as booted from its disk.
    pub fn running(&self, system: usize) -> Option<Boot> {
        self.machines[system].running()
    }

    /// Sets the image that network boots load from now on, as a boot controller does.
    pub fn set_network_image(&mut self, system: usize, image: Option<&str>) {
        self.machines[system].network_image = image.map(str::to_owned);
    }

    /// Says that the machine's last boot has started an installer for its image, and not the image.
    pub fn note_install(&mut self, system: usize) {
        self.machines[system].boots.last_mut().into_iter().for_each(|boot| boot.is_install = true);
    }

    /// Takes the last graceful request that [`Self::set_ignores_shutdown`] has held back: true for a restart, and false
    /// for a shutdown. With this, a virtual machine can stand for the operating system.
    pub fn take_ignored_request(&mut self, system: usize) -> Option<bool> {
        self.machines[system].ignored_request.take()
    }

    /// Changes the UUID that Redfish shows and under which the machine registers.
    pub fn set_uuid(&mut self, system: usize, uuid: &str) {
        self.machines[system].uuid = Some(uuid.to_owned());
        self.set_host_uuid(system, uuid);
    }

    pub fn set_serial_number(&mut self, system: usize, serial_number: &str) {
        self.machines[system].serial_number = Some(serial_number.to_owned());
    }

    /// Leaves `PowerState` out of the system's document. Redfish does not require the property.
    pub fn set_omits_power_state(&mut self, system: usize, omits: bool) {
        self.machines[system].omits_power_state = omits;
    }

    /// Sets whether the machine's discovery agent runs. Without it, the machine boots as usual and never registers.
    pub fn set_agent_runs(&mut self, system: usize, runs: bool) {
        self.machines[system].agent_runs = runs;
    }

    /// Sets `Status.Health` of one resource to `OK`, `Warning` or `Critical`. No other resource rolls it up.
    pub fn set_health(&mut self, path: &str, health: &str) {
        self.health.insert(path.into(), health.into());
    }

    /// Returns a resource as it is at `now`, without a request, and so whatever the login and the faults.
    pub fn peek(&mut self, path: &str, now: Duration) -> Option<Value> {
        self.settle(now);
        self.resource(normalize(path)).ok().map(|(document, _)| document)
    }
}
