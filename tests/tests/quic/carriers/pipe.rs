//! A native client for each of the server's transports, down to the packets that it carries.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use quinn::crypto::rustls::QuicClientConfig;
use quinn::{Connection, RecvStream};
use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};
use sync_protocol::wire::Packet;
use sync_protocol::{Cause, Reason, quic};
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{self, Receiver, Sender, UnboundedReceiver, UnboundedSender};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::client::ClientRequestBuilder;
use web_transport_proto::{Capsule, ConnectRequest, ConnectResponse, Http3CapsuleReader, Settings};

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Carrier {
    Quic,
    WebTransport,
    WebSocket,
}

#[derive(Clone)]
pub struct Target {
    pub carrier: Carrier,
    pub address: SocketAddr,
    /// Those of the certificates that it may show.
    pub hashes: String,
    pub headers: Vec<(&'static str, &'static str)>,
}

pub struct Pipe {
    pub sender: UnboundedSender<Packet>,
    /// The last packet is a close.
    pub receiver: Receiver<Packet>,
}

type Ends = (UnboundedReceiver<Packet>, Sender<Packet>);
type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Target {
    pub fn open(&self) -> Pipe {
        let ((sender, orders), (arrivals, receiver)) =
            (mpsc::unbounded_channel(), mpsc::channel(4096));
        let target = self.clone();
        RUNTIME.spawn(async move {
            let ends = (orders, arrivals.clone());
            let ended = match target.carrier {
                Carrier::WebSocket => target.websocket(ends).await,
                _ => target.quic(ends).await,
            };
            let reason = ended.unwrap_or_else(|error| Reason::new(Cause::Unreachable, error));
            arrivals.send(Packet::Close(reason)).await
        });
        Pipe { sender, receiver }
    }

    async fn websocket(&self, (mut orders, arrivals): Ends) -> Result<Reason, Failure> {
        let request = ClientRequestBuilder::new(format!("ws://{}", self.address).parse()?);
        let request =
            self.headers.iter().fold(request, |it, &(key, value)| it.with_header(key, value));
        let stream = tokio::net::TcpStream::connect(self.address).await?;
        stream.set_nodelay(true)?;
        let (mut sink, mut stream) =
            tokio_tungstenite::client_async(request, stream).await?.0.split();
        tokio::spawn(async move {
            while let Some(packet) = orders.recv().await {
                let _ = sink.send(Message::Binary(packet.encode())).await;
            }
        });
        let mut snapshot = (Vec::new(), 0);
        while let Some(message) = stream.next().await {
            let Message::Binary(bytes) = message? else { continue };
            match Packet::decode(bytes)? {
                Packet::Close(reason) => return Ok(reason),
                Packet::Snapshot(total) => snapshot = (Vec::new(), total),
                Packet::SnapshotPart(part) => {
                    snapshot.0.extend_from_slice(&part);
                    if snapshot.0.len() as u64 == snapshot.1 {
                        arrivals.send(Packet::SnapshotPart(snapshot.0.clone().into())).await?;
                    }
                }
                packet => arrivals.send(packet).await?,
            }
        }
        Ok(Cause::Closed.into())
    }

    /// A whole snapshot arrives as one part.
    async fn quic(&self, (mut orders, arrivals): Ends) -> Result<Reason, Failure> {
        let is_web = self.carrier == Carrier::WebTransport;
        let connection = self.handshake(if is_web { b"h3" } else { quic::ALPN }).await?;
        let mut session = if is_web { Some(self.session(&connection).await?) } else { None };
        let header = |bytes: &'static [u8]| if is_web { bytes } else { &[] };
        let (mut send, mut receive) = connection.open_bi().await?;
        send.write_all(header(&[0x40, 0x41, 0])).await?;
        let (mut request, capsules) =
            session.as_mut().map(|(send, receive, _)| (send, receive)).unzip();
        let write = async {
            while let Some(packet) = orders.recv().await {
                let _ = match packet {
                    Packet::Message(it) => send
                        .write_all(&[&(it.len() as u32).to_le_bytes(), &it[..]].concat())
                        .await
                        .ok(),
                    Packet::Datagram(it) => {
                        connection.send_datagram([header(&[0]), &it].concat().into()).ok()
                    }
                    Packet::Close(reason) => return close(&connection, request, reason).await,
                    // It stands for raw bytes on the request's stream.
                    Packet::SnapshotPart(it) => request.as_mut().unwrap().write_all(&it).await.ok(),
                    _ => None,
                };
            }
        };
        let read = async {
            let messages = async {
                while let Ok(message) = quic::read_message(&mut receive, usize::MAX).await {
                    let _ = arrivals.send(Packet::Message(message)).await;
                }
            };
            let datagrams = async {
                while let Ok(it) = connection.read_datagram().await {
                    let _ = arrivals.send(Packet::Datagram(it.slice(header(&[0]).len()..))).await;
                }
            };
            let snapshots = async {
                while let Ok(mut stream) = connection.accept_uni().await
                    && let Ok(bytes) = stream.read_to_end(usize::MAX).await
                {
                    let snapshot = Bytes::from(bytes).slice(header(&[0x40, 0x54, 0]).len() + 8..);
                    let _ = arrivals.send(Packet::SnapshotPart(snapshot)).await;
                }
            };
            tokio::join!(messages, datagrams, snapshots, write);
            std::future::pending().await
        };
        let closed = async {
            match capsules {
                None => Ok(quic::reason(&connection.closed().await)),
                Some(stream) => match Http3CapsuleReader::new(stream).read().await? {
                    Some(Capsule::CloseWebTransportSession { code, reason }) => {
                        Ok(Reason::new(Cause::from_code(code.into()), reason))
                    }
                    other => Err(format!("{other:?}").into()),
                },
            }
        };
        tokio::select! { biased; never = read => never, reason = closed => reason }
    }

    async fn handshake(&self, protocol: &[u8]) -> Result<Connection, Failure> {
        let mut tls = rustls::ClientConfig::builder_with_provider(quic::crypto_provider())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Hashes(self.hashes.clone())))
            .with_no_client_auth();
        tls.alpn_protocols = vec![protocol.to_vec()];
        let config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?));
        let endpoint = crate::endpoint(None);
        Ok(endpoint.connect_with(config, self.address, "localhost")?.await?)
    }

    /// The request's stream, and the control streams that must stay open.
    async fn session(
        &self,
        connection: &Connection,
    ) -> Result<(quinn::SendStream, RecvStream, impl Sized + use<>), Failure> {
        let (mut control, mut settings) = (connection.open_uni().await?, Settings::default());
        settings.enable_webtransport(1);
        settings.write(&mut control).await?;
        let theirs = connection.accept_uni().await?;
        let mut request = ConnectRequest::new(url::Url::parse("https://localhost")?);
        for &(key, value) in &self.headers {
            request.headers.append(key, value.parse()?);
        }
        let (mut send, mut receive) = connection.open_bi().await?;
        request.write(&mut send).await?;
        ConnectResponse::read(&mut receive).await?;
        Ok((send, receive, (control, theirs)))
    }
}

async fn close(connection: &Connection, request: Option<&mut quinn::SendStream>, reason: Reason) {
    let Some(request) = request else { return quic::close(connection, &reason) };
    let (code, reason, mut capsule) = (reason.cause().code(), reason.detail().into(), Vec::new());
    Capsule::CloseWebTransportSession { code, reason }.encode(&mut capsule);
    let data_frame = [0, 0x40 | (capsule.len() >> 8) as u8, capsule.len() as u8];
    let _ = request.write_all(&[&data_frame, &capsule[..]].concat()).await;
}

pub fn hash(certificate: &[u8]) -> String {
    digest(&SHA256, certificate).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Pins certificates by their hashes, as a browser does.
#[derive(Debug)]
struct Hashes(String);

impl ServerCertVerifier for Hashes {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let is_pinned = self.0.contains(&hash(shown)).then(ServerCertVerified::assertion);
        is_pinned.ok_or(rustls::Error::General("it is not pinned".into()))
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::PeerIncompatible::Tls13RequiredForQuic.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = quic::crypto_provider().signature_verification_algorithms;
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ECDSA_NISTP256_SHA256]
    }
}
