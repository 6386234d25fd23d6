//! Verifies a BMC's certificate against a pin or the configured authorities, or accepts any certificate.

use base64::prelude::{BASE64_STANDARD, Engine};
use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;

use crate::{error::ConfigError, target::Pin};

/// The fleet's TLS settings. Nothing is kept per BMC.
pub(crate) struct Tls {
    unverified: Arc<ClientConfig>,
    by_authority: Option<Arc<ClientConfig>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    pub fn new(ca_pem: Option<&[u8]>) -> Result<Self, ConfigError> {
        #[expect(deprecated, reason = "the project uses ring, which lacks post-quantum key exchange")]
        let provider = Arc::new(crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let mut unverified = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .expect("ring supports the default TLS versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(PinVerifier { pin: None, algorithms }))
            .with_no_client_auth();
        // Resumption would bypass verification: it shows no certificate, and tickets are keyed by host name alone.
        unverified.resumption = Resumption::disabled();

        let by_authority = ca_pem
            .map(|pem| authority_verifier(pem, provider))
            .transpose()
            .map_err(|error| ConfigError::Authorities(error.to_string()))?
            .map(|verifier| verified_by(&unverified, verifier));
        Ok(Self { unverified: Arc::new(unverified), by_authority, algorithms })
    }

    /// Returns the connector for a BMC. A pin overrides the authorities, because a pinned certificate is usually
    /// self-signed.
    pub fn connector(&self, pin: Option<Pin>) -> TlsConnector {
        match (pin, &self.by_authority) {
            (Some(_), _) => {
                let verifier = PinVerifier { pin, algorithms: self.algorithms };
                verified_by(&self.unverified, Arc::new(verifier)).into()
            }
            (None, Some(config)) => config.clone().into(),
            (None, None) => self.unverified(),
        }
    }

    /// Whether a BMC with this pin has its certificate verified.
    pub fn verifies(&self, pin: Option<Pin>) -> bool {
        pin.is_some() || self.by_authority.is_some()
    }

    pub fn unverified(&self) -> TlsConnector {
        self.unverified.clone().into()
    }
}

/// The system's trusted authorities in PEM, without those that rustls cannot use.
pub fn system_authorities() -> Vec<u8> {
    let found = rustls_native_certs::load_native_certs().certs.into_iter();
    let usable = found.filter(|certificate| RootCertStore::empty().add(certificate.clone()).is_ok());
    let block =
        |der| format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(der));
    usable.map(block).collect::<String>().into()
}

fn verified_by(base: &ClientConfig, verifier: Arc<dyn ServerCertVerifier>) -> Arc<ClientConfig> {
    let mut config = base.clone();
    config.dangerous().set_certificate_verifier(verifier);
    Arc::new(config)
}

fn authority_verifier(
    pem: &[u8],
    provider: Arc<crypto::CryptoProvider>,
) -> Result<Arc<WebPkiServerVerifier>, Box<dyn std::error::Error>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(pem) {
        roots.add(certificate?)?;
    }
    Ok(WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider).build()?)
}

/// Says why a handshake failed. Returns `None` if the TCP connection failed, and not TLS.
pub(crate) fn explain(error: &io::Error) -> Option<String> {
    let reason = match error.get_ref()?.downcast_ref::<rustls::Error>()? {
        rustls::Error::InvalidCertificate(problem) => match problem {
            CertificateError::ApplicationVerificationFailure => "its certificate does not match the pin",
            CertificateError::UnknownIssuer => "its certificate is not from a trusted authority",
            // rustls puts the current time in these two messages, so identical failures would read differently.
            CertificateError::ExpiredContext { .. } => "its certificate has expired",
            CertificateError::NotValidYetContext { .. } => "its certificate is not valid yet",
            other => return Some(format!("its certificate is invalid: {other}")),
        },
        rustls::Error::PeerIncompatible(_)
        | rustls::Error::AlertReceived(AlertDescription::HandshakeFailure | AlertDescription::ProtocolVersion) => {
            "the BMC must offer TLS 1.2 or 1.3 with ECDHE; RSA key exchange is not supported"
        }
        other => return Some(other.to_string()),
    };
    Some(reason.to_owned())
}

/// Accepts the pinned certificate, or any when there is no pin.
///
/// Without a pin the handshake's signature proves nothing, so it goes unchecked. That admits
/// factory certificates too old for rustls to parse.
#[derive(Debug)]
struct PinVerifier {
    pin: Option<Pin>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for PinVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.pin.is_some_and(|pin| pin != Pin::of(certificate)) {
            return Err(CertificateError::ApplicationVerificationFailure.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.pin {
            Some(_) => crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        match self.pin {
            Some(_) => crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
