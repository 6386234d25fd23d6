//! The hardware that a Server's status lists.

use std::borrow::Cow;

use davit_sdk::is_default;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// A processor or its socket.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Processor {
    /// The BMC's name for the processor.
    pub id: String,
    /// CPU, GPU, FPGA and so on.
    pub r#type: Option<String>,
    /// The architecture, such as x86 or ARM.
    pub architecture: Option<String>,
    /// The instruction set, such as x86-64.
    pub instruction_set: Option<String>,
    /// The processor's manufacturer.
    pub manufacturer: Option<String>,
    /// The processor's model.
    pub model: Option<String>,
    /// The highest clock rate.
    #[serde(rename = "maxSpeedMHz")]
    pub max_speed_mhz: Option<i32>,
    /// The number of cores.
    pub total_cores: Option<i32>,
    /// The number of hardware threads.
    pub total_threads: Option<i32>,
}

/// A storage controller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// The BMC's name for the controller.
    pub name: Option<String>,
    /// The operator does not fill in this field.
    pub state: Option<String>,
    /// The controller's drives, empty bays included.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drives: Vec<Drive>,
    /// The controller's logical volumes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub volumes: Vec<Volume>,
}

/// A drive or its bay.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Drive {
    /// The BMC's name for the drive.
    pub name: Option<String>,
    /// HDD, SSD and so on.
    pub media_type: Option<String>,
    /// The drive's form factor.
    pub r#type: Option<String>,
    /// The drive's size in bytes.
    pub capacity: Option<Quantity>,
    /// The drive's manufacturer.
    pub vendor: Option<String>,
    /// The drive's model.
    pub model: Option<String>,
    /// Enabled, Absent and so on.
    pub state: Option<String>,
}

/// A logical volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    /// The BMC's name for the volume.
    pub name: Option<String>,
    /// The volume's size in bytes.
    pub capacity: Option<Quantity>,
    /// Enabled, Absent and so on.
    pub state: Option<String>,
    /// The volume's RAID level.
    pub raid_type: Option<String>,
    /// The operator does not fill in this field.
    pub volume_usage: Option<String>,
}

/// A network interface.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkInterface {
    /// The interface's name in the discovery system.
    pub name: String,
    /// The first of ips, if there is one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ip: String,
    /// The interface's IP addresses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ips: Vec<String>,
    /// The interface's MAC address.
    pub mac_address: String,
    /// Whether the link is up or down.
    pub carrier_status: Option<String>,
    /// The devices that announce themselves on this link by LLDP.
    #[serde(default, skip_serializing_if = "is_default")]
    pub neighbors: Vec<Neighbor>,
}

/// A device at the other end of a link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Neighbor {
    /// The device's chassis ID, which is usually a MAC address.
    pub mac_address: Option<String>,
    /// The device's name for its port.
    #[serde(rename = "portID")]
    pub port_id: Option<String>,
    /// The device's description of its port.
    pub port_description: Option<String>,
    /// The device's name.
    pub system_name: Option<String>,
    /// The device's description of itself.
    pub system_description: Option<String>,
}

/// A Kubernetes quantity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Quantity {
    Text(String),
    Number(i64),
}

impl Quantity {
    /// Formats a size as Kubernetes formats a binary quantity: with the largest suffix that keeps the number whole.
    pub fn bytes(bytes: u64) -> Self {
        if bytes == 1000 {
            // Below 1 KiB, Kubernetes switches to decimal suffixes.
            return Self::Text("1k".into());
        }
        let power = if bytes == 0 { 0 } else { bytes.trailing_zeros() / 10 };
        Self::Text(format!("{}{}", bytes >> (10 * power), BINARY_SUFFIXES[power as usize]))
    }

    /// Reads a whole number with a binary suffix or none, which is how sizes are written in a Server's status.
    pub fn to_bytes(&self) -> Option<u64> {
        match self {
            Self::Number(bytes) => u64::try_from(*bytes).ok(),
            Self::Text(text) => BINARY_SUFFIXES.iter().zip(0..).find_map(|(suffix, power)| {
                text.strip_suffix(suffix)?.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
            }),
        }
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
            assert_eq!(Quantity::bytes(bytes).to_bytes(), Some(bytes));
        }
    }
}
