//! Tests Davit against others' work: metal-operator's CRDs, recorded BMCs, a Redfish client, other languages and a browser.
//!
//! `make conformance` runs this, and says where the data is.

mod alerts;
mod captures;
mod crds;
mod data;
mod dns;
mod firmware;
mod ignition;
mod inherited;
mod languages;
mod openshift;
mod page;
mod python;
mod releases;
mod schemas;
mod sushy;
mod switch;
mod takeover;

use davit_tests::{Stage, objects::login};

const DAVIT: &str = env!("CARGO_BIN_EXE_davit");

/// Starts a control plane with metal-operator's CRDs, as its installation leaves them.
async fn on_upstream_crds() -> Stage {
    on_crds(&data::upstream_crds("metal")).await
}

async fn on_crds(crds: &[serde_json::Value]) -> Stage {
    let mut stage = Stage::bare(DAVIT).await;
    stage.install(crds).await;
    stage.apply(login()).await;
    stage
}

fn http_client() -> reqwest::Client {
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}
