//! A DNS client, and the Services that the DNS tests look up.

use std::{net::SocketAddr, time::Duration};

use davit_contract::Kind;
use hickory_proto::{
    op::{Message, Query, ResponseCode},
    rr::{Name, Record},
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UdpSocket},
    time::timeout,
};

use crate::{eventually, objects::*};

pub const SERVICE: Kind = Kind::new("v1", "Service");
pub const SLICE: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");

/// Builds a query. `name` gets `.cluster.local.` appended unless it ends in a dot.
pub fn query(name: &str, r#type: &str) -> Message {
    let name = if name.ends_with('.') { name.into() } else { format!("{name}.cluster.local.") };
    let mut message = Message::query();
    message.queries.push(Query::query(Name::from_ascii(name).unwrap(), r#type.parse().unwrap()));
    message
}

/// Returns the records' data as sorted text.
pub fn data_of(records: &[Record]) -> Vec<String> {
    let mut data: Vec<_> = records.iter().map(|record| record.data.to_string()).collect();
    data.sort();
    data
}

#[derive(Clone, Copy)]
pub struct Resolver(pub SocketAddr);

impl Resolver {
    /// Picks a free loopback address, at which the caller then starts a DNS server.
    pub fn on_a_free_port() -> Self {
        Self(([127, 0, 0, 1], davit_dev::free_port().unwrap()).into())
    }

    pub fn flag(&self) -> String {
        format!("--dns-bind-address={}", self.0)
    }

    /// Sends the packets over UDP, and returns the first reply.
    pub async fn exchange(&self, packets: &[&[u8]]) -> Result<Vec<u8>, String> {
        let exchange = async {
            let (socket, mut reply) = (UdpSocket::bind("127.0.0.1:0").await?, vec![0; 65_535]);
            socket.connect(self.0).await?;
            for packet in packets {
                socket.send(packet).await?;
            }
            let length = socket.recv(&mut reply).await?;
            std::io::Result::Ok(reply[..length].to_vec())
        };
        timeout(Duration::from_secs(30), exchange).await.map_err(|_| "no reply")?.map_err(|error| error.to_string())
    }

    pub async fn send(&self, message: &Message) -> Result<Message, String> {
        let reply = Message::from_vec(&self.exchange(&[&message.to_vec().unwrap()]).await?).unwrap();
        assert_eq!(reply.id, message.id);
        Ok(reply)
    }

    pub async fn connect(&self) -> Connection {
        Connection(TcpStream::connect(self.0).await.unwrap())
    }

    /// Returns the answers' data joined by commas, `NODATA` for an empty answer, or the response code of an error.
    pub async fn look_up(&self, name: &str, r#type: &str) -> Result<String, String> {
        let reply = self.send(&query(name, r#type)).await?;
        Ok(match reply.response_code {
            ResponseCode::NoError if reply.answers.is_empty() => "NODATA".into(),
            ResponseCode::NoError => data_of(&reply.answers).join(", "),
            code => format!("{code:?}").to_uppercase(),
        })
    }

    /// Waits until [`Self::look_up`] returns `expected`.
    pub async fn reach(&self, name: &str, r#type: &str, expected: &str) {
        eventually(async || match self.look_up(name, r#type).await? {
            found if found == expected => Ok(()),
            found => Err(format!("{name} {type} is {found}, not {expected}")),
        })
        .await;
    }
}

pub struct Connection(TcpStream);

impl Connection {
    pub async fn send(&mut self, message: &Message) -> Message {
        let packet = message.to_vec().unwrap();
        self.0.write_all(&[&u16::try_from(packet.len()).unwrap().to_be_bytes(), &packet[..]].concat()).await.unwrap();
        let mut reply = vec![0; self.0.read_u16().await.unwrap().into()];
        self.0.read_exact(&mut reply).await.unwrap();
        Message::from_vec(&reply).unwrap()
    }
}

/// A Service in the namespace `shop`, with the port `http`.
pub fn service(name: &str, spec: Value) -> Value {
    object(&SERVICE.object(Some("shop"), name), json!({"ports": [{"name": "http", "port": 80}]}).with(spec))
}

/// An EndpointSlice in the namespace `shop`, whose port `http` is 8080.
pub fn slice(name: &str, service: &str, endpoints: Value) -> Value {
    let family = if endpoints[0]["addresses"][0].as_str().unwrap().contains(':') { "IPv6" } else { "IPv4" };
    object(&SLICE.object(Some("shop"), name), Value::Null).with(json!({
        "metadata": {"labels": {"kubernetes.io/service-name": service}},
        "spec": null,
        "addressType": family,
        "ports": [{"name": "http", "port": 8080}],
        "endpoints": endpoints,
    }))
}

/// The namespace `shop`, and then Services of every shape with their slices.
pub fn shop() -> Vec<Value> {
    let at = |address: &str| json!({"addresses": [address]});
    let named = |address, hostname: &str, is_ready: bool| {
        at(address).with(json!({"hostname": hostname, "conditions": {"ready": is_ready}}))
    };
    let headless = || json!({"clusterIP": "None"});
    let alias = |target: &str| json!({"type": "ExternalName", "externalName": target, "ports": null});
    let ports = json!([{"name": "http", "port": 80}, {"name": "admin", "port": 81}, {"name": "log", "port": 514, "protocol": "UDP"}]);
    vec![
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}),
        service("web", json!({"clusterIP": "10.96.0.7"})),
        slice(
            "web",
            "web",
            json!([at("10.1.0.5"), named("10.1.0.6", "web-1", true), named("10.1.0.7", "web-2", false)]),
        ),
        service("db", headless()),
        slice("db-a", "db", json!([named("10.2.0.1", "db-0", true)])),
        slice("db-b", "db", json!([named("10.2.0.2", "db-1", true), named("10.2.0.3", "db-2", false)])),
        service(
            "dual",
            json!({"ipFamilyPolicy": "RequireDualStack", "clusterIP": "10.96.0.8", "clusterIPs": ["10.96.0.8", "fd00:96::8"], "ports": ports}),
        ),
        service("six", headless()),
        slice("six", "six", json!([at("2001:db8::1"), at("2001:db8::")])),
        service("empty", headless()),
        slice("orphan", "orphan", json!([at("10.3.0.1")])),
        service("outside", alias("www.example.org")),
        service("inside", alias("web.shop.svc.cluster.local")),
        service("circle", alias("circle.shop.svc.cluster.local")),
        service("many", headless()),
        slice("many", "many", (1..=100).map(|host| at(&format!("10.4.0.{host}"))).collect()),
    ]
}

/// Returns the reverse look-up name of an address, under `arpa`.
pub fn reverse(address: &str) -> String {
    Name::from(address.parse::<std::net::IpAddr>().unwrap()).to_string()
}
