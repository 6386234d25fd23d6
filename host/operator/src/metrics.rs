//! `/metrics`, in the OpenMetrics text format.

use std::sync::Arc;

use davit_contract::{Error, Kind};
use davit_sandbox::{Fault, Outcome};
use http::{StatusCode, header::AUTHORIZATION};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};
use serde_json::json;

use crate::{
    host::Host,
    serve::{self, Refusal, Request, Response},
};

const PATH: &str = "/metrics";
const TOKEN_REVIEW: Kind = Kind::new("authentication.k8s.io/v1", "TokenReview");
const ACCESS_REVIEW: Kind = Kind::new("authorization.k8s.io/v1", "SubjectAccessReview");

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Default)]
pub struct Metrics {
    reconciles: Family<Labels<2>, Counter>,
}

impl Metrics {
    pub fn count_reconcile(&self, plugin: &str, result: &Result<Outcome, Fault>) {
        let result = match result {
            Ok(Outcome::Done) => "success",
            Ok(Outcome::AgainAfter(_)) => "requeue_after",
            Ok(Outcome::Transient(_) | Outcome::Terminal(_)) | Err(_) => "error",
        };
        self.reconciles.get_or_create(&[("controller", plugin.into()), ("result", result.into())]).inc();
    }
}

pub async fn answer(host: Arc<Host>, request: Request, is_secure: bool) -> Result<Response, Refusal> {
    if request.uri().path() != PATH {
        return Err(Refusal(StatusCode::NOT_FOUND, format!("try {PATH}")));
    }
    if is_secure {
        let header = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok());
        authorize(&host, header.and_then(|header| header.strip_prefix("Bearer "))).await?;
    }
    Ok(serve::typed(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", render(&host)))
}

async fn authorize(host: &Host, token: Option<&str>) -> Result<(), Refusal> {
    let unknown = || Refusal(StatusCode::UNAUTHORIZED, "send a bearer token that Kubernetes accepts".into());
    let failed = |error: Error| {
        tracing::warn!(%error, "a request for metrics could not be reviewed");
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
        "nonResourceAttributes": {"path": PATH, "verb": "get"},
    });
    let is_allowed = host.cluster.review(&ACCESS_REVIEW, access).await.map_err(failed)?["allowed"] == true;
    is_allowed.then_some(()).ok_or_else(|| Refusal(StatusCode::FORBIDDEN, format!("RBAC does not let you get {PATH}")))
}

fn render(host: &Host) -> String {
    let operands = Family::<Labels<3>, Gauge>::default();
    for entry in host.operands.lock().all() {
        operands
            .get_or_create(&[("plugin", entry.plugin), ("operand", entry.operand), ("version", entry.version)])
            .set(1);
    }
    let mut registry = Registry::default();
    registry.register(
        "controller_runtime_reconcile",
        "Reconciles, by plugin and result",
        host.metrics.reconciles.clone(),
    );
    registry.register("davit_operand_version", "The version of what a plugin has installed", operands);
    let mut text = String::new();
    encode(&mut text, &registry).expect("a string takes any text");
    text
}
