//! Tests of `davit probe`, the discovery agent.

use std::{
    fs,
    os::unix::fs::symlink,
    path::Path,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{get, post},
};
use davit_probe::{self as probe, Agent, Carrier, Interface, Machine, Timing};
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::tempdir;
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    time::sleep,
};

use crate::support::{assert_fails, parse, soon};

const TICK: Duration = Duration::from_millis(10);
const QUICK: Timing =
    Timing { first_retry: TICK, repost: TICK, request_timeout: None, lldp_interval: TICK, lldp_wait: Duration::ZERO };

/// A fake registry that hands each post to the test, which decides on the answer.
struct Registry {
    url: String,
    posts: mpsc::UnboundedReceiver<(Value, oneshot::Sender<StatusCode>)>,
}

impl Registry {
    async fn start() -> Self {
        Self::storing(json!({})).await
    }

    /// Starts a registry that answers `GET /systems/Uuid-1` with this document.
    async fn storing(stored: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let (sender, posts) = mpsc::unbounded_channel();
        let register = move |Json(body): Json<Value>| async move {
            let (reply, status) = oneshot::channel();
            sender.send((body, reply)).ok();
            status.await.unwrap_or(StatusCode::GONE)
        };
        let routes = Router::new().route("/register", post(register)).route("/systems/Uuid-1", get(Json(stored)));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { url, posts }
    }

    async fn answer(&mut self, status: u16) -> Value {
        self.answer_after(status, async {}).await
    }

    /// Waits for a post, and does something while the agent waits for the answer.
    async fn answer_after(&mut self, status: u16, meanwhile: impl Future<Output = ()>) -> Value {
        let (body, reply) = soon(self.posts.recv()).await.unwrap();
        meanwhile.await;
        reply.send(StatusCode::from_u16(status).unwrap()).ok();
        body
    }
}

/// Returns an agent for a machine whose eth0 has an address and whose eth1 is down. Its files and programs are in `root`.
fn agent(registry: &Registry, root: &Path) -> Agent {
    let interface = |number, ip: Option<_>, carrier_status| Interface {
        name: format!("eth{number}"),
        mac_address: format!("02:00:00:00:00:0{number}"),
        ip_addresses: Vec::from_iter(ip),
        ip_address: ip,
        carrier_status,
    };
    let interfaces = vec![interface(0, Some([192, 0, 2, 7].into()), Carrier::Up), interface(1, None, Carrier::Down)];
    let machine =
        Machine { interfaces, root: root.into(), lldpctl: root.join("lldpctl"), ethtool: root.join("ethtool") };
    Agent::new(&registry.url, "Uuid-1", machine, QUICK).unwrap()
}

