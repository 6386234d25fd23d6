//! `make bench`: how much BMCs that hang slow down the discovery of the others.

use std::{
    env,
    time::{Duration, Instant},
};

use davit_dev::{fleet, metal_crds};
use davit_sim::{BmcConfig, Scheme};
use davit_tests::{Stage, objects::*};

const HEALTHY: u32 = 100;
const LATENCY: Duration = Duration::from_millis(100);
const RUNS: usize = 5;
const ALLOWED_SLOWDOWN: f64 = 1.5;

#[tokio::main]
async fn main() {
    let davit = env::args().nth(1).expect("the first argument is the davit binary");
    let (mut alone, mut beside_hanging) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        alone.push(discover(&davit, false).await);
        beside_hanging.push(discover(&davit, true).await);
    }
    let alone = summarise(&format!("{HEALTHY} BMCs alone"), alone);
    let slowdown = summarise(&format!("beside {HEALTHY} that hang"), beside_hanging) / alone;
    println!("slowdown: {slowdown:.2}");
    assert!(slowdown <= ALLOWED_SLOWDOWN, "at most {ALLOWED_SLOWDOWN} is allowed");
}

/// The seconds from applying the BMC objects until the healthy ones' Servers are all Available.
async fn discover(davit: &str, with_hanging: bool) -> f64 {
    let mut stage = Stage::bare(davit).await;
    stage.install(&metal_crds()).await;
    stage.apply(login()).await;
    let (operator, _boot) = (stage.operator(&[]), stage.boot_controller());
    for plugin in ["bmc", "server", "boot-configuration", "server-claim"] {
        operator.runs(plugin, 1).await;
    }
    let mut bmcs = Vec::new();
    // They alternate, so that those that hang get their turns among the others.
    for index in (0..2 * HEALTHY).filter(|index| with_hanging || index % 2 == 1) {
        let bmc = stage.simulate(BmcConfig { index, latency: LATENCY, ..BmcConfig::default() }, Scheme::Http).await;
        bmc.set_hanging(index % 2 == 0);
        bmcs.push(bmc);
    }
    let started = Instant::now();
    stage.apply_all(bmcs.iter().enumerate().map(|(number, bmc)| fleet::bmc(&format!("bmc-{number}"), bmc))).await;
    stage.reach_count(&SERVER, HEALTHY as usize, |server| has(server, &state("Available", "Off"))).await;
    started.elapsed().as_secs_f64()
}

/// Prints the median and the range, and returns the median.
fn summarise(what: &str, mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    let median = seconds[RUNS / 2];
    println!("{what}: {median:.1} s ({:.1} to {:.1})", seconds[0], seconds[RUNS - 1]);
    median
}
