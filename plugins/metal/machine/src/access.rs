//! Resolves a BMC or Server object to its BMC's address and login, and opens the connection.

use std::net::IpAddr;

use davit_sdk::{
    Manifest, Metadata, ObjectRule, Resource, Result, Setting, SettingType, SettingWarning, Stored, Verb, Watch, cache,
    parse_bool,
    redfish::{self, BmcAccess, CredentialsRef, Encoding, SecretField},
    runtime,
};
use metal_api::{Bmc, BmcSecret, Endpoint, EndpointSpec, Protocol, ProtocolName, Server, names};

use crate::persistent_error;

pub fn insecure_setting() -> Setting {
    Setting::new("insecure", SettingType::Boolean, "Use plain HTTP for a BMC that names no scheme").or("true")
}

/// The warning for the manifest of every plugin that declares [`insecure_setting`].
pub fn insecure_warning() -> SettingWarning {
    let message = "passwords go in clear to BMCs that name no scheme; pass --insecure=false to use HTTPS";
    SettingWarning::new("insecure", true, message)
}

pub fn resync_setting() -> Setting {
    Setting::new("server-resync-interval", SettingType::Duration, "How often an idle machine is polled").or("2m")
}

/// The permissions that a plugin needs to resolve an object to its BMC's address and login.
pub fn permissions() -> [ObjectRule; 2] {
    [ObjectRule::new(Endpoint::KIND, [Verb::Read]), ObjectRule::new(BmcSecret::KIND, [Verb::Use])]
}

/// Adds to a manifest what [`open_server`] needs. The Redfish rules are the plugin's own to add.
pub fn declare(mut manifest: Manifest) -> Manifest {
    manifest.settings.push(insecure_setting());
    manifest.objects.extend(permissions());
    for kind in [Server::KIND, Bmc::KIND] {
        manifest.objects.push(ObjectRule::new(kind.clone(), [Verb::Read]));
        if manifest.watch(&kind).is_none() {
            manifest.watches.push(Watch::new(kind));
        }
    }
    manifest
}

/// A Server, with a handle on its BMC.
pub struct OpenServer {
    pub server: Stored<Server>,
    pub bmc: redfish::Bmc,
    /// The path of the Server's system on that BMC.
    pub system: String,
}

/// Opens the BMC of the Server with this name. Returns `None` if there is no such Server.
pub fn open_server(name: &str) -> Result<Option<OpenServer>> {
    let Some(server) = cache::get::<Server>(None, name)? else { return Ok(None) };
    let insecure = runtime::settings::<serde_json::Value>()?["insecure"] == true;
    let undiscovered = || persistent_error("NoSystemURI", format!("Server {name} has no spec.systemURI yet"));
    let system = server.spec.system_uri.clone().ok_or_else(undiscovered)?;
    Ok(Some(OpenServer { bmc: Access::to_server(&server, insecure)?.open()?, system, server }))
}

/// The address, protocol and login with which to reach a BMC.
pub struct Access {
    target: BmcAccess,
    pub protocol: ProtocolName,
}

impl Access {
    /// Access without a login, which is enough to read the service root.
    pub fn anonymous(host: &str, protocol: &Protocol, insecure: bool) -> Result<Self> {
        let name = match &protocol.name {
            ProtocolName::Other(name) if name == "RedfishWithRegistryPatch" => ProtocolName::RedfishLocal,
            unknown @ (ProtocolName::Unset | ProtocolName::Other(_)) => {
                let known = "Redfish, RedfishLocal, RedfishKube or RedfishWithRegistryPatch";
                return Err(persistent_error(
                    "UnknownProtocol",
                    format!("the protocol {:?} is not {known}", unknown.as_str()),
                ));
            }
            known => known.clone(),
        };
        let target = BmcAccess { origin: origin(host, protocol, insecure)?, ..BmcAccess::default() };
        Ok(Self { target, protocol: name })
    }

    pub fn to_bmc(bmc: &Bmc, insecure: bool) -> Result<Self> {
        let host = addresses(bmc)?.ip.unwrap_or_default();
        let access = Self::anonymous(&host, &bmc.spec.protocol, insecure)?;
        Ok(access.with_login(&bmc.spec.bmc_secret_ref.name, &bmc.metadata))
    }

    pub fn to_server(server: &Server, insecure: bool) -> Result<Self> {
        match (&server.spec.bmc_ref, &server.spec.bmc) {
            (Some(reference), _) => match cache::get::<Bmc>(None, &reference.name)? {
                Some(bmc) => Self::to_bmc(&bmc, insecure),
                None => Err(persistent_error("BMCNotFound", format!("BMC {:?} does not exist", reference.name))),
            },
            (None, Some(inline)) => Ok(Self::anonymous(&inline.address, &inline.protocol, insecure)?
                .with_login(&inline.bmc_secret_ref.name, &server.metadata)),
            (None, None) => Err(persistent_error("NoBMC", "the Server has neither spec.bmcRef nor spec.bmc")),
        }
    }

