//! Single requests to the API server, and what their failures mean.

use std::{collections::HashMap, error::Error as _, path::Path, sync::Arc, time::Duration};

use davit_contract::{Error, ErrorKind, Kind};
use http::{
    Method, Request, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResourceList, Status};
use kube::{
    Client, Config,
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::throttle::Throttle;

/// The reason of the error for a kind whose definition is not installed.
pub const KIND_NOT_SERVED: &str = "KindNotServed";
/// The reason of a 404 that names no object, as for a path that the API server does not serve at present.
pub const PATH_NOT_FOUND: &str = "PathNotFound";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);

/// Why there is no client. It has only the first line of the cause, since a parser goes on to quote the file.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the kubeconfig{file}: {cause}")]
pub struct KubeconfigError {
    file: String,
    cause: String,
}

impl KubeconfigError {
    pub fn new(kubeconfig: Option<&Path>, cause: &dyn std::fmt::Display) -> Self {
        let file = kubeconfig.map(|path| format!(" {}", path.display())).unwrap_or_default();
        Self { file, cause: cause.to_string().lines().next().unwrap_or_default().into() }
    }
}

/// Makes a client from the given kubeconfig, or else from the default one or the pod's service account.
pub async fn connect(kubeconfig: Option<&Path>) -> Result<Client, KubeconfigError> {
    Client::try_from(configure(kubeconfig, None).await?).map_err(|cause| KubeconfigError::new(kubeconfig, &cause))
}

pub async fn configure(kubeconfig: Option<&Path>, context: Option<String>) -> Result<Config, KubeconfigError> {
    let options = KubeConfigOptions { context, ..Default::default() };
    let read = async {
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>(match kubeconfig {
            Some(path) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            None if options.context.is_some() => Config::from_kubeconfig(&options).await?,
            None => Config::infer().await?,
        })
    };
    let mut config = read.await.map_err(|cause| KubeconfigError::new(kubeconfig, &cause))?;
    // A retry beneath the gate could send a write that the gate would no longer allow.
    config.default_retry = false;
    Ok(config)
}

/// How the API server serves a kind.
#[derive(Debug)]
pub struct Resource {
    kind: Kind,
    pub plural: String,
    pub namespaced: bool,
}

impl Resource {
    pub fn collection_path(&self, namespace: Option<&str>) -> Result<String, Error> {
        let root = group_path(&self.kind)?;
        match namespace {
            None => Ok(format!("{root}/{}", self.plural)),
            Some(namespace) if self.namespaced => {
                Ok(format!("{root}/namespaces/{}/{}", segment(namespace)?, self.plural))
            }
            Some(_) => Err(ErrorKind::Invalid.because(format!("{} is not namespaced", self.kind))),
        }
    }

    pub fn object_path(&self, namespace: Option<&str>, name: &str) -> Result<String, Error> {
        if self.namespaced && namespace.is_none() {
            return Err(ErrorKind::Invalid.because(format!("{} {name:?} needs a namespace", self.kind)));
        }
        Ok(format!("{}/{}", self.collection_path(namespace)?, segment(name)?))
    }
}

/// Escapes a name for a path. A name with `/` or `%` is refused, since the API server decodes `%2F` before routing.
fn segment(name: &str) -> Result<String, Error> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) {
        return Err(ErrorKind::Invalid.because(format!("{name:?} is not a valid name")));
    }
    Ok(url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20"))
}

fn group_path(kind: &Kind) -> Result<String, Error> {
    match kind.group() {
        "" => Ok(format!("/api/{}", segment(kind.version())?)),
        group => Ok(format!("/apis/{}/{}", segment(group)?, segment(kind.version())?)),
    }
}

pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let pairs = pairs.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

/// The number of requests, by method and by the reply's status, which is `None` if no reply came.
pub type RequestCounts = HashMap<(Method, Option<u16>), u64>;

pub struct Api {
    client: Client,
    resources: Mutex<HashMap<Kind, Arc<Resource>>>,
    throttle: Throttle,
    pub requests: Mutex<RequestCounts>,
}

impl Api {
    pub fn new(client: Client) -> Self {
        Self { client, resources: Mutex::default(), throttle: Throttle::default(), requests: Mutex::default() }
    }

    pub async fn resource(&self, kind: &Kind) -> Result<Arc<Resource>, Error> {
        if let Some(known) = self.resources.lock().get(kind) {
            return Ok(known.clone());
        }
        let served = match self.get::<APIResourceList>(&group_path(kind)?).await {
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            other => other?.resources,
        };
        let found = served.into_iter().find(|resource| resource.kind == kind.kind && !resource.name.contains('/'));
        let found = found.ok_or_else(|| {
            let message = format!("the cluster does not serve {kind}; install its CustomResourceDefinition");
            ErrorKind::Unreachable.because(message).with_reason(KIND_NOT_SERVED)
        })?;
        let resource = Arc::new(Resource { kind: kind.clone(), plural: found.name, namespaced: found.namespaced });
        self.resources.lock().insert(kind.clone(), resource.clone());
        Ok(resource)
    }

