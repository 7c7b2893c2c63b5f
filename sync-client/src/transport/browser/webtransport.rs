//! The browser's WebTransport. The protocol lies on it as it does on QUIC.

use std::convert::Infallible;

use bytes::{Buf, Bytes, BytesMut};
use js_sys::{Promise, Reflect, Uint8Array};
use sync_protocol::limits::MAX_SERVER_MESSAGE_BYTES;
use sync_protocol::wire::Packet;
use sync_protocol::{Cause, Reason, WireError};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStream, ReadableStreamDefaultReader, WritableStreamDefaultWriter};
use web_wt_sys::{
    WebTransportBidirectionalStream, WebTransportCloseInfo, WebTransportHash, WebTransportOptions,
};

use super::js;
use super::trust::Hash;
use crate::limits::{MAX_UNSENT_DATAGRAMS, MAX_WAITING_DATAGRAMS};
use crate::transport::address::Node;

/// Closes a session when it is dropped, as the loser of a race is.
struct Session(web_wt_sys::WebTransport);

impl Drop for Session {
    fn drop(&mut self) {
        self.0.close();
    }
}

pub(super) struct WebTransport {
    session: Session,
    messages: WritableStreamDefaultWriter,
    answers: ReadableStream,
    datagrams: WritableStreamDefaultWriter,
}

impl WebTransport {
    pub(super) async fn open(node: &Node, hashes: &[Hash]) -> Result<Self, Reason> {
        let session = web_wt_sys::WebTransport::new_with_options(
            &format!("https://{node}"),
            &options(hashes),
        );
        let session = Session(session.map_err(js::unreachable)?);
        // Safari settles only `closed` when a session is refused.
        let outcomes = js_sys::Array::of2(&session.0.ready(), &session.0.closed());
        JsFuture::from(Promise::race(&outcomes)).await.map_err(js::unreachable)?;
        let stream = match JsFuture::from(session.0.create_bidirectional_stream()).await {
            Ok(stream) => stream,
            Err(error) => return Err(end_of(&session, js::unreachable(error)).await),
        };
        let duplex = session.0.datagrams();
        // By default a browser keeps one datagram for a page that is busy. The setting has two names.
        for name in ["incomingHighWaterMark", "incomingMaxBufferedDatagrams"] {
            let _ = Reflect::set(&duplex, &name.into(), &MAX_WAITING_DATAGRAMS.into());
        }
        #[allow(deprecated, reason = "older browsers have only `writable`")]
        let datagrams = match duplex.has_create_writable() {
            true => duplex.create_writable().map_err(js::unreachable)?.into(),
            false => duplex.writable(),
        };
        Ok(Self {
            messages: stream.writable().get_writer().map_err(js::unreachable)?.into(),
            answers: stream.readable().into(),
            datagrams: datagrams.get_writer().map_err(js::unreachable)?,
            session,
        })
    }

    pub(super) fn send_message(&self, message: &[u8]) {
        let framed = [&(message.len() as u32).to_le_bytes(), message].concat();
        js::detach(self.messages.write_with_chunk(&Uint8Array::from(&framed[..])));
    }

    pub(super) fn send_datagram(&self, datagram: &[u8]) {
        let space = self.datagrams.desired_size().ok().flatten();
        if space.is_some_and(|space| space > -f64::from(MAX_UNSENT_DATAGRAMS)) {
            js::detach(self.datagrams.write_with_chunk(&Uint8Array::from(datagram)));
        }
    }

    pub(super) fn close(&self, reason: &Reason) {
        let info = WebTransportCloseInfo::new();
        info.set_close_code(reason.cause().code());
        info.set_reason(reason.detail().into());
        self.session.0.close_with_info(&info);
    }

