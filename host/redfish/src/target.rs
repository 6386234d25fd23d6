//! A BMC's address, credentials and certificate pin.

use std::fmt;
use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use url::{Host, Url};

use crate::error::Error;

/// The BMC to connect to, and how to log in to it and trust it.
#[derive(Clone, Debug)]
pub struct Target {
    /// `scheme://host:port`, with an IPv6 address in brackets.
    pub origin: String,
    pub credentials: Credentials,
    /// The SHA-256 of the one certificate to accept, in hex. Colons are allowed.
    pub certificate_sha256: Option<String>,
}

/// An account on a BMC.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Credentials {
    pub username: String,
    pub password: String,
}

impl Credentials {
    /// Returns the encoded user and password that follow `Basic` in an `Authorization` header.
    pub(crate) fn basic(&self) -> String {
        BASE64_STANDARD.encode(format!("{}:{}", self.username, self.password))
    }

    /// Hashes the password, so that it can be recognised later without being stored.
    pub(crate) fn digest(&self) -> [u8; 32] {
        Sha256::digest(&self.password).into()
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("username", &self.username).finish_non_exhaustive()
    }
}

/// A scheme, host and port, normalised so that different spellings compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub https: bool,
    pub host: Host,
    pub port: u16,
}

impl Origin {
    pub fn parse(text: &str) -> Result<Self, Error> {
        // The error does not quote the address, which might contain a password.
        Self::try_parse(text).ok_or_else(|| {
            Error::Invalid(
                "a BMC's address must be http://host:port or https://host:port, \
                 with an IPv6 address in brackets"
                    .into(),
            )
        })
    }

    fn try_parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        let is_bare = matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.path() == "/"
            && url.query().is_none()
            && url.fragment().is_none();
        let host = match url.host().filter(|_| is_bare)?.to_owned() {
            Host::Ipv6(v6) => v6.to_ipv4_mapped().map_or(Host::Ipv6(v6), Host::Ipv4),
            host => host,
        };
        Some(Self { https: url.scheme() == "https", host, port: url.port_or_known_default()? })
    }

    pub fn scheme(&self) -> &'static str {
        if self.https { "https" } else { "http" }
    }

    /// Returns the IP address, unless the host is a DNS name.
    pub fn ip(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    pub fn host_header(&self) -> String {
        match (self.https, self.port) {
            (true, 443) | (false, 80) => self.host.to_string(),
            (_, port) => format!("{}:{port}", self.host),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}:{}", self.scheme(), self.host, self.port)
    }
}

/// The SHA-256 of a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pin([u8; 32]);

impl Pin {
    fn parse(text: &str) -> Result<Self, Error> {
        let mut digest = [0; 32];
        hex::decode_to_slice(text.trim().replace(':', ""), &mut digest)
            .map_err(|_| Error::Invalid("a certificate pin must be 64 hex digits".into()))?;
        Ok(Self(digest))
    }

    pub fn of(certificate: &[u8]) -> Self {
        Self(Sha256::digest(certificate).into())
    }
}

/// A validated [`Target`]. Callers share a session and a cache only if their identities are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub origin: Origin,
    pub credentials: Credentials,
    pub pin: Option<Pin>,
}

impl TryFrom<Target> for Identity {
    type Error = Error;

    fn try_from(target: Target) -> Result<Self, Error> {
        let origin = Origin::parse(&target.origin)?;
        let pin = target.certificate_sha256.as_deref().map(Pin::parse).transpose()?;
        if pin.is_some() && !origin.https {
            return Err(Error::Invalid(format!("{origin} has a certificate pin but no TLS")));
        }
        Ok(Self { origin, credentials: target.credentials, pin })
    }
}
