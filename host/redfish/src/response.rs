//! A BMC's HTTP response, and a lenient parser for the Redfish messages in it.

use std::time::Duration;

use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_budget::Exhausted;
use http::StatusCode;
use http::header::{self, AsHeaderName, HeaderMap};
use serde_json::Value;

use crate::error::{Error, UnreachableReason};

const MIN_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(300);
/// The headers that describe a resource. Any other may carry a token.
const SHOWN_HEADERS: [&str; 8] =
    ["allow", "content-type", "etag", "last-modified", "link", "odata-version", "retry-after", "server"];
const MAX_HEADER_BYTES: usize = 1024;

/// A resource's own response as callers see it. The status may be an error such as 400, 403, 404, 409 or 500.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub status: u16,
    /// The path and query of the `Location` header.
    pub location: Option<String>,
    /// The reply's [`SHOWN_HEADERS`].
    pub headers: Vec<(&'static str, Box<str>)>,
    /// The body, decompressed and with passwords and tokens redacted.
    pub body: Bytes,
}

/// Why no complete response arrived for a request that was handed to the connection.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ResponseError {
    Closed,
    TimedOut,
    NotHttp,
    TooLarge(usize),
    TooManyValues(usize),
    NoMemory,
    Undecodable,
}

impl From<Exhausted> for ResponseError {
    fn from(_: Exhausted) -> Self {
        Self::NoMemory
    }
}

impl ResponseError {
    pub fn into_error(self, origin: &Origin) -> Error {
        let (cause, what) = match self {
            Self::Closed => (UnreachableReason::Unreachable, "closed the connection mid-request".into()),
            Self::TimedOut => (UnreachableReason::Timeout, "did not answer in time".into()),
            Self::NotHttp => (UnreachableReason::BadReply, "did not answer in HTTP".into()),
            Self::TooLarge(limit) => (UnreachableReason::BadReply, format!("sent more than {limit} bytes")),
            Self::TooManyValues(limit) => {
                let what = format!("sent so many JSON values that reading them would take over {} MiB", limit >> 20);
                (UnreachableReason::TooManyValues, what)
            }
            Self::NoMemory => (
                UnreachableReason::NoMemory,
                "sent a reply for which the operator has no memory to spare at present".into(),
            ),
            Self::Undecodable => (UnreachableReason::BadReply, "sent a body that cannot be decoded".into()),
        };
        cause.error(format!("{origin} {what}"))
    }
}

/// A kind of Redfish message that the transport acts on.
#[derive(Clone, Copy)]
pub(crate) enum MessageKind {
    BadCredentials,
    NoSessionSlot,
    NotReady,
    PasswordChangeRequired,
    PreconditionFailed,
}

impl MessageKind {
    /// The last segment of each `MessageId` of this kind. The registry and version before it vary between BMCs.
    fn ids(self) -> &'static [&'static str] {
        match self {
            Self::BadCredentials => &["ResourceAtUriUnauthorized", "UnauthorizedLoginAttempt", "NoValidSession"],
            Self::NoSessionSlot => &["SessionLimitExceeded", "CreateLimitReachedForResource", "RAC0218"],
            Self::NotReady => &[
                "ServiceTemporarilyUnavailable",
                "ServiceTemporarilyUnavailableDueToHostBooting",
                "ResourceNotReadyRetry",
                "SYS518",
            ],
            Self::PasswordChangeRequired => &["PasswordChangeRequired", "SWC1908"],
            Self::PreconditionFailed => &["PreconditionFailed"],
        }
    }
}

/// A whole HTTP response. Callers get only a [`Reply`], because the headers may contain a token.
pub(crate) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The body, which is empty if `body_error` is set.
    pub body: Bytes,
    /// The parsed body, or null if the body is not JSON.
    pub json: Value,
    pub body_error: Option<ResponseError>,
}

impl Response {
    pub fn new(status: StatusCode, headers: HeaderMap, body: Result<Bytes, ResponseError>) -> Self {
        let body_error = body.as_ref().err().copied();
        let body = body.unwrap_or_default();
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Self { status, headers, body, json, body_error }
    }

    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn location(&self) -> Option<Link> {
        self.header(header::LOCATION)?.parse().ok()
    }

    pub fn token(&self) -> Option<&str> {
        self.header("x-auth-token")
    }

    /// Whether the response is unsuccessful and carries a message of this kind.
    pub fn has_message(&self, kind: MessageKind) -> bool {
        self.messages(kind).next().is_some()
    }

    pub fn arguments(&self, kind: MessageKind) -> impl Iterator<Item = &Value> {
        self.messages(kind).flat_map(|message| one_or_many(&message["MessageArgs"]))
    }

    fn messages(&self, kind: MessageKind) -> impl Iterator<Item = &Value> {
        let body = if self.status.is_success() { &Value::Null } else { &self.json };
        let error = &body["error"];
        [error, &error["@Message.ExtendedInfo"], &body["@Message.ExtendedInfo"], &body["Messages"]]
            .into_iter()
            .flat_map(one_or_many)
            .filter(move |message| short_id(message).is_some_and(|id| kind.ids().contains(&id)))
    }

    /// Whether the BMC is temporarily unable to take the request.
    pub fn is_busy(&self) -> bool {
        matches!(self.status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS)
            || self.has_message(MessageKind::NotReady)
    }

    /// Returns the delay that the BMC asks for, in `Retry-After` or else in a not-ready message.
    pub fn requested_wait(&self) -> Option<Duration> {
        let seconds = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
        self.header(header::RETRY_AFTER)
            .and_then(|value| value.parse().ok())
            .or_else(|| self.arguments(MessageKind::NotReady).find_map(seconds))
            .map(|seconds| Duration::from_secs(seconds).clamp(MIN_WAIT, MAX_WAIT))
    }

    /// Builds the error for a response that [`Self::is_busy`].
    pub fn busy_error(&self, origin: &Origin) -> Error {
        let message = format!("{origin} is not ready (HTTP {})", self.status.as_u16());
        match self.requested_wait() {
            Some(wait) => UnreachableReason::Busy.error_with_delay(wait, message),
            None => UnreachableReason::Busy.error(message),
        }
    }

    pub fn into_reply(self) -> Reply {
        let location = self.location().map(|link| link.to_string());
        let shown = |name| Some((name, self.header(name).filter(|value| value.len() <= MAX_HEADER_BYTES)?.into()));
        let headers = SHOWN_HEADERS.into_iter().filter_map(shown).collect();
        Reply { status: self.status.as_u16(), location, headers, body: self.body }
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn short_id(message: &Value) -> Option<&str> {
    let id = ["MessageId", "MessageID", "code"].into_iter().find_map(|key| message[key].as_str())?;
    id.rsplit('.').next()
}
