//! Tests of `davit probe`, the discovery agent.

use std::{
    future::pending,
    time::{Duration, Instant},
};

use axum::{Json, Router, http::StatusCode, routing::post};
use davit_probe::{self as probe, Agent, Interface, Timing};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};

use crate::support::{assert_fails, parse, soon};

const TICK: Duration = Duration::from_millis(10);
const QUICK: Timing = Timing { first_retry: TICK, repost: TICK, request_timeout: Duration::from_secs(30) };

/// A fake registry that hands each post to the test, which decides on the answer.
struct Registry {
    url: String,
    posts: mpsc::UnboundedReceiver<(Value, oneshot::Sender<StatusCode>)>,
}

impl Registry {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let (sender, posts) = mpsc::unbounded_channel();
        let register = move |Json(body): Json<Value>| async move {
            let (reply, status) = oneshot::channel();
            sender.send((body, reply)).ok();
            status.await.unwrap_or(StatusCode::GONE)
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/register", post(register))).into_future());
        Self { url, posts }
    }

    async fn answer(&mut self, status: u16) -> Value {
        let (body, reply) = soon(self.posts.recv()).await.unwrap();
        reply.send(StatusCode::from_u16(status).unwrap()).ok();
        body
    }
}

#[tokio::test]
async fn it_retries_at_first_and_then_reposts_whatever_the_answer() {
    let mut registry = Registry::start().await;
    let eth0 =
        Interface { name: "eth0".into(), ip_address: [192, 0, 2, 7].into(), mac_address: "02:00:00:00:00:07".into() };
    let agent = Agent::new(&registry.url, "Uuid-1", &[eth0], QUICK).unwrap();
    let reported = json!({"name": "eth0", "ipAddress": "192.0.2.7", "macAddress": "02:00:00:00:00:07"});
    let expected = json!({"systemUUID": "Uuid-1", "data": {"networkInterfaces": [reported]}});
    let script = async {
        for status in [503, 429, 201].into_iter().chain([500; 12]).chain([200]) {
            assert_eq!(registry.answer(status).await, expected);
        }
    };
    agent.run_until(script).await.unwrap();
}

#[tokio::test]
async fn the_command_backs_off_and_gives_up() {
    let mut registry = Registry::start().await;
    let command = probe::run(parse(&format!("--registry-url {} --server-uuid u --duration 10ms", registry.url)));
    let started = Instant::now();
    let (result, ()) = tokio::join!(soon(command), async {
        for _ in 0..8 {
            assert_eq!(registry.answer(202).await["systemUUID"], "u");
        }
    });
    assert_fails(result, "cannot register in 8 attempts: the registry answered 202 Accepted");
    assert!(started.elapsed() >= TICK * (1 + 2 + 4 + 4 * 8));
}

#[tokio::test]
async fn a_silent_registry_counts_as_a_failure() {
    let registry = Registry::start().await;
    let agent = Agent::new(&registry.url, "u", &[], Timing { request_timeout: TICK, ..QUICK }).unwrap();
    assert_fails(soon(agent.run_until(pending())).await, "timed out");
}

#[tokio::test]
async fn it_stops_in_the_middle_of_a_request() {
    let mut registry = Registry::start().await;
    let agent = Agent::new(&registry.url, "u", &[], QUICK).unwrap();
    let mut unanswered = None;
    soon(agent.run_until(async { unanswered = registry.posts.recv().await })).await.unwrap();
    assert_eq!(unanswered.unwrap().0, json!({"systemUUID": "u", "data": {}}));
}

#[tokio::test]
async fn a_missing_or_bad_flag_is_named() {
    for (line, cause) in [
        ("--server-uuid u", "--registry-url is required"),
        ("--registry-url http://127.0.0.1 --server-uuid=", "--server-uuid is required"),
        ("--registry-url localhost:10000 --server-uuid u", "is not an http or https URL"),
    ] {
        assert_fails(probe::run(parse(line)).await, cause);
    }
}
