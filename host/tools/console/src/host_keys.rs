//! Checks the BMC's SSH host key against a known_hosts file.

use std::{
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use russh::{
    Preferred,
    keys::{
        Algorithm, HashAlg, PublicKey,
        known_hosts::known_host_keys_path,
        ssh_key::known_hosts::{KnownHosts, Marker},
    },
};

use crate::Access;

pub enum HostKeys {
    Any,
    Recorded { file: PathBuf, trusted: Vec<PublicKey>, revoked: Vec<PublicKey> },
}

impl HostKeys {
    pub fn recorded_in(file: &Path, access: &Access) -> Result<Self> {
        let file = match file.strip_prefix("~") {
            Ok(rest) => env::home_dir().context("no home directory: give --known-hosts-file")?.join(rest),
            Err(_) => file.to_owned(),
        };
        let unreadable = || format!("cannot read {}", file.display());
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.with_context(unreadable)?,
        };
        // Revoked keys are read separately, because russh's lookup by host skips lines with a marker.
        let revoked = KnownHosts::new(&text).flatten().filter(|entry| entry.marker() == Some(&Marker::Revoked));
        let revoked = revoked.map(PublicKey::from).collect();
        let trusted = known_host_keys_path(&access.host.to_lowercase(), access.port, &file).with_context(unreadable)?;
        Ok(Self::Recorded { file, trusted: trusted.into_iter().map(|(_, key)| key).collect(), revoked })
    }

    /// The host key algorithms in order of preference. A host may have several keys, so the recorded types come first.
    pub fn algorithms(&self) -> Vec<Algorithm> {
        let mut algorithms = Preferred::DEFAULT.key.into_owned();
        if let Self::Recorded { trusted, .. } = self {
            let fits = |key: &PublicKey, algorithm: &Algorithm| match algorithm {
                Algorithm::Rsa { .. } => key.algorithm().is_rsa(),
                _ => key.algorithm() == *algorithm,
            };
            algorithms.sort_by_key(|algorithm| !trusted.iter().any(|key| fits(key, algorithm)));
        }
        algorithms
    }

    pub fn check(&self, offered: &PublicKey) -> Result<()> {
        let Self::Recorded { file, trusted, revoked } = self else { return Ok(()) };
        let is_among = |keys: &[PublicKey]| keys.iter().any(|key| key.key_data() == offered.key_data());
        let key = format!("{} {}", offered.algorithm(), offered.fingerprint(HashAlg::Sha256));
        let file = file.display();
        ensure!(!is_among(revoked), "its host key, {key}, is revoked in {file}");
        match trusted.as_slice() {
            keys if is_among(keys) => Ok(()),
            [] => bail!(
                "its host key, {key}, is unknown: if that is the BMC's, add it to {file}, \
                 for example with ssh-keyscan"
            ),
            _ => bail!(
                "its host key has changed to {key}: someone may be posing as the BMC; \
                 if the BMC was reset or replaced, correct its entry in {file}"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use russh::keys::{PrivateKey, ssh_key::private::Ed25519Keypair};

    use super::*;

    const ECDSA: &str = "ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBLst3ibIlBRr5Htvc3fsk1vJ9Vu4t2uslMoO7Fqn+uaF0i1fUtv1L4OmJurYVpq582ncvwsg4iH+80LU8xYTBUk=";
    /// `bmc.example`, as `ssh-keygen -H` writes it.
    const HASHED: &str = "|1|AdFwd3i8mQBkDCbFVZ5SBwl1fjw=|Vj0rbSMCtLrO/lfUn/XOT7hv/80=";

    fn recorded(lines: &str) -> HostKeys {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, lines).unwrap();
        let access = Access { host: "BMC.example".into(), port: 22, username: String::new(), password: String::new() };
        HostKeys::recorded_in(file.path(), &access).unwrap()
    }

    #[test]
    fn a_key_is_judged_by_the_lines_for_its_host() {
        let key = |seed| PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32])).public_key().clone();
        let [own, other] = [1, 2].map(|seed| key(seed).to_openssh().unwrap());
        for (lines, complaint) in [
            (format!("# rack 1\nbmc.example {own} a comment\n"), None),
            (format!("192.0.2.1,bmc.example {own}\n"), None),
            (format!("{HASHED} {own}\n"), None),
            (format!("bmc.example {other}\nbmc.example {own}\n"), None),
            (format!("other.example {own}\n[bmc.example]:2222 {own}\n"), Some("is unknown")),
            (format!("bmc.example {other}\n"), Some("has changed")),
            (format!("bmc.example {ECDSA}\n"), Some("has changed")),
            (format!("bmc.example {own}\n@revoked * {own}\n"), Some("is revoked")),
        ] {
            match (recorded(&lines).check(&key(1)), complaint) {
                (Ok(()), None) => {}
                (Err(error), Some(complaint)) if error.to_string().contains(complaint) => {}
                (verdict, _) => panic!("{verdict:?} for {lines}"),
            }
        }
    }

    #[test]
    fn the_recorded_type_of_key_is_asked_for_first() {
        assert_eq!(recorded("").algorithms()[0], Algorithm::Ed25519);
        assert_eq!(recorded(&format!("bmc.example {ECDSA}\n")).algorithms()[0].as_str(), "ecdsa-sha2-nistp256");
    }
}
