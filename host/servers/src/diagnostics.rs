//! Serves `/metrics` and `/traces`, and checks who may read them.

use std::sync::Arc;

use davit_cluster::Cluster;
use davit_contract::{Error, Kind};
use davit_trace::TraceStore;
use http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use serde_json::json;

use crate::{
    http::{ServeError, ServerHandle, bind, serve},
    message::{Rejection, Request, Response, typed},
    metrics::Metrics,
    tls::{self, CertificateFiles},
};

const METRICS: &str = "/metrics";
const TRACES: &str = "/traces";
const TOKEN_REVIEW: Kind = Kind::new("authentication.k8s.io/v1", "TokenReview");
const ACCESS_REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SubjectAccessReview");

pub struct Diagnostics {
    /// Reviews the callers' tokens and permissions.
    pub cluster: Arc<Cluster>,
    pub metrics: Metrics,
    pub traces: Arc<TraceStore>,
    /// Whether to use TLS and to require permission for the metrics. Traces show whole objects, so they always need it.
    pub is_secure: bool,
}

impl Diagnostics {
    /// Without `files`, a secure server signs its own certificate.
    pub async fn serve(self, address: &str, files: Option<CertificateFiles>) -> Result<ServerHandle, ServeError> {
        let tls = self.is_secure.then(|| tls::acceptor(files)).transpose().map_err(ServeError::Certificate)?;
        let (budget, diagnostics) = (self.metrics.budget.clone(), Arc::new(self));
        Ok(serve(bind(address).await?, tls, &budget, move |request| diagnostics.clone().answer(request)))
    }

    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Rejection> {
        let path = request.uri().path();
        if path == METRICS {
            if self.is_secure {
                self.authorize(request.headers(), METRICS).await?;
            }
            let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
            // A scrape reads every object that a plugin has a metric for.
            return Ok(typed(StatusCode::OK, format, tokio::task::block_in_place(|| self.metrics.render())));
        }
        let id =
            path.strip_prefix(TRACES).ok_or(Rejection(StatusCode::NOT_FOUND, format!("try {METRICS} or {TRACES}")))?;
        self.authorize(request.headers(), TRACES).await?;
        if id.is_empty() {
            let lines = self.traces.index().iter().map(|call| format!("{call}\n")).collect();
            return Ok(typed(StatusCode::OK, "application/jsonl", lines));
        }
        let trace = id.strip_prefix('/').and_then(|id| self.traces.trace(id.parse().ok()?));
        let trace = trace.ok_or(Rejection(StatusCode::NOT_FOUND, "no such trace is kept".into()))?;
        Ok(typed(StatusCode::OK, "application/json", format!("{:#}\n", json!(trace))))
    }

    /// Asks Kubernetes whose bearer token this is, and whether RBAC lets that user get the path.
    async fn authorize(&self, headers: &HeaderMap, path: &str) -> Result<(), Rejection> {
        let token = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
        let unknown = || Rejection(StatusCode::UNAUTHORIZED, "send a bearer token that Kubernetes accepts".into());
        let failed = |error: Error| {
            tracing::warn!(%error, "a request could not be reviewed");
            Rejection(StatusCode::INTERNAL_SERVER_ERROR, "the request could not be reviewed".into())
        };
        let identity =
            self.cluster.review(&TOKEN_REVIEW, json!({"token": token.ok_or_else(unknown)?})).await.map_err(failed)?;
        if identity["authenticated"] != true {
            return Err(unknown());
        }
        let user = &identity["user"];
        let access = json!({
            "user": user["username"],
            "uid": user["uid"],
            "groups": user["groups"],
            "extra": user["extra"],
            "nonResourceAttributes": {"path": path, "verb": "get"},
        });
        let is_allowed = self.cluster.review(&ACCESS_REVIEW, access).await.map_err(failed)?["allowed"] == true;
        let forbidden = || Rejection(StatusCode::FORBIDDEN, format!("RBAC does not let you get {path}"));
        is_allowed.then_some(()).ok_or_else(forbidden)
    }
}
