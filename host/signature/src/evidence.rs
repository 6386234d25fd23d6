//! Holds a component's signatures, and follows the chain from a key to the component's bytes.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sigstore_types::PayloadBytes;

use crate::{bundle::Bundle, digest::digest_of, error::Error, key::PublicKey, simple_signing};

/// The size limit of a bundle, a signed payload and an image's manifest. A bundle with a log entry has about 10 KiB.
pub const MAX_DOCUMENT_BYTES: usize = 64 << 10;
pub const MAX_SIGNATURES: usize = 100;

/// All that is needed to verify a component offline. Nothing in it is trusted, so it may be cached anywhere. The
/// default has no signature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence(Signed);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Signed {
    #[default]
    Nothing,
    File {
        bundle: PayloadBytes,
    },
    Image {
        manifest: PayloadBytes,
        signatures: Vec<ImageSignature>,
    },
}

/// Something that is attached to an image in a registry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ImageSignature {
    /// A Sigstore bundle, as cosign 3 attaches it.
    Bundle(PayloadBytes),
    /// Cosign's older format: a payload, and its signature in base64.
    SimpleSigning { payload: PayloadBytes, signature: String },
    /// A bundle that is labelled as an attestation, and so was not downloaded.
    Attestation,
    /// A signature that is larger than [`MAX_DOCUMENT_BYTES`], and so was not downloaded.
    Oversized,
}

impl Evidence {
    /// Takes the file that `cosign sign-blob --bundle` wrote for the component.
    pub fn of_blob(bundle: &[u8]) -> Self {
        Self(Signed::File { bundle: bundle.into() })
    }

    /// Takes the exact bytes of an image's manifest, and what is attached to that image.
    pub fn of_image(manifest: &[u8], signatures: Vec<ImageSignature>) -> Self {
        if signatures.is_empty() {
            Self::default()
        } else {
            Self(Signed::Image { manifest: manifest.into(), signatures })
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0 == Signed::Nothing
    }

    /// Succeeds if any of the keys has signed the component, or an image that has the component as a layer.
    pub fn verify(&self, component: &[u8], keys: &[PublicKey]) -> Result<(), Error> {
        if keys.is_empty() {
            return Err(Error::NoKey);
        }
        match &self.0 {
            Signed::Nothing => Err(Error::Unsigned),
            Signed::File { bundle } => Bundle::parse(bounded(bundle)?)?.verify_file(component, keys),
            Signed::Image { manifest, signatures } => {
                let manifest = bounded(manifest)?;
                let manifest_digest = digest_of(manifest);
                verify_any(signatures, &manifest_digest, keys)?;
                let component = digest_of(component);
                if has_layer(manifest, &component) {
                    Ok(())
                } else {
                    Err(Error::OtherComponent { manifest: manifest_digest, component })
                }
            }
        }
    }
}

impl ImageSignature {
    fn verify(&self, manifest_digest: &str, keys: &[PublicKey]) -> Result<(), Error> {
        match self {
            Self::Bundle(bundle) => Bundle::parse(bounded(bundle)?)?.verify_image(manifest_digest, keys),
            Self::SimpleSigning { payload, signature } => {
                simple_signing::verify(bounded(payload)?, signature, manifest_digest, keys)
            }
            Self::Attestation => Err(Error::OnlyAttested),
            Self::Oversized => Err(TOO_LARGE),
        }
    }
}

const TOO_LARGE: Error = Error::Unreadable("it is too large");

fn bounded(document: &PayloadBytes) -> Result<&[u8], Error> {
    Some(document.as_bytes()).filter(|bytes| bytes.len() <= MAX_DOCUMENT_BYTES).ok_or(TOO_LARGE)
}

fn verify_any(signatures: &[ImageSignature], manifest_digest: &str, keys: &[PublicKey]) -> Result<(), Error> {
    if signatures.len() > MAX_SIGNATURES {
        return Err(Error::Unreadable("the image has too many signatures"));
    }
    let mut closest = Error::Unsigned;
    for signature in signatures {
        match signature.verify(manifest_digest, keys) {
            Ok(()) => return Ok(()),
            Err(error) => closest = std::cmp::max_by_key(closest, error, Error::closeness),
        }
    }
    Err(closest)
}

fn has_layer(manifest: &[u8], digest: &str) -> bool {
    let manifest: Value = serde_json::from_slice(manifest).unwrap_or_default();
    manifest["layers"].as_array().is_some_and(|layers| layers.iter().any(|layer| layer["digest"] == digest))
}
