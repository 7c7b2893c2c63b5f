//! How a client knows that it has reached the right server.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use quinn::crypto::rustls::QuicClientConfig;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};
use sync_protocol::quic::{self, PemError};

/// Which certificates a server may show. There is no way to accept any.
#[derive(Clone)]
pub struct Trust(pub(super) Arc<QuicClientConfig>);

/// Why there is nothing to trust.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrustError {
    /// The file cannot be read, or holds something else.
    #[error(transparent)]
    Pem(#[from] PemError),
    /// None of the certificates can serve as an authority.
    #[error("there is no usable certificate authority in {0}")]
    NoAuthority(String),
}

impl Trust {
    /// Exactly this certificate, in DER form, at any address and at any date.
    pub fn pinned(certificate: &[u8]) -> Self {
        Self::pin(vec![certificate.to_vec().into()])
    }

    /// Any of the certificates in a PEM file, such as a server's `cert.pem`. List the next one
    /// beside the present one to replace it without locking anybody out.
    pub fn pinned_file(path: impl AsRef<Path>) -> Result<Self, TrustError> {
        Ok(Self::pin(quic::read_certificates(path.as_ref())?))
    }

    /// A certificate for the server's host name from one of the authorities in a PEM file.
    pub fn authorities_file(path: impl AsRef<Path>) -> Result<Self, TrustError> {
        let path = path.as_ref();
        Self::authorities(quic::read_certificates(path)?, format!("{path:?}"))
    }

    /// A certificate for the server's host name from an authority that this system trusts.
    pub fn system() -> Result<Self, TrustError> {
        let found = rustls_native_certs::load_native_certs();
        let why = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        Self::authorities(found.certs, format!("the system's store{why}"))
    }

    fn pin(certificates: Vec<CertificateDer<'static>>) -> Self {
        let algorithms = quic::crypto_provider().signature_verification_algorithms;
        Self::verified_by(Arc::new(Pinned { certificates, algorithms }))
    }

    fn authorities(
        found: Vec<CertificateDer<'static>>,
        source: String,
    ) -> Result<Self, TrustError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found);
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), quic::crypto_provider());
        Ok(Self::verified_by(verifier.build().map_err(|_| TrustError::NoAuthority(source))?))
    }

    fn verified_by(verifier: Arc<dyn ServerCertVerifier>) -> Self {
        let mut tls = rustls::ClientConfig::builder_with_provider(quic::crypto_provider())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .expect("ring has TLS 1.3")
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_no_client_auth();
        tls.alpn_protocols = vec![quic::ALPN.to_vec()];
        Self(Arc::new(tls.try_into().expect("ring has QUIC's first cipher suite")))
    }
}

#[derive(Debug)]
struct Pinned {
    certificates: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.certificates.iter().any(|pinned| pinned == shown) {
            Ok(ServerCertVerified::assertion())
        } else {
            Err(rustls::Error::General(NOT_PINNED.to_owned()))
        }
    }

    fn verify_tls12_signature(
        &self,
        _message: &[u8],
        _certificate: &CertificateDer<'_>,
        _signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::PeerIncompatible::Tls13RequiredForQuic.into())
    }

    /// A certificate is public. Only this proves that the server holds its key.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

const NOT_PINNED: &str = "it is not the one that is pinned";

impl fmt::Debug for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trust").finish_non_exhaustive()
    }
}
