//! The sockets.

use std::{io, sync::Arc, time::Duration};

use parking_lot::RwLock;
use socket2::{Domain, Socket, Type};
use tokio::{
    net::{TcpListener, TcpStream, UdpSocket},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Binding, Responder, stream,
    wire::{MAX_UDP_BYTES, Transport},
};

/// For each of datagrams being answered and open connections.
const MAX_AT_ONCE: usize = 1024;
/// For a connection's next query to arrive, and for its reply to leave.
const PATIENCE: Duration = Duration::from_secs(10);

type Current = Arc<RwLock<Arc<Responder>>>;

/// Listens on UDP and TCP until it is dropped.
pub struct Server {
    current: Current,
    _stop: DropGuard,
}

impl Server {
    /// It answers SERVFAIL until it is given a responder.
    pub fn bind(binding: Binding) -> io::Result<Self> {
        let open = |r#type| {
            let socket = Socket::new(Domain::for_address(binding.address), r#type, None)?;
            if binding.address.is_ipv6() {
                socket.set_only_v6(binding.is_ipv6_only)?;
            }
            socket.set_reuse_address(r#type == Type::STREAM)?;
            socket.set_nonblocking(true)?;
            socket.bind(&binding.address.into()).map(|()| socket)
        };
        let (udp, tcp) = (UdpSocket::from_std(open(Type::DGRAM)?.into())?, open(Type::STREAM)?);
        tcp.listen(MAX_AT_ONCE as i32)?;
        let (current, stop) = (Current::default(), CancellationToken::new());
        let connections = serve_connections(TcpListener::from_std(tcp.into())?, current.clone(), stop.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(connections));
        tokio::spawn(stop.clone().run_until_cancelled_owned(serve_datagrams(Arc::new(udp), current.clone())));
        Ok(Self { current, _stop: stop.drop_guard() })
    }

    /// Queries that have arrived are finished by the previous responder.
    pub fn answer_with(&self, responder: Responder) {
        *self.current.write() = Arc::new(responder);
    }
}

async fn next_turn(turns: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    turns.clone().acquire_owned().await.expect("it is never closed")
}

async fn serve_datagrams(socket: Arc<UdpSocket>, current: Current) {
    let (turns, mut buffer) = (Arc::new(Semaphore::new(MAX_AT_ONCE)), [0; MAX_UDP_BYTES as usize]);
    loop {
        let Ok((length, client)) = socket.recv_from(&mut buffer).await else { continue };
        let remembered = current.read().recall(&buffer[..length]);
        if let Some(reply) = remembered {
            socket.send_to(&reply, client).await.ok();
            continue;
        }
        let turn = next_turn(&turns).await;
        let (socket, responder, packet) = (socket.clone(), current.read().clone(), buffer[..length].to_vec());
        tokio::spawn(async move {
            if let Some(reply) = responder.respond(&packet, Transport::Udp).await {
                socket.send_to(&reply, client).await.ok();
            }
            drop(turn);
        });
    }
}

async fn serve_connections(listener: TcpListener, current: Current, stop: CancellationToken) {
    let turns = Arc::new(Semaphore::new(MAX_AT_ONCE));
    loop {
        let turn = next_turn(&turns).await;
        match listener.accept().await {
            Ok((client, _)) => {
                drop(tokio::spawn(stop.clone().run_until_cancelled_owned(converse(client, current.clone(), turn))))
            }
            // Out of file descriptors, most likely.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn converse(mut client: TcpStream, current: Current, _turn: OwnedSemaphorePermit) -> io::Result<()> {
    client.set_nodelay(true)?;
    loop {
        let packet = timeout(PATIENCE, stream::read(&mut client)).await??;
        let responder = current.read().clone();
        if let Some(reply) = responder.respond(&packet, Transport::Tcp).await {
            timeout(PATIENCE, stream::write(&mut client, &reply)).await??;
        }
    }
}
