//! Lists the disks.

use std::{fs, path::Path};

use anyhow::Result;
use serde::Serialize;

use crate::sysfs;

/// sysfs counts a disk's size in these units, whatever its block size.
const SECTOR_BYTES: u64 = 512;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    /// The disk's place on its bus, as in `/dev/disk/by-path`.
    path: String,
    name: String,
    rotational: bool,
    removable: bool,
    read_only: bool,
    vendor: String,
    model: String,
    serial: String,
    wwid: String,
    physical_block_size: u64,
    logical_block_size: u64,
    #[serde(rename = "hWSectorSize")]
    hw_sector_size: u64,
    size_bytes: u64,
    #[serde(rename = "numaNodeID")]
    numa_node: i32,
}

pub fn read(root: &Path) -> Result<Vec<Disk>> {
    let disks = sysfs::devices(&root.join("sys/block"))?.into_iter().map(|(name, folder)| disk(root, name, &folder));
    // The kernel keeps a stock of unused loop devices.
    Ok(disks.filter(|disk| disk.size_bytes > 0 || !disk.name.starts_with("loop")).collect())
}

fn disk(root: &Path, name: String, folder: &Path) -> Disk {
    let number = |attribute| sysfs::number::<u64>(folder, attribute).unwrap_or(0);
    let text = |attributes: &[&str]| attributes.iter().find_map(|attribute| sysfs::text(folder, attribute));
    // A container usually cannot see udev's database, so sysfs stands in for it.
    let udev = text(&["dev"]).and_then(|id| sysfs::text(&root.join("run/udev/data"), &format!("b{id}")));
    let property = |names: &[&str]| {
        let value = |name| udev.as_ref()?.lines().find_map(|line| line.strip_prefix(&format!("E:{name}=")));
        names.iter().find_map(value).map(str::to_owned)
    };
    let serial = property(&["ID_SCSI_SERIAL", "ID_SERIAL_SHORT"]).or_else(|| text(&["device/serial", "serial"]));
    Disk {
        path: property(&["ID_PATH"]).unwrap_or_default(),
        name,
        rotational: number("queue/rotational") == 1,
        removable: number("removable") == 1,
        read_only: number("ro") == 1,
        vendor: text(&["device/vendor"]).unwrap_or_default(),
        model: property(&["ID_MODEL"]).or_else(|| text(&["device/model"])).unwrap_or_default(),
        serial: serial.or_else(|| scsi_serial(folder)).unwrap_or_default(),
        wwid: property(&["ID_WWN_WITH_EXTENSION", "ID_WWN"])
            .or_else(|| text(&["wwid", "device/wwid"]))
            .unwrap_or_default(),
        physical_block_size: number("queue/physical_block_size"),
        logical_block_size: number("queue/logical_block_size"),
        hw_sector_size: number("queue/hw_sector_size"),
        size_bytes: number("size").saturating_mul(SECTOR_BYTES),
        numa_node: sysfs::numa_node(sysfs::pci_parent(folder).as_deref()),
    }
}

/// Reads SCSI's Unit Serial Number page, whose text follows a header of 4 bytes.
fn scsi_serial(folder: &Path) -> Option<String> {
    let page = fs::read(folder.join("device/vpd_pg80")).ok()?;
    Some(String::from_utf8_lossy(page.get(4..)?).trim_matches([' ', '\0']).to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sysfs::Fixture;

    fn one_disk() -> Fixture {
        let (fixture, controller) = (Fixture::new(), "sys/devices/pci0000:00/0000:00:17.0");
        let folder = format!("{controller}/host0/block/sda");
        fixture.write(controller, &[("numa_node", "1\n")]);
        fixture.link(&format!("{controller}/subsystem"), "sys/bus/pci");
        fixture.write(&folder, &[("dev", "8:0\n"), ("size", "2048\n"), ("ro", "0\n"), ("removable", "1\n")]);
        fixture.write(
            &format!("{folder}/queue"),
            &[
                ("rotational", "1"),
                ("physical_block_size", "4096"),
                ("logical_block_size", "512"),
                ("hw_sector_size", "512"),
            ],
        );
        fixture.write(
            &format!("{folder}/device"),
            &[("vendor", "ATA   \n"), ("model", "Disk 1"), ("wwid", "naa.5000"), ("vpd_pg80", "\0P\0\x04  S7")],
        );
        fixture.link("sys/block/sda", &folder);
        fixture.write("sys/block/loop0", &[("size", "0\n")]);
        fixture
    }

    #[test]
    fn a_disk_is_described_from_sysfs_and_an_unused_loop_device_is_left_out() {
        let expected = json!({
            "path": "", "name": "sda", "rotational": true, "removable": true, "readOnly": false, "vendor": "ATA",
            "model": "Disk 1", "serial": "S7", "wwid": "naa.5000", "physicalBlockSize": 4096, "logicalBlockSize": 512,
            "hWSectorSize": 512, "sizeBytes": 1 << 20, "numaNodeID": 1,
        });
        assert_eq!(json!(read(one_disk().root()).unwrap()), json!([expected]));
    }

    #[test]
    fn udevs_database_is_preferred_where_it_is_visible() {
        let fixture = one_disk();
        let entry = "E:ID_PATH=pci-0000:00:17.0-ata-1\nE:ID_MODEL=Disk_1\nE:ID_SERIAL_SHORT=S8\nE:ID_WWN=0x5000\n";
        fixture.write("run/udev/data", &[("b8:0", entry)]);
        let Disk { path, model, serial, wwid, .. } = read(fixture.root()).unwrap().remove(0);
        assert_eq!([path, model, serial, wwid], ["pci-0000:00:17.0-ata-1", "Disk_1", "S8", "0x5000"]);
    }
}
