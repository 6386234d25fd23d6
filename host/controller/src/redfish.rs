//! Converts between the host's types and those of the Redfish transport.

use davit_contract::{Error, ErrorKind, Method};
use davit_redfish as transport;
use davit_services::{RedfishWrite, Reply};

pub fn write(RedfishWrite { method, link, body, .. }: RedfishWrite) -> transport::Write {
    let method = match method {
        Method::Post => transport::Method::Post,
        Method::Patch => transport::Method::Patch,
        Method::Put => transport::Method::Put,
        Method::Delete => transport::Method::Delete,
        Method::Get => unreachable!("the contract cannot express GET as a write"),
    };
    transport::Write { method, link, body }
}

pub fn reply(transport::Reply { status, location, body }: transport::Reply) -> Reply {
    Reply { status, location, body: body.into() }
}

pub fn error(error: transport::Error) -> Error {
    match error {
        transport::Error::Invalid(message) => ErrorKind::Invalid.because(message).with_reason("InvalidAddress"),
        transport::Error::Denied(message) => ErrorKind::Denied.because(message),
        transport::Error::Conflict(message) => ErrorKind::Conflict.because(message),
        transport::Error::OutcomeUnknown(message) => ErrorKind::OutcomeUnknown.because(message),
        transport::Error::Unreachable { cause, message, retry_after } => {
            ErrorKind::Unreachable.because(message).with_reason(cause.as_str()).with_retry_after(retry_after)
        }
    }
}
