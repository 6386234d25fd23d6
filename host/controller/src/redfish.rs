//! Converts between the host's types and those of the Redfish transport.

use std::{sync::Arc, time::Duration};

use davit_blobs::OpenBlob;
use davit_contract::{Error, ErrorKind, Method, SshCommand, blob::Upload};
use davit_redfish as transport;
use davit_services::{Ran, RedfishWrite, Reply};

/// `opened` is the blob of the write's upload, if it has one.
pub fn write(RedfishWrite { method, link, body, options }: RedfishWrite, opened: Option<OpenBlob>) -> transport::Write {
    let method = match method {
        Method::Post => transport::Method::Post,
        Method::Patch => transport::Method::Patch,
        Method::Put => transport::Method::Put,
        Method::Delete => transport::Method::Delete,
        Method::Get => unreachable!("the contract cannot express GET as a write"),
    };
    let upload = options.upload.zip(opened).map(|(Upload { blob, form }, opened)| transport::Upload {
        file: Arc::new(opened.file),
        size: blob.size,
        digest: blob.digest,
        form_file: form.map(|form| (form.part, form.file_name)),
    });
    transport::Write { method, link, body, upload, expected_tag: options.if_match }
}

pub fn reply(transport::Reply { status, location, headers, body }: transport::Reply) -> Reply {
    let headers = headers.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    Reply { status, location, headers, body: body.into() }
}

pub fn command(SshCommand { command, port, host_key, timeout_ms, .. }: SshCommand) -> transport::Command {
    transport::Command { line: command, port, host_key, timeout: Duration::from_millis(timeout_ms) }
}

pub fn ran(transport::Ran { exit_status, output, host_key }: transport::Ran) -> Ran {
    Ran { exit_status, output, host_key }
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
