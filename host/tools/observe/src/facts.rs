//! The facts that are shown at the top for each kind. Only the fields named here are shown, as a spec can have secrets.

use serde::Serialize;
use serde_json::Value;

pub const BMC_ADDRESS: &str = "BMC address";

/// A fact's name, and the JSON pointers at which to look for it.
type Field = (&'static str, &'static [&'static str]);

const SERVER: &[Field] = &[
    ("Vendor", &["/status/manufacturer"]),
    ("Model", &["/status/model"]),
    ("Serial number", &["/status/serialNumber"]),
    ("BIOS version", &["/status/biosVersion"]),
    ("Memory", &["/status/totalSystemMemory"]),
    (BMC_ADDRESS, &["/spec/bmc/address"]),
];
const BMC: &[Field] = &[
    (BMC_ADDRESS, &["/status/ip", "/spec/access/ip", "/spec/hostname"]),
    ("Model", &["/status/model"]),
    ("Firmware version", &["/status/firmwareVersion"]),
];
const CLAIM: &[Field] = &[("Image", &["/spec/image"]), ("Wanted power", &["/spec/power"])];
const UPDATE: &[Field] = &[("Wanted version", &["/spec/version"])];
const PLUGIN: &[Field] =
    &[("Version", &["/status/version"]), ("Source", &["/status/source"]), ("Digest", &["/status/digest"])];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fact {
    pub name: &'static str,
    pub value: String,
}

pub fn of(kind: &str, object: &Value) -> Vec<Fact> {
    let fields = match kind {
        "Server" => SERVER,
        "BMC" => BMC,
        "ServerClaim" => CLAIM,
        "BIOSVersion" | "BMCVersion" | "ComponentVersion" => UPDATE,
        "Plugin" => PLUGIN,
        _ => &[],
    };
    let text = |pointer: &&str| object.pointer(pointer)?.as_str().filter(|text| !text.is_empty());
    fields.iter().filter_map(|(name, at)| Some(Fact { name, value: at.iter().find_map(text)?.into() })).collect()
}
