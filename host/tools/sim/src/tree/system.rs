//! Reads a system's initial state from a tree.

use std::sync::Arc;

use serde_json::Value;

use super::{AttributeRegistry, AttributeSet, Documents, link, normalize, strings};
use crate::{
    BootOverride, PowerState, boot,
    identity::{is_mac, mac_from},
};

/// The reset types that are assumed where a tree offers the action and lists no types.
const COMMON_RESET_TYPES: [&str; 5] = ["On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart"];

pub(crate) struct System {
    pub uri: String,
    pub uuid: Option<String>,
    pub power: PowerState,
    pub reset: Option<ResetAction>,
    pub boot_override: BootOverride,
    pub boot_order: Arc<[String]>,
    /// The entries of the boot order that boot from the network.
    pub network_entries: Vec<String>,
    /// The host's MAC addresses. There is at least one, because a host has a NIC even when its BMC shows none.
    pub macs: Vec<String>,
    pub settings_uri: Option<String>,
    pub bios_uri: Option<String>,
    pub bios: Option<Arc<AttributeSet>>,
}

impl System {
    pub(super) fn read(
        uri: &str,
        body: &Value,
        registry: Option<&Arc<AttributeRegistry>>,
        documents: &Documents,
    ) -> Self {
        let boot_order = strings(&body["Boot"][boot::ORDER]).unwrap_or_default();
        let options: Vec<_> = documents.members(&body["Boot"]["BootOptions"]).collect();
        let mut macs: Vec<_> = documents
            .members(&body["EthernetInterfaces"])
            .filter_map(|nic| nic["MACAddress"].as_str().filter(|mac| is_mac(mac)))
            .map(str::to_owned)
            .collect();
        if macs.is_empty() {
            macs.push(mac_from(uri));
        }
        let power = body["PowerState"].as_str().and_then(PowerState::parse);
        Self {
            uri: uri.to_owned(),
            uuid: body["UUID"].as_str().filter(|uuid| !uuid.is_empty()).map(str::to_owned),
            power: power.unwrap_or(PowerState::Off),
            reset: ResetAction::read(&body["Actions"]["#ComputerSystem.Reset"], documents),
            boot_override: BootOverride::read(&body["Boot"]),
            network_entries: (boot_order.iter()).filter(|entry| boots_from_network(entry, &options)).cloned().collect(),
            boot_order: boot_order.into(),
            macs,
            settings_uri: link(&body["@Redfish.Settings"]["SettingsObject"]).map(str::to_owned),
            bios_uri: link(&body["Bios"]).map(str::to_owned),
            bios: AttributeSet::read(&body["Bios"], registry, documents)
                .map(|set| Arc::new(set.with_settings_object())),
        }
    }
}

/// Whether a boot order entry boots from the network. Redfish has no flag for that, so this goes by the names of the
/// entry and of its boot option.
fn boots_from_network(entry: &str, options: &[&Value]) -> bool {
    let option = options.iter().find(|option| option["BootOptionReference"] == entry);
    let labels = ["Alias", "DisplayName"].into_iter().filter_map(|name| option?[name].as_str());
    labels
        .chain([entry])
        .map(str::to_lowercase)
        .any(|label| ["pxe", "http", "network"].iter().any(|word| label.contains(word)))
}

/// The `Reset` action of a system or a manager.
pub(crate) struct ResetAction {
    pub target: String,
    pub types: Vec<String>,
}

impl ResetAction {
    pub(super) fn read(action: &Value, documents: &Documents) -> Option<Self> {
        let from_action_info = || {
            let info = documents.get(action["@Redfish.ActionInfo"].as_str()?)?;
            let parameters = info["Parameters"].as_array()?;
            strings(&parameters.iter().find(|it| it["Name"] == "ResetType")?["AllowableValues"])
        };
        Some(Self {
            target: normalize(action["target"].as_str()?).to_owned(),
            types: strings(&action["ResetType@Redfish.AllowableValues"])
                .or_else(from_action_info)
                .unwrap_or_else(|| COMMON_RESET_TYPES.map(str::to_owned).into()),
        })
    }
}
