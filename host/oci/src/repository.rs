//! Pushes a component to one repository of a registry, and pulls it and its signatures from there.

use std::time::Duration;

use davit_contract::blob::is_digest;
use davit_signature::{Evidence, digest_of};
use futures::TryStreamExt;
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{ClientConfig, ClientProtocol},
    errors::OciDistributionError,
    manifest::OCI_IMAGE_MEDIA_TYPE,
    secrets::RegistryAuth,
};
use reqwest::header::HeaderValue;

use crate::{
    error::Error,
    login,
    manifest::{Manifest, PluginImage},
    reader::Reader,
    signatures,
};

const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(60);
const PULL_TIMEOUT: Duration = Duration::from_secs(300);

/// The two digests of a plugin in a registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pinned {
    /// The digest that registries show and that cosign signs.
    pub manifest_digest: String,
    /// The digest of the component itself, by which it is pulled.
    pub component_digest: String,
}

pub struct Repository {
    pub(crate) client: Client,
    pub(crate) reference: Reference,
    pub(crate) auth: RegistryAuth,
    plain_http: bool,
}

impl Repository {
    /// Prepares a client for the repository, without any request. `logins` is the content of a Docker `config.json`, of
    /// which only `auths` counts: no credential helper is run.
    pub fn open(reference: &str, plain_http: bool, logins: Option<&[u8]>) -> Result<Self, Error> {
        Self::at(parse(reference)?, plain_http, logins)
    }

    /// Prepares a client with the login of `docker login`. This blocks while a credential helper runs.
    pub fn open_as_user(reference: &str, plain_http: bool) -> Result<Self, Error> {
        let repository = Self::open(reference, plain_http, None)?;
        Ok(Self { auth: login::of_user(repository.reference.registry())?, ..repository })
    }

    pub(crate) fn at(reference: Reference, plain_http: bool, logins: Option<&[u8]>) -> Result<Self, Error> {
        let auth =
            logins.map_or(Ok(RegistryAuth::Anonymous), |json| login::for_registry(json, reference.registry()))?;
        let client = Client::try_from(ClientConfig {
            protocol: if plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            connect_timeout: Some(IDLE_TIMEOUT),
            read_timeout: Some(IDLE_TIMEOUT),
            use_monolithic_push: true,
            ..ClientConfig::default()
        })?;
        Ok(Self { client, reference, auth, plain_http })
    }

    /// Tells whether the text is a reference that has a tag or a digest of its own, rather than an implied `latest`.
    pub fn is_versioned(reference: &str) -> bool {
        // A colon before the last slash belongs to the registry's port.
        parse(reference).is_ok() && reference.rsplit('/').next().is_some_and(|name| name.contains(':'))
    }

    /// Returns the registry and repository, without the tag.
    pub fn name(&self) -> String {
        format!("{}/{}", self.reference.registry(), self.reference.repository())
    }

    /// Looks up the plugin that the reference names. If it has both a tag and a digest, the digest counts.
    pub async fn resolve(&self) -> Result<Pinned, Error> {
        within(LOOKUP_TIMEOUT, "the lookup", async {
            let digest = self.reference.digest().map(checked).transpose()?;
            let version = digest.or(self.reference.tag()).unwrap_or("latest");
            let manifest = self.existing_manifest(&self.reader().await?, version).await?;
            let component_digest = Manifest::parse(&manifest)
                .component_digest()
                .map_err(|reason| Error::NotAPlugin { reference: self.reference.whole(), reason })?;
            Ok(Pinned { manifest_digest: digest_of(&manifest), component_digest })
        })
        .await
    }

