//! Lists the PCI devices. Their names come from the system's `pci.ids`, if it has one.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::sysfs;

const DATABASE_FOLDERS: [&str; 2] = ["usr/share/misc", "usr/share/hwdata"];

#[derive(Serialize)]
pub struct Device {
    address: String,
    vendor: String,
    #[serde(rename = "vendorID")]
    vendor_id: String,
    product: String,
    #[serde(rename = "productID")]
    product_id: String,
    #[serde(rename = "numaNodeID")]
    numa_node: i32,
}

pub fn read(root: &Path) -> Result<Vec<Device>> {
    let database = DATABASE_FOLDERS.iter().find_map(|folder| sysfs::text(&root.join(folder), "pci.ids"));
    let database: Vec<_> = database.iter().flat_map(|text| text.lines()).collect();
    let devices = sysfs::devices(&root.join("sys/bus/pci/devices"))?.into_iter().map(|(address, folder)| {
        let id = |attribute| sysfs::text(&folder, attribute).unwrap_or_default().trim_start_matches("0x").to_owned();
        let (vendor_id, product_id) = (id("vendor"), id("device"));
        let (vendor, product) = names(&database, &vendor_id, &product_id).unwrap_or_default();
        Device { address, vendor, vendor_id, product, product_id, numa_node: sysfs::numa_node(Some(&folder)) }
    });
    Ok(devices.collect())
}

/// Looks up a vendor and a product. In `pci.ids`, a vendor's products follow its line, each indented by one tab.
fn names(database: &[&str], vendor_id: &str, product_id: &str) -> Option<(String, String)> {
    let mut lines = database.iter().filter(|line| !line.starts_with('#'));
    let vendor = lines.find_map(|line| line.strip_prefix(vendor_id)?.strip_prefix("  "))?;
    let mut products = lines.map_while(|line| line.strip_prefix('\t'));
    let product = products.find_map(|line| line.strip_prefix(product_id)?.strip_prefix("  "));
    Some((vendor.into(), product.unwrap_or_default().into()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sysfs::Fixture;

    const DATABASE: &str = "1111  Acme\n# A remark\n\t0001  Bridge\n\t\t0002 0002  Board\n2222  Other\n\t0002  Disk\n";

    #[test]
    fn a_device_is_described_with_or_without_the_database() {
        let fixture = Fixture::new();
        let attributes = [("vendor", "0x1111\n"), ("device", "0x0001\n"), ("numa_node", "-1\n")];
        fixture.write("sys/bus/pci/devices/0000:00:01.0", &attributes);
        let expected = |vendor, product| {
            json!([{
                "address": "0000:00:01.0", "vendor": vendor, "vendorID": "1111", "product": product,
                "productID": "0001", "numaNodeID": -1,
            }])
        };
        assert_eq!(json!(read(fixture.root()).unwrap()), expected("", ""));
        fixture.write("usr/share/hwdata", &[("pci.ids", DATABASE)]);
        assert_eq!(json!(read(fixture.root()).unwrap()), expected("Acme", "Bridge"));
    }

    #[test]
    fn a_product_is_not_named_after_a_subsystem_or_another_vendors_product() {
        assert_eq!(names(&Vec::from_iter(DATABASE.lines()), "1111", "0002"), Some(("Acme".into(), String::new())));
    }
}