fn interface_names(body: &Value) -> Vec<&str> {
    body["data"]["networkInterfaces"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn it_retries_at_first_and_then_reposts_whatever_the_answer() {
    let (mut registry, root) = (Registry::start().await, tempdir().unwrap());
    let agent = agent(&registry, root.path());
    let interfaces = json!([
        {
            "name": "eth0", "macAddress": "02:00:00:00:00:00", "carrierStatus": "up",
            "ipAddresses": ["192.0.2.7"], "ipAddress": "192.0.2.7",
        },
        {"name": "eth1", "macAddress": "02:00:00:00:00:01", "carrierStatus": "down", "ipAddresses": []},
    ]);
    let script = async {
        for status in [503, 429, 201].into_iter().chain([500; 12]).chain([200]) {
            let body = registry.answer(status).await;
            let data = json!({"networkInterfaces": interfaces, "timestamp": body["data"]["timestamp"]});
            assert_eq!(body, json!({"systemUUID": "Uuid-1", "data": data}));
        }
    };
    agent.run_until(script).await.unwrap();
}

#[tokio::test]
async fn each_post_has_a_fresh_timestamp() {
    let (mut registry, root) = (Registry::start().await, tempdir().unwrap());
    let agent = agent(&registry, root.path());
    let time = |body: Value| body["data"]["timestamp"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let script = async {
        let first = time(registry.answer_after(201, sleep(Duration::from_millis(1100))).await);
        let second = time(registry.answer(201).await);
        assert!(first < second && second <= Timestamp::now(), "{first} {second}");
    };
    agent.run_until(script).await.unwrap();
}

#[tokio::test]
async fn neighbors_are_read_for_each_renewal_and_outlast_a_failure_of_lldpctl() {
    let (mut registry, root) = (Registry::start().await, tempdir().unwrap());
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/../probe/fixtures/lldpctl"), root.path().join("lldpctl")).unwrap();
    let output = root.path().join("lldp.json");
    let plug_into = |port: &str| {
        let document = json!({"lldp": {"interface": {"eth0": {"port": {"id": {"value": port}}}}}});
        fs::write(&output, document.to_string()).unwrap();
    };
    plug_into("swp1");
    let agent = agent(&registry, root.path());
    let script = async {
        let bodies = [
            registry.answer_after(201, async { plug_into("swp2") }).await,
            registry.answer_after(201, async { fs::remove_file(&output).unwrap() }).await,
            registry.answer(201).await,
        ];
        let expected = ["swp1", "swp2", "swp2"].map(|port| json!([{"name": "eth0", "neighbors": [{"portId": port}]}]));
        assert_eq!(bodies.map(|body| body["data"]["lldp"].clone()), expected);
    };
    agent.run_until(script).await.unwrap();
}

#[tokio::test]
async fn only_an_old_registry_gets_the_short_form() {
    let old = json!({"networkInterfaces": [{"name": "eth1", "ipAddress": "", "macAddress": "m"}]});
    let new = json!({"networkInterfaces": [{"name": "eth1", "ipAddresses": [], "carrierStatus": "down"}]});
    for (stored, first_answer, is_short) in [(old, 201, true), (json!({}), 413, true), (new, 201, false)] {
        let (mut registry, root) = (Registry::storing(stored).await, tempdir().unwrap());
        fs::create_dir_all(root.path().join("sys/block/sda")).unwrap();
        let agent = agent(&registry, root.path());
        let script = async {
            for (status, is_short) in [(first_answer, false), (201, is_short), (201, is_short)] {
                let body = registry.answer(status).await;
                assert_eq!(interface_names(&body), if is_short { &["eth0"][..] } else { &["eth0", "eth1"] });
                assert_eq!(body["data"]["storage"][0]["name"] == "sda", !is_short);
            }
        };
        agent.run_until(script).await.unwrap();
    }
}

#[tokio::test]
async fn the_command_backs_off_and_gives_up() {
    let mut registry = Registry::start().await;
    let flags = "--server-uuid u --duration 10ms --lldp-sync-duration 0 --registry-client-timeout 0";
    let command = probe::run(parse(&format!("--registry-url {} {flags}", registry.url)));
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
    let flags = "--server-uuid u --duration 1ms --lldp-sync-duration 0 --registry-client-timeout 10ms";
    assert_fails(soon(probe::run(parse(&format!("--registry-url {} {flags}", registry.url)))).await, "timed out");
}

#[tokio::test]
async fn it_stops_in_the_middle_of_a_request() {
    let (mut registry, root) = (Registry::start().await, tempdir().unwrap());
    let agent = agent(&registry, root.path());
    let mut unanswered = None;
    soon(agent.run_until(async { unanswered = registry.posts.recv().await })).await.unwrap();
    assert_eq!(unanswered.unwrap().0["systemUUID"], "Uuid-1");
}

#[tokio::test]
async fn a_missing_or_bad_flag_is_named() {
    for (line, cause) in [
        ("--server-uuid u", "--registry-url is required"),
        ("--registry-url http://127.0.0.1 --server-uuid=", "--server-uuid is required"),
        ("--registry-url localhost:10000 --server-uuid u", "is not an http or https URL"),
        (
            "--registry-url http://127.0.0.1 --server-uuid u --lldp-sync-interval 0",
            "--lldp-sync-interval must be above",
        ),
    ] {
        assert_fails(probe::run(parse(line)).await, cause);
    }
}

#[tokio::test]
async fn metalprobes_other_flags_are_accepted() {
    for switch in ["--zap-devel", "--zap-devel=false"] {
        let line = format!(
            "{switch} --kubeconfig=none --zap-encoder=json --zap-log-level=2 --zap-stacktrace-level=error \
             --zap-time-encoding=epoch"
        );
        assert_fails(probe::run(parse(&line)).await, "--registry-url is required");
    }
}
