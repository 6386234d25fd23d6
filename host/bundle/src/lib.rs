//! The plugins that ship inside the binary.

use davit_contract::Manifest;

/// Each plugin's name and component. As a `const`, each use would put another copy into the binary.
pub static PLUGINS: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// These run only if they are asked for.
pub const OFF_BY_DEFAULT: [&str; 2] = ["cluster-dns", "namespace-security"];
/// metal-operator exits on a bad value for one of their settings, and deployments count on that.
pub const ESSENTIAL: [&str; 2] = ["endpoint", "server"];

pub fn component(name: &str) -> Option<&'static [u8]> {
    PLUGINS.iter().find_map(|(bundled, bytes)| (*bundled == name).then_some(*bytes))
}

/// What the plugins say of themselves, known without compiling them so that their settings can
/// be flags. `make generate` writes the file, and `make lint` checks that it is current.
pub fn manifests() -> serde_json::Result<Vec<Manifest>> {
    serde_json::from_str(include_str!("../manifests.json"))
}
