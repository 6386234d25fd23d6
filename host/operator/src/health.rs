//! `/healthz` and `/readyz`.

use http::StatusCode;

use crate::{
    host::Host,
    roster::Standing,
    serve::{self, Request, Response},
    setback::Setback,
};

pub fn answer(host: &Host, bundled: &[&str], request: &Request) -> Response {
    match request.uri().path() {
        "/healthz" => serve::text(StatusCode::OK, "ok"),
        "/readyz" => readiness(host, bundled),
        _ => serve::text(StatusCode::NOT_FOUND, "try /healthz or /readyz"),
    }
}

/// Only bundled plugins count, and not what a Plugin object does to one, so that neither a bad file
/// nor a bad object can take the webhooks and the registry down.
fn readiness(host: &Host, bundled: &[&str]) -> Response {
    let (entries, mut is_ready) = (host.roster.entries(), host.supervision.policies.is_loaded());
    let mut lines =
        if is_ready { String::new() } else { "\nevery write waits: the Policies have not been read".into() };
    for name in bundled {
        let entry = entries.get(*name).cloned().unwrap_or_default();
        if entry.active().is_none() {
            is_ready &=
                entry.generation.is_some() || matches!(entry.standing, Standing::Hindered(Setback::KindNotServed(_)));
            lines += &format!("\n{name} waits: {}", entry.standing.message());
        }
    }
    match is_ready {
        true => serve::text(StatusCode::OK, &format!("ok{lines}")),
        false => serve::text(StatusCode::SERVICE_UNAVAILABLE, &format!("not ready{lines}")),
    }
}
