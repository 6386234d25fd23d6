//! Downloads manifests and blobs for the blob store, and sorts a registry's failures by what a person must do.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use davit_blobs::{Chunks, FileLocation, Location, Registries, RepositoryLocation};
use davit_contract::{Error, ErrorKind, blob::is_digest};
use futures::{StreamExt, TryStreamExt, future::ready};
use oci_client::{
    Reference, RegistryOperation,
    errors::{DigestError, OciDistributionError, OciErrorCode},
};

use crate::{files, manifest::MANIFEST_TYPES, repository::Repository};

const MAX_MANIFEST_BYTES: usize = 1 << 20;
/// A plugin's call waits for a manifest, so a registry that hangs must not hold it for long.
const MANIFEST_TIMEOUT: Duration = Duration::from_secs(10);

pub struct OciRegistries;

fn unavailable(location: &RepositoryLocation, cause: &str) -> Error {
    let message = format!("the registry {} is unavailable: {cause}", location.registry);
    ErrorKind::Unreachable.because(message).with_reason("RegistryUnavailable")
}

fn classify(location: &RepositoryLocation, reference: &str, error: OciDistributionError) -> Error {
    use OciDistributionError::{AuthenticationFailure, RegistryError, ServerError, UnauthorizedError};
    use OciErrorCode::{BlobUnknown, Denied, ManifestUnknown, NameUnknown, NotFound, Unauthorized};
    let RepositoryLocation { registry, path, logins, .. } = location;
    let says = |codes: &[OciErrorCode]| matches!(&error, RegistryError { envelope, .. } if envelope.errors.iter().any(|it| codes.contains(&it.code)));
    if says(&[BlobUnknown, ManifestUnknown, NameUnknown, NotFound]) || matches!(error, ServerError { code: 404, .. }) {
        ErrorKind::NotFound.because(format!("{registry}/{path} has no {reference}")).with_reason("ImageNotFound")
    } else if says(&[Denied, Unauthorized])
        || matches!(error, AuthenticationFailure(_) | UnauthorizedError { .. } | ServerError { code: 403, .. })
    {
        let login = if logins.is_some() { "with the pull secret" } else { "without a pull secret" };
        let message = format!("{registry} refuses access to {path} {login}, or has no such repository");
        ErrorKind::Unreachable.because(message).with_reason("RegistryUnauthorized")
    } else if let OciDistributionError::DigestError(cause) = error {
        let message = format!("the manifest {reference} of {registry}/{path} does not match its digest: {cause}");
        ErrorKind::Invalid.because(message).with_reason("DigestMismatch")
    } else {
        // The messages of the two mistakes with TLS advise a plugin's switches, which a blob's location does not have.
        match crate::error::Error::from(error) {
            crate::error::Error::NoTls => unavailable(location, "it answers in plain HTTP, without TLS"),
            crate::error::Error::NeedsTls => unavailable(location, "it expects TLS, and was asked in plain HTTP"),
            cause => unavailable(location, &cause.to_string()),
        }
    }
}

async fn log_in(location: &RepositoryLocation, reference: &str) -> Result<Repository, Error> {
    let with = if is_digest(reference) { Reference::with_digest } else { Reference::with_tag };
    let named = with(location.registry.clone(), location.path.clone(), reference.into());
    let repository = Repository::at(named, location.is_plain_http, location.logins.as_deref().map(str::as_bytes))
        .map_err(|cause| ErrorKind::Invalid.because(cause.to_string()).with_reason("InvalidSecret"))?;
    let logged_in = repository.client.auth(&repository.reference, &repository.auth, RegistryOperation::Pull).await;
    logged_in.map(|_| repository).map_err(|error| classify(location, reference, error))
}

#[async_trait]
impl Registries for OciRegistries {
    async fn manifest(&self, location: &RepositoryLocation, reference: &str) -> Result<Bytes, Error> {
        let pull = async {
            let Repository { client, reference: named, auth, .. } = log_in(location, reference).await?;
            let pulled = client.pull_manifest_raw(&named, &auth, &MANIFEST_TYPES).await;
            pulled.map_err(|error| classify(location, reference, error))
        };
        let too_slow = |_| unavailable(location, &format!("it did not answer within {MANIFEST_TIMEOUT:?}"));
        match tokio::time::timeout(MANIFEST_TIMEOUT, pull).await.map_err(too_slow)?? {
            (manifest, _) if manifest.len() <= MAX_MANIFEST_BYTES => Ok(manifest),
            _ => Err(ErrorKind::Invalid
                .because(format!("the manifest is larger than {} MiB", MAX_MANIFEST_BYTES >> 20))
                .with_reason("InvalidImage")),
        }
    }

    async fn measure(&self, location: &FileLocation) -> Result<u64, Error> {
        files::measure(location).await
    }

    async fn blob(&self, location: &Location, digest: &str) -> Result<Chunks, Error> {
        let location = match location {
            Location::Repository(repository) => repository,
            Location::File(file) => return files::download(file).await,
        };
        let Repository { client, reference, .. } = log_in(location, digest).await?;
        let pulled = client.pull_blob_stream(&reference, digest).await;
        let (chunks, location) = (pulled.map_err(|error| classify(location, digest, error))?.stream, location.clone());
        // The client ends the stream with an error for a wrong digest. The store finds that too, and says more.
        let is_mismatch = |error: &std::io::Error| error.get_ref().is_some_and(|cause| cause.is::<DigestError>());
        let content = chunks.take_while(move |chunk| ready(!chunk.as_ref().is_err_and(is_mismatch)));
        Ok(content.map_err(move |_| unavailable(&location, "the download broke off")).boxed())
    }
}
