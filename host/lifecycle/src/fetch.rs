//! Gets a component's bytes from the bundle, a file, a registry or a ConfigMap.

use std::{
    borrow::Cow,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_api::{NamespacedName, OciSource, SIGNATURE_KEY, Source};
use davit_cluster::Cluster;
use davit_contract::Kind;
use davit_oci::Repository;
use davit_sandbox::{Digest, MAX_COMPONENT_BYTES, disk_cache};
use davit_signature::Evidence;
use serde_json::Value;
use tokio::io::AsyncReadExt;

use crate::{desired::Location, error::StartError};

pub struct Fetcher {
    pub cluster: Arc<Cluster>,
    /// The folder that keeps a copy of each pulled component, for when its registry is down.
    pub cache_dir: Option<PathBuf>,
}

impl Fetcher {
    pub async fn fetch(&self, location: &Location) -> Result<Cow<'static, [u8]>, StartError> {
        Ok(match location {
            Location::Bundled(embedded) => Cow::Borrowed(embedded.bytes),
            Location::File(file) => {
                let bytes = read_file(&file.path).await;
                bytes.map_err(|cause| StartError::Refused(format!("it cannot be read: {cause}")))?.into()
            }
            Location::Object(source, _) => self.cached_or_pulled(source).await?.into(),
        })
    }

    /// Returns the signatures that the source has for its component, which may be none.
    pub async fn evidence(&self, source: &Source, component: &[u8]) -> Result<Evidence, StartError> {
        match (&source.oci, &source.config_map) {
            (Some(oci), _) => {
                let found = self.open(oci).await?.evidence(component, oci.manifest_digest.as_deref()).await;
                found.map_err(|error| pull_error(error, "its signatures", oci))
            }
            (None, Some(map)) => {
                let map = self.object("ConfigMap", map).await?;
                let as_text = map["data"][SIGNATURE_KEY].as_str().map(|text| text.as_bytes().to_vec());
                let bundle = decoded(&map["binaryData"][SIGNATURE_KEY]).or(as_text);
                Ok(bundle.map(|bundle| Evidence::of_blob(&bundle)).unwrap_or_default())
            }
            (None, None) => Ok(Evidence::default()),
        }
    }

    /// The file in the cache folder for something that belongs to the source's component.
    pub fn cache_file(&self, source: &Source, extension: &str) -> Option<PathBuf> {
        let name: String = source.digest.chars().filter(char::is_ascii_alphanumeric).collect();
        self.cache_dir.as_ref().map(|folder| folder.join(name).with_extension(extension))
    }

    /// Returns the component with the source's digest, from the cache folder if that has it.
    async fn cached_or_pulled(&self, source: &Source) -> Result<Vec<u8>, StartError> {
        let copy = self.cache_file(source, "wasm");
        if let Some(copy) = &copy
            && let Ok(bytes) = read_file(copy).await
            && Digest::of(&bytes).to_string() == source.digest
        {
            disk_cache::mark_used(copy);
            return Ok(bytes);
        }
        let bytes = match (&source.oci, &source.config_map) {
            (Some(oci), _) => {
                let pulled = self.open(oci).await?.pull(&source.digest, MAX_COMPONENT_BYTES).await;
                pulled.map_err(|error| pull_error(error, &source.digest, oci))?
            }
            (None, Some(map)) => self.field("ConfigMap", map, "/binaryData/plugin.wasm").await?,
            (None, None) => return Err(StartError::refused("its source names neither a registry nor a ConfigMap")),
        };
        let found = Digest::of(&bytes);
        if found.to_string() != source.digest {
            // A mismatch is not final, since GitOps may apply the Plugin before the ConfigMap of the same commit.
            return Err(StartError::Waiting(format!("its source has {found}, and not {}", source.digest)));
        }
        if let Some(Err(error)) = copy.as_ref().map(|copy| disk_cache::store(copy, &[&bytes])) {
            tracing::warn!(?copy, %error, "the component could not be cached");
        }
        Ok(bytes)
    }

    async fn open(&self, oci: &OciSource) -> Result<Repository, StartError> {
        let logins = match &oci.pull_secret {
            Some(secret) => Some(self.field("Secret", secret, "/data/.dockerconfigjson").await?),
            None => None,
        };
        Repository::open(&oci.repository, oci.plain_http, logins.as_deref())
            .map_err(|it| pull_error(it, "anything", oci))
    }

    /// Reads a base64 field of a ConfigMap or a Secret.
    async fn field(&self, kind: &'static str, at: &NamespacedName, pointer: &str) -> Result<Vec<u8>, StartError> {
        let missing = || StartError::Waiting(format!("{kind} {}/{} has no {pointer}", at.namespace, at.name));
        self.object(kind, at).await?.pointer(pointer).and_then(decoded).ok_or_else(missing)
    }

    async fn object(&self, kind: &'static str, at: &NamespacedName) -> Result<Value, StartError> {
        let target = Kind::new("v1", kind).object(Some(&at.namespace), &at.name);
        let json =
            self.cluster.get(&target).await?.ok_or_else(|| StartError::Waiting(format!("{target} does not exist")))?;
        Ok(serde_json::from_slice(&json).unwrap_or_default())
    }
}

fn decoded(field: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(field.as_str()?).ok()
}

fn pull_error(error: davit_oci::Error, what: &str, oci: &OciSource) -> StartError {
    use davit_oci::Error::{ComponentDigest, Digest, ManifestDigest, NotAPlugin, Reference, TooLarge};
    match error {
        Reference { .. }
        | TooLarge { .. }
        | ManifestDigest { .. }
        | ComponentDigest { .. }
        | NotAPlugin { .. }
        | Digest { .. } => StartError::refused(error),
        _ => StartError::Waiting(format!("cannot pull {what} from {}: {error}", oci.repository)),
    }
}

/// Reads at most one byte more than a component may have, so that the sandbox can refuse it as too large.
pub async fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    tokio::fs::File::open(path).await?.take(MAX_COMPONENT_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    Ok(bytes)
}
