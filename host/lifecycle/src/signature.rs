//! Checks a component's signature, before anything parses the component.

use std::path::Path;

use davit_api::Source;
use davit_sandbox::disk_cache;
use davit_signature::digest_of;
use davit_signature::{Evidence, PublicKey};

use crate::{
    desired::Location,
    error::StartError,
    fetch::{Fetcher, read_file},
};

/// Sets of keys, each with its name for messages. One key of each set must have signed.
type Demands<'a> = [(&'static str, &'a [PublicKey])];

/// `required` has the administrator's keys. A bundled plugin is part of the binary, and needs no signature.
pub async fn check(
    fetcher: &Fetcher,
    required: &[PublicKey],
    location: &Location,
    component: &[u8],
) -> Result<(), StartError> {
    let own = match location {
        Location::Object(source, _) => source.public_keys.as_deref().map(PublicKey::parse_all).transpose(),
        Location::File(_) | Location::Bundled(_) => Ok(None),
    };
    let own = own
        .map_err(|cause| StartError::Refused(format!("its publicKeys cannot be used: {cause}")))?
        .unwrap_or_default();
    let mut demands = vec![("--plugin-public-keys", required), ("its publicKeys", &own[..])];
    demands.retain(|(_, keys)| !keys.is_empty());
    match location {
        _ if demands.is_empty() => Ok(()),
        Location::Bundled(_) => Ok(()),
        Location::File(file) => {
            let bundle = read_file(&file.path.with_added_extension("sigstore.json")).await;
            verify(&bundle.map(|bundle| Evidence::of_blob(&bundle)).unwrap_or_default(), component, &demands)
        }
        Location::Object(source, _) => check_pulled(fetcher, source, component, &demands).await,
    }
}

/// The evidence is kept beside the cached component, so that a restart needs no registry. It is verified each time.
async fn check_pulled(
    fetcher: &Fetcher,
    source: &Source,
    component: &[u8],
    demands: &Demands<'_>,
) -> Result<(), StartError> {
    let copy = fetcher.cache_file(source, "signed");
    if let Some(copy) = &copy
        && cached(copy).await.is_some_and(|evidence| verify(&evidence, component, demands).is_ok())
    {
        disk_cache::mark_used(copy);
        return Ok(());
    }
    let evidence = fetcher.evidence(source, component).await?;
    verify(&evidence, component, demands)?;
    let json = serde_json::to_vec(&evidence).expect("evidence is plain data");
    if let Some(Err(error)) = copy.as_ref().map(|copy| disk_cache::store(copy, &[&json])) {
        tracing::warn!(?copy, %error, "the signature could not be cached");
    }
    Ok(())
}

async fn cached(file: &Path) -> Option<Evidence> {
    serde_json::from_slice(&read_file(file).await.ok()?).ok()
}

fn verify(evidence: &Evidence, component: &[u8], demands: &Demands) -> Result<(), StartError> {
    demands.iter().try_for_each(|(name, keys)| {
        evidence.verify(component, keys).map_err(|cause| {
            StartError::Unsigned(format!("checked against {name}, {cause} ({})", digest_of(component)))
        })
    })
}
