use std::fs;
use std::sync::Arc;

use quinn::crypto::rustls::QuicServerConfig;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use sync_client::Trust;
use sync_protocol::{Cause, quic};
use sync_server::Certificate;
use tests::game::Ledger;
use tests::live::{Guest, Host, agree, player};

fn guest(host: &Host, trust: Trust) -> Guest {
    Guest::new(Ledger::default(), host.server.address(), trust, player("room"))
}

#[test]
fn a_persisted_certificate_is_pinned_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    Certificate::load_or_create(folder.path()).unwrap();
    let pem = fs::read_to_string(folder.path().join("cert.pem")).unwrap();
    let from_windows = folder.path().join("copy.pem");
    let text = format!("\u{FEFF}{}", pem.replace("\r\n", "\n").replace('\n', "\r\n"));
    fs::write(&from_windows, text).unwrap();

    let reloaded = Certificate::load_or_create(folder.path()).unwrap();
    let host = Host::with(Ledger::default(), reloaded, |it| it);
    agree([&mut guest(&host, Trust::pinned_file(from_windows).unwrap())]);
    agree([&mut guest(&host, Trust::pinned_pem(pem.as_bytes()).unwrap())]);
    let reason = guest(&host, Trust::pinned(Certificate::generate().unwrap().der())).end();
    assert_eq!(reason.cause(), Cause::Untrusted);
    assert!(reason.detail().contains("pinned"), "{reason}");
}

#[test]
fn a_server_with_the_pinned_certificate_but_not_its_key_is_refused() {
    let (genuine, provider) = (Certificate::generate().unwrap(), quic::crypto_provider());
    let other = PrivateKeyDer::Pkcs8(KeyPair::generate().unwrap().serialize_der().into());
    let other = provider.key_provider.load_private_key(other).unwrap();
    let shown = CertifiedKey::new(vec![genuine.der().to_vec().into()], other);
    let mut tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(shown)));
    tls.alpn_protocols = vec![quic::ALPN.to_vec()];
    let config =
        quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).unwrap()));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    let mock = crate::endpoint(Some(config));
    let address = mock.local_addr().unwrap();
    runtime.spawn(async move { mock.accept().await.unwrap().await });
    let reason =
        Guest::new(Ledger::default(), address, Trust::pinned(genuine.der()), player("room")).end();
    assert_eq!(reason.cause(), Cause::Untrusted, "{reason}");
}

#[test]
fn an_authoritys_certificate_must_be_from_it_and_for_the_host() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: String| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let [authority, stranger] = [(); 2].map(|()| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    });
    let serve = |host_name: &str| {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new([host_name.to_owned()]).unwrap();
        let chain = file("chain.pem", params.signed_by(&key, &authority).unwrap().pem());
        let certificate = Certificate::from_pem_files(chain, file("key.pem", key.serialize_pem()));
        Host::with(Ledger::default(), certificate.unwrap(), |it| it)
    };
    let trusting = |pem| Trust::authorities_file(file("authority.pem", pem)).unwrap();

    let host = serve("127.0.0.1");
    agree([&mut guest(&host, trusting(authority.pem()))]);
    for bytes in [(stranger.pem() + &authority.pem()).as_bytes(), authority.der()] {
        agree([&mut guest(&host, Trust::authorities(bytes).unwrap())]);
    }
    let wrong = Trust::authorities(stranger.der()).unwrap();
    assert_eq!(guest(&host, wrong).end().cause(), Cause::Untrusted);
    assert_eq!(guest(&host, trusting(stranger.pem())).end().cause(), Cause::Untrusted);
    let reason = guest(&serve("game.example"), trusting(authority.pem())).end();
    assert!(reason.cause() == Cause::Untrusted && reason.detail().contains("name"), "{reason}");
}

#[test]
fn unusable_bytes_are_refused_with_their_problem() {
    let cut = Certificate::generate().unwrap().der()[..100].to_vec();
    for (bytes, problem) in [
        (&b""[..], "no certificate in PEM form"),
        (b"0 authorities", "no certificate in PEM form"),
        (b"-----BEGIN CERTIFICATE-----\nMIIB", "ends before"),
        (&cut, "no usable certificate authority"),
    ] {
        let error = Trust::authorities(bytes).unwrap_err().to_string();
        assert!(error.contains("the given data") && error.contains(problem), "{error}");
    }
    assert!(Trust::pinned_pem(&cut).is_err());
}

#[test]
fn unusable_files_are_named_with_their_problem() {
    let [ours, theirs] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    for folder in [&ours, &theirs] {
        Certificate::load_or_create(folder).unwrap();
    }
    let (chain, key) = (ours.path().join("cert.pem"), theirs.path().join("key.pem"));
    let mixed = Certificate::from_pem_files(&chain, &key).err().unwrap().to_string();
    assert!(mixed.ends_with("they do not belong together"), "{mixed}");
    let swapped = Trust::pinned_file(&key).err().unwrap().to_string();
    assert!(swapped.contains("key.pem") && swapped.contains("no certificate"), "{swapped}");

    fs::write(&chain, &fs::read(&chain).unwrap()[..100]).unwrap();
    let cut = Certificate::load_or_create(&ours).err().unwrap().to_string();
    assert!(cut.contains("cert.pem") && cut.contains("ends before"), "{cut}");
}
