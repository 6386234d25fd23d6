//! Requests to a BMC. The host logs in, retries the requests that are safe to repeat, and caches replies.

use std::time::Duration;

pub use crate::bindings::davit::operator::redfish::Ran;
pub use davit_contract::{
    BmcAccess, BmcTarget, CredentialsRef, Encoding, Members, Method, RedfishRule, SecretField, SendOptions, SshCommand,
};
use davit_contract::{Poll, ReadOptions};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Error, ErrorKind, ObjectRef, Result,
    bindings::{davit::operator::redfish as host, decode, encode, millis},
};

/// The `max_age` that bypasses the host's cache of replies.
pub const FRESH: Duration = Duration::ZERO;

/// The reason of an error that stands for a BMC's error reply, as opposed to a failure to get any reply.
pub const REFUSED: &str = "BMCRefused";
/// The reason of the error for a password that the BMC rejects, or that the host holds back to avoid a lockout.
pub const UNAUTHORIZED: &str = "Unauthorized";
/// The reason of the error for a right password with which the BMC allows nothing but its change.
pub const PASSWORD_CHANGE_REQUIRED: &str = "PasswordChangeRequired";

/// A handle on one BMC, which is valid until the call ends.
pub struct Bmc(host::Bmc);

/// A BMC's reply, whatever its status.
#[derive(Debug)]
pub struct Reply {
    request: String,
    pub status: u16,
    /// The value of the `Location` header.
    pub location: Option<String>,
    /// The body, or null if it was empty or not JSON.
    pub body: Value,
}

impl Bmc {
    /// Makes a handle, without sending anything to the BMC.
    pub fn open(target: &BmcTarget) -> Result<Self> {
        Self::connect(&target.clone().into())
    }

    /// Like [`Self::open`], with all the options.
    pub fn connect(access: &BmcAccess) -> Result<Self> {
        Ok(Self(host::Bmc::open(&encode(access))?))
    }

    /// Reads a resource. A cached reply is accepted if it is no older than `max_age`.
    #[track_caller]
    pub fn get(&self, link: &str, max_age: Duration) -> Result<Reply> {
        self.read(link, &ReadOptions { max_age_ms: millis(max_age), ..ReadOptions::default() })
    }

    /// Reads a resource straight into `T`, which saves memory if `T` keeps a small part of a large document. Any status
    /// but 200 is an error.
    #[track_caller]
    pub fn get_as<T: DeserializeOwned>(&self, link: &str, max_age: Duration) -> Result<T> {
        let options = ReadOptions { max_age_ms: millis(max_age), ..ReadOptions::default() };
        match self.0.read(path_of(link), &encode(&options))? {
            host::Reply { status: 200, body, .. } => decode(link, &body),
            other => Err(Reply::new(Method::Get, link, other).refusal()),
        }
    }

    /// Like [`Self::get`], and also has the host poll the resource and queue the key that is being reconciled when one
    /// of `fields` changes.
    #[track_caller]
    pub fn watch(&self, link: &str, max_age: Duration, interval: Duration, fields: &[&str]) -> Result<Reply> {
        let poll = Poll { interval_ms: millis(interval), fields: fields.iter().map(|field| (*field).into()).collect() };
        self.read(link, &ReadOptions { max_age_ms: millis(max_age), members: false, poll: Some(poll) })
    }

