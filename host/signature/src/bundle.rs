//! Verifies a Sigstore bundle, which `cosign sign` attaches to an image and `cosign sign-blob --bundle` writes.

use openssl::hash::{MessageDigest, hash};
use serde::Deserialize;
use sigstore_types::{DsseEnvelope, HashAlgorithm, MessageSignature, SignatureBytes, Subject};

use crate::{error::Error, key::PublicKey};

/// The predicate type of a signature. A statement with any other is an attestation.
pub const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";

/// The parts of a bundle that matter with a key. Sigstore's own `Bundle` would also parse the entries of a transparency
/// log, and so could refuse a good signature for something that is never checked.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    verification_material: Option<Material>,
    dsse_envelope: Option<DsseEnvelope>,
    message_signature: Option<MessageSignature>,
    /// A file's signature, as cosign 2 and `--new-bundle-format=false` write it.
    base64_signature: Option<SignatureBytes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Material {
    public_key: Option<KeyName>,
}

#[derive(Deserialize)]
struct KeyName {
    hint: Option<String>,
}

/// An in-toto statement. Sigstore's own `Statement` requires a predicate, which a signature does not have.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    subject: Vec<Subject>,
    predicate_type: String,
}

impl Bundle {
    pub fn parse(json: &[u8]) -> Result<Self, Error> {
        serde_json::from_slice(json).map_err(|_| Error::Unreadable("it is not a bundle such as cosign writes"))
    }

    /// Checks that one of the keys has signed the image whose manifest has this digest.
    pub fn verify_image(&self, manifest_digest: &str, keys: &[PublicKey]) -> Result<(), Error> {
        let envelope = self.dsse_envelope.as_ref().ok_or(Error::Unreadable("the bundle does not sign an image"))?;
        let [signature] = &envelope.signatures[..] else {
            return Err(Error::Unreadable("the bundle does not have exactly one signature"));
        };
        let message = envelope.pae();
        if !keys.iter().any(|key| key.has_signed(&message, signature.sig.as_bytes())) {
            return Err(self.why_no_key_fits(keys));
        }
        let statement = statement_in(envelope)?;
        if statement.predicate_type != SIGNATURE_PREDICATE {
            return Err(Error::OnlyAttested);
        }
        let digests = statement.subject.into_iter().filter_map(|subject| subject.digest.sha256);
        let signed: Vec<_> = digests.map(|hex| format!("sha256:{hex}")).collect();
        if signed.iter().any(|digest| digest == manifest_digest) {
            return Ok(());
        }
        let signed = signed.into_iter().next().ok_or(Error::Unreadable("the signed statement names no image"))?;
        Err(Error::OtherImage { signed, actual: manifest_digest.into() })
    }

    /// Checks that one of the keys has signed these very bytes.
    pub fn verify_file(&self, file: &[u8], keys: &[PublicKey]) -> Result<(), Error> {
        let signature = self.message_signature.as_ref().map(|it| &it.signature).or(self.base64_signature.as_ref());
        let Some(signature) = signature else {
            return Err(match self.dsse_envelope.as_ref().map(statement_in).transpose()? {
                Some(statement) if statement.predicate_type != SIGNATURE_PREDICATE => Error::OnlyAttested,
                Some(_) => Error::Unreadable("the bundle signs an image; `cosign sign-blob` signs a file"),
                None => Error::Unreadable("the bundle holds no signature"),
            });
        };
        if keys.iter().any(|key| key.has_signed(file, signature.as_bytes())) {
            Ok(())
        } else if self.names_another_file(file) {
            Err(Error::OtherFile)
        } else {
            Err(self.why_no_key_fits(keys))
        }
    }

    /// The digest in a bundle is not signed, so it only chooses the message of a failure.
    fn names_another_file(&self, file: &[u8]) -> bool {
        self.message_signature.as_ref().and_then(|it| it.message_digest.as_ref()).is_some_and(|named| {
            let algorithm = match named.algorithm {
                HashAlgorithm::Sha2256 => MessageDigest::sha256(),
                HashAlgorithm::Sha2384 => MessageDigest::sha384(),
                HashAlgorithm::Sha2512 => MessageDigest::sha512(),
            };
            hash(algorithm, file).is_ok_and(|actual| *actual != *named.digest.as_bytes())
        })
    }

    /// The key's name in a bundle is not signed, so it only chooses the message of a failure.
    fn why_no_key_fits(&self, keys: &[PublicKey]) -> Error {
        match self.verification_material.as_ref().and_then(|it| it.public_key.as_ref()?.hint.as_deref()) {
            Some(hint) if keys.iter().any(|key| key.is_named_by(hint)) => Error::Altered,
            Some(_) => Error::WrongKey,
            None => Error::WrongKeyOrAltered,
        }
    }
}

fn statement_in(envelope: &DsseEnvelope) -> Result<Statement, Error> {
    let statement = serde_json::from_slice(envelope.payload.as_bytes()).ok();
    statement
        .filter(|_| envelope.payload_type == STATEMENT_TYPE)
        .ok_or(Error::Unreadable("the bundle's payload is not an in-toto statement"))
}
