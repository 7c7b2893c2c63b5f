//! Which pages may connect.

use std::net::IpAddr;

use sync_protocol::{Cause, Reason};
use url::{Host, Url};
use web_transport_proto::http::HeaderMap;
use web_transport_proto::http::header::ORIGIN;

const ANY: &str = "*";

/// As browsers spell them.
#[derive(Debug)]
pub(crate) struct Origins(Vec<String>);

impl Origins {
    /// Takes origins as people type them: in any case, or as the whole address of a page.
    pub(super) fn parse(typed: &[String]) -> Result<Self, String> {
        let parse = |text: &String| match (text.trim(), Url::parse(text)) {
            (ANY, _) => Ok(ANY.to_owned()),
            // An app's own scheme, such as `tauri://localhost`, has an origin of the same form.
            (_, Ok(url)) if url.has_host() && !text.contains([',', '*']) => {
                Ok(format!("{}://{}", url.scheme(), url.authority()))
            }
            _ => Err(format!("{text:?} is not one origin, such as \"https://game.example.com\"")),
        };
        typed.iter().map(parse).collect::<Result<_, _>>().map(Self)
    }

    /// A request without an origin is not from a browser, and could have claimed any.
    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<(), Reason> {
        let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
        let origin = String::from_utf8_lossy(origin.as_bytes());
        let is_listed = self.0.iter().any(|listed| listed == ANY || *listed == origin);
        match is_listed || self.0.is_empty() && is_local(&origin) {
            true => Ok(()),
            false => Err(Reason::new(Cause::Denied, format!("{origin} is not among its origins"))),
        }
    }
}

fn is_local(origin: &str) -> bool {
    let is_loopback = |ip: IpAddr| ip.is_loopback();
    Url::parse(origin).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(ip)) => is_loopback(ip.into()),
        Some(Host::Ipv6(ip)) => is_loopback(ip.into()),
        host => host == Some(Host::Domain("localhost")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(listed: &[&str], origin: &str) -> bool {
        let origins = Origins::parse(&Vec::from_iter(listed.iter().map(ToString::to_string)));
        origins.unwrap().check(&HeaderMap::from_iter([(ORIGIN, origin.parse().unwrap())])).is_ok()
    }

    #[test]
    fn an_origin_is_read_as_people_type_it_and_matches_only_itself() {
        for typed in ["https://a.example", " HTTPS://A.example:443/play?room=1\r"] {
            assert!(admits(&[typed], "https://a.example"), "{typed}");
            for other in ["http://a.example", "https://a.example:8", "https://a.example.b", "null"]
            {
                assert!(!admits(&[typed], other), "{other}");
            }
            assert!(!admits(&[typed], "http://localhost"));
        }
        assert!(admits(&["https://bücher.example"], "https://xn--bcher-kva.example"));
        assert!(admits(&["tauri://localhost"], "tauri://localhost") && admits(&["*"], "null"));
        for wrong in ["", "a.example", "localhost:80", "https://*.example", "http://a,http://b"] {
            assert!(Origins::parse(&[wrong.into()]).unwrap_err().contains("not one origin"));
        }
    }

    #[test]
    fn without_a_list_only_local_pages_are_let_in() {
        for local in ["http://localhost:8080", "http://127.0.0.1", "https://[::1]:1"] {
            assert!(admits(&[], local), "{local}");
        }
        assert!(!admits(&[], "http://localhost.example") && !admits(&[], "null"));
    }
}
