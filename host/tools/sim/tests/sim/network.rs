//! BMCs on real sockets.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use davit_sim::{BmcConfig, MAX_REQUEST_BYTES, PowerState, Quirk, RunningBmc, Scheme, Simulator};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use reqwest::{Method, RequestBuilder};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::support::*;

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const PATIENCE: Duration = Duration::from_secs(20);
const MOMENT: Duration = Duration::from_millis(50);

async fn serve(config: BmcConfig, scheme: Scheme) -> RunningBmc {
    Simulator::new(None).serve(config, ANY_PORT, scheme).await.unwrap()
}

async fn until(condition: impl Fn() -> bool) {
    let poll = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    timeout(PATIENCE, poll).await.expect("the condition never held");
}

struct Client {
    http: reqwest::Client,
    url: String,
}

impl Client {
    /// A client that trusts this BMC's certificate and no other.
    fn of(bmc: &RunningBmc) -> Self {
        let mut roots = rustls::RootCertStore::empty();
        if let Some(pem) = bmc.certificate_pem() {
            roots.add(CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()).unwrap();
        }
        #[expect(deprecated, reason = "ring is the workspace's only provider")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let builder = reqwest::Client::builder().tls_backend_preconfigured(tls);
        Self { http: builder.no_proxy().timeout(PATIENCE).build().unwrap(), url: bmc.url() }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).basic_auth("foo", Some("bar"))
    }

    async fn status(&self, path: &str) -> reqwest::Result<u16> {
        let response = self.request(Method::GET, path).send().await?;
        let status = response.status().as_u16();
        response.bytes().await?;
        Ok(status)
    }

    async fn write(&self, method: Method, path: &str, body: Value) -> reqwest::Response {
        self.request(method, path).json(&body).send().await.unwrap().error_for_status().unwrap()
    }
}

#[tokio::test]
async fn a_bmc_serves_http_and_https_over_one_connection() {
    for scheme in [Scheme::Http, Scheme::Https] {
        let bmc = serve(BmcConfig::default(), scheme).await;
        let client = Client::of(&bmc);
        client.write(Method::POST, RESET, json!({ "ResetType": "On" })).await;
        let response = client.request(Method::GET, SYSTEM).send().await.unwrap();
        assert_eq!(response.json::<Value>().await.unwrap()["PowerState"], "On");
        assert_eq!((bmc.traffic().connections, bmc.traffic().requests), (1, 2));
    }
}

#[tokio::test]
async fn each_bmc_has_a_certificate_of_its_own() {
    let first = serve(BmcConfig::default(), Scheme::Https).await;
    let second = serve(BmcConfig::default(), Scheme::Https).await;
    let client = Client { url: second.url(), ..Client::of(&first) };
    assert!(client.status(ROOT).await.unwrap_err().is_connect());
    assert_eq!(Client::of(&second).status(ROOT).await.unwrap(), 200);
}

#[tokio::test]
async fn a_dropped_bmc_closes_its_connections() {
    let bmc = serve(BmcConfig::default(), Scheme::Http).await;
    let mut connection = TcpStream::connect(bmc.address()).await.unwrap();
    until(|| bmc.traffic().connections == 1).await;
    drop(bmc);
    assert_eq!(timeout(PATIENCE, connection.read(&mut [0])).await.unwrap().unwrap(), 0);
}

#[tokio::test]
async fn a_port_is_taken_until_its_bmc_stops() {
    let bmc = serve(BmcConfig::default(), Scheme::Http).await;
    let (simulator, address) = (Simulator::new(None), bmc.address());
    let error = simulator.serve(BmcConfig::default(), address, Scheme::Http).await.unwrap_err();
    assert!(error.to_string().starts_with(&format!("cannot listen on {address}")), "{error}");
    bmc.stop().await;
    simulator.serve(BmcConfig::default(), address, Scheme::Http).await.unwrap();
}

#[tokio::test]
async fn a_hanging_bmc_neither_answers_nor_acts() {
    let bmc = serve(BmcConfig::default(), Scheme::Http).await;
    let client = Client::of(&bmc);
    bmc.set_hanging(true);
    let reset = client.request(Method::POST, RESET).json(&json!({ "ResetType": "On" }));
    let waiting = tokio::spawn(reset.send());
    until(|| bmc.traffic().in_flight == 1).await;
    assert!(client.request(Method::GET, ROOT).timeout(MOMENT).send().await.unwrap_err().is_timeout());
    assert!(!waiting.is_finished());

    waiting.abort();
    until(|| bmc.traffic().in_flight == 0).await;
    bmc.set_hanging(false);
    assert_eq!(client.status(ROOT).await.unwrap(), 200);
    assert_eq!(bmc.with(|service| service.machines()[0].power), PowerState::Off);
}

#[tokio::test]
async fn latency_delays_the_reply() {
    let bmc = serve(BmcConfig::default(), Scheme::Http).await;
    let client = Client::of(&bmc);
    bmc.set_latency(MOMENT);
    let started = Instant::now();
    assert_eq!(client.status(ROOT).await.unwrap(), 200);
    assert!(started.elapsed() >= MOMENT);
}

#[tokio::test]
async fn an_oversized_body_gets_its_refusal() {
    let bmc = serve(BmcConfig::default(), Scheme::Http).await;
    let request = Client::of(&bmc).request(Method::PATCH, SYSTEM);
    let response = request.body(vec![b' '; 20 * MAX_REQUEST_BYTES]).send().await.unwrap();
    assert_eq!(response.status(), 413);
}

