//! A client on a perfect network, which follows redirects and otherwise tries any node.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use sync_client::ClientConfig;
use sync_client::session::{Output, Session};
use sync_protocol::{Cause, Name, Reason, ResumeToken};
use sync_server::host::room::{self, Creation};
use sync_server::room::{ConnectionId, Gate};
use tests::sim::{name, seconds};

use super::Cluster;
use super::game::Traders;

pub struct Visitor {
    pub session: Session<Traders>,
    room: Name,
    redirect: Option<String>,
    connection: Option<Connection>,
}

struct Connection {
    id: ConnectionId,
    process: usize,
    /// Until the room runs and takes it.
    hello: Option<Bytes>,
}

impl Cluster {
    pub fn visit(&mut self, room: &str, game: Traders) -> usize {
        let token = ResumeToken::from_bytes(u128::from(self.random.bits()).to_le_bytes());
        let config = ClientConfig::player(name(room), name("visitor")).token(token);
        let session =
            Session::new(Arc::new(game), config.give_up_after(seconds(600.0)), self.clock());
        self.visitors.push(Visitor { session, room: name(room), redirect: None, connection: None });
        self.visitors.len() - 1
    }

    pub(super) fn poll_visitor(&mut self, index: usize) {
        let now = self.clock();
        self.visitors[index].session.send_input(now, |_| ());
        self.visitors[index].session.simulate(now, || true).unwrap();
        while let Some(output) = self.visitors[index].session.poll_output() {
            let Visitor { session, room, connection, .. } = &mut self.visitors[index];
            let hosted = connection
                .as_ref()
                .and_then(|it| Some((it.id, self.processes[it.process].rooms.get_mut(room)?)));
            match (output, hosted) {
                (Output::Connect(hello), _) => self.dial(index, hello),
                (Output::Load(job), _) => session.handle_loaded(now, job.run()),
                (Output::Message(bytes), Some((id, room))) => room.handle_message(now, id, bytes),
                (Output::Datagram(bytes), Some((id, room))) => room.handle_datagram(now, id, bytes),
                (Output::Close(reason), hosted) => {
                    hosted
                        .into_iter()
                        .for_each(|(id, room)| room.disconnect(now, id, reason.clone()));
                    *connection = None;
                }
                (Output::Message(_) | Output::Datagram(_), None) => {}
            }
        }
        let Visitor { room, connection: Some(connection), .. } = &mut self.visitors[index] else {
            return;
        };
        let hosted = self.processes[connection.process].rooms.get_mut(room).unwrap();
        if let Some(hello) = connection.hello.take_if(|_| hosted.is_running()) {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
            let request = Gate::new(&Traders::default()).check(hello, address).unwrap();
            hosted.handle_join(now, connection.id, request, true);
        }
    }

    fn dial(&mut self, index: usize, hello: Bytes) {
        let (now, visitor) = (self.clock(), &mut self.visitors[index]);
        let redirect = visitor.redirect.take();
        let listening: Vec<_> = (self.processes.iter().enumerate())
            .filter(|(_, it)| it.is_alive && it.paused_until <= self.now)
            .filter(|(_, it)| redirect.as_ref().is_none_or(|address| *address == it.address))
            .map(|(process, _)| process)
            .collect();
        let Some(turn) = (self.random.bits() as usize).checked_rem(listening.len()) else {
            return visitor.session.disconnect(now, Cause::Unreachable.into());
        };
        let (process, id) = (listening[turn], ConnectionId(self.random.bits()));
        let room = visitor.room.clone();
        visitor.connection = Some(Connection { id, process, hello: Some(hello) });
        match self.processes[process].node.open(&room, Creation::Never) {
            Ok(_) => self.drive_node(process),
            Err(error) => self.hang_up(process, &room, Some(id), &error.reason()),
        }
    }

    /// Closes one connection to a room, or all.
    pub(super) fn hang_up(
        &mut self,
        process: usize,
        room: &Name,
        id: Option<ConnectionId>,
        why: &Reason,
    ) {
        let now = self.clock();
        let is_meant =
            |it: &mut Connection| it.process == process && id.is_none_or(|id| id == it.id);
        for visitor in self.visitors.iter_mut().filter(|it| it.room == *room) {
            if visitor.connection.take_if(is_meant).is_some() {
                visitor.redirect = why.destination().map(ToString::to_string);
                visitor.session.disconnect(now, why.clone());
            }
        }
    }

    pub(super) fn deliver(&mut self, output: room::Output<Traders>) {
        let now = self.clock();
        let (id, bytes, handle): (_, _, fn(&mut Session<Traders>, _, _)) = match output {
            room::Output::Message(id, bytes) => (id, bytes, Session::handle_message),
            room::Output::Datagram(id, bytes) => (id, bytes, Session::handle_datagram),
            room::Output::Snapshot(id, bytes) => (id, bytes, Session::handle_snapshot),
            _ => return,
        };
        let is_meant = |it: &&mut Visitor| it.connection.as_ref().is_some_and(|it| it.id == id);
        if let Some(visitor) = self.visitors.iter_mut().find(is_meant) {
            handle(&mut visitor.session, now, bytes);
        }
    }
}
