//! Builds the body of `POST /register`.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{hardware::Hardware, interfaces::Interface, lldp::LldpInterface};

/// Davit's registry refuses a larger body.
const MAX_BODY_BYTES: usize = 1 << 20;
const REQUIRED_PARTS: [&str; 2] = ["timestamp", "networkInterfaces"];

pub struct Registration {
    pub uuid: String,
    pub interfaces: Vec<Interface>,
    pub lldp: Vec<LldpInterface>,
    pub hardware: Hardware,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Full,
    /// For old registries: only the interfaces that have an `ipAddress`, and no hardware.
    Short,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    timestamp: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    network_interfaces: Vec<&'a Interface>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    lldp: &'a [LldpInterface],
    #[serde(flatten)]
    hardware: Option<&'a Hardware>,
}

impl Registration {
    /// Returns the body to post at this time. While the body is too large, its largest optional part is left out.
    pub fn body(&self, form: Form, now: Timestamp) -> Result<Value> {
        let is_full = form == Form::Full;
        let data = Data {
            timestamp: format!("{now:.0}"),
            network_interfaces: self.interfaces.iter().filter(|it| is_full || it.ip_address.is_some()).collect(),
            lldp: &self.lldp,
            hardware: is_full.then_some(&self.hardware),
        };
        let mut body = json!({"systemUUID": self.uuid, "data": data});
        while size(&body) >= MAX_BODY_BYTES {
            let parts = body["data"].as_object_mut().expect("the data is a struct");
            let optional = parts.iter().filter(|(name, _)| !REQUIRED_PARTS.contains(&name.as_str()));
            let largest = optional.max_by_key(|(_, part)| size(part)).map(|(name, _)| name.clone());
            let largest = largest.context("the network interfaces alone exceed the 1 MiB of a registration")?;
            tracing::warn!("leaving out {largest}: the registration exceeds 1 MiB");
            parts.remove(&largest);
        }
        Ok(body)
    }
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interfaces::Carrier;

    fn registration(interfaces: usize, lldp_name: String) -> Registration {
        let interface = Interface {
            name: "eth0".into(),
            mac_address: "02:00:00:00:00:07".into(),
            ip_addresses: Vec::new(),
            ip_address: None,
            carrier_status: Carrier::Down,
        };
        Registration {
            uuid: "u".into(),
            interfaces: vec![interface; interfaces],
            lldp: vec![LldpInterface { name: lldp_name, neighbors: Vec::new() }],
            hardware: Hardware { system_info: Some(Default::default()), ..Hardware::default() },
        }
    }

    fn parts(registration: &Registration, form: Form) -> Vec<String> {
        let body = registration.body(form, Timestamp::UNIX_EPOCH).unwrap();
        let mut names: Vec<_> = body["data"].as_object().unwrap().keys().cloned().collect();
        names.sort();
        names
    }

    #[test]
    fn the_timestamp_is_the_time_of_the_post_in_whole_seconds() {
        let body = registration(1, "eth0".into()).body(Form::Full, "2026-01-02T03:04:05.678Z".parse().unwrap());
        assert_eq!(body.unwrap()["data"]["timestamp"], "2026-01-02T03:04:05Z");
    }

    #[test]
    fn the_short_form_has_no_hardware_and_no_interface_without_an_address() {
        let registration = registration(1, "eth0".into());
        assert_eq!(parts(&registration, Form::Full), ["lldp", "networkInterfaces", "systemInfo", "timestamp"]);
        assert_eq!(parts(&registration, Form::Short), ["lldp", "timestamp"]);
    }

    #[test]
    fn a_body_that_is_too_large_loses_only_its_largest_optional_part() {
        let registration = registration(8000, "x".repeat(500_000));
        assert_eq!(parts(&registration, Form::Full), ["networkInterfaces", "systemInfo", "timestamp"]);
    }

    #[test]
    fn too_many_interfaces_are_an_error() {
        let error = registration(20_000, "eth0".into()).body(Form::Full, Timestamp::UNIX_EPOCH).unwrap_err();
        assert_eq!(error.to_string(), "the network interfaces alone exceed the 1 MiB of a registration");
    }
}
