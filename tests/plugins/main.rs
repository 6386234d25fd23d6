//! Each plugin's compiled component in the testkit: no cluster, no network, simulated time.

mod bmc;
mod boot;
mod claim;
mod csi;
mod discovery;
mod endpoint;
mod firmware;
mod informers;
mod interruptions;
mod maintenance;
mod namespace_security;
mod policy;
mod power;
mod registry;
mod sandbox;
mod server;
mod traces;

use davit_sim::{BmcConfig, Quirk};

fn quirky(quirks: &[Quirk]) -> BmcConfig {
    BmcConfig { quirks: quirks.iter().copied().collect(), ..BmcConfig::default() }
}

fn running() -> BmcConfig {
    BmcConfig { power: Some(davit_sim::PowerState::On), ..BmcConfig::default() }
}
