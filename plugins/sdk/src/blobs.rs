//! Reads the manifests of OCI images, and has the host store and serve their layers and other files.

pub use davit_contract::blob::{
    Blob, BlobBody, FormFile, Overlay, REGISTRY_NOT_ALLOWED, RegistryRule, Repository, Source, Upload, WebFile,
    is_digest, without_secrets,
};
use serde::de::DeserializeOwned;

use crate::{
    Result,
    bindings::{davit::operator::blobs as host, decode, encode},
    http::Response,
};

/// Reads the manifest or index with this tag or digest.
#[track_caller]
pub fn read_manifest<T: DeserializeOwned>(repository: &Repository, reference: &str) -> Result<T> {
    decode("OCI manifest", &host::read_manifest(&encode(repository), reference)?)
}

/// Returns the size that a web server states for a file.
#[track_caller]
pub fn measure(file: &WebFile) -> Result<u64> {
    Ok(host::measure(&encode(file))?)
}

/// Returns whether this replica has the blob, and otherwise starts its download. Nothing wakes the plugin when that
/// ends, so ask again later.
#[track_caller]
pub fn fetch(blob: &Blob) -> Result<bool> {
    Ok(host::fetch(&encode(blob))?)
}

/// A listener's response that the host streams from a blob.
#[track_caller]
pub fn respond(body: &BlobBody, content_type: &str) -> Result<Response> {
    host::attach(&encode(body))?;
    Ok(Response { status: 200, headers: vec![("content-type".into(), content_type.into())], body: Vec::new() })
}
