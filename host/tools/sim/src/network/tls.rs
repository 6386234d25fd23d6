//! TLS configurations. Each names its crypto provider, so that none depends on the process's default.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

/// A self-signed certificate, such as a BMC has from the factory.
pub(super) struct SelfSigned {
    pub acceptor: TlsAcceptor,
    pub pem: String,
}

impl SelfSigned {
    pub fn new(address: IpAddr) -> io::Result<Self> {
        let mut names = ["localhost", "127.0.0.1", "::1"].map(str::to_owned).to_vec();
        if !names.contains(&address.to_string()) {
            names.push(address.to_string());
        }
        let issued = rcgen::generate_simple_self_signed(names).map_err(io::Error::other)?;
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder.with_no_client_auth().with_single_cert(vec![issued.cert.der().clone()], key.into())
            })
            .map_err(io::Error::other)?;
        Ok(Self { acceptor: Arc::new(config).into(), pem: issued.cert.pem() })
    }
}

/// A client configuration that trusts no authority. reqwest needs one even if it speaks only plain HTTP.
pub(super) fn client_config_without_roots() -> Result<ClientConfig, rustls::Error> {
    Ok(ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth())
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, which a simulator can spare")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}
