//! Reads the parts of a machine from its BMC. What cannot be read is passed over, so that the other parts still count.

use std::{mem, time::Duration};

use davit_sdk::{
    Error, Result,
    redfish::{self, REFUSED},
};
use metal_api::health::Health;
use metal_machine::{links, text};
use serde_json::Value;

use crate::verdict::{Listing, health_in};

pub struct Survey<'a> {
    bmc: &'a redfish::Bmc,
    max_age: Duration,
    /// Whether something was passed over in the listing that is being read.
    has_gap: bool,
    /// The first failure that was no refusal. BMCs refuse resources for good, such as for want of a licence.
    pub interruption: Option<Error>,
}

impl<'a> Survey<'a> {
    pub fn new(bmc: &'a redfish::Bmc, max_age: Duration) -> Self {
        Self { bmc, max_age, has_gap: false, interruption: None }
    }

    pub fn listings(&mut self, system: &Value) -> Vec<Listing> {
        let controllers = self.list("storage controller", |it| it.members(&system["Storage"]));
        let mut on_controllers = |kind, read: &dyn Fn(&mut Self, &Value) -> Vec<Value>| {
            self.has_gap = !controllers.is_complete;
            self.list(kind, |it| controllers.resources.iter().flat_map(|controller| read(it, controller)).collect())
        };
        let drives = on_controllers("drive", &|it, owner| links(&owner["Drives"]).map(|link| it.get(link)).collect());
        let volumes = on_controllers("volume", &|it, owner| it.members(&owner["Volumes"]));
        let mut listings = vec![
            self.list("processor", |it| it.members(&system["Processors"])),
            self.list("memory module", |it| it.members(&system["Memory"])),
            self.list("power supply", |it| it.in_chassis(system, "Power", "PowerSupplies")),
            self.list("fan", |it| it.in_chassis(system, "Thermal", "Fans")),
        ];
        if controllers.resources.is_empty() {
            let devices = |controller: &Value| listed(&controller["Devices"]);
            listings
                .push(self.list("drive", |it| it.members(&system["SimpleStorage"]).iter().flat_map(devices).collect()));
        }
        listings.extend([controllers, drives, volumes]);
        listings
    }

    /// The text of the newest entry in the system's logs that is not OK.
    pub fn latest_alarm(&mut self, system: &Value) -> Option<String> {
        let logs = self.members(&system["LogServices"]);
        let entries = logs.iter().flat_map(|log| listed(&self.follow(&log["Entries"])["Members"]));
        let alarms = entries.filter(|entry| health_in(&entry["Severity"]) > Some(Health::Ok));
        text(&alarms.max_by_key(|entry| text(&entry["Created"]))?["Message"])
    }

    fn list(&mut self, kind: &'static str, read: impl FnOnce(&mut Self) -> Vec<Value>) -> Listing {
        Listing { kind, resources: read(self), is_complete: !mem::take(&mut self.has_gap) }
    }

    /// Older BMCs list these parts inside one resource, such as `Power`. Newer ones have a collection in `PowerSubsystem`.
    fn in_chassis(&mut self, system: &Value, resource: &str, parts: &str) -> Vec<Value> {
        let Some(link) = links(&system["Links"]["Chassis"]).next() else { return Vec::new() };
        let chassis = self.bmc.get(link, metal_machine::LONG_LIVED).and_then(redfish::Reply::success);
        let chassis = self.or_gap(chassis);
        let inline = listed(&self.follow(&chassis[resource])[parts]);
        if !inline.is_empty() {
            return inline;
        }
        let subsystem = self.follow(&chassis[format!("{resource}Subsystem")]);
        self.members(&subsystem[parts])
    }

    fn members(&mut self, property: &Value) -> Vec<Value> {
        let Some(link) = redfish::link(property) else { return Vec::new() };
        let found = self.or_gap(self.bmc.members(link, self.max_age));
        self.has_gap |= !found.failed.is_empty();
        found.members
    }

    fn follow(&mut self, property: &Value) -> Value {
        redfish::link(property).map(|link| self.get(link)).unwrap_or_default()
    }

    fn get(&mut self, link: &str) -> Value {
        self.or_gap(self.bmc.get(link, self.max_age).and_then(redfish::Reply::success))
    }

    fn or_gap<T: Default>(&mut self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.has_gap = true;
            if error.reason != REFUSED {
                self.interruption.get_or_insert(error);
            }
            T::default()
        })
    }
}

fn listed(property: &Value) -> Vec<Value> {
    property.as_array().cloned().unwrap_or_default()
}