    pub async fn push(&self, component: Vec<u8>) -> Result<Pinned, Error> {
        let PluginImage { component_digest, config, manifest } = PluginImage::of(&component);
        let manifest_digest = digest_of(manifest.as_bytes());
        if self.reference.digest().is_some_and(|named| named != manifest_digest) {
            return Err(Error::Registry(format!(
                "the component's image has the digest {manifest_digest}; push to a tag"
            )));
        }
        self.client.auth(&self.reference, &self.auth, RegistryOperation::Push).await?;
        for (digest, blob) in [(component_digest.clone(), component), (digest_of(config.as_bytes()), config.into())] {
            match self.client.push_blob(&self.reference, blob, &digest).await {
                // Some registries do not say where they have put a blob, and the push does not need to know.
                Ok(_) | Err(OciDistributionError::RegistryNoLocationError) => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.client
            .push_manifest_raw(&self.reference, manifest, HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE))
            .await?;
        Ok(Pinned { manifest_digest, component_digest })
    }

    /// Downloads the component with this digest. The OCI client verifies the content against the digest.
    pub async fn pull(&self, digest: &str, max_bytes: usize) -> Result<Vec<u8>, Error> {
        within(PULL_TIMEOUT, "the pull", async {
            self.client.auth(&self.reference, &self.auth, RegistryOperation::Pull).await?;
            let mut blob = match self.client.pull_blob_stream(&self.reference, digest).await {
                Ok(blob) => blob,
                Err(error) => return Err(self.explain_missing_blob(digest, error).await),
            };
            let mut bytes = Vec::new();
            while blob.content_length.unwrap_or_default().max(bytes.len() as u64) <= max_bytes as u64 {
                match blob.try_next().await.map_err(|cause| Error::Registry(cause.to_string()))? {
                    Some(chunk) => bytes.extend(chunk),
                    // Some registries serve a manifest as a blob too.
                    None => return self.mistaken_manifest(digest, &bytes).map_or(Ok(bytes), Err),
                }
            }
            Err(Error::TooLarge(max_bytes))
        })
        .await
    }

    /// Downloads the signatures of the image with this manifest, or else of the image that `push` makes for the
    /// component. An image without signatures has empty evidence.
    pub async fn evidence(&self, component: &[u8], manifest_digest: Option<&str>) -> Result<Evidence, Error> {
        within(LOOKUP_TIMEOUT, "the search for signatures", async {
            let manifest_digest = manifest_digest.map(checked).transpose()?;
            let reader = self.reader().await?;
            let manifest = match manifest_digest {
                Some(digest) => self.existing_manifest(&reader, digest).await?,
                None => PluginImage::of(component).manifest.into(),
            };
            Ok(Evidence::of_image(&manifest, signatures::attached_to(&reader, &digest_of(&manifest)).await?))
        })
        .await
    }

    async fn reader(&self) -> Result<Reader, Error> {
        let token = self.client.auth(&self.reference, &self.auth, RegistryOperation::Pull).await?;
        let auth = token.map_or_else(|| self.auth.clone(), RegistryAuth::Bearer);
        Reader::new(&self.reference, self.plain_http, auth, IDLE_TIMEOUT)
    }

    async fn existing_manifest(&self, reader: &Reader, version: &str) -> Result<Vec<u8>, Error> {
        let separator = if is_digest(version) { '@' } else { ':' };
        let error = match reader.manifest(version).await {
            Ok(Some(manifest)) => return Ok(manifest),
            Ok(None) => Error::NotFound(format!("{}{separator}{version}", self.name())),
            // Some registries fail, rather than find nothing, when a blob is asked for as a manifest.
            Err(error) => error,
        };
        let is_blob = is_digest(version) && self.client.blob_exists(&self.reference, version).await.unwrap_or(false);
        Err(if is_blob { Error::ComponentDigest(version.into()) } else { error })
    }

    /// Asks whether a digest that the registry has refused as a blob's is a manifest's.
    async fn explain_missing_blob(&self, digest: &str, error: OciDistributionError) -> Error {
        use OciDistributionError::{RegistryError, ServerError};
        if is_digest(digest)
            && matches!(error, RegistryError { .. } | ServerError { code: 404, .. })
            && let Ok(reader) = self.reader().await
            && let Ok(Some(manifest)) = reader.manifest(digest).await
            && let Some(mistake) = self.mistaken_manifest(digest, &manifest)
        {
            return mistake;
        }
        error.into()
    }

    /// Names the mistake if what was asked for as a component is a manifest.
    fn mistaken_manifest(&self, digest: &str, content: &[u8]) -> Option<Error> {
        let manifest = Some(Manifest::parse(content)).filter(|it| it.layers.is_some() || it.manifests.is_some())?;
        Some(match manifest.component_digest() {
            Ok(component_digest) => Error::ManifestDigest { component_digest },
            Err(reason) => Error::NotAPlugin { reference: format!("the manifest {}@{digest}", self.name()), reason },
        })
    }
}

fn parse(reference: &str) -> Result<Reference, Error> {
    reference.parse().map_err(|_| Error::Reference(reference.into()))
}

fn checked(digest: &str) -> Result<&str, Error> {
    if is_digest(digest) { Ok(digest) } else { Err(Error::Digest(digest.into())) }
}

async fn within<T>(limit: Duration, step: &str, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let too_slow = |_| Err(Error::Registry(format!("{step} took more than {limit:?}")));
    tokio::time::timeout(limit, work).await.unwrap_or_else(too_slow)
}
