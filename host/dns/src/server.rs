//! Listens on UDP and TCP, and passes each query to the current responder.

use std::{io, sync::Arc, time::Duration};

use davit_budget::Account;
use davit_supervise::{contain, vital};
use parking_lot::RwLock;
use socket2::{Domain, Socket, Type};
use tokio::{
    net::{TcpListener, TcpStream, UdpSocket},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    config::Binding,
    datagrams::{self, Inbox},
    responder::Responder,
    stream,
    wire::Transport,
};

/// The most UDP queries being answered at once, and also the most open TCP connections.
const MAX_CONCURRENT: usize = 1024;
/// The time limit for a connection's next query to arrive, and for its reply to leave.
const TCP_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection of this age takes no further query.
const TCP_LIFETIME: Duration = Duration::from_secs(120);
/// What a connection is charged for its task. Its messages are charged while they are on their way.
const CONNECTION_BYTES: usize = 8 << 10;

type CurrentResponder = Arc<RwLock<Arc<Responder>>>;

/// Listens on UDP and TCP until it is dropped.
pub struct Server {
    current: CurrentResponder,
    _stop: DropGuard,
}

impl Server {
    /// Starts listening. The server replies SERVFAIL until it is given a responder. TCP is charged to `account`.
    pub fn bind(binding: Binding, account: Account) -> io::Result<Self> {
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
        tcp.listen(MAX_CONCURRENT as i32)?;
        let (current, stop) = (CurrentResponder::default(), CancellationToken::new());
        let connections = serve_connections(TcpListener::from_std(tcp.into())?, current.clone(), account, stop.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(vital("the DNS server", connections)));
        let datagrams = serve_datagrams(Arc::new(udp), current.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(vital("the DNS server", datagrams)));
        Ok(Self { current, _stop: stop.drop_guard() })
    }

    /// Replaces the responder. Queries that have already arrived are finished by the previous one.
    pub fn set_responder(&self, responder: Responder) {
        *self.current.write() = Arc::new(responder);
    }
}

async fn acquire(permits: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    permits.clone().acquire_owned().await.expect("the semaphore is never closed")
}

async fn serve_datagrams(socket: Arc<UdpSocket>, current: CurrentResponder) {
    let (permits, mut inbox) = (Arc::new(Semaphore::new(MAX_CONCURRENT)), Inbox::new());
    loop {
        let Ok(queries) = inbox.receive(&socket).await else { continue };
        let (responder, mut replies, mut unknown) = (current.read().clone(), Vec::new(), Vec::new());
        for (packet, client) in queries {
            // A packet that makes the parser panic must not end this task.
            match contain(async { responder.known_reply(packet) }).await {
                Ok(Some(reply)) => replies.push((reply, client)),
                Ok(None) | Err(_) => unknown.push((packet.to_vec(), client)),
            }
        }
        datagrams::send(&socket, &replies).await;
        for (packet, client) in unknown {
            let (permit, socket, responder) = (acquire(&permits).await, socket.clone(), responder.clone());
            tokio::spawn(async move {
                let reply = responder.respond(&packet, Transport::Udp).await;
                datagrams::send(&socket, reply.map(|reply| (reply, client)).as_slice()).await;
                drop(permit);
            });
        }
    }
}

async fn serve_connections(
    listener: TcpListener,
    current: CurrentResponder,
    account: Account,
    stop: CancellationToken,
) {
    let permits = Arc::new(Semaphore::new(MAX_CONCURRENT));
    loop {
        let permit = acquire(&permits).await;
        match listener.accept().await {
            Ok((client, _)) => drop(tokio::spawn(stop.clone().run_until_cancelled_owned(serve_connection(
                client,
                current.clone(),
                account.clone(),
                permit,
            )))),
            // The process is most likely out of file descriptors, so wait before accepting again.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve_connection(
    mut client: TcpStream,
    current: CurrentResponder,
    account: Account,
    _permit: OwnedSemaphorePermit,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let (opened, _charge) = (Instant::now(), account.try_admit(CONNECTION_BYTES).ok_or(io::ErrorKind::OutOfMemory)?);
    while opened.elapsed() < TCP_LIFETIME {
        let mut charge = account.charge();
        let mut pay = |bytes| charge.grow(bytes).map_err(io::Error::other);
        let packet = timeout(TCP_TIMEOUT, stream::read_if(&mut client, &mut pay)).await??;
        let responder = current.read().clone();
        if let Some(reply) = responder.respond(&packet, Transport::Tcp).await {
            pay(2 * reply.len())?;
            timeout(TCP_TIMEOUT, stream::write(&mut client, &reply)).await??;
        }
    }
    Ok(())
}
