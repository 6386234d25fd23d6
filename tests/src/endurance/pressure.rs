//! BMCs, plugins and clients all take as much memory as they can, while claims come and go.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use davit_dev::free_port;
use davit_sim::{BmcConfig, Scheme};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::JoinSet,
};

use super::clients::{Listener, Protocol, pester, trusting};
use crate::{
    Stage, copy_plugin, eventually, fixtures,
    objects::*,
    tampered::{TamperedBmc, small_objects},
    usage::memory_mib,
};

/// The memory limit of the chart's pod.
pub const LIMIT_MIB: f64 = 1536.0;
/// Each of these plugins has this many calls that allocate nearly all that one call may.
const HOGS: [&str; 3] = ["hog-1", "hog-2", "hog-3"];
const CALLS_PER_HOG: usize = 12;

pub struct Plan {
    pub davit: String,
    /// How many BMCs send the largest replies that they may.
    pub bmcs: u32,
    /// How many clients pester each listener.
    pub clients: u64,
    /// Claims are made one after another until there have been this many, and this much time has passed.
    pub claims: usize,
    pub duration: Duration,
}

#[derive(Debug)]
pub struct Report {
    pub peak_mib: f64,
    /// How long each claim took from its creation until its machine ran.
    pub claims: Vec<Duration>,
    /// How often each pool of the budget has refused memory.
    pub refusals: BTreeMap<String, u64>,
}

pub async fn run(plan: &Plan) -> Report {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let stage = Stage::own(&plan.davit).await;
    let address = || format!("127.0.0.1:{}", free_port().unwrap());
    let [health, metrics, webhook, dns] = std::array::from_fn(|_| address());
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    stage.file("tls.key", issued.signing_key.serialize_pem());
    stage.file("tls.crt", issued.cert.pem());
    let http = |address: &String, path, most| Listener {
        address: address.clone(),
        protocol: Protocol::Http(path, most, None),
    };
    let tls = Some(trusting(issued.cert.der().clone()));
    let mut listeners = vec![
        http(&health, "/readyz", 1024),
        http(&metrics, "/metrics", 1024),
        http(&stage.registry, "/register", 64 << 10),
        Listener {
            address: webhook.clone(),
            protocol: Protocol::Http("/validate-metal-ironcore-dev-v1alpha1-server", 7 << 20, tls),
        },
        Listener { address: dns.clone(), protocol: Protocol::Dns },
    ];
    for (name, address) in HOGS.map(|name| (name, address())) {
        let listening = json!({"listeners": [{"name": "all", "address": address, "maxBodyBytes": 1 << 20}]});
        copy_plugin(&stage.plugin_dir(), name, &fixtures::replace(&fixtures::amended_rogue(listening), "rogue", name));
        listeners.push(http(&address, "/", 1 << 20));
    }
    let operator = stage.operator(&[
        "--plugins=bmc,server,server-claim,boot-configuration,cluster-dns",
        "--compile-memory=1024",
        "--metrics-secure=false",
        "--power-budget=1000000",
        &format!("--health-probe-bind-address={health}"),
        &format!("--metrics-bind-address={metrics}"),
        &format!("--dns-bind-address={dns}"),
        &format!("--webhook-port={}", webhook.rsplit(':').next().unwrap()),
        &format!("--webhook-cert-path={}", stage.folder.path().display()),
    ]);
    for name in HOGS {
        operator.runs(name, 1).await;
    }
    let (_boot, _healthy) = (stage.boot_controller(), super::fleet(&stage, 3).await);

    let order = |hog: &str, name: String, mib: usize, origin: &str| {
        let labels = json!({"metadata": {"labels": {"rogue": null, hog: "true"}}, "data": {"round": mib.to_string()}});
        fixtures::order(&format!("{hog}-{name}"), "hoard", origin).with(labels)
    };
    let config = BmcConfig { index: 1000, latency: Duration::from_secs(3), ..BmcConfig::default() };
    let slow = stage.simulate(config, Scheme::Http).await;
    for hog in HOGS {
        stage.apply_all((0..CALLS_PER_HOG).map(|number| order(hog, number.to_string(), 60, &slow.url()))).await;
    }
    // One kind of reply is nearly as long as a reply may be, and the other has nearly as many values.
    let oems = [Arc::from(format!("\"{}\"", "x".repeat((16 << 20) - (64 << 10)))), small_objects(120_000)];
    let mut bloated = Vec::new();
    for number in 0..plan.bmcs as usize {
        let server = TamperedBmc::with_oem(2000 + number as u32, oems[number % 2].clone()).await;
        stage.apply(bmc(&format!("bloated-{number}"), server.port)).await;
        stage
            .apply(order(HOGS[number % 3], format!("bmc-{number}"), 0, &format!("http://127.0.0.1:{}", server.port)))
            .await;
        bloated.push(server);
    }
    let mut clients = JoinSet::new();
    for listener in &listeners {
        (0..plan.clients).for_each(|number| drop(clients.spawn(pester(listener.clone(), number))));
    }
    operator.logs(1, json!({"message": "plugin stopped", "plugin": HOGS[2]})).await;

    let (started, mut claims) = (Instant::now(), Vec::new());
    while claims.len() < plan.claims || started.elapsed() < plan.duration {
        let (asked, server) = (Instant::now(), SERVER.named(&format!("healthy-{}-system-0", claims.len() % 3)));
        let claim = stage.apply(claim(&format!("claim-{}", claims.len()), naming(&server))).await;
        stage.reach(&server, state("Reserved", "On")).await;
        claims.push(asked.elapsed());
        stage.delete(&claim).await;
        stage.reach(&server, state("Available", "Off")).await;
    }
    eventually(async || get(&health, "/healthz").await).await;
    let page = eventually(async || get(&metrics, "/metrics").await).await;
    let refusal = |line: &str| {
        let (pool, count) = line.strip_prefix("davit_memory_refusals_total{pool=\"")?.split_once("\"} ")?;
        Some((pool.to_owned(), count.parse().ok()?))
    };
    Report {
        peak_mib: memory_mib(operator.process.id(), "VmHWM"),
        claims,
        refusals: page.lines().filter_map(refusal).collect(),
    }
}

async fn get(address: &str, path: &str) -> Result<String, String> {
    let exchange = async {
        let (mut stream, mut response) = (TcpStream::connect(address).await?, String::new());
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
        stream.read_to_string(&mut response).await.map(|_| response)
    };
    let response = exchange.await.map_err(|error| error.to_string())?;
    if response.starts_with("HTTP/1.0 200") { Ok(response) } else { Err(response) }
}
