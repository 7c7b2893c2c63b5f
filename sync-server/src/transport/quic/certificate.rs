//! The server's identity.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use quinn::crypto::rustls::QuicServerConfig;
use quinn_proto::HashedConnectionIdGenerator;
use ring::hmac;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sync_protocol::quic::{self, PemError};

use crate::files::write;

/// A certificate and its private key, checked to belong together.
#[derive(Clone)]
pub struct Certificate {
    leaf: CertificateDer<'static>,
    pub(super) tls: Arc<QuicServerConfig>,
    /// Derived from the private key, so that it too outlasts a restart.
    secret: hmac::Key,
}

/// Why there is no usable certificate.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CertificateError {
    /// A file cannot be read, or holds something else.
    #[error(transparent)]
    Pem(#[from] PemError),
    /// This file or folder cannot be written.
    #[error("cannot write {0:?}: {1}")]
    Write(PathBuf, io::Error),
    /// The key is of an unknown kind, or does not belong to the certificate.
    #[error("the certificate and its key cannot be used: {0}")]
    Unusable(String),
}

fn unusable(error: impl std::fmt::Display) -> CertificateError {
    CertificateError::Unusable(error.to_string())
}

impl Certificate {
    /// Uses `cert.pem` and `key.pem` in a folder, and first creates a self-signed pair if there is
    /// no `cert.pem`. Give that file to clients to pin; the key stays here.
    pub fn load_or_create(folder: impl AsRef<Path>) -> Result<Self, CertificateError> {
        let folder = folder.as_ref();
        let (chain, key) = (folder.join("cert.pem"), folder.join("key.pem"));
        let failed = |path: &Path| {
            let path = path.to_owned();
            move |error| CertificateError::Write(path, error)
        };
        std::fs::create_dir_all(folder).map_err(failed(folder))?;
        if !chain.try_exists().map_err(failed(&chain))? {
            // The key comes first and is never overwritten, so no crash leaves a useless pair.
            if !key.try_exists().map_err(failed(&key))? {
                write(&key, new_key()?.serialize_pem().as_bytes(), true).map_err(failed(&key))?;
            }
            let key = rcgen::KeyPair::try_from(&quic::read_private_key(&key)?).map_err(unusable)?;
            write(&chain, self_sign(&key)?.pem().as_bytes(), false).map_err(failed(&chain))?;
        }
        Self::from_pem_files(chain, key)
    }

    /// Uses a chain from a certificate authority, the server's own certificate first, and its key.
    pub fn from_pem_files(
        chain: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Self, CertificateError> {
        Self::new(quic::read_certificates(chain.as_ref())?, quic::read_private_key(key.as_ref())?)
    }

    /// A self-signed certificate that is stored nowhere. Clients pin its [`der`](Self::der).
    pub fn generate() -> Result<Self, CertificateError> {
        let key = new_key()?;
        Self::new(vec![self_sign(&key)?.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
    }

    /// The certificate that clients see, in DER form.
    pub fn der(&self) -> &[u8] {
        &self.leaf
    }

    fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, CertificateError> {
        let leaf = chain.first().cloned().ok_or_else(|| unusable("the chain is empty"))?;
        let secret = hmac::Key::new(hmac::HMAC_SHA256, key.secret_der());
        let mut tls = rustls::ServerConfig::builder_with_provider(quic::crypto_provider())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| match error {
                rustls::Error::InconsistentKeys(_) => unusable("they do not belong together"),
                other => unusable(other),
            })?;
        tls.alpn_protocols = vec![quic::ALPN.to_vec()];
        Ok(Self { leaf, tls: Arc::new(tls.try_into().map_err(unusable)?), secret })
    }

    /// With the same two keys as before, a restarted server can tell the clients of its last run
    /// at once that their connections are gone. Otherwise they would wait for their timeout.
    ///
    /// Nodes that share a certificate differ in their `address`, so that none can be made to give
    /// away what resets another's connections.
    pub(super) fn endpoint_config(&self, address: &str) -> quinn::EndpointConfig {
        let reset = hmac::sign(&self.secret, format!("stateless reset {address}").as_bytes());
        let mut id_key = [0; 8];
        id_key.copy_from_slice(&hmac::sign(&self.secret, b"connection ids").as_ref()[..8]);
        let reset = hmac::Key::new(hmac::HMAC_SHA256, reset.as_ref());
        let mut config = quinn::EndpointConfig::new(Arc::new(reset));
        config.cid_generator(move || {
            Box::new(HashedConnectionIdGenerator::from_key(u64::from_le_bytes(id_key)))
        });
        config
    }
}

fn new_key() -> Result<rcgen::KeyPair, CertificateError> {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(unusable)
}

fn self_sign(key: &rcgen::KeyPair) -> Result<rcgen::Certificate, CertificateError> {
    let params = rcgen::CertificateParams::new(["localhost".to_owned()]);
    params.and_then(|params| params.self_signed(key)).map_err(unusable)
}
