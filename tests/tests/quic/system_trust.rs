//! `Trust::system`. Where it reads the environment, a test runs again in a process of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};
use sync_client::{Status, Trust, TrustError};
use sync_server::Certificate;
use tests::game::Ledger;
use tests::live::{Guest, Host, player, poll_until};

const FOLDER: &str = "SYNC_TEST_FOLDER";

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority(name: &str) -> Authority {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, key).unwrap()
}

/// Writes a certificate and its key.
fn issue(authority: &Authority, host_name: &str, folder: &Path) {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new([host_name.to_owned()]).unwrap();
    params.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
    fs::write(folder.join("chain.pem"), params.signed_by(&key, authority).unwrap().pem()).unwrap();
    fs::write(folder.join("key.pem"), key.serialize_pem()).unwrap();
}

/// How a client that trusts the system fares with the certificate in a folder.
fn visit(folder: &Path) -> Result<Status, TrustError> {
    let certificate = Certificate::from_pem_files(folder.join("chain.pem"), folder.join("key.pem"));
    let host = Host::with(Ledger::default(), certificate.unwrap(), |it| it);
    let address = format!("localhost:{}", host.server.address().port());
    let mut guest = Guest::new(Ledger::default(), address, Trust::system()?, player("room"));
    poll_until([&mut guest], |[guest]| guest.is_playing() || guest.closed.is_some());
    Ok(guest.client.status())
}

/// How a client fares in a process that has only this in `SSL_CERT_FILE`.
fn outcome(folder: &Path, authorities: Option<&str>) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["only_ssl_cert_file", "--nocapture"]).env(FOLDER, folder);
    command.env_remove("SSL_CERT_DIR").env_remove("SSL_CERT_FILE");
    command.envs(authorities.map(|file| ("SSL_CERT_FILE", folder.join(file))));
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
fn only_ssl_cert_file_makes_the_system_trust_a_private_authority() {
    if let Some(folder) = std::env::var_os(FOLDER) {
        return println!("{:?}", visit(folder.as_ref()));
    }
    let (folder, root) = (tempfile::tempdir().unwrap(), authority("Studio"));
    issue(&root, "localhost", folder.path());
    fs::write(folder.path().join("root.pem"), root.pem()).unwrap();
    for (authorities, expected) in [
        (Some("root.pem"), "Ok(Playing)"),
        (Some("missing.pem"), "missing.pem"),
        (None, "Untrusted"),
    ] {
        let outcome = outcome(folder.path(), authorities);
        assert!(outcome.contains(expected), "{outcome}");
    }
}

#[cfg(windows)]
#[test]
#[ignore = "changes the user's certificate store, so it needs .ci/windows"]
fn an_authority_in_the_windows_store_is_trusted_for_the_right_name() {
    use schannel::cert_context::CertContext;
    use schannel::cert_store::{CertAdd, CertStore};

    assert!(std::env::var_os("WINEPREFIX").is_some(), "run this through .ci/windows");
    let (folder, root) = (tempfile::tempdir().unwrap(), authority("Installed"));
    // Wine writes a store when it is closed.
    let store = || CertStore::open_current_user("Root").unwrap();
    store().add_cert(&CertContext::new(root.der()).unwrap(), CertAdd::Always).unwrap();
    let [right, wrong] = ["localhost", "game.example"].map(|host_name| {
        issue(&root, host_name, folder.path());
        format!("{:?}", visit(folder.path()))
    });
    store().certs().find(|it| it.to_der() == &root.der()[..]).unwrap().delete().unwrap();
    assert_eq!(right, "Ok(Playing)");
    assert!(wrong.contains("Untrusted") && wrong.contains("name"), "{wrong}");
}