    pub(super) async fn read(
        &self,
        take: &impl Fn(Packet) -> Result<(), Reason>,
    ) -> Result<Infallible, Reason> {
        let session = &self.session.0;
        let messages = async {
            let mut answers = Reader::new(&self.answers);
            loop {
                take(Packet::Message(answers.message().await?))?;
            }
        };
        let datagrams = async {
            let datagrams = Reader::new(&session.datagrams().readable());
            loop {
                take(Packet::Datagram(datagrams.chunk().await?))?;
            }
        };
        let snapshots = async {
            let streams = Reader::new(&session.incoming_unidirectional_streams());
            loop {
                Reader::new(streams.next().await?.unchecked_ref()).snapshot(take).await?;
            }
        };
        let nodes = async {
            let stream = Reader::new(&session.incoming_bidirectional_streams()).next().await?;
            let stream: WebTransportBidirectionalStream = stream.unchecked_into();
            let mut lists = Reader::new(&stream.readable());
            loop {
                take(Packet::Nodes(lists.message().await?))?;
            }
        };
        let Err::<Infallible, Reason>(symptom) = tokio::select! {
            // The messages that came before the end are read before it is reported.
            biased;
            ended = messages => ended,
            ended = datagrams => ended,
            ended = snapshots => ended,
            ended = nodes => ended,
        };
        Err(end_of(&self.session, symptom).await)
    }
}

fn options(hashes: &[Hash]) -> WebTransportOptions {
    let options = WebTransportOptions::new();
    // Over HTTP/2 it would be no better than the WebSocket.
    options.set_require_unreliable(true);
    let pin = |hash: &Hash| {
        let pinned = WebTransportHash::new();
        pinned.set_algorithm("sha-256");
        pinned.set_value(hash);
        pinned
    };
    if !hashes.is_empty() {
        options.set_server_certificate_hashes(hashes.iter().map(pin).collect());
    }
    options
}

/// Every stream fails when a session ends, and only the session knows why.
async fn end_of(session: &Session, symptom: Reason) -> Reason {
    if symptom.cause() != Cause::Unreachable {
        return symptom;
    }
    let closed = JsFuture::from(session.0.closed());
    tokio::select! {
        biased;
        Ok(info) = closed => {
            let cause = Cause::from_code(info.get_close_code().unwrap_or(0).into());
            Reason::new(cause, info.get_reason().map(String::from).unwrap_or_default())
        }
        () = gloo_timers::future::sleep(crate::limits::GOODBYE_TIMEOUT) => symptom,
    }
}

/// A stream, and what has been read of it but not yet used.
struct Reader(ReadableStreamDefaultReader, BytesMut);

impl Reader {
    fn new(stream: &ReadableStream) -> Self {
        Self(stream.get_reader().unchecked_into(), BytesMut::new())
    }

    /// No stream ends while it is still being read, unless its session has.
    async fn next(&self) -> Result<JsValue, Reason> {
        let result = JsFuture::from(self.0.read()).await.map_err(js::unreachable)?;
        let value = result.unchecked_into::<web_sys::ReadableStreamReadResult>().get_value();
        let ended = || Reason::new(Cause::Unreachable, "a stream has ended early");
        Some(value).filter(|value| !value.is_undefined()).ok_or_else(ended)
    }

    async fn chunk(&self) -> Result<Bytes, Reason> {
        Ok(self.next().await?.unchecked_into::<Uint8Array>().to_vec().into())
    }

    async fn exactly(&mut self, count: usize) -> Result<Bytes, Reason> {
        while self.1.len() < count {
            let chunk = self.chunk().await?;
            self.1.extend_from_slice(&chunk);
        }
        Ok(self.1.split_to(count).freeze())
    }

    async fn message(&mut self) -> Result<Bytes, Reason> {
        let length = self.exactly(4).await?.get_u32_le();
        self.exactly(WireError::check_size("a message", length.into(), MAX_SERVER_MESSAGE_BYTES)?)
            .await
    }

    async fn snapshot(
        mut self,
        take: &impl Fn(Packet) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        let mut left = self.exactly(8).await?.get_u64_le();
        take(Packet::Snapshot(left))?;
        let mut part = self.1.split().freeze();
        loop {
            left = left.saturating_sub(part.len() as u64);
            take(Packet::SnapshotPart(part))?;
            if left == 0 {
                // The server may open another stream only once this one is done with.
                js::detach(self.0.cancel());
                return Ok(());
            }
            part = self.chunk().await?;
        }
    }
}
