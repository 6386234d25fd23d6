//! Reads public keys, and checks one signature with one key.

use std::fmt;

use base64::{Engine, prelude::BASE64_STANDARD};
use openssl::{
    hash::MessageDigest,
    nid::Nid,
    pkey::{Id, PKey, Public},
    sha::sha256,
    sign::Verifier,
};
use sigstore_types::DerPublicKey;

use crate::error::Error;

const PEM_START: &str = "-----BEGIN";
const MIN_RSA_BITS: u32 = 2048;

#[derive(Clone)]
pub struct PublicKey {
    key: PKey<Public>,
    /// The hash that cosign 3 pairs with this type of key.
    hash: MessageDigest,
    /// The name that a bundle has for this key: the SHA-256 of its DER form, in base64.
    hint: String,
}

impl PublicKey {
    /// Reads one or more PEM blocks. Text around the blocks, indentation and the kind of line ending do not matter.
    pub fn parse_all(pem: &str) -> Result<Vec<Self>, Error> {
        let text = pem.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let blocks: Vec<_> = text.split(PEM_START).skip(1).collect();
        if blocks.iter().any(|block| block.split("-----").next().is_some_and(|label| label.contains("PRIVATE KEY"))) {
            return Err(Error::PrivateKey);
        }
        if blocks.is_empty() {
            return Err(Error::NoKey);
        }
        blocks.iter().zip(1..).map(|(block, number)| Self::parse(&format!("{PEM_START}{block}"), number)).collect()
    }

    fn parse(block: &str, number: usize) -> Result<Self, Error> {
        let der = DerPublicKey::from_pem(block).map_err(|_| Error::MalformedKey(number))?;
        let key = PKey::public_key_from_der(der.as_bytes()).map_err(|_| Error::MalformedKey(number))?;
        let hash = match (key.id(), key.ec_key().ok().and_then(|key| key.group().curve_name())) {
            (Id::EC, Some(Nid::X9_62_PRIME256V1)) => MessageDigest::sha256(),
            (Id::EC, Some(Nid::SECP384R1)) => MessageDigest::sha384(),
            (Id::EC, Some(Nid::SECP521R1)) => MessageDigest::sha512(),
            (Id::RSA, _) if key.bits() >= MIN_RSA_BITS => MessageDigest::sha256(),
            // Ed25519 is left out, because cosign 3.0 cannot sign a file with it.
            _ => return Err(Error::UnsupportedKey(number)),
        };
        Ok(Self { key, hash, hint: BASE64_STANDARD.encode(sha256(der.as_bytes())) })
    }

    pub(crate) fn is_named_by(&self, hint: &str) -> bool {
        self.hint == hint
    }

    pub(crate) fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let verifies = |hash| {
            let verifier = Verifier::new(hash, &self.key);
            verifier.and_then(|mut verifier| verifier.verify_oneshot(signature, message)).unwrap_or(false)
        };
        // Cosign 2 hashes with SHA-256 whatever the curve.
        verifies(self.hash) || (self.hash != MessageDigest::sha256() && verifies(MessageDigest::sha256()))
    }
}

impl PartialEq for PublicKey {
    fn eq(&self, other: &Self) -> bool {
        self.hint == other.hint
    }
}

impl Eq for PublicKey {}

impl fmt::Debug for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("PublicKey").field(&self.hint).finish()
    }
}
