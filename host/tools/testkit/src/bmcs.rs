//! Requests to simulated BMCs, without the transport's sessions, retries and cache.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use davit_address::{Link, Origin};
use davit_contract::{
    Error, ErrorKind, Method,
    blob::{FormFile, Upload},
};
use davit_services::Reply;
use davit_sim::{Delivery, Service};
use http::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE, ETAG, IF_MATCH, LOCATION};
use serde_json::{Value, json};

use crate::replies::Replies;

/// A rig's simulated BMCs. Each has a number, which it keeps when its address changes.
#[derive(Default)]
pub struct Bmcs {
    pub(crate) simulated: BTreeMap<usize, Service>,
    /// Which BMC answers at each origin.
    pub(crate) origins: BTreeMap<String, usize>,
    /// Where BMCs answered before they moved.
    pub(crate) former_origins: BTreeMap<String, usize>,
    added: usize,
    /// Prepared replies, which take precedence over the simulated BMCs.
    pub(crate) replies: Replies,
}

#[derive(Clone)]
pub struct Connection {
    pub origin: String,
    pub login: (String, String),
}

/// The body of a request.
pub struct Content {
    media_type: &'static str,
    body: Bytes,
}

impl Content {
    pub fn json(body: Bytes) -> Self {
        Self { media_type: "application/json", body }
    }

    pub fn uploading(Upload { form, .. }: &Upload, json: &Value, file: &Bytes) -> Self {
        let Some(FormFile { part, file_name }) = form else {
            return Self { media_type: "application/octet-stream", body: file.clone() };
        };
        let start = |name: &str| format!("--testkit\r\nContent-Disposition: form-data; name=\"{name}\"");
        let parts = json.as_object().into_iter().flatten().map(|(name, it)| format!("{}\r\n\r\n{it}\r\n", start(name)));
        let head = format!("{}{}; filename=\"{file_name}\"\r\n\r\n", parts.collect::<String>(), start(part));
        let body = [head.as_bytes(), file, b"\r\n--testkit--\r\n"].concat().into();
        Self { media_type: "multipart/form-data; boundary=testkit", body }
    }
}

impl Bmcs {
    /// The number of the BMC that answers at `origin`, however that is spelled.
    pub fn at(&self, origin: &str) -> Option<usize> {
        let by_meaning = || {
            let wanted: Origin = origin.parse().ok()?;
            self.origins.iter().find_map(|(own, number)| (own.parse().as_ref() == Ok(&wanted)).then_some(number))
        };
        self.origins.get(origin).or_else(by_meaning).copied()
    }

    pub fn service(&self, number: usize) -> Option<&Service> {
        self.simulated.get(&number)
    }

    pub fn service_mut(&mut self, number: usize) -> Option<&mut Service> {
        self.simulated.get_mut(&number)
    }

    pub(crate) fn add(&mut self, origin: &str, service: Service) {
        self.remove(origin);
        self.origins.insert(origin.into(), self.added);
        self.simulated.insert(self.added, service);
        self.added += 1;
    }

    /// Stops answering at an origin. A BMC that has another origin goes on answering there.
    pub(crate) fn remove(&mut self, origin: &str) {
        if let Some(number) = self.origins.remove(origin)
            && !self.origins.values().any(|other| *other == number)
        {
            self.simulated.remove(&number);
        }
    }

    pub(crate) fn alias(&mut self, origin: &str, alias: &str) -> usize {
        let number = self.at(origin).expect("the rig has a BMC at that origin");
        self.origins.insert(alias.into(), number);
        number
    }

