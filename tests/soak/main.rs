//! `make soak`: runs the soak test for a range of seeds.

use std::{collections::BTreeMap, ops::RangeInclusive, path::PathBuf, process::ExitCode};

use clap::Parser;
use davit_tests::soak::{self, Fault, Plan};
use futures::{StreamExt, stream};

/// Runs every fault and accident over a busy fleet, once for each seed
#[derive(Parser)]
struct Args {
    davit: PathBuf,
    /// One seed, or a range such as 1-20
    #[arg(long, value_parser = seeds)]
    seeds: RangeInclusive<u64>,
    #[arg(long, default_value_t = 200)]
    servers: usize,
    /// How many seeds run at once; a run mostly waits
    #[arg(long, default_value_t = 2)]
    jobs: usize,
    /// Add a plugin that switches a tenant's machine off, to see the run fail
    #[arg(long)]
    broken_plugin: bool,
}

fn seeds(text: &str) -> Result<RangeInclusive<u64>, std::num::ParseIntError> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Ok(first.parse()?..=last.parse()?)
}

#[tokio::main]
async fn main() -> ExitCode {
    let Args { davit, seeds, servers, jobs, broken_plugin } = Args::parse();
    let start = |seed| {
        let plan = Plan { davit: davit.clone(), seed, servers, faults: Fault::all(), has_broken_plugin: broken_plugin };
        let runtime = tokio::runtime::Handle::current();
        async move { (seed, tokio::task::spawn_blocking(move || runtime.block_on(soak::run(&plan))).await) }
    };
    let mut runs = stream::iter(seeds).map(start).buffer_unordered(jobs);
    let (mut failovers, mut has_failed) = (BTreeMap::<_, Vec<_>>::new(), false);
    while let Some((seed, run)) = runs.next().await {
        let Ok(report) = run.inspect_err(|_| println!("seed {seed}: FAILED, as above")) else {
            has_failed = true;
            continue;
        };
        has_failed |= !report.violations.is_empty();
        println!("seed {seed}: {}; {}", if report.violations.is_empty() { "ok" } else { "FAILED" }, report.summary);
        report.violations.iter().for_each(|violation| println!("  {violation}"));
        report.failovers.into_iter().for_each(|(fault, gap)| failovers.entry(fault).or_default().push(gap));
    }
    for (fault, mut gaps) in failovers {
        gaps.sort();
        println!(
            "{fault:?}: a new leader after {:.1?} ({:.1?} to {:.1?})",
            gaps[gaps.len() / 2],
            gaps[0],
            gaps[gaps.len() - 1]
        );
    }
    u8::from(has_failed).into()
}
