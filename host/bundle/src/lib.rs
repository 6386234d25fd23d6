//! The plugins that ship inside the binary.

use davit_contract::Manifest;

/// Each plugin's name and component. It is a `static`, since each use of a `const` would be another copy in the binary.
pub static PLUGINS: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// The SHA-256 of each of [`PLUGINS`]. Hashing them at start would bring all their pages into memory.
pub static DIGESTS: &[[u8; 32]] = &include!(concat!(env!("OUT_DIR"), "/digests.rs"));

pub fn component(name: &str) -> Option<&'static [u8]> {
    PLUGINS.iter().find_map(|(bundled, bytes)| (*bundled == name).then_some(*bytes))
}

/// Returns the plugins' manifests without compiling the plugins, so that their settings can be flags.
///
/// `make generate` writes the file, and `make lint` checks that it is current.
pub fn manifests() -> serde_json::Result<Vec<Manifest>> {
    serde_json::from_str(include_str!("../manifests.json"))
}
