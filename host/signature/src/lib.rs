//! Verifies cosign's signatures of a component against public keys, without any I/O.
//!
//! Sigstore's `sigstore-types` reads the formats, and OpenSSL checks the signatures. The key is the only root of trust,
//! so certificates, timestamps and entries of a transparency log are ignored.

mod bundle;
mod digest;
mod error;
mod evidence;
mod key;
mod simple_signing;

pub use bundle::SIGNATURE_PREDICATE;
pub use digest::digest_of;
pub use error::Error;
pub use evidence::{Evidence, ImageSignature, MAX_DOCUMENT_BYTES, MAX_SIGNATURES};
pub use key::PublicKey;
