//! Runs `crane registry serve`, which has neither logins nor the referrers API.

use std::process::Stdio;

use davit_oci::{Pinned, Repository};
use davit_signature::digest_of;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

pub const COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";
pub const OTHER_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0\0\x01\0";
pub const IMAGE_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";

pub struct Registry {
    pub address: String,
    _process: Child,
}

pub fn choose_tls_provider() {
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    rustls::crypto::ring::default_provider().install_default().ok();
}

pub fn open(reference: &str) -> Repository {
    Repository::open(reference, true, None).unwrap()
}

impl Registry {
    pub async fn start() -> Self {
        choose_tls_provider();
        let mut crane = Command::new("crane");
        crane.args(["registry", "serve", "--address", "127.0.0.1:0"]).stderr(Stdio::piped()).kill_on_drop(true);
        let mut process = crane.spawn().expect("crane is not on PATH");
        let mut log = BufReader::new(process.stderr.take().unwrap());
        let mut line = String::new();
        log.read_line(&mut line).await.unwrap();
        let (_, port) = line.trim().split_once("serving on port ").expect(&line);
        tokio::spawn(async move { tokio::io::copy(&mut log, &mut tokio::io::sink()).await });
        Self { address: format!("127.0.0.1:{port}"), _process: process }
    }

    /// The one repository that the other methods work on.
    pub fn name(&self) -> String {
        format!("{}/plugin", self.address)
    }

    pub async fn push(&self, tag: &str, component: &[u8]) -> Pinned {
        open(&format!("{}:{tag}", self.name())).push(component.into()).await.unwrap()
    }

    /// Reads a path below the repository, such as `manifests/TAG`.
    pub async fn read(&self, path: &str) -> Value {
        let response = reqwest::get(format!("http://{}/v2/plugin/{path}", self.address)).await.unwrap();
        response.error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn put_manifest(&self, tag: &str, manifest: &Value) -> String {
        let request = reqwest::Client::new().put(format!("http://{}/v2/plugin/manifests/{tag}", self.address));
        let request = request.header("content-type", manifest["mediaType"].as_str().unwrap_or(IMAGE_TYPE));
        request.body(manifest.to_string()).send().await.unwrap().error_for_status().unwrap();
        digest_of(manifest.to_string().as_bytes())
    }

    pub async fn put_blob(&self, blob: Vec<u8>) -> String {
        let digest = digest_of(&blob);
        let url = format!("http://{}/v2/plugin/blobs/uploads/?digest={digest}", self.address);
        reqwest::Client::new().post(url).body(blob).send().await.unwrap().error_for_status().unwrap();
        digest
    }
}
