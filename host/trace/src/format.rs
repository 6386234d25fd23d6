//! A trace as it is saved.

use std::{fmt, sync::Arc};

use davit_address::{Link, Origin};
use davit_contract::{
    Change, CredentialsRef, Error, Fetch, ListOptions, Manifest, Method, ObjectRef, Projection, Query, SecretRef,
    SshCommand, Write,
    blob::{Blob, Repository, WebFile},
};
use davit_services::{Cause, Fault, Outcome, RedfishWrite};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::redact;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub format: u32,
    pub plugin: String,
    pub digest: String,
    pub key: ObjectRef,
    #[serde(with = "CauseName")]
    pub cause: Cause,
    pub started: Timestamp,
    /// The plugin's settings, except those of type file, which can contain passwords.
    pub settings: Value,
    pub steps: Vec<Step>,
    pub outcome: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Cause", rename_all = "camelCase")]
enum CauseName {
    Start,
    Timer,
    Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub ask: HostRequest,
    pub answer: Result<Value, Error>,
}

/// A request to the host. Random bytes and log lines are not recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum HostRequest {
    Cached(ObjectRef),
    Find(Query),
    Count(Query),
    Rows(Projection),
    Live(ObjectRef),
    List(Query),
    ListPage(Query, ListOptions),
    Write(Write),
    RedfishRead {
        origin: String,
        path: String,
        members: bool,
    },
    RedfishWrite {
        origin: String,
        method: Method,
        path: String,
        body: Value,
        subjects: Vec<ObjectRef>,
    },
    /// A request to an HTTP server. The body has the form that [`payload`] gives it.
    Fetch {
        method: Method,
        url: String,
        body: Value,
    },
    Ssh {
        origin: String,
        command: SshCommand,
    },
    /// A request to poll the BMC at this origin.
    Refresh(String),
    ReadManifest(Repository, String),
    Measure(WebFile),
    FetchBlob(Blob),
    Fingerprint(SecretRef),
    UserName(CredentialsRef),
    Now,
    SetVerbosity(u8),
    Versions,
    /// No trace has the last two. They name what a replay had to make up.
    Settings,
    Random,
}

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[error("it has format {0}, and this version reads format {FORMAT}")]
    Format(u32),
    #[error("it is not a trace: {0}")]
    Json(#[from] serde_json::Error),
}

impl Trace {
    pub fn parse(json: &[u8]) -> Result<Self, TraceError> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        match serde_json::from_slice(json)? {
            Header { format: FORMAT } => Ok(serde_json::from_slice(json)?),
            Header { format } => Err(TraceError::Format(format)),
        }
    }
}

impl HostRequest {
    pub fn redfish_read(origin: &Origin, link: &Link, members: bool) -> Self {
        Self::RedfishRead { origin: origin.to_string(), path: link.to_string(), members }
    }

    pub fn redfish_write(origin: &Origin, RedfishWrite { method, link, body, options }: &RedfishWrite) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_default();
        Self::RedfishWrite {
            origin: origin.to_string(),
            method: *method,
            path: link.to_string(),
            body,
            subjects: options.subjects.clone(),
        }
    }

    pub fn ssh(origin: &Origin, command: &SshCommand) -> Self {
        Self::Ssh { origin: origin.to_string(), command: command.clone() }
    }

    pub fn fetch(request: &Fetch, body: &[u8]) -> Self {
        Self::Fetch { method: request.method, url: request.url.clone(), body: payload(body) }
    }

    /// Gives a Redfish address its parsed form. The traces of release 0.1.0 have it as the plugin spelled it.
    pub(crate) fn normalise_address(&mut self) {
        if let Self::RedfishRead { origin, path, .. } | Self::RedfishWrite { origin, path, .. } = self
            && let (Ok(parsed), Ok(link)) = (origin.parse::<Origin>(), path.parse::<Link>())
        {
            (*origin, *path) = (parsed.to_string(), link.to_string());
        }
    }

    /// Returns the JSON that an effect sends. Reads and deletions have none.
    pub fn document(&mut self) -> Option<&mut Value> {
        match self {
            Self::Write(Write { change: Change::Create(document) | Change::Patch(document, _), .. })
            | Self::RedfishWrite { body: document, .. }
            | Self::Fetch { body: document, .. } => Some(document),
            _ => None,
        }
    }

    pub fn is_effect(&self) -> bool {
        matches!(self, Self::Write(_) | Self::RedfishWrite { .. } | Self::Ssh { .. })
            || matches!(self, Self::Fetch { method, .. } if *method != Method::Get)
    }

    /// Whether the request is about a kind that any of these manifests treats as secret.
    pub(crate) fn is_for_secrets(&self, manifests: &[Arc<Manifest>]) -> bool {
        let kind = match self {
            Self::Cached(target) | Self::Live(target) | Self::Write(Write { target, .. }) => &target.kind,
            Self::Find(query) | Self::Count(query) | Self::List(query) | Self::ListPage(query, _) => &query.kind,
            _ => return false,
        };
        manifests.iter().any(|manifest| manifest.holds_secrets(kind))
    }

    pub(crate) fn redacted(mut self, manifests: &[Arc<Manifest>]) -> Self {
        let is_secret = self.is_for_secrets(manifests);
        self.document().into_iter().for_each(|document| redact::in_document(document, is_secret));
        if let Self::Fetch { url, body, .. } = &mut self {
            *url = redact::in_pairs(url);
            redact::in_http(body);
        }
        self
    }
}

