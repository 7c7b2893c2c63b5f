//! A web server for one folder, for development only.

use std::convert::Infallible;
use std::future::ready;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use http_body_util::Full;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

/// Serves the folder on this port of loopback, until the process ends.
pub fn serve(folder: PathBuf, port: u16) -> io::Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
    let address = listener.local_addr()?;
    let accept = async move {
        while let Ok((stream, _)) = listener.accept().await {
            let folder = folder.clone();
            let service = service_fn(move |request: Request<_>| {
                ready(Ok::<_, Infallible>(answer(&folder, request.uri().path())))
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    };
    std::thread::Builder::new().name("site".into()).spawn(move || runtime.block_on(accept))?;
    Ok(address)
}

fn answer(folder: &Path, path: &str) -> Response<Full<Bytes>> {
    let name = Path::new(if path == "/" { "index.html" } else { path.trim_start_matches('/') });
    let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
    let kind = match name.extension().and_then(|it| it.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("wasm") => "application/wasm",
        _ => "text/plain; charset=utf-8",
    };
    let file = is_inside.then(|| std::fs::read(folder.join(name)).ok()).flatten();
    let status = if file.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let response = Response::builder().status(status).header(CONTENT_TYPE, kind);
    let response = response.header(CACHE_CONTROL, "no-cache");
    response.body(file.unwrap_or_default().into()).expect("the headers are constants")
}

#[test]
fn nothing_outside_of_the_folder_is_served() {
    let root = tempfile::tempdir().unwrap();
    let (site, key) = (root.path().join("site"), root.path().join("key.pem"));
    std::fs::create_dir(&site).unwrap();
    [site.join("index.html"), key.clone()].iter().for_each(|it| std::fs::write(it, "a").unwrap());
    assert_eq!(answer(&site, "/").status(), StatusCode::OK);
    for path in ["/../key.pem", &format!("/{}", key.display()), "/missing"] {
        assert_eq!(answer(&site, path).status(), StatusCode::NOT_FOUND, "{path}");
    }
}
