//! Reads small documents from a repository. The OCI client would read a manifest of any size into memory, and takes a
//! registry's failure to list referrers for an empty list.

use std::time::Duration;

use davit_contract::blob::is_digest;
use davit_signature::digest_of;
use oci_client::{Reference, secrets::RegistryAuth};
use reqwest::{
    Client, Response, StatusCode,
    header::{ACCEPT, LINK},
};

use crate::{error::Error, manifest::MANIFEST_TYPES};

const MAX_MANIFEST_BYTES: usize = 1 << 20;
const MAX_ERROR_BYTES: usize = 4 << 10;
const MAX_REFERRER_PAGES: usize = 20;

pub struct Reader {
    client: Client,
    /// The repository's URL in the registry's API.
    base: String,
    auth: RegistryAuth,
}

impl Reader {
    /// `auth` is the token that the registry has issued, or else the login.
    pub fn new(reference: &Reference, plain_http: bool, auth: RegistryAuth, idle: Duration) -> Result<Self, Error> {
        let scheme = if plain_http { "http" } else { "https" };
        Ok(Self {
            client: Client::builder().connect_timeout(idle).read_timeout(idle).build()?,
            base: format!("{scheme}://{}/v2/{}", reference.resolve_registry(), reference.repository()),
            auth,
        })
    }

    /// Returns the manifest with this tag or digest, if the registry has it.
    pub async fn manifest(&self, version: &str) -> Result<Option<Vec<u8>>, Error> {
        let found = self.document(&format!("manifests/{version}"), MAX_MANIFEST_BYTES).await;
        let Some(manifest) = found.map_err(name_oversized_manifest)? else { return Ok(None) };
        if is_digest(version) && digest_of(&manifest) != version {
            return Err(Error::Registry(format!("the registry's manifest {version} does not match that digest")));
        }
        Ok(Some(manifest))
    }

    /// Returns a blob, if the registry has it. The content is not compared with the digest.
    pub async fn blob(&self, digest: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, Error> {
        self.document(&format!("blobs/{digest}"), max_bytes).await
    }

    /// Returns each page that the referrers API has for a manifest. A registry without that API has none.
    pub async fn referrer_pages(&self, digest: &str) -> Result<Vec<Vec<u8>>, Error> {
        let (mut pages, mut query) = (Vec::new(), String::new());
        while pages.len() < MAX_REFERRER_PAGES {
            let response = self.get(&format!("referrers/{digest}{query}")).await?;
            // Registries disagree on how to refuse a path that they do not know.
            if pages.is_empty() && matches!(response.status().as_u16(), 400..=406 | 501) {
                return Ok(pages);
            }
            let next = next_query(&response);
            pages.push(body(successful(response).await?, MAX_MANIFEST_BYTES).await.map_err(name_oversized_manifest)?);
            match next {
                Some(next) => query = next,
                None => return Ok(pages),
            }
        }
        Err(Error::TooManySignatures)
    }

    async fn document(&self, path: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, Error> {
        let response = self.get(path).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        body(successful(response).await?, max_bytes).await.map(Some)
    }

    async fn get(&self, path: &str) -> Result<Response, Error> {
        let request = || self.client.get(format!("{}/{path}", self.base)).header(ACCEPT, MANIFEST_TYPES.join(", "));
        if let RegistryAuth::Bearer(token) = &self.auth {
            return Ok(request().bearer_auth(token).send().await?);
        }
        // The password is sent only if the registry asks for it.
        let response = request().send().await?;
        Ok(match &self.auth {
            RegistryAuth::Basic(username, password) if response.status() == StatusCode::UNAUTHORIZED => {
                request().basic_auth(username, Some(password)).send().await?
            }
            _ => response,
        })
    }
}

/// Keeps a manifest that is too large from being reported as a component that is.
fn name_oversized_manifest(error: Error) -> Error {
    match error {
        Error::TooLarge(limit) => Error::Registry(format!("a manifest is larger than {} MiB", limit >> 20)),
        other => other,
    }
}

/// Returns the query of the next page. The rest of the link is dropped, so that the login cannot go to another host.
fn next_query(response: &Response) -> Option<String> {
    let links = response.headers().get(LINK)?.to_str().ok()?;
    let (target, _) = links.split(',').filter_map(|link| link.split_once('>')).find(|(_, it)| it.contains("next"))?;
    Some(target[target.find('?')?..].into())
}

async fn successful(response: Response) -> Result<Response, Error> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let text = body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    Err(match status.as_u16() {
        400 if Error::is_tls_expected(&text) => Error::NeedsTls,
        401 | 403 => Error::Registry(format!(
            "the registry answered {status}: the login is missing or wrong, or there is no such repository"
        )),
        _ => Error::Registry(format!("the registry answered {status}: {:.300}", text.trim())),
    })
}

async fn body(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > max_bytes {
            return Err(Error::TooLarge(max_bytes));
        }
        bytes.extend(chunk);
    }
    Ok(bytes)
}