    pub(crate) fn send(
        &mut self,
        to: &Connection,
        method: Method,
        path: &str,
        Content { media_type, body }: Content,
        now: Duration,
    ) -> Result<Reply, Error> {
        let Connection { origin, login: (username, password) } = to;
        if let Some((status, body)) = self.replies.find(method, origin, path) {
            return Ok(Reply { status, body, ..Reply::default() });
        }
        let unreachable = |reason| {
            ErrorKind::Unreachable
                .because(format!("{origin}: {reason}"))
                .with_reason(reason)
                .with_retry_after(Duration::from_secs(5))
        };
        let service =
            self.at(origin).and_then(|number| self.service_mut(number)).ok_or_else(|| unreachable("Unreachable"))?;
        let mut exchange = |if_match: Option<&str>| {
            let request = http::Request::builder()
                .method(method.to_string().as_str())
                .uri(path)
                .header(CONTENT_TYPE, media_type)
                .header(AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))));
            let request = if_match.into_iter().fold(request, |request, tag| request.header(IF_MATCH, tag));
            let request = request.body(body.clone()).map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?;
            Ok::<_, Error>(service.handle(request, now))
        };
        let mut response = exchange(None)?;
        // The transport sends `If-Match` by itself, so a plugin never sees a BMC demand it.
        if response.status() == http::StatusCode::PRECONDITION_REQUIRED {
            response = exchange(Some("*"))?;
        }
        match (Delivery::of(&response), response.status().as_u16()) {
            (Delivery::Dropped | Delivery::Truncated, _) if method != Method::Get => {
                Err(ErrorKind::OutcomeUnknown.because("no reply came"))
            }
            (Delivery::Dropped | Delivery::Truncated, _) => Err(unreachable("Unreachable")),
            (_, 401) => Err(unreachable("Unauthorized")),
            (_, 503) => Err(unreachable("Busy")),
            (_, 403) if let Some(account) = account_to_change(response.body()) => {
                let message = format!("{origin} requires a new password for {username:?} at {account}");
                Err(Error { message, ..unreachable("PasswordChangeRequired") })
            }
            (_, status) => {
                let header = |name: &http::HeaderName| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
                let shown =
                    [ALLOW, CONTENT_TYPE, ETAG].into_iter().filter_map(|name| Some((name.to_string(), header(&name)?)));
                Ok(Reply {
                    status,
                    location: header(&LOCATION),
                    headers: shown.collect(),
                    body: response.into_body().into(),
                })
            }
        }
    }

    pub(crate) fn get(&mut self, to: &Connection, path: &str, now: Duration) -> Result<(Reply, Value), Error> {
        let reply = self.send(to, Method::Get, path, Content::json(Bytes::new()), now)?;
        let json = serde_json::from_slice(&reply.body).unwrap_or_default();
        Ok((reply, json))
    }

    pub(crate) fn members(&mut self, to: &Connection, path: &str, now: Duration) -> Result<Reply, Error> {
        let (mut members, mut failed, mut next) = (Vec::new(), Vec::new(), Some(path.to_owned()));
        while let Some(path) = next {
            let (reply, page) = self.get(to, &path, now)?;
            if reply.status != 200 {
                return Ok(reply);
            }
            for link in
                page["Members"].as_array().into_iter().flatten().filter_map(|member| member["@odata.id"].as_str())
            {
                let parsed = link.parse::<Link>().map_or_else(|_| link.into(), |it| it.to_string());
                match self.get(to, &parsed, now)? {
                    (Reply { status: 200, .. }, member) => members.push(member),
                    _ => failed.push(link.to_owned()),
                }
            }
            next = page["Members@odata.nextLink"].as_str().map(str::to_owned);
        }
        let body = json!({"members": members, "failed": failed}).to_string().into();
        Ok(Reply { status: 200, body, ..Reply::default() })
    }

    /// Fails with a conflict unless the resource has this ETag.
    pub(crate) fn check_tag(&mut self, to: &Connection, path: &str, tag: &str, now: Duration) -> Result<(), Error> {
        let (reply, json) = self.get(to, path, now)?;
        let is_current = json["@odata.etag"] == tag || reply.headers.contains(&(ETAG.to_string(), tag.into()));
        let changed = || ErrorKind::Conflict.because(format!("{path} on {} has changed since it was read", to.origin));
        is_current.then_some(()).ok_or_else(changed)
    }
}

/// The account that an error reply wants a new password for.
fn account_to_change(body: &[u8]) -> Option<String> {
    let reply: Value = serde_json::from_slice(body).ok()?;
    let mut messages = reply["error"]["@Message.ExtendedInfo"].as_array()?.iter();
    let demand =
        messages.find(|it| it["MessageId"].as_str().is_some_and(|id| id.ends_with(".PasswordChangeRequired")))?;
    Some(demand["MessageArgs"][0].as_str()?.into())
}
