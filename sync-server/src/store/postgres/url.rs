//! What a `postgres://` URL says. No error quotes it, since it may hold a password.

use std::net::IpAddr;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::store_error::StoreError;

const DEFAULT_PORT: u16 = 5432;

#[derive(Clone)]
pub(in crate::store) struct Url {
    pub(super) config: Config,
    pub(super) endpoints: Vec<Endpoint>,
    /// The file that `sslrootcert` names.
    pub(super) root_file: Option<PathBuf>,
    /// Whether a certificate from an authority in a file must also be for the host's name.
    pub(super) checks_name: bool,
}

/// One of the URL's hosts.
#[derive(Clone)]
pub(super) struct Endpoint {
    pub(super) host: Host,
    pub(super) port: u16,
    /// The name that its certificate is checked against.
    pub(super) name: String,
}

fn wrong(problem: impl std::fmt::Display) -> StoreError {
    StoreError::Location(format!("the store's URL is wrong: {problem}"))
}

impl Url {
    pub(in crate::store) fn parse(url: &str) -> Result<Self, StoreError> {
        // The driver knows neither `sslrootcert` nor all the values of `sslmode`.
        let (url, root) = take_parameter(url, "sslrootcert");
        let (url, mode) = take_parameter(&url, "sslmode");
        let mut config: Config = url.parse().map_err(|error| wrong(StoreError::database(error)))?;
        if config.get_password().is_none()
            && let Ok(password) = std::env::var("PGPASSWORD")
        {
            config.password(password.trim_end_matches(['\r', '\n']));
        }
        let endpoints = endpoints(&config)?;
        let root_file = root.filter(|root| !["", "system"].contains(&&**root)).map(PathBuf::from);
        let (uses_tls, checks_name) = match mode.as_deref().unwrap_or("prefer") {
            "disable" => (false, true),
            // As libpq means these two, anybody on the path could turn TLS off.
            "allow" | "prefer" => (!endpoints.iter().all(Endpoint::is_local), true),
            "require" => (true, root_file.is_none()),
            "verify-ca" => (true, false),
            "verify-full" => (true, true),
            _ => {
                return Err(wrong("sslmode is disable, prefer, require, verify-ca or verify-full"));
            }
        };
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        Ok(Self { config, endpoints, root_file, checks_name })
    }
}

/// The URL without a parameter, and the last value that it was given.
fn take_parameter(url: &str, key: &str) -> (String, Option<String>) {
    // As in the driver, the password ends at the first `@`, and may hold a `?`.
    let host = url.find('@').unwrap_or(0);
    let Some(query) = url[host..].find('?').map(|offset| host + offset + 1) else {
        return (url.to_owned(), None);
    };
    let value = |pair: &str| {
        let value = pair.strip_prefix(key)?.strip_prefix('=')?;
        Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
    };
    let pairs = url[query..].split('&');
    let others: Vec<_> = pairs.clone().filter(|pair| value(pair).is_none()).collect();
    (url[..query].to_owned() + &others.join("&"), pairs.rev().find_map(value))
}

fn endpoints(config: &Config) -> Result<Vec<Endpoint>, StoreError> {
    let (hosts, addresses) = (config.get_hosts(), config.get_hostaddrs());
    let (count, ports) = (hosts.len().max(addresses.len()), config.get_ports());
    if count == 0 {
        return Err(wrong("it names no host"));
    }
    let fits = |listed| listed == 0 || listed == count;
    if !fits(hosts.len()) || !fits(addresses.len()) || !fits(ports.len()) && ports.len() != 1 {
        return Err(wrong("its lists of hosts, addresses and ports differ in length"));
    }
    let endpoint = |index: usize| {
        let address = addresses.get(index).map(IpAddr::to_string);
        let name = match hosts.get(index) {
            Some(Host::Tcp(name)) if name.contains('@') => {
                return Err(wrong("write an @ in the user or the password as %40"));
            }
            Some(Host::Tcp(name)) => name.clone(),
            _ => address.clone().unwrap_or_default(),
        };
        let host = address.map_or_else(|| hosts[index].clone(), Host::Tcp);
        let port = ports.get(index).or(ports.first()).map_or(DEFAULT_PORT, |port| *port);
        Ok(Endpoint { host, port, name })
    };
    (0..count).map(endpoint).collect()
}

impl Endpoint {
    fn is_local(&self) -> bool {
        let is_loopback = |name: &str| {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        match &self.host {
            Host::Tcp(host) => is_loopback(host) && is_loopback(&self.name),
            #[cfg(unix)]
            Host::Unix(_) => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_parameters_mean_what_they_do_to_libpq_but_never_less_than_a_verified_chain() {
        for (rest, uses_tls, checks_name, root) in [
            ("localhost/db", false, true, None),
            ("db.example/db", true, true, None),
            ("localhost,db.example/db?sslmode=allow", true, true, None),
            ("db.example/db?sslmode=disable", false, true, None),
            ("localhost/db?sslmode=require", true, true, None),
            ("localhost/db?sslrootcert=a%20b.pem&sslmode=require", true, false, Some("a b.pem")),
            ("localhost/db?sslmode=verify-ca&application_name=x", true, false, None),
            ("localhost/db?sslmode=verify-full&sslrootcert=system", true, true, None),
        ] {
            let url = Url::parse(&format!("postgres://me:a?sslmode=b@{rest}")).unwrap();
            assert_eq!(url.config.get_password(), Some(&b"a?sslmode=b"[..]));
            let found = (url.config.get_ssl_mode() == SslMode::Require, url.checks_name);
            assert_eq!((found, url.root_file), ((uses_tls, checks_name), root.map(Into::into)));
        }
    }
}
