//! Decides when a machine is inspected and registered.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::sleep;

use crate::{hardware::Hardware, lldp, machine::Machine, registration::Registration, registry::Registry};

/// How often the first registration is attempted before the agent gives up.
const FIRST_ATTEMPTS: u32 = 8;
/// How many times the delay between attempts at the first registration doubles.
const DOUBLINGS: u32 = 3;

#[derive(Clone, Copy)]
pub struct Timing {
    pub first_retry: Duration,
    pub repost: Duration,
    pub request_timeout: Option<Duration>,
    pub lldp_interval: Duration,
    /// How long the first registration waits for an LLDP neighbor.
    pub lldp_wait: Duration,
}

fn retry_delays(first: Duration) -> impl Iterator<Item = Duration> {
    (0..FIRST_ATTEMPTS - 1).map(move |n| first.saturating_mul(1 << n.min(DOUBLINGS)))
}

/// Keeps one machine registered.
pub struct Agent {
    registry: Registry,
    uuid: String,
    machine: Machine,
    timing: Timing,
}

impl Agent {
    pub fn new(registry: &str, uuid: &str, machine: Machine, timing: Timing) -> Result<Self> {
        Ok(Self { registry: Registry::new(registry, timing.request_timeout)?, uuid: uuid.into(), machine, timing })
    }

    /// Registers the machine, and renews the registration until `stop` completes. Fails only if the first registration
    /// never succeeds.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        tokio::select! {
            failure = self.stay_registered() => failure,
            () = stop => Ok(()),
        }
    }

    async fn stay_registered(self) -> Result<()> {
        let Self { mut registry, uuid, machine, timing } = self;
        let read_neighbors = || lldp::read(&machine.lldpctl);
        let (hardware, neighbors) = tokio::join!(
            Hardware::inspect(&machine.root, &machine.ethtool),
            lldp::wait_for_neighbor(read_neighbors, timing.lldp_interval, timing.lldp_wait),
        );
        let lldp = neighbors.inspect_err(|cause| tracing::warn!("leaving out lldp: {cause:#}")).unwrap_or_default();
        let mut registration = Registration { uuid, interfaces: machine.interfaces, lldp, hardware };

        let mut delays = retry_delays(timing.first_retry);
        while let Err(cause) = registry.register(&registration).await {
            let Some(delay) = delays.next() else {
                bail!("cannot register in {FIRST_ATTEMPTS} attempts: {cause:#}");
            };
            tracing::warn!("cannot register, trying again in {delay:?}: {cause:#}");
            sleep(delay).await;
        }
        tracing::info!("registered");
        loop {
            sleep(timing.repost).await;
            match read_neighbors().await {
                Ok(lldp) => registration.lldp = lldp,
                Err(cause) => tracing::debug!("keeping the last LLDP neighbors: {cause:#}"),
            }
            if let Err(cause) = registry.register(&registration).await {
                tracing::warn!("cannot renew the registration: {cause:#}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_up_to_a_limit() {
        let seconds: Vec<_> = retry_delays(Duration::from_secs(5)).map(|delay| delay.as_secs()).collect();
        assert_eq!(seconds, [5, 10, 20, 40, 40, 40, 40]);
    }
}
