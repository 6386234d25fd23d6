//! Verifies cosign's older signature of an image, whose payload is in the "simple signing" format.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use crate::{error::Error, key::PublicKey};

const SIGNATURE_TYPE: &str = "cosign container image signature";

/// Checks that one of the keys has signed the image whose manifest has this digest. The repository that the payload
/// names is ignored, as cosign ignores it, so that a mirror's copy passes.
pub fn verify(payload: &[u8], signature: &str, manifest_digest: &str, keys: &[PublicKey]) -> Result<(), Error> {
    let signature = BASE64_STANDARD.decode(signature).map_err(|_| Error::Unreadable("it is not in base64"))?;
    if !keys.iter().any(|key| key.has_signed(payload, &signature)) {
        return Err(Error::WrongKeyOrAltered);
    }
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    let critical = &payload["critical"];
    match critical["image"]["docker-manifest-digest"].as_str().filter(|_| critical["type"] == SIGNATURE_TYPE) {
        Some(signed) if signed == manifest_digest => Ok(()),
        Some(signed) => Err(Error::OtherImage { signed: signed.into(), actual: manifest_digest.into() }),
        None => Err(Error::Unreadable("what was signed is not cosign's description of an image")),
    }
}
