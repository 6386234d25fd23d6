//! Takes the inventory of a machine's hardware. A part that cannot be read is logged and left out.
//!
//! The JSON names and types are those of metal-operator's registry, which refuses a body with a value of another type.

mod cpu;
mod memory;
mod nics;
mod pci;
mod storage;
mod system;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use tokio::task::spawn_blocking;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hardware {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_info: Option<system::SystemInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Vec<cpu::Processor>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Vec<memory::Module>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Vec<storage::Disk>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nics: Option<Vec<nics::Nic>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pci_devices: Option<Vec<pci::Device>>,
}

impl Hardware {
    pub async fn inspect(root: &Path, ethtool: &Path) -> Self {
        Self {
            system_info: optional("systemInfo", on_thread(system::read, root).await),
            cpu: optional("cpu", on_thread(cpu::read, root).await),
            memory: optional("memory", on_thread(memory::read, root).await),
            storage: optional("storage", on_thread(storage::read, root).await),
            nics: optional("nics", nics::read(root, ethtool).await),
            pci_devices: optional("pciDevices", on_thread(pci::read, root).await),
        }
    }
}

/// Runs a reader on a thread of its own, where a library's panic over a malformed firmware table becomes an error.
async fn on_thread<T: Send + 'static>(read: fn(&Path) -> Result<T>, root: &Path) -> Result<T> {
    let root = root.to_owned();
    spawn_blocking(move || read(&root)).await?
}

fn optional<T>(name: &str, part: Result<T>) -> Option<T> {
    part.inspect_err(|cause| tracing::warn!("leaving out {name}: {cause:#}")).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sysfs::Fixture;

    #[tokio::test]
    async fn parts_that_cannot_be_read_do_not_take_the_others_with_them() {
        let fixture = Fixture::new();
        fixture.write("sys", &[("firmware/dmi/tables/smbios_entry_point", "nonsense"), ("block/sda/size", "2")]);
        let hardware = json!(Hardware::inspect(fixture.root(), "ethtool".as_ref()).await);
        assert_eq!(Vec::from_iter(hardware.as_object().unwrap().keys()), ["storage"]);
    }
}
