//! Forwards queries for names outside the zone to upstream servers.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use hickory_proto::op::{Edns, Message, MessageType, Query, ResponseCode};
use tokio::{
    net::{TcpStream, UdpSocket},
    sync::Semaphore,
    time::timeout,
};

use crate::{
    stream,
    wire::{MAX_UDP_BYTES, Transport},
};

const UPSTREAM_TIMEOUT: Duration = Duration::from_secs(2);
/// Half of the server's own limit on concurrent queries, so that silent upstreams cannot crowd out the zone's names.
const MAX_CONCURRENT: usize = 512;

pub struct Forwarder {
    upstreams: Vec<SocketAddr>,
    permits: Semaphore,
}

impl Forwarder {
    pub fn new(upstreams: Vec<SocketAddr>) -> Self {
        Self { upstreams, permits: Semaphore::new(MAX_CONCURRENT) }
    }

    /// Asks the upstreams in order, and returns the first reply that is NOERROR or NXDOMAIN.
    pub async fn ask(&self, query: &Query, transport: Transport) -> Option<Message> {
        let _permit = self.permits.try_acquire().ok()?;
        let mut request = Message::query();
        request.metadata.recursion_desired = true;
        request.queries.push(query.clone());
        request.edns = Some(Edns::new().set_max_payload(MAX_UDP_BYTES).clone());
        for upstream in &self.upstreams {
            match timeout(UPSTREAM_TIMEOUT, exchange(&request, *upstream, transport)).await {
                Ok(Ok(reply)) if matches!(reply.response_code, ResponseCode::NoError | ResponseCode::NXDomain) => {
                    return Some(reply);
                }
                failure => tracing::debug!(%upstream, ?failure, "a DNS upstream failed"),
            }
        }
        None
    }
}

async fn exchange(request: &Message, upstream: SocketAddr, transport: Transport) -> io::Result<Message> {
    let packet = request.to_vec().map_err(io::Error::other)?;
    let matching = |packet: &[u8]| {
        let reply = Message::from_vec(packet).ok()?;
        (reply.id == request.id && reply.message_type == MessageType::Response && reply.queries == request.queries)
            .then_some(reply)
    };
    if transport == Transport::Tcp {
        let mut connection = TcpStream::connect(upstream).await?;
        stream::write(&mut connection, &packet).await?;
        return matching(&stream::read(&mut connection).await?)
            .ok_or_else(|| io::Error::other("the upstream's reply does not match the query"));
    }
    // Each query uses a new source port, which makes a reply hard to forge.
    let local: IpAddr = match upstream.ip() {
        ip if ip.is_loopback() => ip,
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    let socket = UdpSocket::bind((local, 0)).await?;
    socket.connect(upstream).await?;
    socket.send(&packet).await?;
    let mut buffer = vec![0; MAX_UDP_BYTES.into()];
    loop {
        let length = socket.recv(&mut buffer).await?;
        if let Some(reply) = matching(&buffer[..length]) {
            return Ok(reply);
        }
    }
}
