//! Lists the memory modules in the SMBIOS table, which only root can read.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use dmidecode::{EntryPoint, MemoryDevice, Structure, memory_device::Type};
use serde::Serialize;

const MAX_TABLE_BYTES: usize = 16 << 20;
const UNKNOWN: &str = "Unknown";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Module {
    /// The size in bytes, or 0 if the firmware does not know it.
    size: u64,
    device_set: String,
    device_locator: String,
    bank_locator: String,
    memory_type: String,
    speed: String,
    vendor: String,
    serial_number: String,
    asset_tag: String,
    part_number: String,
    configured_memory_speed: String,
    minimum_voltage: String,
    maximum_voltage: String,
    configured_voltage: String,
}

pub fn read(root: &Path) -> Result<Vec<Module>> {
    let read = |name| {
        let path = root.join("sys/firmware/dmi/tables").join(name);
        fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let entry_point = EntryPoint::search(&read("smbios_entry_point")?).context("bad SMBIOS entry point")?;
    let (mut table, length) = (read("DMI")?, entry_point.smbios_len() as usize);
    ensure!(length <= MAX_TABLE_BYTES, "the SMBIOS entry point announces a table of {length} bytes");
    // The parser trusts the announced length, which the table may fall short of. This filler never parses.
    table.resize(length, 0xff);
    let installed = entry_point.structures(&table).filter_map(|structure| match structure {
        Ok(Structure::MemoryDevice(device)) if device.size != Some(0) => Some(module(&device)),
        _ => None,
    });
    Ok(installed.collect())
}

fn module(device: &MemoryDevice) -> Module {
    Module {
        size: match device.size {
            None => 0,
            Some(0x7fff) => u64::from(device.extended_size & 0x7fff_ffff) << 20,
            Some(kibibytes @ 0x8000..) => u64::from(kibibytes & 0x7fff) << 10,
            Some(mebibytes) => u64::from(mebibytes) << 20,
        },
        device_set: device.device_set.filter(|set| !matches!(set, 0 | 0xff)).map_or(String::new(), |it| it.to_string()),
        device_locator: device.device_locator.trim().into(),
        bank_locator: device.bank_locator.trim().into(),
        memory_type: type_name(device.memory_type),
        speed: speed(device.speed, device.extended_speed),
        vendor: device.manufacturer.trim().into(),
        serial_number: device.serial.trim().into(),
        asset_tag: device.asset_tag.trim().into(),
        part_number: device.part_number.trim().into(),
        configured_memory_speed: speed(device.configured_memory_speed, device.extended_configured_memory_speed),
        minimum_voltage: voltage(device.minimum_voltage),
        maximum_voltage: voltage(device.maximum_voltage),
        configured_voltage: voltage(device.configured_voltage),
    }
}

fn type_name(kind: Type) -> String {
    match kind {
        Type::Unknown | Type::Reserved | Type::Undefined(_) => UNKNOWN.into(),
        Type::Other => "Other".into(),
        Type::ThreeDram => "3DRAM".into(),
        Type::Ddr2FbDimm => "DDR2 FB-DIMM".into(),
        Type::LogicalNonVolatileDevice => "Logical non-volatile device".into(),
        acronym => format!("{acronym:?}").to_uppercase(),
    }
}

fn speed(short: Option<u16>, extended: Option<u32>) -> String {
    let transfers = if short == Some(0xffff) { extended } else { short.map(u32::from) };
    transfers.map_or(UNKNOWN.into(), |transfers| format!("{transfers} MT/s"))
}

fn voltage(millivolts: Option<u16>) -> String {
    millivolts.map_or(UNKNOWN.into(), |millivolts| format!("{:.2} V", f32::from(millivolts) / 1000.0))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sysfs::Fixture;

    /// Returns an SMBIOS 2.8 structure of type 17, for a DDR4 module whose extended size is 64 GiB.
    fn structure(size: u16) -> Vec<u8> {
        let mut bytes = vec![0; 0x28];
        bytes[..2].copy_from_slice(&[17, 0x28]);
        bytes[0x10..0x13].copy_from_slice(&[1, 2, 26]);
        bytes[0x17..0x1b].copy_from_slice(&[3, 4, 0, 5]);
        for (offset, word) in [(0x0c, size), (0x15, 3200), (0x1e, 1), (0x20, 2933), (0x22, 1140), (0x26, 1200)] {
            bytes[offset..offset + 2].copy_from_slice(&word.to_le_bytes());
        }
        [&bytes, &b"A1\0Bank 0\0Acme\0S7\0P-64   \0\0"[..]].concat()
    }

    fn modules(table: &[u8]) -> Value {
        let mut entry_point = [&b"_SM3_\0\x18\x03\x00\x00\x01\x00"[..], &4096_u32.to_le_bytes(), &[0; 8]].concat();
        entry_point[5] = entry_point.iter().fold(0, |sum: u8, byte| sum.wrapping_sub(*byte));
        let fixture = Fixture::new();
        fixture.write("sys/firmware/dmi/tables", &[("smbios_entry_point", &entry_point[..]), ("DMI", table)]);
        json!(read(fixture.root()).unwrap())
    }

    #[test]
    fn a_module_is_described_and_an_empty_slot_is_left_out() {
        let expected = json!({
            "size": 16_u64 << 30, "deviceSet": "", "deviceLocator": "A1", "bankLocator": "Bank 0",
            "memoryType": "DDR4", "speed": "3200 MT/s", "vendor": "Acme", "serialNumber": "S7", "assetTag": "",
            "partNumber": "P-64", "configuredMemorySpeed": "2933 MT/s", "minimumVoltage": "1.14 V",
            "maximumVoltage": "Unknown", "configuredVoltage": "1.20 V",
        });
        assert_eq!(modules(&[structure(0), structure(16384)].concat()), json!([expected]));
    }

    #[test]
    fn each_encoding_of_the_size_gives_bytes() {
        for (encoded, bytes) in [(0x7fff, 64_u64 << 30), (0x8200, 512 << 10), (0xffff, 0)] {
            assert_eq!(modules(&structure(encoded))[0]["size"], bytes, "{encoded:#x}");
        }
    }

    #[test]
    fn a_table_that_is_cut_short_gives_the_modules_before_the_cut() {
        let table = [&structure(1024), &structure(2048)[..9]].concat();
        assert_eq!(modules(&table).as_array().unwrap().len(), 1);
    }
}
