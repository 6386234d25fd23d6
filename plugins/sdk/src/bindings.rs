//! Generated bindings, and conversions to the types that plugins use.
#![allow(unsafe_code)]

use std::time::Duration;

use davit_contract as contract;
use serde::{Serialize, de::DeserializeOwned};

wit_bindgen::generate!({
    path: "../../wit",
    world: "plugin",
    pub_export_macro: true,
    export_macro_name: "export_world",
});

use davit::operator::types;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("documents have only string keys")
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, json: &[u8]) -> crate::Result<T> {
    serde_json::from_slice(json)
        .map_err(|cause| contract::ErrorKind::Invalid.because(format!("malformed {what}: {cause}")))
}

pub(crate) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

impl From<&contract::ObjectRef> for types::ObjectRef {
    fn from(target: &contract::ObjectRef) -> Self {
        let contract::ObjectRef { kind, namespace, name } = target.clone();
        Self { api_version: kind.api_version.into(), kind: kind.kind.into(), namespace, name }
    }
}

impl From<types::ObjectRef> for contract::ObjectRef {
    fn from(key: types::ObjectRef) -> Self {
        let kind = contract::Kind { api_version: key.api_version.into(), kind: key.kind.into() };
        Self { kind, namespace: key.namespace, name: key.name }
    }
}

const ERROR_KINDS: [(contract::ErrorKind, types::ErrorKind); 6] = [
    (contract::ErrorKind::NotFound, types::ErrorKind::NotFound),
    (contract::ErrorKind::Conflict, types::ErrorKind::Conflict),
    (contract::ErrorKind::Invalid, types::ErrorKind::Invalid),
    (contract::ErrorKind::Denied, types::ErrorKind::Denied),
    (contract::ErrorKind::Unreachable, types::ErrorKind::Unreachable),
    (contract::ErrorKind::OutcomeUnknown, types::ErrorKind::OutcomeUnknown),
];

impl From<types::Error> for contract::Error {
    /// Each function that asks the host tracks its caller, so a refused request is reported at the plugin's own line.
    #[track_caller]
    fn from(error: types::Error) -> Self {
        if error.reason == Self::STOPPED {
            davit::operator::runtime::abort(&format!("at {}", std::panic::Location::caller()));
        }
        let (kind, _) = ERROR_KINDS.into_iter().find(|(_, wire)| *wire == error.kind).expect("every kind is listed");
        Self {
            kind,
            reason: error.reason,
            message: error.message,
            retry_after: error.retry_after_ms.map(Duration::from_millis),
        }
    }
}

impl From<contract::Error> for types::Error {
    fn from(error: contract::Error) -> Self {
        let (_, kind) = ERROR_KINDS.into_iter().find(|(own, _)| *own == error.kind).expect("every kind is listed");
        Self { kind, reason: error.reason, message: error.message, retry_after_ms: error.retry_after.map(millis) }
    }
}
