//! Why a push or a pull failed.

use std::{error::Error as _, path::PathBuf};

use davit_signature::MAX_SIGNATURES;
use oci_client::errors::OciDistributionError;

/// How rustls describes a reply that is not TLS. Its error is wrapped too deeply to be matched by type.
const NOT_TLS: &str = "InvalidContentType";
/// How hyper describes a reply that is not HTTP, such as a TLS alert.
const NOT_HTTP: &str = "invalid HTTP version parsed";
/// What Go's servers, nginx and Apache answer to plain HTTP on a port with TLS.
const TLS_EXPECTED: [&str; 3] =
    ["HTTP request to an HTTPS server", "plain HTTP request was sent to HTTPS port", "plain HTTP to an SSL-enabled"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a reference such as registry.example/team/name")]
    Reference(String),
    #[error("{0:.100?} is not a digest, which is sha256: and 64 hexadecimal digits")]
    Digest(String),
    #[error("the registry login is not a Docker config.json with a usable entry in auths")]
    Login,
    #[error("cannot use {}: {cause}", path.display())]
    DockerConfig { path: PathBuf, cause: String },
    #[error("the credential helper {program}, which Docker's config.json names, {problem}")]
    CredentialHelper { program: String, problem: String },
    #[error(
        "the registry answers in plain HTTP, without TLS; if that is intended, pass --plain-http, or set \
         plainHttp in the Plugin"
    )]
    NoTls,
    #[error("the registry expects TLS; leave out --plain-http, or plainHttp in the Plugin")]
    NeedsTls,
    #[error("the registry has no {0}")]
    NotFound(String),
    #[error("{reference} is not a plugin: {reason}")]
    NotAPlugin { reference: String, reason: &'static str },
    #[error("that is the digest of the image's manifest; the digest of the component in it is {component_digest}")]
    ManifestDigest { component_digest: String },
    #[error("{0} is the digest of a component or another blob; a reference takes a tag, or the digest of a manifest")]
    ComponentDigest(String),
    #[error("the image has more than {MAX_SIGNATURES} signatures and attestations; delete some")]
    TooManySignatures,
    #[error("it is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("{0}")]
    Registry(String),
}

impl Error {
    /// Recognizes the body with which a server complains of plain HTTP.
    pub(crate) fn is_tls_expected(body: &str) -> bool {
        TLS_EXPECTED.iter().any(|phrase| body.contains(phrase))
    }
}

impl From<OciDistributionError> for Error {
    fn from(error: OciDistributionError) -> Self {
        let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
        let text = root.map_or_else(|| error.to_string(), ToString::to_string);
        match &error {
            OciDistributionError::RequestError(_) if text.contains(NOT_TLS) => Self::NoTls,
            OciDistributionError::RequestError(request)
                if text.contains(NOT_HTTP) && request.url().is_some_and(|url| url.scheme() == "http") =>
            {
                Self::NeedsTls
            }
            OciDistributionError::ServerError { code: 400, message, .. } if Self::is_tls_expected(message) => {
                Self::NeedsTls
            }
            _ => Self::Registry(format!("{text:.300}")),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        OciDistributionError::from(error).into()
    }
}
