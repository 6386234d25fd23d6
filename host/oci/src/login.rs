//! Reads a Docker `config.json`, which is also what a pull secret holds.

use std::{collections::BTreeMap, env, fs, io::ErrorKind, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;

use crate::{credential_helper, error::Error};

/// The name under which `docker login` stores the login of Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    #[serde(default)]
    auths: BTreeMap<String, Entry>,
    #[serde(default)]
    cred_helpers: BTreeMap<String, String>,
    creds_store: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
    identitytoken: Option<String>,
}

impl File {
    /// The error never quotes the file, since that contains passwords.
    fn parse(json: &[u8]) -> Result<Self, Error> {
        serde_json::from_slice(json).map_err(|_| Error::Login)
    }

    fn stored_login(&self, registry: &str) -> Result<RegistryAuth, Error> {
        Ok(match entry_for(&self.auths, registry) {
            Some(Entry { identitytoken: Some(token), .. }) if !token.is_empty() => {
                credential_helper::identity_token_login(token.clone())
            }
            Some(Entry { username: Some(username), password: Some(password), .. }) => {
                RegistryAuth::Basic(username.clone(), password.clone())
            }
            Some(Entry { auth: Some(encoded), .. }) if !encoded.is_empty() => {
                let pair = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                let (username, password) = pair.as_ref().and_then(|pair| pair.split_once(':')).ok_or(Error::Login)?;
                RegistryAuth::Basic(username.into(), password.into())
            }
            _ => RegistryAuth::Anonymous,
        })
    }

    /// As in Docker, an empty name in `credHelpers` exempts a registry from `credsStore`.
    fn helper(&self, registry: &str) -> Option<&String> {
        entry_for(&self.cred_helpers, registry).or(self.creds_store.as_ref()).filter(|name| !name.is_empty())
    }
}

fn entry_for<'a, T>(entries: &'a BTreeMap<String, T>, registry: &str) -> Option<&'a T> {
    let is_for_registry = |key: &str| {
        let host = key.rsplit("://").next().and_then(|rest| rest.split('/').next());
        host == Some(registry) || (registry, host) == ("docker.io", Some("index.docker.io"))
    };
    // Docker Hub's login has neighbours under the same host, such as `…/v1/access-token`, which sort after it.
    entries.iter().find_map(|(key, entry)| is_for_registry(key).then_some(entry))
}

/// Returns the login that `auths` has for a registry, or anonymous access if there is none. No credential helper is
/// run, since whoever can write a pull secret must not choose a program for the operator.
pub fn for_registry(json: &[u8], registry: &str) -> Result<RegistryAuth, Error> {
    File::parse(json)?.stored_login(registry)
}

/// Returns the login that `docker login` has stored for a registry: from its credential helper, or else from `auths`.
pub fn of_user(registry: &str) -> Result<RegistryAuth, Error> {
    let folder = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let Some(folder) = folder.or_else(|| Some(env::home_dir()?.join(".docker"))) else {
        return Ok(RegistryAuth::Anonymous);
    };
    let path = folder.join("config.json");
    let unusable = |cause: String| Error::DockerConfig { path: path.clone(), cause };
    let json = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| unusable(error.to_string()))?,
    };
    if json.trim_ascii().is_empty() {
        return Ok(RegistryAuth::Anonymous);
    }
    let file = File::parse(&json).map_err(|_| unusable("it is not a Docker config.json".into()))?;
    let server = if registry == "docker.io" { DOCKER_HUB } else { registry };
    match file.helper(registry).map(|helper| credential_helper::get(helper, server)).transpose()?.flatten() {
        Some(login) => Ok(login),
        None => file.stored_login(registry).map_err(|_| unusable(format!("its entry for {registry} is damaged"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        let file = br#"{"auths": {
            "https://a.example/v1/": {"auth": "dTpwOnE="},
            "b.example:5000": {"username": "v", "password": "w"}
        }}"#;
        let login = |registry| for_registry(file, registry).unwrap();
        assert_eq!(login("a.example"), RegistryAuth::Basic("u".into(), "p:q".into()));
        assert_eq!(login("b.example:5000"), RegistryAuth::Basic("v".into(), "w".into()));
        assert_eq!([login("b.example"), login("a.example.org")], [RegistryAuth::Anonymous, RegistryAuth::Anonymous]);
    }
}
