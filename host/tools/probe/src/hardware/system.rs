//! Reads the identity of the BIOS, the system and the board, as the kernel has decoded it from SMBIOS.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::sysfs;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SystemInfo {
    bios_information: Bios,
    system_information: System,
    board_information: Board,
}

#[derive(Default, Serialize)]
struct Bios {
    vendor: String,
    version: String,
    date: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct System {
    manufacturer: String,
    product_name: String,
    version: String,
    serial_number: String,
    uuid: String,
    sku_number: String,
    family: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Board {
    manufacturer: String,
    product: String,
    version: String,
    serial_number: String,
    asset_tag: String,
}

pub fn read(root: &Path) -> Result<SystemInfo> {
    let folder = root.join("sys/class/dmi/id");
    ensure!(folder.is_dir(), "{} does not exist", folder.display());
    let text = |attribute| sysfs::text(&folder, attribute).unwrap_or_default();
    Ok(SystemInfo {
        bios_information: Bios { vendor: text("bios_vendor"), version: text("bios_version"), date: text("bios_date") },
        system_information: System {
            manufacturer: text("sys_vendor"),
            product_name: text("product_name"),
            version: text("product_version"),
            serial_number: text("product_serial"),
            uuid: text("product_uuid"),
            sku_number: text("product_sku"),
            family: text("product_family"),
        },
        board_information: Board {
            manufacturer: text("board_vendor"),
            product: text("board_name"),
            version: text("board_version"),
            serial_number: text("board_serial"),
            asset_tag: text("board_asset_tag"),
        },
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sysfs::Fixture;

    #[test]
    fn each_attribute_has_its_place_and_a_missing_one_is_empty() {
        let fixture = Fixture::new();
        let names = "bios_vendor bios_version bios_date sys_vendor product_name product_version product_serial \
            product_uuid product_sku product_family board_vendor board_name board_version board_serial";
        fixture.write("sys/class/dmi/id", &Vec::from_iter(names.split(' ').map(|name| (name, format!("{name}\n")))));
        let expected = json!({
            "biosInformation": {"vendor": "bios_vendor", "version": "bios_version", "date": "bios_date"},
            "systemInformation": {
                "manufacturer": "sys_vendor", "productName": "product_name", "version": "product_version",
                "serialNumber": "product_serial", "uuid": "product_uuid", "skuNumber": "product_sku",
                "family": "product_family",
            },
            "boardInformation": {
                "manufacturer": "board_vendor", "product": "board_name", "version": "board_version",
                "serialNumber": "board_serial", "assetTag": "",
            },
        });
        assert_eq!(json!(read(fixture.root()).unwrap()), expected);
    }
}