    /// Reads every member of a collection.
    #[track_caller]
    pub fn members(&self, link: &str, max_age: Duration) -> Result<Members> {
        let reply = self.read(link, &ReadOptions { max_age_ms: millis(max_age), members: true, poll: None })?;
        serde_json::from_value(reply.success()?).map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))
    }

    /// Sends a write. `subject` is the Kubernetes object that represents the affected hardware, which Policies see.
    #[track_caller]
    pub fn send(&self, method: Method, link: &str, body: &Value, subject: &ObjectRef) -> Result<Reply> {
        self.send_with(method, link, body, &SendOptions { subjects: vec![subject.clone()], ..SendOptions::default() })
    }

    #[track_caller]
    pub fn send_with(&self, method: Method, link: &str, body: &Value, options: &SendOptions) -> Result<Reply> {
        let wire = match method {
            Method::Post => host::Method::Post,
            Method::Patch => host::Method::Patch,
            Method::Put => host::Method::Put,
            Method::Delete => host::Method::Delete,
            Method::Get => return self.get(link, FRESH),
        };
        Ok(Reply::new(method, link, self.0.send(wire, path_of(link), &encode(body), &encode(options))?))
    }

    /// A header of this handle's latest reply, such as `etag` for [`SendOptions::if_match`], or `allow`.
    pub fn header(&self, name: &str) -> Option<String> {
        self.0.headers().into_iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Runs a command that the manifest lists in `ssh`.
    #[track_caller]
    pub fn run(&self, command: &SshCommand) -> Result<Ran> {
        Ok(self.0.run(&encode(command))?)
    }

    #[track_caller]
    fn read(&self, link: &str, options: &ReadOptions) -> Result<Reply> {
        Ok(Reply::new(Method::Get, link, self.0.read(path_of(link), &encode(options))?))
    }
}

/// Has the host poll at once all that plugins watch on a BMC. Returns false if this replica watches nothing there.
#[track_caller]
pub fn refresh(origin: &str) -> Result<bool> {
    Ok(host::refresh(origin)?)
}

/// The path of the account whose password the BMC wants changed, if that is what the error says.
pub fn account_to_change(error: &Error) -> Option<&str> {
    let (_, place) = error.message.rsplit_once(" at ").filter(|_| error.reason == PASSWORD_CHANGE_REQUIRED)?;
    place.starts_with('/').then_some(place)
}

/// Removes the scheme and host from a link. A link may name a host, but requests go to the BMC that was opened.
pub fn path_of(link: &str) -> &str {
    let after_scheme = ["https://", "http://", "//"].iter().find_map(|prefix| link.strip_prefix(prefix));
    after_scheme.map_or(link, |rest| rest.find('/').map_or("/", |slash| &rest[slash..]))
}

/// The `@odata.id` of a property that links to another resource.
pub fn link(property: &Value) -> Option<&str> {
    property["@odata.id"].as_str()
}

impl Reply {
    fn new(method: Method, link: &str, reply: host::Reply) -> Self {
        let body = serde_json::from_slice(&reply.body).unwrap_or_default();
        Self { request: format!("{method} {link}"), status: reply.status, location: reply.location, body }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Returns the body if the status is 2xx, and otherwise an error that quotes the BMC.
    pub fn success(self) -> Result<Value> {
        if self.is_success() { Ok(self.body) } else { Err(self.refusal()) }
    }

    /// Turns the reply into an error that quotes the BMC's messages.
    pub fn refusal(&self) -> Error {
        let details = self.messages().filter_map(|message| message["Message"].as_str().or_else(|| message_id(message)));
        let details: Vec<_> = details.collect();
        let summary = self.body["error"]["message"].as_str().unwrap_or("no reason given");
        let said = if details.is_empty() { summary.into() } else { details.join(" ") };
        let kind = match self.status {
            404 | 410 => ErrorKind::NotFound,
            500.. => ErrorKind::Unreachable,
            _ => ErrorKind::Invalid,
        };
        kind.because(format!("the BMC answered {} with {}: {said}", self.request, self.status)).with_reason(REFUSED)
    }

    /// Whether one of the reply's messages has this `MessageId`, whatever its registry and version.
    pub fn says(&self, id: &str) -> bool {
        self.messages().filter_map(message_id).any(|full| full.rsplit('.').next() == Some(id))
    }

    /// The entries of `@Message.ExtendedInfo`.
    pub fn messages(&self) -> impl Iterator<Item = &Value> {
        let info = [&self.body["error"], &self.body].map(|holder| &holder["@Message.ExtendedInfo"]);
        info.into_iter().flat_map(|info| info.as_array().map_or(std::slice::from_ref(info), Vec::as_slice))
    }
}

fn message_id(message: &Value) -> Option<&str> {
    message["MessageId"].as_str().or(message["MessageID"].as_str())
}
