//! The listener for metrics and traces, and who may read them.

use std::sync::Arc;

use davit_contract::{Error, Kind};
use http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use serde_json::json;

use crate::{
    host::Host,
    metrics,
    serve::{self, Refusal, Request, Response},
};

const METRICS: &str = "/metrics";
const TRACES: &str = "/traces";
const TOKEN_REVIEW: Kind = Kind::new("authentication.k8s.io/v1", "TokenReview");
const ACCESS_REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SubjectAccessReview");

/// Traces show whole objects, so they need permission even where metrics do not.
pub async fn answer(host: Arc<Host>, request: Request, is_secure: bool) -> Result<Response, Refusal> {
    let (path, traces) = (request.uri().path(), &host.supervision.traces);
    if path == METRICS {
        if is_secure {
            authorize(&host, request.headers(), METRICS).await?;
        }
        let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
        return Ok(serve::typed(StatusCode::OK, format, metrics::render(&host)));
    }
    let id = path.strip_prefix(TRACES).ok_or(Refusal(StatusCode::NOT_FOUND, format!("try {METRICS} or {TRACES}")))?;
    authorize(&host, request.headers(), TRACES).await?;
    if id.is_empty() {
        let lines = traces.index().iter().map(|call| format!("{call}\n")).collect();
        return Ok(serve::typed(StatusCode::OK, "application/jsonl", lines));
    }
    let trace = id.strip_prefix('/').and_then(|id| traces.trace(id.parse().ok()?));
    let trace = trace.ok_or(Refusal(StatusCode::NOT_FOUND, "no such trace is kept".into()))?;
    Ok(serve::typed(StatusCode::OK, "application/json", format!("{:#}\n", json!(trace))))
}

async fn authorize(host: &Host, headers: &HeaderMap, path: &str) -> Result<(), Refusal> {
    let token = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let unknown = || Refusal(StatusCode::UNAUTHORIZED, "send a bearer token that Kubernetes accepts".into());
    let failed = |error: Error| {
        tracing::warn!(%error, "a request could not be reviewed");
        Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the request could not be reviewed".into())
    };
    let identity =
        host.cluster.review(&TOKEN_REVIEW, json!({"token": token.ok_or_else(unknown)?})).await.map_err(failed)?;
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
    let is_allowed = host.cluster.review(&ACCESS_REVIEW, access).await.map_err(failed)?["allowed"] == true;
    is_allowed.then_some(()).ok_or_else(|| Refusal(StatusCode::FORBIDDEN, format!("RBAC does not let you get {path}")))
}
