//! A seeded run of faults over a busy fleet on two replicas, with an observer that trusts neither.

mod faults;
mod history;
mod link;
mod observer;
mod replicas;
mod tenants;

use std::{
    collections::BTreeMap,
    net::Ipv4Addr,
    path::PathBuf,
    time::{Duration, Instant},
};

use davit_dev::{BootController, ControlPlane, davit_crds, fleet, metal_crds};
use davit_sim::{BmcConfig, Quirk, RunningBmc, Scheme, Simulator};
use fastrand::Rng;
use serde_json::json;

pub use self::faults::Fault;
use self::{history::History, observer::Reset, replicas::Replicas, tenants::Tenants};
use crate::{Api, copy_plugin, fixtures, objects::*, policies};

const TICK: Duration = Duration::from_millis(100);
const RACK_SIZE: usize = 10;
/// Enough for a write that a BMC has swallowed to time out, and for its flow to be retried.
const CONVERGENCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Plan {
    pub davit: PathBuf,
    pub seed: u64,
    pub servers: usize,
    /// Each happens once, in an order that the seed chooses.
    pub faults: Vec<Fault>,
    /// Adds a plugin that switches a tenant's machine off.
    pub has_broken_plugin: bool,
}

pub struct Report {
    pub violations: Vec<String>,
    /// From each fault that ended a leader's term until the next one's began.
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
    api: Api,
    plane: ControlPlane,
    /// By machine: how often a reply to a login may have been lost.
    disturbances: BTreeMap<usize, usize>,
}

fn server_name(machine: usize) -> String {
    format!("m{machine}-system-0")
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
    violations.extend(soak.judge());
    let (resets, ledger) = (soak.resets().len(), soak.history.ledger());
    let images: usize = soak.machines.iter().map(|it| it.bmc.with(|service| service.updates().len())).sum();
    let summary =
        format!("{} writes, {resets} power changes, {images} images; calm after {converged:.0?}", ledger.events);
    Report { violations, failovers, summary }
}

impl Soak {
    async fn start(plan: &Plan) -> Self {
        // The API server's own cache would let a watch resume from before a compaction.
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
            let started = Instant::now();
            let bmc = simulator.serve(config, (Ipv4Addr::LOCALHOST, 0).into(), Scheme::Http).await.unwrap();
            let rack = json!({"metadata": {"labels": {"rack": format!("r{}", index / RACK_SIZE)}}});
            api.apply(fleet::bmc(&format!("m{index}"), &bmc).with(rack)).await;
            machines.push(Machine { bmc, started });
        }
        let mut rng = Rng::with_seed(plan.seed);
        let tenants = Tenants::new(rng.fork(), plan.servers);
        Self { rng, replicas, machines, tenants, history, api, plane, disturbances: BTreeMap::new() }
    }

    /// Users go on as usual, and replicas that have ended are started again.
    async fn work_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !is_done(self) {
            assert!(started.elapsed() < CONVERGENCE, "the run is stuck");
            self.replicas.restart_ended();
            let deed = self.tenants.next_deed(&self.history.ledger());
            tokio::join!(tokio::time::sleep(TICK), tenants::perform(&self.api, deed));
        }
    }

    async fn work_for(&mut self, span: Duration) {
        let end = Instant::now() + span;
        self.work_until(|_| Instant::now() >= end).await;
    }

    /// Returns what is still amiss at the end.
    async fn converge(&mut self) -> Option<String> {
        let started = Instant::now();
        loop {
            self.replicas.restart_ended();
            let deeds = tenants::wind_down(&self.history.ledger());
            futures::future::join_all(deeds.into_iter().map(|deed| tenants::perform(&self.api, Some(deed)))).await;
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
        let victim = &self.machines[index.unwrap()].bmc;
        copy_plugin(self.replicas.plugin_dir(), "rogue", &fixtures::mighty_rogue());
        self.api.apply(fixtures::order("mistake", "power-off", &victim.url())).await;
        let was_hit = || crate::commands_to(victim).contains(&json!({"ResetType": "ForceOff"}));
        crate::eventually(async || was_hit().then_some(()).ok_or("the broken plugin has not acted".into())).await;
    }

    fn resets(&self) -> Vec<Reset> {
        let of_machine = |(index, Machine { bmc, started }): (usize, &Machine)| {
            let requests = bmc.with(|service| service.requests()).into_iter();
            let resets = requests.filter(|request| request.path.ends_with("ComputerSystem.Reset"));
            let r#type =
                |body: Option<serde_json::Value>| body.unwrap_or_default()["ResetType"].as_str().unwrap_or("?").into();
            Vec::from_iter(resets.map(|it| Reset {
                server: server_name(index),
                at: *started + it.at,
                r#type: r#type(it.body),
            }))
        };
        self.machines.iter().enumerate().flat_map(of_machine).collect()
    }

    fn judge(&self) -> Vec<String> {
        let ledger = self.history.ledger();
        let mut violations = [ledger.violations.clone(), ledger.unasked(&self.resets())].concat();
        for (index, Machine { bmc, .. }) in self.machines.iter().enumerate() {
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
