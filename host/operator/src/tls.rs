//! A serving certificate that follows its files.

use std::{fs, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

use crate::CertificateFiles;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Looks at the files on every handshake, which is rare enough: clients keep their connections.
#[derive(Debug)]
struct Certificate {
    files: Option<CertificateFiles>,
    provider: Arc<CryptoProvider>,
    current: Mutex<Arc<CertifiedKey>>,
}

/// Without files, it signs a certificate itself.
pub fn acceptor(files: Option<CertificateFiles>) -> Result<TlsAcceptor, Cause> {
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth();
    let current = Mutex::new(files.as_ref().map_or_else(|| self_signed(&provider), |files| load(files, &provider))?);
    Ok(Arc::new(builder.with_cert_resolver(Arc::new(Certificate { files, provider, current }))).into())
}

fn self_signed(provider: &CryptoProvider) -> Result<Arc<CertifiedKey>, Cause> {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    Ok(Arc::new(CertifiedKey::from_der(vec![issued.cert.der().clone()], issued.signing_key.into(), provider)?))
}

fn load(
    CertificateFiles { certificate, key }: &CertificateFiles,
    provider: &CryptoProvider,
) -> Result<Arc<CertifiedKey>, Cause> {
    let read = |file: &PathBuf| fs::read(file).map_err(|cause| format!("{}: {cause}", file.display()));
    let chain = CertificateDer::pem_slice_iter(&read(certificate)?).collect::<Result<Vec<_>, _>>();
    let chain = chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .ok_or(format!("{} holds no PEM certificate", certificate.display()))?;
    let private = PrivateKeyDer::from_pem_slice(&read(key)?)
        .map_err(|_| format!("{} holds no PEM private key", key.display()))?;
    Ok(Arc::new(CertifiedKey::from_der(chain, private, provider)?))
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let mut current = self.current.lock();
        match self.files.as_ref().map(|files| load(files, &self.provider)) {
            None => {}
            Some(Ok(loaded)) => *current = loaded,
            // The two files are not replaced at the same instant.
            Some(Err(error)) => tracing::warn!(%error, "keeping the previous certificate"),
        }
        Some(current.clone())
    }
}
