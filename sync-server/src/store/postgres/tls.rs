//! Which certificates the database may show.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use sync_protocol::quic;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::url::Url;
use crate::store_error::StoreError;

/// Trusts the file `authorities`, or else the URL's `sslrootcert`, or else the system.
pub(super) fn connector(
    url: &Url,
    authorities: Option<&Path>,
) -> Result<MakeRustlsConnect, StoreError> {
    let uses_tls = url.config.get_ssl_mode() != SslMode::Disable;
    let file = authorities.or(url.root_file.as_deref().filter(|_| uses_tls));
    let listed = file.map(quic::read_certificates).transpose().map_err(StoreError::database)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &listed {
        Some(listed) => listed.clone(),
        None if uses_tls => rustls_native_certs::load_native_certs().certs,
        None => Vec::new(),
    });
    // Anybody can get a certificate for some name from a public authority.
    let checks_name = url.checks_name || listed.is_none();
    let provider = quic::crypto_provider();
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { roots, listed: listed.unwrap_or_default(), checks_name, algorithms };
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(StoreError::database)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(MakeRustlsConnect::new(config))
}

#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    /// The certificates in the operator's file.
    listed: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{ExpiredContext, NotValidForNameContext, NotValidYetContext};
        // `openssl req -x509` marks a self-signed certificate as an authority, and gives it no
        // alternative name. rustls accepts neither of a server, but the operator has listed it.
        let is_listed = self.listed.iter().any(|listed| listed == shown);
        let (parsed, algorithms) = (ParsedCertificate::try_from(shown)?, self.algorithms.all);
        let roots = &self.roots;
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms,
        ) {
            Err(
                error
                @ Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }),
            ) => {
                return Err(error);
            }
            Err(error) if !is_listed => return Err(error),
            _ => {}
        }
        match verify_server_name(&parsed, name) {
            Err(Error::InvalidCertificate(NotValidForNameContext { presented, .. }))
                if is_listed && presented.is_empty() => {}
            Err(error) if self.checks_name => return Err(error),
            _ => {}
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
