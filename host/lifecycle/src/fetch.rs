//! Gets a component's bytes from the bundle, a file, a registry or a ConfigMap.

use std::{
    borrow::Cow,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_api::{NamespacedName, OciSource, Source};
use davit_cluster::Cluster;
use davit_contract::Kind;
use davit_oci::Repository;
use davit_sandbox::{Digest, MAX_COMPONENT_BYTES, disk_cache};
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
            Location::Bundled(bytes) => Cow::Borrowed(*bytes),
            Location::File(file) => {
                let bytes = read_file(&file.path).await;
                bytes.map_err(|cause| StartError::Refused(format!("it cannot be read: {cause}")))?.into()
            }
            Location::Object(source, _) => self.cached_or_pulled(source).await?.into(),
        })
    }

    /// Returns the component with the source's digest, from the cache folder if that has it.
    async fn cached_or_pulled(&self, source: &Source) -> Result<Vec<u8>, StartError> {
        let name: String = source.digest.chars().filter(char::is_ascii_alphanumeric).collect();
        let copy = self.cache_dir.as_ref().map(|folder| folder.join(name).with_extension("wasm"));
        if let Some(copy) = &copy
            && let Ok(bytes) = read_file(copy).await
            && Digest::of(&bytes).to_string() == source.digest
        {
            disk_cache::mark_used(copy);
            return Ok(bytes);
        }
        let bytes = match (&source.oci, &source.config_map) {
            (Some(oci), _) => self.pull(oci, &source.digest).await?,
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

    async fn pull(&self, oci: &OciSource, digest: &str) -> Result<Vec<u8>, StartError> {
        let logins = match &oci.pull_secret {
            Some(secret) => Some(self.field("Secret", secret, "/data/.dockerconfigjson").await?),
            None => None,
        };
        let pull = async {
            Repository::open(&oci.repository, oci.plain_http, logins.as_deref())?
                .pull(digest, MAX_COMPONENT_BYTES)
                .await
        };
        pull.await.map_err(|error| match error {
            davit_oci::Error::Reference(_) | davit_oci::Error::TooLarge(_) => StartError::refused(error),
            _ => StartError::Waiting(format!("cannot pull {digest} from {}: {error}", oci.repository)),
        })
    }

    /// Reads a base64 field of a ConfigMap or a Secret.
    async fn field(&self, kind: &'static str, at: &NamespacedName, pointer: &str) -> Result<Vec<u8>, StartError> {
        let target = Kind::new("v1", kind).object(Some(&at.namespace), &at.name);
        let json =
            self.cluster.get(&target).await?.ok_or_else(|| StartError::Waiting(format!("{target} does not exist")))?;
        let object: Value = serde_json::from_slice(&json).unwrap_or_default();
        let bytes = object.pointer(pointer).and_then(|text| BASE64_STANDARD.decode(text.as_str()?).ok());
        bytes.ok_or_else(|| StartError::Waiting(format!("{target} has no {pointer}")))
    }
}

/// Reads at most one byte more than a component may have, so that the sandbox can refuse it as too large.
async fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    tokio::fs::File::open(path).await?.take(MAX_COMPONENT_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    Ok(bytes)
}
