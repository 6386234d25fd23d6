//! Finds out where a Server's BMC is, and how to log in.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use davit_contract::Resource;
use kube::Client;
use metal_api::{Bmc, BmcSecret, Endpoint, Server};

use davit_common::kubernetes::{api, explain};

const DEFAULT_PORT: u16 = 22;

/// The SSH address and login of a BMC. `Display` shows only the address, and there is no `Debug`, so that the password
/// cannot slip into a message.
pub struct Access {
    pub host: String,
    pub port: u16,
    pub username: String,
    pub password: String,
}

impl Access {
    /// Reads the address and login from the Server and the objects that it refers to. `port` overrides their port.
    pub async fn resolve(cluster: &Client, server: &str, port: Option<u16>) -> Result<Self> {
        let spec = get::<Server>(cluster, server).await?.spec;
        let (host, port, secret) = match (spec.bmc, spec.bmc_ref) {
            (Some(inline), _) => (inline.address, port.unwrap_or(DEFAULT_PORT), inline.bmc_secret_ref),
            (None, Some(bmc)) => {
                let bmc = get::<Bmc>(cluster, &bmc.name).await?;
                let port = port.map_or_else(|| ssh_port(&bmc), Ok)?;
                (address(cluster, &bmc).await?, port, bmc.spec.bmc_secret_ref)
            }
            (None, None) => bail!("Server {server:?} has neither spec.bmc nor spec.bmcRef"),
        };
        let host = host.trim_start_matches('[').trim_end_matches(']').to_owned();
        ensure!(!host.is_empty(), "the BMC of Server {server:?} has no address");
        let secret = get::<BmcSecret>(cluster, &secret.name).await?;
        let (username, password) = (credential(&secret, "username")?, credential(&secret, "password")?);
        Ok(Self { host, port, username, password })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} port {}", self.host, self.port)
    }
}

async fn address(cluster: &Client, bmc: &Bmc) -> Result<String> {
    let ip = match &bmc.spec.endpoint_ref {
        Some(endpoint) => get::<Endpoint>(cluster, &endpoint.name).await?.spec.ip,
        None => bmc.spec.access.clone().and_then(|access| access.ip),
    };
    Ok(ip.unwrap_or_default())
}

fn ssh_port(bmc: &Bmc) -> Result<u16> {
    match &bmc.spec.console_protocol {
        Some(console) if matches!(console.name.as_str(), "SSH" | "SSHLenovo") => {
            let port = u16::try_from(console.port).ok().filter(|port| *port != 0);
            port.with_context(|| format!("BMC {:?} has the invalid console port {}", bmc.name(), console.port))
        }
        _ => Ok(DEFAULT_PORT),
    }
}

fn credential(secret: &BmcSecret, key: &str) -> Result<String> {
    let name = secret.name();
    match (secret.data.get(key), secret.string_data.get(key)) {
        (Some(encoded), _) => {
            // The decoding errors are dropped, because they quote the secret value.
            let text = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            text.with_context(|| format!("data.{key} of BMCSecret {name:?} is not text in base64"))
        }
        (None, Some(text)) => Ok(text.clone()),
        (None, None) => bail!("BMCSecret {name:?} has no {key} in data or stringData"),
    }
}

async fn get<R: Resource>(cluster: &Client, name: &str) -> Result<R> {
    let kind = R::KIND;
    let object = format!("{} {name:?}", kind.kind);
    // Only a valid name is sent, because other characters could change the request's path or query.
    let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'));
    ensure!(is_name, "{object} is not a valid name");
    let found = api(cluster, &kind).get_opt(name).await;
    let found = found.map_err(explain).with_context(|| format!("cannot read {object}"))?;
    let found = found.with_context(|| format!("{object} does not exist"))?;
    serde_json::from_value(serde_json::to_value(found)?).with_context(|| format!("{object} is malformed"))
}
