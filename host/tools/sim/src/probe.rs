//! What the discovery probe reports from a machine that booted from the network.

use std::net::Ipv4Addr;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{BmcConfig, identity::Identity, machine::Machine};

pub(crate) const REGISTRATION_INTERVAL: Duration = Duration::from_secs(30);

/// Each machine owns a block of this many addresses in 10.0.0.0/8.
const ADDRESS_BLOCK: u64 = 16;

/// A machine's registration, which is due to be posted to the registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registration {
    /// The machine's position in [`crate::Service::machines`].
    pub system: usize,
    /// The body of `POST /register`.
    pub body: Value,
}

impl Registration {
    pub(crate) fn new(system: usize, machine: &Machine, config: &BmcConfig) -> Self {
        let position = u64::from(config.index) * config.tree.systems().len() as u64 + system as u64;
        let describe = |(nic, mac): (u64, &String)| {
            let [.., b, c, d] = (position * ADDRESS_BLOCK + nic + 1).to_be_bytes();
            json!({
                "name": format!("eth{nic}"),
                "ipAddress": Ipv4Addr::new(10, b, c, d).to_string(),
                "macAddress": Identity(config.index).mac(mac).to_lowercase(),
            })
        };
        let nics: Vec<_> = (0..ADDRESS_BLOCK - 1).zip(&machine.system.macs).map(describe).collect();
        let body = json!({ "systemUUID": machine.host_uuid, "data": { "networkInterfaces": nics } });
        Self { system, body }
    }
}
