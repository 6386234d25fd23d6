//! The hardware that a Server's status lists.

use std::borrow::Cow;

use davit_sdk::is_default;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A processor or its socket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Processor {
    /// The BMC's name for it.
    pub id: String,
    /// CPU, GPU, FPGA and so on.
    pub r#type: Option<String>,
    /// Its architecture, such as x86 or ARM.
    pub architecture: Option<String>,
    /// Its instruction set, such as x86-64.
    pub instruction_set: Option<String>,
    /// Who made it.
    pub manufacturer: Option<String>,
    /// Its model.
    pub model: Option<String>,
    /// Its highest clock rate.
    #[serde(rename = "maxSpeedMHz")]
    pub max_speed_mhz: Option<i32>,
    /// How many cores it has.
    pub total_cores: Option<i32>,
    /// How many hardware threads it has.
    pub total_threads: Option<i32>,
}

/// A storage controller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// The BMC's name for it.
    pub name: Option<String>,
    /// Not reported.
    pub state: Option<String>,
    /// Its drives, empty bays included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drives: Vec<Drive>,
    /// Its logical volumes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub volumes: Vec<Volume>,
}

/// A drive or its bay.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Drive {
    /// The BMC's name for it.
    pub name: Option<String>,
    /// HDD, SSD and so on.
    pub media_type: Option<String>,
    /// Its form factor.
    pub r#type: Option<String>,
    /// Its size in bytes.
    pub capacity: Option<Quantity>,
    /// Who made it.
    pub vendor: Option<String>,
    /// Its model.
    pub model: Option<String>,
    /// Enabled, Absent and so on.
    pub state: Option<String>,
}

/// A logical volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    /// The BMC's name for it.
    pub name: Option<String>,
    /// Its size in bytes.
    pub capacity: Option<Quantity>,
    /// Enabled, Absent and so on.
    pub state: Option<String>,
    /// Its RAID level.
    pub raid_type: Option<String>,
    /// Not reported.
    pub volume_usage: Option<String>,
}

/// One address of a network interface.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkInterface {
    /// The interface's name in the discovery system.
    pub name: String,
    /// The IP address.
    pub ip: String,
    /// The interface's MAC address.
    pub mac_address: String,
}

/// A Kubernetes quantity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Quantity {
    Text(String),
    Number(i64),
}

impl Quantity {
    /// Spelled as Kubernetes spells a binary quantity: with the largest suffix that keeps it whole.
    pub fn bytes(bytes: u64) -> Self {
        if bytes == 1000 {
            // Below 1 KiB, Kubernetes switches to decimal suffixes.
            return Self::Text("1k".into());
        }
        let power = if bytes == 0 { 0 } else { bytes.trailing_zeros() / 10 };
        let suffix = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power as usize];
        Self::Text(format!("{}{suffix}", bytes >> (10 * power)))
    }
}

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let number = r"(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))";
        json_schema!({
            "anyOf": [{"type": "integer"}, {"type": "string"}],
            "pattern": format!("^{number}(([KMGTPE]i)|[numkMGTPE]|([eE]{number}))?$"),
            "x-kubernetes-int-or-string": true,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    #[test]
    fn quantities_take_the_largest_whole_suffix() {
        for (bytes, text) in
            [(0, "0"), (1025, "1025"), (96 << 30, "96Gi"), (1 << 40, "1Ti"), (8_000_000_000_000, "7812500000Ki")]
        {
            assert_eq!(Quantity::bytes(bytes), Quantity::Text(text.into()));
        }
    }
}
