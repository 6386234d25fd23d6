//! Events that a BMC on real sockets posts to their destinations.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use davit_sim::{BmcConfig, PowerState, RunningBmc, Scheme, Simulator};
use http_body_util::{BodyExt, Empty};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::support::*;

/// This is shorter than the simulator's timeout for a post, so an event that waits behind a hung one is too late.
const PATIENCE: Duration = Duration::from_secs(8);

/// Receives events. It answers every post with a redirect to `/redirected`, and never answers at `/hung`.
struct Receiver {
    port: u16,
    posts: mpsc::UnboundedReceiver<(String, Value)>,
}

impl Receiver {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, posts) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            loop {
                let (stream, sender) = (listener.accept().await.unwrap().0, sender.clone());
                let service = service_fn(move |request| Self::answer(request, sender.clone()));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Self { port, posts }
    }

    async fn answer(
        request: http::Request<Incoming>,
        posts: mpsc::UnboundedSender<(String, Value)>,
    ) -> Result<http::Response<Empty<Bytes>>, Infallible> {
        let path = request.uri().path().to_owned();
        if path == "/hung" {
            return std::future::pending().await;
        }
        let body = request.into_body().collect().await.unwrap().to_bytes();
        posts.send((path, serde_json::from_slice(&body).unwrap())).unwrap();
        Ok(http::Response::builder().status(307).header("location", "/redirected").body(Empty::new()).unwrap())
    }

    /// The path and the message id of the next event.
    async fn next(&mut self) -> String {
        let (path, body) = timeout(PATIENCE, self.posts.recv()).await.expect("no event arrived").unwrap();
        format!("{path} {}", body["Events"][0]["MessageId"].as_str().unwrap())
    }
}

async fn subscribed(config: BmcConfig, destinations: &[String]) -> RunningBmc {
    let bmc = Simulator::new(None).serve(config, "127.0.0.1:0".parse().unwrap(), Scheme::Http).await.unwrap();
    for destination in destinations {
        let request = http::Request::post(SUBSCRIPTIONS).header("authorization", basic("foo", "bar"));
        let request = request.body(json!({ "Destination": destination }).to_string().into()).unwrap();
        assert_eq!(bmc.with(|service| service.handle(request, Duration::ZERO)).status(), 201);
    }
    bmc
}

#[tokio::test]
async fn a_power_change_that_ends_on_a_timer_is_posted_without_a_request() {
    let mut receiver = Receiver::start().await;
    let config = BmcConfig { power_delay: Duration::from_millis(50), ..BmcConfig::default() };
    let bmc = subscribed(config, &[format!("http://127.0.0.1:{}/power", receiver.port)]).await;
    bmc.with(|service| service.set_power(0, PowerState::PoweringOn));
    assert_eq!(receiver.next().await, "/power ResourceEvent.1.3.ResourcePoweringOn");
    assert_eq!(receiver.next().await, "/power ResourceEvent.1.3.ResourcePoweredOn");
}

#[tokio::test]
async fn events_arrive_in_order_and_only_on_loopback_though_another_destination_hangs() {
    let mut receiver = Receiver::start().await;
    // 0.0.0.0 is no loopback address, yet a post to it would reach this test's own receiver.
    let destinations = [("0.0.0.0", "refused"), ("127.0.0.1", "hung"), ("localhost", "alerts")]
        .map(|(host, path)| format!("http://{host}:{}/{path}", receiver.port));
    let bmc = subscribed(BmcConfig::default(), &destinations).await;
    for round in 0..3 {
        let ids = ["A", "B", "C"].map(|name| format!("Test.1.0.{name}{round}"));
        for id in &ids {
            bmc.with(|service| service.raise_alert(id, "OK", SYSTEM));
        }
        for id in &ids {
            assert_eq!(receiver.next().await, format!("/alerts {id}"));
        }
    }
}
