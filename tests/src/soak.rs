//! The soak test: seeded faults and accidents strike a busy fleet on two replicas, under an independent observer.

mod accidents;
mod faults;
mod history;
mod observer;
mod replicas;
mod tenants;
mod verdict;

use std::{
    collections::BTreeMap,
    net::Ipv4Addr,
    path::PathBuf,
    time::{Duration, Instant},
};

use davit_dev::{BootController, ControlPlane, davit_crds, fleet, metal_crds};
use davit_sim::{BmcConfig, BootSource, LoggedRequest, Quirk, RunningBmc, Scheme, Simulator};
use fastrand::Rng;
use serde_json::{Value, json};

pub use self::{accidents::Accident, faults::Fault};
use self::{
    history::History,
    replicas::Replicas,
    tenants::Tenants,
    verdict::{Record, Request, Sample},
};
use crate::{Api, copy_plugin, eventually, fixtures, objects::*, policies};

const TICK: Duration = Duration::from_millis(100);
const RACK_SIZE: usize = 10;
/// How long the fleet may take to settle: enough for a write that a BMC ignored to time out and be retried.
const CONVERGENCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Plan {
    pub davit: PathBuf,
    pub seed: u64,
    pub servers: usize,
    /// The faults to inject. Each happens once, in an order that the seed chooses.
    pub faults: Vec<Fault>,
    /// Adds a plugin that switches a tenant's machine off.
    pub has_broken_plugin: bool,
}

pub struct Report {
    pub violations: Vec<String>,
    /// Each fault that ended a leader's term, with the time until the next leader's term began.
    pub failovers: Vec<(Fault, Duration)>,
    pub summary: String,
}

struct Machine {
    bmc: RunningBmc,
    started: Instant,
}

struct Soak {
    rng: Rng,
    replicas: Replicas,
    machines: Vec<Machine>,
    tenants: Tenants,
    history: History,
    samples: Vec<Sample>,
    api: Api,
    plane: ControlPlane,
    /// For each machine, how often a reply to a login may have been lost.
    disturbances: BTreeMap<usize, usize>,
}

fn server_name(machine: usize) -> String {
    format!("m{machine}-system-0")
}

/// Parses a machine's number from the name of its BMC, Server or flow.
fn machine_of(name: &Value) -> Option<usize> {
    name.as_str()?.strip_prefix('m')?.split('-').next()?.parse().ok()
}

fn bmc_object(machine: usize, bmc: &RunningBmc) -> Value {
    let rack = json!({"metadata": {"labels": {"rack": format!("r{}", machine / RACK_SIZE)}}});
    fleet::bmc(&format!("m{machine}"), bmc).with(rack)
}

