//! Connects to a BMC's SSH service and logs in.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail, ensure};
use russh::{
    MethodKind, Preferred,
    client::{self, AuthResult, Config, GexParams, Handle, Handler, KeyboardInteractiveAuthResponse as Reply},
    kex,
    keys::PublicKeyOrCertificate,
};

use crate::{Access, host_keys::HostKeys};

/// The time allowed for connecting, logging in and starting the console, all together.
pub const TIMEOUT: Duration = Duration::from_secs(60);
const KEEPALIVE: Duration = Duration::from_secs(30);
/// Key exchanges that russh does not offer by default. Some BMCs have nothing newer.
const OLDER_KEY_EXCHANGES: [kex::Name; 3] = [kex::ECDH_SHA2_NISTP256, kex::ECDH_SHA2_NISTP384, kex::ECDH_SHA2_NISTP521];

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
    let preferred = Preferred {
        key: host_keys.algorithms().into(),
        kex: [&Preferred::DEFAULT.kex[..], &OLDER_KEY_EXCHANGES].concat().into(),
        ..Preferred::DEFAULT
    };
    let config = Config {
        preferred,
        // The smallest group is OpenSSH's minimum, and the preferred one is small enough for a BMC's processor.
        gex: GexParams::new(2048, 3072, 8192)?,
        keepalive_interval: Some(KEEPALIVE),
        nodelay: true,
        ..Config::default()
    };
    let mut connection = client::connect(Arc::new(config), (access.host.as_str(), access.port), host_keys).await?;
    log_in(&mut connection, access).await?;
    Ok(connection)
}

/// Logs in with the password. Only the methods that the BMC offers are tried, because a BMC locks the account after a
/// few failures.
async fn log_in(connection: &mut Connection, access: &Access) -> Result<()> {
    let user = &access.username;
    let AuthResult::Failure { remaining_methods: offered, .. } = connection.authenticate_none(user).await? else {
        return Ok(());
    };
    let takes_password = offered.contains(&MethodKind::Password);
    let takes_answers = offered.contains(&MethodKind::KeyboardInteractive);
    ensure!(takes_password || takes_answers, "the BMC offers no login by password");
    let is_logged_in = (takes_password && connection.authenticate_password(user, &access.password).await?.success())
        || (takes_answers && answer_prompts(connection, access).await?);
    ensure!(is_logged_in, "the BMC refused the password of {user:?}");
    Ok(())
}

/// Logs in by keyboard-interactive authentication. The password answers only the first hidden prompt, because a later
/// one may ask for a new password.
async fn answer_prompts(connection: &mut Connection, access: &Access) -> Result<bool> {
    let mut password = Some(access.password.clone());
    let mut reply = connection.authenticate_keyboard_interactive_start(&access.username, None).await?;
    while let Reply::InfoRequest { prompts, .. } = reply {
        let mut answers = Vec::new();
        for prompt in prompts {
            match password.take_if(|_| !prompt.echo) {
                Some(password) => answers.push(password),
                None => bail!("the BMC asks for more than the password: {:?}", prompt.prompt),
            }
        }
        reply = connection.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Ok(matches!(reply, Reply::Success))
}
