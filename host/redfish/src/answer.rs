//! An HTTP answer, and a lenient reading of the Redfish messages in it.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http::header::{self, AsHeaderName, HeaderMap};
use serde_json::Value;

use crate::{Link, Reply, connection::Fault};

const MIN_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(300);

/// A kind of message that the transport acts on.
#[derive(Clone, Copy)]
pub(crate) enum Topic {
    BadCredentials,
    NoSessionSlot,
    NotReady,
    PasswordChangeRequired,
    PreconditionFailed,
}

impl Topic {
    /// The last part of each id that means this. The registry and version before it vary.
    fn ids(self) -> &'static [&'static str] {
        match self {
            Self::BadCredentials => &["ResourceAtUriUnauthorized", "UnauthorizedLoginAttempt", "NoValidSession"],
            Self::NoSessionSlot => &["SessionLimitExceeded", "CreateLimitReachedForResource", "RAC0218"],
            Self::NotReady => &["ServiceTemporarilyUnavailable", "ResourceNotReadyRetry", "SYS518"],
            Self::PasswordChangeRequired => &["PasswordChangeRequired", "SWC1908"],
            Self::PreconditionFailed => &["PreconditionFailed"],
        }
    }
}

/// Unlike a [`Reply`], this has the headers, which may hold a token.
pub(crate) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Empty after a fault.
    pub body: Bytes,
    /// The parsed body, or null.
    pub json: Value,
    pub body_fault: Option<Fault>,
}

impl Answer {
    pub fn new(status: StatusCode, headers: HeaderMap, body: Result<Bytes, Fault>) -> Self {
        let body_fault = body.as_ref().err().copied();
        let body = body.unwrap_or_default();
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Self { status, headers, body, json, body_fault }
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

    /// Whether this is a refusal that carries a message on `topic`.
    pub fn says(&self, topic: Topic) -> bool {
        self.messages(topic).next().is_some()
    }

    pub fn arguments(&self, topic: Topic) -> impl Iterator<Item = &Value> {
        self.messages(topic).flat_map(|message| one_or_many(&message["MessageArgs"]))
    }

    fn messages(&self, topic: Topic) -> impl Iterator<Item = &Value> {
        let body = if self.status.is_success() { &Value::Null } else { &self.json };
        let error = &body["error"];
        [error, &error["@Message.ExtendedInfo"], &body["@Message.ExtendedInfo"], &body["Messages"]]
            .into_iter()
            .flat_map(one_or_many)
            .filter(move |message| short_id(message).is_some_and(|id| topic.ids().contains(&id)))
    }

    /// Whether the BMC turned the request away for now.
    pub fn is_busy(&self) -> bool {
        matches!(self.status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS)
            || self.says(Topic::NotReady)
    }

    /// The wait that the BMC asks for, in a header or else in a message.
    pub fn requested_wait(&self) -> Option<Duration> {
        let seconds = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
        self.header(header::RETRY_AFTER)
            .and_then(|value| value.parse().ok())
            .or_else(|| self.arguments(Topic::NotReady).find_map(seconds))
            .map(|seconds| Duration::from_secs(seconds).clamp(MIN_WAIT, MAX_WAIT))
    }

    pub fn into_reply(self) -> Reply {
        let location = self.location().map(|link| link.to_string());
        Reply { status: self.status.as_u16(), location, body: self.body }
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn short_id(message: &Value) -> Option<&str> {
    let id = ["MessageId", "MessageID", "code"].into_iter().find_map(|key| message[key].as_str())?;
    id.rsplit('.').next()
}
