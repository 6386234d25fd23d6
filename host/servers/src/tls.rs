//! TLS for the servers, with a certificate that is reloaded when its files change.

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

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The paths of a PEM certificate chain and its key.
#[derive(Debug)]
pub struct CertificateFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// Reads the files again at every handshake. That is cheap enough, since clients keep their connections.
#[derive(Debug)]
struct Certificate {
    files: Option<CertificateFiles>,
    provider: Arc<CryptoProvider>,
    current: Mutex<Arc<CertifiedKey>>,
}

/// Makes a TLS acceptor. Without files, it uses a self-signed certificate.
pub fn acceptor(files: Option<CertificateFiles>) -> Result<TlsAcceptor, BoxError> {
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth();
    let current = Mutex::new(files.as_ref().map_or_else(|| self_signed(&provider), |files| load(files, &provider))?);
    Ok(Arc::new(builder.with_cert_resolver(Arc::new(Certificate { files, provider, current }))).into())
}

fn self_signed(provider: &CryptoProvider) -> Result<Arc<CertifiedKey>, BoxError> {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    Ok(Arc::new(CertifiedKey::from_der(vec![issued.cert.der().clone()], issued.signing_key.into(), provider)?))
}

fn load(
    CertificateFiles { certificate, key }: &CertificateFiles,
    provider: &CryptoProvider,
) -> Result<Arc<CertifiedKey>, BoxError> {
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
            // A rotation does not replace both files at the same instant, so they can briefly disagree.
            Some(Err(error)) => tracing::warn!(%error, "keeping the previous certificate"),
        }
        Some(current.clone())
    }
}
