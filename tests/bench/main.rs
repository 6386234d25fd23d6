//! `make bench`: drives operators from outside, and prints a table. `docs/performance.md` has the method.

mod arena;
mod boot_storm;
mod costs;
mod dns;
mod fleet;
mod languages;
mod push;
mod results;

use std::{path::PathBuf, time::Duration};

use clap::{Parser, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{arena::Contender, results::Results};

#[derive(Parser)]
struct Args {
    #[arg(long)]
    davit: PathBuf,
    /// metal-operator's manager, or any operator that takes its flags
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Values for the peer's two concurrency flags; the peer is measured with each
    #[arg(long, value_delimiter = ',', default_value = "5,100")]
    peer_concurrency: Vec<u32>,
    /// The number of servers in the `compare` workload
    #[arg(long, default_value_t = 1000)]
    servers: usize,
    /// The fleet sizes that the `scale` workload measures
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
        patience: Duration::from_secs(args.patience),
    };
    let own = ["run", "--bmc-networks=127.0.0.0/8", "--firmware-polling-interval=1s"];
    let davit = contender("Davit".into(), &args.davit, own.map(String::from).into());
    let mut contenders = vec![davit.clone()];
    for (peer, workers) in
        args.peer.iter().flat_map(|peer| args.peer_concurrency.iter().map(move |workers| (peer, workers)))
    {
        let flags = ["server", "server-claim"].map(|kind| format!("--{kind}-max-concurrent-reconciles={workers}"));
        contenders.push(contender(format!("peer, {workers} workers"), peer, flags.into()));
    }
    // Fill the compile cache first, since the container image ships with precompiled plugins.
    davit_tests::run(tokio::process::Command::new(&args.davit).args(["plugin", "inspect"])).await.unwrap();

    let (mut results, wants) = (Results::default(), |workload| args.only.is_empty() || args.only.contains(&workload));
    for _ in 0..args.runs {
        for contender in contenders.iter().filter(|_| wants(Workload::Compare)) {
            fleet::compare(contender, args.servers, &mut results).await;
        }
        for size in args.sizes.iter().filter(|_| wants(Workload::Scale)) {
            fleet::scale(&davit, *size, &mut results).await;
        }
        for with_hanging in [false, true].into_iter().filter(|_| wants(Workload::Hanging)) {
            fleet::beside_hanging(&davit, with_hanging, &mut results).await;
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
        dns::compare(&davit, args.runs, &mut results).await;
    }
    print!("{results}");
}
