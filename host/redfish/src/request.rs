//! The requests that go to a BMC, and their HTTP form.

use std::net::SocketAddr;

use bytes::Bytes;
use davit_address::{Link, Origin};
use http::header;
use http_body_util::{BodyExt, Full};

use crate::{
    error::Error,
    upload::{Body, Content, Upload},
};

const USER_AGENT: &str = concat!("davit/", env!("CARGO_PKG_VERSION"));

/// A request that may change something on a BMC.
#[derive(Clone)]
pub struct Write {
    pub method: Method,
    pub link: Link,
    /// The body, which is JSON or empty.
    pub body: Bytes,
    pub upload: Option<Upload>,
    /// The ETag that the resource must still have, for a PATCH or a PUT.
    pub expected_tag: Option<String>,
}

/// The method of a [`Write`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Post,
    Patch,
    Put,
    Delete,
}

impl From<Method> for http::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Post => Self::POST,
            Method::Patch => Self::PATCH,
            Method::Put => Self::PUT,
            Method::Delete => Self::DELETE,
        }
    }
}

/// The caller's last-moment check, which gets the address of the open connection. It must return true for the request
/// to be sent.
pub(crate) type MaySend<'a> = &'a (dyn Fn(SocketAddr) -> bool + Send + Sync);

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub method: http::Method,
    pub link: Link,
    pub body: Bytes,
    pub upload: Option<Upload>,
    pub if_match: Option<String>,
    pub accept_encoding: Option<&'static str>,
    pub may_send: MaySend<'a>,
    /// Called if the request carried the password and the BMC accepted it, before another password is sent.
    pub on_password_accepted: &'a (dyn Fn() + Send + Sync),
}

/// How a request is authenticated.
pub(crate) enum Auth {
    Anonymous,
    Token(String),
    /// The encoded user and password.
    Basic(String),
    /// The request is a login, whose body contains the password.
    Login,
}

impl Request<'_> {
    pub fn new(method: http::Method, link: Link, body: Bytes) -> Self {
        Self {
            method,
            link,
            body,
            upload: None,
            if_match: None,
            accept_encoding: None,
            may_send: &|_| true,
            on_password_accepted: &|| {},
        }
    }

    /// Builds a GET that asks for no compression, because compression changes ETags.
    pub fn get(link: Link) -> Self {
        Self { accept_encoding: Some("identity"), ..Self::new(http::Method::GET, link, Bytes::new()) }
    }

    pub fn is_read(&self) -> bool {
        self.method == http::Method::GET
    }

    pub fn to_http(&self, origin: &Origin, auth: &Auth) -> Result<http::Request<Body>, Error> {
        let Content { media_type, length, body } = match &self.upload {
            Some(upload) => upload.content(&self.body),
            None => Content {
                media_type: "application/json".into(),
                length: self.body.len() as u64,
                body: Full::new(self.body.clone()).map_err(|never| match never {}).boxed_unsync(),
            },
        };
        let mut request = http::Request::builder()
            .method(&self.method)
            .uri(self.link.uri())
            .header(header::HOST, origin.host_header())
            .header(header::USER_AGENT, USER_AGENT)
            .header(header::ACCEPT, "application/json")
            .header("odata-version", "4.0");
        if length > 0 || !matches!(self.method, http::Method::GET | http::Method::DELETE) {
            request = request.header(header::CONTENT_TYPE, media_type).header(header::CONTENT_LENGTH, length);
        }
        if let Some(encoding) = self.accept_encoding {
            request = request.header(header::ACCEPT_ENCODING, encoding);
        }
        if let Some(tag) = &self.if_match {
            request = request.header(header::IF_MATCH, tag);
        }
        request = match auth {
            Auth::Token(token) => request.header("x-auth-token", token),
            Auth::Basic(pair) => request.header(header::AUTHORIZATION, format!("Basic {pair}")),
            Auth::Anonymous | Auth::Login => request,
        };
        request.body(body).map_err(|error| Error::Invalid(format!("cannot form a request to {origin}: {error}")))
    }
}
