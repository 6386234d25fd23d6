use std::time::Duration;

use davit_sdk::{
    ObjectRef, Result,
    redfish::{self, Method, Reply},
};
use metal_api::{Led, PowerState, ProtocolName, Server};
use serde_json::{Value, json};

use crate::{access::Access, collection, problem, same_resource, text, uuid};

/// What a Server's reconciler wants to be woken for.
const WATCHED: [&str; 11] = [
    "/PowerState",
    "/UUID",
    "/Manufacturer",
    "/Model",
    "/SKU",
    "/SerialNumber",
    "/BiosVersion",
    "/IndicatorLED",
    "/LocationIndicatorActive",
    "/MemorySummary/TotalSystemMemoryGiB",
    "/Boot/BootOrder",
];

/// One reading of a Redfish ComputerSystem.
#[derive(Clone, Debug)]
pub struct System(pub(crate) Value);

impl System {
    pub fn uri(&self) -> &str {
        redfish::path_of(redfish::link(&self.0).unwrap_or_default())
    }

    /// In lower case. All zeros or all ones is how firmware says that it has none.
    pub fn uuid(&self) -> Option<String> {
        let is_blank = |uuid: &String| ['0', 'f'].iter().any(|filler| uuid.chars().all(|c| c == *filler || c == '-'));
        text(&self.0["UUID"]).map(|uuid| uuid.trim().to_lowercase()).filter(|uuid| !is_blank(uuid))
    }

    pub fn power(&self) -> PowerState {
        self.0["PowerState"].as_str().unwrap_or_default().into()
    }

    pub fn is_made_by(&self, vendor: &str) -> bool {
        self.0["Manufacturer"].as_str().is_some_and(|name| name.to_lowercase().starts_with(&vendor.to_lowercase()))
    }

    /// False of GPU trays and the like.
    pub fn can_boot(&self) -> bool {
        self.0["Boot"].get("BootSourceOverrideTarget").is_some()
    }

    pub fn led(&self) -> Led {
        match (self.0["IndicatorLED"].as_str(), self.0["LocationIndicatorActive"].as_bool()) {
            (Some(state), _) => state.into(),
            (None, Some(true)) => Led::Lit,
            (None, Some(false)) => Led::Off,
            (None, None) => Led::Unset,
        }
    }

    /// A BMC that knows only on and off shows `Blinking` as well as it can.
    pub fn shows_led(&self, wanted: &Led) -> bool {
        self.led() == *wanted || (self.has_only_led_switch() && *wanted == Led::Blinking && self.led() == Led::Lit)
    }

    fn has_only_led_switch(&self) -> bool {
        self.0["IndicatorLED"].is_null() && self.0["LocationIndicatorActive"].is_boolean()
    }
}

/// An address can pass to another BMC, whose machine this Server has no business switching.
pub fn check_identity(server: &Server, system: &System) -> Result<()> {
    let expected = server.spec.system_uuid();
    match system.uuid() {
        Some(found) if !expected.is_empty() && !uuid::is_derived(expected) && !uuid::same(&found, expected) => {
            let advice = "if the board was replaced, put that in spec.systemUUID";
            Err(problem("WrongMachine", format!("the BMC reports the UUID {found}, not {expected}; {advice}")))
        }
        _ => Ok(()),
    }
}

/// A BMC's systems in the order of its collection. `Err` holds the link of an unreadable one.
pub fn systems(bmc: &redfish::Bmc, max_age: Duration) -> Result<Vec<Result<System, String>>> {
    let link = collection(bmc, "Systems")?;
    let found = bmc.members(&link, max_age)?;
    let mut systems: Vec<_> = found.members.into_iter().map(|system| Ok(System(system))).collect();
    if !found.failed.is_empty() {
        // Servers are named by position, so a gap must stay a gap.
        let listed = bmc.get(&link, max_age)?.success()?;
        for failed in found.failed {
            let position = crate::links(&listed["Members"]).position(|member| same_resource(member, &failed));
            systems.insert(position.unwrap_or(usize::MAX).min(systems.len()), Err(failed));
        }
    }
    Ok(systems)
}

/// The system behind one Server.
pub struct Machine {
    pub(crate) bmc: redfish::Bmc,
    pub(crate) protocol: ProtocolName,
    pub(crate) uri: String,
    server: ObjectRef,
}

impl Machine {
    pub fn open(access: &Access, uri: &str, server: ObjectRef) -> Result<Self> {
        Ok(Self { bmc: access.open()?, protocol: access.protocol.clone(), uri: uri.into(), server })
    }

    pub fn read(&self, max_age: Duration) -> Result<System> {
        Ok(System(self.bmc.get(&self.uri, max_age)?.success()?))
    }

    /// Has the host poll for changes. Returns whether there has already been one since `seen`.
    pub fn keep_watching(&self, seen: &System, interval: Duration) -> Result<bool> {
        let latest = self.bmc.watch(&self.uri, Duration::MAX, interval, &WATCHED)?.success()?;
        Ok(WATCHED.iter().any(|field| latest.pointer(field) != seen.0.pointer(field)))
    }

    pub fn set_led(&self, system: &System, wanted: &Led) -> Result<()> {
        let body = if system.has_only_led_switch() {
            json!({"LocationIndicatorActive": *wanted != Led::Off})
        } else {
            json!({"IndicatorLED": wanted})
        };
        self.send(Method::Patch, &self.uri, &body)?.success().map(drop)
    }

    pub(crate) fn send(&self, method: Method, link: &str, body: &Value) -> Result<Reply> {
        self.bmc.send(method, link, body, &self.server)
    }
}
