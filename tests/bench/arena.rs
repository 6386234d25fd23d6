//! Runs a fresh API server, simulated BMCs and one operator, and measures all three.

use std::{
    collections::HashSet,
    net::{Ipv4Addr, SocketAddrV4},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use davit_cluster::{Cluster, Event};
use davit_contract::{Kind, Watch};
use davit_dev::{BootController, ControlPlane, Scratch, fleet, free_port};
use davit_sim::{BmcConfig, RunningBmc, Scheme, Simulator, Vendor};
use davit_tests::{Api, Operator, eventually_within, firmware::made_by, objects::*, usage};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub const LATENCY: Duration = Duration::from_millis(100);
const FLAGS: &str = "--probe-os-image=os --probe-image=probe --metrics-bind-address=0 --zap-log-level=error \
    --power-polling-interval=1s --resource-polling-interval=1s --registry-resync-interval=1s";

#[derive(Clone)]
pub struct Contender {
    pub name: String,
    pub program: PathBuf,
    pub flags: Vec<String>,
    pub crds: Vec<Value>,
    pub patience: Duration,
}

pub struct Arena {
    pub operator: Option<Operator>,
    pub api: Api,
    pub bmcs: Vec<RunningBmc>,
    /// Davit's plugin directory.
    pub folder: Scratch,
    pub plane: ControlPlane,
    pub contender: Contender,
    pub cluster: Cluster,
    resync: Duration,
    registry_port: u16,
    pub boot_controller: Option<BootController>,
}

#[derive(Clone, Copy)]
pub struct Reading {
    pub time: Instant,
    pub cpu: f64,
    writes: f64,
    pub bmc_requests: f64,
}

pub async fn get_text(address: &str, path: &str) -> Result<String, String> {
    let client = kube::Client::try_from(kube::Config::new(format!("http://{address}").parse().unwrap())).unwrap();
    client.request_text(http::Request::get(path).body(Vec::new()).unwrap()).await.map_err(|it| it.to_string())
}

/// The address of the BMC with this number.
pub fn bmc_address(index: u32) -> SocketAddrV4 {
    SocketAddrV4::new(Ipv4Addr::from_bits(Ipv4Addr::new(127, 1, 0, 1).to_bits() + index), 8000)
}

impl Arena {
    pub async fn new(contender: &Contender, resync: Duration) -> Self {
        let mut plane = ControlPlane::start().await.unwrap();
        plane.install_crds(&contender.crds).await.unwrap();
        let api = Api(plane.client().await.unwrap());
        // The peer operator does not read `stringData`, so the login goes into `data`.
        api.apply(login().with(json!({"stringData": null, "data": {"username": "Zm9v", "password": "YmFy"}}))).await;
        Self {
            operator: None,
            bmcs: Vec::new(),
            folder: Scratch::new().unwrap(),
            contender: contender.clone(),
            cluster: Cluster::new(api.0.clone()),
            registry_port: free_port().unwrap(),
            boot_controller: Some(BootController::start(api.0.clone())),
            resync,
            api,
            plane,
        }
    }

    /// Starts the operator, after stopping any that is running. Returns the seconds until it was ready.
    pub async fn start(&mut self, extra: &[String]) -> f64 {
        if let Some(mut previous) = self.operator.take() {
            previous.process.terminate().await.unwrap();
        }
        let started = Instant::now();
        self.operator = Some(self.launch(extra).await);
        started.elapsed().as_secs_f64()
    }

    /// Starts an operator, and waits until it is ready.
    pub async fn launch(&self, extra: &[String]) -> Operator {
        let health = format!("127.0.0.1:{}", free_port().unwrap());
        let own = [
            format!("--kubeconfig={}", self.plane.kubeconfig().display()),
            format!("--registry-url=http://127.0.0.1:{}", self.registry_port),
            format!("--registry-port={}", self.registry_port),
            format!("--health-probe-bind-address={health}"),
            format!("--server-resync-interval={}s", self.resync.as_secs()),
        ];
        let program = ["ENABLE_WEBHOOKS=false".into(), self.contender.program.display().to_string()];
        let common: Vec<_> = FLAGS.split_whitespace().map(String::from).collect();
        let operator =
            Operator::start(Path::new("env"), &[&program[..], &self.contender.flags, &common, &own, extra].concat());
        eventually_within(self.contender.patience, async || get_text(&health, "/readyz").await).await;
        operator
    }

    pub fn process(&self) -> u32 {
        self.operator.as_ref().expect("it has been started").process.id()
    }

    /// Starts simulated BMCs, each at an address of its own as in a real network. Returns their BMC objects.
    pub async fn simulate(&mut self, count: usize) -> Vec<Value> {
        let (simulator, model) =
            (Simulator::new(Some(format!("http://127.0.0.1:{}", self.registry_port))), made_by(Vendor::Dell));
        for index in 0..count as u32 {
            let config = BmcConfig { index, latency: LATENCY, request_log: 1, ..model.clone() };
            self.bmcs.push(simulator.serve(config, bmc_address(index).into(), Scheme::Http).await.unwrap());
        }
        let labelled = json!({"metadata": {"labels": {"pool": "bench"}}});
        self.bmcs
            .iter()
            .enumerate()
            .map(|(index, bmc)| fleet::bmc(&format!("m{index}"), bmc).with(labelled.clone()))
            .collect()
    }

    /// Counts the requests that the API server has answered, in the metric series that `wanted` accepts.
    pub async fn api_requests(&self, wanted: impl Fn(&str) -> bool) -> f64 {
        let page = self.api.0.request_text(http::Request::get("/metrics").body(Vec::new()).unwrap()).await.unwrap();
        let series = page.lines().filter(|line| line.starts_with("apiserver_request_total{") && wanted(line));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub async fn read(&self) -> Reading {
        let is_write = |line: &str| {
            ["POST", "PUT", "PATCH", "APPLY", "DELETE"].iter().any(|verb| line.contains(&format!("verb=\"{verb}\"")))
        };
        let (time, cpu) = (Instant::now(), usage::cpu_seconds(self.process()));
        let bmc_requests = self.bmcs.iter().map(|bmc| bmc.traffic().requests as f64).sum();
        // Writes to Leases are not counted, because the API server renews a Lease of its own.
        Reading {
            time,
            cpu,
            bmc_requests,
            writes: self.api_requests(|line| is_write(line) && !line.contains("\"leases\"")).await,
        }
    }

    pub async fn since(&self, before: Reading) -> Vec<(&'static str, f64)> {
        let after = self.read().await;
        vec![
            ("seconds", (after.time - before.time).as_secs_f64()),
            ("CPU seconds", after.cpu - before.cpu),
            ("peak MiB", usage::memory_mib(self.process(), "VmHWM") + usage::children_mib(self.process())),
            ("API writes", after.writes - before.writes),
            ("BMC requests", after.bmc_requests - before.bmc_requests),
        ]
    }

    /// Applies the objects, and waits until `count` objects of `kind` have the `wanted` fields or time runs out.
    /// Returns the time and resources used, and last the number of objects that finished.
    pub async fn measure(
        &self,
        objects: Vec<Value>,
        kind: Kind,
        wanted: Value,
        count: usize,
    ) -> Vec<(&'static str, f64)> {
        let (cache, done) = (self.cluster.watch(&Watch::new(kind)), Arc::<Mutex<HashSet<_>>>::default());
        cache.try_sync().await.unwrap();
        let tally = done.clone();
        let _subscription = cache.replay_and_subscribe(move |Event { new, .. }| match new {
            Some(object) if has(&object.json, &wanted) => drop(tally.lock().insert(object.key.clone())),
            other => other.iter().for_each(|object| _ = tally.lock().remove(&object.key)),
        });
        let (before, mut children) = (self.read().await, 0.0_f64);
        self.api.apply_all(objects).await;
        while done.lock().len() < count && before.time.elapsed() < self.contender.patience {
            children = children.max(usage::children_mib(self.process()));
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let finished = done.lock().len() as f64;
        let mut figures = self.since(before).await;
        figures[2].1 = figures[2].1.max(usage::memory_mib(self.process(), "VmHWM") + children);
        figures.push(("finished", finished));
        figures
    }
}
