//! Why a key or a signature is not accepted.

/// Each message completes "the plugin is refused: …", and none quotes a key's text. The same input always fails in the
/// same way, so a retry needs other keys or fresh evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("no public key is given; a key starts with -----BEGIN PUBLIC KEY-----, as cosign.pub does")]
    NoKey,
    #[error("a private key is given in place of a public one; use cosign.pub, and treat the private key as exposed")]
    PrivateKey,
    #[error("key {0} is not a whole PEM block of the type PUBLIC KEY, such as cosign.pub holds")]
    MalformedKey(usize),
    #[error("key {0} is of an unsupported type; use ECDSA with P-256, P-384 or P-521, or RSA with 2048 bits or more")]
    UnsupportedKey(usize),

    #[error("it has no signature")]
    Unsigned,
    #[error("it has an attestation, but no signature; sign it with `cosign sign` or `cosign sign-blob`")]
    OnlyAttested,
    #[error("its signature cannot be read: {0}")]
    Unreadable(&'static str),
    #[error("it is signed by another key, not by a trusted one")]
    WrongKey,
    /// Cosign's older formats do not name the key, so the two causes look the same.
    #[error("its signature fits no trusted key: another key made it, or what was signed has been altered")]
    WrongKeyOrAltered,
    #[error("its signature names a trusted key, but the signature or what was signed has been altered")]
    Altered,
    #[error("its signature was made for another image, {signed:.71}, and not for {actual}")]
    OtherImage { signed: String, actual: String },
    #[error("its signature was made for another file, or the component was changed after it was signed")]
    OtherFile,
    #[error("the signed image {manifest} does not contain the component {component}")]
    OtherComponent { manifest: String, component: String },
}

impl Error {
    /// Ranks the failures of an image's signatures, so that the one which came closest to passing is reported.
    pub(crate) fn closeness(&self) -> u8 {
        match self {
            Self::NoKey | Self::PrivateKey | Self::MalformedKey(_) | Self::UnsupportedKey(_) | Self::Unsigned => 0,
            Self::OnlyAttested => 1,
            Self::Unreadable(_) => 2,
            Self::WrongKey => 3,
            Self::WrongKeyOrAltered => 4,
            Self::Altered => 5,
            Self::OtherImage { .. } | Self::OtherFile | Self::OtherComponent { .. } => 6,
        }
    }
}
