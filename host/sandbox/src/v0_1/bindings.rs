//! The bindings that are generated from the 0.1 WIT, and their conversions to and from the host's types.

use std::time::Duration;

use davit_contract as contract;
use davit_services::{Fetched, Level, Ran, Reply, one_line};

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "plugin",
    imports: {
        "davit:operator/blobs": async | trappable,
        "davit:operator/cluster": async | trappable,
        "davit:operator/http-client": async | trappable,
        "davit:operator/redfish.[method]bmc.read": async | trappable,
        "davit:operator/redfish.[method]bmc.send": async | trappable,
        "davit:operator/redfish.[method]bmc.run": async | trappable,
        "davit:operator/secrets": async | trappable,
        default: trappable,
    },
    exports: { default: async },
    with: { "davit:operator/redfish.bmc": crate::call::OpenBmc },
});

use davit::operator::{http_client, redfish, runtime, types};

impl From<types::ObjectRef> for contract::ObjectRef {
    fn from(types::ObjectRef { api_version, kind, namespace, name }: types::ObjectRef) -> Self {
        Self { kind: contract::Kind { api_version: api_version.into(), kind: kind.into() }, namespace, name }
    }
}

impl From<contract::ObjectRef> for types::ObjectRef {
    fn from(contract::ObjectRef { kind, namespace, name }: contract::ObjectRef) -> Self {
        Self { api_version: kind.api_version.into(), kind: kind.kind.into(), namespace, name }
    }
}

impl From<redfish::Method> for contract::Method {
    fn from(method: redfish::Method) -> Self {
        match method {
            redfish::Method::Post => Self::Post,
            redfish::Method::Patch => Self::Patch,
            redfish::Method::Put => Self::Put,
            redfish::Method::Delete => Self::Delete,
        }
    }
}

impl From<Reply> for redfish::Reply {
    fn from(Reply { status, location, body, .. }: Reply) -> Self {
        Self { status, location, body }
    }
}

impl From<Ran> for redfish::Ran {
    fn from(Ran { exit_status, output, host_key }: Ran) -> Self {
        Self { exit_status, output, host_key }
    }
}

impl From<Fetched> for http_client::Fetched {
    fn from(Fetched { status, headers, body }: Fetched) -> Self {
        Self { status, headers, body }
    }
}

impl From<runtime::Level> for Level {
    fn from(level: runtime::Level) -> Self {
        match level {
            runtime::Level::Debug => Self::Debug,
            runtime::Level::Info => Self::Info,
            runtime::Level::Warn => Self::Warn,
            runtime::Level::Error => Self::Error,
        }
    }
}

impl From<contract::Error> for types::Error {
    fn from(contract::Error { kind, reason, message, retry_after }: contract::Error) -> Self {
        let kind = match kind {
            contract::ErrorKind::NotFound => types::ErrorKind::NotFound,
            contract::ErrorKind::Conflict => types::ErrorKind::Conflict,
            contract::ErrorKind::Invalid => types::ErrorKind::Invalid,
            contract::ErrorKind::Denied => types::ErrorKind::Denied,
            contract::ErrorKind::Unreachable => types::ErrorKind::Unreachable,
            contract::ErrorKind::OutcomeUnknown => types::ErrorKind::OutcomeUnknown,
        };
        let retry_after_ms = retry_after.map(|wait| u64::try_from(wait.as_millis()).unwrap_or(u64::MAX));
        Self { kind, reason, message, retry_after_ms }
    }
}

impl From<types::Error> for contract::Error {
    fn from(types::Error { kind, reason, message, retry_after_ms }: types::Error) -> Self {
        let kind = match kind {
            types::ErrorKind::NotFound => contract::ErrorKind::NotFound,
            types::ErrorKind::Conflict => contract::ErrorKind::Conflict,
            types::ErrorKind::Invalid => contract::ErrorKind::Invalid,
            types::ErrorKind::Denied => contract::ErrorKind::Denied,
            types::ErrorKind::Unreachable => contract::ErrorKind::Unreachable,
            types::ErrorKind::OutcomeUnknown => contract::ErrorKind::OutcomeUnknown,
        };
        let [reason, message] = [reason, message].map(|text| one_line(&text));
        Self { kind, reason, message, retry_after: retry_after_ms.map(Duration::from_millis) }
    }
}
