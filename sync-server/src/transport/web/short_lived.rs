//! The certificates that browsers can pin: of P-256, and valid for at most 14 days.
//!
//! Each follows from the server's key and from the calendar alone. So a restart changes no hash,
//! the nodes of a cluster agree without asking each other, and hashes can be published in advance.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use p256::pkcs8::EncodePrivateKey;
use ring::hmac;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use sync_protocol::quic::crypto_provider;

use crate::limits::{MAX_BROWSER_CLOCK_ERROR, PUBLISHED_CERTIFICATES, SHORT_CERTIFICATE_PERIOD};
use crate::transport::certificate::fingerprint;

/// All the certificates that follow from one secret.
#[derive(PartialEq)]
pub(super) struct ShortLived(pub(super) Vec<u8>);

/// The last one that was shown, and whose and for which period it is.
#[derive(Default)]
pub(super) struct Shown(Mutex<Option<(ShortLived, u32, Arc<CertifiedKey>)>>);

impl Shown {
    pub(super) fn get(&self, series: ShortLived, now: SystemTime) -> Arc<CertifiedKey> {
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let period = period_at(now);
        let last = shown.take().filter(|last| last.0 == series && last.1 == period);
        let pair = last.map_or_else(|| series.issue(period), |(.., pair)| pair);
        shown.insert((series, period, pair)).2.clone()
    }
}

/// Keeps the secret out of logs.
impl std::fmt::Debug for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Shown")
    }
}

impl ShortLived {
    fn issue(&self, period: u32) -> Arc<CertifiedKey> {
        let key = self.key(period);
        let der = key.signing.to_pkcs8_der().expect("a key of P-256 has this form");
        let der = PrivateKeyDer::Pkcs8(der.as_bytes().to_vec().into());
        let pair = CertifiedKey::from_der(vec![key.certify(period)], der, &crypto_provider());
        Arc::new(pair.expect("the certificate was made for this key"))
    }

    /// Those of the present certificate and of the next few, one to a line.
    pub(super) fn hashes(&self, now: SystemTime) -> String {
        let periods = (period_at(now)..).take(PUBLISHED_CERTIFICATES);
        periods.map(|period| fingerprint(&self.key(period).certify(period)) + "\n").collect()
    }

    fn key(&self, period: u32) -> Key {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, &self.0);
        // One hash in four billion is too large to be a key.
        let candidate = |attempt: u32| {
            let bytes = hmac::sign(&secret, format!("{period} {attempt}").as_bytes());
            SigningKey::from_slice(bytes.as_ref()).ok()
        };
        let signing = (0..).find_map(candidate).expect("the attempts do not end");
        Key { public: signing.verifying_key().to_sec1_point(false).as_bytes().to_vec(), signing }
    }
}

fn period_at(now: SystemTime) -> u32 {
    let seconds = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    (seconds / SHORT_CERTIFICATE_PERIOD.as_secs()) as u32
}

/// ring's signatures are random. These are not (RFC 6979), so a certificate has one hash.
struct Key {
    signing: SigningKey,
    public: Vec<u8>,
}

impl Key {
    fn certify(&self, period: u32) -> CertificateDer<'static> {
        let start = rcgen::date_time_ymd(1970, 1, 1) + SHORT_CERTIFICATE_PERIOD * period;
        let mut params = rcgen::CertificateParams::new(["localhost".to_owned()]).expect("a name");
        params.not_before = start - MAX_BROWSER_CLOCK_ERROR;
        params.not_after = start + SHORT_CERTIFICATE_PERIOD + MAX_BROWSER_CLOCK_ERROR;
        params.self_signed(self).expect("signing does not fail").into()
    }
}

impl rcgen::PublicKeyData for Key {
    fn der_bytes(&self) -> &[u8] {
        &self.public
    }

    fn algorithm(&self) -> &'static rcgen::SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

impl rcgen::SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        let signature: Signature = self.signing.sign(message);
        Ok(signature.to_der().as_bytes().to_vec())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rustls::pki_types::UnixTime;

    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 60 * 60);

    fn server(secret: &[u8]) -> ShortLived {
        ShortLived(secret.to_vec())
    }

    fn is_valid(certificate: &CertificateDer<'_>, at: SystemTime) -> bool {
        let itself = [webpki::anchor_from_trusted_cert(certificate).unwrap()];
        let algorithms = crypto_provider().signature_verification_algorithms.all;
        let at = UnixTime::since_unix_epoch(at.duration_since(UNIX_EPOCH).unwrap());
        let (leaf, usage) = (
            webpki::EndEntityCert::try_from(certificate).unwrap(),
            webpki::KeyUsage::server_auth(),
        );
        leaf.verify_for_usage(algorithms, &itself, &[], at, usage, None, None).is_ok()
    }

    #[test]
    fn hashes_published_once_cover_three_weeks_of_another_run_and_each_certificate_is_short() {
        let published_at = UNIX_EPOCH + DAY * 20_005;
        let (hashes, other_run) = (server(b"key").hashes(published_at), Shown::default());
        let mut seen = Vec::new();
        for now in (0..=21).map(|days| published_at + DAY * days) {
            let shown = other_run.get(server(b"key"), now).cert[0].clone();
            assert!(hashes.contains(&fingerprint(&shown)));
            assert!(is_valid(&shown, now - DAY * 2) && is_valid(&shown, now + DAY * 2));
            assert!(!is_valid(&shown, now - DAY * 7) || !is_valid(&shown, now + DAY * 7));
            seen.push(shown);
        }
        seen.dedup();
        assert_eq!(seen.len(), PUBLISHED_CERTIFICATES);
        let reloaded = other_run.get(server(b"other"), published_at + DAY * 21);
        assert!(!hashes.contains(&fingerprint(&reloaded.cert[0])));
    }

    /// Hashes that one release has published must fit the certificates of the next.
    #[test]
    fn the_hash_is_pinned() {
        let shown = Shown::default().get(server(b"key"), UNIX_EPOCH + DAY * 20_005);
        assert_eq!(
            fingerprint(&shown.cert[0]),
            "bfcdc5c8ef3db9c79ad3908aa8455ec72ad4302e7e1b76caa9f7356d96497bdd"
        );
    }
}
