//! The kinds that describe how to reach a machine: Endpoint, BMC and BMCSecret.

use std::collections::BTreeMap;

use davit_sdk::{Conditions, Kind, LocalRef, Metadata, Resource, Timestamp, is_default, open_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{API_VERSION, kind};

kind!(Endpoint = "Endpoint", EndpointSpec, EndpointStatus);
kind!(Bmc = "BMC", BmcSpec, BmcStatus);

/// The device's addresses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointSpec {
    /// The MAC address, whose prefix tells what kind of device this is.
    pub mac_address: Option<String>,
    /// The IP address.
    pub ip: Option<String>,
}

/// The result of onboarding the device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndpointStatus {
    /// Ready tells whether a BMC was created for the Endpoint, or why not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
}

/// How to reach the BMC. Give either access or endpointRef.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.access) != has(self.endpointRef)",
    "message": "give exactly one of access and endpointRef",
}]))]
pub struct BmcSpec {
    /// The BMC's own addresses. Edit them when the BMC moves.
    pub access: Option<EndpointSpec>,
    /// The Endpoint that has the BMC's addresses.
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "endpointRef cannot be changed"}]))]
    pub endpoint_ref: Option<LocalRef>,
    /// The BMCSecret that holds the login.
    pub bmc_secret_ref: LocalRef,
    /// How to talk to the BMC.
    pub protocol: Protocol,
    /// How to reach the serial console.
    pub console_protocol: Option<ConsoleProtocol>,
    /// The UUID of the manager to use, where the BMC lists several.
    #[serde(rename = "bmcUUID")]
    pub bmc_uuid: Option<String>,
    /// The BMCSettings that apply. The operator sets this.
    pub bmc_settings_ref: Option<LocalRef>,
    /// A name for the DNS record template to use. Connections still go to the IP address.
    pub hostname: Option<String>,
}

impl BmcSpec {
    pub fn bmc_uuid(&self) -> Option<&str> {
        self.bmc_uuid.as_deref().filter(|uuid| !uuid.is_empty())
    }
}

/// A protocol and its port.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    /// Redfish, or RedfishKube, which is the same. RedfishLocal and RedfishWithRegistryPatch are for mockups, and set
    /// the power by PATCH if the reset action does nothing.
    pub name: ProtocolName,
    /// The TCP port.
    pub port: i32,
    /// http or https. If left out, the operator's --insecure flag decides.
    pub scheme: Option<String>,
}

open_enum!(ProtocolName { Redfish, RedfishLocal, RedfishKube });

/// A console protocol and its port.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConsoleProtocol {
    /// The protocol.
    #[schemars(extend("enum" = ConsoleProtocol::NAMES))]
    pub name: String,
    /// The port.
    pub port: i32,
}

impl ConsoleProtocol {
    pub const NAMES: [&str; 3] = ["IPMI", "SSH", "SSHLenovo"];
}

/// The BMC's own details, as last read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BmcStatus {
    /// The IP address in use.
    pub ip: Option<String>,
    /// The MAC address that belongs to the IP address in use.
    #[schemars(pattern(r"^([0-9A-Fa-f]{2}[:-]){5}([0-9A-Fa-f]{2})$"))]
    pub mac_address: Option<String>,
    /// The BMC's manufacturer.
    pub manufacturer: Option<String>,
    /// The BMC's model.
    pub model: Option<String>,
    /// The BMC's part number.
    pub sku: Option<String>,
    /// The BMC's serial number.
    pub serial_number: Option<String>,
    /// The BMC's firmware version.
    pub firmware_version: Option<String>,
    /// The power state of the BMC itself, or Unknown.
    pub power_state: Option<String>,
    /// The BMC's Redfish state, normally Enabled. It is Pending before the first reading and during a reset.
    #[schemars(extend("x-default" = "Pending"))]
    pub state: Option<String>,
    /// When the BMC last restarted.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_reset_time: Option<Timestamp>,
    /// The path of the BMC's subscription for events.
    pub events_subscription_link: Option<String>,
    /// The path of the BMC's subscription for metric reports.
    pub metrics_report_subscription_link: Option<String>,
    /// Ready tells whether the operator can work with the BMC, or why not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conditions: Conditions,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BmcSecret {
    #[schemars(skip)]
    pub metadata: Metadata,
    /// The keys username and password, in base64.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("additionalProperties" = {"type": "string", "format": "byte"}))]
    pub data: BTreeMap<String, String>,
    /// The same keys as plain text. A key in data takes precedence.
    #[serde(default, skip_serializing_if = "is_default")]
    pub string_data: BTreeMap<String, String>,
    /// If true, the admission webhook refuses changes to the contents.
    pub immutable: Option<bool>,
    /// A hint for other programs. The operator does not read it.
    pub r#type: Option<String>,
}

impl Resource for BmcSecret {
    const KIND: Kind = Kind::new(API_VERSION, "BMCSecret");

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }
}

/// Normalises a MAC address to lower-case digits without separators.
pub fn mac_digits(mac: &str) -> String {
    mac.trim().chars().filter(|c| !matches!(c, ':' | '-' | '.')).map(|c| c.to_ascii_lowercase()).collect()
}
