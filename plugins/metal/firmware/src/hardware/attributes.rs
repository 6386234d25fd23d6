//! Reads and writes a Redfish resource with `Attributes`: a BIOS, or one group of an iDRAC's settings.

use std::time::Duration;

use davit_sdk::{
    Result,
    redfish::{self, Bmc, Method},
};
use metal_machine::text;
use serde_json::{Map, Value, json};

use super::items;
use crate::Request;

/// The paths to try below a BIOS resource that does not link to its settings object.
const SETTINGS_SUFFIXES: [&str; 3] = ["SD", "Settings", "Pending"];

#[derive(Debug, Default)]
pub struct Attributes {
    uri: String,
    settings_uri: Option<String>,
    apply_times: Vec<String>,
    /// The name of the attribute registry. The BMC may list the registry under another name.
    pub registry: Option<String>,
    pub current: Map<String, Value>,
    /// Values that wait for a reset. None of them equals the current one.
    pub pending: Map<String, Value>,
}

impl Attributes {
    pub fn of_bios(bmc: &Bmc, uri: &str, max_age: Duration) -> Result<Self> {
        let mut bios = Self::read(bmc, uri, max_age)?;
        for suffix in SETTINGS_SUFFIXES {
            if bios.settings_uri.is_some() {
                break;
            }
            let guess = format!("{}/{suffix}", uri.trim_end_matches('/'));
            match bmc.get(&guess, max_age)? {
                reply if matches!(reply.status, 400 | 404 | 405) => {}
                reply => bios.take_settings(guess, &reply.success()?),
            }
        }
        Ok(bios)
    }

    pub fn read(bmc: &Bmc, uri: &str, max_age: Duration) -> Result<Self> {
        let body = bmc.get(uri, max_age)?.success()?;
        let settings = &body["@Redfish.Settings"];
        let mut attributes = Self {
            uri: uri.into(),
            apply_times: items(&settings["SupportedApplyTimes"]).filter_map(text).collect(),
            registry: text(&body["AttributeRegistry"]),
            current: body["Attributes"].as_object().cloned().unwrap_or_default(),
            ..Self::default()
        };
        if let Some(link) = redfish::link(&settings["SettingsObject"]) {
            attributes.take_settings(link.into(), &bmc.get(link, max_age)?.success()?);
        }
        Ok(attributes)
    }

    /// Reads the pending values. Unchanged values are dropped, because some vendors repeat every attribute there.
    fn take_settings(&mut self, uri: String, settings: &Value) {
        let shown = settings["Attributes"].as_object().into_iter().flatten();
        let pending = shown.filter(|(name, value)| !value.is_null() && self.current.get(*name) != Some(value));
        self.pending = pending.map(|(name, value)| (name.clone(), value.clone())).collect();
        self.settings_uri = Some(uri);
    }

    /// Whether the BMC has a settings object. Without one, a value that waits for a reset cannot be seen.
    pub fn shows_pending(&self) -> bool {
        self.settings_uri.is_some()
    }

    /// Builds one request for all values, because an iDRAC refuses a second request while the first one's job is
    /// queued.
    pub fn write(&self, values: Map<String, Value>, apply_time: &str) -> Request {
        let mut body = json!({"Attributes": values});
        if self.apply_times.iter().any(|supported| supported == apply_time) {
            body["@Redfish.SettingsApplyTime"] = json!({"ApplyTime": apply_time});
        }
        Request::new(Method::Patch, self.settings_uri.as_ref().unwrap_or(&self.uri), body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f16_a_mirror_of_another_size_is_pending_only_where_it_differs() {
        let current = json!({"a": 1, "b": "x", "c": true, "password": ""}).as_object().cloned().unwrap();
        let mut bios = Attributes { current, ..Attributes::default() };
        bios.take_settings("/settings".into(), &json!({"Attributes": {"a": 1, "b": "y", "password": null}}));
        assert_eq!(Value::Object(bios.pending), json!({"b": "y"}));
    }
}
