//! `make bench`: drives operators from outside, and prints a table. `docs/performance.md` has the method.

mod arena;
mod boot_storm;
mod copies;
mod costs;
mod dns;
mod fleet;
mod languages;
mod prober;
mod push;
mod results;
mod settled;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{Parser, ValueEnum};
use davit_dev::{davit_crds, metal_crds};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;

use crate::{arena::Contender, results::Results};

/// The peer has no template of its own.
const IGNITION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../assets/discovery-ignition.yaml");

#[derive(Parser)]
struct Args {
    #[arg(long)]
    davit: PathBuf,
    /// The pod's binary, which is measured as the operator; by default `davit` is
    #[arg(long)]
    operator: Option<PathBuf>,
    /// metal-operator's manager, or any operator that takes its flags
    #[arg(long)]
    peer: Option<PathBuf>,
    /// A folder with the peer's own CRDs, for a release that Davit's do not suit
    #[arg(long, requires = "peer")]
    peer_crds: Option<PathBuf>,
    /// Values for the peer's two concurrency flags; the peer is measured with each
    #[arg(long, value_delimiter = ',', default_value = "5,100")]
    peer_concurrency: Vec<u32>,
    /// The number of servers in the workloads `compare` and `waiting`
    #[arg(long, default_value_t = 1000)]
    servers: usize,
    /// The fleet sizes that the workloads `scale` and `settled` measure
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    sizes: Vec<usize>,
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Seconds after which a step counts as not finished
    #[arg(long, default_value_t = 1800)]
    patience: u64,
    /// The workloads to run; all of them by default
    #[arg(value_enum)]
    only: Vec<Workload>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Workload {
    /// Discovery, idling, claims and a BIOS flow, for each operator
    Compare,
    /// What the API server alone needs for a write
    Floor,
    /// Discovery, memory, and the pauses of a swap and a restart
    Scale,
    /// Memory, claims and a failover, in a fleet that is loaded and not discovered
    Settled,
    /// Claims that wait beside cordoned Servers
    Waiting,
    /// Discovery beside BMCs that hang
    Hanging,
    Dns,
    /// Many machines that fetch one layer at once, against nginx
    BootStorm,
    /// One large firmware image pushed to many BMCs at once
    Push,
    /// The cost of one plugin call, one compile and one start
    Costs,
    /// The size, the compile and a call of the sample controller in each language
    Languages,
}

#[tokio::main]
async fn main() {
    let (args, files) = (Args::parse(), getrlimit(Resource::Nofile));
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let contender = |name: String, program: &PathBuf, flags| Contender {
        name,
        program: program.clone(),
        flags,
        crds: [davit_crds(), metal_crds()].concat(),
        patience: Duration::from_secs(args.patience),
    };
    let own = ["run", "--bmc-networks=127.0.0.0/8", "--firmware-polling-interval=1s"];
    let davit = contender("Davit".into(), &args.davit, own.map(String::from).into());
    let operator = Contender { program: args.operator.clone().unwrap_or(args.davit.clone()), ..davit.clone() };
    let mut contenders = vec![operator.clone()];
    for (peer, workers) in
        args.peer.iter().flat_map(|peer| args.peer_concurrency.iter().map(move |workers| (peer, workers)))
    {
        let flags = ["server", "server-claim"].map(|kind| format!("--{kind}-max-concurrent-reconciles={workers}"));
        let mut peer = contender(format!("peer, {workers} workers"), peer, flags.into());
        peer.flags.push(format!("--discovery-ignition-path={IGNITION}"));
        args.peer_crds.iter().for_each(|folder| peer.crds = documents_in(folder));
        contenders.push(peer);
    }
    // Fill the compile cache first, since the container image ships with precompiled plugins.
    davit_tests::run(tokio::process::Command::new(&args.davit).args(["plugin", "inspect"])).await.unwrap();

    let (mut results, wants) = (Results::default(), |workload| args.only.is_empty() || args.only.contains(&workload));
    for _ in 0..args.runs {
        for contender in contenders.iter().filter(|_| wants(Workload::Compare)) {
            fleet::compare(contender, args.servers, &mut results).await;
        }
        for size in args.sizes.iter().filter(|_| wants(Workload::Scale)) {
            fleet::scale(&operator, *size, &mut results).await;
        }
        for size in args.sizes.iter().filter(|_| wants(Workload::Settled)) {
            settled::measure(&operator, *size, &mut results).await;
        }
        for with_hanging in [false, true].into_iter().filter(|_| wants(Workload::Hanging)) {
            fleet::beside_hanging(&operator, with_hanging, &mut results).await;
        }
        if wants(Workload::Waiting) {
            fleet::waiting(&operator, args.servers, &mut results).await;
        }
        if wants(Workload::BootStorm) {
            boot_storm::compare(&davit, &mut results).await;
        }
        if wants(Workload::Push) {
            push::measure(&davit, &mut results).await;
        }
        if wants(Workload::Floor) {
            costs::floor(&mut results).await;
        }
        if wants(Workload::Languages) {
            languages::measure(&davit, &mut results).await;
        }
        if wants(Workload::Costs) {
            costs::of_plugins(&davit, &mut results).await;
        }
    }
    if wants(Workload::Dns) {
        dns::compare(&operator, args.runs, &mut results).await;
    }
    print!("{results}");
}

fn documents_in(folder: &Path) -> Vec<Value> {
    let texts = fs::read_dir(folder).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    texts.map(|text| serde_saphyr::from_str(&text).unwrap()).collect()
}
