//! `davit probe`: the agent that runs on a machine during discovery, and reports its addresses to the registry.
//!
//! The registry is the operator's `/register` endpoint. The agent repeats its registration until it is stopped.

mod interfaces;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use davit_contract::parse_duration;
use reqwest::{Client, StatusCode, redirect};
use serde_json::{Value, json};
use tokio::time::sleep;
use url::Url;

pub use self::interfaces::Interface;
use davit_common::signals;

/// How often the first registration is attempted before the agent gives up.
const FIRST_ATTEMPTS: u32 = 8;
/// How many times the delay between attempts at the first registration doubles.
const DOUBLINGS: u32 = 3;

// The two required flags are declared optional and checked in `run`, because clap would exit with status 2, not 1.
#[derive(clap::Args)]
pub struct Args {
    /// The operator's registry (required)
    #[arg(long, value_name = "URL")]
    registry_url: Option<String>,
    /// The systemUUID of this machine's Server (required)
    #[arg(long, value_name = "UUID")]
    server_uuid: Option<String>,
    /// The first delay between attempts to register
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    duration: Duration,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = signals::interrupted()?;
    let required = |value: Option<String>, flag| {
        value.filter(|value| !value.is_empty()).with_context(|| format!("{flag} is required"))
    };
    let registry = required(args.registry_url, "--registry-url")?;
    let uuid = required(args.server_uuid, "--server-uuid")?;
    let interfaces = interfaces::of_this_machine().context("cannot list the network interfaces")?;
    let timing = Timing { first_retry: args.duration, ..Timing::default() };
    Agent::new(&registry, &uuid, &interfaces, timing)?.run_until(stop).await
}

#[derive(Clone, Copy)]
pub struct Timing {
    pub first_retry: Duration,
    pub repost: Duration,
    pub request_timeout: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        let [first_retry, repost, request_timeout] = [5, 30, 10].map(Duration::from_secs);
        Self { first_retry, repost, request_timeout }
    }
}

impl Timing {
    fn retry_delays(self) -> impl Iterator<Item = Duration> {
        (0..FIRST_ATTEMPTS - 1).map(move |n| self.first_retry.saturating_mul(1 << n.min(DOUBLINGS)))
    }
}

/// Keeps one machine registered.
pub struct Agent {
    client: Client,
    endpoint: Url,
    registration: Value,
    timing: Timing,
}

impl Agent {
    pub fn new(registry: &str, uuid: &str, interfaces: &[Interface], timing: Timing) -> Result<Self> {
        let endpoint = Url::parse(&format!("{}/register", registry.trim_end_matches('/')));
        let endpoint = endpoint.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.with_context(|| format!("--registry-url {registry:?} is not an http or https URL"))?;
        let data = match interfaces {
            [] => json!({}),
            _ => json!({"networkInterfaces": interfaces}),
        };
        let client = client_for(&endpoint, timing.request_timeout)?;
        Ok(Self { client, endpoint, registration: json!({"systemUUID": uuid, "data": data}), timing })
    }

    /// Registers the machine, and renews the registration until `stop` completes. Fails only if the first registration
    /// never succeeds.
    pub async fn run_until(&self, stop: impl Future<Output = ()>) -> Result<()> {
        tokio::select! {
            failure = self.stay_registered() => failure,
            () = stop => Ok(()),
        }
    }

    async fn stay_registered(&self) -> Result<()> {
        let mut delays = self.timing.retry_delays();
        while let Err(cause) = self.post().await {
            let Some(delay) = delays.next() else {
                bail!("cannot register in {FIRST_ATTEMPTS} attempts: {cause:#}");
            };
            tracing::warn!("cannot register, trying again in {delay:?}: {cause:#}");
            sleep(delay).await;
        }
        tracing::info!("registered");
        loop {
            sleep(self.timing.repost).await;
            if let Err(cause) = self.post().await {
                tracing::warn!("cannot renew the registration: {cause:#}");
            }
        }
    }

    async fn post(&self) -> Result<()> {
        let request = self.client.post(self.endpoint.clone()).json(&self.registration);
        let status = request.send().await?.status();
        ensure!(matches!(status, StatusCode::OK | StatusCode::CREATED), "the registry answered {status}");
        Ok(())
    }
}

fn client_for(endpoint: &Url, timeout: Duration) -> Result<Client> {
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    let provider = rustls::crypto::ring::default_provider();
    // An error only means that a provider is installed already.
    provider.install_default().ok();
    let client = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(timeout);
    // Loading the system's authorities fails in an image that has none, and HTTP needs none.
    let client = if endpoint.scheme() == "http" { client.tls_certs_only([]) } else { client };
    client.build().context("cannot set up the connection to the registry")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_up_to_a_limit() {
        let seconds: Vec<_> = Timing::default().retry_delays().map(|delay| delay.as_secs()).collect();
        assert_eq!(seconds, [5, 10, 20, 40, 40, 40, 40]);
    }
}
