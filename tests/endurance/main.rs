//! `make pressure` and `make cycles`: long runs that fail if the operator's memory is not bounded.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use davit_tests::endurance::{cycles, pressure};

const SAMPLES: usize = 40;
/// Memory counts as flat if the last quarter of the samples is at most this much above the quarter before it.
const MAX_GROWTH: f64 = 0.02;

#[derive(Parser)]
enum Command {
    /// Binds claims while BMCs, plugins and clients take all the memory that they can
    Pressure {
        davit: String,
        #[arg(long, default_value_t = 50)]
        bmcs: u32,
        /// For each listener
        #[arg(long, default_value_t = 1024)]
        clients: u64,
        #[arg(long, default_value_t = 300)]
        seconds: u64,
    },
    /// Binds and releases claims, and checks that memory is flat over the second half
    Cycles {
        davit: String,
        #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(SAMPLES as i64..))]
        count: u32,
        #[arg(long, default_value = "On", value_parser = ["On", "Off"])]
        power: String,
    },
}

#[tokio::main]
async fn main() -> Result<()> {
    match Command::parse() {
        Command::Pressure { davit, bmcs, clients, seconds } => {
            let plan = pressure::Plan { davit, bmcs, clients, claims: 5, duration: Duration::from_secs(seconds) };
            let pressure::Report { peak_mib, mut claims, refusals } = pressure::run(&plan).await;
            claims.sort();
            let (count, median, slowest) = (claims.len(), claims[claims.len() / 2], claims[claims.len() - 1]);
            println!(
                "peak {peak_mib:.0} MiB; {count} claims, median {median:.1?}, slowest {slowest:.1?}; refusals {refusals:?}"
            );
            ensure!(peak_mib <= pressure::LIMIT_MIB, "the operator has gone beyond {} MiB", pressure::LIMIT_MIB);
            ensure!(refusals.values().filter(|count| **count > 0).count() == 3, "not every pool was under pressure");
        }
        Command::Cycles { davit, count, power } => {
            let samples = cycles::run(&cycles::Plan { davit, cycles: count as usize, power, samples: SAMPLES }).await;
            let mean = |quarter: usize| {
                samples[quarter * SAMPLES / 4..][..SAMPLES / 4].iter().sum::<f64>() * 4.0 / SAMPLES as f64
            };
            println!("mean of the third quarter {:.1} MiB, and of the last {:.1} MiB", mean(2), mean(3));
            ensure!(mean(3) <= mean(2) * (1.0 + MAX_GROWTH), "memory is still growing");
        }
    }
    Ok(())
}
