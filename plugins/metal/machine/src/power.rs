//! Sends power commands and resets to a machine.

use davit_sdk::{
    ErrorKind, Result,
    redfish::{self, FRESH, Method},
};
use metal_api::{PowerState, ProtocolName};
use serde_json::{Value, json};

use crate::{LONG_LIVED, Machine, System, persistent_error};

/// The reset types that are assumed for a BMC that does not list its own.
const STANDARD_RESET_TYPES: [&str; 14] = [
    "On",
    "ForceOn",
    "ForceOff",
    "GracefulShutdown",
    "GracefulRestart",
    "ForceRestart",
    "PowerCycle",
    "FullPowerCycle",
    "PushPowerButton",
    "Nmi",
    "Suspend",
    "Pause",
    "Resume",
    "Sleep",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PowerCommand {
    On,
    Shutdown,
    ForceOff,
}

impl PowerCommand {
    pub fn goal(self) -> PowerState {
        if self == Self::On { PowerState::On } else { PowerState::Off }
    }

    /// The reset types for this command, in order of preference. A shutdown never falls back to a forced power-off.
    fn reset_types(self) -> &'static [&'static str] {
        match self {
            Self::On => &["On", "ForceOn"],
            Self::Shutdown => &["GracefulShutdown", "Off"],
            Self::ForceOff => &["ForceOff"],
        }
    }
}

impl Machine {
    /// Sends the command. Success means that the BMC accepted it, not that the power has changed.
    pub fn power(&self, system: &System, command: PowerCommand) -> Result<()> {
        let mut sent = self.reset(system, command.reset_types());
        // A static mockup takes or refuses the action without acting on it, and changes only by PATCH.
        if self.protocol == ProtocolName::RedfishLocal
            && command != PowerCommand::ForceOff
            && sent.as_ref().err().is_none_or(|error| matches!(error.kind, ErrorKind::Invalid | ErrorKind::NotFound))
            && self.read(FRESH)?.power == system.power
        {
            sent = self.send(Method::Patch, &self.uri, &json!({"PowerState": command.goal()}))?.success().map(drop);
        }
        match sent {
            // Some BMCs refuse a command for the state that the machine is already in.
            Err(refusal) if refusal.kind == ErrorKind::Invalid && self.read(FRESH)?.power == Some(command.goal()) => {
                Ok(())
            }
            other => other,
        }
    }

    /// Sends the first of these reset types that the BMC offers.
    pub fn reset(&self, system: &System, acceptable: &[&str]) -> Result<()> {
        let action = &system.document["Actions"]["#ComputerSystem.Reset"];
        let unsupported = |message| persistent_error("UnsupportedReset", message);
        let target = action["target"].as_str().ok_or_else(|| unsupported("the system has no reset action".into()))?;
        let mut offered = allowable_values(&self.bmc, action, "ResetType")?;
        if offered.is_empty() {
            offered = STANDARD_RESET_TYPES.map(str::to_owned).into();
        }
        let chosen = acceptable.iter().find(|wanted| offered.iter().any(|offer| offer == *wanted));
        let chosen = chosen.ok_or_else(|| {
            unsupported(format!("the reset type {:?} is not one of {}", acceptable[0], offered.join(", ")))
        })?;
        self.send(Method::Post, target, &json!({"ResetType": chosen}))?.success().map(drop)
    }
}

/// The values that an action allows for a parameter. Empty if the BMC does not list them.
pub fn allowable_values(bmc: &redfish::Bmc, action: &Value, parameter: &str) -> Result<Vec<String>> {
    let strings =
        |list: &Value| -> Vec<String> { list.as_array().into_iter().flatten().filter_map(crate::text).collect() };
    let inline = strings(&action[format!("{parameter}@Redfish.AllowableValues")]);
    let (true, Some(link)) = (inline.is_empty(), action["@Redfish.ActionInfo"].as_str()) else { return Ok(inline) };
    let info = bmc.get(link, LONG_LIVED)?.body;
    let described = info["Parameters"].as_array().into_iter().flatten().find(|listed| listed["Name"] == parameter);
    Ok(described.map(|described| strings(&described["AllowableValues"])).unwrap_or_default())
}
