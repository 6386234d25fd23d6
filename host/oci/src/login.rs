//! Reads a Docker `config.json`, which is also what a pull secret holds.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;

use crate::error::Error;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    auths: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
}

/// Returns the login for a registry, or anonymous access if there is none. Errors never quote the file, since it
/// contains passwords.
pub fn for_registry(json: &[u8], registry: &str) -> Result<RegistryAuth, Error> {
    let File { auths } = serde_json::from_slice(json).map_err(|_| Error::Login)?;
    let is_for_registry = |key: &str| {
        let host = key.rsplit("://").next().and_then(|rest| rest.split('/').next());
        host == Some(registry) || (registry, host) == ("docker.io", Some("index.docker.io"))
    };
    Ok(match auths.into_iter().find_map(|(key, entry)| is_for_registry(&key).then_some(entry)) {
        Some(Entry { username: Some(username), password: Some(password), .. }) => {
            RegistryAuth::Basic(username, password)
        }
        Some(Entry { auth: Some(encoded), .. }) => {
            let pair = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            let (username, password) = pair.as_ref().and_then(|pair| pair.split_once(':')).ok_or(Error::Login)?;
            RegistryAuth::Basic(username.into(), password.into())
        }
        _ => RegistryAuth::Anonymous,
    })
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
