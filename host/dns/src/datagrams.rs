//! Receives and sends many datagrams with one system call, since those are most of the cost of a cached answer.

use std::{
    io::{self, IoSlice, IoSliceMut},
    net::SocketAddr,
    os::fd::AsRawFd,
};

use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg};
use rustix::net::{MMsgHdr, SendAncillaryBuffer, SendFlags, SocketAddrAny, sendmmsg};
use tokio::{io::Interest, net::UdpSocket};

use crate::wire::MAX_UDP_BYTES;

const BATCH: usize = 32;

pub struct Inbox(Vec<[u8; MAX_UDP_BYTES as usize]>);

impl Inbox {
    pub fn new() -> Self {
        Self(vec![[0; _]; BATCH])
    }

    /// Waits for a datagram, and returns it with those that are queued behind it.
    pub async fn receive(&mut self, socket: &UdpSocket) -> io::Result<impl Iterator<Item = (&[u8], SocketAddr)>> {
        let receive = || {
            let mut slices = Vec::from_iter(self.0.iter_mut().map(|buffer| [IoSliceMut::new(buffer)]));
            let mut headers = MultiHeaders::preallocate(BATCH, None);
            let messages = recvmmsg(socket.as_raw_fd(), &mut headers, &mut slices, MsgFlags::empty(), None)?;
            Ok(Vec::from_iter(messages.map(|message| (message.bytes, message.address.and_then(client)))))
        };
        let received = socket.async_io(Interest::READABLE, receive).await?;
        Ok(self.0.iter().zip(received).filter_map(|(buffer, (length, client))| Some((&buffer[..length], client?))))
    }
}

fn client(address: SockaddrStorage) -> Option<SocketAddr> {
    address.as_sockaddr_in().map(|&v4| v4.into()).or_else(|| address.as_sockaddr_in6().map(|&v6| v6.into()))
}

/// Sends the replies. One that cannot be sent is dropped, as the network might do.
pub async fn send(socket: &UdpSocket, mut replies: &[(Vec<u8>, SocketAddr)]) {
    while !replies.is_empty() {
        let send = || {
            let parts = replies.iter().map(|(packet, client)| {
                (SocketAddrAny::from(*client), [IoSlice::new(packet)], SendAncillaryBuffer::default())
            });
            let mut parts = Vec::from_iter(parts);
            let messages = parts.iter_mut().map(|(to, packet, control)| MMsgHdr::new_with_addr(to, packet, control));
            // nix's `sendmmsg` tells the count only by reading addresses that nothing has filled in.
            Ok(sendmmsg(socket, &mut Vec::from_iter(messages), SendFlags::empty())?)
        };
        // The call fails only if the first reply does.
        replies = &replies[socket.async_io(Interest::WRITABLE, send).await.unwrap_or(1)..];
    }
}
