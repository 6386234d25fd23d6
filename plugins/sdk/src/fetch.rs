//! Requests to the HTTP origins that the manifest names.

use davit_contract::{Authorization, Fetch};
pub use davit_contract::{HttpRule, Method};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    ErrorKind, Kind, Result,
    bindings::{davit::operator::http_client as host, decode, encode},
};

/// The kind on which a manifest needs the verb `use` for [`Request::authorized`].
pub const SECRET: Kind = Kind::SECRET;

/// An outbound HTTP request that is being built.
pub struct Request {
    head: Fetch,
    body: Vec<u8>,
}

/// The server's answer, whatever its status.
#[derive(Debug)]
pub struct Response {
    request: String,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: Method, url: &str) -> Self {
        Self { head: Fetch { method, url: url.into(), headers: Vec::new(), authorization: None }, body: Vec::new() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head.headers.push((name.into(), value.into()));
        self
    }

    pub fn body(self, content_type: &str, body: Vec<u8>) -> Self {
        Self { body, ..self.header("content-type", content_type) }
    }

    pub fn json(self, body: &impl Serialize) -> Self {
        self.body("application/json", encode(body))
    }

    /// Has the host fill in the `Authorization` header from a Secret. The scheme `Basic` takes the Secret's `username`
    /// and `password`, and any other scheme takes its `token`.
    pub fn authorized(mut self, scheme: &str, namespace: &str, secret: &str) -> Self {
        let secret = SECRET.object(Some(namespace), secret);
        self.head.authorization = Some(Authorization { secret, scheme: scheme.into() });
        self
    }

    #[track_caller]
    pub fn send(&self) -> Result<Response> {
        let host::Fetched { status, headers, body } = host::fetch(&encode(&self.head), &self.body)?;
        Ok(Response { request: self.head.to_string(), status, headers, body })
    }
}

impl Response {
    /// Returns the response if its status is 2xx, and an error otherwise.
    pub fn success(self) -> Result<Self> {
        let kind = match self.status {
            200..300 => return Ok(self),
            404 | 410 => ErrorKind::NotFound,
            409 | 412 => ErrorKind::Conflict,
            401 | 403 => ErrorKind::Denied,
            429 | 500.. => ErrorKind::Unreachable,
            _ => ErrorKind::Invalid,
        };
        Err(kind.because(format!("{} was answered with {}", self.request, self.status)).with_reason("HTTPRefused"))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        decode(&format!("answer to {}", self.request), &self.body)
    }
}
