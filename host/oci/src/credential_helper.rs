//! Asks one of Docker's credential helpers for a login.

use std::{
    io::{ErrorKind, Write},
    process::{Command, Stdio},
};

use oci_client::secrets::RegistryAuth;
use serde::Deserialize;

use crate::error::Error;

/// What a helper prints when it has no login for the server.
const NOT_FOUND: &[u8] = b"credentials not found in native keychain";
/// The user name with which a helper marks its secret as an identity token.
const TOKEN_MARKER: &str = "<token>";
/// The user name with which Azure's registries, which issue identity tokens, take one as a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    username: String,
    secret: String,
}

pub fn identity_token_login(token: String) -> RegistryAuth {
    RegistryAuth::Basic(TOKEN_USER.into(), token)
}

/// Runs `docker-credential-HELPER get`. As with Docker, the helper shares standard error and has no time limit, since
/// it may ask for a passphrase. Errors never quote its output, which may hold the secret.
pub fn get(helper: &str, server: &str) -> Result<Option<RegistryAuth>, Error> {
    let program = format!("docker-credential-{helper}");
    let failed = |problem: String| Error::CredentialHelper { program: program.clone(), problem };
    let spawned = Command::new(&program).arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| match error.kind() {
        ErrorKind::NotFound => failed("is not on PATH".into()),
        _ => failed(format!("cannot be started: {error}")),
    })?;
    if let Some(mut input) = child.stdin.take() {
        // A helper may exit without reading. Its exit status then says more than the broken pipe.
        input.write_all(server.as_bytes()).ok();
    }
    let output = child.wait_with_output().map_err(|error| failed(format!("cannot be read: {error}")))?;
    if output.stdout.trim_ascii() == NOT_FOUND {
        return Ok(None);
    }
    if !output.status.success() {
        return Err(failed(format!("failed with {}; `echo {server} | {program} get` shows why", output.status)));
    }
    let Reply { username, secret } =
        serde_json::from_slice(&output.stdout).map_err(|_| failed("did not answer with a login".into()))?;
    Ok(match username.as_str() {
        _ if secret.is_empty() => None,
        TOKEN_MARKER => Some(identity_token_login(secret)),
        _ => Some(RegistryAuth::Basic(username, secret)),
    })
}
