//! The server's identity.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use quinn_proto::HashedConnectionIdGenerator;
use ring::{digest, hmac};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use sync_protocol::quic::{self, PemError};

use crate::files::write;

/// Beside a `cert.pem` that was made in its folder and that no cluster has accepted yet, this file
/// holds its fingerprint.
const MADE_HERE: &str = "cert.made-here";

/// A certificate and its private key, checked to belong together. A running server reloads one that
/// came from files when they change.
#[derive(Clone)]
pub struct Certificate {
    leaf: CertificateDer<'static>,
    current: Arc<Current>,
    /// The chain's and the key's.
    files: Option<[PathBuf; 2]>,
    source: Source,
}

/// Where a certificate comes from, which says whether it can be meant to differ from other nodes'.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// The program or the operator has named it.
    Given,
    /// It was found in the data folder.
    Folder,
    /// An earlier run made it in that folder, and has never been part of a cluster.
    MadeHere,
    /// This run made it, with its key.
    JustMade,
}

/// What new connections are shown.
#[derive(Debug)]
struct Current(RwLock<Pair>);

#[derive(Clone, Debug)]
struct Pair {
    certified: Arc<CertifiedKey>,
    /// Derived from the private key, so that it too outlasts a restart.
    secret: hmac::Key,
}

impl Current {
    fn pair(&self) -> Pair {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn get(&self) -> Arc<CertifiedKey> {
        self.pair().certified
    }
}

impl ResolvesServerCert for Current {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.get())
    }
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
        let (marker, mut made) = (folder.join(MADE_HERE), Source::MadeHere);
        if !chain.try_exists().map_err(failed(&chain))? {
            // The key comes first and is never overwritten, so no crash leaves a useless pair.
            if !key.try_exists().map_err(failed(&key))? {
                write(&key, new_key()?.serialize_pem().as_bytes(), true).map_err(failed(&key))?;
                made = Source::JustMade;
            }
            let key = rcgen::KeyPair::try_from(&quic::read_private_key(&key)?).map_err(unusable)?;
            let own = self_sign(&key)?;
            write(&marker, fingerprint(own.der()).as_bytes(), false).map_err(failed(&marker))?;
            write(&chain, own.pem().as_bytes(), false).map_err(failed(&chain))?;
        }
        let loaded = Self::from_pem_files(chain, key)?;
        let is_marked = std::fs::read_to_string(marker).is_ok_and(|it| it == loaded.fingerprint());
        Ok(Self { source: if is_marked { made } else { Source::Folder }, ..loaded })
    }

    /// Uses a chain from a certificate authority, the server's own certificate first, and its key.
    pub fn from_pem_files(
        chain: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Self, CertificateError> {
        let (chain, key) = (chain.as_ref(), key.as_ref());
        let loaded = Self::new(quic::read_certificates(chain)?, quic::read_private_key(key)?)?;
        let files = [chain, key].map(|it| std::path::absolute(it).unwrap_or_else(|_| it.into()));
        Ok(Self { files: Some(files), ..loaded })
    }

    /// A self-signed certificate that is stored nowhere. Clients pin its [`der`](Self::der).
    pub fn generate() -> Result<Self, CertificateError> {
        let key = new_key()?;
        Self::new(vec![self_sign(&key)?.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
    }

    /// The certificate as it was first loaded, in DER form.
    pub fn der(&self) -> &[u8] {
        &self.leaf
    }

    /// That of the certificate which clients see now.
    pub(crate) fn fingerprint(&self) -> String {
        fingerprint(&self.current.get().cert[0])
    }

    /// Reads its files again, and returns whether they hold another certificate.
    pub(crate) fn reload(&self) -> Result<bool, CertificateError> {
        let Some([chain, key]) = &self.files else { return Ok(false) };
        let chain = quic::read_certificates(chain)?;
        if chain == self.current.get().cert {
            return Ok(false);
        }
        let renewed = pair(chain, quic::read_private_key(key)?)?;
        *self.current.0.write().unwrap_or_else(PoisonError::into_inner) = renewed;
        Ok(true)
    }

    pub(crate) fn source(&self) -> Source {
        match self.source {
            Source::MadeHere | Source::JustMade if self.marker().is_none() => Source::Folder,
            source => source,
        }
    }

    /// From now on it counts as the cluster's, even while other nodes change theirs.
    pub(crate) fn note_accepted(&self) {
        let _ = self.marker().map(std::fs::remove_file);
    }

    /// Removes what this run has made, so that the next is refused for the same reason.
    pub(crate) fn discard_if_just_made(&self) {
        if self.source() == Source::JustMade {
            let files = self.files.iter().flatten().cloned().chain(self.marker());
            files.for_each(|file| _ = std::fs::remove_file(file));
        }
    }

    fn marker(&self) -> Option<PathBuf> {
        Some(self.files.as_ref()?[0].with_file_name(MADE_HERE)).filter(|file| file.exists())
    }

    fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, CertificateError> {
        let leaf = chain.first().cloned().ok_or_else(|| unusable("the chain is empty"))?;
        let current = Arc::new(Current(RwLock::new(pair(chain, key)?)));
        Ok(Self { leaf, current, files: None, source: Source::Given })
    }

    /// What new connections are shown.
    #[cfg(feature = "web")]
    pub(super) fn shown(&self) -> Arc<CertifiedKey> {
        self.current.get()
    }

    /// Shows that, whatever the client asks for.
    pub(super) fn resolver(&self) -> Arc<dyn ResolvesServerCert> {
        self.current.clone()
    }

    /// A secret for one purpose, which is the same in every run and on every node with this key.
    pub(super) fn derive(&self, purpose: &str) -> hmac::Tag {
        hmac::sign(&self.current.pair().secret, purpose.as_bytes())
    }

    /// With the same two keys as before, a restarted server can tell the clients of its last run
    /// at once that their connections are gone. Otherwise they would wait for their timeout.
    ///
    /// Nodes that share a certificate differ in their `address`, so that none can be made to give
    /// away what resets another's connections.
    pub(super) fn endpoint_config(&self, address: &str) -> quinn::EndpointConfig {
        let reset = self.derive(&format!("stateless reset {address}"));
        let mut id_key = [0; 8];
        id_key.copy_from_slice(&self.derive("connection ids").as_ref()[..8]);
        let reset = hmac::Key::new(hmac::HMAC_SHA256, reset.as_ref());
        let mut config = quinn::EndpointConfig::new(Arc::new(reset));
        config.cid_generator(move || {
            Box::new(HashedConnectionIdGenerator::from_key(u64::from_le_bytes(id_key)))
        });
        config
    }
}

/// The server's end of TLS 1.3, for these application protocols.
pub(super) fn tls(
    resolver: Arc<dyn ResolvesServerCert>,
    protocols: &[&[u8]],
) -> rustls::ServerConfig {
    let mut tls = rustls::ServerConfig::builder_with_provider(quic::crypto_provider())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .with_no_client_auth()
        .with_cert_resolver(resolver);
    tls.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
    tls
}

fn pair(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<Pair, CertificateError> {
    let secret = hmac::Key::new(hmac::HMAC_SHA256, key.secret_der());
    match CertifiedKey::from_der(chain, key, &quic::crypto_provider()) {
        Ok(certified) => Ok(Pair { certified: Arc::new(certified), secret }),
        Err(rustls::Error::InconsistentKeys(_)) => Err(unusable("they do not belong together")),
        Err(other) => Err(unusable(other)),
    }
}

/// The SHA-256 hash, in hexadecimal.
pub(super) fn fingerprint(der: &[u8]) -> String {
    digest::digest(&digest::SHA256, der).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn new_key() -> Result<rcgen::KeyPair, CertificateError> {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(unusable)
}

fn self_sign(key: &rcgen::KeyPair) -> Result<rcgen::Certificate, CertificateError> {
    let params = rcgen::CertificateParams::new(["localhost".to_owned()]);
    params.and_then(|params| params.self_signed(key)).map_err(unusable)
}
