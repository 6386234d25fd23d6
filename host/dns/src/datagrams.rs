//! Receives and sends many datagrams with one system call, since those are most of the cost of a cached answer.

use std::{
    io::{self, IoSlice, IoSliceMut},
    os::fd::AsRawFd,
};

use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, sendmmsg};
use tokio::{io::Interest, net::UdpSocket};

use crate::wire::MAX_UDP_BYTES;

const BATCH: usize = 32;

pub type Client = SockaddrStorage;

pub struct Inbox(Vec<[u8; MAX_UDP_BYTES as usize]>);

impl Inbox {
    pub fn new() -> Self {
        Self(vec![[0; _]; BATCH])
    }

    /// Waits for a datagram, and returns it with those that are queued behind it.
    pub async fn receive(&mut self, socket: &UdpSocket) -> io::Result<impl Iterator<Item = (&[u8], Client)>> {
        let receive = || {
            let mut slices = Vec::from_iter(self.0.iter_mut().map(|buffer| [IoSliceMut::new(buffer)]));
            let mut headers = MultiHeaders::preallocate(BATCH, None);
            let messages = recvmmsg(socket.as_raw_fd(), &mut headers, &mut slices, MsgFlags::empty(), None)?;
            Ok(Vec::from_iter(messages.map(|message| (message.bytes, message.address))))
        };
        let received = socket.async_io(Interest::READABLE, receive).await?;
        Ok(self.0.iter().zip(received).filter_map(|(buffer, (length, client))| Some((&buffer[..length], client?))))
    }
}

/// Sends the replies. One that cannot be sent is dropped, as the network might do.
pub async fn send(socket: &UdpSocket, mut replies: &[(Vec<u8>, Client)]) {
    while !replies.is_empty() {
        let send = || {
            let slices = Vec::from_iter(replies.iter().map(|(packet, _)| [IoSlice::new(packet)]));
            let clients = Vec::from_iter(replies.iter().map(|(_, client)| Some(*client)));
            let mut headers = MultiHeaders::preallocate(replies.len(), None);
            Ok(sendmmsg(socket.as_raw_fd(), &mut headers, &slices, clients, [], MsgFlags::empty())?.count())
        };
        // The call fails only if the first reply does.
        replies = &replies[socket.async_io(Interest::WRITABLE, send).await.unwrap_or(1)..];
    }
}
