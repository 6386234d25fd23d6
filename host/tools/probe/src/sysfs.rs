//! Reads the kernel's one-value files. A missing or unreadable attribute is normal there, and gives `None`.

use std::{
    fs,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::{Context, Result};

/// Returns the name and path of each device in a folder such as `/sys/block`, sorted by name.
pub fn devices(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let named = entries.flatten().map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    let mut devices: Vec<_> = named.filter(|(_, path)| path.is_dir()).collect();
    devices.sort();
    Ok(devices)
}

pub fn text(device: &Path, attribute: &str) -> Option<String> {
    let bytes = fs::read(device.join(attribute)).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn number<T: FromStr>(device: &Path, attribute: &str) -> Option<T> {
    text(device, attribute)?.parse().ok()
}

/// Returns the folder of the nearest PCI device that this device is attached to.
pub fn pci_parent(device: &Path) -> Option<PathBuf> {
    let is_pci = |folder: &&Path| fs::read_link(folder.join("subsystem")).is_ok_and(|bus| bus.ends_with("bus/pci"));
    device.canonicalize().ok()?.ancestors().find(is_pci).map(Path::to_owned)
}

/// Returns the NUMA node of a PCI device, or the kernel's own -1 if it has none.
pub fn numa_node(pci_device: Option<&Path>) -> i32 {
    pci_device.and_then(|device| number(device, "numa_node")).unwrap_or(-1)
}

/// A temporary root folder for tests.
#[cfg(test)]
pub struct Fixture(tempfile::TempDir);

#[cfg(test)]
impl Fixture {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, folder: &str, files: &[(&str, impl AsRef<[u8]>)]) {
        for (name, contents) in files {
            fs::write(self.prepare(&format!("{folder}/{name}")), contents).unwrap();
        }
    }

    pub fn link(&self, link: &str, target: &str) {
        std::os::unix::fs::symlink(self.root().join(target), self.prepare(link)).unwrap();
    }

    fn prepare(&self, path: &str) -> PathBuf {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }
}
