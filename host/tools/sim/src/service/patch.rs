//! Handles a PATCH of a system or of its settings object. A request is applied whole or not at all.

use serde_json::{Map, Value};

use super::Service;
use super::boot_patch::BootPatch;
use super::fault::{Fault, Message};
use super::wire::{Reply, Request};
use crate::{Quirk, machine::PowerCommand, tree::strings};

#[derive(Default)]
struct SystemPatch {
    asset_tag: Option<String>,
    boot: Option<BootPatch>,
    indicator: Option<String>,
    power: Option<PowerCommand>,
}

impl Service {
    /// Checks the precondition, and returns the resource as it is and the properties to change.
    pub(super) fn begin_patch(&self, request: &Request) -> Result<(Value, Map<String, Value>), Fault> {
        let (shown, tag) = self.resource(request.path())?;
        tag.check_precondition(request, &self.config)?;
        let mut changes = request.object()?.clone();
        let refusal = if changes.is_empty() { "EmptyJSON" } else { "NoOperation" };
        changes.retain(|name, _| !name.contains('@'));
        if changes.is_empty() {
            return Err(Message::base(refusal, "The body names no property.").status(400));
        }
        Ok((shown, changes))
    }

    pub(super) fn patch_system(&mut self, system: usize, request: &Request) -> Result<Reply, Fault> {
        let (shown, changes) = self.begin_patch(request)?;
        let mut patch = SystemPatch::default();
        for (name, value) in &changes {
            match name.as_str() {
                _ if shown.get(name).is_none() => return Err(Fault::property_unknown(name)),
                "Boot" if self.has(Quirk::Q25a) => {
                    let uri = self.settings_uri(&self.machines[system].system).unwrap_or_default();
                    let id = "Ami.1.0.OperationSupportedInFutureStateURI";
                    return Err(Message::new(id, format!("Change Boot at {uri}.")).arg(uri).status(400));
                }
                "Boot" => patch.boot = Some(self.check_boot(system, &shown[name], value)?),
                "AssetTag" => {
                    let tag = value.as_str().ok_or_else(|| Fault::wrong_type(name, value, "a string"))?;
                    patch.asset_tag = Some(tag.into());
                }
                "IndicatorLED" => {
                    patch.indicator = Some(allowed_value(&shown, name, value, &["Off", "Lit", "Blinking"])?);
                }
                "LocationIndicatorActive" => {
                    let lit = value.as_bool().ok_or_else(|| Fault::wrong_type(name, value, "a boolean"))?;
                    patch.indicator = Some(if lit { "Lit" } else { "Off" }.to_owned());
                }
                // Writing `PowerState` is not standard Redfish, but the `RedfishLocal` protocol does it.
                "PowerState" => {
                    let on = allowed_value(&shown, name, value, &["On", "Off"])? == "On";
                    patch.power = Some(if on { PowerCommand::On } else { PowerCommand::Shutdown });
                }
                _ => return Err(Fault::property_not_writable(name)),
            }
        }
        Ok(self.apply(system, patch))
    }

    /// Handles a PATCH of a system's settings object. The change is applied to the system directly, because boot
    /// settings matter only at the next boot anyway.
    pub(super) fn patch_settings(&mut self, system: usize, request: &Request) -> Result<Reply, Fault> {
        let (shown, changes) = self.begin_patch(request)?;
        if let Some(name) = changes.keys().find(|name| *name != "Boot") {
            return Err(unwritable_property(&shown, name));
        }
        let boot = Some(self.check_boot(system, &shown["Boot"], &changes["Boot"])?);
        Ok(self.apply(system, SystemPatch { boot, ..SystemPatch::default() }))
    }

    fn apply(&mut self, system: usize, patch: SystemPatch) -> Reply {
        let machine = &mut self.machines[system];
        let warnings = patch.boot.and_then(|boot| boot.apply(machine, &self.config));
        machine.asset_tag = patch.asset_tag.or(machine.asset_tag.take());
        if patch.indicator.is_some() {
            machine.indicator = patch.indicator;
        }
        if let Some(command) = patch.power {
            machine.command(command, self.now, &self.config);
        }
        warnings.map_or_else(|| Reply::done(&self.config), |it| it.into_reply(&self.config))
    }
}

/// The error for a property that cannot be written: read-only if the resource has it, and unknown otherwise.
pub(super) fn unwritable_property(shown: &Value, name: &str) -> Fault {
    match shown.get(name) {
        Some(_) => Fault::property_not_writable(name),
        None => Fault::property_unknown(name),
    }
}

/// Checks a value against those that the resource advertises, or else the standard's.
pub(super) fn allowed_value(shown: &Value, name: &str, value: &Value, standard: &[&str]) -> Result<String, Fault> {
    let text = value.as_str().ok_or_else(|| Fault::wrong_type(name, value, "a string"))?.to_owned();
    let allowed = strings(&shown[format!("{name}@Redfish.AllowableValues")])
        .unwrap_or_else(|| standard.iter().map(|it| (*it).to_owned()).collect());
    if allowed.contains(&text) { Ok(text) } else { Err(Fault::not_in_list(name, &text, &allowed)) }
}