    /// Returns every kind that the API server serves, at each of its versions.
    pub async fn served_kinds(&self) -> Result<Vec<Kind>, Error> {
        self.throttle.check("/apis")?;
        let lists =
            tokio::try_join!(self.client.list_core_api_versions_aggregated(), self.client.list_api_groups_aggregated());
        let (core, others) = lists.map_err(|cause| transport_error(ErrorKind::Unreachable, &cause))?;
        let mut kinds = Vec::new();
        for group in core.items.into_iter().chain(others.items) {
            let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
            for version in group.versions {
                let api_version = format!("{name}/{}", version.version.unwrap_or_default());
                let api_version = api_version.trim_start_matches('/').to_owned();
                let names = version.resources.into_iter().filter_map(|resource| resource.response_kind?.kind);
                kinds.extend(names.map(|kind| Kind { api_version: api_version.clone().into(), kind: kind.into() }));
            }
        }
        let too_old = || ErrorKind::Invalid.because("the API server has no aggregated discovery");
        Some(kinds).filter(|kinds| !kinds.is_empty()).ok_or_else(too_old)
    }

    /// Discards what discovery said about a kind, whose definition may have been removed or replaced.
    pub fn forget(&self, kind: &Kind) {
        self.resources.lock().remove(kind);
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.exchange(Method::GET, path, "application/json", None).await
    }

    pub async fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        let lost = if method == Method::GET { ErrorKind::Unreachable } else { ErrorKind::OutcomeUnknown };
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, content_type);
        let request = request.body(body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into()));
        let exchange = async {
            let reply = self.send(request, lost).await?.into_body().collect_bytes().await;
            serde_json::from_slice(&reply.map_err(|cause| transport_error(lost, &cause))?)
                .map_err(|cause| lost.because(format!("the API server's reply is malformed: {cause}")))
        };
        let timed_out = |_| Err(lost.because(format!("the API server did not answer in {REQUEST_TIMEOUT:?}")));
        tokio::time::timeout(REQUEST_TIMEOUT, exchange).await.unwrap_or_else(timed_out)
    }

    pub async fn stream(&self, path: &str) -> Result<Body, Error> {
        Ok(self.send(Request::get(path).body(Body::empty()), ErrorKind::Unreachable).await?.into_body())
    }

    async fn send(&self, request: http::Result<Request<Body>>, lost: ErrorKind) -> Result<Response<Body>, Error> {
        let request = request.map_err(|cause| ErrorKind::Invalid.because(cause.to_string()))?;
        self.throttle.check(request.uri().path())?;
        let method = request.method().clone();
        let response = self.client.send(request).await;
        let status = response.as_ref().ok().map(|response| response.status().as_u16());
        *self.requests.lock().entry((method, status)).or_default() += 1;
        let response = response.map_err(|cause| transport_error(lost, &cause))?;
        let code = response.status();
        if code.is_success() {
            return Ok(response);
        }
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        let status = serde_json::from_slice(&response.into_body().collect_bytes().await.unwrap_or_default());
        Err(match (code, status, retry_after) {
            // Priority and fairness turns the whole client away in plain text. A 429 with a Status is about one resource.
            (StatusCode::TOO_MANY_REQUESTS, Err(_), Some(seconds)) => self.throttle.start(Duration::from_secs(seconds)),
            (_, status, _) => refusal(code, status.unwrap_or_default(), lost),
        })
    }
}

pub fn transport_error(kind: ErrorKind, error: &kube::Error) -> Error {
    let root = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    kind.because(format!("no answer from the API server: {}", root.unwrap_or(error)))
}

/// Turns an error reply into an error. `lost` is the kind for a 5xx, after which the request's fate is unknown.
pub fn refusal(code: StatusCode, status: Status, lost: ErrorKind) -> Error {
    let kind = match code {
        StatusCode::NOT_FOUND => ErrorKind::NotFound,
        StatusCode::CONFLICT | StatusCode::GONE => ErrorKind::Conflict,
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => ErrorKind::Denied,
        StatusCode::TOO_MANY_REQUESTS => ErrorKind::Unreachable,
        _ if code.is_client_error() => ErrorKind::Invalid,
        _ => lost,
    };
    let details = status.details.unwrap_or_default();
    let seconds = details.retry_after_seconds.and_then(|seconds| u64::try_from(seconds).ok());
    let error = kind.because(status.message.unwrap_or_else(|| format!("the API server answered {code}")));
    let is_for_path = kind == ErrorKind::NotFound && details.name.is_none();
    let error = if is_for_path { error.with_reason(PATH_NOT_FOUND) } else { error };
    Error { retry_after: seconds.map(Duration::from_secs), ..error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_reach_another_path() {
        let pods = Resource { kind: Kind::new("v1", "Pod"), plural: "pods".into(), namespaced: true };
        assert_eq!(pods.object_path(Some("ns"), "a b?c#d").unwrap(), "/api/v1/namespaces/ns/pods/a%20b%3Fc%23d");
        for (namespace, name) in
            [(Some("ns"), "a/exec"), (Some("ns"), "a%2Fexec"), (Some("ns"), ""), (Some(".."), "a"), (None, "a")]
        {
            assert_eq!(pods.object_path(namespace, name).unwrap_err().kind, ErrorKind::Invalid, "{namespace:?} {name}");
        }
        assert!(group_path(&Kind::new("apps/v1/../../../api/v1", "Secret")).is_err());
    }

    #[test]
    fn a_namespace_cannot_disguise_a_cluster_scoped_object() {
        let nodes = Resource { kind: Kind::new("v1", "Node"), plural: "nodes".into(), namespaced: false };
        assert_eq!(nodes.object_path(Some("granted"), "a").unwrap_err().message, "Node (v1) is not namespaced");
    }
}