/// Classifies a request that a BMC logged. Returns `None` for a read, a login or a logout.
fn classify(LoggedRequest { method, path, body, .. }: LoggedRequest) -> Option<Request> {
    let body = body.unwrap_or_default();
    Some(match body["ResetType"].as_str() {
        _ if method == "GET" || path.contains("Sessions") => return None,
        _ if path.ends_with("SimpleUpdate") || path.ends_with("Manager.Reset") => Request::Firmware,
        Some(r#type) => Request::Reset(r#type.into()),
        None if body["Boot"].is_object() => Request::BootOverride,
        None => Request::Other(format!("{method} {path}")),
    })
}

pub async fn run(plan: &Plan) -> Report {
    let mut soak = Soak::start(plan).await;
    let _boot_controller = BootController::start(soak.api.0.clone());
    let (mut faults, mut failovers) = (plan.faults.clone(), Vec::new());
    soak.rng.shuffle(&mut faults);
    soak.work_until(|soak| soak.history.ledger().count(|it| it["status"]["phase"] == "Bound") > 0).await;
    for fault in faults {
        failovers.extend(soak.inflict(fault).await.map(|gap| (fault, gap)));
        let pause = Duration::from_millis(soak.rng.u64(500..3000));
        soak.work_for(pause).await;
    }
    let calm = Instant::now();
    let mut violations = Vec::from_iter(soak.converge().await);
    let converged = calm.elapsed();
    if plan.has_broken_plugin {
        soak.run_broken_plugin().await;
    }
    soak.replicas.stop().await;
    soak.catch_up().await;
    violations.extend(soak.judge());
    let ledger = soak.history.ledger();
    let requests: usize = soak.machines.iter().map(|it| crate::commands_to(&it.bmc).len()).sum();
    let images: usize = soak.machines.iter().map(|it| it.bmc.with(|service| service.updates().len())).sum();
    let summary = format!("{} writes, {requests} commands, {images} images; calm after {converged:.0?}", ledger.events);
    Report { violations, failovers, summary }
}

impl Soak {
    async fn start(plan: &Plan) -> Self {
        // The watch cache is off, because it would let a watch resume from before a compaction.
        let mut plane = ControlPlane::start_with(&["--watch-cache=false"]).await.unwrap();
        plane.install_crds(&[davit_crds(), metal_crds()].concat()).await.unwrap();
        let (api, history) = (Api(plane.client().await.unwrap()), History::follow(&plane));
        api.apply_all([login(), policies::example("rack-disruption")]).await;
        let replicas = Replicas::start(&plan.davit, &api).await;
        let (simulator, mut machines) = (Simulator::new(Some(replicas.registry_url())), Vec::new());
        for index in 0..plan.servers {
            let config = BmcConfig {
                index: index as u32,
                quirks: [Quirk::Q02].into(),
                latency: Duration::from_millis(20),
                power_delay: Duration::from_millis(300),
                task_time: Duration::from_secs(3),
                downtime: Duration::from_secs(2),
                ..BmcConfig::default()
            };
            let bmc = simulator.serve(config, (Ipv4Addr::LOCALHOST, 0).into(), Scheme::Http).await.unwrap();
            let started = Instant::now();
            api.apply(bmc_object(index, &bmc)).await;
            machines.push(Machine { bmc, started });
        }
        let mut rng = Rng::with_seed(plan.seed);
        let tenants = Tenants::new(rng.fork(), plan.servers);
        Self {
            rng,
            replicas,
            machines,
            tenants,
            history,
            samples: Vec::new(),
            api,
            plane,
            disturbances: BTreeMap::new(),
        }
    }

    /// Keeps the simulated users working, and restarts replicas that have exited, until `is_done`.
    async fn work_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(started.elapsed() < CONVERGENCE, "the run is stuck");
            self.replicas.restart_ended();
            let deed = self.tenants.next_deed(&self.history.ledger());
            tokio::join!(tokio::time::sleep(TICK), tenants::perform(&self.api, deed));
            self.sample().await;
        }
    }

    /// Pairs the current time with etcd's revision. BMC logs are ordered by time, and object writes by revision.
    async fn sample(&mut self) {
        let asked = Instant::now();
        if let Ok(list) = self.api.of(&BMC_SECRET, None).list(&Default::default()).await {
            self.samples.push(Sample { asked, revision: list.metadata.resource_version.unwrap().parse().unwrap() });
        }
    }

    /// Waits until the observer has heard of every write so far.
    async fn catch_up(&self) {
        let mark = annotation("soak", self.history.ledger().revision.to_string());
        let marked = eventually(async || self.api.try_patch(&target_of(&login()), mark.clone()).await).await;
        let revision: u64 = marked["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap();
        let has_heard = || self.history.ledger().revision >= revision;
        eventually(async || has_heard().then_some(()).ok_or("the observer lags".into())).await;
    }

    async fn work_for(&mut self, span: Duration) {
        let end = Instant::now() + span;
        self.work_until(|_| Instant::now() >= end).await;
    }

    /// Winds the work down and waits for the fleet to settle. Returns what is still wrong if it does not.
    async fn converge(&mut self) -> Option<String> {
        let started = Instant::now();
        loop {
            self.replicas.restart_ended();
            let deeds = tenants::wind_down(&self.history.ledger());
            futures::future::join_all(deeds.into_iter().map(|deed| tenants::perform(&self.api, Some(deed)))).await;
            self.sample().await;
            let unrest = observer::unrest(&self.history.ledger(), &self.machines);
            if unrest.is_none() || started.elapsed() > CONVERGENCE {
                return unrest.map(|unrest| format!("no convergence: {unrest}"));
            }
            tokio::time::sleep(5 * TICK).await;
        }
    }

    async fn run_broken_plugin(&mut self) {
        self.api.apply(claim("victim", json!({}))).await;
        let bound = self.api.reach_reason(&local(&CLAIM, "victim"), "Bound: ").await;
        let index = (0..self.machines.len()).find(|index| bound["spec"]["serverRef"]["name"] == server_name(*index));
        self.catch_up().await;
        let victim = &self.machines[index.unwrap()].bmc;
        copy_plugin(self.replicas.plugin_dir(), "rogue", &fixtures::mighty_rogue());
        self.api.apply(fixtures::order("mistake", "power-off", &victim.url())).await;
        let was_hit = || crate::commands_to(victim).contains(&json!({"ResetType": "ForceOff"}));
        eventually(async || was_hit().then_some(()).ok_or("the broken plugin has not acted".into())).await;
    }

    fn judge(&self) -> Vec<String> {
        let ledger = self.history.ledger();
        let mut violations = ledger.violations.clone();
        for (index, Machine { bmc, started }) in self.machines.iter().enumerate() {
            let (requests, boots) = bmc.with(|service| (service.requests(), service.boot_log(0)));
            let record = Record {
                name: format!("m{index}"),
                entries: ledger.entries_of(index),
                samples: &self.samples,
                requests: requests.into_iter().filter_map(|it| Some((*started + it.at, classify(it)?))).collect(),
                boots: boots.iter().map(|boot| (*started + boot.at, boot.source == BootSource::Network)).collect(),
            };
            violations.extend(record.violations());
            let (images, sessions) = bmc.with(|service| (service.updates().len(), service.open_sessions()));
            // Each machine has one flow at most.
            violations.extend((images > 1).then(|| format!("m{index} was given its image {images} times")));
            let excused = self.replicas.kills + self.disturbances.get(&index).unwrap_or(&0);
            violations.extend(
                (sessions > excused)
                    .then(|| format!("m{index} has {sessions} sessions, of which {excused} are excused")),
            );
        }
        violations
    }
}