#[tokio::test]
async fn q02_a_restarting_bmc_drops_requests() {
    let bmc = serve(quirky(&[Quirk::Q02]), Scheme::Http).await;
    let client = Client::of(&bmc);
    client.write(Method::POST, MANAGER_RESET, json!({ "ResetType": "ForceRestart" })).await;
    assert!(!client.status(ROOT).await.unwrap_err().is_timeout());
    bmc.with(|service| service.advance(secs(3600)));
    assert_eq!(client.status(ROOT).await.unwrap(), 200);
}

#[tokio::test]
async fn q02_a_lost_session_gets_401_with_a_broken_body() {
    let bmc = serve(quirky(&[Quirk::Q02]), Scheme::Https).await;
    let client = Client::of(&bmc);
    let login = client.write(Method::POST, SESSIONS, json!({ "UserName": "foo", "Password": "bar" })).await;
    bmc.with(|service| service.drop_sessions());
    let request = client.request(Method::GET, SYSTEM);
    let response = request.header("x-auth-token", &login.headers()["x-auth-token"]).send().await.unwrap();
    assert_eq!(response.status(), 401);
    assert!(response.bytes().await.is_err());
}

#[tokio::test]
async fn q17_a_reused_connection_is_closed() {
    let bmc = serve(quirky(&[Quirk::Q17]), Scheme::Http).await;
    let client = Client::of(&bmc);
    assert_eq!(client.status(ROOT).await.unwrap(), 200);
    assert!(!client.status(ROOT).await.unwrap_err().is_timeout());
    assert_eq!(client.status(ROOT).await.unwrap(), 200);
    assert_eq!(bmc.with(|service| service.request_totals().reads), 2);
}

/// A registry that serves one connection, refuses the first two posts, and passes on the path and body of each.
async fn reluctant_registry(listener: TcpListener, posts: mpsc::UnboundedSender<(String, Value)>) {
    let statuses = parking_lot::Mutex::new([503, 500].into_iter());
    let answer = hyper::service::service_fn(|request: http::Request<hyper::body::Incoming>| async {
        let line = format!("{} {}", request.method(), request.uri());
        let body = request.into_body().collect().await.unwrap().to_bytes();
        posts.send((line, serde_json::from_slice(&body).unwrap())).unwrap();
        let response = http::Response::builder().status(statuses.lock().next().unwrap_or(201));
        Ok::<_, Infallible>(response.body(Empty::<bytes::Bytes>::new()).unwrap())
    });
    let stream = TokioIo::new(listener.accept().await.unwrap().0);
    hyper::server::conn::http1::Builder::new().serve_connection(stream, answer).await.unwrap();
}

#[tokio::test]
async fn a_network_boot_registers_until_it_is_accepted() {
    let listener = TcpListener::bind(ANY_PORT).await.unwrap();
    let simulator = Simulator::new(Some(format!("http://{}/", listener.local_addr().unwrap())));
    let (sender, mut posts) = mpsc::unbounded_channel();
    tokio::spawn(reluctant_registry(listener, sender));

    let config = BmcConfig {
        index: 7,
        power_delay: MOMENT,
        boot_delay: MOMENT,
        registration_retry: MOMENT,
        ..BmcConfig::default()
    };
    let bmc = simulator.serve(config, ANY_PORT, Scheme::Http).await.unwrap();
    let client = Client::of(&bmc);
    client.write(Method::PATCH, SYSTEM, json!({ "Boot": pxe("Once") })).await;
    client.write(Method::POST, RESET, json!({ "ResetType": "On" })).await;

    let uuid = bmc.with(|service| service.machines().remove(0).uuid.unwrap());
    for _ in 0..3 {
        let (line, body) = timeout(PATIENCE, posts.recv()).await.unwrap().unwrap();
        assert_eq!((&*line, &body["systemUUID"]), ("POST /register", &json!(uuid)));
    }
    assert!(timeout(4 * MOMENT, posts.recv()).await.is_err(), "an accepted probe waits 30 s");
}

#[tokio::test]
async fn an_unusable_registry_url_is_named() {
    for url in ["localhost:30000", "http://[", "https://localhost"] {
        let simulator = Simulator::new(Some(url.to_owned()));
        let error = simulator.serve(BmcConfig::default(), ANY_PORT, Scheme::Http).await.unwrap_err();
        assert!(error.to_string().contains(url), "{error}");
    }
}

#[tokio::test]
async fn a_bmc_answers_at_a_second_address_and_keeps_its_state_when_it_moves() {
    let mut bmc = serve(BmcConfig::default(), Scheme::Http).await;
    bmc.with(|service| service.set_power(0, PowerState::On));
    let http = Client::of(&bmc).http;
    let power_at = async |address: SocketAddr| {
        let reply = http.get(format!("http://{address}{SYSTEM}")).basic_auth("foo", Some("bar")).send().await.ok()?;
        Some(reply.json::<Value>().await.ok()?["PowerState"].take())
    };
    let (first, second) = (bmc.address(), bmc.also_listen(ANY_PORT).await.unwrap());
    assert_eq!([power_at(first).await, power_at(second).await], [Some(json!("On")), Some(json!("On"))]);

    bmc.move_to(ANY_PORT).await.unwrap();
    assert_eq!(power_at(bmc.address()).await, Some(json!("On")));
    // Another test's BMC may have been given the port since, but its machine is not this one.
    bmc.with(|service| service.set_omits_power_state(0, true));
    assert_ne!(power_at(first).await, Some(Value::Null));
}
