//! Parses the scheme, host and port of a server.

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    str::FromStr,
};

use url::{Host, Url};

/// A scheme, host and port, normalised so that different spellings compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub https: bool,
    pub host: Host,
    pub port: u16,
}

/// The message does not quote the text, which might contain a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a BMC's address must be http://host:port or https://host:port, with an IPv6 address in brackets")]
pub struct InvalidOrigin;

impl Origin {
    /// Returns the origin of an HTTP or HTTPS URL.
    pub fn of(url: &Url) -> Option<Self> {
        let host = match url.host().filter(|_| matches!(url.scheme(), "http" | "https"))?.to_owned() {
            Host::Ipv6(address) => host_of(address.into()),
            host => host,
        };
        Some(Self { https: url.scheme() == "https", host, port: url.port_or_known_default()? })
    }

    /// Returns this origin under the address that its host has resolved to.
    pub fn at(&self, address: SocketAddr) -> Self {
        Self { https: self.https, host: host_of(address.ip()), port: address.port() }
    }

    /// Returns the origin with its port, and as a browser shows it. Neither has a name's optional final dot.
    pub fn spellings(&self) -> [String; 2] {
        let (scheme, host) = (self.scheme(), self.host.to_string());
        let portless = format!("{scheme}://{}", host.trim_end_matches('.'));
        let full = format!("{portless}:{}", self.port);
        [full.clone(), if self.has_default_port() { portless } else { full }]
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
        if self.has_default_port() { self.host.to_string() } else { format!("{}:{}", self.host, self.port) }
    }

    fn has_default_port(&self) -> bool {
        self.port == if self.https { 443 } else { 80 }
    }
}

/// An IPv4-mapped address counts as its IPv4 address.
fn host_of(address: IpAddr) -> Host {
    match address.to_canonical() {
        IpAddr::V4(address) => Host::Ipv4(address),
        IpAddr::V6(address) => Host::Ipv6(address),
    }
}

impl FromStr for Origin {
    type Err = InvalidOrigin;

    fn from_str(text: &str) -> Result<Self, InvalidOrigin> {
        let is_bare = |url: &Url| {
            url.username().is_empty()
                && url.password().is_none()
                && url.domain().is_none_or(|name| !name.split_terminator('.').any(str::is_empty))
                && url.path() == "/"
                && url.query().is_none()
                && url.fragment().is_none()
        };
        Url::parse(text).ok().filter(is_bare).as_ref().and_then(Self::of).ok_or(InvalidOrigin)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}:{}", self.scheme(), self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_only_a_scheme_host_and_port() {
        for origin in ["", "bmc:443", "ftp://bmc:21", "https://::1:443", "https://bmc/x", "https://u:hunter2@bmc"] {
            assert_eq!(origin.parse::<Origin>(), Err(InvalidOrigin), "{origin}");
        }
    }

    #[test]
    fn a_name_is_spelled_with_and_without_its_default_port() {
        let spellings = |text: &str| text.parse::<Origin>().unwrap().spellings();
        assert_eq!(spellings("HTTPS://BMC.example./"), ["https://bmc.example:443", "https://bmc.example"]);
        assert_eq!(spellings("http://[::ffff:192.0.2.1]:443"), ["http://192.0.2.1:443"; 2]);
    }
}
