//! Certificates and keys in PEM form.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::limits::MAX_PEM_BYTES;

/// A PEM file, or its contents, that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {origin}: {problem}")]
pub struct PemError {
    origin: String,
    problem: String,
}

/// Reads the certificates in a file, of which there is at least one.
pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, PemError> {
    parse_certificates(&read(path)?, &format!("{path:?}"))
}

/// The certificates in PEM text, of which there is at least one. An error names `origin`.
pub fn parse_certificates(
    bytes: &[u8],
    origin: &str,
) -> Result<Vec<CertificateDer<'static>>, PemError> {
    parse(bytes, origin, "certificate", |text| {
        let all = CertificateDer::pem_slice_iter(text).collect::<Result<Vec<_>, _>>()?;
        if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) }
    })
}

/// Reads the first private key in a file.
pub fn read_private_key(path: &Path) -> Result<PrivateKeyDer<'static>, PemError> {
    let origin = format!("{path:?}");
    parse(&read(path)?, &origin, "unencrypted private key", PrivateKeyDer::from_pem_slice)
}

fn read(path: &Path) -> Result<Vec<u8>, PemError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_PEM_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| PemError { origin: format!("{path:?}"), problem: error.to_string() })?;
    Ok(bytes)
}

fn parse<T>(
    bytes: &[u8],
    origin: &str,
    what: &str,
    parse: impl FnOnce(&[u8]) -> Result<T, pem::Error>,
) -> Result<T, PemError> {
    let fail = |problem: String| PemError { origin: origin.to_owned(), problem };
    let text = match bytes {
        all if all.len() as u64 > MAX_PEM_BYTES => {
            return Err(fail(format!("it is larger than {MAX_PEM_BYTES} bytes")));
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            return Err(fail("it is UTF-16; save it as UTF-8".to_owned()));
        }
        [0xEF, 0xBB, 0xBF, text @ ..] | text => text,
    };
    // A block that was pasted from a YAML file or a web page is often indented.
    let lines = Vec::from_iter(text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii));
    parse(&lines.join(&b'\n')).map_err(|error| match error {
        pem::Error::NoItemsFound => fail(format!("it holds no {what} in PEM form")),
        pem::Error::MissingSectionEnd { .. } => fail("it ends before its END line".to_owned()),
        _ => fail(format!("the {what} in it is damaged")),
    })
}
