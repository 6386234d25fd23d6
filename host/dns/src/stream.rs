//! Reads and writes DNS messages over TCP, where each is prefixed with its length.

use std::io;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

pub async fn read(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    read_if(stream, |_| Ok(())).await
}

/// Reads a message, if `accept` takes its length.
pub async fn read_if(stream: &mut TcpStream, accept: impl FnOnce(usize) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let length = stream.read_u16().await?.into();
    accept(length)?;
    let mut message = vec![0; length];
    stream.read_exact(&mut message).await?;
    Ok(message)
}

pub async fn write(stream: &mut TcpStream, message: &[u8]) -> io::Result<()> {
    let length = u16::try_from(message.len()).map_err(io::Error::other)?;
    stream.write_all(&[&length.to_be_bytes(), message].concat()).await
}
