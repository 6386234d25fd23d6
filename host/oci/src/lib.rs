//! Pushes plugins to OCI registries, and pulls them by the digest of the component itself.

mod login;

use std::{error::Error as _, time::Duration};

use futures::TryStreamExt;
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{ClientConfig, ClientProtocol, Config, ImageLayer},
    errors::OciDistributionError,
    manifest::OciImageManifest,
    secrets::RegistryAuth,
};
use serde_json::json;

/// The CNCF's layout for WebAssembly artifacts.
const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const SILENCE: Duration = Duration::from_secs(30);
const PULL_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a reference such as registry.example/team/name")]
    Reference(String),
    #[error("the login is not a Docker config.json with a usable entry in auths")]
    Login,
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("{0}")]
    Registry(String),
}

impl From<OciDistributionError> for Error {
    fn from(error: OciDistributionError) -> Self {
        let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        Self::Registry(format!("{:.300}", root.map_or_else(|| error.to_string(), ToString::to_string)))
    }
}

pub struct Repository {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
}

impl Repository {
    /// `logins` is a Docker `config.json`.
    pub fn open(reference: &str, plain_http: bool, logins: Option<&[u8]>) -> Result<Self, Error> {
        let reference: Reference = reference.parse().map_err(|_| Error::Reference(reference.into()))?;
        let auth =
            logins.map_or(Ok(RegistryAuth::Anonymous), |json| login::for_registry(json, reference.registry()))?;
        let client = Client::try_from(ClientConfig {
            protocol: if plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(SILENCE),
            read_timeout: Some(SILENCE),
            use_monolithic_push: true,
            ..ClientConfig::default()
        })?;
        Ok(Self { client, reference, auth })
    }

    /// Without the tag.
    pub fn name(&self) -> String {
        format!("{}/{}", self.reference.registry(), self.reference.repository())
    }

    pub async fn push(&self, component: Vec<u8>) -> Result<(), Error> {
        let layer = ImageLayer::new(component, LAYER_TYPE.into(), None);
        let config = json!({
            "created": jiff::Timestamp::UNIX_EPOCH,
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer.sha256_digest()],
        });
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
        self.client.auth(&self.reference, &self.auth, RegistryOperation::Push).await?;
        for (blob, descriptor) in [(layer.data, &manifest.layers[0]), (config.data, &manifest.config)] {
            match self.client.push_blob(&self.reference, blob, &descriptor.digest).await {
                // Some registries do not say where they have put a blob, and we have no need to know.
                Ok(_) | Err(OciDistributionError::RegistryNoLocationError) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.client.push_manifest(&self.reference, &manifest.into()).await?;
        Ok(())
    }

    /// The client checks what arrives against the digest.
    pub async fn pull(&self, digest: &str, max_bytes: usize) -> Result<Vec<u8>, Error> {
        let pull = async {
            self.client.auth(&self.reference, &self.auth, RegistryOperation::Pull).await?;
            let mut blob = self.client.pull_blob_stream(&self.reference, digest).await?;
            let mut bytes = Vec::new();
            while blob.content_length.unwrap_or_default().max(bytes.len() as u64) <= max_bytes as u64 {
                match blob.try_next().await.map_err(|cause| Error::Registry(cause.to_string()))? {
                    Some(chunk) => bytes.extend(chunk),
                    None => return Ok(bytes),
                }
            }
            Err(Error::TooLarge(max_bytes))
        };
        let too_slow = |_| Err(Error::Registry(format!("the pull took more than {PULL_TIMEOUT:?}")));
        tokio::time::timeout(PULL_TIMEOUT, pull).await.unwrap_or_else(too_slow)
    }
}
