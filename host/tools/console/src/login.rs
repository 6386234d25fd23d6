//! Connects to a BMC's SSH service and logs in.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};
use russh::{
    client::{self, Config, Handle, Handler},
    keys::PublicKeyOrCertificate,
};

use crate::{Access, host_keys::HostKeys};

/// The time allowed for connecting, logging in and starting the console, all together.
pub const TIMEOUT: Duration = Duration::from_secs(60);
const KEEPALIVE: Duration = Duration::from_secs(30);

pub type Connection = Handle<HostKeys>;

impl Handler for HostKeys {
    type Error = anyhow::Error;

    /// russh calls this during the key exchange, so a wrong host is refused before any credentials are sent.
    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool> {
        match offered {
            PublicKeyOrCertificate::PublicKey { key, .. } => self.check(key).map(|()| true),
            PublicKeyOrCertificate::Certificate(_) => bail!("host certificates are not supported"),
        }
    }
}

pub async fn connect(access: &Access, host_keys: HostKeys) -> Result<Connection> {
    let mut config = Config { keepalive_interval: Some(KEEPALIVE), ..davit_ssh::config() };
    config.preferred.key = host_keys.algorithms().into();
    let mut connection = client::connect(Arc::new(config), (access.host.as_str(), access.port), host_keys).await?;
    davit_ssh::log_in(&mut connection, &access.username, &access.password).await?;
    Ok(connection)
}
