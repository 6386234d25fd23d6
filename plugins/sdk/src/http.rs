//! The requests that a plugin's listeners receive, and helpers that build the responses.

use serde::Serialize;
use std::net::IpAddr;

use crate::bindings::encode;
pub use crate::bindings::exports::davit::operator::http_handler::{Request, Response};

/// The first value of a header, whatever the case of its name.
pub fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

/// The address that the request came from. List [`crate::feature::LISTENER_PEER`] in the manifest's `requires`.
pub fn peer(request: &Request) -> Option<IpAddr> {
    header(request, davit_contract::PEER_HEADER)?.parse().ok()
}

/// The request's path, without its query.
pub fn path(request: &Request) -> &str {
    request.target.split('?').next().unwrap_or_default()
}

pub fn empty(status: u16) -> Response {
    Response { status, headers: Vec::new(), body: Vec::new() }
}

pub fn text(status: u16, line: &str) -> Response {
    typed(status, "text/plain; charset=utf-8", format!("{line}\n").into_bytes())
}

pub fn json(status: u16, body: &impl Serialize) -> Response {
    typed(status, "application/json", encode(body))
}

fn typed(status: u16, content_type: &str, body: Vec<u8>) -> Response {
    Response { status, headers: vec![("content-type".into(), content_type.into())], body }
}
