//! The requests that a plugin's listeners receive, and helpers that build the responses.

use serde::Serialize;

use crate::bindings::encode;
pub use crate::bindings::exports::davit::operator::http_handler::{Request, Response};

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
