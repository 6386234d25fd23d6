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

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Looks at the files on every handshake, which is rare enough: clients keep their connections.
#[derive(Debug)]
struct Certificate {
    files: [PathBuf; 2],
    provider: Arc<CryptoProvider>,
    current: Mutex<Arc<CertifiedKey>>,
}

pub fn acceptor(certificate: PathBuf, key: PathBuf) -> Result<TlsAcceptor, Cause> {
    #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth();
    let files = [certificate, key];
    let current = Mutex::new(load(&files, &provider)?);
    Ok(Arc::new(builder.with_cert_resolver(Arc::new(Certificate { files, provider, current }))).into())
}

fn load([certificate, key]: &[PathBuf; 2], provider: &CryptoProvider) -> Result<Arc<CertifiedKey>, Cause> {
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
        match load(&self.files, &self.provider) {
            Ok(loaded) => *current = loaded,
            // The two files are not replaced at the same instant.
            Err(error) => tracing::warn!(%error, "keeping the previous certificate"),
        }
        Some(current.clone())
    }
}
