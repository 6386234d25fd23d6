//! Lists the network adapters. Their link modes, ports and firmware come from ethtool, if it is installed.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::{program, sysfs};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Nic {
    name: String,
    mac: String,
    pci_address: String,
    speed: String,
    link_modes: Vec<String>,
    supported_ports: Vec<String>,
    firmware_version: String,
}

pub async fn read(root: &Path, ethtool: &Path) -> Result<Vec<Nic>> {
    let mut nics = Vec::new();
    for (name, folder) in sysfs::devices(&root.join("sys/class/net"))?.into_iter().filter(|(name, _)| name != "lo") {
        // Many drivers answer only one of these requests, or neither.
        let settings = program::output(ethtool, &[&name]).await.unwrap_or_default();
        let driver = program::output(ethtool, &["--driver", &name]).await.unwrap_or_default();
        let pci_address = sysfs::pci_parent(&folder).and_then(|pci| Some(pci.file_name()?.to_str()?.to_owned()));
        let megabits = sysfs::number::<u32>(&folder, "speed");
        nics.push(Nic {
            name,
            mac: sysfs::text(&folder, "address").unwrap_or_default(),
            pci_address: pci_address.unwrap_or_default(),
            speed: megabits.map(|megabits| format!("{megabits}Mb/s")).unwrap_or_default(),
            link_modes: words(&settings, "Supported link modes:"),
            supported_ports: words(&settings, "Supported ports:"),
            firmware_version: words(&driver, "firmware-version:").join(" "),
        });
    }
    Ok(nics)
}

/// Returns the words of a field in ethtool's output. A field runs on until the next line with a colon.
fn words(output: &str, label: &str) -> Vec<String> {
    let Some((_, rest)) = output.split_once(label) else { return Vec::new() };
    let mut lines = rest.lines();
    let first = lines.next().filter(|line| line.trim() != "Not reported");
    let words = first.into_iter().chain(lines.take_while(|line| !line.contains(':'))).flat_map(str::split_whitespace);
    words.filter(|word| !matches!(*word, "[" | "]")).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sysfs::Fixture;

    #[tokio::test]
    async fn an_adapter_is_described_whether_or_not_ethtool_answers() {
        let (fixture, card) = (Fixture::new(), "sys/devices/pci0000:00/0000:3b:00.0");
        fixture.link(&format!("{card}/subsystem"), "sys/bus/pci");
        fixture.write(&format!("{card}/net/eth0"), &[("address", "02:00:00:00:00:07\n"), ("speed", "25000\n")]);
        fixture.link("sys/class/net/eth0", &format!("{card}/net/eth0"));
        fixture.write("sys/class/net", &[("lo/speed", ""), ("bonding_masters", "bond0\n"), ("bond0/speed", "-1\n")]);
        let ethtool = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/ethtool");
        let bond = json!({
            "name": "bond0", "mac": "", "pciAddress": "", "speed": "", "linkModes": [], "supportedPorts": [],
            "firmwareVersion": "",
        });
        let eth0 = json!({
            "name": "eth0", "mac": "02:00:00:00:00:07", "pciAddress": "0000:3b:00.0", "speed": "25000Mb/s",
            "linkModes": ["1000baseT/Full", "10000baseT/Full", "25000baseCR/Full"], "supportedPorts": ["TP", "FIBRE"],
            "firmwareVersion": "4.20 0x8001778b",
        });
        assert_eq!(json!(read(fixture.root(), ethtool.as_ref()).await.unwrap()), json!([bond, eth0]));
    }

    #[test]
    fn a_field_that_is_not_reported_has_no_words() {
        let output = "\tSupported link modes:   Not reported\n\tSupported pause frame use: No\n";
        assert_eq!(words(output, "Supported link modes:"), [""; 0]);
    }
}
