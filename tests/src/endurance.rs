//! Long runs that watch the operator's memory: under pressure from all sides, and over many claims.

mod clients;
pub mod cycles;
pub mod pressure;

use davit_sim::{BmcConfig, RunningBmc, Scheme};

use crate::{Stage, objects::*};

/// Adds healthy machines, and waits until they are Available. The operator and a boot controller must run.
async fn fleet(stage: &Stage, count: u32) -> Vec<RunningBmc> {
    stage.apply(login()).await;
    let mut machines = Vec::new();
    for index in 0..count {
        let machine = stage.simulate(BmcConfig { index, request_log: 1, ..BmcConfig::default() }, Scheme::Http).await;
        stage.plug_in(&format!("healthy-{index}"), &machine).await;
        machines.push(machine);
    }
    stage.reach_count(&SERVER, machines.len(), |server| has(server, &state("Available", "Off"))).await;
    machines
}