    pub fn origin(&self) -> &str {
        &self.target.origin
    }

    pub fn open(&self) -> Result<redfish::Bmc> {
        redfish::Bmc::connect(&self.target)
    }

    /// The same BMC, with the login in another BMCSecret.
    pub fn logging_in_with(&self, secret: &str) -> Self {
        Self {
            target: BmcAccess { credentials: Some(login(secret)), ..self.target.clone() },
            protocol: self.protocol.clone(),
        }
    }

    fn with_login(mut self, secret: &str, holder: &Metadata) -> Self {
        self.target.credentials = Some(login(secret));
        self.target.certificate_sha256 = holder.annotation(names::CERTIFICATE_PIN).map(str::to_owned);
        self.with_tls_of(holder)
    }

    /// Allows legacy TLS if the object asks for that.
    pub fn with_tls_of(mut self, holder: &Metadata) -> Self {
        self.target.legacy_tls =
            holder.annotation(names::LEGACY_TLS).is_some_and(|it| parse_bool(it.trim()) == Ok(true));
        self
    }
}

/// Refers to the login in a BMCSecret.
pub fn login(secret: &str) -> CredentialsRef {
    // The API server does not fold `stringData` into `data` for this kind.
    let fields = |key| {
        let field = |map, encoding| SecretField { pointer: format!("/{map}/{key}"), encoding };
        vec![field("data", Encoding::Base64), field("stringData", Encoding::Text)]
    };
    CredentialsRef { object: BmcSecret::KIND.named(secret), username: fields("username"), password: fields("password") }
}

/// A BMC's IP and MAC address, from the object itself or from its Endpoint.
pub fn addresses(bmc: &Bmc) -> Result<EndpointSpec> {
    let Some(reference) = &bmc.spec.endpoint_ref else { return Ok(bmc.spec.access.clone().unwrap_or_default()) };
    let endpoint = cache::get::<Endpoint>(None, &reference.name)?;
    let missing = || persistent_error("EndpointNotFound", format!("Endpoint {:?} does not exist", reference.name));
    Ok(endpoint.ok_or_else(missing)?.spec.clone())
}

fn origin(host: &str, protocol: &Protocol, insecure: bool) -> Result<String> {
    let invalid = |message: String| Err(persistent_error("InvalidAddress", message));
    let scheme = match protocol.scheme.as_deref().unwrap_or_default() {
        "" if insecure => "http",
        "" => "https",
        scheme @ ("http" | "https") => scheme,
        other => return invalid(format!("the scheme {other:?} is neither http nor https")),
    };
    let port = protocol.port;
    if !(1..=65535).contains(&port) {
        return invalid(format!("the port {port} is not between 1 and 65535"));
    }
    let host = host.trim();
    let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        // URL parsers read `10.1`, `010.0.0.1` and `0x7f.1` as addresses, and not the intended ones.
        && host.trim_end_matches('.').rsplit('.').next().is_some_and(|last| last.starts_with(char::is_alphabetic));
    match host.trim_start_matches('[').trim_end_matches(']').parse() {
        Ok(IpAddr::V6(address)) => Ok(format!("{scheme}://[{address}]:{port}")),
        Ok(IpAddr::V4(address)) => Ok(format!("{scheme}://{address}:{port}")),
        Err(_) if is_name => Ok(format!("{scheme}://{host}:{port}")),
        Err(_) => invalid(format!("{host:?} is neither an IP address nor a host name")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin_of(host: &str, scheme: Option<&str>, insecure: bool) -> Result<String> {
        origin(host, &Protocol { name: ProtocolName::Redfish, port: 443, scheme: scheme.map(Into::into) }, insecure)
    }

    #[test]
    fn the_objects_scheme_wins_over_the_flag_and_ipv6_gets_brackets() {
        assert_eq!(origin_of("192.0.2.1", None, true).unwrap(), "http://192.0.2.1:443");
        assert_eq!(origin_of("bmc.example", Some(""), false).unwrap(), "https://bmc.example:443");
        assert_eq!(origin_of("2001:db8::1", Some("https"), true).unwrap(), "https://[2001:db8::1]:443");
        assert_eq!(origin_of("[2001:db8::1]", Some("http"), false).unwrap(), "http://[2001:db8::1]:443");
    }

    #[test]
    fn an_address_cannot_change_the_meaning_of_the_url() {
        for host in ["", "a@b", "a/b", "a#", "a:80", "10.1", "010.0.0.1", "192.0.2.256", "0x7f000001"] {
            assert_eq!(origin_of(host, None, true).unwrap_err().reason, "InvalidAddress", "{host}");
        }
    }
}
