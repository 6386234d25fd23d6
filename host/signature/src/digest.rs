//! Names bytes by their hash.

/// Returns the digest of some bytes as OCI writes it: `sha256:` and 64 hexadecimal digits.
pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(openssl::sha::sha256(bytes)))
}
