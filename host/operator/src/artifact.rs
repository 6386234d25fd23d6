//! Gets a component's bytes from wherever it is.

use std::{
    borrow::Cow,
    io::{self, Write},
    path::Path,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use davit_api::{NamespacedName, OciSource, Source};
use davit_contract::Kind;
use davit_oci::Repository;
use davit_sandbox::{Digest, MAX_COMPONENT_BYTES};
use serde_json::Value;
use tokio::io::AsyncReadExt;

use crate::{host::Host, setback::Setback, wish::Origin};

pub async fn read(host: &Host, origin: &Origin) -> Result<Cow<'static, [u8]>, Setback> {
    Ok(match origin {
        Origin::Bundled(bytes) => Cow::Borrowed(*bytes),
        Origin::File(file) => {
            let bytes = read_file(&file.path).await;
            bytes.map_err(|cause| Setback::Refused(format!("it cannot be read: {cause}")))?.into()
        }
        Origin::Object(source, _) => kept_or_fetched(host, source).await?.into(),
    })
}

/// One byte more than a component may have, so that the sandbox can say so.
async fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    tokio::fs::File::open(path).await?.take(MAX_COMPONENT_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

async fn kept_or_fetched(host: &Host, source: &Source) -> Result<Vec<u8>, Setback> {
    let name: String = source.digest.chars().filter(char::is_ascii_alphanumeric).collect();
    let copy = host.cache_dir.as_ref().map(|folder| folder.join(name).with_extension("wasm"));
    if let Some(copy) = &copy
        && let Ok(bytes) = read_file(copy).await
        && Digest::of(&bytes).to_string() == source.digest
    {
        return Ok(bytes);
    }
    let bytes = match (&source.oci, &source.config_map) {
        (Some(oci), _) => pull(host, oci, &source.digest).await?,
        (None, Some(map)) => field(host, "ConfigMap", map, "/binaryData/plugin.wasm").await?,
        (None, None) => return Err(Setback::refused("its source names neither a registry nor a ConfigMap")),
    };
    let found = Digest::of(&bytes);
    if found.to_string() != source.digest {
        // The ConfigMap of the same commit may be yet to come.
        return Err(Setback::Waiting(format!("its source has {found}, and not {}", source.digest)));
    }
    if let Some(Err(error)) = copy.as_ref().map(|copy| keep(copy, &bytes)) {
        tracing::warn!(?copy, %error, "the component could not be cached");
    }
    Ok(bytes)
}

async fn pull(host: &Host, oci: &OciSource, digest: &str) -> Result<Vec<u8>, Setback> {
    let logins = match &oci.pull_secret {
        Some(secret) => Some(field(host, "Secret", secret, "/data/.dockerconfigjson").await?),
        None => None,
    };
    let pull = async {
        Repository::open(&oci.repository, oci.plain_http, logins.as_deref())?.pull(digest, MAX_COMPONENT_BYTES).await
    };
    pull.await.map_err(|error| match error {
        davit_oci::Error::Reference(_) | davit_oci::Error::TooLarge(_) => Setback::refused(error),
        _ => Setback::Waiting(format!("cannot pull {digest} from {}: {error}", oci.repository)),
    })
}

async fn field(host: &Host, kind: &'static str, at: &NamespacedName, pointer: &str) -> Result<Vec<u8>, Setback> {
    let target = Kind::new("v1", kind).object(Some(&at.namespace), &at.name);
    let json = host.cluster.get(&target).await?.ok_or_else(|| Setback::Waiting(format!("{target} does not exist")))?;
    let object: Value = serde_json::from_slice(&json).unwrap_or_default();
    let bytes = object.pointer(pointer).and_then(|text| BASE64_STANDARD.decode(text.as_str()?).ok());
    bytes.ok_or_else(|| Setback::Waiting(format!("{target} has no {pointer}")))
}

fn keep(copy: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = copy.parent().expect("it is inside the cache");
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(copy)?;
    Ok(())
}
