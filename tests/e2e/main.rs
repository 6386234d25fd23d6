//! The `davit` binary against a real API server and simulated BMCs.
//!
//! A test whose name starts with `s` and a number is that scenario of metal-operator's behaviour.

mod authoring;
mod backoff;
mod booting;
mod canaries;
mod chart;
mod claims;
mod command_line;
mod csi;
mod deletion;
mod delivery;
mod dns;
mod doctor;
mod dry_run;
mod effects;
mod explain;
mod fetch;
mod firmware;
mod firmware_images;
mod fleet;
mod gitops;
mod grants;
mod guides;
mod health;
mod hot_load;
mod informers;
mod isolation;
mod leadership;
mod maintenance;
mod memory;
mod metrics;
mod namespace_security;
mod odd_objects;
mod onboarding;
mod outsiders;
mod policy;
mod policy_checks;
mod processes;
mod redfish;
mod registry;
mod released;
mod reproducible;
mod rollout;
mod sandbox;
mod schemas;
mod shadow;
mod signatures;
mod soak;
mod suspension;
mod traces;
mod upgrade;
mod webhooks;

use axum::{body::Body, extract::Request, http::header::CONTENT_TYPE, response::Response};
use davit_dev::BootController;
use davit_tests::{Operator, Stage, eventually};

const DAVIT: &str = env!("CARGO_BIN_EXE_davit");

/// A stage with the operator and a boot controller running on it.
async fn running(flags: &[&str]) -> (Stage, Operator, BootController) {
    let stage = Stage::new(DAVIT).await;
    let (operator, boot_controller) = (stage.operator(flags), stage.boot_controller());
    (stage, operator, boot_controller)
}

fn http_client() -> reqwest::ClientBuilder {
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

/// The status and the body of the answer.
async fn request(method: &str, url: &str, body: impl Into<reqwest::Body>) -> Result<(u16, String), String> {
    let request = http_client().build().unwrap().request(method.parse().unwrap(), url).body(body);
    let response = request.send().await.map_err(|error| error.to_string())?;
    Ok((response.status().as_u16(), response.text().await.unwrap()))
}

/// Serves until the handle is dropped. Returns its `host:port` too.
async fn serve(routes: axum::Router) -> (String, tokio::task::JoinSet<std::io::Result<()>>) {
    let (listener, mut server) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), tokio::task::JoinSet::new());
    let address = listener.local_addr().unwrap().to_string();
    server.spawn(axum::serve(listener, routes).into_future());
    (address, server)
}

/// Passes a request that a test's proxy has received on to the API server.
async fn forward(client: &kube::Client, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let mut forwarded = Request::builder().method(head.method).uri(head.uri).body(body.into()).unwrap();
    forwarded.headers_mut().extend(head.headers.get(CONTENT_TYPE).map(|format| (CONTENT_TYPE, format.clone())));
    client.send(forwarded).await.unwrap().map(Body::new)
}

/// Waits until the plain metrics at this address have the line.
async fn reach_metric(address: &str, sample: &str) {
    eventually(async || {
        let (_, page) = request("GET", &format!("http://{address}/metrics"), "").await?;
        page.lines().any(|line| line == sample).then_some(()).ok_or(format!("no {sample}"))
    })
    .await;
}
