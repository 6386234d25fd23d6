//! Runs the real `cosign` with a key pair of its own, and fails if it tries to leave loopback.

use std::{env, fs};

use davit_signature::PublicKey;
use openssl::{
    ec::{EcGroup, EcKey},
    nid::Nid,
    pkey::{PKey, Private},
};
use tempfile::TempDir;
use tokio::{net::TcpListener, process::Command};

/// Without these, cosign downloads Sigstore's configuration and writes to the public transparency log.
const OFFLINE: [&str; 2] = ["--use-signing-config=false", "--tlog-upload=false"];
pub const OLD_FORMAT: &str = "--new-bundle-format=false";

pub struct Cosign(TempDir);

pub fn on_curve(curve: Nid) -> PKey<Private> {
    EcKey::generate(&EcGroup::from_curve_name(curve).unwrap()).unwrap().try_into().unwrap()
}

/// Returns a key that has signed nothing.
pub fn stranger() -> Vec<PublicKey> {
    let pem = on_curve(Nid::X9_62_PRIME256V1).public_key_to_pem().unwrap();
    PublicKey::parse_all(str::from_utf8(&pem).unwrap()).unwrap()
}

impl Cosign {
    pub async fn generate() -> Self {
        let cosign = Self(TempDir::new().unwrap());
        cosign.run(&["generate-key-pair"]).await;
        cosign
    }

    pub async fn import(key: &PKey<Private>) -> Self {
        let cosign = Self(TempDir::new().unwrap());
        cosign.write("own.pem", &key.private_key_to_pem_pkcs8().unwrap());
        cosign.run(&["import-key-pair", "--key=own.pem", "--output-key-prefix=cosign"]).await;
        cosign
    }

    pub fn keys(&self) -> Vec<PublicKey> {
        PublicKey::parse_all(&self.read("cosign.pub")).unwrap()
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.path().join(file)).unwrap()
    }

    pub fn write(&self, file: &str, content: &[u8]) {
        fs::write(self.0.path().join(file), content).unwrap();
    }

    /// Runs a command that signs, such as `sign` or `attest`.
    pub async fn with_key(&self, command: &str, arguments: &[&str]) {
        self.run(&[&[command, "--key=cosign.key"][..], &OFFLINE, arguments].concat()).await;
    }

    /// Runs `sign-blob` or `attest-blob`, and returns the bundle.
    pub async fn bundle(&self, command: &str, component: &[u8], flags: &[&str]) -> Vec<u8> {
        self.write("plugin.wasm", component);
        self.with_key(command, &[flags, &["--bundle=bundle.json", "plugin.wasm"]].concat()).await;
        self.read("bundle.json").into()
    }

    async fn run(&self, arguments: &[&str]) {
        // Go sends each request to the proxy, except those for loopback.
        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy_url = format!("http://{}", proxy.local_addr().unwrap());
        let mut cosign = Command::new("cosign");
        cosign.args(arguments).current_dir(self.0.path()).kill_on_drop(true).env_clear();
        cosign.env("PATH", env::var_os("PATH").unwrap()).env("HOME", self.0.path()).env("COSIGN_PASSWORD", "");
        cosign.env("HTTP_PROXY", &proxy_url).env("HTTPS_PROXY", &proxy_url);
        let output = tokio::select! {
            output = cosign.output() => output.expect("cosign is not on PATH"),
            _ = proxy.accept() => panic!("cosign {arguments:?} tried to use the network"),
        };
        assert!(output.status.success(), "cosign {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
