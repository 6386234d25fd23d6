//! Serves `/healthz` and `/readyz`.

use davit_budget::Budget;
use http::StatusCode;

use crate::{
    http::{ServeError, ServerHandle, bind, serve},
    message::text,
};

pub struct Readiness {
    pub is_ready: bool,
    /// One line for each thing that is waiting, even if it does not keep the replica from being ready.
    pub waiting: Vec<String>,
}

pub async fn serve_health(
    address: &str,
    budget: &Budget,
    readiness: impl Fn() -> Readiness + Send + Sync + 'static,
) -> Result<ServerHandle, ServeError> {
    Ok(serve(bind(address).await?, None, budget, move |request| {
        std::future::ready(Ok(match request.uri().path() {
            "/healthz" => match davit_supervise::failure() {
                Some(failure) => text(StatusCode::INTERNAL_SERVER_ERROR, &failure.to_string()),
                None => text(StatusCode::OK, "ok"),
            },
            "/readyz" => {
                let Readiness { is_ready, waiting } = readiness();
                let (status, verdict) =
                    if is_ready { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready") };
                text(status, &[vec![verdict.into()], waiting].concat().join("\n"))
            }
            _ => text(StatusCode::NOT_FOUND, "try /healthz or /readyz"),
        }))
    }))
}
