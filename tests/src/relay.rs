//! A TCP proxy in front of a simulated BMC, with which a test can pause a request in mid-flight.

use std::{io, net::SocketAddr};

use davit_sim::RunningBmc;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{eventually, objects::Edit};

/// The point at which the relay pauses a request that contains one of the texts.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// The BMC has not seen the request.
    BeforeRequest(&'static [&'static str]),
    /// The BMC has acted on the request, but the client has not had the reply.
    BeforeReply(&'static [&'static str]),
}

#[derive(Clone, Copy, Default)]
struct Valve {
    stop: Option<Stop>,
    has_caught: bool,
}

/// Forwards plain HTTP to a simulated BMC. Dropping the relay closes its port and its connections.
pub struct Relay {
    pub address: SocketAddr,
    valve: watch::Sender<Valve>,
    server: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn to(simulated: &RunningBmc) -> Self {
        Self::at(([127, 0, 0, 1], 0).into(), simulated).await
    }

    pub async fn at(address: SocketAddr, simulated: &RunningBmc) -> Self {
        let (listener, upstream) = (TcpListener::bind(address).await.unwrap(), simulated.address());
        let (address, valve) = (listener.local_addr().unwrap(), watch::Sender::new(Valve::default()));
        let shared = valve.clone();
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(pass_on(client, upstream, shared.clone()));
                while connections.try_join_next().is_some() {}
            }
        });
        Self { address, valve, server: AbortOnDropHandle::new(server) }
    }

    /// The part of a BMC object that points it at this relay.
    pub fn access(&self) -> Value {
        json!({"spec": {"access": {"ip": self.address.ip()}, "protocol": {"port": self.address.port()}}})
    }

    /// A BMC object for the simulated BMC behind this relay.
    pub fn bmc(&self, name: &str, simulated: &RunningBmc) -> Value {
        davit_dev::fleet::bmc(name, simulated).with(self.access())
    }

    pub fn stop(&self, stop: Stop) {
        self.valve.send_replace(Valve { stop: Some(stop), has_caught: false });
    }

    /// Waits until a request or a reply has been stopped.
    pub async fn caught(&self) {
        eventually(async || self.valve.borrow().has_caught.then_some(()).ok_or("nothing was stopped".into())).await;
    }

    pub fn resume(&self) {
        self.valve.send_replace(Valve::default());
    }

    /// Closes the relay and, unlike dropping it, waits until the port is free again.
    pub async fn close(self) {
        self.server.abort();
        self.server.await.ok();
    }
}

async fn pass_on(mut client: TcpStream, upstream: SocketAddr, valve: watch::Sender<Valve>) -> io::Result<()> {
    let mut bmc = TcpStream::connect(upstream).await?;
    client.set_nodelay(true)?;
    bmc.set_nodelay(true)?;
    let catch = async || {
        valve.send_modify(|valve| valve.has_caught = true);
        valve.subscribe().wait_for(|valve| valve.stop.is_none()).await.ok();
    };
    // HTTP/1.1 has one request at a time on a connection, so the first byte of a reply marks the end of the request.
    let (mut request, mut from_client, mut from_bmc) = (String::new(), vec![0; 8192], vec![0; 8192]);
    loop {
        let stop = || valve.borrow().stop;
        tokio::select! {
            length = client.read(&mut from_client) => {
                let bytes @ [_, ..] = &from_client[..length?] else { return Ok(()) };
                request += &String::from_utf8_lossy(bytes);
                if matches!(stop(), Some(Stop::BeforeRequest(texts)) if contains_any(&request, texts)) {
                    catch().await;
                }
                bmc.write_all(bytes).await?;
            }
            length = bmc.read(&mut from_bmc) => {
                let bytes @ [_, ..] = &from_bmc[..length?] else { return Ok(()) };
                if matches!(stop(), Some(Stop::BeforeReply(texts)) if contains_any(&request, texts)) {
                    catch().await;
                }
                request.clear();
                client.write_all(bytes).await?;
            }
        }
    }
}

fn contains_any(request: &str, texts: &[&str]) -> bool {
    texts.iter().any(|text| request.contains(text))
}