/// Shows the request in one line that has no document, and so is safe to log.
impl fmt::Display for HostRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cached(target) | Self::Live(target) => write!(f, "get {target}"),
            Self::Find(query) | Self::Count(query) | Self::List(query) | Self::ListPage(query, _) => {
                write!(f, "search {}", query.kind)
            }
            Self::Rows(projection) => write!(f, "search {}", projection.kind),
            Self::Write(write) => write.fmt(f),
            Self::RedfishRead { origin, path, .. } => write!(f, "GET {origin}{path}"),
            Self::Fetch { method, url, .. } => {
                write!(f, "{method} {:.200}", url.split(['?', '#']).next().unwrap_or_default())
            }
            Self::RedfishWrite { origin, method, path, body, .. } => {
                write!(f, "{method} {origin}{:.200}", path.split('?').next().unwrap_or_default())?;
                let action = body.get("ResetType").or(body.get("PowerState")).and_then(Value::as_str);
                action.map_or(Ok(()), |action| write!(f, " ({:.40})", action.escape_debug().to_string()))
            }
            Self::Ssh { origin, command } => write!(f, "SSH {origin} ({:.200?})", command.command),
            Self::Fingerprint(SecretRef { object, .. }) | Self::UserName(CredentialsRef { object, .. }) => {
                write!(f, "use {object}")
            }
            Self::ReadManifest(repository, reference) => {
                write!(f, "read the manifest {reference:.128?} of {repository}")
            }
            Self::Measure(file) => write!(f, "measure {file}"),
            Self::FetchBlob(blob) => write!(f, "fetch {blob}"),
            Self::Refresh(origin) => write!(f, "refresh {origin}"),
            Self::Now => f.write_str("get the time"),
            Self::SetVerbosity(level) => write!(f, "set the verbosity to {level}"),
            Self::Versions => f.write_str("get the versions"),
            Self::Settings => f.write_str("get the settings"),
            Self::Random => f.write_str("get random bytes"),
        }
    }
}

/// Stores an HTTP body as `{"json": …}` if it is JSON, so that secrets can be found by name, or as `{"text": …}`.
pub fn payload(body: &[u8]) -> Value {
    match serde_json::from_slice::<Value>(body) {
        Ok(document) => json!({"json": document}),
        Err(_) => json!({"text": String::from_utf8_lossy(body)}),
    }
}

/// Says in a few words how a call ended.
pub fn describe(result: &Result<Outcome, Fault>) -> String {
    match result {
        Ok(Outcome::Done) => "done".into(),
        Ok(Outcome::AgainAfter(wait)) if wait.is_zero() => "again at once".into(),
        Ok(Outcome::AgainAfter(wait)) => format!("again after {wait:?}"),
        Ok(Outcome::Transient(error)) => format!("failed: {error}"),
        Ok(Outcome::Terminal(error)) => format!("gave up: {error}"),
        Err(fault) => format!("stopped: {fault}"),
    }
}
